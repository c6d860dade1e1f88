"""Logistic models, fixed and mixed, given as arrays. Nothing here knows a formula or a name."""
