"""Ranks, and the surface under each cumulative ranking curve (Salanti et al. 2011)."""

from typing import Any

import numpy as np

from likelier.analyses.network.posterior import MARK, NetworkPosterior
from likelier.analyses.network.tables import as_overviews
from likelier.core.arrays import Floats
from likelier.results.charts import Axis, Chart, HeatMap, Line, Panel, Panels, Points
from likelier.results.numbers import format_level, format_probability
from likelier.results.sections import Section, Table

TITLE = "Ranks"
MOST_PANELS = 9
MOST_DRAWN = 40
_CAVEAT = (
    "Rank 1 is the best. SUCRA is the share of the other treatments that one is expected to beat. "
    "A rank says nothing of the size of a difference, and P(best) flatters a treatment that has "
    "been little studied."
)


def ranks_section(found: NetworkPosterior) -> Section:
    """Within each part of the network. The direction must be known."""
    entries, tables, charts = [], [], []
    for number, part in enumerate(found.parts, 1):
        chances = rank_probabilities(found.sign * found.effects[part], found.draws.weights)
        own = [_entry(found, *each) for each in zip(part, chances, strict=True)]
        own.sort(key=lambda entry: entry["mean"])
        which = f", in part {number} of the network" * (len(found.parts) > 1)
        entries += [entry | {"part": number} for entry in own]
        tables.append(_table(found, own, f"Ranks{which}" * bool(which)))
        if len(part) <= MOST_DRAWN:
            charts.append(_chart(own, "ranks" + f"-{number}" * (number > 1), f"Rankograms{which}"))
    marks = f"{MARK} Its rank rests mostly on the prior." * any(x["mostly_prior"] for x in entries)
    tables[-1] = tables[-1].footnoted(_CAVEAT, marks)
    return Section(
        title=TITLE,
        content=tables,
        charts=charts,
        values={"ranks": entries},
        methods="Treatments were ranked in each posterior draw, and their ranks summarised by "
        "credible intervals and the surface under the cumulative ranking curve (SUCRA).",
        overviews=[each for table in tables for each in as_overviews(table, TITLE)],
    )


def rank_probabilities(merits: Floats, weights: Floats) -> Floats:
    """Shaped (treatment, rank), from draws shaped (treatment, draw) in which higher is better."""
    by_rank = np.argsort(-merits, axis=0)
    return np.transpose([np.bincount(holders, weights, len(merits)) for holders in by_rank])


def _entry(found: NetworkPosterior, treatment: int, chances: Floats) -> dict[str, Any]:
    count, tail = len(chances), (1 - found.level) / 2
    mean = chances @ np.arange(1, count + 1)
    lower, median, upper = np.searchsorted(chances.cumsum()[:-1], [tail, 0.5, 1 - tail]) + 1
    return {
        "treatment": found.names[treatment],
        "mean": mean,
        "median": median,
        "lower": lower,
        "upper": upper,
        "sucra": (count - mean) / (count - 1),
        "p_best": chances[0],
        "probabilities": chances,
        "mostly_prior": found.is_unsupported(treatment),
    }


def _name(entry: dict[str, Any]) -> str:
    return entry["treatment"] + MARK * entry["mostly_prior"]


def _table(found: NetworkPosterior, entries: list[dict[str, Any]], title: str) -> Table:
    resolution = found.basic_parameter(found.measure.parameter, found.basic[0]).marginal.resolution
    rows = [
        (
            _name(x),
            f"{x['median']} ({x['lower']} to {x['upper']})",
            f"{x['mean']:.1f}",
            f"{100 * x['sucra']:.0f}",
            format_probability(x["p_best"], resolution),
        )
        for x in entries
    ]
    median = f"Median rank\n({format_level(found.level)} CrI)"
    return Table(("Treatment", median, "Mean rank", "SUCRA (%)", "P(best)"), rows, title)


def _chart(entries: list[dict[str, Any]], name: str, title: str) -> Chart:
    chances = np.array([entry["probabilities"] for entry in entries])
    ranks = list(range(1, len(entries) + 1))
    if len(entries) > MOST_PANELS:
        return HeatMap(
            name=name,
            title=f"{title}: the probability of each rank (%)",
            caption="Rank 1 is the best. A blank cell has less than 0.5%.",
            treatments=list(map(_name, entries)),
            columns=list(map(str, ranks)),
            cells=[[f"{100 * p:.0f}" * bool(p > 0.005) for p in row] for row in chances],
            shades=np.sqrt(chances / chances.max()),
        )
    x = Axis("Rank (1 is the best)", limits=(0.7, len(ranks) + 0.3), whole=True)
    y = Axis("Probability (%)", percent=True, limits=(0, 1))
    panels = [
        Panel(
            x,
            y,
            [
                Points(ranks, own, "This rank", 0 * own, own),
                Line(ranks, own.cumsum(), "This rank or better", guide=True),
            ],
            f"{_name(entry)}: SUCRA {entry['sucra']:.0%}",
        )
        for entry, own in zip(entries, chances, strict=True)
    ]
    caption = "The probability that each treatment has each rank, and that it is at least so good."
    return Panels(name=name, title=title, caption=caption, panels=panels)
