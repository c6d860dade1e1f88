"""The values of a formula's pieces. A formula can call only the functions listed here.

Polynomials and splines are as R defines them. Each is learnt from the fitted data and then applied
unchanged to new values. A row counts once for every subject in it, so that counts and their
expanded rows give the same basis.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import ModelError
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data.formula.syntax import Expression
from likelier.data.levels import Factor
from likelier.data.table import DataTable

# No data that a formula suits can tell more columns of one curve apart.
MAX_BASIS = 30
# Products and squares of such values still fit in double precision.
LARGEST = 1e50

BASES = ("ns", "bs", "poly")
ELEMENTWISE: dict[str, Callable[[Floats], Floats]] = {
    "I": np.positive,
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "log1p": np.log1p,
    "log2": np.log2,
    "sqrt": np.sqrt,
}
OPERATORS: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "&": np.logical_and,
    "&&": np.logical_and,
    "|": np.logical_or,
    "||": np.logical_or,
}

TermValue = Floats | Factor
"""A column, a basis of several columns, or a factor whose first level is the reference."""


def moments(x: Floats, subjects: Floats) -> tuple[float, float]:
    """Mean and sd (divisor n - 1) over subjects, in two passes so that a large mean cancels."""
    total = subjects.sum()
    mean = float(subjects @ x / total)
    return mean, float(np.sqrt(subjects @ np.square(x - mean) / max(total - 1, 1)))


def quantiles(x: Floats, subjects: Floats, probabilities: Floats) -> Floats:
    """R's default quantiles of x with each value repeated for its subjects."""
    order = np.argsort(x)
    ends = np.cumsum(subjects[order])
    rank = probabilities * (ends[-1] - 1)
    below, above = (x[order[np.searchsorted(ends, f(rank), "right")]] for f in (np.floor, np.ceil))
    return below + rank % 1 * (above - below)


@dataclass(frozen=True)
class Polynomials:
    """Orthonormal polynomials, kept as the coefficients of their three-term recurrence, as R's."""

    centres: tuple[float, ...]
    norms: tuple[float, ...]

    @classmethod
    def learn(cls, x: Floats, subjects: Floats, degree: int) -> "Polynomials":
        basis = cls((), (float(np.sqrt(subjects.sum())),))
        for _ in range(degree):
            centres = (*basis.centres, float(subjects @ (x * basis._all(x)[-1] ** 2)))
            unscaled = cls(centres, (*basis.norms, 1.0))._all(x)[-1]
            basis = cls(centres, (*basis.norms, float(np.sqrt(subjects @ unscaled**2))))
        return basis

    def _all(self, x: Floats) -> list[Floats]:
        columns = [np.zeros_like(x), np.full_like(x, 1 / self.norms[0])]
        for k, centre in enumerate(self.centres):
            raised = (x - centre) * columns[-1] - self.norms[k] * columns[-2]
            columns.append(raised / self.norms[k + 1])
        return columns

    def __call__(self, x: Floats) -> Floats:
        return np.column_stack(self._all(x)[2:])


@dataclass(frozen=True)
class Spline:
    """B-splines without the first, which the intercept stands for.

    A natural spline is cubic, with no curvature at the outer knots and straight beyond them.
    """

    inner: Floats
    low: float
    high: float
    degree: int
    natural: bool

    def __call__(self, x: Floats) -> Floats:
        from scipy.interpolate import BSpline

        order = self.degree + 1
        knots = np.r_[[self.low] * order, self.inner, [self.high] * order]
        basis = BSpline(knots, np.eye(len(knots) - order)[:, 1:], self.degree)
        if not self.natural:
            return basis(x)
        inside = np.clip(x, self.low, self.high)
        columns = basis(inside) + (x - inside)[:, None] * basis(inside, nu=1)
        curvature = basis([self.low, self.high], nu=2)
        return columns @ np.linalg.qr(curvature.T, mode="complete").Q[:, 2:]


