"""Distributions on the whole line, and on an interval."""

import numpy as np

from likelier.engine.kernels import random
from likelier.engine.kernels.abi import ROWS, Pointer, shift
from likelier.engine.kernels.compilable import inline, reduction
from likelier.engine.kernels.gammas import beta_tail, digamma, log_beta, log_beta_density
from likelier.engine.kernels.operands import (
    PITCH,
    SPAN,
    Values,
    add_adjoints,
    at,
    column,
    dense,
    least,
    scalar,
    shared,
    varies,
)
from likelier.engine.kernels.scalars.derive import kernels
from likelier.engine.kernels.scalars.family import Family, positive
from likelier.engine.kernels.special import (
    BELOW_ONE,
    INF,
    LOG_2,
    LOG_ROOT_2PI,
    NAN,
    TINY,
    choose,
    clip,
    log,
    log1mexp,
    log1p,
    log_ndtr,
    logistic_parts,
    logit,
    ndtri_exp,
    softplus,
    times,
)


@inline
def is_location_scale(mu: float, tau: float) -> bool:
    return (abs(mu) < INF) & positive(tau)


@inline
def _signed(upper: bool, z: float) -> float:
    return -z if upper else z


@inline
def normal_terms(x: float, mu: float, tau: float) -> Values:
    gap = x - mu
    half_square = 0.5 * gap * gap
    return -tau * half_square, -tau * gap, tau * gap, -half_square


@inline
def normal_tail(upper: bool, x: float, mu: float, tau: float) -> float:
    return log_ndtr(_signed(upper, (x - mu) * np.sqrt(tau)))


@inline
def normal_quantile(upper: bool, log_p: float, mu: float, tau: float) -> float:
    return mu + _signed(upper, ndtri_exp(log_p)) / np.sqrt(tau)


def _normal_divergence(mu: float, tau: float, other_mu: float, other_tau: float) -> float:
    ratio = other_tau / tau
    return 0.5 * (other_tau * (mu - other_mu) ** 2 + ratio - 1.0 - np.log(ratio))


NORMAL = Family(
    "dnorm",
    2,
    is_location_scale,
    normal_terms,
    constant=lambda x, mu, tau: (_log_normaliser(tau), 0.0, 0.0, 0.5 / tau),
    uses=(2,),
    log_tail=normal_tail,
    quantile=normal_quantile,
    quantile_slopes=lambda x, mu, tau: (1.0, 0.5 * (mu - x) / tau),
    draw=lambda rng, mu, tau: mu + random.normal(rng) / np.sqrt(tau),
    typical=lambda mu, tau: mu,
    divergence=_normal_divergence,
)


def _student(x: float, mu: float, tau: float, k: float) -> Values:
    gap = x - mu
    excess = tau * gap * gap / k
    logged, pull = log1p(excess), (k + 1.0) / (k * (1.0 + excess))
    return (
        -0.5 * (k + 1.0) * logged,
        -pull * tau * gap,
        pull * tau * gap,
        -0.5 * pull * gap * gap,
        0.5 * (pull * excess - logged),
    )


def _student_constant(x: float, mu: float, tau: float, k: float) -> Values:
    by_k = 0.5 * (digamma(0.5 * (k + 1.0)) - digamma(0.5 * k) - 1.0 / k)
    return 0.5 * np.log(tau / k) - log_beta(0.5, 0.5 * k), 0.0, 0.0, 0.5 / tau, by_k


def _student_tail(upper: bool, x: float, mu: float, tau: float, k: float) -> float:
    t = _signed(upper, (x - mu) * np.sqrt(tau))
    excess = t * t / k
    if excess < INF:
        beyond = beta_tail(False, 1.0 / (1.0 + excess), excess / (1.0 + excess), 0.5 * k, 0.5)
    else:
        beyond = 0.5 * k * np.log(k) - k * np.log(abs(t)) - log_beta(0.5 * k, 0.5) - np.log(0.5 * k)
    return beyond - LOG_2 if t < 0.0 else log1mexp(beyond - LOG_2)


@inline
def student_divisor(rng: Pointer, k: float) -> float:
    return np.sqrt(2.0 * random.gamma(rng, 0.5 * k) / k)


