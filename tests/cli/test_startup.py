"""What a command leaves unloaded, and that doing so changes nothing."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from likelier.core.cache import CACHE_VARIABLE

COUNTS = ("compare", "12/40", "5/35")
BCG = Path(__file__).parents[2] / "examples" / "bcg.csv"


def python(*words, **variables):
    command, environment = [sys.executable, *words], os.environ | variables
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", check=True, env=environment
    )


@pytest.mark.parametrize("words", [COUNTS, ("meta", str(BCG))])
def test_a_short_command_imports_no_heavy_library(words):
    log = python("-X", "importtime", "-m", "likelier", *words).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "numpy" in imported
    assert not imported & {"pandas", "matplotlib", "numba", "scipy.stats", "scipy.optimize"}
    assert not imported & {"numpy.f2py.rules", "unittest", "likelier.results.report.contents"}
    assert not imported & {"scipy.special._basic", "numpy.ma.core"}


@pytest.mark.parametrize(
    "use",
    [
        "from numpy.testing import assert_equal; import numpy.ma.core;"
        "assert_equal(np.ma.masked_less(np.random.default_rng(1).permutation(4), 2).sum(), 5)",
        "import scipy.special; assert scipy.special.comb(5, 2) == 10",
        "from scipy.special import cython_special; assert cython_special.expit(0.0) == 0.5",
        "from scipy import optimize, special, stats; assert special.roots_legendre(1)[1] == 2",
    ],
)
def test_the_parts_of_numpy_and_scipy_that_a_command_defers_still_work(use):
    defer = "from likelier.interfaces.cli.startup import defer_unused_scipy; defer_unused_scipy()"
    python("-c", f"{defer}; import numpy as np; {use}")


def test_the_answer_is_the_same_whatever_the_state_of_the_cache(tmp_path):
    def answer():
        return python("-m", "likelier", *COUNTS, **{CACHE_VARIABLE: str(tmp_path)}).stdout

    first, (entry,) = answer(), tmp_path.iterdir()
    written = entry.stat().st_mtime_ns
    assert (answer(), entry.stat().st_mtime_ns) == (first, written)
    entry.write_bytes(entry.read_bytes()[:-100])
    assert answer() == first
