"""Output files, written whole or not at all, and never over an input."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from likelier.core.errors import OptionError
from likelier.core.values import FilePath, as_list, expanded


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A scratch path to write to, which takes the place of `path` only if all goes well."""
    target = check_writable(path)
    scratch = target.with_name(f".likelier-{os.urandom(4).hex()}{target.suffix}")
    try:
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)  # a private file stays private
        scratch.replace(target)
    except OSError as error:
        raise OptionError(f"cannot write {path}: {error.strerror}") from None
    finally:
        scratch.unlink(missing_ok=True)


def write_bytes(path: FilePath, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: FilePath, text: str, encoding: str = "utf-8") -> None:
    write_bytes(path, text.encode(encoding))


def check_writable(path: FilePath, inputs: Iterable[object] = ()) -> Path:
    """The real path, or an error; call it before a long run so that the run is not wasted.

    `inputs` are what the run reads: paths, open files, "-" for standard input, or lists of those.
    """
    try:
        target = expanded(path).resolve()
        problem = _obstacle(target, inputs)
    except (OSError, ValueError) as error:
        problem = getattr(error, "strerror", str(error))
    if problem:
        raise OptionError(f"cannot write {path}: {problem}")
    return target


def _obstacle(target: Path, inputs: Iterable[object]) -> str | None:
    if not target.parent.is_dir():
        return "there is no such folder; make it first"
    if not os.access(target.parent, os.W_OK):
        return "its folder is read-only; choose another"
    if not target.exists():
        return None
    if not target.is_file():
        return "it is not an ordinary file; give a file name"
    if not os.access(target, os.W_OK):
        return "it is read-only; choose another name"
    if any(_is_same(target, source) for source in chain.from_iterable(map(as_list, inputs))):
        return "this run reads that file, which would be lost; choose another name"
    if _is_same(target, sys.stdout):
        return "the printed result is being sent to that file too; choose another name"
    try:
        target.open("r+b").close()
    except PermissionError:  # Windows lets Excel and Word keep a file to themselves
        return "another program has it open; close it there, or choose another name"
    return None


def _is_same(target: Path, source: Any) -> bool:
    """Whether it is that file, or a folder of data with that file in it."""
    if isinstance(source, str) and source == "-":
        source = sys.stdin
    with suppress(OSError, ValueError, RuntimeError):  # a model's text names no file
        if isinstance(source, str | os.PathLike):
            named = expanded(source)
            return named.samefile(target.parent if named.is_dir() else target)
        if hasattr(type(source), "fileno"):
            return os.path.samestat(os.fstat(source.fileno()), target.stat())
    return False
