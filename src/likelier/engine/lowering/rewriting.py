"""Rewrites that leave the density as it was, and make it cheaper.

Chains of sums and products are fused into one `linear` step: offset + a1 * b1 + a2 * b2 + ...
Equal rows are computed once, and equal observations are counted instead of repeated.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from likelier.core.arrays import Floats, Ints
from likelier.engine.graph.buffer import unspread
from likelier.engine.graph.ir import Step
from likelier.engine.lowering.slots import Slots, read_once, repeated, touches
from likelier.engine.lowering.terms import Term

# Past this many columns a sum is computed once and read, so that long recursions stay linear.
MAX_COLUMNS = 60

S = TypeVar("S", bound=Step)
Keys = NDArray[np.uint64]

# Merging scatters slots that were consecutive, so it has to save something.
WORTHWHILE = 0.85
_NAN_BITS = np.uint64(0x7FF8 << 48)


@dataclass(frozen=True)
class _Form:
    """A constant, plus constants times slots, plus products of slots; each array is (rows, 1)."""

    offset: Floats
    scaled: tuple[tuple[Floats, Ints], ...] = ()
    products: tuple[tuple[Ints, Ints], ...] = ()

    def __len__(self) -> int:
        return len(self.scaled) + len(self.products)

    def __add__(self, other: "_Form") -> "_Form":
        offset = self.offset + other.offset
        return _Form(offset, self.scaled + other.scaled, self.products + other.products)

    def take(self, rows: Ints) -> "_Form":
        return _Form(
            self.offset[rows],
            tuple((a[rows], b[rows]) for a, b in self.scaled),
            tuple((a[rows], b[rows]) for a, b in self.products),
        )


def fuse_linear(slots: Slots, functions: Sequence[Step], readers: Sequence[Step]) -> list[Step]:
    """Functions that give `readers` the same values. Some rows may be left with no reader."""
    fuser = _Fuser(slots, [*functions, *readers])
    with np.errstate(all="ignore"):
        forms = [fuser.form(step) for step in functions]
    return [
        step if form is None else _emit(slots, step, form)
        for step, form in zip(functions, forms, strict=True)
        if not touches(fuser.absorbed, step.out).all()
    ]


def pairs(step: Step) -> list[tuple[Ints, Ints]]:
    """The factors of each product in a `linear` step."""
    return list(zip(step.args[1::2], step.args[2::2], strict=True))


class _Fuser:
    def __init__(self, slots: Slots, readers: Sequence[Step]) -> None:
        self.slots = slots
        self.forms: list[_Form] = []
        self.maker = np.full(slots.size, -1, dtype=np.int32)
        self.row = np.zeros(slots.size, dtype=np.int32)
        self.absorbed = slots.mask()
        self.private = read_once(readers, slots.size)

    def form(self, step: Step) -> _Form | None:
        form = self._translate(step.op, step.args)
        if form is not None:
            self.maker[step.out] = len(self.forms)
            self.row[step.out[:, 0]] = np.arange(len(step))
            self.forms.append(form)
        return form

    def _translate(self, op: str, args: tuple[Ints, ...]) -> _Form | None:
        values = self.slots.values
        match op:
            case "add":
                return self._operand(args[0]) + self._operand(args[1])
            case "subtract":
                return self._operand(args[0]) + self._operand(args[1], -1.0)
            case "negate":
                return self._operand(args[0], -1.0)
            case "multiply":
                return self._product(*args)
            case "divide" if self._fixed(args[1]) and values[args[1]].all():
                return self._operand(args[0], 1 / values[args[1]])
            case "inprod" if args[0].shape[1] <= 4 * len(args[0]):
                columns = zip(args[0].T[..., None], args[1].T[..., None], strict=True)
                first, *others = (self._product(a, b) for a, b in columns)
                return sum(others, first)
        return None

    def _fixed(self, operand: Ints) -> bool:
        return np.count_nonzero(self.slots.fixed[operand]) == len(operand)

    def _product(self, a: Ints, b: Ints) -> _Form:
        for constant, other in ((a, b), (b, a)):
            if self._fixed(constant) and np.isfinite(scale := self.slots.values[constant]).all():
                return self._operand(other, scale)
        return _Form(np.zeros(a.shape), products=((a, b),))

    def _operand(self, operand: Ints, scale: Floats | float | None = None) -> _Form:
        """`scale` times an operand, spelt out if that costs no more than reading it."""
        if self._fixed(operand):
            form = _Form(self.slots.values[operand])
        elif (inner := self._spelt_out(operand, scalable=scale is not None)) is not None:
            form = inner
        else:
            form = _Form(np.zeros(operand.shape), ((np.ones(operand.shape), operand),))
        if scale is None:
            return form
        # Zero wins over an infinity, as in JAGS.
        offset = np.where(scale == 0, 0.0, form.offset * scale)
        return _Form(offset, tuple((a * scale, b) for a, b in form.scaled))

    def _spelt_out(self, operand: Ints, scalable: bool) -> _Form | None:
        column = operand[:, 0]
        makers = self.maker[column]
        if makers[0] < 0 or np.count_nonzero(makers != makers[0]):
            return None
        form, private = self.forms[makers[0]], self.private[column]
        if (scalable and form.products) or len(form) > (MAX_COLUMNS if private.all() else 1):
            return None
        self.absorbed[column] = private
        rows = self.row[column]
        in_order = len(rows) == len(form.offset) and (rows == np.arange(len(rows))).all()
        return form if in_order else form.take(rows)


def _emit(slots: Slots, step: Step, form: _Form) -> Step:
    scaled = list(form.scaled)
    plain = (k for k, (scale, _) in enumerate(scaled) if not np.count_nonzero(scale != 1))
    if not np.count_nonzero(form.offset) and (k := next(plain, None)) is not None:
        args = [scaled.pop(k)[1]]
    else:
        args = [slots.constants(form.offset)]
    for scale, operand in scaled:
        args += [slots.constants(scale), operand]
    args += [operand for product in form.products for operand in product]
    return replace(step, op="linear", args=tuple(args), shapes=((),) * len(args))


class Merger:
    """Pass the functions through in order, then whatever reads them."""

    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self._stand_in = np.arange(slots.size)
        self._keys = value_keys(slots)

    def functions(self, steps: Sequence[Step]) -> list[Step]:
        kept = []
        for step in map(self._renamed, steps):
            if step.op == "linear" and len(step.args) == 1:
                self._stand_in[step.out] = step.args[0]
                continue
            # Rows of different depths stay apart, so that depth still orders the steps.
            depths = self._slots.depth[step.out[:, 0]].astype(np.uint64)
            if found := self.groups(step.args, depths):
                first, group = found
                self._stand_in[step.out] = step.out[first[group]]
                step = step.take(first)
            kept.append(self._packed(step))
        return kept

    def factor(self, term: Term) -> Term:
        term = self._renamed(replace(term, out=self._stand_in[term.out]))
        if found := self.groups(term.inputs):
            first, group = found
            weights = np.bincount(group, self._slots.values[term.weight[:, 0]])
            term = replace(
                term.take(first), weight=self._slots.constants(weights[:, None].astype(float))
            )
        return self._packed(term)

    def node(self, term: Term) -> Term:
        return self._packed(self._renamed(term))

    def groups(self, operands: Sequence[Ints], salt: Keys | int = 0) -> tuple[Ints, Ints] | None:
        """The first row of each kind and each row's kind, if enough rows are repeats."""
        rows = len(operands[0])
        if rows == 1:
            return None
        keys = [self._keys[operand] for operand in operands if operand.strides[0]]
        if not keys:
            return np.zeros(1, dtype=np.int64), np.zeros(rows, dtype=np.int64)
        table = keys[0] if len(keys) == 1 else np.hstack(keys)
        hashes = row_hashes(table) + salt
        ordered = np.sort(hashes)
        if np.count_nonzero(ordered[1:] != ordered[:-1]) + 1 > WORTHWHILE * rows:
            return None
        _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
        if (table != table[first[group]]).any():
            return None
        order = np.argsort(first)
        return first[order], np.argsort(order)[group]

    def _renamed(self, step: S) -> S:
        def rename(operand: Ints) -> Ints:
            renamed = self._stand_in[unspread(operand)]
            return renamed if len(renamed) == len(operand) else repeated(renamed, len(operand))

        step = replace(step, args=tuple(map(rename, step.args)))
        if step.lower is None or step.upper is None:
            return step
        return replace(step, lower=rename(step.lower), upper=rename(step.upper))

    def _packed(self, step: S) -> S:
        """Constant arguments laid out afresh where they are scattered, for the kernels' sake."""
        slots = self._slots

        def pack(operand: Ints) -> Ints:
            if not operand.strides[0] or not slots.fixed[operand[0, 0]]:
                return operand
            if (
                operand[-1, -1] - operand[0, 0] == operand.size - 1
                or not slots.fixed[operand].all()
            ):
                return operand
            return slots.constants(slots.values[operand])

        return replace(step, args=tuple(map(pack, step.args))) if len(step) > 1 else step


def value_keys(slots: Slots) -> Keys:
    """Equal keys mean equal values: a constant's bits, or else the slot dressed as a NaN."""
    boxed = np.arange(slots.size, dtype=np.uint64) | _NAN_BITS
    return scrambled(np.where(slots.fixed, slots.values.view(np.uint64), boxed))


def row_hashes(table: Keys) -> Keys:
    return table @ _multipliers(table.shape[1])


def scrambled(keys: Keys) -> Keys:
    """A one-to-one mix of the bits; round numbers differ only in their top few."""
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        keys ^= keys >> np.uint64(31)
        keys *= np.uint64(multiplier)
    return keys ^ (keys >> np.uint64(31))


@lru_cache(maxsize=64)
def _multipliers(count: int) -> Keys:
    return scrambled(np.arange(1, count + 1, dtype=np.uint64)) | np.uint64(1)
