"""Python's side of rjags.R.

Numbers cross as the bytes of doubles, first index fastest. reticulate's own conversions lose NA and
the order of a factor's levels, and in older releases they take no array of NumPy 2.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from likelier.analyses.jags.fit import ModelFit
from likelier.analyses.jags.model import Model
from likelier.core.arrays import Floats
from likelier.core.spelling import as_keyword, spelled
from likelier.engine.draws import Draws
from likelier.engine.language.parser import parse
from likelier.engine.language.syntax import Program, mentioned, references


def array(content: bytes, shape: Sequence[int]) -> Floats:
    numbers = np.frombuffer(content).reshape(shape, order="F")
    # R's NA is a signalling NaN, at which arithmetic would warn.
    return np.where(np.isnan(numbers), np.nan, numbers)


def variables(text: str, source: str) -> list[str]:
    """The names that a model uses, to be looked for in an environment."""
    return [*_mentioned(parse(text, source))]


def state(model: Model) -> list[dict[str, Any]]:
    return [{name: _packed(chain[name]) for name in sorted(chain)} for chain in model.state()]


def names(model: Model) -> list[str]:
    return sorted({*model._mcmc.graph.variables, *data(model)})


def data(model: Model) -> dict[str, Any]:
    """What the model uses of its data, and what its data block has computed."""
    graph = model._mcmc.graph
    assert graph.recipe is not None
    used = graph.recipe.supplied & _mentioned(graph.recipe.program)
    arrays = {name: graph.recipe.data[name] for name in used} | dict(graph.recipe.computed)
    return {name: _packed(np.atleast_1d(arrays[name])) for name in sorted(arrays)}


def samplers(model: Model) -> list[dict[str, Any]]:
    return [sampler._asdict() for sampler in model.samplers]


def draws(kept: Draws) -> dict[str, Any]:
    """The values as (draw, column, chain), and each monitor's columns, counted from 1."""
    return {
        "values": _packed(kept.values.transpose(1, 2, 0)),
        "names": list(kept.names),
        "columns": {name: [k + 1 for k in own] for name, own in kept.columns.items()},
        "start": float(kept.start),
        "thin": float(kept.thin),
    }


def remarks(fit: ModelFit, urgent: bool) -> list[str]:
    notes = (note for note in fit.remarks if note.urgent == urgent and not note.for_programs)
    return [spelled(note.message, _as_argument) for note in notes]


def _mentioned(program: Program) -> set[str]:
    sizes = (reference.name for reference in references(*program.declarations))
    return {*mentioned(program.data + program.model), *sizes}


def _packed(values: Floats) -> dict[str, Any]:
    return {"content": bytearray(values.tobytes(order="F")), "shape": values.shape}


def _as_argument(option: str, value: object = None) -> str:
    """An option as rjags's functions take it."""
    if option == "draws" and value:
        return f"n.iter = {value} * thin"
    names = {"draws": "`n.iter`", "chains": "`n.chains`", "burn_in": "the burn-in"}
    return names.get(option) or as_keyword(option, value)
