"""The evidence for publication bias, and the effect once it is allowed for."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtri

from likelier.analyses.meta.charts import axis_of
from likelier.analyses.meta.description import accuracy_notes
from likelier.analyses.meta.options import ModelOptions
from likelier.analyses.meta.synthesis import FurtherAnalysis, Synthesis
from likelier.analyses.questions.bayes_factors import prior_under_h1
from likelier.analyses.questions.effect import parameter_of
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.prior_conflict import prior_conflict
from likelier.core.arrays import Bools, Floats
from likelier.core.errors import OptionError, PriorError
from likelier.core.logs import LOG_TEN
from likelier.core.marginals import Marginal
from likelier.core.measures import STANDARDISED_DIFFERENCE
from likelier.core.notes import Note
from likelier.core.priors import Prior, confined, spread_prior
from likelier.core.spelling import mention
from likelier.core.words import plural
from likelier.inference.frequentist import Observed
from likelier.inference.selection_models import (
    ABSENT,
    MEAN,
    Bias,
    BiasAverage,
    SmallStudyBias,
    StepFunction,
    average_over,
    every_combination,
    half_studies,
    normal_equivalents,
    standard_biases,
)
from likelier.results.charts import Axis, Panel, Panels, Points, Region, Rule
from likelier.results.numbers import format_from_log, format_level, format_probability
from likelier.results.parameter import Parameter
from likelier.results.sections import Overview, Section, Table

TITLE = "Publication bias"
FEW_STUDIES = 10  # the usual rule of thumb for any look at a funnel plot
PET_SCALE, PEESE_SCALE = 1.0, 5.0  # Bartoš et al.'s, for a standardised difference
_STANDARDISED_LOG_ODDS = math.sqrt(3) / math.pi  # the difference, in sds, of a log odds ratio of 1

_DIRECTIONS = {"higher": (1,), "lower": (-1,), "either": (1, -1)}
_WORTH_MENTION = math.log(3)  # a Bayes factor nearer to 1 than this settles nothing
_TOO_INACCURATE = 0.01  # in a probability; the adjusted effect is a sensitivity analysis
_CONTOURS = {"p from 0.01 to 0.05": 0.01, "p from 0.05 to 0.10": 0.05, "p above 0.10": 0.1}
# Every step of every model is at one of these z, so each range between them has one chance.
_EDGES = ndtri([0.025, 0.05, 0.5, 0.95, 0.975])
_WITHIN_RANGES = ndtri([0.01, 0.04, 0.25, 0.75, 0.96, 0.99])
_RANGES = [
    *(("lower", p) for p in ("below 0.05", "0.05 to 0.10", "above 0.10")),
    *(("higher", p) for p in ("above 0.10", "0.05 to 0.10", "below 0.05")),
]


@dataclass(frozen=True, eq=False)
class _Adjustment:
    """The average over models. `studies` are the normal equivalents of those with an estimate."""

    found: Synthesis
    studies: Observed
    favours: str
    priors: dict[str, Prior]
    average: BiasAverage

    def linear(self, among: Bools) -> Marginal:
        """The effect on the model's scale, over those of these models that have one."""
        return self.average.marginal(MEAN, self.average.has_effect & among)

    def _effect(self, among: Bools) -> Parameter:
        return parameter_of(self.found.measure, self.found.measure.natural(self.linear(among)))

    @cached_property
    def adjusted(self) -> Parameter:
        return self._effect(self.average.has_effect)

    @cached_property
    def unadjusted(self) -> Parameter:
        return self._effect(~self.average.has_bias)

    @cached_property
    def splits(self) -> dict[str, Bools]:
        """The models that have each thing that there is evidence about."""
        average = self.average
        splits = {"bias": average.has_bias, "effect": average.has_effect}
        spread = average.has_heterogeneity
        return splits | ({"heterogeneity": spread} if spread.any() else {})

    @cached_property
    def log_bayes_factors(self) -> dict[str, float]:
        average = self.average
        logs = {name: average.log_bayes_factor(which) for name, which in self.splits.items()}
        ignoring = average.log_bayes_factor(average.has_effect, ~average.has_bias)
        return logs | {"effect_without_bias": ignoring}

    def probabilities(self, which: Bools) -> tuple[float, float]:
        """Of these models, before and after the data."""
        return float(self.average.prior[which].sum()), math.exp(self.average.log_probability(which))

    @cached_property
    def errors(self) -> dict[str, float]:
        """Relative in a Bayes factor, and absolute in a probability about the effect."""
        average = self.average
        return {
            "bayes_factor": max(map(average.bayes_factor_error, self.splits.values())),
            "probability": average.probability_error(MEAN, average.has_effect),
        }

    @cached_property
    def ranges(self) -> list[tuple[str, str, float, Parameter]]:
        """For each range of results: its side, p-values, studies, and chance of publication."""
        halves = np.searchsorted(_EDGES, half_studies(self.studies))
        counts = (np.bincount(halves, minlength=len(_RANGES)) / 2).tolist()
        chances = self.average.publication_chances(_WITHIN_RANGES)
        return [
            (*words, count, Parameter(chance, "Chance of publication"))
            for words, count, chance in zip(_RANGES, counts, chances, strict=True)
        ]


