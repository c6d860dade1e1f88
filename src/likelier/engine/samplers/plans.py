"""Plans: complete sweeps over the nodes. Samplers claim nodes in the order written here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from likelier.core.arrays import Ints
from likelier.engine.lowering.slots import Slots, reading, touches, where, writing
from likelier.engine.lowering.system import System, flat
from likelier.engine.lowering.terms import Term
from likelier.engine.machine import assembly
from likelier.engine.machine.chains import Chain
from likelier.engine.machine.tape import Tape, Update
from likelier.engine.samplers.conjugate import conjugate
from likelier.engine.samplers.domains import INDIVISIBLE, OpenScale, has_unknown_width
from likelier.engine.samplers.gaussian import gaussian_blocks
from likelier.engine.samplers.interweaving import Funnels, interweaving
from likelier.engine.samplers.joint import exchanges, reflections, rescalings, rotations
from likelier.engine.samplers.mixtures import SummedOut, can_sum_out, sum_out
from likelier.engine.samplers.noncentring import NormalForm
from likelier.engine.samplers.nuts import Nuts
from likelier.engine.samplers.reduced import Reduced
from likelier.engine.samplers.unconstrained import FreeCoordinates
from likelier.engine.samplers.univariate import univariate


@dataclass(frozen=True, eq=False)
class SamplingPlan:
    """`entry` brings a chain into the plan's terms, given only the values of its nodes.

    `current` says that a sweep leaves the results of all the system's functions up to date.
    `recovery` draws the nodes that the sweep has summed or integrated out, given the rest. An
    iteration is `repeats` passes over the updates.
    """

    updates: Sequence[Update]
    entry: Tape
    nuts: Nuts | None
    current: bool
    recovery: Update | None = None
    repeats: int = 1

    @cached_property
    def sweep(self) -> Tape:
        return Tape([each for u in self.updates for each in u.instructions] * self.repeats)

    def unguarded_effects(self, slots: Slots) -> Ints:
        """Those of unknown width that only NUTS moves, and centred. It may miss their neck."""
        if self.nuts is None:
            return flat([])
        centred = self.nuts.coordinates.centred_effects
        effects = flat([node.out for node in centred if has_unknown_width(slots, node)])
        others = [u.nodes for u in self.updates if u.instructions[-1] is not self.nuts.transition]
        return np.setdiff1d(np.intersect1d(effects, self.nuts.update.nodes), flat(others))

    def enter(self, chains: Sequence[Chain]) -> None:
        tape = Tape([*self.entry, *(each for update in self.updates for each in update.setup)])
        for chain in chains:
            chain.play(tape)
        if self.nuts:
            self.nuts.forget(chains)

    def leave(self, chains: Sequence[Chain]) -> None:
        """Give every node a value from the posterior, before another plan takes over."""
        tape = Tape(self.recovery.instructions if self.recovery else ())
        for chain in chains:
            chain.play(tape)


@dataclass(frozen=True)
class Claims:
    """The exact updates that a system allows, the nodes they have `claimed`, and the `rest`."""

    updates: list[Update]
    claimed: list[Term]
    rest: list[Term]

    def draw_exactly(self, system: System, nodes: Sequence[Term]) -> bool:
        """Whether a sweep gives these nodes an independent draw given all others, which NUTS
        cannot better: each is conjugate, and no row of the density involves two of the updates."""
        if any(node not in self.claimed for node in nodes):
            return False
        changed = [system.blanket(update.nodes).varying for update in self.updates]
        return not any(
            reading(reading(system.terms, first), second)
            for first, second in combinations(changed, 2)
        )


def claim_conjugate(system: System) -> Claims:
    updates, claimed = [], []
    for group, block in gaussian_blocks(system, system.nodes):
        updates.append(block)
        claimed += group
    for node in system.nodes:
        if update := conjugate(system, node):
            updates.append(update)
            claimed.append(node)
    return Claims(updates, claimed, [node for node in system.nodes if node not in claimed])


def gibbs(system: System, claims: Claims, rough: list[Term]) -> SamplingPlan:
    """Every node from its full conditional: exactly where possible, and otherwise by slicing."""
    joint = [node for node in claims.rest if node.op in INDIVISIBLE]
    movable = claims.claimed + [node for node in claims.rest if not OpenScale.swaps(node)]
    ridges = [*rotations(system), *rescalings(system, movable)]
    claims = replace(claims, updates=claims.updates + ridges)
    return _plan(system, claims, joint, Funnels.of(system, rough))


def hamiltonian(system: System, smooth: list[Term], rough: list[Term]) -> SamplingPlan:
    """NUTS on all the nodes that it can take, which may be none."""
    funnels, system = Funnels.of(system, rough), Reduced.of(system)
    if can_sum_out(system, rough):
        reduced, mixtures = sum_out(system, rough)
        plan = _plan(reduced, Claims([], [], smooth), smooth, funnels, mixtures)
        updates = [update for node in rough for update in univariate(system, node, fresh=True)]
        draws = [each for update in updates for each in update.instructions]
        instructions = [*assembly.forward(system.functions), *draws]
        recovery = Update("summed out", flat([node.out for node in rough]), instructions)
        return replace(plan, recovery=system.after(recovery), current=False)
    barred = writing(smooth, funnels.barred)
    smooth = [part for node in smooth for part in where(node, ~touches(funnels.barred, node.out))]
    joint = smooth + [node for node in rough if node.op in INDIVISIBLE]
    plan = _plan(system, Claims([], [], smooth + rough + barred), joint, funnels)
    return replace(plan, recovery=system.recovery, current=False) if system.recovery else plan


def reflecting(system: System) -> SamplingPlan | None:
    """Only the moves that free a chain from a reversed factor, if there can be one."""
    updates = list(reflections(system))
    if not updates:
        return None
    return SamplingPlan(updates, Tape(assembly.forward(system.functions)), None, True)


def shortened(plan: SamplingPlan, stages: int) -> SamplingPlan:
    """The plan, whose NUTS update is told to cut most trajectories to this many gradients, or
    with 0 to cut none."""
    assert plan.nuts is not None
    plan.nuts.shorten_trajectories(stages)
    name, own = "NUTS and HMC" if stages else "NUTS", plan.nuts.transition
    updates = [replace(u, name=name) if u.instructions[-1] is own else u for u in plan.updates]
    return replace(plan, updates=updates)


def alternating(first: SamplingPlan, second: SamplingPlan) -> SamplingPlan:
    """A sweep of one plan, then a sweep of the other."""
    updates = []
    for plan in (first, second):
        head, *others = plan.updates
        updates += [replace(head, instructions=[*plan.entry, *head.instructions]), *others]
        updates += [plan.recovery] if plan.recovery else []
        if plan.nuts:
            plan.nuts.share()
    return SamplingPlan(updates, first.entry, second.nuts, second.current)


def _plan(
    system: System,
    claims: Claims,
    joint: list[Term],
    funnels: Funnels,
    mixtures: Sequence[SummedOut] = (),
) -> SamplingPlan:
    scale = OpenScale(system.slots)
    single = scale.open([node for node in claims.rest if node not in joint])
    normal = NormalForm(system.slots)
    joint = normal.rewrite(scale.open(joint))
    nodes = [*claims.claimed, *joint, *single]
    functions = scale.functions + system.functions + normal.functions
    opened = replace(
        system, functions=functions, nodes=nodes, factors=system.factors + normal.tails
    )
    updates = [update for node in single for update in univariate(opened, node)]
    updates += [*exchanges(opened), *interweaving(opened, funnels, scale)]
    alone = not (updates or claims.updates)
    if scale.functions:
        updates = [replace(update, nodes=scale.original(update.nodes)) for update in updates]
    nuts = None
    if joint:
        moved = scale.original(flat([node.out for node in joint]))
        coordinates = FreeCoordinates(opened, joint, mixtures, normal.tails)
        if len(coordinates.free):  # a Dirichlet with one share has none
            nuts = Nuts(coordinates, system.slots, moved, alone)
            updates.append(nuts.update)
    entry = Tape([*scale.entry(), *assembly.forward(opened.functions)])
    return SamplingPlan([*claims.updates, *updates], entry, nuts, current=not alone)
