"""Each subgroup analysed on its own, and the posterior of the differences between them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from likelier.analyses.meta.charts import heterogeneity, weighted_rows, with_overall
from likelier.analyses.meta.description import conflict_notes
from likelier.analyses.meta.model import NO_HETEROGENEITY
from likelier.analyses.meta.synthesis import FurtherAnalysis, ISquared, Synthesis, interval_of
from likelier.analyses.questions.effect import parameter_of
from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import LimitError
from likelier.core.logs import log_sum_exp
from likelier.core.marginals import Marginal
from likelier.core.marginals.smooth import SmoothMarginal
from likelier.core.measures import EffectMeasure
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.transforms import EXP
from likelier.core.words import listed
from likelier.data.studies import Studies
from likelier.inference.frequentist import typical_variance
from likelier.inference.hierarchical import RandomEffectsPosterior, mean_marginal, spread_marginal
from likelier.results.charts import Forest, ForestRow, Interval
from likelier.results.numbers import format_level
from likelier.results.parameter import Parameter
from likelier.results.progress import Progress
from likelier.results.sections import Section, Table

MOST_SUBGROUPS = 500  # each is a fit of its own; far more than any review has
_MOST_FOR_ALL_PAIRS = 4


class _Subgroup(NamedTuple):
    name: str
    rows: Ints
    posterior: RandomEffectsPosterior
    effect: Marginal
    tau: Marginal | None


def members_of(studies: Studies) -> dict[str, Ints]:
    """The studies in each subgroup, in order of appearance."""
    members: dict[str, list[int]] = {}
    for row, name in enumerate(studies.subgroups or ()):
        if name:
            members.setdefault(name, []).append(row)
    if len(members) > MOST_SUBGROUPS:
        raise LimitError(
            f"These studies fall into {len(members):,} subgroups, and the limit is "
            f"{MOST_SUBGROUPS}. Give {mention('subgroup')} a column with fewer values; each "
            "study's own result is in the forest plot already."
        )
    return {name: np.array(rows) for name, rows in members.items()}


def subgroups(found: Synthesis, members: dict[str, Ints]) -> FurtherAnalysis:
    """With parameters such as `odds_ratio[adults]`; nothing if one subgroup holds every study."""
    studies, measure, level = found.studies, found.measure, found.level
    if not members or max(map(len, members.values())) == len(studies):
        return FurtherAnalysis(None)
    parameters: dict[str, Parameter] = {}
    means, groups, values, cells, conflicts = {}, [], [], [], []
    with Progress("Subgroups", len(members)) as progress:
        for name, rows in members.items():
            posterior = found.model.posterior(rows, f", as in the subgroup {name!r}")
            means[name] = mean_marginal(posterior)
            label = f"{measure.label}, {name}"
            own = {measure.parameter: parameter_of(measure, measure.natural(means[name]), label)}
            tau = None
            if found.tau and not posterior.spread.is_fixed:
                tau = spread_marginal(posterior)
                own["tau"] = Parameter(tau, f"τ, {name}", found.tau.unit)
            groups.append(_Subgroup(name, rows, posterior, own[measure.parameter].marginal, tau))
            conflicts += conflict_notes(found.model, means[name], tau, f" in the subgroup {name!r}")
            parameters |= {f"{key}[{name}]": parameter for key, parameter in own.items()}
            summaries = {key: parameter.summary(level) for key, parameter in own.items()}
            values.append({"subgroup": name, "studies": rows.size, **summaries})
            texts = [parameter.text(level) for parameter in own.values()]
            cells.append((name, str(rows.size), *texts, *([""] if found.tau and not tau else [])))
            progress.advance()

    contrasts, differences, compared = _differences(found, means)
    columns = ("Subgroup", "Studies", measure.label, *(["τ"] if found.tau else []))
    methods = (
        "Each subgroup was analysed on its own under the same priors, so the posteriors of their "
        "differences follow from independence."
    )
    alone = ""
    if found.has_spread and found.model.stands_alone(min(map(len, members.values()))):
        alone = "A subgroup of one study has that study's own result, with no heterogeneity."
    footnote = " ".join(filter(None, [alone, *_left_to_prior(found, members)]))
    section = Section(
        title="Subgroups",
        content=[Table(columns, cells, footnote=footnote), *([compared] if differences else [])],
        values={"subgroups": values, "subgroup_differences": differences},
        methods=f"{methods} {alone}".strip(),
    )
    notes = [*conflicts[:1], *_unplaced_notes(studies)]
    forest = partial(_forest, found, groups, compared)
    return FurtherAnalysis(section, parameters | contrasts, notes=notes, forest=forest)


def _left_to_prior(found: Synthesis, members: dict[str, Ints]) -> list[str]:
    """A sentence for each way in which some subgroups' data leave their estimate to the prior."""
    names: dict[str, list[str]] = {}
    for name, rows in members.items():
        inside = found.studies.take(rows)
        for note in inside.cautions(found.wording.treatment, found.wording.control):
            if note.caution:
                names.setdefault(note.message, []).append(repr(name))
    return [f"In {listed(each, 6)}: {message}" for message, each in names.items()]


