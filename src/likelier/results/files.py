"""Output files, written whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from likelier.core.errors import OptionError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch path to write to, which takes the place of `path` only if all goes well."""
    target = check_writable(path)
    scratch = target.with_name(f".{target.stem}.{os.urandom(4).hex()}{target.suffix}")
    try:
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise OptionError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if scratch.exists():
            scratch.unlink()


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def check_writable(path: str | os.PathLike[str]) -> Path:
    """The real path, or an error; call it before a long run so that the run is not wasted."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise OptionError(f"cannot write {path}: it is not an ordinary file; give a file name")
    if not target.parent.is_dir():
        raise OptionError(f"cannot write {path}: there is no such folder; make it first")
    return target
