"""One stage of a sweep."""

from collections.abc import Sequence
from dataclasses import dataclass

from likelier.core.arrays import Ints
from likelier.engine.machine.tape import Instruction


@dataclass(frozen=True, eq=False)
class Update:
    """Instructions that move some `nodes` (their slots) and leave the posterior unchanged.

    `setup` is run once beforehand.
    """

    name: str
    nodes: Ints
    instructions: Sequence[Instruction]
    setup: Sequence[Instruction] = ()
