"""What a command does to start and end quickly. It owns its process, so the library does not."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import LazyLoader, find_spec, module_from_spec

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


def defer_unused_numpy() -> None:
    """Load those parts only if something in them is used, which saves a fifth of a short run."""
    import numpy

    for name in _SELDOM_USED:
        if name not in vars(numpy) and (spec := find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            sys.modules[spec.name] = vars(numpy)[name] = module = module_from_spec(spec)
            spec.loader.exec_module(module)
