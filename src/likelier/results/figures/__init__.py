"""Charts as figures.

A chart is first composed on a `Sheet` of plain shapes. `svg` writes that directly, and `canvas`
hands it to matplotlib, for PDF, PNG and the user's own changes. Only `canvas` pays for importing
matplotlib's figures; the rest use just its list of fonts.
"""

from likelier.results.figures.drawing import draw
from likelier.results.figures.plotting import choose, save

__all__ = ["choose", "draw", "save"]
