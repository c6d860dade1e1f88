"""Bayes factors for an effect: against no effect or a negligible one, on one side or both.

Each is a ratio of marginal likelihoods. That of a hypothesis which confines the effect to a range
comes from the encompassing model, in which it is free (Klugkist, Kato and Hoijtink 2005).
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from likelier.analyses.questions.beliefs import Belief
from likelier.analyses.questions.effect import Effect, SeparateRisks, contrasts_in
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.thresholds import Rope
from likelier.analyses.questions.wording import with_article
from likelier.core.arrays import Floats
from likelier.core.decision import Decision
from likelier.core.errors import NumericalError, OptionError, PriorError
from likelier.core.logs import log_sum_exp
from likelier.core.marginals import Marginal, Mixture
from likelier.core.measures import EffectMeasure
from likelier.core.notes import Note
from likelier.core.priors import Point, Prior, stated_measure
from likelier.core.spelling import mention
from likelier.inference.contrasts import contrasts
from likelier.results.numbers import format_from_log, format_number, format_tail

# Multiples of the prior's width. The range that is quoted runs from half to double.
WIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)
QUOTED_WIDTHS = (0.5, 1.0, 2.0)
# A sampled posterior's resolution is three effective draws, and a Bayes factor needs some twenty.
_LEAST_RESOLUTIONS = 7
_LARGEST_LOG = 700  # of a floating-point number, nearly
_SEEMS_SURE = 0.8  # a direction this probable looks at odds with evidence for no effect

Span = tuple[float, float]


@dataclass(frozen=True)
class _Encompassing:
    """The model in which the effect is free, which every hypothesis but a point null lies in."""

    prior: str
    log_bayes_factor: float  # against no effect
    posterior: Marginal | None
    log_prior_mass: Callable[[float, float], float]
    error: float = 0.0


@dataclass(frozen=True)
class ModelAverage:
    """Four models averaged (Gronau et al. 2021), indexed [has an effect, has heterogeneity].

    Heterogeneity is as likely as not beforehand; the effect has the prior odds of the test.
    """

    log_evidence: Floats
    prior_odds: float
    tau_prior: Prior
    measure: EffectMeasure
    given_effect: Marginal
    level: float

    @property
    def _log_weights(self) -> Floats:
        return self.log_evidence + np.log([[1.0], [self.prior_odds]])

    @property
    def probabilities(self) -> Floats:
        return np.exp(self._log_weights - log_sum_exp(self._log_weights.ravel()))

    @property
    def log_inclusion_effect(self) -> float:
        without, with_effect = log_sum_exp(self.log_evidence, axis=1)
        return float(with_effect - without)

    @property
    def log_inclusion_heterogeneity(self) -> float:
        without, with_heterogeneity = log_sum_exp(self._log_weights, axis=0)
        return float(with_heterogeneity - without)


@dataclass(frozen=True)
class HypothesisTest:
    """`by_width` holds the prior's text and the log Bayes factor at each multiple of its width.

    A width at which one hypothesis has no mass is left out. `shared` is a prior of both hypotheses.
    """

    h0: str
    h1: str
    prior: str
    decision: Decision
    error: float
    by_width: dict[float, tuple[str, float]]
    averaging: ModelAverage | None = None
    notes: tuple[Note, ...] = ()
    shared: str | None = None


def run_test(
    effect: Effect, questions: Questions, widths: Sequence[float] = WIDTHS
) -> HypothesisTest:
    """`widths` must hold 0.5, 1 and 2; an analysis whose refits are slow may give no more."""
    rope, side = questions.rope, questions.alternative
    stated = stated_measure(questions.test_prior)
    if stated and stated.key != effect.measure.key and effect.on and not questions.measure:
        effect = effect.on(stated)
    if rope:
        effect.contrast(rope.scale, "rope")
    notes: list[Note] = []
    if _wants_separate_risks(effect, questions):
        assert effect.risks is not None
        scale, averaging, shared = rope.scale if rope else effect.measure, None, None
        models = {width: _separate_risks(effect.risks, scale, width) for width in widths}
        h0, h1 = _hypotheses(f"the {scale.name}", scale, rope, side)
        if rope is None:
            h0 = f"both arms share one risk, {effect.risks.control_prior}"
            h1 = "each arm has its own risk" if side == "two-sided" else h1
    else:
        scale, shared = effect.measure, effect.refit_keeps
        belief = _belief_under_h1(effect, questions)
        prior, notes = belief.prior, belief.notes("The prior under H1")
        models = _free_effects(effect, prior, widths)
        averaging = _average_models(effect, prior, questions)
        subject = f"the {(rope.scale if rope else scale).name}"
        subject += f" of {effect.term}" if effect.term else ""
        side = _side_allowed(prior, side)
        h0, h1 = _hypotheses(subject, scale, rope, side)
        if rope and rope.scale.key != scale.key:
            rope, conversion = _on_own_measure(rope, effect)
            h0 += conversion

    test = _weighed((h0, h1), models, scale, replace(questions, rope=rope))
    notes += _notes(effect, test.decision, point_null=rope is None and side == "two-sided")
    return replace(test, averaging=averaging, notes=(*test.notes, *notes), shared=shared)


def test_of_risk(effect: Effect, questions: Questions, null: float | None) -> HypothesisTest:
    """One risk against a stated one, or a range. By default H1 has the analysis's prior."""
    rope = questions.rope
    if (null is None) == (rope is None):
        raise OptionError(
            f"A test of one arm needs one H0: either a risk, such as {mention('null_risk', 0.2)}, "
            f"or a range, such as {mention('rope', 'risk:0.15,0.25')}."
        )
    scale = replace(effect.measure, null=null or math.nan)
    given = questions.test_prior or effect.prior
    assert given is not None
    belief = Belief.read(given, "test_prior", effect.measure, effect.outcome)
    models = _free_effects(effect, belief.prior, WIDTHS, scale.linear(null or 0.5))
    hypotheses = _hypotheses("the risk", scale, rope, questions.alternative)
    test = _weighed(hypotheses, models, scale, questions)
    return replace(test, notes=(*test.notes, *belief.notes("The prior under H1")))


