"""The ways of updating nodes, and the choice among them."""
