"""Markov chains for a regression: in the coordinates of `whitened`, if it is linear in log odds."""

import numpy as np

from likelier.analyses.chains import ChainSample, run_chains
from likelier.analyses.logistic.mixed import MixedRegression
from likelier.analyses.logistic.options import EstimationOptions
from likelier.analyses.logistic.regression import Regression
from likelier.analyses.logistic.whitened import write_model
from likelier.analyses.mixed_chains import chain_draws, mixed_chains
from likelier.core.measures import ODDS_RATIO
from likelier.core.priors import Prior
from likelier.inference.glm.draws import GroupDraws, RegressionDraws
from likelier.inference.glm.posterior import CoefficientPosterior, variational_proposal
from likelier.inference.glm.pql import MixedNormal, penalised_quasi_likelihood

# The coordinates are nearly right already, so a short warm-up does.
ADAPT = 400
GIBBS_BURN_IN = 500


def regression_chains(
    regression: Regression,
    posterior: CoefficientPosterior,
    group: Prior,
    settings: EstimationOptions,
) -> tuple[RegressionDraws, ChainSample]:
    """Under the method "auto", the engine chooses its samplers."""
    gibbs, memberships = settings.method == "gibbs", regression.memberships
    if gibbs and settings.burn_in is None:
        settings = settings.replace(burn_in=GIBBS_BURN_IN)
    rng = settings.rng("new group")
    if regression.measure != ODDS_RATIO:
        mixed = MixedRegression.of(regression, posterior.priors, group)
        sample = mixed_chains(mixed.model, settings, settings.method)
        return mixed.draws(chain_draws(mixed.model, sample), rng), sample
    if memberships:
        summary = penalised_quasi_likelihood(posterior, memberships)
    else:
        proposal = variational_proposal(posterior)
        summary = MixedNormal(proposal.centre, proposal.root)
    written = write_model(posterior, memberships, summary, group, rotate=not gibbs)
    sample = run_chains(
        written, settings, settings.rng("starts"), ADAPT, settings.method, regression.fixed.to_units
    )
    values, groups = sample.values, []
    for g in range(len(memberships)):
        sds = values[f"sd{g}"]
        effects = np.array([values[f"u{g}_{k}"] for k in range(len(sds))])
        groups.append(GroupDraws.with_new(effects, sds, values.get(f"cor{g}", sds[:0]), rng))
    return RegressionDraws(values["beta"], sample.weights, sample.chains, tuple(groups)), sample
