"""Random variates for kernels, from NumPy's own samplers on a NumPy generator."""

import numpy as np

from likelier.engine.kernels.abi import Pointer
from likelier.engine.kernels.compilable import helper, inline
from likelier.engine.kernels.native import from_numpy
from likelier.engine.kernels.special import BELOW_ONE, HUGE, NAN, TINY, clip

normal = from_numpy("random_standard_normal", 0)
exponential = from_numpy("random_standard_exponential", 0)
_uniform = from_numpy("random_standard_uniform", 0)
_gamma = from_numpy("random_standard_gamma", 1)
_poisson = from_numpy("random_poisson", 1, whole=True)

# Up to about this mean, counting events one by one is quicker than drawing a beta variate.
_FEW_EVENTS = 30.0


def generator(seed: np.random.SeedSequence | int) -> np.random.Generator:
    """A generator on the fastest of NumPy's streams."""
    return np.random.Generator(np.random.SFC64(seed))


def pointer(generator: np.random.Generator) -> int:
    """A kernel's `rng` argument. It is valid for as long as the generator is kept."""
    return generator.bit_generator.ctypes.bit_generator.value


@inline
def uniform(rng: Pointer) -> float:
    """Never 0 or 1."""
    return clip(_uniform(rng), 2.0**-54, 1.0)


@inline
def gamma(rng: Pointer, shape: float) -> float:
    """Of rate 1. Never 0; NaN for an invalid shape."""
    return clip(_gamma(rng, shape), TINY, HUGE) if 0.0 < shape <= HUGE else NAN


@helper
def log_gamma(rng: Pointer, shape: float) -> float:
    """The log of a gamma variate, which a small shape would take below the smallest double."""
    if 0.0 < shape < 1.0:
        return np.log(gamma(rng, shape + 1.0)) - exponential(rng) / shape
    return np.log(gamma(rng, shape))


@helper
def beta(rng: Pointer, a: float, b: float) -> float:
    """Never 0 or 1."""
    if a >= 1.0 and b >= 1.0:
        odds_against = gamma(rng, b) / gamma(rng, a)
    else:
        odds_against = np.exp(log_gamma(rng, b) - log_gamma(rng, a))
    return clip(1.0 / (1.0 + odds_against), TINY, BELOW_ONE)


@helper
def poisson(rng: Pointer, mean: float) -> float:
    if 0.0 <= mean < 1e15:
        return _poisson(rng, mean)
    # Here the normal limit is exact to the precision of a double's distribution function.
    return np.rint(mean + np.sqrt(mean) * normal(rng))


@helper
def binomial(rng: Pointer, p: float, n: float) -> float:
    """Halve the trials at their median uniform until few events are expected (Devroye 1986,
    X.4.3). Then count those, or the non-events if they are the rarer."""
    successes = 0.0
    while n * p > _FEW_EVENTS and n * (1.0 - p) > _FEW_EVENTS:
        half = np.floor((n + 1.0) / 2.0)
        median = beta(rng, half, n + 1.0 - half)
        if median <= p:
            successes += half
            n, p = n - half, (p - median) / (1.0 - median)
        else:
            n, p = half - 1.0, p / median
    return successes + (_few_events(rng, p, n) if p < 0.5 else n - _few_events(rng, 1.0 - p, n))


@helper
def _few_events(rng: Pointer, p: float, n: float) -> float:
    """A binomial variate, by adding up the probabilities from 0."""
    events, odds, chance, rest = 0.0, p / (1.0 - p), np.exp(n * np.log1p(-p)), _uniform(rng)
    while rest > chance > 0.0 and events < n:
        rest -= chance
        chance *= odds * (n - events) / (events + 1.0)
        events += 1.0
    return events
