"""Figures as data: what to show, in plain numbers and text, with nothing on how to draw it.

Values are always on their natural scale: an odds ratio is 0.5 even on a log axis, and a risk is
0.12 even where it is shown as 12%. Text is shown as it stands, never as markup.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from likelier.core.arrays import Floats

Numbers = Sequence[float] | Floats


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


@dataclass(frozen=True, kw_only=True, eq=False)
class Titled:
    """What every chart has: the `name` that `plot` takes, a title, and a caption for reports."""

    name: str
    title: str
    caption: str = ""


class Interval(NamedTuple):
    """An estimate and its limits, which may be infinite (or 0 on a log axis)."""

    centre: float
    lower: float
    upper: float


@dataclass(frozen=True)
class ForestRow:
    """A line of a forest plot.

    An item is a square on a line, a summary a diamond, a prediction a bar, and a heading only
    text. `observed` is drawn hollow above `estimate`; either is None where it does not exist.
    `cells` go under the forest's `columns`, and `after` under its `columns_after`. A square's
    area follows `weight`, in any unit.
    """

    label: str
    estimate: Interval | None = None
    observed: Interval | None = None
    cells: Sequence[str] = ()
    after: Sequence[str] = ()
    kind: Literal["item", "summary", "prediction", "heading"] = "item"
    weight: float | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Forest(Titled):
    """Intervals on one axis, with text to their left and their numbers printed to their right.

    `sides` say what lies left and right of `null`, the value of no effect. They may say "favours"
    only when the user has said whether the event is wanted. A heading may hold a line break.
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
    kind: Literal["stochastic", "observed", "deterministic", "constant"] = "stochastic"
    mark: Literal["focus", "marked"] | None = None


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


Chart = Forest | Densities | Panels | Chains | Digraph
