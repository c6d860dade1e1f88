"""Requirements on the values and shapes of arguments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from likelier.core.arrays import Bools, Floats
from likelier.core.errors import ModelError
from likelier.engine.kernels.abi import INTENSITY_TOLERANCE, SYMMETRY_TOLERANCE, rows

Shape = tuple[int, ...]


class ShapeError(ModelError):
    """The shapes of arguments do not fit. The caller adds the place in the model."""


@dataclass(frozen=True)
class Check:
    """A requirement on some of the arguments, by name. A distribution's own value is "x"."""

    names: tuple[str, ...]
    test: Callable[..., Bools | np.bool_]
    requirement: str

    def holds(self, values: Mapping[str, Floats]) -> Bools:
        """Whether each instance meets the requirement, over all of its elements."""
        with np.errstate(all="ignore"):
            met = np.asarray(self.test(*(values[name] for name in self.names)))
        return np.asarray(met.all(axis=tuple(range(1, met.ndim))))


def positive(name: str, meaning: str) -> Check:
    return Check((name,), lambda v: (v > 0) & (v < np.inf), f"{meaning} must be positive")


def non_negative(name: str, meaning: str) -> Check:
    return Check((name,), lambda v: (v >= 0) & (v < np.inf), f"{meaning} must not be negative")


def finite(name: str, meaning: str) -> Check:
    return Check((name,), np.isfinite, f"{meaning} must be finite")


def proportion(name: str, meaning: str) -> Check:
    return Check((name,), lambda v: (v >= 0) & (v <= 1), f"{meaning} must be between 0 and 1")


def count(name: str, meaning: str) -> Check:
    return Check(
        (name,),
        lambda v: (v >= 0) & (v < np.inf) & (v == np.floor(v)),
        f"{meaning} must be a whole number, 0 or more",
    )


def weights(name: str, meaning: str) -> Check:
    return Check(
        (name,),
        lambda w: (rows(w) >= 0).all(axis=1) & (rows(w) > 0).any(axis=1),
        f"{meaning} must not be negative, nor all zero",
    )


def increasing(name: str, meaning: str) -> Check:
    return Check((name,), lambda v: np.diff(rows(v)) > 0, f"{meaning} must be increasing")


def positive_definite(name: str, meaning: str) -> Check:
    return Check((name,), _is_positive_definite, f"{meaning} must be symmetric positive definite")


def _is_positive_definite(batch: Floats) -> Bools:
    matrix = np.nan_to_num(squares(batch), nan=0.0, posinf=0.0, neginf=0.0)
    scale = np.sqrt(np.abs(np.diagonal(matrix, axis1=1, axis2=2)))
    scale[scale == 0] = 1.0
    unit = matrix / (scale[:, :, None] * scale[:, None, :])
    symmetric = (np.abs(unit - unit.swapaxes(1, 2)) <= SYMMETRY_TOLERANCE).all(axis=(1, 2))
    return np.isfinite(rows(batch)).all(axis=1) & symmetric & (np.linalg.eigvalsh(unit)[:, 0] > 0)


def intensities(name: str) -> Check:
    def test(batch: Floats) -> Bools:
        matrix = squares(batch)
        leaving = -np.diagonal(matrix, axis1=1, axis2=2)
        balanced = np.abs(matrix.sum(axis=2)) <= INTENSITY_TOLERANCE * leaving
        return balanced & ((matrix >= 0) | np.eye(matrix.shape[1], dtype=bool)).all(axis=2)

    rule = "each row of intensities must add up to 0, with none negative off the diagonal"
    return Check((name,), test, rule)


def squares(batch: Floats) -> Floats:
    """A batch of square matrices, in which a scalar counts as 1 by 1."""
    return batch if batch.ndim == 3 else batch.reshape(-1, 1, 1)


def describe(shape: Shape) -> str:
    if not shape:
        return "a single number"
    if len(shape) == 1:
        return f"a vector of {shape[0]}"
    return f"a {' by '.join(map(str, shape))} {'matrix' if len(shape) == 2 else 'array'}"


def require_scalar(shape: Shape, name: str) -> None:
    if shape not in ((), (1,)):
        raise ShapeError(f"{name} must be a single number, but is {describe(shape)}")


def vector_length(shape: Shape, name: str) -> int:
    if len(shape) > 1:
        raise ShapeError(f"{name} must be a vector, but is {describe(shape)}")
    return shape[0] if shape else 1


def matrix_side(shape: Shape, name: str) -> int:
    if shape in ((), (1,)):
        return 1
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ShapeError(f"{name} must be a square matrix, but is {describe(shape)}")
    return shape[0]


def dropped(*extents: int) -> Shape:
    """A shape without its extents of 1."""
    return tuple(extent for extent in extents if extent != 1)
