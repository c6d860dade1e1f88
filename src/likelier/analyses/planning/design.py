"""A design: its sizes, its analyses and the rule at each."""

from dataclasses import dataclass, replace
from functools import cached_property

from likelier.analyses.planning.arm_models import Arms, BetaRisk
from likelier.analyses.planning.boundaries import (
    Boundary,
    PosteriorProbability,
    PredictiveProbability,
    chance_at,
)
from likelier.analyses.planning.claims import Claim

# Probabilities this close to a cutoff count as equal to it, so that rounding never decides a tie.
TIE = 1e-9


@dataclass(frozen=True)
class Look:
    """One analysis. Treatment responses at or above `success` win; those below `futility` stop."""

    sizes: Arms[int]
    cutoff: float
    success: Boundary
    futility: Boundary | None = None


@dataclass(frozen=True)
class TrialDesign:
    """`fractions` place the interim looks; the tuples after it hold a cutoff for each, or none.

    Without `interim_success`, every look uses `success`. With `predictive`, futility is judged
    on the predictive probability of final success instead of the probability of the claim.
    """

    claim: Claim
    priors: Arms[BetaRisk]
    sizes: Arms[int]
    success: float
    fractions: tuple[float, ...] = ()
    interim_success: tuple[float, ...] = ()
    futility: tuple[float, ...] = ()
    predictive: bool = False

    @property
    def patients(self) -> int:
        return sum(self.sizes)

    @property
    def arm_sizes(self) -> tuple[int, ...]:
        """Of the arms that the trial has."""
        return self.sizes[:1] if self.claim.is_single_arm else self.sizes

    @cached_property
    def looks(self) -> tuple[Look, ...]:
        """Every analysis, the final one last."""
        final = self._look(self.sizes, self.success)
        cutoffs = self.interim_success or [self.success] * len(self.fractions)
        interim = [
            self._look(Arms(*(int(fraction * n + 0.5) for n in self.sizes)), cutoff)
            for fraction, cutoff in zip(self.fractions, cutoffs, strict=True)
        ]
        for index, cutoff in enumerate(self.futility):
            look, chances = interim[index], interim[index].success.chances
            if self.predictive:
                chances = PredictiveProbability(
                    self.priors, look.sizes, self.sizes, final.success.needed
                )
            interim[index] = replace(look, futility=Boundary(chances, cutoff - TIE))
        return (*interim, final)

    def _look(self, sizes: Arms[int], cutoff: float) -> Look:
        posterior = PosteriorProbability(self.claim, self.priors, sizes)
        return Look(sizes, cutoff, Boundary(posterior, cutoff + TIE))

    def probability(self, responses: Arms[int], sizes: Arms[int]) -> float:
        """The posterior probability of the claim after one result."""
        return chance_at(PosteriorProbability(self.claim, self.priors, sizes), responses)

    def stopping_events(self, look: Look, control_events: int) -> tuple[int | None, int | None]:
        """The last counts of events with treatment that succeed, and that are futile, if any do."""
        control = self.claim.responses(control_events, look.sizes.control)
        success, n = look.success.needed_beside(control), look.sizes.treatment
        futile = min(look.futility.needed_beside(control), success) - 1 if look.futility else -1
        return (
            self.claim.responses(success, n) if success <= n else None,
            self.claim.responses(futile, n) if futile >= 0 else None,
        )

    def without_futility(self) -> "TrialDesign":
        return replace(self, futility=()) if self.futility else self

    def without_looks(self) -> "TrialDesign":
        return replace(self, fractions=(), interim_success=(), futility=())

    def resized(self, smaller_arm: int, allocation: float) -> "TrialDesign":
        if self.claim.is_single_arm:
            return replace(self, sizes=Arms(smaller_arm, 0))
        if allocation >= 1:
            return replace(self, sizes=Arms(round(smaller_arm * allocation), smaller_arm))
        return replace(self, sizes=Arms(smaller_arm, round(smaller_arm / allocation)))


def split(patients: int, allocation: float) -> Arms[int]:
    """`allocation` is the number given treatment for each one given control."""
    control = round(patients / (1 + allocation))
    return Arms(patients - control, control)
