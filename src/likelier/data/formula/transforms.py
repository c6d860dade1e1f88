"""The values of a formula's pieces. A formula can call only the functions listed here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from itertools import pairwise
from typing import Any

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import ModelError
from likelier.data.cells import listed
from likelier.data.formula.bases import Polynomials, Spline, moments, quantiles
from likelier.data.formula.syntax import Node
from likelier.data.levels import Factor
from likelier.data.table import Table

MAX_BASIS = 30
LARGEST = 1e50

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

Value = Floats | Factor
"""A column, a basis of several columns, or a factor whose first level is the reference."""


@dataclass(frozen=True)
class Evaluator:
    """Evaluates pieces of a formula on a table.

    What is learnt from the fitted data (levels, means, knots) goes in `memory`, and an evaluator
    of new rows that is given that memory encodes them the same way.
    """

    table: Table
    subjects: Floats
    memory: dict[tuple[str, str], Any] = field(default_factory=dict)
    controls: dict[str, str] = field(default_factory=dict)
    """By column, the reference level to use where the formula names none."""

    def value(self, node: Node) -> Value:
        if node.kind == "name":
            if not self._learnt("numeric", node, lambda: self._is_quantity(node.value)):
                return self._factor(node, node)
            if faults := self.table[node.value].numbers.faults:
                remedy = f"Correct these cells or, if the column holds codes, write C({node.text})."
                raise self.table.error(faults, node.value, remedy)
        if node.kind == "call" and node.value in TRANSFORMS:
            method, keywords = TRANSFORMS[node.value]
            return method(self, node, **_arguments(node, keywords))
        return self.numbers(node)

    def numbers(self, node: Node) -> Floats:
        with np.errstate(all="ignore"):
            values = np.broadcast_to(self._compute(node), len(self.table))
        if not -LARGEST < values.min() <= values.max() < LARGEST:
            rows = np.flatnonzero(~(np.abs(values) < LARGEST))
            raise self.table.error(
                dict.fromkeys(rows.tolist(), f"{node.text} is undefined or too large"),
                remedy="Correct these rows, or use another transform.",
            )
        return values

    def levels(self, node: Node) -> Factor:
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
        if isinstance(column.cell(0), date | timedelta):
            raise ModelError(
                f"{name} holds dates or times. Give it as a number, such as of days, "
                f"or write C({name}) for a level for each."
            )
        control = self.controls.get(self.table.find(name))
        if control is None or not column.is_numeric:
            return column.is_numeric
        return control == "0" and self.table.factor(name).levels == ("0", "1")

    def _made(self, node: Node, codes: Ints, labels: Iterable[str]) -> Factor:
        levels = tuple(labels)
        return Factor(codes, levels, levels, f"{self.table.source}: {node.text}")

    def _compute(self, node: Node) -> Any:
        if node.kind == "name":
            return self.table.numbers(node.value)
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

    def _operate(self, node: Node) -> Any:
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

    def _call(self, node: Node) -> Any:
        if node.value in ELEMENTWISE:
            return ELEMENTWISE[node.value](self._compute(_arguments(node, ())["x"]))
        if node.calls("strata"):
            raise ModelError(f"Leave {node.text} out of the formula, and name it with --matched.")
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

    def _learnt(self, what: str, node: Node, learn: Callable[[], Any]) -> Any:
        if (what, node.text) not in self.memory:
            self.memory[what, node.text] = learn()
        return self.memory[what, node.text]

    def _factor(self, node: Node, x: Node, ref: Node | None = None) -> Factor:
        control = self.controls.get(self.table.find(x.value)) if x.kind == "name" else None
        return self._recoded(node, self.levels(x), control if ref is None else _label(ref))

    def _recoded(self, node: Node, found: Factor, reference: str | None = None) -> Factor:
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

    def _cut(self, node: Node, x: Node, breaks: Node | None = None) -> Factor:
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

    def _scale(self, node: Node, x: Node) -> Floats:
        values = self.numbers(x)
        mean, sd = self._learnt("moments", node, lambda: moments(values, self.subjects))
        return (values - mean) / (1.0 if node.calls("center") or sd == 0 else sd)

    def _poly(
        self, node: Node, x: Node, degree: Node | None = None, raw: Node | None = None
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
        node: Node,
        x: Node,
        df: Node | None = None,
        knots: Node | None = None,
        degree: Node | None = None,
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
TRANSFORMS: dict[str, tuple[Callable[..., Value], tuple[str, ...]]] = {
    "C": (Evaluator._factor, ("ref",)),
    "as.factor": (Evaluator._factor, ()),
    "factor": (Evaluator._factor, ("ref",)),
    "relevel": (Evaluator._factor, ("ref",)),
    "cut": (Evaluator._cut, ("breaks",)),
    "center": (Evaluator._scale, ()),
    "scale": (Evaluator._scale, ()),
    "poly": (Evaluator._poly, ("degree", "raw")),
    "bs": (Evaluator._spline, ("df", "knots", "degree")),
    "ns": (Evaluator._spline, ("df", "knots")),
}


def codes_under(known: Factor, found: Factor) -> Ints:
    """Each row's level of `found` as a code of `known`; -1 where that has no such level."""
    position = {level: code for code, level in enumerate(known.levels)}
    codes = [position[x] if x in position else known.search(x) for x in found.levels]
    return np.array([-1 if code is None else code for code in codes])[found.codes]


def _arguments(call: Node, keywords: tuple[str, ...]) -> dict[str, Node]:
    names = ("x", *keywords)
    named = {c.value: c.children[0] for c in call.children if c.kind == "keyword"}
    unnamed = [child for child in call.children if child.kind != "keyword"]
    given = dict(zip((name for name in names if name not in named), unnamed, strict=False)) | named
    if "x" not in given or len(given) < len(call.children) or not set(given) <= set(names):
        usage = ", ".join(["x", *(f"{keyword}=..." for keyword in keywords)])
        raise ModelError(f"{call.text} has the wrong arguments. Write {call.value}({usage}).")
    return given


def _constants(node: Node) -> list[float]:
    if node.calls("c") and 0 < len(node.children) <= MAX_BASIS:
        return [number for child in node.children for number in _constants(child)]
    if node.kind == "negation":
        return [-number for number in _constants(node.children[0])]
    if node.kind == "constant" and isinstance(node.value, float) and np.isfinite(node.value):
        return [node.value]
    raise ModelError(f"{node.text} must be a number, or up to {MAX_BASIS} of them in c(...).")


def _is_true(node: Node) -> bool:
    return node.text == "T" if node.text in ("T", "F") else bool(_constants(node)[0])


def _whole(node: Node | None, default: int) -> int:
    if node is None:
        return default
    if node.kind != "constant" or node.value not in range(1, MAX_BASIS + 1):
        raise ModelError(f"{node.text} must be a whole number from 1 to {MAX_BASIS}.")
    return int(node.value)


def _label(node: Node) -> str:
    """The level that `ref` names; patsy's and formulae's Treatment(...) round it is accepted."""
    if node.calls("Treatment") and len(node.children) == 1:
        return _label(node.children[0])
    if node.kind == "keyword":
        return _label(node.children[0])
    return node.value if isinstance(node.value, str) and not node.children else node.text


def _require_distinct(node: Node, values: Floats, degree: int) -> None:
    if len(np.unique(values)) <= degree:
        raise ModelError(f"{node.text} needs more than {degree} distinct values. Lower the degree.")
