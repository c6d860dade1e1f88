"""Questions about the graph of a model, or about a plain list of edges."""

from likelier.engine.graph.queries.answers import graph
from likelier.engine.graph.queries.api import Graph, ModelGraph

__all__ = ["Graph", "ModelGraph", "graph"]
