"""Puts an estimate together as a Fit, with what was read and the notes that it needs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from likelier.analyses.jags.convergence import MAX_RHAT, MIN_ESS
from likelier.analyses.logistic.fit import LogisticFit
from likelier.analyses.logistic.model.cautions import identification_notes
from likelier.analyses.logistic.model.coding import coding_notes
from likelier.analyses.logistic.model.priors import Priors
from likelier.analyses.logistic.model.regression import Regression
from likelier.analyses.logistic.parameters import Reported
from likelier.analyses.logistic.settings import Settings
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.wording import Wording
from likelier.core.notes import Note
from likelier.inference.glm.conditional import ConditionalLikelihood
from likelier.results.fit import EvidenceBasis, fingerprint
from likelier.results.numbers import plural

# In posterior sds; the exact limits themselves are known to about 0.03.
POOR_APPROXIMATION = 0.3


def assemble(
    reported: Reported, priors: Priors, settings: Settings, questions: Questions
) -> LogisticFit:
    regression, estimate, arms = reported.regression, reported.estimate, reported.treatment
    data, evidence = regression.observations, estimate.evidence
    described = priors.describe(regression.fixed, bool(regression.memberships))
    totals = [data.cases.sum(), data.subjects.sum(), round(data.log_choices, 6), _sets(reported)]
    vague = {"intercept": str(priors.intercept)} if regression.fixed.has_intercept else {}
    wording = (
        Wording(questions.event_is, *arms.labels, data.event) if arms else Wording(event=data.event)
    )
    fit = LogisticFit(
        analysis="logistic",
        model=_model(regression),
        method=estimate.method,
        parameters=reported.parameters,
        priors={} if estimate.method == "asymptotic" else described,
        data=_data(reported, questions),
        event_is=questions.event_is,
        level=questions.level,
        lead=_lead(reported),
        log_evidence=evidence.value if evidence else None,
        log_evidence_error=evidence.error if evidence else None,
        evidence_basis=EvidenceBasis(fingerprint(totals), vague),
        seed=settings.seed,
        reported=reported,
        settings=settings,
        wording=wording,
    )
    fit.remarks += [*data.table.notes, *regression.notes, *estimate.notes]
    fit.remarks += identification_notes(regression, estimate.posterior)
    fit.remarks += coding_notes(regression)
    fit.remarks += [*_design_notes(reported, questions), *_accuracy_notes(fit)]
    return fit


def _model(regression: Regression) -> str:
    if regression.matched:
        return "conditional"
    return "multilevel" if regression.memberships else "logistic"


def _sets(reported: Reported) -> int:
    likelihood = reported.regression.likelihood
    return likelihood.sets if isinstance(likelihood, ConditionalLikelihood) else 0


def _data(reported: Reported, questions: Questions) -> dict[str, Any]:
    regression, arms = reported.regression, reported.treatment
    data = regression.observations
    read: dict[str, Any] = {
        "source": data.table.source,
        "formula": regression.encoding.formula.text,
        "rows": len(data.table),
        "subjects": int(data.subjects.sum()),
        "events": int(data.cases.sum()),
        "event": data.event,
        "reference_levels": regression.references,
        "case_control": questions.case_control or bool(regression.matched),
    }
    if questions.prevalence is not None:
        read["prevalence"] = questions.prevalence
    if regression.matched:
        read["matched"] = {"column": regression.matched, "sets": _sets(reported)}
    if regression.memberships:
        read["groups"] = {g.name: len(g.keys) for g in regression.encoding.groupings}
    if arms:
        read["arm"] = {"column": arms.column, "treatment": arms.treated, "control": arms.control}
    return read


def _lead(reported: Reported) -> str | None:
    """The treatment's odds ratio, or else the first."""
    table, arms = reported.regression.observations.table, reported.treatment
    columns = [column for column in reported.regression.fixed.columns if not column.baseline]
    if arms:
        treated = [c for c in columns if arms.column in map(table.find, c.reads())]
        columns = [c for c in treated if c.name.endswith(f"[{arms.treated}]")] + treated + columns
    return f"odds_ratio[{columns[0].name}]" if columns else None


def _design_notes(reported: Reported, questions: Questions) -> Iterator[Note]:
    regression, population = reported.regression, reported.population
    if regression.matched:
        sets = len(regression.observations.table.factor(regression.matched).levels)
        if idle := sets - _sets(reported):
            used = f"{plural(idle, 'matched set')} of {sets:,}"
            yield Note("uninformative-sets", f"Left out {used}, with only cases or only controls.")
    elif population is None:
        message = (
            "Subjects were sampled by their outcome, so the intercept is not interpretable and "
            "only odds ratios are given. Add --prevalence for risks, their difference and their "
            "ratio."
        )
        yield Note("case-control", message)
    elif questions.prevalence is not None:
        message = (
            f"The intercept is moved by {population.shift:+.3f}, and averages are reweighted, to "
            f"a prevalence of {questions.prevalence:g}, taken as exact. Odds ratios do not depend "
            "on it."
        )
        yield Note("case-control", message)
    for grouping in regression.encoding.groupings:
        if len(grouping.keys) < 5:
            message = (
                f"With {len(grouping.keys)} groups by {grouping.name}, the spread between them "
                "rests much on its prior; try others with --prior-group."
            )
            yield Note("few-groups", message)


def _accuracy_notes(fit: LogisticFit) -> Iterator[Note]:
    estimate = fit.reported.estimate
    if estimate.normal is not None:
        name, distance = fit.distance_from_exact
        if distance > POOR_APPROXIMATION:
            message = (
                f"The normal approximation is poor here: for {name} it is {distance:.2f} sd from "
                "the exact posterior. Use --method auto."
            )
            yield Note("poor-approximation", message)
        return
    rhat, ess = (
        fit.convergence if estimate.sample.chains else (1.0, estimate.details["effective_draws"])
    )
    if not (rhat <= MAX_RHAT and ess >= MIN_ESS):
        disagreement = f" and R-hat is {rhat:.3f}" if np.isfinite(rhat) and rhat > MAX_RHAT else ""
        message = (
            f"These numbers are unreliable: the draws are worth only {ess:,.0f} independent "
            f"ones{disagreement}. Raise --draws, or use narrower priors."
        )
        yield Note("not-converged", message, urgent=True)
