"""Distributions and functions whose operands are vectors or matrices."""
