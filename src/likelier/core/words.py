"""Lists and counts as they read in a sentence."""

import re
from collections.abc import Collection, Iterable, Sequence

_NUMBERED = re.compile(r"\d+(\.\d+)+ ")


def listed(items: Sequence[str], most: int = 20, separator: str = ", ") -> str:
    """The items one after another, cut short if there are very many."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return separator.join(items[:most]) + more


def results_named(names: Collection[str], among: Iterable[str], most: int = 6) -> str:
    """Some of several results. A review's go by their numbers, if those tell them apart."""
    if len(names) > 1 and all(map(_NUMBERED.match, names)):
        numbers = dict.fromkeys(name.partition(" ")[0] for name in names)
        if sum(name.partition(" ")[0] in numbers for name in set(among)) == len(numbers):
            return f"Analyses {listed([*numbers], max(most, 20))}"
    return listed([*names], most, "; ")


def plural(count: float, one: str, many: str | None = None) -> str:
    return f"{count:,.0f} {one if count == 1 else many or one + 's'}"


def count_text(count: float) -> str:
    """A count. An effective one, which need not be whole, has a decimal; or two if below 1."""
    return f"{count:,.{0 if round(count, 6) % 1 == 0 else 2 if count < 1 else 1}f}"
