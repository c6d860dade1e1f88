"""A progress bar on standard error, for runs that turn out to be long."""

import sys
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    import rich.progress

PATIENCE_SECONDS = 0.7
# An interface with a bar of its own is told each step's title and the share of it that is done.
# It may stop the work by raising KeyboardInterrupt.
WATCHER: ContextVar[Callable[[str, float], None] | None] = ContextVar("watcher", default=None)


class Progress:
    """Stays silent, and imports nothing, unless someone is watching and has had to wait.

    Use it as a context manager, from one thread.
    """

    def __init__(self, title: str, total: float) -> None:
        self._title, self._total, self._done = title, total, 0.0
        watched = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        has_bar = watched and WATCHER.get() is None
        self._due = time.monotonic() + PATIENCE_SECONDS if has_bar else float("inf")
        self._bar: rich.progress.Progress | None = None

    def advance(self, amount: float = 1) -> None:
        self._done += amount
        if watcher := WATCHER.get():
            watcher(self._title, min(self._done / (self._total or 1), 1.0))
        if self._bar is None and time.monotonic() > self._due:
            self._bar = self._start()
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=self._done)

    def _start(self) -> "rich.progress.Progress":
        import rich.console
        import rich.progress

        console = rich.console.Console(stderr=True)
        bar = rich.progress.Progress(console=console, transient=True, redirect_stdout=False)
        bar.add_task(self._title, total=self._total, completed=int(self._done))
        bar.start()
        return bar

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.stop()
