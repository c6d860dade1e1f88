"""A design's operating characteristics: its power, false positives and size at any true risks."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import Any

from scipy import special

from likelier.analyses.planning.arm_models import Arms
from likelier.analyses.planning.design import Look, TrialDesign
from likelier.analyses.planning.enumeration import (
    Characteristics,
    enumerate_trials,
    false_positive_rate,
    known_risks,
)
from likelier.analyses.planning.options import PlanRequest
from likelier.analyses.planning.search import PowerTarget
from likelier.analyses.planning.truth import Truth
from likelier.analyses.workers import Workers
from likelier.results.records import FitRecord

# Unless risks are listed: shares of the assumed effect, and shifts in control's log odds.
EFFECT_SHARES = (0.5, 0.75, 1.25)
CONTROL_SHIFTS = (-1.0, -0.5, 0.5, 1.0)
# An effect of this many standard errors has about 80% power under the usual cutoff.
DETECTABLE = 2.8

# By true risks, treatment first.
Scenarios = dict[tuple[float, float], Characteristics]


@dataclass(kw_only=True, eq=False, repr=False)
class Plan(FitRecord):
    """`target` is what set the size, and `alpha` what set the cutoff, if they were found."""

    design: TrialDesign
    truth: Truth
    target: PowerTarget | None
    alpha: float | None
    dropout: float
    _found: Scenarios = field(default_factory=dict, init=False)

    def at(self, risk_treatment: float, risk_control: float | None = None) -> Characteristics:
        """What the design does at any true risks. Control's is by default the one assumed."""
        risks = risk_treatment, self.risk_control if risk_control is None else risk_control
        if risks not in self._found:
            for arm, risk in zip(Arms._fields, risks, strict=True):
                PlanRequest.declared[f"risk_{arm}"].read(risk)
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
    def recruits(self) -> Arms[int]:
        """Enough in each arm for the design's size to be expected once some have dropped out."""
        return Arms(*(math.ceil(round(n / (1 - self.dropout), 6)) for n in self.design.sizes))

    @property
    def patients_to_recruit(self) -> int:
        return sum(self.recruits)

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
        if not self.design.futility:
            return self.false_positive_rate
        return false_positive_rate(self.design.without_futility(), self.risk_control)

    @cached_property
    def averaged(self) -> Characteristics | None:
        if not self.truth.design_priors:
            return None
        return enumerate_trials(self.design, self.truth.models(self.design))

    @property
    def assurance(self) -> float | None:
        """The chance of success, averaged over the design priors."""
        return self.averaged.p_success if self.averaged else None

    @property
    def effect_in_view(self) -> float:
        """The assumed treatment risk less the null one, or else about what the trial can detect."""
        claim, assumed = self.design.claim, self.truth.assumed
        null = claim.null_risk(self.risk_control)
        if assumed and claim.holds(*assumed):
            return assumed.treatment - null
        arms = zip((null, self.risk_control), self.design.arm_sizes, strict=False)
        error = math.sqrt(sum(risk * (1 - risk) / n for risk, n in arms))
        room = 1 - null if claim.above else null
        return claim.sign * min(DETECTABLE * error, 0.75 * room)

    def by_treatment_risk(self) -> Scenarios:
        claim, risks = self.design.claim, list(self.truth.risks.treatment)
        null = claim.null_risk(self.risk_control)
        if len(risks) < 2:
            effect = self.effect_in_view
            digits = 1 - math.floor(math.log10(abs(effect) / 2))
            shares = EFFECT_SHARES if risks else (*EFFECT_SHARES, 1.0)
            risks += [round(null + share * effect, digits) for share in shares]
        risks = sorted({risk for risk in (null, *risks) if 0 < risk < 1}, reverse=not claim.above)
        return self.over([(risk, self.risk_control) for risk in risks])

    def by_control_risk(self) -> Scenarios:
        if self.design.claim.is_single_arm:
            return {}
        risks = list(self.truth.risks.control)
        if len(risks) < 2:
            log_odds = special.logit(self.risk_control)
            risks += [_rounded(special.expit(log_odds + shift)) for shift in CONTROL_SHIFTS]
        return self.over_nulls(sorted(set(risks)))

    def details(self) -> Mapping[str, Any]:
        keys = [f"risk_{arm}" for arm in Arms._fields[: len(self.design.arm_sizes)]]

        def entries(found: Scenarios) -> list[dict[str, Any]]:
            return [
                dict(zip(keys, risks, strict=False)) | each.to_dict()
                for risks, each in found.items()
            ]

        return {
            "design": design_values(self.design, self.truth),
            "patients_to_recruit": self.patients_to_recruit,
            "power": self.power,
            "expected_patients": self.expected_patients,
            "false_positive_rate": self.false_positive_rate,
            "false_positive_rate_without_futility": self.false_positive_rate_without_futility,
            "assurance": self.assurance,
            "by_treatment_risk": entries(self.by_treatment_risk()),
            "by_control_risk": entries(self.by_control_risk()),
        }


def _rounded(risk: float) -> float:
    """Two significant digits of the risk or its complement, whichever is smaller."""
    return round(float(risk), 1 - math.floor(math.log10(min(risk, 1 - risk))))


def fit_fields(design: TrialDesign) -> dict[str, Any]:
    """What the `Fit` of any design holds."""
    priors = {f"risk_{arm}": model.prior for arm, model in design.priors._asdict().items()}
    if design.claim.is_single_arm:
        priors = {"risk": design.priors.treatment.prior}
    shared = {"analysis": "plan", "model": "independent", "method": "enumeration"}
    return shared | {"design": design, "priors": priors, "event_is": design.claim.event_is}


def _rule_values(design: TrialDesign, look: Look) -> dict[str, int | None]:
    success, futility = design.stopping_events(look, 0)
    return {"events_for_success": success, "events_for_futility": futility}


def design_values(design: TrialDesign, truth: Truth) -> dict[str, Any]:
    threshold = design.claim.threshold
    futility_on = "predictive" if design.predictive else "posterior"
    return {
        "patients": design.patients,
        "claim": {
            "parameter": threshold.scale.parameter,
            "side": "above" if design.claim.above else "below",
            "value": threshold.value,
        },
        "futility_on": futility_on if design.futility else None,
        "looks": [
            {
                "n_treatment": look.sizes.treatment,
                "n_control": look.sizes.control,
                "success": look.cutoff,
                "futility": cutoff,
            }
            | (_rule_values(design, look) if design.claim.is_single_arm else {})
            for look, cutoff in zip_longest(design.looks, design.futility)
        ],
        "design_priors": truth.design_priors,
    }
