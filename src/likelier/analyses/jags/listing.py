"""Which sampler has which nodes, in the model's own names."""

import numpy as np

from likelier.core.arrays import Ints
from likelier.engine.draws import Sampler
from likelier.engine.graph.ir import HOLE, Graph
from likelier.engine.graph.names import labels
from likelier.engine.lowering.system import Roles, flat
from likelier.engine.samplers.plans import Plan

_MOST_NAMED = 6


def list_samplers(graph: Graph, plan: Plan, roles: Roles) -> list[Sampler]:
    claimed: dict[str, list[Ints]] = {}
    for update in (*plan.updates, *([plan.recovery] if plan.recovery else ())):
        claimed.setdefault(update.name, []).append(update.nodes)
    claimed["integrated out"] = [step.out for step in roles.censored]
    claimed["forward draw"] = [step.out for step in roles.predictive]
    return [Sampler(name, _named(graph, flat(nodes))) for name, nodes in claimed.items() if nodes]


def _named(graph: Graph, nodes: Ints) -> tuple[str, ...]:
    """A variable's bare name if all of it is there, and otherwise its elements or their count."""
    chosen = np.zeros(len(graph.values), dtype=bool)
    chosen[nodes] = True
    found = []
    for name in graph.drawn:
        slots = graph.drawn_slots(name)
        mine = slots[chosen[slots]]
        if len(mine) == np.count_nonzero(graph.variables[name] != HOLE):
            found.append(name)
        elif len(mine) > _MOST_NAMED:
            found.append(f"{len(mine):,} elements of {name}")
        elif len(mine):
            found += labels(graph, mine)
    return tuple(found)
