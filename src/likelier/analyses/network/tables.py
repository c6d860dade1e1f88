"""The data as PRISMA-NMA asks for them: by treatment, by comparison and by study."""

import numpy as np

from likelier.analyses.network.posterior import NetworkPosterior
from likelier.core.words import count_text
from likelier.results.sections import Overview, Table


def as_overviews(table: Table, title: str) -> list[Overview]:
    """The table's rows, to go below those of other outcomes."""
    notes = [table.footnote] * bool(table.footnote)
    rows = (dict(zip(table.columns, row, strict=True)) for row in table.rows)
    return [Overview(title, cells, notes, labels=table.labels) for cells in rows]


def by_treatment(found: NetworkPosterior) -> Table:
    network, geometry = found.model.network, found.geometry
    columns = {
        "Studies": geometry.links.diagonal(),
        "Compared with": (geometry.links > 0).sum(axis=0) - 1,
    }
    if network.patients is not None:
        columns["Patients"] = geometry.totals(network.patients)
    if found.model.prior_baseline:
        columns["Events"] = geometry.totals(network.figures[..., 0])
    rows = [
        (found.names[each], *(count_text(column[each]) for column in columns.values()))
        for part in found.parts
        for each in part
    ]
    footnote = "“Compared with” counts the other treatments that share a study with it."
    return Table(("Treatment", *columns), rows, "The evidence on each treatment", footnote=footnote)


def by_comparison(found: NetworkPosterior) -> Table:
    network, links = found.model.network, found.geometry.links
    columns, (study, *arms) = {"Studies": links}, network.pairs
    figures = {"Patients": network.patients}
    if found.model.prior_baseline:
        figures["Events"] = network.figures[..., 0]
    for name, of_arms in figures.items():
        if of_arms is not None:
            sums = np.zeros_like(links)
            np.add.at(sums, network.compared, sum(of_arms[study, arm] for arm in arms))
            columns[name] = sums + sums.T
    rows = [
        (found.versus(each), *(count_text(column[each]) for column in columns.values()))
        for each in found.comparisons
        if links[each]
    ]
    footnote = "A multi-arm study is in the row of each of its pairs, but counts once in the model."
    footnote *= bool(network.sizes.max() > 2)
    return Table(("Comparison", *columns), rows, "The direct comparisons", footnote=footnote)
