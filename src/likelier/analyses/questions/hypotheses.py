"""Bayes factors for an effect: against no effect or a negligible one, on one side or both."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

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
from likelier.core.priors import Normal, Point, Prior, effect_prior
from likelier.core.transforms import RiskDifferenceAt, RiskRatioAt
from likelier.results.numbers import format_from_log, format_tail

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
    """`by_width` holds the prior's text and the log Bayes factor at each multiple of its width."""

    __test__ = False

    h0: str
    h1: str
    prior: str
    decision: Decision
    error: float
    by_width: dict[float, tuple[str, float]]
    averaging: Averaging | None = None
    notes: tuple[Note, ...] = ()


def run_test(effect: Effect, questions: Questions, widths: Sequence[float] = WIDTHS) -> Test:
    """`widths` must hold 0.5, 1 and 2; an analysis whose refits are slow may give no more."""
    rope, side = questions.rope, questions.alternative
    if rope:
        effect.contrast(rope.scale, "--rope")
    if _wants_separate_risks(effect, questions):
        assert effect.risks is not None
        scale, averaging = rope.scale if rope else effect.scale, None
        models = {width: _separate_risks(effect.risks, scale, width) for width in widths}
        h0 = f"both arms share one risk, {effect.risks.treatment_prior}"
        subject, free = f"the {scale.name}", "each arm has its own risk"
    else:
        prior = _test_prior(effect, questions)
        scale, rope = effect.scale, rope and _on_scale(rope, effect)
        models = _free_effects(effect, prior, widths)
        averaging = average_models(effect, prior, questions.stakes)
        subject = f"the {scale.name}" + (f" of {effect.term}" if effect.term else "")
        h0, free = f"{subject} is exactly {scale.null:g}", f"{subject} is not {scale.null:g}"

    found = {w: (m.prior, _log_bayes_factor(m, scale, rope, side)) for w, m in models.items()}
    main = models[1.0]
    decision = Decision(found[1.0][1], questions.stakes)
    h0, h1 = _hypotheses(h0, free, subject, scale, rope, side)
    notes = tuple(_notes(effect, decision, point_null=rope is None and side == "two-sided"))
    return Test(h0, h1, main.prior, decision, main.error, found, averaging, notes)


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
    prior = effect_prior(questions.test_prior, "--test-prior", effect.control_risk)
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
            below, through = prior.cdf([effect.scale.linear(low), effect.scale.linear(high)])
            return math.log(through - below) if through > below else -math.inf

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
    log_bayes_factor = _evidence(refit.log_evidence) - risks.shared(treatment)
    return _Wide(text, log_bayes_factor, refit.contrasts[scale.key], before.log_prob_between)


def _evidence(log_evidence: float | None) -> float:
    if log_evidence is None:
        raise PriorError("a Bayes factor needs proper priors on every parameter; one here is flat")
    return log_evidence


def _on_scale(rope: Rope, effect: Effect) -> Rope:
    """A range of risk differences or ratios as odds ratios, at the stated control risk."""
    if rope.scale == effect.scale:
        return rope
    links = {"rd": RiskDifferenceAt, "rr": RiskRatioAt}
    if effect.control_risk is None or effect.scale.key != "or" or rope.scale.key not in links:
        raise OptionError(f"with --test, give --rope on the scale {effect.scale.key}:")
    log_odds_ratios = links[rope.scale.key](effect.control_risk).inverse
    low, high = np.exp(log_odds_ratios(np.array([rope.low, rope.high])))
    return Rope(effect.scale, float(low), float(high))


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
        raise PriorError(f"the test prior ({model.prior}) rules out one of the hypotheses")
    if math.exp(after) < FEWEST_DRAWS * model.posterior.resolution:
        raise NumericalError(
            "too few draws fall under one hypothesis to give a Bayes factor: the data are "
            "strongly against it. Test without --rope and --alternative, or raise --draws"
        )
    return float(after - before)


def _hypotheses(
    point_null: str, free: str, subject: str, scale: Scale, rope: Rope | None, side: str
) -> tuple[str, str]:
    if rope:
        where = {"higher": "above", "lower": "below"}.get(side, "outside")
        return f"{subject} is {replace(rope, scale=scale)}", f"it is {where} that range"
    where = {"higher": "above", "lower": "below"}.get(side, "")
    return point_null, f"{subject} is {where} {scale.null:g}" if where else free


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
            f"A {format_tail(marginal, null, above=above > below)} probability that the "
            f"{effect.name} is {'above' if above > below else 'below'} 0, and "
            f"{format_from_log(-decision.log_bayes_factor)} to 1 for no effect, are both right: "
            "the first assumes some effect and asks its direction; the second asks whether there "
            "is one at all, and finds the data closer to none than to the sizes that H1 expects."
        )
        notes.append(Note("direction-is-not-existence", message))
    return notes
