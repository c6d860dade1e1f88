"""Notes on where an answer rests on the priors, or on an assumption that the data contradict."""

import numpy as np

from likelier.analyses.meta.frequentist import cells_of, dersimonian_laird
from likelier.analyses.meta.review import TAU_SCALE, Review
from likelier.analyses.questions.wording import Wording
from likelier.core.marginals import Marginal
from likelier.core.notes import Note
from likelier.core.priors import HalfNormal, Point
from likelier.data.studies import SingleArms, TwoArms
from likelier.inference.hierarchical.marginals import mean_marginal
from likelier.inference.hierarchical.posterior import Posterior
from likelier.results.numbers import format_estimate, format_number, plural
from likelier.results.parameter import Parameter

FEW_STUDIES = 5
_TOO_INACCURATE = 1e-3
_MATERIAL_SHIFT = 0.1  # in the probability that the odds ratio is above 1
_PROBES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
_LITTLE_LEARNT = 0.15  # the largest change in cumulative probability from prior to posterior


def accuracy_notes(error: float) -> list[Note]:
    if error <= _TOO_INACCURATE:
        return []
    message = f"The integration did not settle: probabilities may be out by {error:.1g}."
    return [Note("numerical-error", message, urgent=True)]


def data_notes(review: Review, wording: Wording) -> list[Note]:
    data = review.data
    if isinstance(data, SingleArms):
        return _all_alike({"any study": (data.events.sum(), data.n.sum())}, "the risk")
    if not (isinstance(data, TwoArms) and review.is_exact):
        return []
    a, b, c, d = cells_of(data)
    if notes := _all_alike({"any study": ((a + c).sum(), (a + b + c + d).sum())}, "the effect"):
        return notes
    arms = {
        f"any {wording.treatment} arm": (a.sum(), (a + b).sum()),
        f"any {wording.control} arm": (c.sum(), (c + d).sum()),
    }
    notes = _all_alike(arms, "the far limit of the effect")
    if count := int((a + c == 0).sum()):
        message = (
            f"No events in either arm of {plural(count, 'study', 'studies')}. Such studies are "
            "kept, and nothing is added to any count."
        )
        notes.append(Note("double-zero", message))
    return notes


def _all_alike(totals: dict[str, tuple[float, float]], what: str) -> list[Note]:
    return [
        Note(
            "prior-dominates",
            f"There are no {'non-events' if events else 'events'} in {where}, so {what} "
            "comes largely from the prior.",
        )
        for where, (events, n) in totals.items()
        if events in (0, n)
    ]


def heterogeneity_notes(review: Review, tau: Parameter | None) -> list[Note]:
    prior = review.prior_tau
    if prior == Point(0):
        usual = dersimonian_laird(review.observed)
        if usual is None or not usual.degrees or (usual.p_heterogeneity or 0.0) > 0.05:
            return []
        message = (
            f"The studies differ by more than chance (I² {100 * (usual.i_squared or 0):.0f}%), "
            "which this model rules out, so its interval is too narrow. Use --model random."
        )
        return [Note("heterogeneity", message)]
    if tau is None or not prior.proper:
        return []
    quantiles = prior.quantile(_PROBES)
    if np.abs(tau.marginal.cdf(quantiles) - _PROBES).max() > _LITTLE_LEARNT:
        return []
    after, before = (format_number(x, tau.unit) for x in (tau.marginal.median, quantiles[2]))
    message = (
        f"The heterogeneity τ is mostly its prior handed back, not a finding: its median is "
        f"{after}, against {before} beforehand."
    )
    return [Note("tau-mostly-prior", message)]


def few_studies_notes(review: Review, posterior: Posterior, level: float) -> list[Note]:
    """How far the answer moves if more heterogeneity is allowed."""
    count, prior, measure = review.included.size, review.prior_tau, review.measure
    if count >= FEW_STUDIES or isinstance(prior, Point):
        return []
    other = HalfNormal(TAU_SCALE * measure.prior_unit)
    other = HalfNormal(2 * prior.scale) if isinstance(prior, HalfNormal) else other
    effect = measure.natural(mean_marginal(posterior.refit(prior_spread=other)))
    message = (
        f"With only {plural(count, 'study', 'studies')}, the interval depends on the prior for τ. "
        f"Under {other} the {measure.name} would be {format_estimate(effect, measure.unit, level)}."
    )
    return [Note("few-studies", message)]


def disagreement_notes(across: Marginal, within: Marginal, level: float) -> list[Note]:
    """Compare odds ratios found across studies and within them."""
    low, high = within.interval(level)

    def excludes_one(odds_ratio: Marginal) -> bool:
        lower, upper = odds_ratio.interval(level)
        return lower > 1 or upper < 1

    opposed = (across.median - 1) * (within.median - 1) < 0
    shift = abs(across.prob_above(1) - within.prob_above(1))
    if low <= across.median <= high and shift < _MATERIAL_SHIFT:
        return []
    message = (
        f"Comparing the arms within each study (--model random) gives another answer: an odds "
        f"ratio of {format_estimate(within, 'ratio', level)}, not "
        f"{format_estimate(across, 'ratio', level)}. That one respects the randomisation."
    )
    is_reversal = opposed and (excludes_one(across) or excludes_one(within))
    return [Note("stratified-disagrees", message, urgent=is_reversal)]
