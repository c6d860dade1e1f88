"""The keywords of `plan`, and the checks on each kind of value."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from likelier.analyses.planning import limits
from likelier.core.errors import LimitError, OptionError, PriorError
from likelier.core.priors import Prior, RiskPrior
from likelier.data.options import flag
from likelier.results.outputs import OutputOptions

Numbers = float | str | Sequence[float] | None
Given = Mapping[str, Any]

SMALLEST_ALPHA = 1e-6
MOST_UNEQUAL = 100


class PlanOptions(OutputOptions, total=False):
    """Each is the command-line option of the same name; None means not given."""

    patients: int | None
    power: float | None
    assurance: float | None
    allocation: float | str | None
    risk_treatment: Numbers
    risk_control: Numbers
    design_treatment: Prior | str | None
    design_control: Prior | str | None
    design_effect: Prior | str | None
    event_is: Literal["good", "bad"] | None
    threshold: str | None
    success: float | None
    alpha: float | None
    looks: Numbers
    interim_success: Numbers
    futility: Numbers
    futility_predictive: Numbers
    prior_risk: Prior | str | None
    prior_control: Prior | str | None


def allocation_of(given: Given) -> float:
    text = given.get("allocation", 1)
    treatment, _, control = str(text).partition(":")
    try:
        ratio = float(treatment) / float(control or 1)
    except (ValueError, ZeroDivisionError):
        ratio = math.nan
    if not 1 / MOST_UNEQUAL <= ratio <= MOST_UNEQUAL:
        raise OptionError(
            f"--allocation {text}: give treatment to control, such as 2:1, "
            f"from 1:{MOST_UNEQUAL} to {MOST_UNEQUAL}:1"
        )
    return ratio


def alpha_of(given: Given) -> float | None:
    alpha = proportion(given, "alpha")
    if alpha is not None and not SMALLEST_ALPHA <= alpha < 0.5:
        raise OptionError(f"--alpha must be from {SMALLEST_ALPHA:g} to below 0.5, such as 0.025")
    return alpha


def proportions(given: Given, name: str, also: float | None = None) -> tuple[float, ...]:
    """Numbers strictly between 0 and 1, or equal to `also`."""
    values = numbers(given, name)
    if not all(0 < value < 1 or value == also for value in values):
        raise OptionError(f"{flag(name)} {given[name]}: give a proportion; 30% is 0.3")
    return values


def proportion(given: Given, name: str) -> float | None:
    values = proportions(given, name)
    if len(values) > 1:
        raise OptionError(f"{flag(name)} takes one number")
    return values[0] if values else None


def numbers(given: Given, name: str) -> tuple[float, ...]:
    value = given.get(name, ())
    try:
        parts = value.split(",") if isinstance(value, str) else np.ravel(value).tolist()
        values = tuple(map(float, parts))
    except (TypeError, ValueError):
        raise OptionError(f"{flag(name)} {value}: give numbers, with commas between") from None
    if len(values) > limits.MAX_RISKS:
        raise LimitError(f"{flag(name)} is limited to {limits.MAX_RISKS} numbers")
    return values


def check_beta(prior: RiskPrior, option: str) -> None:
    if not prior.proper:
        raise PriorError(
            f"{option}: {prior} is improper, and a trial with no events would leave it so; "
            "give shapes above zero, such as beta(0.5, 0.5)"
        )
    if max(beta.a + beta.b for _, beta in prior.components) > limits.MAX_PRIOR_WEIGHT:
        raise LimitError(
            f"{option}: a beta's shapes may sum to {limits.MAX_PRIOR_WEIGHT:,} at most"
        )