def _weighed(
    hypotheses: tuple[str, str],
    models: Mapping[float, _Encompassing],
    scale: EffectMeasure,
    questions: Questions,
) -> HypothesisTest:
    rope, side, main = questions.rope, questions.alternative, models[1.0]
    decision = Decision(_log_bayes_factor(main, scale, rope, side), questions.stakes)
    by_width, notes = {}, []
    for width, model in models.items():
        with suppress(PriorError, NumericalError):
            by_width[width] = model.prior, _log_bayes_factor(model, scale, rope, side)
    if abs(decision.log_bayes_factor) > _LARGEST_LOG:
        message = "The Bayes factor is beyond floating point; in JSON, use log10_bayes_factor_10."
        notes.append(Note("beyond-floating-point", message))
    return HypothesisTest(*hypotheses, main.prior, decision, main.error, by_width, notes=(*notes,))


def _wants_separate_risks(effect: Effect, questions: Questions) -> bool:
    if questions.test_prior is None:
        return effect.risks is not None and effect.risks.by_default
    if not questions.tests_separate_risks:
        return False
    if effect.risks is None:
        raise OptionError(
            f"{mention('test_prior', 'independent')} needs a model with one risk per arm: compare, "
            f"or {mention('model', 'pooled')} or hierarchical; here give a prior such as "
            "normal(0, 1)"
        )
    return True


def prior_under_h1(effect: Effect, questions: Questions) -> Prior:
    return _belief_under_h1(effect, questions).prior


def _belief_under_h1(effect: Effect, questions: Questions) -> Belief:
    given = questions.test_prior or effect.normal(0, effect.stock(1))
    belief = Belief.read(given, "test_prior", effect.measure, effect.outcome, is_free=False)
    prior = belief.prior
    if not prior.proper or isinstance(prior, Point):
        raise PriorError(
            f"{mention('test_prior', prior)}: a Bayes factor needs a proper prior with some "
            "width, such as normal(0, 1)"
        )
    return belief


def _free_effects(
    effect: Effect, prior: Prior, widths: Sequence[float], no_effect: float = 0.0
) -> dict[float, _Encompassing]:
    null = effect.under(Point(no_effect))

    def free(prior: Prior) -> _Encompassing:
        def log_prior_mass(low: float, high: float) -> float:
            mass = prior.mass(effect.measure.linear(low), effect.measure.linear(high))
            return math.log(mass) if mass > 0 else -math.inf

        refit = effect.under(prior)
        log_bayes_factor = _evidence(refit.log_evidence) - _evidence(null.log_evidence)
        posterior = refit.contrasts.get(effect.measure.key)
        error = math.hypot(refit.error, null.error)
        return _Encompassing(
            f"{effect.name} {prior}", log_bayes_factor, posterior, log_prior_mass, error
        )

    return {width: free(prior if width == 1 else prior.widened(width)) for width in widths}


def _average_models(effect: Effect, prior: Prior, questions: Questions) -> ModelAverage | None:
    """None unless the model has a proper prior on heterogeneity that could be switched off."""
    tau = effect.tau_prior
    if tau is None or isinstance(tau, Point) or not tau.proper:
        return None
    none = Point(0.0)
    refits = [[effect.under(d, spread) for spread in (none, tau)] for d in (none, prior)]
    log_evidence = np.array([[refit.log_evidence for refit in row] for row in refits], dtype=float)
    parts = [refit.contrasts[effect.measure.key] for refit in refits[1]]
    given_effect = Mixture(log_evidence[1], parts)
    prior_odds = questions.stakes.prior_odds
    return ModelAverage(
        log_evidence, prior_odds, tau, effect.measure, given_effect, questions.level
    )


