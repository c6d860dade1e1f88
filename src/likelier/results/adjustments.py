"""Charts as the figure options ask for them. Data go in and data come out; nothing here draws."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from likelier.core.errors import DataError, OptionError
from likelier.core.options import Options, either
from likelier.core.spelling import mention
from likelier.results.charts import (
    Appearance,
    Axis,
    Chart,
    Densities,
    Forest,
    ForestRow,
    Judgement,
    Panels,
    RocPlane,
    StudyDetails,
    Titled,
)
from likelier.results.figure_options import (
    MM_PER_INCH,
    NO_TITLE,
    SORT_KEYS,
    StudyForestOptions,
)
from likelier.results.renaming import Renamer
from likelier.results.report.contents import Article, Page
from likelier.results.scales import forest_scale

# These say what one figure is to be, and would be wrong for the many in a report.
OF_THE_PLOT = ("title", "x_range", "y_range", "width", "page_height")

_OF_STUDIES = "a meta-analysis's forest of its studies"
_MEANT_FOR = {
    "x_range": "a horizontal axis of estimates or other numbers",
    "y_range": "a plot of one number against another",
    "style": "a forest plot",
    "page_height": "a forest plot",
    "sort_by": "a forest plot that is not cumulative (and, unless it is by effect or name, that "
    "has a row for each study)",
    **dict.fromkeys(["show_columns", "risk_of_bias"], _OF_STUDIES),
    "show_weights": f"{_OF_STUDIES} on one axis",
    "show_estimates": f"{_OF_STUDIES} (shrunken ones need heterogeneity)",
}
_REVMAN_WORDS = {"Overall": "Total", "New study": "Prediction interval"}
_REVMAN_RATIOS = (2, 5, 10, 20, 50, 100)  # the usual ends of its axis
# RevMan's own tool, RoB 2 and ROBINS-I; old RevMan files answer whether the risk is low.
_JUDGEMENTS = {
    Judgement.LOW: ("low", "l", "+", "yes"),
    Judgement.UNCLEAR: ("unclear", "u", "?"),
    Judgement.SOME_CONCERNS: ("some concerns", "some concern", "some"),
    Judgement.MODERATE: ("moderate",),
    Judgement.HIGH: ("high", "h", "-", "−", "–", "no"),
    Judgement.SERIOUS: ("serious",),
    Judgement.CRITICAL: ("critical", "very high"),
    Judgement.UNKNOWN: ("no information", "ni"),
}


class Adjuster:
    """Applies one run's options to its charts, and remembers which found something to do.

    `names` are the user's own, such as outcomes and studies: see `Renamer`.
    """

    def __init__(self, request: Options, names: Iterable[str] = ()) -> None:
        self.options = options = StudyForestOptions.of(request.stated)
        self.renamer = Renamer(options.stated.get("label", ()), names)
        self.used: set[str] = set()

    def figure(self, chart: Chart) -> Chart:
        """The one chart that is plotted."""
        options, asked = self.options, self.options.stated
        chart = self._adjusted(chart, {n: asked[n] for n in ("x_range", "y_range") if n in asked})
        title = chart.title if options.title is None else options.title
        width, height = (mm and mm / MM_PER_INCH for mm in (options.width, options.page_height))
        self.used |= {"title", "width", *(["page_height"] if isinstance(chart, Forest) else [])}
        self._refuse([name for name in OF_THE_PLOT if name in asked], self.used)
        look = replace(chart.look, width=width, page_height=height)
        return replace(chart, title="" if options.title == NO_TITLE else title, look=look)

    def page(self, page: Page) -> Page:
        """Every chart of a report."""

        def adjusted(item: Any) -> Any:
            return self._adjusted(item, {}) if isinstance(item, Titled) else item

        def article(own: Article) -> Article:
            parts = [replace(part, content=list(map(adjusted, part.content))) for part in own.parts]
            return replace(own, parts=parts)

        if not self.options.stated:
            return page
        return replace(page, main=article(page.main), further=list(map(article, page.further)))

    @classmethod
    def refuse_idle(cls, adjusters: Sequence["Adjuster"]) -> None:
        """Stop at an option or a renaming that did nothing in any of their charts."""
        used = {*OF_THE_PLOT, *(name for each in adjusters for name in each.used)}
        cls._refuse([name for each in adjusters for name in each.options.stated], used)
        Renamer.refuse_idle([each.renamer for each in adjusters])

    @staticmethod
    def _refuse(asked: Iterable[str], used: set[str]) -> None:
        for name in (name for name in asked if name not in used | {"descending"}):
            raise OptionError(
                f"{mention(name)} is for {_MEANT_FOR.get(name, 'a figure')}, and none is drawn "
                f"here. Leave it out, or choose another {mention('figure')}."
            )

    def _adjusted(self, chart: Any, ranges: dict[str, tuple[float, float]]) -> Any:
        options = self.options
        if isinstance(chart, Forest):
            chart = self._forest(chart)
        for name, ends in ranges.items():
            if (ranged := _with_range(chart, name, ends)) is not None:
                chart = ranged
                self.used.add(name)
        self.used |= {"label", "font", "greyscale", "dpi"}
        look = Appearance(font=options.font, greyscale=options.greyscale, dpi=options.dpi)
        return replace(self.renamer.chart(chart), look=look)

    def _forest(self, chart: Forest) -> Forest:
        options, is_revman = self.options, self.options.style == "revman"
        if studies := chart.studies:
            shown = options.show_estimates or ("observed" if is_revman else None)
            if shown and shown in studies.estimates:
                chart = studies.showing(shown)
                self.used.add("show_estimates")
            if names := _column_names(options.show_columns, studies):
                chart = _with_columns(chart, studies, names)
            if studies.weights and (options.show_weights or is_revman):
                chart = _with_weights(chart, studies)
                self.used.add("show_weights")
            if names := _column_names(options.risk_of_bias, studies):
                chart = _with_judgements(chart, studies, names)
            self.used |= {"show_columns", "risk_of_bias"}
        if options.sort_by and (key := _sort_key(chart, options.sort_by)):
            chart = replace(chart, rows=_sorted(chart.rows, key, options.descending))
            self.used.add("sort_by")
        self.used.add("style")
        return _as_in_revman(chart) if is_revman else chart


def _with_range(chart: Any, option: str, ends: tuple[float, float]) -> Any:
    """The chart with these ends to its axis, or None if it has no such axis.

    Of several plots, it is for those that share the axis of the effect, or else of the first.
    """

    def ranged(axis: Axis) -> Axis:
        if axis.log and ends[0] <= 0:
            raise OptionError(
                f"{mention(option)} must lie above 0, as in 0.1,10: {axis.label!r} is on a "
                "logarithmic scale."
            )
        unit = 100 if axis.percent else 1
        return replace(axis, limits=(ends[0] / unit, ends[1] / unit))

    if isinstance(chart, RocPlane):
        moved: dict[str, Any] = {option[0]: ranged(getattr(chart, option[0]))}
        return replace(chart, **moved)
    side = {Panels: option[0], Densities: "axis", Forest: "axis"}.get(type(chart))
    if side is None or (side == "axis" and option == "y_range"):
        return None
    if isinstance(chart, Forest):
        second = chart.second and replace(chart.second, axis=ranged(chart.second.axis))
        return replace(chart, axis=ranged(chart.axis), second=second)
    panels: Sequence[Any] = chart.panels
    in_turn = sorted(panels, key=lambda panel: getattr(panel, "null", None) is None)
    axes = (getattr(panel, side) for panel in in_turn)
    if (first := next((axis for axis in axes if not axis.categories), None)) is None:
        return None
    changed = {side: ranged(first)}
    return replace(
        chart, panels=[replace(p, **changed) if getattr(p, side) == first else p for p in panels]
    )


def _column_names(given: Sequence[str] | None, studies: StudyDetails) -> list[str]:
    """Commas divide names, unless the whole is the name of a column."""
    parts = ([text] if text in studies.columns else text.split(",") for text in given or ())
    return list(dict.fromkeys(name.strip() for part in parts for name in part if name.strip()))


def _with_columns(chart: Forest, studies: StudyDetails, names: Sequence[str]) -> Forest:
    """They come straight after each study's name."""
    columns = [studies.columns.find(name) for name in names]

    def cells(row: ForestRow) -> list[str]:
        return ["" if row.study is None else column.texts[row.study] for column in columns]

    headings = [c.name.capitalize() if c.name.islower() else c.name for c in columns]
    rows = [replace(row, cells=[*cells(row), *row.cells]) for row in chart.rows]
    return replace(chart, columns=[*headings, *chart.columns], rows=rows)


