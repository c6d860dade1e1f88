"""A regression in words and tables."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from likelier.analyses.logistic.odds_ratios import OddsRatio, OddsRatioCurve
from likelier.analyses.logistic.parameters import RegressionParameters, WaldParameter
from likelier.analyses.logistic.reference_grid import ReferenceGrid, plain_name
from likelier.analyses.logistic.regression import Regression
from likelier.analyses.logistic.risk_ratio_results import risk_ratio_sentence, risk_ratio_tables
from likelier.analyses.questions.wording import Wording, estimate_in_words
from likelier.core.arrays import Floats, Ints
from likelier.core.marginals import Marginal
from likelier.core.options import either
from likelier.core.spelling import mention
from likelier.core.words import listed, plural
from likelier.data.cells import text_of
from likelier.data.formula.arguments import argument_of
from likelier.data.layouts.arm_rows import CONTROL, TREATMENT
from likelier.inference.convergence import format_rhat
from likelier.inference.glm.conditional import ConditionalLikelihood
from likelier.results.numbers import (
    format_from_log,
    format_level,
    format_number,
)
from likelier.results.parameter import NO_MOMENT, Parameter, estimates_table
from likelier.results.sections import Description, Section, Table

# Odds ratios that one sentence can hold.
MOST_IN_ANSWER = 4
# Predictors that two lines of a report's title can hold.
MOST_IN_TITLE = 6
# Of predictions; more would not fit a screen.
MOST_ROWS_SHOWN = 30


def describe(
    reported: RegressionParameters, wording: Wording, level: float, outcome: str | None, weak: bool
) -> Description:
    """`weak` says that slopes have the default prior, and that the data contradict no default."""
    regression, data = reported.regression, reported.regression.observations
    kind = "Conditional logistic" if regression.matched else "Logistic"
    kind = "Risk-ratio" if reported.risk_ratios else kind
    formula = regression.encoding.formula
    overview = {"Events": f"{data.cases.sum():,.0f}/{data.subjects.sum():,.0f}"}
    # The first slopes, not the clearest, so that fits of one formula share their columns.
    firsts = [reported.odds_ratios[ratio.name] for ratio in reported.ratios.listed[:3]]
    overview |= {f"OR {ratio.label}": ratio.text(level) for ratio in firsts}
    overview |= {f"RR {x.label}": x.text(level) for x in list(reported.risk_ratios.values())[:3]}
    return Description(
        title=f"{kind} regression{_of_what(regression, outcome)}",
        source=[f"Read {data.table.source}.", f"Formula: {formula.text}"],
        read=_read(reported),
        answer=_answer(reported, wording, level),
        tables=_tables(reported, level),
        accuracy=f"{_computation(reported, level)} {_evidence(reported, level)}".strip(),
        methods=_methods(reported, weak),
        overview=overview,
    )


def _of_what(regression: Regression, outcome: str | None) -> str:
    formula = regression.encoding.formula
    response = outcome or next(formula.outcome.names(), formula.outcome.text)
    if not outcome and formula.outcome.calls("I"):
        response = plain_name(formula.outcome)
    names = formula.predictors()
    if not names:
        return f" of {response}"
    is_long = len(names) > MOST_IN_TITLE
    return f" of {response} on {listed(names, MOST_IN_TITLE) if is_long else either(names, 'and')}"


def lead(reported: RegressionParameters) -> OddsRatio | None:
    """The treatment's odds ratio, or else the first."""
    return next(iter(_of_treatment(reported) or reported.ratios.all), None)


def _of_treatment(reported: RegressionParameters) -> list[OddsRatio]:
    """The treatment's own odds ratios, or if it has several levels, those of the treated one."""
    if (arms := reported.treatment) is None:
        return []
    own = [ratio for ratio in reported.ratios.listed if ratio.of_predictors == {arms.column}]
    return [ratio for ratio in own if ratio.subject.endswith(f"[{arms.treated}]")] or own


def _read(reported: RegressionParameters) -> list[str]:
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
    lines = [f"{'; '.join(parts)}."]
    if arms := reported.treatment:
        sides, each = arms.sides(data.table), []
        for side, label in zip((TREATMENT, CONTROL), arms.labels, strict=True):
            events, others = data.counts(sides == side)
            share = "" if reported.is_case_control else f" ({events / (events + others):.1%})"
            each.append(f"{events:,.0f} of {events + others:,.0f}{share} with {label}")
        lines.append(f"Events: {'; '.join(each)}.")
    if levels := ReferenceGrid(regression).references:
        lines.append(f"Reference levels: {levels}.")
    return lines


