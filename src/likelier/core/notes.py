"""Remarks that travel with a result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """Something the reader should know; `code` is stable, for programs to match on.

    An urgent note says that the numbers cannot be trusted, and is shown before them. `caution`
    is its gist in a few words, for this fit's row in a table of several. One that is
    `for_programs` explains only the JSON, and is not printed.
    """

    code: str
    message: str
    urgent: bool = False
    caution: str = ""
    methods: str = ""  # what a paper must say of it, if it changed the data
    for_programs: bool = False
