"""Markov chains on a model's graph: start them, adapt their samplers, and draw."""

import sys
import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache, cached_property, partial
from typing import Protocol

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.cores import available_cores
from likelier.core.errors import OptionError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.engine import failures, limits
from likelier.engine.dic import Dic, Penalty
from likelier.engine.draws import Draws, Extra, Sampler, SamplingInterrupted
from likelier.engine.graph.ir import HOLE, FlatGraph, Step
from likelier.engine.graph.names import labels
from likelier.engine.head_start import head_start
from likelier.engine.kernels.compile import announcing
from likelier.engine.lowering.system import flat, lower
from likelier.engine.machine import runtime
from likelier.engine.machine.chains import Chain, Run
from likelier.engine.machine.tape import Tape
from likelier.engine.marginal_likelihood import (
    BRIDGE_DRAWS,
    BridgedEvidence,
    UnconstrainedPosterior,
    split_integrable,
)
from likelier.engine.monitors import PENALTY, Monitors
from likelier.engine.recording import Recording
from likelier.engine.samplers.tuning import Tuner
from likelier.engine.samplers.warmup import WarmUp
from likelier.engine.starts import Starter, given_values
from likelier.results.progress import WATCHER

_MOST_NAMED = 6


class ProgressBar(Protocol):
    def advance(self, amount: float, /) -> None: ...


# Given the title of a stage and its number of iterations.
MakeProgressBar = Callable[[str, int], AbstractContextManager[ProgressBar]]


