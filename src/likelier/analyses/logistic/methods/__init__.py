"""The ways to compute the posterior."""
