"""From draws to the named, reported parameters, in the data's own units."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, cast

import numpy as np
from scipy.special import ndtr

from likelier.analyses.logistic.estimation import Estimate
from likelier.analyses.logistic.odds_ratios import OddsRatio, OddsRatios
from likelier.analyses.logistic.regression import Regression
from likelier.analyses.logistic.risks import Population, Treatment, require_risks
from likelier.analyses.questions.effect import parameter_of
from likelier.core.arrays import Floats
from likelier.core.errors import ModelError, OptionError
from likelier.core.marginals import DrawsMarginal, Marginal, Moments, NormalMarginal
from likelier.core.measures import (
    ODDS_RATIO,
    RISK_CONTRASTS,
    RISK_DIFFERENCE,
    RISK_RATIO,
    EffectMeasure,
    RiskContrast,
)
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.transforms import EXP
from likelier.data.formula.design import Grouping
from likelier.inference.convergence import Convergence, assess_convergence
from likelier.inference.glm.draws import GroupDraws
from likelier.inference.glm.identification import tail_orders
from likelier.inference.importance import TARGET_ESS
from likelier.results.parameter import Parameter

UNBOUNDED = Moments(math.inf, math.inf)


@dataclass(frozen=True)
class ConditionalParameter(Parameter):
    """In an interaction, an effect holds only `where` other predictors have stated values."""

    where: str = ""

    def summary(self, level: float) -> dict[str, Any]:
        return super().summary(level) | ({"where": self.where} if self.where else {})


@dataclass(frozen=True)
class WaldParameter(ConditionalParameter):
    """A maximum-likelihood estimate, which also has the frequentist z and two-sided p."""

    @property
    def z(self) -> float:
        return self.marginal.mean / self.marginal.sd

    @property
    def p_value(self) -> float:
        return float(2 * ndtr(-abs(self.z)))

    def summary(self, level: float) -> dict[str, float | None]:
        return super().summary(level) | {"z": self.z, "p_value": self.p_value}


@dataclass(frozen=True)
class RegressionParameters:
    """One estimate as parameters. Each part is worked out when it is first wanted."""

    regression: Regression
    estimate: Estimate
    population: Population | None = None
    treatment: Treatment | None = None

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        parts: list[Mapping[str, Parameter]] = [
            self.coefficients,
            self.odds_ratios,
            self.risk_ratios,
            self.spreads,
            self.risks,
        ]
        parameters = {name: parameter for part in parts for name, parameter in part.items()}
        if len(parameters) < sum(map(len, parts)):
            raise ModelError("A predictor has the name of a result, such as risk_ratio. Rename it.")
        return parameters

    @property
    def is_case_control(self) -> bool:
        return self.population is None or self.population.shift != 0

    @cached_property
    def values(self) -> Floats:
        """The coefficients, shaped (coefficient, draw)."""
        return (
            self.regression.fixed.to_units @ self.estimate.sample.coefficients
            + self._shift[:, None]
        )

    @property
    def measure(self) -> RiskContrast:
        return self.regression.measure

    @cached_property
    def ratios(self) -> OddsRatios:
        """A model of the risk ratio has none, since a covariate's would differ between the arms."""
        if self.measure == ODDS_RATIO:
            return OddsRatios(self.regression)
        return OddsRatios(self.regression.of_columns(np.array([0])))

    @cached_property
    def log_risk_ratios(self) -> dict[OddsRatio, Floats]:
        """The treatment's, which take the place of its odds ratios."""
        if self.treatment is None or self.measure == ODDS_RATIO:
            return {}
        return {
            replace(ratio, name=ratio.name.replace("odds", "risk", 1)): ratio.of(self.values)
            for ratio in OddsRatios(self.regression).listed
            if self.treatment.column in ratio.of_predictors
        }

    @cached_property
    def risk_ratios(self) -> dict[str, ConditionalParameter]:
        parameters = {}
        for ratio in self.log_risk_ratios:
            weights = ratio.of(np.diag(1 / self.regression.fixed.scales))
            label = ratio.label.replace("ratio of odds ratios", "ratio of risk ratios")
            parameters[ratio.name] = ConditionalParameter(
                self.contrast(weights).transform(EXP), label, "ratio", 1.0, where=ratio.where
            )
        return parameters

    @cached_property
    def coefficients(self) -> dict[str, Parameter]:
        kind = WaldParameter if self.estimate.method == "asymptotic" else ConditionalParameter
        parameters: dict[str, Parameter] = {}
        columns = self.regression.fixed.columns
        for j, (column, marginal) in enumerate(zip(columns, self._marginals(), strict=True)):
            ratio = self.ratios.of_columns.get(j)
            label, where = (ratio.coefficient_title, ratio.where) if ratio else (column.name, "")
            if column.baseline and self.population is None:
                label += " (not interpretable)"
            null = None if column.baseline else 0.0
            parameters[column.name] = kind(marginal, label, null=null, where=where)
        return parameters

    @cached_property
    def odds_ratios(self) -> dict[str, ConditionalParameter]:
        """Those that are listed, then the points of any curves."""
        return {
            ratio.name: ConditionalParameter(
                log.transform(EXP), ratio.label, "ratio", 1.0, where=ratio.where
            )
            for ratio, log in self.log_odds_ratios.items()
        }

    @cached_property
    def log_odds_ratios(self) -> dict[OddsRatio, Marginal]:
        own = [parameter.marginal for parameter in self.coefficients.values()]
        scales = self.regression.fixed.scales
        return {
            ratio: own[ratio.column]
            if ratio.weights is None
            else self.contrast(ratio.weights / scales)
            for ratio in self.ratios.all
        }

    def contrast(self, weights: Floats) -> Marginal:
        """The posterior of a weighted sum of the standardised coefficients."""
        if (normal := self.estimate.normal) is not None:
            return NormalMarginal(float(weights @ normal.mode), math.hypot(*weights @ normal.root))
        priors, used = self.estimate.posterior.priors, np.flatnonzero(weights)
        rate = 0 if (priors.flat | priors.student)[used].any() else math.inf
        return self.marginal(weights[used] @ self.estimate.sample.coefficients[used], rate=rate)

    @cached_property
    def treatment_ratio(self) -> Marginal | None:
        """On the model's measure, against the control; None if it differs between subjects."""
        weights = self.treatment.contrast(self.regression) if self.treatment else None
        return None if weights is None else self.contrast(weights).transform(EXP)

    @cached_property
    def spreads(self) -> dict[str, Parameter]:
        """Each grouping's sds and correlations, and its slopes' odds ratios in a new group."""
        parameters: dict[str, Parameter] = {}
        groupings = self.regression.encoding.groupings
        for grouping, draws in zip(groupings, self.estimate.sample.groups, strict=True):
            parameters |= self._covariance(grouping, draws)
            parameters |= self._new_group(grouping, draws)
        return parameters

    def _covariance(self, grouping: Grouping, draws: GroupDraws) -> dict[str, Parameter]:
        by, effects, parameters = grouping.name, grouping.effects, {}
        for name, sd in zip(effects.names, draws.sds / effects.scales[:, None], strict=True):
            marginal = self.marginal(sd, bounds=(0, math.inf))
            parameters[f"sd[{name}|{by}]"] = Parameter(marginal, f"SD of {name} by {by}", "ratio")
        for (a, b), values in zip(combinations(effects.names, 2), draws.correlations, strict=False):
            marginal = self.marginal(values, bounds=(-1, 1))
            label = f"Correlation of {a} and {b}"
            parameters[f"correlation[{a},{b}|{by}]"] = Parameter(marginal, label, null=0.0)
        return parameters

    def _new_group(self, grouping: Grouping, draws: GroupDraws) -> Mapping[str, Parameter]:
        by, columns, parameters = grouping.name, grouping.effects.columns, {}
        effects = draws.effects[:, -1] / grouping.effects.scales[:, None]
        for column, effect in zip(columns, effects, strict=True):
            if (average := self.odds_ratios.get(f"odds_ratio[{column.name}]")) is None:
                continue
            if column.baseline:
                # In (0 + arm|study) each arm has an effect, and the odds ratio takes their gap.
                effect = effect - effects[[c.term for c in columns].index(column.term)]
            slope = self.values[self.regression.fixed.names.index(column.name)] + effect
            # Mixing a normal over its sd leaves tails too long for a sample to give a mean.
            ratio = self.marginal(slope).transform(EXP, UNBOUNDED)
            label = f"Odds ratio of {self.ratios.grid.in_words(column.parts)} in a new {by}"
            label += f", where {average.where}" if average.where else ""
            parameters[f"odds_ratio_new[{column.name}|{by}]"] = ConditionalParameter(
                ratio, label, "ratio", 1.0, where=average.where
            )
        return parameters

    @cached_property
    def risks(self) -> dict[str, Parameter]:
        if self.treatment is None or self.population is None:
            return {}
        draws = self.treatment.risks(self.regression, self.estimate.sample, self.population)
        parameters = {
            name: Parameter(self.marginal(draws[name], bounds=(0, 1)), f"Risk with {label}", "risk")
            for name, label in zip(
                ("risk_treatment", "risk_control"), self.treatment.labels, strict=True
            )
        }
        # A risk ratio lies between 1 and the odds ratio, so it has the moments that this has.
        order = self._order_against_control()
        difference = self.marginal(draws["risk_difference"], bounds=(-1, 1))
        log_ratio = np.log(np.maximum(draws["risk_ratio"], 1e-300))
        ratio = self.marginal(log_ratio, rate=order).transform(EXP)
        return parameters | {
            "risk_difference": parameter_of(RISK_DIFFERENCE, difference),
            "risk_ratio": parameter_of(RISK_RATIO, ratio),
        }

    def on_scale(self, measure: EffectMeasure, option: str) -> Mapping[str, Parameter]:
        """What a threshold or range applies to: every odds ratio, or the treatment's contrast."""
        if measure.key not in RISK_CONTRASTS:
            raise OptionError(f"{option}: a regression takes or:, rr: or rd:, not {measure.key}:")
        if measure.key == "or" and self.risk_ratios:
            raise OptionError(
                f"{option}: with {mention('measure', 'rr')} there is no odds ratio; use rr: or rd:"
            )
        if measure.key == "or":
            if not self.odds_ratios:
                raise OptionError(f"{option}: this model has no odds ratio. Add a predictor.")
            return self.odds_ratios
        if measure.parameter not in self.risks:
            require_risks(self.population, f"{option} {measure.key}:")
            raise OptionError(
                f"{option}: for a {measure.name}, name the treatment with {mention('arm')}."
            )
        return {measure.parameter: self.risks[measure.parameter]}

    def odds_ratio(self, j: int, step: float) -> Marginal:
        """The odds ratio of `step` times standardised coefficient j."""
        scales = self.regression.fixed.scales
        if math.isclose(step * scales[j], 1) and j in self.ratios.of_columns:
            return self.odds_ratios[self.ratios.of_columns[j].name].marginal
        return self.contrast(step * (np.arange(len(scales)) == j)).transform(EXP)

    @property
    def sampled(self) -> dict[str, Parameter]:
        """The parameters by which the draws are judged."""
        return self.coefficients | {
            name: p for name, p in self.spreads.items() if "_new[" not in name
        }

    @cached_property
    def convergence(self) -> Convergence:
        marginals = {name: cast(DrawsMarginal, p.marginal) for name, p in self.sampled.items()}
        return assess_convergence(marginals, self.estimate.runs)

    @property
    def convergence_notes(self) -> list[Note]:
        """Importance draws that reached their target have passed a stricter test already."""
        enough = self.estimate.details.get("effective_draws", 0) >= TARGET_ESS
        return [] if enough or self.estimate.normal is not None else self.convergence.notes

    def distance_from_exact(self, level: float) -> tuple[str, float]:
        """For a normal approximation: the coefficient furthest out, and by how many exact sds."""
        distances = {}
        for name, parameter in self._exact.coefficients.items():
            truth, own = parameter.marginal, self.coefficients[name].marginal
            # Read from quantiles, since long tails may leave no finite sd.
            sd = np.diff(truth.quantile([0.1587, 0.8413]))[0] / 2
            gaps = np.subtract(own.estimate(level), truth.estimate(level))
            distances[name] = float(np.abs(gaps).max() / sd)
        return max(distances.items(), key=lambda item: item[1])

    @cached_property
    def _exact(self) -> "RegressionParameters":
        return replace(self, estimate=self.estimate.exact or self.estimate)

    def computation(self, level: float) -> dict[str, Any]:
        estimate = self.estimate
        values = dict(estimate.details)
        if estimate.evidence:
            values["evidence_by"] = estimate.evidence.method
        if estimate.normal is not None:
            values["distance_from_exact"] = self.distance_from_exact(level)[1]
        if estimate.normal is not None and estimate.method == "asymptotic":
            values["log_likelihood"] = estimate.normal.value
            values["aic"] = 2 * (len(estimate.normal.mode) - estimate.normal.value)
        return values

    def marginal(
        self,
        values: Floats,
        bounds: tuple[float, float] = (-math.inf, math.inf),
        rate: float = math.inf,
    ) -> DrawsMarginal:
        """Of one value for each draw; its density falls like exp(-rate * x) on the right."""
        sample = self.estimate.sample
        weights = None if sample.chains else sample.weights
        return DrawsMarginal(
            self.shaped(values), weights, bounds=bounds, tail_rates=(math.inf, rate)
        )

    def shaped(self, values: Floats) -> Floats:
        chains = self.estimate.sample.chains
        return values.reshape(chains, -1) if chains else values

    def group_effects(self) -> dict[tuple[str, str, str], Floats]:
        """By grouping, group and effect: the draws of how far the group is from the average."""
        return {
            (grouping.name, label, name): draws.effects[k, j] / grouping.effects.scales[k]
            for grouping, draws in zip(
                self.regression.encoding.groupings, self.estimate.sample.groups, strict=True
            )
            for j, label in enumerate(grouping.labels)
            for k, name in enumerate(grouping.effects.names)
        }

    @property
    def _shift(self) -> Floats:
        shift = np.zeros(len(self.regression.fixed.columns))
        shift[0] = self.population.shift if self.population else 0.0
        return shift

    @cached_property
    def _orders(self) -> tuple[Floats, Floats]:
        if self.estimate.normal is not None:
            every = np.full(len(self.regression.fixed.columns), np.inf)
            return every, every
        return tail_orders(self.estimate.posterior, 1 / self.regression.fixed.scales)

    def _order_against_control(self) -> float:
        assert self.treatment is not None
        table, columns = self.regression.observations.table, self.regression.fixed.columns
        read = [self.treatment.column in map(table.find, column.reads()) for column in columns]
        return float(self._orders[1][read].min(initial=math.inf))

    def _marginals(self) -> list[Marginal]:
        to_units, normal = self.regression.fixed.to_units, self.estimate.normal
        if normal is not None:
            means = to_units @ normal.mode + self._shift
            sds = np.linalg.norm(to_units @ normal.root, axis=1)
            return [NormalMarginal(mean, sd) for mean, sd in zip(means, sds, strict=True)]
        own, rates = self._orders
        marginals: list[Marginal] = []
        for values, mixed, rate in zip(self.values, to_units != 0, rates, strict=True):
            marginal = self.marginal(values, rate=rate)
            if (order := own[mixed].min()) <= 2:
                marginal.moments = Moments(marginal.mean if order > 1 else math.inf, math.inf)
            marginals.append(marginal)
        return marginals
