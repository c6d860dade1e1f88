"""Adaptation: tune the samplers, try the plans that might suit, and settle on one.

Plans are judged by the effective draws of their worst node per unit of counted work. The clock
plays no part, so a seed always leads to the same choice.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.diagnostics import ess_mean, mean_ranks
from likelier.engine.lowering.system import System, flat
from likelier.engine.lowering.terms import Term
from likelier.engine.machine import runtime
from likelier.engine.machine.chains import Chain, Run
from likelier.engine.samplers import plans
from likelier.engine.samplers.domains import family, split_smooth
from likelier.engine.samplers.mixtures import can_sum_out
from likelier.engine.samplers.plans import Plan

MIN_TO_COMPARE = 100  # iterations of adaptation

# Gibbs sweeps this good (effective draws per sweep) are far cheaper than any trajectory.
_GOOD_MIXING = 0.08
# Slicing takes at least this many gradients' worth of work per statement and effective draw.
_SLICING_COST = 15
_WORTH_KEEPING = 0.8  # effective draws per iteration
_CHEAP_ITERATION = 15_000  # counted work
# Where NUTS struggles, slicing does no better than this many effective draws per sweep.
_BEST_SLICING = 0.1
_DEPTH_AT_KINKS = 6
_GLIMPSE = 8  # sweeps, to learn their cost
_RELIABLE_ESS = 12  # per chain
_DISAGREEMENT = 6.0  # standard errors
_WATCHED_PER_STATEMENT = 6
_MAX_STORED = 4_000_000  # numbers kept from one window
_MAX_WINDOW_DRAWS = 250


@dataclass(frozen=True)
class Trial:
    """A tuned plan's record: the watched nodes' draws (node, chain, draw), and their cost."""

    plan: Plan
    draws: Floats
    work: float
    divergences: int
    strained: bool

    @property
    def length(self) -> int:
        return self.draws.shape[1] * self.draws.shape[2]

    @property
    def mixes(self) -> bool:
        return bool(self.ess.min() > _GOOD_MIXING * self.length)

    @property
    def price(self) -> float:
        """The work for each effective draw of the worst node."""
        return self.work / self.ess.min()

    @cached_property
    def ess(self) -> Floats:
        """By ranks, so that a scale is judged as its logarithm would be."""
        ranks = mean_ranks(self.draws.reshape(len(self.draws), -1)).reshape(self.draws.shape)
        return np.minimum(np.nan_to_num(ess_mean(ranks), nan=self.length), self.length)


class WarmUp:
    def __init__(
        self,
        system: System,
        chains: Sequence[Chain],
        threads: int,
        report: Callable[[float], None] | None = None,
    ) -> None:
        self._system, self._chains, self._threads, self._report = system, chains, threads, report
        self._nodes = flat([node.out for node in system.nodes])

    def choose(self, method: str, iterations: int) -> Plan:
        """A tuned plan, with the chains ready to go on under it."""
        smooth, rough = split_smooth(self._system)
        if method == "nuts" and smooth:
            return self._hamiltonian(
                plans.hamiltonian(self._system, smooth, rough), iterations
            ).plan
        claims = plans.claim_conjugate(self._system)
        exact = not claims.rest and len(claims.updates) == 1
        if method != "auto" or not smooth or exact or iterations < MIN_TO_COMPARE:
            plan = plans.gibbs(self._system, claims)
            self._tune(plan, iterations)
            return plan

        summable = can_sum_out(self._system, rough)
        size = sum(node.out.size for node in smooth)
        if size == 1 or 2 * sum(node.out.size for node in claims.claimed) >= size:
            gibbs = self._gibbs(plans.gibbs(self._system, claims), iterations)
            if gibbs.mixes and (not summable or gibbs.price < _CHEAP_ITERATION):
                return _repeated(gibbs)
            return self._better(gibbs, self._best_hamiltonian(smooth, rough, iterations))
        return self._challenge(
            self._best_hamiltonian(smooth, rough, iterations), claims, iterations
        )

    def _best_hamiltonian(self, smooth: list[Term], rough: list[Term], iterations: int) -> Trial:
        """What looks like a jump may be only a kink, as at a change of slope. NUTS is valid either
        way, so if leaving such nodes out mixes badly, it gets a try at them too."""
        trial = self._hamiltonian(plans.hamiltonian(self._system, smooth, rough), iterations)
        kinked = [node for node in rough if not family(node).discrete]
        if not kinked or trial.mixes:
            return trial
        discrete = [node for node in rough if node not in kinked]
        plan = plans.hamiltonian(self._system, smooth + kinked, discrete)
        assert plan.nuts is not None
        # At a true jump the step size collapses, and full trajectories would take for ever.
        plan.nuts.deepest = _DEPTH_AT_KINKS
        bolder = self._hamiltonian(plan, iterations)
        if not bolder.divergences and bolder.mixes and bolder.price < trial.price:
            return bolder
        trial.plan.enter(self._chains)
        return trial

    def _challenge(self, nuts: Trial, claims: plans.Claims, iterations: int) -> Plan:
        """Give Gibbs a trial only if it has a chance."""
        assert nuts.plan.nuts is not None
        least = _SLICING_COST * max(len(claims.rest), 1) * nuts.plan.nuts.gradient.cost
        if not nuts.divergences and nuts.price < least:
            return _repeated(nuts)
        plan = plans.gibbs(self._system, claims)
        plan.enter(self._chains)
        before = self._total(runtime.SPENT)
        self._run(plan, _GLIMPSE, adapting=True)
        sweep = (self._total(runtime.SPENT) - before) / (_GLIMPSE * len(self._chains))
        if not nuts.divergences and nuts.price * _BEST_SLICING < sweep:
            nuts.plan.enter(self._chains)
            return _repeated(nuts)
        return self._better(self._gibbs(plan, iterations), nuts)

    def _gibbs(self, plan: Plan, iterations: int) -> Trial:
        return self._trial(self._tune(plan, iterations // 3), iterations - iterations // 3)

    def _better(self, gibbs: Trial, nuts: Trial) -> Plan:
        gibbs_ess, nuts_ess = gibbs.ess, nuts.ess
        # A stuck chain's effective size is overestimated, so it cannot win on cheapness alone.
        reliable = gibbs_ess.min() > _RELIABLE_ESS * len(self._chains)
        cheaper = gibbs.price * (1 if reliable else 4) < nuts.price
        if nuts.divergences:
            plan = _repeated(gibbs) if reliable else plans.alternating(gibbs.plan, nuts.plan)
        elif cheaper and _disagree(gibbs, nuts, 1 / gibbs_ess + 1 / nuts_ess):
            plan = plans.alternating(gibbs.plan, nuts.plan)
        else:
            plan = _repeated(gibbs if cheaper else nuts)
        plan.enter(self._chains)
        return plan

    def _hamiltonian(self, plan: Plan, iterations: int) -> Trial:
        """Tune, and if trajectories then diverge, tune again with more caution."""
        assert plan.nuts is not None
        length = iterations // 5
        trial = self._trial(self._tune(plan, iterations - length), length)
        if trial.strained and not trial.divergences:
            plan.nuts.shorten_steps(self._chains)
            self._run(plan, length // 2, adapting=True)
            plan.nuts.settle_step(self._chains)
            trial = self._trial(plan, length)
        if not trial.divergences:
            return trial
        plan.nuts.be_cautious()
        return self._trial(self._tune(plan, iterations // 2), length)

    def _tune(self, plan: Plan, iterations: int) -> Plan:
        chains, nuts, nodes = self._chains, plan.nuts, self._nodes
        plan.enter(chains)
        if nuts is None:
            self._run(plan, iterations, adapting=True)
            return plan
        nuts.retune(chains, plan.entry, nodes, np.array([[chain.v[nodes]] for chain in chains]))
        windows = _windows(iterations)
        for k, length in enumerate(windows):
            # Long trajectories are wasted on a metric that is about to be replaced.
            nuts.limit_depth(4 + k)
            most = np.clip(_MAX_STORED // (len(nodes) * len(chains)), 8, _MAX_WINDOW_DRAWS)
            states = self._run(plan, length, nodes, -(-length // most), adapting=True).values
            # The start of an early window is still on its way to the posterior.
            nuts.retune(chains, plan.entry, nodes, states[:, states.shape[1] // 4 * (k < 3) :])
        nuts.limit_depth(nuts.deepest)
        if iterations:
            self._run(plan, iterations - sum(windows), adapting=True)
            nuts.settle_step(chains)
        return plan

    def _trial(self, plan: Plan, iterations: int) -> Trial:
        before, strains = self._total(runtime.SPENT), self._total(runtime.STRAINED)
        run = self._run(plan, iterations, self._watched())
        work = self._total(runtime.SPENT) - before
        plan.leave(self._chains)
        strained = self._total(runtime.STRAINED) > strains
        draws = run.values.transpose(2, 0, 1)
        return Trial(plan, draws, work, int(run.divergences.sum()), strained)

    def _watched(self) -> Ints:
        nodes = [node.out.ravel() for node in self._system.nodes if not family(node).discrete]
        return flat([each[:: -(-len(each) // _WATCHED_PER_STATEMENT)] for each in nodes])

    def _run(
        self,
        plan: Plan,
        iterations: int,
        kept: Ints | None = None,
        thin: int = 1,
        adapting: bool = False,
    ) -> Run:
        for chain in self._chains:
            chain.registers[runtime.ADAPTING] = adapting
        run = Run(self._chains, plan.sweep, iterations, kept, thin=thin)
        run.finish(self._threads, self._report)
        for chain in self._chains:
            chain.registers[runtime.ADAPTING] = False
        return run

    def _total(self, register: int) -> float:
        return sum(chain.registers[register] for chain in self._chains)


def _repeated(trial: Trial) -> Plan:
    """Sweeps that cost next to nothing are repeated until the draws are worth keeping."""
    wanted = _WORTH_KEEPING * trial.length / trial.ess.min()
    affordable = _CHEAP_ITERATION * trial.length / trial.work
    return replace(trial.plan, repeats=max(min(round(wanted), int(affordable)), 1))


def _windows(iterations: int) -> list[int]:
    """Doubling windows for the metric. They leave the last eighth for the step size alone."""
    left, length, windows = iterations - max(iterations // 8, 15), 10, []
    while left >= length:
        windows.append(length if left >= 3 * length else left)
        left, length = left - windows[-1], 2 * length
    return windows


def _disagree(first: Trial, second: Trial, inverse_ess: Floats) -> bool:
    """Whether the two plans put a node's median in clearly different places."""
    a, b = (trial.draws.reshape(len(trial.draws), -1) for trial in (first, second))
    median = np.median(np.hstack([a, b]), axis=1, keepdims=True)
    gap = (a > median).mean(axis=1) - (b > median).mean(axis=1)
    return bool((np.abs(gap) > _DISAGREEMENT * 0.5 * np.sqrt(inverse_ess)).any())
