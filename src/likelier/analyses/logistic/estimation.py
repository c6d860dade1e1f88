"""The methods: from a regression and its priors to draws, and the evidence."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from likelier.analyses.logistic.identification import require_proper, separation
from likelier.analyses.logistic.many_levels import ManyLevels
from likelier.analyses.logistic.mixed import MixedRegression, suits_importance
from likelier.analyses.logistic.options import EstimationOptions
from likelier.analyses.logistic.priors import Priors
from likelier.analyses.logistic.regression import Regression
from likelier.analyses.mixed import handed_over
from likelier.core.arrays import Floats
from likelier.core.diagnostics import ess_mean
from likelier.core.errors import DataError, LimitError, NumericalError, OptionError, PriorError
from likelier.core.logs import log_sum_exp, softmax
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.inference.convergence import ChainRecord
from likelier.inference.glm.draws import GroupDraws, RegressionDraws
from likelier.inference.glm.identification import Unidentified, collinear_columns
from likelier.inference.glm.long_tails import long_tailed, sample_long_tails
from likelier.inference.glm.posterior import (
    NO_MODE,
    CoefficientPosterior,
    CoefficientPriors,
    importance_sample,
)
from likelier.inference.importance import MAX_VALUES, TARGET_ESS, WeightedDraws
from likelier.inference.mixed import MixedDraws
from likelier.inference.mixed.sampling import sample_mixed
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
    if len(components := priors.components(regression.fixed)) > 1:
        return _under_mixture(regression, components, settings)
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


def _under_mixture(
    regression: Regression, components: list[tuple[float, Priors]], settings: EstimationOptions
) -> Estimate:
    """A fit under each part, with its draws weighted by that part's posterior probability."""
    if settings.method != "auto":
        raise OptionError(f"{mention('method', settings.method)} takes no mixture as a prior.")
    fits = [estimate(regression, priors, settings) for _, priors in components]
    evidence = np.array([(x.evidence.value, x.evidence.error) for x in fits if x.evidence]).T
    if evidence.size == 0:
        raise PriorError("A mixture needs proper priors on the other coefficients; one is flat.")
    logs = np.log([weight for weight, _ in components]) + evidence[0]
    shares, samples = softmax(logs), [independent(each.sample) for each in fits]

    def joined(arrays: Iterable[Floats]) -> Floats:
        return np.concatenate(list(arrays), axis=-1)

    weights = joined(share * each.weights for share, each in zip(shares, samples, strict=True))
    groups = tuple(
        GroupDraws(
            *map(joined, zip(*((g.effects, g.sds, g.correlations) for g in same), strict=True))
        )
        for same in zip(*(each.groups for each in samples), strict=True)
    )
    details = {
        "draws": weights.size,
        "effective_draws": 1 / (weights @ weights),
        "pareto_k": max(each.details.get("pareto_k", 0.0) for each in fits),
    }
    total = float(log_sum_exp(logs)), float(np.linalg.norm(shares * evidence[1]))
    return Estimate(
        "importance",
        fits[shares.argmax()].posterior,
        RegressionDraws(joined(each.coefficients for each in samples), weights, 0, groups),
        LogEvidence(*total, "importance sampling"),
        details,
        tuple(dict.fromkeys(note for each in fits for note in each.notes)),
    )


def independent(sample: RegressionDraws) -> RegressionDraws:
    """Markov chains are thinned to as many draws as they are worth."""
    if not sample.chains:
        return sample
    sizes = [ess_mean(each.reshape(sample.chains, -1)) for each in sample.coefficients]
    return sample.thinned(int(min(sizes)))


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
    if len(priors.components(regression.fixed)) > 1:
        return estimate(regression, priors, settings).evidence
    posterior = CoefficientPosterior(regression.likelihood, priors.standardised(regression.fixed))
    try:
        rng = settings.rng("refit")
        return _by_importance(regression, posterior, priors, rng, None, effects=False).evidence
    except NumericalError:
        return None


