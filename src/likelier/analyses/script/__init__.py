"""Run a JAGS command script, and write its CODA files.

As in JAGS, the files that the script names are looked for, and written, in the current folder.
"""
