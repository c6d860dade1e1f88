"""A test's accuracy in sentences and tables, with what its reader should know."""

from collections.abc import Mapping

import numpy as np
from scipy import special

from likelier.analyses.accuracy.forests import StudyPairs
from likelier.analyses.accuracy.options import AccuracyOptions
from likelier.analyses.accuracy.posterior import RATIOS, SPREADS, TAU, Accuracy, Bivariate
from likelier.analyses.meta.synthesis import interval_values, intervals_in
from likelier.analyses.questions.prior_conflict import prior_conflict
from likelier.core.notes import Note
from likelier.core.options import either
from likelier.core.spelling import mention
from likelier.data.studies.diagnostic import SIDES, DiagnosticStudies
from likelier.results.numbers import format_level, format_number, percent_decimals
from likelier.results.parameter import estimates_table
from likelier.results.sections import Description, Overview, Section, Table

# A posterior is mostly prior if it keeps this share of the variance of the prior's own quantiles.
MOSTLY_PRIOR = 0.5
_BIVARIATE = (
    "We fitted a Bayesian bivariate random-effects model (Chu and Cole 2006). Each study's true "
    "positives and true negatives were binomial, with no correction for zero cells, and the log "
    "odds of its sensitivity and specificity were bivariate normal across studies. The summary "
    "values are those of the typical (median) study, and the likelihood ratios and diagnostic odds "
    "ratio were derived from their joint posterior. Heterogeneity is given as the standard "
    "deviations (τ) of the log odds, their correlation, and the true values predicted for a new "
    "study. Each study's own values have exact (Clopper-Pearson) confidence intervals."
)
_ONE_STUDY = (
    "True positives and true negatives were binomial, with independent beta priors on the "
    "sensitivity and specificity. The likelihood ratios and diagnostic odds ratio were derived "
    "from their joint posterior."
)


def describe_accuracy(found: Accuracy, level: float) -> Description:
    studies, parameters, percent = found.studies, found.parameters, format_level(level)
    first, second = (parameters[side] for side in SIDES)
    median, _, interval = first.text(level).partition("(")
    answer = (
        f"sensitivity is {median}({percent} credible interval {interval} and the specificity is "
        f"{second.text(level)}."
    )
    title, read = "Accuracy of a test", [studies.summary()]
    tables = [estimates_table([parameters[name] for name in (*SIDES, *RATIOS)], level)]
    if isinstance(found, Bivariate):
        new = [parameters[f"{side}_new_study"] for side in SIDES]
        ranges = _in_a_new_study(found, level)
        answer = (
            f"In the typical study, the {answer} In a new study, with the same probability, the "
            f"true sensitivity would be {ranges[0]} and the specificity {ranges[1]}."
        )
        between = estimates_table(
            [*new, *(parameters[name] for name in SPREADS)], level, "Heterogeneity"
        )
        tables.append(
            between.footnoted(
                "τ is the sd of the log odds across studies. A negative correlation of those "
                "log odds is what differing thresholds would give."
            )
        )
        title, accuracy = (
            "Meta-analysis of diagnostic accuracy",
            f"Computed by {found.draws.computed}.",
        )
        read += _prevalences(studies)
    else:
        counts = zip(
            studies.two_by_two.values(),
            ("true positive", "false positive", "false negative", "true negative"),
            strict=True,
        )
        read.append(f"Results: {either([f'{x[0]:,} {name}' for x, name in counts], 'and')}.")
        answer, accuracy = f"The {answer}", "Computed exactly, from the two beta posteriors."
    headings = {side: side.capitalize() for side in SIDES}
    return Description(
        title=f"{title}: {studies.outcome}" if studies.outcome else title,
        source=studies.reading.sentences(),
        read=read,
        answer=answer,
        tables=tables,
        accuracy=accuracy,
        methods=_BIVARIATE if isinstance(found, Bivariate) else _ONE_STUDY,
        overview={"Studies": f"{len(studies):,}", "People": f"{studies.tested.sum():,}"}
        | {heading: parameters[name].text(level) for name, heading in headings.items()},
    )


def across_tests(tests: Mapping[str, Accuracy], level: float) -> str:
    """The lowest and the highest on each side, among the tests that have data on it."""
    clauses = []
    for place, side in enumerate(SIDES):
        own = {
            name: x.parameters[side] for name, x in tests.items() if x.studies.tested[place].any()
        }
        ranked = sorted(own.items(), key=lambda item: item[1].marginal.median)
        if ends := [f"{each.text(level)} with {name}" for name, each in ranked]:
            size = f"ranges from {ends[0]} to {ends[-1]}" if ends[1:] else f"is {ends[0]}"
            clauses.append(f"{side} {size}")
    return (
        f"Among the {len(tests)} tests, with {format_level(level)} credible intervals, the "
        f"{'; and the '.join(clauses)}."
    )