def _unplaced(studies: Studies) -> Bools:
    return np.array([not name for name in studies.subgroups or ()])


def _unplaced_notes(studies: Studies) -> list[Note]:
    if not (unplaced := _unplaced(studies)).any():
        return []
    message = f"Counted overall, but in no subgroup: {studies.named(unplaced)}."
    return [Note("no-subgroup", message)]


def _differences(
    found: Synthesis, means: dict[str, Marginal]
) -> tuple[dict[str, Parameter], list[dict[str, Any]], Table]:
    measure, names = found.measure, list(means)
    pairs = [(names[0], other) for other in names[1:]]
    if len(names) <= _MOST_FOR_ALL_PAIRS:
        pairs = list(combinations(names, 2))
    parameters, values, cells = {}, [], []
    for first, second in pairs:
        label = f"{second} vs {first}"
        parameter = _contrast(means[second], means[first], measure, label)
        parameters[f"subgroup_difference[{label}]"] = parameter
        values.append({"subgroup": second, "against": first, **parameter.summary(found.level)})
        cells.append((label, parameter.text(found.level), parameter.tail_text(above=True)))
    heading = {"ratio": f"Ratio of {measure.name}s", "risk": "Odds ratio"}.get(measure.unit)
    columns = (
        "",
        f"{heading or 'Difference'}\n({format_level(found.level)} credible interval)",
        "P(first is higher)",
    )
    footnote = "Studies were not randomised to subgroups, so a difference may have other causes."
    return parameters, values, Table(columns, cells, footnote=footnote)


def _contrast(first: Marginal, second: Marginal, measure: EffectMeasure, label: str) -> Parameter:
    difference = IndependentDifference(first, second)
    if measure.is_linear:
        return Parameter(difference, label, measure.unit, 0.0)
    return Parameter(difference.transform(EXP), label, "ratio", 1.0)


