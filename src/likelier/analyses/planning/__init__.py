"""Find a two-arm trial's power, false-positive rate, assurance or sample size.

The trial succeeds when the probability that treatment is better exceeds a cutoff. Give a
running trial's events/total for treatment and control to find its chance of success.
"""
