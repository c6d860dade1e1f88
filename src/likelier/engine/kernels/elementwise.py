"""Operators and functions of scalars. A pair is the value, and its slopes given the result y."""

import numpy as np

from likelier.engine.kernels.abi import EQUALS_GAP
from likelier.engine.kernels.compilable import inline
from likelier.engine.kernels.gammas import digamma, lgamma
from likelier.engine.kernels.loops import function
from likelier.engine.kernels.special import (
    EPSILON,
    LOG_ROOT_2PI,
    NAN,
    choose,
    exp,
    ilogit,
    log,
    logit,
    ndtri,
    normal_parts,
    times,
)


@inline
def power(a: float, b: float) -> float:
    if b == 2.0:
        return a * a
    if b == 1.0:
        return a
    if b == -2.0 and a != 0.0:
        return 1.0 / (a * a)
    return NAN if a == 0.0 and b < 0.0 else a**b


@inline
def power_slopes(y: float, a: float, b: float) -> tuple[float, float]:
    return times(b, y / a if a != 0.0 else a ** (b - 1.0)), times(y, log(a))


def _phi(x: float) -> float:
    log_height, ratio = normal_parts(x)
    tail = exp(log_height) * ratio
    p = choose(x < 0.0, tail, choose(x == 0.0, 0.5, 1.0 - tail))
    return choose(p == 0.0, EPSILON, choose(p == 1.0, 1.0 - EPSILON, p))


@inline
def _truth(test: bool, a: float, b: float) -> float:
    """0 or 1, unless an argument is NaN."""
    return choose((a == a) & (b == b), choose(test, 1.0, 0.0), NAN)


@inline
def round_to(x: float, places: float) -> float:
    scale = 10.0**places
    return np.rint(x * scale) / scale


_BINARY = {
    "add": (lambda a, b: a + b, lambda y, a, b: (1.0, 1.0)),
    "subtract": (lambda a, b: a - b, lambda y, a, b: (1.0, -1.0)),
    "multiply": (times, lambda y, a, b: (b, a)),
    "divide": (lambda a, b: choose(b == 0.0, NAN, a / b), lambda y, a, b: (1.0 / b, -y / b)),
    "pow": (power, power_slopes),
    "less": (lambda a, b: _truth(a < b, a, b), None),
    "less_equal": (lambda a, b: _truth(a <= b, a, b), None),
    "greater": (lambda a, b: _truth(a > b, a, b), None),
    "greater_equal": (lambda a, b: _truth(a >= b, a, b), None),
    "equal": (lambda a, b: _truth(a == b, a, b), None),
    "not_equal": (lambda a, b: _truth(a != b, a, b), None),
    "and": (lambda a, b: _truth((a != 0.0) & (b != 0.0), a, b), None),
    "or": (lambda a, b: _truth((a != 0.0) | (b != 0.0), a, b), None),
    "equals": (lambda a, b: _truth(abs(a - b) < EQUALS_GAP, a, b), None),
    "dround": (round_to, None),
}

_VECTORISED = {
    "exp": (exp, lambda y, x: (y,)),
    "log": (log, lambda y, x: (1.0 / x,)),
    "ilogit": (ilogit, lambda y, x: (y * (1.0 - y),)),
    "phi": (_phi, lambda y, x: (exp(-0.5 * x * x - LOG_ROOT_2PI),)),
    "logit": (logit, lambda y, x: (1.0 / (x * (1.0 - x)),)),
}

_UNARY = {
    "negate": (lambda x: -x, lambda y, x: (-1.0,)),
    "abs": (lambda x: abs(x), lambda y, x: (choose(x < 0.0, -1.0, 1.0),)),
    "sqrt": (lambda x: np.sqrt(x), lambda y, x: (0.5 / y,)),
    "probit": (lambda x: ndtri(x), lambda y, x: (exp(0.5 * y * y + LOG_ROOT_2PI),)),
    "cloglog": (lambda x: np.log(-np.log1p(-x)), lambda y, x: (exp(-y) / (1.0 - x),)),
    "icloglog": (lambda x: -np.expm1(-exp(x)), lambda y, x: (exp(x - exp(x)),)),
    "loggam": (lambda x: choose(x > 0.0, lgamma(x), NAN), lambda y, x: (digamma(x),)),
    "logfact": (lambda x: choose(x > -1.0, lgamma(x + 1.0), NAN), lambda y, x: (digamma(x + 1.0),)),
    "sin": (lambda x: np.sin(x), lambda y, x: (np.cos(x),)),
    "cos": (lambda x: np.cos(x), lambda y, x: (-np.sin(x),)),
    "tan": (lambda x: np.tan(x), lambda y, x: (1.0 + y * y,)),
    "sinh": (lambda x: np.sinh(x), lambda y, x: (np.cosh(x),)),
    "cosh": (lambda x: np.cosh(x), lambda y, x: (np.sinh(x),)),
    "tanh": (lambda x: np.tanh(x), lambda y, x: (1.0 - y * y,)),
    "arcsin": (lambda x: np.arcsin(x), lambda y, x: (1.0 / np.sqrt(1.0 - x * x),)),
    "arccos": (lambda x: np.arccos(x), lambda y, x: (-1.0 / np.sqrt(1.0 - x * x),)),
    "arctan": (lambda x: np.arctan(x), lambda y, x: (1.0 / (1.0 + x * x),)),
    "arcsinh": (lambda x: np.arcsinh(x), lambda y, x: (1.0 / np.sqrt(x * x + 1.0),)),
    "arccosh": (lambda x: np.arccosh(x), lambda y, x: (1.0 / np.sqrt(x * x - 1.0),)),
    "arctanh": (lambda x: np.arctanh(x), lambda y, x: (1.0 / (1.0 - x * x),)),
    "step": (lambda x: _truth(x >= 0.0, x, x), None),
    "round": (lambda x: np.floor(x + 0.5), None),
    "trunc": (lambda x: np.trunc(x), None),
}

KERNELS = {
    **{name: function(*pair, arity=2) for name, pair in _BINARY.items()},
    **{name: function(*pair, arity=1) for name, pair in _UNARY.items()},
    **{name: function(*pair, arity=1, vector=True) for name, pair in _VECTORISED.items()},
    "ifelse": function(
        lambda test, a, b: choose(test == test, choose(test != 0.0, a, b), NAN),
        lambda y, test, a, b: (0.0, choose(test != 0.0, 1.0, 0.0), choose(test != 0.0, 0.0, 1.0)),
        arity=3,
    ),
}
