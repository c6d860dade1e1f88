"""LLVM's part: optimise a module for this processor into an object file, and load such a file."""

from functools import cache

import llvmlite.binding as llvm

from likelier.engine.kernels.native import SYMBOLS

# The name of the kernel in its module and object file.
ENTRY = "kernel"

_loaded: list[llvm.ExecutionEngine] = []


@cache
def host() -> tuple[str, str, str, tuple[int, ...]]:
    """This computer's triple, processor and features, and the version of LLVM."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features, llvm.llvm_version_info


def object_file(module: llvm.ModuleRef) -> bytes:
    """Machine code that exports ENTRY alone."""
    # LLVM drops a private definition once it has been copied into its callers.
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != ENTRY:
            value.linkage = "internal"
    machine = _target_machine()
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization, tuning.slp_vectorization = True, False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return machine.emit_object(module)


def bind_symbols() -> None:
    """Tell LLVM where the C functions are that kernels call."""
    for symbol, address in SYMBOLS.items():
        llvm.add_symbol(symbol, address)


def load(code: bytes) -> int:
    """The address of an object file's ENTRY."""
    # Every time, since numba binds some of the same names when it first compiles.
    bind_symbols()
    # An engine for each kernel, since all have the same name.
    empty = llvm.parse_assembly("")
    engine = llvm.create_mcjit_compiler(empty, _target_machine())
    # It must be made with a module, but compiling even an empty one is most of a load's time.
    engine.remove_module(empty)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _loaded.append(engine)
    return engine.get_function_address(ENTRY)


def _target_machine() -> llvm.TargetMachine:
    """An engine takes over the one that it is given, so each is new."""
    triple, processor, features, _ = host()
    target = llvm.Target.from_triple(triple)
    # As in numba: the loader cannot handle position-independent code on x86, and needs it on POWER.
    relocation = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")
    return target.create_target_machine(processor, features, opt=3, reloc=relocation, jit=True)
