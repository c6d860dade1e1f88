"""The log density and gradient of terms in which a discrete node has been summed out."""

from likelier.engine.kernels.abi import Pointer, shift
from likelier.engine.kernels.special import NAN, exp, log
from likelier.engine.machine.runtime import follow, located, run

# The tape DENSITIES writes ROWS slots from FIRST_ROW on. Each row belongs to one of CELLS: a state
# of a lane, numbered state * LANES + lane. SCORES reads its weights from FIRST_WEIGHT on.
LANES, STATES, COUNTS, DENSITIES, SCORES, ROWS, FIRST_ROW, CELLS, FIRST_WEIGHT, WEIGHTS = range(10)

_INF = float("inf")


def score(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """The gradient is that of each state's terms, weighted by the state's probability."""
    lanes, size, cells = op[LANES], op[LANES] * op[STATES], follow(op, CELLS)
    top, sums, rest = shift(work, size), shift(work, size + lanes), shift(work, size + 2 * lanes)
    rows, counts = shift(v, op[FIRST_ROW]), located(v, op[COUNTS])
    unsound = not run(follow(op, DENSITIES), v, g, rest, rng) < _INF
    for cell in range(size):
        work[cell] = 0.0
    for row in range(op[ROWS]):
        work[cells[row]] += rows[row]
    if unsound:
        # An impossible state does not matter, whatever it does to its children.
        for row in range(op[ROWS]):
            if rows[row] == -_INF:
                work[cells[row]] = -_INF
        for cell in range(size):
            if not work[cell] < _INF:
                return NAN

    for lane in range(lanes):
        top[lane], sums[lane] = -_INF, 0.0
    for start in range(0, size, lanes):
        for lane in range(lanes):
            top[lane] = work[start + lane] if work[start + lane] > top[lane] else top[lane]
    for start in range(0, size, lanes):
        for lane in range(lanes):
            work[start + lane] = exp(work[start + lane] - top[lane])
            sums[lane] += work[start + lane]
    total = 0.0
    for lane in range(lanes):
        if top[lane] == -_INF:
            return -_INF
        total += counts[lane] * (top[lane] + log(sums[lane]))
    for start in range(0, size, lanes):
        for lane in range(lanes):
            work[start + lane] *= counts[lane] / sums[lane]

    shares, weights = shift(v, op[FIRST_WEIGHT]), located(v, op[WEIGHTS])
    for row in range(op[ROWS]):
        shares[row] = weights[row] * work[cells[row]]
    run(follow(op, SCORES), v, g, rest, rng)
    return total
