"""Each observation's log likelihood, and a replicate of it, as instructions for a monitor."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from likelier.core.arrays import Ints
from likelier.core.errors import ModelError
from likelier.core.spelling import mention
from likelier.engine.graph.ir import HOLE, FlatGraph, Step
from likelier.engine.kernels.catalogue import DISTRIBUTIONS
from likelier.engine.lowering.constraints import INTERVALS
from likelier.engine.lowering.slots import Slots, reaches, reading, touches, where, writing
from likelier.engine.lowering.system import Roles, flat
from likelier.engine.lowering.terms import Term, mass, on_link_scale, plain
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Instruction


class Derived(NamedTuple):
    """`instructions` write a slot of `out` for each of the `nodes`, once `inputs` are current."""

    nodes: Ints
    out: Ints
    inputs: Ints
    instructions: Sequence[Instruction] = ()


def observations(roles: Roles) -> list[Step]:
    """The observed statements that have a density; an observed function adds 0."""
    return [step for step in roles.observed if not DISTRIBUTIONS[step.op].observes]


def pointwise_likelihood(graph: FlatGraph, slots: Slots, roles: Roles) -> Derived:
    """A censored value has the probability of its interval. A multivariate node counts as one
    observation, and stands under its first element."""
    _check_separable(slots, roles)
    observed, censored = observations(roles), roles.censored
    nodes = _in_order(graph, [step.out[:, 0] for step in (*observed, *censored)])
    place, out = np.full(slots.size, HOLE), slots.new(len(nodes))[:, 0]
    place[nodes] = out
    densities = on_link_scale(slots, roles.functions, [plain(slots, step) for step in observed])
    terms = [(term, place[term.out[:, :1]]) for term in densities]
    terms += [(mass(slots, step, 1.0), place[step.out]) for step in censored]
    made = [_log_density(term, rows) for term, rows in terms]
    seen = slots.mask(nodes)
    for step in writing([step for step in graph.densities if step.lower is not None], seen):
        term, rows, share = mass(slots, step, -1.0), place[step.out], slots.new(len(step))
        total = Step("add", rows, (rows, share), ((), ()), step.span)
        made += [_log_density(term, share), *assembly.forward([total])]
        terms.append((term, share))
    return Derived(nodes, out, flat([arg for term, _ in terms for arg in term.args]), made)


def replicates(graph: FlatGraph, slots: Slots, roles: Roles) -> Derived:
    """Each observation drawn again, given the values that its parents have.

    The exact values of a censored statement are a biased few, so it is left out whole.
    """
    limited = slots.mask(*(step.args[0] for step in roles.observed if step.op in INTERVALS))
    steps = [step for step in observations(roles) if not reaches(limited, step.out)]
    nodes = _in_order(graph, [step.out for step in steps])
    place, out = np.full(slots.size, HOLE), slots.new(len(nodes))[:, 0]
    place[nodes] = out
    made = [assembly.sample(replace(step, out=place[step.out])) for step in steps]
    return Derived(nodes, out, flat([each for step in steps for each in step.inputs]), made)


def _in_order(graph: FlatGraph, nodes: Sequence[Ints]) -> Ints:
    """By variable, and column-major within each."""
    every = flat([graph.drawn_slots(name) for name in graph.drawn])
    return every[np.isin(every, flat(nodes))]


def _log_density(term: Term, out: Ints) -> Instruction:
    return assembly.apply(term, "logp", (out, term.weight))


def _check_separable(slots: Slots, roles: Roles) -> None:
    gone = slots.mask(*(step.out for step in roles.censored))
    functions = [step for step in roles.observed if DISTRIBUTIONS[step.op].observes]
    for step in reading(functions, ~slots.fixed):
        if where(step, ~touches(gone, step.args[0])):
            message = (
                f"{mention('loo')} cannot leave out an observed {step.op} of unknown nodes that "
                "have other uses, since given them its probability is 0 or 1"
            )
            fix = f"Compare such models by {mention('evidence')}."
            raise ModelError(step.span.show(message, fix))