class Mcmc:
    """A chain for each set of initial values in `starts`, which may be empty.

    The caller has checked every count. Calls from several threads take turns.
    """

    def __init__(
        self,
        graph: FlatGraph,
        starts: Sequence[Mapping[str, Floats]],
        *,
        adapt: int,
        seed: int,
        method: str = "auto",
        threads: int | None = None,
        progress: MakeProgressBar | None = None,
    ) -> None:
        self.graph, self.seed, self.method = graph, seed, method
        self.adapt = self.iteration = adapt
        self.threads = threads or available_cores()
        self._progress, self._lock = progress, threading.RLock()
        given = [given_values(graph, start) for start in starts]
        self._system, self._roles = system, roles = lower(graph)
        self._chains = [
            Chain(system.slots, _stream(seed, k, start)) for k, start in enumerate(starts)
        ]
        second_core = head_start(system) if self.threads > 1 else nullcontext()
        with second_core, self._working("Adapting", adapt) as report:
            starter = Starter(graph, system, roles)
            for chain, (slots, values, _) in zip(self._chains, given, strict=True):
                starter.start(chain, slots, values)
            self._stalls = failures.Stalls(system, self._chains, starter.certain(self._chains[0]))
            tuner = Tuner(system, self._chains, self.threads, report)
            self._plan = WarmUp(system, tuner, adapt).choose(method)
        for chain in self._chains:
            chain.registers[[runtime.REJECTED, runtime.CULPRIT]] = 0.0
        self._monitors = Monitors(graph, system, roles, self._plan)
        self._notes = [*graph.notes, *failures.unused_inits(name for *_, u in given for name in u)]
        self._notes += failures.centred_effects(
            self._named(self._plan.unguarded_effects(system.slots))
        )

    @property
    def chains(self) -> int:
        return len(self._chains)

    @property
    def work(self) -> float:
        """The counted work of all the chains so far, in rough seconds of one core."""
        return 1e-9 * sum(chain.registers[runtime.SPENT] for chain in self._chains)

    @property
    def informed(self) -> list[Step]:
        """The statements of the unknown nodes that have an observed descendant."""
        return self._roles.sampled

    @cached_property
    def samplers(self) -> list[Sampler]:
        """How each node is updated, in the order of a sweep."""
        plan, claimed = self._plan, dict[str, list[Ints]]()
        for update in (*plan.updates, *([plan.recovery] if plan.recovery else ())):
            claimed.setdefault(update.name, []).append(update.nodes)
        claimed["integrated out"] = [step.out for step in self._roles.censored]
        claimed["forward draw"] = [step.out for step in self._roles.predictive]
        return [Sampler(name, self._named(flat(nodes))) for name, nodes in claimed.items() if nodes]

    def update(self, iterations: int) -> None:
        """Advance every chain and keep nothing, as for burn-in."""
        with self._working("Burning in", iterations) as report:
            self._finish(Run(self._chains, self._plan.sweep, iterations), report)

    def draw(
        self,
        monitor: str | Sequence[str] | None,
        iterations: int,
        thin: int = 1,
        extras: Collection[Extra] = (),
    ) -> Draws:
        """Keep every `thin`-th of the next `iterations`; with None, of each unobserved `~` node.

        The monitor "pD" is filled in from as many further iterations.
        Ctrl-C raises `SamplingInterrupted` once there are draws to hand back.
        """
        with self._working("Sampling", iterations) as report:
            watched = self._monitors.of(monitor, extras)
            limits.check_draws(self.chains, iterations // thin, len(watched.slots))
            if with_penalty := PENALTY in watched.names and PENALTY not in self.graph.variables:
                self.check_dic(mention("monitor", PENALTY))
            kept = Recording(watched, self.chains, iterations // thin)
            start, before = self.iteration + thin, self._stalls.state()
            interrupted = False
            try:
                for count in kept.batches(iterations, thin):
                    run = Run(self._chains, self._plan.sweep, count, kept.slots, watched.tape, thin)
                    try:
                        self._finish(run, report)
                    finally:
                        kept.add(run)
            except KeyboardInterrupt:
                if not kept.count:
                    raise
                interrupted = True
            recovery, sunk = self._plan.recovery, self._stalls.sunk()
            stuck = self._stalls.stuck(before, flat([recovery.nodes] if recovery else []))
            draws = Draws(
                names=watched.names,
                values=kept.values(),
                columns=watched.columns,
                diverging=kept.diverging(),
                start=start,
                thin=thin,
                adapt=self.adapt,
                seed=self.seed,
                method=self.method,
                samplers=self.samplers,
                # A sunk spread overflows, which is no fault of the prior's range.
                notes=self._notes + ([] if len(sunk) else self._rejections()),
                stuck=self._named(stuck),
                sunk=self._named(sunk),
                extras=kept.extras(self.graph),
            )
        if with_penalty and not interrupted:
            try:
                draws.values[..., draws.names.index(PENALTY)] = self.dic(iterations, thin).penalties
            except KeyboardInterrupt:
                interrupted = True
        if interrupted:
            raise SamplingInterrupted(draws)
        return draws

    def state(self) -> list[dict[str, Floats]]:
        """Where each chain stands, as initial values: NaN for all but the unobserved `~` nodes."""
        with self._working("Sampling", 1):
            watched = self._monitors.of(None)
            run = Run(self._chains, Tape(), 1, watched.slots, watched.tape).finish(1)
        states = []
        for values in run.values[:, 0]:
            state = {}
            for name, columns in watched.columns.items():
                slots = self.graph.variables[name]
                state[name] = np.full(slots.shape, np.nan)
                own = np.isin(slots, watched.slots[columns]) & self.graph.drawn[name]
                state[name].T[own.T] = values[columns]
            states.append(state)
        return states

    def check_dic(self, asked: str = mention("dic")) -> None:
        """Raise now whatever would stop `dic` later."""
        if self.chains < 2:
            raise OptionError(
                f"{asked} compares chains with each other: set {mention('chains')} to 2 or more"
            )
        self.check_observed("dic")

    def check_observed(self, option: str) -> None:
        if not (self._monitors.observations() or (option == "loo" and self._roles.censored)):
            raise OptionError(f"{mention(option)} needs observed nodes, and this model has none")

    def dic(self, iterations: int, thin: int = 1) -> Dic:
        """The deviance information criterion, from further draws."""
        self.check_dic()
        with self._working("DIC", iterations) as report:
            penalty, sweep = Penalty(self._system.slots, self._monitors), self._plan.sweep
            for count in penalty.batches(self.chains, iterations // thin):
                run = Run(self._chains, sweep, count * thin, penalty.kept, penalty.tape, thin)
                penalty.add(self._chains[0], self._finish(run, report).values)
        return penalty.result()

    def check_evidence(self) -> None:
        """Raise now whatever would stop `log_evidence` later."""
        with self._lock:
            split_integrable(self._system)

    def log_evidence(self, draws: int = BRIDGE_DRAWS, thin: int = 1) -> BridgedEvidence:
        """By bridge sampling, on `draws` further draws of each chain."""
        with self._lock:
            return self._unconstrained(thin).integral(draws, np.random.default_rng(self.seed))

    def _unconstrained(self, thin: int = 1) -> UnconstrainedPosterior:
        with announcing(_say_compiling):
            return UnconstrainedPosterior(self._system, self._chains, partial(self._states, thin))

    def _states(self, thin: int, nodes: Ints, draws: int) -> Floats:
        limits.check_draws(self.chains, draws, len(nodes))
        with self._working("Sampling", draws * thin) as report:
            recovery = Tape(self._monitors.computing(nodes))
            run = Run(self._chains, self._plan.sweep, draws * thin, nodes, recovery, thin)
            return self._finish(run, report).values

    def _finish(self, run: Run, report: Callable[[float], None] | None) -> Run:
        try:
            return run.finish(self.threads, report)
        finally:
            self.iteration += min(run.done)

    @contextmanager
    def _working(self, title: str, total: int) -> Iterator[Callable[[float], None] | None]:
        """Sole use of the chains, and where to report how far they have got."""
        with self._lock, announcing(_say_compiling), ExitStack() as stack:
            bar = stack.enter_context(self._progress(title, total)) if self._progress else None
            yield bar.advance if bar else None

    def _rejections(self) -> list[Note]:
        count = int(sum(chain.registers[runtime.REJECTED] for chain in self._chains))
        if not count:
            return []
        addresses = {int(chain.registers[runtime.CULPRIT]) for chain in self._chains}
        steps = [self._plan.sweep.step_at(address) for address in addresses]
        return [failures.rejections(count, [step for step in steps if step])]

    def _named(self, nodes: Ints) -> tuple[str, ...]:
        """A variable's bare name if all of it is there, else its elements or their count."""
        if not len(nodes):
            return ()
        graph, found = self.graph, []
        chosen = np.zeros(len(graph.values), dtype=bool)
        chosen[nodes] = True
        for name in graph.drawn:
            slots = graph.drawn_slots(name)
            mine = slots[chosen[slots]]
            if len(mine) == np.count_nonzero(graph.variables[name] != HOLE):
                found.append(name)
            elif len(mine) > _MOST_NAMED:
                found.append(f"{len(mine):,} elements of {name}")
            elif len(mine):
                found += labels(graph, mine)
        return tuple(found)


def _stream(seed: int, chain: int, inits: Mapping[str, Floats]) -> np.random.SeedSequence:
    """Chains differ even if they share a `.RNG.seed`, which in JAGS would make them identical."""
    own = np.asarray(inits.get(".RNG.seed", ()), dtype=float).ravel().view(np.uint64)
    return np.random.SeedSequence([seed, *own.tolist()], spawn_key=(chain,))


@cache
def _say_compiling() -> None:
    """Once in a process is enough."""
    news = "Compiling routines for this computer; later runs reuse them"
    if watcher := WATCHER.get():
        watcher(news, 0)
    else:
        print(f"{news}.", file=sys.stderr)
