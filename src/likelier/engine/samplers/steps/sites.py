"""The full conditionals of many nodes at once.

Each node is a *site*. No term depends on two of the sites, so one pass over the terms serves all.
"""

from likelier.engine.kernels.abi import Pointer, shift
from likelier.engine.kernels.compilable import helper, inline
from likelier.engine.kernels.special import INF
from likelier.engine.machine.runtime import follow, reject, run

# The fields that the records of all such kernels begin with. FUNCTIONS and TERMS are tapes. TERMS
# writes ROWS slots from FIRST_ROW on; OWNERS has their sites.
SITES, NODES, LOWER, UPPER, FUNCTIONS, TERMS, ROWS, FIRST_ROW, OWNERS = range(9)


@helper
def conditionals(
    op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer, f: Pointer
) -> None:
    """Each site's log full conditional; -inf wherever it is not finite."""
    total = run(follow(op, TERMS), v, g, work, rng)
    if op[SITES] == 1 and abs(total) < INF:
        f[0] = total
        return
    owners, rows = follow(op, OWNERS), shift(v, op[FIRST_ROW])
    add_up(rows, owners, op[ROWS], f, op[SITES])
    if not total < INF:
        for _ in range(rule_out(rows, owners, op[ROWS], f, op[SITES])):
            reject(follow(op, TERMS), v, g, work, rng)


@inline
def add_up(rows: Pointer, owners: Pointer, count: int, sums: Pointer, size: int) -> None:
    """Fill `size` sums from `count` rows."""
    for owner in range(size):
        sums[owner] = 0.0
    for row in range(count):
        sums[owners[row]] += rows[row]


@helper
def rule_out(rows: Pointer, owners: Pointer, count: int, sums: Pointer, size: int) -> int:
    """Make each sum that is not finite -inf, and return how many had an invalid parameter."""
    # A value outside its own support is no surprise, whatever it does to its children.
    for row in range(count):
        if rows[row] == -INF:
            sums[owners[row]] = -INF
    invalid = 0
    for owner in range(size):
        if sums[owner] != sums[owner]:
            invalid += 1
        if not sums[owner] < INF:
            sums[owner] = -INF
    return invalid
