"""Compile kernels on demand, and keep their machine code on disk.

numba is imported only when a kernel has to be compiled; code found in the cache is loaded by LLVM
alone, in a millisecond. An entry is named after a hash of all that went into it, so an edit or an
upgrade can never meet stale code. Nothing is written where the package is installed.
"""

import gc
import hashlib
import os
import re
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from types import ModuleType

from platformdirs import user_cache_path

from likelier.core.errors import MissingExtraError
from likelier.engine.kernels.compilable import fingerprint

CACHE_VARIABLE = "LIKELIER_CACHE"

_DIGITS = 24
_KEPT_SECONDS = 30 * 24 * 3600
_COMPILER_FILES = ("backend.py", "translation.py", "jit.py")

_lock = threading.RLock()
_announcements: list[Callable[[], None]] = []


@contextmanager
def announcing(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once, as soon as anything has to be compiled inside the block."""
    _announcements.append(announce)
    try:
        yield
    finally:
        with _lock:
            if announce in _announcements:
                _announcements.remove(announce)


@cache
def compiled(kernel: Callable[..., float], name: str = "") -> int:
    """The address of a kernel's machine code, which lasts as long as the process.

    `name` labels its entry in the cache, and suits a kernel that a factory has made.
    """
    key = _key(kernel, name)
    with _lock:
        code = read_cached(key)
        if code is None:
            backend = _backend()
            while _announcements:
                _announcements.pop()()
            with _without_collection():
                code = backend.machine_code(kernel)
            write_cached(key, code)
        elif b"numba_" in code:
            # It refers to numba's C library, as a few of numba's built-in functions do.
            _backend().expose_c_library()
        return _jit().load(code)


def is_cached(kernel: Callable[..., float]) -> bool:
    return read_cached(_key(kernel)) is not None


def _key(kernel: Callable[..., float], name: str = "") -> str:
    ingredients = sys.hexversion, _jit().host(), _compiler_digest(), fingerprint(kernel)
    return cache_key(name or kernel.__qualname__, repr(ingredients))


@contextmanager
def _without_collection() -> Iterator[None]:
    """numba makes millions of objects, and looking for cycles in them takes a fifth of its time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _jit() -> ModuleType:
    with _needing("llvmlite"):
        from likelier.engine.kernels import jit
    return jit


def _backend() -> ModuleType:
    with _needing("numba"):
        from likelier.engine.kernels import backend
    return backend


@contextmanager
def _needing(package: str) -> Iterator[None]:
    try:
        yield
    # llvmlite raises OSError when its shared library does not load.
    except (ImportError, OSError) as error:
        raise MissingExtraError(
            "this model needs likelier's sampling engine, and the engine needs the package "
            f"{package}, which cannot be loaded here ({error}). Run: pip install numba. On an "
            "Intel Mac, where likelier installs without it, the last release is for Python up to "
            '3.13: pip install "numba<0.63". Analyses that need no sampling run without it.'
        ) from error


@cache
def _compiler_digest() -> str:
    return _hash(b"".join(Path(__file__).with_name(name).read_bytes() for name in _COMPILER_FILES))


def cache_key(name: str, ingredients: str) -> str:
    """The file name of one version of a kernel."""
    return f"{re.sub(r'[^A-Za-z0-9_]', '-', name)}-{_hash(ingredients.encode())}"


def read_cached(key: str) -> bytes | None:
    """The entry, unless it is absent, damaged, or half written by another process."""
    for folder in cache_folders():
        with suppress(OSError):
            checksum, _, code = (folder / key).read_bytes().partition(b"\n")
            if checksum == _hash(code).encode():
                return code
    return None


def write_cached(key: str, code: bytes) -> None:
    """Keep an entry if the disk allows: the run does not depend on it."""
    folder = cache_folders()[-1]
    with suppress(OSError):
        (folder / key).write_bytes(_hash(code).encode() + b"\n" + code)
        _forget_old_versions(folder, key)


def cache_folders() -> list[Path]:
    """The user's cache folder and, if that cannot be written, a private temporary one."""
    chosen = Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("likelier", appauthor=False))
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


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGITS]
