"""Combine studies of a diagnostic test's sensitivity and specificity.

The table has each study's true and false positives and negatives. For one study, type its four
counts in the order TP FP FN TN.
"""
