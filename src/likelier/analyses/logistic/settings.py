"""How a regression is to be computed."""

import zlib
from dataclasses import dataclass

import numpy as np

from likelier.core.seeds import DEFAULT_SEED

DEFAULT_CHAINS = 4


@dataclass(frozen=True)
class Settings:
    """`draws` is for each chain; without it, there are as many as an error of 1% needs."""

    method: str = "auto"
    draws: int | None = None
    chains: int | None = None
    burn_in: int | None = None
    threads: int | None = None
    seed: int = DEFAULT_SEED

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
