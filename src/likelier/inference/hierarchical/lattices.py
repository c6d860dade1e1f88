"""Former names, until their last callers have moved."""

# ruff: noqa
from likelier.inference.quadrature.sinh_grid import SinhGrid as Lattice, tabulate
