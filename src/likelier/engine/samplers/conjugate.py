"""Exact draws of gamma, beta, Dirichlet and Wishart nodes whose children are conjugate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from likelier.core.arrays import Bools, Ints
from likelier.engine.graph.ir import Step
from likelier.engine.kernels.compile import compiled
from likelier.engine.lowering.slots import Slots, reaches, touches
from likelier.engine.lowering.system import Blanket, System
from likelier.engine.lowering.terms import Term
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Instruction, Update
from likelier.engine.samplers.steps import conjugate as t

# A statistic's kind and its operands: an input of the child (0 is its value), or a number.
Statistic = tuple[int, int | float, int | float]
_ONE, _HALF, _X = (t.VALUE, 1.0, 1.0), (t.VALUE, 0.5, 0.5), (t.VALUE, 0, 0)

# For each family and child: which of the child's inputs is the node, and then what the child adds
# to each parameter of the family.
_CHILDREN: dict[str, dict[str, tuple[int, tuple[Statistic, ...]]]] = {
    "dgamma": {
        "dnorm": (2, (_HALF, (t.HALF_SQUARE, 0, 1))),
        "dlnorm": (2, (_HALF, (t.HALF_LOG_SQUARE, 0, 1))),
        "ddexp": (2, (_ONE, (t.ABSOLUTE, 0, 1))),
        "dpois": (1, (_X, _ONE)),
        "dexp": (1, (_ONE, _X)),
        "dgamma": (2, ((t.VALUE, 1, 1), _X)),
        "dweib": (2, (_ONE, (t.POWER, 0, 1))),
    },
    "dbeta": {
        "dbern": (1, (_X, (t.DIFFERENCE, 1.0, 0))),
        "dbin": (1, (_X, (t.DIFFERENCE, 2, 0))),
        "dnegbin": (1, ((t.VALUE, 2, 2), _X)),
    },
    "ddirch": {"dcat": (1, ((t.CATEGORY, 0, 0),)), "dmulti": (1, ((t.COUNTS, 0, 0),))},
    "dwish": {"dmnorm": (2, ((t.OUTER, 0, 1), _ONE))},
}
_NAMES = {"dgamma": "gamma", "dbeta": "beta", "ddirch": "Dirichlet", "dwish": "Wishart"}


def conjugate(system: System, node: Term) -> Update | None:
    """One update of all a statement's nodes, if each has a full conditional of its own family."""
    prior = _as_family(system.slots, node)
    if prior is None:
        return None
    others = [term for term in system.terms if term is not node]
    blanket = Blanket.of(system.functions, others, system.slots.mask(node.out))
    if any(reaches(blanket.varying, arg) for arg in node.args):
        return None
    if not is_conjugate(system.slots, prior, blanket):
        return None
    return _ConjugateDraw(system.slots, prior, blanket).update()


def _as_family(slots: Slots, node: Term) -> Step | None:
    if node.lower is not None:
        return None
    if node.op in _CHILDREN:
        return Step(node.op, node.out, node.args, node.shapes, node.span)
    one = slots.constant(1.0, len(node))
    if node.op == "dexp":
        return Step("dgamma", node.out, (one, node.args[0]), ((), ()), node.span)
    if node.op == "dunif" and slots.holds(node.args[0], 0) and slots.holds(node.args[1], 1):
        return Step("dbeta", node.out, (one, one), ((), ()), node.span)
    return None


def is_conjugate(slots: Slots, prior: Step, blanket: Blanket) -> bool:
    children, varying = _CHILDREN[prior.op], blanket.varying
    for term in blanket.terms:
        if term.op not in children:
            return False
        position = children[term.op][0]
        if any(reaches(varying, x) for k, x in enumerate(term.inputs) if k != position):
            return False
    for step in blanket.functions:
        selects = step.op == "select" and not reaches(varying, step.args[0])
        if not (selects or (prior.op == "dgamma" and _is_multiple(slots, step, varying))):
            return False
    return prior.out.shape[1] == 1 or _arrives_whole(prior, blanket)


def _is_multiple(slots: Slots, step: Step, varying: Bools) -> bool:
    if step.op == "divide":
        return not reaches(varying, step.args[1])
    if step.op != "linear" or len(step.args) != 3 or not slots.holds(step.args[0], 0):
        return False
    return not (touches(varying, step.args[1]) & touches(varying, step.args[2])).any()


def _arrives_whole(prior: Step, blanket: Blanket) -> bool:
    """Whether every vector or matrix that the children get is one node, complete and in order."""
    width = prior.out.shape[1]
    head, place = (np.full(len(blanket.varying), -1) for _ in range(2))
    for step in (prior, *blanket.functions):
        if step.out.shape[1] != width:
            return False
        head[step.out], place[step.out] = step.out[:, :1], np.arange(width)
    operands = [step.args[1].reshape(-1, width) for step in blanket.functions]
    operands += [term.inputs[_CHILDREN[prior.op][term.op][0]] for term in blanket.terms]
    for operand in operands:
        runs = operand[touches(blanket.varying, operand)]
        if runs.shape[1] != width or (head[runs] != runs[:, :1]).any():
            return False
        if (place[runs] != np.arange(width)).any():
            return False
    return True


@dataclass
class _ConjugateDraw:
    slots: Slots
    prior: Step
    blanket: Blanket

    def update(self) -> Update:
        slots, prior = self.slots, self.prior
        forwards = assembly.forward(self.blanket.functions, self.blanket.varying)
        clear, backwards = assembly.clear(self.blanket.varying), assembly.reverse(forwards)
        # A gamma's shape counts each child once, so any coefficient on the way is divided out.
        scaled = any(step.op != "select" for step in self.blanket.functions)
        setup: list[Instruction] = []
        sweep: list[Instruction] = []
        parameters = [slots.new(*arg.shape) for arg in prior.args]
        for k, (parameter, base) in enumerate(zip(parameters, prior.args, strict=True)):
            relative = scaled and k == 0
            tallies = [self._tally(term, k, relative) for term in self.blanket.terms]
            operands = (parameter, base, prior.out[:, : base.shape[1]])
            collect = assembly.instruction(compiled(t.collect), operands, int(relative))
            constant = not forwards and slots.fixed[base].all() and all(c for _, c in tallies)
            stage = setup if constant else sweep
            stage += [clear, *(tally for tally, _ in tallies), *backwards, collect]
        posterior = Step(prior.op, prior.out, tuple(parameters), prior.shapes, prior.span)
        sweep += [assembly.sample(posterior), *forwards]
        return Update(f"conjugate {_NAMES[prior.op]}", prior.out.ravel(), sweep, setup)

    def _tally(self, child: Term, k: int, relative: bool) -> tuple[Instruction, bool]:
        """What a child adds to parameter k, and whether that never changes."""
        position, statistics = _CHILDREN[self.prior.op][child.op]
        kind, *sources = statistics[k]
        operands: Sequence[Ints] = [
            child.inputs[source] if isinstance(source, int) else self.slots.constant(source)
            for source in sources
        ]
        kernel: Callable[..., float] = t.tally_arrays if kind >= t.CATEGORY else t.tally
        operands = (child.inputs[position], child.weight, *operands)
        made = assembly.instruction(
            compiled(kernel), operands, kind + t.RELATIVE if relative else kind
        )
        return made, all(self.slots.fixed[operand].all() for operand in operands[1:])
