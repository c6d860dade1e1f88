"""Turn steps and terms into instructions."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from likelier.core.arrays import Bools, Ints
from likelier.engine.graph.ir import Step
from likelier.engine.kernels import abi, table
from likelier.engine.kernels.compile import compiled
from likelier.engine.lowering.recurrences import FusedRecurrence
from likelier.engine.lowering.slots import Slots, reaches
from likelier.engine.lowering.system import Blanket
from likelier.engine.lowering.terms import Term
from likelier.engine.machine import runtime
from likelier.engine.machine.tape import Instruction, address_of

# Counted work, in rough nanoseconds: a call, each operand, each slot read, and each row's formula.
_CALL, _OPERAND, _SLOT, _FORMULA, _DRAW = 6.0, 2.0, 0.3, 8.0, 15.0
_CHEAP = {"linear", "select", "sum", "mean", "inprod", "dnorm", "within", "divide", "noncentred"}
_MASS, _FACTORIALS, _SCALAR = 150.0, 50.0, 4.0
_PRODUCTS = 40.0  # of matrices, in an exponential and its gradient
# The inputs (0 is the value) of counts that enter a gamma function, to be redone if they vary.
_FACTORIAL_INPUTS = {"dbin": (0, 2), "dnegbin": (0, 2), "dpois": (0,)}

_PIECE = 20.0  # counted work of each piece in `by_depth`


def instruction(
    kernel: int,
    operands: Sequence[Ints],
    varying: int = abi.ALL,
    formula: float = 0.0,
    step: Step | None = None,
) -> Instruction:
    """`formula` is the work of a row, beyond reading its operands."""
    op = abi.encode(operands, varying)
    width = sum(operand.shape[1] for operand in operands)
    cost = _CALL + _OPERAND * len(operands) + int(op[abi.ROWS]) * (_SLOT * width + formula)
    return Instruction(kernel, op, cost, abi.WORK + 8 * width, step=step)


def apply(
    step: Step,
    role: str,
    leading: Sequence[Ints] = (),
    varying: Bools | None = None,
    kernel: int | None = None,
) -> Instruction:
    """A step in one role. Its operands are `leading`, then `out`, then the arguments."""
    if isinstance(step, FusedRecurrence):
        return Instruction(table.address(step.op, role), step.encoded(), work_of([step]), step=step)
    operands = [*leading, step.out, *step.args]
    bits = abi.ALL
    if varying is not None:
        flagged = (k for k in range(len(leading), len(operands)) if reaches(varying, operands[k]))
        bits = sum({1 << min(k, 62) for k in flagged})
    kernel = kernel or table.address(step.op, role)
    return instruction(kernel, operands, bits, _formula(step, role, varying), step)


def work_of(steps: Iterable[Step]) -> float:
    """Roughly the counted work of running each once, with no instruction made or compiled."""
    return sum(
        _CALL + len(step) * _formula(step, "forward", None) + _SLOT * sum(a.size for a in step.args)
        for step in steps
    )


def _formula(step: Step, role: str, varying: Bools | None) -> float:
    """The counted work of one row."""
    if step.op.startswith("mass."):
        return _MASS
    if step.op in ("mexp", "mstate"):
        return _PRODUCTS * step.args[-1].shape[1] ** 1.5
    if step.op == "recurrence":
        return _SCALAR * step.out.shape[1]
    if step.op == "abundance":
        return _FACTORIALS + step.args[-1].shape[1]
    if role == "draw":
        return _DRAW * step.out.shape[1]
    inputs = _FACTORIAL_INPUTS.get(step.op.partition("_")[0], ())
    if varying is not None and any(reaches(varying, step.inputs[k]) for k in inputs):
        return _FACTORIALS
    return 0.0 if step.op in _CHEAP else _FORMULA * step.out.shape[1]


def in_role(made: Instruction, role: str) -> Instruction:
    """The same operands, given to another kernel of the same operation."""
    assert made.step is not None
    return replace(made, kernel=table.address(made.step.op, role))


def forward(functions: Iterable[Step], varying: Bools | None = None) -> list[Instruction]:
    return [apply(step, "forward", varying=varying) for step in functions]


def reverse(forwards: Sequence[Instruction]) -> list[Instruction]:
    """The reverse pass of instructions made by `forward`. Step-like functions have none."""
    return [
        in_role(each, "reverse")
        for each in reversed(forwards)
        if each.step is not None and table.has(each.step.op, "reverse")
    ]


def score(terms: Iterable[Term], varying: Bools | None) -> list[Instruction]:
    return [apply(term, "score", (term.weight, term.weight), varying) for term in terms]


def log_densities(
    slots: Slots, terms: Sequence[Term], varying: Bools | None = None
) -> tuple[list[Instruction], Ints]:
    """Instructions that write the weighted log density of each row, and the slots they write."""
    out, made, start = slots.new(sum(map(len, terms))), [], 0
    for term in terms:
        made.append(apply(term, "logp", (out[start : start + len(term)], term.weight), varying))
        start += len(term)
    return made, out[:, 0]


def sample(node: Step, role: str = "draw") -> Instruction:
    """Set a node to a `draw` or a `typical` value of its distribution, between any bounds."""
    if node.lower is not None:
        shapes = (*node.shapes, (), ())
        node = Step(f"mass.{node.op}", node.out, node.inputs, shapes, node.span)
    return apply(node, role)


def clear(marked: Bools) -> Instruction:
    """Zero the adjoints of the marked slots."""
    edges = np.flatnonzero(np.diff(marked, prepend=False, append=False))
    op = np.concatenate([[len(edges) // 2], edges], dtype=np.int64)
    return Instruction(compiled(runtime.clear), op, _CALL + 0.1 * np.count_nonzero(marked))


def gradient(blanket: Blanket, forwards: Sequence[Instruction]) -> list[Instruction]:
    """The log density and its gradient, given that `forwards` have been run."""
    return [clear(blanket.varying), *score(blanket.terms, blanket.varying), *reverse(forwards)]


def by_depth(stages: Iterable[tuple[Ints, Sequence[Instruction]]]) -> Instruction:
    """Run instructions a few rows at a time, as a statement that refers to itself needs.

    Each stage is the rising depths of some rows, and instructions over those rows. Shallower rows
    run first, and rows of one depth in the order given. A series has a level for each step, so the
    pieces are made by whole arrays and never one by one.
    """
    made, ops = [], []
    calls: list[Ints] = [np.empty((0, 2), dtype=np.int64)]
    depths: list[Ints] = [np.empty(0, dtype=np.int64)]
    for rising, instructions in stages:
        levels, first_rows, counts = np.unique(rising, return_index=True, return_counts=True)
        for each in instructions:
            op, offsets = _pieces(each.op, first_rows, counts)
            addresses = address_of(op) + op.itemsize * offsets
            calls.append(np.column_stack([np.full(len(levels), each.kernel), addresses]))
            made.append(each)
            ops.append(op)
            depths.append(levels)
    ordered = np.concatenate(calls)[np.argsort(np.concatenate(depths), kind="stable")]
    cost = sum(each.cost for each in made) + _PIECE * len(ordered)
    code = np.concatenate([[len(ordered), 0], ordered.ravel()], dtype=np.int64)
    scratch = max((each.scratch for each in made), default=0)
    return Instruction(compiled(runtime.play), code, cost, scratch, tuple(ops))


def _pieces(op: Ints, first_rows: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """A header for each run of rows, then the whole instruction, into whose slots they point.

    Also returns where the headers begin.
    """
    if len(counts) == 1:
        return op, np.zeros(1, dtype=np.int64)
    size = abi.HEADER + abi.RECORD * op[abi.OPERANDS]
    headers, offsets = np.tile(op[:size], (len(counts), 1)), size * np.arange(len(counts))
    start, stride, first = (
        headers[:, abi.HEADER + field :: abi.RECORD] for field in (abi.START, abi.STRIDE, abi.FIRST)
    )
    skipped = first_rows[:, None] * stride
    headers[:, abi.ROWS] = counts
    start += (headers.size - offsets)[:, None] + skipped
    first += np.where(first >= 0, skipped, 0)
    return np.concatenate([headers.ravel(), op]), offsets
