"""The marginal likelihood of a model, and what it may be compared with."""
