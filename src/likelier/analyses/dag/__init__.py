"""Questions about the graph of a model, or about a plain list of edges."""
