"""All the kernels of a family, derived from its formulas.

They are its density, its truncation and its d, p and q functions. Tail probabilities stay on the
log scale throughout.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from likelier.engine.kernels import loops
from likelier.engine.kernels.abi import Pointer, Roles
from likelier.engine.kernels.compilable import helper, inline
from likelier.engine.kernels.loops import Formula, Terms, scaled
from likelier.engine.kernels.operands import ZEROS, Values
from likelier.engine.kernels.random import uniform
from likelier.engine.kernels.scalars.family import Family
from likelier.engine.kernels.special import (
    EPSILON,
    HUGE,
    INF,
    LOG_2,
    NAN,
    as_bits,
    choose,
    clip,
    from_bits,
    log1mexp,
    log_add,
    times,
)

# The cube root of machine precision balances the two errors of a central difference.
_RELATIVE_STEP = 6e-6
# A truncated draw tries this many plain ones before it inverts the distribution function, which
# costs as much as several.
_TRIES = 4
_UNKNOWN = (NAN,) * 4
# Lets a discrete quantile find the atom that a probability was computed from.
_SLACK = 1e-13


@inline
def from_survival(upper: bool, log_survival: float) -> float:
    """Either tail, given the upper one; and the upper one, given either."""
    return log_survival if upper else log1mexp(log_survival)


@helper
def _midpoint(low: float, high: float) -> float:
    """A point between two others that lets bisection reach any double in about 70 steps."""
    if low < 0.0 < high:
        return 0.0
    sign, near, far = (1.0, abs(low), high) if low >= 0.0 else (-1.0, abs(high), -low)
    if far == INF:
        return sign * clip(near * near + 2.0, 0.0, HUGE)
    return sign * from_bits(as_bits(near) + ((as_bits(far) - as_bits(near)) >> 1))


@inline
def _bumped(values: Values, k: int, step: float) -> Values:
    a, b, c, d = values
    return (
        a + choose(k == 0, step, 0.0),
        b + choose(k == 1, step, 0.0),
        c + choose(k == 2, step, 0.0),
        d + choose(k == 3, step, 0.0),
    )


@inline
def _entry(values: Values, k: int) -> float:
    a, b, c, d = values
    return choose(k < 2, choose(k == 0, a, b), choose(k == 2, c, d))


class Tails:
    """What follows from a family's `log_tail`. `theta` is the tuple of its parameters."""

    def __init__(self, family: Family) -> None:
        self.family = family

    @cached_property
    def log_tail(self) -> Formula:
        """(upper, x, theta), for any x."""
        support, discrete = self.family.support, self.family.discrete
        formula = self.family.log_tail
        assert formula

        @helper
        def log_tail(upper: bool, x: float, theta: Values) -> float:
            low, high = support(*theta)
            if discrete:
                x = np.floor(x)
            if x >= high:
                return -INF if upper else 0.0
            if x < low or (x == low and not discrete):
                return 0.0 if upper else -INF
            # Rounding may take a probability past 1.
            return clip(formula(upper, x, *theta), -INF, 0.0)

        return log_tail

    @cached_property
    def quantile(self) -> Formula:
        """(upper, log_p, theta): the least x whose tail has reached log_p."""
        formula, log_tail = self.family.quantile, self.log_tail
        support, discrete = self.family.support, self.family.discrete
        slack = _SLACK if discrete else 0.0
        if formula:
            return helper(lambda upper, log_p, theta: formula(upper, log_p, *theta))

        @helper
        def bisect(upper: bool, log_p: float, theta: Values) -> float:
            if log_p > -LOG_2:
                upper, log_p = not upper, log1mexp(log_p)
            low, high = support(*theta)
            if log_p == -INF:
                return high if upper else low
            if discrete:
                low -= 1.0
            while True:
                middle = _midpoint(low, high)
                if discrete:
                    middle = np.floor(0.5 * (low + high)) if high < INF else 2.0 * low + 2.0
                if not low < middle < high:
                    return high
                tail = log_tail(upper, middle, theta)
                if tail != tail:
                    return NAN
                if tail <= log_p + slack if upper else tail >= log_p - slack:
                    high = middle
                else:
                    low = middle

        return bisect

    @cached_property
    def interval(self) -> Callable[..., tuple[float, bool, float]]:
        """(lower, upper, theta) -> the log mass; which tail it was taken from; that tail's rest."""
        valid, log_tail, discrete = self.family.valid, self.log_tail, self.family.discrete

        @helper
        def interval(lower: float, upper: float, theta: Values) -> tuple[float, bool, float]:
            if discrete:
                lower = np.ceil(lower) - 1.0
            if not valid(*theta) or lower != lower or upper != upper:
                return NAN, False, NAN
            side, whole = True, log_tail(True, lower, theta)
            if upper == INF or whole < -LOG_2:
                rest = log_tail(True, upper, theta)
            else:
                side = False
                whole, rest = log_tail(False, upper, theta), log_tail(False, lower, theta)
            return (-INF if rest >= whole else whole + log1mexp(rest - whole)), side, rest

        return interval

    @cached_property
    def _edge(self) -> Callable[..., tuple[float, Values]]:
        """(x, log_mass, theta) -> the density at a bound over the mass, alone and times the
        bound's slopes as a quantile."""
        support, log_density = self.family.support, self.family.log_density
        discrete = self.family.discrete
        quantile_slopes = self.family.quantile_slopes or inline(lambda *_: _UNKNOWN)

        @inline
        def edge(x: float, log_mass: float, theta: Values) -> tuple[float, Values]:
            if discrete:
                return 0.0, _UNKNOWN
            low, high = support(*theta)
            if not low < x < high:
                return 0.0, ZEROS[:4]
            height = np.exp(log_density(x, *theta)[0] - log_mass)
            a, b, c, d = (quantile_slopes(x, *theta) + ZEROS)[:4]
            return height, (times(height, a), times(height, b), times(height, c), times(height, d))

        return edge

    @cached_property
    def mass_slopes(self) -> Terms:
        """(lower, upper, log_mass, theta) -> the log mass's slopes in theta, lower and upper."""
        interval, edge, count = self.interval, self._edge, self.family.parameters

        @inline
        def difference(lower: float, upper: float, here: float, padded: Values, k: int) -> float:
            value = _entry(padded, k)
            step = _RELATIVE_STEP * choose(value == 0.0, 1.0, abs(value))
            above = interval(lower, upper, _bumped(padded, k, step)[:count])[0]
            below = interval(lower, upper, _bumped(padded, k, -step)[:count])[0]
            if above != above:
                return (here - below) / step
            return (above - below) / (2.0 * step) if below == below else (above - here) / step

        @helper
        def mass_slopes(lower: float, upper: float, log_mass: float, theta: Values) -> Values:
            at_lower, gained = edge(lower, log_mass, theta)
            at_upper, lost = edge(upper, log_mass, theta)
            slopes = ZEROS[:4]
            for k in range(count):
                slope = _entry(gained, k) - _entry(lost, k)
                if slope != slope:
                    slope = difference(lower, upper, log_mass, (theta + ZEROS)[:4], k)
                slopes = _bumped(slopes, k, slope)
            return (*slopes[:count], -at_lower, at_upper)

        return mass_slopes

    @cached_property
    def truncated_quantile(self) -> Formula:
        """(share, lower, upper, theta): a quantile of the truncated distribution, from one end."""
        interval, quantile, discrete = self.interval, self.quantile, self.family.discrete

        @helper
        def truncated_quantile(share: float, lower: float, upper: float, theta: Values) -> float:
            log_mass, side, rest = interval(lower, upper, theta)
            if not log_mass > -INF:
                return NAN
            if discrete:
                lower, upper = np.ceil(lower), np.floor(upper)
            log_p = clip(log_add(rest, np.log(share) + log_mass), -INF, 0.0)
            return clip(quantile(side, log_p, theta), lower, upper)

        return truncated_quantile

    @cached_property
    def draw(self) -> Formula:
        """(rng, *parameters), for valid parameters."""
        if self.family.draw:
            return self.family.draw
        quantile = self.quantile
        return inline(lambda rng, *theta: quantile(True, np.log(uniform(rng)), theta))

    @cached_property
    def typical(self) -> Formula:
        """(*parameters), for valid parameters."""
        if self.family.typical:
            return self.family.typical
        quantile = self.quantile
        return inline(lambda *theta: quantile(False, -LOG_2, theta))

    @cached_property
    def truncated_draw(self) -> Formula:
        """(rng, *parameters, lower, upper)."""
        valid, draw, truncated_quantile = self.family.valid, self.draw, self.truncated_quantile
        count = self.family.parameters

        def truncated_draw(rng: Pointer, *arguments: float) -> float:
            theta, (lower, upper) = arguments[:count], arguments[count:]
            if not valid(*theta):
                return NAN
            for _ in range(_TRIES):
                x = draw(rng, *theta)
                if lower <= x <= upper:
                    return x
            return truncated_quantile(uniform(rng), lower, upper, theta)

        return truncated_draw

    @cached_property
    def truncated_typical(self) -> Formula:
        """(*parameters, lower, upper)."""
        valid, typical, truncated_quantile = (
            self.family.valid,
            self.typical,
            self.truncated_quantile,
        )
        count = self.family.parameters

        def truncated_typical(*arguments: float) -> float:
            theta, (lower, upper) = arguments[:count], arguments[count:]
            x = typical(*theta) if valid(*theta) else NAN
            return x if lower < x < upper else truncated_quantile(0.5, lower, upper, theta)

        return truncated_typical


