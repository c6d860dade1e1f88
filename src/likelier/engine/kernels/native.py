"""C functions of NumPy and SciPy, callable from compiled code and from plain Python alike.

Compiled code refers to them by name, not by address, so it can be cached.
"""

import ctypes
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from types import ModuleType

import numpy as np
import scipy
from scipy.special import cython_special

from likelier.core.errors import LikelierError
from likelier.engine.kernels.compilable import primitive

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
# The library that NumPy's guide "Extending via CFFI" opens.
_numpy_random = ctypes.CDLL(np.random._generator.__file__)
# What LLVM may call for NumPy's functions of a double, or put in their place.
_C_MATHS = (
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "pow", "sqrt", "cbrt", "ldexp"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
    *("asinh", "acosh", "atanh", "floor", "ceil", "trunc", "rint", "nearbyint", "fmod", "fma"),
)


def _address(library: ctypes.CDLL, name: str) -> int:
    return ctypes.cast(library[name], ctypes.c_void_p).value or 0


# The address of each C function that the loader is to bind, by its name in compiled code.
SYMBOLS: dict[str, int] = {}
if sys.platform == "win32":
    # LLVM would find these in msvcrt, which rounds otherwise than the C library of Python itself.
    SYMBOLS |= {name: _address(ctypes.cdll.ucrtbase, name) for name in _C_MATHS}


@dataclass(frozen=True, eq=False)
class Native:
    """A sampler takes a generator and then doubles. Any other function takes doubles, and a last
    flag that Cython adds; its result depends on nothing else."""

    symbol: str
    function: Callable[..., float] = field(repr=False)
    sampler: bool
    whole: bool = False

    def __call__(self, *arguments: float) -> float:
        return np.float64(self.function(*arguments, *(() if self.sampler else (0,))))


def from_scipy(name: str, arity: int) -> Native:
    """A function of scipy.special."""
    wanted = f"double ({'double, ' * arity}int __pyx_skip_dispatch)".encode()
    # A function of several types is exported once for each, behind a numbered prefix.
    exported = cython_special.__pyx_capi__
    variants = (exported.get(key) for key in (name, *(f"__pyx_fuse_{i}{name}" for i in range(4))))
    capsule = next((each for each in variants if each and _capsule_name(each) == wanted), None)
    if capsule is None:
        raise _missing(name, scipy)
    address = _capsule_pointer(capsule, wanted)
    prototype = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_double] * arity, ctypes.c_int)
    return primitive(Native(_export(name, address), prototype(address), sampler=False))


def from_numpy(name: str, arity: int, whole: bool = False) -> Native:
    """A sampler of numpy.random's C interface. A `whole` one returns a 64-bit integer."""
    if not hasattr(_numpy_random, name):
        raise _missing(name, np)
    address = _address(_numpy_random, name)
    result = ctypes.c_int64 if whole else ctypes.c_double
    prototype = ctypes.CFUNCTYPE(result, ctypes.c_void_p, *[ctypes.c_double] * arity)
    return primitive(Native(_export(name, address), prototype(address), sampler=True, whole=whole))


def _missing(name: str, library: ModuleType) -> LikelierError:
    return LikelierError(
        f"models need the C function {name}, which {library.__name__} {library.__version__} "
        f"does not export. Upgrade likelier, or install an earlier {library.__name__}."
    )


def _export(name: str, address: int) -> str:
    SYMBOLS[f"likelier_{name}"] = address
    return f"likelier_{name}"
