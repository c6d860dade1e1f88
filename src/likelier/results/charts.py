"""Figures as data: what to show, in plain numbers and text, with nothing on how to draw it.

Values are always on their natural scale: an odds ratio is 0.5 even on a log axis, and a risk is
0.12 even where it is shown as 12%. Text is shown as it stands, never as markup.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal, NamedTuple, Protocol

from likelier.core.arrays import Floats

Numbers = Sequence[float] | Floats

# The pattern of what follows a level in a label such as "race: black (against white)".
AGAINST = r" \(against (?:[^()]|\([^()]*\))+\)"


@dataclass(frozen=True)
class Axis:
    """A scale. With `percent`, values are shown times 100, and `label` names the unit.

    Without `limits` the axis fits its data. `categories` name the positions 0, 1, 2 and so on.
    A `whole` axis has ticks only at whole numbers.
    """

    label: str
    log: bool = False
    percent: bool = False
    limits: tuple[float, float] | None = None
    categories: Sequence[str] = ()
    whole: bool = False

    @classmethod
    def of(cls, label: str, unit: str) -> "Axis":
        """For a quantity reported in one of the units of `results.numbers`."""
        label = f"{label} (%)" if unit == "risk" else label
        return cls(label, log=unit == "ratio", percent=unit in ("risk", "difference"))


@dataclass(frozen=True)
class Appearance:
    """What the user has asked of a chart's printed form. Lengths are in inches."""

    width: float | None = None
    page_height: float | None = None
    font: str | None = None
    greyscale: bool = False
    dpi: int | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Titled:
    """What every chart has: the `name` that `plot` takes, a title, and a caption for reports."""

    name: str
    title: str
    caption: str = ""
    look: Appearance = Appearance()


class Interval(NamedTuple):
    """An estimate and its limits, which may be infinite (or 0 on a log axis)."""

    centre: float
    lower: float
    upper: float


class Judgement(StrEnum):
    """Of a study's risk of bias, in a legend's words."""

    LOW = "Low risk"
    UNCLEAR = "Unclear risk"
    SOME_CONCERNS = "Some concerns"
    MODERATE = "Moderate risk"
    HIGH = "High risk"
    SERIOUS = "Serious risk"
    CRITICAL = "Critical risk"
    UNKNOWN = "No information"


class StudyColumn(NamedTuple):
    """A column of the user's table: for each study its text, and its number or else NaN."""

    name: str
    texts: Sequence[str]
    numbers: Sequence[float]


class ColumnSource(Protocol):
    def __contains__(self, name: str) -> bool: ...

    def find(self, name: str) -> StudyColumn: ...


@dataclass(frozen=True)
class StudyDetails:
    """What else a forest of studies can show, if asked.

    `weights` is a sentence that says what its rows' weights are, if they can be printed. `showing`
    gives the forest again with one of the choices of `estimates`.
    """

    columns: ColumnSource
    weights: str
    estimates: Sequence[str]
    showing: Callable[[str], "Forest"]


@dataclass(frozen=True)
class ForestRow:
    """A line of a forest plot.

    An item is a square on a line, a summary or a subtotal a diamond, a prediction a bar, and a
    heading or a note only text. `observed` is drawn hollow above `estimate`; either is None where
    it does not exist. `cells` go under the forest's `columns`, `after` under its `columns_after`,
    and `bias` under its `bias_domains`. A square's area follows `weight`, in any unit. `study` is
    the row's place among the studies as they were read. In a paired forest, `second` holds the
    intervals and the weight that go on the second axis.
    """

    label: str
    estimate: Interval | None = None
    observed: Interval | None = None
    cells: Sequence[str] = ()
    after: Sequence[str] = ()
    kind: Literal["item", "subtotal", "summary", "prediction", "heading", "note"] = "item"
    weight: float | None = None
    study: int | None = None
    bias: Sequence[Judgement | None] = ()
    second: "ForestRow | None" = None


@dataclass(frozen=True)
class SecondAxis:
    """That of a paired forest, with the headings of its numbers."""

    axis: Axis
    estimate_heading: str
    observed_heading: str = ""


@dataclass(frozen=True, kw_only=True, eq=False)
class Forest(Titled):
    """Intervals on one axis, with text to their left and their numbers printed to their right.

    `sides` say what lies left and right of `null`, the value of no effect. They may say "favours"
    only when the user has said whether the event is wanted. A heading may hold a line break.
    The rows of one that `is_sequence` mean nothing in another order. With a `second` axis it is a
    pair of forests side by side, such as of sensitivity and specificity.
    """

    rows: Sequence[ForestRow]
    axis: Axis
    null: float | None = None
    sides: tuple[str, str] | None = None
    label_heading: str = ""
    columns: Sequence[str] = ()
    columns_after: Sequence[str] = ()
    estimate_heading: str = "Estimate"
    observed_heading: str = "Observed"
    footnote: str = ""
    bias_domains: Sequence[str] = ()
    studies: StudyDetails | None = None
    is_sequence: bool = False
    style: Literal["standard", "revman"] = "standard"
    second: SecondAxis | None = None
    decimals: int | None = None  # of percentages, in place of those that each interval needs

    def by_axis(self) -> list["Forest"]:
        """Itself, and then the second of a pair as a forest of its own."""
        if self.second is None:
            return [self]
        rows = [replace(row.second or ForestRow(""), kind=row.kind) for row in self.rows]
        return [self, replace(self, rows=rows, second=None, **vars(self.second))]


