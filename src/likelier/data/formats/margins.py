"""Moved to grid."""

from likelier.data.formats.grid import is_figure

__all__ = ["is_figure"]
