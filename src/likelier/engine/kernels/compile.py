"""Compile kernels on demand, and keep their machine code on disk.

numba is imported only when a kernel has to be compiled; code found in the cache is loaded by LLVM
alone, in a millisecond.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType

from likelier.core.cache import cache_key, digest, read_cached, write_cached
from likelier.core.errors import MissingExtraError
from likelier.core.garbage import collected_afterwards
from likelier.engine.kernels.compilable import fingerprint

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
            # numba makes millions of objects, and looking for cycles takes a fifth of its time.
            with collected_afterwards():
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
    return digest(b"".join(Path(__file__).with_name(name).read_bytes() for name in _COMPILER_FILES))
