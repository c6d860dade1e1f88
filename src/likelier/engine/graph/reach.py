"""The values that a random subscript can take, by interval arithmetic back to its distributions."""

from dataclasses import dataclass

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.engine.graph.buffer import UNMADE, Buffer
from likelier.engine.graph.frames import groups
from likelier.engine.graph.ir import Step
from likelier.engine.graph.ordering import union
from likelier.engine.kernels.catalogue import DISTRIBUTIONS, FUNCTIONS

_TRUTH_VALUED = {
    *("step", "equals", "less", "less_equal", "greater", "greater_equal"),
    *("equal", "not_equal", "and", "or"),
}
_MOST_STEPS_VISITED = 200


@dataclass(frozen=True)
class Reach:
    """For each slot: bounds on its value, and whether every whole number between them can occur.

    `continuous` slots are all but sure not to be whole. Both flags err on the side of False.
    """

    low: Floats
    high: Floats
    exact: Bools
    continuous: Bools

    def fields(self) -> tuple[np.ndarray, ...]:
        return self.low, self.high, self.exact, self.continuous


def reach(buffer: Buffer, slots: Ints) -> Reach:
    with np.errstate(invalid="ignore"):
        return _Walk(buffer).of(slots)


class _Walk:
    def __init__(self, buffer: Buffer) -> None:
        self.buffer = buffer
        self.visits = 0

    def of(self, slots: Ints) -> Reach:
        distinct = union(slots.ravel())
        values = self.buffer.values[distinct]
        free = np.isnan(values)
        low, high = np.where(free, -np.inf, values), np.where(free, np.inf, values)
        found = Reach(low, high, ~free, np.zeros(len(distinct), dtype=bool))
        makers = np.where(free, self.buffer.maker[distinct], UNMADE)
        for members in groups(makers):
            if makers[members[0]] == UNMADE or self.visits >= _MOST_STEPS_VISITED:
                continue
            self.visits += 1
            step, density = self.buffer.made[makers[members[0]]]
            order = np.argsort(step.out[:, 0])
            rows = order[np.searchsorted(step.out[order, 0], distinct[members], "right") - 1]
            makes = step if len(step) == len(rows) == 1 else step.take(rows)
            facts = self._density(makes) if density else self._function(makes)
            for field, fact in zip(found.fields(), facts, strict=True):
                field[members] = fact
        back = distinct.searchsorted(slots)
        return Reach(*(field[back] for field in found.fields()))

    def _density(self, step: Step) -> tuple:
        if not DISTRIBUTIONS[step.op].discrete:
            return -np.inf, np.inf, False, True
        low: Floats | float = 0.0
        high: Floats | float = np.inf
        exact: Bools | bool = step.op in ("dcat", "dbern")
        if step.op == "dcat":
            low, high = 1, step.args[0].shape[1]
        elif step.op == "dbern":
            high = 1
        elif step.op == "dbin":
            size = self.of(step.args[1][:, 0])
            high, exact = size.high, size.exact
        if step.lower is not None and step.upper is not None:
            low = np.maximum(low, np.ceil(self.of(step.lower[:, 0]).low))
            high = np.minimum(high, np.floor(self.of(step.upper[:, 0]).high))
            exact = False
        return low, high, exact, False

    def _function(self, step: Step) -> tuple:
        if step.op in _TRUTH_VALUED:
            return 0, 1, False, False
        if step.op == "dinterval":
            return 0, step.args[1].shape[1], False, False
        chooses = step.op in ("select", "ifelse")
        if not chooses and FUNCTIONS[step.op].jumps:
            return -np.inf, np.inf, False, False
        parts = self.of(np.hstack(step.args[1:] if chooses else step.args))
        low, high = _interval(step.op, parts.low, parts.high)
        shifted = step.op in ("add", "subtract") and (parts.low == parts.high).any(axis=1)
        exact = shifted & parts.exact.all(axis=1)
        return low, high, exact, parts.continuous.any(axis=1)


def _interval(op: str, low: Floats, high: Floats) -> tuple[Floats | float, Floats | float]:
    """Bounds on a result, from those on its arguments, which are the columns."""
    if op in ("add", "sum"):
        ends = low.sum(axis=1), high.sum(axis=1)
    elif op == "subtract":
        ends = low[:, 0] - high[:, 1], high[:, 0] - low[:, 1]
    elif op == "negate":
        ends = -high[:, 0], -low[:, 0]
    elif op == "multiply":
        corners = np.array([a[:, 0] * b[:, 1] for a in (low, high) for b in (low, high)])
        ends = corners.min(axis=0), corners.max(axis=0)
    elif op in ("min", "max"):
        ends = getattr(low, op)(axis=1), getattr(high, op)(axis=1)
    elif op in ("select", "ifelse"):
        ends = low.min(axis=1), high.max(axis=1)
    else:
        return -np.inf, np.inf
    return np.fmax(ends[0], -np.inf), np.fmin(ends[1], np.inf)  # NaN means no bound
