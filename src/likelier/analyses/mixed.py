"""Fitting a mixed model: by importance sampling, or by the engine if that fails its check."""

from dataclasses import replace

import numpy as np

from likelier.analyses.options import SamplingOptions
from likelier.core.errors import NumericalError
from likelier.core.notes import Note
from likelier.core.priors import Prior
from likelier.inference.convergence import assess_convergence
from likelier.inference.mixed import MixedDraws, MixedModel
from likelier.inference.mixed.sampling import sample_mixed


def fit_mixed(model: MixedModel, seed: int, draws: int | None = None) -> MixedDraws:
    """By default, with enough draws for an error of 1% of each posterior sd."""
    try:
        return sample_mixed(model, np.random.default_rng(seed), draws)
    except NumericalError as failure:
        why = handed_over(failure)
    # Only here is the engine needed.
    from likelier.analyses.mixed_chains import chain_draws, mixed_chains

    sample = mixed_chains(model, SamplingOptions(seed=seed, draws=draws))
    found = chain_draws(model, sample)
    unknowns = {f"coefficient {j}": x for j, x in enumerate(found.coefficients, 1)}
    unknowns |= {f"sd {k}": x for k, x in enumerate(found.scales.values(), 1)}
    marginals = {name: found.marginal(values) for name, values in unknowns.items()}
    notes = (why, *assess_convergence(marginals, sample.runs).notes)
    if not all(x.proper for x in model.priors if isinstance(x, Prior)):
        return replace(found, notes=notes)
    bridged = sample.evidence()
    return replace(
        found,
        log_evidence=bridged.log_evidence,
        log_evidence_error=bridged.error,
        notes=(*notes, *bridged.notes),
    )


def handed_over(failure: NumericalError) -> Note:
    return Note("importance-failed", f"Markov chains were used, since {failure}.")
