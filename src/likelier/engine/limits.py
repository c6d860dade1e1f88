"""The largest models that the engine takes. Anything past these is refused before it is built."""

from likelier.core.errors import LimitError
from likelier.core.spelling import mention

MAX_MODEL_CHARACTERS = 1_000_000
MAX_NESTING = 100  # of brackets, calls and loops
MAX_DIMENSIONS = 20  # of one array
MAX_ITERATIONS = 20_000_000  # of one nest of loops
MAX_ELEMENTS = 250_000_000  # data, nodes, subscripts and partial results, all together
MAX_LEVELS = 200_000  # operations in a `<-` recurrence, which each wait for the one before
MAX_FACTORS = 25_000  # in a factorisation or a full conditional
MAX_MARKOV_STATEMENTS = 2_500  # each of which may name every other node
MAX_DRAW_BYTES = 4 * 2**30


def check_draws(chains: int, draws: int, columns: int) -> None:
    """Refuse a run whose kept draws would not fit in the memory allowed for them."""
    needed = 8 * chains * draws * columns
    if needed > MAX_DRAW_BYTES:
        raise LimitError(
            f"{chains:,} chains of {draws:,} draws of {columns:,} monitored values need "
            f"{needed / 2**30:,.1f} GiB, past the limit of {MAX_DRAW_BYTES // 2**30} GiB: "
            f"name fewer nodes in {mention('monitor')}, or keep fewer {mention('draws')} and "
            f"raise {mention('thin')}"
        )
