"""Sum finite discrete nodes out of the density, so that NUTS has only continuous ones to move.

Everything that depends on such a node is copied once for each of its values. Nodes whose copies
would be alike, such as patients with the same pattern of test results, are summed out once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.engine.graph.buffer import unspread
from likelier.engine.graph.ir import Step
from likelier.engine.lowering.rewriting import row_hashes, scrambled, value_keys
from likelier.engine.lowering.slots import (
    Slots,
    downstream,
    mark_inputs,
    reaches,
    reading,
    upstream,
    without,
)
from likelier.engine.lowering.system import Blanket, System, flat
from likelier.engine.lowering.terms import Term
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Instruction, Tape, record
from likelier.engine.samplers.domains import family, limits
from likelier.engine.samplers.sites import owners, shares_a_term
from likelier.engine.samplers.steps import mixtures as kernels
from likelier.engine.samplers.univariate import state_counts

MAX_COPIED = 30_000_000  # operands, over all states: 240 MB


@dataclass(frozen=True, eq=False)
class SummedOut:
    """Each row of `terms` belongs to a cell, numbered state * sites + site. A site stands for
    `counts` nodes. `by_state` are the slots that differ between the states of a site."""

    functions: list[Step]
    terms: list[Term]
    cells: Ints
    counts: Floats
    states: int
    by_state: Ints

    def score(self, slots: Slots, varying: Bools | None) -> Instruction:
        """The log density and its gradient; with `varying` None, the whole density alone."""
        shares = slots.new(len(self.cells))
        ends = np.cumsum([len(term) for term in self.terms])[:-1]
        scores, kept = [], None
        if varying is not None:
            parts = zip(self.terms, np.split(shares, ends), strict=True)
            shared = (replace(term, weight=weight) for term, weight in parts)
            scores = assembly.score(reading(shared, varying), varying)
            kept = varying | slots.mask(self.by_state)[: len(varying)]
        densities, rows = assembly.log_densities(slots, self.terms, kept)
        sites = len(self.counts)
        fields = {
            kernels.SITES: sites,
            kernels.STATES: self.states,
            kernels.COUNTS: self.counts,
            kernels.DENSITIES: Tape(densities),
            kernels.SCORES: Tape(scores),
            kernels.ROWS: len(rows),
            kernels.FIRST_ROW: rows[0],
            kernels.CELLS: self.cells,
            kernels.FIRST_WEIGHT: shares[0, 0],
            kernels.WEIGHTS: slots.values[flat([term.weight for term in self.terms])],
        }
        size = sites * (self.states + 2)
        return record(kernels.score, fields, 4 * size + 2 * len(rows), size)


def can_sum_out(system: System, nodes: Sequence[Term]) -> bool:
    """Whether these are all finite scalars, which share no term and have no latent child."""
    if not nodes:
        return False
    if any(n.out.shape[1] > 1 or not state_counts(system.slots, n).all() for n in nodes):
        return False
    every = flat([node.out for node in nodes])
    blanket = system.blanket(every)
    size = sum(each.size for step in (*blanket.functions, *blanket.terms) for each in step.inputs)
    if size * max(state_counts(system.slots, node).max() for node in nodes) > MAX_COPIED:
        return False
    others = [node for node in system.nodes if node not in nodes]
    # A truncated node's prior does not read its bounds, but its coordinates do.
    bounds = (each for node in others for each in (node.lower, node.upper) if each is not None)
    if reading(others, blanket.varying) or any(reaches(blanket.varying, each) for each in bounds):
        return False
    return not shares_a_term(blanket, every)


def has_arbitrary_labels(system: System) -> bool:
    """Whether latent subscripts choose only among nodes that have one prior, as in a mixture whose
    components could swap their labels."""
    labels = [node.out for node in system.nodes if len(node) > 1 and family(node).discrete]
    if not labels:
        return False
    selects = downstream(system.functions, labelled := system.slots.mask(*labels))
    choices = [s.args[1] for s in selects if s.op == "select" and reaches(labelled, s.args[0])]
    keys, priors = value_keys(system.slots), np.zeros(system.slots.size, dtype=np.uint64)
    for k, node in enumerate(system.nodes, 1):
        priors[node.out] = scrambled(row_hashes(keys[np.hstack(node.args)]) + np.uint64(k))[:, None]
    chosen = [own for each in choices if (own := priors[unspread(each)]).any()]
    return bool(chosen) and all((own == own[:, :1]).all() for own in chosen)


def sum_out(system: System, nodes: Sequence[Term]) -> tuple[System, list[SummedOut]]:
    """The system without these nodes and their terms, and the mixtures that stand for them."""
    slots = system.slots
    gone = system.blanket(*(node.out for node in nodes)).varying
    kept, factors = without(system.nodes, gone), without(system.factors, gone)
    mixtures = [_mixture(system, node) for node in nodes]
    functions = system.functions + [step for each in mixtures for step in each.functions]
    readers = [*kept, *factors, *(term for each in mixtures for term in each.terms)]
    functions = upstream(functions, mark_inputs(readers, slots.mask()))
    return System(slots, functions, kept, factors), mixtures


def _mixture(system: System, node: Term) -> SummedOut:
    slots, every = system.slots, node.out[:, 0]
    lowest, states = slots.values[limits(slots, node)[0][:, 0]], state_counts(slots, node).max()
    signatures = _signatures(slots, system.blanket(every), every)
    _, chosen, counts = np.unique(signatures, return_index=True, return_counts=True)
    order = np.argsort(chosen)
    chosen, sites = chosen[order], len(chosen)
    blanket = system.blanket(every[chosen])

    # The copies of a slot are `first[slot] + state * stride[slot]`.
    first, stride = np.arange(slots.size), np.zeros(slots.size, dtype=np.int64)
    values = slots.new(states * sites)[:, 0]
    slots.values[values] = (np.arange(states)[:, None] + lowest[chosen]).ravel()
    first[every[chosen]], stride[every[chosen]] = values[:sites], sites
    for step in blanket.functions:
        depth = np.tile(slots.depth[step.out], (states, 1))
        made = slots.new(len(depth), depth.shape[1], depth=depth)
        first[step.out], stride[step.out] = made[: len(step)], step.out.size

    def copied(operand: Ints) -> Ints:
        return np.vstack([first[operand] + state * stride[operand] for state in range(states)])

    functions = [
        replace(step, out=copied(step.out), args=tuple(map(copied, step.args)))
        for step in blanket.functions
    ]
    terms = [
        Term(
            t.op,
            copied(t.out),
            tuple(map(copied, t.args)),
            t.shapes,
            t.span,
            weight=copied(t.weight),
        )
        for t in blanket.terms
    ]
    ends = np.cumsum([len(term) for term in blanket.terms])[:-1]
    owned = np.split(owners(blanket, every[chosen]), ends)
    cells = flat([np.arange(states)[:, None] * sites + each for each in owned])
    by_state = flat([values, *(step.out for step in functions)])
    return SummedOut(functions, terms, cells, counts[order].astype(float), states, by_state)


def _signatures(slots: Slots, blanket: Blanket, nodes: Ints) -> np.ndarray:
    """A 64-bit digest of everything that each node's terms are computed from, itself aside."""
    keys = value_keys(slots)
    keys[nodes] = keys[nodes[0]]
    for k, step in enumerate(blanket.functions):
        digests = row_hashes(np.hstack([keys[arg] for arg in step.args])) + np.uint64(k)
        places = np.arange(step.out.shape[1], dtype=np.uint64)
        keys[step.out] = scrambled(scrambled(digests)[:, None] + places)
    rows = [
        scrambled(row_hashes(keys[np.hstack([*term.inputs, term.weight])]) + np.uint64(k))
        for k, term in enumerate(blanket.terms)
    ]
    signatures = np.zeros(len(nodes), dtype=np.uint64)
    np.add.at(signatures, owners(blanket, nodes), np.concatenate(rows))
    return signatures
