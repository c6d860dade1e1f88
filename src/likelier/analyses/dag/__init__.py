"""Questions about the graph of a model, or about a plain list of edges."""

from likelier.analyses.dag.answers import graph
from likelier.analyses.dag.api import Graph, ModelGraph

__all__ = ["Graph", "ModelGraph", "graph"]
