"""The result of sampling a model: summaries, diagnostics, figures and the draws themselves."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from likelier.core.arrays import Bools, Floats
from likelier.core.diagnostics import ChainDiagnostics, chain_diagnostics
from likelier.core.errors import NumericalError
from likelier.core.joint import Joint
from likelier.core.marginals import DrawsMarginal
from likelier.core.marginals.base import Moments, check_level
from likelier.core.notes import Note
from likelier.engine import coda
from likelier.engine.convergence import Convergence, assess, format_rhat
from likelier.engine.draws import Draws
from likelier.engine.graph import inputs
from likelier.engine.graph.ir import Graph
from likelier.engine.graph.queries import ModelGraph
from likelier.engine.graph.queries.outline import Outline
from likelier.results.charts import (
    Axis,
    Chart,
    Densities,
    DensityPanel,
    Forest,
    ForestRow,
    Interval,
)
from likelier.results.curves import chain_charts, density_of
from likelier.results.fit import Fit
from likelier.results.numbers import (
    Unit,
    format_estimate,
    format_interval,
    format_level,
    format_number,
    plural,
)
from likelier.results.parameter import Parameter
from likelier.results.sections import Description, Section, Table
from likelier.tables.cells import listed

MOST_NAMED = 3
MOST_ROWS = 500
MOST_DENSITIES = 12
MOST_INTERVALS = 60


@dataclass(kw_only=True, eq=False, repr=False)
class ModelFit(Fit):
    """`draws` holds every monitored column, whether or not it could be summarised."""

    draws: Draws
    convergence: Convergence

    @property
    def sample_stats(self) -> dict[str, Bools]:
        return {"diverging": self.draws.diverging}

    def to_coda(self, stem: coda.FilePath = "CODA") -> list[Path]:
        """Write STEMindex.txt, STEMchain1.txt and so on; `stem` may be a folder."""
        return coda.write_coda(self.draws, stem)

    def save_draws(self, path: coda.FilePath) -> None:
        """Write a CSV file with a row for each draw."""
        coda.write_csv(self.draws, path)

    def make_joint(self) -> Joint:
        columns = zip(self.draws.names, np.moveaxis(self.draws.values, 2, 0), strict=True)
        return Joint({name: values for name, values in columns if name in self.parameters})

    def details(self) -> Mapping[str, Any]:
        draws = self.draws
        chains, kept, _ = draws.values.shape
        return {
            "converged": self.convergence.converged,
            "sampling": {
                "chains": chains,
                "draws": kept,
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
        updates = listed(list(dict.fromkeys(sampler.name for sampler in self.draws.samplers)))
        return Description(
            title=f"JAGS model {self.model}" if self.model else "JAGS model",
            read=_data_sentences(self.data),
            answer=self._answer(),
            tables=[self._estimates()],
            accuracy=self._accuracy(),
            methods=(
                "The model was written in the JAGS language, in which dnorm takes a precision, and "
                f"fitted by Markov chain Monte Carlo{f' (updates: {updates})' if updates else ''}."
            ),
        )

    def _answer(self) -> str:
        """The first monitored nodes that vary continuously, since no one node is the answer."""
        spread = (p for p in self.parameters.values() if len(set(p.marginal.estimate())) == 3)
        named = [f"{p.label} {_estimate(p, self.level)}" for p in islice(spread, MOST_NAMED)]
        intervals = f"{format_level(self.level)} intervals"
        return f"Posterior medians with {intervals}: {'; '.join(named)}." if named else ""

    def sketched_chart(self) -> None:
        return None  # no one node is the answer

    def main_charts(self) -> Sequence[Chart]:
        # A node that overflowed has no sd, and its trace is the one to look at.
        varying = [name for name in self.parameters if self[name].sd != 0]
        columns = self.joint.columns
        finite = (name for name in varying if math.isfinite(self[name].sd))
        smooth = (name for name in finite if (columns[name] % 1).any())
        panels = [self._panel(name) for name in islice(smooth, MOST_DENSITIES)]
        densities = Densities(
            name="posterior",
            title="Posterior densities",
            caption="Estimated from the draws of all chains"
            + f", for the first {MOST_DENSITIES} nodes" * (len(panels) == MOST_DENSITIES)
            + ".",
            panels=panels,
        )
        draws = [columns[name] for name in varying]
        ess = [self[name].diagnostics["ess_bulk"] or math.nan for name in varying]
        chains = chain_charts(varying, draws, self.draws.start, self.draws.thin, ess)
        return [*(chains if varying else []), *[densities] * bool(panels), self._intervals()]

    def _panel(self, name: str) -> DensityPanel:
        values = self.joint.columns[name]
        null = 0.0 if values.min() < 0 < values.max() else None
        return DensityPanel(Axis(name), [density_of(self[name])], null=null)

    def _intervals(self) -> Forest:
        rows = []
        for name in islice(self.parameters, MOST_INTERVALS):
            lower, median, upper = self[name].estimate(self.level)
            rows.append(ForestRow(name, estimate=Interval(median, lower, upper)))
        first = f" of the first {len(rows)} nodes" * (len(rows) < len(self.parameters))
        return Forest(
            name="intervals",
            title="Medians and intervals",
            caption=f"Posterior medians{first}, with {format_level(self.level)} intervals.",
            rows=rows,
            axis=Axis("Value"),
            label_heading="Node",
            estimate_heading=f"Median\n({format_level(self.level)} CrI)",
        )

    def _estimates(self) -> Table:
        shown = list(islice(self.parameters.values(), MOST_ROWS))
        interval = f"{format_level(self.level)} interval"
        columns = ("", "Median", interval, "Mean", "SD", "P(> 0)", "ESS", "R-hat")
        rows = [_row(parameter, self.level) for parameter in shown]
        kept = [k for k in range(len(columns)) if any(row[k] for row in rows)]
        footnote = f"The first {MOST_ROWS} of {len(self.parameters):,}; --table FILE.csv gives all."
        return Table(
            [columns[k] for k in kept],
            [[row[k] for k in kept] for row in rows],
            footnote=footnote if len(shown) < len(self.parameters) else "",
        )

    def _accuracy(self) -> str:
        draws, found = self.draws, self.convergence
        chains, kept, _ = draws.values.shape
        thinned = f" (one iteration in {draws.thin:,})" if draws.thin > 1 else ""
        sentence = (
            f"Computed from {plural(chains, 'chain')} of {plural(kept, 'draw')}{thinned}, "
            f"after {plural(draws.start - draws.thin, 'iteration')} of adaptation and burn-in"
        )
        if found.rhat is None or found.ess is None:
            return f"{sentence}."
        return (
            f"{sentence}; R-hat at most {format_rhat(found.rhat)}, "
            f"effective sample size (ESS) at least {found.ess:,.0f}."
        )


def model_fit(draws: Draws, graph: Graph, *, level: float = 0.95) -> ModelFit:
    """Diagnose every column in one batch. One that is ever NaN is left out, as in JAGS."""
    columns = np.moveaxis(draws.values, 2, 0)
    lowest, highest = draws.values.min(axis=(0, 1)), draws.values.max(axis=(0, 1))
    defined = np.flatnonzero(~np.isnan(lowest)).tolist()
    undefined = [draws.names[k] for k in np.flatnonzero(np.isnan(lowest)).tolist()]
    reason = f"{listed(undefined, 10)} had no value in some draws, as with log(-1) or 0/0"
    if not defined:
        raise NumericalError(f"Nothing monitored can be summarised. {reason}.")
    found = chain_diagnostics(columns)
    signed, parameters = inputs.signed_variables(graph), {}
    for k in defined:
        name, values = draws.names[k], columns[k]
        marginal = _marginal(values, lowest[k], highest[k])
        marginal.diagnostics = _diagnostics(found, k)
        either_sign = lowest[k] < 0 or name.partition("[")[0] in signed
        has_null = lowest[k] < highest[k] and (either_sign or _is_indicator(values, highest[k]))
        parameters[name] = Parameter(marginal, name, null=0.0 if has_null else None)
    still = [draws.names[k] for k in defined if lowest[k] == highest[k] != 0]
    convergence = assess(draws, found, inputs.continuous_unknowns(graph, still))
    left_out = [Note("undefined-values", f"Left out: {reason}.")] if undefined else []
    source = graph.recipe.program.source.name if graph.recipe else None
    fit = ModelFit(
        analysis="run",
        model=None if source == "model" else source,
        method=draws.method,
        parameters=parameters,
        priors=inputs.priors(graph),
        data=inputs.data_read(graph),
        level=check_level(level),
        seed=draws.seed,
        remarks=[*convergence.notes, *draws.notes, *left_out],
        draws=draws,
        convergence=convergence,
    )
    fit.command = _python_call(draws)
    fit.for_report.append(fit.samplers_section)
    if graph.recipe:
        text, outline = graph.recipe.program.source.text, ModelGraph(graph).outline
        fit.for_report.append(partial(_model_section, text, outline))
    return fit


def _model_section(text: str, outline: Outline) -> Section:
    return Section(title="Model", content=[text.strip() + "\n"], charts=[outline.chart({}, "")])


def _python_call(draws: Draws) -> str:
    chains, kept, _ = draws.values.shape
    variables = list(dict.fromkeys(name.partition("[")[0] for name in draws.names))
    settings = f"chains={chains}, adapt={draws.adapt}, seed={draws.seed}, method={draws.method!r}"
    return (
        f"model = lk.Model(text, data, inits, {settings}); "
        f"model.update({draws.start - draws.thin - draws.adapt}); "
        f"model.sample({variables}, {kept * draws.thin}, thin={draws.thin})"
    )


def _marginal(values: Floats, lowest: float, highest: float) -> DrawsMarginal:
    """The density estimate does not spill over 0 or 1 where the draws never do."""
    bounds = (-math.inf, math.inf) if lowest < 0 else (0.0, 1.0 if highest <= 1 else math.inf)
    exact = Moments(float(lowest), 0.0) if lowest == highest else None
    return DrawsMarginal(values, bounds=bounds, moments=exact)


def _is_indicator(values: Floats, highest: float) -> bool:
    return highest == 1 and bool(((values == 0) | (values == 1)).all())


def _diagnostics(found: ChainDiagnostics, column: int) -> dict[str, float | None]:
    named = {name: float(values[column]) for name, values in found._asdict().items()}
    return {name: value if math.isfinite(value) else None for name, value in named.items()}


def _unit(parameter: Parameter, level: float) -> Unit:
    lower, upper = parameter.marginal.interval(level)
    skewed = parameter.null is None and 0 < 10 * lower < upper
    return "ratio" if skewed else "plain"  # 0.49 to 138, not 0 to 138


def _estimate(parameter: Parameter, level: float) -> str:
    return format_estimate(parameter.marginal, _unit(parameter, level), level)


def _row(parameter: Parameter, level: float) -> tuple[str, ...]:
    marginal = parameter.marginal
    lower, median, upper = marginal.estimate(level)
    # The mean of a 0/1 node is a probability, which needs more digits than its interval does.
    width = min(upper - lower or math.inf, 4 * marginal.sd)
    unit = _unit(parameter, level)
    ess, rhat = marginal.diagnostics["ess_bulk"], marginal.diagnostics["rhat"]
    return (
        parameter.label,
        format_number(median, unit, upper - lower),
        format_interval(lower, upper, unit),
        format_number(marginal.mean, unit, width),
        format_number(marginal.sd, width=width),
        parameter.tail_text(above=True),
        "" if ess is None else f"{ess:,.0f}",
        "" if rhat is None else format_rhat(rhat),
    )


def _data_sentences(read: Mapping[str, Mapping[str, Any]]) -> list[str]:
    by_source: dict[str, list[str]] = {}
    for name, about in read.items():
        size = " x ".join(f"{extent:,}" for extent in about["shape"])
        if "rows" in about:
            size = f"its {about['rows']:,} rows"
        elif "observed" in about:
            size = f"{about['observed']:,} observed"
            size += f", {about['imputed']:,} missing and imputed" * bool(about["imputed"])
        by_source.setdefault(about["source"], []).append(
            name if size == "1" else f"{name} ({size})"
        )
    return [f"From {source}: {listed(names, 30)}." for source, names in by_source.items()]
