"""Moves of several nodes together, where one at a time they would be held fast."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from likelier.core.arrays import Ints
from likelier.engine.lowering.rewriting import pairs
from likelier.engine.lowering.system import System
from likelier.engine.machine.tape import Field, Update, record
from likelier.engine.samplers.domains import family
from likelier.engine.samplers.gaussian import NORMAL
from likelier.engine.samplers.sites import (
    record_fields,
)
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
            made = record(kernels.exchange, _fields(system, nodes), 40, 2)
            yield Update("exchange", nodes, [made] * len(nodes))


def rotations(system: System) -> Iterator[Update]:
    """Turns of the factors and loadings of a low-rank model, two columns at a time.

    They leave a1 * b1 + a2 * b2 as it was, so the data say nothing of the angle. Drawn given each
    other, factors and loadings would take thousands of sweeps to go round (Liu and Sabatti 2000).
    """
    normal = [node.out for node in system.nodes if node.op in NORMAL and node.lower is None]
    free = system.slots.mask(*normal)
    for step in (step for step in system.functions if step.op == "linear"):
        products = [(a, b) for a, b in pairs(step) if free[a].all() and free[b].all()]
        for first, second in pairwise(products):
            points = np.vstack([np.hstack(side) for side in zip(first, second, strict=True)])
            nodes = np.unique(points, axis=0).ravel()
            if len(np.unique(nodes)) == len(nodes):
                size = len(nodes)
                made = record(kernels.rotate, _fields(system, nodes), 40 + size, 2 + size)
                yield Update("rotation", nodes, [made])


def _fields(system: System, nodes: Ints) -> dict[int, Field]:
    fields = record_fields(system.slots, system.blanket(nodes), nodes[:1])
    return fields | {sites.NODES: nodes, kernels.PARTS: len(nodes)}
