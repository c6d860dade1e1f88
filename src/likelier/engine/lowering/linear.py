"""Fuse chains of sums and products into one `linear` step: offset + a1 * b1 + a2 * b2 + ..."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.engine.graph.ir import Step
from likelier.engine.lowering.slots import Slots
from likelier.engine.lowering.tracing import read_once, touches

# Past this many columns a sum is computed once and read, so that long recursions stay linear.
MAX_COLUMNS = 60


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
