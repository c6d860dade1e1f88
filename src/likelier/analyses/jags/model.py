"""A model written for JAGS, with its data and its chains."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from likelier.analyses.jags.listing import list_samplers
from likelier.core.arrays import Floats, Ints
from likelier.core.cores import available_cores
from likelier.core.errors import OptionError
from likelier.core.notes import Note
from likelier.core.seeds import DEFAULT_SEED
from likelier.data.modeldata import read_inits
from likelier.engine import failures, limits
from likelier.engine.draws import Draws, Sampler
from likelier.engine.graph import ir
from likelier.engine.graph.build import graph_of
from likelier.engine.kernels.compile import announcing
from likelier.engine.lowering.system import lower
from likelier.engine.machine import runtime
from likelier.engine.machine.chains import Chain, Run
from likelier.engine.machine.tape import Tape
from likelier.engine.monitors import Monitors
from likelier.engine.samplers.tuning import Tuner
from likelier.engine.samplers.warmup import WarmUp
from likelier.engine.starts import Starter, given_values
from likelier.engine.target import Target, split_integrable
from likelier.results.progress import Progress

if TYPE_CHECKING:
    from likelier.analyses.dag.graph import ModelGraph
    from likelier.analyses.jags.fit import ModelFit
    from likelier.engine.dic import Dic

METHODS = ("auto", "gibbs", "nuts")
MAX_CHAINS = 1024


class Model:
    """Compile a model, start its chains and adapt their samplers, as rjags's `jags.model` does.

    Parameters
    ----------
    model : the model's text, or a `Path` to it.
    data : a dict, a data frame, a file, or a list of those.
    inits : initial values for all chains, or a list with a set for each. Any may be left out.
    adapt : iterations spent on choosing and tuning samplers. They are not kept.
    method : "gibbs" updates node by node, "nuts" uses NUTS wherever it can, and "auto" chooses.
    threads : by default one for each core. The draws do not depend on it.
    progress : whether a long run in a terminal shows a progress bar.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | ir.Graph,
        data: Any = None,
        inits: Any = None,
        *,
        chains: int = 4,
        adapt: int = 1000,
        seed: int | None = None,
        method: str = "auto",
        threads: int | None = None,
        progress: bool = True,
    ) -> None:
        if method not in METHODS:
            raise OptionError(f"--method must be auto, gibbs or nuts, not {method!r}")
        limits.check_count("--chains", chains, 1, MAX_CHAINS)
        self.adapt = self.iteration = limits.check_count("--adapt", adapt, 0)
        self.seed = DEFAULT_SEED if seed is None else limits.check_count("--seed", seed, 0, None)
        self.threads = (
            available_cores() if threads is None else limits.check_count("--threads", threads, 1)
        )
        self.method, self._progress = method, progress
        self._graph = graph = (
            model if isinstance(model, ir.Graph) else graph_of(model, data, self.seed)
        )
        starts = _inits_by_chain(inits, chains)
        given = [given_values(graph, start) for start in starts]
        self._notes = [*graph.notes, *failures.unused_inits(name for *_, u in given for name in u)]
        self._system, self._roles = lower(graph)
        self._chains = [
            Chain(self._system.slots, _stream(self.seed, k, start))
            for k, start in enumerate(starts)
        ]
        with self._working("Adapting", adapt) as report:
            starter = Starter(graph, self._system, self._roles)
            for chain, (slots, values, _) in zip(self._chains, given, strict=True):
                starter.start(chain, slots, values)
            tuner = Tuner(self._system, self._chains, self.threads, report)
            self._plan = WarmUp(self._system, tuner, adapt).choose(method)
        for chain in self._chains:
            chain.registers[[runtime.REJECTED, runtime.CULPRIT]] = 0.0
        self._monitors = Monitors(graph, self._system, self._roles, self._plan)

    @property
    def chains(self) -> int:
        return len(self._chains)

    @cached_property
    def graph(self) -> "ModelGraph":
        """The model's graph, for questions about parents, blankets and independence."""
        from likelier.analyses.dag.graph import ModelGraph

        return ModelGraph(self._graph)

    @cached_property
    def samplers(self) -> list[Sampler]:
        """How each node is updated, in the order of a sweep."""
        return list_samplers(self._graph, self._plan, self._roles)

    def update(self, iterations: int = 1) -> None:
        """Advance every chain and keep nothing, as for burn-in."""
        run = Run(self._chains, self._plan.sweep, limits.check_count("--burn-in", iterations, 0))
        self._finish(run, "Burning in", iterations)

    def sample(
        self,
        monitor: str | Sequence[str] | None = None,
        iterations: int = 1000,
        thin: int = 1,
        *,
        level: float = 0.95,
        dic: bool = False,
        evidence: bool = False,
    ) -> "ModelFit":
        """Continue the chains, and summarise every `thin`-th of the next `iterations`.

        `monitor` names variables, parts of them (`"b[2:3]"`) or `"deviance"`; by default, every
        unobserved `~` node. `dic` and `evidence` each run the chains further. After Ctrl-C,
        the result holds the draws so far.
        """
        from likelier.analyses.jags.fit import model_fit
        from likelier.core.marginals.base import check_level

        check_level(level)
        if dic:
            self._check_dic()
        if evidence:
            split_integrable(self._system)
        draws = self.draw(monitor, iterations, thin)
        fit = model_fit(draws, self._graph, level=level, threads=self.threads)
        if draws.values.shape[1] < iterations // thin:
            return fit
        if dic:
            fit.add(self.dic(iterations, thin).section())
        if evidence:
            from likelier.engine.evidence.bridge import add_evidence

            add_evidence(fit, self, self._graph, iterations)
        return fit

    def draw(
        self, monitor: str | Sequence[str] | None = None, iterations: int = 1000, thin: int = 1
    ) -> Draws:
        """As `sample`, but return the bare draws, with no summary or diagnostics."""
        limits.check_count("--thin", thin, 1)
        limits.check_count("--draws", iterations, thin)
        with announcing(_say_compiling):
            watched = self._monitors.of(monitor)
        limits.check_draws(self.chains, iterations // thin, len(watched.slots))
        run = Run(self._chains, self._plan.sweep, iterations, watched.slots, watched.tape, thin)
        start, notes = self.iteration + thin, list(self._notes)
        try:
            self._finish(run, "Sampling", iterations)
        except KeyboardInterrupt:
            if not (kept := run.values.shape[1]):
                raise
            message = f"The run was interrupted after {kept:,} of {iterations // thin:,} draws"
            notes.append(Note("interrupted", f"{message} in each chain.", urgent=True))
        return Draws(
            names=watched.names,
            values=run.values,
            columns=watched.columns,
            diverging=run.divergences > 0,
            start=start,
            thin=thin,
            adapt=self.adapt,
            seed=self.seed,
            method=self.method,
            samplers=self.samplers,
            notes=notes + self._rejections(),
        )

    def dic(self, iterations: int = 1000, thin: int = 1) -> "Dic":
        """The deviance information criterion from further draws, as rjags's `dic.samples`."""
        from likelier.engine.dic import Penalty

        self._check_dic()
        limits.check_count("--thin", thin, 1)
        limits.check_count("--draws", iterations, thin)
        with self._working("DIC", iterations) as report:
            penalty = Penalty(self._system.slots, self._monitors)
            for count in penalty.batches(self.chains, iterations // thin):
                run = Run(
                    self._chains, self._plan.sweep, count * thin, penalty.kept, penalty.tape, thin
                )
                penalty.add(self._chains[0], run.finish(self.threads, report).values)
                self.iteration += count * thin
        return penalty.result()

    def unconstrained(self) -> Target:
        """The posterior on coordinates without bounds. Discrete nodes are summed out."""
        with announcing(_say_compiling):
            return Target(self._system, self._chains, self._states)

    def _states(self, nodes: Ints, iterations: int) -> Floats:
        limits.check_draws(self.chains, iterations, len(nodes))
        recovery = Tape(self._monitors.computing(nodes))
        run = Run(self._chains, self._plan.sweep, iterations, nodes, recovery)
        self._finish(run, "Sampling", iterations)
        return run.values

    def _check_dic(self) -> None:
        if self.chains < 2:
            raise OptionError("--dic compares chains with each other: set --chains to 2 or more")
        if not self._monitors.observations():
            raise OptionError("--dic needs observed nodes, and this model has none")

    def _finish(self, run: Run, title: str, iterations: int) -> None:
        try:
            with self._working(title, iterations) as report:
                run.finish(self.threads, report)
        finally:
            self.iteration += min(run.done)

    @contextmanager
    def _working(self, title: str, total: int) -> Iterator[Callable[[float], None] | None]:
        with announcing(_say_compiling), Progress(title, total) as bar:
            yield bar.advance if self._progress else None

    def _rejections(self) -> list[Note]:
        count = int(sum(chain.registers[runtime.REJECTED] for chain in self._chains))
        if not count:
            return []
        addresses = {int(chain.registers[runtime.CULPRIT]) for chain in self._chains}
        steps = [self._plan.sweep.step_at(address) for address in addresses]
        return [failures.rejections(count, [step for step in steps if step])]


def _inits_by_chain(inits: Any, chains: int) -> list[dict[str, Floats]]:
    sets = [] if inits is None else read_inits(inits)
    if len(sets) > 1 and len(sets) != chains:
        raise OptionError(
            f"--inits has {len(sets)} sets of values for {chains} chains: "
            f"give one set, or set --chains to {len(sets)}"
        )
    return sets if len(sets) > 1 else (sets or [{}]) * chains


def _stream(seed: int, chain: int, inits: dict[str, Floats]) -> np.random.SeedSequence:
    """Chains differ even if they share a `.RNG.seed`, which in JAGS would make them identical."""
    own = np.asarray(inits.get(".RNG.seed", ()), dtype=float).ravel().view(np.uint64)
    return np.random.SeedSequence([seed, *own.tolist()], spawn_key=(chain,))


@cache
def _say_compiling() -> None:
    """Once in a process is enough."""
    print("Compiling routines for this computer; later runs reuse them.", file=sys.stderr)
