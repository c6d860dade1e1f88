"""How well a model fits: a posterior predictive check, and leave-one-out cross-validation."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from likelier.analyses.logistic.estimation import Estimate, evidence_by_importance
from likelier.analyses.logistic.mixed import suits_importance
from likelier.analyses.logistic.options import EstimationOptions
from likelier.analyses.logistic.priors import Priors
from likelier.analyses.logistic.regression import Regression
from likelier.core.arrays import Floats, Ints
from likelier.core.errors import OptionError
from likelier.data.formula.transforms import quantiles
from likelier.inference.glm.conditional import ConditionalLikelihood
from likelier.inference.glm.draws import RegressionDraws
from likelier.inference.likelihood import log_choose, softplus
from likelier.inference.loo import Loo, psis_loo, psis_loo_bernoulli
from likelier.inference.pareto import MAX_PARETO_K
from likelier.results.numbers import format_level, format_number
from likelier.results.sections import Section, Table

# Deciles of risk, as in Hosmer and Lemeshow's test, but never of fewer subjects than this.
BANDS, MIN_PER_BAND = 10, 10
# The p-value is then good to about 0.01.
REPLICATES = 2_000

MOST_DRAWS, FEWEST_DRAWS = 10_000, 400
# Rows times draws. With many rows each has little influence, and few draws measure it.
BUDGET = 100_000_000
# Rows too influential for smoothing are left out in earnest, up to this many, the worst first.
MOST_REFITS = 30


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


def calibration_section(check: Calibration, level: float) -> Section:
    rows = [
        (
            format_number(expected / n, "risk", 1),
            *(f"{n:,.0f}", f"{observed:,.0f}", f"{expected:,.1f}", f"{low:,.0f} to {high:,.0f}"),
        )
        for n, observed, expected, low, high in zip(
            check.subjects, check.observed, check.expected, check.lower, check.upper, strict=True
        )
    ]
    columns = ("Predicted", "Subjects", "Events", "Expected", f"{format_level(level)} range")
    footnote = (
        f"Posterior predictive p = {check.p_value:.2f}: the share of data sets simulated from the "
        "model that fit less well than the real one. Near 0, the model misses something."
    )
    return Section(
        title="Calibration",
        content=[Table(columns, rows, labels=0, footnote=footnote)],
        values={"calibration": check.to_dict()},
        methods="Calibration was checked by simulating events in bands of predicted risk.",
    )


def leave_one_out(
    regression: Regression, found: Estimate, priors: Priors, settings: EstimationOptions
) -> Loo:
    data, likelihood, sample = regression.observations, regression.likelihood, found.sample
    sample = sample.thinned(min(MOST_DRAWS, max(FEWEST_DRAWS, BUDGET // len(likelihood.x))))
    log_weights = np.log(np.maximum(sample.weights, 1e-300))
    if isinstance(likelihood, ConditionalLikelihood):
        parts = [psis_loo(part, log_weights) for part in likelihood.by_set(sample.coefficients.T)]
        kind, frequency, unit = np.arange(likelihood.sets), np.ones(likelihood.sets), "matched set"
    else:
        parts, kind = _by_row(regression, sample, log_weights)
        frequency, unit = data.frequency, "row"
    pointwise, fitted, k = np.hstack(parts)
    doubtful = np.argsort(-k)[: min(np.count_nonzero(k > MAX_PARETO_K), MOST_REFITS)]
    if found.evidence and suits_importance(regression):
        # The probability of one row given the rest is the ratio of the evidence with and without
        # it.
        for j in doubtful:
            rest = regression.without_one(int(np.argmax(kind == j)))
            if without := evidence_by_importance(rest, priors, settings):
                pointwise[j], k[j] = found.evidence.value - without.value, np.nan
    outcomes = np.concatenate([data.table.rows, data.events, data.trials, frequency])
    fingerprint = hashlib.sha256(outcomes.tobytes()).hexdigest()  # in this order of rows
    return Loo(pointwise[kind], fitted[kind], k[kind], frequency, unit, fingerprint)


def _by_row(
    regression: Regression, sample: RegressionDraws, log_weights: Floats
) -> tuple[list[Floats], Ints]:
    """Each kind of row left out, a few kinds at a time, and the kind of each row."""
    data, rows = regression.observations, regression.rows()
    first, kind = rows.kinds(data.events, data.trials)
    parts = []
    for block in (first[kinds] for kinds in sample.row_blocks(len(first))):
        events, trials = data.events[block, None], data.trials[block, None]
        logits = sample.logits(rows[block])
        if (trials == 1).all():
            parts.append(psis_loo_bernoulli(logits, events, log_weights))
        else:
            logs = log_choose(trials, events) + events * logits - trials * softplus(logits)
            parts.append(psis_loo(logs, log_weights))
    return parts, kind
