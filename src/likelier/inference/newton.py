"""Modes by Newton's method, and Laplace's approximation at them (Tierney and Kadane 1986).

A point's coordinates lie on its last axis. Any axes before that run over independent problems,
which are solved together. Problems in one dimension have a search of their own,
`find_scalar_modes`: only there can a mode be bracketed, which needs no heights at all.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self, TypeAlias, TypeVar, cast

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import NumericalError
from likelier.core.logs import HALF_LOG_TWO_PI

PerProblem: TypeAlias = Any
"""A float, or for a batch an array with one for each problem."""

# Ten steps are usual. Far more mean that there is no mode.
MAX_STEPS = 200
# A longer step comes from information that has underflowed. The halvings can bring it to 1e-20.
MAX_STEP, MAX_HALVINGS = 1e100, 400
# Of the squared length of a step in posterior sds. The error after that step is rounding.
TOLERANCE = 1e-10
# Of the height that the slope promises; a parabola gives half. Any gain at all would let a step
# leap the mode and land on a far tail, where no curvature is left to steer by.
MIN_GAIN = 0.25


@dataclass(frozen=True)
class Expansion:
    """A log density to second order at a point: its value, its gradient and minus its Hessian."""

    value: PerProblem
    gradient: Floats
    information: Floats

    @cached_property
    def step(self) -> Floats:
        """Newton's step, to the top of the parabola."""
        return np.asarray(np.linalg.solve(self.information, self.gradient[..., None]), float)[
            ..., 0
        ]

    @cached_property
    def decrement(self) -> PerProblem:
        """The step's squared length in posterior sds, which is twice the height that it gains."""
        return np.vecdot(self.step, self.gradient)


class Steppable(Protocol):
    """An `Expansion`, or anything that finds its own step, as from a sparse Hessian."""

    @property
    def step(self) -> Floats: ...


S = TypeVar("S", bound=Steppable)
Reach: TypeAlias = Callable[[Floats], PerProblem]
"""The furthest that a step moves any linear predictor, such as a logit."""


def newton_iterates(
    expand: Callable[[Floats], S], point: Floats, reach: Reach | None = None
) -> Iterator[tuple[Floats, S]]:
    """Points on the way up, each with its expansion. They end only if there is no way on.

    A step is halved until it gains enough height (Armijo's rule). Where heights are too rough to
    compare, as those from quadrature are, give `reach`, and `damping` shortens the steps instead.
    """
    here = expand(point)
    for _ in range(MAX_STEPS):
        try:
            step = here.step
        except np.linalg.LinAlgError:
            return
        if not np.abs(step).max(initial=0) < MAX_STEP:
            return
        yield point, here
        if reach is not None:
            point = point + damping(reach(step))[..., None] * step
            here = expand(point)
            continue
        start, share = cast(Expansion, here), np.ones(point.shape[:-1])
        floor = start.value - 1e-13 * abs(start.value)  # a loss in rounding is no loss
        for _ in range(MAX_HALVINGS):
            here = expand(moved := point + share[..., None] * step)
            enough = cast(Expansion, here).value - floor >= MIN_GAIN * share * start.decrement
            if enough.all():
                break
            share = np.where(enough, share, share / 2)
        else:
            return
        point = moved


def damping(reach: PerProblem) -> Floats:
    """The share of a Newton step to take, when all of it would move a logit by `reach`.

    A logistic curvature changes by at most exp(distance), so this share never overshoots.
    """
    reach = np.maximum(reach, 1e-300)
    return np.asarray(np.log1p(reach) / reach)


@dataclass(frozen=True)
class LaplaceApproximation:
    """The normal at a mode. `value` is the log density there; `root @ root.T`, the covariance."""

    mode: Floats
    value: PerProblem
    root: Floats

    @property
    def sd(self) -> Floats:
        return np.linalg.norm(self.root, axis=-1)

    @property
    def log_evidence(self) -> PerProblem:
        """The log of the density's integral."""
        return self.value + self.mode.shape[-1] * HALF_LOG_TWO_PI + log_volume(self.root)


def laplace_approximation(
    expand: Callable[[Floats], Expansion],
    start: Floats,
    *,
    reach: Reach | None = None,
    tolerance: float = TOLERANCE,
    failure: str = "the search for the most probable values did not settle",
) -> LaplaceApproximation:
    """Climb until every decrement is under `tolerance`, or raise a NumericalError of `failure`.

    That last step is still taken, but the covariance is from the point before it.
    """
    for point, here in newton_iterates(expand, start, reach):
        if (abs(here.decrement) < tolerance).all():
            try:
                root = covariance_root(here.information)
            except np.linalg.LinAlgError:
                break
            return LaplaceApproximation(point + here.step, here.value + here.decrement / 2, root)
    raise NumericalError(failure)


def covariance_root(information: Floats) -> Floats:
    """The lower Cholesky factor of the inverse, from that of the reversed matrix."""
    upper = np.linalg.cholesky(information[..., ::-1, ::-1])[..., ::-1, ::-1]
    return np.tril(np.linalg.inv(upper).mT)


def log_volume(root: Floats) -> PerProblem:
    """The log determinant of a triangular root."""
    return np.log(np.linalg.diagonal(root)).sum(axis=-1)


class ScalarDensities(Protocol):
    """A batch of log densities of one variable, each with one peak."""

    @property
    def bend(self) -> float:
        """The shortest distance over which the curvature changes by a factor of e."""

    def take(self, index: Ints) -> Self: ...

    def derivatives(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """The value, the slope, and a positive approximation to minus the second derivative."""


def find_scalar_modes(densities: ScalarDensities, start: Floats) -> tuple[Floats, Floats]:
    """Each mode and the sd of Laplace's normal there, by Newton's method in a shrinking bracket.

    They are found only as well as quadrature needs them: a problem leaves the batch with a last
    step of under a quarter of its sd, which leaves an error of a few hundredths of it.
    """
    mode, sds = np.empty(start.size), np.empty(start.size)
    active, x = np.arange(start.size), start
    lower, upper = np.full(x.size, -np.inf), np.full(x.size, np.inf)
    longest = 2.0  # on a plateau Newton's step is far too long, so the limit grows only by degrees
    for _ in range(MAX_STEPS):
        _, slope, precision = densities.derivatives(x)
        step, sd = slope / precision, 1 / np.sqrt(precision)
        mode[active], sds[active] = x + step.clip(-longest, longest), sd
        (going,) = (np.abs(step) > 0.25 * np.minimum(sd, densities.bend)).nonzero()
        if not going.size:
            break
        active, densities, x, step = active[going], densities.take(going), x[going], step[going]
        lower = np.where(step > 0, x, lower[going])
        upper = np.where(step < 0, x, upper[going])
        # Going at most part of the way to the bracket's far end rules out cycles.
        x = mode[active].clip(x + 0.7 * (lower - x), x + 0.7 * (upper - x))
        longest *= 1.5
    return mode, sds
