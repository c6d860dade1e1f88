"""A model written for JAGS, with its data and its chains."""

import os
from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from likelier.analyses.jags.options import USUAL_BUDGET, USUAL_DRAWS, RunRequest
from likelier.core.arrays import Floats
from likelier.core.errors import Interrupted, OptionError
from likelier.core.seeds import DEFAULT_SEED
from likelier.core.spelling import mention
from likelier.data.modeldata import read_inits
from likelier.engine.dic import Dic
from likelier.engine.draws import Draws, Extra, Sampler
from likelier.engine.graph import ir
from likelier.engine.graph.build import graph_of
from likelier.engine.mcmc import Mcmc
from likelier.results.progress import Progress

if TYPE_CHECKING:
    from likelier.analyses.dag.graph import ModelGraph
    from likelier.analyses.jags.fit import ModelFit


class Model:
    """Compile a model, start its chains and adapt their samplers, as rjags's `jags.model` does.

    Calls from several threads take turns, each continuing the chains from where they were left.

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
        model: str | os.PathLike[str] | ir.FlatGraph,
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
        self.method, self.chains = _checked("method", method), _checked("chains", chains)
        self.adapt = _checked("adapt", adapt)
        self.seed = DEFAULT_SEED if seed is None else _checked("seed", seed)
        self._mcmc = Mcmc(
            model if isinstance(model, ir.FlatGraph) else graph_of(model, data, self.seed),
            _inits_by_chain(inits, self.chains),
            adapt=self.adapt,
            seed=self.seed,
            method=self.method,
            threads=None if threads is None else _checked("threads", threads),
            progress=Progress if progress else None,
        )
        self.threads, self._progress = self._mcmc.threads, progress

    @property
    def iteration(self) -> int:
        """How far the chains have got, adaptation included."""
        return self._mcmc.iteration

    @property
    def samplers(self) -> list[Sampler]:
        """How each node is updated, in the order of a sweep."""
        return self._mcmc.samplers

    @cached_property
    def graph(self) -> "ModelGraph":
        """The model's graph, for questions about parents, blankets and independence."""
        from likelier.analyses.dag.graph import ModelGraph

        return ModelGraph(self._mcmc.graph)

    def state(self) -> list[dict[str, Floats]]:
        """Where each chain stands, as initial values for a later model."""
        return self._mcmc.state()

    def update(self, iterations: int = 1) -> None:
        """Advance every chain and keep nothing, as for burn-in."""
        self._mcmc.update(_checked("burn_in", iterations))

    def sample(
        self,
        monitor: str | Sequence[str] | None = None,
        iterations: int | None = 1000,
        thin: int = 1,
        *,
        level: float = 0.95,
        samplers: bool = False,
        dic: bool = False,
        evidence: bool = False,
        loo: bool = False,
        replicate: bool = False,
        budget: float | None = None,
    ) -> "ModelFit":
        """Continue the chains, and summarise every `thin`-th of the next `iterations`.

        `monitor` names variables, parts of them (`"b[2:3]"`) or `"deviance"`; by default, every
        unobserved `~` node. With None for `iterations`, the chains go on until they converge or
        the `budget` is spent. `dic` and `evidence` each run them further. Ctrl-C raises
        `Interrupted`, a `KeyboardInterrupt` whose `result` is the fit of the draws so far.
        """
        # Bare draws need none of these.
        from likelier.analyses.jags import predictive
        from likelier.analyses.jags.continuation import Rounds
        from likelier.analyses.jags.evidence import add_evidence, check_evidence
        from likelier.analyses.jags.fit import dic_section, interruption, model_fit

        if iterations is None:
            budget = _checked("budget", USUAL_BUDGET if budget is None else budget)
            iterations = USUAL_DRAWS * _checked("thin", thin)
        elif budget is not None:
            raise OptionError(f"{mention('budget')} applies only if `iterations` is None.")
        mcmc, (iterations, thin) = self._mcmc, _lengths(iterations, thin)
        summarise = partial(
            model_fit,
            graph=mcmc.graph,
            level=_checked("level", level),
            threads=self.threads,
            samplers=_checked("samplers", samplers),
        )
        further = {"loo": loo, "replicate": replicate, "dic": dic, "evidence": evidence}
        pending = [name for name, asked in further.items() if _checked(name, asked)]
        for name in {"loo", "replicate"}.intersection(pending):
            mcmc.check_observed(name)
        if dic:
            mcmc.check_dic()
        if evidence:
            check_evidence(mcmc)
        wanted = {Extra.UNMONITORED: True, Extra.LOG_LIKELIHOOD: loo, Extra.REPLICATES: replicate}
        extras = [extra for extra, asked in wanted.items() if asked]
        rounds = Rounds(mcmc, partial(mcmc.draw, monitor, extras=extras), summarise)
        try:
            fit = rounds.run(iterations, thin)
            if budget is not None:
                fit = rounds.until_converged(fit, budget, announce=self._progress)
            fit.remarks += predictive.trick_notes(mcmc.graph, pending)
            longer = fit.draws.thin // thin
            actions = {
                "loo": lambda: fit.add(predictive.cross_validation_section(fit.draws)),
                "replicate": lambda: fit.add(predictive.replicates_section(fit.draws, fit.level)),
                "dic": lambda: fit.add(dic_section(mcmc.dic(longer * iterations, longer * thin))),
                "evidence": lambda: add_evidence(fit, mcmc, iterations, longer),
            }
            while pending:
                actions[pending[0]]()
                del pending[0]
        except KeyboardInterrupt as stop:
            if (so_far := rounds.so_far(stop)) is None:
                raise
            so_far.remarks.insert(0, interruption(so_far.draws.kept, iterations // thin, pending))
            raise Interrupted(so_far) from None
        return fit

    def draw(
        self, monitor: str | Sequence[str] | None = None, iterations: int = 1000, thin: int = 1
    ) -> Draws:
        """As `sample`, but return the bare draws, with no summary or diagnostics.

        Ctrl-C raises a `KeyboardInterrupt` with the `draws` so far, if there are any.
        """
        return self._mcmc.draw(monitor, *_lengths(iterations, thin))

    def dic(self, iterations: int = 1000, thin: int = 1) -> Dic:
        """The deviance information criterion from further draws, as rjags's `dic.samples`."""
        return self._mcmc.dic(*_lengths(iterations, thin))


def _checked(name: str, value: Any) -> Any:
    """As `run` checks the option of that name."""
    return RunRequest.declared[name].read(value)


def _lengths(iterations: int, thin: int) -> tuple[int, int]:
    iterations, thin = _checked("draws", iterations), _checked("thin", thin)
    if iterations < thin:
        raise OptionError(f"{mention('thin', thin)} keeps no draw of {iterations:,} iterations.")
    return iterations, thin


def _inits_by_chain(inits: Any, chains: int) -> list[dict[str, Any]]:
    sets = [] if inits is None else read_inits(inits)
    if len(sets) > 1 and len(sets) != chains:
        raise OptionError(
            f"{mention('inits')} has {len(sets)} sets of values for {chains} chains: "
            f"give one set, or {mention('chains', len(sets))}"
        )
    return sets if len(sets) > 1 else (sets or [{}]) * chains
