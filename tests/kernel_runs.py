"""Run one kernel on arrays, for the tests in kernels/.

Compiling every kernel takes minutes, mostly on the same lines in other combinations. So tests run
the machine code of enough kernels to hold every function that kernels are made of, and the rest as
plain Python. With LIKELIER_TEST_COMPILED=1, they run the machine code of all.
"""

import os

import numpy as np

from likelier.engine.kernels import abi, random, table
from likelier.engine.kernels.compilable import reached


def covering_kernels():
    """A greedy set cover. A score comes before its log density, whose gradient is compiled away."""
    parts = {
        key: {getattr(function, "__code__", function) for function in reached(kernel)}
        for key, kernel in sorted(table.KERNELS.items(), key=lambda item: item[0][1] != "score")
    }
    uncovered = set().union(*parts.values())
    while uncovered:
        best = max(parts, key=lambda key: len(parts[key] & uncovered))
        uncovered -= parts[best]
        yield best


COMPILED = set(table.KERNELS if os.environ.get("LIKELIER_TEST_COMPILED") else covering_kernels())


class Run:
    """An instruction over fresh slots. An operand is (rows, width), (rows,) or a number."""

    def __init__(self, *operands, varying=abi.ALL, compiled=None, scatter=False, seed=1):
        blocks = [np.array(operand, dtype=float, ndmin=1) for operand in operands]
        blocks = [block.reshape(len(block), -1) for block in blocks]
        ends = np.cumsum([block.size for block in blocks])
        places = np.random.default_rng(0).permutation(ends[-1]) if scatter else np.arange(ends[-1])
        runs = np.split(places, ends[:-1])
        self.slots = [run.reshape(block.shape) for run, block in zip(runs, blocks, strict=True)]
        self.v, self.g = np.zeros(ends[-1]), np.zeros(ends[-1])
        self.v[places] = np.concatenate([block.ravel() for block in blocks])
        self.op = abi.encode(self.slots, varying)
        self.work = np.full(abi.WORK + 8 * sum(block.shape[1] for block in blocks), np.nan)
        self.generator, self.compiled = random.generator(seed), compiled

    def __call__(self, name, role):
        arguments = self.op, self.v, self.g, self.work, random.pointer(self.generator)
        if (name, role) in COMPILED if self.compiled is None else self.compiled:
            return abi.call(table.address(name, role), *arguments)
        with np.errstate(all="ignore"):
            return table.KERNELS[name, role](*arguments)

    def __getitem__(self, k):
        return self.v[self.slots[k]]

    def differences(self, objective, k):
        """Central differences of `objective()` in each element of operand k."""
        slopes = []
        for slot in self.slots[k].ravel():
            here, step = self.v[slot], 1e-6 * max(abs(self.v[slot]), 0.01)
            self.v[slot] = here + step
            above = objective()
            self.v[slot] = here - step
            slopes.append((above - objective()) / (2 * step))
            self.v[slot] = here
        return np.reshape(slopes, self.slots[k].shape)


def rows_of(operands):
    return max(len(np.atleast_1d(operand)) for operand in operands)


def result(name, *operands, role="forward", width=1, rows=None, **options):
    run = Run(np.zeros((rows or rows_of(operands), width)), *operands, **options)
    run(name, role)
    return run[0] if width > 1 else run[0][:, 0]


def log_density(name, *operands, **options):
    return result(name, 1.0, *operands, role="logp", **options)


def check_score(name, operands, continuous, symmetric=(), **options):
    """The score is the weighted sum of log densities, and its gradient matches differences."""
    rows = rows_of(operands)
    varying = sum(4 << k for k in continuous)
    weights = np.linspace(0.5, 2, rows)
    run = Run(np.zeros(rows), weights, *operands, varying=varying, **options)
    np.testing.assert_allclose(run(name, "score"), run(name, "logp"), rtol=1e-12)
    for k in range(len(operands)):
        gradient = run.g[run.slots[k + 2]]
        if k in symmetric:
            _check_symmetric(run, k + 2, lambda: run(name, "logp"))
        elif k in continuous:
            wanted = run.differences(lambda: run(name, "logp"), k + 2)
            np.testing.assert_allclose(gradient, wanted, rtol=2e-5, atol=2e-6)
        else:
            assert not gradient.any()


def check_reverse(name, operands, continuous, width=1, symmetric=(), **options):
    """Reverse gives the gradient of a weighted sum of the results, plus any log Jacobian."""
    rows = rows_of(operands)
    adjoints = np.random.default_rng(2).normal(size=(rows, width))
    run = Run(adjoints, *operands, varying=sum(2 << k for k in continuous), **options)

    def objective():
        return run(name, "forward") + (adjoints * run[0]).sum()

    assert np.isfinite(objective())
    run.g[run.slots[0]] = adjoints
    run(name, "reverse")
    for k in continuous:
        if k in symmetric:
            _check_symmetric(run, k + 1, objective)
        else:
            wanted = run.differences(objective, k + 1)
            np.testing.assert_allclose(run.g[run.slots[k + 1]], wanted, rtol=2e-5, atol=2e-6)


def _check_symmetric(run, k, objective):
    slots = run.slots[k]
    side = round(slots.shape[1] ** 0.5)
    direction = np.random.default_rng(3).normal(size=(len(slots), side, side))
    step = 1e-6 * (direction + direction.swapaxes(1, 2)).reshape(slots.shape)
    run.v[slots] += step
    above = objective()
    run.v[slots] -= 2 * step
    below = objective()
    run.v[slots] += step
    np.testing.assert_allclose((run.g[slots] * step).sum(), (above - below) / 2, rtol=1e-5)
