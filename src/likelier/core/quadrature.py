"""Former names, until their last callers have moved."""
# ruff: noqa
from likelier.inference.quadrature.trapezoid import log_integrals
