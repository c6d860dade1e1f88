"""Whether a run can be trusted and, if not, what to do about it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.diagnostics import MIN_DRAWS, ChainDiagnostics
from likelier.core.notes import Note
from likelier.data.cells import listed
from likelier.engine.draws import Draws

# The thresholds of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
MAX_RHAT = 1.01
MIN_ESS = 400
# Past this the chains are in different places, and a longer run is unlikely to be the cure.
APART_RHAT = 1.1
TOLERATED_DIVERGENCES = 0.001
_MOST_NAMED = 5
_TOO_FEW = "There are too few draws to tell whether the chains have converged. Raise --draws."


@dataclass(frozen=True)
class Convergence:
    """The worst R-hat and effective sample size, bulk or tail; None if nothing varied."""

    rhat: float | None
    ess: float | None
    notes: list[Note]

    @property
    def converged(self) -> bool:
        return not any(note.urgent for note in self.notes)


def assess(draws: Draws, found: ChainDiagnostics, stuck: Sequence[str]) -> Convergence:
    """`stuck` names the nodes that ought to have moved and never did, and so have no R-hat."""
    ess = np.fmin(found.ess_bulk, found.ess_tail)
    if draws.kept < MIN_DRAWS:
        notes = [_not_converged(_TOO_FEW)]
    else:
        notes = [*_mixing(draws, found.rhat, ess), *_never_moved(stuck)]
    notes += _divergences(draws)
    if np.isnan(found.rhat).all() or np.isnan(ess).all():
        return Convergence(None, None, notes)
    return Convergence(float(np.nanmax(found.rhat)), float(np.nanmin(ess)), notes)


def _not_converged(message: str) -> Note:
    return Note("not-converged", message, urgent=True)


def _never_moved(stuck: Sequence[str]) -> Iterator[Note]:
    if stuck:
        yield _not_converged(
            f"The chains never moved {listed(stuck, _MOST_NAMED)}, so these numbers are wrong. "
            "Try other --inits or another --method."
        )


def _mixing(draws: Draws, rhat: Floats, ess: Floats) -> Iterator[Note]:
    names, kept = draws.names, draws.kept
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
    remedy = f"Run longer, with about --draws {_rounded_up(kept * factor)}."
    if apart and rhat[apart[0]] > APART_RHAT and kept * draws.thin >= MIN_ESS:
        remedy = (
            "Raise --burn-in and --draws, and look at the chains (--plot FILE --figure trace). If "
            "they stay apart, the posterior has several modes or the data do not identify a "
            "parameter: constrain it, narrow its prior, or give --inits."
        )
    message = "The chains have not converged, so do not report these numbers"
    yield _not_converged(f"{message}: {', and '.join(findings)}. {remedy}")


def _divergences(draws: Draws) -> Iterator[Note]:
    if count := draws.divergences:
        message = (
            f"{count:,} of {draws.diverging.size:,} draws followed a divergence, so the sampler "
            "may be missing a narrow part of the posterior. Raise --adapt, use less vague priors, "
            "or check the result with --method gibbs."
        )
        many = count > TOLERATED_DIVERGENCES * draws.diverging.size
        yield Note("divergences", message, urgent=many)


def format_rhat(rhat: float) -> str:
    return f"{rhat:.3f}" if rhat < 10 else "over 10"


def _rounded_up(count: float) -> int:
    unit = 10 ** int(np.log10(count))
    return int(np.ceil(count / unit)) * unit
