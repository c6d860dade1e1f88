"""Fit a logistic regression from a formula.

In a formula, a*b adds an interaction, C(x, ref='A') makes a factor, ns(x, df=3) a spline,
I(x^2) does arithmetic, and offset(x) adds a known term.
"""
