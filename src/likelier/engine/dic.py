"""The deviance information criterion, with Plummer's (2002) penalty, as JAGS computes it.

The penalty is the mean Kullback-Leibler divergence between the distributions that two chains give
each observation. Where that has no formula, it is estimated from a simulated observation.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.diagnostics import ess_mean
from likelier.engine.graph.ir import Step
from likelier.engine.kernels import table
from likelier.engine.lowering.slots import Slots, mark_inputs
from likelier.engine.lowering.system import flat
from likelier.engine.lowering.terms import Term, likelihood
from likelier.engine.machine import assembly
from likelier.engine.machine.chains import Chain
from likelier.engine.machine.tape import Instruction, Tape
from likelier.engine.monitors import Monitors

_BATCH = 2_000_000  # numbers held at a time


@dataclass(frozen=True)
class Dic:
    """`mcse` is the Monte Carlo error of `dic`. `censored` counts the observations left out.

    `penalties` has each chain's divergence from its neighbour, shaped (chain, draw).
    """

    mean_deviance: float
    penalty: float
    mcse: float
    censored: int
    penalties: Floats = field(repr=False, compare=False)

    @property
    def dic(self) -> float:
        return self.mean_deviance + self.penalty


class Penalty:
    """Keep the slots `kept`, which `tape` computes, and `add` each batch of their draws."""

    def __init__(self, slots: Slots, monitors: Monitors) -> None:
        self._slots, self._censored = slots, monitors.censored()
        observed = monitors.observations()
        simulated = [
            s for s in observed if s.lower is not None or not table.has(s.op, "divergence")
        ]
        exact = monitors.likelihood([step for step in observed if step not in simulated])
        read = mark_inputs([*exact.factors, *simulated], slots.mask())
        parameters = np.flatnonzero(read & ~slots.fixed)
        # Each parameter has a twin, which takes the other chain's value.
        self._twin = np.arange(slots.size)
        self._twin[parameters] = slots.new(len(parameters))[:, 0]
        deviance, total = monitors.deviance()
        self.kept = flat([parameters, total])
        inputs = flat([operand for step in simulated for operand in step.inputs])
        self.tape = Tape(
            [
                *monitors.computing(inputs, everything=True),
                *assembly.forward(exact.functions),
                *deviance,
            ]
        )
        self._inputs = flat([parameters, self._twin[parameters]])
        parts = [*map(self._exact, exact.factors), *map(self._simulated, simulated)]
        self._compare = Tape(each for made, _, _ in parts for each in made)
        self._rows = flat([rows for _, rows, _ in parts])
        self._weights = np.concatenate([weights for _, _, weights in parts])
        self._found: list[Floats] = []

    def batches(self, chains: int, draws: int) -> Iterator[int]:
        size = max(_BATCH // (chains * (len(self._inputs) + len(self._rows))), 1)
        return (min(size, draws - start) for start in range(0, draws, size))

    def add(self, chain: Chain, values: Floats) -> None:
        """Each chain is set against the next, so that every chain is on each side once."""
        own = values[..., :-1]
        pairs = np.concatenate([own, np.roll(own, 1, axis=0)], axis=2)
        points = pairs.reshape(own.shape[0] * own.shape[1], -1)
        divergences = chain.replay(self._compare, self._inputs, points, self._rows).values
        penalties = (divergences @ self._weights).reshape(own.shape[:2])
        self._found.append(np.stack([values[..., -1], penalties]))

    def result(self) -> Dic:
        deviance, penalty = np.concatenate(self._found, axis=2)
        with np.errstate(invalid="ignore"):
            both = deviance + penalty
            mcse = both.std() / np.sqrt(ess_mean(both))
        return Dic(
            float(deviance.mean()), float(penalty.mean()), float(mcse), self._censored, penalty
        )

    def _exact(self, term: Term) -> tuple[list[Instruction], Ints, Floats]:
        out, args = self._slots.new(len(term)), (*term.args, *(self._twin[a] for a in term.args))
        step = Step(term.op, out, args, term.shapes * 2, term.span)
        return [assembly.apply(step, "divergence")], out, self._slots.values[term.weight[:, 0]]

    def _simulated(self, step: Step) -> tuple[list[Instruction], Ints, Floats]:
        own = replace(step, out=self._slots.new(*step.out.shape))
        lower, upper = (None if b is None else self._twin[b] for b in (step.lower, step.upper))
        other = replace(own, args=tuple(self._twin[a] for a in step.args), lower=lower, upper=upper)
        made, rows = assembly.log_densities(self._slots, likelihood(self._slots, [own, other]))
        return [assembly.sample(own), *made], rows, np.repeat([1.0, -1.0], len(rows) // 2)
