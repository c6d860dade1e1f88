"""While a computer's first model is compiled, a second process compiles what NUTS will need.

The two share nothing but the cache, and neither waits for the other: a kernel that is not there
when it is wanted is compiled on the spot. A thread would not do, as numba holds the GIL.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from likelier.engine.kernels import table
from likelier.engine.kernels.compile import announcing, compiled, is_cached
from likelier.engine.lowering.system import System
from likelier.engine.machine import runtime
from likelier.engine.samplers.steps.nuts import transition


@contextmanager
def head_start(system: System) -> Iterator[None]:
    """Start the process once anything has to be compiled in the block, and stop it at the end."""
    with ExitStack() as stack:

        def start() -> None:
            if not is_cached(transition):
                with suppress(OSError):
                    stack.callback(stack.enter_context(_process(_gradients(system))).kill)

        with announcing(start):
            yield


def _gradients(system: System) -> list[str]:
    """As "op:role", last needed first, so that the two processes meet in the middle."""
    wanted = [(step.op, "reverse") for step in system.functions]
    wanted += [(term.op, "score") for term in reversed(system.terms)]
    return [":".join(kernel) for kernel in dict.fromkeys(wanted) if table.has(*kernel)]


def _process(kernels: list[str]) -> "subprocess.Popen[bytes]":
    # -P keeps the user's folder, and any numpy.py in it, off the path.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, *kernels],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


if __name__ == "__main__":
    compiled(transition)  # a quarter of all the work
    compiled(runtime.advance)
    compiled(runtime.replay)
    for name in sys.argv[1:]:
        table.address(*name.split(":"))
