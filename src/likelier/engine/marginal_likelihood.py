"""The evidence of a model, by bridge sampling on unconstrained coordinates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import OptionError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.engine.lowering.system import System, flat
from likelier.engine.lowering.terms import Term
from likelier.engine.machine.chains import Chain
from likelier.engine.machine.tape import Tape
from likelier.engine.samplers import plans
from likelier.engine.samplers.domains import family
from likelier.engine.samplers.mixtures import can_sum_out
from likelier.inference.bridge import bridge_sampling

# From each chain. The usual number gives an error near 0.01, or 1% of a Bayes factor.
BRIDGE_DRAWS, LEAST_DRAWS = 5000, 200
# Past these, the estimate of the error is itself not to be trusted.
MOST_ERROR, MOST_RHAT = 0.2, 1.05
_MOST_VALUES = 50_000_000  # draws of all chains and coordinates that are held at once: 400 MB
_PILOT = 50  # iterations, enough to see how far each effect should be non-centred
_NOTHING_TO_INTEGRATE = f"{mention('evidence')} needs a continuous node that the data inform"


@dataclass(frozen=True)
class BridgedEvidence:
    """Its natural log, with every constant, and the standard error of that."""

    log_evidence: float
    error: float
    notes: tuple[Note, ...] = ()


def split_integrable(system: System) -> tuple[list[Term], list[Term]]:
    """The continuous nodes and the discrete ones, or an error if they cannot be integrated over."""
    discrete = [node for node in system.nodes if family(node).discrete]
    continuous = [node for node in system.nodes if node not in discrete]
    if discrete and not can_sum_out(system, discrete):
        message = "the evidence cannot be found, as this discrete node cannot be summed out"
        raise OptionError(discrete[0].span.show(message, f"Leave out {mention('evidence')}."))
    if not continuous:
        raise OptionError(_NOTHING_TO_INTEGRATE)
    return continuous, discrete


class UnconstrainedPosterior:
    """`states(nodes, n)` continues the chains, and returns n draws of those slots from each."""

    def __init__(
        self, system: System, chains: Sequence[Chain], states: Callable[[Ints, int], Floats]
    ) -> None:
        continuous, discrete = split_integrable(system)
        self._chain, self._count, self._states = chains[0], len(chains), states
        self._nodes = flat([node.out for node in system.nodes])
        plan = plans.hamiltonian(system, continuous, discrete)
        if plan.nuts is None:
            raise OptionError(_NOTHING_TO_INTEGRATE)
        # Non-centred nodes are nearer to normal, which is what a bridge's proposal needs.
        plan.nuts.retune(chains, plan.entry, self._nodes, states(self._nodes, _PILOT))
        coordinates = plan.nuts.coordinates
        self._free = coordinates.free
        self._locate = Tape([*plan.entry, *coordinates.inverse()])
        self._density = Tape(coordinates.log_density())

    @property
    def dimension(self) -> int:
        return len(self._free)

    def integral(self, draws: int, rng: np.random.Generator) -> BridgedEvidence:
        draws = max(LEAST_DRAWS, min(draws, _MOST_VALUES // (self._count * self.dimension)))
        found = bridge_sampling(self.draw(draws), self.log_density, rng)
        if found.rhat > MOST_RHAT:
            reason = f"the chains behind it disagree (R-hat {found.rhat:.2f})"
        elif found.error > MOST_ERROR:
            reason = f"its Monte Carlo error is at least {found.error:.2f}"
        else:
            return BridgedEvidence(found.log_constant, found.error)
        message = f"The log evidence cannot be trusted: {reason}. Raise {mention('draws')}."
        note = Note("evidence-unreliable", message, urgent=True)
        return BridgedEvidence(found.log_constant, found.error, (note,))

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
