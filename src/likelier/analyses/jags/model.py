"""A model written for JAGS, with its data and its chains."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from likelier.core.errors import Interrupted, OptionError
from likelier.core.seeds import DEFAULT_SEED
from likelier.core.spelling import mention
from likelier.data.modeldata import read_inits
from likelier.engine import limits
from likelier.engine.dic import Dic
from likelier.engine.draws import Draws, Sampler, SamplingInterrupted
from likelier.engine.graph import ir
from likelier.engine.graph.build import graph_of
from likelier.engine.mcmc import Mcmc
from likelier.results.progress import Progress

if TYPE_CHECKING:
    from likelier.analyses.dag.graph import ModelGraph
    from likelier.analyses.jags.fit import ModelFit

METHODS = ("auto", "gibbs", "nuts")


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
            message = f"{mention('method')} must be auto, gibbs or nuts, not {method!r}"
            raise OptionError(message, candidates=METHODS)
        self.method, self.chains = (
            method,
            limits.check_count("chains", chains, 1, limits.MAX_CHAINS),
        )
        self.adapt = limits.check_count("adapt", adapt, 0)
        self.seed = DEFAULT_SEED if seed is None else limits.check_count("seed", seed, 0, None)
        self._mcmc = Mcmc(
            model if isinstance(model, ir.Graph) else graph_of(model, data, self.seed),
            _inits_by_chain(inits, self.chains),
            adapt=self.adapt,
            seed=self.seed,
            method=method,
            threads=None if threads is None else limits.check_count("threads", threads, 1),
            progress=Progress if progress else None,
        )
        self.threads = self._mcmc.threads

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

    def update(self, iterations: int = 1) -> None:
        """Advance every chain and keep nothing, as for burn-in."""
        self._mcmc.update(limits.check_count("burn_in", iterations, 0))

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
        unobserved `~` node. `dic` and `evidence` each run the chains further. Ctrl-C raises
        `Interrupted`, a `KeyboardInterrupt` whose `result` is the fit of the draws so far.
        """
        # Bare draws need none of these.
        from likelier.analyses.jags.evidence import add_evidence, check_evidence
        from likelier.analyses.jags.fit import dic_section, interruption, model_fit
        from likelier.core.marginals.base import check_level

        mcmc, draws, fit = self._mcmc, None, None
        check_level(level)
        if dic:
            mcmc.check_dic()
        if evidence:
            check_evidence(mcmc)
        pending = [name for name, asked in (("dic", dic), ("evidence", evidence)) if asked]
        try:
            draws = self.draw(monitor, iterations, thin)
            fit = model_fit(draws, mcmc.graph, level=level, threads=self.threads)
            if dic:
                fit.add(dic_section(mcmc.dic(iterations, thin)))
                pending.remove("dic")
            if evidence:
                add_evidence(fit, mcmc, iterations)
        except KeyboardInterrupt as stop:
            if draws is None:
                if not isinstance(stop, SamplingInterrupted):
                    raise
                draws = stop.draws
            if fit is None:
                fit = model_fit(draws, mcmc.graph, level=level, threads=self.threads)
            fit.remarks.insert(0, interruption(draws.kept, iterations // thin, pending))
            raise Interrupted(fit) from None
        return fit

    def draw(
        self, monitor: str | Sequence[str] | None = None, iterations: int = 1000, thin: int = 1
    ) -> Draws:
        """As `sample`, but return the bare draws, with no summary or diagnostics.

        Ctrl-C raises a `KeyboardInterrupt` with the `draws` so far, if there are any.
        """
        return self._mcmc.draw(monitor, *_checked(iterations, thin))

    def dic(self, iterations: int = 1000, thin: int = 1) -> Dic:
        """The deviance information criterion from further draws, as rjags's `dic.samples`."""
        return self._mcmc.dic(*_checked(iterations, thin))


def _checked(iterations: int, thin: int) -> tuple[int, int]:
    thin = limits.check_count("thin", thin, 1)
    return limits.check_count("draws", iterations, thin), thin


def _inits_by_chain(inits: Any, chains: int) -> list[dict[str, Any]]:
    sets = [] if inits is None else read_inits(inits)
    if len(sets) > 1 and len(sets) != chains:
        raise OptionError(
            f"{mention('inits')} has {len(sets)} sets of values for {chains} chains: "
            f"give one set, or {mention('chains', len(sets))}"
        )
    return sets if len(sets) > 1 else (sets or [{}]) * chains
