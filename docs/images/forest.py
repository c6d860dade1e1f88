"""Draws the README's forest plot. Run it as `python docs/images/forest.py`."""

from pathlib import Path

import likelier as lk

HERE = Path(__file__).resolve().parent

fit = lk.meta(HERE.parents[1] / "examples" / "bcg.csv", event_is="bad")
fit.outcome = "Tuberculosis in 13 trials of BCG vaccine"
fit.plot(path=HERE / "forest.svg")
