"""Former names, until their last callers have moved."""

# ruff: noqa
from likelier.inference.hierarchical.unconstrained import Unconstrained as Coordinate
from likelier.inference.quadrature.chebyshev import (
    ChebyshevIntervals as Windows,
    enclose_mass as hunt,
    mode_and_width as peak_shape,
)
