"""The keywords that every analysis shares, checked once."""

import difflib
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from likelier.analyses.questions.scales import Rope, ScaleReader, Threshold, named_scale
from likelier.core.decision import Stakes
from likelier.core.errors import OptionError
from likelier.core.marginals.base import check_level
from likelier.core.priors import Prior
from likelier.results.outputs import OutputOptions

Loss = str | tuple[float, float]
_IMPLY_TEST = ("test", "test_prior", "alternative", "prior_odds", "loss")


class QuestionOptions(OutputOptions, total=False):
    """Each is the command-line option of the same name; None means not given."""

    level: float | None
    event_is: Literal["good", "bad"] | None
    threshold: str | Sequence[str] | None
    rope: str | None
    test: bool
    test_prior: Prior | str | None
    alternative: Literal["two-sided", "higher", "lower"] | None
    prior_odds: float | None
    loss: Loss | None
    sensitivity: bool
    planned_odds_ratio: float | None
    case_control: bool
    prevalence: float | None


@dataclass(frozen=True)
class Questions:
    """An option that only makes sense with `test` or `sensitivity` turns it on."""

    level: float = 0.95
    event_is: str | None = None
    thresholds: tuple[Threshold, ...] = ()
    rope: Rope | None = None
    test: bool = False
    test_prior: Prior | str | None = None
    alternative: str = "two-sided"
    stakes: Stakes = Stakes()  # noqa: RUF009 (frozen)
    sensitivity: bool = False
    planned_odds_ratio: float | None = None
    case_control: bool = False
    prevalence: float | None = None

    @classmethod
    def split(
        cls, options: Mapping[str, Any], others: Collection[str] = ()
    ) -> tuple["Questions", dict[str, Any]]:
        """The questions, and the options named in `others`. Any further keyword is an error."""
        given = {name: value for name, value in options.items() if value is not None}
        known = [*QuestionOptions.__annotations__, *others]
        for name in given.keys() - set(known):
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"; did you mean {close[0]}?" if close else ""
            raise OptionError(f"there is no option called {name}{hint}")
        return cls._parse(given), {name: given[name] for name in given if name in others}

    @classmethod
    def _parse(cls, given: dict[str, Any]) -> "Questions":
        planned, prevalence = given.get("planned_odds_ratio"), given.get("prevalence")
        if planned is not None and not (0 < planned < math.inf and planned != 1):
            raise OptionError("--planned-odds-ratio must be above zero and not 1, such as 0.66")
        if prevalence is not None and not 0 < prevalence < 1:
            raise OptionError("--prevalence must be a proportion; 1% is 0.01")
        if prevalence is not None and not given.get("case_control"):
            raise OptionError("--prevalence corrects a case-control study; add --case-control")
        return cls(
            level=check_level(given.get("level", cls.level)),
            event_is=_choice(given, "event_is", ("good", "bad")),
            thresholds=parse_thresholds(given.get("threshold")),
            rope=Rope.parse(given["rope"]) if "rope" in given else None,
            test=any(given.get(name, False) is not False for name in _IMPLY_TEST),
            test_prior=given.get("test_prior"),
            alternative=_choice(given, "alternative", ("two-sided", "higher", "lower"))
            or cls.alternative,
            stakes=parse_stakes(given.get("prior_odds"), given.get("loss")),
            sensitivity=bool(given.get("sensitivity")) or planned is not None,
            planned_odds_ratio=planned,
            case_control=bool(given.get("case_control")),
            prevalence=prevalence,
        )

    def direction(self, in_data: str | None) -> str | None:
        """Whether the event is good or bad, from the option or the data's own column."""
        if self.event_is and in_data and self.event_is != in_data:
            raise OptionError(
                f"--event-is {self.event_is} contradicts the event_is column, which says "
                f"{in_data}; leave the option out, or correct the column"
            )
        return self.event_is or in_data

    def directed(self, event_is: str | None) -> "Questions":
        """With each threshold of benefit or harm on the side that this kind of event gives it."""
        return replace(self, thresholds=tuple(each.directed(event_is) for each in self.thresholds))

    @property
    def scales_asked(self) -> list[str]:
        """The key of each threshold's scale, and of the range's."""
        return [each.scale.key for each in (*self.thresholds, self.rope) if each]

    @property
    def has_risk_threshold(self) -> bool:
        """Whether refits need the risk difference or ratio, which cost more than the odds ratio."""
        return any(threshold.scale.key != "or" for threshold in self.thresholds)

    @property
    def withholds_risks(self) -> bool:
        return self.case_control and self.prevalence is None

    def log_odds_shift(self, cases: float, subjects: float) -> float:
        """What to add to a sample's log odds to get the population's; 0 without a prevalence."""
        if self.prevalence is None:
            return 0.0
        if not 0 < cases < subjects:
            raise OptionError("--prevalence needs data with both cases and controls")
        return math.log(self.prevalence / (1 - self.prevalence) * (subjects - cases) / cases)


def parse_thresholds(
    given: str | Sequence[str] | None, read_scale: ScaleReader = named_scale
) -> tuple[Threshold, ...]:
    if given is None:
        return ()
    texts = given if isinstance(given, list | tuple) else [str(given)]
    return tuple(Threshold.parse(text, read_scale) for text in texts)


def parse_stakes(prior_odds: float | None, loss: Loss | None) -> Stakes:
    try:
        alpha, beta = map(float, loss.split(",") if isinstance(loss, str) else loss or (1, 1))
    except (TypeError, ValueError):
        raise OptionError(f"--loss {loss}: give two numbers, ALPHA,BETA, such as 4,1") from None
    return Stakes(1.0 if prior_odds is None else float(prior_odds), alpha, beta)


def _choice(given: dict[str, Any], name: str, choices: tuple[str, ...]) -> str | None:
    if name in given and given[name] not in choices:
        flag = name.replace("_", "-")
        raise OptionError(f"--{flag} must be {' or '.join(choices)}, not {given[name]!r}")
    return given.get(name)
