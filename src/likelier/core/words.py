"""Lists and counts as they read in a sentence."""

from collections.abc import Sequence


def listed(items: Sequence[str], most: int = 20, separator: str = ", ") -> str:
    """The items one after another, cut short if there are very many."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return separator.join(items[:most]) + more


def plural(count: float, one: str, many: str | None = None) -> str:
    return f"{count:,.0f} {one if count == 1 else many or one + 's'}"


def count_text(count: float) -> str:
    """A count. An effective one, which need not be whole, has a decimal; or two if below 1."""
    return f"{count:,.{0 if round(count, 6) % 1 == 0 else 2 if count < 1 else 1}f}"
