"""A regression with at most one grouping as a mixed model, and that model's draws as its own."""

import math

import numpy as np

from likelier.core.measures import RISK_RATIO
from likelier.core.priors import Flat, Normal, Prior, StudentT
from likelier.inference.glm.draws import GroupDraws, Membership, RegressionDraws
from likelier.inference.glm.posterior import CoefficientPriors
from likelier.inference.glm.risk_ratio import RiskRatioLikelihood
from likelier.inference.likelihood import Likelihood, LogisticLikelihood
from likelier.inference.mixed.model import Bend, MixedDraws, MixedModel, Outcomes, Scale


def mixed_model(
    likelihood: Likelihood,
    memberships: tuple[Membership, ...],
    priors: list[Prior | Scale],
    group_prior: Prior,
) -> MixedModel:
    assert isinstance(likelihood, LogisticLikelihood)
    x, bend = likelihood.x, None
    if isinstance(likelihood, RiskRatioLikelihood):
        x, bend = x * ~likelihood.effect, Bend(RISK_RATIO, x * likelihood.effect)
    # Equal rows have been merged, and the evidence is of the rows as they were supplied.
    constant = np.full(len(x), likelihood.constant / len(x))
    outcomes = Outcomes(likelihood.events, likelihood.trials, np.zeros(len(x)), constant)
    if not memberships:
        return MixedModel(outcomes, x, priors, offset=likelihood.offset, bend=bend)
    (groups,) = memberships
    sds = [Scale(group_prior) for _ in groups.z.T]
    concentration = 1.0 if groups.correlated and len(sds) > 1 else None
    return MixedModel(
        outcomes, x, priors, groups.codes, groups.z, sds, concentration, likelihood.offset, bend
    )


def each_prior(priors: CoefficientPriors) -> list[Prior | Scale]:
    def one(centre: float, scale: float, df: float) -> Prior:
        if math.isinf(scale):
            return Flat()
        return Normal(centre, scale) if math.isinf(df) else StudentT(df, centre, scale)

    return list(map(one, priors.centre.tolist(), priors.scale.tolist(), priors.df.tolist()))


def regression_draws(draws: MixedDraws, rng: np.random.Generator) -> RegressionDraws:
    groups: tuple[GroupDraws, ...] = ()
    if draws.model.sds:
        known, new = draws.effects(np.arange(len(draws))), draws.new_effects(rng)[:, None]
        groups = (GroupDraws(np.concatenate([known, new], axis=1), draws.sds, draws.correlations),)
    return RegressionDraws(draws.coefficients, draws.weights, draws.chains, groups)