def publication_bias(
    found: Synthesis, options: ModelOptions, questions: Questions
) -> FurtherAnalysis:
    """A section alone: the fit's own parameters stay as they are."""
    if not found.measure.has_null:
        raise OptionError(
            f"{mention('publication_bias')} is about selection on a test of an effect, and "
            f"{found.studies.kind} have none; use {mention('small_studies')}"
        )
    priors, observed = _priors(found, options, questions), found.model.observed
    if not observed.exists.any():
        message = (
            f"Publication bias was not assessed: no study has its own {found.measure.name}, and so "
            "none has a p-value."
        )
        return FurtherAnalysis(None, notes=[Note("bias-not-assessed", message)])
    rows = np.flatnonzero(observed.exists)
    studies = normal_equivalents(found.model.likelihoods, rows, found.mean.median)
    benefit = {"good": "higher", "bad": "lower", None: "either"}[found.wording.event_is]
    favours = options.publication_favours or benefit
    biases = standard_biases(
        _DIRECTIONS[favours], _regressor(found), priors["pet"], priors["peese"]
    )
    odds = questions.stakes.prior_odds
    models = every_combination(priors["effect"], priors["tau"], biases, odds)
    result = _Adjustment(found, studies, favours, priors, average_over(models, studies))
    section = Section(
        title=TITLE,
        content=[
            _direction(result, is_given=options.has("publication_favours")),
            _evidence(result),
            _effects_table(result),
            _models_table(result),
            _chances_table(result),
        ],
        charts=[_contour_funnel(result)],
        values={"publication_bias": _values(result)},
        methods=_methods(result),
        overviews=[_overview(result)],
    )
    notes = _notes(result)
    if questions.test_prior is None:  # too narrow a prior leaves a large effect to be called bias
        subject = f"the {found.measure.linear_name} in the models of publication bias"
        linear = result.linear(~result.average.has_bias)
        notes += prior_conflict(subject, "test_prior", priors["effect"], linear)
    return FurtherAnalysis(section, notes=notes)


def _priors(found: Synthesis, options: ModelOptions, questions: Questions) -> dict[str, Prior]:
    effect = prior_under_h1(found.effect(), questions)
    if questions.alternative != "two-sided":
        low, high = (0, math.inf) if questions.alternative == "higher" else (-math.inf, 0)
        if not effect.mass(low, high):
            raise PriorError(
                f"{mention('test_prior', effect)} leaves no room for "
                f"{mention('alternative', questions.alternative)}; change one of them"
            )
        effect = confined(effect, (low, high))
    in_sds = _STANDARDISED_LOG_ODDS / found.measure.prior_unit
    if found.measure.key == STANDARDISED_DIFFERENCE.key:
        in_sds = 1.0
    peese = f"halfcauchy({PEESE_SCALE * in_sds:.6g})"
    priors = {
        "effect": effect,
        "tau": found.prior_tau,
        "pet": spread_prior(options.prior_pet or f"halfcauchy({PET_SCALE})", "prior_pet"),
        "peese": spread_prior(options.prior_peese or peese, "prior_peese"),
    }
    for name, prior in priors.items():
        if not prior.proper:
            raise PriorError(
                f"{mention('publication_bias')} weighs models by their evidence, which "
                f"{mention(f'prior_{name}', prior)} does not give; use a proper prior, such as "
                "halfnormal(0.5)"
            )
    return priors


