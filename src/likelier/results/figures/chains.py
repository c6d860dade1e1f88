"""Pictures of Markov chains: traces beside densities, ranks, and autocorrelations."""

import math
from dataclasses import replace

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.diagnostics import autocovariance, chain_diagnostics, mean_ranks
from likelier.core.marginals.draws import blurred
from likelier.results.charts import Axis, Chains
from likelier.results.figures.grid import Cell, Grid, arrange, is_narrow
from likelier.results.figures.shapes import Pen, Stroke, segments
from likelier.results.figures.sheet import Key
from likelier.results.figures.style import GREY, colour_of, dashes_of
from likelier.results.scales import Scale

MOST_PARAMETERS = 12
MOST_KEYS = 8
TRACE_SLICES = 300
RANK_BINS = 20
LAGS = 40
DENSITY_BINS = 256
FEW_VALUES = 30


def chains_grid(chart: Chains, asked: float | None) -> Grid:
    shown = _worst_mixing(chart)
    pairs = [(chart.parameters[i], np.asarray(chart.draws[i], dtype=float)) for i in shown]
    if chart.view == "trace":
        across, columns = arrange(2, asked)
        cells = [c for name, x in pairs for c in (_trace(chart, name, x), _density(name, x))]
    else:
        across, columns = arrange(len(pairs), asked)
        cells = [(_ranks if chart.view == "rank" else _correlations)(*pair) for pair in pairs]
    if 1 < (chains := len(pairs[0][1])) <= MOST_KEYS:
        keys = [Key(f"Chain {c + 1}", _pen(c, chart.view != "trace")) for c in range(chains)]
        cells = [replace(cell, keys=keys) for cell in cells]
    note = ""
    if len(shown) < len(chart.parameters):
        note = (
            f"Shown are the {len(shown)} of {len(chart.parameters):,} parameters "
            "with the fewest effective draws."
        )
    down = 0.85 if chart.view == "trace" or is_narrow(across) else 1.15
    return Grid(cells, across, columns, down, note)


def _worst_mixing(chart: Chains) -> Ints:
    if len(chart.parameters) <= MOST_PARAMETERS:
        return np.arange(len(chart.parameters))
    sizes = chart.ess
    if sizes is None:
        sizes = [float(chain_diagnostics(draws).ess_bulk) for draws in chart.draws]
    sizes = np.array(sizes, dtype=float)
    # Only a constant has a good reason to have no effective sample size.
    for i in np.flatnonzero(np.isnan(sizes)).tolist():
        sizes[i] = math.inf if _is_constant(chart.draws[i]) else 0
    return np.sort(np.argsort(sizes, kind="stable")[:MOST_PARAMETERS])


def _is_constant(draws: Floats) -> bool:
    return bool(draws.min() == draws.max())


def _pen(chain: int, dashed: bool) -> Pen:
    return Pen(colour_of(chain), 0.9, dashes_of(chain) if dashed else ())


def _lines_about(level: float, scale: Scale, x: Floats, ys: Floats) -> list[Stroke]:
    """The level that all chains should keep to, and a line for each."""
    lines = [Stroke(x, y, _pen(chain, dashed=True)) for chain, y in enumerate(ys)]
    return [Stroke(scale.limits, [level, level], Pen(width=0.5)), *lines]


def _trace(chart: Chains, name: str, draws: Floats) -> Cell:
    iterations = chart.start + chart.thin * np.arange(draws.shape[1], dtype=float)
    lines = []
    for chain, values in enumerate(draws):
        kept = _extremes(values)
        lines.append(Stroke(iterations[kept], values[kept], Pen(colour_of(chain), 0.35, (), 0.7)))
    x = Scale.around(Axis("Iteration", whole=True), iterations, margin=0)
    return Cell(x, Scale.around(Axis(""), draws), lines, f"Trace of {name}")


def _extremes(values: Floats) -> Ints:
    """Where each thin slice of a trace is lowest and highest: all of it that the eye could see."""
    step = math.ceil(len(values) / TRACE_SLICES)
    slices = np.pad(values, (0, -len(values) % step), "edge").reshape(-1, step)
    starts = step * np.arange(len(slices))
    return np.unique([starts + slices.argmin(axis=1), starts + slices.argmax(axis=1)])


