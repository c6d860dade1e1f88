"""Every kernel, by operation and role (see abi.py)."""

from functools import cache

from likelier.engine.kernels import bijections, elementwise, linear
from likelier.engine.kernels.abi import Kernel
from likelier.engine.kernels.arrays import categories, gaussian, matrices, reductions
from likelier.engine.kernels.compile import compiled
from likelier.engine.kernels.scalars import counts, links, noncentral, positive, real

_MODULES = (
    *(elementwise, linear, bijections),
    *(real, positive, counts, noncentral, links),
    *(categories, gaussian, reductions, matrices),
)

KERNELS: dict[tuple[str, str], Kernel] = {
    (op, role): kernel
    for module in _MODULES
    for op, roles in module.KERNELS.items()
    for role, kernel in roles.items()
}


def has(op: str, role: str) -> bool:
    return (op, role) in KERNELS


@cache
def address(op: str, role: str) -> int:
    """Where a kernel's machine code is, once it has been loaded or compiled."""
    return compiled(KERNELS[op, role], f"{op}-{role}")
