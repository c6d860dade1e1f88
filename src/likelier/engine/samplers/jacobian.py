"""The coefficients of functions that are linear in some nodes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.engine.graph.ir import Step
from likelier.engine.lowering.linear import pairs
from likelier.engine.lowering.slots import Slots
from likelier.engine.lowering.tracing import reaches, touches

MAX_ENTRIES = 6_000_000


class TooDenseError(Exception):
    """The matrix would cost more than a joint draw is worth."""


class Entries(NamedTuple):
    """Entries of a sparse matrix. Each is a `scale` times whatever its `factor` slot holds."""

    row: Ints
    column: Ints
    scale: Floats
    factor: Ints

    def take(self, chosen: Ints | Bools) -> "Entries":
        return Entries(*(part[chosen] for part in self))  # type: ignore[arg-type]


def joined(parts: list[Entries]) -> Entries:
    return Entries(*map(np.concatenate, zip(*parts, strict=True)))


def spans(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Many ranges end to end: which range each number belongs to, and the numbers."""
    if counts.sum() > MAX_ENTRIES:
        raise TooDenseError
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (starts - counts.cumsum() + counts)[owner]


def is_linear(step: Step, varying: Bools) -> bool:
    match step.op:
        case "sum" | "mean":
            return True
        case "select":
            return not reaches(varying, step.args[0])
        case "divide":
            return not reaches(varying, step.args[1])
        case "linear":
            return not any(
                (touches(varying, a) & touches(varying, b)).any() for a, b in pairs(step)
            )
        case "inprod" | "matmul":
            return not (reaches(varying, step.args[0]) and reaches(varying, step.args[1]))
    return False


class Jacobian:
    """Each slot's derivatives by the nodes. Those that vary are computed by `steps`."""

    def __init__(self, slots: Slots, nodes: Ints, varying: Bools) -> None:
        self._slots, self._varying = slots, varying
        self.one = int(slots.constant(1.0)[0, 0])
        self.steps: list[Step] = []
        size = len(nodes)
        self._entries = Entries(nodes, np.arange(size), np.ones(size), np.full(size, self.one))
        self._start, self._count = np.zeros((2, len(varying)), dtype=np.int64)
        self._start[nodes], self._count[nodes] = np.arange(size), 1

    def of(self, slots: Ints) -> Entries:
        """The derivatives of some slots; `row` is the position among them."""
        owner, chosen = spans(self._start[slots], self._count[slots])
        return self._entries.take(chosen)._replace(row=owner)

    def extend(self, step: Step) -> None:
        """Apply the chain rule to one linear step."""
        edges = [np.broadcast_arrays(*edge) for edge in self._edges(step)]
        out, source, factor = (np.concatenate([e[k].ravel() for e in edges]) for k in range(3))
        order = np.flatnonzero(self._varying[source])
        order = order[np.argsort(out[order], kind="stable")]
        out, source, factor = out[order], source[order], factor[order]
        inner = self.of(source)
        factor = factor[inner.row]
        fixed = self._slots.fixed[factor]
        scale = inner.scale * np.where(fixed, self._slots.values[factor], 1.0)
        factor = self.product(np.where(fixed, self.one, factor), inner.factor, step)
        new = Entries(out[inner.row], inner.column, scale, factor).take(scale != 0)
        made = step.out.ravel()
        first = np.searchsorted(new.row, made)
        self._start[made] = first + len(self._entries.row)
        self._count[made] = np.searchsorted(new.row, made, side="right") - first
        self._entries = joined([self._entries, new])

    def product(self, a: Ints, b: Ints, origin: Step) -> Ints:
        """Slots that hold a times b."""
        result = np.where(a == self.one, b, a)
        both = (a != self.one) & (b != self.one)
        if both.any():
            operands = self._slots.constant(0.0, int(both.sum())), a[both, None], b[both, None]
            result[both] = self._computed("linear", operands, origin)[:, 0]
        return result

    def _computed(self, op: str, args: tuple[Ints, ...], origin: Step) -> Ints:
        out = self._slots.new(len(args[0]))
        self.steps.append(Step(op, out, args, ((),) * len(args), origin.span))
        return out

    def _edges(self, step: Step) -> Iterator[tuple[Ints, Ints, Ints]]:
        """Results, their inputs, and the slots of the derivatives, in shapes that broadcast."""
        slots, out, args = self._slots, step.out, step.args
        match step.op:
            case "sum" | "mean":
                weight = 1.0 if step.op == "sum" else 1 / args[0].shape[1]
                yield out, args[0], slots.constant(weight)
            case "divide":
                one = slots.constant(1.0, len(step))
                yield out, args[0], self._computed("divide", (one, args[1]), step)
            case "linear":
                operands = np.hstack(args)
                partners = [partner for a, b in pairs(step) for partner in (b, a)]
                yield out, operands, np.hstack([slots.constant(1.0, len(step)), *partners])
            case "inprod":
                yield from ((out, args[0], args[1]), (out, args[1], args[0]))
            case "matmul":
                (height, inner), rows = step.shapes[0], len(step)
                left, right = (
                    args[0].reshape(rows, 1, inner, height),
                    args[1].reshape(rows, -1, inner, 1),
                )
                result = out.reshape(rows, -1, 1, height)
                yield from ((result, left, right), (result, right, left))
            case "select":
                choices = args[1].reshape(len(step), -1, out.shape[1])
                count = choices.shape[1]
                numbers = np.tile(
                    slots.constants(np.arange(1.0, count + 1)[:, None]), (len(step), 1)
                )
                chosen = self._computed("equal", (np.repeat(args[0], count, 0), numbers), step)
                yield out[:, None], choices, chosen.reshape(len(step), count, 1)
