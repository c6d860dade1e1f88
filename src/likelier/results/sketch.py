"""A chart in a few lines of text, for the terminal. Nothing here imports matplotlib."""

import re
from dataclasses import replace

import numpy as np
from rich.cells import cell_len, set_cell_size

from likelier.core.spelling import mention
from likelier.results.charts import (
    AGAINST,
    Chart,
    Densities,
    DensityPanel,
    Forest,
    ForestRow,
    Interval,
)
from likelier.results.scales import (
    Scale,
    cumulative,
    density_peak,
    density_scale,
    forest_scale,
    placed_density,
)
from likelier.results.terminal import printable

WIDEST = 78
NARROWEST = 36
MOST_ROWS = 45
LABEL_SHARE = 0.38
FOREST_WIDTH = 44
DENSITY_WIDTH = 60
DENSITY_LINES = 3
BLOCKS = " ▁▂▃▄▅▆▇█"
STROKES = {"item": "─■", "subtotal": "━◆", "summary": "━◆", "prediction": "══"}


def sketch(chart: Chart, width: int = WIDEST) -> list[str]:
    """Lines at most `width` columns wide; none for a chart that text cannot show."""
    width = min(width, WIDEST)
    if width < NARROWEST:
        return []
    if isinstance(chart, Forest):
        lines = _forest(chart, width)
    elif isinstance(chart, Densities):
        panel = next((panel for panel in chart.panels if panel.areas), chart.panels[0])
        lines = _density(panel, min(width, DENSITY_WIDTH), width)
    else:
        lines = []
    return [line.rstrip() for line in lines]


def _forest(chart: Forest, width: int) -> list[str]:
    rows, left_out = list(chart.rows), 0
    if len(rows) > MOST_ROWS:
        rows = [row for row in rows if row.kind in ("summary", "prediction")]
        left_out = sum(row.kind == "item" for row in chart.rows)
    if not 0 < len(rows) <= MOST_ROWS:
        return []
    labels, room = [row.label for row in rows], int(LABEL_SHARE * width)
    if max(map(cell_len, labels)) > room:  # what tells rows apart may come after the reference
        labels = [re.sub(AGAINST, "", label) for label in labels]
    labels = [_clipped(label, room) for label in labels]
    indent = max(map(cell_len, labels)) + 2
    shown = [replace(row, observed=None) if row.estimate else row for row in rows]
    scale, columns = forest_scale(replace(chart, rows=shown)), min(width - indent, FOREST_WIDTH)
    lines = [
        label + " " * (indent - cell_len(label)) + _stroke(row, scale, chart.null, columns)
        for row, label in zip(rows, labels, strict=True)
    ]
    lines += _axis(scale, chart.null, chart.sides, indent, columns, width)
    items = [row for row in rows if row.kind == "item"]
    if any(row.estimate for row in items) and any(row.observed for row in items):
        lines.append(_clipped(f"■ {chart.estimate_heading}", width))
    if left_out:
        lines.append(
            _clipped(f"{mention('plot', 'FILE')} draws the other {left_out:,} rows too.", width)
        )
    return lines


def _column(scale: Scale, value: float, columns: int) -> int:
    """The column that holds a value: -1 or `columns` if it is off the axis."""
    share = float(scale.share(value))
    return -1 if share < -1e-9 else columns if share > 1 + 1e-9 else int(share * (columns - 1e-6))


def _stroke(row: ForestRow, scale: Scale, null: float | None, columns: int) -> str:
    cells = dict.fromkeys(range(columns), " ")
    at_null = -1 if null is None else _column(scale, null, columns)
    cells[at_null] = "│"
    interval: Interval | None = row.estimate or row.observed
    if interval and row.kind != "heading" and not np.isnan(interval).any():
        line, mark = tuple(STROKES[row.kind])
        centre, first, last = (_column(scale, value, columns) for value in interval)
        cells |= dict.fromkeys(range(first, last + 1), line)
        if null is not None and first <= at_null <= last:
            # Rounding to a column must not make an interval seem to cross the null, or not to.
            above, below = interval.upper > null, interval.lower < null
            cells[at_null] = {"─": "┼", "━": "┿", "═": "╪"}[line] if above and below else "│"
        if first < 0:
            cells[0] = "←"
        if last >= columns:
            cells[columns - 1] = "→"
        if mark != line:
            cells[centre] = mark
    return "".join(cells[i] for i in range(columns))


def _density(panel: DensityPanel, columns: int, width: int) -> list[str]:
    curve = next((curve for curve in panel.curves if not curve.prior), panel.curves[0])
    alone = DensityPanel(panel.axis, [curve], null=panel.null)
    scale = density_scale(alone)
    x, height = placed_density(scale.axis, curve)
    if x.size < 2 or not density_peak(scale, curve) > 0:
        return []
    masses = np.diff(
        np.interp(np.linspace(scale.low, scale.high, columns + 1), x, cumulative(x, height))
    )
    eighths = np.round(masses / masses.max() * 8 * DENSITY_LINES).astype(int)
    lines = [
        "".join(BLOCKS[step] for step in np.clip(eighths - 8 * line, 0, 8))
        for line in reversed(range(DENSITY_LINES))
    ]
    notes = [area.label for area in panel.areas]
    if len(panel.curves) > 1:
        notes.append(curve.label)
    axis = _axis(scale, panel.null, panel.sides, 0, columns, width)
    return [*lines, *axis, *(_centred(note, columns, width) for note in notes if note)]


def _axis(
    scale: Scale,
    null: float | None,
    sides: tuple[str, str] | None,
    indent: int,
    columns: int,
    width: int,
) -> list[str]:
    rule, numbers = ["─"] * columns, [" "] * columns
    for value, label in scale.ticks(lambda label: (len(label) + 3) / columns):
        at = _column(scale, value, columns)
        start = min(max(at - len(label) // 2, 0), columns - len(label))
        rule[at] = "┬"
        if not "".join(numbers[max(start - 1, 0) : start + len(label) + 1]).strip():
            numbers[start : start + len(label)] = label
    margin, meanings = " " * indent, []
    if null is not None and 0 <= (at := _column(scale, null, columns)) < columns:
        rule[at] = "┼" if rule[at] == "┬" else "┴"
        meanings = _sides(sides, indent + at, width) if sides else []
    label = _centred(scale.axis.label, columns, width - indent)
    return [margin + "".join(rule), margin + "".join(numbers), *meanings, margin + label]


def _sides(sides: tuple[str, str], at: int, columns: int) -> list[str]:
    """Each text on its own side of the null, if it fits there."""
    left, right = f"← {printable(sides[0])} ", f" {printable(sides[1])} →"
    left = left if cell_len(left) <= at else ""
    right = right if cell_len(right) < columns - at else ""
    return [" " * (at - cell_len(left)) + left + " " + right] if left or right else []


def _centred(text: str, columns: int, width: int) -> str:
    text = _clipped(text, width)
    return " " * ((columns - cell_len(text)) // 2) + text


def _clipped(text: str, width: int) -> str:
    text = printable(text)
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"
