"""The methods: from a regression and its priors to draws, and the evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from likelier.analyses.logistic.identification import require_proper, separation
from likelier.analyses.logistic.mixed_model import each_prior, mixed_model, regression_draws
from likelier.analyses.logistic.options import EstimationOptions
from likelier.analyses.logistic.priors import Priors
from likelier.analyses.logistic.regression import Regression
from likelier.analyses.mixed import fit_mixed
from likelier.core.errors import DataError, LimitError, NumericalError, OptionError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.data.formula.design import INTERCEPT
from likelier.inference.convergence import ChainRecord
from likelier.inference.glm.draws import RegressionDraws
from likelier.inference.glm.identification import Unidentified, collinear_columns
from likelier.inference.glm.posterior import (
    NO_MODE,
    CoefficientPosterior,
    CoefficientPriors,
    importance_sample,
)
from likelier.inference.glm.random_intercepts import sample_random_intercepts
from likelier.inference.importance import MAX_VALUES, TARGET_ESS, WeightedDraws
from likelier.inference.newton import LaplaceApproximation, laplace_approximation

# Fewer than this are taken only on request.
FEWEST_DRAWS = 1_000


@dataclass(frozen=True)
class LogEvidence:
    """The log marginal likelihood, its standard error, and how it was found."""

    value: float
    error: float
    method: str


@dataclass(frozen=True)
class Estimate:
    """A normal approximation also has its `normal`, and the `exact` estimate that it stands for."""

    method: str
    posterior: CoefficientPosterior
    sample: RegressionDraws
    evidence: LogEvidence | None
    details: dict[str, Any] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    normal: LaplaceApproximation | None = None
    exact: "Estimate | None" = None
    runs: Sequence[ChainRecord] = ()


def estimate(regression: Regression, priors: Priors, settings: EstimationOptions) -> Estimate:
    _check(regression, settings)
    posterior = CoefficientPosterior(regression.likelihood, priors.standardised(regression.fixed))
    normal = _maximum_likelihood(regression) if settings.method == "asymptotic" else None
    require_proper(regression, posterior)
    if settings.method == "laplace":
        normal = posterior.laplace
    exact = _exact(regression, posterior, priors, settings)
    if posterior.priors.flat.any():
        exact = replace(exact, evidence=None)
    if normal is None:
        return exact
    evidence = None
    if settings.method == "laplace" and exact.evidence:
        gap = abs(normal.log_evidence - exact.evidence.value)
        evidence = LogEvidence(normal.log_evidence, gap, "Laplace's approximation")
    count = settings.independent_draws or TARGET_ESS
    white = settings.rng("normal").standard_normal((len(normal.mode), count))
    sample = RegressionDraws(normal.mode[:, None] + normal.root @ white, np.full(count, 1 / count))
    return Estimate(settings.method, posterior, sample, evidence, {}, exact.notes, normal, exact)


def reweighted(found: Estimate, priors: CoefficientPriors) -> Estimate | None:
    """The same importance draws under other priors, if they are about as good as new ones.

    A t prior may make a peak or a tail where there are no draws to show it, so it always refits.
    """
    if found.method != "importance" or found.evidence is None or priors.student.any():
        return None
    draws, weights = found.sample.coefficients.T, found.sample.weights
    before = np.log(np.maximum(weights * len(weights), 1e-300)) + found.evidence.value
    after = before + priors.logpdf(draws) - found.posterior.priors.logpdf(draws)
    old, new = WeightedDraws.exact(draws, before), WeightedDraws.exact(draws, after)
    if new.worst_ess < min(TARGET_ESS, 0.95 * old.worst_ess):
        return None
    return Estimate(
        "importance",
        replace(found.posterior, priors=priors),
        replace(found.sample, weights=new.weights),
        replace(found.evidence, value=new.log_evidence, error=new.log_evidence_error),
    )


def evidence_by_importance(
    regression: Regression, priors: Priors, settings: EstimationOptions
) -> LogEvidence | None:
    """For a refit that is not worth Markov chains, if importance sampling fails."""
    posterior = CoefficientPosterior(regression.likelihood, priors.standardised(regression.fixed))
    try:
        return _by_importance(regression, posterior, priors, settings.rng("refit"), None).evidence
    except NumericalError:
        return None


def _check(regression: Regression, settings: EstimationOptions) -> None:
    if settings.approximate and regression.memberships:
        raise OptionError(
            f"{mention('method', settings.method)} cannot fit group effects. Leave it out."
        )
    effects = sum(each.groups * each.z.shape[1] for each in regression.memberships)
    parameters = len(regression.fixed.columns) + effects
    if (settings.independent_draws or FEWEST_DRAWS) * parameters > MAX_VALUES:
        raise LimitError(
            f"With {parameters:,} coefficients and group effects there is room for "
            f"{MAX_VALUES // parameters:,} draws in all. Ask for no more with {mention('draws')}."
        )


def without_aliased(regression: Regression) -> Regression:
    """Maximum likelihood cannot share an effect between collinear columns; as in R, the last go."""
    aliased = np.array(list(collinear_columns(regression.likelihood.x)), int)
    return regression.leaving_out(aliased, "collinear", "collinear with earlier predictors")


def _maximum_likelihood(regression: Regression) -> LaplaceApproximation:
    start = np.zeros(len(regression.fixed.columns))
    gaps = Unidentified.among(regression.likelihood, np.arange(len(start)), start)
    if gaps.separating.size:
        raise DataError(
            f"{separation(regression, gaps)}, so there is no maximum-likelihood estimate. "
            f"Use {mention('method', 'auto')}, whose priors keep the answer finite."
        )
    # A second search takes the information at the very top, as small p-values need.
    search = partial(laplace_approximation, regression.likelihood.expand, failure=NO_MODE)
    return search(search(start).mode)


def _exact(
    regression: Regression,
    posterior: CoefficientPosterior,
    priors: Priors,
    settings: EstimationOptions,
) -> Estimate:
    """Importance sampling where it can be trusted; it then gives the chains their evidence too."""
    if needs_chains(regression):
        return _by_chains(regression, posterior, priors, settings)
    forced = settings.method in ("gibbs", "nuts")
    count = None if forced else settings.independent_draws
    try:
        found = _by_importance(regression, posterior, priors, settings.rng("importance"), count)
    except NumericalError as failure:
        if forced:
            return _by_chains(regression, posterior, priors, settings)
        found = _by_chains(regression, posterior, priors, settings.replace(method="nuts"))
        why = Note("importance-failed", f"NUTS was used, since {failure}.")
        return replace(found, notes=(why, *found.notes))
    return _by_chains(regression, posterior, priors, settings, found.evidence) if forced else found


def _by_chains(
    regression: Regression,
    posterior: CoefficientPosterior,
    priors: Priors,
    settings: EstimationOptions,
    evidence: LogEvidence | None = None,
) -> Estimate:
    if regression.measure.key == "rr":  # the chains' own model is linear in the log odds
        return _as_mixed_model(regression, posterior, priors, settings)
    from likelier.analyses.logistic.mcmc import RegressionChains  # only here is the engine needed

    chains = RegressionChains.start(regression, posterior, priors.group, settings)
    sample, runs = chains.sample()
    notes: tuple[Note, ...] = ()
    if evidence is None and not posterior.priors.flat.any():
        bridged = chains.evidence(sample)
        evidence = LogEvidence(bridged.log_evidence, bridged.error, "bridge sampling")
        notes = tuple(bridged.notes)
    details = chains.details(sample)
    method = "nuts" if any("NUTS" in name for name in details["samplers"]) else "gibbs"
    return Estimate(method, posterior, sample, evidence, details, notes, runs=runs)


def _as_mixed_model(
    regression: Regression,
    posterior: CoefficientPosterior,
    priors: Priors,
    settings: EstimationOptions,
) -> Estimate:
    model = mixed_model(
        regression.likelihood, regression.memberships, each_prior(posterior.priors), priors.group
    )
    draws = fit_mixed(model, settings.seed, settings.independent_draws)
    sample = regression_draws(draws, settings.rng("new group"))
    evidence = LogEvidence(draws.log_evidence, draws.log_evidence_error, "importance sampling")
    return Estimate(draws.method, posterior, sample, evidence, dict(draws.details), draws.notes)


def needs_chains(regression: Regression) -> bool:
    """Importance sampling takes no group effects but one intercept."""
    if regression.memberships and regression.measure.key == "rr":
        return True
    varying = [grouping.effects.names for grouping in regression.encoding.groupings]
    return varying not in ([], [[INTERCEPT]])


def _by_importance(
    regression: Regression,
    posterior: CoefficientPosterior,
    priors: Priors,
    rng: np.random.Generator,
    count: int | None,
) -> Estimate:
    """Raises a NumericalError, with the reason, if the draws could not be trusted."""
    if (student := posterior.priors.student).any():
        # Draws may never reach such a tail, and their weights would then show nothing wrong.
        gaps = Unidentified.among(
            posterior.likelihood, np.arange(len(student)), posterior.laplace.mode
        )
        if student[gaps.loose].any():
            raise NumericalError(
                "a t prior alone bounds a coefficient, and importance sampling can miss its tail"
            )
    if regression.memberships:
        codes = regression.memberships[0].codes
        weighted, sample = sample_random_intercepts(posterior, codes, priors.group, rng, count)
    else:
        weighted = importance_sample(posterior, rng, count)
        sample = RegressionDraws(weighted.draws.T, weighted.weights)
    if not weighted.reliable:
        raise NumericalError(
            f"importance sampling failed its check (Pareto k {weighted.pareto_k:.2f}; "
            f"{weighted.ess:,.0f} effective draws of {len(weighted.draws):,})"
        )
    evidence = LogEvidence(
        weighted.log_evidence, weighted.log_evidence_error, "importance sampling"
    )
    return Estimate("importance", posterior, sample, evidence, _details(weighted))


def _details(weighted: WeightedDraws) -> dict[str, Any]:
    return {
        "draws": len(weighted.draws),
        "exactly_weighted_draws": len(weighted.checked),
        "effective_draws": weighted.ess,
        "pareto_k": weighted.pareto_k,
    }
