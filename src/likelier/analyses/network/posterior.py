"""A fitted network: its contrasts, and the order and the names in which they are reported."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from likelier.analyses.meta.synthesis import on_linear_scale
from likelier.analyses.network.geometry import Geometry
from likelier.analyses.network.model import ContrastRows, NetworkModel
from likelier.analyses.questions.effect import parameter_of
from likelier.analyses.questions.wording import Wording
from likelier.core.arrays import Floats, Ints
from likelier.core.marginals import Marginal
from likelier.core.marginals.base import Transformed
from likelier.core.measures import MEASURES, EffectMeasure
from likelier.core.priors import Point
from likelier.data.networks.kinds import diagonal
from likelier.inference.importance import stratified_normals
from likelier.inference.mixed import MixedDraws
from likelier.results.numbers import format_level
from likelier.results.parameter import Parameter

Comparison = tuple[int, int]
"""A treatment, and the one that it is against."""

MOSTLY = 0.5
MARK = "†"
MARK_MEANS = f"{MARK} Rests mostly on the prior: the studies say little about it."
# Rows times draws of the arms' fitted values, which is 50 MB; but never fewer draws than the next.
_MOST_FITTED, _FEWEST_DRAWS = 6_000_000, 300


def prior_shares(values: Floats, weights: Floats, sd: float) -> Floats:
    """For each two rows of draws, the share of their difference's variance that the prior sets.

    Beforehand the rows are independent, and a difference has this `sd`. A normal posterior's
    covariance C is C·P·C + C·D·C, where P is the precision of the prior and D that of the data.
    The share is 1 where the data say nothing.
    """
    covariance = np.cov(values, aweights=weights)
    from_prior = covariance @ covariance * 2 / sd**2
    part, whole = (x.diagonal() + x.diagonal()[:, None] - 2 * x for x in (from_prior, covariance))
    return np.minimum(part / (whole + np.eye(len(whole))), 1)


class FittedRows(NamedTuple):
    """The model's rows at some of its draws, shaped (row, draw), with those draws' weights."""

    predictors: Floats
    weights: Floats


@dataclass(frozen=True, eq=False)
class NetworkPosterior:
    """`references` has one treatment of each part of the network, the main one's first."""

    model: NetworkModel
    geometry: Geometry
    draws: MixedDraws
    references: list[int]
    wording: Wording
    level: float
    control_risk: float | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return self.model.network.treatments

    @property
    def measure(self) -> EffectMeasure:
        return self.model.measure

    @cached_property
    def effects(self) -> Floats:
        return self.model.effects(self.draws)

    @property
    def sign(self) -> int:
        """1 if higher is better, -1 if lower is, and 0 if that is not known."""
        return {"good": 1, "bad": -1}.get(self.wording.event_is or "", 0)

    @cached_property
    def parts(self) -> list[list[int]]:
        """Each with its reference first, and then the rest from the best, or else by name."""
        merit = self.sign * self.effects @ self.draws.weights
        whole = [next(x for x in self.geometry.parts if each in x) for each in self.references]
        return [
            sorted(part, key=lambda each: (each not in self.references, -merit[each], each))
            for part in whole
        ]

    @property
    def basic(self) -> list[Comparison]:
        """Each treatment against its reference."""
        return [(each, part[0]) for part in self.parts for each in part[1:]]

    @cached_property
    def comparisons(self) -> list[Comparison]:
        """Every pair that the network connects."""
        return [(b, a) for part in self.parts for i, a in enumerate(part) for b in part[i + 1 :]]

    def versus(self, comparison: Comparison) -> str:
        return " vs ".join(self.names[each] for each in comparison)

    def linear(self, comparison: Comparison, *, new_study: bool = False) -> Marginal:
        values = self.effects[comparison[0]] - self.effects[comparison[1]]
        return self.draws.marginal(values + self._departures if new_study else values)

    def natural(self, linear: Marginal) -> Marginal:
        """Without transforming every draw, which most summaries do not need."""
        return linear if self.measure.is_linear else Transformed(linear, self.measure.transform)

    @cached_property
    def _departures(self) -> Floats:
        """Those of a new study's contrast from the mean one."""
        rng = np.random.default_rng([self.model.seed, 1])
        return self.model.taus(self.draws) * stratified_normals(len(self.draws), rng)

    @cached_property
    def tau(self) -> Parameter | None:
        if isinstance(self.model.prior_tau, Point):
            return None
        marginal = self.draws.marginal(self.model.taus(self.draws), bounds=(0, np.inf))
        return on_linear_scale(self.measure, marginal, "Heterogeneity τ")

    @property
    def typical_tau(self) -> float:
        return self.tau.marginal.median if self.tau else float(self.model.taus(self.draws)[0])

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        measure, found, risk = self.measure, dict[str, Parameter](), self.control_risk
        restated = measure.at_control_risk(risk) if risk else {}
        for comparison in self.basic:
            linear, label = self.linear(comparison), self.versus(comparison)
            own = {
                measure.linear_parameter: Parameter(linear, label, null=0.0),
                measure.parameter: parameter_of(measure, self.natural(linear), label),
            }
            if self.model.has_spread:
                new = self.natural(self.linear(comparison, new_study=True))
                own[f"{measure.parameter}_new_study"] = parameter_of(measure, new, label)
            for key, transform in restated.items() if comparison[1] == self.references[0] else ():
                other = MEASURES[key]
                own[other.parameter] = parameter_of(other, Transformed(linear, transform), label)
            found |= {f"{name}[{label}]": parameter for name, parameter in own.items()}
            if risk and "risk_difference" in own:
                name, treated = self.names[comparison[0]], own["risk_difference"].marginal
                found[f"risk[{name}]"] = Parameter(treated.shifted(risk), name, "risk")
        return found | ({"tau": self.tau} if self.tau else {})

    def basic_parameter(self, name: str, comparison: Comparison) -> Parameter:
        return self.parameters[f"{name}[{self.versus(comparison)}]"]

    @cached_property
    def prior_shares(self) -> Floats:
        """Of each pair's contrast."""
        return prior_shares(self.effects, self.draws.weights, self.model.prior_effect.sd)

    def mark(self, comparison: Comparison) -> str:
        return MARK * bool(self.prior_shares[comparison] > MOSTLY)

    def marks_meaning(self, comparisons: Iterable[Comparison]) -> str:
        """The footnote that a table of these needs, if any."""
        return MARK_MEANS * any(map(self.mark, comparisons))

    def is_unsupported(self, treatment: int) -> bool:
        """Whether the prior sets most of its comparisons, and so its rank."""
        (part,) = (each for each in self.parts if treatment in each)
        return bool((self.prior_shares[treatment, part] > MOSTLY).sum() > (len(part) - 1) / 2)

    @property
    def estimate_heading(self) -> str:
        return f"{self.measure.label}\n({format_level(self.level)} CrI)"

    @cached_property
    def fitted(self) -> FittedRows:
        draws, model = self.draws, self.draws.model
        count = min(len(draws), max(_MOST_FITTED // len(model.fixed), _FEWEST_DRAWS))
        picked: Ints = np.linspace(0, len(draws) - 1, count).astype(int)
        effects = draws.effects(picked) if model.sds else None
        weights = draws.weights[picked] / draws.weights[picked].sum()
        return FittedRows(model.predictors(draws.coefficients[:, picked], effects), weights)

    @cached_property
    def fitted_risks(self) -> Floats:
        """The posterior mean of each arm's risk."""
        return np.clip(special.expit(self.fitted.predictors) @ self.fitted.weights, 1e-9, 1 - 1e-9)

    @cached_property
    def normal_rows(self) -> ContrastRows:
        """The studies as normal contrasts. Counts are linearised at their fitted risks.

        These are the working values of a generalised linear model, which a zero does not upset.
        """
        network, rows = self.model.network, self.model.rows
        if self.model.prior_baseline is None:
            return rows
        risks, (events, n) = self.fitted_risks, network.figures[network.present].T
        values, variances = np.zeros((2, *network.arms.shape))
        variances[network.present] = own = 1 / (n * risks * (1 - risks))
        values[network.present] = special.logit(risks) + (events - n * risks) * own
        return ContrastRows.normal(network.sizes, values, diagonal(variances))
