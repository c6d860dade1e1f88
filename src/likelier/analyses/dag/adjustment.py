"""What to adjust for, so that an association is the total effect of an exposure on an outcome.

A set will do exactly if it meets the adjustment criterion (Shpitser, VanderWeele and Robins 2010).
As van der Zander, Liśkiewicz and Textor (2019) show, that is to hold nothing that lies on or below
a causal path, and to separate the two in the graph without the first edges of those paths. So the
minimal sets are the minimal separators of that graph's moral form, which Takata's (2010) branching
lists with no dead ends.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np

from likelier.analyses.dag.outline import Outline
from likelier.analyses.dag.statements import Path, as_set
from likelier.core.errors import LimitError, OptionError
from likelier.core.spelling import mention

# Their number can double with every two nodes.
MOST_SETS = 1_000
# Several times the largest diagram that could be drawn or defended.
MOST_NODES = 300
MOST_SHOWN = 20
MEDIATES = "part of the effect runs through that"
FOLLOWS = "that follows from a mediator or the outcome"

Edge = tuple[str, str]
Neighbours = Mapping[str, set[str]]


@dataclass(frozen=True)
class Adjustment:
    """`sets` has the smallest first. `[[]]` says that none is needed, and `[]` that none will do.

    Each holds all that is `given`, and nothing else that it could do without. Where there is none,
    either something given is `forbidden`, or `open_path` stays open under the `fullest` set.
    """

    exposure: list[str]
    outcome: list[str]
    given: list[str]
    unobserved: list[str]
    causal_edges: list[Edge]
    mediators: list[str]
    forbidden: list[str]
    sets: list[list[str]] = field(default_factory=list)
    is_complete: bool = True
    fullest: list[str] = field(default_factory=list)
    open_path: Path | None = None
    enough_if_measured: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        names = ("exposure", "outcome", "given", "unobserved", "mediators", "forbidden")
        details = {
            name: getattr(self, name) for name in (*names, "is_complete", "enough_if_measured")
        }
        details["open_path"] = self.open_path and self.open_path.nodes
        details["why_none"] = None if self.sets else "\n".join(self.why_none())
        return {"adjustment_sets": self.sets, "adjustment": details}

    def lines(self) -> list[str]:
        effect = f"the total effect of {', '.join(self.exposure)} on {', '.join(self.outcome)}"
        if not self.sets:
            lines = [f"No adjustment gives {effect}.", *self.why_none()]
        elif self.sets == [[]]:
            lines = [f"No adjustment is needed for {effect}."]
        elif self.sets == [self.given]:
            lines = [f"Adjusting for {as_set(self.given)} is enough for {effect}."]
        else:
            lines = self._listed(effect)
        if not self.causal_edges:
            lines.append(
                "No path leads from the one to the other, so the diagram claims no effect."
            )
        for why, names in self._reasons(self.forbidden).items() if self.sets else ():
            lines.append(f"Do not adjust for {as_set(names)}: {why}.")
        return lines

    def _reasons(self, names: Iterable[str]) -> dict[str, list[str]]:
        reasons: dict[str, list[str]] = {}
        for name in names:
            if name in self.forbidden and name not in self.unobserved:
                reasons.setdefault(MEDIATES if name in self.mediators else FOLLOWS, []).append(name)
        return reasons

    def _listed(self, effect: str) -> list[str]:
        opening = f"{as_set(self.given)} is not enough. " if self.given else ""
        which = "this minimal set" if len(self.sets) == 1 else "any one of these minimal sets"
        lines = [f"{opening}For {effect}, adjust for {which}:"]
        lines += map(as_set, self.sets[:MOST_SHOWN])
        if not self.is_complete:
            lines.append(
                f"There are more than {MOST_SETS:,}, and those not found may be smaller. "
                f"Narrow them down with {mention('given')} or {mention('unobserved')}."
            )
        elif len(self.sets) > MOST_SHOWN:
            lines.append(f"There are {len(self.sets):,}; {mention('json', True)} has them all.")
        return lines

    def why_none(self) -> list[str]:
        if self.open_path is None:
            reasons = self._reasons(self.given).items()
            return [f"{as_set(names)} is adjusted for, but {why}." for why, names in reasons]
        nodes = self.open_path.nodes
        lines = [f"This path stays open: {self.open_path}"]
        if "->" not in self.open_path.arrows:
            lines.append("Along it the outcome causes the exposure.")
        if hidden := [name for name in nodes if name in self.unobserved]:
            lines.append(f"Unobserved on it: {', '.join(hidden)}.")
        if colliders := self.open_path.colliders:
            lines.append(
                f"That is with {as_set(self.fullest)} adjusted for, which opens it where the "
                f"arrows collide at {' and '.join(colliders)}. No other choice closes every path."
            )
        if self.enough_if_measured:
            lines.append(f"It would be enough to measure {' or '.join(self.enough_if_measured)}.")
        return lines


def find_adjustment(
    outline: Outline,
    exposure: Sequence[str],
    outcome: Sequence[str],
    given: Sequence[str],
    unobserved: Sequence[str],
) -> Adjustment:
    _check(
        outline,
        {
            "the exposure": exposure,
            "the outcome": outcome,
            "given": given,
            "unobserved": unobserved,
        },
    )
    x, y = set(exposure), set(outcome)

    def in_order(names: Iterable[str]) -> list[str]:
        return sorted(names, key=places.__getitem__)

    places = {name: place for place, name in enumerate(outline.kinds)}
    proper = [(a, b) for a, b in outline.edges if b not in x]
    on_paths = (_reached(x, _children(proper)) - x) & _reached(y, _parents(proper))
    causal = [(a, b) for a, b in proper if b in on_paths and (a in x or a in on_paths)]
    forbidden = _reached(on_paths, _children(outline.edges)) - x - y
    found = Adjustment(
        exposure=in_order(x),
        outcome=in_order(y),
        given=in_order(given),
        unobserved=in_order(unobserved),
        causal_edges=causal,
        mediators=in_order(on_paths - y),
        forbidden=in_order(forbidden),
    )
    if forbidden.intersection(given):
        return found
    back_door = [(a, b) for a, b in outline.edges if not (a in x and b in on_paths)]
    ancestors = _reached({*x, *y, *given}, _parents(back_door))
    moral = _moral(back_door, ancestors, set(given))
    eligible = ancestors - x - y - forbidden - set(given)
    allowed = eligible - set(unobserved)
    sets = list(islice(_minimal_separators(moral, x, y, allowed), MOST_SETS + 1))
    if sets:
        whole = (in_order({*each, *given}) for each in sets[:MOST_SETS])
        ranked = sorted(whole, key=lambda each: (len(each), [places[name] for name in each]))
        return replace(found, sets=ranked, is_complete=len(sets) <= MOST_SETS)
    fullest = in_order({*allowed, *given})
    return replace(
        found,
        fullest=fullest,
        open_path=_open_path(replace(outline, edges=back_door), exposure, outcome, fullest),
        enough_if_measured=[
            name
            for name in in_order(eligible - allowed)
            if not y & _reached(x, moral, stop=allowed | {name})
        ],
    )


def _check(outline: Outline, roles: Mapping[str, Sequence[str]]) -> None:
    if len(outline.kinds) > MOST_NODES:
        raise LimitError(
            f"What to adjust for can be found in a diagram of at most {MOST_NODES} nodes, and this "
            f"has {len(outline.kinds):,}. Join related variables into one node."
        )
    seen: dict[str, str] = {}
    for role, names in roles.items():
        for name in names:
            if seen.setdefault(name, role) != role:
                raise OptionError(f"{name} cannot be both {seen[name]} and {role}.")
    if not (roles["the exposure"] and roles["the outcome"]):
        raise OptionError(f"{mention('adjust')} needs an exposure and an outcome.")


def _open_path(outline: Outline, *sides: Sequence[str]) -> Path:
    network, names = outline.network(), list(outline.kinds)
    steps = network.open_path(*(np.array([network.first[x] for x in side], int) for side in sides))
    assert steps is not None
    return Path.along([names[vertex] for vertex, _ in steps], [entered for _, entered in steps])


def _children(edges: Iterable[Edge]) -> dict[str, set[str]]:
    children: dict[str, set[str]] = {}
    for parent, child in edges:
        children.setdefault(parent, set()).add(child)
    return children


def _parents(edges: Iterable[Edge]) -> dict[str, set[str]]:
    return _children((child, parent) for parent, child in edges)


def _reached(start: set[str], neighbours: Neighbours, stop: Iterable[str] = ()) -> set[str]:
    """`start`, and all that it leads to without entering `stop`."""
    found, wave = set(start), start
    while wave := _around(wave, neighbours).difference(found, stop):
        found |= wave
    return found


def _around(nodes: set[str], neighbours: Neighbours) -> set[str]:
    return set().union(*(neighbours.get(node, ()) for node in nodes)) - nodes


def _moral(edges: Iterable[Edge], ancestors: set[str], without: set[str]) -> Neighbours:
    """Each of the ancestors and its parents all joined to each other, with no directions."""
    moral: dict[str, set[str]] = {}
    for child, parents in _parents(edges).items():
        family = {child, *parents} - without if child in ancestors else set()
        for member in family:
            moral.setdefault(member, set()).update(family)
    return moral


def _minimal_separators(
    graph: Neighbours, x: set[str], y: set[str], allowed: set[str]
) -> Iterator[set[str]]:
    """Each branch takes the separator nearest to its side of x, then keeps or crosses each node."""
    waiting: list[tuple[set[str], set[str]]] = [(x, set())]
    while waiting:
        side, kept = waiting.pop()
        side = _reached(side, graph, stop=allowed)
        if side & y:
            continue
        separator = _around(_reached(y, graph, stop=_around(side, graph)), graph)
        side = _reached(x, graph, stop=separator)
        if not side & kept:
            yield separator
            free = sorted(separator - kept)
            waiting += [(side | {node}, kept.union(free[:k])) for k, node in enumerate(free)]
