"""What a reviewer asks for: the methods paragraph, and the evidence that the numbers are sound."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from likelier.core.version import __version__
from likelier.results.numbers import first_few, format_level, format_number
from likelier.results.records import FitRecord, FitRecords
from likelier.results.sections import Description, Section, Table
from likelier.results.text import priors_sentence

MOST_DIAGNOSED = 30
GOOD_RHAT = 1.01
SPREADS = "Normal priors are written with their standard deviation, not their variance."
DIRECTIONS = {
    "good": "The event was specified as desirable.",
    "bad": "The event was specified as undesirable.",
}


def methods_paragraph(fit: FitRecord, words: Description, sections: Sequence[Section]) -> str:
    return _sentences(_design(fit, words, sections), _in_full(words.accuracy), _software(fit))


def shared_methods(
    fits: FitRecords[Any], described: list[Description], sections: list[list[Section]]
) -> list[tuple[str, str]]:
    """A paragraph for each way in which the fits were made, after the names of those made so."""
    groups: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    for fit, words, own in zip(fits.fits, described, sections, strict=True):
        groups[_design(fit, words, own), _software(fit)].append((fits.label(fit), words.accuracy))
    paragraphs = []
    for (design, software), members in groups.items():
        names, accuracies = zip(*members, strict=True)
        accuracy = _in_full(accuracies[0])
        if len(set(accuracies)) > 1:
            accuracy = "The numerical accuracy is given with each result."
        heading = first_few(names) if len(groups) > 1 else ""
        paragraphs.append((heading, _sentences(design, accuracy, software)))
    return paragraphs


def diagnostics_table(fit: FitRecord) -> Table | None:
    """Each sampled parameter's diagnostics; of very many, the worst."""
    found = {name: p.marginal.diagnostics for name, p in fit.parameters.items()}
    sizes = {name: size for name, each in found.items() if (size := each.get("ess_bulk"))}
    if not sizes:
        return None

    def soundness(name: str) -> tuple[float, float]:
        rhat, tail = found[name].get("rhat") or 1, found[name].get("ess_tail") or math.inf
        return -max(rhat, GOOD_RHAT), min(sizes[name], tail)

    worst = set(sorted(sizes, key=soundness)[:MOST_DIAGNOSED])
    columns = {
        "ess_bulk": ("Bulk ESS", "{:,.0f}".format),
        "ess_tail": ("Tail ESS", "{:,.0f}".format),
        "rhat": ("R-hat", "{:.3f}".format),
        "mcse": ("MCSE", _two_digits),
    }
    shown = {k: v for k, v in columns.items() if any(found[n].get(k) is not None for n in worst)}
    rows = [
        (
            name,
            *("–" if (x := each.get(k)) is None else write(x) for k, (_, write) in shown.items()),
        )
        for name, each in found.items()
        if name in worst
    ]
    footnote = (
        "ESS is the effective sample size, and MCSE the Monte Carlo standard error of the mean."
    )
    if "rhat" in shown:
        footnote += f" R-hat is rank-normalised and split, and should be below {GOOD_RHAT}."
    if len(worst) < len(sizes):
        footnote += f" These are the {len(worst)} of {len(sizes):,} parameters that fare worst."
    return Table(("", *(heading for heading, _ in shown.values())), rows, footnote=footnote)


def _design(fit: FitRecord, words: Description, sections: Sequence[Section]) -> str:
    priors = [str(prior) for prior in fit.priors.values()]
    summaries = (
        f"Posteriors are summarised by their median and equal-tailed {format_level(fit.level)} "
        "credible interval."
    )
    further = [section.methods for section in sections]
    return _sentences(
        words.methods,
        "" if all(prior in words.methods for prior in priors) else priors_sentence(fit),
        DIRECTIONS.get(fit.event_is or "", ""),
        summaries if fit.parameters and "equal-tailed" not in words.methods else "",
        *further,
        SPREADS if any("normal(" in text for text in (*priors, *further)) else "",
    )


def _in_full(accuracy: str) -> str:
    """The terminal's "Computed by ..." with the subject that a paper needs."""
    return "Results were c" + accuracy[1:] if accuracy.startswith("Computed ") else accuracy


def _software(fit: FitRecord) -> str:
    if fit.seed is None:
        return f"We used likelier {__version__}; no random numbers were drawn."
    return f"We used likelier {__version__} with seed {fit.seed}."


def _sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def _two_digits(value: float) -> str:
    return format_number(value, width=10 * value) if 0 < value < math.inf else "0"