def percentages(weights: Sequence[float], decimals: int) -> list[float]:
    """Shares that add up to 100 as printed, by the method of the largest remainder."""
    steps = 100 * 10**decimals
    exact = steps * np.asarray(weights) / math.fsum(weights)
    whole = np.floor(exact)
    whole[np.argsort(whole - exact, kind="stable")[: round(steps - whole.sum())]] += 1
    return list((whole / 10**decimals).tolist())


def _with_weights(chart: Forest, studies: StudyDetails) -> Forest:
    weights = [row.weight or 0.0 for row in chart.rows if row.kind == "item"]
    if not any(weights):
        return replace(chart, footnote=f"{chart.footnote} No study has a weight.".strip())
    decimals = 1 if len(weights) <= 50 else 2
    shares, subtotal, rows = iter(percentages(weights, decimals)), 0.0, []
    overall = next(row for row in chart.rows if row.kind == "summary")
    for row in chart.rows:
        share = next(shares) if row.kind == "item" else None
        subtotal = 0.0 if row.kind == "heading" else subtotal + (share or 0.0)
        share = subtotal if row.kind == "subtotal" else 100.0 if row is overall else share
        cells = [*row.cells, *[""] * (len(chart.columns) - len(row.cells))]
        rows.append(
            row if share is None else replace(row, cells=[*cells, f"{share:.{decimals}f}%"])
        )
    footnote = f"{chart.footnote} {studies.weights}".strip()
    return replace(chart, rows=rows, columns=[*chart.columns, "Weight"], footnote=footnote)


