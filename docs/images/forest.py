"""Draws the forest plots of the docs. Run it as `python docs/images/forest.py`."""

from pathlib import Path

import likelier as lk

HERE = Path(__file__).resolve().parent

fit = lk.meta(HERE.parents[1] / "examples" / "bcg.csv", event_is="bad")
fit.plot(path=HERE / "forest.svg", title="Tuberculosis in 13 trials of BCG vaccine")

fit = lk.meta(
    HERE.parents[1] / "examples" / "bcg-covariates.csv", subgroup="allocation", event_is="bad"
)
fit.plot(
    path=HERE / "revman.svg",
    style="revman",
    width=180,
    title="none",
    sort_by="year",
    show_columns="latitude",
    label=["treatment=BCG", "control=no vaccine"],
)
