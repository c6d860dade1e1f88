"""Compare many treatments at once, by network meta-analysis.

The file has counts, means or published estimates: a row for each arm, for each pair of arms, or
for each study with its arms side by side.
"""
