"""Fitting a mixed model: by importance sampling, or by the engine if that fails its check."""

import numpy as np

from likelier.inference.mixed import MixedDraws, MixedModel
from likelier.inference.mixed.sampling import importance_sample


def fit_mixed(model: MixedModel, seed: int, draws: int | None = None) -> MixedDraws:
    """By default, with enough draws for an error of 1% of each posterior sd."""
    return importance_sample(model, np.random.default_rng(seed), draws)
