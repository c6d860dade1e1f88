"""The analysis repeated: without each study, on selections of studies, and under other priors."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from likelier.analyses.accuracy.forests import forest_of_analyses, posterior_row
from likelier.analyses.accuracy.options import MOST_LEFT_OUT
from likelier.analyses.accuracy.posterior import SPREADS, Accuracy, AccuracyModel, Bivariate
from likelier.core.errors import LimitError
from likelier.core.priors import Beta, HalfNormal, OnLogOdds
from likelier.core.spelling import mention
from likelier.data.studies.diagnostic import SIDES, DiagnosticStudies
from likelier.results.charts import ForestRow
from likelier.results.numbers import format_level, format_number
from likelier.results.progress import Progress
from likelier.results.sections import Section, Table

_JEFFREYS = OnLogOdds(Beta(0.5, 0.5))


@dataclass(frozen=True)
class Summarised:
    """One analysis as a row of a table, a row of a forest and JSON, without its draws."""

    cells: Mapping[str, str]
    row: ForestRow
    values: Mapping[str, Any]
    warnings: Sequence[str] = ()

    @classmethod
    def of(cls, label: str, found: Accuracy, level: float, **values: Any) -> "Summarised":
        parameters, percent = found.parameters, format_level(level)
        cells = {"Studies": f"{len(found.studies):,}"}
        cells |= {
            f"{parameters[s].label}\n({percent} CrI)": parameters[s].text(level) for s in SIDES
        }
        for heading, name in zip(("τ of\nsens.", "τ of\nspec."), SPREADS, strict=False):
            if name in parameters:
                cells[heading] = format_number(parameters[name].marginal.median, width=1)
        row = replace(posterior_row(label, found.marginals, level), cells=[cells["Studies"]])
        summaries = {n: parameters[n].summary(level) for n in (*SIDES, *SPREADS) if n in parameters}
        warnings = [f"{label}: {note.message}" for note in found.notes if note.urgent]
        return cls(cells, row, values | {"studies": len(found.studies)} | summaries, warnings)

    def as_main(self) -> "Summarised":
        return replace(self, row=replace(self.row, kind="summary"))


def side_by_side(
    analyses: Sequence[Summarised], level: float, key: str, title: str, heading: str, methods: str
) -> Section:
    """`key` names both the figure and the list in the JSON."""
    columns = list(dict.fromkeys(column for each in analyses for column in each.cells))
    rows = [(each.row.label, *(each.cells.get(c, "") for c in columns)) for each in analyses]
    footnote = "CrI is the credible interval."
    footnote += " τ is the median sd of the log odds across studies." * ("τ" in "".join(columns))
    footnote = " ".join([footnote, *(warning for each in analyses for warning in each.warnings)])
    name = key.replace("_", "-")
    chart = forest_of_analyses([each.row for each in analyses], level, name, title, heading)
    return Section(
        title=title,
        content=[Table((heading, *columns), rows, footnote=footnote)],
        charts=[replace(chart, columns=columns[:1])],
        values={key: [each.values for each in analyses if each.values]},
        methods=methods,
    )


def leave_one_out(found: Bivariate, level: float) -> Section:
    studies, title = found.studies, "Leaving out one study"
    if len(studies) > MOST_LEFT_OUT:
        raise LimitError(f"{mention('leave_one_out')} is limited to {MOST_LEFT_OUT:,} studies.")
    analyses = []
    with Progress(title, len(studies)) as progress:
        for place, label in enumerate(studies.labels):
            rest = studies.take(np.delete(np.arange(len(studies)), place))
            if (weights := found.draws.weights_without(place)) is None:
                own = found.model.bivariate(rest)
            else:
                own = replace(found, studies=rest, draws=replace(found.draws, weights=weights))
            analyses.append(Summarised.of(label, own, level, study=label))
            progress.advance()
    analyses.append(replace(Summarised.of("All studies", found, level).as_main(), values={}))
    methods = "The analysis was repeated without each study in turn."
    return side_by_side(analyses, level, "leave_one_out", title, "Without", methods)


def selections(found: Accuracy, level: float) -> Section:
    """Each is analysed just as it would be alone."""
    analyses, subsets = [], found.studies.subsets
    for subset in subsets:
        values = {"name": subset.name, "where": subset.condition or None, "main": subset.is_main}
        if subset.is_main:
            analyses.append(Summarised.of(subset.name, found, level, **values).as_main())
        elif isinstance(subset.studies, DiagnosticStudies):
            own = found.model.fit(subset.studies)
            analyses.append(Summarised.of(subset.name, own, level, **values))
        else:
            row = ForestRow(subset.name, cells=["0"])
            analyses.append(Summarised({"Studies": "0"}, row, values | {"studies": 0}))
    conditions = "; ".join(
        each.condition or "no restriction" for each in subsets if not each.is_main
    )
    methods = f"The analysis was repeated on other selections of the data: {conditions}."
    return side_by_side(
        analyses, level, "selections", "Selections of studies", "Selection", methods
    )


def prior_sensitivity(found: Accuracy, level: float) -> Section:
    analyses = [Summarised.of("As analysed", found, level, name="as analysed").as_main()]
    changes = list(_other_priors(found))
    for name, said, model in changes:
        own = model.fit(found.studies)
        analyses.append(
            Summarised.of(f"{name}: {said}", own, level, name=name.lower(), priors=own.priors)
        )
    said = "; ".join(said for _, said, _ in changes)
    methods = f"The analysis was repeated under other priors: {said}."
    section = side_by_side(
        analyses, level, "sensitivity", "Sensitivity to the priors", "Prior", methods
    )
    return replace(section, charts=[replace(section.charts[0], name="priors")])


def _other_priors(found: Accuracy) -> Iterable[tuple[str, str, AccuracyModel]]:
    model = found.model
    yield "Jeffreys", f"both means {_JEFFREYS}", replace(model, means=(_JEFFREYS, _JEFFREYS))
    if isinstance(found, Bivariate):
        for name, scale in (("Less", 0.5), ("More", 2)):
            tau = HalfNormal(scale)
            yield f"{name} spread", f"τ {tau}", replace(model, tau=tau)
        yield "Any correlation", "lkj(1)", replace(model, concentration=1.0)
