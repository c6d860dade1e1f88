"""Each chain's memory, and running many chains on threads."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.engine.kernels import abi, random
from likelier.engine.kernels.compile import compiled
from likelier.engine.lowering.slots import Slots, with_headroom
from likelier.engine.machine import runtime as r
from likelier.engine.machine.tape import Field, Instruction, Tape, address_of, record

# Counted work. A thread is started only for a job longer than the first turn.
FIRST_TURN, TURN = 400_000, 20_000_000
# Ctrl-C and the progress bar wait for a turn to end. Some kernels take far longer than they count
# for, so the clock cuts turns short. The draws do not depend on where a turn ends.
_TURN_SECONDS = 0.05

_entry = cache(abi.entry)
_NOTHING = np.empty(0, dtype=np.int64)


class Replayed(NamedTuple):
    totals: Floats
    values: Floats
    adjoints: Floats


class Chain:
    def __init__(self, slots: Slots, seed: np.random.SeedSequence) -> None:
        self._slots = slots
        self.generator, self._monitors = map(random.generator, seed.spawn(2))
        self._rng, self.monitor_rng = map(random.pointer, (self.generator, self._monitors))
        self._store = self._memory = np.zeros(r.REGISTERS)
        self._adjoints, self._work = np.zeros(1), np.zeros(1)
        self._size = -1

    @property
    def v(self) -> Floats:
        """The values, by slot. Do not keep it: it moves when slots are added."""
        self.make_room(0)
        return self._memory[r.REGISTERS :]

    @property
    def registers(self) -> Floats:
        return self._memory[: r.REGISTERS]

    def play(self, tape: Tape) -> float:
        self.make_room(tape.scratch)
        return _entry(compiled(r.play))(address_of(tape.code), *self._addresses)

    def execute(self, job: Instruction) -> None:
        self.make_room(job.scratch)
        _entry(job.kernel)(address_of(job.op), *self._addresses)

    def take_turn(self, job: Instruction, budget: int) -> int:
        """Execute a job that has been given this much work, and return how much to give it next."""
        began = time.perf_counter()
        self.execute(job)
        pace = _TURN_SECONDS / max(time.perf_counter() - began, 1e-6)
        return min(max(int(budget * pace), 1), TURN)

    def replay(self, tape: Tape, inputs: Ints, points: Floats, wanted: Ints = _NOTHING) -> Replayed:
        """Run a tape with `inputs` set to each row of `points`. The chain is left as it was."""
        shape = (len(points), len(wanted))
        found = Replayed(np.empty(len(points)), np.empty(shape), np.empty(shape))
        fields: dict[int, Field] = {r.TAPE: tape, r.GIVEN: np.asarray(points, dtype=float)}
        fields |= {r.START: 0, r.STOP: 0, r.INPUTS: inputs, r.INPUT_COUNT: len(inputs)}
        fields |= {r.WANTED: wanted, r.WANTED_COUNT: len(wanted)}
        fields |= {r.TOTALS: found.totals, r.VALUES: found.values, r.ADJOINTS: found.adjoints}
        job = record(r.replay, fields)
        self.make_room(job.scratch)
        saved, budget = self._memory.copy(), FIRST_TURN
        try:
            while (done := job.op[r.STOP]) < len(points):
                count = 1 + int(budget / (tape.cost + 1))
                job.op[r.START], job.op[r.STOP] = done, min(done + count, len(points))
                budget = self.take_turn(job, budget)
        finally:
            self._memory[:] = saved
        return found

    def make_room(self, scratch: int) -> None:
        """Take in any new slots, and have at least this much scratch."""
        if self._size == self._slots.size and scratch <= len(self._work):
            return
        if self._size != self._slots.size:
            self._grow()
        if scratch > len(self._work):
            self._work = np.zeros(scratch + 1024)
        values = address_of(self._memory) + 8 * r.REGISTERS
        self._addresses = values, address_of(self._adjoints), address_of(self._work), self._rng

    def _grow(self) -> None:
        old, size = self._memory, r.REGISTERS + self._slots.size
        if size > len(self._store):
            self._store, self._adjoints = (np.zeros(with_headroom(size)) for _ in range(2))
            self._store[: len(old)] = old
        self._memory, self._size = self._store[:size], self._slots.size
        self._memory[len(old) :] = self._slots.values[len(old) - r.REGISTERS :]


class Run:
    """Iterations of a sweep on every chain, keeping the `kept` slots after every `thin`-th."""

    def __init__(
        self,
        chains: Sequence[Chain],
        sweep: Tape,
        iterations: int,
        kept: Ints | None = None,
        monitor: Tape | None = None,
        thin: int = 1,
    ) -> None:
        self._chains, self._thin = chains, thin
        self._before = [chain.registers[r.DIVERGED] for chain in chains]
        rows, wanted = (0, _NOTHING) if kept is None else (iterations // thin, kept)
        self._out = np.empty((len(chains), rows, len(wanted) + 1))
        shared: dict[int, Field] = {r.SWEEP: sweep, r.MONITOR: monitor or Tape()}
        shared |= {r.THIN: thin, r.TOTAL: iterations}
        shared |= {r.DONE: 0, r.BUDGET: FIRST_TURN, r.KEPT: wanted, r.KEPT_COUNT: len(wanted)}
        self._jobs = [
            record(
                r.advance, shared | {r.MONITOR_RNG: chain.monitor_rng, r.OUT: out if rows else 0}
            )
            for chain, out in zip(chains, self._out, strict=True)
        ]

    @property
    def done(self) -> list[int]:
        return [int(job.op[r.DONE]) for job in self._jobs]

    @property
    def values(self) -> Floats:
        """(chain, draw, slot), as far as every chain has got."""
        return self._out[:, : min(self.done) // self._thin, :-1]

    @property
    def divergences(self) -> Floats:
        """(chain, draw): how many there were since the draw before."""
        counts = self._out[:, : min(self.done) // self._thin, -1]
        return np.diff(counts, axis=1, prepend=np.array(self._before)[:, None])

    def finish(self, threads: int, report: Callable[[float], None] | None = None) -> "Run":
        """Chains take turns, so that all are about as far along if the run is interrupted.

        `report` is told, in this thread, of each advance in the mean number of iterations.
        """
        for chain, job in zip(self._chains, self._jobs, strict=True):
            chain.make_room(job.scratch)
        waiting = deque(zip(self._chains, self._jobs, strict=True))
        stop, helpers, reported = threading.Event(), [], 0.0
        try:
            for turn, _ in enumerate(_turns(waiting, stop)):
                if turn == 0 and self.done[0] < self._jobs[0].op[r.TOTAL]:
                    for _ in range(min(threads, len(self._chains)) - 1):
                        helpers.append(threading.Thread(target=list, args=[_turns(waiting, stop)]))
                        helpers[-1].start()
                if report:
                    reached = sum(self.done) / len(self._chains)
                    report(reached - reported)
                    reported = reached
            for helper in helpers:
                helper.join()
        finally:
            stop.set()
            for helper in helpers:
                helper.join()
        return self


def _turns(waiting: deque[tuple[Chain, Instruction]], stop: threading.Event) -> Iterator[None]:
    while not stop.is_set():
        try:
            chain, job = waiting.popleft()
        except IndexError:
            return
        job.op[r.BUDGET] = chain.take_turn(job, job.op[r.BUDGET])
        if job.op[r.DONE] < job.op[r.TOTAL]:
            waiting.append((chain, job))
        yield
