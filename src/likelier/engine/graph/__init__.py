"""From a syntax tree and data to a graph of flat arrays."""
