"""What a reader must be told about the data, the design and the default priors."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from scipy.special import logit

from likelier.analyses.logistic.charts import CURVES
from likelier.analyses.logistic.identification import identification_notes
from likelier.analyses.logistic.options import LogisticRequest
from likelier.analyses.logistic.parameters import RegressionParameters
from likelier.analyses.logistic.priors import DEFAULT_SLOPE, Priors
from likelier.analyses.questions.prior_conflict import prior_conflict
from likelier.core.arrays import Floats
from likelier.core.logs import softmax
from likelier.core.measures import RISK_RATIO
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import listed, plural
from likelier.data.cells import quoted, text_of

# As many as there are months.
MOST_CODES = 12
# Codes repeat: on average, each is shared by at least this many subjects.
SUBJECTS_PER_CODE = 5
FIRST_ROWS = 200
# With fewer events or non-events, a level's odds are known only to a factor of 2.5 or worse.
FEW_EVENTS = 5
# Below this the data say little about an sd between groups (Gelman 2006).
FEW_GROUPS = 5
# In posterior sds; the exact limits themselves are known to about 0.03.
POOR_APPROXIMATION = 0.3
# Subjects above this risk drive a common risk ratio if they hold this share of the information on
# it, and twice their share of the subjects. In the Mayo trial of biliary cirrhosis they move the
# probability of benefit from 84% to over 99%.
HIGH_RISK, DRIVING_SHARE = 0.9, 1 / 3
# In posterior sds, as the note says in words. Such a shift turns a tail of 2.5% into one of 7%.
STRONG_PULL = 0.5
PULL = "prior-pull"


def cautions(
    reported: RegressionParameters, priors: Priors, request: LogisticRequest
) -> list[Note]:
    regression, estimate = reported.regression, reported.estimate
    unidentified = identification_notes(regression, estimate.posterior)
    sparse, conflicts = [*_reference_notes(reported)], [*_conflict_notes(reported, priors, request)]
    return [
        *regression.observations.table.notes,
        *regression.notes,
        *estimate.notes,
        *unidentified,
        *_coding_notes(reported),
        *sparse,
        *_design_notes(reported, request),
        *_high_risk_notes(reported),
        *conflicts,
        *(() if unidentified or sparse or conflicts else _pull_notes(reported, priors)),
        *_approximation_notes(reported, request.level),
        *reported.convergence_notes,
        *_curve_notes(reported),
    ]


def _coding_notes(reported: RegressionParameters) -> Iterator[Note]:
    """On columns that were fitted as quantities but may hold codes."""
    regression = reported.regression
    table, subjects = regression.observations.table, regression.observations.subjects.sum()
    parts = (part for column in regression.fixed.columns for part in column.parts)
    names = (node.value for node, level in parts if node.kind == "name" and level is None)
    few, curved = {}, {curve.predictor for curve in reported.ratios.curves}
    for name in dict.fromkeys(names):
        values, labels = table.numbers(name), table[name].value_labels
        codes = [] if table.find(name) in curved else _codes(values)
        if len(codes) > 2 and subjects >= SUBJECTS_PER_CODE * len(codes):
            few[name] = f"{name} ({listed(codes)})"
        if used := [f"{text_of(x)} ({quoted(labels[x])})" for x in labels if (values == x).any()]:
            message = (
                f"{name} was fitted as a quantity, its labelled values included: {listed(used)}. "
                f"If one of them means no answer, give it in {mention('missing_codes')}."
            )
            yield Note("labelled-numbers", message)
    if few:
        message = (
            f"Fitted as a trend, with one odds ratio per unit: {listed(list(few.values()), 5)}. "
            f"If the values are codes, make a factor of them, as in C({next(iter(few))})."
        )
        yield Note("codes-as-numbers", message)


def _codes(values: Floats) -> list[str]:
    """The values, if they are a few whole numbers. The first rows rule out most measurements."""
    for part in (values[:FIRST_ROWS], values):
        if (part % 1).any() or len(distinct := np.unique(part)) > MOST_CODES:
            return []
    return [text_of(value) for value in distinct.tolist()]


def _reference_notes(reported: RegressionParameters) -> Iterator[Note]:
    """Each level's prior pulls it towards the reference, and together they pull a sparse one."""
    grid, data = reported.ratios.grid, reported.regression.observations
    names = grid.in_order(x for piece in grid.pieces for x in grid.names_in(piece))
    for name in names if reported.estimate.method != "asymptotic" else ():
        if (own := grid.categories(name)) is None or not 2 < len(own.labels) <= MOST_CODES:
            continue
        rarer = [min(data.counts(grid.members(profile))) for profile in own.profiles]
        if rarer[own.reference] < FEW_EVENTS <= max(rarer) / 2:
            events, others = data.counts(grid.members(own.profiles[own.reference]))
            message = (
                f"The reference level, {own.profiles[own.reference]}, has {events:,.0f} with the "
                f"event and {others:,.0f} without, so the odds ratios against it rest partly on "
                "their priors. A fuller level serves better, as in "
                f"ref='{own.labels[int(np.argmax(rarer))]}' within C() or cut()."
            )
            yield Note("sparse-reference", message)


