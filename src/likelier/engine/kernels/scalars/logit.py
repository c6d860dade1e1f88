"""The binomial on the logit scale, apart from the general loop: regressions spend their time here.

The work is split into short loops, since a processor overlaps more rounds of a short one.
"""

from likelier.engine.kernels.abi import ROWS, Kernel, Pointer, shift
from likelier.engine.kernels.compilable import helper, inline
from likelier.engine.kernels.gammas import log_choose
from likelier.engine.kernels.operands import CHUNK, LANES, gather, least, varies, whole_lanes
from likelier.engine.kernels.scalars.family import is_count
from likelier.engine.kernels.special import INF, NAN, choose, exp, log1p_of_fraction, times
from likelier.engine.kernels.vectors import add_up, dense, scatter, spread

_WEIGHT, _EVENTS, _ETA, _TRIALS = range(1, 5)
# Where the columns of a table start in `work`.
_WEIGHTS, _XS, _ETAS, _NS, _VALUES, _SLOPES = range(0, 6 * (CHUNK + LANES), CHUNK + LANES)


@helper
def _add_coefficients(weights: Pointer, x: Pointer, n: Pointer, count: int, out: Pointer) -> None:
    """The part that involves the counts alone, and the check of them."""
    for i in range(count):
        if weights[i] == 0.0:
            continue
        if not is_count(n[i]):
            out[i] = NAN
        elif is_count(x[i]) and x[i] <= n[i]:
            out[i] += weights[i] * log_choose(n[i], x[i])
        else:
            out[i] = -INF


@inline
def _tabulate(op: Pointer, start: int, count: int, v: Pointer, work: Pointer) -> None:
    """Fill in each row's weighted log density, and its slope in eta."""
    eta, values, slopes = shift(work, _ETAS), shift(work, _VALUES), shift(work, _SLOPES)
    gather(op, _ETA, start, count, v, eta)
    for i in range(whole_lanes(count)):
        values[i] = exp(-abs(eta[i]))
    for i in range(whole_lanes(count)):
        odds = values[i]
        values[i], slopes[i] = log1p_of_fraction(odds), odds / (1.0 + odds)
    # Those are now minus the log probability of the likelier outcome, and the other's probability.
    weights = dense(op, _WEIGHT, start, count, v, shift(work, _WEIGHTS))
    x = dense(op, _EVENTS, start, count, v, shift(work, _XS))
    n = dense(op, _TRIALS, start, count, v, shift(work, _NS))
    for i in range(count):
        weight, trials, events, rising = weights[i], n[i], x[i], eta[i] > 0.0
        unlikely = choose(rising, trials - events, events)
        value = -times(unlikely, abs(eta[i])) - trials * values[i]
        shortfall = trials * slopes[i] - unlikely
        values[i] = choose(weight == 0.0, 0.0, weight * value)
        slopes[i] = choose(weight == 0.0, 0.0, weight * choose(rising, shortfall, -shortfall))
    if varies(op, _EVENTS) or varies(op, _TRIALS):
        _add_coefficients(weights, x, n, count, values)


def _kernel(gradient: bool) -> Kernel:
    def kernel(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
        rows, total = op[ROWS], 0.0
        for start in range(0, rows, CHUNK):
            count = least(CHUNK, rows - start)
            _tabulate(op, start, count, v, work)
            total += add_up(shift(work, _VALUES), count)
            if not gradient:
                scatter(op, 0, start, count, shift(work, _VALUES), v)
            elif varies(op, _ETA):
                spread(op, _ETA, start, count, shift(work, _SLOPES), 1.0, g)
        return total

    return kernel


ROLES = {"logp": _kernel(gradient=False), "score": _kernel(gradient=True)}
