"""The updates that suit any scalar: enumeration if it has few values, and otherwise slicing.

Nodes that share no term are independent given the rest. Each such set is updated in one pass,
with its nodes as the *sites* of one kernel.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from likelier.core.arrays import Bools, Ints
from likelier.engine.graph.ir import Step
from likelier.engine.lowering.slots import Slots, distinct, repeated, where
from likelier.engine.lowering.system import Blanket, System, flat, free
from likelier.engine.lowering.terms import Term
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Field, Instruction, Tape, Update, record
from likelier.engine.samplers import noncentring
from likelier.engine.samplers.domains import family, limits
from likelier.engine.samplers.steps import univariate as kernels

# Enumeration evaluates every value, and slicing about six whatever their number, but mixes worse.
# So a count is enumerated up to 0 to 20. Categories have no order, so they are never sliced.
MAX_STATES = 21


@dataclass(frozen=True)
class Sites:
    """Some `rows` of a statement, their blanket, and the site that owns each row of its terms."""

    rows: Ints
    blanket: Blanket
    owners: Ints


def state_counts(slots: Slots, node: Term) -> Ints:
    """For each row, how many values there are to enumerate; 0 if too many."""
    if not family(node).discrete:
        return np.zeros(len(node), dtype=np.int64)
    lower, upper = (bound[:, 0] for bound in limits(slots, node))
    counts = slots.values[upper] - slots.values[lower] + 1
    few = slots.fixed[lower] & slots.fixed[upper] & ((counts <= MAX_STATES) | (node.op == "dcat"))
    return np.where(few, counts, 0).astype(np.int64)


def univariate(system: System, node: Term) -> Iterator[Update]:
    """Updates of a statement's nodes, an element at a time."""
    slots = system.slots
    few = state_counts(slots, node) > 0
    # The coefficients of a regression all recompute one predictor, which is worth encoding once.
    forward = cache(_forward)
    for part in (*where(node, few), *where(node, ~few)):
        counts, (lower, upper) = state_counts(slots, part), limits(slots, part)
        for column in free(part).T:
            for sites in independent_sets(system, column):
                nodes, states = column[sites.rows], counts[sites.rows].max()
                blanket = sites.blanket
                if states > MAX_STATES:
                    blanket = _with_weights_looked_up(slots, blanket, nodes)
                fields = _fields(slots, replace(sites, blanket=blanket), forward)
                fields |= {kernels.NODES: nodes}
                fields |= {kernels.LOWER: lower[sites.rows, 0], kernels.UPPER: upper[sites.rows, 0]}
                if states:
                    yield _enumeration(fields, nodes, states)
                else:
                    yield _slice(slots, fields, nodes, family(part).discrete)


def _with_weights_looked_up(slots: Slots, blanket: Blanket, nodes: Ints) -> Blanket:
    """The blanket of `dcat` nodes, with any fixed prior read from a table of its probabilities.

    Adding the weights up again for each state would take the square of their number.
    """
    own, lookups, terms = slots.mask(nodes[:, None]), [], []
    for term in blanket.terms:
        if term.op != "dcat" or not (own[term.out].all() and slots.fixed[term.args[0]].all()):
            terms.append(term)
            continue
        weights = slots.values[distinct(term.args[0])]
        table = slots.constants(weights / weights.sum(axis=1, keepdims=True))
        table = table if len(table) == len(term) else repeated(table, len(term))
        chance, one = slots.new(len(term)), slots.constant(1.0, len(term))
        lookups.append(Step("select", chance, (term.out, table), ((), *term.shapes), term.span))
        terms.append(replace(term, op="dbern", out=one, args=(chance,), shapes=((),)))
    varying = slots.mask(*(lookup.out for lookup in lookups))
    varying[: len(blanket.varying)] |= blanket.varying
    return Blanket(varying, [*blanket.functions, *lookups], terms)


def exchanges(system: System) -> Iterator[Update]:
    """Moves between counts that have a fixed total.

    Otherwise every move would go through the one count that is solved for, which may be stuck at 0.
    """
    if not system.parts:
        return
    counts = system.slots.mask(*(node.out for node in system.nodes if family(node).discrete))
    for row in (row for parts in system.parts for row in parts):
        if len(nodes := row[counts[row]]) > 1:
            blanket = system.blanket(nodes)
            site = Sites(np.zeros(1, dtype=np.int64), blanket, owners(blanket, nodes[:1]))
            fields = _fields(system.slots, site, _forward) | {
                kernels.NODES: nodes,
                kernels.PARTS: len(nodes),
            }
            made = record(kernels.exchange, fields | {kernels.LOWER: 0, kernels.UPPER: 0}, 40, 2)
            yield Update("exchange", nodes, [made] * len(nodes))


def _forward(function: Step) -> Instruction:
    return noncentring.apply(function, "forward")


def _fields(slots: Slots, sites: Sites, forward: Callable[[Step], Instruction]) -> dict[int, Field]:
    blanket = sites.blanket
    functions = Tape(map(forward, blanket.functions))
    terms, rows = assembly.log_densities(slots, blanket.terms, blanket.varying)
    return {
        kernels.SITES: len(sites.rows),
        kernels.FUNCTIONS: functions,
        kernels.TERMS: Tape(terms),
        kernels.ROWS: len(rows),
        kernels.FIRST_ROW: rows[0],
        kernels.OWNERS: sites.owners,
    }


def _enumeration(fields: dict[int, Field], nodes: Ints, states: int) -> Update:
    size = len(nodes) * states
    made = record(kernels.enumerate_states, fields | {kernels.STATES: states}, 8 * size, size)
    return Update("enumeration", nodes, [made])


def _slice(slots: Slots, fields: dict[int, Field], nodes: Ints, discrete: bool) -> Update:
    widths = slots.new(len(nodes) + 1, value=2.0)
    fields |= {kernels.DISCRETE: int(discrete), kernels.WIDTHS: widths[0, 0]}
    made = record(kernels.slice_sample, fields, 100 * len(nodes), kernels.SLICE_ARRAYS * len(nodes))
    return Update("slice", nodes, [made])


def independent_sets(system: System, nodes: Ints) -> Iterator[Sites]:
    """`nodes` is a slot for each row of a statement."""
    whole = system.blanket(nodes)
    if len(nodes) == 1 or not shares_a_term(whole, nodes):
        yield Sites(np.arange(len(nodes)), whole, owners(whole, nodes))
        return
    for rows in _colours(whole, nodes):
        blanket = Blanket.of(whole.functions, whole.terms, system.slots.mask(nodes[rows]))
        yield Sites(rows, blanket, owners(blanket, nodes[rows]))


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
            np.maximum(found, label[distinct(operand)].max(axis=1), out=found)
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
