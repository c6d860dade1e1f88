"""Whether a run can be trusted and, if not, what to do about it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from likelier.core.diagnostics import MIN_DRAWS, ChainDiagnostics
from likelier.core.notes import Note
from likelier.engine.draws import Draws
from likelier.tables.cells import listed

# The thresholds of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
MAX_RHAT = 1.01
MIN_ESS = 400
# Past this the chains are in different places, and a longer run is unlikely to be the cure.
APART_RHAT = 1.1
TOLERATED_DIVERGENCES = 0.001
_MOST_NAMED = 5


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
    notes = [*_mixing(draws.names, found.rhat, ess, draws), *_divergences(draws)]
    if stuck and draws.values.shape[1] >= MIN_DRAWS:
        message = (
            f"The chains never moved {listed(stuck, _MOST_NAMED)}, so these numbers are wrong."
        )
        notes.append(
            Note("not-converged", f"{message} Try other --inits or another --method.", True)
        )
    if np.isnan(found.rhat).all() or np.isnan(ess).all():
        return Convergence(None, None, notes)
    return Convergence(float(np.nanmax(found.rhat)), float(np.nanmin(ess)), notes)


def _mixing(
    names: Sequence[str], rhat: np.ndarray, ess: np.ndarray, draws: Draws
) -> Iterator[Note]:
    kept = draws.values.shape[1]
    if kept < MIN_DRAWS:
        message = (
            "There are too few draws to tell whether the chains have converged. Raise --draws."
        )
        yield Note("not-converged", message, urgent=True)
        return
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
    factor = max(2 * MIN_ESS / ess[sparse[0]] if sparse else 0, 4)
    remedy = f"Run longer, with about --draws {_rounded_up(kept * factor)}."
    if apart and rhat[apart[0]] > APART_RHAT and kept * draws.thin >= MIN_ESS:
        remedy = (
            "Raise --burn-in and --draws, and look at the chains (--plot FILE --figure trace). If "
            "they stay apart, the posterior has several modes or the data do not identify a "
            "parameter: constrain it, narrow its prior, or give --inits."
        )
    message = "The chains have not converged, so do not report these numbers"
    yield Note("not-converged", f"{message}: {', and '.join(findings)}. {remedy}", urgent=True)


def _divergences(draws: Draws) -> Iterator[Note]:
    if count := draws.divergences:
        message = (
            f"{count:,} of {draws.diverging.size:,} draws followed a divergence, so the sampler "
            "may be missing a narrow part of the posterior. Raise --adapt, use less vague priors, "
            "or check the result with --method gibbs."
        )
        yield Note("divergences", message, count > TOLERATED_DIVERGENCES * draws.diverging.size)


def format_rhat(rhat: float) -> str:
    return f"{rhat:.3f}" if rhat < 10 else "over 10"


def _rounded_up(count: float) -> int:
    unit = 10 ** int(np.log10(count))
    return int(np.ceil(count / unit)) * unit
