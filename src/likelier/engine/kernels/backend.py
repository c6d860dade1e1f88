"""Turn a kernel into machine code, with numba. Imported only when the cache lacks one.

The quicker way, in translation.py, runs numba's own passes. It is tried first, and where a release
of numba does not fit it, `numba.cfunc` takes over. Both ways need the intrinsics here, which use a
few undocumented parts of numba's code generator.
"""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload, register_jitable

from likelier.engine.kernels import jit
from likelier.engine.kernels.compilable import DIRECTIVES, Directive, Routine, reached
from likelier.engine.kernels.native import Native

_POINTERS = tuple(map(types.CPointer, (types.int64, *[types.float64] * 3, types.uint64)))
_DOUBLE = ir.DoubleType()


def machine_code(kernel: Callable[..., float]) -> bytes:
    """An object file that exports the kernel."""
    try:
        module = by_internals(kernel)
    except Exception as error:
        # Changed internals may fail in any way. A fault in the kernel itself is raised again.
        module = by_public_interface(kernel)
        # Of this kind, so that pytest shows it to developers and Python hides it from users.
        message = f"compiled the slow way under numba {numba.__version__}: {error!r}"
        warnings.warn(message, DeprecationWarning, stacklevel=1)
    return jit.object_file(module)


def by_internals(kernel: Callable[..., float]) -> llvm.ModuleRef:
    from likelier.engine.kernels.translation import translate

    return translate(kernel, _POINTERS, jit.ENTRY, _operation)


def by_public_interface(kernel: Callable[..., float]) -> llvm.ModuleRef:
    for function in list(reached(kernel))[1:]:
        _register(function)
    jit.bind_symbols()
    signature, fastmath = types.float64(*_POINTERS), Directive.INLINE.fastmath
    callback = numba.cfunc(signature, error_model="numpy", fastmath=fastmath)(kernel)
    module = llvm.parse_assembly(callback.inspect_llvm())
    module.get_function(callback.native_name).name = jit.ENTRY
    return module


@cache
def _register(function: Routine) -> None:
    directive = DIRECTIVES[function]
    if directive is Directive.PRIMITIVE:
        operation = _operation(function)
        overload(function)(lambda *arguments: lambda *arguments: operation(*arguments))
    else:
        inlined = directive is Directive.INLINE
        register_jitable(error_model="numpy", fastmath=directive.fastmath, forceinline=inlined)(
            function
        )


@cache
def expose_c_library() -> None:
    """Let LLVM find the functions of numba's C library, as compiling anything does."""
    numba.cfunc(types.void())(lambda: None)


def _operation(primitive: Routine) -> Any:
    """The intrinsic that stands for a primitive in compiled code."""
    return _native(primitive) if isinstance(primitive, Native) else globals()[primitive.__name__]


@cache
def _native(native: Native) -> Any:
    def build(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        values = []
        for k, kind in enumerate(signature.args[0]):
            value = builder.extract_value(packed[0], k)
            values.append(
                value if kind in _POINTERS else context.cast(builder, value, kind, types.float64)
            )
        if not native.sampler:
            values.append(ir.IntType(32)(0))
        result = ir.IntType(64) if native.whole else _DOUBLE
        prototype = ir.FunctionType(result, [value.type for value in values])
        declared = builder.module.globals.get(native.symbol)
        function = declared or ir.Function(builder.module, prototype, native.symbol)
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
