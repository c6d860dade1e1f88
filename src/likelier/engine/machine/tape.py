"""Instructions, tapes of them as the runtime reads them, and the updates that they make up."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from likelier.core.arrays import Ints
from likelier.engine.graph.ir import Step
from likelier.engine.kernels.abi import Kernel
from likelier.engine.kernels.compile import compiled


def address_of(array: np.ndarray) -> int:
    return array.ctypes.data


@dataclass(slots=True, eq=False)
class Instruction:
    """A kernel's address and its `op`, with the work it counts for and the scratch it needs.

    `held` keeps alive whatever `op` points to. `step` is what it computes, for messages.
    """

    kernel: int
    op: np.ndarray
    cost: float
    scratch: int = 0
    held: tuple[object, ...] = ()
    step: Step | None = None


class Tape:
    def __init__(self, instructions: Iterable[Instruction] = ()) -> None:
        self.instructions = list(instructions)
        self.cost = sum(each.cost for each in self.instructions)
        self.scratch = max((each.scratch for each in self.instructions), default=0)
        code = [len(self.instructions), int(self.cost)]
        for each in self.instructions:
            code += [each.kernel, address_of(each.op)]
        self.code = np.array(code, dtype=np.int64)

    def __iter__(self) -> Iterator[Instruction]:
        return iter(self.instructions)

    def step_at(self, address: int) -> Step | None:
        """The step of the instruction whose op is there, on this tape or one nested in it."""
        for each in self.instructions:
            if address_of(each.op) == address:
                return each.step
            for inner in each.held:
                if isinstance(inner, Tape) and (step := inner.step_at(address)):
                    return step
        return None


Field = int | np.integer | np.ndarray | Tape


def record(
    kernel: Kernel, fields: dict[int, Field], cost: float = 0, scratch: int = 0
) -> Instruction:
    """An instruction for a kernel that takes a record. Arrays and tapes are passed by address.

    The kernel keeps the first `scratch` numbers of `work`, and hands the rest to its tapes.
    """
    held = {
        k: np.ascontiguousarray(field) if isinstance(field, np.ndarray) else field
        for k, field in fields.items()
    }
    op = np.array([_entry(held[k]) for k in range(len(held))], dtype=np.int64)
    nested = max((field.scratch for field in held.values() if isinstance(field, Tape)), default=0)
    return Instruction(compiled(kernel), op, cost, scratch + nested, tuple(held.values()))


def _entry(field: Field) -> int:
    if isinstance(field, Tape):
        return address_of(field.code)
    return address_of(field) if isinstance(field, np.ndarray) else int(field)


@dataclass(frozen=True, eq=False)
class Update:
    """Instructions that move some `nodes` (their slots) and leave the posterior unchanged.

    `setup` is run once beforehand.
    """

    name: str
    nodes: Ints
    instructions: Sequence[Instruction]
    setup: Sequence[Instruction] = ()
