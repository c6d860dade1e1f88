"""`batch`: run an analysis file, into one report and one JSON."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from likelier.analyses.batch.options import BatchRequest
from likelier.analyses.batch.reader import AnalysisFile, Entry
from likelier.analyses.options import WorkerOptions
from likelier.analyses.registry import analyses
from likelier.analyses.running import analysis
from likelier.core.errors import Interrupted, LikelierError, OptionError
from likelier.core.notes import Note
from likelier.core.options import Options
from likelier.core.requests import Request
from likelier.core.spelling import as_key, mention, spelled
from likelier.core.values import expanded
from likelier.core.version import __version__
from likelier.results import analysis_file
from likelier.results.adjustments import Adjuster
from likelier.results.charts import Chart
from likelier.results.files import write_text
from likelier.results.fit import Fit, Fits, Reportable
from likelier.results.outputs import DocumentOptions, check_outputs, write_outputs
from likelier.results.records import Failure
from likelier.results.report.contents import Article, Page, Part, joined_contents
from likelier.results.result import DEFAULT_WIDTH, Result
from likelier.results.sections import Table
from likelier.results.terminal import paragraph, table

Named = tuple[str | None, Result | Failure]


class Batch(Fits):
    """Every fit of an analysis file. `results` holds each analysis's whole result, by its name."""

    def __init__(self, title: str, parts: Sequence[Named], warnings: Sequence[Note]) -> None:
        self.title, self._parts, self.warnings = title, parts, warnings
        self.results = {name or title: part for name, part in parts if isinstance(part, Result)}
        super().__init__(item for name, part in parts for item in _items(name, part))

    def __getitem__(self, key: int | str) -> Any:
        """An analysis by its name, or one fit by its position or its row in the overview."""
        return self.results[key] if key in self.results else super().__getitem__(key)

    def entries(self) -> list[dict[str, Any]]:
        return [
            ({"name": name} if name else {}) | entry
            for name, part in self._parts
            for entry in (part.entries() if isinstance(part, Result) else [part.to_dict()])
        ]

    def _unmade_entries(self) -> Sequence[Any]:
        return self.entries()

    def beside_entries(self) -> dict[str, Any]:
        notes = [{"code": note.code, "message": spelled(note.message)} for note in self.warnings]
        return {"notes": notes} if notes else {}

    def text(self, width: int = DEFAULT_WIDTH) -> str:
        blocks = [paragraph(warning, width, "WARNING: ") for warning in self._warnings()]
        for name, result in self.results.items():
            if len(self._parts) > 1:
                blocks.append(paragraph(name, width, "== "))
            blocks.append([result.text(width)])
        blocks += [table(each, width) for each in self._overviews()]
        return "\n\n".join(map("\n".join, blocks))

    def tables(self) -> list[Table]:
        tables = self._overviews()
        for name, result in self.results.items():
            with suppress(OptionError):  # some results have no table
                own = result.tables() if isinstance(result, Reportable) else []
                tables += [replace(each, title=f"{name}. {each.title}") for each in own]
        if not tables:
            raise OptionError(f"these results have no table; leave out {mention('table')}")
        return [
            tables[0].footnoted(*(f"WARNING: {each}" for each in self._warnings())),
            *tables[1:],
        ]

    def page(self) -> Page:
        made = {
            name: each.page_for(each.request or Options()) for name, each in self.results.items()
        }
        if len(made) == len(self._parts):  # or one that failed may have had a use for the rest
            Adjuster.refuse_idle([adjuster for _, adjuster in made.values()])
        pages = [(name, page) for name, (page, _) in made.items()]
        if len(self._parts) == len(self.results) == 1:
            page = pages[0][1]
            main = replace(page.main, warnings=[*self._warnings(), *page.main.warnings])
            return replace(page, main=main, command=self.command)
        overviews = Part("", self._overviews())
        opening = Article(title=self.title, warnings=self._warnings(), parts=[overviews])
        return joined_contents(opening, pages, self.command)

    def charts(self) -> Sequence[Chart]:
        return [chart for group in self._by_command().values() for chart in group.charts()]

    def _warnings(self) -> list[str]:
        lost = (part for _, part in self._parts if isinstance(part, Failure))
        failures = [f"{each.name or 'The analysis'} failed: {each.error.message}" for each in lost]
        # A lone analysis says itself what is wrong with its data.
        said = self.fits[0].remarks if self.fits and len(self._parts) == 1 else []
        return [*(note.message for note in self.warnings if note not in said), *failures]

    def _by_command(self) -> dict[str, Fits]:
        """Fits that can share a table, where there are several."""
        groups: dict[str, list[Fit]] = {}
        for fit in self.fits if len(self._parts) > 1 else ():
            if fit.describe().overview:
                groups.setdefault(fit.analysis, []).append(fit)
        return {command: Fits(fits) for command, fits in groups.items() if len(fits) > 1}

    def _overviews(self) -> list[Table]:
        return [
            table
            for each in self._by_command().values()
            for table in (replace(each.overview(), title="Overview"), *each.section_overviews())
        ]


