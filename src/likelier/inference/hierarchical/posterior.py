"""The posterior of a population's mean and spread, on a grid refined until it is accurate."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import NumericalError
from likelier.core.marginals.grid import interpolation_error
from likelier.core.priors import Prior, confined
from likelier.inference.hierarchical.likelihoods import StudyLikelihoods
from likelier.inference.hierarchical.marginal_likelihood import (
    MarginalLikelihood,
    NormalApproximation,
    cusp_of,
)
from likelier.inference.hierarchical.unconstrained import Unconstrained
from likelier.inference.quadrature.chebyshev import DEPTH
from likelier.inference.quadrature.sinh_grid import SinhGrid, held_range

TOLERANCE = 1e-4  # for probabilities; the log evidence gets 1e-3, and 1e-5 more for each study
ROUGH = 2e-2  # a tolerance for a probability of which only the first digits matter

_FIRST_NODES = 15  # in each row: enough for most posteriors, and doubling keeps them all
_LONG = 8.0  # logits; over a longer range, counts bend too much for so few nodes
_COLUMN_STEP = 0.1  # 0.3 sd at the centre, at which quintics interpolate a normal's tails to 1e-6
_FINEST_COLUMNS = 0.02  # as a share of that step, which makes about as many as are allowed
# Where refinement stops, and the error is reported as it stands. Each is about a second's work.
_MOST_NODES, _MOST_ROWS, _MOST_COLUMNS, _MOST_LEVELS = 500, 600, 3000, 4
_NEGLIGIBLE_ROW = -13.0  # log mass below the heaviest row's: 2e-6, well within the tolerance
# Quantiles of the spread, and of the mean given it, at which the studies' integrals are checked:
# a Latin square, so that each quarter of either has one.
_PROBES = np.array([[0.12, 0.38, 0.62, 0.9], [0.38, 0.9, 0.1, 0.62]])


def integrate(
    likelihoods: StudyLikelihoods,
    prior_mean: Prior,
    prior_spread: Prior,
    studies: Ints | None = None,
    tolerance: float = TOLERANCE,
) -> "RandomEffectsPosterior":
    """The posterior from these studies (by default, all). A point prior fixes its parameter."""
    studies = np.arange(len(likelihoods)) if studies is None else studies
    mean, spread = _mean_of(likelihoods, prior_mean), Unconstrained.of(prior_spread)
    approximation = NormalApproximation.of(likelihoods, studies, mean, spread)
    is_rough = tolerance >= ROUGH
    rows = approximation.spreads(spread, coarseness=2 if is_rough else 1)
    spreads = spread.forward(rows.x)
    has_cusp = math.isfinite(cusp_of(likelihoods, studies, mean))
    is_awkward = has_cusp or (approximation.length > _LONG and not is_rough)
    size = 1 if mean.is_fixed else 2 * _FIRST_NODES - 1 if is_awkward else _FIRST_NODES
    table = MarginalLikelihood.build(
        likelihoods, studies, mean, spreads, approximation.intervals(spreads), size
    )
    return _refined(RandomEffectsPosterior(table, spread, rows, tolerance))


@dataclass(frozen=True, eq=False)
class RandomEffectsPosterior:
    """Probability on a grid whose rows are spreads and whose columns are means."""

    table: MarginalLikelihood
    spread: Unconstrained
    rows: SinhGrid
    tolerance: float
    column_step: float = _COLUMN_STEP
    inherited_error: float | None = None  # of the likelihoods, where a similar fit has measured it
    only_mean: bool = False  # and the evidence are wanted, so the rows need only sum accurately

    def __getstate__(self) -> dict[str, object]:
        """Without the cached grids, which are large and quickly made again."""
        kept = {field.name for field in fields(self)}
        return {name: x for name, x in vars(self).items() if name in kept or isinstance(x, float)}

    def release(self) -> None:
        """Give up the memory of those, and of the studies' own tables."""
        for name in vars(self).keys() - self.__getstate__():
            del vars(self)[name]
        _forget_cached(self.table, self.table.intervals, self.rows, self.likelihoods)

    @property
    def likelihoods(self) -> StudyLikelihoods:
        return self.table.likelihoods

    @property
    def studies(self) -> Ints:
        return self.table.studies

    @property
    def mean(self) -> Unconstrained:
        return self.table.mean

    @cached_property
    def means(self) -> Floats:
        return self.mean.forward(self.columns.x)

    @property
    def spreads(self) -> Floats:
        return self.table.spreads

    @property
    def mass(self) -> Floats:
        """The probability of each node, shaped (row, column)."""
        return self._normalised[0]

    def log_marginal_mass(self, axis: int) -> Floats:
        """The log of `mass`, summed along this axis."""
        with np.errstate(divide="ignore"):
            return np.log(self.mass.sum(axis=axis))

    @property
    def log_evidence(self) -> float:
        return self._normalised[1]

    @property
    def error(self) -> float:
        """The estimated error of any posterior probability."""
        return self.node_error + self.column_error + self.row_error + self.study_error

    def refit(
        self,
        prior_mean: Prior | None = None,
        prior_spread: Prior | None = None,
        *,
        only_mean: bool = False,
        tolerance: float = TOLERANCE,
    ) -> "RandomEffectsPosterior":
        """The same studies under other priors, reusing all that still applies."""
        prior_mean = self.mean.prior if prior_mean is None else prior_mean
        prior_spread = self.spread.prior if prior_spread is None else prior_spread
        mean, spread = _mean_of(self.likelihoods, prior_mean), Unconstrained.of(prior_spread)
        supports = mean.prior.support, prior_spread.support
        if supports == (self.mean.prior.support, self.spread.prior.support):
            table = self.table.under(mean)
            reused = replace(
                self,
                table=table,
                spread=spread,
                inherited_error=self.study_error,
                only_mean=only_mean,
                tolerance=tolerance,
            )
            if prior_spread == self.spread.prior or reused._suits_rows():
                return _refined(reused)
        return integrate(self.likelihoods, prior_mean, prior_spread, self.studies, tolerance)

    def without(self, positions: Ints) -> "RandomEffectsPosterior":
        """The posterior without the studies at these positions, reusing the others' integrals."""
        table = self.table.without(positions)
        return _refined(replace(self, table=table, inherited_error=self.study_error))

    def without_last(self) -> Iterator["RandomEffectsPosterior"]:
        """This, and then with one study fewer each time, down to the first study alone."""
        source = self
        for count in range(self.studies.size, 0, -1):
            if count < 0.7 * source.studies.size:  # the posterior has outgrown these intervals
                priors = self.mean.prior, self.spread.prior
                source = integrate(self.likelihoods, *priors, self.studies[:count])
            fewer = source.without(np.arange(count, source.studies.size))
            if fewer.table.nodes is not source.table.nodes:  # it had to move; so would the next
                source = fewer
            yield fewer

    def without_each(self) -> Iterator["RandomEffectsPosterior"]:
        """Without each study in turn. Where one needs denser rows, the rest share them."""
        whole = self
        for position in range(len(self.studies)):
            rest = whole.without(np.array([position]))
            if rest.rows.step < whole.rows.step:
                whole = whole._denser()
            yield rest

    def log_rows(self, values: Floats, x: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """The unnormalised log density of these rows at x, for the log likelihood in `values`."""
        log_prior = self.mean.log_prior(x) + self._row_prior[rows, None]
        return self.table.interpolate(values, x, rows) + log_prior

    @cached_property
    def columns(self) -> SinhGrid:
        """Dense where the narrowest row that matters has its mass, and wide enough for all."""
        if self.mean.is_fixed:
            return SinhGrid.single()
        centres, widths, log_mass = self._sketch
        narrowest = np.where(log_mass > _NEGLIGIBLE_ROW, widths, np.inf).argmin()
        intervals, held = self.table.intervals, log_mass > -DEPTH - 5
        lower, upper = intervals.lower[held].min(), intervals.upper[held].max()
        centre, scale = centres[narrowest], 3 * widths[narrowest]
        if intervals.centre[narrowest] == self.table.cusp:
            centre, scale = self.table.cusp, intervals.scale[log_mass > _NEGLIGIBLE_ROW].min()
        step = self.column_step
        if len(self._peaks[0]) > 1:  # so that no peak of a mixture falls between two columns
            at, across = self._peaks[:2, self._peaks[2] > _NEGLIGIBLE_ROW]
            step *= max((across / np.hypot(scale, at - centre)).min() * 1.5, _FINEST_COLUMNS)
        return SinhGrid.over(lower, centre, scale, upper, step)

    @cached_property
    def log_mass(self) -> Floats:
        """The log of `mass`, plus the log evidence."""
        return self.log_rows(self.table.total, self.columns.x) + self.columns.log_weights

    @cached_property
    def mean_given_spread(self) -> tuple[Floats, Floats]:
        """The mean's own mean and variance in each row."""
        log_mass, means = np.maximum(self.log_mass, -1e300), self.means
        weights = _exp(log_mass - log_mass.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        centres = weights @ means
        return centres, (weights * (means - centres[:, None]) ** 2).sum(axis=1)

    @cached_property
    def bulk_given_spread(self) -> tuple[Floats, Floats]:
        """The same; but where a long tail sets those, the row's mode and its squared width."""
        if self.mean.is_bounded:
            return self.mean_given_spread
        (centres, variances), (integrands, widths, _) = self.mean_given_spread, self._sketch
        has_tail = variances > (3 * widths) ** 2
        return np.where(has_tail, integrands, centres), np.where(has_tail, widths**2, variances)

    @property
    def narrowest_width(self) -> float:
        """Of the mean's posterior in any row, on its unconstrained scale."""
        return float(self._sketch[1].min())

    @cached_property
    def node_error(self) -> float:
        weights = np.exp(self._sketch[2])
        return float(weights @ self.table.interpolation_errors() / weights.sum())

    @cached_property
    def column_error(self) -> float:
        return _trapezoid_error(self.mass.T)

    @cached_property
    def row_error(self) -> float:
        """Of summing over the rows, or of interpolating between them for the spread's own tails."""
        if self.only_mean:
            return _trapezoid_error(self.mass)
        log_density = self.log_marginal_mass(axis=1) - self.rows.log_weights
        return max(_trapezoid_error(self.mass), interpolation_error(self.rows.x, log_density))

    @cached_property
    def study_error(self) -> float:
        """How far finer integrals within the studies move the log likelihood, at typical points."""
        if self.inherited_error is not None:
            return self.inherited_error
        table = self.table
        if table.likelihoods.has_closed_form:
            return 0.0
        rows = np.searchsorted(self.mass.sum(axis=1).cumsum(), _PROBES[0])
        cumulative = self.mass[rows].cumsum(axis=1)
        columns = (cumulative < _PROBES[1, :, None] * cumulative[:, -1:]).sum(axis=1)
        nearest = np.abs(table.nodes[rows] - self.columns.x[columns, None]).argmin(axis=1)
        means, spreads = (
            self.mean.forward(table.nodes[rows, nearest]),
            self.spreads[rows],
        )
        finer = table.likelihoods.finer_log_marginal(table.studies[:, None], means, spreads)
        errors = table.total[rows, nearest] - finer.sum(axis=0)
        # What is the same at every point moves the evidence, but no probability.
        shift = errors.mean()
        seen = np.abs(errors - shift).mean() + abs(shift) / (10 + len(finer) / 10)
        return float(seen) + self.likelihoods.unseen_error

    @cached_property
    def _row_prior(self) -> Floats:
        return self.spread.log_prior(self.rows.x) + self.rows.log_weights

    @cached_property
    def _peaks(self) -> Floats:
        """The table's, with each log mass relative to the heaviest."""
        peaks = self.table.peaks()
        peaks[2] += self._row_prior
        peaks[2] -= peaks[2].max()
        return peaks

    @cached_property
    def _sketch(self) -> tuple[Floats, Floats, Floats]:
        """Each row's log mass, after the centre and width of its narrowest peak that matters."""
        centres, widths, log_mass = self._peaks
        heaviest = log_mass.max(axis=0)
        matters = log_mass > heaviest + _NEGLIGIBLE_ROW
        narrowest = np.where(matters, widths, np.inf).argmin(axis=0), np.arange(heaviest.size)
        return centres[narrowest], widths[narrowest], heaviest

    @cached_property
    def _normalised(self) -> tuple[Floats, float]:
        top = self.log_mass.max()
        mass = _exp(self.log_mass - top)
        total = mass.sum()
        return mass / total, float(top + np.log(total))

    def _suits_rows(self) -> bool:
        """Whether rows laid out for another prior on the spread hold and resolve the posterior."""
        return self._sketch[2][[0, -1]].max() < -4 and self.row_error < self.tolerance

    def _log_mass_beyond(self) -> float:
        """Of the rows past either end, if they go on falling as the last two do."""
        ends, inner = self._sketch[2][[[0, -1], [1, -2]]]
        return float((2 * ends - inner).max()) if (ends < inner - 1).all() else 0.0

    def _wider(self) -> Self | None:
        """With more rows at whichever end still has mass, if either has and there is room."""
        if self.spread.is_fixed:
            return None
        ends = self._sketch[2][[0, -1]]
        if self.only_mean and self._log_mass_beyond() < math.log(0.01 * self.tolerance):
            return None
        below, above = (2 + int(end + DEPTH) // 5 if end > 4 - DEPTH else 0 for end in ends)
        if not (below or above):
            return None
        lowest, highest = self.spread.limits
        x = self.rows.resized(below, above).x
        below, above = below - (x < lowest).sum(), above - (x > highest).sum()
        if below or above:
            rows = self.rows.resized(int(below), int(above))
            return self._with_rows(rows, below + np.arange(len(self.rows)), self.table)
        if ends.max() > -DEPTH / 2:
            raise NumericalError(
                "The posterior of the heterogeneity is too diffuse to integrate, and may be "
                "improper. Choose a narrower prior for it, such as halfnormal(0.5)."
            )
        return None

    def _denser(self) -> Self:
        """With a row between each two, and without the ends that have no mass."""
        held = held_range(self._sketch[2])
        rows = self.rows.resized(-held.start, held.stop - len(self.rows)).halved()
        denser = self._with_rows(rows, np.arange(0, len(rows), 2), self.table.rows(held))
        return replace(denser, inherited_error=vars(self).get("study_error"))

    def _with_rows(self, rows: SinhGrid, known: Ints, old: MarginalLikelihood) -> Self:
        """On another grid, of which the rows `known` are those of `old`."""
        new = np.setdiff1d(np.arange(len(rows)), known)
        spreads = self.spread.forward(rows.x[new])
        likelihoods, studies = old.likelihoods, old.studies
        approximation = NormalApproximation.of(likelihoods, studies, self.mean, self.spread)
        added = MarginalLikelihood.build(
            likelihoods, studies, self.mean, spreads, approximation.intervals(spreads), old.size
        )
        table = old.joined(added, np.argsort(np.concatenate([known, new])))
        return replace(self, table=table, rows=rows)

    def _improved(self) -> Self | None:
        """The next refinement, or None if none is needed or none is left.

        The four errors share the tolerance. More nodes in every row cost most, so they get most.
        """
        if wider := self._wider():
            return wider
        table, tolerance = self.table, self.tolerance
        can_refine_likelihoods = table.likelihoods.level < _MOST_LEVELS
        if self.node_error > 0.6 * tolerance and table.size < _MOST_NODES:
            # Noise in the likelihoods looks like a want of nodes, and no number of nodes cures it.
            if table.size > 100 * 2**table.likelihoods.level:
                return self._with_finer_likelihoods()
            return replace(self, table=table.with_more_nodes())
        if self.column_error > 0.1 * tolerance and len(self.columns) < _MOST_COLUMNS:
            return replace(self, column_step=self.column_step / 2)
        if self.row_error < tolerance and self.error < tolerance:
            return None
        if self.row_error > 0.15 * tolerance and len(self.rows) < _MOST_ROWS:
            return self._denser()
        if self.study_error > 0.15 * tolerance and can_refine_likelihoods:
            return self._with_finer_likelihoods()
        return None

    def _with_finer_likelihoods(self) -> Self:
        return replace(
            self,
            table=self.table.with_finer_likelihoods(),
            inherited_error=None,
        )


def _mean_of(likelihoods: StudyLikelihoods, prior: Prior) -> Unconstrained:
    """The mean, with its prior cut off where the true values end."""
    return Unconstrained.of(confined(prior, (likelihoods.scale.lower, likelihoods.scale.upper)))


def _forget_cached(*records: Any) -> None:
    for record in records:
        for name in vars(record).keys() - {field.name for field in fields(record)}:
            del vars(record)[name]


def _refined(posterior: RandomEffectsPosterior) -> RandomEffectsPosterior:
    while better := posterior._improved():
        posterior = better
    return posterior


def _exp(x: Floats) -> Floats:
    """With 0 for the many values that would underflow, which is slow."""
    return np.exp(np.maximum(x, -600)) * (x > -600)


def _trapezoid_error(mass: Floats) -> float:
    """The error of summing over the rows, from the changes when every second or fourth is used.

    Each halving of the step gains more than the one before, so the last gain is a safe estimate
    of the next; it is never taken for more than sixteenfold.
    """
    if len(mass) < 4:
        return 0.0
    a, b, c, d = (mass[start::4].sum(axis=0).cumsum() for start in range(4))
    halved, *quartered = np.abs([a - b + c - d, a - c, b - d]).max(axis=1).tolist()
    return halved * min(max(halved / (max(quartered) + 1e-300), 1 / 16), 1)
