"""Turn a kernel into machine code with numba. Imported only when the cache lacks one."""

from collections.abc import Callable
from functools import cache
from math import nan
from types import FunctionType
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, typeof_impl

from likelier.engine.kernels.compile import CALLED, INLINED, PRIMITIVES, REORDERED
from likelier.engine.kernels.native import Native
from likelier.engine.kernels.store import Entry

_POINTERS = tuple(map(types.CPointer, (types.int64, *[types.float64] * 3, types.uint64)))
_SIGNATURE = types.float64(*_POINTERS)
_DOUBLE = ir.DoubleType()

# Fused multiply-adds are allowed, but nothing that assumes away NaN or infinity.
# Without numba's runtime, code that allocates does not compile.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract"},
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}

# Making the context hands numba's C library to LLVM.
_CONTEXT = cpu_target.target_context


def machine_code(kernel: Callable[..., float]) -> Entry:
    result: Any
    (result,) = numba.njit(_SIGNATURE, **_OPTIONS)(kernel).overloads.values()
    _, _, (code, _) = result.library.serialize_using_object_code()
    return Entry(result.fndesc.mangled_name, code)


@cache
def _counterpart(function: Callable[..., Any]) -> Any:
    """What stands for one of our functions in compiled code."""
    if isinstance(function, Native):
        return _native(function)
    if function in PRIMITIVES:
        return globals()[function.__name__]
    options = dict(_OPTIONS)
    if function in REORDERED:
        options["fastmath"] = {"contract", "reassoc"}
    return numba.njit(forceinline=function in INLINED, **options)(function)


_typeof_others = typeof_impl.dispatch(FunctionType)


@typeof_impl.register(FunctionType)
@typeof_impl.register(Native)
def _typeof(function: Any, context: Any) -> Any:
    marked = any(function in kind for kind in (INLINED, CALLED, REORDERED, PRIMITIVES))
    if not (marked or isinstance(function, Native)):
        return _typeof_others(function, context)
    counterpart = _counterpart(function)
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(counterpart)


def _native(native: Native) -> Any:
    def build(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        given = zip(cgutils.unpack_tuple(builder, packed[0]), signature.args[0], strict=True)
        values = [
            value if kind in _POINTERS else context.cast(builder, value, kind, types.float64)
            for value, kind in given
        ]
        if not native.sampler:
            values.append(ir.IntType(32)(0))
        result = ir.IntType(64) if native.whole else _DOUBLE
        prototype = ir.FunctionType(result, [value.type for value in values])
        function = cgutils.get_or_insert_function(builder.module, prototype, native.symbol)
        if not native.sampler:
            # So that LLVM drops a call whose result is unused. llvmlite does not list the last.
            set.update(function.attributes, ("readnone", "nounwind", "willreturn"))
        value = builder.call(function, values)
        return builder.sitofp(value, _DOUBLE) if native.whole else value

    def typed(_: Any, *arguments: Any) -> Any:
        return types.float64(types.StarArgTuple.from_types(arguments)), build

    return intrinsic(typed)


@intrinsic
def shift(_: Any, pointer: Any, offset: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.gep(args[0], [args[1]])

    return pointer(pointer, types.int64), build


@intrinsic
def call(_: Any, address: Any, op: Any, v: Any, g: Any, work: Any, rng: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = context.call_conv.get_function_type(types.float64, _POINTERS)
        result, exception = (cgutils.alloca_once(builder, arg.pointee) for arg in kind.args[:2])
        kernel = builder.inttoptr(args[0], kind.as_pointer())
        status = builder.call(kernel, [result, exception, *args[1:]])
        return builder.select(cgutils.is_null(builder, status), builder.load(result), _DOUBLE(nan))

    return types.float64(types.int64, *_POINTERS), build


def _reinterpret(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.bitcast(args[0], context.get_value_type(signature.return_type))


@intrinsic
def as_bits(_: Any, x: Any) -> Any:
    return types.int64(types.float64), _reinterpret


@intrinsic
def from_bits(_: Any, bits: Any) -> Any:
    return types.float64(types.int64), _reinterpret


@intrinsic
def choose(_: Any, test: Any, a: Any, b: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(*args)

    return types.float64(types.boolean, types.float64, types.float64), build


@intrinsic
def located(_: Any, like: Any, address: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[1], args[0].type)

    return like(like, types.int64), build
