"""One coefficient under any prior, from draws that were made under a few normal ones.

The draws of all the fits are pooled by the balance heuristic (Veach and Guibas 1995) and weighted
to each prior in turn. Where they are worth too few, a further fit fills the gap, and then serves
the later priors as well.

A prior on the model's own ratio is on the coefficient. One on another measure is on that contrast
g of the averaged risks: whatever the other parameters are, g rises with the coefficient β through
its whole range, so given them β has the density prior(g) · |∂g/∂β|. Since g depends on the
intercept too, a prior that fights the data moves that as well, and the draws of further fits are
moved along the intercept to follow it. Group effects would undo the pull of a prior on it.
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
from likelier.core.logs import log_sum_exp, softmax
from likelier.core.marginals import DrawsMarginal, Marginal
from likelier.core.measures import RISK_CONTRASTS, RiskContrast
from likelier.core.priors import Normal, Prior
from likelier.inference.glm.draws import DesignRows, RegressionDraws
from likelier.inference.importance import TARGET_ESS, systematic_resample
from likelier.inference.likelihood import softplus

_MOST_FITS = 20  # for one prior; two nearly always do, and a curved ridge takes about five
_SEEN = 50  # effective draws from which a posterior's mean and sd are known well enough to aim at
_NEGLIGIBLE = 1e-6  # a share of the posterior, so small that a rough estimate shows it to be so
_LEAST_YIELD = 0.2  # effective draws per draw; a fit is sized for no less, to bound its memory
_TAIL_SHARE = 0.7  # of the effective draws, which the limits of an interval must have
_WIDER = 1.2  # than the posterior aimed at, so that the draws reach its tails
_SLOPE_ROWS = 32  # ∂g/∂β varies so little between draws that this many subjects give it
_NUDGE = 0.02  # in posterior sds of β, for that slope: far above single precision's noise
_NEARLY_ALL = 0.99  # a risk above which single precision is too coarse for its odds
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
    def nudge(self) -> float:
        return _NUDGE * abs(self.step) * self.reported.estimate.sample.coefficients[self.j].std()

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
    def counts(self) -> tuple[DesignRows, list[Floats]]:
        """Each kind of row as it was observed, with its events and its subjects."""
        regression = self.reported.regression
        data = regression.observations
        return regression.rows().merged(data.cases, data.subjects)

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
    """Independent draws from one fit, which had `prior` on the log of the model's ratio.

    `shift` has since been added to the intercept of each.
    """

    of: Coefficient
    sample: RegressionDraws
    prior: Prior
    log_evidence: float
    shift: float = 0.0
    known_risks: list[Floats] | None = None
    _log_densities: dict[float, Floats] = field(default_factory=dict, init=False)

    @cached_property
    def values(self) -> Floats:
        return self.of.step * self.sample.coefficients[self.of.j]

    @cached_property
    def level(self) -> Floats:
        """The controls' mean log odds, but for a constant."""
        rows, shares = self.of.subjects[1]
        return self.sample.total_logit(rows, shares / shares.sum())

    def moved_to(self, level: float) -> "_Batch":
        shift = level - float(self.level @ self.sample.weights)
        return replace(self, sample=self._shifted(shift), shift=shift)

    def log_change(self, shift: float, intercept: Prior) -> Floats:
        """In each draw's posterior density, were `shift` taken from its intercept."""
        for each in {shift, 0.0} - self._log_densities.keys():
            rows, (events, trials) = self.of.counts
            sample = self._shifted(-each)
            total = intercept.logpdf(sample.coefficients[0])
            for block in sample.row_blocks(len(rows)):
                logits = sample.logits(rows[block])
                total += events[block] @ logits - trials[block] @ softplus(logits)
            self._log_densities[each] = total
        return self._log_densities[shift] - self._log_densities[0.0]

    def _shifted(self, shift: float) -> RegressionDraws:
        coefficients = self.sample.coefficients.copy()
        coefficients[0] += shift
        return replace(self.sample, coefficients=coefficients)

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
        return np.maximum((after - before) / self.of.nudge, 1e-300)

    @cached_property
    def _log_odds(self) -> list[Floats]:
        return averaged_log_odds(self.sample, self.of.subjects, self.known_risks)

    @cached_property
    def _nudged(self) -> list[list[Floats]]:
        along = np.eye(len(self.sample.coefficients))[:, [self.of.j]] / self.of.step
        moved = (self.sample.coefficients + side * self.of.nudge / 2 * along for side in (-1, 1))
        samples = (replace(self.sample, coefficients=each) for each in moved)
        return [averaged_log_odds(sample, self.of.few_subjects) for sample in samples]


