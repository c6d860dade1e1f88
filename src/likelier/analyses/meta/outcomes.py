"""What one outcome takes from a request that may be for many, and from the review that it is in.

The user's word comes first, then the review's, then the default. Among outcomes of different
kinds, an option applies to those that it suits, and the others say that they passed it over.
"""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from typing import Any

from likelier.analyses.meta.model import asked_measure, gives_risks
from likelier.analyses.meta.options import ModelOptions
from likelier.analyses.meta.turner import read_turner
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.wording import Wording
from likelier.core.errors import OptionError
from likelier.core.measures import (
    BETTER,
    EFFECT,
    MEASUREMENTS,
    MEASURES,
    ODDS_RATIO,
    RISK_CONTRASTS,
    EffectMeasure,
)
from likelier.core.notes import Note
from likelier.core.options import either
from likelier.core.priors import stated_measure
from likelier.core.spelling import mention
from likelier.data.cells import quoted
from likelier.data.studies import Studies

_EVENT_IS = {side: event_is for event_is, side in BETTER.items()}
_OPPOSITE = {"good": "bad", "bad": "good"}


@dataclass(frozen=True)
class Outcome:
    """Studies, with all that is asked of them."""

    studies: Studies
    options: ModelOptions
    questions: Questions
    wording: Wording


@dataclass(frozen=True)
class Company:
    """What the outcomes of one request have between them: their measures' keys, and more."""

    offered: frozenset[str] = frozenset()
    has_measurements: bool = False
    has_events: bool = False
    is_varied: bool = False

    @classmethod
    def of(cls, outcomes: Sequence[Studies]) -> "Company":
        measures = {(each.measures, each.reviews_measure) for each in outcomes}
        sorts = {each.is_measurement for each in outcomes}
        offered = frozenset(key for keys, _ in measures for key in keys)
        return cls(offered, True in sorts, False in sorts, len(measures) > 1)


def suited(
    studies: Studies, options: ModelOptions, questions: Questions, company: Company
) -> Outcome:
    notes: list[Note] = []
    meant = asked_measure(options, questions)
    options = _with_model(studies, _with_measure(studies, options, questions, company))
    if studies.is_swapped:
        options, questions = _of_non_events(options, questions)
    wording = Wording.of(studies)
    event_is = _direction(studies, options, questions, company, notes)
    # Estimates that do not say what they are can be a measurement's, if the options say so.
    is_measurement = wording.is_measurement or (
        studies.measures == (EFFECT.key,)
        and (options.has("better") or options.measure in MEASUREMENTS)
    )
    if company.is_varied and options.applies("measure"):
        options, questions = _without_unsuited(studies, meant, options, questions, event_is, notes)
    if questions.case_control:
        wording = wording.of_exposure()
    return Outcome(
        replace(studies, notes=(*studies.notes, *notes)) if notes else studies,
        options,
        questions,
        replace(wording, event_is=event_is, is_measurement=is_measurement),
    )


def _with_measure(
    studies: Studies, options: ModelOptions, questions: Questions, company: Company
) -> ModelOptions:
    asked = asked_measure(options, questions)
    is_for_others = company.is_varied and asked in company.offered - {*studies.measures}
    if not options.applies("measure") or (asked and not is_for_others):
        return options
    key = studies.reviews_measure
    if key in RISK_CONTRASTS and studies.as_two_arms:
        # Only the odds ratio gives all three measures, and has Turner's priors.
        beyond = {*questions.scales_asked} & RISK_CONTRASTS.keys() - _scales(MEASURES[key], True)
        if (
            beyond
            or options.all_models
            or questions.case_control
            or read_turner(options.prior_tau or "")
        ):
            key = ODDS_RATIO.key
    return options.replace(measure=key or (studies.measure(None).key if asked else None))


def _with_model(studies: Studies, options: ModelOptions) -> ModelOptions:
    """A prior on τ asks for random effects. One study stands alone under either model."""
    is_common = studies.review and studies.review.settings.model == "common" and len(studies) > 1
    if not is_common or options.has("model") or options.all_models:
        return options
    common = options.replace(model="common")
    return common if common.stated.keys() > options.stated.keys() else options


def _of_non_events(options: ModelOptions, questions: Questions) -> tuple[ModelOptions, Questions]:
    """The user gives risks of the event that an analysis is named after, though it is swapped."""

    def rest(risk: float | None) -> float | None:
        return risk and round(1 - risk, 12)

    risks: Any = options.control_risks
    turned = {
        "baseline_risk": rest(options.baseline_risk),
        "control_risks": risks and tuple(map(rest, risks)),
    }
    return options.replace(**turned), replace(questions, prevalence=rest(questions.prevalence))


