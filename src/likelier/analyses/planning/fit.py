"""The result of `plan`: a design's operating characteristics, in numbers and words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from scipy import special

from likelier.analyses.batches import Workers
from likelier.analyses.planning import words
from likelier.analyses.planning.design import Design
from likelier.analyses.planning.enumeration import (
    NOBODY,
    Characteristics,
    enumerate_trials,
    false_positive_rate,
    known_risks,
)
from likelier.analyses.planning.laws import Arms
from likelier.analyses.planning.options import Truth, proportion
from likelier.analyses.planning.search import STEADY
from likelier.analyses.planning.words import chance, percent
from likelier.core.notes import Note
from likelier.results.charts import Chart
from likelier.results.fit import Fit
from likelier.results.numbers import format_level
from likelier.results.sections import Description, Table

# Unless risks are listed: shares of the assumed effect, and shifts in control's log odds.
EFFECT_SHARES = (0.5, 0.75, 1.25)
CONTROL_SHIFTS = (-1.0, -0.5, 0.5, 1.0)
# A false-positive rate this many times what the cutoff suggests earns a note.
INFLATED = 1.25

# By true risks, treatment first.
Scenarios = dict[tuple[float, float], Characteristics]


@dataclass(kw_only=True, eq=False, repr=False)
class PlanFit(Fit):
    """`target` is the name and level that set the size, and `alpha` what set the cutoff."""

    design: Design
    truth: Truth
    target: tuple[str, float] | None
    alpha: float | None
    _found: Scenarios = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, design: Design, truth: Truth, target: tuple[str, float] | None, alpha: float | None
    ) -> "PlanFit":
        fit = cls(**words.fit_fields(design), truth=truth, target=target, alpha=alpha)
        fit.remarks = fit._cautions()
        return fit

    def at(self, risk_treatment: float, risk_control: float) -> Characteristics:
        """What the design does at any true risks."""
        risks = risk_treatment, risk_control
        if risks not in self._found:
            for arm, risk in zip(Arms._fields, risks, strict=True):
                proportion({f"risk_{arm}": risk}, f"risk_{arm}")
            self._found[risks] = enumerate_trials(self.design, known_risks(self.design, *risks))
        return self._found[risks]

    def over(self, risks: Sequence[tuple[float, float]]) -> Scenarios:
        """The same for many pairs of risks, under a progress bar."""
        return dict(Workers().map(lambda pair: (pair, self.at(*pair)), risks, "True risks"))

    def over_nulls(self, controls: Sequence[float]) -> Scenarios:
        """At each control risk, with the treatment risk that just fails the claim, if one does."""
        pairs = [(self.design.claim.null_risk(control), control) for control in controls]
        return self.over([pair for pair in pairs if 0 < pair[0] < 1])

    def at_null(self, risk_control: float) -> Characteristics:
        return self.at(self.design.claim.null_risk(risk_control), risk_control)

    @property
    def patients(self) -> int:
        """The most that the trial takes, in both arms."""
        return self.design.patients

    @property
    def risk_control(self) -> float:
        return self.truth.risks.control[0]

    @property
    def power(self) -> float | None:
        return self.at(*self.truth.assumed).p_success if self.truth.assumed else None

    @property
    def expected_patients(self) -> float | None:
        return self.at(*self.truth.assumed).expected_patients if self.truth.assumed else None

    @property
    def false_positive_rate(self) -> float:
        return self.at_null(self.risk_control).p_success

    @cached_property
    def false_positive_rate_without_futility(self) -> float:
        return false_positive_rate(self.design.without_futility(), self.risk_control)

    @cached_property
    def _averaged(self) -> Characteristics | None:
        if not self.truth.design_priors:
            return None
        return enumerate_trials(self.design, self.truth.laws(self.design))

    @property
    def assurance(self) -> float | None:
        """The chance of success, averaged over the design priors."""
        return self._averaged.p_success if self._averaged else None

    @property
    def effect_in_view(self) -> float:
        """The assumed treatment risk less the null one, or else about what the trial can detect."""
        claim, assumed = self.design.claim, self.truth.assumed
        null = claim.null_risk(self.risk_control)
        if assumed and claim.holds(*assumed):
            return assumed.treatment - null
        arms = zip((null, self.risk_control), self.design.sizes, strict=True)
        error = math.sqrt(sum(risk * (1 - risk) / n for risk, n in arms))
        return claim.sign * min(2.8 * error, 0.75 * (1 - null if claim.above else null))

    def _by_treatment_risk(self) -> Scenarios:
        claim, risks = self.design.claim, list(self.truth.risks.treatment)
        null = claim.null_risk(self.risk_control)
        if len(risks) < 2:
            effect = self.effect_in_view
            digits = 1 - math.floor(math.log10(abs(effect) / 2))
            shares = EFFECT_SHARES if risks else (*EFFECT_SHARES, 1.0)
            risks += [round(null + share * effect, digits) for share in shares]
        risks = sorted({risk for risk in (null, *risks) if 0 < risk < 1}, reverse=not claim.above)
        return self.over([(risk, self.risk_control) for risk in risks])

    def _by_control_risk(self) -> Scenarios:
        risks = list(self.truth.risks.control)
        if len(risks) < 2:
            log_odds = special.logit(self.risk_control)
            risks += [_rounded(special.expit(log_odds + shift)) for shift in CONTROL_SHIFTS]
        return self.over_nulls(sorted(set(risks)))

    def details(self) -> Mapping[str, Any]:
        def entries(found: Scenarios) -> list[dict[str, Any]]:
            return [
                {"risk_treatment": treatment, "risk_control": control} | each.to_dict()
                for (treatment, control), each in found.items()
            ]

        return {
            "design": words.design_values(self.design, self.truth),
            "power": self.power,
            "expected_patients": self.expected_patients,
            "false_positive_rate": self.false_positive_rate,
            "false_positive_rate_without_futility": self.false_positive_rate_without_futility,
            "assurance": self.assurance,
            "by_treatment_risk": entries(self._by_treatment_risk()),
            "by_control_risk": entries(self._by_control_risk()),
        }

    def describe(self) -> Description:
        read = words.design_sentences(self.design)
        tables = [self._power_table(), self._false_positive_table()]
        return Description(
            title="Trial plan",
            read=read,
            answer=" ".join(self._answer()),
            tables=[*tables, self._looks_table()] if self.design.fractions else tables,
            accuracy=words.ACCURACY,
            methods=" ".join([*read, words.METHODS]),
            overview={
                "Patients": f"{self.patients:,}",
                "Power": "" if self.power is None else chance(self.power),
                "False positives": chance(self.false_positive_rate),
            },
        )

    def _answer(self) -> list[str]:
        design, assumed, sentences = self.design, self.truth.assumed, []
        if self.target:
            name, level = self.target
            needs = f"needs {'up to ' * bool(design.fractions)}{words.sizes_text(design.sizes)}"
            sentences.append(f"For {format_level(level)} {name}, the trial {needs}.")
        if assumed:
            found = self.at(*assumed)
            sentences.append(
                f"If the true risks are {words.risks_text(assumed)}, its chance of success"
                f"{' (power)' * design.claim.holds(*assumed)} is {self._outlook(found)}."
            )
        null = "treatment makes no difference"
        if design.claim.has_margin:
            null = "the effect is just at the threshold"
        sentences.append(
            f"If {null}, the chance of success (false-positive "
            f"rate) is {self._outlook(self.at_null(self.risk_control))}."
        )
        if self._averaged:
            sentences.append(
                f"Averaged over the design prior ({words.design_priors_text(self.truth)}), "
                f"the chance of success (assurance) is {self._outlook(self._averaged)}."
            )
        return sentences

    def _outlook(self, found: Characteristics) -> str:
        size = f", with {found.expected_patients:,.0f} patients on average"
        return chance(found.p_success) + size * bool(self.design.fractions)

    def _power_table(self) -> Table:
        columns = ["Treatment\nrisk", "Chance of\nsuccess"]
        columns += ["Early\nsuccess", "Stop for\nfutility", "Expected\npatients"]
        rows = []
        for (risk, _), found in self._by_treatment_risk().items():
            early = chance(sum(found.success[:-1])), chance(sum(found.futility[:-1]))
            rows.append(
                (percent(risk), chance(found.p_success), *early, f"{found.expected_patients:,.0f}")
            )
        early_success = any(look.cutoff < 1 for look in self.design.looks[:-1])
        shown = (True, True, early_success, self.design.futility, self.design.fractions)
        columns, *cells = (
            [c for c, s in zip(r, shown, strict=True) if s] for r in (columns, *rows)
        )
        title = f"Chance of success when the control risk is {percent(self.risk_control)}"
        return Table(columns, cells, title, labels=0, footnote=self._example())

    def _example(self) -> str:
        final = self.design.looks[-1]
        events = round(self.risk_control * final.sizes.control)
        wins = words.winning_events(self.design, final, events)
        needs = "no result succeeds" if wins == "none" else f"success takes {wins} with treatment"
        return f"At the end, beside {events:,} events with control, {needs}."

    def _false_positive_table(self) -> Table:
        rows = [
            (percent(control), percent(treatment), chance(found.p_success))
            for (treatment, control), found in self._by_control_risk().items()
        ]
        columns = ("Control\nrisk", "Treatment\nrisk", "False-positive\nrate")
        return Table(columns, rows, "False positives by control risk", labels=0)

    def _looks_table(self) -> Table:
        null = "at threshold" if self.design.claim.has_margin else "no effect"
        found = {null: self.at_null(self.risk_control)}
        if self.truth.assumed:
            found = {"as assumed": self.at(*self.truth.assumed)} | found
        columns = [f"{end},\n{name}" for name in found for end in ("Success", "Failure")]
        rows = []
        for index, look in enumerate(self.design.looks):
            label = "Final" if look is self.design.looks[-1] else str(index + 1)
            can_fail = label == "Final" or bool(self.design.futility)
            cells = [
                chance(ends[index]) if possible else "–"
                for each in found.values()
                for ends, possible in ((each.success, look.cutoff < 1), (each.futility, can_fail))
            ]
            rows.append((label, f"{sum(look.sizes):,}", *cells))
        return Table(("Look", "Patients", *columns), rows, "Chance of ending at each look")

    def _cautions(self) -> list[Note]:
        design, assumed, notes = self.design, self.truth.assumed, []
        if (before := design.probability(NOBODY, NOBODY)) > design.success:
            message = f"The priors alone give {chance(before)}, which passes the rule with no data."
            notes.append(Note("prior-dominates", message, urgent=True))
        if assumed and not design.claim.holds(*assumed) and self.assurance is None:
            message = (
                f"At the risks assumed it is not so that {design.claim}, so any success is false. "
                "Check --event-is, --threshold and the order of the risks."
            )
            notes.append(Note("claim-false", message, urgent=True))
        rate = self.false_positive_rate_without_futility
        if self.alpha:
            message = (
                f"The cutoff of {format_level(design.success)} was chosen to keep false positives "
                f"within {format_level(self.alpha)} at a control risk of "
                f"{percent(self.risk_control)}."
            )
            notes.append(Note("cutoff-found", message))
        elif rate > INFLATED * (1 - design.success):
            message = (
                f"False positives exceed the {format_level(round(1 - design.success, 12))} that "
                "the cutoff may suggest. --alpha finds the cutoff that holds them to a given rate."
            )
            notes.append(Note("false-positives-inflated", message))
        if design.futility:
            message = (
                f"If stops for futility are overruled, false positives rise to {chance(rate)}."
            )
            notes.append(Note("futility-binding", message))
        if self.target:
            message = (
                f"Counts are whole numbers, so {self.target[0]} rises unevenly with size. The "
                f"next {STEADY} sizes also reach the target. No dropout is allowed for."
            )
            notes.append(Note("sawtooth", message))
        return notes

    def sketched_chart(self) -> None:
        return None

    def main_charts(self) -> Sequence[Chart]:
        from likelier.analyses.planning.curves import plan_charts

        return plan_charts(self)


def _rounded(risk: float) -> float:
    """Two significant digits of the risk or its complement, whichever is smaller."""
    return round(float(risk), 1 - math.floor(math.log10(min(risk, 1 - risk))))
