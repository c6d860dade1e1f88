"""The posterior mode, or the maximum of the likelihood, by Newton's method."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from likelier.analyses.logistic.model.likelihood import Expansion
from likelier.core.arrays import Floats
from likelier.core.errors import NumericalError

MAX_STEPS = 200
# Of the squared length of a step, in posterior standard deviations.
TOLERANCE = 1e-10


@dataclass(frozen=True)
class Iterate:
    """A point on the way up, the log density there, and the full Newton step from it."""

    point: Floats
    expansion: Expansion
    step: Floats

    @property
    def decrement(self) -> float:
        return float(self.step @ self.expansion.gradient)


@dataclass(frozen=True)
class Mode:
    """The top of a log density; `root @ root.T` is the inverse of the information there."""

    point: Floats
    value: float
    root: Floats

    @property
    def sd(self) -> Floats:
        return np.linalg.norm(self.root, axis=1)

    @property
    def log_evidence(self) -> float:
        """Laplace's approximation to the log of the density's integral."""
        return self.value + len(self.point) / 2 * np.log(2 * np.pi) + log_volume(self.root)


def covariance_root(information: Floats) -> Floats:
    """The lower Cholesky factor of the inverse, from that of the reversed matrix."""
    upper = np.linalg.cholesky(information[::-1, ::-1])[::-1, ::-1]
    return np.tril(np.linalg.inv(upper).T)


def log_volume(root: Floats) -> float:
    return float(np.log(np.diag(root)).sum())


def climb(expand: Callable[[Floats], Expansion], point: Floats) -> Iterator[Iterate]:
    """Newton's iterates, halving any step that loses height. Ends if it can go no further."""
    here = expand(point)
    for _ in range(MAX_STEPS):
        try:
            step = np.asarray(np.linalg.solve(here.information, here.gradient), float)
        except np.linalg.LinAlgError:
            return
        if not np.abs(step).max(initial=0) < 1e100:
            return
        yield Iterate(point, here, step)
        rounding = 1e-13 * abs(here.value)
        for halvings in range(60):
            there = expand(point + step / 2**halvings)
            if there.value >= here.value - rounding:
                break
        else:
            return
        point, here = point + step / 2**halvings, there


def find_mode(expand: Callable[[Floats], Expansion], start: Floats) -> Mode:
    for iterate in climb(expand, start):
        if abs(iterate.decrement) < TOLERANCE:
            try:
                root = covariance_root(iterate.expansion.information)
            except np.linalg.LinAlgError:
                break
            return Mode(iterate.point + iterate.step, iterate.expansion.value, root)
    raise NumericalError(
        "The search for the most likely coefficients did not settle. Look for extreme values "
        "in the predictors or the offset, or give --prior-slope a narrower prior."
    )
