"""Run the analyses in an analysis file, into one report.

Any command can save its analysis as such a file, to which others can be added.
"""
