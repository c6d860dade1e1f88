"""One coefficient under any prior, from draws that were made under a few normal ones.

The draws of all the fits are pooled by the balance heuristic (Veach and Guibas 1995) and weighted
to each prior in turn. Where they are worth too few, a further fit fills the gap, and then serves
the later priors as well.

A prior on the model's own ratio is on the coefficient. One on another measure is on that contrast
g of the averaged risks: whatever the other parameters are, g rises with the coefficient β through
its whole range, so given them β has the density prior(g) · |∂g/∂β|.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
from scipy import special

from likelier.analyses.logistic.estimation import FEWEST_DRAWS, Estimate, independent
from likelier.analyses.logistic.parameters import RegressionParameters
from likelier.analyses.questions.effect import LazyContrasts, Refit
from likelier.core.arrays import Floats
from likelier.core.errors import NumericalError
from likelier.core.marginals import DrawsMarginal, Marginal
from likelier.core.measures import RISK_CONTRASTS, RiskContrast
from likelier.core.priors import Normal, Prior
from likelier.inference.glm.draws import DesignRows, RegressionDraws, systematic_resample
from likelier.inference.importance import TARGET_ESS

_MOST_FITS = 8  # for one prior; two nearly always do
_SEEN = 50  # effective draws from which a posterior's mean and sd are known well enough to aim at
_WIDER = 1.2  # than the posterior aimed at, so that the draws reach its tails
_SLOPE_ROWS = 32  # ∂g/∂β varies so little between draws that this many subjects give it
_NUDGE = 0.02  # of β, for that slope: far above single precision's noise
_SCORES = np.linspace(-7, 7, 141)


@dataclass(frozen=True)
class Coefficient:
    """`step` times standardised coefficient `j` is the log of the model's ratio."""

    reported: RegressionParameters
    j: int
    step: float

    @property
    def keys(self) -> list[str]:
        has_risks = self.reported.treatment and self.reported.population
        return [*RISK_CONTRASTS] if has_risks else [self.reported.measure.key]

    @cached_property
    def subjects(self) -> list[tuple[DesignRows, Floats]]:
        """Everyone as if treated, and as if a control: each kind of row, and its share."""
        regression, treatment, population = (
            self.reported.regression,
            self.reported.treatment,
            self.reported.population,
        )
        assert treatment and population
        rows = (
            regression.encoding.rows(x, population.shift) for x in treatment.everyone(regression)
        )
        merged = (each.merged(population.weights) for each in rows)
        return [(rows, shares) for rows, (shares,) in merged]

    @cached_property
    def few_subjects(self) -> list[tuple[DesignRows, Floats]]:
        """Evenly spread from the lowest risk to the highest."""
        centre, few = self.reported.estimate.sample.mean(), []
        for rows, shares in self.subjects:
            order = centre.logits(rows)[:, 0].argsort()
            picked = order[systematic_resample(shares[order], _SLOPE_ROWS)]
            few.append(
                (rows[picked], np.ones(_SLOPE_ROWS)) if len(rows) > _SLOPE_ROWS else (rows, shares)
            )
        return few


@dataclass(eq=False)
class _Batch:
    """Independent draws from one fit, which had `prior` on the log of the model's ratio."""

    of: Coefficient
    sample: RegressionDraws
    prior: Prior
    log_evidence: float
    known_risks: list[Floats] | None = None

    @cached_property
    def values(self) -> Floats:
        return self.of.step * self.sample.coefficients[self.of.j]

    @cached_property
    def ess(self) -> float:
        return float(1 / (self.sample.weights @ self.sample.weights))

    def effect(self, measure: RiskContrast) -> Floats:
        """On the measure's linear scale."""
        is_own = measure == self.of.reported.measure
        return self.values if is_own else measure.between(*self._log_odds)

    def slope(self, measure: RiskContrast) -> Floats:
        """Of that, in `values`."""
        if measure == self.of.reported.measure:
            return np.ones(len(self.sample))
        before, after = (measure.between(*each) for each in self._nudged)
        return np.maximum((after - before) / _NUDGE, 1e-300)

    @cached_property
    def _log_odds(self) -> list[Floats]:
        return _log_odds(self.known_risks or _risks(self.sample, self.of.subjects))

    @cached_property
    def _nudged(self) -> list[list[Floats]]:
        along = np.eye(len(self.sample.coefficients))[:, [self.of.j]] / self.of.step
        moved = (self.sample.coefficients + side * _NUDGE / 2 * along for side in (-1, 1))
        samples = (replace(self.sample, coefficients=each) for each in moved)
        return [_log_odds(_risks(sample, self.of.few_subjects)) for sample in samples]


def _risks(sample: RegressionDraws, subjects: list[tuple[DesignRows, Floats]]) -> list[Floats]:
    return [sample.average_risk(*arm) for arm in subjects]


def _log_odds(risks: list[Floats]) -> list[Floats]:
    return [special.logit(np.clip(risk, 1e-300, 1 - 1e-15)) for risk in risks]


