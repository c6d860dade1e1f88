"""Each function's kernel against its NumPy twin in the catalogue, and against differences."""

import numpy as np
import pytest
from kernel_runs import Run, check_reverse, result

from likelier.engine.kernels import table
from likelier.engine.kernels.abi import rows
from likelier.engine.kernels.catalogue import DISTRIBUTIONS, FUNCTIONS, ShapeError

INF = np.inf
RANDOM = np.random.default_rng(4)
OF_DISTRIBUTIONS = {
    prefix + name[1:] for name in DISTRIBUTIONS for prefix in ("p", "q", "density.", "logdensity.")
}
PLAIN = {f.name: f for f in FUNCTIONS.values() if f.name not in OF_DISTRIBUTIONS}
ELEMENTWISE = [name for name, f in PLAIN.items() if f.elementwise and not f.variadic]
VECTORS = RANDOM.normal(size=(2, 7))
ROOTS = RANDOM.normal(size=(2, 3, 5))
MATRICES = ROOTS @ ROOTS.swapaxes(1, 2)
KNOTS = np.array([[0.0, 1.0, 3.0]])
ON_ARRAYS = [
    *((name, [VECTORS]) for name in ("sum", "prod", "min", "max", "mean", "sd")),
    *((name, [VECTORS]) for name in ("sort", "order", "rank")),
    ("prod", [np.array([[2.0, 0, 3], [0, 0, 3]])]),
    ("rank", [np.array([[2.0, 1, 2, 1, 0]])]),
    ("inprod", [VECTORS, VECTORS[:1] + 1]),
    ("logdet", [MATRICES]),
    ("inverse", [MATRICES]),
    ("matmul", [ROOTS, ROOTS[:1, :2].swapaxes(1, 2)]),
    ("matmul", [VECTORS[:, :3], ROOTS]),
    ("matmul", [ROOTS, VECTORS[:, :5]]),
    ("interp.lin", [np.array([-1, 0.4, 2.2, 7]), KNOTS, np.array([[5.0, 2, 4]])]),
    ("ordered.logit", [np.array([-1, 0.4, 7]), KNOTS]),
    ("ordered.probit", [np.array([-1, 0.4, 2.2]), KNOTS]),
    ("mexp", [ROOTS[:, :, :3]]),
    ("dinterval", [np.array([-1, 0, 0.5, 3, 4]), KNOTS]),
]


def test_every_name_in_the_catalogue_has_its_kernels():
    # As a function, dsum becomes `sum`. Once it is observed, one of its parts is solved for.
    functions = [function for function in FUNCTIONS.values() if function.name != "dsum"]
    assert all(table.has(function.name, "forward") for function in functions)
    assert all(table.has(f.name, "reverse") for f in functions if not f.jumps)
    for distribution in (d for d in DISTRIBUTIONS.values() if not (d.chances or d.variadic)):
        roles = ("logp", "score") + ("draw", "typical") * (not distribution.observes)
        assert all(table.has(distribution.name, role) for role in roles)
        assert table.has(f"mass.{distribution.name}", "draw") == distribution.truncatable
    assert {*ELEMENTWISE, *dict(ON_ARRAYS), "dsum", "mstate"} == set(PLAIN)


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_elementwise(name):
    function, count = PLAIN[name], len(PLAIN[name].parameters)
    grid = np.meshgrid(*[[-2.5, -1, 0, 0.3, 0.5, 1, 2, 3.5]] * count)
    arguments = [axis.ravel() for axis in grid]
    named = dict(zip(function.parameters, arguments, strict=True))
    valid = np.all([check.holds(named) for check in function.checks], axis=0)
    wanted = np.where(valid, function.evaluate(*arguments), np.nan)
    np.testing.assert_allclose(result(name, *arguments), wanted, rtol=2e-14, atol=1e-16)
    if table.has(name, "reverse"):
        inside = RANDOM.uniform(0.1, 0.9, (count, 3)) + (name == "arccosh")
        check_reverse(name, inside, range(count))


@pytest.mark.parametrize(("name", "arguments"), ON_ARRAYS)
def test_on_arrays(name, arguments):
    wanted = PLAIN[name].evaluate(*arguments)
    assert wanted.shape[1:] == PLAIN[name].shape(*(argument.shape[1:] for argument in arguments))
    flat, width = [rows(argument) for argument in arguments], rows(wanted).shape[1]
    assert result(name, *flat, width=width).ravel() == pytest.approx(rows(wanted).ravel())
    if table.has(name, "reverse"):
        symmetric = [0] if name in ("logdet", "inverse") else []
        check_reverse(name, flat, range(len(flat)), width, symmetric)


