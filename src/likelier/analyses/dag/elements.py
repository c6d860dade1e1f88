"""The network of a model with its data: a node for each element."""

import numpy as np

from likelier.analyses.dag.network import Kind, Network
from likelier.engine.graph.block import build_block
from likelier.engine.graph.ir import HOLE
from likelier.engine.graph.scope import Recipe


def network_of(recipe: Recipe) -> Network:
    """Build the model again, this time keeping every edge that folding constants would hide."""
    scope = build_block(recipe, recipe.program.model, wired=True)
    wiring = scope.wiring
    # Number the variables in the order of the text, so that answers come out in that order.
    in_order = dict.fromkeys([*(d.name for d in scope.definitions), *scope.variables])
    variables = [scope.variables[name] for name in in_order]
    old = np.concatenate([wiring.vertices(v, np.arange(len(v.slots))) for v in variables])
    nameless = np.setdiff1d(np.arange(wiring.size), old, assume_unique=True)
    new = np.empty(wiring.size, dtype=np.int64)
    new[np.concatenate([old, nameless])] = np.arange(wiring.size)
    starts = np.cumsum([0, *(len(variable.slots) for variable in variables)]).tolist()
    first = dict(zip(in_order, starts, strict=False))

    kinds, node = np.full(wiring.size, Kind.NAMELESS), np.arange(wiring.size)
    kinds[np.flatnonzero(np.concatenate([v.slots for v in variables]) != HOLE)] = Kind.CONSTANT
    for definition in scope.definitions:
        vertices = first[definition.name] + definition.elements
        kinds[vertices] = Kind.DETERMINISTIC
        if definition.drawn:
            slots = scope.variables[definition.name].slots[definition.elements]
            latent = np.isnan(scope.buffer.values[slots])
            kinds[vertices] = np.where(latent, Kind.STOCHASTIC, Kind.OBSERVED)
            node[vertices] = vertices.min(axis=1, keepdims=True)
    tails, heads = wiring.edges
    shapes = {variable.name: variable.shape for variable in variables}
    return Network(shapes, first, kinds, (new[tails], new[heads]), node)
