"""Words for what goes wrong only once the chains have values."""

from collections.abc import Iterable, Sequence

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.notes import Note
from likelier.engine.graph.faults import show_numbers
from likelier.engine.graph.ir import Graph, Step
from likelier.engine.graph.names import label
from likelier.engine.kernels.catalogue import DISTRIBUTIONS
from likelier.engine.lowering.terms import LINKED, Term
from likelier.results.numbers import plural

_INVERSE_LINK = {fused: link for link, (fused, _) in LINKED.items()}


def impossible_start(graph: Graph, values: Floats, term: Term, has_inits: bool) -> str:
    """Why no start could be found, from one row of a term whose density is 0 or undefined."""

    def shown(slots: Ints) -> str:
        numbers = show_numbers(values[slots])
        name = label(graph, slots[0]) if len(slots) == 1 and slots[0] < len(graph.values) else ""
        return f"{name} = {numbers}" if name else numbers

    arguments = [shown(arg[0]) for arg in term.args]
    op = term.op.removeprefix("mass.").partition("_")[0]
    if term.op in _INVERSE_LINK:
        arguments[0] = f"{_INVERSE_LINK[term.op]}({arguments[0]})"
    if term.op == "within":
        problem = f"{shown(term.out[0])} is not between {' and '.join(arguments)}"
    elif term.op.startswith("mass."):
        limits = " and ".join(arguments[-2:])
        problem = f"{op}({', '.join(arguments[:-2])}) gives no probability between {limits}"
    else:
        problem = f"{shown(term.out[0])} cannot come from {op}({', '.join(arguments)})"
        problem += _broken_rule(values, term)
    source = "the initial values" if has_inits else "any starting values that were tried"
    fix = "Check the data against the model, " + (
        "and correct --inits or leave this node's parents out of it."
        if has_inits
        else "or give values under which the data are possible with --inits."
    )
    return term.span.show(f"the model is impossible under {source}: {problem}", fix)


def _broken_rule(values: Floats, term: Term) -> str:
    if any(np.isnan(values[arg]).any() for arg in term.args):
        return ", because a function's argument is out of range"
    if term.op not in DISTRIBUTIONS or DISTRIBUTIONS[term.op].variadic:
        return ""
    family = DISTRIBUTIONS[term.op]
    shapes = (family.shape(*term.shapes), *term.shapes)
    given = zip(("x", *family.parameters), term.inputs, shapes, strict=True)
    batches = {name: values[arg[0]].reshape(shape, order="F")[None] for name, arg, shape in given}
    broken = (check for check in family.checks if not check.holds(batches).all())
    return next((f": {check.requirement}" for check in broken), "")


def unused_inits(names: Iterable[str]) -> list[Note]:
    listed = ", ".join(dict.fromkeys(names))
    return (
        [Note("unused-inits", f"These initial values were not used: {listed}.")] if listed else []
    )


def rejections(count: int, culprits: Sequence[Step]) -> Note:
    """Rejecting these proposals cuts the prior short, which the author may not have meant."""
    lines = sorted({step.span.line for step in culprits})
    place = f" on line {', '.join(map(str, lines))}" if lines else ""
    message = (
        f"{plural(count, 'proposal')} gave a distribution{place} an invalid parameter, such as a "
        "negative precision or a probability above 1. They were rejected, as in JAGS, which in "
        "effect truncates the prior. If that is not intended, constrain the prior or add a link."
    )
    return Note("rejected-proposals", message)
