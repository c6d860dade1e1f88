"""Numerical methods that know no analysis: optimisation, quadrature and sampling."""
