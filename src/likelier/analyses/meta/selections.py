"""All the studies beside selections of them: the sensitivity analyses of a review."""

from dataclasses import replace
from typing import Any, NamedTuple

from likelier.analyses.meta.charts import forest_of
from likelier.analyses.meta.description import accuracy_notes
from likelier.analyses.meta.model import NO_HETEROGENEITY
from likelier.analyses.meta.synthesis import (
    FurtherAnalysis,
    Synthesis,
    interval_of,
    interval_values,
)
from likelier.analyses.questions.effect import EFFECT_SD, TAU_SCALE
from likelier.core.errors import DataError, OptionError
from likelier.core.notes import Note
from likelier.core.priors import HalfNormal, Normal
from likelier.core.words import listed
from likelier.data.studies import Studies, Subset
from likelier.results.charts import ForestRow
from likelier.results.numbers import format_level, format_number
from likelier.results.progress import Progress
from likelier.results.sections import Overview, Section, Table

_TITLE = "Selections of studies"
# What the reading of a selection may have to say, beyond that of the main analysis.
_OF_SELECTIONS = {"rows-dropped", "study-divided", "other-comparisons"}


class _Selection(NamedTuple):
    """`found` is None where no study meets the condition."""

    subset: Subset
    found: Synthesis | None


def selections(main: Synthesis) -> FurtherAnalysis:
    chosen = []
    with Progress(_TITLE, len(main.studies.subsets)) as progress:
        for subset in main.studies.subsets:
            try:
                chosen.append(_Selection(subset, _refitted(main, subset)))
            except (DataError, OptionError):
                if subset.condition:  # All the studies were not asked for, so stop nothing.
                    raise
            progress.advance()
    if len(chosen) < 2:
        return FurtherAnalysis(None)
    errors = [found.posterior.error for _, found in chosen if found and found is not main]
    notes = [*accuracy_notes(max(errors, default=0.0)), *_reading_notes(main, chosen)]
    return FurtherAnalysis(_section(main, chosen), notes=notes)


def _refitted(main: Synthesis, subset: Subset) -> Synthesis | None:
    """Just as the main analysis would be, if it had these studies."""
    if subset.is_main or subset.studies is None:
        return main if subset.is_main else None
    model, studies = main.model, subset.studies.without_empty()
    if model.measure.key not in studies.measures:
        studies.measure(model.measure.key)  # which says why not
    likelihoods, _ = studies.likelihoods(model.measure, model.prior_baseline)
    model = replace(model, studies=studies, likelihoods=likelihoods)
    if model.measure.has_own_unit:  # whose default priors take their scale from the studies
        unit = studies.measure(model.measure.key).prior_unit
        model = replace(model, measure=replace(model.measure, prior_unit=unit))
        if "prior_effect" not in model.given:
            model = replace(model, prior_effect=Normal(0, model.stock(EFFECT_SD)))
        if "prior_tau" not in model.given and model.prior_tau != NO_HETEROGENEITY:
            model = replace(model, prior_tau=HalfNormal(model.stock(TAU_SCALE)))
    return replace(main, model=model, posterior=model.posterior(None, f", as in {subset.name!r}"))


def _reading_notes(main: Synthesis, chosen: list[_Selection]) -> list[Note]:
    return [
        replace(note, message=f"For “{subset.name}”: {note.message}")
        for subset, found in chosen
        if found and subset.condition
        for note in found.studies.notes
        if note.code in _OF_SELECTIONS and note not in main.studies.notes
    ]


