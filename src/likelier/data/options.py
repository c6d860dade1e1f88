"""The keywords that say how a table is to be read. None always means "not given"."""

from collections.abc import Container, Iterable, Sequence
from typing import Literal, TypedDict

Missing = Literal["stop", "drop"]
Level = str | float | bool
ESTIMATE_SCALES = ("or", "rr", "hr", "log-or", "log-rr", "log-hr", "linear")


class FileOptions(TypedDict, total=False):
    """How a file becomes a table."""

    sheet: str | int | None
    decimal: str | None


class TableOptions(FileOptions, total=False):
    """How a table becomes studies. Each is the command-line option of the same name."""

    missing: Missing | None
    analysis: str | Sequence[str] | None
    # Columns that describe a study.
    study: str | None
    outcome: str | None
    subgroup: str | None
    covariates: str | Sequence[str] | None
    # Columns of a row per study.
    events_treatment: str | None
    n_treatment: str | None
    non_events_treatment: str | None
    events_control: str | None
    n_control: str | None
    non_events_control: str | None
    # Columns of single arms, or of a row per arm.
    events: str | None
    n: str | None
    non_events: str | None
    # A row per arm or per patient: two columns, and three levels found in them.
    response: str | Sequence[str] | None
    arm: str | None
    control: Level | None
    treatment: Level | None
    event: Level | None
    # Columns of estimates, and what they hold.
    estimate: str | None
    se: str | None
    variance: str | None
    lower: str | None
    upper: str | None
    ci_level: float | None
    estimate_is: str | None


def flag(keyword: str) -> str:
    """The command-line spelling of a keyword."""
    return "--" + keyword.replace("_", "-")


def several(value: str | Sequence[str] | None, known: Container[str] = ()) -> list[str]:
    """The items of a repeatable option. Commas divide items, unless the whole is `known`."""
    given = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    texts = [str(item) for item in given if item is not None]
    parts = [[text] if text in known else text.split(",") for text in texts]
    return list(dict.fromkeys(item.strip() for part in parts for item in part if item.strip()))
