"""A design in words and as JSON, for a plan and for a running trial alike."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from likelier.analyses.planning.design import Design
from likelier.analyses.planning.laws import Arms
from likelier.analyses.planning.truth import Truth
from likelier.results.numbers import format_level, format_probability, plural

ACCURACY = "Computed by enumerating the possible results, with no simulation."
METHODS = (
    "The events in each arm were binomial, with independent beta priors on the two risks, and "
    "every outcome was taken to be known at the look that follows it. The chance of each "
    "decision was summed over the possible event counts of both arms."
)
# Tails too small to matter are left out of the sums.
RESOLUTION = 1e-5


def chance(p: float) -> str:
    return format_probability(p, RESOLUTION)


def percent(risk: float) -> str:
    return f"{100 * risk:.4g}%"


def risks_text(risks: Arms[float]) -> str:
    return f"{percent(risks.treatment)} with treatment and {percent(risks.control)} with control"


def sizes_text(sizes: Arms[int]) -> str:
    if sizes.treatment == sizes.control:
        return f"{sum(sizes):,} patients ({sizes.control:,} per arm)"
    return f"{sum(sizes):,} patients ({sizes.treatment:,} treatment, {sizes.control:,} control)"


def design_sentences(design: Design) -> list[str]:
    interim = design.looks[:-1]
    rule = f"Success: the probability that {design.claim} exceeds {format_level(design.success)}"
    if not interim:
        return [f"Design: {sizes_text(design.sizes)}, analysed once, at the end.", f"{rule}."]
    sentences = [
        f"Design: up to {sizes_text(design.sizes)}, with {plural(len(interim), 'interim look')}."
    ]
    if not design.interim_success:
        sentences.append(f"{rule} at any look.")
    elif min(design.interim_success) == 1:
        sentences.append(f"{rule} at the end.")
    else:
        early = _cutoffs(design.interim_success)
        sentences.append(f"{rule} at the end, or {early} at an interim look.")
    if design.futility:
        what = "the predictive probability of final success"
        what = what if design.predictive else "that probability"
        sentences.append(
            f"Futility: stop at a look if {what} is below {_cutoffs(design.futility)}."
        )
    return sentences


def _cutoffs(values: Sequence[float]) -> str:
    return ", then ".join(map(format_level, values if len(set(values)) > 1 else values[:1]))


def design_priors_text(truth: Truth) -> str:
    names = {"treatment": "treatment risk", "control": "control risk", "effect": "log odds ratio"}
    return "; ".join(f"{names[name]} {prior}" for name, prior in truth.design_priors.items())


def fit_fields(design: Design) -> dict[str, Any]:
    """What the `Fit` of any design holds."""
    priors = {f"risk_{arm}": law.prior for arm, law in design.priors._asdict().items()}
    shared = {"analysis": "plan", "model": "independent", "method": "enumeration"}
    return shared | {"design": design, "priors": priors, "event_is": design.claim.event_is}


def design_values(design: Design, truth: Truth) -> dict[str, Any]:
    threshold = design.claim.threshold
    futility_on = "predictive" if design.predictive else "posterior"
    return {
        "patients": design.patients,
        "claim": {
            "parameter": threshold.scale.parameter,
            "side": "above" if design.claim.above else "below",
            "value": threshold.value,
        },
        "futility_on": futility_on if design.futility else None,
        "looks": [
            {
                "n_treatment": look.sizes.treatment,
                "n_control": look.sizes.control,
                "success": look.cutoff,
                "futility": cutoff,
            }
            for look, cutoff in zip_longest(design.looks, design.futility)
        ],
        "design_priors": truth.design_priors,
    }