def _check(regression: Regression, settings: EstimationOptions) -> None:
    if settings.approximate and regression.memberships:
        raise OptionError(
            f"{mention('method', settings.method)} cannot fit group effects. Leave it out."
        )
    if (settings.independent_draws or FEWEST_DRAWS) > (most := most_draws(regression)):
        raise LimitError(
            f"With {_parameters(regression):,} coefficients and group effects there is room for "
            f"{most:,} draws in all. Ask for no more with {mention('draws')}."
        )


def most_draws(regression: Regression) -> int:
    return MAX_VALUES // max(_parameters(regression), 1)


def _parameters(regression: Regression) -> int:
    effects = sum(each.groups * each.z.shape[1] for each in regression.memberships)
    return len(regression.fixed.columns) + effects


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
    if not suits_importance(regression):
        return _by_chains(regression, posterior, priors, settings)
    forced = settings.method in ("gibbs", "nuts")
    count = None if forced else settings.independent_draws
    try:
        found = _by_importance(regression, posterior, priors, settings.rng("importance"), count)
    except NumericalError as failure:
        if forced:
            return _by_chains(regression, posterior, priors, settings)
        found = _by_chains(regression, posterior, priors, settings.replace(method="nuts"))
        return replace(found, notes=(handed_over(failure), *found.notes))
    return _by_chains(regression, posterior, priors, settings, found.evidence) if forced else found


def _by_chains(
    regression: Regression,
    posterior: CoefficientPosterior,
    priors: Priors,
    settings: EstimationOptions,
    evidence: LogEvidence | None = None,
) -> Estimate:
    # Only here is the engine needed.
    from likelier.analyses.logistic.mcmc import regression_chains

    sample, chains = regression_chains(regression, posterior, priors.group, settings)
    notes: tuple[Note, ...] = ()
    if evidence is None and not posterior.priors.flat.any():
        bridged = chains.evidence()
        evidence = LogEvidence(bridged.log_evidence, bridged.error, "bridge sampling")
        notes = tuple(bridged.notes)
    method = "nuts" if any("NUTS" in name for name in chains.details["samplers"]) else "gibbs"
    return Estimate(method, posterior, sample, evidence, chains.details, notes, runs=chains.runs)


def _by_importance(
    regression: Regression,
    posterior: CoefficientPosterior,
    priors: Priors,
    rng: np.random.Generator,
    count: int | None,
    effects: bool = True,
) -> Estimate:
    """Raises a NumericalError, with the reason, if the draws could not be trusted."""
    loose = long_tailed(posterior)
    found: MixedDraws | WeightedDraws
    if regression.memberships:
        if loose.size:  # draws may never reach that tail, and their weights would not show it
            raise NumericalError(
                "a t prior alone bounds a coefficient, and importance sampling can miss its tail"
            )
        mixed = MixedRegression.of(regression, posterior.priors, priors.group)
        found = sample_mixed(mixed.model, rng, count, mixed.effect_count)
        sample = (
            mixed.draws(found, rng)
            if effects
            else RegressionDraws(found.coefficients, found.weights)
        )
    elif loose.size:
        found = sample_long_tails(posterior, loose, rng, count).trusted()
        sample = RegressionDraws(found.placed, found.weights)
    else:
        found = _without_groups(regression, posterior, rng, count)
        sample = RegressionDraws(found.draws.T, found.weights)
    evidence = LogEvidence(found.log_evidence, found.log_evidence_error, "importance sampling")
    return Estimate("importance", posterior, sample, evidence, dict(found.details))


def _without_groups(
    regression: Regression,
    posterior: CoefficientPosterior,
    rng: np.random.Generator,
    count: int | None,
) -> WeightedDraws:
    if factor := ManyLevels.find(regression, posterior.priors):
        with suppress(NumericalError):
            return factor.sample(rng, count)
    return importance_sample(posterior, rng, count).trusted()
