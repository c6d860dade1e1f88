"""While a computer's first model is compiled, a second process compiles what most models need.

The two share nothing but the cache, and neither waits for the other: a kernel that is not there
when it is wanted is compiled on the spot. A thread would not do, as numba holds the GIL.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from likelier.engine.kernels import table
from likelier.engine.kernels.compile import announcing, compiled, is_cached
from likelier.engine.machine import runtime
from likelier.engine.samplers.steps.nuts import transition

# A model asks for these last to first, so the two processes meet in the middle.
_USUAL = (("linear", "reverse"), ("exp", "reverse"), ("exp", "forward"), ("dnorm", "score"))


@contextmanager
def head_start() -> Iterator[None]:
    """Start the process once anything has to be compiled in the block, and stop it at the end."""
    with ExitStack() as stack:

        def start() -> None:
            if not is_cached(transition):
                with suppress(OSError):
                    stack.callback(stack.enter_context(_process()).kill)

        with announcing(start):
            yield


def _process() -> "subprocess.Popen[bytes]":
    # -P keeps the user's folder, and any numpy.py in it, off the path.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


if __name__ == "__main__":
    compiled(transition)  # a quarter of all the work
    for usual in _USUAL:
        table.address(*usual)
    for kernel in (runtime.advance, runtime.replay):
        compiled(kernel)
