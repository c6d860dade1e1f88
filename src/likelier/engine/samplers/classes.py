"""Latent classes whose weights are products of probabilities that the chain already holds.

That is so wherever a `dcat` node only chooses the probabilities of observed `dbern` and `dcat`
nodes, as for diagnostic tests with no gold standard. No density or logarithm is then needed.
"""

from functools import cached_property

import numpy as np

from likelier.core.arrays import Bools, Ints
from likelier.engine.graph.buffer import unspread
from likelier.engine.lowering.slots import reaches
from likelier.engine.lowering.system import Blanket, System
from likelier.engine.lowering.terms import Term
from likelier.engine.machine.tape import Field, Instruction, Tape, record
from likelier.engine.samplers.sites import forward, owners
from likelier.engine.samplers.steps import enumeration as kernels, sites

_INVERSE_LINKS = ("ilogit", "phi", "icloglog")


def class_update(
    system: System, node: Term, blanket: Blanket, nodes: Ints, fresh: bool
) -> Instruction | None:
    """The enumeration of some of a statement's `nodes`, if they are of that kind."""
    slots, states = system.slots, node.args[0].shape[1]
    if node.op != "dcat" or any(term.op not in ("dcat", "dbern") for term in blanket.terms):
        return None
    own = slots.mask(nodes)
    for step in blanket.functions:
        if step.op != "select" or not own[step.args[0]].all():
            return None
        choices = step.args[1]
        if reaches(blanket.varying, choices) or choices.shape[1] != states * step.out.shape[1]:
            return None
    factors = _Factors(system, blanket, own)
    found = [factors.of(term, states) for term in blanket.terms]
    if len(tables := [table for table in found if table is not None]) < len(found):
        return None
    owner = owners(blanket, nodes)
    fields: dict[int, Field] = dict.fromkeys(range(kernels.FACTORS), 0)
    fields |= {
        sites.SITES: len(nodes),
        sites.NODES: nodes,
        sites.FUNCTIONS: Tape(map(forward, blanket.functions)),
        kernels.STATES: states,
        kernels.FRESH: int(fresh),
        kernels.FACTORS: np.vstack(tables)[np.argsort(owner, kind="stable")],
        kernels.FACTOR_COUNTS: np.bincount(owner).astype(np.int64),
    }
    cost = 20 + len(nodes) * (10 + 3 * states) + len(owner) * states
    return record(kernels.enumerate_classes, fields, cost, states)


class _Factors:
    def __init__(self, system: System, blanket: Blanket, own: Bools) -> None:
        self._system, self._slots, self._own = system, system.slots, own
        self._selects, self._source = blanket.functions, np.arange(system.slots.size)

    def of(self, term: Term, states: int) -> Ints | None:
        """For each row and class, the slot of the row's probability, or ~slot for 1 minus it."""
        slots, outcome = self._slots, term.out[:, 0]
        prior = term.op == "dcat" and self._own[outcome].all()
        known = prior or slots.fixed[outcome].all()
        if not (known and slots.holds(term.weight, 1.0)) or reaches(self._own, term.args[0]):
            return None
        columns = []
        for state in range(states):
            for step in self._selects:
                width = step.out.shape[1]
                self._source[step.out] = step.args[1][:, state * width : (state + 1) * width]
            chances = self._source[unspread(term.args[0])]
            seen = np.full(len(term), state + 1) if prior else slots.values[outcome].astype(int)
            if term.op == "dbern" and self._is_risk[chances].all():
                columns.append(np.where(seen, chances[:, 0], ~chances[:, 0]))
            elif term.op == "dcat" and (shares := self._normalised(chances)) is not None:
                columns.append(shares[np.arange(len(term)) % len(shares), seen - 1])
            else:
                return None
        return np.column_stack(columns)

    @cached_property
    def _is_risk(self) -> Bools:
        """The slots that can never leave 0 to 1. Others need the densities' checks."""
        slots, system = self._slots, self._system
        risks = [step.out for step in system.functions if step.op in _INVERSE_LINKS]
        risks += [node.out for node in system.nodes if node.op in ("dbeta", "ddirch")]
        within = slots.fixed & (slots.values >= 0) & (slots.values <= 1)
        uniform = (node for node in system.nodes if node.op == "dunif")
        risks += [node.out for node in uniform if within[np.hstack(node.args)].all()]
        return within | slots.mask(*risks)

    def _normalised(self, weights: Ints) -> Ints | None:
        """Slots for rows of weights that add up to 1, if those are constants or Dirichlet nodes."""
        slots = self._slots
        if slots.fixed[weights].all():
            values = slots.values[weights]
            totals = values.sum(axis=1, keepdims=True)
            valid = (values >= 0).all() and ((totals > 0) & (totals < np.inf)).all()
            return slots.constants(values / totals) if valid else None
        for node in self._system.nodes:
            if node.op == "ddirch" and node.out.shape[1] == weights.shape[1]:
                order = np.argsort(node.out[:, 0])
                rows = np.searchsorted(node.out[order, 0], weights[:, 0]) % len(order)
                if (node.out[order[rows]] == weights).all():
                    return weights
        return None
