"""Continuous nodes as functions of free coordinates, with the log density and its gradient."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from math import isqrt

import numpy as np

from likelier.core.arrays import Bools, Ints
from likelier.engine.graph.buffer import unspread
from likelier.engine.graph.ir import Step
from likelier.engine.kernels.compile import compiled
from likelier.engine.lowering.slots import (
    Setter,
    Slots,
    downstream,
    interleave,
    reaches,
    reading,
    upstream,
    without,
)
from likelier.engine.lowering.system import Blanket, System, flat, free
from likelier.engine.lowering.terms import Term
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Instruction
from likelier.engine.samplers import noncentring, series
from likelier.engine.samplers.domains import has_unknown_width, limits
from likelier.engine.samplers.mixtures import SummedOut
from likelier.engine.samplers.steps.leapfrog import push_back

# Levels this far apart are measured in one pass.
_APART = 6


class FreeCoordinates:
    """`free` holds the coordinates of `nodes`; the rest of the system stays where it is.

    `tails` are those of the system's factors that make a node other than normal.
    """

    def __init__(
        self,
        system: System,
        nodes: Sequence[Term],
        mixtures: Sequence[SummedOut],
        tails: Sequence[Term],
    ) -> None:
        self._system, self._mixtures, self._tails = system, mixtures, tails
        slots = system.slots
        moved = [free(node) for node in nodes]
        varying = slots.mask(*moved)
        self._functions = downstream(system.functions, varying)
        noncentred = [node for node in nodes if _gains_by_noncentring(slots, node, varying)]
        centred = [node for node in nodes if node not in noncentred and node.out.size > 1]
        self.centred_effects = [node for node in centred if _follows_others(slots, node, varying)]
        apart = [*noncentred, *tails]
        terms = reading((term for term in system.terms if term not in apart), varying)
        self._bijections: list[Step] = []
        for node in nodes:
            self._bijections += (
                [noncentring.step_for(slots, node)]
                if node in noncentred
                else _bijections(slots, node)
            )
        mapped = slots.mask(*(step.out for step in self._bijections))
        mapped[flat([node.out for node in nodes if node.op == "ddirch"])] = True
        direct = flat(moved)
        self.free = flat([direct[~mapped[direct]], *(step.args[0] for step in self._bijections)])
        self._varying = slots.mask(self.free)
        self._varying[: len(varying)] |= varying
        self._blanket = Blanket(self._varying, self._functions, terms)
        self._steps = interleave(self._bijections, self._functions, slots.depth)
        self._encode = cache(partial(noncentring.apply, role="forward", varying=self._varying))
        self.forward = series.fused(self._steps, self._encode)

    @cached_property
    def noncentred(self) -> list[Step]:
        """The steps that non-centre normal nodes, parents first. Levels of one statement that are
        far apart, and so say little of each other, are put together."""
        groups, depth = [], self._system.slots.depth
        for step in (step for step in self._bijections if step.op == "noncentred"):
            _, level = np.unique(depth[step.out[:, 0]], return_inverse=True)
            groups += [step.take(level % _APART == k) for k in range(min(level.max() + 1, _APART))]
        return sorted(groups, key=lambda step: depth[step.out].min())

    def inverse(self) -> list[Instruction]:
        """Set the coordinates from the nodes."""
        return [noncentring.apply(step, "inverse") for step in self._bijections]

    def setting(self, nodes: Ints) -> list[Instruction]:
        """Set some slots from the coordinates, and no more than that takes."""
        return series.fused(upstream(self._steps, self._system.slots.mask(nodes)), self._encode)

    def gradient(self, as_if_normal: bool = False) -> list[Instruction]:
        """The log density, up to a constant, and its gradient.

        `as_if_normal` leaves out the tails. The adjoints of non-centred nodes then come from their
        children alone.
        """
        tails = [] if as_if_normal else assembly.score(self._tails, self._varying)
        return [*self.forward, *self._scores, *tails, *self._backward]

    @cached_property
    def _scores(self) -> list[Instruction]:
        mixed = [each.score(self._system.slots, self._varying) for each in self._mixtures]
        return [*assembly.gradient(self._blanket, ()), *mixed]

    def wall_normal(self) -> list[Instruction]:
        """After `gradient` at an impossible point: a normal of the wall, and a total above 0."""
        mixed = [term for each in self._mixtures for term in each.terms]
        seeds = _pushes(self._system.slots, [*self._blanket.terms, *mixed])
        return [assembly.clear(self._varying), *seeds, *self._backward] if seeds else []

    @cached_property
    def _backward(self) -> list[Instruction]:
        made = []
        for each in reversed(self.forward):
            if each.step is None:
                made.append(series.reverse(each))
            elif isinstance(each.step, Setter):
                made.append(noncentring.in_role(each, "reverse"))
            else:
                made += assembly.reverse([each])
        return made

    def log_density(self) -> list[Instruction]:
        """The log density with every constant."""
        noncentred = self._system.slots.mask(*(step.out for step in self.noncentred))
        priors = [node for node in self._system.nodes if not reaches(noncentred, node.out)]
        terms, _ = assembly.log_densities(self._system.slots, [*priors, *self._system.factors])
        mixed = [each.score(self._system.slots, None) for each in self._mixtures]
        fixed = assembly.forward(without(self._system.functions, self._varying))
        return [*fixed, *self.forward, *terms, *mixed]


def _gains_by_noncentring(slots: Slots, node: Term, varying: Bools) -> bool:
    return _follows_others(slots, node, varying) and noncentring.suits(slots, node)


def _follows_others(slots: Slots, node: Term, varying: Bools) -> bool:
    """Whether its prior moves along a trajectory, or can narrow between two of them."""
    return any(reaches(varying, arg) for arg in node.args) or has_unknown_width(slots, node)


def _bijections(slots: Slots, node: Term) -> Iterator[Step]:
    def step(op: str, out: Ints, width: int, *bounds: Ints) -> Step:
        shapes = ((width,), *[()] * len(bounds))
        return Step(op, out, (slots.new(len(out), width), *bounds), shapes, node.span)

    width = node.out.shape[1]
    if node.op in ("dwish", "dscaled.wishart"):
        side = isqrt(width)
        yield step("positive_definite", node.out, side * (side + 1) // 2)
    elif node.op == "ddirch":
        pinned = slots.fixed[node.args[0]] & (slots.values[node.args[0]] == 0)
        for pattern in np.unique(pinned, axis=0):
            shares = node.out[(pinned == pattern).all(axis=1)][:, ~pattern]
            if shares.shape[1] > 1:
                yield step("simplex", shares, shares.shape[1] - 1)
    elif width == 1:
        lower, upper = limits(slots, node)
        low, high = (_is_bound(slots, bound) for bound in (lower, upper))
        for op, rows, ends in (
            ("between", low & high, (lower, upper)),
            ("above", low & ~high, (lower,)),
            ("below", high & ~low, (upper,)),
        ):
            if rows.any():
                yield step(op, node.out[rows], 1, *(end[rows] for end in ends))


def _is_bound(slots: Slots, limit: Ints) -> Bools:
    """For each row, whether the limit is other than a fixed infinity."""
    return ~(slots.fixed[limit] & np.isinf(slots.values[limit]))[:, 0]


def _pushes(slots: Slots, terms: Iterable[Term]) -> list[Instruction]:
    """Instructions that seed the adjoints, so that a reverse pass gives a crossed wall's normal.

    A wall is where a parameter, such as a risk on the log or identity scale, leaves its range.
    """
    pairs = (pair for term in terms for pair in _inequalities(slots, term))
    return [assembly.instruction(compiled(push_back), pair) for pair in pairs]


def _inequalities(slots: Slots, term: Term) -> Iterator[tuple[Ints, Ints]]:
    """Pairs of a smaller and a larger value. Elsewhere, a trajectory just stops at the wall."""
    first = term.args[0]
    if term.op in ("dbern", "dbin", "dpois", "dexp", "dcat", "dmulti"):
        yield slots.constant(0.0), unspread(first).reshape(-1, 1)
    if term.op in ("dbern", "dbin"):
        yield first, slots.constant(1.0)
    if term.op in ("dunif", "within"):
        yield first, term.out
        yield term.out, term.args[1]