def _regressor(found: Synthesis) -> Floats:
    """The studies' imprecision, as large as their standard errors are.

    An odds ratio and its own standard error rise together by chance, which would pass for bias.
    """
    observed = found.model.observed
    imprecision = found.studies.imprecision()[1][observed.exists]
    return imprecision * np.median(observed.error[observed.exists] / imprecision)


def _favoured(result: _Adjustment) -> str:
    """What publication was taken to favour."""
    found, name = result.found, result.found.measure.name
    if result.favours == "either":
        return f"either a higher or a lower {name}, with the same probability"
    words = f"a {result.favours} {name}"
    if found.wording.event_is is None:
        return words
    is_benefit = (result.favours == "higher") == (found.wording.event_is == "good")
    return f"{words}, which is {'benefit' if is_benefit else 'harm'} from {found.wording.treatment}"


def _direction(result: _Adjustment, *, is_given: bool) -> str:
    stated = f"Publication is taken to favour {_favoured(result)}."
    if is_given:
        return stated
    if result.favours == "either":
        option = mention("publication_favours", "higher")
        return f"{stated} If you know which, give {option} or lower: the answer will be sharper."
    other = mention("publication_favours", "lower" if result.favours == "higher" else "higher")
    return f"{stated} If it is findings of harm that get published, give {other}."


def _bayes_factor(log: float) -> str:
    if log > 6 * LOG_TEN:
        return ">1,000,000"
    return "<0.001" if log < -3 * LOG_TEN else format_from_log(log)


def _support(result: _Adjustment, name: str, thing: str) -> str:
    log = result.log_bayes_factors[name]
    before, after = result.probabilities(result.splits[name])
    times = _bayes_factor(abs(log)).replace(">1,000,000", "over a million")
    sides = f"with {thing} as without" if log > 0 else f"without {thing} as with"
    weak = ", which is too little to tell" if abs(log) < _WORTH_MENTION else ""
    return (
        f"data are {times} times as probable {sides}{weak}: its probability goes from "
        f"{100 * before:.3g}% to {_percent(after)}."
    )


def _accuracy(result: _Adjustment) -> str:
    factor, probability = (max(error, 1e-3) for error in result.errors.values())
    return f"{factor:.1%} in Bayes factors and {probability:.3f} in probabilities"


def _percent(probability: float) -> str:
    return format_probability(probability, resolution=1e-3)


def _evidence(result: _Adjustment) -> str:
    found = result.found
    return (
        f"The {_support(result, 'bias', 'publication bias')} Allowing for bias, "
        f"the {_support(result, 'effect', 'an effect')} If there is an effect, "
        f"the {found.measure.name} is {result.adjusted.text(found.level)}, against "
        f"{found.overall.text(found.level)} unadjusted. Take this as a sensitivity analysis: small "
        "studies can also differ in their patients, treatment or quality."
    )


def _effects_table(result: _Adjustment) -> Table:
    found, logs = result.found, result.log_bayes_factors
    measure, level = found.measure, found.level
    rows = []
    for label, parameter, evidence in (
        ("Main analysis", found.overall, ""),
        ("Assuming no bias", result.unadjusted, _bayes_factor(logs["effect_without_bias"])),
        ("Adjusted for bias", result.adjusted, _bayes_factor(logs["effect"])),
    ):
        ((side, chance),) = found.wording.overview(parameter.marginal, measure.null).items()
        rows.append((label, parameter.text(level), chance, evidence))
    heading = f"{measure.label}\n({format_level(level)} credible interval)"
    return Table(
        ("", heading, side, "Bayes factor\nfor an effect"),
        rows,
        footnote="The last two rows hold given that there is an effect. Both take each study's "
        f"own estimate as normal, with the prior {result.priors['effect']} on the "
        f"{measure.linear_name}, so only the allowance for bias separates them. Their numerical "
        f"error is about {_accuracy(result)}.",
    )


def _family(bias: Bias) -> str:
    if isinstance(bias, StepFunction):
        return f"Selection on a {'one' if bias.direction else 'two'}-sided p-value"
    if isinstance(bias, SmallStudyBias):
        return f"Small studies overstate ({'PET' if bias.power == 1 else 'PEESE'})"
    return "No bias"


