"""Exact joint draws of normal nodes that enter normal children linearly."""

from collections.abc import Iterator, Sequence

import numpy as np

from likelier.core.arrays import Ints
from likelier.engine.lowering.system import Blanket, System, flat
from likelier.engine.lowering.terms import Term
from likelier.engine.lowering.tracing import reaches
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Instruction, record
from likelier.engine.samplers.jacobian import (
    MAX_ENTRIES,
    Entries,
    Jacobian,
    TooDenseError,
    is_linear,
    joined,
    spans,
)
from likelier.engine.samplers.steps import gaussian as step
from likelier.engine.samplers.update import Update

NORMAL = ("dnorm", "dmnorm")
MAX_BLOCK = 200_000
MAX_OPERATIONS = 20_000_000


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
    jacobian = Jacobian(system.slots, nodes, blanket.varying)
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
        step.SIZE: size,
        step.NODES: nodes[order],
        step.STARTS: starts,
        step.COLUMNS: pattern,
        step.SUMS: np.searchsorted(kinds[0, first], np.arange(len(pattern) + 1)),
        step.SCALES: np.add.reduceat(entries.scale[by_kind], first),
        step.PRECISIONS: kinds[1, first],
        step.FACTORS: kinds[2, first],
    }
    cost = 15 * size + 4 * len(pattern) + len(first) + operations
    return record(step.draw_block, fields, cost, 2 * size + len(pattern))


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
