"""The studies of one outcome as likelihood curves on a common scale, with their priors."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from likelier.analyses.meta import measures
from likelier.analyses.meta.frequentist import Observed, cells_of, observed
from likelier.analyses.meta.measures import Measure
from likelier.analyses.meta.options import Settings
from likelier.analyses.meta.turner import read_turner
from likelier.analyses.questions.options import Questions
from likelier.core.arrays import Ints
from likelier.core.errors import DataError, OptionError, PriorError
from likelier.core.notes import Note
from likelier.core.priors import (
    Beta,
    HalfNormal,
    Normal,
    Point,
    Prior,
    effect_prior,
    real_prior,
    risk_prior,
    spread_prior,
)
from likelier.data.studies import Estimates, SingleArms, StudyData, TwoArms
from likelier.inference.hierarchical.baselines import OnLogOdds, baseline_prior, log_odds_prior
from likelier.inference.hierarchical.curves import ArmCurves, Binomials, Curves, NormalCurves
from likelier.inference.hierarchical.odds_curves import OddsRatioCurves
from likelier.results.numbers import plural

EFFECT_SD, TAU_SCALE = 2.5, 0.5
# Risks differ between populations more than effects do between trials.
SINGLE_ARM_TAU_SCALE = 1.0
_LARGEST_LOG_RATIO = 3.0  # for a typical study; beyond it, estimates are in some other unit


@dataclass(frozen=True, eq=False)
class Review:
    """`curves` has a curve for each of the studies `included`; `observed` covers them all."""

    data: StudyData
    measure: Measure
    curves: Curves
    included: Ints
    observed: Observed
    prior_effect: Prior
    prior_tau: Prior
    prior_baseline: Prior | None = None
    control_risk: float | None = None
    notes: tuple[Note, ...] = ()
    has_default_priors: bool = True

    @property
    def is_exact(self) -> bool:
        """Whether the likelihood is binomial, not a normal approximation."""
        return not isinstance(self.curves, NormalCurves)

    @property
    def labels(self) -> list[str]:
        return [self.data.labels[row] for row in self.included]

    @property
    def priors(self) -> dict[str, Prior]:
        is_risk = isinstance(self.prior_effect, OnLogOdds)
        priors = {"risk" if is_risk else "effect": self.prior_effect}
        if self.prior_tau != Point(0):
            priors["tau"] = self.prior_tau
        return priors | ({"baseline": self.prior_baseline} if self.prior_baseline else {})

    def check_enough(self, count: int, where: str = "") -> None:
        """Refuse an analysis of so few studies that τ would have no posterior."""
        needed = 2 if self.prior_effect.proper else 3
        if not self.prior_tau.proper and count < needed:
            raise PriorError(
                f"--prior-tau {self.prior_tau} has no posterior with fewer than {needed} "
                f"studies{where}; use a proper prior, such as halfnormal(0.5)"
            )


def review_of(data: StudyData, settings: Settings, questions: Questions) -> Review:
    if isinstance(data, SingleArms):
        review = _single_arms(data, settings)
    else:
        settings.refuse(("vague_weight",), "is for single arms")
        settings.refuse(("prior_risk",), "is for --model pooled or hierarchical, or single arms")
        if isinstance(data, TwoArms):
            review = _counts(data, settings, questions)
        else:
            review = _estimates(data, settings)
    if isinstance(review.prior_effect, Point):
        raise PriorError(f"{review.prior_effect} leaves nothing to estimate; use --test")
    review.check_enough(review.included.size)
    is_chosen = any(map(settings.has, ("prior_effect", "prior_tau", "prior_risk")))
    return replace(review, has_default_priors=not is_chosen)


def _counts(data: TwoArms, settings: Settings, questions: Questions) -> Review:
    key = settings.measure or "or"
    measure, seen = measures.FROM_COUNTS[key], observed(cells_of(data), key)
    tau = _tau_prior(settings, measure, TAU_SCALE)
    if key == "or":
        treatment = Binomials(data.events_treatment.astype(float), data.n_treatment.astype(float))
        control = Binomials(data.events_control.astype(float), data.n_control.astype(float))
        baseline = baseline_prior(settings.prior_baseline, treatment, control)
        risk = _control_risk(data, settings, questions)
        curves = OddsRatioCurves.of(treatment, control, baseline)
        effect = _effect_prior(settings, measure, risk)
        return Review(
            data, measure, curves, np.arange(len(data)), seen, effect, tau, baseline, risk
        )

    settings.refuse(("prior_baseline", "baseline_risk"), "is for --measure or")
    included = np.flatnonzero(seen.exists)
    if not included.size:
        raise DataError(f"No study has a {measure.name}. Use --measure or, which needs no events.")
    normal = NormalCurves.of(seen.estimate[included], seen.error[included])
    effect, notes = _effect_prior(settings, measure), _approximation_notes(data, measure, seen)
    return Review(data, measure, normal, included, seen, effect, tau, notes=notes)


def _estimates(data: Estimates, settings: Settings) -> Review:
    settings.refuse(("prior_baseline",), "needs counts, and these studies are estimates")
    measure, notes = measures.of_estimates(data.ratio), []
    if settings.measure == "rd" and data.ratio is None:
        measure = replace(measures.RISK_DIFFERENCE, linear="effect")
        if np.abs(data.estimates).max() > 1:
            raise DataError("A risk difference lies between -1 and 1; divide percentages by 100.")
    elif settings.measure and measures.FROM_COUNTS[settings.measure].name != measure.name:
        raise OptionError("--measure cannot change estimates; say what they are with --estimate-is")
    elif data.ratio is None:
        size = float(np.median(np.hypot(data.estimates, data.standard_errors)))
        unit = 10.0 ** max(math.ceil(math.log10(size / _LARGEST_LOG_RATIO)), 0)
        measure = replace(measure, prior_unit=unit)
        if settings.prior_effect is None or (settings.model == "random" and not settings.prior_tau):
            notes.append(_unknown_scale_note(unit))
    if measure.key != "odds_ratio":
        settings.refuse(("baseline_risk",), "turns an odds ratio into risks, and this is not one")
    return Review(
        data,
        measure,
        NormalCurves.of(data.estimates, data.standard_errors),
        np.arange(len(data)),
        Observed(data.estimates, data.standard_errors),
        _effect_prior(settings, measure, settings.baseline_risk),
        _tau_prior(settings, measure, TAU_SCALE),
        control_risk=settings.baseline_risk,
        notes=tuple(notes),
    )


def _single_arms(data: SingleArms, settings: Settings) -> Review:
    settings.refuse(("measure", "baseline_risk", "prior_baseline"), "needs studies with two arms")
    if settings.prior_effect is None:
        prior: Prior = OnLogOdds(risk_prior(settings.prior_risk or Beta(1, 1), "--prior-risk"))
    else:
        settings.refuse(("prior_risk",), "and --prior-effect are on the same risk; give only one")
        prior = log_odds_prior(settings.prior_effect, "--prior-effect")
    curves = ArmCurves.of(data.events, data.n)
    added = np.where((data.events > 0) & (data.events < data.n), 0.0, 0.5)
    events, others = data.events + added, data.n - data.events + added
    log_odds = np.where(data.n > 0, np.log(events / others), np.nan)
    seen = Observed(log_odds, np.sqrt(1 / events + 1 / others))
    tau = _tau_prior(settings, measures.RISK, SINGLE_ARM_TAU_SCALE)
    return Review(data, measures.RISK, curves, np.arange(len(data)), seen, prior, tau)


def _effect_prior(settings: Settings, measure: Measure, risk: float | None = None) -> Prior:
    given = settings.prior_effect
    if given is None:
        return Normal(0, EFFECT_SD * measure.prior_unit)
    if measure.key == "odds_ratio":
        return effect_prior(given, "--prior-effect", risk)
    if measure.key == "risk_ratio" and isinstance(given, str):
        given = given.strip().removeprefix("rr:")
    return real_prior(given, "--prior-effect", ratio=measure.unit == "ratio")


def _tau_prior(settings: Settings, measure: Measure, scale: float) -> Prior:
    if settings.model == "common":
        return Point(0)
    if settings.prior_tau is None:
        return HalfNormal(scale * measure.prior_unit)
    if turner := read_turner(settings.prior_tau):
        if measure.key != "odds_ratio" and (measure.key, measure.prior_unit) != ("effect", 1):
            raise PriorError(
                f"--prior-tau: Turner's priors are for odds ratios, not the {measure.name}"
            )
        return turner
    return spread_prior(settings.prior_tau, "--prior-tau")


def _control_risk(data: TwoArms, settings: Settings, questions: Questions) -> float | None:
    if questions.case_control:
        settings.refuse(("baseline_risk",), "does not go with --case-control; give --prevalence")
    if questions.withholds_risks:
        return None  # a case-control sample's share of cases is no risk
    if settings.baseline_risk is not None:
        return settings.baseline_risk
    events, n = data.events_control.sum(), data.n_control.sum()
    shift = questions.log_odds_shift(
        events + data.events_treatment.sum(), n + data.n_treatment.sum()
    )
    return float(special.expit(special.logit((events + 1) / (n + 2)) + shift))


def _approximation_notes(data: TwoArms, measure: Measure, seen: Observed) -> tuple[Note, ...]:
    cells = cells_of(data)[:, seen.exists]
    message = (
        f"Each study's {measure.linear_name} is taken as normal with a known standard error, "
        "which is an approximation."
    )
    if few := int((cells.min(axis=0) < 5).sum()):
        message += f" It is poor with a cell below 5, as in {plural(few, 'study', 'studies')} here."
    if (cells == 0).any():
        use = "its standard error" if measure.is_linear else "its estimate and standard error"
        message += f" In a study with an empty cell, 0.5 was added to each cell for {use}."
    message += " The default, --measure or, uses the counts exactly."
    notes = [Note("normal-approximation", message)]
    if left_out := [data.labels[row] for row in np.flatnonzero(~seen.exists)]:
        message = f"Left out, having no {measure.name}: {'; '.join(left_out)}."
        notes.append(Note("studies-left-out", message))
    return tuple(notes)


def _unknown_scale_note(unit: float) -> Note:
    suits = (
        "suit log ratios and standardised differences"
        if unit == 1
        else f"were widened {unit:g} times, to match the size of the estimates"
    )
    message = (
        f"The unit of the estimates is not known. The default priors {suits}; to set them in your "
        "own units, give --prior-effect and --prior-tau."
    )
    return Note("unknown-scale", message)
