"""What a reviewer asks for: the methods paragraph, and the evidence that the numbers are sound."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from likelier.core.version import __version__
from likelier.core.words import results_named
from likelier.results.numbers import format_level, format_number
from likelier.results.records import FitRecord
from likelier.results.sections import Description, Section, Table
from likelier.results.text import priors_sentence

MOST_DIAGNOSED = 30
GOOD_RHAT = 1.01
OWN_PARAGRAPH = 300  # letters, from which a section's methods stand apart
SPREADS = "Normal priors are written with their standard deviation, not their variance."
ACCURACY_ELSEWHERE = "The numerical accuracy is given with each result."
_NORMAL = re.compile(r"\bnormal\(")
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")
DIRECTIONS = {
    "good": "The event was specified as desirable.",
    "bad": "The event was specified as undesirable.",
}
SIDES = {"good": "Higher values were taken as better.", "bad": "Lower values were taken as better."}


@dataclass(frozen=True)
class Methods:
    """How the result of this `name` was made."""

    name: str
    design: str
    accuracy: str
    software: str

    @classmethod
    def of(
        cls, fit: FitRecord, words: Description, sections: Sequence[Section], name: str = ""
    ) -> "Methods":
        return cls(name, _design(fit, words, sections), _in_full(words.accuracy), _software(fit))


def methods_paragraphs(methods: Sequence[Methods]) -> list[tuple[str, str]]:
    """Paragraphs, each after the names of the results that it describes, unless that is all.

    Of several ways of analysing, what they have in common is said once, first.
    """
    groups: dict[tuple[str, str], list[Methods]] = defaultdict(list)
    for each in methods:
        groups[each.design, each.software].append(each)
    accuracies = {each.accuracy for each in methods}
    accuracy = accuracies.pop() if len(accuracies) == 1 else ACCURACY_ELSEWHERE
    whole = [_sentences(design, accuracy, by) for design, by in groups]
    if len(whole) < 2:
        return [("", part.strip()) for text in whole for part in text.split("\n") if part.strip()]
    texts = [_SENTENCE_END.split(" ".join(text.split())) for text in whole]
    common = [s for s in texts[0] if all(s in text for text in texts)]
    paragraphs, everyone = [("All analyses", " ".join(common))], [each.name for each in methods]
    for members, text in zip(groups.values(), texts, strict=True):
        names = results_named([each.name for each in members], everyone, len(members))
        paragraphs.append((names, " ".join(s for s in text if s not in common)))
    return [(names, paragraph) for names, paragraph in paragraphs if paragraph]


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
        *dict.fromkeys(note.methods for note in fit.remarks),
        words.methods,
        "" if all(prior in words.methods for prior in priors) else priors_sentence(fit),
        (SIDES if fit.is_measurement else DIRECTIONS).get(fit.event_is or "", ""),
        summaries if fit.parameters and "equal-tailed" not in words.methods else "",
        *(f"\n{text}\n" if len(text) >= OWN_PARAGRAPH else text for text in further),
        SPREADS if any(map(_NORMAL.search, (*priors, *further))) else "",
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