@dataclass(frozen=True)
class TermEvaluator:
    """Evaluates pieces of a formula on a table.

    What is learnt from the fitted data (levels, means, knots) goes in `memory`, and an evaluator
    of new rows that is given that memory encodes them the same way.
    """

    table: DataTable
    subjects: Floats
    memory: dict[tuple[str, str], Any] = field(default_factory=dict)
    controls: dict[str, str] = field(default_factory=dict)
    """By column, the reference level to use where the formula names none."""
    given: Mapping[str, Floats] = field(default_factory=dict)
    """Values to use in place of the table's, by the name of a column or the text of a piece."""

    def value(self, node: Expression) -> TermValue:
        if node.kind == "name":
            if not self._learnt("numeric", node, lambda: self._is_quantity(node.value)):
                return self._factor(node, node)
            values, faults = self.table[node.value].numbers
            if np.isnan(values[list(faults)]).any():  # cells that are no numbers at all
                remedy = f"Correct these cells or, if the column holds codes, write C({node.text})."
                raise self.table.error(faults, node.value, remedy)
        if node.kind == "call" and node.value in TRANSFORMS:
            method, keywords = TRANSFORMS[node.value]
            return method(self, node, **_arguments(node, keywords))
        return self.numbers(node)

    @np.errstate(all="ignore")
    def unchecked(self, node: Expression) -> Floats:
        """`numbers`, but NaN or infinite in the rows where that would stop."""
        return np.broadcast_to(self._compute(node), len(self.table))

    def numbers(self, node: Expression) -> Floats:
        values = self.unchecked(node)
        if not -LARGEST < values.min() <= values.max() < LARGEST:
            rows = np.flatnonzero(~(np.abs(values) < LARGEST))
            raise self.table.error(
                dict.fromkeys(rows.tolist(), f"{node.text} is undefined or too large"),
                remedy="Correct these rows, or use another transform.",
            )
        return values

    def levels(self, node: Expression) -> Factor:
        """Any piece as a factor, with the levels that these rows hold."""
        if node.kind == "name":
            return self.table.factor(node.value)
        if node.calls("C", "factor", "as.factor"):
            return self.levels(_arguments(node, ("ref",))["x"])
        value = self.value(node)
        if isinstance(value, Factor):
            return value
        distinct, codes = np.unique(self.numbers(node), return_inverse=True)
        return self._made(node, codes, (f"{number:.15g}" for number in distinct))

    def _is_quantity(self, name: str) -> bool:
        """Numbered arms are levels, so that each odds ratio is against the control."""
        column = self.table[name]
        if column.holds_dates:
            raise ModelError(
                f"{name} holds dates. Give it as a number, such as of days, "
                f"or write C({name}) for a level for each."
            )
        control = self.controls.get(self.table.find(name))
        if control is None or not column.is_numeric:
            return column.is_numeric
        return control == "0" and self.table.factor(name).levels == ("0", "1")

    def _made(self, node: Expression, codes: Ints, labels: Iterable[str]) -> Factor:
        levels = tuple(labels)
        return Factor(codes, levels, levels, f"{self.table.source}: {node.text}")

    def _compute(self, node: Expression) -> Any:
        if node.kind == "name":
            name = self.table.find(node.value)
            return self.given[name] if name in self.given else self.table.numbers(name)
        if node.text in self.given:
            return self.given[node.text]
        if node.kind == "constant" and isinstance(node.value, float):
            return node.value
        if node.kind == "parentheses":
            return self._compute(node.children[0])
        if node.kind == "negation":
            return -self._compute(node.children[0])
        if node.kind == "denial":
            return np.asarray(self._compute(node.children[0]) == 0, float)
        if node.kind == "grouped":
            return np.asarray(np.logical_or(*map(self._compute, node.children)), float)
        if node.kind == "operation" and ":" not in node.value:
            return self._operate(node)
        if node.kind == "call":
            return self._call(node)
        raise ModelError(f"{node.text} is not a number, and cannot be used in arithmetic.")

    def _operate(self, node: Expression) -> Any:
        first, last = node.children[0], node.children[-1]
        if node.value in (("==",), ("!=",)) and last.kind == "constant" and last.text[0] == "'":
            factor = self.levels(first)
            level = self._learnt("level", node, lambda: factor.levels[factor.code_of(last.value)])
            equal = factor.codes == factor.search(level)
            return np.asarray(equal if node.value == ("==",) else ~equal, float)
        result = self._compute(first)
        for sign, operand in zip(node.value, node.children[1:], strict=True):
            result = np.asarray(OPERATORS[sign](result, self._compute(operand)), float)
        return result

    def _call(self, node: Expression) -> Any:
        if node.value in ELEMENTWISE:
            return ELEMENTWISE[node.value](self._compute(_arguments(node, ())["x"]))
        if node.calls("strata"):
            raise ModelError(
                f"Leave {node.text} out of the formula, and name it with {mention('matched')}."
            )
        if node.value not in TRANSFORMS:
            raise ModelError(
                f"A formula cannot call {node.value}(). It can call "
                f"{', '.join(sorted([*ELEMENTWISE, *TRANSFORMS, 'offset'], key=str.lower))}; "
                "compute anything else as a column of the data."
            )
        value = self.value(node)
        if isinstance(value, Factor) or value.ndim > 1:
            raise ModelError(f"{node.text} makes several columns, so it must be a term of its own.")
        return value

    def _learnt(self, what: str, node: Expression, learn: Callable[[], Any]) -> Any:
        if (what, node.text) not in self.memory:
            self.memory[what, node.text] = learn()
        return self.memory[what, node.text]

    def _factor(self, node: Expression, x: Expression, ref: Expression | None = None) -> Factor:
        control = self.controls.get(self.table.find(x.value)) if x.kind == "name" else None
        return self._recoded(node, self.levels(x), control if ref is None else _label(ref))

    def _recoded(self, node: Expression, found: Factor, reference: str | None = None) -> Factor:
        """The factor under the levels of the fitted data, with the reference first."""

        def learn() -> Factor:
            order = list(range(len(found.levels)))
            if reference is not None:
                order.insert(0, order.pop(found.code_of(reference)))
            levels, values = (
                tuple(names[k] for k in order) for names in (found.levels, found.values)
            )
            return replace(found, codes=np.zeros(0, int), levels=levels, values=values)

        known = self._learnt("levels", node, learn)
        codes = codes_under(known, found)
        if (unseen := np.flatnonzero(codes < 0)).size:
            raise self.table.error(
                {int(i): f"{node.text} is '{found.levels[found.codes[i]]}'" for i in unseen},
                remedy=f"The model knows only the levels {listed(known.levels)}.",
            )
        return replace(known, codes=codes)

    def _cut(self, node: Expression, x: Expression, breaks: Expression | None = None) -> Factor:
        """Bands closed on the left, and open-ended beyond the first and last break."""
        # R takes a lone number for how many bands there are.
        given = breaks.children if breaks is not None and breaks.calls("c") else ()
        finite = [edge for edge in given if edge.text not in ("Inf", "-Inf")]
        if breaks is None or not finite:
            raise ModelError(f"{node.text} needs its breaks in c(...), as in cut(age, c(40, 60)).")
        edges = np.unique(_constants(replace(breaks, children=tuple(finite))))
        texts = [f"{edge:.15g}" for edge in edges]
        inner = (f"{low} to <{high}" for low, high in pairwise(texts))
        labels = [f"<{texts[0]}", *inner, f">={texts[-1]}"]
        bands, codes = np.unique(np.digitize(self.numbers(x), edges), return_inverse=True)
        return self._recoded(node, self._made(node, codes, (labels[band] for band in bands)))

    def _scale(self, node: Expression, x: Expression) -> Floats:
        values = self.numbers(x)
        mean, sd = self._learnt("moments", node, lambda: moments(values, self.subjects))
        return (values - mean) / (1.0 if node.calls("center") or sd == 0 else sd)

    def _poly(
        self,
        node: Expression,
        x: Expression,
        degree: Expression | None = None,
        raw: Expression | None = None,
    ) -> Floats:
        values, count = self.numbers(x), _whole(degree, 1)
        if raw is not None and _is_true(raw):
            return values[:, None] ** np.arange(1, count + 1)

        def learn() -> Polynomials:
            _require_distinct(node, values[self.subjects > 0], count)
            return Polynomials.learn(values, self.subjects, count)

        return self._learnt("basis", node, learn)(values)

    def _spline(
        self,
        node: Expression,
        x: Expression,
        df: Expression | None = None,
        knots: Expression | None = None,
        degree: Expression | None = None,
    ) -> Floats:
        values, natural, power = self.numbers(x), node.calls("ns"), _whole(degree, 3)

        def learn() -> Spline:
            least = 1 if natural else power
            low, high = float(values.min()), float(values.max())
            count = _whole(df, least) - least
            if count < 0:
                raise ModelError(f"{node.text} needs df of at least {least}.")
            if knots is None:
                inner = quantiles(values, self.subjects, np.arange(1, count + 1) / (count + 1))
            else:
                inner = np.sort(_constants(knots))
            if not (np.diff(np.r_[low, inner, high]) > 0).all():
                raise ModelError(
                    f"The knots of {node.text} must differ and lie strictly between {low:g} and "
                    f"{high:g}. Lower df, or place them yourself with knots=c(...)."
                )
            return Spline(inner, low, high, power, natural)

        return self._learnt("basis", node, learn)(values)


