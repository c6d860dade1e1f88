"""What the relations of one block can see and change while it is built."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.data.modeldata import ModelData
from likelier.engine.graph.buffer import Buffer
from likelier.engine.graph.frames import Frame
from likelier.engine.graph.ordering import union
from likelier.engine.graph.variables import PENDING, Variable
from likelier.engine.graph.wiring import Wiring
from likelier.engine.kernels.catalogue import Shape
from likelier.engine.language.syntax import Program, Relation, targets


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


@dataclass(eq=False)
class Definition:
    """A relation on the rows where its target has one shape.

    `elements`, (rows, width), is empty for a bare name until the right side has given it a shape.
    An observable function without data is written with `~`, but is not `drawn`.
    """

    relation: Relation
    frame: Frame
    drawn: bool
    elements: Ints = field(default_factory=lambda: np.empty((0, 0), dtype=np.int64))
    shape: Shape = ()

    @property
    def name(self) -> str:
        return self.relation.target.name

    @property
    def shapeless(self) -> bool:
        return not self.elements.size


class Scope:
    """A read that comes before its `<-` relation gets a stand-in slot, to be replaced later.

    targets: the names on the left of the block's relations.
    stand_ins: how many of them still await their relation.
    """

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.source = recipe.program.source
        self.buffer = Buffer()
        self.variables: dict[str, Variable] = {}
        self.definitions: list[Definition] = []
        self.targets: set[str] = set()
        self.wiring = Wiring(())
        self.stand_ins = 0

    def read(self, variable: Variable, elements: Ints, frame: Frame) -> Ints:
        self.wiring.read(variable, elements, frame)
        slots = variable.slots[elements]
        if slots.min() > PENDING:
            return slots
        early = union(elements[slots == PENDING])
        variable.slots[early] = self.buffer.allocate(len(early))
        self.stand_ins += len(early)
        return variable.slots[elements]

    def definition_of(self, name: str, element: int) -> tuple[Definition, int] | None:
        """The relation that defines an element, and on which of its rows."""
        for definition in self.definitions:
            if definition.name == name:
                rows = np.flatnonzero((definition.elements == element).any(axis=1))
                if len(rows):
                    return definition, int(rows[0])
        return None
