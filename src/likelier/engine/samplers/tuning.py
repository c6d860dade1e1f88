"""Running a plan during adaptation: to tune its samplers, and to put it on trial.

Plans are judged by the effective draws of their worst node per unit of counted work. The clock
plays no part, so a seed always leads to the same choice.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.diagnostics import ess_mean, mean_ranks
from likelier.engine.lowering.system import System, flat
from likelier.engine.machine import runtime
from likelier.engine.machine.chains import Chain, Run
from likelier.engine.samplers.domains import family
from likelier.engine.samplers.plans import SamplingPlan

# Gibbs sweeps this good (effective draws per sweep) are far cheaper than any trajectory. They
# also give a run of the usual 20,000 draws four times the 400 effective ones that it needs.
_GOOD_MIXING = 0.08
_DISAGREEMENT = 6.0  # standard errors: so many, as short trials understate them

# The nodes of one statement mix alike, and the worst of very many would be mostly noise.
_WATCHED_PER_STATEMENT = 6
_MAX_STORED = 4_000_000  # numbers kept from one window: 32 MB
# With their gradients, a few draws give the scales, and a few hundred the directions too.
_MIN_WINDOW_DRAWS, _MAX_WINDOW_DRAWS = 8, 250
# Windows double, as Stan's do, but start shorter, since gradients make a metric from few draws.
# During the early ones, 70 iterations in all, chains may still be on their way from their starts.
_FIRST_WINDOW, _EARLY_WINDOWS = 10, 3
_FIRST_DEPTH = 4  # of trees in the first window, and one more in each after it
# Rare divergences come from the edge of a sharp region, and shorter steps may end them. Past this
# share the geometry is at fault.
_CURABLE = 0.05
_SURVEY = 50  # iterations, to learn the spread of nodes within a factor of two
_GLIMPSE = 8  # sweeps, to learn their cost


@dataclass(frozen=True)
class PlanTrial:
    """The watched nodes' draws (node, chain, draw), their cost, and what trajectories met."""

    plan: SamplingPlan
    draws: Floats
    work: float
    divergences: int
    strained: bool
    walled: bool
    refusals: int

    @property
    def length(self) -> int:
        return self.draws.shape[1] * self.draws.shape[2]

    @property
    def cost(self) -> float:
        """The work of an iteration."""
        return self.work / self.length

    @property
    def efficiency(self) -> float:
        """The worst node's effective draws per iteration."""
        return self.ess.min() / self.length

    @property
    def price(self) -> float:
        """The work for each effective draw of the worst node."""
        return self.cost / self.efficiency

    @property
    def mixes(self) -> bool:
        return self.efficiency > _GOOD_MIXING

    @property
    def has_funnel(self) -> bool:
        """Effects that NUTS cannot non-centre make a funnel, whose neck it can miss with nothing to
        show for it."""
        return self.plan.nuts is not None and bool(self.plan.nuts.coordinates.centred_effects)

    @property
    def doubtful(self) -> bool:
        """Whether NUTS may be missing a narrow region."""
        return self.divergences > 0 or self.has_funnel

    @property
    def crawls(self) -> bool:
        return not self.mixes and self.mobility < _GOOD_MIXING

    @cached_property
    def ess(self) -> Floats:
        return self._effective(self._ranks)

    @cached_property
    def mobility(self) -> float:
        """The efficiency if the chains agreed. More sweeps do not join separate modes."""
        centred = self._ranks - self._ranks.mean(axis=2, keepdims=True)
        return self._effective(centred).min() / self.length

    @cached_property
    def _ranks(self) -> Floats:
        """By ranks, a scale is judged as its logarithm would be."""
        return mean_ranks(self.draws.reshape(len(self.draws), -1)).reshape(self.draws.shape)

    def _effective(self, draws: Floats) -> Floats:
        """A node that is constant, as a share of a Dirichlet can be, holds nothing back."""
        return np.minimum(np.nan_to_num(ess_mean(draws), nan=self.length), self.length)

    def disagrees_with(self, other: "PlanTrial") -> bool:
        """Whether the two plans put a node's median in clearly different places."""
        a, b = (trial.draws.reshape(len(trial.draws), -1) for trial in (self, other))
        median = np.median(np.hstack([a, b]), axis=1, keepdims=True)
        gap = (a > median).mean(axis=1) - (b > median).mean(axis=1)
        error = 0.5 * np.sqrt(1 / self.ess + 1 / other.ess)
        return bool((np.abs(gap) > _DISAGREEMENT * error).any())


