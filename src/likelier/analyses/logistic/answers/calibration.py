"""A posterior predictive check: in each band of predicted risk, do the events come as predicted?"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from likelier.analyses.logistic.model.regression import Regression
from likelier.core.arrays import Floats
from likelier.core.errors import OptionError
from likelier.data.formula.bases import quantiles
from likelier.inference.glm.draws import RegressionDraws

BANDS = 10
MIN_PER_BAND = 10
REPLICATES = 2_000


@dataclass(frozen=True, eq=False)
class Calibration:
    """For each band: its subjects, its events, and the events that the model would give again.

    `p_value` is the share of replicated data sets that fit worse than the real one, by Pearson's
    chi-square over the bands. Near 0, the model misses something.
    """

    subjects: Floats
    observed: Floats
    expected: Floats
    lower: Floats
    upper: Floats
    p_value: float

    def to_dict(self) -> dict[str, Any]:
        names = ("subjects", "observed", "expected", "lower", "upper")
        bands = zip(*(getattr(self, name).tolist() for name in names), strict=True)
        return {"p_value": self.p_value, "bands": [dict(zip(names, b, strict=True)) for b in bands]}


def check_calibration(
    regression: Regression, sample: RegressionDraws, level: float, rng: np.random.Generator
) -> Calibration:
    if regression.matched:
        raise OptionError("Matched sets give no risks, so there is no calibration to check.")
    data, rows, replicas = regression.observations, regression.rows(), sample.resampled(REPLICATES)
    logits = sample.mean().logits(rows)[:, 0].round(10)
    count = int(np.clip(data.subjects.sum() // MIN_PER_BAND, 1, BANDS))
    edges = quantiles(logits, data.subjects, np.arange(1, count) / count)
    # Rows that tie with an edge, as a factor's do, fall together in the band below it.
    _, band = np.unique(np.searchsorted(edges, logits), return_inverse=True)
    members = [np.flatnonzero(band == b) for b in range(band.max() + 1)]
    risks = np.array([replicas.average_risk(rows[m], data.subjects[m]) for m in members])
    risks = np.clip(risks, 1e-15, 1 - 1e-15)
    subjects, observed = (np.bincount(band, c).astype(float) for c in (data.subjects, data.cases))
    expected = subjects[:, None] * risks
    replicated = rng.binomial(subjects[:, None].astype(int), risks)
    real, again = (
        (np.square(events - expected) / (expected * (1 - risks))).sum(axis=0)
        for events in (observed[:, None], replicated)
    )
    tails = [(1 - level) / 2, (1 + level) / 2]
    lower, upper = np.quantile(replicated, tails, axis=1, method="inverted_cdf")
    p_value = float(np.mean(again >= real))
    return Calibration(subjects, observed, expected.mean(axis=1), lower, upper, p_value)