def averaged_log_odds(
    sample: RegressionDraws,
    subjects: list[tuple[DesignRows, Floats]],
    risks: list[Floats] | None = None,
) -> list[Floats]:
    """Of each arm's averaged risk, which may be known. One near 1 has lost its complement."""
    found = []
    risks = risks or [sample.average_risk(*arm) for arm in subjects]
    for (rows, shares), risk in zip(subjects, risks, strict=True):
        rest = 1 - risk
        if (high := np.flatnonzero(risk > _NEARLY_ALL)).size:
            some = sample.take(high, np.ones(high.size))
            blocks = some.row_blocks(len(rows))
            totals = (shares[each] @ special.expit(-some.logits(rows[each])) for each in blocks)
            rest[high] = sum(totals) / shares.sum()
        found.append(np.log(np.maximum(risk, 1e-300)) - np.log(np.maximum(rest, 1e-300)))
    return found


@dataclass(eq=False)
class PooledDraws:
    """`refit(prior, count)` fits the model with the prior of a `_Batch`."""

    of: Coefficient
    own_prior: Prior
    own_intercept: Prior | None  # if the model has one
    refit: Callable[[Normal, int], Estimate]
    batches: list[_Batch] = field(default_factory=list)

    def under(self, measure: RiskContrast, prior: Prior) -> Refit:
        if not self.batches:
            self._start()
        wanted = min(TARGET_ESS, 0.95 * self.batches[0].ess)
        aimed: dict[int, tuple[_Batch, float]] = {}  # each part's last fit, and the size before it
        for left in reversed(range(_MOST_FITS + len(prior.components))):
            parts = [self._log_weights(measure, part) + math.log(w) for w, part in prior.components]
            top = max(part.max() for part in parts)
            shares = np.exp(np.array(parts) - top) if top > -np.inf else np.zeros(np.shape(parts))
            weights = shares.sum(axis=0)
            values = self._joined(lambda batch: batch.values)
            ess = _ess(weights, values)
            # A part's own share is not known until some draws have reached it.
            unseen = [
                k
                for k, part in enumerate(parts)
                if _ess(np.exp(part - max(part.max(), -1e300))) < _SEEN
                and not (k in aimed and shares[k].sum() < _NEGLIGIBLE * weights.sum())
            ]
            if (ess >= wanted and not unseen) or not left:
                break
            k = unseen[0] if unseen else int((shares @ weights).argmax())
            last, before = aimed.get(k, (None, 0.0))
            # Where only the tails are short of draws, they are aimed at.
            if last and not unseen and _ess(weights) > max(wanted, 4 * ess):
                parts[k] += 4 * np.log(np.abs(values - np.average(values, weights=weights)))
            # Once a fit has fallen short, draws are most wanted where the weights' squares are
            # large, since those make up the Monte Carlo variance.
            follows = last and measure != self.of.reported.measure and parts[k].max() > -np.inf
            lacking = softmax(2 * parts[k]) if follows else None
            near = last or self.batches[-1]
            aim = self._aim(measure, prior.components[k][1], parts[k], near, lacking)
            gain = (ess - before) / len(last.sample) if last else 1.0
            count = max(int(1.25 * (wanted - ess) / max(gain, _LEAST_YIELD)), FEWEST_DRAWS)
            batch = self._batch(self.refit(aim, count), aim)
            if lacking is not None and self.own_intercept:
                batch = batch.moved_to(float(self._joined(lambda each: each.level) @ lacking))
            self._add(batch)
            aimed[k] = self.batches[-1], ess
        if unseen or ess < wanted / 4:  # so the Monte Carlo error is at most twice the fit's own
            own = self.of.reported.measure
            remedy = "widen it" + f", or state it on the {own.name}" * (measure != own)
            raise NumericalError(f"too few draws reach the posterior under {prior}; {remedy}")
        contrast = partial(_contrast, tuple(self.batches), weights)
        return Refit(None, LazyContrasts(self.of.keys, contrast))

    def _start(self) -> None:
        reported = self.of.reported
        self._add(self._batch(reported.estimate.exact or reported.estimate, self.own_prior))
        if reported.risks and self.batches[0].sample is reported.estimate.sample:
            arms = (reported.risks[f"risk_{arm}"].marginal for arm in ("treatment", "control"))
            self.batches[0].known_risks = [each.points()[0] for each in arms]

    def _batch(self, found: Estimate, prior: Prior) -> _Batch:
        assert found.evidence is not None
        return _Batch(self.of, independent(found.sample), prior, found.evidence.value)

    def _add(self, batch: _Batch) -> None:
        self.batches.append(batch)
        vars(self).pop("_log_likelihood", None)

    def _joined(self, part: Callable[[_Batch], Floats]) -> Floats:
        return np.concatenate([part(batch) for batch in self.batches], axis=-1)

    @cached_property
    def _log_likelihood(self) -> Floats:
        """Each draw's log weight under a flat prior on the coefficient."""
        values = self._joined(lambda batch: batch.values)
        drawn = [math.log(b.ess) + b.prior.logpdf(values) - b.log_evidence for b in self.batches]
        for batch, row in zip(self.batches, drawn, strict=True):
            if batch.shift and self.own_intercept:
                changes = (b.log_change(batch.shift, self.own_intercept) for b in self.batches)
                row += np.concatenate([*changes])
        weights = self._joined(lambda batch: batch.ess * batch.sample.weights)
        return np.log(np.maximum(weights, 1e-300)) - log_sum_exp(np.array(drawn), axis=0)

    def _log_weights(self, measure: RiskContrast, prior: Prior) -> Floats:
        effect = self._joined(lambda batch: batch.effect(measure))
        slope = self._joined(lambda batch: batch.slope(measure))
        return self._log_likelihood + prior.logpdf(effect) + np.log(slope)

    def _aim(
        self,
        measure: RiskContrast,
        prior: Prior,
        log_weights: Floats,
        last: _Batch,
        lacking: Floats | None,
    ) -> Normal:
        """A normal prior that gives about the posterior that this does. `last` is near it.

        Any `lacking` weights say where its centre should be instead.
        """
        if measure == self.of.reported.measure and isinstance(prior, Normal):
            return prior
        values, is_reached = self._joined(lambda batch: batch.values), log_weights.max() > -np.inf
        weights = softmax(log_weights if is_reached else self._log_likelihood)
        # The likelihood is taken as normal near the last fit, by its precision and its pull.
        mean, variance = _moments(last.values, last.sample.weights)
        before = _normal(last.prior)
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
            mean, variance = _moments(at, softmax(log_mass + np.log(np.gradient(at))))
        mean = mean if lacking is None else float(values @ lacking)
        aimed = 1 / (_WIDER**2 * max(variance, 1e-12))
        own = max(aimed - precision, aimed / 50)
        return Normal((mean * (own + precision) - pull) / own, own**-0.5)


