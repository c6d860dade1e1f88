"""A script's monitors, which may each start at another iteration and have their own thinning."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import gcd

import numpy as np

from likelier.core.arrays import Bools, Floats
from likelier.engine import limits
from likelier.engine.draws import Draws
from likelier.engine.mcmc import Mcmc

KINDS = ("trace", "mean", "variance")
_BATCH = 8_000_000  # numbers held at a time; a mean monitor is for what is too large to keep


@dataclass(eq=False)
class ScriptMonitor:
    """As in JAGS, it records iteration `start` and every `thin`-th after that."""

    node: str
    kind: str
    start: int
    thin: int
    names: Sequence[str]
    count: int = 0
    # A trace's values; or else the first draw, and the sums of deviations from it and of squares.
    _parts: list[Floats] = field(default_factory=list)
    _diverging: list[Bools] = field(default_factory=list)
    _run: Draws | None = None

    def add(self, draws: Draws, first: int) -> None:
        """Take what is due from draws of which the first is at iteration `first`."""
        due = (first + draws.thin * np.arange(draws.kept) - self.start) % self.thin == 0
        if not due.any():
            return
        values = draws[self.node][:, due]
        self.count += values.shape[1]
        if self.kind != "trace":
            origin, total, squares = self._parts or (values[:, :1].copy(), 0.0, 0.0)
            gaps = values - origin
            self._parts = [origin, total + gaps.sum(axis=1), squares + (gaps**2).sum(axis=1)]
            return
        self._parts.append(values)
        self._diverging.append(np.diff(draws.diverging.cumsum(axis=1)[:, due], prepend=0) > 0)
        # Only a run of some length can tell that a node is stuck.
        if self._run is None or draws.kept > 1:
            self._run = replace(draws, values=np.empty((0, 0, 0)))

    def draws(self) -> Draws:
        assert self._run is not None
        return replace(
            self._run,
            names=self.names,
            values=np.concatenate(self._parts, axis=1),
            columns={self.node: range(len(self.names))},
            diverging=np.concatenate(self._diverging, axis=1),
            start=self.start,
            thin=self.thin,
        )

    def moments(self) -> Floats:
        """The mean or the variance of each element, shaped (chain, element)."""
        origin, total, squares = self._parts
        if self.kind == "mean":
            return origin[:, 0] + total / self.count
        with np.errstate(invalid="ignore", divide="ignore"):
            return (squares - total**2 / self.count) / (self.count - 1)


def advance(mcmc: Mcmc, monitors: Sequence[ScriptMonitor], done: int, stop: int) -> None:
    """Run the chains from iteration `done` to `stop`, keeping only iterations that may be due."""
    origin, nodes = monitors[0].start, list(dict.fromkeys(each.node for each in monitors))
    step = gcd(*(number for each in monitors for number in (each.thin, each.start - origin)))
    traces = [each for each in monitors if each.kind == "trace"]
    held = sum(len(each.names) * (each.count + (stop - done) // each.thin) for each in traces)
    limits.check_draws(mcmc.chains, 1, held)
    most = max(_BATCH // (mcmc.chains * sum(len(each.names) for each in monitors)), 1)
    while done + (gap := (origin - done - 1) % step + 1) <= stop:
        count = min((stop - done) // step, most) if gap == step else 1
        draws = mcmc.draw(nodes, count * gap, gap)
        for each in monitors:
            each.add(draws, done + gap)
        done += count * gap
    if done < stop:
        mcmc.update(stop - done)


def side_by_side(parts: Sequence[Draws]) -> Draws:
    """Traces of the same iterations as one set of draws, with each node once."""
    found = {name: part.values[..., k] for part in parts for k, name in enumerate(part.names)}
    place = {name: k for k, name in enumerate(found)}
    columns = {node: [place[n] for n in part.names] for part in parts for node in part.columns}
    values = np.stack(list(found.values()), axis=-1)
    return replace(parts[0], names=list(found), values=values, columns=columns)
