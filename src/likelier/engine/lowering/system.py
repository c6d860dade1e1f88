"""The part of a model that has to be sampled by Markov chain, rewritten to be cheap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likelier.core.arrays import Bools, Ints
from likelier.engine.graph.ir import FlatGraph, Step
from likelier.engine.lowering import constraints
from likelier.engine.lowering.recurrences import fuse_recurrences
from likelier.engine.lowering.rewriting import Merger, fuse_linear
from likelier.engine.lowering.slots import (
    Slots,
    ancestry,
    downstream,
    interleave,
    mark_inputs,
    reading,
    touches,
    upstream,
    where,
    writing,
)
from likelier.engine.lowering.terms import Term, likelihood, mass, on_link_scale, plain, truncation


@dataclass(frozen=True)
class System:
    """A log density: the priors of the `nodes` to be sampled, plus the other `factors`.

    Between updates, every result of `functions` is kept in step with the nodes. Each row
    of `parts` holds all but one of the nodes that have a fixed total; a function gives the last.
    """

    slots: Slots
    functions: list[Step]
    nodes: list[Term]
    factors: list[Term]
    parts: Sequence[Ints] = ()

    @property
    def terms(self) -> list[Term]:
        return [*self.nodes, *self.factors]

    def blanket(self, *moved: Ints) -> "Blanket":
        """What changes when these slots do."""
        return Blanket.of(self.functions, self.terms, self.slots.mask(*moved))


@dataclass(frozen=True)
class Blanket:
    varying: Bools
    functions: list[Step]
    terms: list[Term]

    @classmethod
    def of(cls, functions: Sequence[Step], terms: Sequence[Term], moved: Bools) -> "Blanket":
        return cls(moved, downstream(functions, moved), reading(terms, moved))


@dataclass(frozen=True)
class Roles:
    """The graph's `~` statements, by what becomes of them.

    `sampled` nodes have an observed descendant. `censored` ones are integrated out, and drawn
    between their bounds when monitored. `predictive` ones are drawn forward when monitored.
    `functions` are the graph's, and those that solve for one part of each fixed total.
    """

    observed: list[Step]
    sampled: list[Step]
    censored: list[Step]
    predictive: list[Step]
    functions: list[Step]


def lower(graph: FlatGraph) -> tuple[System, Roles]:
    slots = Slots(graph)
    observed = [step for step in graph.densities if graph.fixed[step.out[0, 0]]]
    latent = [step for step in graph.densities if not graph.fixed[step.out[0, 0]]]
    informed = mark_inputs(observed, slots.mask())
    ancestry(graph.functions, latent, informed)
    predictive = [part for step in latent for part in where(step, ~touches(informed, step.out))]
    latent = [part for step in latent for part in where(step, touches(informed, step.out))]
    functions = upstream(graph.functions, informed)

    seen, sampled, censored = constraints.split_censored(slots, functions, observed, latent)
    remainders = constraints.solve_totals(slots, seen, sampled)
    nodes, factors = _terms(slots, seen, sampled, remainders)
    factors += [mass(slots, step, 1.0) for step in censored]
    if censored:
        truncated = [step for step in latent if step.lower is not None]
        gone = slots.mask(*(step.out for step in censored))
        factors += [mass(slots, step, -1.0) for step in writing(truncated, gone)]
        factors += constraints.ordered_cuts(slots, observed, censored)
    parts = [step.args[0] for step in remainders if step.op == "sum"]
    system = simplify(System(slots, _among(slots, remainders, functions), nodes, factors, parts))
    every = _among(slots, remainders, graph.functions)
    return system, Roles(observed, sampled, censored, predictive, every)


def _among(slots: Slots, remainders: Sequence[Step], functions: Sequence[Step]) -> list[Step]:
    """Both in running order: a total may itself be a function, or part of another total."""
    if not remainders:
        return list(functions)
    return [Step(**vars(step)) for step in interleave(remainders, functions, slots.depth)]


def _terms(
    slots: Slots, observed: Sequence[Step], sampled: Sequence[Step], remainders: Sequence[Step]
) -> tuple[list[Term], list[Term]]:
    factors = likelihood(slots, [step for step in observed if step.op != "dsum"])
    nodes = []
    for step in sampled:
        prior = plain(slots, step)
        factors += truncation(slots, step)
        if remainders and step.op not in constraints.SUMMING:
            solved = touches(slots.mask(*(each.out for each in remainders)), step.out)
            nodes += where(prior, ~solved)
            factors += where(prior, solved)
        else:
            nodes.append(prior)
    return nodes, factors


def simplify(system: System) -> System:
    """The same log density, with links, recurrences and predictors fused and equal rows merged."""
    slots = system.slots
    nodes = on_link_scale(slots, system.functions, system.nodes)
    factors = on_link_scale(slots, system.functions, system.factors)
    readers = [*nodes, *factors]
    functions = fuse_recurrences(slots, needed(slots, system.functions, readers))
    functions = needed(slots, fuse_linear(slots, functions, readers), readers)
    merger = Merger(slots)
    functions = merger.functions(functions)
    nodes, factors = [*map(merger.node, nodes)], [*map(merger.factor, factors)]
    return System(slots, functions, nodes, factors, system.parts)


def needed(slots: Slots, functions: Sequence[Step], readers: Sequence[Step]) -> list[Step]:
    """The rows of the functions that the readers depend on."""
    return upstream(functions, mark_inputs(readers, slots.mask()))


def free(node: Term) -> Ints:
    """The slots of a node that a sampler may set."""
    return node.out[:, :-1] if node.op in constraints.SUMMING else node.out


def flat(operands: Sequence[Ints]) -> Ints:
    """The operands' slots, end to end."""
    return np.concatenate([np.empty(0, dtype=np.int64), *(each.ravel() for each in operands)])
