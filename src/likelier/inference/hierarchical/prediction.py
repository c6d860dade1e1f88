"""The true value in a study, new or observed, from a grid posterior.

A study's posterior is its own likelihood times the prediction that the other studies make for it.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from likelier.core.arrays import Floats, Ints, middle_value
from likelier.core.logs import HALF_LOG_TWO_PI, log_sum_exp
from likelier.core.marginals import Marginal, Moments, NormalMixtureMarginal
from likelier.core.priors import Flat, Normal
from likelier.inference.hierarchical.likelihoods import NormalLikelihoods
from likelier.inference.hierarchical.marginal_likelihood import cusp_of
from likelier.inference.hierarchical.marginals import (
    EDGE_SHARE,
    TabulatedMarginal,
    from_log_moments,
)
from likelier.inference.hierarchical.posterior import RandomEffectsPosterior
from likelier.inference.hierarchical.unconstrained import Unconstrained
from likelier.inference.quadrature.sinh_grid import SinhGrid, held_range, quantiles, tabulate

# For populations narrower than a column, over which a row's density is nearly a polynomial.
_Z, _weights = hermegauss(4)
_LOG_Z_WEIGHTS = np.log(_weights) - HALF_LOG_TWO_PI

_STEP = 0.14  # of a grid: the longest that usually passes its own check of roughness
_FINEST_SHARED_STEP = 0.025  # a study that needs a finer one is cheaper on a grid of its own
_BATCH = 24  # studies on one grid, to stay in the processor's cache
_CUSP_SCALE = 0.03  # in sds of the narrowest density; a step is then 0.004 of it at a cusp
_NO_SPREAD = 0.01  # in sds of the mean; rows with less differ in shape by under 1e-4
_REACH = 10.0  # sds that a first grid covers; with few events a tail is long
_FAR = 1e4  # a spread at which to see whether its prior falls fast enough for a moment to exist


def new_study_marginal(posterior: RandomEffectsPosterior) -> Marginal:
    """The true value in a further study from the same population."""
    likelihoods, prior = posterior.likelihoods, posterior.mean.prior
    if isinstance(likelihoods, NormalLikelihoods) and isinstance(prior, Normal | Flat):
        # At each spread the mean is then exactly normal, and so is the new value.
        weights, (centres, variances) = posterior.mass.sum(axis=1), posterior.mean_given_spread
        held, sds = weights > 0, np.sqrt(variances + posterior.spreads**2)
        return NormalMixtureMarginal(weights[held], centres[held], sds[held])
    prediction = _Prediction(posterior, None)
    grid, (y,) = prediction.tabulated()
    return prediction.marginal(grid, y)


def study_marginals(posterior: RandomEffectsPosterior) -> list[Marginal | None]:
    """Each study's true value, shrunk towards the others'.

    None stands for a study that could not be integrated, which takes a prior that forbids
    heterogeneity and a study hundreds of standard errors from the rest.
    """
    found: list[Marginal | None] = [None] * len(posterior.studies)
    for prediction, positions, grid, table in _study_tables(posterior):
        for position, y in zip(positions, table, strict=True):
            found[position] = prediction.marginal(grid, y)
    return found


def study_estimates(posterior: RandomEffectsPosterior, level: float) -> Floats:
    """The median, lower and upper limit of each of those, or NaN; many times quicker."""
    found = np.full((len(posterior.studies), 3), np.nan)
    p = np.array([0.5, (1 - level) / 2, (1 + level) / 2])
    for prediction, positions, grid, table in _study_tables(posterior):
        found[positions] = prediction.scale.forward(quantiles(grid, table, p))
    return found


def _study_tables(
    posterior: RandomEffectsPosterior,
) -> Iterator[tuple["_Prediction", Ints, SinhGrid, Floats]]:
    """The studies' log densities. Those that one grid resolves share most of the work."""
    everyone = np.arange(len(posterior.studies))
    whole = _Prediction(posterior, everyone)
    can_share = whole.layout[1] > _FINEST_SHARED_STEP
    sharing = everyone[can_share]
    batches = [sharing[i : i + _BATCH] for i in range(0, sharing.size, _BATCH)]
    for batch in [*batches, *everyone[~can_share, None]]:
        prediction = whole if batch.size == everyone.size else _Prediction(posterior, batch)
        grid, table = prediction.tabulated()
        # Each must integrate to the evidence, which checks all of the work.
        is_right = np.abs(log_sum_exp(table + grid.log_weights) - posterior.log_evidence) < 0.02
        if is_right.any():
            yield prediction, batch[is_right], grid, table[is_right]