def _answer(reported: RegressionParameters, wording: Wording, level: float) -> str:
    size = partial(estimate_in_words, unit="ratio", level=level)
    if reported.risks:
        difference = reported.risks["risk_difference"].marginal
        ratio_first = f"{risk_ratio_sentence(reported, level)} " if reported.risk_ratios else ""
        return (
            f"{wording.verdict(difference, 0.0)} {ratio_first}Averaged over the subjects, the risk "
            f"difference is {size(difference, unit='difference')}."
        )
    if wording.event_is and (effect := reported.treatment_ratio) is not None:
        return f"{wording.verdict(effect, 1.0)} The odds ratio is {size(effect)}."
    among = _of_treatment(reported) or reported.ratios.listed or reported.ratios.all
    among = [ratio for ratio in among if not ratio.extrapolated] or among
    if not among:
        return ""
    ratio = among[0]
    if not _of_treatment(reported):
        ratio = max(among, key=lambda each: _clarity(reported.log_odds_ratios[each]))
    kind = "ratio of odds ratios" if ratio.of_ratios else "odds ratio"
    # To give only the subgroup in which an effect is clearest would overstate it.
    alike = [other for other in among if other.subject == ratio.subject]
    if 1 < len(alike) <= MOST_IN_ANSWER:
        each = [
            f"{size(reported.odds_ratios[other.name].marginal)} where {other.where}"
            for other in alike
        ]
        return f"In this model {ratio.words} has no single {kind}. It is {'; '.join(each)}."
    ratio, parameter = alike[0], reported.odds_ratios[alike[0].name]
    above = parameter.marginal.median > 1
    subject = f"The {kind} for {ratio.title}{',' if ratio.where else ''}"
    if len(among) > 1 and not (ratio.where or _of_treatment(reported)):
        subject = f"The direction is clearest for {ratio.title}. Its {kind}"
    return (
        f"{subject} is {size(parameter.marginal)}, and "
        f"{'above' if above else 'below'} 1 with probability {parameter.tail_text(above=above)}."
        + (" Because of the interaction, it holds only there." if ratio.where else "")
    )


def _clarity(log_ratio: Marginal) -> float:
    """How far it is from 0, for the width of its interval."""
    lower, median, upper = log_ratio.estimate()
    return abs(median) / (upper - lower)


def _tables(reported: RegressionParameters, level: float) -> list[Table]:
    tables = risk_ratio_tables(reported, level)
    if risks := dict(reported.risks):
        if reported.risk_ratios and reported.treatment_ratio is not None:
            del risks["risk_ratio"]  # it is that of the table before
        title = "Risks if every subject had one treatment or the other"
        table = estimates_table(risks.values(), level, title)
        if reported.regression.memberships:
            table = table.footnoted("In the groups studied, not in new ones.")
        tables.append(table)
    if reported.ratios.listed:
        tables.append(_odds_ratio_table(reported, level))
    tables += [_curve_table(reported, curve, level) for curve in reported.ratios.curves]
    coefficients = list(reported.coefficients.values())
    walds = [each for each in coefficients if isinstance(each, WaldParameter)]
    title = "Coefficients" if reported.risk_ratios else "Coefficients (log odds)"
    tables.append(
        _wald_table(walds, title) if walds else estimates_table(coefficients, level, title)
    )
    if reported.risk_ratios:
        tables[-1] = tables[-1].footnoted(
            "The treatment's are log risk ratios. The others act on the mean of the log odds that "
            "a subject would have in the two arms."
        )
    if reported.ratios.curves:
        footnote = "The coefficients of a curve mean nothing one by one."
        tables[-1] = tables[-1].footnoted(footnote)
    if reported.spreads:
        tables.append(estimates_table(reported.spreads.values(), level, "Between groups"))
    return tables


