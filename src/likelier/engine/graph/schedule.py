"""The order of evaluation: of definitions by their names, and of rows where one reads another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import ModelError
from likelier.engine import limits
from likelier.engine.graph.buffer import Variable, groups, spread, unspread
from likelier.engine.graph.faults import CycleError, FaultError, TooLargeError
from likelier.engine.graph.ir import Step
from likelier.engine.graph.operations import fold_step
from likelier.engine.graph.ordering import STUCK, levels, needs_first, union
from likelier.engine.graph.scope import Definition, Scope
from likelier.engine.language.syntax import references, right_side

CYCLE_FIX = "A model is a set of definitions, not of steps: give the new value a name of its own."

_UNKNOWN = np.iinfo(np.int32).max


@dataclass(frozen=True)
class Schedule:
    """`circular` holds every name that may lie on a cycle; their elements will tell."""

    order: list[Definition]
    circular: set[str]


def schedule(scope: Scope) -> Schedule:
    """Each definition after those that it reads, as far as names that read each other allow."""
    reads = {definition: _names_read(definition) for definition in scope.definitions}
    writers: dict[str, list[Definition]] = {}
    # x[1] <- 0 before x[t] <- x[t - 1], whichever is written first.
    for definition in sorted(reads, key=lambda definition: definition.name in reads[definition]):
        writers.setdefault(definition.name, []).append(definition)

    def ordered(
        items: Sequence[Definition | str], among: set[Definition]
    ) -> tuple[list[Definition], list[str]]:
        """A definition needs the names that it reads, and a name its writers `among` those."""

        def needs(item: Definition | str) -> Sequence[Definition | str]:
            if isinstance(item, str):
                return [writer for writer in writers.get(item, ()) if writer in among]
            return reads[item]

        order, looped = needs_first(items, needs)
        names = [item if isinstance(item, str) else item.name for item in looped]
        return [item for item in order if isinstance(item, Definition)], names

    order, looped = ordered(scope.definitions, set(reads))
    if not looped:
        return Schedule(order, set())
    # A `~` node has its slots from the start, so only `<-` results need be waited for.
    # A bare name has not even a shape until it is evaluated, so it must be waited for.
    shapeless = {definition for definition in reads if definition.shapeless}
    order, _ = ordered(order, shapeless | {d for d in reads if not d.drawn})
    order, stuck = ordered(order, shapeless)
    if stuck:
        name = stuck[0]
        raise scope.source.error(
            writers[name][0].relation.span,
            f"{name} depends on itself{_through(name, reads, shapeless)}",
            CYCLE_FIX,
        )
    return Schedule(order, _between(looped, reads, writers))


def _names_read(definition: Definition) -> list[str]:
    names = (reference.name for reference in references(*right_side(definition.relation)))
    return [name for name in dict.fromkeys(names) if name not in definition.frame.counters]


def _between(
    looped: list[str], reads: dict[Definition, list[str]], writers: dict[str, list[Definition]]
) -> set[str]:
    """The names that both lead to and follow from a name at which a loop closes."""
    parents = {name: [n for d in own for n in reads[d]] for name, own in writers.items()}
    children: dict[str, list[str]] = {}
    for name, own in parents.items():
        for parent in own:
            children.setdefault(parent, []).append(name)
    above, _ = needs_first(looped, lambda name: parents.get(name, ()))
    below, _ = needs_first(looped, lambda name: children.get(name, ()))
    return set(above) & set(below)


def _through(name: str, reads: dict[Definition, list[str]], among: set[Definition]) -> str:
    others = sorted(_between([name], reads, {d.name: [d] for d in among}) - {name})
    return f", through {', '.join(others[:10])}" if others else ""


def in_levels(steps: Sequence[Step]) -> Iterator[Step]:
    """The steps, split up and reordered so that each reads only what earlier ones write."""
    pieces: list[tuple[int, Step, Ints]] = []
    for step, level in zip(steps, _row_levels(steps), strict=True):
        if len(pieces) + len(union(level)) > limits.MAX_LEVELS:
            raise TooLargeError(f"{limits.MAX_LEVELS:,} operations that each wait for the last")
        pieces += [(level[rows[0]], step, rows) for rows in groups(level)]
    pieces.sort(key=lambda piece: piece[0])
    return (step if len(rows) == len(step) else step.take(rows) for _, step, rows in pieces)


def depths(values: Floats, steps: Sequence[Step]) -> Ints:
    """0 for a fixed slot, and otherwise more than for any input of its row.

    `steps` write the slots that are not fixed. Those that come after their inputs cost one pass.
    """
    depth = np.where(np.isnan(values), np.int32(_UNKNOWN), np.int32(0))
    waiting, deepest = [], 0
    for step in steps:
        each = (depth[unspread(slots)] for slots in step.inputs)
        below = reduce(np.maximum, (d[:, 0] if d.shape[1] == 1 else d.max(axis=1) for d in each))
        highest = int(below.max())
        if highest == _UNKNOWN:
            waiting.append(step)
        else:
            depth[step.out] = below[:, None] + 1
            deepest = max(deepest, highest + 1)
    for step, level in zip(waiting, _row_levels(waiting), strict=True):
        depth[step.out] = deepest + 1 + level[:, None]
    return depth


def _row_levels(steps: Sequence[Step]) -> list[Ints]:
    """For each row of each step, the longest chain of these steps' rows that leads to it."""
    if not steps:
        return []
    ends = np.cumsum([len(step) for step in steps])
    rows = [np.arange(end - len(step), end)[:, None] for step, end in zip(steps, ends, strict=True)]
    low = min(int(step.out.min()) for step in steps) - 1
    high = max(int(step.out.max()) for step in steps) + 1
    writer = np.full(high - low + 1, -1)  # with an entry at each end for every slot outside
    for step, own in zip(steps, rows, strict=True):
        writer[step.out - low] = own
    tails, heads = [np.empty(0, dtype=np.int64)], [np.empty(0, dtype=np.int64)]
    for step, own in zip(steps, rows, strict=True):
        for slots in step.inputs:
            parents = writer.take(unspread(slots) - low, mode="clip")
            if parents.max() >= 0:
                parents = spread(parents, len(step))
                tails.append(parents[parents >= 0])
                heads.append(spread(own, *parents.shape)[parents >= 0])
    level = levels(int(ends[-1]), np.concatenate(tails), np.concatenate(heads))
    if (level == STUCK).any():
        raise CycleError
    return np.split(level, ends[:-1])


