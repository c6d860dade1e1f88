"""The log density and gradient of terms in which a discrete node has been summed out."""

from likelier.engine.kernels.abi import Pointer, shift
from likelier.engine.kernels.special import INF, exp, log
from likelier.engine.machine.runtime import follow, located, reject, run
from likelier.engine.samplers.steps.sites import add_up, rule_out

# The tape DENSITIES writes ROWS slots from FIRST_ROW on. Each row belongs to one of CELLS: a state
# of a site, numbered state * SITES + site. SCORES reads its weights from FIRST_WEIGHT on.
SITES, STATES, COUNTS, DENSITIES, SCORES, ROWS, FIRST_ROW, CELLS, FIRST_WEIGHT, WEIGHTS = range(10)


def score(op: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """The gradient is that of each state's terms, weighted by the state's probability.

    A state that gives an invalid parameter has probability 0, as it would under enumeration.
    """
    sites, size, cells = op[SITES], op[SITES] * op[STATES], follow(op, CELLS)
    top, sums, rest = shift(work, size), shift(work, size + sites), shift(work, size + 2 * sites)
    rows, counts = shift(v, op[FIRST_ROW]), located(v, op[COUNTS])
    densities = follow(op, DENSITIES)
    sound = run(densities, v, g, rest, rng) < INF
    add_up(rows, cells, op[ROWS], work, size)
    if not sound and rule_out(rows, cells, op[ROWS], work, size):
        reject(densities, v, g, rest, rng)

    for site in range(sites):
        top[site], sums[site] = -INF, 0.0
    for start in range(0, size, sites):
        for site in range(sites):
            top[site] = work[start + site] if work[start + site] > top[site] else top[site]
    for start in range(0, size, sites):
        for site in range(sites):
            work[start + site] = exp(work[start + site] - top[site])
            sums[site] += work[start + site]
    total = 0.0
    for site in range(sites):
        if top[site] == -INF:
            return -INF
        total += counts[site] * (top[site] + log(sums[site]))
    for start in range(0, size, sites):
        for site in range(sites):
            work[start + site] *= counts[site] / sums[site]

    shares, weights = shift(v, op[FIRST_WEIGHT]), located(v, op[WEIGHTS])
    for row in range(op[ROWS]):
        shares[row] = weights[row] * work[cells[row]]
    run(follow(op, SCORES), v, g, rest, rng)
    return total
