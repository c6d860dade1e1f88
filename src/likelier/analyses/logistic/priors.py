"""Which prior each coefficient has, and in what units."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from likelier.analyses.logistic.options import LogisticRequest, SlopePriors
from likelier.analyses.logistic.regression import Regression
from likelier.analyses.logistic.risks import Treatment
from likelier.analyses.questions.beliefs import Belief, split_name
from likelier.core.errors import PriorError
from likelier.core.measures import ODDS_RATIO, RiskContrast
from likelier.core.notes import Note
from likelier.core.priors import (
    Flat,
    Normal,
    NormalMixture,
    Point,
    Prior,
    StudentT,
    prior_on,
    spread_prior,
)
from likelier.core.priors.mixture import MOST_COMPONENTS
from likelier.core.priors.roles import intercept_prior
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data.cells import name_key
from likelier.data.formula.design import DesignColumn, ScaledColumns
from likelier.inference.glm.posterior import CoefficientPriors

# With 95% probability, an odds ratio under 134 for each sd.
DEFAULT_SLOPE = Normal(0, 2.5)
PER_SD = "per sd of its column (per unit for a 0/1 column)"


@dataclass(frozen=True)
class SlopePrior:
    """A slope's prior, either per sd of its column or in the data's own units."""

    prior: Prior
    per_sd: bool

    def __str__(self) -> str:
        if self.per_sd:
            return f"{self.prior} {PER_SD}"
        return f"{self.prior} per unit" if self.prior.proper else str(self.prior)


@dataclass(frozen=True)
class Priors:
    """`named` is keyed by the name of a column or a term; a column's own entry comes first."""

    intercept: Prior
    slope: SlopePrior
    named: Mapping[str, SlopePrior]
    group: Prior
    notes: tuple[Note, ...] = ()

    @classmethod
    def read(
        cls, regression: Regression, request: LogisticRequest, arms: Treatment | None
    ) -> "Priors":
        choices, notes = {}, []
        for given, prior in _by_name(request.prior_slope):
            name = _find(given, regression.fixed) if given else ""
            measure = regression.measure_of(name)
            belief = Belief.read(prior, "prior_slope", measure, is_free=False)
            if belief.source and not name:
                raise PriorError(f"{mention('prior_slope')}: say which slope, as in arm={prior}")
            if belief.source:
                _check_direction(name, regression, arms)
            notes += belief.notes(f"The prior on {name}")
            checked = supported(belief.prior, "prior_slope", measure)
            choices[name] = SlopePrior(checked, per_sd=False)
        intercept = intercept_prior(cast(str, request.prior_intercept), "prior_intercept")
        spread = proper_spread(request.prior_group, "prior_group")
        slope = choices.pop("", SlopePrior(DEFAULT_SLOPE, per_sd=True))
        return cls(supported(intercept, "prior_intercept"), slope, choices, spread, (*notes,))

    def with_slopes(self, names: Sequence[str], choice: SlopePrior) -> "Priors":
        return replace(self, named={**self.named, **dict.fromkeys(names, choice)})

    def of(self, column: DesignColumn) -> SlopePrior:
        if not column.parts:
            return SlopePrior(self.intercept, per_sd=True)
        return self.named.get(column.name) or self.named.get(column.term) or self.slope

    def components(self, fixed: ScaledColumns) -> list[tuple[float, "Priors"]]:
        """Each way to take one part of every mixture, after its weight."""
        found = [(1.0, self)]
        for column in fixed.columns:
            if len(parts := (own := self.of(column)).prior.components) == 1:
                continue
            if len(found) * len(parts) > MOST_COMPONENTS or not column.parts:
                raise PriorError(
                    f"A mixture needs a fit for each of its parts, and {MOST_COMPONENTS} is the "
                    f"most. Give one only to the slope of interest: {mention('prior_slope')} "
                    "takes NAME=PRIOR."
                )
            found = [
                (weight * share, priors.with_slopes([column.name], replace(own, prior=part)))
                for weight, priors in found
                for share, part in parts
            ]
        return found

    def standardised(self, fixed: ScaledColumns) -> CoefficientPriors:
        rows = []
        for column, scale in zip(fixed.columns, fixed.scales, strict=True):
            choice = self.of(column)
            centre, spread, df = _parameters(choice.prior)
            unit = 1.0 if choice.per_sd else scale
            rows.append((centre * unit, spread * unit, df))
        return CoefficientPriors(*np.reshape(rows, (-1, 3)).T)

    def describe(self, fixed: ScaledColumns, grouped: bool) -> dict[str, str]:
        words = {}
        if fixed.has_intercept:
            words["intercept"] = str(self.intercept)
            if len(fixed.columns) > 1 and self.intercept.proper:
                words["intercept"] += ", with predictors at their means"
        if any(self.of(column) is self.slope for column in fixed.columns):
            words["slope"] = str(self.slope)
        words |= {f"slope[{name}]": str(choice) for name, choice in self.named.items()}
        return words | ({"group": str(self.group)} if grouped else {})