def _separate_risks(risks: SeparateRisks, scale: EffectMeasure, width: float) -> _Encompassing:
    treatment, control = risks.treatment_prior.widened(width), risks.control_prior.widened(width)
    arms = [treatment.log_odds, control.log_odds]
    if risks.shift:  # the hypotheses are about the population, before the data as after
        arms = [arm.shifted(risks.shift) for arm in arms]
    before = contrasts_in(contrasts(*arms))[scale.key]
    refit = risks.separate(treatment, control)
    text = f"each risk {treatment}" if treatment == control else f"risks {treatment} and {control}"
    log_bayes_factor = _evidence(refit.log_evidence) - risks.shared(control)
    return _Encompassing(
        text, log_bayes_factor, refit.contrasts[scale.key], before.log_prob_between
    )


def _evidence(log_evidence: float | None) -> float:
    if log_evidence is None:
        raise PriorError("a Bayes factor needs proper priors on every parameter; one here is flat")
    return log_evidence


def _on_own_measure(rope: Rope, effect: Effect) -> tuple[Rope, str]:
    """A range of another measure at the control risk, and words that say so."""
    measure, risk = effect.measure, effect.control_risk
    restated = None if risk is None else measure.at_control_risk(risk).get(rope.scale.key)
    if risk is None or restated is None:
        raise OptionError(
            f"with {mention('test')}, give {mention('rope')} on the scale {measure.key}:",
            option="rope",
        )
    with np.errstate(divide="ignore"):
        linear = restated.inverse(np.array([rope.low, rope.high]))
    low, high = measure.transform.forward(linear).tolist()
    words = (
        f" at a control risk of {format_number(risk, 'risk')} "
        f"({with_article(measure.name)} from {low:.4g} to {high:.4g})"
    )
    return Rope(measure, low, high), words


def _log_bayes_factor(
    model: _Encompassing, scale: EffectMeasure, rope: Rope | None, side: str
) -> float:
    """Confining a prior to a region multiplies the evidence by posterior over prior mass there."""
    low, high = (rope.low, rope.high) if rope else (scale.null, scale.null)
    sides = {"lower": [(-math.inf, low)], "higher": [(high, math.inf)]}
    alternative = sides.get(side, sides["lower"] + sides["higher"])
    if rope:
        return _log_gain(model, alternative) - _log_gain(model, [(low, high)])
    return model.log_bayes_factor + (_log_gain(model, alternative) if side in sides else 0.0)


def _log_gain(model: _Encompassing, spans: list[Span]) -> float:
    if model.posterior is None:
        raise OptionError("a term with several columns has only a two-sided test with a point null")
    before = np.logaddexp.reduce([model.log_prior_mass(*span) for span in spans])
    after = np.logaddexp.reduce([model.posterior.log_prob_between(*span) for span in spans])
    if before == -math.inf:
        raise PriorError(
            f"the test prior ({model.prior}) gives one of the hypotheses no chance; "
            f"change {mention('test_prior')}, {mention('rope')} or {mention('alternative')} so "
            "that both are possible"
        )
    if math.exp(after) < _LEAST_RESOLUTIONS * model.posterior.resolution:
        raise NumericalError(
            "too few draws fall under one hypothesis to give a Bayes factor: the data are "
            f"strongly against it. Test without {mention('rope')} and {mention('alternative')}, "
            f"or raise {mention('draws')}"
        )
    return float(after - before)


def _side_allowed(prior: Prior, side: str) -> str:
    """A prior that lies on one side of no effect makes H1 one-sided, whatever was asked."""
    low, high = prior.support
    return "higher" if low >= 0 else "lower" if high <= 0 else side


def _hypotheses(
    subject: str, scale: EffectMeasure, rope: Rope | None, side: str
) -> tuple[str, str]:
    where = {"higher": "above", "lower": "below"}.get(side)
    if rope:
        return f"{subject} is {rope}", f"it is {where or 'outside'} that range"
    null = scale.value_text(scale.null) if scale.unit == "risk" else f"{scale.null:g}"
    return f"{subject} is exactly {null}", f"{subject} is {where or 'not'} {null}"


def _notes(effect: Effect, decision: Decision, point_null: bool) -> list[Note]:
    notes: list[Note] = []
    marginal, null = effect.contrasts.get(effect.measure.key), effect.measure.null
    if marginal is None or not point_null or decision.log_bayes_factor >= 0:
        return notes
    below, above = marginal.log_sides(null)
    if max(below, above) > math.log(_SEEMS_SURE):
        message = (
            f"The {format_tail(marginal, null, above=above > below)} probability that the "
            f"{effect.name} is {'above' if above > below else 'below'} 0, and "
            f"{format_from_log(-decision.log_bayes_factor)} to 1 for no effect, are both right: "
            "the first assumes some effect and asks its direction; the second asks whether there "
            "is one at all, and finds the data closer to none than to the sizes that H1 expects."
        )
        notes.append(Note("direction-is-not-existence", message))
    return notes
