"""The updates that suit any scalar: enumeration if it has few values, and otherwise slicing."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from likelier.core.arrays import Ints
from likelier.engine.graph.buffer import unspread
from likelier.engine.graph.ir import Step
from likelier.engine.kernels.operands import LANES
from likelier.engine.lowering.slots import (
    Slots,
    mark_inputs,
    reading,
    repeated,
    upstream,
    where,
    writing,
)
from likelier.engine.lowering.system import Blanket, System, flat, free, needed
from likelier.engine.lowering.terms import Term
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Field, Instruction, Tape, Update, record
from likelier.engine.samplers.classes import class_update
from likelier.engine.samplers.domains import family, has_unknown_width, limits
from likelier.engine.samplers.sites import (
    Sites,
    forward,
    independent_sets,
    record_fields,
    shares_a_term,
)
from likelier.engine.samplers.squares import with_squares_summed
from likelier.engine.samplers.steps import enumeration, sites as record_of, slicing

# Enumeration evaluates every value, and slicing about six whatever their number, but mixes worse.
# So a count is enumerated up to 0 to 20. Categories have no order, so they are never sliced.
MAX_STATES = 21
_MOST_TABULATED = 1024  # weights of one node: 8 kB in each chain


def state_counts(slots: Slots, node: Term) -> Ints:
    """For each row, how many values there are to enumerate; 0 if too many."""
    if not family(node).discrete:
        return np.zeros(len(node), dtype=np.int64)
    lower, upper = (bound[:, 0] for bound in limits(slots, node))
    counts = slots.values[upper] - slots.values[lower] + 1
    few = slots.fixed[lower] & slots.fixed[upper] & ((counts <= MAX_STATES) | (node.op == "dcat"))
    return np.where(few, counts, 0).astype(np.int64)


def univariate(system: System, node: Term, fresh: bool = False) -> Iterator[Update]:
    """Updates of a statement's nodes, an element at a time. With `fresh`, independent nodes that
    are enumerated owe nothing to their current values."""
    slots = system.slots
    few = state_counts(slots, node) > 0
    # The coefficients of a regression all recompute one predictor, which is worth encoding once.
    encode = cache(forward)

    def fields(part: Term, nodes: Ints, rows: Ints, blanket: Blanket) -> dict[int, Field]:
        lower, upper = (limit[rows, 0] for limit in limits(slots, part))
        ends = {record_of.LOWER: lower, record_of.UPPER: upper}
        return record_fields(slots, blanket, nodes, encode) | ends

    for part in where(node, few):
        counts = state_counts(slots, part)
        for column in free(part).T:
            loose, constraints = _loosened(system, column)
            for rows, blanket in loose or independent_sets(system, column):
                nodes, states = column[rows], counts[rows].max()
                if not loose and (made := class_update(system, part, blanket, nodes, fresh)):
                    yield Update("enumeration", nodes, [made])
                    continue
                if states > MAX_STATES:
                    blanket = _with_weights_looked_up(slots, blanket, nodes)
                own = fields(part, nodes, rows, blanket)
                own |= {enumeration.STATES: states, enumeration.FRESH: int(fresh)}
                made = _enumeration(system, blanket, own, len(nodes), states, constraints)
                yield Update("enumeration", nodes, [made])
    for part in where(node, ~few):
        discrete = family(part).discrete
        for column in free(part).T:
            for rows, whole in independent_sets(system, column):
                nodes, (blanket, first) = column[rows], with_squares_summed(slots, whole)
                walks = discrete or not _meets_a_funnel(system, whole)
                made = _slice(slots, fields(part, nodes, rows, blanket), len(rows), discrete, walks)
                yield Update("slice", nodes, [*first, made])


def _loosened(system: System, nodes: Ints) -> tuple[list[Sites], Tape | None]:
    """If only observed intervals tie the nodes together: all of them as sites, without those
    terms, and a tape that checks the terms."""
    if len(nodes) == 1 or not any(term.op == "dinterval" for term in system.factors):
        return [], None
    slots, whole = system.slots, system.blanket(nodes)
    terms = [term for term in whole.terms if term.op != "dinterval"]
    loose = Blanket(whole.varying, needed(slots, whole.functions, terms), terms)
    if shares_a_term(loose, nodes) or not shares_a_term(whole, nodes):
        return [], None
    intervals = [term for term in whole.terms if term not in terms]
    checks, _ = assembly.log_densities(slots, intervals)
    return [Sites(np.arange(len(nodes)), loose)], Tape([*map(forward, whole.functions), *checks])


def _meets_a_funnel(system: System, blanket: Blanket) -> bool:
    """Whether the sites are effects of unknown spread, or their parents. No one length of step
    suits those."""
    return any(
        not family(node).discrete and has_unknown_width(system.slots, node)
        for node in reading(system.nodes, blanket.varying)
    )


def _with_weights_looked_up(slots: Slots, blanket: Blanket, nodes: Ints) -> Blanket:
    """The blanket of `dcat` nodes, with any fixed prior read from a table of its probabilities.

    Adding the weights up again for each state would take the square of their number.
    """
    own, lookups, terms = slots.mask(nodes[:, None]), [], []
    for term in blanket.terms:
        if term.op != "dcat" or not (own[term.out].all() and slots.fixed[term.args[0]].all()):
            terms.append(term)
            continue
        weights = slots.values[unspread(term.args[0])]
        table = slots.constants(weights / weights.sum(axis=1, keepdims=True))
        table = table if len(table) == len(term) else repeated(table, len(term))
        chance, one = slots.new(len(term)), slots.constant(1.0, len(term))
        lookups.append(Step("select", chance, (term.out, table), ((), *term.shapes), term.span))
        terms.append(replace(term, op="dbern", out=one, args=(chance,), shapes=((),)))
    varying = slots.mask(*(lookup.out for lookup in lookups))
    varying[: len(blanket.varying)] |= blanket.varying
    return Blanket(varying, [*blanket.functions, *lookups], terms)


def _enumeration(
    system: System,
    blanket: Blanket,
    fields: dict[int, Field],
    sites: int,
    states: int,
    constraints: Tape | None,
) -> Instruction:
    size = sites * (states + 1) + LANES
    if constraints:
        fields = fields | {enumeration.CONSTRAINTS: constraints}
        return record(enumeration.enumerate_constrained, fields, 30 + 5 * size, size)
    if sites == 1 and (table := _table(system, blanket, states)):
        return record(enumeration.look_up_states, fields | table, 30, size)
    return record(enumeration.enumerate_states, fields, 30 + 5 * size, size)


def _table(system: System, blanket: Blanket, states: int) -> dict[int, Field] | None:
    """Room for a node's weights at every state of its neighbours, if those are few."""
    slots = system.slots
    read = mark_inputs([*blanket.functions, *blanket.terms], slots.mask())
    read[: len(blanket.varying)] &= ~blanket.varying
    upstream(system.functions, read)
    others = writing(system.nodes, read)
    counts = flat([state_counts(slots, node) for node in others])
    scalars = all(node.out.shape[1] == 1 for node in others)
    sizes = np.cumprod([states, *counts], dtype=float)
    if not (scalars and counts.all() and sizes[-1] <= _MOST_TABULATED):
        return None
    strides, lowest = sizes[:-1].astype(np.int64), flat([limits(slots, n)[0] for n in others])
    first = slots.new(int(sizes[-1]), value=np.nan)[0, 0]
    return {
        enumeration.TABLE: first - int(strides @ slots.values[lowest]),
        enumeration.NEIGHBOURS: flat([node.out for node in others]),
        enumeration.STRIDES: strides,
        enumeration.NEIGHBOUR_COUNT: len(counts),
    }


def _slice(
    slots: Slots, fields: dict[int, Field], sites: int, discrete: bool, walks: bool
) -> Instruction:
    widths = slots.new(2 * sites + 1, value=2.0)[0, 0]
    fields |= {slicing.DISCRETE: int(discrete), slicing.WIDTHS: widths, slicing.WALKS: int(walks)}
    cost = (50 if walks else 100) * sites
    return record(slicing.slice_sample, fields, cost, slicing.SLICE_ARRAYS * sites)
