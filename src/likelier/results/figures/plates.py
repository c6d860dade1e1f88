"""A graph's plates as a tree of boxes, one within another."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field

from likelier.results.charts import Plate


@dataclass(eq=False)
class Box:
    """A plate, or the whole graph, with the nodes and plates directly within it."""

    label: str
    members: frozenset[str]
    parent: "Box | None" = None
    boxes: list["Box"] = field(default_factory=list)
    nodes: list[Hashable] = field(default_factory=list)
    layers: range = range(0)
    label_on_top: bool = False

    def lineage(self) -> list["Box"]:
        return [*(self.parent.lineage() if self.parent else []), self]

    def walk(self) -> Iterator["Box"]:
        yield self
        for box in self.boxes:
            yield from box.walk()


def nest(names: Sequence[str], plates: Sequence[Plate]) -> Box:
    """Plates as a tree. One that crosses another's wall is drawn as a part on each side of it."""
    root = Box("", frozenset(names))

    def insert(box: Box, label: str, members: frozenset[str]) -> None:
        for inner in list(box.boxes):
            if shared := members & inner.members:
                insert(inner, label, shared)
                members -= shared
        if members:
            box.boxes.append(Box(label, members, box))

    for plate in sorted(plates, key=lambda plate: -len(plate.nodes)):
        insert(root, plate.label, root.members & frozenset(plate.nodes))
    for box in root.walk():
        own = box.members.difference(*(inner.members for inner in box.boxes))
        box.nodes = [name for name in names if name in own]
    return root