STUDENT = Family(
    "dt",
    3,
    lambda mu, tau, k: is_location_scale(mu, tau) & positive(k),
    _student,
    constant=_student_constant,
    uses=(2, 3),
    log_tail=_student_tail,
    quantile_slopes=lambda x, mu, tau, k: (1.0, 0.5 * (mu - x) / tau, NAN),
    draw=lambda rng, mu, tau, k: mu + random.normal(rng) / (np.sqrt(tau) * student_divisor(rng, k)),
    typical=lambda mu, tau, k: mu,
)


def _logistic(x: float, mu: float, tau: float) -> Values:
    z = tau * (x - mu)
    p, q, excess = logistic_parts(z)
    return -abs(z) - 2.0 * excess, tau * (q - p), tau * (p - q), (x - mu) * (q - p)


LOGISTIC = Family(
    "dlogis",
    2,
    is_location_scale,
    _logistic,
    constant=lambda x, mu, tau: (np.log(tau), 0.0, 0.0, 1.0 / tau),
    uses=(2,),
    log_tail=lambda upper, x, mu, tau: -softplus(_signed(upper, tau * (mu - x))),
    quantile=lambda upper, log_p, mu, tau: mu + _signed(upper, log_p - log1mexp(log_p)) / tau,
    quantile_slopes=lambda x, mu, tau: (1.0, (mu - x) / tau),
    draw=lambda rng, mu, tau: mu + logit(random.uniform(rng)) / tau,
    typical=NORMAL.typical,
    vector=True,
)


def _laplace(x: float, mu: float, tau: float) -> Values:
    pull = choose(x < mu, tau, -tau)
    return -tau * abs(x - mu) - LOG_2, pull, -pull, -abs(x - mu)


def _laplace_tail(upper: bool, x: float, mu: float, tau: float) -> float:
    z = _signed(upper, tau * (x - mu))
    return z - LOG_2 if z < 0.0 else log1mexp(-z - LOG_2)


LAPLACE = Family(
    "ddexp",
    2,
    is_location_scale,
    _laplace,
    constant=LOGISTIC.constant,
    uses=(2,),
    log_tail=_laplace_tail,
    quantile_slopes=LOGISTIC.quantile_slopes,
    draw=lambda rng, mu, tau: mu + (random.exponential(rng) - random.exponential(rng)) / tau,
    typical=NORMAL.typical,
)

UNIFORM = Family(
    "dunif",
    2,
    lambda a, b: positive(b - a),
    lambda x, a, b: (0.0,),
    constant=lambda x, a, b: (-np.log(b - a), 0.0, 1.0 / (b - a), 1.0 / (a - b)),
    uses=(1, 2),
    support=lambda a, b: (a, b),
    log_tail=lambda upper, x, a, b: np.log((b - x if upper else x - a) / (b - a)),
    quantile_slopes=lambda x, a, b: ((b - x) / (b - a), (x - a) / (b - a)),
    draw=lambda rng, a, b: a + (b - a) * random.uniform(rng),
    typical=lambda a, b: 0.5 * (a + b),
    truncatable=False,
)


def _beta(x: float, a: float, b: float) -> Values:
    log_x, log_rest = log(x), log1p(-x)
    by_x = times(a - 1.0, 1.0 / x) - times(b - 1.0, 1.0 / (1.0 - x))
    return times(a - 1.0, log_x) + times(b - 1.0, log_rest), by_x, log_x, log_rest


def _beta_constant(x: float, a: float, b: float) -> Values:
    both = digamma(a + b)
    return -log_beta(a, b), 0.0, both - digamma(a), both - digamma(b)


def _beta_divergence(a: float, b: float, c: float, d: float) -> float:
    both = digamma(a + b)
    means = (a - c) * (digamma(a) - both) + (b - d) * (digamma(b) - both)
    return log_beta(c, d) - log_beta(a, b) + means


BETA = Family(
    "dbeta",
    2,
    lambda a, b: positive(a) & positive(b),
    _beta,
    constant=_beta_constant,
    uses=(1, 2),
    support=lambda a, b: (0.0, 1.0),
    precise=lambda x, a, b: log_beta_density(x, 1.0 - x, a, b) - np.log(x * (1.0 - x)),
    log_tail=lambda upper, x, a, b: beta_tail(upper, x, 1.0 - x, a, b),
    draw=random.beta,
    typical=lambda a, b: clip(a / (a + b), TINY, BELOW_ONE),
    divergence=_beta_divergence,
    vector=True,
)


# The normal has loops of its own, since most models spend their time here.

_OUT, _WEIGHT, _X, _MU, _TAU = range(5)
# From this many rows on, vector loops repay their set-up.
_MANY = 16


