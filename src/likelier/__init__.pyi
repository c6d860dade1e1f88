"""The public names. The package reads this stub too, and imports each name when first used."""

from .analyses.compare.api import compare
from .analyses.dag.api import graph
from .analyses.dag.graph import Graph
from .analyses.decide.api import bayes_factor, decide
from .analyses.each import each
from .analyses.jags.api import run
from .analyses.jags.model import Model
from .analyses.logistic.api import logistic
from .analyses.meta.api import meta
from .analyses.meta.turner import turner_prior
from .analyses.planning.api import plan
from .analyses.planning.simulation import simulate
from .core.errors import (
    DataError,
    LikelierError,
    LimitError,
    ModelError,
    NumericalError,
    OptionError,
    PriorError,
)
from .core.marginals import Marginal
from .core.priors import (
    Beta,
    BetaMixture,
    Exponential,
    Flat,
    Gamma,
    HalfNormal,
    InvGamma,
    Logistic,
    LogNormal,
    Normal,
    OnLogRiskRatio,
    Point,
    Prior,
    StudentT,
    Truncated,
    Uniform,
    parse_prior,
)
from .core.version import __version__
from .data.examples import examples
from .data.layouts.recognition import read_studies
from .data.modeldata import read_inits, read_model_data
from .data.reading import read_table
from .data.reviews.selection import list_analyses
from .data.studies import Estimates, SingleArms, TwoArms
from .results.fit import Fit
from .results.fits import Failure, Fits

__all__ = [
    "Beta",
    "BetaMixture",
    "DataError",
    "Estimates",
    "Exponential",
    "Failure",
    "Fit",
    "Fits",
    "Flat",
    "Gamma",
    "Graph",
    "HalfNormal",
    "InvGamma",
    "LikelierError",
    "LimitError",
    "LogNormal",
    "Logistic",
    "Marginal",
    "Model",
    "ModelError",
    "Normal",
    "NumericalError",
    "OnLogRiskRatio",
    "OptionError",
    "Point",
    "Prior",
    "PriorError",
    "SingleArms",
    "StudentT",
    "Truncated",
    "TwoArms",
    "Uniform",
    "__version__",
    "bayes_factor",
    "compare",
    "decide",
    "each",
    "examples",
    "graph",
    "list_analyses",
    "logistic",
    "meta",
    "parse_prior",
    "plan",
    "read_inits",
    "read_model_data",
    "read_studies",
    "read_table",
    "run",
    "simulate",
    "turner_prior",
]
