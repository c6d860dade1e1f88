"""A Poisson count that is seen only through binomial samples of it, summed over all its values.

The operands are its mean, its least possible value, each sample's chance of finding an individual,
and the ratios of successive coefficients of a polynomial (see samplers/counts.py). Its variable is
the expected number that no sample finds. The count is its least value, plus a power drawn by the
terms of the polynomial, plus a Poisson number never found.
"""

from likelier.engine.kernels import random
from likelier.engine.kernels.abi import Pointer
from likelier.engine.kernels.arrays.rows import density, writing
from likelier.engine.kernels.compilable import inline
from likelier.engine.kernels.operands import add_to, scalar, slots, width
from likelier.engine.kernels.special import INF, NAN, NEGLIGIBLE, exp, log, times

P = Pointer
_LARGE = 1e100


@inline
def _chances(places: P, count: int, v: P) -> tuple[float, float]:
    """Of being found and of being missed. Each keeps its digits when it is small."""
    found, missed = 0.0, 1.0
    for j in range(count):
        found += missed * v[places[j]]
        missed *= 1.0 - v[places[j]]
    return found, missed


@inline
def _polynomial(ratios: P, degree: int, x: float, v: P) -> tuple[float, float]:
    """The log of a polynomial whose first term is 1, and the slope of that. Its terms rise and
    then fall."""
    term, total, slope, scale = 1.0, 1.0, 0.0, 0.0
    for m in range(degree):
        slope += (m + 1.0) * v[ratios[m]] * term
        term *= v[ratios[m]] * x
        total += term
        if term < NEGLIGIBLE * total:
            break
        if total > _LARGE:
            term, total, slope, scale = term / total, 1.0, slope / total, scale + log(total)
    return scale + log(total), slope / total


def _marginal(op: P, k: int, row: int, v: P, g: P, work: P, scale: float, needs: int) -> float:
    """With the samples' densities at the least value, this is the log sum, less a constant."""
    mean, least = scalar(op, k, row, v), scalar(op, k + 1, row, v)
    chances, samples = slots(op, k + 2, row), width(op, k + 2)
    found, missed = _chances(chances, samples, v)
    if not (0.0 <= mean < INF and missed >= 0.0):
        return NAN
    value, slope = _polynomial(slots(op, k + 3, row), width(op, k + 3), mean * missed, v)
    if scale != 0.0:
        add_to(op, k, row, 0, g, scale * (times(least, 1.0 / mean) - found + slope * missed))
        by_log_missed = scale * mean * missed * (1.0 + slope)
        for j in range(samples):
            add_to(op, k + 2, row, j, g, times(by_log_missed, 1.0 / (v[chances[j]] - 1.0)))
    return value + times(least, log(mean)) - mean * found


def _draw(op: P, row: int, v: P, work: P, rng: P) -> bool:
    unfound = scalar(op, 1, row, v) * _chances(slots(op, 3, row), width(op, 3), v)[1]
    ratios, degree = slots(op, 4, row), width(op, 4)
    target = _polynomial(ratios, degree, unfound, v)[0] - random.exponential(rng)
    # The first power at which the sum of the terms so far has a log above the target.
    power, term, total, limit = 0, 1.0, 1.0, exp(target)
    while total < limit and power < degree and term > 0.0:
        term *= v[ratios[power]] * unfound
        power, total = power + (term > 0.0), total + term
        if total > _LARGE:
            target -= log(total)
            term, total, limit = term / total, 1.0, exp(target)
    v[slots(op, 0, row)[0]] = scalar(op, 2, row, v) + power + random.poisson(rng, unfound)
    return True


KERNELS = {"abundance": density(_marginal) | {"draw": writing(_draw)}}
