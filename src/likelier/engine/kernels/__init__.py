"""Distributions and functions of the model language: what they accept, and their compiled code."""
