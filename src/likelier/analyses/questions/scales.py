"""The scales on which an effect is stated, and thresholds and ranges on them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from likelier.core.errors import OptionError
from likelier.core.marginals import Marginal
from likelier.results.numbers import Unit
from likelier.results.parameter import Parameter


@dataclass(frozen=True)
class Scale:
    key: str
    parameter: str
    unit: Unit
    null: float

    @property
    def name(self) -> str:
        return self.parameter.replace("_", " ")

    @property
    def label(self) -> str:
        return self.name.capitalize() + (" (% points)" if self.unit == "difference" else "")

    def parameter_of(self, marginal: Marginal) -> Parameter:
        return Parameter(marginal, self.label, self.unit, self.null)

    def value_text(self, value: float) -> str:
        if self.unit != "difference":
            return f"{value:.6g}"
        points = f"{100 * value:.6g}"
        return f"{points} point" if points in ("1", "-1") else f"{points} points"

    def linear(self, value: float) -> float:
        """The value on the scale that takes a prior: the log, for a ratio."""
        if self.unit != "ratio":
            return value
        return math.log(value) if value > 0 else -math.inf


SCALES = {
    scale.key: scale
    for scale in (
        Scale("rd", "risk_difference", "difference", 0.0),
        Scale("rr", "risk_ratio", "ratio", 1.0),
        Scale("or", "odds_ratio", "ratio", 1.0),
        # For studies given as estimates: some other ratio, or an effect in its own units.
        Scale("ratio", "ratio", "ratio", 1.0),
        Scale("effect", "effect", "plain", 0.0),
    )
}


def contrasts_in(marginals: Mapping[str, Marginal]) -> dict[str, Marginal]:
    """By scale, those of a fit's marginals that measure the effect."""
    return {key: marginals[s.parameter] for key, s in SCALES.items() if s.parameter in marginals}


@dataclass(frozen=True)
class Threshold:
    scale: Scale
    value: float

    @classmethod
    def parse(cls, text: str) -> "Threshold":
        scale, (value,) = _scaled_numbers(text, "--threshold", "rd:0.02")
        return cls(scale, value)

    def heading(self, *, above: bool) -> str:
        """For a column of the probabilities of one side."""
        name = self.scale.key.upper() if self.scale.key in ("rd", "rr", "or") else self.scale.name
        gap = "\n" if self.scale.unit == "difference" else " "
        return f"P({name} {'>' if above else '<'}{gap}{self.scale.value_text(self.value)})"


@dataclass(frozen=True)
class Rope:
    """A region of practical equivalence: effects too small to matter."""

    scale: Scale
    low: float
    high: float

    @classmethod
    def parse(cls, text: str) -> "Rope":
        scale, (low, high) = _scaled_numbers(text, "--rope", "or:0.9,1.1")
        if not (low <= scale.null <= high and low < high):
            raise OptionError(
                f"--rope {text}: give the lower limit and then the upper, "
                f"on either side of {scale.null:g}, which is no effect"
            )
        return cls(scale, low, high)

    def __str__(self) -> str:
        return f"between {self.scale.value_text(self.low)} and {self.scale.value_text(self.high)}"


def _scaled_numbers(text: str, option: str, example: str) -> tuple[Scale, list[float]]:
    key, _, rest = str(text).replace("−", "-").partition(":")
    scale = SCALES.get(key.strip().lower())
    try:
        values = [float(part) for part in rest.split(",")]
    except ValueError:
        values = []
    if scale is None or len(values) != example.count(",") + 1:
        raise OptionError(f"{option} {text}: write it like {example}, on the scale rd, rr or or")
    if not all(map(math.isfinite, values)):
        raise OptionError(f"{option} {text}: give finite numbers, like {example}")
    if scale.unit == "ratio" and min(values) <= 0:
        raise OptionError(f"{option} {text}: a ratio is above zero; give the ratio, not its log")
    if scale.unit == "difference" and max(map(abs, values)) >= 1:
        raise OptionError(f"{option} {text}: give a proportion; 2 percentage points is rd:0.02")
    return scale, values