def _models_table(result: _Adjustment) -> Table:
    families = np.array([_family(model.bias) for model in result.average.models])
    rows = [
        (family, *map(_percent, result.probabilities(families == family)))
        for family in dict.fromkeys(families.tolist())
    ]
    return Table(("Models", "Probability\nbeforehand", "Given\nthe data"), rows)


def _chances_table(result: _Adjustment) -> Table:
    level, rows = result.found.level, []
    for side, p_values, count, chance in result.ranges:
        lower, median, upper = chance.marginal.estimate(level)
        interval = f" ({lower:.2f} to {upper:.2f})" if lower < 1 else ""
        rows.append((side.capitalize(), p_values, f"{count:,g}", f"{median:.2f}{interval}"))
    is_exact = not result.found.model.likelihoods.has_closed_form
    test = " The p-values of counts are from likelihood-ratio tests." if is_exact else ""
    if any(count % 1 for _, _, count, _ in result.ranges):
        test += " A study that found no difference at all counts half to each side."
    heading = f"Chance of publication\n({format_level(level)} credible interval)"
    return Table(
        (result.found.measure.name.capitalize(), "Two-sided p", "Studies", heading),
        rows,
        labels=2,
        footnote="Relative to the most favoured results, if there is selection on p-values. That "
        f"of a range with few studies is mostly its prior.{test}",
    )


def _overview(result: _Adjustment) -> Overview:
    found, logs = result.found, result.log_bayes_factors
    cells = {
        "Studies": f"{result.studies.error.size:,}",
        "Favoured": result.favours,
        "Bayes factor\nfor bias": _bayes_factor(logs["bias"]),
        "Bayes factor\nfor an effect": _bayes_factor(logs["effect"]),
        "Unadjusted": found.overall.text(found.level),
        "Adjusted": result.adjusted.text(found.level),
    }
    footnote = (
        "Favoured: the results that publication is taken to prefer. A Bayes factor between 1/3 and "
        "3 tells little. The adjusted value holds given that there is an effect."
    )
    return Overview(f"{TITLE}: {found.measure.name}", cells, [footnote])


def _values(result: _Adjustment) -> dict[str, Any]:
    found, average = result.found, result.average
    values: dict[str, Any] = {"favours": result.favours, "studies": result.studies.error.size}
    for name, log in result.log_bayes_factors.items():
        with np.errstate(over="ignore"):
            values[f"bayes_factor_{name}"] = np.exp(log)
        values[f"log10_bayes_factor_{name}"] = log / LOG_TEN
    for name, which in result.splits.items():
        values[f"probability_{name}"] = result.probabilities(which)[1]
    linear = Parameter(result.linear(average.has_effect), "", null=0.0)
    everything = np.ones(len(average.models), dtype=bool)
    return values | {
        "scale": found.measure.linear_name,
        "effect": linear.summary(found.level),
        "adjusted": result.adjusted.summary(found.level),
        "assuming_no_bias": result.unadjusted.summary(found.level),
        "weights": [
            {"side": side, "p_value": p_values, "studies": count, **chance.summary(found.level)}
            for side, p_values, count, chance in result.ranges
        ],
        "models": [
            {
                "effect": model.prior_mean != ABSENT,
                "heterogeneity": model.prior_tau != ABSENT,
                **_bias_values(model.bias),
                "prior_probability": before,
                "probability": after,
                "log_evidence": posterior.log_evidence,
            }
            for model, posterior, before, after in zip(
                average.models,
                average.posteriors,
                average.prior,
                average.shares(everything),
                strict=True,
            )
        ],
        "priors": result.priors,
        "method": "quasi-Monte Carlo",
        "numerical_error": result.errors["probability"],
        "log_bayes_factor_error": result.errors["bayes_factor"],
    }


def _bias_values(bias: Bias) -> dict[str, Any]:
    favours = {1: "higher", -1: "lower", 0: None}[bias.direction]
    if isinstance(bias, StepFunction):
        return {"bias": "selection", "favours": favours, "steps": bias.steps}
    if isinstance(bias, SmallStudyBias):
        return {"bias": "pet" if bias.power == 1 else "peese", "favours": favours}
    return {"bias": None}


