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
from likelier.results.numbers import format_level
from likelier.results.sections import Section

LEAST_LOSS_SAID = 0.00005  # which rounds to 0.1 per 1,000
MOST_PATIENTS = 1_000_000


def choice_section(difference: Marginal, wording: Wording, level: float) -> Section:
    """`difference` is the risk difference, treatment less control."""
    loss_treatment, loss_control = expected_shortfalls(difference)
    lower, median, upper = difference.estimate(level)
    if wording.event_is == "bad":
        loss_treatment, loss_control = loss_control, loss_treatment
        lower, median, upper = -upper, -median, -lower
    needed, needed_text = _number_needed(lower, median, upper, level)
    content = [needed_text]
    # When one arm is plainly the better, what choosing it could cost is too small to say.
    if min(loss_treatment, loss_control) >= LEAST_LOSS_SAID:
        first, second = (f"{1000 * loss:.1f}" for loss in (loss_treatment, loss_control))
        content.append(
            f"Since either arm might be the better, choosing {wording.treatment} is expected to "
            f"cost {first} worse outcomes per 1,000 patients, and choosing {wording.control} "
            f"{second}, against always choosing rightly."
        )
    return Section(
        title="Choosing an arm",
        content=[" ".join(content)],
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
        """Rounded up, as is the custom, unless so few that a decimal matters."""
        if abs(gain) * MOST_PATIENTS < 1:
            return f"over {MOST_PATIENTS:,}"
        count = 1 / abs(gain)
        return f"{count:.1f}" if count < 10 else f"{math.ceil(count):,}"

    def meaning(gain: float) -> str:
        return f"{patients(gain)} for one to {'benefit' if gain > 0 else 'be harmed'}"

    interval, spans = f"{format_level(level)} credible interval", lower <= 0 <= upper
    if spans:
        has_side = abs(median) > 1e-9 * (upper - lower)
        central = f"The best estimate is {meaning(median)}. " if has_side else ""
        text = (
            "The number needed to treat is uncertain, because treatment may help, harm or make no "
            f"difference. {central}Within the {interval}, at best one more patient benefits for "
            f"every {patients(upper)} treated, and at worst one more is harmed for every "
            f"{patients(lower)}."
        )
    else:
        limits = " to ".join(map(patients, sorted((lower, upper), key=abs, reverse=True)))
        text = f"Number needed to treat: {meaning(median)} ({interval} {limits})."
    signed = [1 / gain if gain else math.inf for gain in (median, upper, lower)]
    values = dict(zip(("median", "best", "worst"), signed, strict=True))
    return values | {"through_infinity": spans}, text
