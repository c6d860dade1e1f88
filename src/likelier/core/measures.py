"""Effect measures: what each is called, its scale, and for two risks, how it ties them together."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from scipy import special

from likelier.core.arrays import Floats
from likelier.core.marginals import Marginal
from likelier.core.transforms import (
    EXP,
    EXPIT,
    IDENTITY,
    RiskDifferenceAt,
    RiskDifferenceOfHazards,
    RiskDifferenceOfRatio,
    RiskRatioAt,
    Transform,
)

# A risk is shown as a percentage and a difference in percentage points. A ratio is any positive
# quantity read by its leading digits.
Unit = Literal["plain", "ratio", "risk", "difference"]

# Which side of no effect is better, by whether the event is good or bad.
BETTER = {"good": "higher", "bad": "lower"}

_LARGEST_EXPONENT = 150.0  # the product of four such exponentials is still finite
_BELOW_ONE = 1 - 2**-53


@dataclass(frozen=True)
class EffectMeasure:
    """A quantity that is reported as `parameter`, and that users ask for as `key`.

    Models and priors are on its linear scale, `linear_parameter`, from which `transform` gives the
    measure itself. `null` is the value of no effect: NaN for a single risk or a JAGS model's node.
    Stock priors, made for log odds ratios, are multiplied by `prior_unit`, which the data set if it
    `has_own_unit`.
    """

    key: str
    name: str
    parameter: str
    linear_parameter: str
    transform: Transform
    unit: Unit
    null: float
    prior_unit: float = 1.0
    is_node: bool = False
    has_own_unit: bool = False

    @staticmethod
    def of_node(node: str) -> "EffectMeasure":
        name = node.replace("_", " ")
        return EffectMeasure(node, name, node, node, IDENTITY, "plain", math.nan, is_node=True)

    @property
    def has_null(self) -> bool:
        return not math.isnan(self.null)

    @property
    def is_linear(self) -> bool:
        return self.transform == IDENTITY

    @property
    def support(self) -> tuple[float, float]:
        """The range of the linear scale."""
        return (-1.0, 1.0) if self.unit == "difference" else (-math.inf, math.inf)

    @property
    def linear_name(self) -> str:
        if self.is_linear:
            return self.name
        return "log odds" if self.unit == "risk" else f"log {self.name}"

    @property
    def subject(self) -> str:
        """What a sentence calls it."""
        return self.key if self.is_node else f"the {self.name}"

    @property
    def label(self) -> str:
        return self.name.capitalize() + (" (% points)" if self.unit == "difference" else "")

    def value_text(self, value: float) -> str:
        if self.unit == "risk":
            return f"{100 * value:.6g}%"
        if self.unit != "difference":
            return f"{value:.6g}"
        points = f"{100 * value:.6g}"
        return f"{points} point" if points in ("1", "-1") else f"{points} points"

    def on_side(self, value: float, *, above: bool) -> float:
        """The effect of the same size that lies above, or below, no effect."""
        mirror = 1 / value if self.unit == "ratio" else 0.0 - value
        return max(value, mirror) if above else min(value, mirror)

    def linear(self, value: float) -> float:
        """The value on the linear scale; infinite if it lies beyond the measure's range."""
        lowest, highest = self.transform.forward(np.array([-math.inf, math.inf]))
        with np.errstate(divide="ignore"):
            return float(self.transform.inverse(np.clip(value, lowest, highest)))

    def natural(self, linear: Marginal) -> Marginal:
        """The measure's own posterior, from that on its linear scale."""
        return linear if self.is_linear else linear.transform(self.transform)

    def at_control_risk(self, risk: float) -> dict[str, Transform]:
        """By key, the other measures that follow from this one's linear scale at a control risk."""
        return {}


class HalfLogOddsRatio(NamedTuple):
    """h, with its derivatives in the baseline m and in the effect's unbounded coordinate y."""

    h: Floats
    m: Floats
    y: Floats
    mm: Floats
    my: Floats
    yy: Floats


