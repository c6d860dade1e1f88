"""A process of the pool. It reads a job on each line, and writes a line for each event.

A blank line cancels the job; it writes one whenever it is free. It ends when the server does.
"""

import gc
import json
import os
import queue
import shutil
import signal
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from likelier.core.errors import LikelierError
from likelier.results.progress import WATCHER

PROGRESS_SECONDS = 0.1


class Channel:
    """Its own copies of the pipes, so that no analysis can read or write them as "-"."""

    def __init__(self) -> None:
        self._in, self._out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        nothing = os.open(os.devnull, os.O_RDWR)
        os.dup2(nothing, 0)
        os.dup2(nothing, 1)
        self.jobs: queue.SimpleQueue[tuple[Path, dict[str, Any]]] = queue.SimpleQueue()
        self._is_cancelled, self._next_progress = False, 0.0
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        folder = None
        for line in self._in:
            self._is_cancelled = not line.strip()
            if not self._is_cancelled:
                folder, job = json.loads(line)
                self.jobs.put((Path(folder), job))
        if folder:  # The server was killed, and so could not remove it.
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)

    def send(self, event: str, **details: Any) -> None:
        """A cancelled job stops here, where it leaves nothing half done."""
        if self._is_cancelled:
            raise KeyboardInterrupt
        self.write(json.dumps({"event": event, **details}, allow_nan=False))

    def progress(self, title: str, share: float) -> None:
        if share == 0 or time.monotonic() > self._next_progress:
            self._next_progress = time.monotonic() + PROGRESS_SECONDS
            self.send("progress", title=title, share=share)

    def write(self, line: str = "") -> None:
        with suppress(OSError):  # the server has gone, and `_listen` is about to end this
            self._out.write(line.encode() + b"\n")
            self._out.flush()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server
    channel = Channel()
    # These take a second or two, during which the server may already have ended.
    from likelier.interfaces.app import jobs
    from likelier.interfaces.app.confinement import Confinement

    jobs.warm_up()
    gc.freeze()
    confinement = Confinement()
    WATCHER.set(channel.progress)
    while True:
        channel.write()
        gc.collect()  # while idle: a figure refers to itself
        folder, job = channel.jobs.get()
        with suppress(KeyboardInterrupt):
            try:
                with confinement.within(folder):
                    jobs.perform(job, channel.send)
            except Exception as error:
                jobs.complain(job, _explained(error), channel.send)
            channel.send("done")


def _explained(error: Exception) -> LikelierError:
    if isinstance(error, LikelierError):
        return error
    if isinstance(error, MemoryError):
        return LikelierError("This computer ran out of memory. Close other programs, or ask less.")
    traceback.print_exception(error)
    return LikelierError(f"likelier met a fault of its own, and not of your data: {error!r}")


if __name__ == "__main__":
    main()
