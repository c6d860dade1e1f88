"""A finished analysis."""

import hashlib
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from likelier.core.arrays import Floats
from likelier.core.errors import OptionError
from likelier.core.joint import Joint, UnknownParameterError
from likelier.core.marginals import Marginal
from likelier.core.notes import Note
from likelier.core.priors import Prior
from likelier.core.spelling import spelled
from likelier.results.charts import Chart
from likelier.results.parameter import Parameter, unrepresentable
from likelier.results.result import DEFAULT_WIDTH, Result, jsonable
from likelier.results.sections import Description, Section
from likelier.results.text import fit_text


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
class Fit(Result):
    """Named marginals, the joint posterior behind them, and what is needed to report them.

    Each analysis subclasses it to give its words (`describe`) and, if it has them, its figures
    (`main_charts`), its joint posterior (`make_joint`) and further JSON (`details`). None of
    these runs until it is wanted. `lead` names the parameter that stands for the fit in a forest
    of several fits. `for_report` makes the sections that a report holds even when not asked.
    """

    analysis: str
    model: str | None = None
    method: str | None = None
    parameters: dict[str, Parameter] = field(default_factory=dict)
    priors: Mapping[str, Prior | str] = field(default_factory=dict)
    data: Mapping[str, Any] = field(default_factory=dict)
    outcome: str | None = None
    event_is: str | None = None
    level: float = 0.95
    lead: str | None = None
    log_evidence: float | None = None
    log_evidence_error: float | None = None
    evidence_basis: EvidenceBasis | None = None
    numerical_error: float | None = None
    seed: int | None = None
    remarks: list[Note] = field(default_factory=list)
    for_report: list[Callable[[], Section]] = field(default_factory=list, init=False)
    _sections: list[Section | Callable[[], Section]] = field(default_factory=list, init=False)

    @abstractmethod
    def describe(self) -> Description: ...

    def main_charts(self) -> Sequence[Chart]:
        return ()

    def sketched_chart(self) -> Chart | None:
        """The chart to sketch in the terminal; override it where charts are costly to make."""
        return next(iter(self.main_charts()), None)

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
    def notes(self) -> list[Note]:
        """The analysis's own remarks, then any on numbers that cannot be shown."""
        notes = [*self.remarks, *unrepresentable(self.parameters, self.level)]
        return [replace(note, message=spelled(note.message)) for note in notes]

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
            "event_is": self.event_is,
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

    def entries(self) -> list[dict[str, Any]]:
        return [self.to_dict()]

    def text(self, width: int = DEFAULT_WIDTH) -> str:
        return fit_text(self, width)

    def to_arviz(self) -> Any:
        """The joint posterior as ArviZ holds it. Needs the `arviz` extra."""
        from likelier.results.inference_data import to_arviz

        return to_arviz(self)
