"""The values of a formula's pieces. A formula can call only the functions listed here.

Levels, means and knots are learnt from the fitted data and then applied unchanged to new values. A
row counts once for every subject in it, so that counts and their expanded rows give the same basis.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import ModelError
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data.column import first_seen
from likelier.data.formula.arguments import (
    Arguments,
    argument_of,
    arguments_of,
    band_labels,
    constant,
    constants,
    is_true,
    labels_for,
    level_name,
    level_names,
    whole,
)
from likelier.data.formula.bases import Polynomials, Spline
from likelier.data.formula.syntax import Expression
from likelier.data.levels import Factor
from likelier.data.table import DataTable

# Products and squares of such values still fit in double precision.
LARGEST = 1e50

BASES = ("ns", "bs", "poly")
FACTORS = ("C", "factor", "as.factor", "relevel")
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
                return self._factor(node, {"x": node})
            values, faults = self.table[node.value].numbers
            if np.isnan(values[list(faults)]).any():  # cells that are no numbers at all
                remedy = f"Correct these cells or, if the column holds codes, write C({node.text})."
                raise self.table.error(faults, node.value, remedy)
        if node.kind == "call" and node.value in TRANSFORMS:
            return TRANSFORMS[node.value](self, node, arguments_of(node))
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
        """Any piece as a factor, with its levels in their own order, whichever is the reference."""
        if node.kind == "name":
            return self.table.factor(node.value)
        if node.calls(*FACTORS):
            return self._as_stated(node, arguments_of(node))
        if node.calls("cut"):
            return self._bands(node, arguments_of(node))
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
            return ELEMENTWISE[node.value](self._compute(argument_of(node)))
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

    def _factor(self, node: Expression, given: Arguments) -> Factor:
        x, ref = given["x"], given.get("ref")
        control = self.controls.get(self.table.find(x.value)) if x.kind == "name" else None
        if len(given) == 1 and x.calls(*FACTORS, "cut"):
            return cast(Factor, self.value(x))  # with any reference that it has
        return self._recoded(node, self.levels(node), control if ref is None else level_name(ref))

    def _as_stated(self, node: Expression, given: Arguments) -> Factor:
        """In the order of `levels`, and under their `labels`. Those that share a label are one."""
        found = self.levels(given["x"])
        if not {"levels", "labels"} & set(given):
            return found

        def learn() -> tuple[Factor, list[str]]:
            stated = level_names(given["levels"]) if "levels" in given else found.levels
            order = [found.search(level) for level in stated]
            times = np.bincount([k for k in order if k is not None], minlength=len(found.levels))
            if (times != 1).any():
                raise ModelError(
                    f"{node.text} must name each level of {given['x'].text} once, and does not so "
                    f"name {found.tally(times != 1)}. To leave rows out, use {mention('where')}."
                )
            labels = labels_for(node, given, ["" if k is None else found.levels[k] for k in order])
            seen = {k: label for k, label in zip(order, labels, strict=True) if k is not None}
            return _reordered(found, list(seen)), list(seen.values())

        known, labels = self._learnt("labels", node, learn)
        firsts, merged = first_seen(labels)
        return replace(
            known,
            codes=merged[self._under(node, known, found)],
            levels=tuple(firsts),
            values=tuple(known.levels[labels.index(label)] for label in firsts),
        )

    def _recoded(self, node: Expression, found: Factor, reference: str | None = None) -> Factor:
        """The factor under the levels of the fitted data, with the reference first."""

        def learn() -> Factor:
            order = list(range(len(found.levels)))
            if reference is not None:
                order.insert(0, order.pop(found.code_of(reference)))
            return _reordered(found, order)

        known = self._learnt("levels", node, learn)
        return replace(known, codes=self._under(node, known, found))

    def _under(self, node: Expression, known: Factor, found: Factor) -> Ints:
        codes = codes_under(known, found)
        if (unseen := np.flatnonzero(codes < 0)).size:
            raise self.table.error(
                {int(i): f"{node.text} is '{found.levels[found.codes[i]]}'" for i in unseen},
                remedy=f"The model knows only the levels {listed(known.levels)}.",
            )
        return codes

    def _cut(self, node: Expression, given: Arguments) -> Factor:
        """The reference is the lowest band, or the one that holds the value `ref`."""
        found, reference = self._bands(node, given), None
        if "ref" in given:
            edges, labels = band_labels(node, given)
            reference = labels[int(np.digitize(constant(given["ref"]), edges))]
        return self._recoded(node, found, reference)

    def _bands(self, node: Expression, given: Arguments) -> Factor:
        edges, labels = band_labels(node, given)
        bands, codes = np.unique(np.digitize(self.numbers(given["x"]), edges), return_inverse=True)
        levels, merged = first_seen([labels[band] for band in bands])
        return self._made(node, merged[codes], levels)

    def _scale(self, node: Expression, given: Arguments) -> Floats:
        values = self.numbers(given["x"])
        mean, sd = self._learnt("moments", node, lambda: moments(values, self.subjects))
        return (values - mean) / (1.0 if node.calls("center") or sd == 0 else sd)

    def _poly(self, node: Expression, given: Arguments) -> Floats:
        values, count = self.numbers(given["x"]), whole(given.get("degree"), 1)
        if "raw" in given and is_true(given["raw"]):
            return values[:, None] ** np.arange(1, count + 1)

        def learn() -> Polynomials:
            _require_distinct(node, values[self.subjects > 0], count)
            return Polynomials.learn(values, self.subjects, count)

        return self._learnt("basis", node, learn)(values)

    def _spline(self, node: Expression, given: Arguments) -> Floats:
        values, natural = self.numbers(given["x"]), node.calls("ns")
        power, df, knots = whole(given.get("degree"), 3), given.get("df"), given.get("knots")

        def learn() -> Spline:
            least = 1 if natural else power
            low, high = float(values.min()), float(values.max())
            count = whole(df, least) - least
            if count < 0:
                raise ModelError(f"{node.text} needs df of at least {least}.")
            if knots is None:
                inner = quantiles(values, self.subjects, np.arange(1, count + 1) / (count + 1))
            else:
                inner = np.sort(constants(knots))
            if not (np.diff(np.r_[low, inner, high]) > 0).all():
                raise ModelError(
                    f"The knots of {node.text} must differ and lie strictly between {low:g} and "
                    f"{high:g}. Lower df, or place them yourself with knots=c(...)."
                )
            return Spline(inner, low, high, power, natural)

        return self._learnt("basis", node, learn)(values)


TRANSFORMS: dict[str, Callable[[TermEvaluator, Expression, Arguments], TermValue]] = {
    **dict.fromkeys(FACTORS, TermEvaluator._factor),
    "cut": TermEvaluator._cut,
    "center": TermEvaluator._scale,
    "scale": TermEvaluator._scale,
    "poly": TermEvaluator._poly,
    "bs": TermEvaluator._spline,
    "ns": TermEvaluator._spline,
}


def _reordered(factor: Factor, order: Sequence[int]) -> Factor:
    """These of its levels, and no rows."""
    levels, values = (tuple(names[k] for k in order) for names in (factor.levels, factor.values))
    return replace(factor, codes=np.zeros(0, int), levels=levels, values=values)


def codes_under(known: Factor, found: Factor) -> Ints:
    """Each row's level of `found` as a code of `known`; -1 where that has no such level."""
    position = {level: code for code, level in enumerate(known.levels)}
    codes = [position[x] if x in position else known.search(x) for x in found.levels]
    return np.array([-1 if code is None else code for code in codes])[found.codes]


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


def _require_distinct(node: Expression, values: Floats, degree: int) -> None:
    if len(np.unique(values)) <= degree:
        raise ModelError(f"{node.text} needs more than {degree} distinct values. Lower the degree.")
