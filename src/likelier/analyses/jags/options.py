"""What `run` can be asked."""

import glob
from collections.abc import Sequence
from typing import Any, Literal

from likelier.analyses.options import IntervalOptions, SamplingOptions
from likelier.core.options import Heading, Range, Saving, amended, argument, option
from likelier.core.requests import Request
from likelier.core.values import FilePath, Input, Inputs, OutputFile, Texts
from likelier.data.options import TableOptions
from likelier.results.outputs import OutputOptions

USUAL_DRAWS = 5000
USUAL_BUDGET = 60


def _coda_paths(stem: FilePath) -> Sequence[FilePath]:
    from likelier.analyses.jags.coda import coda_paths

    index, first = coda_paths(stem, 1)
    # However many chains there will be, only files that are there already can come to harm.
    others = first.parent.glob(glob.escape(first.name.removesuffix("1.txt")) + "[0-9]*.txt")
    return [*dict.fromkeys([index, first, *others])]


def _save_draws(fit: Any, request: "RunRequest") -> None:
    fit.save_draws(request.save_draws)


class RunRequest(Request, SamplingOptions, IntervalOptions, OutputOptions, TableOptions):
    name = "run"
    examples = (
        "model.bug --data data.csv --monitor OR,beta_1",
        "model.bug --data data.R --inits inits.R --burn-in 5000 --draws 10000",
    )

    model: Input = argument("The model's file, or its text.", kw_only=False, metavar="MODEL")
    data: Inputs = argument(
        "A table, JSON, an R dump or WinBUGS data.",
        kw_only=False,
        default=None,
        flag=True,
    )
    inits: Inputs = option("Initial values, for all chains or for each in turn.")
    monitor: Texts = option(
        "Nodes to report, such as OR,b[1:2],deviance.",
        usual="all unobserved ~ nodes",
        metavar="NODES",
    )
    method: Literal["auto", "gibbs", "nuts"] = option(
        "gibbs updates node by node; nuts moves all continuous nodes at once.", "auto"
    )
    samplers: bool = option("List how each node was updated.", False)
    dic: bool = option("The deviance information criterion.", False)
    evidence: bool = option("The log marginal likelihood, by bridge sampling.", False)
    loo: bool = option("Leave-one-out cross-validation and WAIC, for comparing models.", False)
    replicate: bool = option("Check the data against replicates drawn from the model.", False)
    adapt: int = option(
        "Iterations in which samplers are tuned.",
        1000,
        within=Range(0, 10**12),
        heading=Heading.SAMPLING,
    )
    burn_in: int = amended(default=1000)
    draws = amended(usual=f"{USUAL_DRAWS}, from as long a run as convergence takes")
    budget: float = option(
        "Most work to spend on going on until the chains converge, in rough seconds of one core.",
        USUAL_BUDGET,
        metavar="SECONDS",
        within=Range(0, 10**9),
        excludes=("draws",),
        heading=Heading.SAMPLING,
    )
    thin: int = option(
        "Iterations for each draw that is kept.",
        1,
        within=Range(1, 10**12),
        heading=Heading.SAMPLING,
    )
    chains = amended(usual="4, or one for each set of initial values")
    threshold = amended(help="Probability on each side, such as OR:2.", metavar="NODE:X")
    rope = amended(help="Probability within, such as OR:0.9,1.1.", metavar="NODE:LOW,HIGH")
    coda: OutputFile = option(
        "Save the draws as STEMindex.txt, STEMchain1.txt and so on.",
        metavar="STEM",
        saving=Saving(lambda fit, request: fit.to_coda(request.coda), paths=_coda_paths),
        heading=Heading.OUTPUT,
    )
    save_draws: OutputFile = option(
        "Save the draws, one in each row.",
        metavar="FILE.csv",
        saving=Saving(_save_draws, (".csv", ".txt")),
        heading=Heading.OUTPUT,
    )