def _direction(
    studies: Studies,
    options: ModelOptions,
    questions: Questions,
    company: Company,
    notes: list[Note],
) -> str | None:
    """Whether the event is good or bad; of a measurement, good if higher is better."""
    said = [questions.event_is, _EVENT_IS.get(options.better or "")]
    if company.has_measurements and company.has_events:
        said = [said[studies.is_measurement]]
    if len(given := set(filter(None, said))) > 1:
        raise OptionError(
            f"{mention('better', options.better)} contradicts "
            f"{mention('event_is', questions.event_is)}; give only one."
        )
    event_is = replace(questions, event_is=given.pop() if given else None).direction(
        studies.event_is
    )
    if not (review := studies.review):
        return event_is
    if event_is and studies.is_swapped:  # the user speaks of the event as it was entered
        event_is = _OPPOSITE[event_is]
    if event_is and review.better not in (None, BETTER[event_is]):
        labels = (review.settings.left_label or "", review.settings.right_label or "")
        message = (
            f"As asked, {BETTER[event_is]} is taken as better. The review has it the other way: "
            f"its plot reads {' to '.join(map(quoted, labels))}."
        )
        notes.append(Note("direction-differs", message, caution="review's direction differs"))
    return event_is or _EVENT_IS.get(review.better or "")


def _scales(measure: EffectMeasure, has_risks: bool) -> set[str]:
    """The keys of the scales that a fit on this measure can be asked about."""
    return {measure.key, measure.parameter, *(measure.at_control_risk(0.5) if has_risks else ())}


def _without_unsuited(
    studies: Studies,
    meant: str | None,
    options: ModelOptions,
    questions: Questions,
    event_is: str | None,
    notes: list[Note],
) -> tuple[ModelOptions, Questions]:
    measure = studies.without_empty().measure(asked_measure(options, questions))
    has_counts = studies.as_two_arms is not None
    idle = _unsuited_priors(measure, meant, options, questions)
    if not gives_risks(measure):
        idle.add("baseline_risk")
    if not has_counts:
        idle |= {"prior_baseline", "planned_odds_ratio", "case_control", "prevalence"}
        idle |= {"control_risk_regression", "prior_risk"}
    scales = _scales(measure, has_counts or options.has("baseline_risk"))
    kept = [
        x for x in questions.thresholds if x.scale.key in scales and (event_is or not x.towards)
    ]
    if questions.rope and questions.rope.scale.key not in scales:
        idle.add("rope")
    own = {name: None for name in sorted(idle) if options.has(name)}
    asked: dict[str, Any] = {name: None for name in sorted(idle) if getattr(questions, name, None)}
    passed = [mention(name) for name in (*own, *asked)]
    if len(kept) < len(questions.thresholds):
        passed.append(f"a {mention('threshold')} on another scale, or without a direction")
    under = {
        name: prior
        for name, prior in questions.under.items()
        if _suits(prior, meant, measure, {*RISK_CONTRASTS} if has_counts else set())
    }
    passed += [f"the prior {name!r}" for name in questions.under if name not in under]
    if passed:
        message = f"Passed over, as not for this {measure.name}: {either(passed, 'and')}."
        notes.append(Note("option-passed-over", message))
    return options.replace(**own), replace(questions, thresholds=tuple(kept), under=under, **asked)


def _suits(prior: object, meant: str | None, measure: EffectMeasure, others: Set[str]) -> bool:
    """A prior in numbers cannot be meant both for log ratios and for grams or risk differences.

    It is for the measure that it names, which may be one of these `others`; or else for the one
    that was asked for; or else for those of no unit.
    """
    if stated := stated_measure(prior):
        return stated.key in {measure.key, *others}
    return meant == measure.key if meant else not measure.has_own_unit and measure.prior_unit == 1


def _unsuited_priors(
    measure: EffectMeasure, meant: str | None, options: ModelOptions, questions: Questions
) -> set[str]:
    priors = {name: getattr(options, name) for name in ("prior_effect", "prior_tau", "prior_slope")}
    idle = set()
    for name, prior in (priors | {"test_prior": questions.test_prior}).items():
        is_turner = name == "prior_tau" and read_turner(prior or "")
        if not _suits(prior, ODDS_RATIO.key if is_turner else meant, measure, set()):
            idle.add(name)
    if questions.tests_separate_risks and measure.key not in RISK_CONTRASTS:
        idle.add("test_prior")
    return idle
