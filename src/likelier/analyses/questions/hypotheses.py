"""Bayes factors for an effect: against no effect or a negligible one, on one side or both."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from likelier.analyses.questions.averaging import Averaging, average_models
from likelier.analyses.questions.effect import Effect, SeparateRisks
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.scales import Rope, Scale, contrasts_in
from likelier.core.contrasts import contrasts
from likelier.core.decision import Decision
from likelier.core.errors import NumericalError, OptionError, PriorError
from likelier.core.marginals import Marginal
from likelier.core.notes import Note
from likelier.core.priors import Normal, Point, Prior
from likelier.core.transforms import RiskDifferenceAt, RiskRatioAt
from likelier.results.numbers import format_from_log, format_number, format_tail

# Multiples of the prior's width. The range that is quoted runs from half to double.
WIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)
FEWEST_DRAWS = 20

Span = tuple[float, float]


@dataclass(frozen=True)
class _Wide:
    """The model in which the effect is free, which every hypothesis but a point null lies in."""

    prior: str
    log_bayes_factor: float  # against no effect
    posterior: Marginal | None
    log_prior_mass: Callable[[float, float], float]
    error: float = 0.0


@dataclass(frozen=True)
class Test:
    """`by_width` holds the prior's text and the log Bayes factor at each multiple of its width.

    A width at which one hypothesis has no mass is left out. `shared` is a prior of both hypotheses.
    """

    __test__ = False

    h0: str
    h1: str
    prior: str
    decision: Decision
    error: float
    by_width: dict[float, tuple[str, float]]
    averaging: Averaging | None = None
    notes: tuple[Note, ...] = ()
    shared: str | None = None


def run_test(effect: Effect, questions: Questions, widths: Sequence[float] = WIDTHS) -> Test:
    """`widths` must hold 0.5, 1 and 2; an analysis whose refits are slow may give no more."""
    rope, side = questions.rope, questions.alternative
    if rope:
        effect.contrast(rope.scale, "--rope")
    if _wants_separate_risks(effect, questions):
        assert effect.risks is not None
        scale, averaging, shared = rope.scale if rope else effect.scale, None, None
        models = {width: _separate_risks(effect.risks, scale, width) for width in widths}
        h0, h1 = _hypotheses(f"the {scale.name}", scale, rope, side)
        if rope is None:
            h0 = f"both arms share one risk, {effect.risks.control_prior}"
            h1 = "each arm has its own risk" if side == "two-sided" else h1
    else:
        scale, shared = effect.scale, effect.refit_keeps
        prior = _test_prior(effect, questions)
        models = _free_effects(effect, prior, widths)
        averaging = average_models(effect, prior, questions)
        subject = f"the {(rope.scale if rope else scale).name}"
        subject += f" of {effect.term}" if effect.term else ""
        h0, h1 = _hypotheses(subject, scale, rope, _side_allowed(prior, side))
        if rope and rope.scale != scale:
            rope, conversion = _as_odds_ratios(rope, effect)
            h0 += conversion

    main = models[1.0]
    decision = Decision(_log_bayes_factor(main, scale, rope, side), questions.stakes)
    by_width = {}
    for width, model in models.items():
        with suppress(PriorError, NumericalError):
            by_width[width] = model.prior, _log_bayes_factor(model, scale, rope, side)
    notes = tuple(_notes(effect, decision, point_null=rope is None and side == "two-sided"))
    return Test(h0, h1, main.prior, decision, main.error, by_width, averaging, notes, shared)


def _wants_separate_risks(effect: Effect, questions: Questions) -> bool:
    if questions.test_prior is None:
        return effect.risks is not None and effect.risks.by_default
    if str(questions.test_prior).strip().lower() != "independent":
        return False
    if effect.risks is None:
        raise OptionError(
            "--test-prior independent needs a model with one risk per arm: compare, or "
            "--model pooled or hierarchical; here give a prior such as normal(0, 1)"
        )
    return True


def _test_prior(effect: Effect, questions: Questions) -> Prior:
    if questions.test_prior is None:
        return Normal(0, effect.unit)
    prior = effect.read_prior(questions.test_prior, "--test-prior")
    if not prior.proper or isinstance(prior, Point):
        raise PriorError(
            f"--test-prior {prior}: a Bayes factor needs a proper prior with some width, "
            "such as normal(0, 1)"
        )
    return prior


def _free_effects(effect: Effect, prior: Prior, widths: Sequence[float]) -> dict[float, _Wide]:
    null = effect.under(Point(0.0))

    def free(prior: Prior) -> _Wide:
        def log_prior_mass(low: float, high: float) -> float:
            mass = prior.mass(effect.scale.linear(low), effect.scale.linear(high))
            return math.log(mass) if mass > 0 else -math.inf

        refit = effect.under(prior)
        log_bayes_factor = _evidence(refit.log_evidence) - _evidence(null.log_evidence)
        posterior = refit.contrasts.get(effect.scale.key)
        error = math.hypot(refit.error, null.error)
        return _Wide(f"{effect.name} {prior}", log_bayes_factor, posterior, log_prior_mass, error)

    return {width: free(prior if width == 1 else prior.widened(width)) for width in widths}


def _separate_risks(risks: SeparateRisks, scale: Scale, width: float) -> _Wide:
    treatment, control = risks.treatment_prior.widened(width), risks.control_prior.widened(width)
    before = contrasts_in(contrasts(treatment.log_odds, control.log_odds))[scale.key]
    refit = risks.separate(treatment, control)
    text = f"each risk {treatment}" if treatment == control else f"risks {treatment} and {control}"
    log_bayes_factor = _evidence(refit.log_evidence) - risks.shared(control)
    return _Wide(text, log_bayes_factor, refit.contrasts[scale.key], before.log_prob_between)


def _evidence(log_evidence: float | None) -> float:
    if log_evidence is None:
        raise PriorError("a Bayes factor needs proper priors on every parameter; one here is flat")
    return log_evidence


def _as_odds_ratios(rope: Rope, effect: Effect) -> tuple[Rope, str]:
    """A range of risk differences or ratios at the control risk, and words that say so."""
    links = {"rd": RiskDifferenceAt, "rr": RiskRatioAt}
    if effect.control_risk is None or effect.scale.key != "or" or rope.scale.key not in links:
        raise OptionError(f"with --test, give --rope on the scale {effect.scale.key}:")
    log_odds_ratios = links[rope.scale.key](effect.control_risk).inverse
    low, high = np.exp(log_odds_ratios(np.array([rope.low, rope.high]))).tolist()
    risk = format_number(effect.control_risk, "risk")
    words = f" at a control risk of {risk} (an odds ratio from {low:.4g} to {high:.4g})"
    return Rope(effect.scale, low, high), words


def _log_bayes_factor(model: _Wide, scale: Scale, rope: Rope | None, side: str) -> float:
    """Confining a prior to a region multiplies the evidence by posterior over prior mass there."""
    low, high = (rope.low, rope.high) if rope else (scale.null, scale.null)
    sides = {"lower": [(-math.inf, low)], "higher": [(high, math.inf)]}
    alternative = sides.get(side, sides["lower"] + sides["higher"])
    if rope:
        return _log_gain(model, alternative) - _log_gain(model, [(low, high)])
    return model.log_bayes_factor + (_log_gain(model, alternative) if side in sides else 0.0)


def _log_gain(model: _Wide, spans: list[Span]) -> float:
    if model.posterior is None:
        raise OptionError("a term with several columns has only a two-sided test with a point null")
    before = np.logaddexp.reduce([model.log_prior_mass(*span) for span in spans])
    after = np.logaddexp.reduce([model.posterior.log_prob_between(*span) for span in spans])
    if before == -math.inf:
        raise PriorError(
            f"the test prior ({model.prior}) gives one of the hypotheses no chance; "
            "change --test-prior, --rope or --alternative so that both are possible"
        )
    if math.exp(after) < FEWEST_DRAWS * model.posterior.resolution:
        raise NumericalError(
            "too few draws fall under one hypothesis to give a Bayes factor: the data are "
            "strongly against it. Test without --rope and --alternative, or raise --draws"
        )
    return float(after - before)


def _side_allowed(prior: Prior, side: str) -> str:
    """A prior that lies on one side of no effect makes H1 one-sided, whatever was asked."""
    low, high = prior.support
    return "higher" if low >= 0 else "lower" if high <= 0 else side


def _hypotheses(subject: str, scale: Scale, rope: Rope | None, side: str) -> tuple[str, str]:
    where = {"higher": "above", "lower": "below"}.get(side)
    if rope:
        return f"{subject} is {rope}", f"it is {where or 'outside'} that range"
    return f"{subject} is exactly {scale.null:g}", f"{subject} is {where or 'not'} {scale.null:g}"


def _notes(effect: Effect, decision: Decision, point_null: bool) -> list[Note]:
    notes = []
    if abs(decision.log_bayes_factor) > 700:
        message = "The Bayes factor is beyond floating point; in JSON, use log10_bayes_factor_10."
        notes.append(Note("beyond-floating-point", message))
    marginal, null = effect.contrasts.get(effect.scale.key), effect.scale.null
    if marginal is None or not point_null or decision.log_bayes_factor >= 0:
        return notes
    below, above = marginal.log_sides(null)
    if max(below, above) > math.log(0.8):
        message = (
            f"The {format_tail(marginal, null, above=above > below)} probability that the "
            f"{effect.name} is {'above' if above > below else 'below'} 0, and "
            f"{format_from_log(-decision.log_bayes_factor)} to 1 for no effect, are both right: "
            "the first assumes some effect and asks its direction; the second asks whether there "
            "is one at all, and finds the data closer to none than to the sizes that H1 expects."
        )
        notes.append(Note("direction-is-not-existence", message))
    return notes