def _methods(result: _Adjustment) -> str:
    found, priors = result.found, result.priors
    name, imprecision = found.measure.linear_name, found.studies.imprecision()
    regressor, scaled = "the standard error", ""
    if not np.array_equal(imprecision[1], found.model.observed.error):
        regressor = imprecision[0]
        scaled = ", with that quantity scaled to the size of the standard errors"
    counted = ""
    if not found.model.likelihoods.has_closed_form:
        counted = (
            " For counts, these were chosen to match the study's exact likelihood-ratio tests of "
            "no effect and of the pooled effect, and the first of those gave its p-value."
        )
    spread = ""
    if "heterogeneity" in result.splits:
        spread = f"with and without heterogeneity (τ, {priors['tau']}), "
    effect_chance = result.probabilities(result.average.has_effect)[0]
    return (
        "Publication bias was assessed by robust Bayesian meta-analysis (Bartoš et al. 2023), "
        f"treating each study's own {name} as normal with a known standard error.{counted} "
        f"Models were averaged with and without an effect ({priors['effect']}; prior probability "
        f"{effect_chance:.3g}), {spread}and with and without bias (prior probability 0.5). Half of "
        "the probability of bias went equally to six selection models, in which the chance of "
        "publication fell in steps at two-sided p-values (0.05; or 0.05 and 0.10) or at "
        "one-sided ones (0.05; 0.025 and 0.05; 0.05 and 0.5; or all three), with uniform "
        "cumulative Dirichlet priors. The other half went equally to regressions on "
        f"{regressor} (PET; slope {priors['pet']}) and on its square (PEESE; {priors['peese']})"
        f"{scaled}. Publication was taken to favour {_favoured(result)}. Evidence is given as "
        "inclusion "
        "Bayes factors, and the adjusted effect is conditional on there being one. The models were "
        "integrated on fixed quasi-random points, with estimated errors of "
        f"{_accuracy(result)}."
    )


def _notes(result: _Adjustment) -> list[Note]:
    found, count = result.found, result.studies.error.size
    # A relative error of e in a Bayes factor moves its probability by at most e / 4.
    error = max(result.errors["probability"], result.errors["bayes_factor"] / 4)
    notes = accuracy_notes(error, _TOO_INACCURATE)
    if count < FEW_STUDIES:
        message = (
            f"With only {plural(count, 'study', 'studies')}, little can be told about publication "
            "bias. Finding no evidence of it does not show that there is none, and the adjusted "
            "effect rests largely on the priors for the bias."
        )
        notes.append(Note("few-studies-for-bias", message))
    if (lacking := ~found.model.observed.exists).any():
        message = (
            f"Counted overall, but left out of the models of publication bias for lack of a "
            f"p-value: {found.studies.named(lacking)}."
        )
        notes.append(Note("no-p-value", message))
    return notes


def _contour_funnel(result: _Adjustment) -> Panels:
    """Peters et al. (2008)."""
    found, seen = result.found, result.found.model.observed
    estimate, error = (column[seen.exists] for column in seen)
    measure, depth = found.measure, 1.08 * error.max()
    forward, y = measure.transform.forward, np.array([depth, 0, depth])
    layers: list[Region | Rule | Points] = [
        Region(forward(ndtri(p / 2) * depth * np.array([1, 0, -1])), y, label)
        for label, p in _CONTOURS.items()
    ]
    layers += [
        Rule("x", found.overall.marginal.median, "Unadjusted"),
        Rule("x", result.adjusted.marginal.median, "Adjusted"),
        Points(forward(estimate), error, "Studies"),
    ]
    caption = (
        "Each study's own estimate against its standard error, over bands of two-sided p-values. "
        "A gap within the darker bands, where results are not significant, suggests that studies "
        "went unpublished; a gap outside them has some other cause."
    )
    y_axis = Axis(f"Standard error of the {measure.linear_name}", limits=(0, depth))
    return Panels(
        name="contour-funnel",
        title="Contour-enhanced funnel plot",
        caption=" ".join([caption, *found.studies.observed_remarks(measure)]),
        panels=[Panel(axis_of(measure), y_axis, layers, downward=True)],
    )
