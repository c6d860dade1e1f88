"""A trial's subgroups as tables and forests: each level's effect, as observed and shrunken."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import special

from likelier.analyses.logistic.crude import INDENT
from likelier.analyses.logistic.fit import LogisticFit
from likelier.analyses.logistic.options import LogisticRequest
from likelier.analyses.logistic.parameters import UNBOUNDED, RegressionParameters
from likelier.analyses.logistic.priors import proper_spread
from likelier.analyses.logistic.subgroups import ShrunkenEffects, arm_signs, divisions_of
from likelier.analyses.questions.effect import parameter_of
from likelier.analyses.questions.prior_conflict import prior_conflict
from likelier.analyses.questions.wording import Wording
from likelier.core.arrays import Bools, Floats
from likelier.core.errors import OptionError
from likelier.core.marginals import Marginal
from likelier.core.measures import RISK_DIFFERENCE, RiskContrast
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.transforms import EXP
from likelier.data.studies import TwoArms
from likelier.data.table import DataTable
from likelier.inference.mixed import UnknownSd
from likelier.results.charts import Axis, Forest, ForestRow, Interval
from likelier.results.numbers import (
    format_from_log,
    format_interval,
    format_level,
    format_log_probability,
    format_number,
)
from likelier.results.parameter import Parameter
from likelier.results.sections import Section, Table


def add_subgroups(fit: LogisticFit, table: DataTable, request: LogisticRequest) -> None:
    """`table` is as it was read, before any gaps were filled."""
    reported, arms = fit.reported, fit.reported.treatment
    if not (request.subgroup and arms):
        return
    if len(fit.model_priors.components(reported.regression.fixed)) > 1:
        raise OptionError(
            f"{mention('subgroup')} takes no mixture in {mention('prior_slope')}. Give the "
            f"mixture in {mention('under')}, or analyse the subgroups without it."
        )
    prior = proper_spread(request.prior_subgroup, "prior_subgroup")
    models = [
        ShrunkenEffects(reported, arms, division, fit.model_priors, UnknownSd(prior), fit.settings)
        for division in divisions_of(request.subgroup, table, reported.regression, arms)
    ]
    results = SubgroupResults(reported, models, fit.wording, fit.level)
    fit.add(results.section())
    fit.parameters = fit.parameters | results.parameters
    fit.priors = {**fit.priors, "subgroup": str(prior)}
    fit.remarks += results.notes(is_default_prior=not request.has("prior_subgroup"))


class _Line(NamedTuple):
    """Some patients, with the posterior of the ratio and of the difference among them."""

    label: str
    counts: TwoArms | None
    effects: dict[RiskContrast, Marginal]
    kind: Literal["item", "prediction", "summary"] = "item"


@dataclass(frozen=True)
class SubgroupResults:
    reported: RegressionParameters
    models: Sequence[ShrunkenEffects]
    wording: Wording
    level: float

    @property
    def parameters(self) -> dict[str, Parameter]:
        parameters = {}
        for model, lines in zip(self.models, self._lines, strict=True):
            name = model.division.name
            for line in lines:
                for measure, marginal in line.effects.items():
                    key = f"[{name}: {line.label}]" if line.counts else f"_new[{name}]"
                    label = f"{measure.label}, {name}: {line.label}"
                    parameters[measure.parameter + key] = parameter_of(measure, marginal, label)
            parameters[f"tau[{name}]"] = self._tau(model)
        return parameters

    def notes(self, *, is_default_prior: bool) -> list[Note]:
        notes = [note for model in self.models for note in model.draws.notes]
        for model in self.models if is_default_prior else ():
            subject, tau = f"τ for {model.division.name}", self._tau(model).marginal
            notes += prior_conflict(subject, "prior_subgroup", model.scale.prior, tau)
        return notes

    def section(self) -> Section:
        ratio, prior = self.reported.measure, self.models[0].scale.prior
        methods = (
            "Each subgroup variable had a model of its own: the main model, a main effect of the "
            f"variable, and for each level a departure from the log {ratio.name}. The departures "
            f"were normal round 0 with sd τ, which had the prior {prior} (one-way shrinkage; Jones "
            "and others 2011). Risk differences were averaged over each level's patients. The "
            "probability of an interaction is that of this model against the one with no "
            "departures, from their marginal likelihoods and even prior odds. "
            f"{self._computed()}"
        )
        return Section(
            title="Subgroups",
            content=[
                self._table(ratio),
                self._table(RISK_DIFFERENCE),
                self._interactions(),
                self._contrasts(),
            ],
            charts=[self._forest(ratio), self._forest(RISK_DIFFERENCE)],
            values={"subgroups": list(map(self._values, self.models, self._lines))},
            methods=methods,
        )

    def _computed(self) -> str:
        if len(self.models) == 1:
            return f"The posterior was computed by {self.models[0].draws.computed}."
        ways = ("Markov chains" if x.draws.chains else "importance sampling" for x in self.models)
        fewest = min(
            self._tau(model).marginal.diagnostics["ess_bulk"] or 0 for model in self.models
        )
        return (
            f"These posteriors were computed by {' or '.join(dict.fromkeys(ways))}, with at "
            f"least {fewest:,.0f} effective draws of each τ."
        )

    @cached_property
    def _lines(self) -> list[list[_Line]]:
        return [self._lines_of(model) for model in self.models]

    def _lines_of(self, model: ShrunkenEffects) -> list[_Line]:
        def effects(level: int) -> dict[RiskContrast, Marginal]:
            # A new level's tails are too long for a sample to give its mean.
            moments = UNBOUNDED if level < 0 else None
            ratio = model.draws.marginal(model.log_ratios[level]).transform(EXP, moments)
            difference = model.draws.marginal(model.risk_difference(level), bounds=(-1, 1))
            return {self.reported.measure: ratio, RISK_DIFFERENCE: difference}

        division = model.division
        lines = [
            _Line(label, self._counts(division.codes == k), effects(k))
            for k, label in enumerate(division.levels)
        ]
        if division.brackets:
            lines.append(_Line(f"A new {division.name}", None, effects(-1), "prediction"))
        return lines

    @cached_property
    def _overall(self) -> _Line:
        reported, ratio = self.reported, self.reported.treatment_ratio
        assert ratio is not None
        effects = {
            reported.measure: ratio,
            RISK_DIFFERENCE: reported.risks["risk_difference"].marginal,
        }
        return _Line("All patients", self._counts(self._signs != 0), effects, "summary")

    @cached_property
    def _signs(self) -> Floats:
        return arm_signs(self.reported.regression, self.models[0].arms)

    def _counts(self, chosen: Bools) -> TwoArms:
        data = self.reported.regression.observations
        a, n1, c, n0 = (
            np.array([round(counts @ (chosen & (self._signs == sign)))])
            for sign in (1, -1)
            for counts in (data.cases, data.subjects)
        )
        return TwoArms(
            labels=("",), events_treatment=a, n_treatment=n1, events_control=c, n_control=n0
        )

    def _observed(self, line: _Line, measure: RiskContrast) -> Interval | None:
        if line.counts is None:
            return None
        (found,) = line.counts.confidence_intervals(measure, special.ndtri((1 + self.level) / 2))
        if measure.is_linear:
            found = found.clip(-1, 1)
        return None if np.isnan(found[0]) else Interval(*found.tolist())

    def _chance(self, line: _Line) -> dict[str, str]:
        return self.wording.overview(line.effects[self.reported.measure], 1.0)

    def _tau(self, model: ShrunkenEffects) -> Parameter:
        marginal = model.draws.marginal(model.tau, bounds=(0, math.inf))
        return Parameter(marginal, f"τ, {model.division.name}", "ratio")

    def _against_rest(self, model: ShrunkenEffects) -> dict[str, Parameter]:
        """Each known level's ratio over the mean of the others', which their sizes weight."""
        levels = model.division.known
        sizes = np.bincount(model.division.codes, self.reported.regression.observations.subjects)
        sizes, departures = sizes[: len(levels)], model.departures[: len(levels)]
        others = (sizes @ departures - sizes[:, None] * departures) / (sizes.sum() - sizes[:, None])
        labels = [f"{level} vs the rest" for level in levels]
        if len(levels) == 2:
            labels = [f"{levels[0]} vs {levels[1]}"]
        return {
            label: Parameter(
                model.draws.marginal(gap).transform(EXP),
                f"{model.division.name}: {label}",
                "ratio",
                1.0,
            )
            for label, gap in zip(labels, departures - others, strict=False)
        }

    def _footnote(self, measure: RiskContrast) -> str:
        said = [
            f"Observed: from the counts alone, with {format_level(self.level)} confidence "
            "intervals. Shrunken: from that subgroup's model, with credible intervals. All "
            "patients: from the main model."
        ]
        counts = [line.counts for lines in self._lines for line in lines if line.counts]
        if any((x.cells == 0).any() and x.observed(measure).exists.all() for x in counts):
            said.append("Where a count is 0, observed intervals add 0.5 to each cell.")
        for name in (model.division.name for model in self.models if model.division.brackets):
            said.append(
                f"A new {name} is one that was not in the trial, with patients like the trial's; "
                "every other line is about those that were studied."
            )
        return " ".join(said)

    def _table(self, measure: RiskContrast) -> Table:
        def cells(line: _Line, indent: str = INDENT) -> tuple[str, ...]:
            observed = ""
            if found := self._observed(line, measure):
                centre = format_number(found.centre, measure.unit, found.upper - found.lower)
                observed = f"{centre} ({format_interval(found.lower, found.upper, measure.unit)})"
            both = observed, parameter_of(measure, line.effects[measure]).text(self.level)
            if measure.is_linear:
                return indent + line.label, *both
            counts = line.counts.table_cells(0) if line.counts else ("", "")
            return indent + line.label, *counts, *both, *self._chance(line).values()

        level = format_level(self.level)
        columns: tuple[str, ...] = (f"Observed\n({level} CI)", f"Shrunken\n({level} CrI)")
        if not measure.is_linear:
            columns = (*TwoArms.headings, *columns, *self._chance(self._overall))
        rows: list[tuple[str, ...]] = []
        for model, lines in zip(self.models, self._lines, strict=True):
            rows += [(model.division.name, *[""] * len(columns)), *map(cells, lines)]
        rows.append(cells(self._overall, ""))
        title = f"{measure.label} in each subgroup"
        return Table(("", *columns), rows, title, footnote=self._footnote(measure))

    def _interactions(self) -> Table:
        rows = [
            (
                model.division.name,
                _probability(model),
                format_from_log(model.log_bayes_factor, 2),
                self._tau(model).text(self.level),
            )
            for model in self.models
        ]
        footnote = (
            f"P(interaction) is the probability that the levels' {self.reported.measure.name}s "
            "differ at all. It starts from 50%, and stays near there if the trial is too small to "
            "tell. τ is the sd of their logarithms, if they do."
        )
        columns = ("", "P(interaction)", "Bayes factor", "τ")
        return Table(columns, rows, "Interactions", footnote=footnote)

    def _contrasts(self) -> Table:
        event_is = self.wording.event_is
        rows = [
            (each.label, each.text(self.level), each.tail_text(above=event_is != "bad"))
            for model in self.models
            for each in self._against_rest(model).values()
        ]
        greater = "P(first has more\nrelative benefit)" if event_is else "P(first is\nhigher)"
        columns = ("", f"Ratio of shrunken\n{self.reported.measure.name}s", greater)
        return Table(columns, rows, "One level against the others")

    def _forest(self, measure: RiskContrast) -> Forest:
        def row(line: _Line) -> ForestRow:
            lower, median, upper = line.effects[measure].estimate(self.level)
            return ForestRow(
                line.label,
                Interval(median, lower, upper),
                self._observed(line, measure),
                line.counts.table_cells(0) if line.counts else (),
                tuple(self._chance(line).values()),
                line.kind,
                line.counts.participants if line.counts and line.kind == "item" else None,
            )

        rows = []
        for model, lines in zip(self.models, self._lines, strict=True):
            rows += [ForestRow(model.division.name, kind="heading"), *map(row, lines)]
            rows.append(ForestRow(f"P(interaction): {_probability(model)}", kind="note"))
        level = format_level(self.level)
        return Forest(
            name="subgroup-differences" if measure.is_linear else "subgroups",
            title=f"{measure.name.capitalize()}s in subgroups",
            caption="The treatment's effect in each subgroup, as observed (hollow) and shrunken.",
            footnote=self._footnote(measure),
            rows=[*rows, row(self._overall)],
            axis=Axis.of(measure.label, measure.unit),
            null=measure.null,
            sides=self.wording.sides,
            columns=TwoArms.headings,
            columns_after=tuple(self._chance(self._overall)),
            estimate_heading=f"Shrunken\n({level} CrI)",
            observed_heading=f"Observed\n({level} CI)",
        )

    def _values(self, model: ShrunkenEffects, lines: list[_Line]) -> dict[str, Any]:
        def entry(line: _Line) -> dict[str, Any]:
            values: dict[str, Any] = {"level": line.label}
            for measure, marginal in line.effects.items():
                observed = self._observed(line, measure)
                values[measure.parameter] = parameter_of(measure, marginal).summary(self.level)
                values[f"observed_{measure.parameter}"] = observed and observed._asdict()
            return {**values, **(line.counts.totals if line.counts else {})}

        return {
            "subgroup": model.division.name,
            "levels": [entry(line) for line in lines if line.counts],
            "new": next((entry(line) for line in lines if not line.counts), None),
            "tau": self._tau(model).summary(self.level),
            "p_interaction": float(special.expit(model.log_bayes_factor)),
            "log_bayes_factor": model.log_bayes_factor,
            "contrasts": {k: x.summary(self.level) for k, x in self._against_rest(model).items()},
            "computation": {"method": model.draws.method, **model.draws.details},
        }


def _probability(model: ShrunkenEffects) -> str:
    """Of an interaction. Its Monte Carlo error leaves no decimals, unless it is near an end."""
    chance = special.expit(model.log_bayes_factor)
    if 0.01 < chance < 0.99:
        return f"{chance:.0%}"
    return format_log_probability(special.log_expit(model.log_bayes_factor))
