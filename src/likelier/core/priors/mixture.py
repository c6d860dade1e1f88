"""Weighted mixtures of priors, and that of normals, for an effect."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.errors import PriorError
from likelier.core.marginals import NormalMixtureMarginal
from likelier.core.priors.base import Prior, number_text
from likelier.core.priors.families import Normal

MOST_COMPONENTS = 20


@dataclass(frozen=True)
class MixedPrior(Prior):
    """Priors of one `family`, which are a subclass's next field, with weights that sum to 1."""

    weights: tuple[float, ...]
    family: ClassVar[type[Prior]]

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", tuple(map(float, self.weights)))
        object.__setattr__(self, self._field, tuple(self._parts))
        name, parts = self.family.name, self._parts
        if len(self.weights) != len(parts) or not 1 <= len(parts) <= MOST_COMPONENTS:
            raise PriorError(
                f"a mixture needs 1 to {MOST_COMPONENTS} {name}s, and one weight for each"
            )
        if not all(isinstance(part, self.family) and part.proper for part in parts):
            raise PriorError(f"{self}: each part of this mixture must be a proper {name}")
        # Published weights are rounded, so 0.33 three times has to pass.
        if not (min(self.weights) > 0 and abs(sum(self.weights) - 1) <= 0.015):
            raise PriorError(f"{self}: the weights must be above zero and sum to 1")

    @property
    def _field(self) -> str:
        return fields(self)[1].name

    @property
    def _parts(self) -> tuple[Any, ...]:
        return getattr(self, self._field)

    def text(self, exact: bool = False) -> str:
        terms = zip(self.weights, self._parts, strict=True)
        return " + ".join(f"{number_text(w, exact)}*{part.text(exact)}" for w, part in terms)

    @property
    def components(self) -> tuple[tuple[float, Any], ...]:
        total = sum(self.weights)
        return tuple((w / total, part) for w, part in zip(self.weights, self._parts, strict=True))

    def widened(self, factor: float) -> Self:
        return replace(self, **{self._field: tuple(part.widened(factor) for part in self._parts)})


@dataclass(frozen=True)
class NormalMixture(MixedPrior):
    """Such as a prior from earlier trials, with a vague part that lets new data overrule it."""

    normals: tuple[Normal, ...]
    family = Normal

    def mass(self, low: float, high: float) -> float:
        return math.fsum(weight * normal.mass(low, high) for weight, normal in self.components)

    @cached_property
    def _marginal(self) -> NormalMixtureMarginal:
        rows = [(weight, normal.mean, normal.sd) for weight, normal in self.components]
        return NormalMixtureMarginal(*np.array(rows, dtype=float).T)

    def _logpdf(self, x: Floats) -> Floats:
        terms = [math.log(weight) + normal._logpdf(x) for weight, normal in self.components]
        return np.logaddexp.reduce(terms)

    def _cdf(self, x: Floats) -> Floats:
        return np.asarray(self._marginal.cdf(x))

    def _quantile(self, p: Floats) -> Floats:
        return np.asarray(self._marginal.quantile(p))
