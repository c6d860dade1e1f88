"""Models in the BUGS language: from text to a graph, and from the graph to draws."""
