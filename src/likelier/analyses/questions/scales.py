"""Moved to thresholds, effect and core.measures."""

from likelier.analyses.questions.effect import contrasts_in, parameter_of
from likelier.analyses.questions.thresholds import Rope, Threshold
from likelier.core.measures import MEASURES, EffectMeasure

__all__ = ["SCALES", "Rope", "Scale", "Threshold", "contrasts_in"]


class Scale(EffectMeasure):
    parameter_of = parameter_of


SCALES = {key: Scale(**vars(measure)) for key, measure in MEASURES.items()}
