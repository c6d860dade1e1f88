"""The warm-up of one plan, in rounds: to tune its samplers, and to put it on trial."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.engine.lowering.system import System, flat
from likelier.engine.machine import runtime
from likelier.engine.machine.chains import Chain, Run
from likelier.engine.samplers.domains import family, has_unknown_width
from likelier.engine.samplers.mixtures import has_arbitrary_labels
from likelier.engine.samplers.plans import SamplingPlan, reflecting
from likelier.engine.samplers.race import Course
from likelier.engine.samplers.steps.leapfrog import MAX_DEPTH
from likelier.engine.samplers.trials import PlanTrial

# The nodes of one statement mix alike, and the worst of very many would be mostly noise.
_WATCHED_PER_STATEMENT = 6
# The components of a mixture swap labels slowly under any plan, and no sound question depends on
# that. So their nodes count for at least this many effective draws in an iteration.
_SWAPPING = 0.04
_MAX_STORED = 4_000_000  # numbers kept from one window: 32 MB
# With their gradients, a few draws give the scales, and a few hundred the directions too.
_MIN_WINDOW_DRAWS, _MAX_WINDOW_DRAWS = 8, 250
# Windows double, as Stan's do, but start shorter, since gradients make a metric from few draws.
# During the early ones, 70 iterations in all, chains may still be on their way from their starts.
_FIRST_WINDOW, _EARLY_WINDOWS = 10, 3
_FIRST_DEPTH = 4  # of trees in the first window, and one more in each after it
# Most posteriors are learnt from this share of the warm-up, or this many iterations if that is
# more. It is enough if the worst node then has this many effective draws in an iteration.
_BRIEF, _FEWEST, _EASY = 0.25, 250, 0.2
# The rounds of Gibbs, as shares of the warm-up. One with less work than it takes to judge it only
# leads on to the next.
_SHARES, _JUDGING = (0.01, 0.03, 0.06, 0.12, 0.3, 0.48), 3e6
# Rare divergences come from the edge of a sharp region, and shorter steps may end them. Past this
# share the geometry is at fault.
_CURABLE = 0.05
_SURVEY = 50  # iterations, to learn the spread of nodes within a factor of two
_REFLECTIONS = 20  # iterations after each window; one in five tries a change of sign
_COUNTERS = [runtime.SPENT, runtime.DIVERGED, runtime.STRAINED, runtime.WALLED, runtime.REFUSED]


class Tuner:
    """Plans take turns on the same chains, each going on from where the last has led.

    `report` is told of each advance in the number of iterations.
    """

    def __init__(
        self,
        system: System,
        chains: Sequence[Chain],
        threads: int,
        report: Callable[[float], None] | None,
    ) -> None:
        self.chains, self._threads, self._report = chains, threads, report
        self._nodes = flat([node.out for node in system.nodes])
        watched = [node for node in system.nodes if not family(node).discrete] or system.nodes
        self.watched = flat([_at_most(n.out.ravel(), _WATCHED_PER_STATEMENT) for n in watched])
        self._least = _SWAPPING * has_arbitrary_labels(system)
        self._funnel = any(has_unknown_width(system.slots, node) for node in watched)
        self._reflecting = reflecting(system)
        self._plan: SamplingPlan | None = None
        self.done = 0  # iterations, under all plans

    def ignore(self, nodes: Ints) -> None:
        """Leave these out of all trials, as some plan does not move them."""
        self.watched = np.setdiff1d(self.watched, nodes)

    def switch(self, plan: SamplingPlan) -> SamplingPlan:
        """Make the chains ready to go on under a plan."""
        if plan is not self._plan:
            if self._plan:
                self._plan.leave(self.chains)
            plan.enter(self.chains)
            self._plan = plan
        return plan

    def gibbs(self, plan: SamplingPlan, iterations: int) -> Course:
        """Ever longer trials, until one can be relied on."""
        if plan.nuts:
            yield from self.tune(plan, iterations // 3)
        for share in _SHARES:
            trial = self.trial(plan, max(int(share * iterations), 4), adapting=not plan.nuts)
            if share == _SHARES[-1] or (share == _SHARES[-2] and trial.reliable):
                break
            if trial.work > _JUDGING or share == _SHARES[-2]:
                yield trial
        return trial

    def hamiltonian(self, plan: SamplingPlan, iterations: int) -> Course:
        """Tune, and if trajectories then diverge, tune again with more caution."""
        trial = yield from self.first_try(plan, iterations)
        return (yield from self.cautious(trial, iterations))

    def first_try(self, plan: SamplingPlan, iterations: int) -> Course:
        """Tune briefly, and at length unless all is then well. Raise the rate of acceptance if
        errors in energy are still large."""
        length = iterations // 5
        brief = min(max(int(_BRIEF * iterations), _FEWEST), iterations - length)
        yield from self.tune(plan, brief)
        left = iterations - 2 * length - brief
        trial = self.trial(plan, iterations // 8 if left > length else length)
        if left > length and (trial.strains or trial.efficiency < _EASY):
            yield replace(trial, divergences=0)
            yield from self.tune(plan, left + length // 2, afresh=False)
            trial = self.trial(plan, length)
        if trial.strains and not trial.divergences:
            return self.with_shorter_steps(plan, length)
        return trial

    def cautious(self, trial: PlanTrial, iterations: int) -> Course:
        """The trial, or if it diverged, that of its plan tuned again."""
        if not trial.divergences:
            return trial
        yield trial
        plan, length = trial.plan, iterations // 5
        assert plan.nuts is not None
        plan.nuts.be_cautious()
        yield from self.tune(plan, iterations // 2)
        trial = self.trial(plan, length)
        if trial.strains and trial.divergences < _CURABLE * trial.length:
            return self.with_shorter_steps(plan, length)
        return trial

    def with_shorter_steps(self, plan: SamplingPlan, length: int) -> PlanTrial:
        assert plan.nuts is not None
        plan.nuts.shorten_steps(self.chains)
        self.trial(plan, length // 2, adapting=True)
        plan.nuts.settle_step(self.chains)
        return self.trial(plan, length)

    def tune(self, plan: SamplingPlan, iterations: int, afresh: bool = True) -> Iterator[PlanTrial]:
        """Tune NUTS from nothing, or else in one more window. Yields a trial for each window."""
        chains, nuts, nodes = self.chains, self.switch(plan).nuts, self._nodes
        assert nuts is not None
        windows = _windows(iterations)
        if afresh:
            starts = np.array([[chain.v[nodes]] for chain in chains])
            nuts.retune(chains, plan.entry, nodes, starts)
        for k, length in enumerate(windows) if afresh else [(MAX_DEPTH, sum(windows))]:
            yield self._window(plan, k, length)
        nuts.limit_depth(nuts.deepest)
        if iterations:
            self.trial(plan, iterations - sum(windows), adapting=True)
            nuts.settle_step(chains)

    def _window(self, plan: SamplingPlan, k: int, length: int) -> PlanTrial:
        """Run the k-th window of NUTS, and fit the metric to it."""
        chains, nuts, nodes = self.chains, plan.nuts, self._nodes
        assert nuts is not None
        # Long trajectories are wasted on a metric that is about to be replaced.
        nuts.limit_depth(_FIRST_DEPTH + k)
        room = _MAX_STORED // (len(nodes) * len(chains))
        thin = -(-length // np.clip(room, _MIN_WINDOW_DRAWS, _MAX_WINDOW_DRAWS))
        trial = self._run(plan, length, flat([nodes, self.watched]), thin, adapting=True)
        states, watched = np.split(trial.draws, [len(nodes)])
        # The chains began an early window still on their way to the posterior.
        first = states.shape[2] // 4 if k < _EARLY_WINDOWS else 0
        states = states[..., first:].transpose(1, 2, 0)
        if self._reflecting:
            self.trial(self._reflecting, _REFLECTIONS, adapting=True)
            self.switch(plan)
        nuts.retune(chains, plan.entry, nodes, states, trial.walls > 0)
        # The search for a step size makes divergences that mean nothing.
        return replace(trial, draws=watched, divergences=0)

    def trial(self, plan: SamplingPlan, iterations: int, adapting: bool = False) -> PlanTrial:
        return self._run(plan, iterations, self.watched, adapting=adapting)

    def spread(self, plan: SamplingPlan, nodes: Ints) -> Floats:
        """The rough standard deviation of each node."""
        return self._run(plan, _SURVEY, nodes).draws.std(axis=(1, 2))

    def _run(
        self, plan: SamplingPlan, iterations: int, kept: Ints, thin: int = 1, adapting: bool = False
    ) -> PlanTrial:
        self.switch(plan)
        before = self._counts()
        for chain in self.chains:
            chain.registers[runtime.ADAPTING] = adapting
        run = Run(self.chains, plan.sweep, iterations, kept, thin=thin)
        run.finish(self._threads, self._report)
        self.done += iterations
        for chain in self.chains:
            chain.registers[runtime.ADAPTING] = False
        work, *events = self._counts() - before
        draws, length = run.values.transpose(2, 0, 1), iterations * len(self.chains)
        return PlanTrial(plan, draws, length, self._least, self._funnel, work, *map(int, events))

    def _counts(self) -> Floats:
        return np.sum([chain.registers[_COUNTERS] for chain in self.chains], axis=0)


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
