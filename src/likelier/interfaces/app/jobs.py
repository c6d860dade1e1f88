"""What a worker can be asked to do. A job's files are in the current folder, by their own names."""

import base64
import io
import json
import warnings
import zipfile
from collections.abc import Callable, Mapping
from contextlib import chdir
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from likelier.analyses.batch.reader import AnalysisFile
from likelier.analyses.prior_preview import preview
from likelier.analyses.registry import Analysis, analyses
from likelier.core.errors import LikelierError, OptionError
from likelier.core.options import conditions
from likelier.core.requests import Request
from likelier.core.spelling import mention, spelled
from likelier.data.examples import shipped_examples
from likelier.data.formats.archives import Archive
from likelier.data.options import FileOptions
from likelier.data.reading import TableReader
from likelier.data.reviews.selection import is_review
from likelier.data.text import read_bytes, read_text
from likelier.interfaces.app.catalogue import as_label, as_typed, is_look, offered
from likelier.interfaces.app.view import View, problem
from likelier.interfaces.cli.commands import command_line
from likelier.results import analysis_file
from likelier.results.figure_options import has_idle_dpi
from likelier.results.outputs import check_outputs
from likelier.results.result import Result
from likelier.results.terminal import printable

Job = Mapping[str, Any]
Send = Callable[..., None]

ROWS_SHOWN, COLUMNS_SHOWN, MOST_LEVELS = 300, 60, 20
MOST_EDITED_BYTES = 2_000_000
# The options of figures apply only where figures are saved.
_DRAWN = {"plot": "figure.png", "report": "report.docx"}
_DEFINING = ("analysis", "values", "files", "digests")  # of a job, all that its answer depends on


def perform(job: Job, send: Send) -> None:
    _JOBS[job["do"]](job, send)


def complain(job: Job, error: LikelierError, send: Send) -> None:
    send("problem", **problem(analyses().get(job.get("analysis", "")), error))


def warm_up() -> None:
    """Import, and draw once, so that the first answer is as quick as the rest."""
    for analysis in analyses().values():
        import_module(f"{analysis.package}.api")
    job = {"analysis": "meta", "values": {"data": "lidocaine.csv"}}
    with chdir(shipped_examples()):
        _run(job, lambda *event, **details: None)


@dataclass(frozen=True)
class _Finished:
    result: Result
    written: dict[str, bytes]  # by an analysis file or a script, which name their own outputs


@lru_cache(maxsize=2)
def _finished(command: str, values: str, files: str) -> _Finished:
    """Kept for a download, or a change to the figures. `files` only tells jobs apart."""
    analysis, before = analyses()[command], _files_here()
    result = analysis.run(analysis.request(**json.loads(values)), lambda result: None)
    return _Finished(result, _contents(_files_here() - before))


def _analysed(job: Job) -> tuple[Analysis, Request, _Finished]:
    analysis, values = analyses()[job["analysis"]], job["values"]
    options, declared = offered(analysis), analysis.request.declared
    for name in values.keys() - options.keys():
        raise OptionError(f"The app does not take {mention(name)}.")
    looks = {name for name in values if is_look(options[name])}
    drawn = {name: file for name, file in _DRAWN.items() if looks and name in declared}
    request = analysis.request(**values, **drawn)
    check_outputs(request)
    rest = {name: value for name, value in values.items() if name not in looks}
    finished = _finished(analysis.command, json.dumps(rest), json.dumps(job.get("files")))
    finished.result.command = command_line(request)
    return analysis, request, finished


def _viewed(job: Job) -> tuple[Request, _Finished, View]:
    return _last_viewed(json.dumps({key: job[key] for key in _DEFINING if key in job}))


@lru_cache(maxsize=1)
def _last_viewed(text: str) -> tuple[Request, _Finished, View]:
    """Kept for the figures that are drawn later."""
    job = json.loads(text)
    analysis, request, finished = _analysed(job)
    digests = job.get("digests", {})
    changed = [
        f"{path} has changed since this analysis was saved, so the results may differ from those "
        "reported then."
        for path in analysis_file.input_files(request)
        if str(path) in digests and digests[str(path)] != analysis_file.digest(path)
    ]
    return request, finished, View(analysis, request, finished.result, changed)


def _run(job: Job, send: Send) -> None:
    analysis = analyses()[job["analysis"]]
    send("idle", reasons=_idle(analysis, job["values"]))
    if job.get("unready"):
        return
    request, finished, view = _viewed(job)
    send(
        "answer",
        **view.answer(),
        command=finished.result.command,
        python=f"import likelier as lk\n\nprint({request.python(analysis.function)})",
        written=list(finished.written),
    )
    _draw({**job, "indices": range(view.charts_in_sight)}, send)


def _draw(job: Job, send: Send) -> None:
    *_, view = _viewed(job)
    for index in job["indices"]:
        send("figure", index=index, html=view.figure(index))


