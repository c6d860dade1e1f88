"""The registry and its declarations as the page needs them, to make every form from."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from likelier.analyses import glossary
from likelier.analyses.registry import Analysis, analyses
from likelier.core.options import Heading, Option, by_heading
from likelier.core.requests import literal
from likelier.core.spelling import spelled
from likelier.core.values import SWITCH
from likelier.core.version import __version__
from likelier.data.examples import shipped_examples
from likelier.data.options import FileOptions
from likelier.results.analysis_file import NOT_SAVED

_WITHHELD = (*NOT_SAVED, "write_anywhere", "record_data")
# In the order in which they are offered.
FORMATS = {
    ".docx": "Word",
    ".html": "Web page",
    ".xlsx": "Excel",
    ".png": "PNG",
    ".svg": "SVG",
    ".pdf": "PDF",
    ".tiff": "TIFF",
    ".eps": "EPS",
    ".csv": "CSV",
    ".md": "Markdown",
    ".tex": "LaTeX",
}


@cache
def offered(analysis: Analysis) -> dict[str, Option]:
    """All that the browser may set: not where the work is done, nor where it is saved."""
    declared = analysis.request.declared.values()
    kept = (each for each in declared if not (each.is_python_only or each.saving))
    return {each.name: each for each in kept if each.name not in _WITHHELD}


def is_look(option: Option) -> bool:
    """Whether it changes only how the figures are drawn."""
    return option.heading == Heading.FIGURES or "plot" in option.needs


def label(analysis: Analysis, name: str) -> str:
    return analysis.form.labels.get(name) or glossary.label(name)


def as_label(analysis: Analysis, name: str, value: object = None) -> str:
    """How the app spells an option that a message mentions."""
    if value is None or value is True:
        return label(analysis, name)
    return f"{label(analysis, name)}: {glossary.choice(name, str(value))}"


def as_typed(analysis: Analysis, values: Mapping[str, Any]) -> dict[str, Any]:
    """Values as a form's fields hold them: text, lists of text, or True."""

    def text(value: Any) -> str:
        if isinstance(value, list | tuple):
            return ", ".join(map(text, value))
        return str(value).removesuffix(".0") if isinstance(value, float) else str(value)

    def typed(option: Option, value: Any) -> Any:
        if option.kind is SWITCH:
            return bool(value)
        if isinstance(value, dict):
            value = [f"{name}={each}" for name, each in value.items()]
        if option.kind.repeats or option.words > 1:
            return list(map(text, value if isinstance(value, list | tuple) else [value]))
        return text(value)

    options = offered(analysis)
    return {n: typed(options[n], literal(v)) for n, v in values.items() if n in options}


@cache
def catalogue() -> dict[str, Any]:
    return {
        "version": __version__,
        "formats": FORMATS,
        "measurements": glossary.MEASUREMENT_NAMES,
        "fileOptions": list(FileOptions.declared),
        "analyses": [_analysis(each) for each in analyses().values()],
    }


def _analysis(analysis: Analysis) -> dict[str, Any]:
    form, options = analysis.form, offered(analysis)
    arguments = [name for name, each in options.items() if _is_needed(analysis, each)]
    # The data come before anything that is picked from them.
    first = [*sorted(arguments, key=lambda name: not options[name].is_input), *form.first]
    first += form.counts  # which share one field
    folded = by_heading(each for name, each in options.items() if name not in first)
    if "figure" in options:
        folded[Heading.OUTPUT].remove(options["figure"])
        folded.setdefault(Heading.FIGURES, []).append(options["figure"])
    return {
        "command": analysis.command,
        "question": form.question,
        "bring": form.bring,
        "icon": form.icon,
        "forSpecialists": form.for_specialists,
        "counts": form.counts,
        "texts": form.texts,
        "tables": form.tables,
        "layouts": form.layouts,
        "formula": form.formula,
        "namesFiles": form.names_files,
        "first": list(dict.fromkeys(first)),
        "groups": [
            {"heading": glossary.HEADINGS.get(heading, heading), "names": [x.name for x in members]}
            for heading, members in folded.items()
            if members
        ],
        "options": {name: _option(analysis, each) for name, each in options.items()},
        "outputs": [_output(analysis, x) for x in analysis.request.declared.values() if x.saving],
        "samples": [
            {
                "title": sample.title,
                "values": as_typed(analysis, sample.values),
                "files": [*_examples_named(options, sample.values), *sample.further_files],
            }
            for sample in form.samples
        ],
    }


def _examples_named(options: Mapping[str, Option], values: Mapping[str, Any]) -> list[str]:
    shipped = {path.name for path in shipped_examples().iterdir()}
    named = (file for name, value in values.items() for file in options[name].files(value))
    return [file for file in named if file in shipped]


def _option(analysis: Analysis, option: Option) -> dict[str, Any]:
    def in_words(text: str) -> str:
        return spelled(text, lambda name, value: f"“{as_label(analysis, name, value)}”")

    name, form = option.name, analysis.form
    has_default = option.default in option.choices and name not in form.unstated
    return {
        "name": name,
        "label": label(analysis, name),
        "help": form.hints.get(name) or glossary.HINTS.get(name) or in_words(option.help),
        "kind": option.kind.name,
        "repeats": option.kind.repeats,
        "words": option.words,
        "required": _is_needed(analysis, option),
        "choices": [[each, _capitalised(glossary.choice(name, each))] for each in option.choices],
        "default": option.default if has_default else None,
        "unstated": form.unstated.get(name, "Automatic" if option.shown_default else "Not stated"),
        "usual": in_words(option.shown_default),
        "suggestions": (glossary.SUGGESTIONS | dict(form.suggestions)).get(name, {}),
        "forMeasurements": glossary.FOR_MEASUREMENTS.get(name),
        "ofData": option.heading == Heading.READING or option.kind.name in ("column", "level"),
        "isLook": is_look(option),
    }


def _is_needed(analysis: Analysis, option: Option) -> bool:
    """A table for which a command can take numbers instead is, here, a row of cells."""
    return option.required or (not option.flag and option.name in analysis.form.tables)


def _capitalised(words: str) -> str:
    return words[:1].upper() + words[1:]


def _output(analysis: Analysis, option: Option) -> dict[str, Any]:
    assert option.saving
    suffixes = option.saving.suffixes
    known = [suffix for suffix in FORMATS if suffix in suffixes]
    return {
        "name": option.name,
        "label": label(analysis, option.name),
        "suffixes": known or list(suffixes[:1]) or [""],
    }