def _with_judgements(chart: Forest, studies: StudyDetails, names: Sequence[str]) -> Forest:
    columns = [studies.columns.find(name) for name in names]
    meanings = {word: each for each, words in _JUDGEMENTS.items() for word in words}

    def judgement(study: str, column: str, text: str) -> Judgement | None:
        word = re.sub(r"\s*\b(risk( of bias)?)$", "", " ".join(text.casefold().split()))
        if text and word not in meanings:
            known = [words[0] for words in _JUDGEMENTS.values()]
            raise DataError(
                f"{mention('risk_of_bias')}: column {column!r} says {text!r} for {study}. "
                f"It may say {either(known)}, or be blank.",
                candidates=known,
            )
        return meanings.get(word)

    rows = [
        row
        if row.study is None
        else replace(row, bias=[judgement(row.label, c.name, c.texts[row.study]) for c in columns])
        for row in chart.rows
    ]
    return replace(chart, rows=rows, bias_domains=[column.name for column in columns])


def _sort_key(chart: Forest, by: str) -> Callable[[ForestRow], Any] | None:
    """Gives None for a row that has no such value. There is no key if the chart has none."""

    def effect(row: ForestRow) -> float | None:
        interval = (row.observed or row.estimate) if chart.studies else row.estimate
        return interval.centre if interval else None

    keys = dict(zip(SORT_KEYS, (effect, _weight, _name), strict=True))
    if chart.is_sequence or (by.casefold() not in ("effect", "name") and not chart.studies):
        return None
    if by.casefold() in keys:
        return keys[by.casefold()]
    assert chart.studies
    column = chart.studies.columns.find(by)
    is_numeric = not all(map(math.isnan, column.numbers))

    def own(row: ForestRow) -> Any:
        assert row.study is not None
        text, number = column.texts[row.study], column.numbers[row.study]
        if is_numeric:
            return None if math.isnan(number) else number
        return _natural(text) if text else None

    return own


def _weight(row: ForestRow) -> Any:
    return row.weight


def _name(row: ForestRow) -> Any:
    return _natural(row.label)


def _natural(text: str) -> list[Any]:
    """Alphabetical, but with "Trial 9" before "Trial 10"."""
    parts = re.split(r"(\d+(?:\.\d+)?)", text.casefold())
    return [float(part) if i % 2 else part for i, part in enumerate(parts)]


def _sorted(
    rows: Sequence[ForestRow], key: Callable[[ForestRow], Any], descending: bool
) -> list[ForestRow]:
    """Within each run of items, so that each stays in its subgroup. Those with no key come last."""
    ordered = []
    for kind, run in groupby(rows, lambda row: row.kind):
        group = list(run)
        keyed = [row for row in group if kind == "item" and key(row) is not None]
        ordered += sorted(keyed, key=key, reverse=descending)
        ordered += [row for row in group if kind != "item" or key(row) is None]
    return ordered


def _as_in_revman(chart: Forest) -> Forest:
    """With its words, and an axis that has no effect in the middle."""
    axis = chart.axis
    if chart.null is not None:
        low, high = forest_scale(chart).limits
        if axis.log:
            centres = [row.estimate.centre for row in chart.rows if row.estimate]
            furthest = max((abs(math.log10(c)) for c in centres if 0 < c < math.inf), default=0)
            ends = [*_REVMAN_RATIOS, 10.0 ** min(math.ceil(furthest), 300)]
            reach = next((end for end in ends if end >= max(high, 1 / low)), max(ends))
            axis = replace(axis, limits=(1 / reach, reach))
        else:
            reach = max(high - chart.null, chart.null - low)
            axis = replace(axis, limits=(chart.null - reach, chart.null + reach))
    rows = [
        replace(row, label=_REVMAN_WORDS.get(row.label, row.label))
        if row.kind in ("summary", "prediction")
        else row
        for row in chart.rows
    ]
    heading = "Study or subgroup" if chart.studies else chart.label_heading
    return replace(chart, rows=rows, axis=axis, label_heading=heading, style="revman")
