"""The updates that suit any scalar: enumeration if it has few values, and otherwise slicing."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from likelier.core.arrays import Ints
from likelier.engine.graph.ir import Step
from likelier.engine.lowering.slots import Slots, distinct, repeated
from likelier.engine.lowering.system import Blanket, System, free
from likelier.engine.lowering.terms import Term
from likelier.engine.lowering.tracing import where
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Field, Instruction, Tape, record
from likelier.engine.samplers import noncentring
from likelier.engine.samplers.domains import family, limits
from likelier.engine.samplers.independence import Lanes, independent_sets, owners
from likelier.engine.samplers.steps import lanes as step
from likelier.engine.samplers.update import Update

# A count with more values than this is sliced. Categories have no order, so they never are.
MAX_STATES = 21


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
            for lanes in independent_sets(system, column):
                nodes, states = column[lanes.rows], counts[lanes.rows].max()
                blanket = lanes.blanket
                if states > MAX_STATES:
                    blanket = _with_weights_looked_up(slots, blanket, nodes)
                fields = _fields(slots, replace(lanes, blanket=blanket), forward)
                fields |= {step.NODES: nodes}
                fields |= {step.LOWER: lower[lanes.rows, 0], step.UPPER: upper[lanes.rows, 0]}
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
            lane = Lanes(np.zeros(1, dtype=np.int64), blanket, owners(blanket, nodes[:1]))
            fields = _fields(system.slots, lane, _forward) | {
                step.NODES: nodes,
                step.PARTS: len(nodes),
            }
            made = record(step.exchange, fields | {step.LOWER: 0, step.UPPER: 0}, 40, 2)
            yield Update("exchange", nodes, [made] * len(nodes))


def _forward(function: Step) -> Instruction:
    return noncentring.apply(function, "forward")


def _fields(slots: Slots, lanes: Lanes, forward: Callable[[Step], Instruction]) -> dict[int, Field]:
    blanket = lanes.blanket
    functions = Tape(map(forward, blanket.functions))
    terms, rows = assembly.log_densities(slots, blanket.terms, blanket.varying)
    return {
        step.LANES: len(lanes.rows),
        step.FUNCTIONS: functions,
        step.TERMS: Tape(terms),
        step.ROWS: len(rows),
        step.FIRST_ROW: rows[0],
        step.OWNERS: lanes.owners,
    }


def _enumeration(fields: dict[int, Field], nodes: Ints, states: int) -> Update:
    size = len(nodes) * states
    made = record(step.enumerate_states, fields | {step.STATES: states}, 8 * size, size)
    return Update("enumeration", nodes, [made])


def _slice(slots: Slots, fields: dict[int, Field], nodes: Ints, discrete: bool) -> Update:
    widths = slots.new(len(nodes) + 1, value=2.0)
    fields |= {step.DISCRETE: int(discrete), step.WIDTHS: widths[0, 0]}
    made = record(step.slice_sample, fields, 100 * len(nodes), step.SLICE_ARRAYS * len(nodes))
    return Update("slice", nodes, [made])
