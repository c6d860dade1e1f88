"""Cochrane data packages, as the Cochrane Library and RevMan Web give them out.

The file of data rows holds the studies of every analysis, and can be read on its own. Two more
files hold the settings and results of each analysis, and the number and results of each subgroup.
"""

import html
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path

from likelier.core.errors import DataError
from likelier.core.words import listed
from likelier.data import limits
from likelier.data.cells import quoted
from likelier.data.formats.archives import Archive
from likelier.data.reviews.analyses import ReviewExport, find_analyses, texts, with_texts, with_year
from likelier.data.reviews.deduction import COUNT_COLUMNS, MEAN_COLUMNS
from likelier.data.studies.counts import COUNT_ROLES
from likelier.data.studies.means import MEAN_ROLES
from likelier.data.table import DataTable
from likelier.data.text import read_bytes

ReadCsv = Callable[[bytes, str], DataTable]
"""From a file's bytes and its name to its table, under the user's options."""

_DATA_ROWS = "data-rows.csv"
_SETTINGS, _SUBGROUPS = "overall-estimates-and-settings.csv", "subgroup-estimates.csv"
# A package has about 25 files, and RevMan Web's export one more for each figure.
_MOST_IN_A_FOLDER = 5_000
# RevMan Web's editor leaves HTML in these.
_TYPED_IN = (
    "Analysis name",
    "Analysis group name",
    "Subgroup",
    "Study",
    "Experimental group label",
    "Control group label",
    "Graph label (left)",
    "Graph label (right)",
)
_MARKUP = re.compile(
    r"<(?P<script>sup|sub)>(?P<figure>[-+\d]+)</(?P=script)>"
    r"|</?(?:(?P<gap>br|p)|sup|sub|b|i|u|em|strong)\s?/?>|&#?\w{1,10};"
)
_SCRIPTS = {
    "sup": str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"),
    "sub": str.maketrans("0123456789+-", "₀₁₂₃₄₅₆₇₈₉₊₋"),
}


@dataclass(frozen=True, eq=False, repr=False)
class DataPackage(DataTable):
    """The data rows, with the package's tables of analyses and of subgroups if it has them."""

    settings: DataTable | None = None
    subgroups: DataTable | None = None


def is_package(archive: Archive) -> bool:
    """RevMan Web's export is a zip file that holds the package as another."""
    return bool(_ending(archive.names, _DATA_ROWS) or _inner_zips(archive.names))


def read_folder(path: Path, read_csv: ReadCsv) -> DataTable:
    """A package that has been unpacked, at any depth in the folder."""
    names: list[str] = []
    seen = 0
    for folder, folders, files in os.walk(path):
        seen += len(folders) + len(files)
        remedy = "Give a file, or the folder of one Cochrane data package."
        limits.check_limit(str(path), seen, _MOST_IN_A_FOLDER, "files and folders in it", remedy)
        names += [str(Path(folder, name).relative_to(path)) for name in files]
    return read_package(_Folder(str(path), path, sorted(names)), read_csv)


def with_settings_beside(rows: DataTable, path: Path, read_csv: ReadCsv) -> DataTable:
    """The rows with the package's other files, if those lie beside them under their own names."""
    prefix, found, _ = path.name.rpartition("data-rows")
    if not found or isinstance(rows, DataPackage):
        return rows
    names = [prefix + ending for ending in (_SETTINGS, _SUBGROUPS)]
    present = [name for name in names if (path.parent / name).is_file()]
    return _with_headings(rows, _Folder(str(path.parent), path.parent, present), prefix, read_csv)


@dataclass(frozen=True)
class _Folder:
    """Files on disk, to be read as an archive's are."""

    source: str
    path: Path
    names: list[str]

    def size(self, name: str) -> int:
        file = self.path / name
        return file.stat().st_size if file.is_file() else 0

    def read(self, name: str) -> bytes:
        return read_bytes(self.path / name, limits.MAX_REVIEW_BYTES)


