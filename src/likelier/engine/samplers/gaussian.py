"""Exact joint draws of normal nodes that enter normal children linearly: block Gibbs sampling."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.engine.graph.ir import Step
from likelier.engine.lowering.rewriting import pairs
from likelier.engine.lowering.slots import Slots, reaches, touches
from likelier.engine.lowering.system import Blanket, System, flat
from likelier.engine.lowering.terms import Term
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Instruction, Update, record
from likelier.engine.samplers.steps import conjugate as kernels

MAX_ENTRIES = 6_000_000

NORMAL = ("dnorm", "dmnorm")
# Nodes in a block, and products in its factorisation. Past these, or the entries above, finding
# the pattern takes seconds and each draw tens of milliseconds.
MAX_BLOCK = 200_000
MAX_OPERATIONS = 20_000_000
# Products worked out afresh for each draw, per operand of the density. In a recurrence with an
# unknown coefficient they grow as the cube of its length, and slicing is cheaper.
_MOST_PRODUCTS = 30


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

    def __init__(self, slots: Slots, nodes: Ints, blanket: Blanket) -> None:
        self._slots, self._varying = slots, varying = slots, blanket.varying
        steps = *blanket.functions, *blanket.terms
        self._room = _MOST_PRODUCTS * sum(each.size for step in steps for each in step.inputs)
        self.one = int(slots.constant(1.0)[0, 0])
        self.steps: list[Step] = []
        self._indicators: dict[tuple[bytes, int], Ints] = {}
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
        """Slots that hold a times b. Each different product is worked out once."""
        result = np.where(a == self.one, b, a)
        both = (a != self.one) & (b != self.one)
        if both.any():
            both &= (a != b) | (self._subscripts(a) < 0)
        if both.any():
            size = self._slots.size
            keys = np.minimum(a, b)[both] * size + np.maximum(a, b)[both]
            keys, kind = np.unique(keys, return_inverse=True)
            operands = self._slots.constant(0.0, len(keys)), *np.divmod(keys[:, None], size)
            result[both] = self._computed("linear", operands, origin)[kind, 0]
        return result

    def exclusive(self, a: Ints, b: Ints) -> Bools:
        """Whether they indicate different values of one subscript, so that their product is 0."""
        subscripts = self._subscripts(a)
        return (subscripts >= 0) & (subscripts == self._subscripts(b)) & (a != b)

    def _subscripts(self, factors: Ints) -> Ints:
        """A number for the subscript of which each is an indicator, and otherwise -1."""
        numbers = np.full(self._slots.size, -1)
        for indicators in self._indicators.values():
            numbers[indicators] = indicators[:, :1]
        return numbers[factors]

    def _indicating(self, step: Step, count: int) -> Ints:
        """(row, value): slots that say whether the subscript of a `select` has each value."""
        if (key := (step.args[0].tobytes(), count)) not in self._indicators:
            numbers = self._slots.constants(np.arange(1.0, count + 1)[:, None])
            operands = np.repeat(step.args[0], count, 0), np.tile(numbers, (len(step), 1))
            self._indicators[key] = self._computed("equal", operands, step).reshape(-1, count)
        return self._indicators[key]

    def _computed(self, op: str, args: tuple[Ints, ...], origin: Step) -> Ints:
        self._room -= len(args[0])
        if self._room < 0:
            raise TooDenseError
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
                yield out[:, None], choices, self._indicating(step, choices.shape[1])[..., None]


def gaussian_blocks(system: System, nodes: Sequence[Term]) -> Iterator[tuple[list[Term], Update]]:
    """Statements that can be drawn together, in groups as large as possible, and their updates."""
    candidates = [node for node in nodes if node.op in NORMAL and node.lower is None]
    for group, blanket in _groups(system, candidates):
        try:
            yield group, _update(system, group, blanket)
        except TooDenseError:
            for node in group if len(group) > 1 else ():
                yield from gaussian_blocks(system, [node])


def _groups(system: System, candidates: list[Term]) -> list[tuple[list[Term], Blanket]]:
    if len(candidates) > 1 and (blanket := _gaussian_blanket(system, candidates)):
        return [(candidates, blanket)]
    groups: list[tuple[list[Term], Blanket]] = []
    for node in candidates:
        if not (own := _gaussian_blanket(system, [node])):
            continue
        for k, (group, _) in enumerate(groups):
            if blanket := _gaussian_blanket(system, [*group, node]):
                groups[k] = [*group, node], blanket
                break
        else:
            groups.append(([node], own))
    return groups


def _gaussian_blanket(system: System, nodes: Sequence[Term]) -> Blanket | None:
    blanket = system.blanket(*(node.out for node in nodes))
    for term in blanket.terms:
        normal = term.op in NORMAL or (
            term.op == "dlnorm" and not reaches(blanket.varying, term.out)
        )
        if not normal or reaches(blanket.varying, term.args[1]):
            return None
    return blanket if all(is_linear(each, blanket.varying) for each in blanket.functions) else None


def _update(system: System, group: Sequence[Term], blanket: Blanket) -> Update:
    nodes = flat([node.out for node in group])
    if len(nodes) > MAX_BLOCK:
        raise TooDenseError
    jacobian = Jacobian(system.slots, nodes, blanket)
    for function in blanket.functions:
        jacobian.extend(function)
    parts = [_contributions(system, jacobian, term) for term in blanket.terms]
    entries, precisions = joined([e for e, _ in parts]), flat([p for _, p in parts])
    forwards = assembly.forward(blanket.functions, blanket.varying)
    instructions = [
        *assembly.forward(jacobian.steps),
        *assembly.gradient(blanket, forwards),
        _draw(nodes, entries, precisions),
        *forwards,
    ]
    return Update("conjugate normal", nodes, instructions)


def _contributions(system: System, jacobian: Jacobian, term: Term) -> tuple[Entries, Ints]:
    """What a term adds to one triangle of the precision matrix: entries, each times a precision."""
    by_mean = jacobian.of(term.args[0].ravel())
    slopes = joined([jacobian.of(term.out.ravel()), by_mean._replace(scale=-by_mean.scale)])
    # The residuals of one row of the term are coupled through its precision matrix.
    width = term.out.shape[1]
    slopes = slopes.take(np.argsort(slopes.row, kind="stable"))
    rows, element = np.divmod(slopes.row, width)
    counts = np.bincount(rows, minlength=len(term))
    a, b = spans((counts.cumsum() - counts)[rows], counts[rows])
    lower = slopes.column[a] >= slopes.column[b]
    lower &= ~jacobian.exclusive(slopes.factor[a], slopes.factor[b])
    a, b = a[lower], b[lower]
    scale = slopes.scale[a] * slopes.scale[b] * system.slots.values[term.weight[rows[a], 0]]
    factor = jacobian.product(slopes.factor[a], slopes.factor[b], term)
    precisions = term.args[1][rows[a], element[a] + width * element[b]]
    return Entries(slopes.column[a], slopes.column[b], scale, factor), precisions


def _draw(nodes: Ints, entries: Entries, precisions: Ints) -> Instruction:
    size = len(nodes)
    cells, cell = np.unique(entries.row * size + entries.column, return_inverse=True)
    rows, columns = np.divmod(cells, size)
    # Nodes with few neighbours go first, which keeps the factor of a hierarchy sparse.
    order = np.argsort(np.bincount(np.concatenate([rows, columns])), kind="stable")
    place = np.argsort(order)
    rows, columns = np.maximum(place[rows], place[columns]), np.minimum(place[rows], place[columns])
    starts, pattern = _factor_pattern(size, rows, columns)
    lengths = np.diff(starts)
    operations = int(lengths[pattern].sum())
    if operations > MAX_OPERATIONS:
        raise TooDenseError
    stored = np.repeat(np.arange(size), lengths) * size + pattern
    position = np.searchsorted(stored, rows * size + columns)[cell]

    # Summands that differ only in their constant become one.
    by_kind = np.lexsort((entries.factor, precisions, position))
    kinds = np.stack([position, precisions, entries.factor])[:, by_kind]
    first = np.flatnonzero(np.concatenate([[True], (kinds[:, 1:] != kinds[:, :-1]).any(axis=0)]))
    fields = {
        kernels.SIZE: size,
        kernels.NODES: nodes[order],
        kernels.STARTS: starts,
        kernels.COLUMNS: pattern,
        kernels.SUMS: np.searchsorted(kinds[0, first], np.arange(len(pattern) + 1)),
        kernels.SCALES: np.add.reduceat(entries.scale[by_kind], first),
        kernels.PRECISIONS: kinds[1, first],
        kernels.FACTORS: kinds[2, first],
    }
    cost = 15 * size + 2 * len(pattern) + len(first) + operations // 2
    return record(kernels.draw_block, fields, cost, 2 * size + len(pattern))


def _factor_pattern(size: int, rows: Ints, columns: Ints) -> tuple[Ints, Ints]:
    """Where each row of the Cholesky factor starts, and its columns, by the elimination tree."""
    neighbours: list[list[int]] = [[] for _ in range(size)]
    for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
        neighbours[row].append(column)
    parent, seen = [-1] * size, [-1] * size
    starts, pattern = [0], []
    for i in range(size):
        seen[i], reached = i, [i]
        for j in neighbours[i]:
            while seen[j] != i:
                seen[j] = i
                reached.append(j)
                if parent[j] < 0:
                    parent[j] = i
                j = parent[j]
        pattern += sorted(reached)
        starts.append(len(pattern))
        if len(pattern) > MAX_ENTRIES:
            raise TooDenseError
    return np.array(starts), np.array(pattern)
