"""Compile kernels on demand, and keep their machine code on disk.

Kernels and their helpers are plain Python functions. numba is imported only when one has to be
compiled; code found in the cache is loaded by LLVM alone, in a millisecond.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import llvmlite.binding as llvm

from likelier.engine.kernels import store

F = TypeVar("F", bound=Callable[..., Any])

# How the backend is to treat each function that compiled code may call.
INLINED: set[Callable[..., Any]] = set()
CALLED: set[Callable[..., Any]] = set()
REORDERED: set[Callable[..., Any]] = set()
PRIMITIVES: set[Callable[..., Any]] = set()

# The name of the kernel in its object file.
ENTRY = "kernel"

_lock = threading.RLock()
_announcements: list[Callable[[], None]] = []
_loaded: list[llvm.ExecutionEngine] = []


def inline(function: F) -> F:
    """Let compiled code use `function`, by copying it into each caller."""
    INLINED.add(function)
    return function


def helper(function: F) -> F:
    """Let compiled code call `function`. LLVM decides whether to copy it into its callers."""
    CALLED.add(function)
    return function


def reduction(function: F) -> F:
    """A helper whose sums may be reordered, so that they use vector instructions."""
    REORDERED.add(function)
    return function


def primitive(function: F) -> F:
    """An operation that numba lacks. The backend has its machine code, under the same name."""
    PRIMITIVES.add(function)
    return function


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
def compiled(kernel: Callable[..., float], name: str = "", modules: tuple[str, ...] = ()) -> int:
    """The address of a kernel's machine code, which lasts as long as the process.

    A kernel made by a factory needs a `name` of its own, and the `modules` of its parts.
    """
    sources = (f"{__package__}.backend", kernel.__module__, *modules)
    platform = repr((sys.hexversion, llvm.llvm_version_info, _host()))
    key = store.key(name or kernel.__qualname__, sources, platform)
    with _lock:
        code = store.read(key)
        if code is None:
            while _announcements:
                _announcements.pop()()
            from likelier.engine.kernels.backend import machine_code

            code = machine_code(kernel)
            store.write(key, code)
        return _load(code)


def target_machine() -> llvm.TargetMachine:
    """This computer, as LLVM sees it. An engine takes over the one it is given, so each is new."""
    triple, processor, features = _host()
    target = llvm.Target.from_triple(triple)
    # As in numba: the loader cannot handle position-independent code on x86, and needs it on POWER.
    relocation = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")
    return target.create_target_machine(processor, features, opt=3, reloc=relocation, jit=True)


@cache
def _host() -> tuple[str, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def _load(code: bytes) -> int:
    if b"numba_" in code:
        # It refers to numba's C library, as a few of numba's built-in functions do.
        from likelier.engine.kernels.translation import expose_c_library

        expose_c_library()
    # An engine for each kernel, since all have the same name.
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _loaded.append(engine)
    return engine.get_function_address(ENTRY)