@dataclass(eq=False)
class PooledDraws:
    """`refit(prior, count)` fits the model with that prior on the log of its ratio."""

    of: Coefficient
    own_prior: Prior
    refit: Callable[[Normal, int], Estimate]
    batches: list[_Batch] = field(default_factory=list)

    def under(self, measure: RiskContrast, prior: Prior) -> Refit:
        if not self.batches:
            self._start()
        wanted = min(TARGET_ESS, 0.95 * self.batches[0].ess)
        for left in reversed(range(_MOST_FITS + len(prior.components))):
            parts = [self._log_weights(measure, part) + math.log(w) for w, part in prior.components]
            top = max(part.max() for part in parts)
            shares = np.exp(np.array(parts) - top) if top > -np.inf else np.zeros(np.shape(parts))
            weights = shares.sum(axis=0)
            ess = _ess(weights, self._joined(lambda batch: batch.values))
            # A part's own share is not known until some draws have reached it.
            sizes = np.array([_ess(np.exp(part - max(part.max(), -1e300))) for part in parts])
            if (ess >= wanted and sizes.min() >= _SEEN) or not left:
                break
            worst = sizes.argmin() if sizes.min() < _SEEN else (shares @ weights).argmax()
            aim = self._aim(measure, prior.components[worst][1], parts[worst])
            self._add(aim, self.refit(aim, max(int(1.25 * (wanted - ess)), FEWEST_DRAWS)))
        if ess < wanted / 10:
            raise NumericalError(f"too few draws reach the posterior under {prior}; widen it")
        contrast = partial(_contrast, tuple(self.batches), weights)
        return Refit(None, LazyContrasts(self.of.keys, contrast))

    def _start(self) -> None:
        reported = self.of.reported
        self._add(self.own_prior, reported.estimate.exact or reported.estimate)
        if reported.risks and self.batches[0].sample is reported.estimate.sample:
            arms = (reported.risks[f"risk_{arm}"].marginal for arm in ("treatment", "control"))
            self.batches[0].known_risks = [each.points()[0] for each in arms]

    def _add(self, prior: Prior, found: Estimate) -> None:
        assert found.evidence is not None
        self.batches.append(_Batch(self.of, independent(found.sample), prior, found.evidence.value))
        vars(self).pop("_log_likelihood", None)

    def _joined(self, part: Callable[[_Batch], Floats]) -> Floats:
        return np.concatenate([part(batch) for batch in self.batches])

    @cached_property
    def _log_likelihood(self) -> Floats:
        """Each draw's log weight under a flat prior on the coefficient."""
        values = self._joined(lambda batch: batch.values)
        drawn = [math.log(b.ess) + b.prior.logpdf(values) - b.log_evidence for b in self.batches]
        weights = self._joined(lambda batch: batch.ess * batch.sample.weights)
        return np.log(np.maximum(weights, 1e-300)) - special.logsumexp(drawn, axis=0)

    def _log_weights(self, measure: RiskContrast, prior: Prior) -> Floats:
        effect = self._joined(lambda batch: batch.effect(measure))
        slope = self._joined(lambda batch: batch.slope(measure))
        return self._log_likelihood + prior.logpdf(effect) + np.log(slope)

    def _aim(self, measure: RiskContrast, prior: Prior, log_weights: Floats) -> Normal:
        """A normal prior under which the coefficient has about the posterior that this gives."""
        if measure == self.of.reported.measure and isinstance(prior, Normal):
            return prior
        values, last = self._joined(lambda batch: batch.values), self.batches[-1]
        is_reached = log_weights.max() > -np.inf
        weights = special.softmax(log_weights if is_reached else self._log_likelihood)
        # The likelihood is taken as normal near the last fit, by its precision and its pull.
        mean, variance = _moments(last.values, last.sample.weights)
        before = last.prior if isinstance(last.prior, Normal) else Normal(0, 1e3)
        precision = max(1 / variance - before.sd**-2, 0)
        pull = mean * (precision + before.sd**-2) - before.mean / before.sd**2
        if is_reached and _ess(weights) >= _SEEN:
            mean, variance = _moments(values, weights)
        else:  # along the tangent of the effect at the nearest draws
            effect = weights @ self._joined(lambda batch: batch.effect(measure))
            slope = weights @ self._joined(lambda batch: batch.slope(measure))
            offset, at = effect - slope * (weights @ values), mean + variance**0.5 * _SCORES
            if prior.proper:
                at = np.union1d(at, (prior.quantile(special.ndtr(_SCORES)) - offset) / slope)
            log_mass = prior.logpdf(offset + slope * at) + at * (pull - precision * at / 2)
            mean, variance = _moments(at, special.softmax(log_mass + np.log(np.gradient(at))))
        aimed = 1 / (_WIDER**2 * max(variance, 1e-12))
        own = max(aimed - precision, aimed / 50)
        return Normal((mean * (own + precision) - pull) / own, own**-0.5)


def _contrast(batches: tuple[_Batch, ...], weights: Floats, key: str) -> Marginal:
    measure = RISK_CONTRASTS[key]
    values = np.concatenate([batch.effect(measure) for batch in batches])
    return measure.natural(DrawsMarginal(values, weights, bounds=measure.support))


def _moments(values: Floats, weights: Floats) -> tuple[float, float]:
    mean = float(weights @ values)
    return mean, float(weights @ (values - mean) ** 2)


def _ess(weights: Floats, values: Floats | None = None) -> float:
    """Kish's effective size, or that of the mean of `values` if it is smaller."""
    if not (total := weights.sum()):
        return 0.0
    weights = weights / total
    squares = np.ones(1) if values is None else (values - weights @ values) ** 2 + 1e-300
    of_mean = (weights * squares).sum() / (weights * weights * squares).sum()
    return float(min(1 / (weights @ weights), of_mean))
