"""The one verdict on whether draws can be trusted and, if not, why and what to do about it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple, Protocol

import numpy as np

from likelier.core.arrays import Bools, Floats
from likelier.core.diagnostics import MIN_DRAWS, ChainDiagnostics, chain_diagnostics
from likelier.core.marginals import DrawsMarginal
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.inference.label_switching import are_mirror_images, swapped_labels

# The thresholds of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
MAX_RHAT = 1.01
MIN_ESS = 400
# A node that is not reported need only have explored its posterior, not have precise tails.
ROUGH_RHAT = 1.05
ROUGH_ESS = 100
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


class Unreported(NamedTuple):
    """Nodes that the reported ones depend on, as (node, chain, draw), at each `step`-th draw."""

    names: Sequence[str] = ()
    values: Floats = np.empty((0, 1, 1))
    step: int = 1


@dataclass(frozen=True)
class Convergence:
    """The worst R-hat and effective sample size, bulk or tail; None where there is none.

    The run must be at least `shortfall` times as long for the chains to mix; it is 1 if they have,
    or if no length would do. They are `separated` if each has settled in a place of its own.
    """

    rhat: float | None
    ess: float | None
    notes: list[Note]
    shortfall: float = 1.0
    separated: bool = False

    @property
    def converged(self) -> bool:
        return not any(note.urgent for note in self.notes)


class _Node(NamedTuple):
    name: str
    draws: Floats
    rhat: float
    ess: float
    reported: bool

    @property
    def is_apart(self) -> bool:
        return self.rhat > (MAX_RHAT if self.reported else ROUGH_RHAT)

    @property
    def lack(self) -> float:
        """The effective draws that it needs, over those that it has."""
        return (MIN_ESS if self.reported else ROUGH_ESS) / self.ess


def assess_convergence(
    marginals: Mapping[str, DrawsMarginal],
    runs: Sequence[ChainRecord] = (),
    unreported: Unreported | None = None,
) -> Convergence:
    """Judge the draws of Markov chains, given the `runs` that made them, or importance draws.

    A cause that explains the symptoms is given in their place. A constant has neither R-hat nor
    effective size, and is no fault in itself.
    """
    found = ChainDiagnostics(*np.array([list(each.measures) for each in marginals.values()]).T)
    sizes = np.fmin(found.ess_bulk, found.ess_tail)
    worst = np.fmax.reduce(found.rhat), np.fmin.reduce(sizes)
    rhat, ess = (None if np.isnan(value) else float(value) for value in worst)
    kept = next(iter(marginals.values())).values.shape[-1]
    if runs and runs[-1].sunk:
        return Convergence(rhat, ess, [_sunk(runs[-1].sunk)])
    if kept < MIN_DRAWS:
        message = "There are too few draws to tell whether the chains have converged."
        return Convergence(rhat, ess, [_not_converged(f"{message} Raise {mention('draws')}.")])
    if runs and runs[-1].stuck:
        return Convergence(rhat, ess, [_stuck(runs[-1].stuck), *_divergences(runs)])

    names, values, step = unreported or Unreported()
    others, draws = chain_diagnostics(values), (each.values for each in marginals.values())
    nodes = [
        *map(_Node, marginals, draws, found.rhat, sizes, repeat(True)),
        *map(_Node, names, values, others.rhat, others.ess_bulk, repeat(False)),
    ]
    failing, notes = [node for node in nodes if node.is_apart or node.lack > 1], list[Note]()
    if runs and any(node.rhat > APART_RHAT for node in nodes):
        # Signs come first, since effects that change sign together look much alike when sorted.
        if not are_mirror_images(node.draws for node in failing):
            swapped = _swapped(nodes, step)
            notes += _labels(list(swapped.values()))
            failing = [node for node in failing if node.name not in swapped]
        elif not any(node.reported for node in failing):
            notes, failing = [_signs(failing)], []
    separated = bool(runs) and _separated(failing)
    notes += _mixing(failing, kept, runs, separated)
    # R-hat's excess falls in step with the length too, but says little of how much is wanted.
    shortfall = max([1.0, *(np.fmax(node.lack, 1 + node.is_apart) for node in failing)])
    return Convergence(rhat, ess, [*notes, *_divergences(runs)], float(shortfall), separated)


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


def _swapped(nodes: Sequence[_Node], step: int) -> dict[str, _Node]:
    apart = {node.name: node for node in nodes if node.rhat > MAX_RHAT}
    aligned = {name: n.draws[:, :: step if n.reported else 1] for name, n in apart.items()}
    return {name: apart[name] for name in swapped_labels(aligned)}


def _labels(swapped: Sequence[_Node]) -> Iterator[Note]:
    if not swapped:
        return
    reported = [node.name for node in swapped if node.reported]
    names = listed(reported or [node.name for node in swapped], _MOST_NAMED)
    consequence = (
        "Their summaries mix the components up, so do not report them, and a longer run will not "
        "help. Put the components in order, as with mu <- sort(mu0), or monitor only what does "
        "not depend on their order."
        if reported
        else "Nothing that is monitored is affected."
    )
    message = (
        f"The chains differ in {names} only by swapped labels: they have found the same "
        f"components in different orders. {consequence}"
    )
    yield Note("swapped-labels", message, urgent=bool(reported))


def _signs(nodes: Sequence[_Node]) -> Note:
    names = listed([node.name for node in nodes], _MOST_NAMED)
    message = f"The chains differ in {names} only by sign. Nothing that is monitored is affected."
    return Note("swapped-signs", message)


def _separated(failing: Sequence[_Node]) -> bool:
    """Whether, on the node of most disagreement, each chain agrees with itself."""
    apart = [node for node in failing if node.rhat > APART_RHAT]
    if not apart:
        return False
    draws = max(apart, key=lambda node: node.rhat).draws
    return not (chain_diagnostics(draws[:, None]).rhat > ROUGH_RHAT).any()


def _findings(nodes: Sequence[_Node], rhat: float, ess: int) -> Iterator[str]:
    if apart := sorted((node for node in nodes if node.is_apart), key=lambda node: -node.rhat):
        worst = [f"{node.name} ({format_rhat(node.rhat)})" for node in apart]
        yield f"R-hat is above {rhat} for {listed(worst, _MOST_NAMED)}"
    if sparse := sorted((node for node in nodes if node.lack > 1), key=lambda node: node.ess):
        worst = [f"{node.name} ({node.ess:,.0f})" for node in sparse]
        yield f"the effective sample size is below {ess} for {listed(worst, _MOST_NAMED)}"


def _mixing(
    failing: Sequence[_Node], kept: int, runs: Sequence[ChainRecord], separated: bool
) -> Iterator[Note]:
    if not failing:
        return
    findings = [*_findings([node for node in failing if node.reported], MAX_RHAT, MIN_ESS)]
    if others := [node for node in failing if not node.reported]:
        behind = ", and ".join(_findings(others, ROUGH_RHAT, ROUGH_ESS))
        findings.append(f"among the unmonitored nodes that the results depend on, {behind}")
    # Aim for twice the least size, since an estimate from a short run is apt to flatter it.
    factor = max([4, *(2 * node.lack for node in failing if node.lack > 1)])
    thin = runs[-1].thin if runs else 1
    remedy = f"Run longer, with about {mention('draws', _rounded_up(kept * factor))}"
    remedy += f" and {mention('thin', thin)}." if thin > 1 else "."
    if runs and any(node.rhat > APART_RHAT for node in failing) and kept * thin >= MIN_ESS:
        first = (
            "Look" if separated else f"Raise {mention('burn_in')} and {mention('draws')}, and look"
        )
        remedy = (
            f"{first} at the chains with {mention('plot')} and {mention('figure', 'trace')}. If "
            "they stay apart, the posterior has several modes or the data do not identify a "
            "parameter: constrain it, or narrow its prior."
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
        # A thinned draw is flagged if any iteration since the one before diverged.
        tolerated = 1 - (1 - TOLERATED_DIVERGENCES) ** runs[-1].thin
        yield Note("divergences", message, urgent=count > min(tolerated, 0.9) * total)


def _rounded_up(count: float) -> int:
    unit = 10 ** int(np.log10(count))
    return int(np.ceil(count / unit)) * unit
