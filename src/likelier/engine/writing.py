"""Writing a model in the engine's language, for the analyses that need Markov chains.

The text holds generated names only; everything from the user goes in as data.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from likelier.core import priors
from likelier.core.arrays import Floats
from likelier.core.errors import PriorError
from likelier.core.logs import HALF_LOG_TWO_PI
from likelier.core.priors import Prior
from likelier.inference.mixed.model import partial_shape

# A precision that is flat to 12 digits over the few units that the free nodes move.
FLAT = 1e-14


@dataclass
class ModelWriter:
    """A model being written. Its log evidence plus `log_constant` is the real model's."""

    lines: list[str] = field(default_factory=list)
    data: dict[str, Any] = field(default_factory=dict)
    free: dict[str, int] = field(default_factory=dict)
    guesses: dict[str, tuple[float, Prior]] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=lambda: ["beta"])
    log_constant: float = 0.0
    length: int = 0
    """Of the loop over j in which statements are now written."""

    @property
    def text(self) -> str:
        return "model {\n" + "\n".join(self.lines) + "\n}\n"

    def inits(self, rng: np.random.Generator) -> dict[str, Floats]:
        """A start that is more spread out than the posterior, with each sd near its guess."""
        inits = {name: rng.uniform(-2, 2, size) for name, size in self.free.items()}
        for name, (guess, prior) in self.guesses.items():
            scattered = guess * np.exp(rng.uniform(-0.5, 0.5, 1))
            inits[name] = np.clip(scattered, *prior.quantile([0.01, 0.99]))
        return inits

    def write(self, statement: str) -> None:
        looped = "[j" in statement
        self.lines.append(f"for (j in 1:{self.length}) {{ {statement} }}" if looped else statement)

    def given(self, values: ArrayLike) -> str:
        """Data with an element, or a row, for each j."""
        name = f"d{len(self.data)}"
        self.data[name] = np.asarray(values, float)
        return name + ("[j]" if self.data[name].ndim == 1 else "[j,]")

    def let(self, expression: str) -> str:
        name = f"t{len(self.lines)}" + ("[j]" if "[j" in expression else "")
        self.write(f"{name} <- {expression}")
        return name

    def flat(self, name: str) -> str:
        self.write(f"{name}[j] ~ dnorm(0, {FLAT})")
        self.free[name] = self.length
        self.log_constant += self.length * (HALF_LOG_TWO_PI - math.log(FLAT) / 2)
        return f"{name}[j]"

    def zero(self) -> str:
        return self.given(np.zeros(self.length))

    def unknown(self, name: str, prior: Prior) -> str:
        """A single node with this prior."""
        if isinstance(prior, priors.Point):
            self.write(f"{name} <- {float(prior.value)}")
        elif isinstance(prior, priors.NormalMixture):
            # A flat prior times the density, so that no discrete node hinders the evidence.
            peaks = [(weight / x.sd, x.mean, x.sd) for weight, x in prior.components]
            top = sum(height for height, _, _ in peaks)
            terms = (f"{h / top} * exp(-(({name} - {mean}) / {sd})^2 / 2)" for h, mean, sd in peaks)
            self.write(f"{name} ~ dnorm(0, {FLAT})")
            self.write(f"{self.given([1]).removesuffix('[j]')} ~ dbern({' + '.join(terms)})")
            self.log_constant += math.log(top) - math.log(FLAT) / 2
        else:
            self.write(f"{name} ~ {_distribution(prior)}")
        return name

    def sd(self, prior: Prior, guess: float) -> str:
        name = f"scale{len(self.lines)}"
        if not isinstance(prior, priors.Point):
            self.guesses[name] = guess, prior
        return self.unknown(name, prior)

    def covariance_root(
        self, tag: str, sds: Sequence[str], concentration: float | None
    ) -> list[list[str]]:
        """The lower triangular root, as names. Any correlations become the output `cor{tag}`.

        Partial correlations with these beta priors give the LKJ prior.
        """
        size = len(sds)
        unit = [["0"] * size for _ in range(size)]
        for k in range(size):
            remaining = "1"
            for m in range(k if concentration else 0):
                share, shape = f"partial{tag}_{k}_{m}", partial_shape(concentration, size, m)
                self.write(f"{share} ~ dbeta({shape}, {shape})")
                unit[k][m] = self.let(f"{remaining} * (2 * {share} - 1)")
                remaining = self.let(f"{remaining} * sqrt(4 * {share} * (1 - {share}))")
            unit[k][k] = remaining
        pairs = list(combinations(range(size), 2)) if concentration else []
        for n, (k, m) in enumerate(pairs, 1):
            self.write(f"cor{tag}[{n}] <- {total(zip(unit[k], unit[m], strict=True))}")
        self.outputs += [f"cor{tag}"] if pairs else []
        return [
            [x if x == "0" else sd if x == "1" else self.let(f"{sd} * {x}") for x in row]
            for sd, row in zip(sds, unit, strict=True)
        ]


def total(products: Iterable[tuple[str, str]]) -> str:
    return " + ".join(f"{a} * {b}" for a, b in products if "0" not in (a, b)) or "0"


def _distribution(prior: Prior) -> str:
    """In the engine's language, which takes precisions."""
    match prior:
        case priors.Normal(mean, sd):
            return f"dnorm({mean}, {sd**-2})"
        case priors.StudentT(df, location, scale):
            return f"dt({location}, {scale**-2}, {df})"
        case priors.Logistic(location, scale):
            return f"dlogis({location}, {1 / scale})"
        case priors.Flat():
            return f"dnorm(0, {FLAT})"
        case priors.HalfNormal(scale):
            return f"dnorm(0, {scale**-2}) T(0,)"
        case priors.Exponential(rate):
            return f"dexp({rate})"
        case priors.Gamma(shape, rate):
            return f"dgamma({shape}, {rate})"
        case priors.LogNormal(mean, sd):
            return f"dlnorm({mean}, {sd**-2})"
        case priors.Uniform(low, high):
            return f"dunif({low}, {high})"
        case priors.Truncated(priors.Normal() | priors.StudentT() as whole, low, high):
            limits = (str(x) if math.isfinite(x) else "" for x in (low, high))
            return f"{_distribution(whole)} T({','.join(limits)})"
    raise PriorError(
        f"This model needs Markov chains, which cannot take the prior {prior}. For an sd, use "
        "halfnormal, halft, halfcauchy, exponential, gamma, lognormal or uniform."
    )