def _contrast(batches: tuple[_Batch, ...], weights: Floats, key: str) -> Marginal:
    measure = RISK_CONTRASTS[key]
    values = np.concatenate([batch.effect(measure) for batch in batches])
    return measure.natural(DrawsMarginal(values, weights, bounds=measure.support))


def _normal(prior: Prior) -> Normal:
    """Any other kind is taken as wide, which only aims a fit less well."""
    return prior if isinstance(prior, Normal) else Normal(0, 10)


def _moments(values: Floats, weights: Floats) -> tuple[float, float]:
    mean = float(weights @ values)
    return mean, float(weights @ (values - mean) ** 2)


def _ess(weights: Floats, values: Floats | None = None) -> float:
    """Kish's effective size or, if smaller, that of the mean of `values` or of either tail."""
    if not (total := weights.sum()):
        return 0.0
    weights = weights / total
    sizes = [1 / (weights @ weights)]
    if values is not None:
        mean, variance = _moments(values, weights)
        scores = (values - mean) / math.sqrt(variance + 1e-300)
        for each, allowance in ((scores, 1), (scores < -2, _TAIL_SHARE), (scores > 2, _TAIL_SHARE)):
            squares = (each - weights @ each) ** 2 + 1e-300
            sizes.append(weights @ squares / (weights**2 @ squares) / allowance)
    return float(min(sizes))
