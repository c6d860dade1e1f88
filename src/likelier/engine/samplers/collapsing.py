"""Integrate out the beta risks and gamma rates of observed counts.

Left in the chain, many such nodes pin down the parameters of their own prior, which then move
slowly. Both marginal densities can be written with negative binomials.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.engine.graph.ir import Step
from likelier.engine.lowering.rewriting import Merger
from likelier.engine.lowering.slots import Slots, reaches, reading, without
from likelier.engine.lowering.system import Blanket, System, flat, needed
from likelier.engine.lowering.terms import Term, mass
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Update
from likelier.engine.samplers.conjugate import is_conjugate
from likelier.engine.samplers.domains import limits
from likelier.engine.samplers.reduced import Reduced
from likelier.engine.samplers.sites import owners

_COUNTS = {"dbeta": ("dbern", "dbin"), "dgamma": ("dpois",)}
# Any odds cancel out of a beta-binomial. With these, huge shapes lose no digits.
_TINY_ODDS = 1e-200


def collapse(system: Reduced) -> Reduced:
    """The same system if there is no node to integrate out, or none would be left."""
    slots = system.slots
    found: list[tuple[Term, Blanket]] = []
    for node in system.nodes:
        counts = _counts_of(system, node)
        # Of two rates that multiply in one mean, only one can go.
        if counts and not any(reading(counts.terms, other.varying) for _, other in found):
            found.append((node, counts))
    if not 0 < len(found) < len(system.nodes):
        return system
    gone = flat([node.out for node, _ in found])
    marginals = [_Marginal(slots, node, counts) for node, counts in found]
    parameters = [step for each in marginals for step in each.functions]
    merger = Merger(slots)
    functions = system.functions + merger.functions(parameters)
    added = [merger.factor(term) for each in marginals for term in each.terms]
    varying = system.blanket(gone).varying
    nodes, factors = without(system.nodes, varying), without(system.factors, varying) + added
    posteriors = [each.posterior for each in marginals]
    draws = [
        *assembly.forward(needed(slots, system.functions + parameters, posteriors)),
        *map(assembly.sample, posteriors),
    ]
    return system.without(Update("collapsed", gone, draws), functions, nodes, factors)


def _counts_of(system: System, node: Term) -> Blanket | None:
    """The node's children, if they are all observed counts whose marginal density is known."""
    if node.op not in _COUNTS:
        return None
    slots = system.slots
    others = [term for term in system.terms if term is not node]
    blanket = Blanket.of(system.functions, others, slots.mask(node.out))
    own_bounds = [
        term
        for term in blanket.terms
        if (term.op, term.span) == ("within", node.span)
        and not any(reaches(blanket.varying, arg) for arg in term.args)
    ]
    counts = replace(blanket, terms=[term for term in blanket.terms if term not in own_bounds])
    observed = all(
        term.op in _COUNTS[node.op] and slots.fixed[flat([term.out, *term.args[1:]])].all()
        for term in counts.terms
    )
    if not (counts.terms and observed and is_conjugate(slots, node, counts)):
        return None
    if any(reaches(counts.varying, arg) for arg in node.args):
        return None
    if any(step.op == "select" for step in counts.functions):
        return None
    if node.op == "dbeta":
        return counts
    if not _one_each(slots, node, counts):
        # A rate that many counts share is well served by Gibbs, unless its prior can narrow to a
        # spike.
        return None if slots.fixed[node.args[0]].all() else counts
    # The marginal reads an exposure over a rate, so it would not see both turn negative.
    means = flat([term.args[0] for term in counts.terms])
    return counts if _either_is_positive(system, node.args[1], means) else None


def _either_is_positive(system: System, first: Ints, second: Ints) -> bool:
    """Whether the slots of one or the other can be shown never to fall below 0."""
    slots = system.slots
    floors = [limits(slots, node)[0] for node in system.nodes]
    known = slots.fixed & (slots.values >= 0)
    for node, floor in zip(system.nodes, floors, strict=True):
        known[node.out] = known[floor]
    for step in system.functions:
        if step.op in ("linear", "divide"):
            known[step.out] = known[np.hstack(step.args)].all(axis=1, keepdims=True)
        elif step.op == "exp":
            known[step.out] = True
    return bool(known[first].all() or known[second].all())


def _one_each(slots: Slots, node: Term, counts: Blanket) -> bool:
    rows = sum(map(len, counts.terms))
    return rows == len(node) and all(slots.holds(term.weight, 1.0) for term in counts.terms)