@dataclass(frozen=True, eq=False)
class Density:
    """A density per unit of `x`, also on a log axis, where the drawing converts it.

    A prior is dashed and does not widen the axis. Curves of one `group` share a colour.
    """

    x: Numbers
    density: Numbers
    label: str = ""
    prior: bool = False
    group: str | None = None


@dataclass(frozen=True)
class Area:
    """The part of a panel's first posterior between two values, either of which may be infinite.

    `label` is written on it, and holds the probability: "P(difference > 0) = 91%".
    """

    lower: float
    upper: float
    label: str


@dataclass(frozen=True, eq=False)
class DensityPanel:
    """Densities on one axis."""

    axis: Axis
    curves: Sequence[Density]
    areas: Sequence[Area] = ()
    null: float | None = None
    sides: tuple[str, str] | None = None
    title: str = ""


@dataclass(frozen=True, kw_only=True, eq=False)
class Densities(Titled):
    """Panels of densities. The terminal sketches the first with an area, or else the first."""

    panels: Sequence[DensityPanel]


@dataclass(frozen=True, eq=False)
class Line:
    """A curve, in a band if it has `lower` and `upper`. A guide is thin, grey and dashed."""

    x: Numbers
    y: Numbers
    label: str = ""
    lower: Numbers | None = None
    upper: Numbers | None = None
    guide: bool = False


@dataclass(frozen=True, eq=False)
class Points:
    """Markers, with vertical error bars from `lower` to `upper` and areas that follow `sizes`."""

    x: Numbers
    y: Numbers
    label: str = ""
    lower: Numbers | None = None
    upper: Numbers | None = None
    sizes: Numbers | None = None
    hollow: bool = False


@dataclass(frozen=True, eq=False)
class Region:
    """A pale polygon behind everything else, such as a funnel."""

    x: Numbers
    y: Numbers
    label: str = ""


@dataclass(frozen=True)
class Rule:
    """A reference line across a panel, at a value of the `x` or the `y` axis."""

    axis: Literal["x", "y"]
    value: float
    label: str = ""


@dataclass(frozen=True, eq=False)
class Panel:
    """Layers on two axes; those with a label enter the legend. `downward` puts y = 0 on top."""

    x: Axis
    y: Axis
    layers: Sequence[Line | Points | Region | Rule]
    title: str = ""
    downward: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Panels(Titled):
    """One or more x-y plots."""

    panels: Sequence[Panel]


class Trace(NamedTuple):
    """Points in the ROC plane."""

    sensitivity: Numbers
    specificity: Numbers


@dataclass(frozen=True, eq=False)
class RocSeries:
    """A test or a subgroup. Its regions are outlines, and its studies' areas follow `sizes`."""

    label: str
    summary: Trace
    credible: Trace
    studies: Trace | None = None
    sizes: Numbers = ()
    prediction: Trace | None = None
    curve: Trace | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class RocPlane(Titled):
    """Sensitivity against specificity. `level` is the regions' coverage, in words."""

    layers: Sequence[RocSeries]
    level: str
    x: Axis = Axis("Specificity (%)", percent=True)
    y: Axis = Axis("Sensitivity (%)", percent=True)


@dataclass(frozen=True, kw_only=True, eq=False)
class Chains(Titled):
    """Markov chains: an array shaped (chain, draw) for each of `parameters`.

    `start` is the iteration of the first draw, and `thin` the step from one to the next.
    `ess`, each parameter's bulk effective sample size, saves working it out to find the worst.
    """

    parameters: Sequence[str]
    draws: Sequence[Floats] | Floats
    view: Literal["trace", "rank", "autocorrelation"] = "trace"
    start: int = 1
    thin: int = 1
    ess: Numbers | None = None


@dataclass(frozen=True)
class Node:
    """A node of a graph. `focus` marks the one asked about, and `marked` those in the answer."""

    name: str
    kind: Literal["stochastic", "observed", "deterministic", "constant", "hidden"] = "stochastic"
    mark: Literal["focus", "marked", "exposure", "outcome"] | None = None


@dataclass(frozen=True)
class Plate:
    """Nodes that repeat together. It lists the nodes of the plates within it too."""

    label: str
    nodes: Sequence[str]


@dataclass(frozen=True, kw_only=True, eq=False)
class Digraph(Titled):
    """A directed graph, with edges from parent to child. Loops (x[t-1] to x[t]) are allowed."""

    nodes: Sequence[Node]
    edges: Sequence[tuple[str, str]]
    plates: Sequence[Plate] = ()
    marked_label: str = "Markov blanket"
    causal_edges: Sequence[tuple[str, str]] = ()
    biasing_edges: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True, kw_only=True, eq=False)
class NetworkPlot(Titled):
    """Treatments round a circle, with areas that follow `sizes`, joined by their comparisons.

    `links` is a symmetric matrix of the numbers of studies.
    """

    treatments: Sequence[str]
    sizes: Numbers
    links: Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class HeatMap(Titled):
    """A row of shaded cells for each treatment. A cell's first line is bold.

    `shades` run from -1 to 1, and `sides` say what each sign means.
    """

    treatments: Sequence[str]
    columns: Sequence[str]
    cells: Sequence[Sequence[str]]
    shades: Floats
    sides: tuple[str, str] | None = None
    footnote: str = ""


Chart = Forest | Densities | Panels | RocPlane | Chains | Digraph | NetworkPlot | HeatMap