def _idle(analysis: Analysis, values: Mapping[str, Any]) -> dict[str, str]:
    """The options that the others leave nothing to do, and why."""
    options = offered(analysis)
    implied = {options[name].implies: True for name in values if name in options}
    so_far = analysis.request.of({**values, **implied, **_DRAWN})
    reasons = {}
    for name in (name for name in options if not so_far.applies(name)):
        clashes = list(filter(so_far.holds, options[name].excludes))
        reason = "Not" if clashes else "Only", conditions(clashes or options[name].needs)
        reasons[name] = spelled(
            "{} with {}.".format(*reason), lambda *x: f"“{as_label(analysis, *x)}”"
        )
    return reasons


def _save(job: Job, send: Send) -> None:
    """One of the analysis's outputs, or of the figures and tables in view, or its own files."""
    request, finished, view = _viewed(job)
    what, suffix, before = job["what"], job.get("suffix", ""), _files_here()
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", UserWarning)
        if what in ("figure", "one-table"):
            view.save(what, job["index"], suffix)
        elif what not in ("written", "inputs"):
            _write_output(request, finished.result, what, suffix, before)
    for warning in (each for each in warned if each.category is UserWarning):
        send("notice", text=str(warning.message))
    files = finished.written if what == "written" else _contents(_files_here() - before)
    if job.get("withData"):
        files = files | _contents({Path(each["name"]) for each in job["files"]})
    if len(files) > 1:
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        files = {f"{PurePath(next(iter(files))).stem}.zip": packed.getvalue()}
    _send_files(files, send)


def _write_output(
    request: Request, result: Result, name: str, suffix: str, taken: set[Path]
) -> None:
    if not request.declaration(name).saving:
        raise OptionError(f"{mention(name)} is not an output.")
    stem = f"{request.name}-{name.removeprefix('save_')}"
    while Path(stem + suffix) in taken:
        stem += "-new"
    # An analysis file keeps the other outputs, since the options of figures need them.
    others = {} if name == "save_analysis" else dict.fromkeys(_DRAWN.keys() & request.stated.keys())
    asked = request.replace(**(others | {name: stem + suffix}))
    if has_idle_dpi(asked):
        asked = asked.replace(dpi=None)
    check_outputs(asked)
    asked.declared[name].saving.write(result, asked)  # type: ignore[union-attr]


def _table(job: Job, send: Send) -> None:
    """A file's cells as they were read: the first rows, and any others that are `wanted`."""
    table = TableReader.of(FileOptions(**job["values"])).read(job["name"])
    wanted = np.isin(table.rows, job.get("wanted", [])[:ROWS_SHOWN])
    shown = table.take(wanted | (np.arange(len(table)) < ROWS_SHOWN))
    columns = [
        {
            "name": name,
            "isNumeric": column.is_numeric,
            "levels": sorted(filter(None, set(column.texts)))
            if len(column.distinct[0]) <= MOST_LEVELS
            else [],
            "cells": list(map(printable, shown[name].labels())) if at < COLUMNS_SHOWN else None,
        }
        for at, (name, column) in enumerate(table.columns.items())
    ]
    # A copy of the cells would lose a review's settings, and the order or labels of any levels.
    has_more = is_review(table) or any(
        x.categorical or x.value_labels for x in table.columns.values()
    )
    send("table", isPlain=not has_more, size=len(table), rows=shown.rows.tolist(), columns=columns)


def _text(job: Job, send: Send) -> None:
    send("text", text=read_text(job["name"], MOST_EDITED_BYTES))


def _prior(job: Job, send: Send) -> None:
    if found := preview(job["option"], job["text"], job.get("measure")):
        send("prior", **found._asdict())


def _unpack(job: Job, send: Send) -> None:
    archive = Archive(read_bytes(job["name"]), job["name"])
    _send_files({PurePath(name).name: archive.read(name) for name in archive.names}, send)


def _open(job: Job, send: Send) -> None:
    """An analysis file as a form's values. One of several analyses stays a file, for `batch`."""
    file = AnalysisFile(Path(job["name"]), by_names_alone=True)
    if len(file.entries) > 1:
        return send("opened", analysis="batch", values={"file": job["name"]}, digests={})
    if isinstance(request := file.entries[0].request, LikelierError):
        raise request
    analysis, digests = analyses()[request.name], file.digests.items()
    return send(
        "opened",
        analysis=request.name,
        values=as_typed(analysis, request.stated),
        digests={PurePath(name).name: digest for name, digest in digests},
    )


def _files_here() -> set[Path]:
    return set(filter(Path.is_file, Path().rglob("*")))


def _contents(paths: set[Path]) -> dict[str, bytes]:
    return {path.as_posix(): read_bytes(path) for path in sorted(paths, key=lambda p: (p.stem, p))}


def _send_files(files: Mapping[str, bytes], send: Send) -> None:
    for name, content in files.items():
        send("file", name=name, content=base64.b64encode(content).decode())


_JOBS = {
    "run": _run,
    "draw": _draw,
    "save": _save,
    "table": _table,
    "text": _text,
    "prior": _prior,
    "unpack": _unpack,
    "open": _open,
}