def kernels(*families: Family) -> dict[str, Roles]:
    table = {}
    for family in families:
        table[family.name] = _density(family)
        if family.log_tail:
            stem, tails = family.name[1:], Tails(family)
            table[family.name] |= _values(tails)
            if family.truncatable:
                table[f"mass.{family.name}"] = _mass(tails)
            table[f"logdensity.{stem}"] = _log_density_function(family)
            table[f"density.{stem}"] = _density_function(family)
            table[f"p{stem}"] = _distribution_function(tails)
            table[f"q{stem}"] = _quantile_function(tails)
    return table


def _density(family: Family) -> Roles:
    arity = 1 + family.parameters
    terms = (replace(family, discrete=False) if family.fractional else family).guarded_terms
    roles = loops.density(terms, family.constant, family.uses, arity, family.vector)
    if family.divergence:
        roles["divergence"] = loops.mapping(family.divergence, 2 * family.parameters)
    return roles


def _values(tails: Tails) -> Roles:
    valid, count = tails.family.valid, tails.family.parameters
    draw, typical = tails.draw, tails.typical
    return {
        "draw": loops.drawing(
            lambda rng, *theta: draw(rng, *theta) if valid(*theta) else NAN, count
        ),
        "typical": loops.mapping(lambda *theta: typical(*theta) if valid(*theta) else NAN, count),
    }


