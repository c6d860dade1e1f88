"""The questions about an effect, with their thresholds and stakes read from the options."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from likelier.analyses.options import DecisionOptions, QuestionOptions
from likelier.analyses.questions.beliefs import named_priors
from likelier.analyses.questions.thresholds import Rope, ThresholdQuestions, parse_thresholds
from likelier.core.decision import Stakes
from likelier.core.errors import OptionError
from likelier.core.priors import Prior
from likelier.core.spelling import mention


@dataclass(frozen=True)
class Questions(ThresholdQuestions):
    level: float = 0.95
    test: bool = False
    test_prior: Prior | str | None = None
    alternative: str = "two-sided"
    stakes: Stakes = Stakes()  # noqa: RUF009 (frozen)
    sensitivity: bool = False
    under: Mapping[str, str] = field(default_factory=dict)  # each prior's text, by its name
    measure: str | None = None
    planned_odds_ratio: float | None = None
    case_control: bool = False
    prevalence: float | None = None

    @classmethod
    def of(cls, asked: QuestionOptions) -> "Questions":
        if asked.planned_odds_ratio == 1:
            raise OptionError(f"{mention('planned_odds_ratio')} must be an effect, such as 0.66.")
        values: dict[str, Any] = {
            "thresholds": parse_thresholds(asked.threshold),
            "rope": Rope.parse(asked.rope) if asked.rope is not None else None,
            "stakes": stakes_of(asked),
            "under": named_priors(asked.stated.get("under", ())),
            "measure": asked.stated.get("measure"),
        }
        rest = (each.name for each in fields(cls) if each.name not in values)
        return cls(**values, **{name: getattr(asked, name) for name in rest})

    def direction(self, in_data: str | None) -> str | None:
        """Whether the event is good or bad, from the option or the data's own column."""
        if self.event_is and in_data and self.event_is != in_data:
            raise OptionError(
                f"{mention('event_is', self.event_is)} contradicts the event_is column, which "
                f"says {in_data}; leave the option out, or correct the column"
            )
        return self.event_is or in_data

    @property
    def tests_separate_risks(self) -> bool:
        return str(self.test_prior).strip().lower() == "independent"

    @property
    def varies_prior(self) -> bool:
        return self.sensitivity or bool(self.under)

    @property
    def withholds_risks(self) -> bool:
        return self.case_control and self.prevalence is None

    def log_odds_shift(self, cases: float, subjects: float) -> float:
        """What to add to a sample's log odds to get the population's; 0 without a prevalence."""
        if self.prevalence is None:
            return 0.0
        if not 0 < cases < subjects:
            raise OptionError(f"{mention('prevalence')} needs data with both cases and controls")
        return math.log(self.prevalence / (1 - self.prevalence) * (subjects - cases) / cases)


def stakes_of(asked: DecisionOptions) -> Stakes:
    losses: Any = asked.loss
    if len(losses) != 2:
        raise OptionError(f"{mention('loss')} takes two numbers, ALPHA,BETA, such as 4,1.")
    return Stakes(asked.prior_odds, *losses)
