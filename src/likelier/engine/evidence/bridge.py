"""The evidence of a model: the probability of its data, averaged over its priors."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from likelier.core.notes import Note
from likelier.data.cells import listed
from likelier.engine.evidence import basis
from likelier.engine.evidence.estimator import bridge
from likelier.engine.graph.ir import Graph
from likelier.engine.lowering.system import lower
from likelier.results.fit import EvidenceBasis, Fit
from likelier.results.sections import Section

if TYPE_CHECKING:
    from likelier.analyses.jags.model import Model

DRAWS = 5000
# Past these, the estimate of the error is itself not to be trusted.
MOST_ERROR = 0.2
MOST_RHAT = 1.05
# Draws of all chains and coordinates that are held at once.
_MOST_VALUES = 50_000_000
_LEAST_DRAWS = 200


@dataclass(frozen=True)
class Evidence:
    """The natural log of the marginal likelihood, with every constant, and its standard error."""

    log_evidence: float
    error: float
    notes: tuple[Note, ...] = ()


def log_evidence(model: "Model", draws: int = DRAWS, seed: int = 0) -> Evidence:
    """Bridge sampling on `draws` further iterations of each of the model's chains."""
    target = model.unconstrained()
    draws = max(_LEAST_DRAWS, min(draws, _MOST_VALUES // (model.chains * target.dimension)))
    found = bridge(target.draw(draws), target.log_density, np.random.default_rng(seed))
    if found.rhat > MOST_RHAT:
        reason = f"the chains behind it disagree (R-hat {found.rhat:.2f})"
    elif found.error > MOST_ERROR:
        reason = f"its Monte Carlo error is at least {found.error:.2f}"
    else:
        return Evidence(found.log_constant, found.error)
    message = f"The log evidence cannot be trusted: {reason}. Run again with more --draws."
    note = Note("evidence-unreliable", message, urgent=True)
    return Evidence(found.log_constant, found.error, (note,))


def add_evidence(fit: Fit, model: "Model", graph: Graph, draws: int = DRAWS) -> None:
    """Give a fit its evidence, and what `bayes_factor` needs to judge a comparison."""
    basis.require_proper(graph)
    found = log_evidence(model, max(draws, DRAWS), model.seed)
    informed = lower(graph)[1].sampled
    vague = basis.vague_priors(graph, informed, lambda names: model.draw(names, _LEAST_DRAWS))
    fit.log_evidence, fit.log_evidence_error = found.log_evidence, found.error
    fit.evidence_basis = EvidenceBasis(basis.data_fingerprint(graph), vague)
    fit.remarks += [*found.notes, *basis.trick_notes(graph)]
    text = f"Log evidence {found.log_evidence:.3f} ± {max(found.error, 0.001):.3f}."
    if vague:
        text += (
            f" It falls in step with the width of the vague priors on {listed(list(vague), 8)}, "
            "so compare it only with a model that has the same ones."
        )
    methods = "The marginal likelihood was estimated by Warp-III bridge sampling."
    fit.add(Section(title="Evidence", content=[text], methods=methods))