# Each function with the names of its arguments after the first.
TRANSFORMS: dict[str, tuple[Callable[..., TermValue], tuple[str, ...]]] = {
    "C": (TermEvaluator._factor, ("ref",)),
    "as.factor": (TermEvaluator._factor, ()),
    "factor": (TermEvaluator._factor, ("ref",)),
    "relevel": (TermEvaluator._factor, ("ref",)),
    "cut": (TermEvaluator._cut, ("breaks",)),
    "center": (TermEvaluator._scale, ()),
    "scale": (TermEvaluator._scale, ()),
    "poly": (TermEvaluator._poly, ("degree", "raw")),
    "bs": (TermEvaluator._spline, ("df", "knots", "degree")),
    "ns": (TermEvaluator._spline, ("df", "knots")),
}


def codes_under(known: Factor, found: Factor) -> Ints:
    """Each row's level of `found` as a code of `known`; -1 where that has no such level."""
    position = {level: code for code, level in enumerate(known.levels)}
    codes = [position[x] if x in position else known.search(x) for x in found.levels]
    return np.array([-1 if code is None else code for code in codes])[found.codes]


def _arguments(call: Expression, keywords: tuple[str, ...]) -> dict[str, Expression]:
    names = ("x", *keywords)
    named = {c.value: c.children[0] for c in call.children if c.kind == "keyword"}
    unnamed = [child for child in call.children if child.kind != "keyword"]
    given = dict(zip((name for name in names if name not in named), unnamed, strict=False)) | named
    if "x" not in given or len(given) < len(call.children) or not set(given) <= set(names):
        usage = ", ".join(["x", *(f"{keyword}=..." for keyword in keywords)])
        raise ModelError(f"{call.text} has the wrong arguments. Write {call.value}({usage}).")
    return given