def _curve_notes(reported: RegressionParameters) -> Iterator[Note]:
    if reported.ratios.curves:
        figure = f"{mention('plot')} and {mention('figure', CURVES)}"
        yield Note("curves", f"To draw a curve of odds ratios on its own, give {figure}.")


def _design_notes(reported: RegressionParameters, request: LogisticRequest) -> Iterator[Note]:
    regression, population = reported.regression, reported.population
    if regression.matched:
        sets = len(regression.observations.table.factor(regression.matched).levels)
        if idle := sets - regression.matched_sets:
            used = f"{plural(idle, 'matched set')} of {sets:,}"
            yield Note("uninformative-sets", f"Left out {used}, with only cases or only controls.")
    elif population is None:
        message = (
            "Subjects were sampled by their outcome, so the intercept is not interpretable and "
            "only odds ratios are given."
        )
        if regression.fixed.has_intercept:
            contrasts = ", their difference and their ratio" if reported.treatment else ""
            message += f" Add {mention('prevalence')} for risks{contrasts}."
        yield Note("case-control", message)
    elif request.prevalence is not None:
        message = (
            f"The intercept is moved by {population.shift:+.3f}, and averages are reweighted, to "
            f"a prevalence of {request.prevalence:g}, taken as exact. Odds ratios do not depend "
            "on it."
        )
        yield Note("case-control", message)
    for grouping in regression.encoding.groupings:
        if len(grouping.keys) < FEW_GROUPS:
            message = (
                f"With {len(grouping.keys)} groups by {grouping.name}, the spread between them "
                f"rests much on its prior; try others with {mention('prior_group')}."
            )
            yield Note("few-groups", message)


def _high_risk_notes(reported: RegressionParameters) -> Iterator[Note]:
    """A subject's information on a log risk ratio is the harmonic mean of the two arms' odds."""
    regression, arms = reported.regression, reported.treatment
    if arms is None or regression.measure != RISK_RATIO:
        return
    centre, subjects = reported.estimate.sample.mean(), regression.observations.subjects
    rows = (regression.encoding.rows(everyone, 0.0) for everyone in arms.everyone(regression))
    treated, control = (centre.logits(each)[:, 0] for each in rows)
    high = np.maximum(treated, control) > logit(HIGH_RISK)
    information = subjects * softmax(-np.logaddexp(-treated, -control))
    share, count = information[high].sum() / information.sum(), subjects[high].sum()
    if share > max(DRIVING_SHARE, 2 * count / subjects.sum()):
        message = (
            f"About {share:.0%} of the information on the risk ratio comes from the "
            f"{plural(round(count), 'subject')} with a predicted risk above {HIGH_RISK:.0%}, "
            "because the model gives them the same ratio as those at low risk. If that is wrong, "
            f"the estimate can be biased and too sure. Compare it with {mention('measure', 'or')}, "
            "which also gives a ratio of the averaged risks."
        )
        yield Note("high-risks", message)


