"""The result of sampling a model: its marginals and draws."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from likelier.analyses.jags import coda, predictive
from likelier.analyses.jags.charts import model_charts
from likelier.analyses.jags.description import describe
from likelier.core.arrays import Bools, Floats
from likelier.core.diagnostics import chain_diagnostics
from likelier.core.errors import NumericalError
from likelier.core.joint import Joint
from likelier.core.marginals import DrawsMarginal
from likelier.core.marginals.base import Moments
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.values import FilePath
from likelier.core.words import listed, plural
from likelier.engine import failures
from likelier.engine.dic import Dic
from likelier.engine.draws import Draws, Extra
from likelier.engine.graph import inputs
from likelier.engine.graph.ir import FlatGraph
from likelier.engine.graph.names import variable_of
from likelier.engine.language.syntax import Program
from likelier.inference.convergence import Convergence, Unreported, assess_convergence
from likelier.inference.loo import Loo
from likelier.results.charts import Chart
from likelier.results.fit import Fit
from likelier.results.numbers import format_number
from likelier.results.parameter import Parameter
from likelier.results.sections import Description, Section, Table


@dataclass(kw_only=True, eq=False, repr=False)
class ModelFit(Fit):
    """`draws` holds every monitored column, whether or not it could be summarised."""

    draws: Draws
    convergence: Convergence

    @property
    def sample_stats(self) -> dict[str, Bools]:
        return {"diverging": self.draws.diverging}

    @property
    def draws_by_observation(self) -> dict[str, tuple[dict[str, Floats], int]]:
        """ArviZ's groups that were recorded, each with the step between its draws."""
        return {
            str(extra): (
                dict(zip(kept.names, np.moveaxis(kept.values, 2, 0), strict=True)),
                kept.step,
            )
            for extra, kept in self.draws.extras.items()
            if extra is not Extra.UNMONITORED
        }

    @property
    def observed_data(self) -> dict[str, float]:
        kept = self.draws.extras.get(Extra.REPLICATES)
        return dict(zip(kept.names, kept.data.tolist(), strict=True)) if kept else {}

    def loo(self) -> Loo:
        """Of a run with `loo=True`; `a.loo().difference(b.loo())` compares two models."""
        return predictive.leave_one_out(self.draws)

    def log_likelihood(self, variable: str | None = None) -> Floats:
        """Of a run with `loo=True`: each observation's, shaped (chain, draw, observation)."""
        return predictive.recorded(self.draws, Extra.LOG_LIKELIHOOD, variable).values

    def replicates(self, variable: str | None = None) -> Floats:
        """Of a run with `replicate=True`: new data, shaped (chain, draw, observed element)."""
        return predictive.recorded(self.draws, Extra.REPLICATES, variable).values

    def to_coda(self, stem: FilePath = "CODA") -> list[Path]:
        """Write STEMindex.txt, STEMchain1.txt and so on; `stem` may be a folder."""
        coda.write_coda([self.draws], paths := coda.coda_paths(stem, self.draws.chains))
        return paths

    def save_draws(self, path: FilePath) -> None:
        """Write a CSV file with a row for each draw."""
        coda.write_csv(self.draws, path)

    def make_joint(self) -> Joint:
        columns = zip(self.draws.names, np.moveaxis(self.draws.values, 2, 0), strict=True)
        return Joint({name: values for name, values in columns if name in self.parameters})

    def details(self) -> Mapping[str, Any]:
        draws = self.draws
        return {
            "converged": self.convergence.converged,
            "sampling": {
                "chains": draws.chains,
                "draws": draws.kept,
                "thin": draws.thin,
                "adapt": draws.adapt,
                "first_iteration": draws.start,
                "divergences": draws.divergences,
                "samplers": [sampler._asdict() for sampler in draws.samplers],
            },
        }

    def samplers_section(self) -> Section:
        rows = [(sampler.name, listed(sampler.nodes, 12)) for sampler in self.draws.samplers]
        return Section(title="Samplers", content=[Table(("Update", "Nodes"), rows, labels=2)])

    def describe(self) -> Description:
        return describe(self, self.draws, self.convergence)

    def sketched_chart(self) -> None:
        return None  # no one node is the answer

    def main_charts(self) -> Sequence[Chart]:
        return model_charts(self, self.draws)


