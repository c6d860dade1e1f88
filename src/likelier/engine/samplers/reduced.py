"""What is left of a system once some of its nodes have been summed or integrated out."""

from dataclasses import dataclass

from likelier.engine.graph.ir import Step
from likelier.engine.lowering.system import System, flat, needed
from likelier.engine.lowering.terms import Term
from likelier.engine.machine.tape import Update


@dataclass(frozen=True)
class Reduced(System):
    """`recovery` draws the nodes that are gone, exactly, given those that are left."""

    recovery: Update | None = None

    @staticmethod
    def of(system: System) -> "Reduced":
        return Reduced(**vars(system))

    def without(
        self, draw: Update, functions: list[Step], nodes: list[Term], factors: list[Term]
    ) -> "Reduced":
        """The system of these terms, from which the nodes that `draw` brings back have gone too."""
        functions = needed(self.slots, functions, nodes + factors)
        return Reduced(self.slots, functions, nodes, factors, self.parts, self.after(draw))

    def after(self, draw: Update) -> Update:
        """A draw of more nodes, and then of those that went earlier and so may depend on them."""
        if self.recovery is None:
            return draw
        nodes = flat([draw.nodes, self.recovery.nodes])
        return Update(draw.name, nodes, [*draw.instructions, *self.recovery.instructions])
