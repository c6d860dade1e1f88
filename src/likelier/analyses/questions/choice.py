"""Choosing an arm once the direction is known: expected loss, and the number needed to treat."""

import math
from typing import Any

import numpy as np
from scipy import special

from likelier.analyses.questions.wording import Wording
from likelier.core.arrays import Floats, Ints
from likelier.core.marginals import Marginal, PointsMarginal
from likelier.core.transforms import EXPIT
from likelier.inference.contrasts import Contrast
from likelier.inference.quadrature.trapezoid import log_integrals
from likelier.results.numbers import format_from_log, format_level, format_number
from likelier.results.sections import Section


def choice_section(difference: Marginal, wording: Wording, level: float) -> Section:
    """`difference` is the risk difference, treatment less control."""
    loss_treatment, loss_control = expected_shortfalls(difference)
    lower, median, upper = difference.estimate(level)
    if wording.event_is == "bad":
        loss_treatment, loss_control = loss_control, loss_treatment
        lower, median, upper = -upper, -median, -lower
    needed, needed_text = _number_needed(lower, median, upper, level)
    per_hundred = [
        format_number(100 * loss) if loss else "next to none"
        for loss in (loss_treatment, loss_control)
    ]
    losses = (
        f"Expected loss, in worse outcomes per 100 patients than with the better arm: "
        f"{per_hundred[0]} for choosing {wording.treatment}, {per_hundred[1]} for choosing "
        f"{wording.control}."
    )
    return Section(
        title="Choosing an arm",
        content=[f"{needed_text} {losses}"],
        values={
            "expected_loss": {"treatment": loss_treatment, "control": loss_control},
            "number_needed_to_treat": needed,
        },
        asked=False,
    )


def expected_shortfalls(difference: Marginal) -> tuple[float, float]:
    """E[max(-X, 0)] and E[max(X, 0)]. The smaller is integrated; they differ by the mean."""
    mean = difference.mean
    sign = -1 if mean > 0 else 1
    if isinstance(difference, PointsMarginal):
        values, weights = difference.points()
        smaller = float(weights @ np.maximum(sign * values, 0))
    elif isinstance(difference, Contrast):
        smaller = difference.expected_excess(sign)
    else:
        smaller = _area_under_tail(difference, sign)
    larger = smaller + abs(mean)
    return (smaller, larger) if mean > 0 else (larger, smaller)


def _area_under_tail(difference: Marginal, sign: int) -> float:
    end = abs(difference.support[sign > 0])
    tail = difference.log_prob_above if sign > 0 else difference.log_prob_below
    if difference.log_sides(0.0)[sign > 0] < -700:
        return 0.0
    end = end if math.isfinite(end) else 1.0

    def integrand(rows: Ints, v: Floats) -> Floats:
        return (tail(sign * end * special.expit(v)) + EXPIT.log_slope(v))[None]

    sd = difference.sd
    reach = min(sd / max(1.0, abs(difference.mean) / sd) / end, 0.5)
    with np.errstate(all="ignore"):
        # Each point is itself an integral, so a kink must not be chased far.
        centre, width = special.logit([reach]), np.array([0.7])
        area = log_integrals(integrand, centre, width, strict=False, halvings=2)
    return end * math.exp(area.item())


def _number_needed(
    lower: float, median: float, upper: float, level: float
) -> tuple[dict[str, Any], str]:
    """From the gain in risk. Through a gain of zero the interval passes through infinity."""

    def patients(gain: float) -> str:
        if abs(gain) < 1e-9 * (upper - lower):
            return "infinite"
        kind = "benefit" if gain > 0 else "be harmed"
        return f"{format_from_log(-math.log(abs(gain)))} for one to {kind}"

    spans = lower <= 0 <= upper
    best, worst = patients(upper), patients(lower)
    if spans:
        interval = f"from {best}, through infinity, to {worst}"
    else:
        sizes = sorted(-math.log(abs(gain)) for gain in (lower, upper))
        interval = " to ".join(map(format_from_log, sizes))
    text = (
        f"Number needed to treat: {patients(median)} ({format_level(level)} interval {interval})."
    )
    signed = [1 / gain if gain else math.inf for gain in (median, upper, lower)]
    values = dict(zip(("median", "best", "worst"), signed, strict=True))
    return values | {"through_infinity": spans}, text
