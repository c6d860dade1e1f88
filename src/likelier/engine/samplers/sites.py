"""Sets of nodes that share no term, and so are independent given the rest.

Each such set is updated in one pass, with its nodes as the *sites* of one kernel.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from likelier.core.arrays import Bools, Ints
from likelier.engine.graph.buffer import unspread
from likelier.engine.graph.ir import Step
from likelier.engine.lowering.slots import Slots
from likelier.engine.lowering.system import Blanket, System, flat
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Field, Instruction, Tape
from likelier.engine.samplers import noncentring
from likelier.engine.samplers.steps import sites as kernels


class Sites(NamedTuple):
    """Some `rows` of a statement, and their blanket."""

    rows: Ints
    blanket: Blanket


def forward(function: Step) -> Instruction:
    return noncentring.apply(function, "forward")


def record_fields(
    slots: Slots, blanket: Blanket, nodes: Ints, encode: Callable[[Step], Instruction] = forward
) -> dict[int, Field]:
    """What every kernel on sites needs, but for their limits."""
    terms, rows = assembly.log_densities(slots, blanket.terms, blanket.varying)
    return {
        kernels.SITES: len(nodes),
        kernels.NODES: nodes,
        kernels.LOWER: 0,
        kernels.UPPER: 0,
        kernels.FUNCTIONS: Tape(map(encode, blanket.functions)),
        kernels.TERMS: Tape(terms),
        kernels.ROWS: len(rows),
        kernels.FIRST_ROW: rows[0],
        kernels.OWNERS: owners(blanket, nodes),
    }


def independent_sets(system: System, nodes: Ints) -> Iterator[Sites]:
    """`nodes` is a slot for each row of a statement."""
    whole = system.blanket(nodes)
    if len(nodes) == 1 or not shares_a_term(whole, nodes):
        yield Sites(np.arange(len(nodes)), whole)
        return
    for rows in _colours(whole, nodes):
        blanket = Blanket.of(whole.functions, whole.terms, system.slots.mask(nodes[rows]))
        yield Sites(rows, blanket)


def owners(blanket: Blanket, nodes: Ints) -> Ints:
    """For each row of the terms, the position of the last of the nodes that it depends on."""
    if len(nodes) == 1:
        return np.zeros(sum(map(len, blanket.terms)), dtype=np.int64)
    return flat(_highest(blanket, nodes, np.arange(1, len(nodes) + 1))) - 1


def shares_a_term(blanket: Blanket, nodes: Ints) -> bool:
    """If so, some term's last node differs from its first."""
    return bool((owners(blanket, nodes) + owners(blanket, nodes[::-1]) != len(nodes) - 1).any())


def _colours(blanket: Blanket, nodes: Ints) -> Iterator[Ints]:
    """Luby's (1986) algorithm: a node joins if it outranks every neighbour that still could."""
    ranks = np.random.default_rng(0).permutation(len(nodes)) + 1
    left = np.ones(len(nodes), dtype=bool)
    while left.any():
        chosen, possible = np.zeros_like(left), left.copy()
        while possible.any():
            chosen |= possible & (_among_neighbours(blanket, nodes, ranks * possible) == ranks)
            possible &= _among_neighbours(blanket, nodes, chosen) == 0
        if np.count_nonzero(chosen) == 1:
            # One node was next to all the others, which in practice means that they all are.
            yield from np.flatnonzero(left)[:, None]
            return
        yield np.flatnonzero(chosen)
        left &= ~chosen


def _highest(blanket: Blanket, nodes: Ints, labels: Ints | Bools) -> list[Ints]:
    """For each row of each term, the highest label among the nodes that it depends on."""
    label = np.zeros(len(blanket.varying), dtype=np.int64)
    label[nodes] = labels

    def of_rows(step: Step) -> Ints:
        found = np.zeros(len(step), dtype=np.int64)
        for operand in step.inputs:
            np.maximum(found, label[unspread(operand)].max(axis=1), out=found)
        return found

    for step in blanket.functions:
        label[step.out] = of_rows(step)[:, None]
    return [of_rows(term) for term in blanket.terms]


def _among_neighbours(blanket: Blanket, nodes: Ints, labels: Ints | Bools) -> Ints:
    """For each node, the highest label among those that share a term with it, itself included."""
    best = np.zeros(len(blanket.varying), dtype=np.int64)

    def send_back(step: Step, found: Ints) -> None:
        for operand in step.inputs:
            np.maximum.at(best, operand.ravel(), np.repeat(found, operand.shape[1]))

    for term, found in zip(blanket.terms, _highest(blanket, nodes, labels), strict=True):
        send_back(term, found)
    for step in reversed(blanket.functions):
        send_back(step, best[step.out].max(axis=1))
    return best[nodes]
