"""The one verdict on whether draws can be trusted and, if not, why and what to do about it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from likelier.core.arrays import Bools, Floats
from likelier.core.diagnostics import MIN_DRAWS, ChainDiagnostics
from likelier.core.marginals import DrawsMarginal
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import listed

# The thresholds of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
MAX_RHAT = 1.01
MIN_ESS = 400
# Past this the chains are in different places, and a longer run is unlikely to be the cure.
APART_RHAT = 1.1
# Trajectories diverge at the edge of a region that they cannot enter, so the region may hold many
# times their share. At this share it could move a limit of a 95% interval.
TOLERATED_DIVERGENCES = 0.001
_MOST_NAMED = 5


class ChainRecord(Protocol):
    """What the samplers saw during a run, which the kept draws alone cannot show."""

    @property
    def thin(self) -> int: ...

    @property
    def diverging(self) -> Bools:
        """For each draw, whether a trajectory diverged since the draw before."""

    @property
    def stuck(self) -> Sequence[str]:
        """The nodes that ought to have moved, and never did."""

    @property
    def sunk(self) -> Sequence[str]:
        """The nodes that have made a spread as small as floating point allows."""


@dataclass(frozen=True)
class Convergence:
    """The worst R-hat and effective sample size, bulk or tail; None where there is none."""

    rhat: float | None
    ess: float | None
    notes: list[Note]

    @property
    def converged(self) -> bool:
        return not any(note.urgent for note in self.notes)


def assess_convergence(
    marginals: Mapping[str, DrawsMarginal], runs: Sequence[ChainRecord] = ()
) -> Convergence:
    """Judge the draws of Markov chains, given the `runs` that made them, or importance draws.

    A cause that explains the symptoms is given in their place. A constant has neither R-hat nor
    effective size, and is no fault in itself.
    """
    found = ChainDiagnostics(*np.array([list(each.measures) for each in marginals.values()]).T)
    ess = np.fmin(found.ess_bulk, found.ess_tail)
    kept = next(iter(marginals.values())).values.shape[-1]
    if runs and runs[-1].sunk:
        notes = [_sunk(runs[-1].sunk)]
    elif kept < MIN_DRAWS:
        message = "There are too few draws to tell whether the chains have converged."
        notes = [_not_converged(f"{message} Raise {mention('draws')}.")]
    elif runs and runs[-1].stuck:
        notes = [_stuck(runs[-1].stuck), *_divergences(runs)]
    else:
        notes = [*_mixing(list(marginals), found.rhat, ess, kept, runs), *_divergences(runs)]
    worst = np.fmax.reduce(found.rhat), np.fmin.reduce(ess)
    rhat, least = (None if np.isnan(value) else float(value) for value in worst)
    return Convergence(rhat, least, notes)


def format_rhat(rhat: float) -> str:
    return f"{rhat:.3f}" if rhat < 10 else "over 10"


def _not_converged(message: str) -> Note:
    return Note("not-converged", message, urgent=True)


def _sunk(nodes: Sequence[str]) -> Note:
    return _not_converged(
        f"Do not report these numbers: through {listed(nodes, _MOST_NAMED)}, a spread sank to the "
        "smallest number that the computer can hold, and the chains are trapped there. Its prior "
        "puts nearly all its weight next to a spread of 0, which the data cannot rule out, so a "
        "longer run will not help. Put a half-normal or uniform prior on the standard deviation."
    )


def _stuck(nodes: Sequence[str]) -> Note:
    return _not_converged(
        f"The chains never moved {listed(nodes, _MOST_NAMED)}, so these numbers are wrong. "
        f"Try another {mention('method')}, or start the chains elsewhere."
    )


def _mixing(
    names: Sequence[str], rhat: Floats, ess: Floats, kept: int, runs: Sequence[ChainRecord]
) -> Iterator[Note]:
    apart = [k for k in np.argsort(-rhat) if rhat[k] > MAX_RHAT]
    sparse = [k for k in np.argsort(ess) if ess[k] < MIN_ESS]
    findings = []
    if apart:
        worst = [f"{names[k]} ({format_rhat(rhat[k])})" for k in apart]
        findings.append(f"R-hat is above {MAX_RHAT} for {listed(worst, _MOST_NAMED)}")
    if sparse:
        worst = [f"{names[k]} ({ess[k]:,.0f})" for k in sparse]
        findings.append(
            f"the effective sample size is below {MIN_ESS} for {listed(worst, _MOST_NAMED)}"
        )
    if not findings:
        return
    # Aim for twice the least size, since an estimate from a short run is apt to flatter it.
    factor = max(2 * MIN_ESS / ess[sparse[0]] if sparse else 0, 4)
    remedy = f"Run longer, with about {mention('draws', _rounded_up(kept * factor))}."
    if apart and runs and rhat[apart[0]] > APART_RHAT and kept * runs[-1].thin >= MIN_ESS:
        remedy = (
            f"Raise {mention('burn_in')} and {mention('draws')}, and look at the chains with "
            f"{mention('plot')} and {mention('figure', 'trace')}. If they stay apart, the "
            "posterior has several modes or the data do not identify a parameter: constrain it, "
            "or narrow its prior."
        )
    problem = "The chains have not converged" if runs else "There are too few effective draws"
    yield _not_converged(
        f"{problem}, so do not report these numbers: {', and '.join(findings)}. {remedy}"
    )


def _divergences(runs: Sequence[ChainRecord]) -> Iterator[Note]:
    if count := sum(int(run.diverging.sum()) for run in runs):
        total = sum(run.diverging.size for run in runs)
        message = (
            f"{count:,} of {total:,} draws followed a divergence, so the sampler may be missing a "
            "narrow part of the posterior. Use less vague priors, or check the result with "
            f"{mention('method', 'gibbs')}."
        )
        yield Note("divergences", message, urgent=count > TOLERATED_DIVERGENCES * total)


def _rounded_up(count: float) -> int:
    unit = 10 ** int(np.log10(count))
    return int(np.ceil(count / unit)) * unit
