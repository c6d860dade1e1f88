"""The same table read under other conditions, for the sensitivity analyses of a review."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from likelier.core.errors import DataError, LikelierError, OptionError
from likelier.core.spelling import mention, spelled
from likelier.data.cells import quoted, text_of, word_key
from likelier.data.conditions import all_of
from likelier.data.layouts.assembly import Item
from likelier.data.options import StudyOptions
from likelier.data.studies import Studies, Subset, Unreadable
from likelier.data.table import DataTable

Reader = Callable[[StudyOptions], list[Item]]

_NAMED = re.compile(r"""([^:="`]+):\s*(\S.*)""")
# With these notes, all the rows together are no analysis: they may be one trial at several times.
_COUNTED_TWICE = {"duplicate-labels", "double-counting"}


def with_subsets(
    items: list[Item], read: Reader, table: DataTable, options: StudyOptions
) -> list[Item]:
    """Each outcome with the studies of `also_where`, and with all that `where` chose among."""
    main = options.where or ()
    named = [_name_and_condition(text, table) for text in options.also_where or ()]
    if len({name for name, _ in named}) < len(named):
        raise OptionError(f"{mention('also_where')} gives one name or condition twice.")
    everything = _by_outcome(_all_rows(read, options)) if main else {}
    narrower = [_by_outcome(_narrowed(read, options, condition)) for _, condition in named]

    def extended(item: Item) -> Item:
        if isinstance(item, Unreadable):
            return item
        subsets = [Subset(all_of(main) if main else "All studies", all_of(main), is_main=True)]
        outcome = word_key(item.outcome or "")
        whole = everything.get(outcome)
        if isinstance(whole, Studies) and _adds_to(whole, item):
            name = "All studies" if len(whole) > len(item) else "All rows"
            subsets.insert(0, Subset(name, "", whole))
        for (name, condition), found in zip(named, narrower, strict=True):
            own = found.get(outcome)
            if isinstance(own, Unreadable):
                return Unreadable(item.outcome, _about_subset(own.error, condition))
            subsets.append(Subset(name, all_of([*main, condition]), own))
        return replace(item, subsets=tuple(subsets)) if len(subsets) > 1 else item

    return [extended(item) for item in items]


def _name_and_condition(text: str, table: DataTable) -> tuple[str, str]:
    """From "Low risk: rob = low". A header may have a colon of its own."""
    text = text_of(text)
    headers = tuple(name.casefold() for name in table.names if ":" in name)
    named = None if text.casefold().startswith(headers) else _NAMED.fullmatch(text)
    return (named[1].strip(), named[2]) if named else (text, text)


def _by_outcome(items: Sequence[Item]) -> dict[str, Item]:
    """An outcome goes by its commonest spelling, which a condition can change."""
    return {word_key(item.outcome or ""): item for item in items}


def _all_rows(read: Reader, options: StudyOptions) -> list[Item]:
    """Nothing, if the rows that the user left out cannot be used: that may be why."""
    try:
        return read(options.replace(where=None))
    except (DataError, OptionError):
        return []


def _narrowed(read: Reader, options: StudyOptions, condition: str) -> list[Item]:
    try:
        return read(options.replace(where=(*(options.where or ()), condition)))
    except (DataError, OptionError) as error:
        raise _about_subset(error, condition) from None


def _adds_to(whole: Studies, part: Studies) -> bool:
    """Whether it holds more data, and counts nobody twice who was not so already."""
    doubts = [[x for x in each.notes if x.code in _COUNTED_TWICE] for each in (whole, part)]
    is_same = len(whole) == len(part) and whole.totals == part.totals
    return not is_same and doubts[0] in ([], doubts[1])


def _about_subset(error: LikelierError, condition: str) -> LikelierError:
    def respelt(option: str, value: object) -> str:
        return mention("also_where" if option == "where" else option, value)

    message = spelled(error.message, respelt)
    if message == error.message:
        message = f"For {mention('also_where')} {quoted(condition)}: {message}"
    option = "also_where" if error.option == "where" else error.option
    return type(error)(message, option=option, candidates=error.candidates)
