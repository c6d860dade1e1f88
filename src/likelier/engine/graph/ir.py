"""A model as flat arrays: what the graph builder makes and the samplers read.

Every scalar (a literal, a datum, a node's element, a partial result) has a *slot* in one buffer.
A `Step` applies one operation to many *rows* at once, and names its operands by slot. Expressions
are flattened, so `mu[i] <- a + b * x[i]` is a `multiply` step and an `add` step.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.notes import Note
from likelier.data.modeldata import ModelData
from likelier.engine.language.syntax import Program, Source, targets

HOLE = -1


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of the model's text."""

    source: Source
    offsets: tuple[int, int]

    @property
    def line(self) -> int:
        return self.source.line(self.offsets)

    @property
    def text(self) -> str:
        return self.source.quote(self.offsets)

    def show(self, message: str, fix: str | None = None) -> str:
        """The message, then the line with carets under the stretch, then any likely fix."""
        return self.source.point(self.offsets, message, fix)


@dataclass(frozen=True, eq=False)
class Step:
    """One function or distribution, applied to rows that all have the same shapes.

    `out` is (rows, width), and each of `args` is (rows, its width): slots, with arrays flattened
    column-major. An argument that all rows share may be a broadcast view. `shapes` gives each
    argument's extents in one row: () for a scalar. A ragged statement is a step for each shape.
    Elementwise functions of arrays are unrolled into rows of width 1.

    A stochastic subscript is the function `select(index, choices)`: `choices` holds K runs of
    `out`'s width, and `index` (from 1) picks one. Several such subscripts are combined into one
    index by arithmetic steps.

    `lower` and `upper`, (rows, 1), are the bounds of `T(,)` or `I(,)`. Both are given or neither;
    an open side is a slot that holds an infinity.
    """

    op: str
    out: Ints
    args: tuple[Ints, ...]
    shapes: tuple[tuple[int, ...], ...]
    span: Span
    lower: Ints | None = None
    upper: Ints | None = None

    def __len__(self) -> int:
        return len(self.out)

    @property
    def inputs(self) -> tuple[Ints, ...]:
        """The arguments, then any bounds."""
        if self.lower is None or self.upper is None:
            return self.args
        return (*self.args, self.lower, self.upper)

    def take(self, rows: Ints | Bools) -> "Step":
        """The same step on some of its rows."""
        return replace(
            self,
            out=self.out[rows],
            args=tuple(arg[rows] for arg in self.args),
            lower=None if self.lower is None else self.lower[rows],
            upper=None if self.upper is None else self.upper[rows],
        )


@dataclass(frozen=True, eq=False)
class Recipe:
    """A program, the user's data, and the arrays that its data block has computed."""

    program: Program
    data: ModelData
    computed: Mapping[str, Floats] = field(default_factory=dict)

    @cached_property
    def supplied(self) -> set[str]:
        """The names in the data. A table's row count gives way to an N that the program defines."""
        defined = targets(self.program.data + self.program.model)
        return set(self.data) - (self.data.implied & defined)

    @property
    def known(self) -> set[str]:
        """The variables that the model block defines and that have some values before it runs."""
        given = targets(self.program.model) & self.supplied
        return {name for name in given if not np.isnan(self.data[name]).all()} | set(self.computed)

    def origin(self, name: str, element: int) -> str | None:
        """Where an element of the data came from; None if `name` is not data."""
        if name in self.computed:
            return "the data block"
        return self.data.origin(name, element) if name in self.supplied else None


@dataclass(frozen=True, eq=False)
class FlatGraph:
    """A validated, acyclic model with its data.

    values: every slot's value where `fixed`, else NaN.
    fixed: literals, data (observed nodes too), and whatever follows from them alone.
    functions: the steps that compute the other `<-` slots. Given all `~` slots they can be run in
        this order, and no row reads what its own step writes. No row has only fixed arguments.
        A subexpression has a row for each value of the counters that it uses, and no more.
    densities: a step for each `~` statement and shape, in any order; `out` is the node. The rows
        of one step are all observed (`fixed[out]`) or all latent, and may be each other's parents.
        `dinterval`, `dround` and `dsum` are here when observed, and functions otherwise. Such a
        `dsum` has a row for each total, and all its parts in one argument; `sum` becomes one too.
    depth: for each slot, 0 if fixed, and otherwise more than that of each input of its row.
    variables: each name's slots in its own shape (a scalar is (1,)), `HOLE` where undefined.
        `y <- x` makes no step: both names hold the same slot.
    drawn: for each name with a `~` relation, which elements have one, in the variable's shape.
    recipe: what the graph was built from, for questions that need the unfolded structure.
    """

    values: Floats
    fixed: Bools
    functions: tuple[Step, ...]
    densities: tuple[Step, ...]
    depth: Ints
    variables: Mapping[str, Ints]
    notes: tuple[Note, ...] = ()
    drawn: Mapping[str, Bools] = field(default_factory=dict)
    recipe: Recipe | None = None

    def drawn_slots(self, name: str) -> Ints:
        """The slots of a variable's `~` elements, column-major."""
        return self.variables[name].T[self.drawn[name].T]
