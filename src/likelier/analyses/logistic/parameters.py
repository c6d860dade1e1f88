"""From draws to the named, reported parameters, in the data's own units."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import ndtr

from likelier.analyses.logistic.answers.risks import Population, require_risks
from likelier.analyses.logistic.answers.treatment import Treatment
from likelier.analyses.logistic.methods.estimation import Estimate
from likelier.analyses.logistic.model.encoding import Grouping
from likelier.analyses.logistic.model.regression import Regression
from likelier.analyses.questions.scales import SCALES, Scale
from likelier.core.arrays import Floats
from likelier.core.errors import ModelError, OptionError
from likelier.core.marginals import DrawsMarginal, Marginal, Moments, NormalMarginal
from likelier.core.transforms import EXP
from likelier.inference.glm.draws import GroupDraws
from likelier.inference.glm.identification import tail_orders
from likelier.results.parameter import Parameter

UNBOUNDED = Moments(math.inf, math.inf)


@dataclass(frozen=True)
class WaldParameter(Parameter):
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
class Reported:
    """One estimate as parameters. Each part is worked out when it is first wanted."""

    regression: Regression
    estimate: Estimate
    population: Population | None = None
    treatment: Treatment | None = None

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        parts = (self.coefficients, self.odds_ratios, self.spreads, self.risks)
        parameters = {name: parameter for part in parts for name, parameter in part.items()}
        if len(parameters) < sum(map(len, parts)):
            raise ModelError("A predictor has the name of a result, such as risk_ratio. Rename it.")
        return parameters

    @cached_property
    def values(self) -> Floats:
        """The coefficients, shaped (coefficient, draw)."""
        return (
            self.regression.fixed.to_units @ self.estimate.sample.coefficients
            + self._shift[:, None]
        )

    @cached_property
    def coefficients(self) -> dict[str, Parameter]:
        kind = WaldParameter if self.estimate.method == "asymptotic" else Parameter
        parameters: dict[str, Parameter] = {}
        for column, marginal in zip(self.regression.fixed.columns, self._marginals(), strict=True):
            meaningless = column.baseline and self.population is None
            label = f"{column.name} (not interpretable)" if meaningless else column.name
            parameters[column.name] = kind(marginal, label, null=None if column.baseline else 0.0)
        return parameters

    @cached_property
    def odds_ratios(self) -> dict[str, Parameter]:
        return {
            f"odds_ratio[{name}]": Parameter(slope.marginal.transform(EXP), name, "ratio", 1.0)
            for name, slope in self.coefficients.items()
            if slope.null is not None
        }

    @cached_property
    def readable(self) -> dict[str, Parameter]:
        """The odds ratios that mean something on their own: all but a curve's."""
        curved = {column.name for column in self.regression.fixed.columns if column.curved}
        return {
            name: ratio for name, ratio in self.odds_ratios.items() if ratio.label not in curved
        }

    @cached_property
    def spreads(self) -> dict[str, Parameter]:
        """Each grouping's sds and correlations, and its slopes' odds ratios in a new group."""
        parameters: dict[str, Parameter] = {}
        groupings = self.regression.encoding.groupings
        for grouping, draws in zip(groupings, self.estimate.sample.groups, strict=True):
            parameters |= self._covariance(grouping, draws) | self._new_group(grouping, draws)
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

    def _new_group(self, grouping: Grouping, draws: GroupDraws) -> dict[str, Parameter]:
        by, columns, parameters = grouping.name, grouping.effects.columns, {}
        effects = draws.effects[:, -1] / grouping.effects.scales[:, None]
        for column, effect in zip(columns, effects, strict=True):
            if f"odds_ratio[{column.name}]" not in self.odds_ratios:
                continue
            if column.baseline:
                # In (0 + arm|study) each arm has an effect, and the odds ratio takes their gap.
                effect = effect - effects[[c.term for c in columns].index(column.term)]
            slope = self.values[self.regression.fixed.names.index(column.name)] + effect
            # Mixing a normal over its sd leaves tails too long for a sample to give a mean.
            ratio = self.marginal(slope).transform(EXP, UNBOUNDED)
            label = f"Odds ratio of {column.name} in a new {by}"
            parameters[f"odds_ratio_new[{column.name}|{by}]"] = Parameter(
                ratio, label, "ratio", 1.0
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
            "risk_difference": SCALES["rd"].parameter_of(difference),
            "risk_ratio": SCALES["rr"].parameter_of(ratio),
        }

    def on_scale(self, scale: Scale, option: str) -> dict[str, Parameter]:
        """What a threshold or range applies to: every odds ratio, or the treatment's contrast."""
        if scale.key == "or":
            return self.odds_ratios
        if scale.parameter not in self.risks:
            require_risks(self.population, f"{option} {scale.key}:")
            raise OptionError(f"{option}: for a {scale.name}, name the treatment with --arm.")
        return {scale.parameter: self.risks[scale.parameter]}

    def odds_ratio(self, j: int, step: float) -> Marginal:
        """The odds ratio of `step` times standardised coefficient j."""
        fixed, priors = self.regression.fixed, self.estimate.posterior.priors
        if math.isclose(step * fixed.scales[j], 1) and not fixed.columns[j].baseline:
            return self.odds_ratios[f"odds_ratio[{fixed.names[j]}]"].marginal
        if (normal := self.estimate.normal) is not None:
            return NormalMarginal(step * normal.mode[j], abs(step) * normal.sd[j]).transform(EXP)
        rate = 0 if priors.flat[j] or priors.student[j] else math.inf
        return self.marginal(step * self.estimate.sample.coefficients[j], rate=rate).transform(EXP)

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
