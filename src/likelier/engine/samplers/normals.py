"""Write random effects of other families as scalar normal nodes, which can be recentred.

Where their scale is unknown, NUTS would otherwise miss the neck of the funnel, often with no
divergence to show for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from likelier.core.arrays import Ints
from likelier.engine.graph.ir import Step
from likelier.engine.lowering.slots import ROOM, Slots, distinct, repeated
from likelier.engine.lowering.terms import Term

# A vector costs steps by the cube of its length, and they must all fit in `ROOM`.
MAX_LENGTH = 8
_BY_INVERSE_SCALE = ("dlogis", "ddexp")
_VECTORS = ("dmnorm", "dmnorm.vcov")


@dataclass
class NormalForm:
    """The rewritten nodes read the results of `functions`. With the `tails`, which swap a normal
    density for a node's own, the joint density is as it was."""

    slots: Slots
    functions: list[Step] = field(default_factory=list)
    tails: list[Term] = field(default_factory=list)

    def rewrite(self, nodes: Sequence[Term]) -> list[Term]:
        return [part for node in nodes for part in self._rewrite(node)]

    def _rewrite(self, node: Term) -> list[Term]:
        if node.op not in ("dt", *_BY_INVERSE_SCALE, *_VECTORS) or node.lower is not None:
            return [node]
        if self.slots.fixed[node.args[1]].all() or node.out.shape[1] > MAX_LENGTH:
            return [node]
        if node.op in _VECTORS:
            return _Conditionals(self, node).nodes()
        mean, precision = node.args[:2]
        if node.op in _BY_INVERSE_SCALE:
            depth = self.slots.depth[node.out] - 1
            precision = self.computed(node, "multiply", (precision, precision), depth)
        normal = _normal(node, node.out, mean, precision)
        self.tails += [node, replace(normal, weight=self.slots.constant(-1.0, len(node)))]
        return [normal]

    def computed(self, node: Term, op: str, args: tuple[Ints, ...], depth: Ints) -> Ints:
        """A scalar function for each of the node's rows, worked out once if they all share it."""
        rows = max(len(distinct(arg)) for arg in args)
        out = self.slots.new(rows, depth=depth if rows > 1 else depth.min())
        args = tuple(arg[:rows] for arg in args)
        self.functions.append(Step(op, out, args, ((),) * len(args), node.span))
        return out if rows > 1 else repeated(out, len(node))


class _Conditionals:
    """A multivariate normal as each element given the later ones, by Gaussian elimination."""

    def __init__(self, form: NormalForm, node: Term) -> None:
        self._form, self._node, self._slots = form, node, form.slots
        # Each step in turn takes a depth from the room that lies just above the node's parents.
        self._depth = self._slots.depth[node.out[:, :1]] - ROOM

    def nodes(self) -> list[Term]:
        node, length = self._node, self._node.out.shape[1]
        precisions, slopes = self._eliminate(length)
        gaps: dict[int, Ints] = {}
        nodes = []
        for j in reversed(range(length)):
            element, mean = node.out[:, j : j + 1], node.args[0][:, j : j + 1]
            pulls = [operand for i, gap in gaps.items() for operand in (slopes[i, j], gap)]
            centre = self._step("linear", mean, *pulls) if pulls else mean
            nodes.append(_normal(node, element, centre, precisions[j]))
            if j:
                self._slots.depth[element] = self._deeper()
                gaps[j] = self._step("subtract", element, mean)
        return nodes

    def _eliminate(self, length: int) -> tuple[list[Ints], dict[tuple[int, int], Ints]]:
        """Each element's precision given the later ones, and its slope on each of those."""
        matrix = self._precision_matrix()
        left = {
            (i, j): matrix[:, i + length * j : i + length * j + 1]
            for i in range(length)
            for j in range(i + 1)
        }
        slopes = {}
        for j in range(length - 1):
            pivot = self._step("negate", left[j, j])
            for i in range(j + 1, length):
                slopes[i, j] = self._step("divide", left[i, j], pivot)
                for k in range(j + 1, i + 1):
                    left[i, k] = self._step("linear", left[i, k], slopes[i, j], left[k, j])
        return [left[j, j] for j in range(length)], slopes

    def _precision_matrix(self) -> Ints:
        node = self._node
        if node.op == "dmnorm":
            return node.args[1]
        variance, depth = distinct(node.args[1]), self._deeper()
        rows, width = variance.shape
        out = self._slots.new(rows, width, depth=depth if rows > 1 else depth.min())
        self._form.functions.append(Step("inverse", out, (variance,), node.shapes[1:], node.span))
        return out if rows > 1 else repeated(out, len(node))

    def _step(self, op: str, *args: Ints) -> Ints:
        return self._form.computed(self._node, op, args, self._deeper())

    def _deeper(self) -> Ints:
        self._depth = self._depth + 1
        return self._depth


def _normal(node: Term, out: Ints, mean: Ints, precision: Ints) -> Term:
    return replace(node, op="dnorm", out=out, args=(mean, precision), shapes=((), ()))