@inline
def _log_normaliser(tau: float) -> float:
    return choose(tau > 0.0, 0.5 * np.log(tau) - LOG_ROOT_2PI, NAN)


def _normal_log_density(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    out, weights = column(op, _OUT), column(op, _WEIGHT)
    x, mu, tau = column(op, _X), column(op, _MU), column(op, _TAU)
    total, last, normaliser, normalising = 0.0, NAN, 0.0, varies(op, _TAU)
    for row in range(op[ROWS]):
        weight, precision = v[at(weights, row)], v[at(tau, row)]
        gap = v[at(x, row)] - v[at(mu, row)]
        if normalising and precision != last:
            last, normaliser = precision, _log_normaliser(precision)
        value = weight * (normaliser - 0.5 * precision * gap * gap) if weight != 0.0 else 0.0
        v[at(out, row)] = value
        total += value
    return total


@reduction
def _gaps(x: Pointer, mu: Pointer, count: int, gaps: Pointer) -> float:
    """Write x - mu, and return the sum of its squares."""
    squares = 0.0
    for i in range(count):
        gaps[i] = gap = x[i] - mu[i]
        squares += gap * gap
    return squares


@inline
def _score_together(op: Pointer, v: Pointer, g: Pointer, work: Pointer) -> tuple[float, float]:
    """As `_score_each`, for rows that share their weight and precision."""
    rows, weight, squares = op[ROWS], scalar(op, _WEIGHT, 0, v), 0.0
    strength = weight * scalar(op, _TAU, 0, v)
    for start in range(0, rows, SPAN):
        count = least(SPAN, rows - start)
        x = dense(op, _X, start, count, v, shift(work, PITCH))
        squares += _gaps(x, dense(op, _MU, start, count, v, shift(work, 2 * PITCH)), count, work)
        for k in range(_X, _MU + 1):
            if varies(op, k):
                add_adjoints(op, k, start, count, work, strength if k == _MU else -strength, g)
    return times(strength, squares), weight * rows


@inline
def _score_each(op: Pointer, v: Pointer, g: Pointer) -> tuple[float, float]:
    """Add the gradient in x and mu. Return the weighted sums of tau (x - mu)^2 and of 1."""
    weights, x, mu, tau = column(op, _WEIGHT), column(op, _X), column(op, _MU), column(op, _TAU)
    to_x = varies(op, _X) and not shared(op, _X)
    to_mu = varies(op, _MU) and not shared(op, _MU)
    squares, pulls, count = 0.0, 0.0, 0.0
    for row in range(op[ROWS]):
        weight, here, centre = v[at(weights, row)], at(x, row), at(mu, row)
        if weight != 0.0:
            gap = v[here] - v[centre]
            pull = weight * v[at(tau, row)] * gap
            squares, pulls, count = squares + pull * gap, pulls + pull, count + weight
            if to_x:
                g[here] -= pull
            if to_mu:
                g[centre] += pull
    if varies(op, _X) and not to_x:
        g[at(x, 0)] -= pulls
    if varies(op, _MU) and not to_mu:
        g[at(mu, 0)] += pulls
    return squares, count


def _normal_score(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    weights, x, mu, tau = column(op, _WEIGHT), column(op, _X), column(op, _MU), column(op, _TAU)
    together = op[ROWS] >= _MANY and shared(op, _WEIGHT) and shared(op, _TAU)
    squares, count = _score_together(op, v, g, work) if together else _score_each(op, v, g)
    total = -0.5 * squares
    if not varies(op, _TAU):
        return total
    if shared(op, _TAU):
        precision = v[at(tau, 0)]
        g[at(tau, 0)] += times(0.5 * (count - squares), 1.0 / precision)
        return total + times(count, _log_normaliser(precision))
    last, normaliser = NAN, 0.0
    for row in range(op[ROWS]):
        weight, precision = v[at(weights, row)], v[at(tau, row)]
        gap = v[at(x, row)] - v[at(mu, row)]
        if weight != 0.0:
            if precision != last:
                last, normaliser = precision, _log_normaliser(precision)
            total += weight * normaliser
            g[at(tau, row)] += 0.5 * weight * (1.0 / precision - gap * gap)
    return total


KERNELS = kernels(NORMAL, STUDENT, LOGISTIC, LAPLACE, UNIFORM, BETA)
KERNELS["dnorm"] |= {"logp": _normal_log_density, "score": _normal_score}
