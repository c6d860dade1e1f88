"""What can be asked of a figure. The same options serve a saved figure, `plot` and a report."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from likelier.core.options import Heading, Options, Range, amended, option
from likelier.core.values import NUMBERS, TEXT, ColumnNames, Kind

NO_TITLE = "none"
SORT_KEYS = ("effect", "weight", "name")
DOTS_PER_INCH = 300
OF_DOTS = (".png", ".tiff", ".tif", ".docx")
MM_PER_INCH = 25.4
PAGE_HEIGHT = 240  # millimetres: the text of a journal's page, on A4 or Letter

_PLOTTED, _DRAWN = ("plot",), ("plot", "report")
# The sign that parts a renaming is not the one within a name such as "dose = 1" or "age>=65".
_RENAMINGS = (re.compile(r"(.*?[^\s<>!=])=(.+)", re.S), re.compile(r"(.*\S)\s+=(.+)", re.S))


def renaming(given: str) -> tuple[str, str]:
    """The two names in "OLD=NEW"."""
    for pattern in _RENAMINGS:
        if (found := pattern.fullmatch(given.strip())) and found[2].strip():
            return found[1], found[2].strip()
    raise ValueError


def has_idle_dpi(request: Options) -> bool:
    """Whether none of its files is made of dots. A figure that is not saved yet may become one."""
    asked = request.stated
    suffixes = {Path(asked[name]).suffix.lower() for name in _DRAWN if name in asked}
    return "dpi" in asked and asked.get("plot") != "" and suffixes.isdisjoint(OF_DOTS)


def _labels(given: Any) -> tuple[str, ...]:
    if isinstance(given, Mapping):
        given = [f"{old}={new}" for old, new in given.items()]
    return tuple("=".join(renaming(each)) for each in TEXT.several().read(given))


def _range(given: Any) -> tuple[float, float]:
    low, high = NUMBERS.read(given)
    if low >= high:
        raise ValueError
    return low, high


Title = Annotated[str | None, TEXT._replace(read=lambda text: TEXT.read(text).strip() or NO_TITLE)]
Labels = Annotated[
    str | Sequence[str] | Mapping[str, str] | None,
    Kind("text", _labels, 'a name and its replacement, as in "control=placebo"', "OLD=NEW", True),
]
AxisRange = Annotated[
    str | Sequence[float] | None,
    Kind("numbers", _range, "two numbers, the lower first, as in 0.1,10", "LOW,HIGH"),
]


def _millimetres(help: str, least: int, most: int, **details: Any) -> Any:
    within = Range(least, most, hint="It is in millimetres.")
    return option(help, metavar="MM", within=within, needs=_PLOTTED, **details)


class FigureOptions(Options, heading=Heading.FIGURES):
    """For any figure."""

    title: Title = option(f"The figure's title, or {NO_TITLE}.", needs=_PLOTTED)
    label: Labels = option("Rename an arm, level, outcome or heading.", needs=_PLOTTED)
    width: float | None = _millimetres("Width in millimetres.", 70, 500, usual="what it needs")
    font: str | None = option("An installed font.", usual="Arial", metavar="NAME", needs=_PLOTTED)
    greyscale: bool = option("Use no colour.", False, aliases=("grayscale",), needs=_PLOTTED)
    dpi: int | None = option(
        "Dots per inch in PNG, TIFF and Word.",
        usual=str(DOTS_PER_INCH),
        within=Range(72, 2400),
        needs=_PLOTTED,
    )


class AxisOptions(FigureOptions, heading=Heading.FIGURES):
    """For figures with axes, which a report holds too."""

    x_range: AxisRange = option("Ends of the horizontal axis, in its own units.", needs=_PLOTTED)
    y_range: AxisRange = option("Ends of the vertical axis.", needs=_PLOTTED)
    label = amended(needs=_DRAWN)
    font = amended(needs=_DRAWN)
    greyscale = amended(needs=_DRAWN)
    dpi = amended(needs=_DRAWN)


class ForestOptions(AxisOptions, heading=Heading.FIGURES):
    """For any forest plot."""

    style: Literal["standard", "revman"] | None = option(
        "A forest's look.", usual="standard", needs=_DRAWN
    )
    sort_by: str | None = option(
        f"Order a forest's rows by {', '.join(SORT_KEYS)} or a column of the studies.",
        usual="the file's order",
        metavar="WHAT",
        needs=_DRAWN,
    )
    descending: bool = option("Put the largest first.", False, needs=("sort_by",))
    page_height: float | None = _millimetres(
        "A forest that is taller, in millimetres, breaks into pages.",
        100,
        5000,  # PDF's limit is 200 inches
        usual=str(PAGE_HEIGHT),
    )


class StudyRowOptions(ForestOptions, heading=Heading.FIGURES):
    """For a forest with a row for each study."""

    show_estimates: Literal["observed", "shrunken", "both"] | None = option(
        "Each study's own estimate, its true value given all the studies, or both.",
        usual="both; observed as in RevMan",
        needs=_DRAWN,
    )
    show_columns: ColumnNames = option(
        "Column to print beside each study, such as year. Use commas for several.", needs=_DRAWN
    )
    risk_of_bias: ColumnNames = option(
        "Column of judgements (low, unclear, high), drawn as marks. Use commas for several.",
        needs=_DRAWN,
    )


class StudyForestOptions(StudyRowOptions, heading=Heading.FIGURES):
    """For the forest of a meta-analysis of one effect."""

    show_weights: bool = option("Print each study's percentage weight.", False, needs=_DRAWN)
