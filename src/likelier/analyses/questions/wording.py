"""Words for the direction of an effect: higher and lower, until the user says which is good."""

import re
from dataclasses import dataclass, replace

from likelier.core.marginals import Marginal
from likelier.core.measures import BETTER, Unit
from likelier.data.studies import Studies
from likelier.results.numbers import format_interval, format_level, format_number, format_tail


def arm_name(column: str, level: str) -> str:
    """A bare code, such as 1 or yes, is no name for an arm; 0_placebo is one."""
    words = re.sub(r"^\d+[_.:] ?", "", level)
    return level if words[:1].isalpha() and len(words) > 5 else f"{column} = {level}"


def with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def estimate_in_words(marginal: Marginal, unit: Unit, level: float) -> str:
    """For a sentence: "4.3 percentage points (95% credible interval -2.0 to 10.6)"."""
    lower, median, upper = marginal.estimate(level)
    points = " percentage points" * (unit == "difference")
    return (
        f"{format_number(median, unit, upper - lower)}{points} "
        f"({format_level(level)} credible interval {format_interval(lower, upper, unit)})"
    )


@dataclass(frozen=True)
class Wording:
    """The names of the arms and of the event, and whether the event is "good" or "bad".

    Of a measurement, "good" says that higher is better.
    """

    event_is: str | None = None
    treatment: str = "treatment"
    control: str = "control"
    event: str = "the event"
    is_measurement: bool = False

    @classmethod
    def of(cls, studies: Studies) -> "Wording":
        """With the names that the data give."""
        names = {"treatment": studies.treatment_name, "control": studies.control_name}
        column = studies.reading.columns.get("arm", "arm")
        given = {
            role: name if studies.review else arm_name(column, name)
            for role, name in names.items()
            if name
        }
        event = f"the event ({studies.event_name})" if studies.event_name else cls.event
        if studies.is_swapped:
            event = "the non-event"
        return cls(studies.event_is, event=event, is_measurement=studies.is_measurement, **given)

    def of_exposure(self) -> "Wording":
        """For a case-control study, where an unnamed "control" arm would be taken for non-cases."""
        if (self.treatment, self.control) != (Wording.treatment, Wording.control):
            return self
        return replace(self, treatment="exposure", control="no exposure")

    def leads_above(self, effect: Marginal, null: float) -> bool:
        """Which side to lead with: that of benefit if it is known, or else the likelier."""
        if self.event_is is not None:
            return self.event_is == "good"
        below, above = effect.log_sides(null)
        return above >= below - 1e-9

    def verdict(self, effect: Marginal, null: float, measure: str = "risk") -> str:
        """The probability of each direction, as the start of an answer."""
        higher, lower = (format_tail(effect, null, above=above) for above in (True, False))
        if self.event_is is None:
            verb = "are" if measure == "odds" else "is"
            subject = measure if self.is_measurement else f"{measure} of {self.event}"
            sides = [("higher", higher), ("lower", lower)]
            (side, chance), (other, rest) = sides if self.leads_above(effect, null) else sides[::-1]
            return (
                f"The probability that the {subject} {verb} {side} with "
                f"{self.treatment} than with {self.control} is {chance} ({other}: {rest})."
            )
        better, worse = (higher, lower) if self.event_is == "good" else (lower, higher)
        meaning = f"{'more' if self.event_is == 'good' else 'less'} of {self.event}"
        if self.is_measurement:
            meaning = f"{BETTER[self.event_is]} is better"
        return (
            f"The probability that {self.treatment} is better than {self.control} ({meaning}) "
            f"is {better} (worse: {worse})."
        )

    @property
    def sides(self) -> tuple[str, str]:
        """What lies to the left and to the right of no effect, for a figure."""
        if self.event_is is None:
            return f"Lower with {self.treatment}", f"Higher with {self.treatment}"
        favours = f"Favours {self.treatment}", f"Favours {self.control}"
        return favours if self.event_is == "bad" else favours[::-1]

    def overview(self, effect: Marginal, null: float) -> dict[str, str]:
        """The first of those probabilities as a cell in a table of several outcomes."""
        heading = "P(benefit)" if self.event_is else "P(higher)"
        return {heading: format_tail(effect, null, above=self.event_is != "bad")}
