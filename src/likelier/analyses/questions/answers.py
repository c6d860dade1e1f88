"""Adds to a fit the answer to each question that was asked."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from likelier.analyses.questions.choice import choice_section
from likelier.analyses.questions.effect import Effect
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.sensitivity import own_prior_section, own_rows, sensitivity_section
from likelier.analyses.questions.thresholds import threshold_section
from likelier.analyses.questions.wording import Wording
from likelier.core.errors import OptionError
from likelier.core.measures import ODDS_RATIO
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.results.fit import Fit

if TYPE_CHECKING:
    from likelier.analyses.questions.bayes_factors import HypothesisTest


def answer(fit: Fit, effect: Effect, questions: Questions, wording: Wording) -> None:
    """For an analysis of two arms. Sampled by outcome, it has corrected or withheld its risks."""
    questions = questions.directed(wording.event_is)
    if questions.case_control:
        effect = _sampled_by_outcome(fit, effect, questions)
    fit.remarks += _one_sided_notes(effect)
    if questions.thresholds or questions.rope:
        fit.add(threshold_section(effect, questions))
    if wording.event_is and "rd" in effect.contrasts:
        fit.add(partial(choice_section, effect.contrasts["rd"], wording, questions.level))
    if questions.test:
        from likelier.analyses.questions.bayes_factors import run_test

        add_test(fit, run_test(effect, questions))
    add_sensitivity(fit, effect, questions, wording)


def add_test(fit: Fit, test: "HypothesisTest") -> None:
    from likelier.analyses.questions.bayes_factor_sections import test_section

    fit.add(test_section(test))
    fit.remarks += test.notes


def add_sensitivity(fit: Fit, effect: Effect, questions: Questions, wording: Wording) -> None:
    """If it was asked for; or else for a report, where there is a prior to vary."""
    if effect.is_prior_chosen and not questions.varies_prior:
        fit.add(own_prior_section(effect, wording))
    if questions.varies_prior or effect.refit is not None:
        own = own_rows(effect, questions)
        fit.under = {row.name: row.contrasts for row in own}
        sensitivity = partial(sensitivity_section, effect, own, questions, wording)
        fit.offer(sensitivity, asked=questions.varies_prior)


def _one_sided_notes(effect: Effect) -> list[Note]:
    if effect.prior is None or effect.prior.support[0] < 0 < effect.prior.support[1]:
        return []
    message = (
        f"The prior {effect.prior} allows the effect only one direction, so the probability of "
        "that direction is assumed, not found in the data."
    )
    return [Note("prior-dominates", message, urgent=True)]


def _sampled_by_outcome(fit: Fit, effect: Effect, questions: Questions) -> Effect:
    if not questions.withholds_risks:
        message = f"Risks are corrected to a prevalence of {questions.prevalence:g}, taken as exact"
        is_free = effect.measure.key == ODDS_RATIO.key
        message += "; the odds ratio does not depend on it." if is_free else "."
        fit.remarks.append(Note("case-control", message))
        return effect
    if {"rd", "rr"} & {*questions.scales_asked, effect.measure.key}:
        raise OptionError(
            f"a case-control study gives only an odds ratio; add {mention('prevalence')}"
        )
    message = (
        "Subjects were sampled by their outcome, so only the odds ratio can be estimated. "
        f"Give {mention('prevalence')} for risks, their difference and their ratio."
    )
    fit.remarks.append(Note("case-control", message))
    kept = {key: marginal for key, marginal in effect.contrasts.items() if key not in ("rd", "rr")}
    return replace(effect, contrasts=kept, control_risk=None, on=None)