def test_conventions_of_the_language():
    assert result("multiply", [0, -INF], [-INF, 0]).tolist() == [0, 0]
    assert np.isnan(result("inprod", [[0, 1]], [[-INF, 1]]))
    assert result("round", [-2.5, 2.5]).tolist() == [-2, 3]
    assert result("step", [-1e-300, 0]).tolist() == [0, 1]
    assert result("equals", 1, [1 + 1e-15, 1 + 1e-14]).tolist() == [1, 0]
    assert result("phi", [-50, 50]).tolist() == [2.0**-52, 1 - 2.0**-52]
    assert result("ilogit", [-800, 800]).tolist() == [0, 1]
    assert result("ifelse", 1, 2, np.nan) == 2
    assert result("interp.lin", [-1, 2, 7], KNOTS, [[5, 2, 4]]).tolist() == [5, 3, 4]


def test_selection_of_arrays():
    choices = [[10.0, 11, 20, 21, 30, 31]]
    picked = result("select", [3, 1, 4], choices, width=2)
    np.testing.assert_array_equal(picked, [[30, 31], [10, 11], [np.nan, np.nan]])
    check_reverse("select", ([3, 1, 3], choices), [1], width=2)


@pytest.mark.parametrize("count", [1, 3, 9])
@pytest.mark.parametrize("scatter", [False, True])
def test_linear_predictor(count, scatter):
    offset, a, b, c, d = RANDOM.normal(size=(5, count))
    operands = (offset, 0.7, a, b, -1.2, c, d, 0.4, 3.0)
    wanted = offset + 0.7 * a - 1.2 * b + c * d + 1.2
    assert result("linear", *operands, scatter=scatter) == pytest.approx(wanted)
    check_reverse("linear", operands, range(9), scatter=scatter)


@pytest.mark.parametrize("count", [2, 8])
def test_zero_wins_in_a_linear_predictor(count):
    run = Run(np.zeros(count), 1.0, 0.0, np.full(count, -INF))
    run("linear", "forward")
    run("linear", "reverse")
    assert (run[0] == 1).all()
    assert not run.g.any()


@pytest.mark.parametrize(
    ("name", "u", "bounds", "free"),
    [
        ("above", [[0.3]], [1.5], [0]),
        ("below", [[0.3]], [1.5], [0]),
        ("between", [[0.3]], [1.5, 4], [0]),
        ("between", [[-2.3]], [1.5, 4], [0]),
        ("simplex", [[0.3, -1, 2]], [], [0, 1, 2]),
        ("positive_definite", [[0.3, -1, 2, -0.4, 0.6, 0.1]], [], [0, 1, 2, 4, 5, 8]),
    ],
)
def test_bijections(name, u, bounds, free):
    width = {"simplex": 4, "positive_definite": 9}.get(name, 1)
    run = Run(np.zeros((1, width)), u, *bounds)

    def element(k):
        run(name, "forward")
        return run[0][0, k]

    jacobian = [run.differences(lambda k=k: element(k), 1)[0] for k in free]
    assert run(name, "forward") == pytest.approx(np.linalg.slogdet(jacobian)[1], abs=1e-6)
    run.v[run.slots[1]] = 0
    run(name, "inverse")
    assert run[1] == pytest.approx(np.array(u))
    check_reverse(name, (np.vstack([u, np.negative(u)]), *bounds), range(1 + len(bounds)), width)


def test_a_value_on_the_boundary_has_finite_free_coordinates():
    run = Run([0.0, 1.0], [0.0, 0.0], 0.0, 1.0)
    run("between", "inverse")
    assert np.isfinite(run[1]).all()


@pytest.mark.parametrize(
    ("entry", "shapes", "message"),
    [
        (FUNCTIONS["+"], [(2,), (3,)], "cannot combine a vector of 2 with a vector of 3"),
        (FUNCTIONS["%*%"], [(3,), (1, 3)], "cannot multiply a vector of 3 by a 1 by 3 matrix"),
        (DISTRIBUTIONS["dnorm"], [(2,), ()], "dnorm's mu must be a single number"),
        (DISTRIBUTIONS["dmnorm"], [(2,), (3, 3)], "do not match"),
        (DISTRIBUTIONS["dwish"], [(2, 3), ()], "must be a square matrix"),
    ],
)
def test_shapes_that_do_not_fit(entry, shapes, message):
    with pytest.raises(ShapeError, match=message):
        entry.shape(*shapes)
