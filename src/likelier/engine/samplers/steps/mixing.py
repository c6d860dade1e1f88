"""The log density and gradient of terms in which a discrete node has been summed out."""

from likelier.engine.kernels.abi import Pointer, shift
from likelier.engine.kernels.special import INF, exp, log
from likelier.engine.machine.runtime import follow, located, reject, run
from likelier.engine.samplers.steps.sums import add_up, rule_out

# The tape DENSITIES writes ROWS slots from FIRST_ROW on. Each row belongs to one of CELLS: a state
# of a lane, numbered state * LANES + lane. SCORES reads its weights from FIRST_WEIGHT on.
LANES, STATES, COUNTS, DENSITIES, SCORES, ROWS, FIRST_ROW, CELLS, FIRST_WEIGHT, WEIGHTS = range(10)


def score(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """The gradient is that of each state's terms, weighted by the state's probability.

    A state that gives an invalid parameter has probability 0, as it would under enumeration.
    """
    lanes, size, cells = op[LANES], op[LANES] * op[STATES], follow(op, CELLS)
    top, sums, rest = shift(work, size), shift(work, size + lanes), shift(work, size + 2 * lanes)
    rows, counts = shift(v, op[FIRST_ROW]), located(v, op[COUNTS])
    densities = follow(op, DENSITIES)
    sound = run(densities, v, g, rest, rng) < INF
    add_up(rows, cells, op[ROWS], work, size)
    if not sound and rule_out(rows, cells, op[ROWS], work, size):
        reject(densities, v, g, rest, rng)

    for lane in range(lanes):
        top[lane], sums[lane] = -INF, 0.0
    for start in range(0, size, lanes):
        for lane in range(lanes):
            top[lane] = work[start + lane] if work[start + lane] > top[lane] else top[lane]
    for start in range(0, size, lanes):
        for lane in range(lanes):
            work[start + lane] = exp(work[start + lane] - top[lane])
            sums[lane] += work[start + lane]
    total = 0.0
    for lane in range(lanes):
        if top[lane] == -INF:
            return -INF
        total += counts[lane] * (top[lane] + log(sums[lane]))
    for start in range(0, size, lanes):
        for lane in range(lanes):
            work[start + lane] *= counts[lane] / sums[lane]

    shares, weights = shift(v, op[FIRST_WEIGHT]), located(v, op[WEIGHTS])
    for row in range(op[ROWS]):
        shares[row] = weights[row] * work[cells[row]]
    run(follow(op, SCORES), v, g, rest, rng)
    return total
