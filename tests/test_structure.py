"""Rules of the package's layout that no linter checks."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import likelier

ROOT = Path(likelier.__file__).parents[1]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_bytes()
    )
    for path in (ROOT / "likelier").rglob("*.py")
}


def imported_by(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module in MODULES:
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def test_no_import_runs_in_a_circle():
    """Those inside functions and under TYPE_CHECKING count too. A circle raises CycleError."""
    imports = {name: set(imported_by(tree)) for name, tree in MODULES.items()}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("likelier.core.errors") < order.index("likelier.analyses.meta.api")


def test_each_class_name_has_one_meaning():
    classes = (node for tree in MODULES.values() for node in tree.body)
    names = Counter(node.name for node in classes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []
