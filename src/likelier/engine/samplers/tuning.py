"""Running a plan during adaptation: to tune its samplers, and to put it on trial."""

from collections.abc import Callable, Sequence

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.engine.lowering.system import System, flat
from likelier.engine.machine import runtime
from likelier.engine.machine.chains import Chain, Run
from likelier.engine.samplers.domains import family
from likelier.engine.samplers.plans import Plan
from likelier.engine.samplers.trials import Trial

_WATCHED_PER_STATEMENT = 6
_MAX_STORED = 4_000_000  # numbers kept from one window
_MIN_WINDOW_DRAWS, _MAX_WINDOW_DRAWS = 8, 250
_FIRST_WINDOW, _EARLY_WINDOWS = 10, 3
_FIRST_DEPTH = 4
_CURABLE = 0.05  # the share of divergent trajectories that shorter steps might end
_SURVEY = 50  # iterations, to learn the spread of nodes
_GLIMPSE = 8  # sweeps, to learn their cost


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

    def gibbs(self, plan: Plan, iterations: int) -> Trial:
        return self.trial(self.tune(plan, iterations // 3), iterations - iterations // 3)

    def hamiltonian(self, plan: Plan, iterations: int) -> Trial:
        """Tune, and if trajectories then diverge, tune again with more caution."""
        return self.cautious(self.bold(plan, iterations), iterations)

    def bold(self, plan: Plan, iterations: int) -> Trial:
        length = iterations // 5
        trial = self.trial(self.tune(plan, iterations - length), length)
        if trial.strained and not trial.divergences:
            return self._with_shorter_steps(plan, length)
        return trial

    def cautious(self, trial: Trial, iterations: int) -> Trial:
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

    def _with_shorter_steps(self, plan: Plan, length: int) -> Trial:
        assert plan.nuts is not None
        plan.nuts.shorten_steps(self.chains)
        self._run(plan, length // 2, adapting=True)
        plan.nuts.settle_step(self.chains)
        return self.trial(plan, length)

    def tune(self, plan: Plan, iterations: int) -> Plan:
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

    def trial(self, plan: Plan, iterations: int) -> Trial:
        """The chains must be in the plan's terms already, and stay so."""
        counters = runtime.SPENT, runtime.STRAINED, runtime.WALLED, runtime.REFUSED
        before = np.array([self._total(counter) for counter in counters])
        run = self._run(plan, iterations, self._watched)
        after = np.array([self._total(counter) for counter in counters])
        work, strains, walls, refusals = after - before
        plan.leave(self.chains)
        draws = run.values.transpose(2, 0, 1)
        return Trial(
            plan, draws, work, int(run.divergences.sum()), strains > 0, walls > 0, int(refusals)
        )

    def spread(self, plan: Plan, nodes: Ints) -> Floats:
        """The rough standard deviation of each node. The chains must be in the plan's terms."""
        values = self._run(plan, _SURVEY, nodes).values
        plan.leave(self.chains)
        return values.std(axis=(0, 1))

    def cost_of_sweep(self, plan: Plan) -> float:
        plan.enter(self.chains)
        before = self._total(runtime.SPENT)
        self._run(plan, _GLIMPSE, adapting=True)
        return (self._total(runtime.SPENT) - before) / (_GLIMPSE * len(self.chains))

    def _run(
        self,
        plan: Plan,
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
