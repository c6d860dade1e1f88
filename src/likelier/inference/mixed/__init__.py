"""Mixed models: coefficients, and independent groups with a few normal effects each."""

from likelier.inference.mixed.model import Bend, MixedDraws, MixedModel, Outcomes, UnknownSd

__all__ = ["Bend", "MixedDraws", "MixedModel", "Outcomes", "UnknownSd"]
