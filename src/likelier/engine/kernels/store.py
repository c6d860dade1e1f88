"""The disk cache of machine code.

An entry is named after a hash of its sources and of every engine module that they import, so an
edit or an upgrade can never meet stale code. Nothing is written where the package is installed.
"""

import getpass
import hashlib
import os
import re
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_cache_path

VARIABLE = "LIKELIER_CACHE"

_STARTED = time.time()
_ENGINE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from likelier\.engine([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


class Entry(NamedTuple):
    """An object file, and the name of the kernel in it."""

    symbol: str
    code: bytes


def key(name: str, modules: Iterable[str], platform: str) -> str:
    """The file name for a kernel that is built from `modules`."""
    digest = _hash(f"{name} {platform} {sources_digest(*map(_file_of, modules))}".encode())
    return f"{re.sub(r'[^A-Za-z0-9_]', '-', name)}-{digest}"


def read(key: str) -> Entry | None:
    """The entry, unless it is absent or damaged."""
    with suppress(OSError):
        checksum, _, content = (folder() / key).read_bytes().partition(b"\n")
        if checksum == _hash(content).encode():
            symbol, _, code = content.partition(b"\n")
            return Entry(symbol.decode(), code)
    return None


def write(key: str, entry: Entry) -> None:
    """Keep an entry if the disk allows: the run does not depend on it."""
    content = entry.symbol.encode() + b"\n" + entry.code
    with suppress(OSError):
        (folder() / key).write_bytes(_hash(content).encode() + b"\n" + content)


@cache
def folder() -> Path:
    """The user's cache folder or, if that cannot be written, a private temporary one."""
    chosen = Path(os.environ.get(VARIABLE) or user_cache_path("likelier", appauthor=False))
    with suppress(OSError):
        chosen.mkdir(parents=True, exist_ok=True)
    if os.access(chosen, os.W_OK) and chosen.is_dir():
        return chosen
    user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
    spare = Path(tempfile.gettempdir()) / f"likelier-{user}"
    spare.mkdir(mode=0o700, exist_ok=True)
    status = spare.lstat()
    # Whoever can write to the cache can run code as this user.
    if hasattr(os, "getuid") and (status.st_uid != user or status.st_mode & 0o077):
        raise PermissionError(f"{spare} is not private")
    return spare


@cache
def sources_digest(*files: Path) -> str:
    """A hash of the files, of the engine modules that they import, and so on down."""
    reached, waiting = set(), list(files)
    while waiting:
        if (file := waiting.pop()) not in reached:
            reached.add(file)
            waiting.extend(_imported(file))
    return _hash(b"".join(_source(file) for file in sorted(reached)))


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]


def _file_of(module: str) -> Path:
    if module in sys.modules:
        return Path(sys.modules[module].__file__ or "")
    return _ENGINE.joinpath(*module.split(".")[2:]).with_suffix(".py")


@cache
def _source(file: Path) -> bytes:
    """A file changed while this process runs may not be the code in memory: it is set apart."""
    changed = _STARTED < file.stat().st_mtime <= time.time()
    return file.read_bytes() + (f"# {os.getpid()} {_STARTED}".encode() if changed else b"")


@cache
def _imported(file: Path) -> list[Path]:
    found = []
    for package, names in _IMPORT.findall(_source(file).decode()):
        base = _ENGINE.joinpath(*package.split("."))
        found += [base.with_suffix(".py"), base / "__init__.py"]
        if base.is_dir():
            found += [base / f"{name}.py" for name in re.findall(r"\w+", names)]
    return [path for path in found if path.is_file()]
