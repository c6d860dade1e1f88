"""Where each node can go, and scales on which it has no boundary."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from likelier.core.arrays import Ints
from likelier.engine.graph.buffer import unspread
from likelier.engine.graph.ir import Step
from likelier.engine.kernels.catalogue import DISTRIBUTIONS, FUNCTIONS, Distribution
from likelier.engine.lowering import constraints
from likelier.engine.lowering.slots import Slots, mark_inputs, touches, upstream, where
from likelier.engine.lowering.system import System
from likelier.engine.lowering.terms import Term
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Instruction

# No element of these can move while the others stand still.
INDIVISIBLE = ("ddirch", "dwish", "dscaled.wishart")
# For each distribution: the density of the free variable, the way back, and the bijection and
# bounds that lead there.
_OPEN = {
    "dgamma": ("dgamma_log", "exp", "above", (0.0,)),
    "dscaled.gamma": ("dscaled.gamma_log", "exp", "above", (0.0,)),
    "dbeta": ("dbeta_logit", "ilogit", "between", (0.0, 1.0)),
    "dlnorm": ("dnorm", "exp", "above", (0.0,)),
}
_UNBOUNDED = {name: DISTRIBUTIONS["dnorm"] for name, *_ in _OPEN.values()}
# The arguments that set how narrow a distribution is. For the others, any of several may.
_WIDTHS = {"dgamma": (0,), "dbeta": (0, 1), "dchisqr": (), "dexp": ()} | dict.fromkeys(
    ("dnorm", "dlnorm", "dt", "dlogis", "ddexp", "dmnorm", "dmnorm.vcov", "dmt"), (1,)
)


def family(node: Step) -> Distribution:
    """The distribution that gives a node's support, whatever scale its density is on."""
    return _UNBOUNDED.get(node.op) or DISTRIBUTIONS[node.op.partition("_")[0]]


def width_arguments(node: Step) -> list[Ints]:
    """The arguments through which a continuous node's distribution could narrow to a point."""
    return [node.args[k] for k in _WIDTHS.get(node.op.partition("_")[0], range(len(node.args)))]


def has_unknown_width(slots: Slots, node: Step) -> bool:
    return not all(slots.fixed[unspread(width)].all() for width in width_arguments(node))


def limits(slots: Slots, node: Term) -> tuple[Ints, Ints]:
    """Slots, shaped (rows, 1), that enclose each element of a node."""
    kind = family(node)
    lower, upper = (_natural(slots, node, bound) for bound in (kind.lower, kind.upper))
    if node.lower is None or node.upper is None:
        return lower, upper
    low, high = node.lower, node.upper
    if kind.discrete:
        low = slots.constants(np.where(slots.fixed[low], np.ceil(slots.values[low]), -np.inf))
        high = slots.constants(np.where(slots.fixed[high], np.floor(slots.values[high]), np.inf))
    return _tighter(slots, lower, low, 1.0), _tighter(slots, upper, high, -1.0)


def _natural(slots: Slots, node: Term, bound: float | str) -> Ints:
    if isinstance(bound, str) and bound in family(node).parameters:
        return node.args[family(node).parameters.index(bound)]
    return slots.constant(node.args[0].shape[1] if isinstance(bound, str) else bound, len(node))


def _tighter(slots: Slots, natural: Ints, imposed: Ints, sign: float) -> Ints:
    """Where either varies, a finite imposed bound is taken; the density still enforces both."""
    looser = sign * slots.values[imposed] <= np.where(
        slots.fixed[natural], sign * slots.values[natural], -np.inf
    )
    return np.where(slots.fixed[imposed] & looser, natural, imposed)


def split_smooth(system: System) -> tuple[list[Term], list[Term]]:
    """The continuous nodes in which the density has no jump, and the others."""
    jumps = mark_inputs(
        (term for term in system.factors if term.op in constraints.INTERVALS), system.slots.mask()
    )
    for step in system.functions:
        if step.op == "ifelse":
            jumps[step.args[0]] = True
        elif step.op in FUNCTIONS and FUNCTIONS[step.op].jumps:
            mark_inputs([step], jumps)
    if jumps.any():
        upstream(system.functions, jumps)
    smooth, rough = [], []
    for node in system.nodes:
        rows = touches(jumps, node.out) | family(node).discrete
        smooth += where(node, ~rows)
        rough += where(node, rows)
    return smooth, rough


@dataclass
class OpenScale:
    """Swaps gamma, log-normal and beta nodes for their logs and logits.

    With a shape below 1, much of their mass can lie nearer the boundary than a double can tell.
    `functions` lead back to the original nodes, and the inverses of `bijections` lead in.
    """

    slots: Slots
    functions: list[Step] = field(default_factory=list)
    bijections: list[Step] = field(default_factory=list)

    def open(self, nodes: Sequence[Term]) -> list[Term]:
        return [self._open(node) if self.swaps(node) else node for node in nodes]

    @staticmethod
    def swaps(node: Term) -> bool:
        return node.op in _OPEN and node.lower is None

    def _open(self, node: Term) -> Term:
        density, back, bijection, bounds = _OPEN[node.op]
        free = self.slots.new(len(node), depth=self.slots.depth[node.out] - 1)
        args = (free, *(self.slots.constant(bound, len(node)) for bound in bounds))
        self.functions.append(Step(back, node.out, (free,), ((),), node.span))
        self.bijections.append(Step(bijection, node.out, args, ((),) * len(args), node.span))
        return replace(node, op=density, out=free)

    def entry(self) -> list[Instruction]:
        """Set the logs and logits from the nodes."""
        return [assembly.apply(step, "inverse") for step in self.bijections]

    def original(self, nodes: Ints) -> Ints:
        """The slots that the model itself has for these."""
        slots = np.arange(self.slots.size)
        for step in self.functions:
            slots[step.args[0]] = step.out
        return slots[nodes]