def proper_spread(value: Prior | str | None, option: str) -> Prior:
    spread = spread_prior(cast(str, value), option)
    if not spread.proper or isinstance(spread, Point):
        raise PriorError(
            f"{mention(option)} needs a proper prior with some width, such as halfnormal(1), "
            f"not {value}."
        )
    return spread


def supported(value: Prior | str, option: str, measure: RiskContrast = ODDS_RATIO) -> Prior:
    prior = prior_on(measure, value, option)
    if not isinstance(prior, Normal | NormalMixture | StudentT | Flat):
        raise PriorError(
            f"{mention(option)}: a coefficient takes a normal, t or flat prior, or a mixture of "
            f"normals, not {prior}."
        )
    return prior


def rescaled(prior: Prior, factor: float, digits: int = 17) -> Prior:
    """The prior of `factor` times the coefficient, to so many significant digits."""
    if isinstance(prior, NormalMixture):
        return replace(prior, normals=tuple(rescaled(x, factor, digits) for x in prior.normals))  # type: ignore[misc]
    centre, spread, df = _parameters(prior)
    if math.isinf(spread):
        return prior
    centre, spread = (
        float(f"{x:.{digits}g}") for x in (centre * factor + 0.0, spread * abs(factor))
    )
    return Normal(centre, spread) if isinstance(prior, Normal) else StudentT(df, centre, spread)


def _parameters(prior: Prior) -> tuple[float, float, float]:
    if isinstance(prior, Normal):
        return prior.mean, prior.sd, math.inf
    if isinstance(prior, StudentT):
        return prior.location, prior.scale, prior.df
    if prior.proper:
        raise PriorError(
            f"This part of the analysis cannot take the mixture {prior}; use a normal."
        )
    return 0.0, math.inf, math.inf


def _by_name(given: SlopePriors) -> list[tuple[str, Prior | str]]:
    """Pairs of a name and a prior; the name is empty for all slopes."""
    if given is None or isinstance(given, Mapping):
        return list((given or {}).items())
    pairs: list[tuple[str, Prior | str]] = []
    for item in [given] if isinstance(given, str) or not isinstance(given, Sequence) else given:
        name, prior = split_name(item) if isinstance(item, str) else ("", item)
        if name.strip() in dict(pairs):
            raise PriorError(
                f"{mention('prior_slope')} gives two priors for {name.strip() or 'all slopes'}."
            )
        pairs.append((name.strip(), prior))
    return pairs


def _check_direction(name: str, regression: Regression, arms: Treatment | None) -> None:
    """Earlier trials are of treatment against control, so the slope must be too."""
    fixed = regression.fixed
    own = [j for j, column in enumerate(fixed.columns) if name in (column.term, column.name)]
    first = fixed.columns[own[0]]
    if arms and arms.column in map(regression.observations.table.find, first.reads()):
        if arms.gaps(regression)[:, own].min() > -1e-9:
            return
        raise PriorError(
            f"The slope of {name} is of {arms.control} against {arms.treated}, and earlier trials "
            f"are of treatment against control. Make {arms.control} the reference."
        )
    is_indicator = fixed.scales[own[0]] == 1 and all(index is None for _, index in first.parts)
    if name == first.term and not is_indicator:
        raise PriorError(
            f"Earlier trials are of treatment against control. Say which is which in {name}, with "
            f"{mention('arm')} and {mention('control')}."
        )


def _find(name: str, fixed: ScaledColumns) -> str:
    slopes = [column for column in fixed.columns if column.parts]
    known = list(dict.fromkeys(label for c in slopes for label in (c.term, c.name)))
    alike = [label for label in known if name_key(label) == name_key(name)]
    if name in known or len(alike) == 1:
        return name if name in known else alike[0]
    raise PriorError(
        f"{mention('prior_slope')}: no slope is called {name}. "
        f"There are {listed(known, 40) or 'none'}.",
        candidates=known,
    )
