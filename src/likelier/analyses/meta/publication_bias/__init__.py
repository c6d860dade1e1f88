"""The evidence for publication bias, and the effect once it is allowed for.

`adjustment` is the analysis. `section` gives its tables, figure and JSON, and `prose` its words.
"""
