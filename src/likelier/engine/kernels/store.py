"""The disk cache of machine code.

An entry is named after a hash of its sources and of every engine module that they import, so an
edit or an upgrade can never meet stale code. Nothing is written where the package is installed.
"""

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

from platformdirs import user_cache_path

VARIABLE = "LIKELIER_CACHE"

_DIGITS = 24
_KEPT_SECONDS = 30 * 24 * 3600
_STARTED = time.time()
_ENGINE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from likelier\.engine([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def key(name: str, modules: Iterable[str], platform: str) -> str:
    """The file name for a kernel that is built from `modules`."""
    digest = _hash(f"{name} {platform} {sources_digest(*map(_file_of, modules))}".encode())
    return f"{re.sub(r'[^A-Za-z0-9_]', '-', name)}-{digest}"


def read(key: str) -> bytes | None:
    """The entry, unless it is absent, damaged, or half written by another process."""
    for folder in _folders():
        with suppress(OSError):
            checksum, _, code = (folder / key).read_bytes().partition(b"\n")
            if checksum == _hash(code).encode():
                return code
    return None


def write(key: str, code: bytes) -> None:
    """Keep an entry if the disk allows: the run does not depend on it."""
    folder = _folders()[-1]
    with suppress(OSError):
        (folder / key).write_bytes(_hash(code).encode() + b"\n" + code)
        _forget_old_versions(folder, key)


def _folders() -> list[Path]:
    """The user's cache folder and, if that cannot be written, a private temporary one."""
    chosen = Path(os.environ.get(VARIABLE) or user_cache_path("likelier", appauthor=False))
    with suppress(OSError):
        chosen.mkdir(parents=True, exist_ok=True)
    if (chosen.is_dir() and os.access(chosen, os.W_OK)) or os.name != "posix":
        return [chosen]
    with suppress(OSError):
        spare = Path(tempfile.gettempdir()) / f"likelier-{os.getuid()}"
        spare.mkdir(mode=0o700, exist_ok=True)
        status = spare.lstat()
        # Whoever can write to the cache can run code as this user.
        if status.st_uid == os.getuid() and not status.st_mode & 0o077:
            return [chosen, spare]
    return [chosen]


def _forget_old_versions(folder: Path, key: str) -> None:
    """Recent ones stay, since another environment or computer may share the folder."""
    for version in folder.glob(key[:-_DIGITS] + "[0-9a-f]" * _DIGITS):
        if time.time() - version.stat().st_mtime > _KEPT_SECONDS:
            version.unlink()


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
    return hashlib.sha256(content).hexdigest()[:_DIGITS]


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