def _conflict_notes(
    reported: RegressionParameters, priors: Priors, request: LogisticRequest
) -> Iterator[Note]:
    """On default priors that the data contradict; of the slopes, only the one furthest out."""
    fixed, sample = reported.regression.fixed, reported.estimate.sample
    if reported.estimate.method == "asymptotic":
        return
    # A posterior whose mean is within one prior sd of 0 is in no conflict, which spares sorting it.
    pulls = np.abs(sample.coefficients @ sample.weights) / reported.estimate.posterior.priors.scale
    found: dict[str, list[Note]] = {}
    for j in np.argsort(-pulls)[: np.count_nonzero(pulls > 1)]:
        column, prior = fixed.columns[j], priors.of(fixed.columns[j])
        option = "prior_slope" if column.parts else "prior_intercept"
        is_default = prior.per_sd if column.parts else not request.has(option)
        if is_default and not found.get(option):
            subject = "the intercept, with predictors at their means"
            if column.parts:
                unit = "" if fixed.scales[j] == 1 else " per sd"
                subject = f"the coefficient of {column.name}{unit}"
            posterior = reported.marginal(sample.coefficients[j])
            found[option] = prior_conflict(subject, option, prior.prior, posterior)
    yield from chain(*found.values())
    if request.has("prior_group"):
        return
    for grouping, draws in zip(reported.regression.encoding.groupings, sample.groups, strict=True):
        for name, sds in zip(grouping.effects.names, draws.sds, strict=True):
            subject = f"the sd of {name} by {grouping.name}"
            yield from prior_conflict(subject, "prior_group", priors.group, reported.marginal(sds))


def _pull_notes(reported: RegressionParameters, priors: Priors) -> Iterator[Note]:
    """On the ratio that the default priors move most, though the data may not contradict them.

    As a prior is raised to a power, a posterior mean moves at the rate of its covariance with the
    log prior. So correlated coefficients, each a little shrunken, are seen to pull one another.
    """
    columns, sample = reported.regression.fixed.columns, reported.estimate.sample
    default = [j for j, column in enumerate(columns) if column.parts and priors.of(column).per_sd]
    if reported.estimate.method == "asymptotic" or not default:
        return
    log_prior = DEFAULT_SLOPE.logpdf(sample.coefficients[default]).sum(axis=0)
    tilt = sample.weights * (log_prior - sample.weights @ log_prior)
    pulls = {}
    for ratio in reported.log_risk_ratios or reported.ratios.listed:
        if not ratio.extrapolated:
            logs = ratio.of(reported.values)
            sd = np.sqrt(sample.weights @ (logs - sample.weights @ logs) ** 2)
            pulls[ratio] = float(tilt @ logs / sd)
    if strong := [ratio for ratio, pull in pulls.items() if abs(pull) > STRONG_PULL]:
        ratio = max(strong, key=lambda each: abs(pulls[each]))
        message = (
            f"The default priors noticeably {'raise' if pulls[ratio] > 0 else 'lower'} the "
            f"estimate for {ratio.label}, by over half a posterior sd, so it will differ from "
            f"that of a classical analysis. To see how much, give a wider {mention('prior_slope')}."
        )
        yield Note(PULL, message)


def _approximation_notes(reported: RegressionParameters, level: float) -> Iterator[Note]:
    if reported.estimate.normal is None:
        return
    name, distance = reported.distance_from_exact(level)
    if distance > POOR_APPROXIMATION:
        message = (
            f"The normal approximation is poor here: for {name} it is {distance:.2f} sd from "
            f"the full posterior. Use {mention('method', 'auto')}."
        )
        yield Note("poor-approximation", message)
