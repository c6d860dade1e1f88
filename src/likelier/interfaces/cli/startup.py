"""What a command does to start and end quickly. It owns its process, so the library does not."""

import dataclasses
import gc
import marshal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import LazyLoader, find_spec, module_from_spec
from typing import Any

from likelier.core.version import __version__

# NumPy imports these when they are first touched, and SciPy touches all of NumPy as it loads.
_SELDOM_USED = ("f2py", "ma", "random", "testing")


@contextmanager
def few_collections() -> Iterator[None]:
    """Imports make many objects and no garbage. Searching them took a tenth of a short run."""
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.freeze()  # or Python searches all of NumPy and SciPy on its way out


@contextmanager
def cached_dataclasses() -> Iterator[None]:
    """Python compiles the methods of every dataclass afresh in each process, for a fifth of a short
    run. This keeps their bytecode by its source, as a .pyc file does a module's."""
    from likelier.core.cache import cache_key, read_cached, write_cached

    key = cache_key("dataclasses", f"{sys.version} {__version__}")
    known: dict[str, bytes] = marshal.loads(read_cached(key) or marshal.dumps({}))
    count = len(known)

    def run(source: str, *namespaces: Any) -> None:
        if source not in known:
            known[source] = marshal.dumps(compile(source, "<string>", "exec"))
        exec(marshal.loads(known[source]), *namespaces)

    vars(dataclasses)["exec"] = run
    try:
        yield
    finally:
        del vars(dataclasses)["exec"]
        if len(known) > count:
            write_cached(key, marshal.dumps(known))


def defer_unused_scipy() -> None:
    """Load only the ufuncs of scipy.special, until something else in it is asked for. The rest
    takes a fifth of a short run, mostly to rewrite their docstrings."""
    _defer_unused_numpy()
    if "scipy.special" in sys.modules or not (spec := find_spec("scipy.special")):
        return
    sys.modules[spec.name] = special = module_from_spec(spec)

    def load_the_rest(name: str) -> object:
        vars(special).pop("__getattr__", None)
        assert spec.loader is not None
        spec.loader.exec_module(special)
        return getattr(special, name)

    vars(sys.modules["scipy"])["special"] = special
    try:
        ufuncs = import_module("scipy.special._ufuncs")
    except ImportError:  # that module is private, and SciPy may move it
        load_the_rest("__name__")
    else:
        vars(special).update({name: getattr(ufuncs, name) for name in ufuncs.__all__})
        vars(special)["__getattr__"] = load_the_rest


def _defer_unused_numpy() -> None:
    """Load those parts only if something in them is used."""
    import numpy

    for name in _SELDOM_USED:
        if name not in vars(numpy) and (spec := find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            sys.modules[spec.name] = vars(numpy)[name] = module = module_from_spec(spec)
            spec.loader.exec_module(module)
