"""Whether Markov chains have mixed, and how many independent draws they are worth.

The definitions are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). Draws are
shaped (..., chain, draw), and every result has the leading shape. Unlike ArviZ, one chain gets an
R-hat from its two halves, and a constant gets no effective sample size.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.pareto import pareto_k, psis

__all__ = [
    "ChainDiagnostics",
    "autocovariance",
    "chain_diagnostics",
    "ess_mean",
    "mean_ranks",
    "pareto_k",
    "psis",
]

MIN_DRAWS = 4
BLOCK = 1 << 17  # numbers handled at once: few enough to stay in the processor's cache
FEW_LAGS = 32  # up to here, a dot product per lag is cheaper than a Fourier transform


class ChainDiagnostics(NamedTuple):
    """NaN where undefined; R-hat is huge or infinite for chains stuck at different values."""

    ess_bulk: Floats
    ess_tail: Floats
    rhat: Floats
    mcse: Floats


def chain_diagnostics(draws: ArrayLike) -> ChainDiagnostics:
    """Bulk and tail effective sample size, rank-normalised split R-hat, and the mean's error."""
    draws = np.asarray(draws)
    found = np.full((4, *draws.shape[:-2]), np.nan)
    scores = _normal_scores(draws.shape[-2] * (draws.shape[-1] // 2) * 2)
    with np.errstate(all="ignore"):
        for rows, block in _blocks(draws):
            found.reshape(4, -1)[:, rows] = _diagnose(block, scores)
    return ChainDiagnostics(*(found[i, ...] for i in range(4)))


def ess_mean(draws: ArrayLike) -> Floats:
    """The effective sample size of the mean alone, which needs no sorting and so costs least."""
    draws = np.asarray(draws)
    found = np.full(draws.shape[:-2], np.nan)
    with np.errstate(all="ignore"):
        for rows, block in _blocks(draws):
            found.reshape(-1)[rows] = _ess(_split(block / _magnitude(block)))
    return found


def autocovariance(centred: Floats, lags: int) -> Floats:
    """Autocovariances at lags 0 to `lags` - 1 along the last axis, whose mean must be zero."""
    n = centred.shape[-1]
    if lags <= FEW_LAGS:
        products = [np.vecdot(centred[..., : n - lag], centred[..., lag:]) for lag in range(lags)]
        return np.stack(products, axis=-1) / n
    step = 1 << max((n + lags).bit_length() - 3, 0)
    size = -(-(n + lags) // step) * step  # a power of two times at most 8, so fast to transform
    spectrum = np.fft.rfft(centred, size)
    return np.fft.irfft(spectrum.real**2 + spectrum.imag**2, size)[..., :lags] / n


def mean_ranks(values: Floats) -> Floats:
    """Ranks from 0 within each row of a matrix; equal values share the mean of theirs."""
    order = np.argsort(values, axis=1)
    places = _doubled_ranks(np.take_along_axis(values, order, axis=1))
    return _unsorted(places / 2, order)


def _blocks(draws: Floats) -> Iterator[tuple[Ints, Floats]]:
    """The parameters that vary and hold no NaN, a few at a time, with their flat positions."""
    chains, n = draws.shape[-2:]
    if n < MIN_DRAWS or not draws.size:
        return
    flat = draws.reshape(-1, chains, n)
    step = max(BLOCK // (chains * n), 1)
    for first in range(0, len(flat), step):
        block = np.ascontiguousarray(flat[first : first + step], dtype=float)
        (varying,) = np.nonzero(block.max(axis=(1, 2)) > block.min(axis=(1, 2)))
        if varying.size:
            yield first + varying, block if varying.size == len(block) else block[varying]


def _diagnose(block: Floats, scores: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    halves = _split(block)
    bulk, folded = _rank_normalised(halves, scores)
    magnitude = _magnitude(block)
    sd = (block / magnitude).std(axis=(1, 2), ddof=1) * magnitude.ravel()
    mcse = sd / np.sqrt(_ess(halves / magnitude))
    return _ess(bulk), _ess_tail(block, halves), np.fmax(_rhat(bulk), _rhat(folded)), mcse


def _magnitude(block: Floats) -> Floats:
    """A power of two near each parameter's largest value, to keep squares from overflowing."""
    return np.ldexp(0.5, np.frexp(np.abs(block).max(axis=(1, 2), keepdims=True))[1])


def _split(block: Floats) -> Floats:
    """Each chain as two, less its middle draw if it has one."""
    count, chains, n = block.shape
    even = np.delete(block, n // 2, axis=2) if n % 2 else block
    return even.reshape(count, 2 * chains, n // 2)


def _normal_scores(size: int) -> Floats:
    """Blom's scores, indexed by twice the rank, since ties make half ranks."""
    return ndtri((np.arange(2 * size - 1) / 2 + 0.625) / (size + 0.25))


def _rank_normalised(halves: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """Normal scores of the draws, and of their distances from the median."""
    flat = halves.reshape(len(halves), -1)
    order = np.argsort(flat, axis=1)
    ordered = np.take_along_axis(flat, order, axis=1)
    middle = flat.shape[1] // 2
    distance = np.abs(ordered - ordered[:, middle - 1 : middle + 1].mean(axis=1, keepdims=True))
    # The distances fall and then rise, and a stable sort merges two such runs in one pass.
    merge = np.argsort(distance, axis=1, kind="stable")
    folded = scores[_doubled_ranks(np.take_along_axis(distance, merge, axis=1))]
    return (
        _unsorted(scores[_doubled_ranks(ordered)], order).reshape(halves.shape),
        _unsorted(folded, np.take_along_axis(order, merge, axis=1)).reshape(halves.shape),
    )


def _doubled_ranks(ordered: Floats) -> Ints:
    """For sorted rows, the first plus the last position of each value's run of ties."""
    n = ordered.shape[1]
    opens = np.ones(ordered.shape, dtype=bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=opens[:, 1:])
    if opens.all():
        return np.arange(0, 2 * n, 2)[None]
    starts = np.flatnonzero(opens)
    lengths = np.diff(starts, append=opens.size)
    across_rows = np.repeat(2 * starts + lengths - 1, lengths).reshape(opens.shape)
    return across_rows - 2 * n * np.arange(len(ordered))[:, None]


def _unsorted(values: Floats, order: Ints) -> Floats:
    restored = np.empty(order.shape)
    np.put_along_axis(restored, order, values, axis=1)
    return restored


def _rhat(halves: Floats) -> Floats:
    n = halves.shape[2]
    means = halves.mean(axis=2)
    centred = halves - means[..., None]
    within = np.vecdot(centred, centred).mean(axis=1) / (n - 1)
    rhat = np.sqrt((n - 1) / n + means.var(axis=1, ddof=1) / within)
    return np.where(np.ptp(halves, axis=(1, 2)) > 0, rhat, np.nan)


def _ess_tail(block: Floats, halves: Floats) -> Floats:
    """The smaller effective sample size of the 5% and 95% quantiles, of those that are defined."""
    ordered = np.sort(block.reshape(len(block), -1), axis=1)
    cuts = (ordered[:, int((ordered.shape[1] - 1) * p), None, None] for p in (0.05, 0.95))
    low, high = (_ess((halves <= cut).astype(float)) for cut in cuts)
    return np.fmin(low, high)


def _ess(halves: Floats) -> Floats:
    count, chains, n = halves.shape
    means = halves.mean(axis=2)
    centred, between = halves - means[..., None], means.var(axis=1, ddof=1)
    time, pending = np.empty(count), np.arange(count)
    # Most chains forget within a few lags, so only the slow ones pay for the longer looks.
    for lags in sorted({min(lags, n) for lags in (12, FEW_LAGS, max(n // 8, FEW_LAGS), n)}):
        covariance = autocovariance(centred, lags).mean(axis=1)
        variance = covariance[:, :1]
        correlation = 1 - (variance * n / (n - 1) - covariance) / (variance + between[:, None])
        time[pending], open_ended = _correlation_time(correlation)
        if not open_ended.any():
            break
        pending, centred, between = pending[open_ended], centred[open_ended], between[open_ended]
    size = chains * n
    return size / np.maximum(time, 1 / np.log10(size))


def _correlation_time(correlation: Floats) -> tuple[Floats, Bools]:
    """Geyer's initial monotone sequence estimate, and whether the lags ran out before it ended."""
    count = max((correlation.shape[1] - 1) // 2, 1)
    even = correlation[:, 0 : 2 * count : 2].copy()
    even[:, 0] = 1
    pairs = even + correlation[:, 1 : 2 * count : 2]
    positive = np.logical_and.accumulate(pairs > 0, axis=1)
    last = np.minimum(positive.sum(axis=1), count - 1)[:, None]
    body = np.sum(np.minimum.accumulate(pairs, axis=1), axis=1, where=np.arange(count) < last)
    # One more even lag steadies the estimate for antithetic chains.
    end = np.take_along_axis(np.where(pairs >= 0, even, np.maximum(even, 0)), last, axis=1)
    return np.where(np.isnan(pairs[:, 0]), np.nan, 2 * body - 1 + end[:, 0]), positive[:, -1]
