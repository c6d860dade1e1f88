"""Bayesian analysis of yes/no outcomes.

Names are imported when first used, so that an analysis loads only the libraries that it needs.
"""

from importlib import import_module
from typing import Any

from likelier.core.version import __version__

_HOMES = {
    "analyses.each": "each",
    "analyses.logistic.api": "logistic",
    "analyses.meta.api": "meta",
    "analyses.planning.api": "plan",
    "analyses.planning.simulation": "simulate",
    "analyses.questions.decide": "bayes_factor decide",
    "analyses.twoarm.api": "compare",
    "core.errors": "DataError LikelierError LimitError ModelError NumericalError OptionError "
    "PriorError",
    "core.marginals": "Marginal",
    "core.priors": "Beta BetaMixture Exponential Flat Gamma HalfNormal InvGamma LogNormal "
    "Logistic Normal OnLogRiskRatio Point Prior StudentT Truncated Uniform parse_prior",
    "engine.graph.queries": "Graph graph",
    "engine.model": "Model",
    "engine.run": "run",
    "results.fit": "Fit",
    "results.fits": "Failure Fits",
    "tables.layouts": "read_studies",
    "tables.modeldata": "read_inits read_model_data",
    "tables.reading": "read_table",
    "tables.reviews": "list_analyses",
    "tables.studies": "Estimates SingleArms TwoArms",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}

__all__ = ["__version__", *_HOME_OF]


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'likelier' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"likelier.{_HOME_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
