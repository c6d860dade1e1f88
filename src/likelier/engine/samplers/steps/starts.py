"""Starting values, part of the way from a typical value to a draw from the prior."""

from likelier.engine.kernels.abi import ROWS, VARYING, Pointer
from likelier.engine.kernels.operands import scalar, slots, width
from likelier.engine.kernels.random import uniform

KEEP = -1.0


def blend(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Operands: node, typical value, draw, and how far to go at most (or KEEP).

    Supports are convex, so every point on the way is possible. VARYING flags a discrete node.
    """
    size, whole = width(op, 0), op[VARYING]
    for row in range(op[ROWS]):
        node, typical, draw = slots(op, 0, row), slots(op, 1, row), slots(op, 2, row)
        reach, distance = scalar(op, 3, row, v), 0.0
        if reach == KEEP:
            continue
        for i in range(size):
            distance += abs(v[draw[i]] - v[typical[i]]) / size
        share = 1.0 if distance <= reach else reach / distance
        if not whole:
            share *= uniform(rng)
        elif size > 1:
            share //= 1.0
        for i in range(size):
            move = share * (v[draw[i]] - v[typical[i]]) if share > 0.0 else 0.0
            v[node[i]] = v[typical[i]] + ((move + 0.5) // 1.0 if whole else move)
    return 0.0
