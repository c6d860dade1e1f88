"""The summary point with its regions, and the summary curve."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from likelier.analyses.accuracy.posterior import Accuracy, Bivariate
from likelier.core.arrays import Floats
from likelier.core.marginals import PointsMarginal
from likelier.data.studies.diagnostic import SIDES
from likelier.results.charts import RocPlane, RocSeries, Trace
from likelier.results.numbers import format_level, format_number
from likelier.results.parameter import Parameter
from likelier.results.sections import Section, Table

POINTS = 200  # along an outline or a curve
AREA_DRAWS = 4_000


def region(log_odds: Floats, weights: Floats, level: float) -> Trace:
    """The ellipse in log odds, shaped as the points are, that holds this share of their weight.

    Its size comes from the points, since with few studies they are far from normal.
    """
    centre = log_odds @ weights
    offsets = log_odds - centre[:, None]
    root = np.linalg.cholesky((offsets * weights) @ offsets.T)
    distances = np.linalg.norm(np.linalg.solve(root, offsets), axis=0)
    angles = np.linspace(0, 2 * np.pi, POINTS)
    circle = PointsMarginal(distances, weights).quantile(level) * np.array(
        [np.cos(angles), np.sin(angles)]
    )
    return Trace(*special.expit(centre[:, None] + root @ circle))


def curve_at(specificity: Floats, means: Floats, taus: Floats) -> Floats:
    """The sensitivity on Rutter and Gatsonis's curve, in the terms of Harbord et al. (2007)."""
    return special.expit(means[0] - taus[0] / taus[1] * (special.logit(specificity) - means[1]))


def _curve(found: Bivariate, seen: Floats) -> Trace | None:
    """At the posterior medians, and only across the specificities that were `seen`."""
    if not seen.size or not np.ptp(seen):
        return None
    means = special.logit([found.marginals[side].median for side in SIDES])
    taus = np.array([found.marginals[f"tau_{side}"].median for side in SIDES])
    # The points crowd at the ends, where the curve is steep.
    specificity = seen.min() + np.ptp(seen) * np.sin(np.linspace(0, np.pi / 2, POINTS)) ** 2
    return Trace(curve_at(np.minimum(specificity, 1), means, taus), specificity)


def series_of(found: Accuracy, level: float, label: str = "") -> RocSeries:
    summary = Trace(*([found.marginals[side].median] for side in SIDES))
    series = RocSeries(label, summary, region(found.log_odds, found.weights, level))
    if not isinstance(found, Bivariate):
        return series
    studies = found.studies.take(np.flatnonzero(found.studies.tested.all(axis=0)))
    seen = studies.correct / studies.tested
    return replace(
        series,
        studies=Trace(*seen),
        sizes=studies.tested.sum(axis=0),
        prediction=region(found.new_log_odds, found.weights, level),
        curve=_curve(found, seen[1]),
    )


def roc_plane(found: Mapping[str, Accuracy], level: float, name: str = "roc") -> RocPlane:
    """Of several, the prediction regions are left out, since they would hide each other."""
    layers = [series_of(each, level, label) for label, each in found.items()]
    if len(layers) > 1:
        layers = [replace(each, prediction=None) for each in layers]
    percent = format_level(level)
    said = {
        "studies": "Each pale mark is a study that gives both values, with an area that "
        "follows its size.",
        "summary": "A solid mark is the posterior median, and the shaded region holds the true "
        f"values with probability {percent}.",
        "prediction": "The dashed region holds those of a new study with the same probability.",
        "curve": "A summary curve spans the specificities observed; prefer it to the summary "
        "point if the studies used different thresholds.",
    }
    caption = " ".join(text for part, text in said.items() if any(getattr(x, part) for x in layers))
    title = "Summary ROC plot" if any(each.studies for each in layers) else "ROC plot"
    return RocPlane(name=name, title=title, caption=caption, layers=layers, level=percent)


def curve_section(found: Bivariate, level: float) -> Section:
    """The curve's area, and the numbers from which RevMan draws the summary point and regions."""
    places = found.resampled(AREA_DRAWS)
    specificity = (np.arange(POINTS)[:, None] + 0.5) / POINTS
    areas = curve_at(specificity, found.log_odds[:, places], found.draws.sds[:, places]).mean(
        axis=0
    )
    area = Parameter(PointsMarginal(areas), "Area under the curve")
    covariance = np.cov(found.log_odds, aweights=found.weights)
    *taus, correlation = (
        found.marginals[name].median for name in (*(f"tau_{s}" for s in SIDES), "correlation")
    )
    means = special.logit([found.marginals[side].median for side in SIDES])
    revman: dict[str, Any] = {
        "E(logitSe)": means[0],
        "E(logitSp)": means[1],
        "Var(logitSe)": taus[0] ** 2,
        "Var(logitSp)": taus[1] ** 2,
        "Corr(logits)": correlation,
        "SE(E(logitSe))": np.sqrt(covariance[0, 0]),
        "SE(E(logitSp))": np.sqrt(covariance[1, 1]),
        "Cov(Es)": covariance[0, 1],
    }
    rows = [(name, format_number(value, width=0.1)) for name, value in revman.items()]
    footnote = "Posterior medians, and the posterior sds and covariance of the two means."
    return Section(
        title="Summary curve",
        content=[
            f"The area under the whole summary curve is {area.text(level)}. It rests on the curve "
            "beyond the specificities that were observed, so do not rank tests by it.",
            Table(
                ("Parameter", "Value"), rows, "The bivariate model, for RevMan", footnote=footnote
            ),
        ],
        values={"summary_curve": {"area": area.summary(level), "revman": revman}},
        methods="The summary ROC curve is that of Rutter and Gatsonis, derived from the bivariate "
        "model. Credible and prediction regions are ellipses in log odds, sized to hold the stated "
        "posterior probability.",
        asked=False,
    )
