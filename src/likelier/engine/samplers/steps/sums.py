"""Log densities added up by owner: a lane, or one state of a lane."""

from likelier.engine.kernels.abi import Pointer
from likelier.engine.kernels.compile import helper, inline
from likelier.engine.kernels.special import INF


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
