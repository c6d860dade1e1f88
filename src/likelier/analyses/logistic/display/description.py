"""A regression in words and tables."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from likelier.analyses.logistic.parameters import Reported, WaldParameter
from likelier.inference.glm.conditional import ConditionalLikelihood
from likelier.results.numbers import (
    format_from_log,
    format_interval,
    format_level,
    format_number,
    plural,
)
from likelier.results.parameter import Parameter, estimates_table
from likelier.results.sections import Description, Table

if TYPE_CHECKING:
    from likelier.analyses.logistic.fit import LogisticFit


def describe(fit: "LogisticFit") -> Description:
    reported = fit.reported
    kind = "Conditional logistic" if reported.regression.matched else "Logistic"
    formula, data = reported.regression.encoding.formula, fit.data
    overview = {"Events": f"{data['events']:,}/{data['subjects']:,}"}
    # The first slopes, not the clearest, so that fits of one formula share their columns.
    overview |= {f"OR {r.label}": r.text(fit.level) for r in list(reported.readable.values())[:3]}
    return Description(
        title=f"{kind} regression{f', {fit.outcome}' if fit.outcome else ''}: {formula.text}",
        read=_read(reported),
        answer=_answer(fit),
        tables=_tables(reported, fit.level),
        accuracy=f"{_computation(fit)} {_evidence(fit)}".strip(),
        methods=_methods(reported),
        overview=overview,
    )


def _read(reported: Reported) -> list[str]:
    regression = reported.regression
    data, likelihood = regression.observations, regression.likelihood
    subjects, rows = data.subjects.sum(), len(data.table)
    counted = plural(subjects, "subject")
    if subjects != rows:
        counted += f" in {plural(rows, 'row')}"
    parts = [f"{counted}, {data.cases.sum():,.0f} with the event ({data.event})"]
    parts += [f"{len(g.keys):,} groups by {g.name}" for g in regression.encoding.groupings]
    if isinstance(likelihood, ConditionalLikelihood):
        parts.append(f"{plural(likelihood.sets, 'matched set')} by {regression.matched}")
    lines = [f"From {data.table.source}: {'; '.join(parts)}."]
    if regression.references:
        levels = ", ".join(f"{name} = {level}" for name, level in regression.references.items())
        lines.append(f"Reference levels: {levels}.")
    return lines


def _answer(fit: "LogisticFit") -> str:
    reported, interval = fit.reported, f"{format_level(fit.level)} interval"
    if reported.risks:
        difference = reported.risks["risk_difference"]
        lower, median, upper = difference.marginal.estimate(fit.level)
        return (
            f"{fit.wording.verdict(difference.marginal, 0.0)} Averaged over the subjects, the risk "
            f"difference is {format_number(median, 'difference', upper - lower)} percentage points "
            f"({interval} {format_interval(lower, upper, 'difference')})."
        )
    if not reported.readable:
        return ""
    ratio = fit.parameters[fit.lead or ""] if reported.treatment else _clearest(reported)
    above = ratio.marginal.median > 1
    lower, median, upper = ratio.marginal.estimate(fit.level)
    subject = f"The odds ratio for {ratio.label}"
    if len(reported.readable) > 1 and reported.treatment is None:
        subject = f"The direction is clearest for {ratio.label}: its odds ratio"
    return (
        f"{subject} is {format_number(median, 'ratio', upper - lower)} "
        f"({interval} {format_interval(lower, upper, 'ratio')}), and "
        f"{'above' if above else 'below'} 1 with probability {ratio.tail_text(above=above)}."
    )


def _clearest(reported: Reported) -> Parameter:
    """The odds ratio whose logarithm is furthest from 0 for the width of its interval."""

    def clarity(ratio: Parameter) -> float:
        lower, median, upper = reported.coefficients[ratio.label].marginal.estimate()
        return abs(median) / (upper - lower)

    return max(reported.readable.values(), key=clarity)


def _tables(reported: Reported, level: float) -> list[Table]:
    tables = []
    if reported.risks:
        title = "Risks if every subject had one treatment or the other"
        table = estimates_table(reported.risks.values(), level, title)
        if reported.regression.memberships:
            table = replace(table, footnote="In the groups studied, not in new ones.")
        tables.append(table)
    if reported.readable:
        tables.append(_odds_ratio_table(reported, level))
    coefficients = list(reported.coefficients.values())
    walds = [each for each in coefficients if isinstance(each, WaldParameter)]
    title = "Coefficients (log odds)"
    tables.append(
        _wald_table(walds, title) if walds else estimates_table(coefficients, level, title)
    )
    if len(reported.readable) < len(reported.odds_ratios):
        footnote = "A curve's columns mean little one by one; --plot FILE --figure risk draws it."
        tables[-1] = replace(tables[-1], footnote=footnote)
    if reported.spreads:
        tables.append(estimates_table(reported.spreads.values(), level, "Between groups"))
    return tables


def _odds_ratio_table(reported: Reported, level: float) -> Table:
    ratios: list[Parameter] = list(reported.readable.values())
    plain = estimates_table(ratios, level)
    rows = [
        (*row[:4], ratio.tail_text(above=True), ratio.tail_text(above=False))
        for row, ratio in zip(plain.rows, ratios, strict=True)
    ]
    regression = reported.regression
    adjusted = ", with the other terms held fixed" if len(regression.terms) > 1 else ""
    within = ", within a group" if regression.memberships else ""
    footnote = f"Per unit of a number, or against a factor's reference level{adjusted}{within}."
    if any(len(column.parts) > 1 for column in regression.fixed.columns):
        footnote += " a:b is a ratio of odds ratios, and a alone is its odds ratio where b is 0."
    columns = (*plain.columns[:4], "P(OR > 1)", "P(OR < 1)")
    return Table(columns, rows, "Odds ratios", footnote=footnote)


def _wald_table(coefficients: list[WaldParameter], title: str) -> Table:
    rows = []
    for each in coefficients:
        mean, sd = each.marginal.mean, each.marginal.sd
        p = format_from_log(math.log(each.p_value)) if each.p_value > 1e-300 else "<1e-300"
        rows.append(
            (each.label, *(format_number(x, width=sd / 3) for x in (mean, sd)), f"{each.z:.2f}", p)
        )
    return Table(("", "Estimate", "SE", "z", "p"), rows, title)


def _computation(fit: "LogisticFit") -> str:
    estimate = fit.reported.estimate
    details = estimate.details
    if estimate.normal is not None:
        what, exact = "Laplace's normal at the posterior mode", "the exact posterior"
        if estimate.method == "asymptotic":
            what = "The normal at the maximum-likelihood estimate, with no prior"
            exact += " under the default or given priors"
        name, distance = fit.distance_from_exact
        return (
            f"{what}. Its medians and limits are up to {distance:.2f} sd from {exact} "
            f"(furthest for {name})."
        )
    errors = [
        mcse / each.marginal.sd
        for each in fit.sampled.values()
        if (mcse := each.marginal.diagnostics["mcse"]) is not None
    ]
    error = f"; Monte Carlo error at most {max(errors):.1%} of a posterior sd" if errors else ""
    if estimate.method == "importance":
        return (
            f"Importance sampling: {details['draws']:,} draws, worth "
            f"{details['effective_draws']:,.0f} independent ones (Pareto k "
            f"{details['pareto_k']:.2f}){error}."
        )
    rhat, ess = fit.convergence
    sampler = "Gibbs sampling" if estimate.method == "gibbs" else ", ".join(details["samplers"])
    return (
        f"{sampler}: {plural(details['chains'], 'chain')} of {details['draws']:,} draws after "
        f"{details['adapt'] + details['burn_in']:,} discarded; R-hat at most {rhat:.3f}, "
        f"at least {ess:,.0f} effective draws{error}."
    )


def _evidence(fit: "LogisticFit") -> str:
    estimate = fit.reported.estimate
    if estimate.method == "asymptotic":
        return "Log likelihood {log_likelihood:.2f}, AIC {aic:.1f}.".format(**fit.computation)
    if (evidence := estimate.evidence) is None:
        return "A flat prior gives no evidence."
    error = max(evidence.error, 0.001)
    return f"Log evidence {evidence.value:.3f} ± {error:.3f}, by {evidence.method}."


def _methods(reported: Reported) -> str:
    regression = reported.regression
    sentences = [
        f"The log odds of the event ({regression.observations.event}) were modelled as linear in "
        f"the terms of {regression.encoding.formula.text}, with factors coded against a reference "
        "level."
    ]
    if regression.matched:
        sentences.append(
            "The likelihood was conditional on the number of cases in each set of "
            f"{regression.matched}."
        )
    if regression.memberships:
        sentences.append(
            "Group effects were normal with mean 0. The prior on their sds is per sd of a "
            "continuous column, and every correlation matrix was equally likely beforehand."
        )
    if reported.risks:
        sentences.append(
            "Risks were standardised: predicted for every subject under each treatment, then "
            "averaged, with the subjects' other characteristics taken as fixed."
        )
    if reported.estimate.method != "asymptotic":
        sentences.append(
            "The default priors are weakly informative: they rule out only odds ratios far larger "
            "than are seen in practice, and keep estimates finite under separation."
        )
    return " ".join(sentences)
