"""Leave-one-out cross-validation by Pareto-smoothed importance sampling (Vehtari et al. 2017)."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from likelier.analyses.logistic.methods.importance import MAX_PARETO_K
from likelier.analyses.logistic.methods.sample import Sample
from likelier.analyses.logistic.model.likelihood import MAX_EXPONENT, log_choose, softplus
from likelier.analyses.logistic.model.matched import Conditional
from likelier.analyses.logistic.model.regression import Regression
from likelier.core.arrays import Floats, Ints
from likelier.core.errors import DataError
from likelier.core.logs import log_sum_exp
from likelier.inference.pareto import psis
from likelier.results.numbers import plural

MOST_DRAWS, FEWEST_DRAWS = 10_000, 400
# Rows times draws. With many rows each has little influence, and few draws measure it.
BUDGET = 100_000_000
# Leaving out a row whose log likelihood varies less than this needs no smoothing.
MILD_RANGE = 1.0


@dataclass(frozen=True, eq=False, repr=False)
class Loo:
    """How well a model predicts each row (or matched set) from the others; higher is better.

    `pointwise` is the expected log predictive density of each, and `pareto_k` says whether it can
    be trusted (below 0.7; NaN where the row has too little influence for it to matter).
    """

    pointwise: Floats
    fitted: Floats
    pareto_k: Floats
    frequency: Floats
    unit: str
    fingerprint: str

    @property
    def elpd(self) -> float:
        return float(self.frequency @ self.pointwise)

    @property
    def se(self) -> float:
        return self._se(self.pointwise)

    @property
    def p_loo(self) -> float:
        """The effective number of parameters."""
        return float(self.frequency @ self.fitted) - self.elpd

    @property
    def unreliable(self) -> int:
        return int(np.count_nonzero(self.pareto_k > MAX_PARETO_K))

    def difference(self, other: "Loo") -> tuple[float, float]:
        """This model's elpd less the other's, and its standard error."""
        if self.fingerprint != other.fingerprint:
            raise DataError(
                "The two models were not fitted to the same outcomes in the same rows. "
                "Fit both to the rows that are complete for both, as --versus does."
            )
        return self.elpd - other.elpd, self._se(self.pointwise - other.pointwise)

    def to_dict(self) -> dict[str, Any]:
        names = ("elpd", "se", "p_loo", "unreliable", "unit")
        return {name: getattr(self, name) for name in names}

    def _se(self, values: Floats) -> float:
        total = self.frequency.sum()
        squares = self.frequency @ np.square(values - self.frequency @ values / total)
        return float(np.sqrt(squares * total / max(total - 1, 1)))

    def __repr__(self) -> str:
        doubt = f"; unreliable for {plural(self.unreliable, self.unit)}" if self.unreliable else ""
        return f"<Loo: elpd {self.elpd:.1f} (se {self.se:.1f}), p_loo {self.p_loo:.1f}{doubt}>"


def leave_one_out(regression: Regression, sample: Sample) -> Loo:
    data, likelihood = regression.observations, regression.likelihood
    sample = sample.thinned(min(MOST_DRAWS, max(FEWEST_DRAWS, BUDGET // len(likelihood.x))))
    log_weights = np.log(np.maximum(sample.weights, 1e-300))
    if isinstance(likelihood, Conditional):
        parts = [_leave_out(part, log_weights) for part in likelihood.by_set(sample.coefficients.T)]
        kind, frequency, unit = np.arange(likelihood.sets), np.ones(likelihood.sets), "matched set"
    else:
        parts, kind = _by_row(regression, sample, log_weights)
        frequency, unit = data.frequency, "row"
    pointwise, fitted, k = np.hstack(parts)
    outcomes = np.concatenate([data.table.rows, data.events, data.trials, frequency])
    fingerprint = hashlib.sha256(outcomes.tobytes()).hexdigest()  # in this order of rows
    return Loo(pointwise[kind], fitted[kind], k[kind], frequency, unit, fingerprint)


def _by_row(
    regression: Regression, sample: Sample, log_weights: Floats
) -> tuple[list[Floats], Ints]:
    """Each kind of row left out, a few kinds at a time, and the kind of each row."""
    data, rows = regression.observations, regression.rows()
    first, kind = rows.kinds(data.events, data.trials)
    parts = []
    for block in (first[kinds] for kinds in sample.row_blocks(len(first))):
        events, trials = data.events[block, None], data.trials[block, None]
        logits = sample.logits(rows[block])
        if (trials == 1).all():
            parts.append(_leave_out_subjects(logits, events, log_weights))
        else:
            logs = log_choose(trials, events) + events * logits - trials * softplus(logits)
            parts.append(_leave_out(logs, log_weights))
    return parts, kind


def _leave_out(log_likelihood: Floats, log_weights: Floats) -> Floats:
    """For each row: its log density from the others, that from all rows, and Pareto k."""
    weights, top = np.exp(log_weights), log_likelihood.max(axis=1)
    relative = np.exp(log_likelihood - top[:, None])
    mild = top - log_likelihood.min(axis=1) < MILD_RANGE
    found = np.full((3, len(top)), np.nan)
    found[0, mild] = top[mild] - np.log(1 / relative[mild] @ weights)
    found[1] = top + np.log(relative @ weights)
    if not mild.all():
        smoothed, found[2, ~mild] = psis(log_weights - log_likelihood[~mild])
        found[0, ~mild] = log_sum_exp(smoothed + log_likelihood[~mild], axis=1)
    return found


def _leave_out_subjects(logits: Floats, events: Floats, log_weights: Floats) -> Floats:
    """`_leave_out` for rows of one subject each, with far fewer logarithms. Uses up `logits`."""
    against = np.multiply(logits, np.where(events, -1, 1), out=logits)
    least, most = softplus(against.min(axis=1)), softplus(against.max(axis=1))
    wild = (most - least >= MILD_RANGE) | (most > MAX_EXPONENT)
    found, weights = np.full((3, len(against)), np.nan), np.exp(log_weights)
    smoothed = _leave_out(-softplus(against[wild]), log_weights)
    with np.errstate(all="ignore"):
        reciprocals = np.exp(against, out=against)
        reciprocals += 1
        found[0] = -np.log(reciprocals @ weights)
        found[1] = np.log(np.reciprocal(reciprocals, out=reciprocals) @ weights)
    found[:, wild] = smoothed
    return found
