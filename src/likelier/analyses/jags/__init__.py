"""Models written for JAGS: running one, and presenting its draws."""
