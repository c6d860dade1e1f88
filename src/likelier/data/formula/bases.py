"""Polynomials and splines, as R defines them: learnt from the fitted data, then left unchanged."""

from dataclasses import dataclass

import numpy as np

from likelier.core.arrays import Floats


@dataclass(frozen=True)
class Polynomials:
    """Orthonormal polynomials, kept as the coefficients of their three-term recurrence, as R's."""

    centres: tuple[float, ...]
    norms: tuple[float, ...]

    @classmethod
    def learn(cls, x: Floats, subjects: Floats, degree: int) -> "Polynomials":
        basis = cls((), (float(np.sqrt(subjects.sum())),))
        for _ in range(degree):
            centres = (*basis.centres, float(subjects @ (x * basis._all(x)[-1] ** 2)))
            unscaled = cls(centres, (*basis.norms, 1.0))._all(x)[-1]
            basis = cls(centres, (*basis.norms, float(np.sqrt(subjects @ unscaled**2))))
        return basis

    def _all(self, x: Floats) -> list[Floats]:
        columns = [np.zeros_like(x), np.full_like(x, 1 / self.norms[0])]
        for k, centre in enumerate(self.centres):
            raised = (x - centre) * columns[-1] - self.norms[k] * columns[-2]
            columns.append(raised / self.norms[k + 1])
        return columns

    def __call__(self, x: Floats) -> Floats:
        return np.column_stack(self._all(x)[2:])


@dataclass(frozen=True)
class Spline:
    """B-splines without the first, which the intercept stands for.

    A natural spline is cubic, with no curvature at the outer knots and straight beyond them.
    """

    inner: Floats
    low: float
    high: float
    degree: int
    natural: bool

    def __call__(self, x: Floats) -> Floats:
        from scipy.interpolate import BSpline

        order = self.degree + 1
        knots = np.r_[[self.low] * order, self.inner, [self.high] * order]
        basis = BSpline(knots, np.eye(len(knots) - order)[:, 1:], self.degree)
        if not self.natural:
            return basis(x)
        inside = np.clip(x, self.low, self.high)
        columns = basis(inside) + (x - inside)[:, None] * basis(inside, nu=1)
        curvature = basis([self.low, self.high], nu=2)
        return columns @ np.linalg.qr(curvature.T, mode="complete").Q[:, 2:]
