"""The neck of a funnel, where a jump in the density keeps NUTS from its effects or their spread.

Given the effects, their spread can hardly move, and their mean is held within a width that
shrinks with the spread. Two things follow. NUTS must not take such parents: its one step size
would shut it out of the neck, with no divergence to show for it. And slicing alone would creep in
and out of the neck, so each sweep also slices the parents with the *standardised* effects held
fixed, which carries the effects along. That is the interweaving of the centred and non-centred
forms of Yu and Meng (2011), and it needs no gradient.
"""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from likelier.core.arrays import Bools, Ints
from likelier.engine.graph.buffer import unspread
from likelier.engine.lowering.slots import (
    Slots,
    downstream,
    interleave,
    touches,
    upstream,
    where,
    writing,
)
from likelier.engine.lowering.system import System, flat
from likelier.engine.lowering.terms import Term
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Update
from likelier.engine.samplers import noncentring
from likelier.engine.samplers.domains import INDIVISIBLE, OpenScale, family, width_arguments
from likelier.engine.samplers.univariate import univariate


@dataclass(frozen=True)
class Funnels:
    """Slots: of the nodes that are `barred` from NUTS, of the `effects` whose spread depends on
    one of those, and of the barred `parents` of these effects."""

    barred: Bools
    effects: Bools
    parents: Bools

    @classmethod
    def of(cls, system: System, rough: Sequence[Term]) -> "Funnels":
        """The `rough` nodes are barred, then the parents of any effects among them, and so on."""
        slots, nodes, found = system.slots, _continuous(system.nodes), _continuous(rough)
        barred, unknown = slots.mask(*(node.out for node in found)), ~slots.fixed
        if not found:
            return cls(barred, barred, barred)
        while effects := _effects(system, found, unknown):
            found = writing(nodes, _parents(system, effects) & ~barred)
            barred |= slots.mask(*(node.out for node in found))
        spreads = barred.copy()
        downstream(system.functions, spreads)
        effects = _effects(system, nodes, spreads)
        own = slots.mask(*(node.out for node in effects))
        return cls(barred, own, _parents(system, effects) & barred & ~own)


def _continuous(nodes: Iterable[Term]) -> list[Term]:
    return [node for node in nodes if not (family(node).discrete or node.op in INDIVISIBLE)]


def _effects(system: System, nodes: Iterable[Term], spreads: Bools) -> list[Term]:
    """The rows whose width is among the `spreads`. Observations that share a width keep it from
    0, so missing values are no effects."""
    effects = []
    for node in nodes:
        if widths := width_arguments(node):
            alike = [term for term in system.factors if term.op == node.op]
            measured = system.slots.mask(*(w for term in alike for w in width_arguments(term)))
            effects += where(node, touches(spreads & ~measured, np.hstack(widths)))
    return effects


def _parents(system: System, effects: Sequence[Term]) -> Bools:
    marked = system.slots.mask(*(arg for node in effects for arg in node.args))
    upstream(system.functions, marked)
    return marked


def interweaving(system: System, funnels: Funnels, scale: OpenScale) -> list[Update]:
    """The non-centred update of the parents, in a `system` whose nodes are on an open `scale`."""
    if not funnels.parents.any():
        return []
    slots, effects, parents, others = system.slots, [], [], []
    for node in system.nodes:
        own = scale.original(node.out)
        is_effect, is_parent = touches(funnels.effects, own), touches(funnels.parents, own)
        effects += [replace(part, lower=None, upper=None) for part in where(node, is_effect)]
        parents += where(node, is_parent)
        others += where(node, ~(is_effect | is_parent))
    # Conjugate nodes are still on their own scale.
    inner, normal = OpenScale(slots), noncentring.NormalForm(slots)
    parents, effects = inner.open(parents), normal.rewrite(inner.open(effects))
    carried = [node for node in effects if noncentring.suits(slots, node)]
    if not carried:
        return []
    steps = [noncentring.step_for(slots, node) for node in carried]
    # A standardised effect's prior does not depend on its parents, so only their range is left.
    ranges = [_finite(slots, node, each) for node in carried for each in (node.out, node.args[1])]
    noncentred = System(
        slots,
        interleave(steps, inner.functions + system.functions + normal.functions, slots.depth),
        [*parents, *others, *(node for node in effects if node not in carried)],
        [*system.factors, *normal.tails, *ranges],
    )
    instructions = [
        *inner.entry(),
        *assembly.forward(normal.functions),
        *(noncentring.apply(step, "inverse") for step in steps),
        *(i for node in parents for u in univariate(noncentred, node) for i in u.instructions),
    ]
    moved = inner.original(flat([node.out for node in parents]))
    return [Update("interweaving", moved, instructions)]


def _finite(slots: Slots, node: Term, operand: Ints) -> Term:
    values, most = unspread(operand), sys.float_info.max
    low, high, weight = (slots.constant(each, len(values)) for each in (-most, most, 1.0))
    return Term("within", values, (low, high), ((), ()), node.span, weight=weight)
