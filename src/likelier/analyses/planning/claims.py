"""What a successful trial has to show."""

import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy import special

from likelier.analyses.questions.thresholds import Threshold
from likelier.core.arrays import Floats, Ints
from likelier.core.logs import log_complement
from likelier.core.measures import RISK

Count = TypeVar("Count", int, Ints)


@dataclass(frozen=True)
class Claim:
    """That the contrast of treatment with control lies above `threshold`, or else below it.

    The enumeration counts whichever outcome the claim wants more of with treatment: events if
    `above`, otherwise non-events. It calls those responses, and `sign` times the log odds of an
    event is the log odds of a response.

    A threshold on the risk itself makes a single-arm trial. That is enumerated as a trial with no
    control patients, whose control risk is known to be the threshold.
    """

    threshold: Threshold
    above: bool
    event_is: str | None = None

    @property
    def sign(self) -> int:
        return 1 if self.above else -1

    @property
    def is_single_arm(self) -> bool:
        return self.threshold.scale == RISK

    @property
    def has_margin(self) -> bool:
        return self.threshold.value != self.threshold.scale.null

    def responses(self, events: Count, n: int) -> Count:
        """Events to responses, and equally responses to events."""
        return events if self.above else n - events

    def edge(self, control: Floats) -> Floats:
        """The log odds of a response that treatment must exceed, given those of control."""
        return self.sign * self._moved(self.sign * control, 1)

    def control_at_edge(self, treatment: Floats) -> Floats:
        """The inverse of `edge`."""
        return self.sign * self._moved(self.sign * treatment, -1)

    def null_risk(self, control_risk: float) -> float:
        """The treatment risk that just fails the claim; 0 or 1 if there is none."""
        if self.is_single_arm or not self.has_margin:
            return control_risk
        return round(float(special.expit(self._moved(special.logit(control_risk), 1))), 14)

    def holds(self, treatment_risk: float, control_risk: float) -> bool:
        """A risk that differs from the null one only by rounding fails the claim."""
        null = self.null_risk(control_risk)
        return self.sign * (treatment_risk - null) > 0 and not math.isclose(treatment_risk, null)

    def _moved(self, log_odds: Floats, direction: int) -> Floats:
        """Log odds a margin away; infinite where the risk would leave the range 0 to 1."""
        scale = self.threshold.scale
        margin = direction * scale.linear(self.threshold.value)
        if scale.key == "or" or not self.has_margin:
            return log_odds + margin
        if scale.key == "rd":
            return special.logit(np.clip(special.expit(log_odds) + margin, 0, 1))
        log_risk = special.log_expit(log_odds) + margin
        return np.where(log_risk < 0, log_risk - log_complement(log_risk), math.inf)

    def __str__(self) -> str:
        scale = self.threshold.scale
        if self.has_margin:
            side = "above" if self.above else "below"
            return f"the {scale.name} is {side} {scale.value_text(self.threshold.value)}"
        if self.event_is:
            more = "more" if self.above else "less"
            return f"treatment is better than control ({more} of the event)"
        return f"the risk is {'higher' if self.above else 'lower'} with treatment than with control"