def _odds_ratio_table(reported: RegressionParameters, level: float) -> Table:
    ratios = reported.ratios.listed
    footnote = f"Per unit of a number, or against a factor's reference level{_held(reported)}."
    if any(ratio.where for ratio in ratios):
        footnote += " In an interaction, an odds ratio holds only where it says."
    if any(ratio.of_ratios for ratio in ratios):
        footnote += " A ratio of odds ratios, a × b, is how much b multiplies the odds ratio of a."
    table = _ratios_table([reported.odds_ratios[ratio.name] for ratio in ratios], level)
    return replace(table, title="Odds ratios").footnoted(footnote)


def _curve_table(reported: RegressionParameters, curve: OddsRatioCurve, level: float) -> Table:
    ratios = [reported.odds_ratios[ratio.name] for ratio in curve.points.values()]
    table = _ratios_table(ratios, level)
    rows = {value: row[1:] for value, row in zip(curve.points, table.rows, strict=True)}
    rows[curve.reference] = ("1", "reference", "", "", "")
    against = "about the median" if curve.at_median else "the stated reference"
    return Table(
        (curve.predictor, *table.columns[1:]),
        [(text_of(value), *rows[value]) for value in sorted(rows)],
        f"Odds ratios {curve.title}",
        footnote=f"Against {against}{_held(reported)}.",
    )


def _ratios_table(ratios: Sequence[Parameter], level: float) -> Table:
    plain = estimates_table(ratios, level)
    rows = [
        (*row[:4], ratio.tail_text(above=True), ratio.tail_text(above=False))
        for row, ratio in zip(plain.rows, ratios, strict=True)
    ]
    lacks_mean = any(row[3] == NO_MOMENT for row in rows)
    return Table(
        (*plain.columns[:4], "P(OR > 1)", "P(OR < 1)"), rows, footnote=plain.footnote * lacks_mean
    )


def _held(reported: RegressionParameters) -> str:
    regression = reported.regression
    adjusted = ", with the other terms held fixed" if len(regression.terms) > 1 else ""
    return adjusted + (", within a group" if regression.memberships else "")


def _wald_table(coefficients: list[WaldParameter], title: str) -> Table:
    rows = []
    for each in coefficients:
        mean, sd = each.marginal.mean, each.marginal.sd
        p = format_from_log(math.log(each.p_value)) if each.p_value > 1e-300 else "<1e-300"
        rows.append(
            (each.label, *(format_number(x, width=sd / 3) for x in (mean, sd)), f"{each.z:.2f}", p)
        )
    return Table(("", "Estimate", "SE", "z", "p"), rows, title)


def _computation(reported: RegressionParameters, level: float) -> str:
    estimate = reported.estimate
    details = estimate.details
    if estimate.normal is not None:
        what, exact = "Laplace's normal at the posterior mode", "the full posterior"
        if estimate.method == "asymptotic":
            what = "The normal at the maximum-likelihood estimate, with no prior"
            exact += " under the default or given priors"
        name, distance = reported.distance_from_exact(level)
        return (
            f"{what}. Its medians and limits are up to {distance:.2f} sd from {exact} "
            f"(furthest for {name})."
        )
    errors = [
        mcse / each.marginal.sd
        for each in reported.sampled.values()
        if (mcse := each.marginal.diagnostics["mcse"]) is not None
    ]
    error = f"; Monte Carlo error at most {max(errors):.1%} of a posterior sd" if errors else ""
    if estimate.method == "importance":
        return (
            f"Importance sampling: {details['draws']:,} draws, worth "
            f"{details['effective_draws']:,.0f} independent ones (Pareto k "
            f"{details['pareto_k']:.2f}){error}."
        )
    rhat, ess = reported.convergence.rhat or math.inf, reported.convergence.ess or 0.0
    sampler = "Gibbs sampling" if estimate.method == "gibbs" else ", ".join(details["samplers"])
    return (
        f"{sampler}: {plural(details['chains'], 'chain')} of {details['draws']:,} draws after "
        f"{details['adapt'] + details['burn_in']:,} discarded; R-hat at most {format_rhat(rhat)}, "
        f"at least {ess:,.0f} effective draws{error}."
    )


def _evidence(reported: RegressionParameters, level: float) -> str:
    estimate = reported.estimate
    if estimate.method == "asymptotic":
        return "Log likelihood {log_likelihood:.2f}, AIC {aic:.1f}.".format(
            **reported.computation(level)
        )
    if (evidence := estimate.evidence) is None:
        return "A flat prior gives no evidence."
    error = max(evidence.error, 0.001)
    return f"Log evidence {evidence.value:.3f} ± {error:.3f}, by {evidence.method}."


