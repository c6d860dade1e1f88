"""Find a trial's power, false-positive rate, assurance or sample size.

The trial succeeds when the probability that treatment is better exceeds a cutoff. Give a
running trial's events/total for treatment and control to find its chance of success. For a
single-arm trial, give the risk that it must beat as the threshold, such as risk:0.2.
"""
