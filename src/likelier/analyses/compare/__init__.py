"""Compare two arms of one trial, or one arm with a stated risk.

Give events/total for treatment and then control, or a file with a row for each outcome or
for each patient.
"""
