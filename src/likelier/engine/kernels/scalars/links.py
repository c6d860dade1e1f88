"""Densities written on the scale of a link, so that they stay exact where the link saturates.

The binomials and the Poisson take the linear predictor in place of their parameter. `dbeta_logit`
and `dgamma_log` are the densities of the logit of a beta variate and of the log of a gamma one.
`dnegbin_odds` takes (1 - p) / p in place of p.
"""

from collections.abc import Callable

import numpy as np

from likelier.engine.kernels.abi import ROWS, Kernel, Pointer, shift
from likelier.engine.kernels.compilable import helper, inline
from likelier.engine.kernels.gammas import log_choose
from likelier.engine.kernels.loops import Formula, Terms, mapping
from likelier.engine.kernels.operands import (
    CHUNK,
    LANES,
    Values,
    add_adjoints,
    add_up,
    dense,
    gather,
    least,
    scatter,
    varies,
    whole_lanes,
)
from likelier.engine.kernels.scalars.counts import (
    BINOMIAL,
    NEGATIVE_BINOMIAL,
    POISSON,
    binomial_divergence,
)
from likelier.engine.kernels.scalars.derive import kernels
from likelier.engine.kernels.scalars.family import Family, half_line, is_count, positive
from likelier.engine.kernels.scalars.positive import GAMMA
from likelier.engine.kernels.scalars.real import BETA
from likelier.engine.kernels.special import (
    INF,
    NAN,
    choose,
    exp,
    log,
    log1mexp,
    log1p,
    log1p_of_fraction,
    log_ndtr,
    logistic_parts,
    normal_parts,
    times,
)

# The logs of p and 1 - p, from the linear predictor.
Logs = Callable[[float], tuple[float, float]]


@inline
def _logit_logs(eta: float) -> tuple[float, float]:
    excess = logistic_parts(eta)[2]
    return choose(eta > 0.0, 0.0, eta) - excess, choose(eta > 0.0, -eta, 0.0) - excess


@inline
def _cloglog_logs(eta: float) -> tuple[float, float]:
    hazard = exp(eta)
    return (log1mexp(-hazard) if eta > -40.0 else eta), -hazard


def _probit(x: float, eta: float, n: float) -> Values:
    log_height, ratio = normal_parts(eta)
    height = exp(log_height)
    tail = height * ratio
    against, along = choose(eta > 0.0, n - x, x), choose(eta > 0.0, x, n - x)
    value = times(against, log_height + log(ratio)) + along * log1p(-tail)
    slope = along * height / (1.0 - tail) - times(against, 1.0 / ratio)
    return value, 0.0, choose(eta > 0.0, slope, -slope)


def _cloglog(x: float, eta: float, n: float) -> Values:
    log_p, log_q = _cloglog_logs(eta)
    slope = times(x, exp(eta + log_q - log_p)) + times(n - x, log_q)
    return times(x, log_p) + times(n - x, log_q), 0.0, slope


def _divergence(logs: Logs) -> Formula:
    def divergence(eta: float, n: float, other: float, other_n: float) -> float:
        return binomial_divergence(*logs(eta), n, *logs(other), other_n)

    return divergence


def _binomial(link: str, terms: Terms, logs: Logs, vector: bool = False) -> Family:
    return Family(
        f"dbin_{link}",
        2,
        lambda eta, n: (eta == eta) & is_count(n),
        terms,
        constant=BINOMIAL.constant,
        uses=BINOMIAL.uses,
        support=BINOMIAL.support,
        divergence=_divergence(logs),
        discrete=True,
        vector=vector,
    )


def _poisson(x: float, eta: float) -> Values:
    mean = exp(eta)
    return times(x, eta) - mean, 0.0, x - mean


def _beta(u: float, a: float, b: float) -> Values:
    (p, q, _), (log_p, log_q) = logistic_parts(u), _logit_logs(u)
    return a * log_p + b * log_q, a * q - b * p, log_p, log_q


def _gamma(u: float, r: float, rate: float) -> Values:
    x, log_scaled = exp(u), u + log(rate)
    return r * log_scaled - rate * x, r - rate * x, log_scaled, r / rate - x


def _negative_binomial(x: float, odds: float, r: float) -> Values:
    log_p, by_odds = -log1p(odds), times(x, 1.0 / odds) - (r + x) / (1.0 + odds)
    return times(x, log(odds)) + (r + x) * log_p, 0.0, by_odds, log_p


# The logit has loops of its own, since regressions spend their time here. They are short ones,
# because a processor overlaps more rounds of a short loop.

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
def _tabulate_logit(op: Pointer, start: int, count: int, v: Pointer, work: Pointer) -> None:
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


def _logit_kernel(gradient: bool) -> Kernel:
    def kernel(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
        rows, total = op[ROWS], 0.0
        for start in range(0, rows, CHUNK):
            count = least(CHUNK, rows - start)
            _tabulate_logit(op, start, count, v, work)
            total += add_up(shift(work, _VALUES), count)
            if not gradient:
                scatter(op, 0, start, count, shift(work, _VALUES), v)
            elif varies(op, _ETA):
                add_adjoints(op, _ETA, start, count, shift(work, _SLOPES), 1.0, g)
        return total

    return kernel


KERNELS = kernels(
    _binomial("probit", _probit, inline(lambda eta: (log_ndtr(eta), log_ndtr(-eta))), vector=True),
    _binomial("cloglog", _cloglog, _cloglog_logs),
    Family(
        "dpois_log",
        1,
        lambda eta: eta < INF,
        _poisson,
        constant=POISSON.constant,
        uses=POISSON.uses,
        support=half_line,
        divergence=lambda eta, other: times(np.exp(eta), eta - other - 1.0) + np.exp(other),
        discrete=True,
        fractional=True,
        vector=True,
    ),
    Family(
        "dnegbin_odds",
        2,
        lambda odds, r: (odds >= 0.0) & (odds < INF) & positive(r),
        _negative_binomial,
        constant=NEGATIVE_BINOMIAL.constant,
        uses=NEGATIVE_BINOMIAL.uses,
        support=half_line,
        discrete=True,
        fractional=True,
        vector=True,
    ),
    Family("dbeta_logit", 2, BETA.valid, _beta, BETA.constant, BETA.uses, vector=True),
    Family("dgamma_log", 2, GAMMA.valid, _gamma, GAMMA.constant, GAMMA.uses),
    Family("within", 2, lambda a, b: True, lambda x, a, b: (0.0,), support=lambda a, b: (a, b)),
)
KERNELS["dbin_logit"] = {
    "logp": _logit_kernel(gradient=False),
    "score": _logit_kernel(gradient=True),
    "divergence": mapping(_divergence(_logit_logs), 4),
}