class Tuner:
    """`report` is told of each advance in the number of iterations."""

    def __init__(
        self,
        system: System,
        chains: Sequence[Chain],
        threads: int,
        report: Callable[[float], None] | None,
    ) -> None:
        self.chains, self._threads, self._report = chains, threads, report
        self._nodes = flat([node.out for node in system.nodes])
        continuous = [node.out.ravel() for node in system.nodes if not family(node).discrete]
        self._watched = flat([_at_most(each, _WATCHED_PER_STATEMENT) for each in continuous])

    def ignore(self, nodes: Ints) -> None:
        """Leave these out of all trials, as some plan does not move them."""
        self._watched = np.setdiff1d(self._watched, nodes)

    def gibbs(self, plan: SamplingPlan, iterations: int) -> PlanTrial:
        return self.trial(self.tune(plan, iterations // 3), iterations - iterations // 3)

    def hamiltonian(self, plan: SamplingPlan, iterations: int) -> PlanTrial:
        """Tune, and if trajectories then diverge, tune again with more caution."""
        return self.cautious(self.first_try(plan, iterations), iterations)

    def first_try(self, plan: SamplingPlan, iterations: int) -> PlanTrial:
        """Tune for the usual rate of acceptance, and raise it if errors in energy are large."""
        length = iterations // 5
        trial = self.trial(self.tune(plan, iterations - length), length)
        if trial.strained and not trial.divergences:
            return self._with_shorter_steps(plan, length)
        return trial

    def cautious(self, trial: PlanTrial, iterations: int) -> PlanTrial:
        """The trial, or if it diverged, that of its plan tuned again."""
        if not trial.divergences:
            return trial
        plan, length = trial.plan, iterations // 5
        assert plan.nuts is not None
        plan.nuts.be_cautious()
        trial = self.trial(self.tune(plan, iterations // 2), length)
        if trial.strained and trial.divergences < _CURABLE * trial.length:
            return self._with_shorter_steps(plan, length)
        return trial

    def _with_shorter_steps(self, plan: SamplingPlan, length: int) -> PlanTrial:
        assert plan.nuts is not None
        plan.nuts.shorten_steps(self.chains)
        self._run(plan, length // 2, adapting=True)
        plan.nuts.settle_step(self.chains)
        return self.trial(plan, length)

    def tune(self, plan: SamplingPlan, iterations: int) -> SamplingPlan:
        chains, nuts, nodes = self.chains, plan.nuts, self._nodes
        plan.enter(chains)
        if nuts is None:
            self._run(plan, iterations, adapting=True)
            return plan
        nuts.retune(chains, plan.entry, nodes, np.array([[chain.v[nodes]] for chain in chains]))
        windows = _windows(iterations)
        room = _MAX_STORED // (len(nodes) * len(chains))
        most = np.clip(room, _MIN_WINDOW_DRAWS, _MAX_WINDOW_DRAWS)
        for k, length in enumerate(windows):
            # Long trajectories are wasted on a metric that is about to be replaced.
            nuts.limit_depth(_FIRST_DEPTH + k)
            walls = self._total(runtime.WALLED)
            states = self._run(plan, length, nodes, -(-length // most), adapting=True).values
            if k < _EARLY_WINDOWS:
                # The chains began it still on their way to the posterior.
                states = states[:, states.shape[1] // 4 :]
            nuts.retune(chains, plan.entry, nodes, states, self._total(runtime.WALLED) > walls)
        nuts.limit_depth(nuts.deepest)
        if iterations:
            self._run(plan, iterations - sum(windows), adapting=True)
            nuts.settle_step(chains)
        return plan

    def trial(self, plan: SamplingPlan, iterations: int) -> PlanTrial:
        """The chains must be in the plan's terms already, and stay so."""
        counters = runtime.SPENT, runtime.STRAINED, runtime.WALLED, runtime.REFUSED
        before = np.array([self._total(counter) for counter in counters])
        run = self._run(plan, iterations, self._watched)
        after = np.array([self._total(counter) for counter in counters])
        work, strains, walls, refusals = after - before
        plan.leave(self.chains)
        draws = run.values.transpose(2, 0, 1)
        return PlanTrial(
            plan, draws, work, int(run.divergences.sum()), strains > 0, walls > 0, int(refusals)
        )

    def spread(self, plan: SamplingPlan, nodes: Ints) -> Floats:
        """The rough standard deviation of each node. The chains must be in the plan's terms."""
        values = self._run(plan, _SURVEY, nodes).values
        plan.leave(self.chains)
        return values.std(axis=(0, 1))

    def cost_of_sweep(self, plan: SamplingPlan) -> float:
        plan.enter(self.chains)
        before = self._total(runtime.SPENT)
        self._run(plan, _GLIMPSE, adapting=True)
        return (self._total(runtime.SPENT) - before) / (_GLIMPSE * len(self.chains))

    def _run(
        self,
        plan: SamplingPlan,
        iterations: int,
        kept: Ints | None = None,
        thin: int = 1,
        adapting: bool = False,
    ) -> Run:
        for chain in self.chains:
            chain.registers[runtime.ADAPTING] = adapting
        run = Run(self.chains, plan.sweep, iterations, kept, thin=thin)
        run.finish(self._threads, self._report)
        for chain in self.chains:
            chain.registers[runtime.ADAPTING] = False
        return run

    def _total(self, register: int) -> float:
        return sum(chain.registers[register] for chain in self.chains)


def _at_most(nodes: Ints, count: int) -> Ints:
    """Evenly spaced."""
    return nodes[:: -(-len(nodes) // count)]


def _windows(iterations: int) -> list[int]:
    """Doubling windows for the metric. They leave the last eighth for the step size alone."""
    left, length, windows = iterations - max(iterations // 8, 15), _FIRST_WINDOW, []
    while left >= length:
        windows.append(length if left >= 3 * length else left)
        left, length = left - windows[-1], 2 * length
    return windows
