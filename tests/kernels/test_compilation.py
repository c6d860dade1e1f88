"""Machine code: that it agrees with the Python it came from, and how it is cached."""

import os
import subprocess
import sys

import numpy as np
import pytest
from kernel_runs import Run, result
from scipy import special, stats

from likelier.core.errors import LikelierError
from likelier.engine.kernels import backend, batches, linear, native, random, store, translation
from likelier.engine.kernels.catalogue import FUNCTIONS

RANDOM = np.random.default_rng(5)
# More rows than one chunk holds, and not a whole number of vectors.
ROWS = 1031
SCRIPT = """
import sys
import numpy as np
from likelier.engine.kernels import batches, compile
with compile.announcing(lambda: print("compiling")):
    print(batches.evaluate("negate", np.array([2.0])), "numba" in sys.modules)
"""


@pytest.mark.parametrize(
    ("name", "reference", "x"),
    [
        ("exp", np.exp, np.linspace(-750, 712, 20_001)),
        ("log", np.log, np.r_[np.geomspace(5e-324, 1e308, 20_001), np.linspace(0.5, 2, 5001)]),
        ("ilogit", special.expit, np.linspace(-700, 50, 20_001)),
    ],
)
def test_vectorised_functions_are_good_to_the_last_places(name, reference, x):
    x = np.r_[x, 0, -1, np.inf, -np.inf, np.nan]
    with np.errstate(all="ignore"):
        wanted = reference(x)
    np.testing.assert_allclose(result(name, x, compiled=True), wanted, rtol=7e-16, atol=5e-324)


@pytest.mark.parametrize(
    ("name", "role", "operands"),
    [
        ("dbin_logit", "score", (2.0, RANDOM.integers(4, size=ROWS), RANDOM.normal(size=ROWS), 3)),
        ("dbeta", "score", (2.0, RANDOM.random(ROWS), *RANDOM.gamma(2, 4, (2, ROWS)))),
        ("dnorm", "score", (1.0, *RANDOM.normal(size=(2, ROWS)), 2.0)),
        ("dnorm", "draw", (RANDOM.normal(size=ROWS), 2.0)),
        ("linear", "forward", (0.3, 2.0, *RANDOM.normal(size=(3, ROWS)))),
        ("linear", "reverse", (0.3, 2.0, *RANDOM.normal(size=(3, ROWS)))),
    ],
)
@pytest.mark.parametrize("scatter", [False, True])
def test_machine_code_agrees_with_python(name, role, operands, scatter):
    plain, fast = (
        Run(np.zeros(ROWS), *operands, compiled=c, scatter=scatter) for c in (False, True)
    )
    for run in (plain, fast):
        run.g[run.slots[0]] = np.cos(run.slots[0])
    assert fast(name, role) == pytest.approx(plain(name, role), rel=1e-12)
    np.testing.assert_allclose([fast.v, fast.g], [plain.v, plain.g], rtol=1e-10, atol=1e-13)


def test_constants_and_data_blocks_reach_the_kernels():
    x = np.array([[0.5, 1.0], [2.0, -1.0]])
    one = np.ones(1)
    assert FUNCTIONS["dnorm"].evaluate(x, one, 4 * one) == pytest.approx(stats.norm.pdf(x, 1, 0.5))
    draws = batches.draw("dnorm", random.generator(1), (), np.array([0.0, 100.0]), 100 * one)
    assert draws == pytest.approx([0, 100], abs=0.5)


def test_only_the_first_run_compiles_and_says_so(tmp_path):
    def output():
        environment = os.environ | {store.VARIABLE: str(tmp_path)}
        command = [sys.executable, "-c", SCRIPT]
        return subprocess.run(command, env=environment, capture_output=True, text=True).stdout

    assert output() == "compiling\n[-2.] True\n"
    assert output() == "[-2.] False\n"


@pytest.fixture
def fresh_folder(monkeypatch, tmp_path):
    monkeypatch.setenv(store.VARIABLE, str(tmp_path))
    return tmp_path


def test_a_damaged_entry_is_not_loaded(fresh_folder):
    store.write("kernel", b"some\ncode")
    assert store.read("kernel") == b"some\ncode"
    (fresh_folder / "kernel").write_bytes((fresh_folder / "kernel").read_bytes()[:-1])
    assert store.read("kernel") is None


@pytest.mark.skipif(os.name != "posix", reason="tests POSIX permissions")
def test_without_a_cache_folder_only_a_private_one_will_do(fresh_folder, monkeypatch):
    (fresh_folder / "file").touch()
    monkeypatch.setenv(store.VARIABLE, str(fresh_folder / "file" / "cannot-exist"))
    monkeypatch.setattr("tempfile.tempdir", str(fresh_folder))
    store.write("kernel", b"code")
    assert store.read("kernel") == b"code"
    (fresh_folder / f"likelier-{os.getuid()}").chmod(0o777)
    assert store.read("kernel") is None


def test_only_old_versions_of_the_same_kernel_are_deleted(fresh_folder):
    old, recent, new = (store.key("log", [], platform) for platform in "abc")
    others = {store.key("logit", [], "a"), "log-of-my-own.txt"}
    for name in (old, *others):
        (fresh_folder / name).touch()
        os.utime(fresh_folder / name, (0, 0))
    store.write(recent, b"code")
    store.write(new, b"code")
    assert {file.name for file in fresh_folder.iterdir()} == {recent, new, *others}


def test_a_library_that_has_changed_is_named(monkeypatch):
    with pytest.raises(LikelierError, match="which scipy"):
        native.from_scipy("gammaln", 5)
    with pytest.raises(LikelierError, match="which numpy"):
        native.from_numpy("random_nothing", 0)
    monkeypatch.delattr(translation.compiler, "compile_extra")
    with pytest.raises(LikelierError, match="version of numba"):
        backend.machine_code(linear.forward)


def test_an_edit_to_an_imported_module_changes_the_key(tmp_path, monkeypatch):
    digests = []
    for version in ("first", "second"):
        folder = tmp_path / version
        folder.mkdir()
        monkeypatch.setattr(store, "_ENGINE", folder)
        (folder / "kernel.py").write_text("from likelier.engine import (\n    middle,\n)")
        (folder / "middle.py").write_text("from likelier.engine.deep import NAME")
        (folder / "deep.py").write_text(f"NAME = '{version}'")
        digests.append(store.sources_digest(folder / "kernel.py"))
    assert digests[0] != digests[1]