@dataclass(frozen=True)
class RiskContrast(EffectMeasure, ABC):
    """g(risk under treatment) - g(risk under control), for a link g.

    With the baseline m, the mean of the arms' log odds, any value of the contrast gives two valid
    risks, whose log odds are m + h and m - h (Richardson, Robins and Wang, JASA 2017, whose log
    odds product is 2m). The contrast enters through a coordinate y without bounds: itself for the
    log of a ratio, and the log odds of (1 + difference) / 2 for a difference. For all three,

        h = y/2 + asinh(gain(m) · sinh(y/2)),

    with a gain of 0 for the odds ratio, exp(m) for the risk ratio and cosh(m) for the difference.
    """

    # Whether one risk can near 0, and near 1, at a fixed effect while the other stays put.
    one_risk_can_reach: ClassVar[tuple[bool, bool]]

    @abstractmethod
    def link(self, log_odds: Floats) -> Floats:
        """g, of a risk that is given by its log odds."""

    @abstractmethod
    def log_link_slope(self, log_odds: Floats) -> Floats | float: ...

    @abstractmethod
    def _gain(self, m: Floats) -> Floats:
        """Each gain equals its own second derivative."""

    def _gain_slope(self, m: Floats) -> Floats:
        return self._gain(m)

    def between(self, treated: Floats, control: Floats) -> Floats:
        """The contrast of two risks, given by their log odds."""
        return self.link(treated) - self.link(control)

    def fewest_outcomes(self, events: Floats, others: Floats) -> Floats:
        """The count that keeps two risks from a limit which either could reach alone, or infinity.

        If it is small, both can lie there, and then a likelihood has a cusp at no effect.
        """
        at_zero, at_one = self.one_risk_can_reach
        return np.minimum(np.where(at_zero, events, np.inf), np.where(at_one, others, np.inf))

    def to_unbounded(self, effect: Floats) -> Floats:
        return effect

    def from_unbounded(self, y: Floats) -> tuple[Floats, Floats | float, Floats | float]:
        """The effect, its slope in y, and the slope of the log of that."""
        return y, 1.0, 0.0

    def half_log_odds_ratio(self, m: Floats, y: Floats) -> Floats:
        if np.abs(m).max() > _LARGEST_EXPONENT:
            return self.expand(m, y).h
        return y / 2 + np.arcsinh(self._gain(m) * np.sinh(_held(y / 2)))

    def half_log_odds_ratio_and_slope(self, m: Floats, y: Floats) -> tuple[Floats, Floats]:
        """h and its slope in y: the part of `expand` that a change of variable needs."""
        gain, half = self._gain(_held(m)), _held(y / 2)
        slope = (1 + gain * np.cosh(half) / np.hypot(1, gain * np.sinh(half))) / 2
        return self.half_log_odds_ratio(m, y), slope

    def expand(self, m: Floats, y: Floats) -> HalfLogOddsRatio:
        held = _held(m)
        gain, gain_slope = self._gain(held), self._gain_slope(held)
        sinh, half_cosh = np.sinh(_held(y / 2)), np.cosh(_held(y / 2)) / 2
        inner = gain * sinh
        slope = 1 / np.sqrt(1 + inner * inner)  # of asinh
        tanh, by_m, by_y = inner * slope, gain_slope * sinh * slope, gain * half_cosh * slope
        return HalfLogOddsRatio(
            h=y / 2 + np.arcsinh(inner) + (m - held) * by_m,  # so far out, it is linear in m
            m=by_m,
            y=0.5 + by_y,
            mm=tanh * (1 - by_m * by_m),
            my=gain_slope * half_cosh * slope * slope * slope,
            yy=tanh * (0.25 - by_y * by_y),
        )


def _held(x: Floats) -> Floats:
    return np.minimum(np.maximum(x, -_LARGEST_EXPONENT), _LARGEST_EXPONENT)


class _OddsRatio(RiskContrast):
    one_risk_can_reach = False, False

    def link(self, log_odds: Floats) -> Floats:
        return log_odds

    def log_link_slope(self, log_odds: Floats) -> float:
        return 0.0

    def _gain(self, m: Floats) -> Floats:
        return np.zeros_like(m)

    def at_control_risk(self, risk: float) -> dict[str, Transform]:
        return {"rd": RiskDifferenceAt(risk), "rr": RiskRatioAt(risk)}