def argument_of(call: Expression) -> Expression:
    """What a transform is applied to."""
    return _arguments(call, TRANSFORMS[call.value][1])["x"]


def multiplicands(piece: Expression) -> list[Expression]:
    """The pieces whose product this is, up to a constant: a and b for I(a*b/10) and I(a & b)."""
    if piece.kind == "parentheses" or (piece.calls("I") and len(piece.children) == 1):
        return multiplicands(piece.children[0])
    if piece.kind == "operation" and all(
        sign in ("*", "&", "&&") or (sign == "/" and not any(operand.names()))
        for sign, operand in zip(piece.value, piece.children[1:], strict=True)
    ):
        return [each for child in piece.children for each in multiplicands(child)]
    return [piece]


def _constants(node: Expression) -> list[float]:
    if node.calls("c") and 0 < len(node.children) <= MAX_BASIS:
        return [number for child in node.children for number in _constants(child)]
    if node.kind == "negation":
        return [-number for number in _constants(node.children[0])]
    if node.kind == "constant" and isinstance(node.value, float) and np.isfinite(node.value):
        return [node.value]
    raise ModelError(f"{node.text} must be a number, or up to {MAX_BASIS} of them in c(...).")


def _is_true(node: Expression) -> bool:
    return node.text == "T" if node.text in ("T", "F") else bool(_constants(node)[0])


def _whole(node: Expression | None, default: int) -> int:
    if node is None:
        return default
    if node.kind != "constant" or node.value not in range(1, MAX_BASIS + 1):
        raise ModelError(f"{node.text} must be a whole number from 1 to {MAX_BASIS}.")
    return int(node.value)


def _label(node: Expression) -> str:
    """The level that `ref` names; patsy's and formulae's Treatment(...) round it is accepted."""
    if node.calls("Treatment") and len(node.children) == 1:
        return _label(node.children[0])
    if node.kind == "keyword":
        return _label(node.children[0])
    return node.value if isinstance(node.value, str) and not node.children else node.text


def _require_distinct(node: Expression, values: Floats, degree: int) -> None:
    if len(np.unique(values)) <= degree:
        raise ModelError(f"{node.text} needs more than {degree} distinct values. Lower the degree.")
