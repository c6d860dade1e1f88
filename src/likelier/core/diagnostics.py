"""Whether Markov chains have mixed, and how many independent draws they are worth.

The definitions are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). Draws are
shaped (..., chain, draw), and every result has the leading shape. Unlike ArviZ, one chain gets an
R-hat from its two halves, and a constant gets no effective sample size.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from likelier.core.arrays import Bools, Floats, Ints

MIN_DRAWS = 4
BLOCK = 1 << 17  # numbers handled at once: few enough to stay in the processor's cache
FEW_LAGS = 12  # up to here, a dot product per lag is cheaper than a Fourier transform
TAILS = (0.05, 0.95)


class ChainDiagnostics(NamedTuple):
    """NaN where undefined; R-hat is huge or infinite for chains stuck at different values."""

    ess_bulk: Floats
    ess_tail: Floats
    rhat: Floats
    mcse: Floats


def chain_diagnostics(draws: ArrayLike, threads: int = 1) -> ChainDiagnostics:
    """Bulk and tail effective sample size, rank-normalised split R-hat, and the mean's error."""
    draws = np.asarray(draws)
    scores = _normal_scores(draws.shape[-2] * (draws.shape[-1] // 2) * 2)
    found = _by_blocks(lambda block: _diagnose(block, scores), 4, draws, threads)
    return ChainDiagnostics(*found)


def ess_mean(draws: ArrayLike) -> Floats:
    """The effective sample size of the mean alone, which needs no sorting and so costs least."""
    return _by_blocks(lambda block: _ess(_split(block / _magnitude(block))), 1, draws)[0]


def autocovariance(centred: Floats, lags: int) -> Floats:
    """Autocovariances at lags 0 to `lags` - 1 along the last axis, whose mean must be zero."""
    return _mean_autocovariance(centred[..., None, :], lags)


def mean_ranks(values: Floats) -> Floats:
    """Ranks from 0 within each row of a matrix; equal values share the mean of theirs."""
    order = _flat_order(values)
    return _unsorted(_doubled_ranks(values.take(order)) / 2, order)


def _by_blocks(
    statistics: Callable[[Floats], Floats], count: int, draws: ArrayLike, threads: int = 1
) -> Floats:
    """`count` statistics of each parameter that varies and holds no NaN; NaN for the others.

    They are worked out for a few parameters at a time, in the same blocks whatever `threads` is.
    """
    draws = np.asarray(draws)
    *leading, chains, n = draws.shape
    found = np.full((count, math.prod(leading)), np.nan)
    if n < MIN_DRAWS or not draws.size:
        return found.reshape(count, *leading)
    flat = draws.reshape(-1, chains, n)
    step = max(BLOCK // (chains * n), 1)

    def fill(first: int) -> None:
        block = np.ascontiguousarray(flat[first : first + step], dtype=float)
        (varying,) = np.nonzero(block.max(axis=(1, 2)) > block.min(axis=(1, 2)))
        if varying.size:
            with np.errstate(all="ignore"):
                found[:, first + varying] = statistics(block[varying])

    firsts = range(0, len(flat), step)
    if len(firsts) > 1:
        _keep_freed_memory()
    if threads > 1 and len(firsts) > 1:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(fill, firsts))
    else:
        for first in firsts:
            fill(first)
    return found.reshape(count, *leading)


def _keep_freed_memory() -> None:
    """Allocate and free one large array, which is never touched.

    From then on glibc keeps freed memory of up to twice that size (see mallopt), instead of giving
    it back after each block and faulting it in again for the next, which takes a third of the time.
    """
    np.empty(16 * BLOCK)


def _diagnose(block: Floats, scores: Floats) -> Floats:
    count, halves = len(block), _split(block)
    order = _flat_order(halves.reshape(count, -1))
    ordered = halves.take(order)
    bulk = _unsorted(scores[_doubled_ranks(ordered)], order).reshape(halves.shape)
    folded = _folded_scores(ordered, order, scores).reshape(halves.shape)
    if halves.size < block.size:  # the tails are cut from all the draws, the middle ones too
        ordered = np.sort(block.reshape(count, -1), axis=1)
    cuts = (ordered[:, int((ordered.shape[1] - 1) * p), None, None] for p in TAILS)
    ess_tail = np.fmin(*(_ess((halves <= cut).astype(float)) for cut in cuts))
    magnitude = _magnitude(ordered[:, None, [0, -1]])
    scaled = block / magnitude
    mcse = scaled.std(axis=(1, 2), ddof=1) * magnitude.ravel() / np.sqrt(_ess(_split(scaled)))
    return np.array([_ess(bulk), ess_tail, np.fmax(_rhat(bulk), _rhat(folded)), mcse])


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


def _folded_scores(ordered: Floats, order: Ints, scores: Floats) -> Floats:
    """Normal scores of the draws' distances from their median, given the draws in order."""
    middle = ordered.shape[1] // 2
    distance = np.abs(ordered - ordered[:, middle - 1 : middle + 1].mean(axis=1, keepdims=True))
    # The distances fall and then rise, and a stable sort merges two such runs in one pass.
    merge = _flat_order(distance, stable=True)
    return _unsorted(scores[_doubled_ranks(distance.take(merge))], order.take(merge))


def _flat_order(rows: Floats, *, stable: bool = False) -> Ints:
    """What sorts each row, as flat positions: they index faster than `take_along_axis` does."""
    order = np.argsort(rows, axis=1, stable=stable)
    order += np.arange(0, rows.size, rows.shape[1])[:, None]
    return order


def _unsorted(values: Floats, order: Ints) -> Floats:
    restored = np.empty(order.size)
    restored[order] = values
    return restored.reshape(order.shape)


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


def _rhat(halves: Floats) -> Floats:
    n = halves.shape[2]
    means = halves.mean(axis=2)
    centred = halves - means[..., None]
    within = np.vecdot(centred, centred).mean(axis=1) / (n - 1)
    rhat = np.sqrt((n - 1) / n + means.var(axis=1, ddof=1) / within)
    return np.where(np.ptp(halves, axis=(1, 2)) > 0, rhat, np.nan)


def _ess(halves: Floats) -> Floats:
    count, chains, n = halves.shape
    means = halves.mean(axis=2)
    centred, between = halves - means[..., None], means.var(axis=1, ddof=1)
    time, pending = np.empty(count), np.arange(count)
    # Most chains forget within a few lags, so only the slow ones pay for the longer looks.
    for lags in sorted({min(FEW_LAGS, n), min(max(n // 4, FEW_LAGS), n), n}):
        covariance = _mean_autocovariance(centred, lags)
        variance = covariance[:, :1]
        correlation = 1 - (variance * n / (n - 1) - covariance) / (variance + between[:, None])
        time[pending], open_ended = _correlation_time(correlation)
        if not open_ended.any():
            break
        pending, centred, between = pending[open_ended], centred[open_ended], between[open_ended]
    size = chains * n
    return size / np.maximum(time, 1 / np.log10(size))


def _mean_autocovariance(centred: Floats, lags: int) -> Floats:
    """The mean over chains of their autocovariances."""
    n = centred.shape[-1]
    if lags <= FEW_LAGS:
        products = [np.vecdot(centred[..., : n - lag], centred[..., lag:]) for lag in range(lags)]
        return np.stack(products, axis=-1).mean(axis=-2) / n
    step = 1 << max((n + lags).bit_length() - 3, 0)
    size = math.ceil((n + lags) / step) * step  # a power of two times at most 8: fast to transform
    spectrum = np.fft.rfft(centred, size)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=-2)
    return np.fft.irfft(power, size)[..., :lags] / n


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
