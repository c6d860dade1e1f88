"""Non-centring: random effects as functions of standardised ones, whatever their family.

Where their spread is unknown, a sampler of the effects themselves misses the neck of the funnel,
often with no divergence to show for it (Papaspiliopoulos, Roberts and Sköld 2007; Betancourt and
Girolami 2015). `steps/noncentring.py` has the map for a scalar normal node, and `NormalForm`
writes the other families as such nodes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from likelier.core.arrays import Bools, Ints
from likelier.engine.graph.buffer import unspread
from likelier.engine.graph.ir import Step
from likelier.engine.kernels.compile import compiled
from likelier.engine.lowering.slots import ROOM, Slots, repeated
from likelier.engine.lowering.terms import Term
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Instruction
from likelier.engine.samplers.domains import has_unknown_width
from likelier.engine.samplers.steps import noncentring as kernels

# A vector costs steps by the cube of its length, and they must all fit in `ROOM`.
MAX_LENGTH = 8
_VECTORS = ("dmnorm", "dmnorm.vcov")
_SKEWED = ("dgamma_log", "dbeta_logit")
_FAMILIES = ("dnorm", "dt", "dlogis", "ddexp", *_SKEWED, *_VECTORS)
# Each level of a statement that refers to itself is an instruction, so long series stay centred.
MAX_LEVELS = 500
_KERNELS = {"forward": kernels.forward, "reverse": kernels.reverse, "inverse": kernels.inverse}
# Past this precision their skew is about 1e-5, which is less than the rounding error in their own
# densities. That error would go on growing, into spikes that trap a chain.
_NORMAL = 1e10


def suits(slots: Slots, node: Term) -> bool:
    """Whether the node can be non-centred as it stands."""
    if node.op != "dnorm" or node.lower is not None:
        return False
    return len(np.unique(slots.depth[node.out])) <= MAX_LEVELS


def step_for(slots: Slots, node: Term) -> Step:
    """The node from its standardised form: fully non-centred, until it is given information."""
    u, information, pull, spread = (slots.new(len(node)) for _ in range(4))
    args = (u, *node.args, information, pull, spread)
    return Step("noncentred", node.out, args, ((),) * len(args), node.span)


def apply(step: Step, role: str, varying: Bools | None = None) -> Instruction:
    """As `assembly.apply`, for steps among which may be those of `step_for`."""
    kernel = compiled(_KERNELS[role]) if step.op == "noncentred" else None
    return assembly.apply(step, role, varying=varying, kernel=kernel)


def in_role(made: Instruction, role: str) -> Instruction:
    """As `assembly.in_role`, for the instructions of `apply`."""
    if made.step is not None and made.step.op == "noncentred":
        return replace(made, kernel=compiled(_KERNELS[role]))
    return assembly.in_role(made, role)


def _is_funnel(slots: Slots, node: Term) -> bool:
    return node.op in _FAMILIES and has_unknown_width(slots, node)


def unbounded(slots: Slots, nodes: Sequence[Term]) -> list[Term]:
    """The nodes, with truncated effects set free to be non-centred. The terms of their truncation
    remain, and so their bounds become walls."""
    return [
        replace(node, lower=None, upper=None)
        if node.lower is not None and len(node) > 1 and _is_funnel(slots, node)
        else node
        for node in nodes
    ]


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
        if not _is_funnel(self.slots, node) or node.op == "dnorm" or node.lower is not None:
            return [node]
        if node.op in _VECTORS:
            return _Conditionals(self, node).nodes() if node.out.shape[1] <= MAX_LENGTH else [node]
        normal = _normal(node, node.out, *self._mode_and_precision(node))
        plus, minus = self._weights(node, normal.args[1])
        self.tails += [replace(node, weight=plus), replace(normal, weight=minus)]
        return [normal]

    def _weights(self, node: Term, precision: Ints) -> tuple[Ints, Ints]:
        """For the tails: 1 and -1, but 0 wherever a gamma or beta is as good as normal."""
        if node.op not in _SKEWED:
            return node.weight, self.slots.constant(-1.0, len(node))
        limit, depth = self.slots.constant(_NORMAL, len(node)), self.slots.depth[node.out]
        skewed = self.computed(node, "less", (precision, limit), depth)
        return skewed, self.computed(node, "negate", (skewed,), depth + 1)

    def _mode_and_precision(self, node: Term) -> tuple[Ints, Ints]:
        """Of a normal that narrows as the node does. Any would give the same posterior."""
        (a, b), depth = node.args[:2], self.slots.depth[node.out]
        if node.op == "dt":
            return a, b
        if node.op in ("dlogis", "ddexp"):
            return a, self.computed(node, "multiply", (b, b), depth - 1)
        ratio = self.computed(node, "divide", (a, b), depth - 3)
        mode = self.computed(node, "log", (ratio,), depth - 2)
        if node.op == "dgamma_log":
            return mode, a
        divisor = self.computed(
            node, "add", (self.slots.constant(1.0, len(node)), ratio), depth - 2
        )
        return mode, self.computed(node, "divide", (a, divisor), depth - 1)

    def computed(self, node: Term, op: str, args: tuple[Ints, ...], depth: Ints) -> Ints:
        """A scalar function for each of the node's rows, worked out once if they all share it."""
        rows = max(len(unspread(arg)) for arg in args)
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
        variance, depth = unspread(node.args[1]), self._deeper()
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
