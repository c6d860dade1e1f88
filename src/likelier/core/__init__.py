"""Probability and numerics that every analysis shares."""
