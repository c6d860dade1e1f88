"""The app: a page in the user's own browser, made from the registry, with no statistics in it.

`server` serves the page and hands each job to the `pool`, whose `worker` processes do the `jobs`
under `confinement`. Everything typed lives in the browser's tab, and comes again with each job.
"""
