"""Moves of several nodes together, where one at a time they would be held fast."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.engine.graph.ir import Step
from likelier.engine.lowering.rewriting import pairs
from likelier.engine.lowering.slots import Slots, reaches, reading, upstream, writing
from likelier.engine.lowering.system import Blanket, System, flat
from likelier.engine.lowering.terms import Term
from likelier.engine.machine.tape import Field, Update, record
from likelier.engine.samplers.domains import family
from likelier.engine.samplers.gaussian import NORMAL
from likelier.engine.samplers.sites import record_fields
from likelier.engine.samplers.steps import joint as kernels, sites


def exchanges(system: System) -> Iterator[Update]:
    """Moves between counts that have a fixed total.

    Otherwise every move would go through the one count that is solved for, which may be stuck at 0.
    """
    if not system.parts:
        return
    counts = system.slots.mask(*(node.out for node in system.nodes if family(node).discrete))
    for row in (row for parts in system.parts for row in parts):
        if len(nodes := row[counts[row]]) > 1:
            fields = _fields(system.slots, system.blanket(nodes), nodes)
            made = record(kernels.exchange, fields, 40, 2)
            yield Update("exchange", nodes, [made] * len(nodes))


def rotations(system: System) -> Iterator[Update]:
    """Turns of the factors and loadings of a low-rank model, two columns at a time.

    They leave a1 * b1 + a2 * b2 as it was, so the data say nothing of the angle. Drawn given each
    other, factors and loadings would take thousands of sweeps to go round (Liu and Sabatti 2000).
    """
    for step, products in _products(system):
        for both in pairwise(products):
            first, second = (pairs(step)[k] for k in both)
            points = np.vstack([np.hstack(side) for side in zip(first, second, strict=True)])
            nodes = np.unique(points, axis=0).ravel()
            size = len(nodes)
            if len(np.unique(nodes)) == size and not system.slots.fixed[nodes].any():
                fields = _fields(system.slots, _blanket(system, nodes, step, both), nodes)
                made = record(kernels.rotate, fields, 40 + size, 2 + size)
                yield Update("rotation", nodes, [made])


def rescalings(system: System, movable: Sequence[Term]) -> Iterator[Update]:
    """Moves along the ridge of a product a * b, as in low-rank models and parameter expansion.

    One side grows as the other shrinks. The normal nodes that set the mean of a side go with it,
    and so does any of the `movable` nodes that sets its spread. A multiplier that such a spread
    makes redundant also changes sign. Any other is left on the side that its initial value chose,
    as the author of a factor model expects, unless the product is anchored.
    """
    for step, products in _products(system):
        for k in products:
            yield from _rescaling(system, movable, step, k)


def reflections(system: System) -> Iterator[Update]:
    """The rescalings of anchored products.

    A loading fixed at 1 settles the sign of a factor, but leaves a minor mode in which the factor
    and all its other loadings are reversed. No small step leads out of it.
    """
    for step, products in _products(system):
        for k in products:
            if _is_anchored(system.slots, step, k):
                yield from _rescaling(system, [], step, k)


def _rescaling(system: System, movable: Sequence[Term], step: Step, k: int) -> Iterator[Update]:
    slots = system.slots
    sides = [np.unique(side[~slots.fixed[side]]) for side in pairs(step)[k]]
    if len(np.intersect1d(sides[0], sides[1])) or reading(system.factors, slots.mask(*sides)):
        return
    powers = dict.fromkeys(sides[0].tolist(), 1.0) | dict.fromkeys(sides[1].tolist(), -1.0)
    for side, power in zip(sides, (1.0, -1.0), strict=True):
        powers |= {node: power for node in _means(system, side) if node not in powers}
    signed = len(powers)
    for side, power in zip(sides, (1.0, -1.0), strict=True):
        for spread, degree in _spreads(system, side, movable):
            powers.setdefault(spread, -2 * power / degree)
    nodes, anchored = np.array(list(powers)), _is_anchored(slots, step, k)
    redundant = min(map(len, sides)) == 1 and len(nodes) > signed
    blanket = system.blanket(nodes) if anchored else _blanket(system, nodes, step, [k])
    fields = _fields(slots, blanket, nodes) | {
        kernels.POWERS: np.array(list(powers.values())),
        kernels.STEP: slots.new(1, value=signed**-0.5)[0, 0],
        kernels.FLIPS: signed if anchored or redundant else 0,
    }
    made = record(kernels.rescale, fields, 60 + 2 * len(nodes), 2 + len(nodes))
    yield Update("rescaling", nodes, [made])


def _normal(system: System) -> Bools:
    return system.slots.mask(*(n.out for n in system.nodes if n.op in NORMAL and n.lower is None))


def _products(system: System) -> Iterator[tuple[Step, list[int]]]:
    """Each sum, and the positions among its products of those of two normal nodes. In up to half
    of the rows, either may be a constant."""
    free = _normal(system)
    plain = free | system.slots.fixed

    def suits(a: Ints, b: Ints) -> bool:
        return bool((plain[a] & plain[b]).all() and (free[a] & free[b]).mean() >= 0.5)

    for step in system.functions:
        if step.op == "linear":
            yield step, [k for k, pair in enumerate(pairs(step)) if suits(*pair)]


def _is_anchored(slots: Slots, step: Step, k: int) -> bool:
    """Whether in some row a node is multiplied by a constant other than 0."""
    a, b = pairs(step)[k]
    constants = np.where(slots.fixed[a], a, b)[slots.fixed[a] != slots.fixed[b]]
    return bool(slots.values[constants].any())


def _means(system: System, side: Ints) -> list[int]:
    """The normal nodes from which the means of these are worked out."""
    slots = system.slots
    marked = slots.mask(*(node.args[0] for node in writing(system.nodes, slots.mask(side))))
    upstream(system.functions, marked)
    return np.flatnonzero(marked & _normal(system)).tolist()


def _blanket(system: System, nodes: Ints, step: Step, products: Sequence[int]) -> Blanket:
    """For a move that keeps the total of some of a step's products. Unless it changes the step in
    another way, the step and all the data beyond it can be left out."""
    functions = [each for each in system.functions if each is not step]
    blanket = Blanket.of(functions, system.terms, system.slots.mask(nodes))
    others = [each for k, pair in enumerate(pairs(step)) if k not in products for each in pair]
    changed = any(reaches(blanket.varying, each) for each in (step.args[0], *others))
    return system.blanket(nodes) if changed else blanket


def _spreads(system: System, side: Ints, movable: Sequence[Term]) -> Iterator[tuple[int, float]]:
    """Each scalar of which the precision of some of these nodes is a power, and that power."""
    slots = system.slots
    normals = [node for node in writing(system.nodes, slots.mask(side)) if node.op == "dnorm"]
    precisions = flat([node.args[1] for node in normals])
    marked = slots.mask(precisions)
    functions = upstream(system.functions, marked)
    for node in writing(movable, marked):
        if node.out.size == 1 and not family(node).discrete:
            degrees = _degrees(slots, functions, node.out)[precisions]
            if len(found := degrees[np.isfinite(degrees) & (degrees != 0)]):
                yield int(node.out[0, 0]), float(found[0])


def _degrees(slots: Slots, functions: Sequence[Step], node: Ints) -> Floats:
    """The power of the node to which each slot is proportional; NaN where there may be none."""
    degrees = np.zeros(slots.size)
    degrees[node] = 1.0
    for step in functions:
        own = [degrees[arg] for arg in step.args]
        if step.op == "pow" and slots.fixed[step.args[1]].all():
            degrees[step.out] = own[0] * slots.values[step.args[1]]
        elif step.op == "divide":
            degrees[step.out] = own[0] - own[1]
        elif step.op == "linear" and len(own) == 3 and slots.holds(step.args[0], 0.0):
            degrees[step.out] = own[1] + own[2]
        elif any(each.any() for each in own):
            degrees[step.out] = np.nan
    return degrees


def _fields(slots: Slots, blanket: Blanket, nodes: Ints) -> dict[int, Field]:
    fields = record_fields(slots, blanket, nodes[:1])
    return fields | {sites.NODES: nodes, kernels.PARTS: len(nodes)}
