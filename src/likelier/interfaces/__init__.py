"""The ways in: each is made from the registry of analyses, and holds no statistics."""
