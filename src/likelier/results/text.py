"""A result as the terminal shows it: what was read, the answer, tables, priors, then notes."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from likelier.core.words import results_named
from likelier.results.charts import Chart
from likelier.results.records import FitRecord, FitRecords
from likelier.results.said_once import SaidOnce
from likelier.results.sections import Section, Table
from likelier.results.terminal import paragraph, table

Block = list[str]

_PRIOR_NAMES = {"risk_treatment": "risk with treatment", "risk_control": "risk with control"}
MOST_ALIKE = 3
MOST_KINDS = 4  # of analysis in a review: counts, means, estimates and O−E
_NUMBER = re.compile(r"[-<>]?\d[\d,.]*")


def fit_text(fit: FitRecord, width: int) -> str:
    words, notes = fit.describe(), fit.shown_notes
    warnings = [note.message for note in notes if note.urgent]
    return _join(
        _bullets(warnings, width, "WARNING: "),
        _paragraphs([words.title, *words.source, *words.read], width),
        paragraph(words.answer, width),
        *(table(each, width) for each in words.tables),
        _sketch(fit.sketched_chart(), width),
        *(block for section in fit.sections for block in _section(section, width)),
        _paragraphs([priors_sentence(fit), words.accuracy], width),
        _listed("Notes", [note.message for note in notes if not note.urgent], width),
    )


def fits_text(fits: FitRecords[Any], width: int) -> str:
    failures = [f"{fits.label(failure)}: {failure.error.message}" for failure in fits.failures]
    if not fits.fits:
        return _join(_listed("Not analysed", failures, width))
    described = fits.descriptions
    common = in_common([[*words.source, *words.read] for words in described])
    # Outcomes of different kinds were read from different columns.
    sources = dict.fromkeys(line for words in described for line in words.source[:1])
    if len(sources) <= MOST_KINDS:
        common = list(dict.fromkeys([*sources, *common]))
    asked = [
        block
        for fit in fits.fits
        for section in fit.sections
        if section.asked and not section.overviews
        for block in _section(section, width, f"{fits.label(fit)}: ")
    ]

    priors = _lines(fits.said_once(lambda fit: [priors_sentence(fit)]))
    accuracies = {words.accuracy for words in described}

    def notes(urgent: bool) -> list[str]:
        said = fits.said_once(
            lambda fit: (n.message for n in fit.shown_notes if n.urgent == urgent)
        )
        return _lines(said, fold=not urgent)

    return _join(
        _bullets(notes(urgent=True), width, "WARNING: "),
        _paragraphs(common, width),
        paragraph(fits.lead(), width),
        table(fits.overview(), width),
        *(table(each, width) for each in fits.section_overviews()),
        *asked,
        _paragraphs([*priors, *accuracies] if len(accuracies) == 1 else priors, width),
        _listed("Notes", notes(urgent=False), width),
        _listed("Not analysed", failures, width),
    )


def in_common(lines: Sequence[Sequence[str]]) -> list[str]:
    """The lines that every fit has."""
    return [line for first in lines[:1] for line in first if all(line in each for each in lines)]


def priors_sentence(fit: FitRecord) -> str:
    listed = "; ".join(
        f"{_PRIOR_NAMES.get(name, name)} {prior}" for name, prior in fit.priors.items()
    )
    return f"Priors: {listed}." if listed else ""


def _lines(said: SaidOnce, fold: bool = False) -> list[str]:
    """With `fold`, many that differ only in their numbers give way to the first of them."""
    kinds: dict[str, list[str]] = {}
    for message in said.owners:
        kinds.setdefault(_NUMBER.sub("", message) if fold else message, []).append(message)
    lines: list[str] = []
    for first, *others in kinds.values():
        if len(others) < MOST_ALIKE:
            lines += map(said.attributed, (first, *others))
        else:
            rest = results_named([name for x in others for name in said.owners[x]], said.everyone)
            like = f"The like holds, with other numbers, for {rest}."
            lines.append(f"{said.attributed(first)} {like}")
    return lines


def _section(section: Section, width: int, prefix: str = "") -> list[Block]:
    blocks = [
        table(part, width) if isinstance(part, Table) else paragraph(part, width)
        for part in section.content
    ]
    if not blocks:
        return []
    return [paragraph(prefix + section.title, width) + blocks[0], *blocks[1:]]


def _sketch(chart: Chart | None, width: int) -> Block:
    if chart is None:
        return []
    from likelier.results.sketch import sketch

    return sketch(chart, width)


def _paragraphs(texts: Iterable[str], width: int) -> Block:
    return _bullets(texts, width, "")


def _bullets(texts: Iterable[str], width: int, bullet: str) -> Block:
    return [line for text in texts for line in paragraph(text, width, bullet)]


def _listed(title: str, texts: Sequence[str], width: int) -> Block:
    return [title, *_bullets(texts, width, "- ")] if texts else []


def _join(*blocks: Block) -> str:
    return "\n\n".join("\n".join(block) for block in blocks if block)
