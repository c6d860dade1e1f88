"""The scales on which studies are combined, each with its names and its default priors."""

from dataclasses import dataclass, replace

import numpy as np

from likelier.analyses.questions.scales import SCALES, Scale
from likelier.core.arrays import Floats
from likelier.core.marginals import Marginal
from likelier.core.transforms import EXP, EXPIT, IDENTITY, Transform
from likelier.results.charts import Axis, Interval
from likelier.results.numbers import Unit
from likelier.results.parameter import Parameter


@dataclass(frozen=True)
class Measure:
    """The model is linear in the parameter `linear`, and `transform` gives the one reported, `key`.

    The stock priors, made for log odds ratios, are multiplied by `prior_unit`.
    """

    name: str
    key: str
    linear: str
    transform: Transform
    unit: Unit
    scale: Scale | None
    prior_unit: float = 1.0

    @property
    def null(self) -> float | None:
        return self.scale.null if self.scale else None

    @property
    def linear_null(self) -> float | None:
        return 0.0 if self.scale else None

    @property
    def is_linear(self) -> bool:
        return self.transform == IDENTITY

    @property
    def linear_name(self) -> str:
        if self.is_linear:
            return self.name
        return "log odds" if self.unit == "risk" else f"log {self.name}"

    @property
    def label(self) -> str:
        return self.name.capitalize() + (" (% points)" if self.unit == "difference" else "")

    @property
    def axis(self) -> Axis:
        return Axis.of(self.label, self.unit)

    def natural(self, linear: Marginal) -> Marginal:
        return linear if self.is_linear else linear.transform(self.transform)

    def parameter(self, natural: Marginal, label: str | None = None) -> Parameter:
        return Parameter(natural, label or self.label, self.unit, self.null)

    def interval(self, estimate: float, reach: float) -> Interval:
        """A symmetric interval on the linear scale, as reported."""
        with np.errstate(over="ignore"):
            values: Floats = self.transform.forward(estimate + np.array([0, -reach, reach]))
        return Interval(*values.tolist())


def interval_of(marginal: Marginal, level: float) -> Interval:
    lower, median, upper = marginal.estimate(level)
    return Interval(median, lower, upper)


ODDS_RATIO = Measure("odds ratio", "odds_ratio", "log_odds_ratio", EXP, "ratio", SCALES["or"])
RISK_RATIO = Measure("risk ratio", "risk_ratio", "log_risk_ratio", EXP, "ratio", SCALES["rr"])
# Between risks of 20% and 80%, a log odds ratio of 1 is a difference of about 0.2.
RISK_DIFFERENCE = Measure(
    "risk difference",
    "risk_difference",
    "risk_difference",
    IDENTITY,
    "difference",
    SCALES["rd"],
    0.2,
)
RISK = Measure("risk", "risk", "log_odds", EXPIT, "risk", None)
EFFECT = Measure("effect", "effect", "effect", IDENTITY, "plain", SCALES["effect"])

FROM_COUNTS = {"or": ODDS_RATIO, "rr": RISK_RATIO, "rd": RISK_DIFFERENCE}


def of_estimates(ratio: str | None) -> Measure:
    """For published estimates, which are always `effect` on the scale that they are combined on."""
    if ratio is None:
        return EFFECT
    known = {measure.name: measure for measure in (ODDS_RATIO, RISK_RATIO)}
    other = Measure(ratio, "ratio", "effect", EXP, "ratio", SCALES["ratio"])
    return replace(known.get(ratio, other), linear="effect")
