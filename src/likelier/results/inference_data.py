"""A fit's joint posterior as ArviZ holds it: a DataTree, or InferenceData before ArviZ 1."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.core.errors import MissingExtraError
from likelier.core.joint import Joint
from likelier.core.version import __version__
from likelier.results.records import FitRecord

CHAINS = 4
MOST_DRAWS = 20_000
ELEMENT = re.compile(r"([^\[\]]+)\[(.+)\]")
SUBSCRIPTS = re.compile(r"\d+(,\d+)*")


def to_arviz(fit: FitRecord) -> Any:
    """Markov chains as they are; any other posterior as four rows of draws from its points."""
    try:
        import arviz
        import xarray
    except ImportError:
        raise MissingExtraError.of("to_arviz", "arviz") from None
    joint = fit.joint
    columns = dict(joint.columns)
    about = {"inference_library": "likelier", "inference_library_version": __version__}
    if np.ndim(next(iter(columns.values()))) == 1:
        chosen = _resample(joint, np.random.default_rng(fit.seed or 0))
        columns = {name: values[chosen] for name, values in columns.items()}
        about["draws"] = f"independent, resampled from {fit.method or 'the posterior'}"
    groups = {"posterior": columns, "sample_stats": getattr(fit, "sample_stats", {})}
    sets: dict[str, Any] = {
        name: xarray.Dataset(*_labelled(group), attrs=about)
        for name, group in groups.items()
        if group
    }
    for name, (group, step) in getattr(fit, "draws_by_observation", {}).items():
        sets[name] = xarray.Dataset(*_labelled(group, step), attrs=about)
    if observed := getattr(fit, "observed_data", {}):
        alone = {name: np.full((1, 1), value) for name, value in observed.items()}
        sets["observed_data"] = xarray.Dataset(*_labelled(alone)).isel(chain=0, draw=0, drop=True)
    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**sets)
    return xarray.DataTree.from_dict(sets)


def _resample(joint: Joint, rng: np.random.Generator) -> Ints:
    """Positions shaped (chain, draw): never more than importance draws are worth."""
    count = len(next(iter(joint.columns.values())))
    weights = (
        np.full(count, 1 / count) if joint.weights is None else joint.weights / joint.weights.sum()
    )
    worth = round(1 / (weights @ weights)) if joint.sampled else MOST_DRAWS
    size = CHAINS * max(min(worth, MOST_DRAWS) // CHAINS, 1)
    # Systematic resampling adds least noise; shuffling first keeps it out of step with a lattice.
    order = rng.permutation(count)
    marks = (np.arange(size) + rng.random()) / size
    chosen = order[np.minimum(np.searchsorted(np.cumsum(weights[order]), marks), count - 1)]
    return rng.permutation(chosen).reshape(CHAINS, -1)


def _labelled(
    columns: Mapping[str, Floats], step: int = 1
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Variables and coordinates, with `b[1]`, `b[2]` gathered into `b` wherever none is missing."""
    chains, draws = next(iter(columns.values())).shape
    coordinates: dict[str, Any] = {"chain": np.arange(chains), "draw": step * np.arange(draws)}
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for name in columns:
        found = ELEMENT.fullmatch(name)
        family, subscript = found.groups() if found and found[1] not in columns else (name, "")
        families[family][subscript] = name
    variables: dict[str, Any] = {}
    for family, members in families.items():
        axes = _axes(list(members))
        if axes is None:
            variables |= {_legal(n): (("chain", "draw"), columns[n]) for n in members.values()}
            continue
        names = [f"{_legal(family)}_dim_{i}" for i in range(len(axes))]
        coordinates |= dict(zip(names, axes, strict=True))
        cells = [columns[members[",".join(map(str, at))]] for at in product(*axes)]
        values = np.stack(cells, axis=-1).reshape(chains, draws, *map(len, axes))
        variables[_legal(family)] = (("chain", "draw", *names), values)
    return variables, coordinates


def _axes(subscripts: list[str]) -> list[list[Any]] | None:
    """The labels along each axis; None for a scalar, or an array with holes."""
    if subscripts == [""]:
        return None
    if not all(SUBSCRIPTS.fullmatch(each) and not each.startswith("0") for each in subscripts):
        return [subscripts]
    indices = [tuple(map(int, each.split(","))) for each in subscripts]
    axes = [sorted(set(axis)) for axis in zip(*indices, strict=False)]
    return axes if math.prod(map(len, axes)) == len(indices) else None


def _legal(name: str) -> str:
    """xarray reads a slash as a path, and ArviZ keeps "chain" and "draw" for itself."""
    return name + "_" if name in ("chain", "draw") else name.replace("/", "\N{DIVISION SLASH}")
