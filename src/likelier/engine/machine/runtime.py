"""What compiled samplers share: tapes, records and each chain's registers.

A tape is `[count, cost, kernel, op, kernel, op, ...]`, all but the first two being addresses. A
sampler is itself a kernel on a tape. Its `op` is a record of numbers and of addresses of tapes and
arrays, which all chains share; whatever belongs to one chain is in that chain's `v`.
"""

from likelier.engine.kernels.abi import Pointer, call, shift
from likelier.engine.kernels.compilable import helper, inline, primitive

# Registers lie just below a chain's first slot. SPENT counts work, in rough nanoseconds, so that
# choices made from it repeat exactly. CULPRIT is the op of the first instruction found invalid.
# STRAINED counts large errors in energy, which come more often than divergences and foretell them.
# WALLED counts trajectories that met the edge of the posterior, and REFUSED short ones not taken.
REGISTERS = 8
SPENT, ADAPTING, REJECTED, CULPRIT, DIVERGED, STRAINED, WALLED, REFUSED = range(-1, -9, -1)
_ITERATION = 10.0  # so that even an empty sweep spends its budget

# The fields of the records of `advance` and `replay`.
SWEEP, MONITOR, MONITOR_RNG, THIN, DONE, TOTAL, BUDGET, KEPT, KEPT_COUNT, OUT = range(10)
TAPE, START, STOP, INPUTS, INPUT_COUNT, GIVEN = range(6)
WANTED, WANTED_COUNT, VALUES, ADJOINTS, TOTALS = range(6, 11)


@primitive
def located(like: Pointer, address: int) -> Pointer:
    """A pointer to an address, of the same type as `like`."""
    raise NotImplementedError("only compiled code can follow an address")


@inline
def follow(record: Pointer, field: int) -> Pointer:
    """The tape, or array of integers, that a field points to."""
    return located(record, record[field])


@helper
def run(tape: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Run a tape, and return the sum of what its kernels return."""
    total = 0.0
    for k in range(2, 2 + 2 * tape[0], 2):
        total += call(tape[k], follow(tape, k + 1), v, g, work, rng)
    v[SPENT] += tape[1]
    return total


@helper
def reject(tape: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> None:
    """Count a proposal at which a tape gave NaN, and note the first instruction to do so."""
    v[REJECTED] += 1.0
    for k in range(2, 2 + 2 * tape[0], 2):
        if v[CULPRIT] != 0.0:
            return
        result = call(tape[k], follow(tape, k + 1), v, g, work, rng)
        if result != result:
            v[CULPRIT] = tape[k + 1]


def play(tape: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    return run(tape, v, g, work, rng)


def clear(runs: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Zero the adjoints in `[count, start, stop, start, stop, ...]`."""
    for k in range(1, 1 + 2 * runs[0], 2):
        for i in range(runs[k], runs[k + 1]):
            g[i] = 0.0
    return 0.0


def advance(job: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Iterate until the job is done or its budget of work is spent.

    Each kept row ends with the count of divergences. Monitors draw from a generator of their own,
    so that what is monitored never changes the chain.
    """
    kept, count, thin = follow(job, KEPT), job[KEPT_COUNT], job[THIN]
    limit = v[SPENT] + job[BUDGET]
    while job[DONE] < job[TOTAL] and v[SPENT] < limit:
        run(follow(job, SWEEP), v, g, work, rng)
        job[DONE] += 1
        v[SPENT] += _ITERATION
        if job[OUT] != 0 and job[DONE] % thin == 0:
            run(follow(job, MONITOR), v, g, work, located(rng, job[MONITOR_RNG]))
            row = shift(located(v, job[OUT]), (job[DONE] // thin - 1) * (count + 1))
            for i in range(count):
                row[i] = v[kept[i]]
            row[count] = v[DIVERGED]
    return 0.0


def replay(job: Pointer, v: Pointer, g: Pointer, work: Pointer, rng: Pointer) -> float:
    """Run a tape at each of many points, and keep its total and some values and adjoints."""
    inputs, wanted, given = follow(job, INPUTS), follow(job, WANTED), located(v, job[GIVEN])
    values, adjoints = located(v, job[VALUES]), located(v, job[ADJOINTS])
    for point in range(job[START], job[STOP]):
        for i in range(job[INPUT_COUNT]):
            v[inputs[i]] = given[point * job[INPUT_COUNT] + i]
        located(v, job[TOTALS])[point] = run(follow(job, TAPE), v, g, work, rng)
        for i in range(job[WANTED_COUNT]):
            values[point * job[WANTED_COUNT] + i] = v[wanted[i]]
            adjoints[point * job[WANTED_COUNT] + i] = g[wanted[i]]
    return 0.0
