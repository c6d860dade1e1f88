"""What follows from the posterior: risks, checks, comparisons and tests."""
