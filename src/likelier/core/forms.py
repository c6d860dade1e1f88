"""How an analysis is put to somebody who knows their question, and none of our commands."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, NamedTuple

Icon = Literal["curves", "forest", "slope", "network", "target", "steps", "code", "arrows", "list"]


class Sample(NamedTuple):
    """An example to try: options as an analysis file has them, with files named in examples/."""

    title: str
    values: Mapping[str, object]
    further_files: Sequence[str] = ()  # that those files name


@dataclass(frozen=True)
class Form:
    """The `question` in the user's words, and what they should `bring` to have it answered.

    The arguments and the options named `first` are in view, and the rest fold away. `labels`,
    `hints` and `suggestions` are for those that the glossary lacks, or that mean something more
    particular here. `layouts` are what a row of the data can hold, each with the options that name
    its columns, beginning with one that the others lack.

    An input is a file unless it is among the `counts`, typed as events and total, or the `texts`,
    which get an editor and a name for the file. Those among the `tables` may be cells, or any
    file, and an empty grid has the headings given. With `names_files`, a text names further files.
    """

    question: str
    bring: str = ""
    _: KW_ONLY
    icon: Icon = "list"
    for_specialists: bool = False
    samples: Sequence[Sample] = ()
    first: Sequence[str] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    hints: Mapping[str, str] = field(default_factory=dict)  # in place of the option's help
    suggestions: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    unstated: Mapping[str, str] = field(default_factory=dict)  # a default that data can overrule
    layouts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    counts: Mapping[str, str] = field(default_factory=dict)  # with the name of each one's arm
    texts: Mapping[str, str] = field(default_factory=dict)
    tables: Mapping[str, Sequence[str]] = field(default_factory=lambda: {"data": ()})
    formula: str = ""  # the option whose terms can be picked from the columns
    names_files: bool = False