class _Marginal:
    """The `terms` that stand for a node and its counts, up to a constant, and its `posterior`
    given the rest. Both read the results of `functions`."""

    def __init__(self, slots: Slots, node: Term, counts: Blanket) -> None:
        self._slots, self._node = slots, node
        self.functions: list[Step] = []
        self.terms: list[Term] = []
        parameters = self._beta(counts) if node.op == "dbeta" else self._gamma(counts)
        self.posterior = Step(
            node.op, node.out, parameters, node.shapes, node.span, node.lower, node.upper
        )
        if node.lower is not None:
            self.terms.append(mass(slots, self.posterior, 1.0))

    def _beta(self, counts: Blanket) -> tuple[Ints, Ints]:
        """Two negative binomials of shapes a and b, given their total, are beta-binomial."""
        slots, (a, b) = self._slots, self._node.args
        events = self._totals(counts, [term.out for term in counts.terms])
        one_or_many = [(*term.args, slots.constant(1.0, len(term)))[1] for term in counts.terms]
        trials = self._totals(counts, one_or_many)
        successes, failures = slots.constants(events), slots.constants(trials - events)
        odds = slots.constant(_TINY_ODDS, len(self._node))
        self._add_term(successes, odds, a, 1.0)
        self._add_term(failures, odds, b, 1.0)
        self._add_term(slots.constants(trials), odds, self._computed("add", a, b), -1.0)
        return self._computed("add", a, successes), self._computed("add", b, failures)

    def _gamma(self, counts: Blanket) -> tuple[Ints, Ints]:
        """A count's mean is a multiple of its node, so its exposure is that mean at a node of 1."""
        slots, (shape, rate) = self._slots, self._node.args
        at_one = np.arange(slots.size)
        at_one[self._node.out] = slots.constant(1.0)
        for step in counts.functions:
            at_one[step.out] = slots.new(len(step))
            args = tuple(at_one[arg] for arg in step.args)
            self.functions.append(replace(step, out=at_one[step.out], args=args))
        exposures = at_one[flat([term.args[0] for term in counts.terms])]
        if _one_each(slots, self._node, counts):
            exposure = exposures[np.argsort(owners(counts, self._node.out[:, 0])), None]
        else:
            exposure = self._pooled(counts, exposures)
        events = slots.constants(self._totals(counts, [term.out for term in counts.terms]))
        self._add_term(events, self._computed("divide", exposure, rate), shape, 1.0)
        return self._computed("add", shape, events), self._computed("add", rate, exposure)

    def _pooled(self, counts: Blanket, exposures: Ints) -> Ints:
        """Each node's total exposure. Given their own total, its counts are multinomial: an event
        falls to each with the chance of its share of the exposure."""
        slots, span, owner = self._slots, self._node.span, owners(counts, self._node.out[:, 0])
        weights = flat([term.weight for term in counts.terms])
        total, order, sizes = slots.new(len(self._node)), np.argsort(owner), np.bincount(owner)
        for size in np.unique(sizes).tolist():
            rows = order[sizes[owner[order]] == size].reshape(-1, size)
            args = exposures[rows], weights[rows]
            self.functions.append(Step("inprod", total[sizes == size], args, ((size,),) * 2, span))

        events = slots.values[weights] * slots.values[flat([term.out for term in counts.terms])]
        if (seen := events > 0).any():
            shares = self._computed("divide", exposures[seen, None], total[owner[seen]])
            ones, weight = slots.constant(1.0, len(shares)), slots.constants(events[seen, None])
            self.terms.append(Term("dbern", ones, (shares,), ((),), span, weight=weight))
        # No mean may be negative, even where it saw no event.
        low, high, ones = (slots.constant(each, len(exposures)) for each in (0.0, np.inf, 1.0))
        bound = Term("within", exposures[:, None], (low, high), ((), ()), span, weight=ones)
        self.terms.append(bound)
        return total

    def _totals(self, counts: Blanket, operands: Sequence[Ints]) -> Floats:
        """For each node, the sum over its children of one operand of each term."""
        values, weights = self._slots.values, flat([term.weight for term in counts.terms])
        amounts = values[flat(operands)] * values[weights]
        totals = np.zeros((len(self._node), 1))
        np.add.at(totals[:, 0], owners(counts, self._node.out[:, 0]), amounts)
        return totals

    def _computed(self, op: str, first: Ints, second: Ints) -> Ints:
        out = self._slots.new(len(first))
        self.functions.append(Step(op, out, (first, second), ((), ()), self._node.span))
        return out

    def _add_term(self, count: Ints, odds: Ints, shape: Ints, weight: float) -> None:
        weights, span = self._slots.constant(weight, len(count)), self._node.span
        self.terms.append(
            Term("dnegbin_odds", count, (odds, shape), ((), ()), span, weight=weights)
        )