def _in_a_new_study(found: Accuracy, level: float) -> list[str]:
    limits = (found.parameters[f"{side}_new_study"].marginal.interval(level) for side in SIDES)
    return [" to ".join(format_number(x, "risk", 1) for x in each) for each in limits]


def new_study_section(found: Accuracy, level: float) -> Section:
    """A row among other tests. One test alone says this in its answer."""
    cells = dict(zip(map(str.capitalize, SIDES), _in_a_new_study(found, level), strict=True))
    title = f"The true values in a new study ({format_level(level)} credible intervals)"
    return Section(title="", overviews=[Overview(title, cells)], asked=False)


def _prevalences(studies: DiagnosticStudies) -> list[str]:
    tested = studies.tested[:, studies.tested.all(axis=0)]
    if not tested.size:
        return []
    shares = np.quantile(tested[0] / tested.sum(axis=0), [0.5, 0, 1])
    median, low, high = (format_number(share, "risk", 1) for share in shares)
    return [f"The median share with the condition is {median} (range {low} to {high})."]


def study_section(pairs: StudyPairs) -> Section:
    studies, level = pairs.found.studies, pairs.level
    own = [intervals_in(side) for side in studies.exact_intervals(level)]
    shrunken = [] if pairs.shrunken is None else [intervals_in(side) for side in pairs.shrunken]
    entries = [
        {"study": label}
        | {cell: counts[i] for cell, counts in studies.two_by_two.items()}
        | {
            f"observed_{s}": interval_values(x[i], "estimate")
            for s, x in zip(SIDES, own, strict=True)
        }
        | {s: interval_values(x[i]) for s, x in zip(SIDES, shrunken, strict=False)}
        for i, label in enumerate(studies.labels)
    ]
    if pairs.shrunken is None:
        return Section(title="", values={"studies": entries}, asked=False)
    columns = {"Study": list(studies.labels)}
    for side, *counts, true in zip(
        SIDES, studies.correct, studies.tested, pairs.shrunken, strict=True
    ):
        columns[f"Observed\n{side}"] = list(map(_observed_text, *counts))
        columns[f"Shrunken {side},\n% ({format_level(level)} CrI)"] = [
            _shrunken_text(*each) for each in 100 * true
        ]
    footnote = (
        "Shrunken: the study's true value, given all the studies. CrI is the credible interval."
    )
    return Section(
        title="Each study",
        content=[
            Table(list(columns), list(zip(*columns.values(), strict=True)), footnote=footnote)
        ],
        values={"studies": entries},
        asked=studies.outcome is None,
    )


def _observed_text(correct: int, tested: int) -> str:
    if not tested:
        return "–"
    percentage = 100 * correct / tested
    return f"{correct:,}/{tested:,} ({percentage:.{percent_decimals(percentage, 0)}f}%)"


def _shrunken_text(median: float, lower: float, upper: float) -> str:
    decimals = percent_decimals(median, 1)
    return f"{median:.{decimals}f} ({lower:.{decimals}f} to {upper:.{decimals}f})"


def accuracy_notes(found: Accuracy, asked: AccuracyOptions) -> list[Note]:
    notes = [*found.studies.notes, *found.notes]
    if not isinstance(found, Bivariate):
        return notes
    if vague := _mostly_prior(found):
        message = (
            f"The studies say little about {either(vague, 'and')}, which "
            f"{'are' if len(vague) > 1 else 'is'} mostly prior. {mention('sensitivity', True)} "
            "shows how much that matters."
        )
        notes.append(Note("mostly-prior", message))
    for side in () if asked.has("prior_tau") else SIDES:
        notes += prior_conflict(
            f"τ of logit {side}", "prior_tau", TAU, found.marginals[f"tau_{side}"]
        )
    return notes


def _mostly_prior(found: Bivariate) -> list[str]:
    """Before the data, a draw's place in the prior is uniform, with a variance of 1/12."""
    places, shape = found.resampled(500), found.model.concentration
    shares = (
        *found.model.tau.cdf(found.draws.sds[:, places]),
        special.betainc(shape, shape, (1 + found.draws.correlations[0, places]) / 2),
    )
    names = (*(f"the heterogeneity of {side}" for side in SIDES), "the correlation")
    return [name for name, u in zip(names, shares, strict=True) if 12 * u.var() > MOSTLY_PRIOR]
