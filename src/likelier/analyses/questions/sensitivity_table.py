"""An effect under several priors, as a table, in words and as JSON."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from likelier.analyses.questions.beliefs import abbreviation, patient_variance
from likelier.analyses.questions.effect import Effect, parameter_of
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.prior_charts import UnderPrior
from likelier.analyses.questions.thresholds import threshold_values
from likelier.analyses.questions.wording import Wording
from likelier.core.measures import EffectMeasure
from likelier.results.numbers import (
    format_estimate,
    format_level,
    format_number,
    format_tail,
)
from likelier.results.sections import Overview, Table

TITLE = "Sensitivity to the prior"
_OPPOSITES = {"P(benefit)": "P(harm)", "P(higher)": "P(lower)"}


@dataclass(frozen=True)
class _Tail:
    """A column of probabilities: those of one side of a value of a measure."""

    heading: str
    measure: EffectMeasure
    value: float
    above: bool
    _found: dict[UnderPrior, str] = field(default_factory=dict, init=False)

    def chance(self, row: UnderPrior) -> str:
        if row not in self._found:
            self._found[row] = self._chance(row)
        return self._found[row]

    def _chance(self, row: UnderPrior) -> str:
        measure, value = self.measure, self.value
        if value == measure.null and row.belief:  # every measure has the same sign
            measure, value = row.belief.measure, row.belief.measure.null
        if measure.key not in row.contrasts:
            return ""
        return format_tail(row.contrasts[measure.key], value, above=self.above)


def priors_in_full(own: list[UnderPrior], stock: list[UnderPrior], effect: Effect) -> str:
    """Every prior in a sentence, so that the table can be made again from a paper."""
    is_one_scale = not _other_measures(own, effect)

    def written(row: UnderPrior) -> str:
        where, prior = _stated(row, effect)
        if row.varies_tau:
            return f"{where} {prior}"
        return prior if is_one_scale else f"{prior} on the {where}"

    listed = [f"{row.name}, {written(row)}" for row in own]
    listed += [f"{row.name.lower()} {written(row)}" for row in stock]
    subject = f" on the {effect.name}" if is_one_scale else ""
    opening = f"The analysis was repeated under other priors{subject}: {'; '.join(listed)}."
    return " ".join([opening, *_origins(own, effect)])


def priors_table(rows: list[UnderPrior], effect: Effect) -> Table:
    """The same as a table, for the user's own panel, whose priors can be long."""
    cells = []
    for row in rows:
        where, prior = _stated(row, effect)
        first, *further = prior.split(" + ")
        cells += [(row.name, where, first), *(("", "", f"+ {part}") for part in further)]
    table = Table(("", "On the", "Prior"), cells, "The priors in full", labels=3)
    return table.footnoted(*_origins(rows, effect))


def panel_methods(own: list[UnderPrior], stock: list[UnderPrior], effect: Effect) -> str:
    names = "; ".join(row.name for row in (*own, *stock))
    opening = (
        f"The analysis was repeated under other priors ({names}), which are given in full with "
        "the results."
    )
    worth = (
        "A prior's worth in patients is its expected local-information ratio (Neuenschwander and "
        "others 2020)."
    )
    return " ".join([opening, *_origins(own, effect), worth])


def _stated(row: UnderPrior, effect: Effect) -> tuple[str, str]:
    """What the row's prior is on, and its text."""
    if row.varies_tau or row.belief is None:
        return "τ", str(row.tau_prior)
    return effect.name_on(row.belief.measure), row.belief.text


def _other_measures(rows: list[UnderPrior], effect: Effect) -> bool:
    return any(row.belief.measure.key != effect.measure.key for row in rows if row.belief)


def _origins(rows: list[UnderPrior], effect: Effect) -> list[str]:
    """How the priors from earlier studies were made, and how one on another measure acts."""
    sentences, first = [], dict[str, str]()
    for row in rows:
        if row.belief and (source := row.belief.source):
            if (earlier := first.setdefault(source.prediction, row.name)) != row.name:
                source = replace(source, prediction=f"the prediction behind “{earlier}”", notes=())
            sentences.append(f"“{row.name}” is {source}")
    return [*sentences, *filter(None, [effect.other_measures * _other_measures(rows, effect)])]


def kept_priors(effect: Effect) -> str:
    return f"The other priors go with {effect.refit_keeps}." if effect.refit_keeps else ""


def tails_of(scale: EffectMeasure, questions: Questions, wording: Wording) -> list[_Tail]:
    """One direction, then each threshold."""
    good, tails = wording.event_is != "bad", []
    for threshold in questions.thresholds:
        if threshold.towards:
            above = threshold.above
        else:
            above = good if wording.event_is else not threshold.value <= threshold.scale.null
        heading = threshold.heading(above=above)
        tails.append(_Tail(heading, threshold.scale, threshold.value, above))
    if not scale.has_null:
        return tails
    return [
        _Tail("P(benefit)" if wording.event_is else "P(higher)", scale, scale.null, good),
        *tails,
    ]


