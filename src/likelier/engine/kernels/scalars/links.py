"""Densities written on the scale of a link, so that they stay exact where the link saturates.

The binomials and the Poisson take the linear predictor in place of their parameter. `dbeta_logit`
and `dgamma_log` are the densities of the logit of a beta variate and of the log of a gamma one.
`dnegbin_odds` takes (1 - p) / p in place of p.
"""

from collections.abc import Callable

import numpy as np

from likelier.engine.kernels.compilable import inline
from likelier.engine.kernels.loops import Formula, Terms, mapping
from likelier.engine.kernels.operands import Values
from likelier.engine.kernels.scalars import logit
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
    choose,
    exp,
    log,
    log1mexp,
    log1p,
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
        vector=True,
    ),
    Family("dbeta_logit", 2, BETA.valid, _beta, BETA.constant, BETA.uses, vector=True),
    Family("dgamma_log", 2, GAMMA.valid, _gamma, GAMMA.constant, GAMMA.uses),
    Family("within", 2, lambda a, b: True, lambda x, a, b: (0.0,), support=lambda a, b: (a, b)),
)
KERNELS["dbin_logit"] = logit.ROLES | {"divergence": mapping(_divergence(_logit_logs), 4)}
