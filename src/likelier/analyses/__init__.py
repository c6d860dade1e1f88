"""Validated data and priors in, a Fit out."""
