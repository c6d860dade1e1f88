"""Leave-one-out cross-validation by Pareto-smoothed importance sampling.

The method and its names are those of Vehtari, Gelman and Gabry (2017).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.errors import DataError
from likelier.core.logs import log_sum_exp
from likelier.core.spelling import mention
from likelier.inference.likelihood import MAX_EXPONENT, softplus
from likelier.inference.pareto import MAX_PARETO_K, psis

# Leaving out a row whose log likelihood varies less than this needs no smoothing.
MILD_RANGE = 1.0
_BLOCK = 1 << 18  # numbers handled at once: few enough to stay in the processor's cache


@dataclass(frozen=True, eq=False, repr=False)
class Loo:
    """How well a model predicts each row (or matched set) from the others; higher is better.

    `pointwise` is the expected log predictive density of each, and `pareto_k` says whether it can
    be trusted (below 0.7; NaN where nothing was smoothed: the row has little influence, or the
    model was refitted without it). `variance` is that of each row's log likelihood, for WAIC.
    """

    pointwise: Floats
    fitted: Floats
    pareto_k: Floats
    frequency: Floats
    unit: str
    fingerprint: str
    variance: Floats | None = None

    @classmethod
    def of_draws(cls, log_likelihood: Floats, unit: str, fingerprint: str) -> "Loo":
        """From the log likelihood of draws of equal weight, shaped (draw, row)."""
        draws, rows = log_likelihood.shape
        log_weights, size = np.full(draws, -np.log(draws)), max(_BLOCK // draws, 1)
        blocks = (log_likelihood[:, k : k + size].T.copy() for k in range(0, rows, size))
        pointwise, fitted, k, variance = np.hstack(
            [[*psis_loo(block, log_weights), block.var(axis=1, ddof=1)] for block in blocks]
        )
        return cls(pointwise, fitted, k, np.ones(rows), unit, fingerprint, variance)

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

    @property
    def waic(self) -> dict[str, float] | None:
        """Watanabe's criterion: its own elpd and effective parameters, and -2 times that elpd."""
        if self.variance is None:
            return None
        pointwise = self.fitted - self.variance
        elpd, penalty = float(self.frequency @ pointwise), float(self.frequency @ self.variance)
        return {"elpd": elpd, "se": self._se(pointwise), "p_waic": penalty, "waic": -2 * elpd}

    def difference(self, other: "Loo") -> tuple[float, float]:
        """This model's elpd less the other's, and its standard error."""
        if self.fingerprint != other.fingerprint:
            raise DataError(
                "The two models were not fitted to the same outcomes in the same rows. "
                f"Fit both to the rows that are complete for both, as {mention('versus')} does."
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
        doubt = (
            f"; unreliable for {self.unreliable:,} of the {self.unit}s" if self.unreliable else ""
        )
        return f"<Loo: elpd {self.elpd:.1f} (se {self.se:.1f}), p_loo {self.p_loo:.1f}{doubt}>"


def psis_loo(log_likelihood: Floats, log_weights: Floats) -> Floats:
    """For each row: its log density from the others, that from all rows, and Pareto k.

    `log_likelihood` is shaped (row, draw), and the draws' `log_weights` are normalised.
    """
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


def psis_loo_bernoulli(logits: Floats, events: Floats, log_weights: Floats) -> Floats:
    """`psis_loo` for rows of one subject each, with far fewer logarithms. Uses up `logits`."""
    against = np.multiply(logits, np.where(events, -1, 1), out=logits)
    least, most = softplus(against.min(axis=1)), softplus(against.max(axis=1))
    wild = (most - least >= MILD_RANGE) | (most > MAX_EXPONENT)
    found, weights = np.full((3, len(against)), np.nan), np.exp(log_weights)
    smoothed = psis_loo(-softplus(against[wild]), log_weights)
    with np.errstate(all="ignore"):
        reciprocals = np.exp(against, out=against)
        reciprocals += 1
        found[0] = -np.log(reciprocals @ weights)
        found[1] = np.log(np.reciprocal(reciprocals, out=reciprocals) @ weights)
    found[:, wild] = smoothed
    return found