def _methods(reported: RegressionParameters, weak: bool) -> str:
    regression = reported.regression
    sentences = [
        f"The log odds of the event ({regression.observations.event}) were modelled as linear in "
        f"the terms of {regression.encoding.formula.text}, with factors coded against a reference "
        "level."
    ]
    if reported.risk_ratios:
        sentences[0] = (
            f"The risk of the event ({regression.observations.event}) was modelled by "
            f"{regression.encoding.formula.text}. The treatment's terms gave the log risk ratio, "
            "and the others the mean of the log odds that a subject would have in the two arms, "
            "which keeps every risk between 0 and 1 (Richardson, Robins and Wang 2017)."
        )
    if regression.matched:
        sentences.append(
            "The likelihood was conditional on the number of cases in each set of "
            f"{regression.matched}."
        )
    elif reported.is_case_control:
        sentences.append(
            "Subjects were sampled by their outcome, which leaves the odds ratios as they are in "
            "the population, but not the intercept."
        )
    sentences += _group_effects(regression)
    if reported.risks:
        sentences.append(
            "Risks were standardised: predicted for every subject under each treatment, then "
            "averaged, with the subjects' other characteristics taken as fixed."
        )
    if any(ratio.where for ratio in reported.ratios.all):
        sentences.append(
            "Because of interactions, an odds ratio is conditional on the stated values of the "
            "predictors that it interacts with."
        )
    if reported.ratios.curves:
        against = {
            curve.predictor: f"{curve.predictor} = {text_of(curve.reference)}"
            + " (near its median)" * curve.at_median
            for curve in reported.ratios.curves
        }
        sentences.append(
            f"Curves are reported as odds ratios against {listed([*against.values()])}."
        )
    sentences += _knots(regression)
    if weak and reported.estimate.method != "asymptotic":
        sentences.append(
            "The default priors are weakly informative: they rule out only effects far larger "
            "than are seen in practice, and keep estimates finite under separation."
        )
    return " ".join(sentences)


def _group_effects(regression: Regression) -> Iterator[str]:
    groupings = regression.encoding.groupings
    if groupings:
        names = listed(list(dict.fromkeys(g.name for g in groupings)))
        yield f"The effects of {names} were normal with mean 0 and an unknown sd."
    if any((g.effects.scales != 1).any() for g in groupings):
        yield "For a continuous column, the prior on that sd is per sd of the column."
    if any(membership.concentration for membership in regression.memberships):
        yield "Every matrix of their correlations was equally likely beforehand."


def _knots(regression: Regression) -> list[str]:
    sentences = {}
    for column in regression.fixed.columns:
        for piece, _ in column.parts:
            if piece.calls("ns", "bs"):
                spline = regression.encoding.memory["basis", piece.text]
                kind = "restricted (natural) cubic spline"
                kind = kind if spline.natural else f"B-spline of degree {spline.degree}"
                knots = listed([f"{x:.4g}" for x in (spline.low, *spline.inner, spline.high)], 40)
                sentences[piece] = (
                    f"The curve in {argument_of(piece).text} was a {kind} with knots at {knots}."
                )
    return list(sentences.values())


def predictions_section(numbers: Ints, risks: Mapping[str, Floats], level: float) -> Section:
    entries = [
        {"row": row, **{name: values[i] for name, values in risks.items()}}
        for i, row in enumerate(numbers.tolist())
    ]
    rows = [
        (
            str(each["row"]),
            format_number(each["median"], "risk", 1),
            " to ".join(format_number(each[limit], "risk", 1) for limit in ("lower", "upper")),
        )
        for each in entries[:MOST_ROWS_SHOWN]
    ]
    more = f"The first {len(rows)} of {len(entries):,}; {mention('json', True)} has all."
    footnote = more if len(rows) < len(entries) else ""
    table = Table(
        ("Row", "Risk", f"{format_level(level)} credible interval"), rows, footnote=footnote
    )
    return Section(
        title="Predicted risks",
        content=[table],
        values={"predictions": entries},
        about_patients=True,
    )
