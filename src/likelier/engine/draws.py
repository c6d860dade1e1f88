"""What a run of the chains yields, before any summary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from likelier.core.arrays import Bools, Floats
from likelier.core.joint import UnknownParameterError
from likelier.core.notes import Note


class Sampler(NamedTuple):
    """A way of updating nodes, and the nodes (such as "b[1:21]") that it updates."""

    name: str
    nodes: tuple[str, ...]


class Extra(StrEnum):
    """What a run can record beside the monitored nodes.

    UNMONITORED is a sample of the other unknowns that those depend on.
    """

    UNMONITORED = "unmonitored"
    LOG_LIKELIHOOD = "log_likelihood"
    REPLICATES = "posterior_predictive"


class ExtraDraws(NamedTuple):
    """Values shaped (chain, draw, column), at the first of the kept draws and each `step`-th after.

    `data` has the value of each column's node, and NaN if it is unknown.
    """

    names: Sequence[str]
    values: Floats
    step: int
    data: Floats


@dataclass(frozen=True, eq=False)
class Draws:
    """Monitored values, shaped (chain, draw, column), with a JAGS name for each column.

    `columns` says where each monitor's elements are. `start` is the iteration of the first draw,
    counted from 1 with adaptation and burn-in, and `thin` the step to the next. `diverging` flags
    the draws since whose predecessor a NUTS trajectory diverged. `notes` holds the graph's own,
    and any on rejected proposals. `stuck` names the nodes, monitored or not, that ought to have
    moved and never did; `sunk`, those that have made a spread as small as floating point allows.
    """

    names: Sequence[str]
    values: Floats
    columns: Mapping[str, Sequence[int]]
    diverging: Bools
    start: int
    thin: int
    adapt: int
    seed: int
    method: str
    samplers: Sequence[Sampler]
    notes: Sequence[Note] = ()
    stuck: Sequence[str] = ()
    sunk: Sequence[str] = ()
    extras: Mapping[Extra, ExtraDraws] = field(default_factory=dict)

    @property
    def chains(self) -> int:
        return self.values.shape[0]

    @property
    def kept(self) -> int:
        """The number of draws in each chain."""
        return self.values.shape[1]

    @property
    def discarded(self) -> int:
        """The iterations that came before this run: adaptation, burn-in and any earlier runs."""
        return self.start - self.thin

    @property
    def divergences(self) -> int:
        return int(self.diverging.sum())

    def __getitem__(self, monitor: str) -> Floats:
        """A monitor's draws, shaped (chain, draw, element), with elements column-major."""
        if monitor in self.columns:
            return self.values[..., self.columns[monitor]]
        if monitor in self.names:
            return self.values[..., [self.names.index(monitor)]]
        raise UnknownParameterError.of(monitor, self.columns)


class SamplingInterrupted(KeyboardInterrupt):
    """Ctrl-C, with the `draws` that every chain had made by then."""

    def __init__(self, draws: Draws) -> None:
        super().__init__()
        self.draws = draws
