"""What the reader of a plan should know before relying on it."""

from typing import TYPE_CHECKING

from likelier.analyses.planning.enumeration import NOBODY
from likelier.analyses.planning.search import STEADY
from likelier.analyses.planning.words import chance, percent
from likelier.core.notes import Note
from likelier.results.numbers import format_level

if TYPE_CHECKING:
    from likelier.analyses.planning.fit import PlanFit

# A false-positive rate this many times what the cutoff suggests earns a note.
INFLATED = 1.25


def plan_notes(fit: "PlanFit") -> list[Note]:
    design, assumed, notes = fit.design, fit.truth.assumed, []
    if (before := design.probability(NOBODY, NOBODY)) > design.success:
        message = f"The priors alone give {chance(before)}, which passes the rule with no data."
        notes.append(Note("prior-dominates", message, urgent=True))
    if assumed and not design.claim.holds(*assumed) and fit.assurance is None:
        message = (
            f"At the risks assumed it is not so that {design.claim}, so any success is false. "
            "Check --event-is, --threshold and the order of the risks."
        )
        notes.append(Note("claim-false", message, urgent=True))
    notes += _on_false_positives(fit)
    if fit.target:
        spacing = fit.target.spacing(design)
        steps = f", in steps of {spacing:,} in the smaller arm," if spacing > 1 else ""
        message = (
            f"Counts are whole numbers, so {fit.target.name} rises unevenly with size. The next "
            f"{STEADY} sizes{steps} also reach the target. No dropout is allowed for."
        )
        notes.append(Note("sawtooth", message))
    return notes


def _on_false_positives(fit: "PlanFit") -> list[Note]:
    design, rate, notes = fit.design, fit.false_positive_rate_without_futility, []
    if fit.alpha:
        message = (
            f"The cutoff of {format_level(design.success)} was chosen to keep false positives "
            f"within {format_level(fit.alpha)} at a control risk of {percent(fit.risk_control)}."
        )
        notes.append(Note("cutoff-found", message))
    elif rate > INFLATED * (1 - design.success):
        message = (
            f"False positives exceed the {format_level(round(1 - design.success, 12))} that "
            "the cutoff may suggest. --alpha finds the cutoff that holds them to a given rate."
        )
        notes.append(Note("false-positives-inflated", message))
    if design.futility:
        message = f"If stops for futility are overruled, the false-positive rate is {chance(rate)}."
        notes.append(Note("futility-binding", message))
    return notes
