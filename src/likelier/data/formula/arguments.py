"""The arguments of a formula's functions, which are settings and never read the data."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.errors import ModelError
from likelier.core.words import listed
from likelier.data.formula.syntax import Expression

# No data that a formula suits can tell more columns of one curve apart.
MAX_BASIS = 30
# Of a curve: they say how it is reported, and leave its columns as they are.
REPORTING = ("ref", "at")
# The names of each function's arguments after the first.
KEYWORDS = {
    "C": ("ref", "levels", "labels"),
    "factor": ("ref", "levels", "labels"),
    "relevel": ("ref",),
    "cut": ("breaks", "labels", "ref"),
    "poly": ("degree", "raw", *REPORTING),
    "bs": ("df", "knots", "degree", *REPORTING),
    "ns": ("df", "knots", *REPORTING),
}

Arguments = dict[str, Expression]


def arguments_of(call: Expression) -> Arguments:
    """By name; `x` is what the function is applied to."""
    keywords = KEYWORDS.get(call.value, ())
    names = ("x", *keywords)
    named = {c.value: c.children[0] for c in call.children if c.kind == "keyword"}
    unnamed = [child for child in call.children if child.kind != "keyword"]
    given = dict(zip((name for name in names if name not in named), unnamed, strict=False)) | named
    if "x" not in given or len(given) < len(call.children) or not set(given) <= set(names):
        usage = ", ".join(["x", *(f"{keyword}=..." for keyword in keywords)])
        raise ModelError(f"{call.text} has the wrong arguments. Write {call.value}({usage}).")
    if call.calls("C", "factor") and "ref" in given and given["ref"].calls("c"):
        given.setdefault("levels", given.pop("ref"))  # R's second argument
    return given


def argument_of(call: Expression) -> Expression:
    """What a transform is applied to."""
    return arguments_of(call)["x"]


def constants(node: Expression) -> list[float]:
    if node.calls("c") and 0 < len(node.children) <= MAX_BASIS:
        return [number for child in node.children for number in constants(child)]
    if node.kind == "negation":
        return [-number for number in constants(node.children[0])]
    if node.kind == "constant" and isinstance(node.value, float) and np.isfinite(node.value):
        return [node.value]
    raise ModelError(f"{node.text} must be a number, or up to {MAX_BASIS} of them in c(...).")


def constant(node: Expression) -> float:
    if node.kind not in ("constant", "negation") or node.text[0] == "'":
        raise ModelError(f"{node.text} must be one number.")
    return constants(node)[0]


def is_true(node: Expression) -> bool:
    return node.text == "T" if node.text in ("T", "F") else bool(constants(node)[0])


def whole(node: Expression | None, default: int) -> int:
    if node is None:
        return default
    if node.kind != "constant" or node.value not in range(1, MAX_BASIS + 1):
        raise ModelError(f"{node.text} must be a whole number from 1 to {MAX_BASIS}.")
    return int(node.value)


def level_name(node: Expression) -> str:
    """The level that `ref` names; patsy's and formulae's Treatment(...) round it is accepted."""
    if node.calls("Treatment") and len(node.children) == 1:
        return level_name(node.children[0])
    if node.kind == "keyword":
        return level_name(node.children[0])
    return node.value if isinstance(node.value, str) and not node.children else node.text


def level_names(node: Expression) -> list[str]:
    if not node.calls("c"):
        raise ModelError(f"{node.text} must be a list, as in c('never', 'former', 'current').")
    return [level_name(child) for child in node.children]


def band_labels(node: Expression, given: Arguments) -> tuple[Floats, list[str]]:
    """The breaks, and bands closed on the left and open-ended beyond the first and last."""
    breaks = given.get("breaks")
    # R takes a lone number for how many bands there are.
    stated = breaks.children if breaks is not None and breaks.calls("c") else ()
    finite = [edge for edge in stated if edge.text not in ("Inf", "-Inf")]
    if breaks is None or not finite:
        raise ModelError(f"{node.text} needs its breaks in c(...), as in cut(age, c(40, 60)).")
    edges = np.unique(constants(replace(breaks, children=tuple(finite))))
    texts = [f"{edge:.15g}" for edge in edges]
    inner = (f"{low} to <{high}" for low, high in pairwise(texts))
    return edges, labels_for(node, given, [f"<{texts[0]}", *inner, f">={texts[-1]}"])


def labels_for(node: Expression, given: Arguments, levels: list[str]) -> list[str]:
    labels = level_names(given["labels"]) if "labels" in given else levels
    if len(labels) != len(levels):
        raise ModelError(
            f"{node.text} needs {len(levels)} labels, one for each of {listed(levels)}."
        )
    return labels
