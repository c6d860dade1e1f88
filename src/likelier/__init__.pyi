"""The public names. The package reads this stub too, and imports each name when first used."""

# Each of these lines registers an analysis, and so gives it a command and a page of reference.
# isort: off
from .analyses.compare.api import compare as compare
from .analyses.meta.api import meta as meta
from .analyses.network.api import network as network
from .analyses.accuracy.api import accuracy as accuracy
from .analyses.logistic.api import logistic as logistic
from .analyses.jags.api import run as run
from .analyses.script.api import script as script
from .analyses.dag.api import graph as graph
from .analyses.decide.api import decide as decide
from .analyses.planning.api import plan as plan
from .analyses.batch.api import batch as batch
from .analyses.listing.api import list_analyses as list_analyses
# isort: on

from .analyses.dag.graph import Graph as Graph
from .analyses.decide.evidence import bayes_factor as bayes_factor
from .analyses.each import each as each
from .analyses.jags.model import Model as Model
from .analyses.meta.turner import turner_prior as turner_prior
from .analyses.simulation import simulate as simulate
from .core.errors import (
    DataError as DataError,
    Interrupted as Interrupted,
    LikelierError as LikelierError,
    LimitError as LimitError,
    ModelError as ModelError,
    NumericalError as NumericalError,
    OptionError as OptionError,
    PriorError as PriorError,
)
from .core.marginals import Marginal as Marginal
from .core.priors import (
    Beta as Beta,
    BetaMixture as BetaMixture,
    Exponential as Exponential,
    Flat as Flat,
    Gamma as Gamma,
    HalfNormal as HalfNormal,
    InvGamma as InvGamma,
    Logistic as Logistic,
    LogNormal as LogNormal,
    Normal as Normal,
    NormalMixture as NormalMixture,
    OnLogRiskRatio as OnLogRiskRatio,
    OnRiskDifference as OnRiskDifference,
    Point as Point,
    Prior as Prior,
    StudentT as StudentT,
    Truncated as Truncated,
    Uniform as Uniform,
    parse_prior as parse_prior,
)
from .core.version import __version__ as __version__
from .data.examples import examples as examples
from .data.layouts.recognition import read_studies as read_studies
from .data.modeldata import read_inits as read_inits, read_model_data as read_model_data
from .data.reading import read_table as read_table
from .data.studies import Estimates as Estimates, SingleArms as SingleArms, TwoArms as TwoArms
from .interfaces.r import rjags as rjags
from .results.fit import Fit as Fit, Fits as Fits
from .results.records import Failure as Failure
