"""Going on until the chains converge: longer and longer rounds, within a budget of counted work.

Each round keeps as many draws as the first, further apart, and those before it become burn-in. So
memory stays level, a slow start is forgotten, and the result is that of one run of a stated length.
"""

import sys
from collections.abc import Callable
from math import ceil

from likelier.analyses.jags.fit import ModelFit
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.engine.draws import Draws, SamplingInterrupted
from likelier.engine.mcmc import Mcmc
from likelier.inference.convergence import APART_RHAT, MAX_RHAT, MIN_ESS, Convergence, format_rhat

# A short run flatters a slow chain, so a round aims this far past what the last one asks for. The
# cap has a hopeless run looked at again before it has spent the whole budget.
_MARGIN, _MOST_GROWTH = 2.5, 16
_LONG_WAIT = 1.0  # counted seconds; a shorter round goes unannounced


class Rounds:
    """`draw` takes the iterations and the thinning."""

    def __init__(
        self, mcmc: Mcmc, draw: Callable[[int, int], Draws], summarise: Callable[[Draws], ModelFit]
    ) -> None:
        self._mcmc, self._draw, self._summarise = mcmc, draw, summarise
        self._draws: Draws | None = None
        self._fit: ModelFit | None = None
        self._work = 0.0

    def run(self, iterations: int, thin: int) -> ModelFit:
        before = self._mcmc.work
        self._draws, self._fit = self._draw(iterations, thin), None
        self._work = self._mcmc.work - before
        self._fit = self._summarise(self._draws)
        return self._fit

    def until_converged(self, fit: ModelFit, budget: float, announce: bool) -> ModelFit:
        """Go on from the first round's fit, and say in a note how the run ended."""
        left, earlier, reason = budget, None, ""
        while (found := fit.convergence).shortfall > 1:
            room = left / self._work
            if reason := _reason_to_stop(found, earlier, room, budget):
                break
            growth = min(ceil(_MARGIN * found.shortfall), _MOST_GROWTH, int(room))
            thin = growth * fit.draws.thin
            if announce and growth * self._work > _LONG_WAIT:
                print(_progress(found, fit.draws.kept * thin), file=sys.stderr)
            fit, earlier = self.run(fit.draws.kept * thin, thin), found
            left -= self._work
        if not (found.converged or reason):
            reason = "more draws would not cure this"
        length = f"{fit.draws.discarded + fit.draws.kept * fit.draws.thin:,} iterations"
        if reason:
            stopped = Note("stopped-early", f"The run stopped after {length}: {reason}.")
            fit.remarks.insert(len(found.notes), stopped)
        elif earlier:
            message = f"The chains were slow to mix, so the run went on to {length}."
            fit.remarks.append(Note("run-extended", message))
        return fit

    def so_far(self, stop: KeyboardInterrupt) -> ModelFit | None:
        """After Ctrl-C: the fit of the round that has got furthest, if any has draws."""
        if isinstance(stop, SamplingInterrupted) and _span(stop.draws) > _span(self._draws):
            return self._summarise(stop.draws)
        if self._fit is None and self._draws is not None:
            return self._summarise(self._draws)
        return self._fit


def _span(draws: Draws | None) -> int:
    return draws.kept * draws.thin if draws else 0


def _reason_to_stop(
    found: Convergence, earlier: Convergence | None, room: float, budget: float
) -> str:
    """`room` is how many times the last round's work the budget has left."""
    if found.separated and earlier and earlier.separated:
        return (
            "each chain has settled in a place of its own, and a longer run brought them no "
            "closer, so more draws would not help"
        )
    # Chains that are still apart may only have needed more burn-in, so they get a second round.
    may_be_settling = earlier is None and (found.rhat or 0) > APART_RHAT
    if room < 2 or (found.shortfall > room and not may_be_settling):
        needed = max(ceil(found.shortfall), 2)
        return (
            f"it would have to be at least {needed:,} times as long, which is more work than the "
            f"{budget:g} seconds allowed. To go on, raise {mention('budget')}"
        )
    return ""


def _progress(found: Convergence, iterations: int) -> str:
    state = ""
    if found.rhat and found.ess and (found.rhat > MAX_RHAT or found.ess < MIN_ESS):
        state = f" (R-hat {format_rhat(found.rhat)}, effective sample size {found.ess:,.0f})"
    return f"Not yet converged{state}: going on for {iterations:,} more iterations."
