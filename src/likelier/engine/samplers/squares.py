"""Normal terms that share a precision, as one term in their sum of squares.

A standard deviation with a uniform or half-t prior is not conjugate, so it is sliced. With this
sufficient statistic, its children are read once in an update and not at each trial value.
"""

import numpy as np

from likelier.engine.kernels.compile import compiled
from likelier.engine.lowering.slots import Slots, reaches
from likelier.engine.lowering.system import Blanket
from likelier.engine.lowering.terms import Term
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Instruction
from likelier.engine.samplers.steps import conjugate as kernels

_LEAST_SHARING = 16  # rows for each precision; fewer cost no more than the calls that sum them


def with_squares_summed(slots: Slots, blanket: Blanket) -> tuple[Blanket, list[Instruction]]:
    """The same full conditionals, and the instructions to run before they are read."""
    terms, first = [], []
    for term in blanket.terms:
        if _only_precision_varies(slots, term, blanket):
            term, instructions = _summed(slots, term)
            first += instructions
        terms.append(term)
    varying = slots.mask()
    varying[: len(blanket.varying)] = blanket.varying
    return Blanket(varying, blanket.functions, terms), first


def _only_precision_varies(slots: Slots, term: Term, blanket: Blanket) -> bool:
    return (
        term.op == "dnorm"
        and not (reaches(blanket.varying, term.out) or reaches(blanket.varying, term.args[0]))
        and (slots.fixed[term.weight] & (slots.values[term.weight] > 0)).all()
        and len(term) >= _LEAST_SHARING * len(np.unique(term.args[1]))
    )


def _summed(slots: Slots, term: Term) -> tuple[Term, list[Instruction]]:
    """As a function of the precision, n normals are n / 2 exponentials at their mean square."""
    precisions, group = np.unique(term.args[1][:, 0], return_inverse=True)
    weights = slots.values[term.weight[:, 0]]
    halves = np.bincount(group, weights) / 2
    squares, shares = slots.new(len(halves)), slots.constants((weights / halves[group])[:, None])
    operands = squares[group], shares, term.out, term.args[0]
    instructions = [
        assembly.clear(slots.mask(squares)),
        assembly.instruction(compiled(kernels.tally), operands, kernels.HALF_SQUARE),
        assembly.instruction(compiled(kernels.collect), (squares, slots.constant(0.0), squares), 0),
    ]
    args, weight = (precisions[:, None],), slots.constants(halves[:, None])
    return Term("dexp", squares, args, ((),), term.span, weight=weight), instructions
