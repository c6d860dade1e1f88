"""A distribution of one number, as formulas. Every kernel for it is derived from these."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from likelier.engine.kernels.compilable import inline
from likelier.engine.kernels.loops import Formula, Terms, plus
from likelier.engine.kernels.operands import ZEROS, Values
from likelier.engine.kernels.special import HUGE, INF, NAN, choose


@inline
def positive(x: float) -> bool:
    return (x > 0.0) & (x < INF)


@inline
def is_count(x: float) -> bool:
    return (x >= 0.0) & (x < INF) & (x == np.floor(x))


@inline
def _any_large(values: Values) -> bool:
    """Large enough for cancellation to leave a log density with fewer than ten decimals."""
    return values[0] + values[1] + values[2] + values[3] > 1e5


def real_line(*parameters: float) -> tuple[float, float]:
    return -INF, INF


def half_line(*parameters: float) -> tuple[float, float]:
    return 0.0, INF


@dataclass(frozen=True)
class Family:
    """Formulas need be right only for valid parameters and a value inside the support, but
    `terms` and `constant` must return whatever they are given.

    valid(*parameters), support(*parameters): the latter gives the two ends.
    terms(x, *parameters): the log density but for `constant`, then its slope in each argument.
    constant(x, *parameters): the rest, likewise. It involves only the arguments in `uses`.
    precise(x, *parameters): their sum's value alone, in a form whose terms do not cancel. The d and
        logdensity functions use it for large arguments inside the support, where it is finite.
    log_tail(upper, x, *parameters): log P(X > x) if `upper`, else log P(X <= x).
    quantile(upper, log_p, *parameters): the inverse of that; found by bisection if not given.
    quantile_slopes(x, *parameters): the slope of the quantile x in each parameter; NaN, or not
        given, where there is no closed form.
    draw(rng, *parameters): by inversion if not given.
    typical(*parameters): the median if not given.
    divergence(*parameters, *others): Kullback and Leibler's.
    truncatable: the language allows it. There are then at most three parameters.
    fractional: the model's density takes any x in the support, though every draw is whole.
    vector: `terms` has no branch or call, and is costly enough to run on several rows at once.
        There are then at most two parameters.
    """

    name: str
    parameters: int
    valid: Callable[..., bool]
    terms: Terms
    constant: Terms | None = None
    uses: tuple[int, ...] = ()
    support: Callable[..., tuple[float, float]] = real_line
    precise: Formula | None = None
    log_tail: Formula | None = None
    quantile: Formula | None = None
    quantile_slopes: Terms | None = None
    draw: Formula | None = None
    typical: Formula | None = None
    divergence: Formula | None = None
    discrete: bool = False
    truncatable: bool = True
    fractional: bool = False
    vector: bool = False

    def __post_init__(self) -> None:
        for each in fields(self):
            if callable(formula := getattr(self, each.name)):
                inline(formula)

    @cached_property
    def guarded_terms(self) -> Terms:
        """`terms` for any arguments: -inf outside the support, NaN for an invalid parameter."""
        valid, support, terms, discrete = self.valid, self.support, self.terms, self.discrete

        @inline
        def guarded(x: float, *parameters: float) -> Values:
            low, high = support(*parameters)
            inside = (x >= low) & (x <= high) & (abs(x) <= HUGE)
            if discrete:
                inside &= x == np.floor(x)
            each = terms(x, *parameters)
            return (choose(valid(*parameters), choose(inside, each[0], -INF), NAN), *each[1:])

        return guarded

    @cached_property
    def log_density(self) -> Terms:
        """The whole log density and its slopes, padded with zeros."""
        terms, constant, has_constant = self.guarded_terms, self.constant, bool(self.constant)
        precise, has_precise, support = self.precise, bool(self.precise), self.support

        @inline
        def log_density(*arguments: float) -> Values:
            each = (terms(*arguments) + ZEROS)[:7]
            if has_constant and each[0] > -INF:
                each = plus(each, (constant(*arguments) + ZEROS)[:7])  # type: ignore[misc]
            if has_precise and each[0] > -INF and _any_large((arguments + ZEROS)[:4]):
                low, high = support(*arguments[1:])
                value = precise(*arguments)  # type: ignore[misc]
                if low < arguments[0] < high and abs(value) < INF:
                    return (value, *each[1:])
            return each

        return log_density
