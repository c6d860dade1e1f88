"""Output files, written whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from likelier.core.errors import OptionError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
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


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def check_writable(path: str | os.PathLike[str], inputs: Iterable[object] = ()) -> Path:
    """The real path, or an error; call it before a long run so that the run is not wasted.

    `inputs` are the run's other arguments. A file that one of them names is never written over.
    """
    target = Path(path).expanduser().resolve()
    try:
        problem = _obstacle(target, inputs)
    except OSError as error:
        problem = error.strerror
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
    if _is_named(target, inputs):
        return "this run reads that file, which would be lost; choose another name"
    return None


def _is_named(target: Path, arguments: Iterable[object]) -> bool:
    groups = (given if isinstance(given, list | tuple) else [given] for given in arguments)
    for argument in chain.from_iterable(groups):
        if isinstance(argument, str | os.PathLike):
            with suppress(OSError, ValueError, RuntimeError):  # most arguments name no file
                if target.samefile(Path(argument).expanduser()):
                    return True
    return False
