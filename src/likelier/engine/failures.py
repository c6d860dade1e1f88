"""What goes wrong only once the chains have values: impossible starts, rejections and stalls."""

from collections.abc import Iterable, Sequence

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import listed, plural
from likelier.engine.graph.faults import show_numbers
from likelier.engine.graph.ir import FlatGraph, Step
from likelier.engine.graph.names import label, resolve, variable_of
from likelier.engine.kernels.catalogue import DISTRIBUTIONS
from likelier.engine.lowering.slots import upstream
from likelier.engine.lowering.system import System, flat
from likelier.engine.lowering.terms import INVERSE_LINK_OF, Term
from likelier.engine.machine import assembly
from likelier.engine.machine.chains import Chain
from likelier.engine.machine.tape import Tape
from likelier.engine.samplers.domains import family, width_arguments

# A precision this large is within sight of the end of floating point, at 1e308.
_EXTREME = 1e300


def impossible_start(graph: FlatGraph, values: Floats, term: Term, has_inits: bool) -> str:
    """Why no start could be found, from one row of a term whose density is 0 or undefined."""

    def shown(slots: Ints) -> str:
        numbers = show_numbers(values[slots])
        name = label(graph, slots[0]) if len(slots) == 1 and slots[0] < len(graph.values) else ""
        return f"{name} = {numbers}" if name else numbers

    arguments = [shown(arg[0]) for arg in term.args]
    op = term.op.removeprefix("mass.").partition("_")[0]
    if term.op in INVERSE_LINK_OF:
        arguments[0] = f"{INVERSE_LINK_OF[term.op]}({arguments[0]})"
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
        f"and correct {mention('inits')} or leave this node's parents out of it."
        if has_inits
        else f"or give values under which the data are possible with {mention('inits')}."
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


def undefined_because(graph: FlatGraph, name: str) -> str:
    """A clause that says where a monitored node that is sometimes NaN comes from."""
    if variable_of(name) in graph.variables:
        slot = resolve(graph, name)[1][0]
        for step in (step for step in (*graph.densities, *graph.functions) if slot in step.out):
            fault = "a parameter was invalid, such as a negative precision"
            if step in graph.functions:
                fault = "an argument was out of range, as in log(-1) or 0/0"
            return f". {name} comes from {step.span.text} on line {step.span.line}, where {fault}"
    return ""


def unused_inits(names: Iterable[str]) -> list[Note]:
    unused = ", ".join(dict.fromkeys(names))
    message = f"These initial values were not used: {unused}."
    return [Note("unused-inits", message)] if unused else []


def centred_effects(names: Sequence[str]) -> list[Note]:
    message = (
        f"NUTS alone moved {listed(names)}, which it cannot non-centre, so it may have missed the "
        f"smallest values of their spread. Check that tail with {mention('method', 'gibbs')}."
    )
    return [Note("centred-effects", message)] if names else []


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


class Stalls:
    """Watches every continuous node of chains that have just been started, monitored or not.

    `certain` are the nodes whose prior is a point.
    """

    def __init__(self, system: System, chains: Sequence[Chain], certain: Ints) -> None:
        self._system, self._chains = system, chains
        continuous = [node for node in system.nodes if not family(node).discrete]
        self._nodes = np.setdiff1d(flat([node.out for node in continuous]), certain)
        self._starts = self.state()
        slots = system.slots
        widths = slots.mask(*(width for node in continuous for width in width_arguments(node)))
        self._widths = np.flatnonzero(widths & ~slots.fixed)
        variances = slots.mask(*(n.args[1][:, :1] for n in continuous if n.op == "dmnorm.vcov"))
        self._is_variance = variances[self._widths]
        self._computing = Tape(assembly.forward(upstream(system.functions, widths)))

    def state(self) -> Floats:
        return np.array([chain.v[self._nodes] for chain in self._chains])

    def stuck(self, before: Floats, idle: Ints) -> Ints:
        """The nodes that no chain has moved from the state `before`, other than the `idle`.

        A posterior can be a point, to floating point's eye. It shows as a value that several
        chains have each arrived at, or for one chain, as the edge of a risk's range.
        """
        now = self.state()
        arrived = (now != self._starts).all(axis=0)
        on_edge = (np.abs(now[0]) < 1 / _EXTREME) | np.isclose(now[0], 1, rtol=1e-15, atol=0)
        point = (now == now[0]).all(axis=0) & arrived & (on_edge | (len(now) > 1))
        return np.setdiff1d(self._nodes[(now == before).all(axis=0) & ~point], idle)

    def sunk(self) -> Ints:
        """The nodes behind any spread of effects that has all but underflowed in some chain."""
        if not len(self._widths):
            return self._widths
        inputs, points = flat([]), np.empty((1, 0))
        found = [c.replay(self._computing, inputs, points, self._widths) for c in self._chains]
        sizes = np.abs(np.vstack([each.values for each in found]))
        extreme = np.where(self._is_variance, sizes < 1 / _EXTREME, sizes > _EXTREME)
        behind = self._system.slots.mask(self._widths[extreme.any(axis=0), None])
        upstream(self._system.functions, behind)
        return self._nodes[behind[self._nodes]]
