"""What an analysis found, as plain data: all that the renderers read. `fit.py` joins the two."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from likelier.core.arrays import Floats
from likelier.core.errors import LikelierError, OptionError
from likelier.core.joint import Joint, UnknownParameterError
from likelier.core.marginals import Marginal
from likelier.core.measures import BETTER
from likelier.core.notes import Note
from likelier.core.priors import Prior
from likelier.core.spelling import spelled
from likelier.results.charts import Chart
from likelier.results.numbers import format_level
from likelier.results.parameter import Parameter, unrepresentable
from likelier.results.said_once import SaidOnce
from likelier.results.sections import Description, Overview, Section, Table

Record = TypeVar("Record", bound="FitRecord")


@dataclass(frozen=True)
class EvidenceBasis:
    """What two fits must share for the ratio of their evidences to mean something.

    `data` is a `fingerprint` of the observations. `vague_priors` gives, by parameter, each prior
    that is there only to be wide: the evidence falls in step with its arbitrary width.
    """

    data: str
    vague_priors: Mapping[str, str] = field(default_factory=dict)


def fingerprint(*columns: ArrayLike) -> str:
    """A digest of observations, given as columns, that does not depend on the order of rows."""
    table = np.array(columns, dtype=float).reshape(len(columns), -1) + 0.0
    return hashlib.sha256(table[:, np.lexsort(table)].tobytes()).hexdigest()


@dataclass(kw_only=True, eq=False, repr=False)
class FitRecord(ABC):
    """Named marginals, the joint posterior behind them, and what is needed to report them.

    Each analysis subclasses `Fit` to give its words (`describe`) and, if it has them, its figures
    (`main_charts`), its joint posterior (`make_joint`) and further JSON (`details`). None of
    these runs until it is wanted. `lead` names the parameter that stands for the fit in a forest
    of several fits. `for_report` makes the sections that a report holds even when not asked.
    `under` is the effect under each of the user's further priors, by name and then by measure.
    """

    analysis: str
    model: str | None = None
    method: str | None = None
    parameters: dict[str, Parameter] = field(default_factory=dict)
    priors: Mapping[str, Prior | str] = field(default_factory=dict)
    data: Mapping[str, Any] = field(default_factory=dict)
    name: str | None = None  # in an analysis file
    outcome: str | None = None
    event_is: str | None = None
    is_measurement: bool = False  # of which "good" says that higher is better
    level: float = 0.95
    lead: str | None = None
    log_evidence: float | None = None
    log_evidence_error: float | None = None
    evidence_basis: EvidenceBasis | None = None
    numerical_error: float | None = None
    seed: int | None = None
    remarks: list[Note] = field(default_factory=list)
    under: Mapping[str, Mapping[str, Marginal]] = field(default_factory=dict, init=False)
    for_report: list[Callable[[], Section]] = field(default_factory=list, init=False)
    _sections: list[Section | Callable[[], Section]] = field(default_factory=list, init=False)

    @abstractmethod
    def describe(self) -> Description: ...

    def main_charts(self) -> Sequence[Chart]:
        return ()

    def sketched_chart(self) -> Chart | None:
        """The chart to sketch in the terminal; override it where charts are costly to make."""
        return next(iter(self.main_charts()), None)

    def overview_charts(self, fits: "FitRecords[Any]") -> Sequence[Chart]:
        """For several fits of this analysis, where one forest of a `lead` would not serve."""
        return ()

    def make_joint(self) -> Joint:
        raise OptionError(f"a result of {self.analysis} has no joint posterior")

    def details(self) -> Mapping[str, Any]:
        return {}

    def add(self, section: Section | Callable[[], Section]) -> None:
        """Add a section, or a picklable way to make it when it is first shown."""
        self._sections.append(section)

    def offer(self, make: Callable[[], Section], *, asked: bool) -> None:
        """Add a section now if it was `asked` for; otherwise only a report will make it."""
        if asked:
            self.add(make())
        else:
            self.for_report.append(make)

    @property
    def sections(self) -> list[Section]:
        made = [section() if callable(section) else section for section in self._sections]
        self._sections[:] = made
        return made

    @property
    def all_notes(self) -> list[Note]:
        """The analysis's own remarks, then any on numbers that cannot be shown."""
        return [*self.remarks, *unrepresentable(self.parameters, self.level)]

    @property
    def notes(self) -> list[Note]:
        """The same, with their options spelt as they are printed."""
        return [replace(note, message=spelled(note.message)) for note in self.all_notes]

    @property
    def shown_notes(self) -> list[Note]:
        return [note for note in self.all_notes if not note.for_programs]

    @property
    def cautions(self) -> str:
        """What its row must warn of, in a table or a forest of several fits."""
        warning = (note for note in self.all_notes if note.caution or note.urgent)
        return "; ".join(dict.fromkeys(note.caution or "see warning" for note in warning))

    @cached_property
    def joint(self) -> Joint:
        return self.make_joint()

    def __getitem__(self, name: str) -> Marginal:
        if name not in self.parameters:
            raise UnknownParameterError.of(name, self.parameters)
        return self.parameters[name].marginal

    def __contains__(self, name: str) -> bool:
        return name in self.parameters

    def __iter__(self) -> Iterator[str]:
        return iter(self.parameters)

    def derive(self, function: Callable[[Mapping[str, Floats]], ArrayLike]) -> Marginal:
        """The posterior of any elementwise function of the parameters."""
        return self.joint.derive(function)

    def charts(self) -> Sequence[Chart]:
        further = [chart for section in self.sections for chart in section.charts]
        return [*self.main_charts(), *further]

    def to_dict(self) -> dict[str, Any]:
        """This fit's entry in the JSON."""
        entry: dict[str, Any] = {
            "analysis": self.analysis,
            "model": self.model,
            "method": self.method,
            "outcome": self.outcome,
            "event_is": None if self.is_measurement else self.event_is,
            **({"better": BETTER.get(self.event_is or "")} if self.is_measurement else {}),
            "level": self.level,
            "priors": self.priors,
            "data": self.data,
            "parameters": {name: p.summary(self.level) for name, p in self.parameters.items()},
            "log_evidence": self.log_evidence,
        }
        for name in ("log_evidence_error", "numerical_error", "seed"):
            if getattr(self, name) is not None:
                entry[name] = getattr(self, name)
        entry |= self.details()
        for section in self.sections:
            entry |= section.values
        entry["notes"] = [{"code": note.code, "message": note.message} for note in self.notes]
        return jsonable(entry)


