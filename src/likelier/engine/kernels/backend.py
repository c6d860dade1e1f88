"""Turn a kernel into machine code. Imported only when the cache lacks one."""

import inspect
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, typeof_impl

from likelier.engine.kernels.compile import (
    CALLED,
    ENTRY,
    INLINED,
    PRIMITIVES,
    REORDERED,
    target_machine,
)
from likelier.engine.kernels.native import Native
from likelier.engine.kernels.translation import Translation, type_of, unsupported

_POINTERS = tuple(map(types.CPointer, (types.int64, *[types.float64] * 3, types.uint64)))
_DOUBLE = ir.DoubleType()


def machine_code(kernel: Callable[..., float]) -> bytes:
    """An object file that exports the kernel as ENTRY."""
    try:
        module = Translation(kernel, _POINTERS, inline=True, reorder=False).as_c_function(ENTRY)
    except (AttributeError, TypeError) as error:
        # numba reports a fault in the kernel itself with errors of its own.
        raise unsupported(error) from error
    # LLVM drops a private definition once it has been copied into its callers.
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != ENTRY:
            value.linkage = "internal"
    machine = target_machine()
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization, tuning.slp_vectorization = True, False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return machine.emit_object(module)


_typeof_others = typeof_impl.dispatch(FunctionType)


@typeof_impl.register(FunctionType)
@typeof_impl.register(Native)
def _typeof(function: Any, context: Any) -> Any:
    """Tell numba what stands for each of our functions in compiled code."""
    if isinstance(function, Native):
        return type_of(_native(function))
    if function in PRIMITIVES:
        return type_of(globals()[function.__name__])
    if function in INLINED or function in CALLED or function in REORDERED:
        return type_of(_translated(function))
    return _typeof_others(function, context)


@cache
def _translated(function: FunctionType) -> Any:
    named, starred = function.__code__.co_argcount, function.__code__.co_flags & inspect.CO_VARARGS

    def typed(_: Any, *arguments: Any) -> Any:
        if starred:
            arguments = (*arguments[:named], types.StarArgTuple.from_types(arguments[named:]))
        translation = Translation(function, arguments, function in INLINED, function in REORDERED)
        return translation.signature, lambda *given: translation.call(*given)

    # numba packs a call's arguments as this signature asks, and skips its first parameter.
    first = inspect.Parameter("typing_context", inspect.Parameter.POSITIONAL_ONLY)
    parameters = [first, *inspect.signature(function).parameters.values()]
    typed.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return intrinsic(typed)


@cache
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
        kind = ir.FunctionType(_DOUBLE, [pointer.type for pointer in args[1:]])
        return builder.call(builder.inttoptr(args[0], kind.as_pointer()), args[1:])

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
