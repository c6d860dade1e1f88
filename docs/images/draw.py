"""Draws the manual's figures. Run it as `python docs/images/draw.py`."""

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

fit = lk.compare("252/304", "238/303", event_is="good", under="Sceptic=95% between 0.5 and 2")
fit.plot("triplot", path=HERE / "prior.svg", title="none", label="Likelihood=The trial's data")
