"""Which Python functions compiled code may call, and a fingerprint of all that a kernel reaches.

Kernels and their helpers are plain Python functions. The decorators here only take note of them.
"""

import hashlib
from collections.abc import Callable
from enum import Enum
from functools import cache
from types import CodeType, ModuleType
from typing import Any, TypeVar

import numpy as np

Routine = Callable[..., Any]
F = TypeVar("F", bound=Routine)


class Directive(Enum):
    INLINE = "inline"
    HELPER = "helper"
    REDUCTION = "reduction"
    PRIMITIVE = "primitive"

    @property
    def fastmath(self) -> set[str]:
        """Fused multiply-adds are allowed, but nothing that assumes away NaN or infinity."""
        return {"contract", "reassoc"} if self is Directive.REDUCTION else {"contract"}


# A function keeps the first directive that it is given.
DIRECTIVES: dict[Routine, Directive] = {}


def inline(function: F) -> F:
    """Let compiled code use `function`, by copying it into each caller."""
    DIRECTIVES.setdefault(function, Directive.INLINE)
    return function


def helper(function: F) -> F:
    """Let compiled code call `function`. LLVM decides whether to copy it into its callers."""
    DIRECTIVES.setdefault(function, Directive.HELPER)
    return function


def reduction(function: F) -> F:
    """A helper whose sums may be reordered, so that they use vector instructions."""
    DIRECTIVES.setdefault(function, Directive.REDUCTION)
    return function


def primitive(function: F) -> F:
    """An operation that numba lacks. The backend has its machine code, under the same name."""
    DIRECTIVES.setdefault(function, Directive.PRIMITIVE)
    return function


def reached(kernel: Routine) -> dict[Routine, int]:
    """The kernel and all that it may call, however indirectly, numbered in a fixed order."""
    numbers, order = {kernel: 0}, [kernel]
    for function in order:
        for callee in _outline(function)[1]:
            if callee not in numbers:
                numbers[callee] = len(order)
                order.append(callee)
    return numbers


def fingerprint(kernel: Routine) -> str:
    """A hash of what would be compiled: the bytecode and constants of all that the kernel reaches.

    It is taken from the functions in memory, so it ignores where they were written, and holds
    even if their files have changed since.
    """
    numbers, digest = reached(kernel), hashlib.sha256()
    for function in numbers:
        text, callees = _outline(function)
        digest.update(f"{text} {[numbers[callee] for callee in callees]}".encode())
    return digest.hexdigest()


@cache
def _outline(function: Routine) -> tuple[str, list[Routine]]:
    """A function as text in which its callees are left blank, and those callees."""
    directive = DIRECTIVES.get(function, Directive.INLINE)
    if directive is Directive.PRIMITIVE:
        return repr(getattr(function, "__name__", function)), []
    names = _names(function.__code__)
    callees: list[Routine] = []

    def named(namespace: dict[str, Any]) -> tuple[Any, ...]:
        return tuple((name, namespace[name]) for name in names if name in namespace)

    def described(value: Any) -> Any:
        if isinstance(value, tuple):
            return [described(each) for each in value]
        if isinstance(value, CodeType):
            arity = value.co_argcount, value.co_flags
            return value.co_code, arity, value.co_names, described(value.co_consts)
        if isinstance(value, ModuleType):
            ours = value.__name__.startswith("likelier.")
            return described(named(vars(value))) if ours else value.__name__
        if callable(value) and value in DIRECTIVES:
            callees.append(value)
            return ...
        if isinstance(value, np.ndarray):
            return value.dtype, value.tolist()
        # The repr of a function holds its address.
        return getattr(value, "__qualname__", value)

    closed = tuple(cell.cell_contents for cell in function.__closure__ or ())
    parts = function.__code__, named(function.__globals__), closed, function.__defaults__
    return repr((directive.value, described(parts))), callees


def _names(code: CodeType) -> list[str]:
    """The globals and attributes that are named in the code, or in any nested in it."""
    nested = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in nested for name in _names(each))]
