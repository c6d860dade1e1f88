"""From an analysis file to checked requests. Nothing in it is ever run as code."""

import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from likelier.analyses.registry import analyses
from likelier.core.errors import DataError, LikelierError, LimitError, OptionError
from likelier.core.options import Option, Options, either
from likelier.core.requests import Request
from likelier.core.spelling import as_key, mention, spelled
from likelier.core.values import FROM_FILE, FilePath, as_list, expanded
from likelier.data.text import read_text
from likelier.results.analysis_file import FORMAT, NOT_SAVED, names_a_file
from likelier.results.outputs import DocumentOptions, JointReport

MOST_BYTES = 2_000_000
MOST_ANALYSES = 1_000
_TABLES = {"shared": dict, "analysis": list, "digests": dict}
_TOP = {"format": int, "likelier": str, "title": str, "report": str, "table": str, **_TABLES}
_FILE_NAME = re.compile(r"[^{;>\n]*\.[A-Za-z]\w*")  # and not counts, or a model's text
_OWN_KEYS = ("command", "name")
# Where a key lies: () at the top, ("shared",), or ("analysis", its index).
Place = tuple[Any, ...]


@dataclass(frozen=True)
class Entry:
    """One [[analysis]]: its request, or why it has none. `name` is None if it needs none."""

    name: str | None
    request: Request | LikelierError
    where: str


