"""The joint posterior behind a fit, as weighted points."""

import difflib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from likelier.core.arrays import Floats
from likelier.core.errors import LikelierError, OptionError
from likelier.core.marginals import DrawsMarginal, Marginal, PointsMarginal

# Consecutive Fibonacci numbers give the most even lattice in two dimensions.
LATTICE_SIZE, LATTICE_STRIDE = 196_418, 121_393


class UnknownParameterError(LikelierError, KeyError):
    @classmethod
    def of(cls, name: object, known: Mapping[str, object]) -> "UnknownParameterError":
        close = difflib.get_close_matches(str(name), known, n=3) or list(known)[:8]
        return cls(f"there is no {name!r} in this result; try {', '.join(close)}")


class Columns(dict[str, Floats]):
    def __missing__(self, name: str) -> Floats:
        raise UnknownParameterError.of(name, self)


@dataclass(frozen=True)
class Joint:
    """A column of values for each parameter, all of one shape.

    Markov chains are shaped (chain, draw). Importance draws are flat and have `weights`.
    Points placed by a rule are flat and not `sampled`, so they carry no Monte Carlo error.
    """

    columns: Mapping[str, Floats]
    weights: Floats | None = None
    sampled: bool = True

    def derive(self, function: Callable[[Mapping[str, Floats]], ArrayLike]) -> Marginal:
        """The marginal of any elementwise function of the columns."""
        values = np.asarray(function(Columns(self.columns)), dtype=float)
        if values.shape != next(iter(self.columns.values())).shape:
            raise OptionError("derive needs one value for each point: use elementwise arithmetic")
        if (undefined := np.isnan(values).mean()) > 0:
            raise OptionError(f"the derived quantity is undefined at {undefined:.2%} of the points")
        return (DrawsMarginal if self.sampled else PointsMarginal)(values, self.weights)


def lattice() -> tuple[Floats, Floats]:
    """Points spread evenly over the unit square, to be put through quantile functions.

    A tensor grid would give a stepped distribution for any function of one coordinate.
    """
    index = np.arange(LATTICE_SIZE)
    second = index * LATTICE_STRIDE % LATTICE_SIZE
    return (index + 0.5) / LATTICE_SIZE, (second + 0.5) / LATTICE_SIZE


def many_quantiles(marginal: Marginal, p: Floats) -> Floats:
    """Quantiles at very many probabilities, interpolated between exact ones on normal scores."""
    scores = np.linspace(-5, 5, 2001)
    return np.interp(special.ndtri(p), scores, marginal.quantile(special.ndtr(scores)))