def model_fit(
    draws: Draws, graph: FlatGraph, *, level: float = 0.95, threads: int = 1, samplers: bool = False
) -> ModelFit:
    """Diagnose every column in one batch. One that is ever NaN is left out, as in JAGS."""
    columns = np.moveaxis(draws.values, 2, 0)
    lowest, highest = draws.values.min(axis=(0, 1)), draws.values.max(axis=(0, 1))
    left_out = _undefined(graph, draws.names, np.isnan(lowest))
    found = chain_diagnostics(columns, threads)
    measures = np.transpose(found).tolist()
    signed, marginals, parameters = inputs.signed_variables(graph), {}, {}
    for k in np.flatnonzero(~np.isnan(lowest)).tolist():
        name = draws.names[k]
        marginal = marginals[name] = _marginal(columns[k], lowest[k], highest[k])
        marginal.measures = measures[k]
        either_sign = lowest[k] < 0 or variable_of(name) in signed
        has_null = lowest[k] < highest[k] and (either_sign or _is_indicator(columns[k], highest[k]))
        parameters[name] = Parameter(marginal, name, null=0.0 if has_null else None)
    others = draws.extras.get(Extra.UNMONITORED)
    unreported = others and Unreported(others.names, np.moveaxis(others.values, 2, 0), others.step)
    convergence = assess_convergence(marginals, [draws], unreported)
    source = graph.recipe.program.source.name if graph.recipe else None
    fit = ModelFit(
        analysis="run",
        model=None if source == "model" else source,
        method=draws.method,
        parameters=parameters,
        priors=inputs.priors(graph),
        data=inputs.data_read(graph),
        level=level,
        seed=draws.seed,
        remarks=[*convergence.notes, *draws.notes, *left_out],
        draws=draws,
        convergence=convergence,
    )
    fit.command = _python_call(draws)
    fit.offer(fit.samplers_section, asked=samplers)
    if graph.recipe:
        fit.for_report.append(partial(_model_section, graph.recipe.program, graph.recipe.known))
    return fit


def dic_section(found: Dic) -> Section:
    numbers = {"mean_deviance": found.mean_deviance, "penalty": found.penalty, "dic": found.dic}
    row = [*(f"{x:,.1f}" for x in numbers.values()), format_number(found.mcse)]
    columns = ("Mean deviance", "Penalty (pD)", "DIC", "Monte Carlo error")
    footnote = "Lower is preferred, among models of the same data."
    if found.censored:
        footnote = (
            f"As in JAGS, this leaves out {plural(found.censored, 'observation')} known only "
            "through dinterval or dround, so it can favour the wrong model. Compare such "
            f"models by {mention('evidence')}."
        )
    if not np.isfinite(found.penalty):
        footnote = (
            "The penalty is infinite, because which values the data can take depends on an "
            "unknown node, such as a number of trials. The DIC cannot compare such models."
        )
    return Section(
        title="Deviance information criterion",
        content=[Table(columns, [row], labels=0, footnote=footnote)],
        values={"dic": numbers | {"mcse": found.mcse, "censored_left_out": found.censored}},
        methods="The penalty of the DIC is the mean Kullback-Leibler divergence between the "
        "chains' distributions for each observation.",
    )


def interruption(kept: int, asked: int, dropped: Sequence[str]) -> Note:
    """`dropped` are the options that there was no time to act on."""
    message = f"The run was interrupted after {kept:,} of {asked:,} draws in each chain."
    if dropped:
        message += f" There is no result for {' or '.join(map(mention, dropped))}."
    return Note("interrupted", message, urgent=True)


def _undefined(graph: FlatGraph, names: Sequence[str], ever_nan: Bools) -> list[Note]:
    if not ever_nan.any():
        return []
    culprits = list(compress(names, ever_nan))
    reason = f"{listed(culprits, 10)} had no value in some draws"
    reason += failures.undefined_because(graph, culprits[0])
    if ever_nan.all():
        raise NumericalError(f"Nothing monitored can be summarised. {reason}.")
    return [Note("undefined-values", f"Left out: {reason}.")]


def _marginal(values: Floats, lowest: float, highest: float) -> DrawsMarginal:
    """The density estimate does not spill over 0 or 1 where the draws never do."""
    bounds = (-math.inf, math.inf) if lowest < 0 else (0.0, 1.0 if highest <= 1 else math.inf)
    exact = Moments(float(lowest), 0.0) if lowest == highest else None
    return DrawsMarginal(values, bounds=bounds, moments=exact)


def _is_indicator(values: Floats, highest: float) -> bool:
    return highest == 1 and bool(((values == 0) | (values == 1)).all())


def _model_section(program: Program, known: set[str]) -> Section:
    from likelier.analyses.dag.outline import outline_of_program

    chart = replace(outline_of_program(program, known).chart({}, ""), title="The model's graph")
    return Section(title="Model", content=[program.source.text.strip() + "\n"], charts=[chart])


def _python_call(draws: Draws) -> str:
    settings = f"adapt={draws.adapt}, seed={draws.seed}, method={draws.method!r}"
    return (
        f"model = lk.Model(text, data, inits, chains={draws.chains}, {settings})\n"
        f"model.update({draws.discarded - draws.adapt})\n"
        f"model.sample({list(draws.columns)}, {draws.kept * draws.thin}, thin={draws.thin})"
    )
