"""Importance sampling for a model with one intercept per group, such as (1|site)."""