def _worth(row: UnderPrior, effect: Effect) -> float | None:
    if row.belief is None:
        return None
    measure = row.belief.measure
    known = effect.patient_variance if measure.key == effect.measure.key else None
    return row.belief.worth(patient_variance(measure, effect.control_risk) or known)


def _estimate(row: UnderPrior, scale: EffectMeasure, level: float) -> str:
    """On the table's scale; or if the row's model does not give that, on its own."""
    if scale.key in row.contrasts or row.belief is None:
        return format_estimate(row.contrasts[scale.key], scale.unit, level)
    own = row.belief.measure
    return f"{abbreviation(own)} {format_estimate(row.contrasts[own.key], own.unit, level)}"


def panel_table(
    rows: list[UnderPrior], tails: list[_Tail], scale: EffectMeasure, effect: Effect, level: float
) -> Table:
    if scale.has_null and len(tails) <= 2:  # with more, it would turn the page sideways
        first = tails[0]
        tails = [*tails, replace(first, heading=_OPPOSITES[first.heading], above=not first.above)]

    def prior(row: UnderPrior) -> str:
        if row.varies_tau:
            return f"τ {row.tau_prior}"
        return row.belief.words if row.belief else "on the risks"

    def patients(row: UnderPrior) -> str:
        worth = _worth(row, effect) if not row.varies_tau else None
        return "" if worth is None else "<1" if worth < 1 else f"{float(f'{worth:.3g}'):,.0f}"

    columns = {
        "": [row.name for row in rows],
        "Prior median\n(95% interval)": list(map(prior, rows)),
        "Worth\n(patients)": (worths := list(map(patients, rows))),
        f"{scale.label}\n({format_level(level)} credible interval)": [
            _estimate(row, scale, level) for row in rows
        ],
        **{tail.heading: list(map(tail.chance, rows)) for tail in tails},
    }
    shown = {heading: cells for heading, cells in columns.items() if any(cells)}
    used = {row.belief.measure for row in rows if row.belief}
    terms = sorted(
        f"{abbreviation(x)}, {x.name}{' in percentage points' * (x.unit == 'difference')}"
        for x in used
        if abbreviation(x).isupper()
    )
    notes = [
        kept_priors(effect),
        "; ".join(terms) + "." * bool(terms),
        _worth_is(effect) * any(worths),
    ]
    if not all(map(all, list(columns.values())[4:])):
        notes.append("A blank is for a measure that the row's model does not give.")
    cells = list(zip(*shown.values(), strict=True))
    return Table(tuple(shown), cells, labels=2).footnoted(*notes)


def _worth_is(effect: Effect) -> str:
    trial = "one arm" if not effect.measure.has_null else "a study like these"
    if patient_variance(effect.measure, effect.control_risk):
        risk = format_number(effect.control_risk or 0.0, "risk")
        trial = f"a trial with equal arms and a risk of {risk}"
    return f"A prior's worth is the size of {trial} that would hold as much information."


def panel_overviews(
    rows: list[UnderPrior],
    tails: list[_Tail],
    footnotes: list[str],
    scale: EffectMeasure,
    level: float,
) -> list[Overview]:
    """Among several fits, each probability is a table with a column for each prior."""
    tables = {" ".join(tail.heading.split()): tail.chance for tail in tails}
    first, *others = (
        Overview(f"{TITLE}: {title}", {row.name.replace(" ", "\n"): cell(row) for row in rows})
        for title, cell in (
            tables or {scale.name: partial(_estimate, scale=scale, level=level)}
        ).items()
    )
    return [replace(first, footnotes=list(filter(None, footnotes))), *others]


def row_values(
    row: UnderPrior, scale: EffectMeasure, effect: Effect, questions: Questions
) -> dict[str, Any]:
    belief, is_own = row.belief, row.name in questions.under
    values: dict[str, Any] = {
        "name": row.name if is_own else row.name.lower(),
        "prior": belief and belief.prior,
        "prior_tau": row.tau_prior,
    }
    if belief:
        expects = belief.expects and dict(
            zip(("lower", "median", "upper"), belief.expects, strict=True)
        )
        values |= {"prior_on": belief.measure.key, "prior_expects": expects}
        values["prior_patients"] = _worth(row, effect)
        if belief.source:
            values["prior_source"] = str(belief.source)
        if belief.measure.key != effect.measure.key:
            values["prior"] = f"{belief.measure.key}:{belief.prior}"
    for measure in (scale, belief.measure if belief else scale):
        if measure.key in row.contrasts and measure.parameter not in values:
            parameter = parameter_of(measure, row.contrasts[measure.key])
            values[measure.parameter] = parameter.summary(questions.level)
    values["thresholds"] = [
        threshold_values(row.contrasts[threshold.scale.key], threshold)
        for threshold in questions.thresholds
        if threshold.scale.key in row.contrasts
    ]
    return values
