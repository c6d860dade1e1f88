"""The posterior as a density on unconstrained coordinates, for bridge sampling."""

from collections.abc import Callable, Sequence

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import OptionError
from likelier.engine.lowering.system import System, flat
from likelier.engine.lowering.terms import Term
from likelier.engine.machine.chains import Chain
from likelier.engine.machine.tape import Tape
from likelier.engine.samplers import plans
from likelier.engine.samplers.domains import family
from likelier.engine.samplers.mixtures import can_sum_out

_PILOT = 50


def split_integrable(system: System) -> tuple[list[Term], list[Term]]:
    """The continuous nodes and the discrete ones, or an error if they cannot be integrated over."""
    discrete = [node for node in system.nodes if family(node).discrete]
    continuous = [node for node in system.nodes if node not in discrete]
    if discrete and not can_sum_out(system, discrete):
        message = "the evidence cannot be found, as this discrete node cannot be summed out"
        raise OptionError(discrete[0].span.show(message, "Leave out --evidence."))
    if not continuous:
        raise OptionError("--evidence needs a continuous node that the data inform")
    return continuous, discrete


class Target:
    """`states(nodes, n)` continues the chains, and returns n draws of those slots from each."""

    def __init__(
        self, system: System, chains: Sequence[Chain], states: Callable[[Ints, int], Floats]
    ) -> None:
        continuous, discrete = split_integrable(system)
        self._chain, self._states = chains[0], states
        self._nodes = flat([node.out for node in system.nodes])
        plan = plans.hamiltonian(system, continuous, discrete)
        assert plan.nuts is not None
        # Recentred nodes are nearer to normal, which is what a bridge's proposal needs.
        plan.nuts.retune(chains, plan.entry, self._nodes, states(self._nodes, _PILOT))
        coordinates = plan.nuts.coordinates
        self._free = coordinates.free
        self._locate = Tape([*plan.entry, *coordinates.inverse()])
        self._density = Tape(coordinates.log_density())

    @property
    def dimension(self) -> int:
        return len(self._free)

    def draw(self, draws: int) -> Floats:
        """Further draws from the chains, shaped (chain, draw, coordinate)."""
        states = self._states(self._nodes, draws)
        points = states.reshape(-1, len(self._nodes))
        found = self._chain.replay(self._locate, self._nodes, points, self._free)
        return found.values.reshape(*states.shape[:2], -1)

    def log_density(self, points: Floats) -> Floats:
        """The log joint density at each row, with all constants and Jacobians."""
        if points.ndim != 2 or points.shape[1] != self.dimension:
            raise ValueError(f"points must be shaped (count, {self.dimension})")
        totals = self._chain.replay(self._density, self._free, points).totals
        return np.where(np.isfinite(totals), totals, -np.inf)
