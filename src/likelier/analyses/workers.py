"""Runs one function over many items: in this process, on local workers or on a cluster."""

import math
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Self, TypeVar

from likelier.analyses.options import WorkerOptions
from likelier.core.cores import OWNS_COMPUTER, available_cores
from likelier.core.errors import LikelierError, MissingExtraError, OptionError
from likelier.core.spelling import mention
from likelier.results.progress import Progress

if TYPE_CHECKING:
    from concurrent.futures import Executor
    from multiprocessing.connection import Connection

Item = TypeVar("Item")
Answer = TypeVar("Answer")

# Enough batches to keep many workers evenly busy, and few enough that sending them is cheap.
BATCHES, LARGEST_BATCH = 200, 500
CONNECT_SECONDS = 10
# The quickest analyses then take as long as a worker does to start. More would wait for the parent.
OUTCOMES_FOR_A_WORKER, MOST_UNASKED = 300, 8
# Each worker has a core to itself, so further threads in its linear algebra would only compete.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class Workers(WorkerOptions):
    """An executor of the caller's, a number of local processes, or a Dask scheduler's address."""

    def for_outcomes(self, count: int) -> Self:
        """As asked; but a command that was not told shares many outcomes among the cores."""
        if self.stated or not OWNS_COMPUTER.get():
            return self
        worthwhile = min(available_cores(), MOST_UNASKED, count // OUTCOMES_FOR_A_WORKER)
        return self.replace(workers=max(worthwhile, 1))

    def map(
        self, work: Callable[[Item], Answer], items: Sequence[Item], title: str
    ) -> list[Answer]:
        """`work` on each item, in order, under a progress bar. Both must pickle, to travel."""
        with self._open(len(items)) as executor, Progress(title, len(items)) as progress:
            if executor is not None:
                return self._in_batches(executor, work, items, progress)
            answers = []
            for item in items:
                answers.append(work(item))
                progress.advance()
            return answers

    @contextmanager
    def _open(self, items: int) -> Iterator["Executor | None"]:
        if self.scheduler is not None:
            with _cluster(self.scheduler) as executor:
                yield executor
        elif (processes := min(self.workers or 1, items)) > 1:
            with _local_processes(processes) as executor:
                yield executor
        else:
            yield self.executor

    def _in_batches(
        self,
        executor: "Executor",
        work: Callable[[Item], Answer],
        items: Sequence[Item],
        progress: Progress,
    ) -> list[Answer]:
        from concurrent.futures import FIRST_COMPLETED, Future, wait

        size = max(1, min(math.ceil(len(items) / BATCHES), LARGEST_BATCH))
        pending: dict[Future[list[Answer]], int] = {}
        batches: dict[int, list[Answer]] = {}
        try:
            for start in range(0, len(items), size):
                # One opaque callable, or Dask would search the items for the names of its tasks.
                pending[executor.submit(partial(_batch, work, items[start : start + size]))] = start
            while pending:
                # The timeout shows the bar even while a cluster has no worker yet.
                done, _ = wait(pending, timeout=0.5, return_when=FIRST_COMPLETED)
                progress.advance(sum(len(future.result()) for future in done))
                # A cluster keeps a batch, and would redo it if lost, until its future is dropped.
                batches |= {pending.pop(future): future.result() for future in done}
        finally:
            # Closing our own executors ends their work, and loky cannot kill its workers once a
            # future has been cancelled.
            if executor is self.executor:
                for future in pending:
                    future.cancel()
        return [answer for start in sorted(batches) for answer in batches[start]]


def _batch(work: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
    return [work(item) for item in items]


@contextmanager
def _local_processes(count: int) -> Iterator["Executor"]:
    """Loky's workers need no `__main__` guard, and take functions defined in a notebook."""
    from multiprocessing import Pipe

    import loky

    lifeline, held_end = Pipe(duplex=False)
    executor = loky.ProcessPoolExecutor(
        count, initializer=_follow_parent, initargs=(lifeline,), env=_ONE_THREAD
    )
    with lifeline, held_end:
        try:
            with _interrupts_held():
                executor.submit(int)  # starts the workers
            yield executor
        except loky.BrokenProcessPool as error:
            raise LikelierError(
                f"a worker process died, perhaps for want of memory; try fewer {mention('workers')}"
            ) from error
        except BaseException:
            executor.shutdown(kill_workers=True)
            raise
        finally:
            executor.shutdown()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Processes started meanwhile inherit this, so that Ctrl-C cannot break into their imports."""
    if sys.platform == "win32":
        from ctypes import windll

        windll.kernel32.SetConsoleCtrlHandler(None, True)
        release = partial(windll.kernel32.SetConsoleCtrlHandler, None, False)
    else:
        from multiprocessing import resource_tracker

        import loky.backend.resource_tracker

        # Each would otherwise start with the first worker, and let interrupts through as it did.
        resource_tracker.ensure_running()
        loky.backend.resource_tracker.ensure_running()
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        release = partial(signal.pthread_sigmask, signal.SIG_SETMASK, before)
    try:
        yield
    finally:
        release()


def _follow_parent(lifeline: "Connection") -> None:
    """Leave Ctrl-C to the parent, and end when it does, even if it is killed."""

    def exit_when_closed() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_when_closed, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator["Executor"]:
    from concurrent.futures import CancelledError

    try:
        import distributed
    except ImportError:
        raise MissingExtraError.of(mention("scheduler"), "dask") from None
    asked = mention("scheduler", address)
    if not address.strip():
        raise OptionError(f"{asked}: give an address, such as tcp://HOST:8786")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OptionError(
            f"{asked}: no Dask scheduler answers there ({error}). "
            "Give the address that `dask scheduler` printed, such as tcp://HOST:8786"
        ) from None
    with client:
        try:
            yield client.get_executor(pure=False)
        except CancelledError as error:
            raise LikelierError(
                f"{asked}: the scheduler stopped, or cancelled the work; see its log, and run again"
            ) from error
        except distributed.KilledWorker as error:
            raise LikelierError(
                f"{asked}: several workers died on the same batch, perhaps for want "
                "of memory; see their logs"
            ) from error