class AnalysisFile:
    """A fault of the whole file raises. One within an analysis is kept in its entry."""

    def __init__(
        self,
        path: Path,
        write_anywhere: bool = False,
        report: FilePath | None = None,
        *,
        by_names_alone: bool = False,
    ) -> None:
        """`report` is written in place of the one that the file names.

        `by_names_alone` drops the folder of every file, for the app, which has no folders.
        """
        self._by_names_alone = by_names_alone
        self.path, self._write_anywhere = path, write_anywhere
        self.text = re.sub(r"\r\n?", "\n", read_text(path, MOST_BYTES))
        self._content = self._parse()
        self._check_top()
        self.title: str = self._content.get("title") or path.stem
        self.digests: dict[str, str] = self._content.get("digests", {})
        own = {key: self._content[key] for key in DocumentOptions.declared if key in self._content}
        self.outputs = DocumentOptions(**self._values(DocumentOptions, own, ()))
        self._report = report or self.outputs.report
        self._shared: dict[str, Any] = self._content.get("shared", {})
        self._check_shared()
        self._names: set[str | None] = set()
        self.entries = [self._entry(*each) for each in enumerate(self._content["analysis"])]
        self._check_shared_are_used()

    def files_named(self) -> list[Path]:
        """Every file that a key names, but for the outputs. A faulty analysis's data count too."""
        outputs = {
            k for kind in self._requests.values() for k, v in kind.declared.items() if v.saving
        }
        tables = [self._shared, *self._content["analysis"]]
        values = (value for table in tables for key, value in table.items() if key not in outputs)
        texts = (x for value in values for x in as_list(value) if isinstance(x, str))
        names = (prior["file"] if (prior := FROM_FILE.fullmatch(x)) else x for x in texts)
        paths = {self._from_folder(name) for name in names if name}
        return [Path(path) for path in paths if names_a_file(path)]

    def _from_folder(self, name: str) -> str:
        typed = name.replace("\\", "/")
        if self._by_names_alone:
            return typed.rpartition("/")[2]
        return str(self.path.parent / expanded(typed)) + "/" * typed.endswith("/")

    def _parse(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            hint = "Text goes between straight quotes, and true and false have small letters."
            if re.search(r"escape|Unescaped|hex", str(error)):
                hint = "Write a Windows path with / in place of \\, or between single quotes."
            elif re.search(r"overwrite|twice", str(error)):
                hint = "Give each key once, and start each analysis with [[analysis]]."
            elif "\N{NO-BREAK SPACE}" in self.text:
                hint = "It has no-break spaces, as text pasted from Word does; retype that line."
            raise DataError(f"{self.path} cannot be read as TOML: {error}. {hint}") from None

    def _check_top(self) -> None:
        content = self._content
        if isinstance(stated := content.get("format"), int) and stated > FORMAT:
            raise DataError(
                f"{self.path} is in format {stated}, and this likelier reads up to {FORMAT}. "
                "Install a newer likelier."
            )
        for key, value in content.items():
            if key not in _TOP:
                is_option = any(key in each.request.declared for each in analyses().values())
                hint = " Options go under [shared] or [[analysis]]." if is_option else ""
                raise self._unknown(key, _TOP, (), hint)
            is_list_of_other = isinstance(value, list) and any(type(x) is not dict for x in value)
            if type(value) is not _TOP[key] or is_list_of_other:
                form = {
                    int: f"{key} = 1",
                    str: f'{key} = "..."',
                    dict: f"[{key}]",
                    list: f"[[{key}]]",
                }
                raise DataError(f"{self._where((), key)}: write it as {form[_TOP[key]]}.")
        if content.get("format") != FORMAT:
            raise DataError(f"{self.path} must begin with its version: format = {FORMAT}")
        if not content.get("analysis"):
            raise DataError(f"{self.path} holds no analysis. Start each with [[analysis]].")
        if len(content["analysis"]) > MOST_ANALYSES:
            raise LimitError(f"{self.path} is past the limit of {MOST_ANALYSES:,} analyses.")

    def _check_shared(self) -> None:
        """A shared setting that no analysis here has is a mistake, most likely of spelling."""
        commands = [(self._shared | each).get("command") for each in self._content["analysis"]]
        requests = [request for name, request in self._requests.items() if name in commands]
        known = {"command", *(key for request in requests for key in _keys(request))}
        for key in self._shared:
            if key not in known and all(str(each) in self._requests for each in commands):
                raise self._unknown(key, known, ("shared",))

    def _check_shared_are_used(self) -> None:
        requests = [each.request for each in self.entries if isinstance(each.request, Request)]
        for key, value in self._shared.items():
            is_idle = not any(request.has(key) for request in requests)
            is_set = key != "command" and value is not False and value not in ("", [])
            if is_idle and is_set and len(requests) == len(self.entries):
                raise OptionError(
                    f"{self._where(('shared',), key)}: {key} applies to none of the analyses, or "
                    "needs another option that none has. Add that, or take this out."
                )

    @cached_property
    def _requests(self) -> dict[str, type[Request]]:
        offered = {name: analysis.request for name, analysis in analyses().items()}
        return {name: each for name, each in offered.items() if "save_analysis" in each.declared}

    def _entry(self, index: int, own: dict[str, Any]) -> Entry:
        place, is_alone = ("analysis", index), len(self._content["analysis"]) == 1
        name = str(own["name"]) if "name" in own else None if is_alone else f"Analysis {index + 1}"
        try:
            if name in self._names:
                name = f"{name} ({index + 1})"
                raise DataError(f"{self._where(place, 'name')}: another analysis has this name.")
            request: Request | LikelierError = self._request(place, own)
        except LikelierError as error:
            request = error
        self._names.add(name)
        return Entry(name, request, self._where(place))

    def _request(self, place: Place, own: dict[str, Any]) -> Request:
        command = str((self._shared | own).get("command", ""))
        if command not in self._requests:
            choices = either([f'"{name}"' for name in self._requests])
            raise OptionError(f"{self._where(place, 'command')}: command must be {choices}.")
        kind = self._requests[command]
        for key in own:
            if key not in (*_OWN_KEYS, *_keys(kind)):
                raise self._unknown(key, [*_OWN_KEYS, *_keys(kind)], place)
        shared = {k: v for k, v in self._shared.items() if k in _keys(kind) and k not in own}
        inherited = self._values(kind, shared, ("shared",))
        stated = self._values(kind, {k: v for k, v in own.items() if k not in _OWN_KEYS}, place)
        if self._report and "report" in kind.declared and "report" not in inherited | stated:
            stated["report"] = JointReport(self._report)  # which its figure options apply to
        try:
            return kind(**kind.that_apply(inherited, stated), **stated)
        except LikelierError as error:
            raise self._located(error, place) from None

    def _values(
        self, kind: type[Options], given: Mapping[str, Any], place: Place
    ) -> dict[str, Any]:
        """Checked one by one, so that an error has its line. Paths start at the file's folder."""
        values = {}
        for key, value in given.items():
            if value == "":  # TOML has no null, and this lets one analysis undo a shared setting
                continue
            declared = kind.declared[key]
            try:
                declared.read(value)
                values[key] = self._placed(value, declared)
            except LikelierError as error:
                raise self._located(error, place, key) from None
        return values

    def _placed(self, value: Any, declared: Option) -> Any:
        if declared.saving is None:
            return declared.with_files(value, self._placed_input)
        folder, path = self.path.parent, self._from_folder(value)
        targets = (Path(each).resolve() for each in declared.saving.paths(path))
        if self._write_anywhere or all(each.is_relative_to(folder.resolve()) for each in targets):
            return path
        raise OptionError(
            f"{value} is outside the folder of the analysis file. Give a name within it, or run "
            f"the file with {mention('write_anywhere')}."
        )

    def _placed_input(self, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if value == "-":
            raise OptionError("an analysis file cannot read standard input; name a file.")
        if self._by_names_alone:
            return self._from_folder(value) if _FILE_NAME.fullmatch(value) else value
        # What names no file, here or where the command was typed, is counts or a model's text.
        path = self._from_folder(value)
        return path if names_a_file(path) or names_a_file(value) else value

    def _unknown(
        self, key: str, known: Collection[str], place: Place, hint: str = ""
    ) -> OptionError:
        close = get_close_matches(key.lower().replace("-", "_"), known, n=1)
        if key in NOT_SAVED:
            hint = f" Give {mention(key)} on the command line."
        elif close and not hint:
            hint = f" Did you mean {close[0]}?"
        return OptionError(
            f"{self._where(place, key)}: there is no key {key!r} here.{hint}", candidates=close
        )

    def _located(self, error: LikelierError, place: Place, key: str | None = None) -> LikelierError:
        is_of_the_run = error.option == "write_anywhere"
        message = error.message if is_of_the_run else spelled(error.message, as_key)
        where = self._where(place, key or error.option)
        return type(error)(f"{where}: {message}", option=error.option, candidates=error.candidates)

    def _where(self, place: Place, key: str | None = None) -> str:
        """The file and the line of a key, or else of the heading of its table."""
        line = self._lines.get((*place, key)) or self._lines.get(place)
        return f"{self.path}, line {line}" if line else str(self.path)

    @cached_property
    def _lines(self) -> dict[Place, int]:
        """tomllib keeps no positions. The text is valid, so its lines need only be told apart."""
        lines: dict[Place, int] = {}
        place: Place = ()
        count, quotes = 0, None
        for number, line in enumerate(self.text.split("\n"), 1):
            if not quotes and (heading := re.match(r"\s*\[(\[?)\s*([\w-]+)\s*\]", line)):
                lines.setdefault((heading[2],), number)
                place = (heading[2], count) if heading[1] else (heading[2],)
                count += bool(heading[1])
                lines.setdefault(place, number)
            elif not quotes and (key := re.match(r"""\s*["']?([^"'=#]+?)["']?\s*=""", line)):
                lines.setdefault((*place, key[1]), number)
            for mark in re.findall("'''|\"\"\"", line):
                quotes = None if mark == quotes else quotes or mark
        return lines


def _keys(request: type[Request]) -> list[str]:
    return [name for name in request.declared if name not in NOT_SAVED]
