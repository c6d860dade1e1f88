"""Walls: where a parameter, such as a risk on the log or identity scale, leaves its range."""

from collections.abc import Iterable, Iterator

from likelier.core.arrays import Ints
from likelier.engine.kernels.compile import compiled
from likelier.engine.lowering.slots import Slots, distinct
from likelier.engine.lowering.terms import Term
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Instruction
from likelier.engine.samplers.steps.walls import push_back


def pushes(slots: Slots, terms: Iterable[Term]) -> list[Instruction]:
    """Instructions that seed the adjoints, so that a reverse pass gives a crossed wall's normal."""
    pairs = (pair for term in terms for pair in _inequalities(slots, term))
    return [assembly.instruction(compiled(push_back), pair) for pair in pairs]


def _inequalities(slots: Slots, term: Term) -> Iterator[tuple[Ints, Ints]]:
    """Pairs of a smaller and a larger value. Elsewhere, a trajectory just stops at the wall."""
    first = term.args[0]
    if term.op in ("dbern", "dbin", "dpois", "dexp", "dcat", "dmulti"):
        yield slots.constant(0.0), distinct(first).reshape(-1, 1)
    if term.op in ("dbern", "dbin"):
        yield first, slots.constant(1.0)
    if term.op in ("dunif", "within"):
        yield first, term.out
        yield term.out, term.args[1]
