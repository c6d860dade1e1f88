"""A model's evidence in its fit, with what two fits must share to be compared by it."""

from collections.abc import Iterator, Sequence

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.errors import PriorError
from likelier.core.words import listed
from likelier.engine.graph.ir import FlatGraph, Step
from likelier.engine.graph.names import labels, variable_of
from likelier.engine.kernels import random, table
from likelier.engine.kernels.catalogue import DISTRIBUTIONS
from likelier.engine.marginal_likelihood import BRIDGE_DRAWS, LEAST_DRAWS
from likelier.engine.mcmc import Mcmc
from likelier.results.fit import Fit
from likelier.results.records import EvidenceBasis, fingerprint
from likelier.results.sections import Section

# A prior is vague if its sd is about 10 or more, and several times the size of what the data show;
# or if the middle two thirds of a positive one span more than six powers of ten.
WIDE = 8.0
TOO_WIDE_BY = 3.0
SPAN = 1e6
_PRIOR_DRAWS = 2000


def check_evidence(mcmc: Mcmc) -> None:
    """Stop before any draw is made if the model has no evidence to find."""
    for step in mcmc.graph.densities:
        if step.op == "drw1":
            message = "drw1 is an improper distribution, so this model has no evidence"
            raise PriorError(step.span.show(message, "Write the walk step by step with dnorm."))
    mcmc.check_evidence()


def add_evidence(fit: Fit, mcmc: Mcmc, draws: int, thin: int) -> None:
    """Give a fit its evidence, and what `bayes_factor` needs to judge a comparison."""
    found, vague = mcmc.log_evidence(max(draws, BRIDGE_DRAWS), thin), _vague_priors(mcmc)
    fit.log_evidence, fit.log_evidence_error = found.log_evidence, found.error
    fit.evidence_basis = EvidenceBasis(_data_fingerprint(mcmc.graph), vague)
    fit.remarks += found.notes
    text = f"Log evidence {found.log_evidence:.3f} ± {max(found.error, 0.001):.3f}."
    if vague:
        text += (
            f" It falls in step with the width of the vague priors on {listed(list(vague), 8)}, "
            "so compare it only with a model that has the same ones."
        )
    methods = "The marginal likelihood was estimated by Warp-III bridge sampling."
    fit.add(Section(title="Evidence", content=[text], methods=methods))


def _data_fingerprint(graph: FlatGraph) -> str:
    """A digest of each observed variable's values in order, whatever its name."""
    drawn = map(graph.drawn_slots, graph.drawn)
    values = (graph.values[slots[graph.fixed[slots]]] for slots in drawn)
    return " ".join(sorted(fingerprint(np.arange(len(v)), v) for v in values if len(v)))


def _vague_priors(mcmc: Mcmc) -> dict[str, str]:
    """The nodes that the data inform and whose prior is there only to be wide, with that prior.

    Only a prior with fixed parameters can be vague.
    """
    vague, wide = {}, {}
    for name, text, (low, middle, high) in _fixed_priors(mcmc.graph, mcmc.informed):
        if 0 < low < max(high / SPAN, 1e-300):
            vague[name] = text
        elif high - low >= 2 * WIDE:
            wide[name] = text, middle, (high - low) / 2
    if wide:
        posterior = mcmc.draw(sorted(set(map(variable_of, wide))), LEAST_DRAWS)
        columns = dict(zip(posterior.names, np.moveaxis(posterior.values, 2, 0), strict=True))
        for name, (text, middle, width) in wide.items():
            size = min(np.sqrt(np.mean((columns[name] - origin) ** 2)) for origin in (0, middle))
            if width >= TOO_WIDE_BY * size:
                vague[name] = text
    return vague


def _fixed_priors(graph: FlatGraph, steps: Sequence[Step]) -> Iterator[tuple[str, str, Floats]]:
    """Each element's name, its prior as text, and the prior's quantiles at -1, 0 and 1 sd."""
    for step in steps:
        if DISTRIBUTIONS[step.op].discrete:
            continue
        roots = step.take(np.all([graph.fixed[each].all(axis=1) for each in step.inputs], axis=0))
        known: dict[bytes, tuple[str, Floats]] = {}
        names = np.reshape(labels(graph, roots.out.ravel()), roots.out.shape).tolist()
        for row, elements in enumerate(names):
            values = [graph.values[each[row]] for each in roots.inputs]
            if (key := np.concatenate(values).tobytes()) not in known:
                known[key] = _text(step, values), _quantiles(step, values)
            text, quantiles = known[key]
            yield from ((name, text, q) for name, q in zip(elements, quantiles, strict=True))


def _text(step: Step, values: list[Floats]) -> str:
    parts = [" ".join(f"{number:g}" for number in each) for each in values]
    count = len(step.args)
    bounds = f" T({', '.join(parts[count:])})" if parts[count:] else ""
    return f"~ {step.op}({', '.join(parts[:count])}){bounds}"


def _quantiles(step: Step, values: list[Floats]) -> Floats:
    parameters = [np.broadcast_to(each, (_PRIOR_DRAWS, len(each))) for each in values]
    name = step.op if step.lower is None else f"mass.{step.op}"
    draws = table.draw(name, random.generator(0), (step.out.shape[1],), *parameters)
    return np.quantile(draws, [0.16, 0.5, 0.84], axis=0).T
