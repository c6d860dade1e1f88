"""All the kernels of a family: its density, its truncation, and its d, p and q functions."""

import numpy as np

from likelier.engine.kernels import loops
from likelier.engine.kernels.abi import Roles
from likelier.engine.kernels.loops import scaled
from likelier.engine.kernels.operands import ZEROS, Values
from likelier.engine.kernels.scalars.family import Family
from likelier.engine.kernels.scalars.tails import Tails
from likelier.engine.kernels.special import EPSILON, INF, NAN


def kernels(*families: Family) -> dict[str, Roles]:
    table = {}
    for family in families:
        table[family.name] = _density(family)
        if family.log_tail:
            stem, tails = family.name[1:], Tails(family)
            table[family.name] |= _values(tails)
            table[f"mass.{family.name}"] = _mass(tails)
            table[f"logdensity.{stem}"] = _log_density_function(family)
            table[f"density.{stem}"] = _density_function(family)
            table[f"p{stem}"] = _distribution_function(tails)
            table[f"q{stem}"] = _quantile_function(tails)
    return table


def _density(family: Family) -> Roles:
    arity = 1 + family.parameters
    roles = loops.density(family.guarded_terms, family.constant, family.uses, arity, family.vector)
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