class Recurrence:
    """`<-` relations that read results not yet evaluated, such as `s[t] <- s[t - 1] + x[t]`.

    They are evaluated on stand-in slots. Once every stand-in has its relation, the real slots take
    their place, and the steps are split into levels and folded. This holds everything made since a
    moment at which no stand-in was waiting.
    """

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.first_slot, self.first_step = scope.buffer.size, len(scope.buffer.steps)
        self._assigned: list[tuple[Variable, Ints]] = []
        self._replacements: list[tuple[Ints, Ints]] = []

    def assign(self, variable: Variable, elements: Ints, slots: Ints) -> None:
        before = variable.slots[elements]
        if (read := before >= 0).any():
            self._replacements.append((before[read], spread(slots, len(elements))[read]))
            self.scope.stand_ins -= int(read.sum())
        variable.slots[elements] = slots
        self._assigned.append((variable, elements))

    def settle(self) -> None:
        if not self._replacements:
            return
        buffer, real = self.scope.buffer, self._real_slots()
        for variable, elements in self._assigned:
            variable.slots[elements] = self._replaced(variable.slots[elements], real)
        steps = [
            (self._rewired(step, real), kind) for step, kind in buffer.steps[self.first_step :]
        ]
        del buffer.steps[self.first_step :]
        for step in in_levels([step for step, density in steps if not density]):
            try:
                rest = fold_step(buffer.values, step)
            except FaultError as fault:
                raise ModelError(step.span.show(fault.message)) from None
            if rest is not None:
                buffer.steps.append((rest, False))
        buffer.steps += [(step, True) for step, density in steps if density]
        # Nothing reads a stand-in now, but every slot must be either fixed or written by a step.
        for stand_ins, _ in self._replacements:
            buffer.values[stand_ins] = 0.0

    def _real_slots(self) -> Ints:
        """The real slot for each one since the first. A stand-in may stand for another."""
        real = np.arange(self.first_slot, self.scope.buffer.size)
        for stand_ins, slots in self._replacements:
            real[stand_ins - self.first_slot] = slots
        for _ in range(len(real).bit_length()):
            real = self._replaced(real, real)
        if np.isin(real, np.concatenate([pair[0] for pair in self._replacements])).any():
            raise CycleError
        return real

    def _replaced(self, slots: Ints, real: Ints) -> Ints:
        offsets = slots - self.first_slot
        return np.where(offsets < 0, slots, real.take(offsets, mode="clip"))

    def _rewired(self, step: Step, real: Ints) -> Step:
        inputs = [spread(self._replaced(unspread(slots), real), len(step)) for slots in step.inputs]
        count = len(step.args)
        lower, upper = inputs[count:] or (None, None)
        return replace(step, args=tuple(inputs[:count]), lower=lower, upper=upper)