def _items(name: str | None, part: Result | Failure) -> Iterator[Fit | Failure]:
    """Its fits and failures, as copies that carry the analysis's name."""
    for item in part.items if isinstance(part, Fits) else [part]:
        if isinstance(item, Failure):
            yield replace(item, name=name)
        elif isinstance(item, Fit):
            named = copy(item)
            named.name = name
            yield named


@analysis(BatchRequest)
def batch(request: BatchRequest) -> Batch:
    """Run every analysis in an analysis file, and write each one's outputs.

    An analysis that fails becomes a `Failure`, and costs no other. `report` and `table` save the
    whole, in place of those that the file names.
    """
    if not isinstance(request.file, str | Path):
        raise OptionError("Give the name of an analysis file.")
    file = AnalysisFile(expanded(request.file), request.write_anywhere, request.report)
    whole = request.part(DocumentOptions).stated
    from_file = file.outputs.replace(**dict.fromkeys(whole))
    requests = [each.request for each in file.entries if isinstance(each.request, Request)]
    # No analysis may write over what another reads or writes.
    check = partial(check_outputs, further_inputs=[file.path, *file.files_named()], taken={})
    check(from_file.replace(**whole))
    if request.record_data:
        _record(file, requests)
    changes = {} if request.record_data else dict(_changes(file, requests))
    notes = list(changes.values())

    command = f'likelier batch "{file.path.name}"'
    parts: list[Named] = []
    try:
        for entry in file.entries:
            found = _run(
                entry, request.part(WorkerOptions), check, partial(_mark, command, changes)
            )
            parts += [(entry.name, part) for part in found]
    except KeyboardInterrupt:
        if not parts:
            raise
        message = f"Interrupted: only the analyses before {entry.name} were run."
        notes.append(Note("interrupted", message, urgent=True))
        raise Interrupted(Batch(file.title, parts, notes)) from None
    result = Batch(file.title, parts, notes)
    result.command = command
    try:
        write_outputs(from_file, result)
    except LikelierError as error:
        return Batch(file.title, [*parts, ("Saving", Failure(None, error, "Saving"))], notes)
    return result


def _run(
    entry: Entry,
    workers: WorkerOptions,
    check: Callable[[Request], None],
    mark: Callable[[Result], None],
) -> list[Result | Failure]:
    """Its result, or its failure; or both, where only an output failed."""
    if isinstance(asked := entry.request, LikelierError):
        return [Failure(None, asked, entry.name)]
    if isinstance(asked, WorkerOptions):
        asked = asked.replace(**workers.stated)
    try:
        check(asked)
        return [analyses()[asked.name].run(asked, mark)]
    except LikelierError as error:
        error.message = f"{entry.where}: {spelled(error.message, as_key)}"
        kept = [] if error.result is None else [error.result]
        return [*kept, Failure(None, error.with_traceback(None), entry.name)]


def _mark(command: str, changes: Mapping[Path, Note], result: Result) -> None:
    """Before an analysis writes its own files, which must carry any warning about its data."""
    result.command = command
    read = analysis_file.input_files(result.request or Options())
    changed = [changes[path] for path in map(Path.resolve, read) if path in changes]
    for fit in result.fits if isinstance(result, Fits) else [result]:
        if isinstance(fit, Fit):
            fit.remarks += changed


def _data_files(file: AnalysisFile, requests: Sequence[Request]) -> dict[str, Path]:
    """Each file of data, by its name as seen from the analysis file."""
    folder = file.path.resolve().parent
    paths = (path for each in requests for path in analysis_file.input_files(each))
    return {analysis_file.relative(path, folder): path for path in paths}


def _changes(file: AnalysisFile, requests: Sequence[Request]) -> Iterator[tuple[Path, Note]]:
    for name, path in _data_files(file, requests).items():
        if name in file.digests and file.digests[name] != analysis_file.digest(path):
            message = (
                f"{name} has changed since this analysis was saved, so the results may differ from "
                "those reported then. If the change is intended, run it with "
                f"{mention('record_data')}."
            )
            yield path.resolve(), Note("data-changed", message, urgent=True, caution="data changed")


def _record(file: AnalysisFile, requests: Sequence[Request]) -> None:
    import tomlkit  # which keeps the user's comments and layout

    document = tomlkit.parse(file.text)
    document["likelier"] = __version__
    found = {name: analysis_file.digest(path) for name, path in _data_files(file, requests).items()}
    document.setdefault("digests", tomlkit.table()).update(found)
    write_text(file.path, tomlkit.dumps(document))