def _mass(tails: Tails) -> Roles:
    """The log probability of an interval, as a density that is all constant: it ignores x."""
    interval, slopes, count = tails.interval, tails.mass_slopes, tails.family.parameters
    uses, arity = tuple(range(1, count + 3)), count + 3

    def value(x: float, *arguments: float) -> Values:
        lower, upper = arguments[count:]
        return (interval(lower, upper, arguments[:count])[0],)

    def with_slopes(x: float, *arguments: float) -> Values:
        theta, (lower, upper) = arguments[:count], arguments[count:]
        log_mass = interval(lower, upper, theta)[0]
        return (log_mass, 0.0, *slopes(lower, upper, log_mass, theta))

    return {
        "logp": loops.density(_nothing, value, uses, arity)["logp"],
        "score": loops.density(_nothing, with_slopes, uses, arity)["score"],
        "draw": loops.drawing(tails.truncated_draw, count + 2),
        "typical": loops.mapping(tails.truncated_typical, count + 2),
    }


def _nothing(*arguments: float) -> Values:
    return ZEROS


def _log_density_function(family: Family) -> Roles:
    log_density = family.log_density
    return loops.function(
        lambda *arguments: log_density(*arguments)[0],
        lambda y, *arguments: log_density(*arguments)[1:],
        1 + family.parameters,
    )


def _density_function(family: Family) -> Roles:
    log_density = family.log_density
    return loops.function(
        lambda *arguments: np.exp(log_density(*arguments)[0]),
        lambda y, *arguments: scaled(log_density(*arguments)[1:], y) if y > 0.0 else ZEROS[:6],
        1 + family.parameters,
    )


def _distribution_function(tails: Tails) -> Roles:
    interval, mass_slopes, count = tails.interval, tails.mass_slopes, tails.family.parameters

    def slopes(p: float, x: float, *theta: float) -> Values:
        if p == 0.0:
            return ZEROS[:6]
        each = mass_slopes(-INF, x, np.log(p), theta)
        return scaled((each[-1:] + each[:count] + ZEROS)[:6], p)

    return loops.function(lambda x, *theta: np.exp(interval(-INF, x, theta)[0]), slopes, 1 + count)


def _quantile_function(tails: Tails) -> Roles:
    family, quantile, mass_slopes = tails.family, tails.quantile, tails.mass_slopes
    valid, count = family.valid, family.parameters
    # An atom's probability near 1 may have been rounded up, and must still lead back to that atom.
    rounding = 2 * EPSILON if family.discrete else 0.0

    def value(p: float, *theta: float) -> float:
        if not (valid(*theta) and 0.0 <= p <= 1.0):
            return NAN
        return quantile(False, np.log(p) - (rounding if p < 1.0 else 0.0), theta)

    def slopes(x: float, p: float, *theta: float) -> Values:
        """From differentiating log F(x; theta) = log p."""
        each = mass_slopes(-INF, x, np.log(p), theta)
        return scaled(((-1.0 / p, *each[:count], *ZEROS))[:6], -1.0 / each[-1])

    return loops.function(value, None if family.discrete else slopes, 1 + count)
