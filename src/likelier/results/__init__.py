"""A finished analysis, and the ways of showing it."""
