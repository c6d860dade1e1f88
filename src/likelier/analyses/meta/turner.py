"""Heterogeneity priors for log odds ratios, from Cochrane reviews.

The figures are table IV of Turner, Jackson, Wei, Thompson and Higgins, Statistics in Medicine 2015;
34: 984-998, as the R package bayesmeta holds them.
"""

import re

from likelier.core.errors import PriorError
from likelier.core.priors import LogNormal
from likelier.core.spelling import mention

COMPARISONS = ("drug-placebo", "drug-drug", "other-placebo", "other-drug", "other-other")

# The mean and standard deviation of log τ², for each comparison in turn.
# fmt: off
OUTCOMES = {
    "mortality": ((-3.95,1.34), (-4.18,1.41), (-4.17,1.55), (-2.92,1.02), (-3.5,1.26)),
    "obstetric": ((-3.52,1.74), (-3.75,1.79), (-3.74,1.91), (-2.49,1.5), (-3.08,1.68)),
    "major-morbidity": ((-3.71,1.74), (-3.95,1.79), (-3.93,1.91), (-2.68,1.51), (-3.27,1.68)),
    "resource-use": ((-2.34,1.74), (-2.58,1.79), (-2.56,1.91), (-1.31,1.5), (-1.9,1.68)),
    "surgical-success": ((-2.14,1.74), (-2.37,1.79), (-2.36,1.91), (-1.11,1.5), (-1.69,1.68)),
    "withdrawals": ((-2.99,1.74), (-3.23,1.79), (-3.21,1.91), (-1.96,1.51), (-2.55,1.68)),
    "structure": ((-2.71,1.74), (-2.94,1.79), (-2.93,1.92), (-1.67,1.51), (-2.26,1.68)),
    "physical-health": ((-2.29,1.53), (-2.53,1.58), (-2.51,1.72), (-1.26,1.25), (-1.85,1.46)),
    "adverse-events": ((-1.87,1.52), (-2.1,1.58), (-2.1,1.71), (-0.84,1.24), (-1.43,1.45)),
    "infection": ((-2.49,1.52), (-2.73,1.58), (-2.71,1.71), (-1.46,1.24), (-2.05,1.45)),
    "symptoms": ((-2.06,1.51), (-2.29,1.58), (-2.28,1.71), (-1.03,1.24), (-1.61,1.45)),
    "pain": ((-1.83,1.52), (-2.06,1.58), (-2.05,1.71), (-0.8,1.25), (-1.38,1.45)),
    "quality-of-life": ((-2.54,1.54), (-2.78,1.6), (-2.77,1.73), (-1.51,1.27), (-2.1,1.47)),
    "mental-health": ((-2.12,1.53), (-2.35,1.6), (-2.34,1.72), (-1.09,1.27), (-1.67,1.47)),
    "biomarkers": ((-1.77,1.52), (-2,1.58), (-1.99,1.71), (-0.74,1.24), (-1.33,1.45)),
    "subjective": ((-2.7,1.52), (-2.93,1.58), (-2.92,1.71), (-1.67,1.25), (-2.26,1.45)),
}
# fmt: on

_TEXT = re.compile(r"turner\s*\(([^,()]*),?([^,()]*)\)|turner")


def turner_prior(outcome: str, comparison: str = "drug-placebo") -> LogNormal:
    """The prior of τ for this kind of outcome and comparison; "other" is any non-drug treatment."""
    if outcome not in OUTCOMES or comparison not in COMPARISONS:
        raise PriorError(
            f"{mention('prior_tau')}: write turner(OUTCOME, COMPARISON), like "
            "turner(mortality, drug-placebo). "
            f"The outcomes are {', '.join(OUTCOMES)}; the comparisons {', '.join(COMPARISONS)}"
        )
    mean, sd = OUTCOMES[outcome][COMPARISONS.index(comparison)]
    return LogNormal(mean / 2, sd / 2)


def read_turner(text: object) -> LogNormal | None:
    """The prior that text such as "turner(pain, drug-drug)" names; None for any other text."""
    found = _TEXT.fullmatch(text.strip().lower()) if isinstance(text, str) else None
    return turner_prior(*(part.strip() for part in found.groups(""))) if found else None
