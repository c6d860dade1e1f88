"""Translate Python functions to LLVM's IR with numba's internal passes.

`numba.njit` optimises each function that a kernel calls and makes machine code of it, again for
each constant that it is given. That would be most of the wait before a first model. Here numba
stops at unoptimised IR, and the backend optimises a whole kernel once.
"""

import inspect
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import cache
from types import FunctionType
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.codegen import CodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import PassManager
from numba.core.cpu_options import FastMathOptions
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.extending import intrinsic, typeof_impl

from likelier.engine.kernels.compilable import DIRECTIVES, Directive, Routine
from likelier.engine.kernels.native import Native

_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.AnnotateTypes,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)

# Gives the intrinsic for a primitive. It is set only during `translate`.
_operations: ContextVar[Callable[[Routine], Any] | None] = ContextVar("operations", default=None)


def translate(
    kernel: Routine, arguments: tuple[Any, ...], name: str, operations: Callable[[Routine], Any]
) -> llvm.ModuleRef:
    """A module with the kernel, all that it calls, and an entry by C's convention."""
    token = _operations.set(operations)
    try:
        module = _Translation(kernel, arguments, Directive.INLINE).as_c_function(name)
    finally:
        _operations.reset(token)
    module.verify()
    return module


class _Pipeline(compiler.CompilerBase):
    """numba's passes, but for those that serve arrays, closures, exceptions and threads."""

    def define_pipelines(self) -> list[PassManager]:
        manager = PassManager("kernel")
        for each in _PASSES:
            manager.add_pass(each)
        manager.finalize()
        return [manager]


class _Library(CodeLibrary):
    """Keeps a function's IR as it comes, and the libraries of the functions that it calls."""

    # We never ask for machine code, nor look inside.
    finalize = get_function = get_llvm_str = get_asm_str = None  # type: ignore[assignment]

    def __init__(self, name: str) -> None:
        super().__init__(cpu_target.target_context.codegen(), name)
        self.callees: list[CodeLibrary] = []

    def add_ir_module(self, module: ir.Module) -> None:
        self.module = llvm.parse_assembly(str(module))

    def add_linking_library(self, library: CodeLibrary) -> None:
        if library is not rtsys.library:
            self.callees.append(library)


class _Translation:
    """One function, for one tuple of argument types."""

    def __init__(self, function: Routine, arguments: tuple[Any, ...], directive: Directive) -> None:
        flags: Any = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.error_model, flags.forceinline = "numpy", directive is Directive.INLINE
        # Without numba's runtime, code that allocates does not compile.
        flags.nrt = False
        flags.fastmath = FastMathOptions(directive.fastmath)
        contexts = cpu_target.typing_context, cpu_target.target_context
        library = _Library(function.__name__)
        with global_compiler_lock:
            self._result = compiler.compile_extra(
                *contexts, function, arguments, None, flags, {}, library, _Pipeline
            )
        self.signature = self._result.signature

    def call(self, context: Any, builder: ir.IRBuilder, signature: Any, values: Sequence) -> Any:
        """Emit a call from another translated function."""
        context.add_linking_libs([self._result.library])
        return context.call_internal(builder, self._result.fndesc, signature, values)

    def as_c_function(self, name: str) -> llvm.ModuleRef:
        context, signature = cpu_target.target_context, self.signature
        module = context.create_module(name)
        result = context.get_value_type(signature.return_type)
        kind = ir.FunctionType(result, map(context.get_value_type, signature.args))
        entry = ir.Function(module, kind, name)
        builder = ir.IRBuilder(entry.append_basic_block())
        status, value = context.call_internal_no_propagate(
            builder, self._result.fndesc, signature, entry.args
        )
        builder.ret(builder.select(status.is_error, result(float("nan")), value))

        linked = llvm.parse_assembly(str(module))
        with global_compiler_lock:
            for library in _reached(self._result.library):
                ours = isinstance(library, _Library)
                part = library.module if ours else library._get_module_for_linking()
                linked.link_in(part, preserve=True)
        return linked


def _reached(library: CodeLibrary) -> dict[Any, None]:
    """A library and all that it calls, each once and in a fixed order."""
    reached = {library: None}
    for callee in getattr(library, "callees", ()):
        reached |= _reached(callee)
    return reached


@cache
def _translated(function: FunctionType) -> Any:
    """An intrinsic that translates the function for the types that it is called with."""
    named, starred = function.__code__.co_argcount, function.__code__.co_flags & inspect.CO_VARARGS

    def typed(_: Any, *arguments: Any) -> Any:
        if starred:
            arguments = (*arguments[:named], types.StarArgTuple.from_types(arguments[named:]))
        translation = _Translation(function, arguments, DIRECTIVES[function])
        return translation.signature, lambda *given: translation.call(*given)

    # numba packs a call's arguments as this signature asks, and skips its first parameter.
    first = inspect.Parameter("typing_context", inspect.Parameter.POSITIONAL_ONLY)
    parameters = [first, *inspect.signature(function).parameters.values()]
    typed.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return intrinsic(typed)


@cache
def _type_of(operation: Any) -> Any:
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(operation)


_typeof_others = typeof_impl.dispatch(FunctionType)


@typeof_impl.register(FunctionType)
@typeof_impl.register(Native)
def _typeof(function: Any, context: Any) -> Any:
    """Tell numba what stands for each of our functions in translated code."""
    operations = _operations.get()
    if operations is None or function not in DIRECTIVES:
        return _typeof_others(function, context)
    primitive = DIRECTIVES[function] is Directive.PRIMITIVE
    return _type_of(operations(function) if primitive else _translated(function))
