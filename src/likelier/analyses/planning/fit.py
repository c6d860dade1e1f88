"""The results of `plan`: for a design, and for a running trial that may yet end in success."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from likelier.analyses.compare.trials import Trial
from likelier.analyses.planning.arm_models import ArmModel, Arms
from likelier.analyses.planning.characteristics import Plan, design_values, fit_fields
from likelier.analyses.planning.charts import plan_charts
from likelier.analyses.planning.description import (
    ACCURACY,
    chance,
    describe_plan,
    design_sentences,
    methods_text,
    percent,
    plan_notes,
)
from likelier.analyses.planning.design import TrialDesign
from likelier.analyses.planning.enumeration import Characteristics, enumerate_trials, known_risks
from likelier.analyses.planning.options import MAX_PER_ARM
from likelier.analyses.planning.search import PowerTarget
from likelier.analyses.planning.truth import Truth
from likelier.core.notes import Note
from likelier.data.counts import Counts
from likelier.results.charts import Axis, Chart, Line, Panel, Panels, Rule
from likelier.results.fit import Fit
from likelier.results.numbers import format_number
from likelier.results.sections import Description, Table

CURVE_POINTS = 40


class PlanFit(Plan, Fit):
    @classmethod
    def of(
        cls,
        design: TrialDesign,
        truth: Truth,
        target: PowerTarget | None,
        alpha: float | None,
        dropout: float,
    ) -> "PlanFit":
        fit = cls(**fit_fields(design), truth=truth, target=target, alpha=alpha, dropout=dropout)
        fit.remarks = plan_notes(fit)
        return fit

    def describe(self) -> Description:
        return describe_plan(self)

    def sketched_chart(self) -> None:
        return None

    def main_charts(self) -> Sequence[Chart]:
        return plan_charts(self)


@dataclass(kw_only=True, eq=False, repr=False)
class RunningFit(Fit):
    """Looks that the trial has reached or passed are taken to have let it go on."""

    design: TrialDesign
    truth: Truth
    seen: Arms[Counts]

    @classmethod
    def of(cls, design: TrialDesign, truth: Truth, seen: Arms[Counts]) -> "RunningFit":
        data = seen.treatment._asdict() if design.claim.is_single_arm else Trial(*seen).to_dict()
        fit = cls(**fit_fields(design), truth=truth, seen=seen, data=data)
        if verdict := fit._verdict_now():
            message = (
                f"The trial is at an interim look, and these counts meet its rule to stop for "
                f"{verdict}. The chances shown are those of going on regardless."
            )
            fit.remarks.append(Note("stops-now", message, urgent=True))
        if design.fractions:
            ahead = ", ".join(f"{patients:,}" for patients in fit._predicted.patients)
            message = f"Only the looks still ahead are applied: at {ahead} patients."
            fit.remarks.append(Note("looks-ahead", message))
        return fit

    @property
    def _state(self) -> tuple[Arms[int], Arms[int]]:
        responses = Arms(*(self.design.claim.responses(*counts) for counts in self.seen))
        return responses, Arms(*(counts.n for counts in self.seen))

    def _verdict_now(self) -> str | None:
        """The reason to stop, if the trial is exactly at an interim look and there is one."""
        responses, sizes = self._state
        look = next((look for look in self.design.looks[:-1] if look.sizes == sizes), None)
        if look and responses.treatment >= look.success.needed_beside(responses.control):
            return "success"
        if (
            look
            and look.futility
            and responses.treatment < look.futility.needed_beside(responses.control)
        ):
            return "futility"
        return None

    def _onward(self, models: Arms[ArmModel]) -> Characteristics:
        return enumerate_trials(self.design, models, *self._state)

    @cached_property
    def _predicted(self) -> Characteristics:
        return self._onward(self.design.priors)

    @property
    def probability_now(self) -> float:
        """The posterior probability of the claim, on the counts so far."""
        return self.design.probability(*self._state)

    @property
    def predictive_probability(self) -> float:
        return self._predicted.p_success

    @cached_property
    def _scenarios(self) -> dict[str, Characteristics]:
        found = {"As the data so far and the priors suggest": self._predicted}
        for treatment, control in self._risks:
            name = f"{percent(treatment)} with treatment"
            name += "" if self.design.claim.is_single_arm else f", {percent(control)} with control"
            found[name] = self._onward(known_risks(self.design, treatment, control))
        if self.truth.design_priors:
            name = "As the data so far and the design prior suggest"
            found[name] = self._onward(self.truth.models(self.design))
        return found

    @property
    def _risks(self) -> list[tuple[float, float]]:
        """Each treatment risk given and the null one, at the assumed control risk."""
        treatments, controls = self.truth.risks
        return [
            (treatment, control)
            for control in controls[:1]
            for treatment in dict.fromkeys((*treatments, self.design.claim.null_risk(control)))
        ]

    def details(self) -> Mapping[str, Any]:
        return {
            "design": design_values(self.design, self.truth),
            "probability_now": self.probability_now,
            "predictive_probability": self.predictive_probability,
            "expected_patients": self._predicted.expected_patients,
            "scenarios": [{"risks": k} | v.to_dict() for k, v in self._scenarios.items()],
        }

    def describe(self) -> Description:
        design = self.design
        counts = "; ".join(
            f"{arm} {events:,} of {n:,}" + (f" ({format_number(events / n, 'risk')})" if n else "")
            for arm, (events, n) in list(self.seen._asdict().items())[: len(design.arm_sizes)]
        )
        read = [*design_sentences(design), f"Events so far: {counts}."]
        shown = 3 if design.fractions else 2
        rows = [
            (name, chance(found.p_success), f"{found.expected_patients:,.0f}")[:shown]
            for name, found in self._scenarios.items()
        ]
        columns = ("True risks", "Chance of success", "Expected patients")[:shown]
        return Description(
            title="Running trial",
            read=read,
            answer="The predictive probability that the trial will end in success is "
            f"{chance(self.predictive_probability)}. So far, the probability that {design.claim} "
            f"is {chance(self.probability_now)}.",
            tables=[Table(columns, rows)],
            accuracy=ACCURACY,
            methods=methods_text(design),
            overview={"Predictive probability": chance(self.predictive_probability)},
        )

    def sketched_chart(self) -> None:
        return None

    def main_charts(self) -> Sequence[Chart]:
        now, planned = np.array(self._state[1]), np.array(self.design.sizes)
        once = self.design.without_looks()
        stretch = min(2, MAX_PER_ARM / planned.max())
        ends = np.unique(np.linspace(now, stretch * planned, CURVE_POINTS).astype(int), axis=0)
        chances = [
            enumerate_trials(replace(once, sizes=Arms(*end)), once.priors, *self._state).p_success
            for end in ends.tolist()
        ]
        panel = Panel(
            Axis("Patients at the final analysis", whole=True),
            Axis("Predictive probability of success (%)", percent=True, limits=(0, 1)),
            [Line(ends.sum(axis=1), chances), Rule("x", self.design.patients, "Planned")],
        )
        caption = "The chance of passing the final rule, with no other look, by final size."
        title = "Predictive probability"
        return [Panels(name="predictive", title=title, caption=caption, panels=[panel])]
