"""A sampled model in words and a table."""

import math
from collections.abc import Mapping
from itertools import islice
from typing import Any

from likelier.core.measures import Unit
from likelier.core.spelling import mention
from likelier.core.words import listed, plural
from likelier.engine.draws import Draws
from likelier.engine.graph.names import scalars_first
from likelier.inference.convergence import Convergence, format_rhat
from likelier.results.fit import Fit
from likelier.results.numbers import format_estimate, format_interval, format_level, format_number
from likelier.results.parameter import Parameter
from likelier.results.sections import Description, Table

# What a sentence and a terminal have room for. JSON and CSV hold every node.
MOST_NAMED = 3
MOST_ROWS = 500


def describe(fit: Fit, draws: Draws, convergence: Convergence) -> Description:
    updates = list(dict.fromkeys(sampler.name for sampler in draws.samplers))
    by_updates = f" (updates: {listed(updates)})" if updates else ""
    return Description(
        title=f"JAGS model {fit.model}" if fit.model else "JAGS model",
        source=_data_sentences(fit.data),
        answer=_answer(fit),
        tables=[_estimates(fit)],
        accuracy=_accuracy(draws, convergence),
        methods=(
            "The model was written in the JAGS language, in which dnorm takes a precision, and "
            f"fitted by Markov chain Monte Carlo{by_updates}."
        ),
    )


def _data_sentences(read: Mapping[str, Mapping[str, Any]]) -> list[str]:
    by_source: dict[str, list[str]] = {}
    for name, about in read.items():
        size = _size(about)
        by_source.setdefault(about["source"], []).append(f"{name} ({size})" if size else name)
    return [f"From {source}: {listed(names, 30)}." for source, names in by_source.items()]


def _size(about: Mapping[str, Any]) -> str:
    if "rows" in about:
        return f"its {about['rows']:,} rows"
    if about.get("imputed"):
        return f"{about['observed']:,} observed, {about['imputed']:,} missing and imputed"
    if "observed" in about:
        return f"{about['observed']:,} observed"
    return "" if about["shape"] == [1] else " x ".join(f"{n:,}" for n in about["shape"])


def _answer(fit: Fit) -> str:
    """The first monitored nodes whose median lies inside their interval, unlike a 0/1 node's."""
    named = []
    for parameter in islice(fit.parameters.values(), MOST_ROWS):
        lower, median, upper = parameter.marginal.estimate()
        if lower < median < upper:
            estimate = format_estimate(parameter.marginal, _unit(parameter, fit.level), fit.level)
            named.append(f"{parameter.label} {estimate}")
        if len(named) == MOST_NAMED:
            break
    intervals = f"{format_level(fit.level)} credible intervals"
    return f"Posterior medians with {intervals}: {'; '.join(named)}." if named else ""


def _estimates(fit: Fit) -> Table:
    chosen = set(scalars_first(fit.parameters)[:MOST_ROWS])
    rows = [_row(each, fit.level) for name, each in fit.parameters.items() if name in chosen]
    interval = f"{format_level(fit.level)} credible\ninterval"
    columns = ("", "Median", interval, "Mean", "SD", "P(> 0)", "ESS", "R-hat")
    kept = [k for k in range(len(columns)) if any(row[k] for row in rows)]
    footnote = (
        f"{MOST_ROWS} of {len(fit.parameters):,} nodes, with the longest arrays cut short; "
        f"{mention('table', 'FILE.csv')} gives all."
    )
    return Table(
        [columns[k] for k in kept],
        [[row[k] for k in kept] for row in rows],
        footnote=footnote if len(rows) < len(fit.parameters) else "",
    )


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


def _unit(parameter: Parameter, level: float) -> Unit:
    lower, upper = parameter.marginal.interval(level)
    skewed = parameter.null is None and 0 < 10 * lower < upper
    return "ratio" if skewed else "plain"  # 0.49 to 138, not 0 to 138


def _accuracy(draws: Draws, found: Convergence) -> str:
    thinned = f" (one iteration in {draws.thin:,})" if draws.thin > 1 else ""
    sentence = (
        f"Computed from {plural(draws.chains, 'chain')} of {plural(draws.kept, 'draw')}{thinned}, "
        f"after {plural(draws.discarded, 'iteration')} of adaptation and burn-in"
    )
    if found.rhat is None or found.ess is None:
        return f"{sentence}."
    return (
        f"{sentence}; R-hat at most {format_rhat(found.rhat)}, "
        f"effective sample size (ESS) at least {found.ess:,.0f} in the bulk and in the tails."
    )
