"""Integrals in one dimension, always in logs, and nearly always many at once.

The methods stand side by side because they know different things about the integrand:

- `gauss_hermite`: its derivatives, so Newton's method finds the mode. Adaptive Gauss-Hermite
  quadrature where it is nearly normal, and the trapezoid rule where it is not. This is the inner
  loop of every mixed model.
- `trapezoid`: only its values, and a guess at the mode that may be far out. The rule walks to the
  mass and refines until it agrees with itself.
- `sinh_grid`: the density itself is wanted, for quantiles and tails, so the nodes are kept.
- `chebyshev`: it is costly and smooth, so a few values fix a polynomial that stands in for it.
"""
