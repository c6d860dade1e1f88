"""Charts drawn with matplotlib, which is imported along with this package and not before.

A chart is first laid out on a `Sheet` of plain shapes, and `canvas` then hands those to matplotlib.
"""

from likelier.results.figures.drawing import draw, save

__all__ = ["draw", "save"]
