"""Subgroups of studies, or tests, set against one of their number.

Each is fitted alone, with its own heterogeneity, so their posteriors are independent.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from likelier.analyses.accuracy.posterior import Accuracy
from likelier.analyses.accuracy.refits import Summarised, side_by_side
from likelier.analyses.accuracy.roc import roc_plane
from likelier.core.errors import LimitError, OptionError
from likelier.core.marginals import DrawsMarginal
from likelier.core.notes import Note
from likelier.core.options import either
from likelier.core.spelling import mention
from likelier.core.words import plural
from likelier.data.cells import quoted, word_key
from likelier.data.levels import level_order
from likelier.data.studies.diagnostic import SIDES
from likelier.results.numbers import format_level, format_probability
from likelier.results.parameter import Parameter
from likelier.results.progress import Progress
from likelier.results.sections import Overview, Section, Table

MOST_SUBGROUPS = 50
_SEPARATELY = (
    "Each {} was analysed separately, with its own heterogeneity, and differences were derived "
    "from their independent posteriors."
)
TESTS_COMPARED = _SEPARATELY.format("test")
INDIRECT = "Different studies may differ in much else, so such a difference need not be causal."

# For each measure: the difference, the ratio, and the probability that it is higher.
Cells = dict[str, tuple[str, str, str]]


def reference_among(names: Sequence[str], asked: str | None) -> str:
    for name in names:
        if asked is None or word_key(name) == word_key(asked):
            return name
    raise OptionError(
        f"{mention('reference', asked)} is not one of {either([*map(quoted, names)], 'and')}.",
        option="reference",
        candidates=names,
    )


def contrast(found: Accuracy, reference: Accuracy, level: float) -> tuple[Cells, dict[str, Any]]:
    """A table's cells, and the JSON. The points are shuffled, and so paired at random.

    A side on which either has no data is not compared, as that would be a comparison with a prior.
    """
    rng = np.random.default_rng([found.model.seed, 2])
    count = min(found.weights.size, reference.weights.size)
    first, second = (rng.permutation(each.weights.size)[:count] for each in (found, reference))
    weights = found.weights[first] * reference.weights[second]
    own, other = (
        special.expit(found.log_odds[:, first]),
        special.expit(reference.log_odds[:, second]),
    )
    cells, values = Cells(), dict[str, Any]()
    has_data = (
        np.minimum(found.studies.tested.sum(axis=1), reference.studies.tested.sum(axis=1)) > 0
    )
    for side, a, b, is_known in zip(SIDES, own, other, has_data, strict=True):
        if not is_known:
            cells[side] = "no data", "", ""
            values |= dict.fromkeys([f"{side}_difference", f"relative_{side}"])
            continue
        difference = Parameter(DrawsMarginal(a - b, weights), "", "difference", 0.0)
        ratio = Parameter(DrawsMarginal(a / b, weights), "", "ratio", 1.0)
        cells[side] = difference.text(level), ratio.text(level), difference.tail_text(above=True)
        values[f"{side}_difference"] = difference.summary(level)
        values[f"relative_{side}"] = ratio.summary(level)
    if not has_data.all():
        return cells, values | {"p_both_higher": None}
    values["p_both_higher"] = float(weights @ (own > other).all(axis=0) / weights.sum())
    cells["both"] = (
        "",
        "",
        format_probability(values["p_both_higher"], difference.marginal.resolution),
    )
    return cells, values


def contrast_table(contrasts: Mapping[str, Cells], level: float, *footnotes: str) -> Table:
    percent = format_level(level)
    rows = [
        ("" if place else name, what.capitalize(), *cells)
        for name, found in contrasts.items()
        for place, (what, cells) in enumerate(found.items())
    ]
    columns = (
        "",
        "",
        f"Difference in points\n({percent} CrI)",
        f"Ratio\n({percent} CrI)",
        "P(higher)",
    )
    return Table(columns, rows, labels=2).footnoted(*footnotes)


def fit_subgroups(found: Accuracy) -> dict[str, Accuracy]:
    """One study gives no measure of heterogeneity, so in a subgroup of one that is all prior."""
    studies = found.studies
    groups = np.array(studies.subgroups or ())
    names = sorted({*groups.tolist()} - {""}, key=level_order)
    if len(names) > MOST_SUBGROUPS:
        raise LimitError(
            f"{mention('subgroup')} gives {len(names):,} subgroups, and the limit is "
            f"{MOST_SUBGROUPS}. For a column of numbers, use {mention('covariates')}."
        )
    fitted: dict[str, Accuracy] = {}
    with Progress("Subgroups", len(names)) as progress:
        for name in names:
            fitted[name] = found.model.bivariate(studies.take(np.flatnonzero(groups == name)))
            progress.advance()
    return fitted


def subgroup_notes(found: Accuracy, groups: Mapping[str, Accuracy]) -> list[Note]:
    studies, notes = found.studies, []
    if (lacks := np.array(studies.subgroups) == "").any():
        notes.append(
            Note("no-subgroup", f"Counted overall, but in no subgroup: {studies.named(lacks)}.")
        )
    if alone := [quoted(name) for name, each in groups.items() if len(each.studies) == 1]:
        message = f"With one study, the heterogeneity of {either(alone, 'and')} is only its prior."
        notes.append(Note("subgroup-of-one", message))
    return notes


def subgroup_section(groups: Mapping[str, Accuracy], asked: str | None, level: float) -> Section:
    reference = reference_among(list(groups), asked)
    found = {
        n: contrast(each, groups[reference], level) for n, each in groups.items() if n != reference
    }
    analyses = [
        Summarised.of(
            name,
            each,
            level,
            name=name,
            **({"against": reference, **found[name][1]} if name in found else {}),
        )
        for name, each in groups.items()
    ]
    methods = _SEPARATELY.format("subgroup")
    section = side_by_side(analyses, level, "subgroups", "Subgroups", "Subgroup", methods)
    cells = {f"{name} vs {reference}": each for name, (each, _) in found.items()}
    return replace(
        section,
        content=[*section.content, *([contrast_table(cells, level, INDIRECT)] if cells else [])],
        charts=[
            replace(roc_plane(groups, level, "subgroups"), title="Summary ROC plot by subgroup")
        ],
    )


def comparison_section(found: Accuracy, reference: Accuracy, level: float) -> Section:
    """From all the studies, and from those that assessed both tests, as Cochrane advises."""
    name, other = found.studies.outcome, reference.studies.outcome
    pairs = {"All studies": [found, reference]}
    both = {*found.studies.labels} & {*reference.studies.labels}
    if "study" not in found.studies.reading.columns:
        both = set()
    notes = [INDIRECT] * any(len(each.studies) > len(both) for each in (found, reference))
    if both and notes:
        pairs[f"{plural(len(both), 'study', 'studies')} of both"] = [
            each.model.fit(
                each.studies.take(np.flatnonzero([x in both for x in each.studies.labels]))
            )
            for each in (found, reference)
        ]
    if both:
        notes.append(
            "Two tests' results from one study are taken as independent, which usually widens the "
            "intervals."
        )
    if any(len(each.studies) == 1 for pair in pairs.values() for each in pair):
        notes.append("Where a test has one study, no allowance is made for heterogeneity.")
    contrasts = {label: contrast(a, b, level) for label, (a, b) in pairs.items()}
    table = contrast_table({label: cells for label, (cells, _) in contrasts.items()}, level, *notes)
    values = dict(
        zip(("all_studies", "studies_of_both"), (v for _, v in contrasts.values()), strict=False)
    )
    title = f"Compared with {other}"
    return Section(
        title=title,
        content=[table],
        values={
            "comparison": {"test": name, "against": other, "paired_studies": len(both), **values}
        },
        overviews=[
            Overview(
                title,
                dict(zip(("Studies", "Measure", *table.columns[2:]), row, strict=True)),
                notes,
                labels=table.labels,
            )
            for row in table.rows
        ],
        methods=TESTS_COMPARED,
    )
