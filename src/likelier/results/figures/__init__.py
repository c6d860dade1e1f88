"""Charts drawn with matplotlib, which is imported along with this package and not before."""

from likelier.results.figures.drawing import draw
from likelier.results.figures.plotting import plot, save

__all__ = ["draw", "plot", "save"]
