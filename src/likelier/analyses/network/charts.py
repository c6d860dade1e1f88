"""The forests, the network's plot and the funnel."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from likelier.analyses.meta import charts
from likelier.analyses.meta.synthesis import interval_of, normal_score, observed_intervals
from likelier.analyses.network.posterior import MARK_MEANS, Comparison, NetworkPosterior
from likelier.results.charts import (
    Axis,
    Forest,
    ForestRow,
    NetworkPlot,
    Panel,
    Panels,
    Points,
    Region,
    Rule,
)
from likelier.results.numbers import format_interval, format_level

FEWEST_IN_FUNNEL = 3


def forest_of(
    found: NetworkPosterior, rows: Sequence[ForestRow], *, name: str, title: str, caption: str
) -> Forest:
    """Of comparisons that are each headed by their two treatments."""
    wording = replace(found.wording, treatment="the first", control="the second")
    forest = charts.forest_of(
        rows, found.measure, wording, found.level, name=name, title=title, caption=caption
    )
    return replace(forest, label_heading="Comparison", is_sequence=True)


def against_reference(found: NetworkPosterior) -> Forest:
    measure, level, is_whole = found.measure, found.level, len(found.parts) == 1
    rows = []
    for reference, *others in found.parts:
        rows += [ForestRow(f"Against {found.names[reference]}", kind="heading")] * (not is_whole)
        rows += [_row(found, (each, reference)) for each in others]
    name = found.names[found.references[0]] if is_whole else "the reference"
    forest = charts.forest_of(
        rows,
        measure,
        replace(found.wording, treatment="the treatment", control=name),
        level,
        name="forest",
        title=f"Each treatment against {name}",
        caption=f"Posterior medians with {format_level(level)} credible intervals (CrI), from all "
        "the evidence, direct and indirect. A square's area follows the estimate's precision.",
    )
    return replace(
        forest,
        label_heading="Treatment",
        columns=["Direct\nstudies"],
        columns_after=[f"New study\n({format_level(level)} CrI)"] * found.model.has_spread,
        footnote=MARK_MEANS * any(map(found.mark, found.basic)),
    )


def _row(found: NetworkPosterior, comparison: Comparison) -> ForestRow:
    measure, after = found.measure, []
    if found.model.has_spread:
        new = found.basic_parameter(f"{measure.parameter}_new_study", comparison).marginal
        after.append(format_interval(*new.interval(found.level), measure.unit).replace("-", "−"))
    return ForestRow(
        found.names[comparison[0]] + found.mark(comparison),
        interval_of(found.basic_parameter(measure.parameter, comparison).marginal, found.level),
        cells=[f"{found.geometry.links[comparison]:.0f}"],
        after=after,
        weight=1 / found.basic_parameter(measure.linear_parameter, comparison).marginal.variance,
    )


def network_plot(found: NetworkPosterior) -> NetworkPlot:
    order, links = [each for part in found.parts for each in part], found.geometry.links
    patients = found.model.network.patients
    sizes = links.diagonal() if patients is None else found.geometry.totals(patients)
    return NetworkPlot(
        name="network",
        title="The network of evidence",
        caption=f"A circle's area follows the {'studies' if patients is None else 'patients'} of "
        "its treatment. A line joins treatments that studies have compared, and its width follows "
        f"their number, which is at most {np.triu(links, 1).max():.0f}.",
        treatments=[found.names[each] for each in order],
        sizes=sizes[order],
        links=(links - np.diag(links.diagonal()))[np.ix_(order, order)],
    )


def _as_reported(found: NetworkPosterior) -> tuple[np.ndarray, list[Comparison]]:
    """Which pairs of arms face the other way in the report, and then each one's comparison."""
    place = np.argsort([each for part in found.parts for each in part])
    treated, control = found.model.network.compared
    swapped = place[treated] < place[control]
    first, second = np.where(swapped, [control, treated], [treated, control]).tolist()
    return swapped, list(zip(first, second, strict=True))


def studies_forest(found: NetworkPosterior) -> Forest:
    network, measure, level = found.model.network, found.measure, found.level
    swapped, comparisons = _as_reported(found)
    pairs = network.pairwise(swapped)
    observed, errors = observed_intervals(pairs, measure, level), pairs.observed(measure).error
    weights = np.nan_to_num(1 / (errors**2 + found.typical_tau**2))
    members: dict[Comparison, list[ForestRow]] = {}
    for i, comparison in enumerate(comparisons):
        row = ForestRow(pairs.labels[i], observed[i], cells=pairs.table_cells(i), weight=weights[i])
        members.setdefault(comparison, []).append(row)
    rows = []
    for each in filter(members.get, found.comparisons):
        estimate = interval_of(found.natural(found.linear(each)), level)
        rows += [ForestRow(found.versus(each), kind="heading"), *members[each]]
        rows.append(ForestRow("Network estimate" + found.mark(each), estimate, kind="subtotal"))
    forest = forest_of(
        found,
        rows,
        name="studies",
        title="Each study's own results",
        caption=f"Squares are each study's estimates, with {format_level(level)} confidence "
        "intervals. A diamond is the whole network's estimate, with its credible interval.",
    )
    sides = [x.replace("Treatment", "First").replace("Control", "Second") for x in pairs.headings]
    remarks = [*pairs.observed_remarks(measure), MARK_MEANS * any(map(found.mark, members))]
    heading = f"Estimate\n({format_level(level)} interval)"
    footnote = " ".join(remarks).strip()
    return replace(forest, columns=sides, estimate_heading=heading, footnote=footnote)


def funnels(found: NetworkPosterior) -> list[Panels]:
    """The comparison-adjusted funnel plot (Chaimani and Salanti 2012), if it has enough studies.

    Only against the reference is it known which way any bias would lean.
    """
    measure, reference = found.measure, found.references[0]
    swapped, comparisons = _as_reported(found)
    estimates, errors = found.model.network.pairwise(swapped).observed(measure)
    treated, control = np.transpose(comparisons)
    if (shown := (control == reference) & np.isfinite(estimates)).sum() < FEWEST_IN_FUNNEL:
        return []
    means, forward = found.effects @ found.draws.weights, measure.transform.forward
    departures = forward(estimates - means[treated] + means[control])
    depths = np.linspace(0, 1.08 * errors[shown].max(), 60)
    reach = normal_score(found.level) * np.hypot(depths, found.typical_tau)
    expected = f"Expected to hold {format_level(found.level)}"
    layers: list[Region | Rule | Points] = [
        Region(forward(np.r_[-reach[::-1], reach]), np.r_[depths[::-1], depths], expected),
        Rule("x", measure.null),
        Points(departures[shown], errors[shown], f"Studies against {found.names[reference]}"),
    ]
    x = Axis.of(f"{measure.label}, relative to the network's", measure.unit)
    y = Axis(f"Standard error of the {measure.linear_name}", limits=(0, depths[-1]))
    return [
        Panels(
            name="funnel",
            title="Comparison-adjusted funnel plot",
            caption="Each study's own estimate against the reference, relative to the network's "
            "for that treatment. A gap on one side, low down, suggests that small studies differ "
            "or are missing.",
            panels=[Panel(x, y, layers, downward=True)],
        )
    ]