def _section(main: Synthesis, chosen: list[_Selection]) -> Section:
    measure, level = main.measure, main.level
    has_sizes = all(found.studies.participants for _, found in chosen if found)
    before = ("Studies", *["Participants"] * has_sizes)
    after = tuple(_further_cells(main, main))
    rows, cells, overview = [], [], {}
    for subset, found in chosen:
        if found is None:
            left, text, right = ("0", *["0"] * has_sizes), "no studies", [""] * len(after)
        else:
            left = (
                f"{len(found.studies):,}",
                *[f"{found.studies.participants or 0:,}"] * has_sizes,
            )
            text = found.overall.text(level)
            right = [_further_cells(main, found).get(column, "") for column in after]
        interval = interval_of(found.overall.marginal, level) if found else None
        row = ForestRow(subset.name, interval, cells=left, after=right)
        rows.append(replace(row, kind="summary") if subset.is_main else row)
        cells.append((subset.name, *left, text, *right))
        overview[subset.name] = f"{text}; {left[0]}" if found else text
    remarks = " ".join(_remarks(main, chosen))
    caption = (
        f"The overall estimate from each selection (median with {format_level(level)} credible "
        "interval). The diamond is the main analysis."
    )
    chart = forest_of(
        rows, measure, main.wording, level, name="selections", title=_TITLE, caption=caption
    )
    heading = f"{measure.label}\n({format_level(level)} CrI)"
    explained = (
        f"Each estimate is on its outcome's own measure, and is followed by its "
        f"{format_level(level)} credible interval and the number of studies."
    )
    conditions = [each.condition or "no restriction" for each, _ in chosen if not each.is_main]
    return Section(
        title=_TITLE,
        content=[Table(("Selection", *before, heading, *after), cells, footnote=remarks)],
        charts=[replace(chart, label_heading="Selection", columns=before, columns_after=after)],
        values={"selections": [_values(main, *each) for each in chosen]},
        methods="The analysis was repeated in the same way on other "
        f"selections of the data: {'; '.join(conditions)}.",
        overviews=[Overview(_TITLE, overview, [explained])],
    )


def _further_cells(main: Synthesis, found: Synthesis) -> dict[str, str]:
    cells = {}
    if tau := main.tau and found.tau:
        cells["τ"] = format_number(tau.marginal.median, tau.unit, 1)
    if main.measure.has_null:
        cells |= main.wording.overview(found.overall.marginal, main.measure.null)
    return cells


def _remarks(main: Synthesis, chosen: list[_Selection]) -> list[str]:
    remarks, whole = ["CrI is the credible interval."], chosen[0].found
    for subset, found in chosen[1:]:
        if whole and found and (which := _which_studies(whole.studies, found.studies)):
            remarks.append(f"“{subset.name}” {which}.")
    for subset, found in chosen:
        if found and found is not main:
            notes = found.studies.cautions(main.wording.treatment, main.wording.control)
            remarks += [f"In “{subset.name}”: {note.message}" for note in notes if note.caution]
    if main.has_spread and not all(found.has_spread for _, found in chosen if found):
        remarks.append("A selection of one study has its own result, with no heterogeneity.")
    return [*remarks, "The selections share patients, so this is no test of a difference."]


def _which_studies(whole: Studies, part: Studies) -> str:
    """By the shorter list. Nothing if some have other labels, as when fewer arms were combined."""
    kept = set(part.labels)
    if not kept < set(whole.labels):
        return ""
    if 2 * len(part) < len(whole):
        return f"has only {listed(part.labels, 6, '; ')}"
    return f"leaves out {listed([x for x in whole.labels if x not in kept], 6, '; ')}"


def _values(main: Synthesis, subset: Subset, found: Synthesis | None) -> dict[str, Any]:
    values = {"name": subset.name, "where": subset.condition or None, "main": subset.is_main}
    if found is None:
        return values | {"studies": 0, "labels": [], main.measure.parameter: None}
    return values | {
        "studies": len(found.studies),
        "labels": list(found.studies.labels),
        "participants": found.studies.participants,
        main.measure.parameter: found.overall.summary(main.level),
        "tau": interval_values(interval_of(found.tau.marginal, main.level)) if found.tau else None,
        "numerical_error": found.posterior.error,
    }