class IndependentDifference(SmoothMarginal):
    """first − second, by convolution: the wider one's tail, averaged over the narrower's nodes."""

    resolution = 1e-8  # the two grids stop where their densities are this small

    def __init__(self, first: Marginal, second: Marginal) -> None:
        self.first, self.second = first, second
        (a, b), (c, d) = first.support, second.support
        self.support = a - d, b - c
        self._widths = [float(np.ptp(each.interval())) for each in (first, second)]
        self._first_is_wider = self._widths[0] >= self._widths[1]

    @cached_property
    def _nodes(self) -> tuple[Floats, Floats]:
        nodes, weights = (self.second if self._first_is_wider else self.first).points()
        return nodes[weights > 0], np.log(weights[weights > 0])

    def _wider_at(self, x: Floats) -> tuple[Marginal, Floats]:
        """The wider one, and its value at each node if the difference is x: (x, node)."""
        nodes = self._nodes[0]
        if self._first_is_wider:
            return self.first, nodes + x[:, None]
        return self.second, nodes - x[:, None]

    def log_tail(self, x: Floats, upper: Bools) -> Floats:
        (wider, values), above = self._wider_at(x), upper == self._first_is_wider
        tails = np.empty_like(values)
        tails[above] = wider.log_prob_above(values[above])
        tails[~above] = wider.log_prob_below(values[~above])
        return log_sum_exp(tails + self._nodes[1])

    def log_density(self, x: Floats) -> Floats:
        wider, values = self._wider_at(x)
        return np.log(wider.pdf(values) @ np.exp(self._nodes[1]))

    def rough_quantiles(self, p: Floats) -> tuple[Floats, float]:
        spread = math.hypot(*self._widths)
        centre = self.first.median - self.second.median
        return (centre + spread * (p - 0.5)).clip(*self.support), spread / 4

    def points(self) -> tuple[Floats, Floats]:
        (a, first), (b, second) = Marginal.points(self.first), Marginal.points(self.second)
        return np.subtract.outer(a, b).ravel(), np.outer(first, second).ravel()


def _forest(found: Synthesis, groups: Sequence[_Subgroup], compared: Table) -> Forest:
    """Each study is shrunk towards its own subgroup, whose diamond is then their average."""
    level, rows = found.level, []
    shrunken: list[Interval | None] = [None] * len(found.studies)
    for group in groups if found.has_spread else ():
        for row, interval in zip(group.rows, _shrunken(found, group), strict=True):
            shrunken[row] = interval
    by_row = weighted_rows(found, shrunken)
    for group in groups:
        subtotal, cells = interval_of(group.effect, level), found.studies.table_cells(group.rows)
        rows += [ForestRow(group.name, kind="heading"), *(by_row[row] for row in group.rows)]
        rows.append(ForestRow("Subtotal", subtotal, cells=cells, kind="subtotal"))
        if spread := _heterogeneity(found, group):
            rows.append(ForestRow(spread, kind="note"))
    if (others := np.flatnonzero(_unplaced(found.studies))).size:
        rows += [ForestRow("Unclassified", kind="heading"), *(by_row[row] for row in others)]
    whole = with_overall(found, rows, "true value, given the studies in its subgroup")
    differences = [
        ForestRow(
            f"{pair}: {estimate.replace('-', '−')}; P(first is higher) {_equals(chance)}.",
            kind="note",
        )
        for pair, estimate, chance in compared.rows
    ]
    if differences:
        measure = compared.columns[1].partition("\n")[0]
        measure += " (% points)" if found.measure.unit == "difference" else ""
        differences.insert(0, ForestRow(f"Between subgroups: {measure.lower()}", kind="heading"))
    rows = list(whole.chart.rows)
    rows += [ForestRow(whole.chart.footnote, kind="note")] if whole.chart.footnote else []
    chart = replace(whole.chart, name="subgroups", rows=[*rows, *differences], footnote="")
    return replace(whole, chart=chart).showing()


def _equals(chance: str) -> str:
    return chance if chance[0] in "<>" else f"= {chance}"


def _shrunken(found: Synthesis, group: _Subgroup) -> list[Interval | None]:
    if group.posterior.spread.prior == NO_HETEROGENEITY:  # a study that stands alone
        return [interval_of(group.effect, found.level)]
    return replace(found, posterior=group.posterior).study_intervals


def _heterogeneity(found: Synthesis, group: _Subgroup) -> str:
    if not (group.tau and found.tau):
        return ""
    within = typical_variance(found.studies.take(group.rows).observed(found.measure))
    i_squared = Parameter(group.tau.transform(ISquared(within)), "I²", "risk") if within else None
    return heterogeneity([replace(found.tau, marginal=group.tau), i_squared], found.level)
