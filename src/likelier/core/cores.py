"""How many threads or processes are worth starting."""

import os
from contextvars import ContextVar

# Whether long runs may start processes unasked. A command says so; a library should not assume it.
OWNS_COMPUTER: ContextVar[bool] = ContextVar("owns_computer", default=False)


def available_cores() -> int:
    """The cores that this process may use, which on a cluster are fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
