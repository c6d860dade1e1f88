"""A mixed model's unknown sds and correlations, and the algebra of its groups' small matrices.

There is a matrix for every group and every draw, so each entry is an array over those, and the
loops run over the entries. That is tens of times faster than NumPy's stacked linear algebra.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaln

from likelier.core.arrays import Floats
from likelier.core.priors import Uniform
from likelier.inference.mixed.model import MixedModel, UnknownSd, partial_shape
from likelier.inference.quasi_monte_carlo import Coordinate

# No different from 0, but with a finite precision.
SMALLEST_SD = 1e-12


@dataclass(frozen=True)
class Spreads:
    """Values of the model's scales, and then of a partial correlation for each of its pairs.

    They are shaped (parameter, point).
    """

    model: MixedModel
    values: Floats

    @staticmethod
    def coordinates(model: MixedModel, sizes: Floats) -> list[Coordinate]:
        """With each scale measured in `sizes`. Their priors leave out `log_correlation_prior`."""
        scales = [Coordinate(x.prior, size) for x, size in zip(model.scales, sizes, strict=False)]
        return scales + [Coordinate(Uniform(-1, 1))] * len(model.pairs)

    def __len__(self) -> int:
        return self.values.shape[1]

    def __getitem__(self, points: slice) -> "Spreads":
        return Spreads(self.model, self.values[:, points])

    def of(self, sd: float | UnknownSd) -> Floats:
        if isinstance(sd, UnknownSd):
            return np.maximum(self.values[self.model.scales.index(sd)], SMALLEST_SD)
        return np.full(len(self), sd)

    @property
    def _partials(self) -> list[tuple[tuple[int, int], Floats]]:
        return list(zip(self.model.pairs, self.values[len(self.model.scales) :], strict=True))

    @property
    def log_correlation_prior(self) -> Floats:
        """The LKJ density over the uniform."""
        total = np.zeros(len(self))
        for (first, _), partial in self._partials:
            shape = partial_shape(self.model.concentration, len(self.model.sds), first)
            total += (shape - 1) * np.log((1 - partial**2) / 4) - betaln(shape, shape)
        return total

    @cached_property
    def _correlation_root(self) -> Floats:
        root = np.eye(len(self.model.sds))[..., None].repeat(len(self), axis=2)
        for (first, second), partial in self._partials:
            root[second, first] = root[second, second] * partial
            root[second, second] *= np.sqrt(1 - partial**2)
        return root

    @cached_property
    def root(self) -> Floats:
        """The lower triangular root of the effects' covariance: (effect, effect, point)."""
        sds = np.reshape([self.of(sd) for sd in self.model.sds], (-1, 1, len(self)))
        return sds * self._correlation_root

    @property
    def correlations(self) -> Floats:
        root = self._correlation_root
        return np.reshape(
            [(root[k] * root[m]).sum(0) for k, m in self.model.pairs], (-1, len(self))
        )


class StandardEffects:
    """Groups' effects are `root @ e`, where e is standard normal before the data.

    A normal likelihood with this `information`, shaped (group, effect, effect), gives e the
    precision L L' = I + root' information root, which is sound even where an sd is 0.
    Vectors are lists with an array, shaped (..., group, point), for each effect.
    """

    def __init__(self, information: Floats, root: Floats) -> None:
        self.each = range(size := len(root))
        # Independent effects have no entries below the diagonal, and those are skipped.
        self.root = {(k, m): root[k, m] for k in self.each for m in self.each if root[k, m].any()}
        self.lower: dict[tuple[int, int], Floats] = {}
        flat = information.reshape(len(information), size * size)
        for k in self.each:
            for m in range(k + 1):
                entry = flat @ (root[:, None, k] * root[:, m]).reshape(size * size, -1)
                for j in range(m):
                    entry -= self.lower[k, j] * self.lower[m, j]
                # The diagonal is held as its reciprocal.
                self.lower[k, m] = (
                    entry * self.lower[m, m] if m < k else 1 / np.sqrt(1 + np.maximum(entry, 0))
                )

    @property
    def log_volume(self) -> Floats | int:
        """Of e's posterior, over that of its prior."""
        return sum(np.log(self.lower[k, k]) for k in self.each)

    def whitened(self, pull: Sequence[Floats] | Floats) -> list[Floats]:
        """L' times e's mean, where the log likelihood has slope `pull` at effects of 0."""
        solved: list[Floats] = []
        for k in self.each:
            entry = sum(self.root[m, k] * pull[m] for m in self.each if (m, k) in self.root)
            for m in range(k):
                entry = entry - self.lower[k, m] * solved[m]
            solved.append(entry * self.lower[k, k])
        return solved

    def place(self, white: Floats) -> Floats:
        """Turns L' e into the effects, in place, and returns e's squared length."""
        for k in reversed(self.each):
            for m in self.each[k + 1 :]:
                white[k] -= self.lower[m, k] * white[m]
            white[k] *= self.lower[k, k]
        length = np.square(white).sum(axis=0)
        for k in reversed(self.each):
            white[k] *= self.root.get((k, k), 0)
            for m in range(k):
                if (k, m) in self.root:
                    white[k] += self.root[k, m] * white[m]
        return length
