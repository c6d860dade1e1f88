"""`run`: a JAGS model from its file to its result, in one call."""

from collections.abc import Sequence
from functools import partial

from likelier.analyses.jags.fit import ModelFit
from likelier.analyses.jags.model import Model
from likelier.analyses.jags.options import USUAL_DRAWS, RunRequest
from likelier.analyses.questions.thresholds import (
    Rope,
    ThresholdQuestions,
    parse_thresholds,
    thresholds_by_parameter,
)
from likelier.analyses.running import analysis
from likelier.core.errors import Interrupted
from likelier.core.measures import EffectMeasure
from likelier.data.modeldata import read_inits, read_model_data
from likelier.data.options import TableOptions
from likelier.engine import limits
from likelier.engine.graph.build import graph_of
from likelier.engine.graph.ir import FlatGraph
from likelier.engine.graph.names import labels, resolve, split_names, unobserved
from likelier.engine.monitors import DEVIANCE, PENALTY
from likelier.results.parameter import Parameter

DEFAULT_CHAINS = 4


@analysis(RunRequest)
def run(request: RunRequest) -> ModelFit:
    """Build a model (its text, or a file), adapt, burn in, and keep `draws` from each chain.

    Without `draws`, the chains go on until they have converged or the `budget` is spent.
    A `threshold` or `rope` names a node, as in "OR:2", which is then monitored too. Whatever can
    be checked is checked before the chains start.
    """
    starts = read_inits(request.inits)
    chains = request.chains or (len(starts) if len(starts) > 1 else DEFAULT_CHAINS)
    questions = ThresholdQuestions(
        thresholds=parse_thresholds(request.threshold, EffectMeasure.of_node),
        rope=None if request.rope is None else Rope.parse(request.rope, EffectMeasure.of_node),
    )
    asked, monitor = questions.scales_asked, request.monitor
    data = read_model_data(request.data, **request.part(TableOptions).stated)
    graph = graph_of(request.model, data, request.seed)
    if asked:
        monitor = [*_monitored(graph, monitor), *asked]
    limits.check_draws(chains, request.draws or USUAL_DRAWS, _columns(graph, monitor))

    running = Model(
        graph,
        inits=starts,
        chains=chains,
        adapt=request.adapt,
        seed=request.seed,
        method=request.method,
        threads=request.threads,
    )
    running.update(request.burn_in)

    def answered(fit: ModelFit) -> ModelFit:
        if asked:
            fit.add(thresholds_by_parameter(questions, partial(_elements, graph, fit)))
        return fit

    try:
        return answered(
            running.sample(
                monitor,
                request.draws and request.draws * request.thin,
                request.thin,
                level=request.level,
                samplers=request.samplers,
                dic=request.dic,
                evidence=request.evidence,
                loo=request.loo,
                replicate=request.replicate,
                budget=request.stated.get("budget"),
            )
        )
    except Interrupted as interruption:
        answered(interruption.result)
        raise


def _columns(graph: FlatGraph, monitor: str | Sequence[str] | None) -> int:
    """How many values are monitored. A misspelt name is an error now, not after the burn-in."""
    if monitor is None:
        return sum(map(len, unobserved(graph).values()))
    nodes = (name for name in split_names(monitor) if name not in (DEVIANCE, PENALTY))
    return sum(len(resolve(graph, name)[1]) for name in nodes)


def _monitored(graph: FlatGraph, monitor: str | Sequence[str] | None) -> list[str]:
    if monitor is not None:
        return split_names(monitor)
    return [name for slots in unobserved(graph).values() for name in labels(graph, slots)]


def _elements(
    graph: FlatGraph, fit: ModelFit, scale: EffectMeasure, option: str
) -> dict[str, Parameter]:
    names = [scale.key] if scale.key in fit else resolve(graph, scale.key)[0]
    return {name: fit.parameters[name] for name in names}
