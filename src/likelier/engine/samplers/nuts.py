"""The NUTS update, and its tuning between windows of warm-up."""

from collections.abc import Sequence

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.engine.lowering.slots import Slots
from likelier.engine.lowering.system import flat
from likelier.engine.machine.chains import Chain
from likelier.engine.machine.tape import Tape, Update, address_of, record
from likelier.engine.samplers import metric
from likelier.engine.samplers.steps import leapfrog as step, nuts
from likelier.engine.samplers.unconstrained import FreeCoordinates

# Targets for the step size: about Stan's 0.8, then higher each time that trajectories diverge.
ACCEPTANCE, CAUTIOUS_ACCEPTANCE, HIGHEST_ACCEPTANCE = 0.82, 0.93, 0.98
# Where a gradient costs next to nothing, shorter steps are a cheap guard against divergences.
CHEAP_ACCEPTANCE, _CHEAP = 0.88, 500
# The share of the measured information that is believed, once trajectories have diverged. Too
# little only slows the chain where the data are strong; too much shuts it out of the neck.
CAUTIOUS_TRUST = 0.15
# Curvature is averaged over this many draws, by differences this small a part of an sd.
_PROBES, _NUDGE = 24, 1e-4
_MIN_DRAWS_FOR_DIRECTIONS = 20  # in each chain; with fewer, the directions found are noise
# A short trajectory keeps the energy if as many of NUTS's steps would span the first of these
# times, and saves little if they would span the second.
_LEAST_SPAN, _MOST_SPAN = 1.3, 3.0
_STAGES = (2, 3, 4, 6, 9, 12)
# The integrators of Blanes, Casas and Sanz-Serna (2014). On a nearly normal posterior they keep
# the energy far better than as many leapfrog steps.
_TWO_STAGES = np.array([[0.21178, 0.5, 0.57644], [0.0, 0.5, 0.21178]])
_THREE_STAGES = np.array(
    [[0.11888, 0.29620, 0.38112], [0.0, 0.40760, 0.38112], [0.0, 0.29620, 0.11888]]
)


