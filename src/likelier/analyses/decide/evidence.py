"""A Bayes factor with its decision, and the one that compares the evidence of two fits."""

import math
from dataclasses import dataclass
from typing import Any

from likelier.analyses.options import DecisionOptions
from likelier.analyses.questions.bayes_factor_sections import (
    bayes_factor_sentence,
    decision_content,
)
from likelier.analyses.questions.options import stakes_of
from likelier.core.decision import Decision
from likelier.core.errors import OptionError, PriorError
from likelier.core.values import Numbers
from likelier.results.fit import Fit
from likelier.results.records import EvidenceBasis, jsonable
from likelier.results.sections import Description, Section


@dataclass(kw_only=True, eq=False, repr=False)
class DecisionFit(Fit):
    decision: Decision
    hypotheses: str = ""
    error: float = 0.0

    def __post_init__(self) -> None:
        self.add(Section(title="Decision", content=decision_content(self.decision)))

    def describe(self) -> Description:
        sentence = bayes_factor_sentence(self.decision, self.error)
        choice = f"Accepting {self.decision.choice} has the least expected loss."
        return Description(title=self.hypotheses, answer=f"{sentence} {choice}")

    def to_dict(self) -> dict[str, Any]:
        return jsonable({"test": self.decision.to_dict() | {"log_bayes_factor_error": self.error}})


def bayes_factor(
    h1: Fit, h0: Fit, *, prior_odds: float | None = None, loss: Numbers = None
) -> DecisionFit:
    """Compare two models of the same data by their evidence, `h1` over `h0`."""
    stakes = stakes_of(DecisionOptions.take({"prior_odds": prior_odds, "loss": loss}))
    (evidence1, basis1), (evidence0, basis0) = _evidence(h1, "first"), _evidence(h0, "second")
    if basis1.data != basis0.data:
        raise OptionError(
            "these fits are of different data, so their evidences cannot be compared; "
            "fit both models to the same observations"
        )
    if lone := sorted(basis1.vague_priors.items() ^ basis0.vague_priors.items()):
        listed = "; ".join(f"{name} {prior}" for name, prior in lone[:5])
        raise PriorError(
            f"a vague prior in only one of the models would decide this comparison ({listed}); "
            "give such parameters priors that you believe, or use test=True"
        )
    return DecisionFit(
        analysis="decide",
        decision=Decision(evidence1 - evidence0, stakes),
        hypotheses="H1 is the first model, and H0 the second.",
        error=math.hypot(h1.log_evidence_error or 0.0, h0.log_evidence_error or 0.0),
    )


def _evidence(fit: Fit, which: str) -> tuple[float, EvidenceBasis]:
    if fit.log_evidence is None or fit.evidence_basis is None:
        raise PriorError(
            f"the {which} fit has no evidence; it needs proper priors, "
            "and a JAGS model needs sample(..., evidence=True)"
        )
    return fit.log_evidence, fit.evidence_basis
