"""From a graph to the fewest instructions that compute its joint density."""