class Nuts:
    """Moves `nodes` through their coordinates.

    `alone` says that no other update moves the chain, which saves a gradient in each step.
    """

    def __init__(
        self, coordinates: FreeCoordinates, slots: Slots, nodes: Ints, alone: bool
    ) -> None:
        self.coordinates = coordinates
        self.deepest, self._trust = step.MAX_DEPTH, 1.0
        self.size = size = len(coordinates.free)
        self.gradient, self._enter = Tape(coordinates.gradient()), Tape(coordinates.inverse())
        self._acceptance = CHEAP_ACCEPTANCE if self.gradient.cost < _CHEAP else ACCEPTANCE
        self._state = slots.new(step.SLOPES + size)[: step.SLOPES, 0]
        slots.values[self._state[[step.STEP, step.TARGET]]] = 0.1, ACCEPTANCE
        self._metric = metric.first_metric(np.ones((1, size)))
        fields = {
            step.SIZE: size,
            step.FREE: coordinates.free,
            step.ENTER: self._enter,
            step.GRADIENT: self.gradient,
            step.LEAVE: Tape(coordinates.setting(nodes) if alone else coordinates.forward),
            step.NORMAL: Tape(coordinates.wall_normal()),
            step.ALONE: int(alone),
            step.SCALE: self._metric.scale,
            step.RANK: 0,
            step.DIRECTIONS: 0,
            step.STRETCH: 0,
            step.DEPTH: step.MAX_DEPTH,
            step.STATE: self._state[0],
            step.STAGES: 0,
            step.SCHEDULE: 0,
        }
        self.transition = record(nuts.transition, fields, 60 + 8 * size, step.VECTORS * size)
        self.update = Update("NUTS", nodes, [self.transition])

    def promising_stages(self, chains: Sequence[Chain]) -> list[int]:
        """The numbers of gradients worth trying for a short trajectory, judged by the step size."""
        size = chains[0].v[self._state[step.STEP]]
        return [stages for stages in _STAGES if _LEAST_SPAN < stages * size < _MOST_SPAN]

    def shorten_trajectories(self, stages: int) -> None:
        """Cut most trajectories to this many gradients, or with 0 leave them all to NUTS again."""
        self._schedule = _schedule(stages)
        self.transition.op[[step.STAGES, step.SCHEDULE]] = stages, address_of(self._schedule)

    def limit_depth(self, depth: int) -> None:
        self.transition.op[step.DEPTH] = min(depth, self.deepest)

    def forget(self, chains: Sequence[Chain]) -> None:
        """Call this when something else has moved the chains."""
        self._set(chains, step.KNOWN, 0.0)

    def shorten_steps(self, chains: Sequence[Chain]) -> None:
        """Begin tuning the step size again, for a higher rate of acceptance."""
        cautious = self._acceptance >= CAUTIOUS_ACCEPTANCE
        self._acceptance = HIGHEST_ACCEPTANCE if cautious else CAUTIOUS_ACCEPTANCE
        self._restart_step(chains)

    def be_cautious(self) -> None:
        """From the next tuning on, take shorter steps and lean to the non-centred form."""
        self._acceptance, self._trust = CAUTIOUS_ACCEPTANCE, CAUTIOUS_TRUST

    def share(self) -> None:
        """From now on, other updates come between the steps."""
        self.transition.op[step.ALONE] = 0

    def retune(
        self,
        chains: Sequence[Chain],
        entry: Tape,
        nodes: Ints,
        states: Floats,
        walled: bool = False,
    ) -> None:
        """Fit the coordinates to `states`: (chain, draw, slot) values of `nodes`.

        `entry` brings the rest of the system into line with the nodes. `walled` says that
        trajectories have met the edge of the posterior.
        """
        count, draws = states.shape[:2]
        points, free = states.reshape(count * draws, -1), self.coordinates.free
        self._measure_information(chains, entry, nodes, points[:: max(len(points) // _PROBES, 1)])
        found = chains[0].replay(Tape([*entry, *self._enter, *self.gradient]), nodes, points, free)
        if draws == 1:
            self._metric = metric.first_metric(found.adjoints)
        else:
            u, slopes = (each.reshape(count, draws, -1) for each in (found.values, found.adjoints))
            rank = self._affordable_rank(draws)
            self._metric = metric.estimate(u, slopes, self._metric, rank, walled)
        op = self.transition.op
        op[[step.SCALE, step.DIRECTIONS, step.STRETCH]] = [*map(address_of, self._metric)]
        op[step.RANK] = len(self._metric.stretch)
        self.forget(chains)
        self._restart_step(chains)

    def _restart_step(self, chains: Sequence[Chain]) -> None:
        self._set(chains, step.TARGET, self._acceptance)
        self._set(chains, step.UPDATES, 0.0)
        for chain in chains:
            # A step that has collapsed in a poor metric would take long to recover.
            size = self._state[step.STEP]
            chain.v[size] = np.clip(chain.v[size], 0.1 * self.size**-0.25, 1.5)

    def settle_step(self, chains: Sequence[Chain]) -> None:
        """Give all chains one step size, from their recent averages."""
        logs = [chain.v[self._state[step.MEAN_LOG_STEP]] for chain in chains]
        self._set(chains, step.STEP, np.exp(np.median(logs)))

    def _set(self, chains: Sequence[Chain], field: int, value: float) -> None:
        for chain in chains:
            chain.v[self._state[field]] = value

    def _affordable_rank(self, draws: int) -> int:
        if draws < _MIN_DRAWS_FOR_DIRECTIONS:
            return 0
        return int(np.clip(3 * self.gradient.cost / self.size, 8, metric.MAX_RANK))

    def _measure_information(
        self, chains: Sequence[Chain], entry: Tape, nodes: Ints, points: Floats
    ) -> None:
        """Measure what each normal node's children say of it, by nudging it. Children go first."""
        free, chain = self.coordinates.free, chains[0]
        if not (levels := self.coordinates.noncentred):
            return
        locate, slopes = (
            Tape([*entry, *self._enter]),
            Tape([*entry, *self.coordinates.gradient(as_if_normal=True)]),
        )
        for level in reversed(levels):
            x, (u, _, _, information, pull, _) = level.out[:, 0], (a[:, 0] for a in level.args)
            coordinates = flat([free, u])
            at = chain.replay(locate, nodes, points, coordinates).values
            # Random signs average out the effect of each nudge on the other nodes.
            nudges = _NUDGE * np.sign(chain.generator.random((len(points), len(u))) - 0.5)
            given = np.tile(np.hstack([points, at]), (2, 1))
            given[len(points) :, -len(u) :] += nudges
            found = chain.replay(slopes, flat([nodes, coordinates]), given, x)
            (x0, x1), (g0, g1) = (each.reshape(2, len(points), -1) for each in found[1:])
            with np.errstate(all="ignore"):
                curvature = np.maximum(((g0 - g1) / (x1 - x0)).mean(axis=0), 0.0)
                drawn = (g0 + curvature * x0).mean(axis=0)
            usable = np.isfinite(drawn) & (curvature > 0)
            for each in chains:
                each.v[information] = np.where(usable, self._trust * curvature, 0.0)
                each.v[pull] = np.where(usable, self._trust * drawn, 0.0)


def _schedule(stages: int) -> Floats:
    """The kick, drift and kick of each stage, as shares of a trajectory's duration."""
    steps = _THREE_STAGES if stages % 3 == 0 else _TWO_STAGES
    return np.tile(steps, (stages // len(steps), 1)) * len(steps) / max(stages, 1)
