"""The analysis file: requests as TOML, under their options' own names. Here it is written.

It is a stored format, which every later version must open. To rename or remove an option, raise
`FORMAT` and have the reader, in analyses/batch, carry the old name over.
"""

import hashlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from likelier.core.errors import OptionError
from likelier.core.options import Option, Options
from likelier.core.requests import InMemory, Request, literal, recorded
from likelier.core.spelling import mention
from likelier.core.values import FilePath, as_list, expanded
from likelier.core.version import __version__
from likelier.results.figure_options import has_idle_dpi
from likelier.results.files import write_text

FORMAT = 1
# Where an analysis runs changes no result, and a file must not send data to another computer.
NOT_SAVED = ("save_analysis", "workers", "scheduler", "executor")
_HEADER = "# An analysis file of likelier. To run it: likelier batch FILE\n"


def check_savable(request: Options) -> None:
    asked = mention("save_analysis")
    if not isinstance(request, Request):
        raise OptionError(f"{asked} saves one command, and cannot hold a function of your own.")
    for name, value in recorded(request).stated.items():
        is_piped = request.declared[name].is_input and "-" in as_list(value)
        if isinstance(value, InMemory) or is_piped:
            raise OptionError(
                f"{asked} records where the data are, never the data. Save {mention(name)} as a "
                "file, and give its name."
            )
    if not _is_ours_to_replace(path := expanded(request.stated["save_analysis"])):
        raise OptionError(
            f"{path} has been edited, and that work would be lost. Give {asked} another name, "
            "and copy the new [[analysis]] across."
        )


def save(request: Request) -> None:
    path = expanded(request.stated["save_analysis"])
    folder = path.resolve().parent
    entry: dict[str, Any] = {"command": request.name}
    for name, value in _writing_within(request, folder).stated.items():
        if name not in NOT_SAVED:
            entry[name] = _stored(literal(value), request.declared[name], folder)
    digests = {relative(file, folder): digest(file) for file in input_files(request)}
    content = {"format": FORMAT, "likelier": __version__, "analysis": [entry], "digests": digests}
    write_text(path, _as_toml(content))


def input_files(request: Options) -> Iterator[Path]:
    """The inputs that name a file or a folder; the rest are counts, or a model's own text."""
    for name, value in request.stated.items():
        yield from map(expanded, filter(names_a_file, request.declared[name].files(value)))


def names_a_file(value: object) -> bool:
    # Unlike pathlib's, this test takes any text, however long or odd.
    is_name = isinstance(value, str | os.PathLike)
    return is_name and os.path.exists(expanded(str(value)))  # noqa: PTH110


def digest(path: Path) -> str:
    """SHA-256 of a file, or of all those in a folder, whichever line ends they have."""
    files = sorted(filter(Path.is_file, path.rglob("*")), key=Path.as_posix) or [path]
    total = hashlib.sha256()
    for file in files:
        total.update(file.read_bytes().replace(b"\r\n", b"\n"))
    return f"sha256:{total.hexdigest()}"


def _stored(value: Any, declared: Option, folder: Path) -> Any:
    if declared.saving:
        return relative(value, folder)
    if isinstance(value, tuple | list):
        items = [_stored(each, declared, folder) for each in value]
        return items[0] if declared.kind.repeats and len(items) == 1 else items
    return declared.with_files(value, lambda x: relative(x, folder) if names_a_file(x) else x)


def _writing_within(request: Request, folder: Path) -> Request:
    """Less the outputs that an analysis file may not write, and the options that only they use."""
    outside = (
        name
        for name, value in request.stated.items()
        if request.declared[name].saving and not expanded(value).resolve().is_relative_to(folder)
    )
    kept = request.replace(**dict.fromkeys(outside))
    return kept.replace(dpi=None) if has_idle_dpi(kept) else kept


def relative(path: FilePath, folder: Path) -> str:
    """With the slashes that every system reads. On another drive of Windows, it is whole."""
    target = expanded(path)
    target = target.parent.resolve() / target.name
    is_reachable = target.anchor == folder.anchor
    return Path(os.path.relpath(target, folder) if is_reachable else target).as_posix()


def _as_toml(content: Mapping[str, Any]) -> str:
    import tomlkit

    return _HEADER + tomlkit.dumps({key: value for key, value in content.items() if value})


def _is_ours_to_replace(path: Path) -> bool:
    """Whether it is absent, or one analysis just as `save` writes it."""
    import tomllib

    try:
        content = tomllib.loads(text := path.read_text("utf-8"))
        return not text or (text == _as_toml(content) and len(content["analysis"]) == 1)
    except FileNotFoundError:
        return True
    except (ValueError, KeyError, TypeError):
        return False
