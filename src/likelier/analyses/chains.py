"""Markov chains on a model that an analysis has written, run until they are accurate enough."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from likelier.analyses.options import SamplingOptions
from likelier.core.arrays import Floats
from likelier.core.diagnostics import ess_mean
from likelier.engine.draws import Draws
from likelier.engine.graph.build import build_graph
from likelier.engine.marginal_likelihood import BridgedEvidence
from likelier.engine.mcmc import Mcmc
from likelier.engine.writing import ModelWriter
from likelier.inference.importance import MAX_VALUES, TARGET_ESS
from likelier.results.progress import Progress

CHAINS = 4
# Over all chains. NUTS is often antithetic, and then these are worth TARGET_ESS already.
FIRST_DRAWS = 6_000
# Enough for TARGET_ESS if one draw in twenty is effective.
MAX_ITERATIONS = 200_000
# Fewer estimate the bridge's own error poorly.
MIN_BRIDGE_DRAWS = 2_000


@dataclass(frozen=True)
class ChainSample:
    """`values` of the written model's outputs are (element, draw), with the chains end to end."""

    values: Mapping[str, Floats]
    chains: int
    runs: list[Draws]
    details: dict[str, Any]
    evidence: Callable[[], BridgedEvidence]

    @property
    def weights(self) -> Floats:
        count = self.chains * self.details["draws"]
        return np.full(count, 1 / count)


def run_chains(
    written: ModelWriter,
    settings: SamplingOptions,
    rng: np.random.Generator,
    adapt: int,
    method: str = "auto",
    to_units: Floats | None = None,
) -> ChainSample:
    """The draws asked for, or else enough to give TARGET_ESS to each sd and correlation, and to
    each coefficient once `to_units` has turned it into what is reported."""
    chains, names = settings.chains or CHAINS, written.outputs
    model = Mcmc(
        build_graph(written.text, written.data),
        [written.inits(rng) for _ in range(chains)],
        adapt=adapt,
        seed=settings.seed,
        method=method,
        threads=settings.threads,
        progress=Progress,
    )
    if settings.burn_in:
        model.update(settings.burn_in)
    more, runs = settings.draws or math.ceil(FIRST_DRAWS / chains), []
    while more > 0:
        runs.append(model.draw(names, more))
        values = {
            name: np.concatenate([np.atleast_3d(run[name]) for run in runs], 1) for name in names
        }
        more = 0 if settings.draws else _still_needed(values, to_units)
    draws = values["beta"].shape[1]

    def evidence() -> BridgedEvidence:
        """By bridge sampling, for which a third as many draws again are plenty."""
        found = model.log_evidence(max(draws // 3, MIN_BRIDGE_DRAWS // chains))
        return replace(found, log_evidence=found.log_evidence + written.log_constant)

    details = {
        "samplers": list(dict.fromkeys(sampler.name for sampler in model.samplers)),
        "chains": chains,
        "draws": draws,
        "adapt": adapt,
        "burn_in": settings.burn_in or 0,
    }
    flat = {name: v.reshape(-1, v.shape[2]).T for name, v in values.items()}
    records = [replace(run, values=np.zeros((0, 0, 0))) for run in runs]  # one copy is enough
    return ChainSample(flat, chains, records, details, evidence)


def _still_needed(values: dict[str, Floats], to_units: Floats | None) -> int:
    chains, drawn, _ = (beta := values["beta"]).shape
    spreads = [v for name, v in values.items() if name.startswith(("sd", "cor"))]
    reported = np.dstack([beta if to_units is None else beta @ to_units.T, *spreads])
    reached = max(np.fmin.reduce(ess_mean(np.moveaxis(reported, 2, 0)), initial=TARGET_ESS), 1.0)
    if reached >= TARGET_ESS:
        return 0
    most = min(MAX_ITERATIONS, MAX_VALUES // sum(v.shape[2] for v in values.values())) // chains
    return min(math.ceil(1.1 * drawn * TARGET_ESS / reached), most) - drawn
