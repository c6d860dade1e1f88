"""`run`: a JAGS model from its file to its result, in one call."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from likelier.analyses.jags.coda import coda_paths
from likelier.analyses.jags.fit import ModelFit
from likelier.analyses.jags.model import Model
from likelier.analyses.questions.options import Questions, parse_thresholds
from likelier.analyses.questions.scales import Rope, Scale
from likelier.analyses.questions.thresholds import thresholds_by_parameter
from likelier.core.marginals.base import check_level
from likelier.core.seeds import DEFAULT_SEED
from likelier.data.modeldata import read_inits, read_model_data
from likelier.engine import limits
from likelier.engine.graph.build import graph_of
from likelier.engine.graph.ir import Graph
from likelier.engine.graph.names import labels, resolve, split_names, unobserved
from likelier.results.files import check_writable
from likelier.results.outputs import public_analysis
from likelier.results.parameter import Parameter
from likelier.results.result import FilePath

DEFAULT_CHAINS = 4


@public_analysis
def run(
    model: FilePath,
    data: Any = None,
    *,
    inits: Any = None,
    monitor: str | Sequence[str] | None = None,
    adapt: int = 1000,
    burn_in: int = 1000,
    draws: int = 5000,
    thin: int = 1,
    chains: int | None = None,
    threads: int | None = None,
    seed: int = DEFAULT_SEED,
    method: str = "auto",
    level: float = 0.95,
    threshold: str | Sequence[str] | None = None,
    rope: str | None = None,
    samplers: bool = False,
    dic: bool = False,
    evidence: bool = False,
    coda: FilePath | None = None,
    save_draws: FilePath | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
) -> ModelFit:
    """Build a model (its text, or a file), adapt, burn in, and keep `draws` from each chain.

    There are four chains, or one for each set of `inits` if there are several. A `threshold` or
    `rope` names a node, as in "OR:2", which is then monitored too. Whatever can be checked is
    checked before the chains start.
    """
    starts = read_inits(inits)
    if chains is None:
        chains = len(starts) if len(starts) > 1 else DEFAULT_CHAINS
    for option, count in {"--draws": draws, "--thin": thin, "--chains": chains}.items():
        limits.check_count(option, count, 1)
    limits.check_count("--burn-in", burn_in, 0)
    limits.check_count("--seed", seed, 0, None)
    questions = Questions(
        level=check_level(level),
        thresholds=parse_thresholds(threshold, Scale.of_node),
        rope=None if rope is None else Rope.parse(rope, Scale.of_node),
    )
    asked = questions.scales_asked
    for path in [*(coda_paths(coda, 1) if coda else []), *([save_draws] if save_draws else [])]:
        check_writable(path, [model, data, inits])
    graph = graph_of(model, read_model_data(data, sheet=sheet, decimal=decimal), seed)
    if asked:
        monitor = [*_monitored(graph, monitor), *asked]
    limits.check_draws(chains, draws, _columns(graph, monitor))

    running = Model(
        graph, inits=starts, chains=chains, adapt=adapt, seed=seed, method=method, threads=threads
    )
    running.update(burn_in)
    fit = running.sample(monitor, draws * thin, thin, level=level, dic=dic, evidence=evidence)
    if asked:
        fit.add(thresholds_by_parameter(questions, partial(_elements, graph, fit)))
    if samplers:
        fit.add(fit.for_report.pop(0))
    if coda:
        fit.to_coda(coda)
    if save_draws:
        fit.save_draws(save_draws)
    return fit


def _columns(graph: Graph, monitor: str | Sequence[str] | None) -> int:
    """How many values are monitored. A misspelt name is an error now, not after the burn-in."""
    if monitor is None:
        return sum(map(len, unobserved(graph).values()))
    return sum(len(resolve(graph, name)[1]) for name in split_names(monitor) if name != "deviance")


def _monitored(graph: Graph, monitor: str | Sequence[str] | None) -> list[str]:
    if monitor is not None:
        return split_names(monitor)
    return [name for slots in unobserved(graph).values() for name in labels(graph, slots)]


def _elements(graph: Graph, fit: ModelFit, scale: Scale, option: str) -> dict[str, Parameter]:
    names = [scale.key] if scale.key in fit else resolve(graph, scale.key)[0]
    return {name: fit.parameters[name] for name in names}
