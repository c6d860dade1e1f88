"""How a regression is to be computed."""

import zlib
from dataclasses import dataclass

import numpy as np

from likelier.core.errors import OptionError
from likelier.core.seeds import DEFAULT_SEED
from likelier.data.options import flag

METHODS = ("auto", "asymptotic", "laplace", "gibbs", "nuts")

DEFAULT_CHAINS = 4
RANGES = {
    "draws": (100, 5_000_000),
    "chains": (1, 64),
    "burn_in": (0, 10_000_000),
    "threads": (1, 1024),
    "seed": (0, 2**63),
}


@dataclass(frozen=True)
class Settings:
    """`draws` is for each chain; without it, there are as many as an error of 1% needs."""

    method: str = "auto"
    draws: int | None = None
    chains: int | None = None
    burn_in: int | None = None
    threads: int | None = None
    seed: int = DEFAULT_SEED

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise OptionError(f"--method is one of {', '.join(METHODS)}, not {self.method!r}.")
        for name, (low, high) in RANGES.items():
            value = getattr(self, name)
            if not (
                value is None or (isinstance(value, int | np.integer) and low <= value <= high)
            ):
                raise OptionError(
                    f"{flag(name)} is a whole number from {low:,} to {high:,}, not {value!r}."
                )

    @property
    def approximate(self) -> bool:
        return self.method in ("asymptotic", "laplace")

    @property
    def chain_count(self) -> int:
        return self.chains or DEFAULT_CHAINS

    @property
    def independent_draws(self) -> int | None:
        """Independent draws need no more than one chain."""
        return self.draws and self.draws * (self.chains or 1)

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream for each purpose, so that asking for one result never changes another."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])