def _density(name: str, draws: Floats) -> Cell:
    finite = draws[np.isfinite(draws)]
    values, counts = np.unique(finite, return_counts=True)
    if len(values) <= FEW_VALUES:
        return _bars(name, values, counts / draws.size)
    x, heights = _smoothed(draws, finite)
    lines = [Stroke(x, height, _pen(chain, dashed=False)) for chain, height in enumerate(heights)]
    y = Scale(Axis(""), 0, 1.05 * heights.max())
    return Cell(Scale.around(Axis(""), x), y, lines, f"Density of {name}", y_ticks=False)


def _bars(name: str, values: Floats, shares: Floats) -> Cell:
    axis = Axis("", whole=not np.any(values % 1))
    room = np.diff(values).min() / 2 if len(values) > 1 else 0.5
    x = Scale.around(axis, [*(values - room), *(values + room)], margin=0.01)
    bars = segments(values, 0, values, shares, Pen(GREY, 3))
    y = Scale.around(Axis(""), [0, *shares])
    return Cell(x, y, [bars], f"Probability of each value of {name}")


def _smoothed(draws: Floats, finite: Floats) -> tuple[Floats, Floats]:
    """Each chain's kernel density, reflected at the ends so that a bounded one does not sag."""
    least, low, high, most = np.quantile(finite, [0, 0.05, 0.95, 1])
    reach = 1.5 * (high - low) or math.inf
    edges = np.linspace(max(least, low - reach), min(most, high + reach), DENSITY_BINS + 1)
    heights = []
    for chain in draws:
        counts = np.histogram(chain, edges)[0] / len(chain)
        quartiles = np.searchsorted(np.cumsum(counts), [0.25, 0.75])
        bandwidth = 0.9 * np.ptp(quartiles) / 1.34 * len(chain) ** -0.2  # Silverman's, in bins
        heights.append(blurred(counts, max(1.3 * bandwidth, 1)))
    return (edges[1:] + edges[:-1]) / 2, np.array(heights)


def _ranks(name: str, draws: Floats) -> Cell:
    """Each chain's share of the draws in each band of ranks: level when the chains agree."""
    ranks = mean_ranks(draws.reshape(1, -1)).reshape(draws.shape)
    bands = (ranks * RANK_BINS / draws.size).astype(int)
    counts = np.array([np.bincount(chain, minlength=RANK_BINS) for chain in bands])
    used = counts.any(axis=0)  # ties leave bands empty
    shares, even = counts[:, used] / counts[:, used].sum(axis=0), 1 / len(draws)
    middles = (np.flatnonzero(used) + 0.5) / RANK_BINS
    x = Scale(Axis("Rank among all draws (%)", percent=True), 0, 1)
    y = Scale(Axis("Share of draws (%)", percent=True), 0, 1.04 * max(2 * even, shares.max()))
    return Cell(x, y, _lines_about(even, x, middles, shares), _heading(name, draws))


def _correlations(name: str, draws: Floats) -> Cell:
    lags = min(LAGS + 1, draws.shape[1])
    with np.errstate(all="ignore"):
        covariance = autocovariance(draws - draws.mean(axis=1, keepdims=True), lags)
        moving = np.ptp(draws, axis=1, keepdims=True) > 0
        correlation = np.where(moving, covariance / covariance[:, :1], np.nan)
    lowest = np.min(correlation, initial=-0.1, where=np.isfinite(correlation))
    x = Scale(Axis("Lag (kept draws)", whole=True), 0, max(lags - 1, 1))
    y = Scale(Axis("Autocorrelation"), lowest - 0.05, 1.03)
    lines = _lines_about(0, x, np.arange(lags, dtype=float), correlation)
    return Cell(x, y, lines, _heading(name, draws))


def _heading(name: str, draws: Floats) -> str:
    return f"{name} (constant)" if _is_constant(draws) else name
