"""Leave-one-out cross-validation by Pareto-smoothed importance sampling (Vehtari et al. 2017)."""

import hashlib

import numpy as np

from likelier.analyses.logistic.model.regression import Regression
from likelier.core.arrays import Floats, Ints
from likelier.inference.glm.conditional import ConditionalLikelihood
from likelier.inference.glm.draws import RegressionDraws
from likelier.inference.likelihood import log_choose, softplus
from likelier.inference.loo import Loo, psis_loo, psis_loo_bernoulli

MOST_DRAWS, FEWEST_DRAWS = 10_000, 400
# Rows times draws. With many rows each has little influence, and few draws measure it.
BUDGET = 100_000_000


def leave_one_out(regression: Regression, sample: RegressionDraws) -> Loo:
    data, likelihood = regression.observations, regression.likelihood
    sample = sample.thinned(min(MOST_DRAWS, max(FEWEST_DRAWS, BUDGET // len(likelihood.x))))
    log_weights = np.log(np.maximum(sample.weights, 1e-300))
    if isinstance(likelihood, ConditionalLikelihood):
        parts = [psis_loo(part, log_weights) for part in likelihood.by_set(sample.coefficients.T)]
        kind, frequency, unit = np.arange(likelihood.sets), np.ones(likelihood.sets), "matched set"
    else:
        parts, kind = _by_row(regression, sample, log_weights)
        frequency, unit = data.frequency, "row"
    pointwise, fitted, k = np.hstack(parts)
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