def new_study_ratio_moments(posterior: RandomEffectsPosterior) -> Moments:
    """The moments of exp(a new study's value); infinite if the far tail of the prior sets them."""
    spread, orders = posterior.spread, np.array([1.0, 2.0])
    order = orders[:, None, None]
    terms = posterior.log_mass + order * posterior.means
    terms += (order * posterior.spreads[:, None]) ** 2 / 2
    top = terms.max(axis=(1, 2))
    terms = np.exp(np.maximum(terms - top[:, None, None], -100))
    total, edge = terms.sum(axis=(1, 2)), terms[:, :, -1].sum(axis=1)
    if not spread.is_fixed:
        diverges = spread.prior.logpdf(_FAR) + (orders * _FAR) ** 2 / 2 > 1e3
        edge = np.where(diverges, total, np.maximum(edge, terms[:, -1].sum(axis=1)))
    logs = np.log(total) + top - posterior.log_evidence
    return from_log_moments(*np.where(edge > 10 * EDGE_SHARE * total, math.inf, logs).tolist())


@dataclass(frozen=True, eq=False)
class _Prediction:
    """The true values of the studies at `positions`, or with None, of a new study."""

    posterior: RandomEffectsPosterior
    positions: Ints | None

    @property
    def scale(self) -> Unconstrained:
        return self.posterior.likelihoods.scale

    def marginal(self, grid: SinhGrid, y: Floats) -> Marginal:
        held = held_range(y + grid.log_weights)
        free = TabulatedMarginal(grid.x[held], np.maximum(y[held], y.max() - 200))
        return free.transform(self.scale) if self.scale.is_bounded else free

    def tabulated(self) -> tuple[SinhGrid, Floats]:
        (lower, centre, scale, upper), steps = self.layout
        grid = SinhGrid.over(lower, centre, scale, upper, min(steps.min(), _STEP))
        return tabulate(self._log_density, grid, self.scale.limits)

    @cached_property
    def layout(self) -> tuple[tuple[float, float, float, float], Floats]:
        """A grid's ends, centre and scale, and the step in it that each study needs."""
        posterior = self.posterior
        rows = posterior.mass.sum(axis=1) > 1e-5
        centres, variances = (column[None, rows] for column in posterior.bulk_given_spread)
        between = posterior.spreads[rows] ** 2
        if self.positions is None:
            variances = variances + between
        else:
            likelihoods, studies = posterior.likelihoods, self._studies
            own = between / (between + likelihoods.error[studies] ** 2)
            centres = centres + own * (likelihoods.estimate[studies] - centres)
            variances = (1 - own) ** 2 * variances + own * likelihoods.error[studies] ** 2
        centres = self.scale.inverse(centres)
        widths = np.sqrt(variances) / np.exp(self.scale.log_slope(centres))
        widths = np.minimum(widths, 1) if self.scale.is_bounded else widths
        centre = middle_value(centres[np.arange(len(widths)), widths.argmin(axis=1)])
        scale = 3 * middle_value(widths.min(axis=1))
        lower, upper = (centres - _REACH * widths).min(), (centres + _REACH * widths).max()
        if lower < (cusp := cusp_of(posterior.likelihoods, posterior.studies, self.scale)) < upper:
            centre, scale = cusp, _CUSP_SCALE * float(widths.min())
        ends = lower, centre, scale, upper
        return ends, (0.8 * widths / np.hypot(scale, centres - centre)).min(axis=1)

    @property
    def _studies(self) -> Ints:
        return self.posterior.studies[self.positions, None]

    def _log_density(self, x: Floats) -> Floats:
        values = self.scale.forward(x)
        result = self._log_population(values) + self.scale.log_slope(x)
        if self.positions is not None:
            result += self.posterior.likelihoods.log_likelihood(self._studies, values)
        return np.maximum(result, -1e300)

    def _log_population(self, x: Floats) -> Floats:
        """The log density at x of mean + spread·z, from all the other studies: (study, point).

        Where a normal is wider than the columns' spacing, it is summed over them. Where it is not,
        it is the row's density that is smooth, and is averaged over z instead.
        """
        posterior, mean, (used, log_weights) = self.posterior, self.posterior.mean, self._rows
        spreads = posterior.spreads[used, None]
        centres, variances = (column[used, None] for column in posterior.mean_given_spread)
        likeliest = centres + (x - centres) * variances / (variances + spreads**2)
        free = np.clip(mean.inverse(likeliest), *mean.limits)
        is_narrow = spreads < 0.8 * posterior.columns.spacing(free) * np.exp(mean.log_slope(free))

        terms = np.full((len(self._tables), *is_narrow.shape), -np.inf)
        if (rows := np.flatnonzero(is_narrow.any(axis=1))).size:
            terms[:, rows] = self._over_z(x, used[rows])
        if (rows := np.flatnonzero(~is_narrow.all(axis=1))).size:
            wide = self._over_columns(x, used[rows])
            terms[:, rows] = np.where(is_narrow[rows], terms[:, rows], wide)
        return log_sum_exp(terms + log_weights[:, None], axis=1)

    @cached_property
    def _rows(self) -> tuple[Ints, Floats]:
        """Which to sum over, with log weights. One stands for all whose spread is next to none."""
        posterior, spreads = self.posterior, self.posterior.spreads
        rows, log_weights = np.arange(spreads.size), np.zeros(spreads.size)
        count = int(spreads.searchsorted(_NO_SPREAD * posterior.narrowest_width))
        mass = posterior.mass[:count].sum(axis=1)
        if posterior.mean.is_bounded or not mass.any():
            return rows, log_weights
        squares = spreads[:count] ** 2
        typical = np.where(mass > 0, np.abs(squares - mass @ squares / mass.sum()), np.inf).argmin()
        rows[count - 1], log_weights[count - 1] = typical, math.log(mass.sum() / mass[typical])
        return rows[count - 1 :], log_weights[count - 1 :]

    def _over_z(self, x: Floats, rows: Ints) -> Floats:
        mean, spreads = self.posterior.mean, self.posterior.spreads[rows, None]
        shifted = (x + (spreads * _Z)[..., None]).reshape(rows.size, -1)
        points = np.clip(mean.inverse(shifted), *mean.limits)
        heights = self._log_rows(points, rows)
        heights += _LOG_Z_WEIGHTS.repeat(x.size) - mean.log_slope(points)
        return log_sum_exp(heights.reshape(-1, rows.size, _Z.size, x.size), axis=2)

    def _over_columns(self, x: Floats, rows: Ints) -> Floats:
        posterior = self.posterior
        spreads, columns = posterior.spreads[rows, None], posterior.columns
        if self.positions is None and not self.scale.is_bounded:
            log_mass = posterior.log_mass[None, rows]
        else:
            log_mass = self._log_rows(columns.x, rows) + columns.log_weights
        top = np.maximum(log_mass.max(axis=2, keepdims=True), -1e300)
        # An outlying study can lie far out in the kernel's tail. A new study cannot, and for it
        # single precision, which is several times quicker, is plenty.
        kind, lowest = (np.float32, -40) if self.positions is None else (np.float64, -600)
        z = np.minimum(np.abs(x - posterior.means[:, None]) / spreads.min(), 1e18).astype(kind)
        gain = -0.5 * (spreads.min() / spreads[..., None]) ** 2
        kernel = z * z * gain.astype(kind)
        kernel = np.exp(np.maximum(kernel, lowest, out=kernel), out=kernel)
        mass = np.exp(np.maximum(log_mass - top, lowest)).astype(kind)
        sums = (mass.swapaxes(0, 1) @ kernel).swapaxes(0, 1).astype(float)
        with np.errstate(divide="ignore"):
            logs = np.where(sums > np.exp(lowest + 10), np.log(sums), -np.inf)
        return logs + top - np.log(spreads) - HALF_LOG_TWO_PI

    @cached_property
    def _tables(self) -> Floats:
        table = self.posterior.table
        own = 0 if self.positions is None else table.shares[self.positions]
        return table.total[None] - own

    def _log_rows(self, x: Floats, rows: Ints) -> Floats:
        posterior = self.posterior
        heights = posterior.log_rows(self._tables, x, rows)
        if not self.scale.is_bounded:
            return heights
        means, spreads = posterior.mean.forward(x), posterior.spreads[rows, None]
        return heights - posterior.likelihoods.log_share_inside(means, spreads)
