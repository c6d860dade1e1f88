"""The methods: from a regression and its priors to draws, and the evidence."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from likelier.analyses.logistic.methods.importance import (
    MAX_VALUES,
    TARGET_ESS,
    WeightedDraws,
    importance_sample,
)
from likelier.analyses.logistic.methods.sample import Sample
from likelier.analyses.logistic.model.cautions import Gaps, require_proper, separation
from likelier.analyses.logistic.model.identification import dependencies
from likelier.analyses.logistic.model.mode import Mode, find_mode
from likelier.analyses.logistic.model.posterior import Posterior
from likelier.analyses.logistic.model.priors import Priors
from likelier.analyses.logistic.model.regression import Regression
from likelier.analyses.logistic.settings import Settings
from likelier.core.errors import DataError, LimitError, OptionError
from likelier.core.notes import Note


@dataclass(frozen=True)
class Evidence:
    """The log marginal likelihood, its standard error, and how it was found."""

    value: float
    error: float
    method: str


@dataclass(frozen=True)
class Estimate:
    """A normal approximation also has its `normal`, and the `exact` estimate that it stands for."""

    method: str
    posterior: Posterior
    sample: Sample
    evidence: Evidence | None
    details: dict[str, Any] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()
    normal: Mode | None = None
    exact: "Estimate | None" = None


def estimate(regression: Regression, priors: Priors, settings: Settings) -> Estimate:
    _check(regression, settings)
    posterior = Posterior(regression.likelihood, priors.standardised(regression.fixed))
    normal = _maximum_likelihood(regression) if settings.method == "asymptotic" else None
    require_proper(regression, posterior)
    if settings.method == "laplace":
        normal = posterior.mode
    exact = _exact(regression, posterior, priors, settings)
    if posterior.priors.flat.any():
        exact = replace(exact, evidence=None)
    if normal is None:
        return exact
    evidence = None
    if settings.method == "laplace" and exact.evidence:
        gap = abs(normal.log_evidence - exact.evidence.value)
        evidence = Evidence(normal.log_evidence, gap, "Laplace's approximation")
    count = settings.independent_draws or TARGET_ESS
    white = settings.rng("normal").standard_normal((len(normal.point), count))
    sample = Sample(normal.point[:, None] + normal.root @ white, np.full(count, 1 / count))
    return Estimate(settings.method, posterior, sample, evidence, {}, exact.notes, normal, exact)


def _check(regression: Regression, settings: Settings) -> None:
    if settings.approximate and regression.memberships:
        raise OptionError(f"--method {settings.method} cannot fit group effects. Leave it out.")
    if (settings.independent_draws or 0) * len(regression.fixed.columns) > MAX_VALUES:
        raise LimitError(f"The draws would hold over {MAX_VALUES:,} numbers. Lower --draws.")


def without_aliased(regression: Regression) -> Regression:
    """Maximum likelihood cannot share an effect between collinear columns; as in R, the last go."""
    aliased = np.array(list(dependencies(regression.likelihood.x)), int)
    return regression.leaving_out(aliased, "collinear", "collinear with earlier predictors")


def _maximum_likelihood(regression: Regression) -> Mode:
    start = np.zeros(len(regression.fixed.columns))
    gaps = Gaps.among(regression.likelihood, np.arange(len(start)), start)
    if gaps.separating.size:
        raise DataError(
            f"{separation(regression, gaps)}, so there is no maximum-likelihood estimate. "
            "Use --method auto, whose priors keep the answer finite."
        )
    # A second search takes the information at the very top, as small p-values need.
    return find_mode(
        regression.likelihood.expand, find_mode(regression.likelihood.expand, start).point
    )


def _exact(
    regression: Regression, posterior: Posterior, priors: Priors, settings: Settings
) -> Estimate:
    """Importance sampling where it can be trusted; it then gives the chains their evidence too."""
    forced = settings.method in ("gibbs", "nuts")
    evidence, notes = None, []
    if not regression.memberships:
        found = _by_importance(posterior, replace(settings, draws=None) if forced else settings)
        if isinstance(found, Estimate) and not forced:
            return found
        if isinstance(found, Estimate):
            evidence = found.evidence
        elif not forced:
            notes.append(Note("importance-failed", f"NUTS was used, since {found}."))

    from likelier.analyses.logistic.methods.chains import Chains  # only here is the engine needed

    chains = Chains.start(regression, posterior, priors.group, settings)
    sample, troubles = chains.sample()
    if evidence is None and not posterior.priors.flat.any():
        bridged = chains.evidence(sample)
        evidence = Evidence(bridged.log_evidence, bridged.error, "bridge sampling")
        troubles += bridged.notes
    method, details = settings.method if forced else "nuts", chains.details(sample)
    return Estimate(method, posterior, sample, evidence, details, (*notes, *troubles))


def _by_importance(posterior: Posterior, settings: Settings) -> Estimate | str:
    """The estimate, or the reason that there is none."""
    if (student := posterior.priors.student).any():
        # Draws may never reach such a tail, and their weights would then show nothing wrong.
        gaps = Gaps.among(posterior.likelihood, np.arange(len(student)), posterior.mode.point)
        if student[gaps.loose].any():
            return "a t prior alone bounds a coefficient, and importance sampling can miss its tail"
    weighted = importance_sample(posterior, settings.rng("importance"), settings.independent_draws)
    if not weighted.reliable:
        return (
            f"importance sampling failed its check (Pareto k {weighted.pareto_k:.2f}; "
            f"{weighted.ess:,.0f} effective draws of {len(weighted.draws):,})"
        )
    evidence = Evidence(weighted.log_evidence, weighted.log_evidence_error, "importance sampling")
    sample = Sample(weighted.draws.T, weighted.weights)
    return Estimate("importance", posterior, sample, evidence, _details(weighted))


def _details(weighted: WeightedDraws) -> dict[str, Any]:
    return {
        "draws": len(weighted.draws),
        "exactly_weighted_draws": len(weighted.checked),
        "effective_draws": weighted.ess,
        "pareto_k": weighted.pareto_k,
    }
