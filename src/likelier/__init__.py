"""Bayesian analysis of yes/no outcomes."""
