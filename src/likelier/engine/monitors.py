"""What is worked out only for the kept draws: derived values, predictions and the deviance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likelier.core.arrays import Ints
from likelier.core.errors import OptionError
from likelier.core.spelling import mention
from likelier.engine.graph.ir import FlatGraph, Step
from likelier.engine.graph.names import labels, resolve, split_names, unobserved
from likelier.engine.kernels.catalogue import DISTRIBUTIONS
from likelier.engine.lowering.slots import (
    Setter,
    ancestry,
    interleave,
    mark_inputs,
    touches,
    upstream,
    where,
    writing,
)
from likelier.engine.lowering.system import Roles, System, flat, simplify
from likelier.engine.lowering.terms import likelihood
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Instruction, Tape
from likelier.engine.samplers.plans import SamplingPlan

DEVIANCE = "deviance"


@dataclass(frozen=True)
class Monitor:
    """`tape` brings the `slots` up to date. `columns` says which of them each request names."""

    names: list[str]
    slots: Ints
    columns: dict[str, list[int]]
    tape: Tape


class Monitors:
    def __init__(self, graph: FlatGraph, system: System, roles: Roles, plan: SamplingPlan) -> None:
        self._graph, self._slots, self._roles = graph, system.slots, roles
        known = self._slots.mask(*(step.out for step in system.functions if plan.current))
        self._functions = [
            part for step in roles.functions for part in where(step, ~touches(known, step.out))
        ]
        self._recovery = plan.recovery
        self._made: dict[tuple[str, ...] | None, Monitor] = {}

    def of(self, monitor: str | Sequence[str] | None) -> Monitor:
        """With None, every unobserved `~` node."""
        key = None if monitor is None else tuple(split_names(monitor))
        if key not in self._made:
            self._made[key] = self._latent() if key is None else self._make(key)
        if not self._made[key].names:
            raise OptionError(
                f"there is nothing to monitor: name some nodes with {mention('monitor')}"
            )
        return self._made[key]

    def _latent(self) -> Monitor:
        chosen, columns, count = unobserved(self._graph), {}, 0
        for name, own in chosen.items():
            columns[name] = list(range(count, count + len(own)))
            count += len(own)
        slots = flat(list(chosen.values()))
        return Monitor(labels(self._graph, slots), slots, columns, Tape(self.computing(slots)))

    def _make(self, requests: Sequence[str]) -> Monitor:
        slot_of: dict[str, int] = {}
        asked: dict[str, list[str]] = {}
        last: list[Instruction] = []
        for request in requests:
            if request == DEVIANCE and DEVIANCE not in self._graph.variables:
                last, slots = self.deviance()
                asked[request] = [DEVIANCE]
            else:
                asked[request], slots = resolve(self._graph, request)
            slot_of.update(zip(asked[request], slots.tolist(), strict=True))
        position = {name: k for k, name in enumerate(slot_of)}
        columns = {request: [position[name] for name in names] for request, names in asked.items()}
        slots = np.array(list(slot_of.values()), dtype=np.int64)
        return Monitor(
            list(slot_of),
            slots,
            columns,
            Tape([*self.computing(slots, everything=bool(last)), *last]),
        )

    def computing(self, wanted: Ints, everything: bool = False) -> list[Instruction]:
        """Instructions that bring slots of the graph up to date, and with `everything` all nodes
        that have been summed out."""
        roles, needed = self._roles, self._slots.mask(wanted)
        ancestry(self._functions, [*roles.predictive, *roles.censored], needed)
        functions = writing(self._functions, needed)
        censored = writing(roles.censored, needed)
        # A censored node's bounds may lie deeper in the graph than the node itself.
        first = upstream(functions, mark_inputs(censored, self._slots.mask()))
        later = interleave(writing(roles.predictive, needed), functions, self._slots.depth)
        recovery = self._recovery
        return [
            *(
                recovery.instructions
                if recovery and (everything or needed[recovery.nodes].any())
                else ()
            ),
            *assembly.forward(first),
            *map(assembly.sample, censored),
            *(
                assembly.sample(s) if isinstance(s, Setter) else assembly.apply(s, "forward")
                for s in later
            ),
        ]

    def observations(self) -> list[Step]:
        """The observed statements that have a density; an observed function adds 0."""
        return [step for step in self._roles.observed if not DISTRIBUTIONS[step.op].observes]

    def censored(self) -> int:
        """How many unknown values the data place only within an interval."""
        steps = [step for step in self._roles.observed if step.op in ("dinterval", "dround")]
        return sum(int((~self._graph.fixed[step.args[0]]).sum()) for step in steps)

    def likelihood(self, observed: Sequence[Step]) -> System:
        return simplify(System(self._slots, self._functions, [], likelihood(self._slots, observed)))

    def deviance(self) -> tuple[list[Instruction], Ints]:
        """Instructions for -2 times the log density of the data, and the slot that they write."""
        slots, observed = self._slots, self.observations()
        if not observed:
            return [], slots.constant(0.0)[0]
        system = self.likelihood(observed)
        terms, rows = assembly.log_densities(slots, system.factors)
        total, out, span = slots.new(1), slots.new(1), observed[0].span
        scaled = (slots.constant(0.0), slots.constant(-2.0), total)
        steps = [
            Step("sum", total, (rows[None],), ((len(rows),),), span),
            Step("linear", out, scaled, ((),) * 3, span),
        ]
        return [*assembly.forward(system.functions), *terms, *assembly.forward(steps)], flat([out])
