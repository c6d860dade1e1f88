"""`from:FILE`: a prior that is what a meta-analysis of earlier studies predicts for a new one.

The meta-analysis is that of `likelier meta FILE`, with random effects and its default priors.
Heterogeneity is allowed for even with one study, since the new one may differ from it.
"""

import re
from dataclasses import dataclass
from pathlib import PurePath

from likelier.analyses.questions.effect import (
    EFFECT_SD,
    SINGLE_ARM_TAU_SCALE,
    TAU_SCALE,
    stock_width,
)
from likelier.analyses.questions.mixture_fits import fitted_normals, robust_betas
from likelier.core.errors import LikelierError, PriorError
from likelier.core.measures import RISK, RISK_CONTRASTS, EffectMeasure
from likelier.core.priors import Beta, HalfNormal, Normal, OnLogOdds, Prior, confined
from likelier.core.spelling import mention, spelled
from likelier.core.words import listed, plural
from likelier.data.cells import name_key
from likelier.data.layouts.recognition import studies_of
from likelier.data.options import StudyOptions
from likelier.data.studies import SingleArms, Studies, Unreadable
from likelier.inference.hierarchical import integrate, new_study_marginal

VAGUE_WEIGHT = 0.2
_LEAST_WEIGHT = 0.001


@dataclass(frozen=True)
class Provenance:
    """How a prior was made: the `prediction` in words, its weight, and the file's own notes."""

    prediction: str
    weight: float
    notes: tuple[str, ...]

    def __str__(self) -> str:
        share = f", at {100 * self.weight:g}% of its information" if self.weight < 1 else ""
        return " ".join([f"{self.prediction}{share}.", *self.notes])


def prior_from_studies(
    named: re.Match[str], measure: EffectMeasure, option: str, outcome: str | None, is_free: bool
) -> tuple[EffectMeasure, Prior, Provenance]:
    """The prior's measure, the prior on that linear scale, and how it was made.

    `named` matches `FROM_FILE`. If the measure `is_free`, estimates of another may keep their own.
    """
    file, weight = named["file"].strip("\"'"), _weight(named["weight"], option)
    try:
        studies = _studies(file, outcome, measure)
        if measure.has_null:
            own = studies.measures
            can_change = is_free and measure.key not in own and own[0] in RISK_CONTRASTS
            measure = RISK_CONTRASTS[own[0]] if can_change else measure
        else:
            studies = _single_arms(studies, option)
        studies = studies.without_empty()
        prior, how = _prediction(studies, measure, weight)
    except LikelierError as error:
        # Its advice is for `meta` on that file, whose options are not this analysis's.
        message = f"{mention(option)}, from:{file}: {spelled(error.message)}"
        raise type(error)(message, cells=error.cells) from None
    what = f" of {studies.outcome}" if studies.outcome else ""
    patients = f"; {studies.participants:,} patients" if studies.participants else ""
    prediction = (
        f"the {measure.name} that a random-effects meta-analysis of "
        f"{plural(len(studies), 'earlier study', 'earlier studies')}{what} "
        f"({PurePath(file).name}{patients}) predicts for a new one, {how}"
    )
    return (
        measure,
        prior,
        Provenance(prediction, weight, tuple(spelled(x.message) for x in studies.notes)),
    )


def _weight(text: str | None, option: str) -> float:
    number = re.fullmatch(r"(\d*[.,]?\d+) ?(%?)", "1" if text is None else text.strip())
    weight = float(number[1].replace(",", ".")) / (100 if number[2] else 1) if number else 0.0
    if not _LEAST_WEIGHT <= weight <= 1:
        raise PriorError(
            f"{mention(option)}: the weight of earlier studies is a share from {_LEAST_WEIGHT} to "
            f"1, as in 'from:earlier.csv, weight 0.5'; not {text!r}"
        )
    return weight


def _studies(file: str, outcome: str | None, measure: EffectMeasure) -> Studies:
    if file in ("", "-"):
        raise PriorError("name a file of studies, as in from:earlier.csv")
    try:
        found = studies_of(file, StudyOptions(), measure=measure.key if measure.has_null else None)
    except LikelierError as error:
        if error.option:
            error.message += " Here it must be a file that likelier meta reads with no options."
        raise
    names = [each.outcome or "" for each in found]
    if len(found) > 1:
        found = [x for x in found if name_key(x.outcome or "") == name_key(outcome or "")]
    if len(found) != 1:
        wanted = f"Call one of them {outcome!r}, or save" if outcome else "Save"
        raise PriorError(
            f"it has several outcomes ({listed(names, 6, '; ')}). {wanted} the one that you "
            "want in a file of its own."
        )
    if isinstance(found[0], Unreadable):
        raise found[0].error
    if found[0].is_swapped:
        raise PriorError("this review counts non-events; save the events in a table of their own")
    return found[0]


def _single_arms(studies: Studies, option: str) -> Studies:
    """Of two-arm trials, the control arms serve a control arm. A lone arm might match either."""
    arms = studies.as_two_arms
    if arms is not None and option == "prior_control":
        return SingleArms(
            labels=arms.labels,
            outcome=" in ".join(filter(None, [arms.outcome, "control arms"])),
            notes=arms.notes,
            events=arms.events_control,
            n=arms.n_control,
        )
    if not isinstance(studies, SingleArms):
        raise PriorError(
            f"a prior on one risk needs single arms (study, events and n), not {studies.kind}"
        )
    return studies


def _prediction(studies: Studies, measure: EffectMeasure, weight: float) -> tuple[Prior, str]:
    try:
        measure = studies.measure(measure.key) if measure.has_null else RISK
    except LikelierError:
        raise PriorError(f"these {studies.kind} give no {measure.name}") from None
    mean = (
        confined(Normal(0, stock_width(EFFECT_SD, measure)), measure.support)
        if measure.has_null
        else OnLogOdds(Beta(1, 1))
    )
    tau = HalfNormal(stock_width(TAU_SCALE if measure.has_null else SINGLE_ARM_TAU_SCALE, measure))
    new = new_study_marginal(integrate(studies.likelihoods(measure, None)[0], mean, tau))
    how = f"with the priors {mean} on their mean and {tau} on τ"
    if measure.has_null:
        return fitted_normals(new, weight), how
    robust = robust_betas(new, VAGUE_WEIGHT, weight).prior
    return OnLogOdds(robust), f"{how}, mixed with {100 * VAGUE_WEIGHT:g}% of a uniform prior"
