"""Robust Bayesian meta-analysis (Bartoš et al. 2023): the priors, and the average over models."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from likelier.analyses.meta.options import ModelOptions
from likelier.analyses.meta.synthesis import Synthesis
from likelier.analyses.questions.bayes_factors import prior_under_h1
from likelier.analyses.questions.effect import parameter_of
from likelier.analyses.questions.options import Questions
from likelier.core.arrays import Bools, Floats
from likelier.core.errors import OptionError, PriorError
from likelier.core.marginals import Marginal
from likelier.core.measures import STANDARDISED_DIFFERENCE
from likelier.core.priors import Prior, confined, spread_prior
from likelier.core.spelling import mention
from likelier.inference.frequentist import Observed
from likelier.inference.selection_models import (
    MEAN,
    BiasAverage,
    average_over,
    every_combination,
    half_studies,
    normal_equivalents,
    standard_biases,
)
from likelier.results.parameter import Parameter

PET_SCALE, PEESE_SCALE = 1.0, 5.0  # Bartoš et al.'s, for a standardised difference
_STANDARDISED_LOG_ODDS = math.sqrt(3) / math.pi  # the difference, in sds, of a log odds ratio of 1

_DIRECTIONS = {"higher": (1,), "lower": (-1,), "either": (1, -1)}
# Every step of every model is at one of these z, so each range between them has one chance.
_EDGES = ndtri([0.025, 0.05, 0.5, 0.95, 0.975])
_WITHIN_RANGES = ndtri([0.01, 0.04, 0.25, 0.75, 0.96, 0.99])
_RANGES = [
    *(("lower", p) for p in ("below 0.05", "0.05 to 0.10", "above 0.10")),
    *(("higher", p) for p in ("above 0.10", "0.05 to 0.10", "below 0.05")),
]


@dataclass(frozen=True, eq=False)
class BiasAdjustment:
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


def adjust(found: Synthesis, options: ModelOptions, questions: Questions) -> BiasAdjustment | None:
    """None if no study has an estimate of its own."""
    if not found.measure.has_null:
        raise OptionError(
            f"{mention('publication_bias')} is about selection on a test of an effect, and "
            f"{found.studies.kind} have none; use {mention('small_studies')}"
        )
    priors, observed = _priors(found, options, questions), found.model.observed
    if not observed.exists.any():
        return None
    rows = np.flatnonzero(observed.exists)
    studies = normal_equivalents(found.model.likelihoods, rows, found.mean.median)
    benefit = {"good": "higher", "bad": "lower", None: "either"}[found.wording.event_is]
    favours = options.publication_favours or benefit
    biases = standard_biases(
        _DIRECTIONS[favours], _regressor(found), priors["pet"], priors["peese"]
    )
    odds = questions.stakes.prior_odds
    models = every_combination(priors["effect"], priors["tau"], biases, odds)
    return BiasAdjustment(found, studies, favours, priors, average_over(models, studies))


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
