"""What is worked out only for the kept draws: derived values, predictions and the deviance."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from likelier.core.arrays import Bools, Ints
from likelier.core.errors import OptionError
from likelier.core.spelling import mention
from likelier.engine.draws import Extra
from likelier.engine.graph.ir import FlatGraph, Step
from likelier.engine.graph.names import labels, resolve, split_names, unobserved
from likelier.engine.lowering.constraints import INTERVALS
from likelier.engine.lowering.slots import (
    Setter,
    ancestry,
    downstream,
    interleave,
    mark_inputs,
    reaches,
    touches,
    upstream,
    where,
    writing,
)
from likelier.engine.lowering.system import Roles, System, flat, simplify
from likelier.engine.lowering.terms import likelihood
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Instruction, Tape
from likelier.engine.observations import Derived, observations, pointwise_likelihood, replicates
from likelier.engine.samplers.plans import SamplingPlan

DEVIANCE, PENALTY = "deviance", "pD"

# Unmonitored variables are checked whole up to this size, and by a few elements beyond it. The
# smallest come first, as they are the parameters, and the total keeps the check to some 20 ms.
_WHOLE, _FEW, _MOST_CHECKED = 64, 8, 128


@dataclass(frozen=True)
class Monitor:
    """`tape` brings the `slots` and `extras` up to date. `columns` says which of the slots each
    request names."""

    names: list[str]
    slots: Ints
    columns: dict[str, list[int]]
    tape: Tape
    extras: dict[Extra, Derived] = field(default_factory=dict)


class Monitors:
    def __init__(self, graph: FlatGraph, system: System, roles: Roles, plan: SamplingPlan) -> None:
        self._graph, self._system, self._slots, self._roles = graph, system, system.slots, roles
        known = self._slots.mask(*(step.out for step in system.functions if plan.current))
        self._functions = [
            part for step in roles.functions for part in where(step, ~touches(known, step.out))
        ]
        self._recovery = plan.recovery
        self._made: dict[object, Monitor] = {}

    def of(self, monitor: str | Sequence[str] | None, extras: Collection[Extra] = ()) -> Monitor:
        """With None, every unobserved `~` node."""
        requests = None if monitor is None else tuple(split_names(monitor))
        if (key := (requests, *extras)) not in self._made:
            self._made[key] = self._make(requests, extras)
        return self._made[key]

    def _make(self, requests: Sequence[str] | None, extras: Collection[Extra]) -> Monitor:
        asked: dict[str, tuple[list[str], Ints]] = {}
        deviance: list[Instruction] = []
        if requests is None:
            asked = {
                n: (labels(self._graph, own), own) for n, own in unobserved(self._graph).items()
            }
        for request in requests or ():
            if request == DEVIANCE and DEVIANCE not in self._graph.variables:
                deviance, total = self.deviance()
                asked[request] = [DEVIANCE], total
            elif request == PENALTY and PENALTY not in self._graph.variables:
                # It compares chains, so no one chain can work it out.
                asked[request] = [PENALTY], self._slots.new(1, value=np.nan)[0]
            else:
                asked[request] = resolve(self._graph, request)
        slot_of = {
            name: slot
            for names, own in asked.values()
            for name, slot in zip(names, own.tolist(), strict=True)
        }
        if not slot_of:
            raise OptionError(
                f"there is nothing to monitor: name some nodes with {mention('monitor')}"
            )
        position = {name: k for k, name in enumerate(slot_of)}
        columns = {key: [position[name] for name in names] for key, (names, _) in asked.items()}
        slots = np.array(list(slot_of.values()), dtype=np.int64)
        derived = {extra: self._derived(extra, slots, bool(deviance)) for extra in extras}
        derived = {extra: each for extra, each in derived.items() if len(each.nodes)}
        wanted = flat([slots, *(each.inputs for each in derived.values())])
        tape = [*self.computing(wanted, everything=bool(deviance)), *deviance]
        tape += [made for each in derived.values() for made in each.instructions]
        return Monitor(list(slot_of), slots, columns, Tape(tape), derived)

    def _derived(self, extra: Extra, monitored: Ints, everything: bool) -> Derived:
        if extra is Extra.UNMONITORED:
            nodes = self._unmonitored(monitored, everything)
            return Derived(nodes, nodes, nodes)
        make = pointwise_likelihood if extra is Extra.LOG_LIKELIHOOD else replicates
        return make(self._graph, self._slots, self._roles)

    def _unmonitored(self, monitored: Ints, everything: bool) -> Ints:
        """A sample of the chain's other nodes. Those that are summed out follow from the rest."""
        others = self._slots.mask(*(step.out for step in self._roles.sampled))
        others[monitored] = False
        if self._recovery:
            others[self._recovery.nodes] = False
        if others.any() and not everything:
            others &= self._linked(monitored)
        variables = (own[others[own]] for own in unobserved(self._graph).values())
        chosen = [
            own if len(own) <= _WHOLE else own[np.linspace(0, len(own) - 1, _FEW).astype(int)]
            for own in sorted(variables, key=len)
        ]
        return flat(chosen)[:_MOST_CHECKED]

    def _linked(self, monitored: Ints) -> Bools:
        """The slots that any chain of statements ties to these, in the posterior."""
        system, roles, marked = self._system, self._roles, self._slots.mask(monitored)
        ancestry(roles.functions, [*roles.predictive, *roles.censored], marked)
        apart = system.terms
        while True:
            marked &= ~self._slots.fixed
            downstream(system.functions, marked)
            tied = [term for term in apart if any(reaches(marked, each) for each in term.inputs)]
            if not tied:
                return marked
            upstream(system.functions, mark_inputs(tied, marked))
            apart = [term for term in apart if term not in tied]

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
        return observations(self._roles)

    def censored(self) -> int:
        """How many unknown values the data place only within an interval."""
        steps = [step for step in self._roles.observed if step.op in INTERVALS]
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
