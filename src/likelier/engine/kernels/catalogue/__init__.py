"""What each distribution and function accepts and yields. Needs NumPy alone.

Values come in batches: an argument of shape `s` is an array of shape `(instances, *s)`, and the
first axis may have length 1 where all instances share it. A scalar's shape is `()`.
"""

from likelier.engine.kernels.catalogue.checks import Check, Shape, ShapeError
from likelier.engine.kernels.catalogue.distributions import DISTRIBUTIONS, Distribution
from likelier.engine.kernels.catalogue.functions import FUNCTIONS, Function

__all__ = [
    "DISTRIBUTIONS",
    "FUNCTIONS",
    "Check",
    "Distribution",
    "Function",
    "Shape",
    "ShapeError",
]