def read_package(files: Archive | _Folder, read_csv: ReadCsv, nested: bool = False) -> DataTable:
    found = _ending(files.names, _DATA_ROWS)
    candidates = found or ([] if nested else _inner_zips(files.names))
    if not candidates:
        raise DataError(
            f"{files.source} holds no Cochrane data package, which has a file whose name ends in "
            f"{_DATA_ROWS}. Give the file that holds your table."
        )
    if len(candidates) > 1:
        raise DataError(
            f"{files.source} holds several reviews: {listed([quoted(x) for x in candidates], 3)}. "
            "Give one of them, unpacked."
        )
    (name,) = candidates
    if not found:
        return read_package(Archive(_member(files, name), files.source), read_csv, nested=True)
    rows = read_csv(_member(files, name), _called(files, name, _DATA_ROWS))
    return _with_headings(rows, files, name[: -len(_DATA_ROWS)], read_csv)


def _with_headings(
    rows: DataTable, files: Archive | _Folder, prefix: str, read_csv: ReadCsv
) -> DataTable:
    def table(ending: str) -> DataTable | None:
        name = prefix + ending
        if name not in files.names:
            return None
        return read_csv(_member(files, name), _called(files, name, ending))

    # Where there are no subgroups, their file has a header and no rows.
    subgroups = table(_SUBGROUPS) if any(texts(rows, "Subgroup")) else None
    own = {each.name: getattr(rows, each.name) for each in fields(DataTable)}
    return DataPackage(**own, settings=table(_SETTINGS), subgroups=subgroups)


def _called(files: Archive | _Folder, name: str, ending: str) -> str:
    """What messages call a file. Within an archive, its ending is enough to find it by."""
    return str(files.path / name) if isinstance(files, _Folder) else f"{files.source}, {ending}"


def _member(files: Archive | _Folder, name: str) -> bytes:
    remedy = "No review is so large: download it again."
    where = _called(files, name, name)
    limits.check_limit(where, files.size(name), limits.MAX_REVIEW_BYTES, "bytes", remedy)
    return files.read(name)


def _ending(names: list[str], *endings: str) -> list[str]:
    # A Mac leaves a shadow named ._file beside each file that it copies to another disk.
    return [x for x in names if x.casefold().endswith(endings) and Path(x).name[:2] != "._"]


def _inner_zips(names: list[str]) -> list[str]:
    return _ending(names, "-data.zip", "datapackage.zip") or _ending(names, ".zip")


def read_data_rows(table: DataTable) -> ReviewExport:
    if "Study" not in table:
        raise DataError(
            f"{table.source} holds a Cochrane review's totals, not its studies. "
            f"Give the whole zip file, or the file whose name ends in {_DATA_ROWS}."
        )
    others = (table.settings, table.subgroups) if isinstance(table, DataPackage) else (None, None)
    settings, subgroups = (None if each is None else _without_html(each) for each in others)
    table = _without_html(table)
    analyses = find_analyses(table, settings, subgroups)
    table = with_texts(table, {"Subgroup": texts(table, "Subgroup")})
    remarks = (
        f"Without the package's {_SETTINGS}, each analysis's type, totals and any swap of events "
        "were worked out from its weights and estimates, as was the measure of counts and of "
        "means. Its model, direction and result are not known.",
    )
    return ReviewExport(
        table=with_year(table, "Study year", "Study"),
        layout="a Cochrane data package",
        roles={"study": "Study", "subgroup": "Subgroup"}
        | dict(zip(COUNT_ROLES, COUNT_COLUMNS, strict=True))
        | dict(zip(MEAN_ROLES, MEAN_COLUMNS, strict=True))
        | {"estimate": "GIV Mean", "se": "GIV SE", "o_minus_e": "O-E", "variance": "Variance"}
        | {"shown": "Mean"},
        analyses=analyses,
        remarks=remarks if settings is None else (),
    )


def _without_html(table: DataTable) -> DataTable:
    marked = [x for x in _TYPED_IN if x in table and any(map(_MARKUP.search, table[x].texts))]
    plain = {x: [_MARKUP.sub(_as_text, label) for label in table.labels(x)] for x in marked}
    return with_texts(table, plain)


def _as_text(markup: re.Match[str]) -> str:
    if markup["script"]:
        return markup["figure"].translate(_SCRIPTS[markup["script"]])
    if markup[0].startswith("&"):
        return html.unescape(markup[0])
    return " " if markup["gap"] else ""
