"""Machine code: that it agrees with the Python it came from, and how it is cached."""

import os
import subprocess
import sys
from types import ModuleType

import numpy as np
import pytest
from kernel_runs import Run, result
from scipy import special, stats

from likelier.core.cache import CACHE_VARIABLE, cache_key, read_cached, write_cached
from likelier.core.errors import LikelierError
from likelier.engine.kernels import abi, backend, jit, native, random, table
from likelier.engine.kernels.catalogue import FUNCTIONS
from likelier.engine.kernels.compilable import fingerprint, inline, reduction

RANDOM = np.random.default_rng(5)
# More rows than one chunk holds, and not a whole number of vectors.
ROWS = 1031
# The quantile calls the C library's log, exp, expm1, log1p and pow. Windows has two such libraries.
SCRIPT = """
import hashlib
import sys
import numpy as np
from likelier.engine.kernels import compile
from likelier.engine.kernels.catalogue import FUNCTIONS
p = np.linspace(0.01, 0.99, 10_000)
with compile.announcing(lambda: print("compiling")):
    quantiles = FUNCTIONS["qweib"].evaluate(p, p, p)
print("numba" in sys.modules, hashlib.sha256(quantiles).hexdigest())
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
    draws = table.draw("dnorm", random.generator(1), (), np.array([0.0, 100.0]), 100 * one)
    assert draws == pytest.approx([0, 100], abs=0.5)


def output_of(script, cache):
    environment = os.environ | {CACHE_VARIABLE: str(cache)}
    command = [sys.executable, "-c", script]
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True).stdout


def test_only_the_first_run_compiles_and_later_ones_give_the_same_bits(tmp_path):
    first, second = (output_of(SCRIPT, tmp_path).split() for _ in range(2))
    assert first[:2] == ["compiling", "True"]
    assert second == ["False", first[2]]


def test_a_second_process_compiles_ahead_only_on_a_first_run(tmp_path):
    script = """
from likelier.engine import head_start as ahead
from likelier.engine.kernels import table
from likelier.engine.graph.build import build_graph
from likelier.engine.lowering.system import lower
system, _ = lower(build_graph("model { y ~ dnorm(exp(x), 1); x ~ dnorm(0, 1) }", {"y": 1}))
started, start = [], ahead._process
ahead._process = lambda kernels: started.append(start(kernels)) or started[-1]
with ahead.head_start(system):
    print(len(started))
    table.address("dnorm", "typical")
    started[0].wait()
with ahead.head_start(system):
    table.address("dnorm", "draw")
print(ahead.is_cached(ahead.transition), [each.returncode for each in started])
"""
    assert output_of(script, tmp_path).split() == ["0", "True", "[0]"]
    assert len(list(tmp_path.glob("exp-reverse-*"))) == 1


@pytest.fixture
def fresh_folder(monkeypatch, tmp_path):
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path))
    return tmp_path


def test_a_damaged_entry_is_not_loaded(fresh_folder):
    write_cached("kernel", b"some\ncode")
    assert read_cached("kernel") == b"some\ncode"
    (fresh_folder / "kernel").write_bytes((fresh_folder / "kernel").read_bytes()[:-1])
    assert read_cached("kernel") is None


@pytest.mark.skipif(os.name != "posix", reason="tests POSIX permissions")
def test_without_a_cache_folder_only_a_private_one_will_do(fresh_folder, monkeypatch):
    (fresh_folder / "file").touch()
    monkeypatch.setenv(CACHE_VARIABLE, str(fresh_folder / "file" / "cannot-exist"))
    monkeypatch.setattr("tempfile.tempdir", str(fresh_folder))
    write_cached("kernel", b"code")
    assert read_cached("kernel") == b"code"
    (fresh_folder / f"likelier-{os.getuid()}").chmod(0o777)
    assert read_cached("kernel") is None


def test_only_old_versions_of_the_same_kernel_are_deleted(fresh_folder):
    old, recent, new = (cache_key("log", version) for version in "abc")
    others = {cache_key("logit", "a"), "log-of-my-own.txt"}
    for name in (old, *others):
        (fresh_folder / name).touch()
        os.utime(fresh_folder / name, (0, 0))
    write_cached(recent, b"code")
    write_cached(new, b"code")
    assert {file.name for file in fresh_folder.iterdir()} == {recent, new, *others}


def test_a_library_that_has_changed_is_named():
    with pytest.raises(LikelierError, match="which scipy"):
        native.from_scipy("gammaln", 5)
    with pytest.raises(LikelierError, match="which numpy"):
        native.from_numpy("random_nothing", 0)


@pytest.mark.parametrize(
    ("name", "role", "operands"),
    [
        ("exp", "forward", (RANDOM.normal(size=ROWS),)),
        ("mass.dnorm", "draw", (RANDOM.normal(size=ROWS), 2.0, 1.0, 3.0)),
    ],
)
def test_public_numba_takes_over_when_its_internals_have_changed(name, role, operands, monkeypatch):
    kernel = table.KERNELS[name, role]
    quick = jit.object_file(backend.by_internals(kernel))
    monkeypatch.setattr("likelier.engine.kernels.translation.compiler", ModuleType("changed"))
    with pytest.warns(DeprecationWarning, match="the slow way"):
        slow = backend.machine_code(kernel)
    found = []
    for code in (quick, slow):
        run = Run(np.zeros(ROWS), *operands)
        abi.call(jit.load(code), run.op, run.v, run.g, run.work, random.pointer(run.generator))
        found.append(run[0])
    assert found[0].all()
    np.testing.assert_allclose(*found, rtol=1e-13)


def kernel_from(constant="2.0", operator="*", mark="inline", comment="", unused="0"):
    """A kernel that reaches a constant through a closure, a module and a helper."""
    module = ModuleType("likelier.helpers")
    vars(module).update(inline=inline, reduction=reduction)
    source = f"""{comment}
FACTOR, UNUSED = {constant}, {unused}
scaled = {mark}(lambda x: FACTOR {operator} x)
"""
    exec(source, vars(module))
    inner = inline(lambda x: module.scaled(x))
    return lambda op, v, g, work, rng: inner(v[0])


@pytest.mark.parametrize("edit", [{"constant": "2"}, {"operator": "+"}, {"mark": "reduction"}])
def test_an_edit_to_anything_compiled_changes_the_fingerprint(edit):
    assert fingerprint(kernel_from(**edit)) != fingerprint(kernel_from())


def test_no_other_edit_does():
    assert fingerprint(kernel_from(comment="# Why\n", unused="1")) == fingerprint(kernel_from())


@pytest.mark.parametrize("missing", [("numba",), ("llvmlite", "numba")])
def test_without_a_compiler_only_sampling_is_refused(missing, tmp_path):
    script = f"""
import sys
sys.modules.update(dict.fromkeys({missing}))
import likelier as lk
assert all(getattr(lk, name) for name in lk.__all__)
lk.compare("14/40", "20/40")
lk.graph("model {{ x ~ dnorm(0, 1); y ~ dnorm(exp(x), 1) }}")
try:
    lk.run("model {{ x ~ dnorm(0, 1) }}")
except lk.LikelierError as error:
    print(error)
"""
    assert f"the engine needs the package {missing[0]}," in output_of(script, tmp_path)
