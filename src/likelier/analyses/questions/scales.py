"""The scales on which an effect is stated, and thresholds and ranges on them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from likelier.core.errors import OptionError
from likelier.core.marginals import Marginal
from likelier.results.numbers import Unit
from likelier.results.parameter import Parameter


@dataclass(frozen=True)
class Scale:
    """`null` is the value of no effect; NaN where there is none, as for a JAGS model's node."""

    key: str
    parameter: str
    unit: Unit
    null: float
    is_node: bool = False

    @classmethod
    def of_node(cls, node: str) -> "Scale":
        return cls(node, node, "plain", math.nan, is_node=True)

    @property
    def name(self) -> str:
        return self.parameter.replace("_", " ")

    @property
    def subject(self) -> str:
        """What a sentence calls it."""
        return self.key if self.is_node else f"the {self.name}"

    @property
    def label(self) -> str:
        return self.name.capitalize() + (" (% points)" if self.unit == "difference" else "")

    def parameter_of(self, marginal: Marginal) -> Parameter:
        return Parameter(marginal, self.label, self.unit, self.null)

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
RISK = Scale("risk", "risk", "risk", math.nan)  # for single arms, which have no effect


def contrasts_in(marginals: Mapping[str, Marginal]) -> dict[str, Marginal]:
    """By scale, those of a fit's marginals that measure the effect."""
    return {key: marginals[s.parameter] for key, s in SCALES.items() if s.parameter in marginals}


# From the name before the colon to its scale, or to None if there is no such scale.
ScaleReader = Callable[[str], Scale | None]


def named_scale(name: str) -> Scale | None:
    return RISK if name.lower() == RISK.key else SCALES.get(name.lower())


@dataclass(frozen=True)
class Threshold:
    """One given `towards` benefit or harm has a size, but no side until it is `directed`."""

    scale: Scale
    value: float
    towards: str | None = None
    above: bool = True  # whether the side that is asked about, and reported first, is the upper

    @classmethod
    def parse(cls, text: str, read_scale: ScaleReader = named_scale) -> "Threshold":
        name, (value,) = _named_numbers(text, "--threshold", "rd:0.02")
        first, _, rest = name.partition(":")
        towards = first.lower() if rest and first.lower() in ("benefit", "harm") else None
        scale = _checked(
            read_scale(rest.strip() if towards else name), [value], f"--threshold {text}"
        )
        if towards and math.isnan(scale.null):
            raise OptionError(
                f"--threshold {text}: {scale.subject} has no such side; drop '{first}:'"
            )
        if towards and scale.unit != "ratio" and value < 0:
            raise OptionError(f"--threshold {text}: give the size of the {towards} without a sign")
        return cls(scale, value, towards)

    def directed(self, event_is: str | None) -> "Threshold":
        """On the side of no effect where its benefit or harm lies, for a good or a bad event."""
        if self.towards is None:
            return self
        if event_is is None:
            raise OptionError(
                f"--threshold {self.towards}: needs to know whether the event is wanted; "
                "add --event-is good or --event-is bad"
            )
        above = (self.towards == "benefit") == (event_is == "good")
        return replace(self, value=self.scale.on_side(self.value, above=above), above=above)

    @property
    def sides(self) -> tuple[bool, bool]:
        """Whether each side, in the order of reporting, is the one above."""
        return self.above, not self.above

    def claim(self, *, above: bool) -> str:
        """That the effect lies on one side, in words."""
        side = "above" if above else "below"
        words = f"{self.scale.name.capitalize()} {side} {self.scale.value_text(self.value)}"
        return f"{words} ({self.towards})" if self.towards and above == self.above else words

    def heading(self, *, above: bool) -> str:
        """For a column of the probabilities of one side. It does not depend on the direction."""
        scale = self.scale
        name = scale.key.upper() if scale.key in ("rd", "rr", "or") else scale.name
        if self.towards is None:
            gap = "\n" if scale.unit == "difference" else " "
            return f"P({name} {'>' if above else '<'}{gap}{scale.value_text(self.value)})"
        size = scale.value_text(float(f"{scale.on_side(self.value, above=True):.3g}"))
        size += f"-fold in {name}" if scale.unit == "ratio" else ""
        return f"P({self.towards} {'>' if above == self.above else '<'}\n{size})"


@dataclass(frozen=True)
class Rope:
    """A region of practical equivalence: effects too small to matter."""

    scale: Scale
    low: float
    high: float

    @classmethod
    def parse(cls, text: str, read_scale: ScaleReader = named_scale) -> "Rope":
        name, (low, high) = _named_numbers(text, "--rope", "or:0.9,1.1")
        scale = _checked(read_scale(name), [low, high], f"--rope {text}")
        if low >= high:
            raise OptionError(f"--rope {text}: give the lower limit and then the upper")
        if low > scale.null or high < scale.null:
            raise OptionError(
                f"--rope {text}: give limits on either side of {scale.null:g}, which is no effect"
            )
        return cls(scale, low, high)

    def __str__(self) -> str:
        return f"between {self.scale.value_text(self.low)} and {self.scale.value_text(self.high)}"


def _named_numbers(text: str, option: str, example: str) -> tuple[str, list[float]]:
    name, _, numbers = str(text).replace("−", "-").rpartition(":")
    try:
        values = [float(part) for part in numbers.split(",")]
    except ValueError:
        values = []
    if not name.strip() or len(values) != example.count(",") + 1:
        raise OptionError(
            f"{option} {text}: write it like {example}, on the scale rd, rr or or; "
            "for a JAGS model, a node takes the place of the scale"
        )
    if not all(map(math.isfinite, values)):
        raise OptionError(f"{option} {text}: give finite numbers, like {example}")
    return name.strip(), values


def _checked(scale: Scale | None, values: list[float], given: str) -> Scale:
    if scale is None:
        raise OptionError(f"{given}: the scale must be rd, rr or or")
    if scale.unit == "ratio" and min(values) <= 0:
        raise OptionError(f"{given}: a ratio is above zero; give the ratio, not its log")
    if scale.unit == "difference" and max(map(abs, values)) >= 1:
        raise OptionError(f"{given}: give a proportion; 2 percentage points is rd:0.02")
    if scale.unit == "risk" and not 0 < min(values) <= max(values) < 1:
        raise OptionError(f"{given}: give a proportion; 20% is risk:0.2")
    return scale
