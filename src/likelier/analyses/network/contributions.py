"""The percentage that each study contributes to each estimate, as CINeMA uses it.

An estimate is a flow of evidence from one treatment to the other, in which each direct comparison
conducts by its precision (König, Krahn and Binder 2013). Each path's flow is shared equally among
its comparisons (Papakonstantinou et al. 2018), and each comparison's share among its studies by
their weights. The paths are those of a random walk along the flow (Davies et al. 2022), which
unlike the search for shortest paths has no ties for an order to break.
"""

from typing import Any

import numpy as np

from likelier.analyses.network.posterior import Comparison, NetworkPosterior
from likelier.analyses.network.tables import as_overviews
from likelier.core.arrays import Floats
from likelier.core.errors import DataError
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data import limits
from likelier.data.levels import level_order
from likelier.results.sections import Section, Table

TITLE = "Contributions"
MOST_SHARES = 2_000_000  # studies times estimates
MOST_LEVELS = 10
_NAMED = 3


def study_shares(found: NetworkPosterior) -> tuple[Floats, Floats]:
    """The studies' shares, shaped (comparison, study); and each comparison's direct share."""
    network, rows, count = found.model.network, found.normal_rows, len(found.names)
    size, remedy = len(found.comparisons) * len(network), f"Leave out {mention('contributions')}."
    limits.check_limit("This network", size, MOST_SHARES, "studies times estimates", remedy)
    # A multi-arm study is as good as independent pairs of these precisions (Rücker 2012).
    scaled = rows.weights / np.sqrt(rows.variances + found.typical_tau**2 / 2)[:, None]
    laplacians = np.zeros((*network.arms.shape, network.arms.shape[1]))
    np.add.at(laplacians, rows.study, scaled[:, :, None] * scaled[:, None])
    own = np.maximum(
        -laplacians[network.pairs], 1e-9 * (scaled**2).min(initial=1, where=scaled != 0)
    )
    conductance = np.zeros((count, count))
    np.add.at(conductance, network.compared, own)
    conductance += conductance.T
    potentials = _potentials(conductance, found.geometry.parts)
    within = own / conductance[network.compared]
    shares, direct = [], []
    for comparison in found.comparisons:
        edges = edge_shares(conductance, np.subtract(*potentials[list(comparison)]), comparison)
        shares.append(np.bincount(network.pairs.study, edges[network.compared] * within))
        direct.append(edges[comparison])
    return np.array(shares), np.array(direct)


def _potentials(conductance: Floats, parts: list[list[int]]) -> Floats:
    """Row i: when a unit of current enters at i, and leaves at the first treatment of its part."""
    free = np.ix_(*[[each for part in parts for each in part[1:]]] * 2)
    potentials = np.zeros_like(conductance)
    potentials[free] = np.linalg.inv((np.diag(conductance.sum(axis=0)) - conductance)[free])
    return potentials


def edge_shares(conductance: Floats, potential: Floats, ends: Comparison) -> Floats:
    """A symmetric matrix, whose upper triangle sums to 1."""
    flow = conductance * (potential[:, None] - potential)
    flow[flow < 1e-10] = 0
    steps = flow / np.maximum(flow.sum(axis=1, keepdims=True), 1e-10)
    # The chance of being at each treatment after k steps, and of then ending after l more.
    arriving, ending = ([np.eye(len(steps))[end]] for end in ends)
    while arriving[-1].any():
        arriving.append(arriving[-1] @ steps)
        ending.append(steps @ ending[-1])
    lengths = np.add.outer(*[np.arange(len(arriving))] * 2) + 1
    shares = steps * (np.transpose(arriving) @ (1 / lengths) @ ending)
    return shares + shares.T


def contributions_section(found: NetworkPosterior, by: str | None) -> Section:
    (shares, direct), labels = study_shares(found), found.model.network.labels
    entries: list[dict[str, Any]] = [
        {"treatment": found.names[b], "against": found.names[a], "direct": own, "studies": row}
        for (b, a), own, row in zip(found.comparisons, direct, shares, strict=True)
    ]
    if by:
        name, levels, sums = _by_level(found, shares, by)
        title, headings = f"Where each estimate comes from, by {name}", levels
        cells = [[f"{share:.0%}" for share in row] for row in sums]
        for entry, row in zip(entries, sums, strict=True):
            entry["by_level"] = dict(zip(levels, row, strict=True))
    else:
        title, headings = "Where each estimate comes from", ["Studies that contribute most"]
        most = np.argsort(-shares, axis=1, kind="stable")[:, :_NAMED]
        cells = [
            ["; ".join(f"{labels[i]} {row[i]:.0%}" for i in top if row[i] >= 0.005)]
            for row, top in zip(shares, most, strict=True)
        ]
    rows = [
        (found.versus(comparison), *own, f"{share:.0%}")
        for comparison, share, own in zip(found.comparisons, direct, cells, strict=True)
    ]
    footnote = "“Direct” is the share of the comparison of these two treatments within studies."
    table = Table(("Estimate", *headings, "Direct"), rows, title, 1 if by else 2, footnote)
    return Section(
        title=TITLE,
        content=[table],
        values={"contributions": {"studies": labels, "estimates": entries}},
        methods="Each study's contribution to each estimate was found from the flow of evidence "
        "(Papakonstantinou et al. 2018), along the paths of a random walk (Davies et al. 2022).",
        overviews=as_overviews(table, title),
    )


def _by_level(found: NetworkPosterior, shares: Floats, by: str) -> tuple[str, list[str], Floats]:
    name, texts, _ = found.model.network.further_columns.find(by)
    spelt = {text.casefold(): text for text in texts[::-1]}
    own = [spelt[text.casefold()] or "Not given" for text in texts]
    if len(levels := sorted(set(own), key=level_order)) > MOST_LEVELS:
        raise DataError(
            f"{mention('contributions_by')}: {name!r} has {len(levels)} values "
            f"({listed(levels, 5)}), and a table holds {MOST_LEVELS}. Give a column of ratings."
        )
    return name, levels, shares @ np.equal.outer(own, levels)
