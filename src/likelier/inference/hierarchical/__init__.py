"""Random-effects meta-analysis by deterministic integration.

Each study has a likelihood in its own true value, and those values are normal across studies, with
a mean and a spread (τ). From the inside out:

- `likelihoods` and `two_arms` are the studies, and average each over that normal population
  (`baseline` integrates out a two-arm study's other parameter);
- `marginal_likelihood` tabulates the product of those averages over the mean and the spread;
- `posterior` applies the priors, and refines each of these until the estimated error is small;
- `marginals` and `prediction` read off the mean, the spread, and a new or observed study's value;
- `regression` is meta-regression: the mean depends on covariates. Import it by its own name.
"""

from likelier.inference.hierarchical.likelihoods import (
    LogOddsLikelihoods,
    NormalLikelihoods,
    RateRatioLikelihoods,
    RiskLikelihoods,
    StudyLikelihoods,
)
from likelier.inference.hierarchical.marginals import (
    SharedMean,
    free_mean_marginal,
    mean_and_spread,
    mean_marginal,
    spread_marginal,
)
from likelier.inference.hierarchical.posterior import TOLERANCE, RandomEffectsPosterior, integrate
from likelier.inference.hierarchical.prediction import (
    new_study_marginal,
    new_study_ratio_moments,
    study_estimates,
    study_marginals,
)
from likelier.inference.hierarchical.two_arms import TwoArmLikelihoods, two_arm_likelihoods

__all__ = [
    "TOLERANCE",
    "LogOddsLikelihoods",
    "NormalLikelihoods",
    "RandomEffectsPosterior",
    "RateRatioLikelihoods",
    "RiskLikelihoods",
    "SharedMean",
    "StudyLikelihoods",
    "TwoArmLikelihoods",
    "free_mean_marginal",
    "integrate",
    "mean_and_spread",
    "mean_marginal",
    "new_study_marginal",
    "new_study_ratio_moments",
    "spread_marginal",
    "study_estimates",
    "study_marginals",
    "two_arm_likelihoods",
]