@dataclass(frozen=True)
class Failure:
    """Stands in for an outcome that could not be analysed, so that the others are delivered."""

    outcome: str | None
    error: LikelierError
    name: str | None = None

    def to_dict(self) -> dict[str, Any]:
        named = {"name": self.name} if self.name else {}
        return {**named, "outcome": self.outcome, "error": spelled(self.error.message)}


class FitRecords(Generic[Record]):
    """Fits and failures in order. Index it by position, by outcome or by model."""

    def __init__(self, items: Iterable[Record | Failure]) -> None:
        self.items = tuple(items)
        self.fits = [item for item in self.items if not isinstance(item, Failure)]
        self.failures = [item for item in self.items if isinstance(item, Failure)]
        self._by_outcome = any(item.outcome is not None for item in self.items)
        # A review's outcomes each have their own model, and are still told apart by name alone.
        is_repeated = len({fit.outcome for fit in self.fits}) < len(self.fits)
        self._by_model = is_repeated and len({fit.model for fit in self.fits}) > 1

    def label(self, item: FitRecord | Failure) -> str:
        """What tells this item from the others."""
        outcome = item.outcome if self._by_outcome else None
        model = item.model if self._by_model and isinstance(item, FitRecord) else None
        return ", ".join(part for part in (item.name, outcome, model) if part) or "(unnamed)"

    @property
    def label_heading(self) -> str:
        if any(item.name for item in self.items):
            return "Analysis"
        if self._by_outcome and self._by_model:
            return "Outcome, model"
        return "Model" if self._by_model else "Outcome"

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Record | Failure]:
        return iter(self.items)

    def __getitem__(self, key: int | str) -> Record:
        """The fit; for an outcome that failed, its error is raised."""
        if isinstance(key, str):
            named = {self.label(item): item for item in self.items}
            if key not in named:
                raise UnknownParameterError.of(key, named)
            item = named[key]
        else:
            item = self.items[key]
        if isinstance(item, Failure):
            raise item.error
        return item

    def said_once(self, sentences: Callable[[Record], Iterable[str]]) -> SaidOnce:
        """What these fits say. A failure says nothing, so no sentence is then true of all."""
        return SaidOnce(
            (self.label(item), () if isinstance(item, Failure) else sentences(item))
            for item in self.items
        )

    @cached_property
    def descriptions(self) -> list[Description]:
        return [fit.describe() for fit in self.fits]

    def lead(self) -> str:
        """The answer for the first outcome, which is taken as the primary one."""
        return f"[{self.label(self.fits[0])}] {self.descriptions[0].answer}"

    def overview(self) -> Table:
        """A row for each fit."""
        rows = [(fit, x.overview) for fit, x in zip(self.fits, self.descriptions, strict=True)]
        table = self._side_by_side(rows)
        if any(cautions := [fit.cautions for fit in self.fits]):
            cells = [(*row, said) for row, said in zip(table.rows, cautions, strict=True)]
            table = replace(table, columns=(*table.columns, "Caution"), rows=cells)
        medians = "Posterior medians with equal-tailed {} credible intervals."
        said = SaidOnce(
            (self.label(fit), [medians.format(format_level(fit.level))])
            for fit in self.fits
            if fit.parameters
        )
        return table.footnoted(*map(said.attributed, said.owners))

    def section_overviews(self) -> list[Table]:
        """A table for each further question, with a row for each fit that answers it."""
        by_title: dict[str, list[tuple[FitRecord, Overview]]] = {}
        for fit in self.fits:
            for overview in (each for section in fit.sections for each in section.overviews):
                by_title.setdefault(overview.title, []).append((fit, overview))
        tables = []
        for title, rows in by_title.items():
            table = self._side_by_side([(fit, overview.cells) for fit, overview in rows])
            labels = 1 + min(overview.labels for _, overview in rows)
            tables.append(replace(table, title=title, labels=labels, footnote=self._footnote(rows)))
        return tables

    def _footnote(self, rows: Sequence[tuple[FitRecord, Overview]]) -> str:
        said = SaidOnce((self.label(fit), overview.footnotes) for fit, overview in rows)
        glossary = dict.fromkeys(term for _, overview in rows for term in overview.glossary)
        return " ".join([*glossary, *map(said.attributed, said.owners)])

    def _side_by_side(self, cells: Sequence[tuple[FitRecord, Mapping[str, str]]]) -> Table:
        offered = dict.fromkeys(column for _, row in cells for column in row)
        columns = [name for name in offered if any(row.get(name) for _, row in cells)]
        rows, previous = [], None
        for fit, row in cells:  # a fit with several rows is named in the first
            label, previous = "" if fit is previous else self.label(fit), fit
            rows.append((label, *(row.get(name, "") for name in columns)))
        return Table((self.label_heading, *columns), rows)


Recorded = FitRecord | FitRecords[Any]


def jsonable(value: Any) -> Any:
    """The same data in JSON's own types, with null for what is not finite."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, str):
        return spelled(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return jsonable(value.tolist())
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return str(value)
