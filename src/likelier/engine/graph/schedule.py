"""The order in which to evaluate a block's definitions, judged by variable names alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from likelier.engine.graph.ordering import needs_first
from likelier.engine.graph.scope import Definition, Scope
from likelier.engine.language.syntax import references, right_side

CYCLE_FIX = "A model is a set of definitions, not of steps: give the new value a name of its own."


@dataclass(frozen=True)
class Schedule:
    """`circular` holds every name that may lie on a cycle; their elements will tell."""

    order: list[Definition]
    circular: set[str]


def schedule(scope: Scope) -> Schedule:
    """Each definition after those that it reads, as far as names that read each other allow."""
    reads = {definition: _names_read(definition) for definition in scope.definitions}
    writers: dict[str, list[Definition]] = {}
    # x[1] <- 0 before x[t] <- x[t - 1], whichever is written first.
    for definition in sorted(reads, key=lambda definition: definition.name in reads[definition]):
        writers.setdefault(definition.name, []).append(definition)

    def ordered(
        items: Sequence[Definition | str], among: set[Definition]
    ) -> tuple[list[Definition], list[str]]:
        """A definition needs the names that it reads, and a name its writers `among` those."""

        def needs(item: Definition | str) -> Sequence[Definition | str]:
            if isinstance(item, str):
                return [writer for writer in writers.get(item, ()) if writer in among]
            return reads[item]

        order, looped = needs_first(items, needs)
        names = [item if isinstance(item, str) else item.name for item in looped]
        return [item for item in order if isinstance(item, Definition)], names

    order, looped = ordered(scope.definitions, set(reads))
    if not looped:
        return Schedule(order, set())
    # A `~` node has its slots from the start, so only `<-` results need be waited for.
    # A bare name has not even a shape until it is evaluated, so it must be waited for.
    shapeless = {definition for definition in reads if definition.shapeless}
    order, _ = ordered(order, shapeless | {d for d in reads if not d.drawn})
    order, stuck = ordered(order, shapeless)
    if stuck:
        name = stuck[0]
        raise scope.source.error(
            writers[name][0].relation.span,
            f"{name} depends on itself{_through(name, reads, shapeless)}",
            CYCLE_FIX,
        )
    return Schedule(order, _between(looped, reads, writers))


def _names_read(definition: Definition) -> list[str]:
    names = (reference.name for reference in references(*right_side(definition.relation)))
    return [name for name in dict.fromkeys(names) if name not in definition.frame.counters]


def _between(
    looped: list[str], reads: dict[Definition, list[str]], writers: dict[str, list[Definition]]
) -> set[str]:
    """The names that both lead to and follow from a name at which a loop closes."""
    parents = {name: [n for d in own for n in reads[d]] for name, own in writers.items()}
    children: dict[str, list[str]] = {}
    for name, own in parents.items():
        for parent in own:
            children.setdefault(parent, []).append(name)
    above, _ = needs_first(looped, lambda name: parents.get(name, ()))
    below, _ = needs_first(looped, lambda name: children.get(name, ()))
    return set(above) & set(below)


def _through(name: str, reads: dict[Definition, list[str]], among: set[Definition]) -> str:
    others = sorted(_between([name], reads, {d.name: [d] for d in among}) - {name})
    return f", through {', '.join(others[:10])}" if others else ""
