"""Which direction a review takes for good, from the labels at the two ends of its forest plot."""

import re
from difflib import SequenceMatcher

from likelier.data.studies.reviewed import ReviewSettings

_FAVOURED = re.compile(
    r"(?:in )?favou?r(?:s|ing|ed| of)?\b\W*(?P<a>.+)"
    r"|(?P<b>.+?) (?:is )?better|better (?:with|on|in) (?P<c>.+)"
)
# RevMan writes these until somebody changes them, whichever way the outcome points.
_TEMPLATE = ("favours [experimental]", "favours [control]")
_TREATMENT = re.compile(r"(?:experimental|treatment|intervention)(?: group| arm)?")
_CONTROL = re.compile(
    r"\b(?:controls?|placebo|sham|comparator"
    r"|(?:usual|standard|routine) care|no (?:treat|inter)\w+)\b"
)
_SAME_NAME = 0.8  # the likeness of two spellings of a drug's name, one with a slip


def better_side(settings: ReviewSettings) -> str | None:
    """Lower if the left favours the treatment, higher if the right does, and None if unclear.

    One label that names its arm is enough, unless the other names the same arm.
    """
    labels = tuple(
        " ".join((x or "").casefold().split()) for x in (settings.left_label, settings.right_label)
    )
    if labels == _TEMPLATE:
        return None
    left, right = (_favours(label, settings) for label in labels)
    return {1: "lower", -1: "higher"}.get((left > right) - (left < right))


def _favours(label: str, settings: ReviewSettings) -> int:
    """1 for the treatment, -1 for the control, and 0 if the label does not say."""
    if not (match := _FAVOURED.fullmatch(label)):
        return 0
    name = next(filter(None, match.groups())).strip("[]. ")
    arms = [(arm or "").casefold() for arm in (settings.treatment, settings.control)]
    # The nearest match first, as "no aspirin" contains "aspirin".
    tests = (
        [name == arm for arm in arms],
        [
            bool(_TREATMENT.fullmatch(name)),
            bool(_CONTROL.search(name)) and not _CONTROL.search(arms[0]),
        ],
        [_holds(arm, name) for arm in arms],
        [_is_misspelt(name, arm) for arm in arms],
    )
    return next((first - second for first, second in tests if first or second), 0)


def _holds(arm: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w)(?<!no )(?<!non-)(?<!without ){re.escape(name)}(?!\w)", arm))


def _is_misspelt(name: str, arm: str) -> bool:
    """Only single words: "high dose" and "no high dose" are alike too."""
    is_word = name.isalpha() and name[:2] == arm[:2]
    return is_word and arm.isalpha() and SequenceMatcher(None, name, arm).ratio() > _SAME_NAME
