"""Starting values: the user's where given, spread round typical values elsewhere, and searched
for when those are impossible."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import ModelError, OptionError
from likelier.core.spelling import mention
from likelier.engine.failures import impossible_start
from likelier.engine.graph.buffer import element_names
from likelier.engine.graph.ir import FlatGraph, Step
from likelier.engine.graph.names import label
from likelier.engine.kernels.catalogue import DISTRIBUTIONS
from likelier.engine.kernels.compile import compiled
from likelier.engine.language.syntax import closest
from likelier.engine.lowering import constraints
from likelier.engine.lowering.slots import (
    ancestry,
    mark_inputs,
    touches,
    upstream,
    where,
)
from likelier.engine.lowering.system import Roles, System, flat
from likelier.engine.lowering.terms import Term
from likelier.engine.machine import assembly
from likelier.engine.machine.chains import Chain
from likelier.engine.machine.tape import Instruction, Tape
from likelier.engine.samplers.steps.starts import KEEP, blend

SPREAD = 2.0  # as in Stan: far enough apart for R-hat to mean something
PATIENCE = 400  # tries without progress, in a search
_REACHES = (*(SPREAD / 8**k for k in range(6)), 0.0)  # tried in turn
_LARGE = 20.0  # a typical value beyond this may be only the prior's vagueness
_SEARCH_WORK = 5e9  # counted work, which limits the patience in a large model


def given_values(graph: FlatGraph, inits: Mapping[str, Floats]) -> tuple[Ints, Floats, list[str]]:
    """The slots and values of a set of initial values, and the names that were of no use.

    NA leaves an element to be chosen. One file often serves several versions of a model, so a
    value for an unknown or a computed variable is only remarked on.
    """
    latent = np.zeros(len(graph.values), dtype=bool)
    counts = latent.copy()
    for step in graph.densities:
        latent[step.out], counts[step.out] = ~graph.fixed[step.out], step.op == "dpois"
    slots, values, unused = [], [np.empty(0)], []
    for name, array in inits.items():
        if name.startswith(".RNG"):
            continue
        if name not in graph.variables:
            near = closest(name, graph.variables)
            unused.append(f"{name} (not in the model{f'; did you mean {near}?' if near else ''})")
            continue
        variable, array = graph.variables[name], np.asarray(array, dtype=float)
        if np.squeeze(array).shape != np.squeeze(variable).shape:
            raise OptionError(
                f"{mention('inits')} gives {name} the shape {array.shape or (1,)}, but the "
                f"model's is {variable.shape}: give every element, with NA for those to be left out"
            )
        present = np.flatnonzero(~np.isnan(array.ravel("F")))
        chosen, numbers = variable.ravel("F")[present], array.ravel("F")[present]
        # After `y <- x`, both names hold the slot of x.
        usable = latent[chosen] & (name in graph.drawn and graph.drawn[name].ravel("F")[present])
        if not usable.all():
            (element,) = element_names(name, variable.shape, present[~usable][:1])
            unused.append(f"{element} (not an unobserved `~` node)")
        if (fractional := usable & counts[chosen] & (np.floor(numbers) < numbers)).any():
            raise OptionError(
                f"{mention('inits')} gives {label(graph, chosen[fractional][0])} the value "
                f"{numbers[fractional][0]:g}, but a count must be a whole number"
            )
        slots.append(chosen[usable])
        values.append(numbers[usable])
    return flat(slots), np.concatenate(values), unused


class Starter:
    """Holds two tapes: one sets chosen nodes near their typical values, parents first, and the
    other writes the log density of every row."""

    def __init__(self, graph: FlatGraph, system: System, roles: Roles) -> None:
        self._graph, self._system, self._roles = graph, system, roles
        slots = system.slots
        self._nodes = _with_fixed_intervals(system, roles)
        self._heads = flat([node.out[:, 0] for node in self._nodes])
        self._reach = np.zeros(slots.size, dtype=np.int64)
        self._reach[self._heads] = slots.new(len(self._heads))[:, 0]
        self._samples: list[tuple[Ints, Ints, Ints]] = []
        functions = upstream(graph.functions, mark_inputs(self._nodes, slots.mask()))
        stages = [self._stage(node, self._drawing) for node in self._nodes]
        stages += [self._stage(step, lambda step: assembly.forward([step])) for step in functions]
        self._draw = Tape([assembly.by_depth(stages)])
        terms, self._rows = assembly.log_densities(slots, system.terms)
        self._check = Tape([*assembly.forward(system.functions), *terms])

    def start(self, chain: Chain, given: Ints, values: Floats) -> None:
        """Leave the chain at a point of positive density, or raise an error that says why not."""
        chain.v[given] = values
        free = flat([node.out[np.isnan(chain.v[node.out]).any(axis=1), 0] for node in self._nodes])
        free, centre = self._rein_in(chain, free, self._move(chain, free, 0.0))
        if not len(free) and np.isfinite(centre):
            return
        # Unscaled predictors can make a small step from the centre absurdly unlikely.
        floor = centre - 100 - 10 * abs(centre) if np.isfinite(centre) else -np.inf
        for reach in _REACHES:
            if floor < self._move(chain, free, reach) < np.inf:
                return
        self._move(chain, free, SPREAD / 2)
        self._cover_counts(chain, free)
        self._share_out_totals(chain, free)
        self._search(chain, self._system.slots.mask(free), bool(len(given)))

    def certain(self, chain: Chain) -> Ints:
        """After `start`: the nodes whose draw from their prior was exactly its typical value. For
        a continuous node, that means that its prior is a point."""
        return flat(
            [out[chain.v[typical] == chain.v[draw]] for out, typical, draw in self._samples]
        )

    def _stage(
        self, step: Step, instructions: Callable[[Step], list[Instruction]]
    ) -> tuple[Ints, list[Instruction]]:
        depths = self._system.slots.depth[step.out[:, 0]]
        if (depths[1:] < depths[:-1]).any():
            step = step.take(np.argsort(depths, kind="stable"))
        return np.sort(depths), instructions(step)

    def _drawing(self, step: Step) -> list[Instruction]:
        typical, draw = (self._system.slots.new(*step.out.shape) for _ in range(2))
        operands = (step.out, typical, draw, self._reach[step.out[:, :1]])
        self._samples.append((step.out, typical, draw))
        return [
            assembly.sample(replace(step, out=typical), "typical"),
            assembly.sample(replace(step, out=draw)),
            assembly.instruction(compiled(blend), operands, int(DISTRIBUTIONS[step.op].discrete)),
        ]

    def _move(self, chain: Chain, nodes: Ints, reach: float) -> float:
        """Set some nodes afresh, within `reach` of typical values, and return the log density."""
        chain.v[self._reach[self._heads]] = KEEP
        chain.v[self._reach[nodes]] = reach
        chain.play(self._draw)
        return chain.play(self._check)

    def _rein_in(self, chain: Chain, free: Ints, centre: float) -> tuple[Ints, float]:
        """Put nodes near 1 where a vague prior's typical value is large and the data dislike it.

        Returns the nodes that are still free, and the log density.
        """
        for node in self._nodes:
            if DISTRIBUTIONS[node.op].rank or DISTRIBUTIONS[node.op].discrete:
                continue
            large = node.out[np.abs(chain.v[node.out]) > _LARGE]
            if not len(large) or not len(large := np.intersect1d(large, free)):
                continue
            before, rest = chain.v.copy(), np.setdiff1d(free, large)
            chain.v[large] = np.sign(before[large]) * chain.generator.uniform(0.5, 2, len(large))
            density = self._move(chain, rest, 0.0)
            if np.isfinite(density) and not density <= centre:
                free, centre = rest, density
            else:
                chain.v[:] = before
        return free, centre

    def _cover_counts(self, chain: Chain, free: Ints) -> None:
        """Raise each unknown number of trials to its largest count, which redrawing from the
        prior might never reach. Those numbers can be counts too, hence the passes."""
        slots = self._system.slots
        movable = slots.mask(free)
        binomials = [s for s in (*self._roles.observed, *self._nodes) if s.op == "dbin"]
        for _ in binomials:
            for step in binomials:
                for part in where(step, touches(movable, step.args[1])):
                    np.maximum.at(chain.v, part.args[1], chain.v[part.out])

    def _share_out_totals(self, chain: Chain, free: Ints) -> None:
        movable = self._system.slots.mask(free)
        discrete = self._system.slots.mask(
            *(node.out for node in self._nodes if DISTRIBUTIONS[node.op].discrete)
        )
        for step in (step for step in self._roles.observed if step.op == "dsum"):
            total, parts = step.out, step.args[0]
            rest = chain.v[total] - np.where(movable[parts], 0.0, chain.v[parts]).sum(1)[:, None]
            share = rest / np.maximum(movable[parts].sum(axis=1, keepdims=True), 1)
            share = np.where(discrete[parts], np.floor(share), share)
            chain.v[parts] = np.where(movable[parts], share, chain.v[parts])

    def _impossible(self, chain: Chain) -> Bools:
        return ~np.isfinite(chain.v[self._rows])

    def _terms_of(self, rows: Bools) -> list[Term]:
        terms = self._system.terms
        flags = np.split(rows, np.cumsum([len(term) for term in terms])[:-1])
        return [part for term, flag in zip(terms, flags, strict=True) for part in where(term, flag)]

    def _search(self, chain: Chain, movable: Bools, has_inits: bool) -> None:
        """Redraw the nodes behind impossible terms, further afield the longer nothing helps."""
        chain.play(self._check)
        bad, failures, random = self._impossible(chain), 0, chain.generator
        patience = np.clip(_SEARCH_WORK / (self._draw.cost + self._check.cost + 1), 30, PATIENCE)
        while bad.any():
            suspects = self._suspects(bad, movable, distant=failures % 4 == 3)
            if failures > patience or not (suspects or self._suspects(bad, movable, distant=True)):
                chain.play(self._check)
                term = self._terms_of(bad)[0].take(np.array([0]))
                raise ModelError(impossible_start(self._graph, chain.v, term, has_inits))
            before, failures = chain.v.copy(), failures + 1
            if not suspects:
                continue
            reach = SPREAD * 1e6 ** (random.random() ** 2 * failures / patience)
            self._move(chain, suspects[random.integers(len(suspects))], reach)
            now = self._impossible(chain)
            if now.sum() < bad.sum():
                bad, failures = now, 0
            elif now.sum() == bad.sum() and reach < 5 * SPREAD:
                bad = now
            else:
                chain.v[:] = before

    def _suspects(self, bad: Bools, movable: Bools, distant: bool) -> list[Ints]:
        """By statement, the nodes that the bad terms read; with `distant`, their ancestors too."""
        marked = mark_inputs(self._terms_of(bad), self._system.slots.mask())
        if distant:
            ancestry(self._system.functions, self._system.nodes, marked)
        upstream(self._system.functions, marked)
        found = (node.out[touches(marked, node.out), 0] for node in self._nodes)
        return [heads[movable[heads]] for heads in found if movable[heads].any()]


def _with_fixed_intervals(system: System, roles: Roles) -> Sequence[Step]:
    """The sampled nodes, bounded by any observed interval that they must lie in."""
    slots = system.slots
    bounded = [
        part
        for node in list(constraints.with_intervals(slots, roles.observed, roles.sampled))
        for part in where(node, ~touches(~slots.fixed, np.hstack(node.inputs[-2:])))
    ]
    if not bounded:
        return roles.sampled
    taken = slots.mask(*(node.out for node in bounded))
    rest = [part for node in roles.sampled for part in where(node, ~touches(taken, node.out))]
    return bounded + rest
