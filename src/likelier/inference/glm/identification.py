"""What the data leave undetermined: collinear columns, separation, and how far the tails reach."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.inference.glm.posterior import CoefficientPosterior
from likelier.inference.likelihood import Likelihood, LogisticLikelihood, blocks
from likelier.inference.newton import Expansion, newton_iterates

# A column is a combination of others if they leave less than this share of its sum of squares.
DEPENDENT = 1e-11
# A Newton step that moves no logit further than this proves that there is a maximum. In exact
# arithmetic 1 would do: see `recession_direction`.
SAFE_REACH = 0.25


def collinear_columns(x: Floats) -> dict[int, list[int]]:
    """Each column that is a combination of earlier ones, with those that it is made of."""
    gram = x.T @ x
    size = np.sqrt(np.diag(gram))
    size[size <= 1e-9] = np.inf  # a column of zeros stays zero, and depends on nothing
    if np.linalg.eigvalsh(gram / np.outer(size, size)).min(initial=1) > 1e-6:
        return {}
    # Squaring lost half the digits, so settle it on a triangular factor of the columns themselves.
    triangle = np.zeros((x.shape[1], x.shape[1]))
    for rows in blocks(len(x)):
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, x[rows]]), mode="r"))
    triangle /= size
    kept: list[int] = []
    found: dict[int, list[int]] = {}
    basis = np.zeros((len(triangle), 0))
    for j, column in enumerate(triangle.T):
        rest = column - basis @ (basis.T @ column)
        rest -= basis @ (basis.T @ rest)
        if rest @ rest > DEPENDENT:
            kept.append(j)
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
        else:
            shares = np.linalg.solve(basis.T @ triangle[:, kept], basis.T @ column)
            found[j] = [k for k, share in zip(kept, shares, strict=True) if abs(share) > 1e-5]
    return found


def recession_direction(
    likelihood: Likelihood, start: Floats, tilt: Floats | None = None
) -> Floats | None:
    """A direction along which `log likelihood + tilt @ coefficients` never falls, if there is one.

    The columns must be independent. A Newton step turns the residuals into ones that are
    orthogonal to every column; if it moves no logit by as much as 1 they keep their signs, which
    no separated data allow (Albert and Anderson 1984). Under separation the steps never shrink.
    """
    slope = np.zeros(len(start)) if tilt is None else tilt
    if _run_off(likelihood, start, slope) is None:
        return None
    # The answer depends on neither the start nor the offset, but either can stall the search.
    return _run_off(likelihood.without_offset(), np.zeros(len(start)), slope)


def _run_off(likelihood: Likelihood, start: Floats, slope: Floats) -> Floats | None:
    def expand(point: Floats) -> Expansion:
        at = likelihood.expand(point)
        return Expansion(at.value + float(slope @ point), at.gradient + slope, at.information)

    direction = np.ones(len(start))
    for _, here in newton_iterates(expand, start):
        direction = here.step
        reach = np.abs(likelihood.x @ direction).max(initial=0)
        if reach < SAFE_REACH:
            return None
        if here.decrement < 1e-7 or reach > 1e12:
            break
    return direction


def _involved(direction: Floats) -> Ints:
    """The columns with a real part in a direction of recession_direction."""
    return np.flatnonzero(np.abs(direction) > 1e-3 * np.abs(direction).max())


def _exponential_moments(likelihood: Likelihood, start: Floats, rates: Floats) -> Ints:
    """For each coefficient b, how many moments (0 to 2) exp(rate * b) has under the likelihood.

    A log-concave density times exp(t * b) has a finite integral exactly when it has a maximum.
    With plenty of data, one Newton step shows that for every coefficient at once.
    """
    at, tilts = likelihood.expand(start), np.diag(rates)
    moments = np.zeros(len(start), int)
    with suppress(np.linalg.LinAlgError):
        steps = np.linalg.solve(at.information, at.gradient[:, None] + 2 * tilts)
        reach = [
            np.abs(likelihood.x[rows] @ steps).max(axis=0) for rows in blocks(len(likelihood.x))
        ]
        moments[np.max(reach, axis=0) < SAFE_REACH] = 2
    for j in np.flatnonzero(moments == 0):
        finite = (k for k in (2, 1) if recession_direction(likelihood, start, k * tilts[j]) is None)
        moments[j] = next(finite, 0)
    return moments


@dataclass(frozen=True)
class Unidentified:
    """Among some columns: those that others add up to, and those that separate the outcomes."""

    dependent: dict[int, list[int]]
    separating: Ints

    @classmethod
    def among(cls, likelihood: Likelihood, columns: Ints, start: Floats) -> "Unidentified":
        found = collinear_columns(_part(likelihood, columns).x)
        dependent = {int(columns[j]): columns[others].tolist() for j, others in found.items()}
        free = np.setdiff1d(columns, list(dependent))
        direction = recession_direction(_part(likelihood, free), start[free])
        return cls(dependent, free[:0] if direction is None else free[_involved(direction)])

    @property
    def loose(self) -> Ints:
        """The columns that the likelihood leaves unbounded in some direction."""
        tied = [k for j, others in self.dependent.items() for k in (j, *others)]
        return np.union1d(self.separating, tied).astype(int)


def _part(likelihood: Likelihood, columns: Ints) -> Likelihood:
    return likelihood if len(columns) == likelihood.x.shape[1] else likelihood.of_columns(columns)


def separates_alone(likelihood: Likelihood, column: int) -> bool:
    if not isinstance(likelihood, LogisticLikelihood):
        return (
            recession_direction(likelihood.of_columns(np.array([column])), np.zeros(1)) is not None
        )
    x = likelihood.x[:, column]
    cases, others = x[likelihood.events > 0], x[likelihood.events < likelihood.trials]
    return bool(cases.min() >= others.max() or cases.max() <= others.min())


def tail_orders(posterior: CoefficientPosterior, rates: Floats) -> tuple[Floats, Floats]:
    """For each coefficient b, and for exp(rate * b): moments of lower order than this exist.

    Normal priors keep every moment finite. Under t and flat priors only the likelihood can.
    """
    priors = posterior.priors
    own, ratio = np.full((2, len(priors.df)), np.inf)
    heavy = np.flatnonzero(priors.flat | priors.student)
    if not heavy.size:
        return own, ratio
    gaps = Unidentified.among(posterior.likelihood, heavy, np.zeros(len(own)))
    loose, tied = gaps.loose, bool(gaps.dependent)
    own[loose], ratio[heavy] = priors.df[loose], 0
    # A separating coefficient may run off downwards only; the others are judged without it.
    subsets = [np.setdiff1d(heavy, loose)]
    if loose.size and not tied:
        subsets.append(heavy)
    for columns in subsets:
        if columns.size:
            likelihood = _part(posterior.likelihood, columns)
            moments = _exponential_moments(
                likelihood, posterior.laplace.mode[columns], rates[columns]
            )
            orders = np.where(moments == 2, np.inf, moments + 1)
            ratio[columns] = np.maximum(ratio[columns], orders)
    return own, ratio