class _RiskRatio(RiskContrast):
    one_risk_can_reach = False, True

    def link(self, log_odds: Floats) -> Floats:
        return special.log_expit(log_odds)

    def log_link_slope(self, log_odds: Floats) -> Floats:
        return special.log_expit(-log_odds)

    def _gain(self, m: Floats) -> Floats:
        return np.exp(m)

    def at_control_risk(self, risk: float) -> dict[str, Transform]:
        return {"rd": RiskDifferenceOfRatio(risk)}


class _RiskDifference(RiskContrast):
    one_risk_can_reach = True, True

    def link(self, log_odds: Floats) -> Floats:
        return special.expit(log_odds)

    def log_link_slope(self, log_odds: Floats) -> Floats:
        return EXPIT.log_slope(log_odds)

    def _gain(self, m: Floats) -> Floats:
        return np.cosh(m)

    def between(self, treated: Floats, control: Floats) -> Floats:
        # Written so that it keeps its digits when both risks are near 0, or both near 1.
        expit = special.expit
        return expit(treated) * expit(-control) - expit(control) * expit(-treated)

    def _gain_slope(self, m: Floats) -> Floats:
        return np.sinh(m)

    def to_unbounded(self, effect: Floats) -> Floats:
        return 2 * np.arctanh(np.minimum(np.maximum(effect, -_BELOW_ONE), _BELOW_ONE))

    def from_unbounded(self, y: Floats) -> tuple[Floats, Floats, Floats]:
        effect = np.tanh(y / 2)
        return effect, 0.5 / np.cosh(_held(y / 2)) ** 2, -effect


class _HazardRatio(EffectMeasure):
    def at_control_risk(self, risk: float) -> dict[str, Transform]:
        return {"rd": RiskDifferenceOfHazards(risk)}


ODDS_RATIO = _OddsRatio("or", "odds ratio", "odds_ratio", "log_odds_ratio", EXP, "ratio", 1.0)
RISK_RATIO = _RiskRatio("rr", "risk ratio", "risk_ratio", "log_risk_ratio", EXP, "ratio", 1.0)
# Between risks of 20% and 80%, a log odds ratio of 1 is a difference of about 0.2.
RISK_DIFFERENCE = _RiskDifference(
    "rd", "risk difference", "risk_difference", "risk_difference", IDENTITY, "difference", 0.0, 0.2
)
# For studies given as estimates: some other ratio, or an effect in its own units.
RATIO = EffectMeasure("ratio", "ratio", "ratio", "effect", EXP, "ratio", 1.0)
EFFECT = EffectMeasure("effect", "effect", "effect", "effect", IDENTITY, "plain", 0.0)
# Each of these is reported under the same names as one of those two.
MEAN_DIFFERENCE = replace(EFFECT, key="md", name="mean difference")
STANDARDISED_DIFFERENCE = replace(EFFECT, key="smd", name="standardised mean difference")
RATIO_OF_MEANS = replace(RATIO, key="rom", name="ratio of means")
RATE_RATIO = replace(RATIO, key="irr", name="rate ratio")
HAZARD_RATIO = _HazardRatio("hr", "hazard ratio", "ratio", "effect", EXP, "ratio", 1.0)
# For single arms, which have no effect.
RISK = EffectMeasure("risk", "risk", "risk", "log_odds", EXPIT, "risk", math.nan)

RISK_CONTRASTS: dict[str, RiskContrast] = {
    measure.key: measure for measure in (RISK_DIFFERENCE, RISK_RATIO, ODDS_RATIO)
}
MEASUREMENTS = {x.key: x for x in (MEAN_DIFFERENCE, STANDARDISED_DIFFERENCE, RATIO_OF_MEANS)}
MEASURES: dict[str, EffectMeasure] = {
    **RISK_CONTRASTS,
    **{measure.key: measure for measure in (RATIO, EFFECT, RATE_RATIO, HAZARD_RATIO)},
    **MEASUREMENTS,
}
