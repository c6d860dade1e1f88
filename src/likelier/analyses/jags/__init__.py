"""Run a model written for JAGS."""
