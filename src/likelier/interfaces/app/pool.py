"""Worker processes that are kept warm, so that a job starts at once and can always be stopped."""

import asyncio
import json
import sys
import tempfile
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

Relay = Callable[[bytes], Awaitable[None]]

FEWEST, MOST = 2, 6
PATIENCE_SECONDS = 0.5  # with every worker busy, before another is started
GRACE_SECONDS = 2  # for a cancelled job to stop by itself, which spares its worker a new start
LONGEST_LINE = 2**31
_BLANK = b"\n"  # from a worker, that it is free; to a worker, that its job is cancelled


class _Worker:
    """`subject` is what it last analysed, and so can answer again without the work."""

    def __init__(self, process: Any) -> None:
        self.process, self.subject = process, None

    async def relay(self, relay: Relay) -> bool:
        """Its lines until it is free, and whether it lived to be."""
        while (line := await self.process.stdout.readline()).strip():
            await relay(line)
        return bool(line)

    async def kill(self) -> None:
        with suppress(ProcessLookupError):
            self.process.kill()
        await self.process.communicate()


class Pool:
    def __init__(self) -> None:
        self._all: set[_Worker] = set()
        self._free: list[_Worker] = []
        self._starting: set[asyncio.Task[None]] = set()
        self._freed = asyncio.Event()
        self._failed_starts = 0
        self._is_closed = False

    def start(self, more: int = 0) -> None:
        """As many as bring it up to the fewest, or else `more`."""
        present = len(self._all) + len(self._starting)
        for _ in range(0 if self._is_closed else min(max(FEWEST - present, more), MOST - present)):
            self._starting.add(task := asyncio.create_task(self._start_one()))
            task.add_done_callback(self._starting.discard)

    async def close(self) -> None:
        self._is_closed = True
        for task in self._starting:
            task.cancel()
        for worker in self._all:
            with suppress(ProcessLookupError):
                worker.process.kill()
        await asyncio.gather(*self._starting, return_exceptions=True)
        await asyncio.gather(*(worker.process.wait() for worker in self._all))

    async def perform(
        self,
        job: Mapping[str, Any],
        place_files: Callable[[Path], None],
        relay: Relay,
        cancelled: asyncio.Future[Any],
    ) -> None:
        """In a folder of its own, which holds its files for as long as it lasts."""
        with tempfile.TemporaryDirectory(prefix="likelier-job-") as name:
            await asyncio.to_thread(place_files, folder := Path(name).resolve())
            if not (worker := await self._take(job.get("subject"), cancelled)):
                return
            worker.process.stdin.write(json.dumps([str(folder), job]).encode() + b"\n")
            work = asyncio.create_task(worker.relay(relay))
            await asyncio.wait([work, cancelled], return_when=asyncio.FIRST_COMPLETED)
            if not work.done():
                worker.process.stdin.write(_BLANK)
                await asyncio.wait([work], timeout=GRACE_SECONDS)
            if work.done() and work.result():
                self._release(worker)
                return
            work.cancel()
            await asyncio.wait([work])
            await worker.kill()
            self._all.discard(worker)
            self.start()

    async def _take(self, subject: Any, cancelled: asyncio.Future[Any]) -> _Worker | None:
        """None if none is wanted any longer, or if none can be started."""
        failed_before = self._failed_starts
        while not (self._free or cancelled.done() or self._is_closed):
            if self._failed_starts > failed_before and not self._all:
                return None
            self._freed.clear()
            try:
                await asyncio.wait_for(self._freed.wait(), PATIENCE_SECONDS)
            except TimeoutError:
                self.start(more=not self._starting)
        if cancelled.done() or self._is_closed:
            return None
        worker = next((each for each in self._free if each.subject == subject), self._free[0])
        self._free.remove(worker)
        for each in self._all if subject else ():
            if each is worker or each.subject == subject:
                each.subject = subject if each is worker else None
        return worker

    def _release(self, worker: _Worker) -> None:
        self._free.append(worker)
        self._freed.set()

    async def _start_one(self) -> None:
        # With -P nothing is imported from the current folder, where the uploads will be.
        command = [sys.executable, "-P", "-m", f"{__package__}.worker"]
        pipe = asyncio.subprocess.PIPE
        errors = None if sys.stderr else asyncio.subprocess.DEVNULL  # after a double click
        process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, stderr=errors, limit=LONGEST_LINE
        )
        worker = _Worker(process)
        try:
            is_ready = await worker.process.stdout.readline()
        except asyncio.CancelledError:
            await worker.kill()
            raise
        if is_ready:
            self._all.add(worker)
            self._release(worker)
        else:
            await worker.kill()
            self._failed_starts += 1
