"""The functions and operators of the model language.

`c`, `rep`, `t`, `length`, `dim` and `:` only rearrange or count elements, and belong to the graph.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from likelier.core.arrays import Floats
from likelier.engine.kernels.abi import EQUALS_GAP, rows
from likelier.engine.kernels.catalogue import checks as c
from likelier.engine.kernels.catalogue.checks import Check, Shape, ShapeError
from likelier.engine.kernels.catalogue.distributions import DISTRIBUTIONS, Distribution

_EPSILON = float(np.finfo(float).eps)


def _common_shape(*shapes: Shape) -> Shape:
    distinct = [shape for shape in dict.fromkeys(shapes) if shape not in ((), (1,))]
    if len(distinct) > 1:
        raise ShapeError(f"cannot combine {' with '.join(map(c.describe, distinct))}")
    return distinct[0] if distinct else ()


@dataclass(frozen=True)
class Function:
    """A function's signature, and its value on constants.

    `shape` maps the arguments' shapes to the result's. A function that `jumps` is discontinuous in
    its arguments (ifelse: in its first).
    """

    name: str
    signature: str
    formula: Callable[..., Floats]
    checks: tuple[Check, ...] = ()
    aliases: tuple[str, ...] = ()
    shape: Callable[..., Shape] = _common_shape
    jumps: bool = False

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(self.signature.split(", "))

    @property
    def variadic(self) -> bool:
        return self.signature == "..."

    @property
    def elementwise(self) -> bool:
        return self.shape is _common_shape

    def evaluate(self, *arguments: Floats) -> Floats:
        """The result for each instance. Elementwise functions broadcast as NumPy does."""
        with np.errstate(all="ignore"):
            return np.asarray(self.formula(*arguments), dtype=float)


# Functions are worked out on constants by NumPy, so that no kernel is compiled for those.


def _multiply(a: Floats, b: Floats) -> Floats:
    """Zero wins: 0 * log(0) is 0, which residual deviances rely on."""
    return np.where((a == 0) | (b == 0), 0.0, a * b)


def _special(name: str, x: Floats) -> Floats:
    import scipy.special

    return getattr(scipy.special, name)(x)


def _phi(x: Floats) -> Floats:
    """The normal distribution function, which JAGS keeps off 0 and 1."""
    p = _special("ndtr", x)
    return np.where(p == 0, _EPSILON, np.where(p == 1, 1 - _EPSILON, p))


def _fold(operation: np.ufunc, *arguments: Floats) -> Floats:
    """Combine every element of every argument."""
    return reduce(operation, (operation.reduce(rows(argument), axis=1) for argument in arguments))


def _matrix_product(a: Floats, b: Floats) -> Floats:
    left = a if a.ndim == 3 else a.reshape(len(a), 1, -1)
    right = b if b.ndim == 3 else b.reshape(len(b), -1, 1)
    product = left @ right
    return product.squeeze(tuple(axis for axis in (1, 2) if product.shape[axis] == 1))


def _inverse(matrix: Floats) -> Floats:
    result = np.linalg.inv(c.squares(matrix))
    return ((result + result.swapaxes(1, 2)) / 2).reshape(matrix.shape)


def _order(x: Floats) -> Floats:
    return np.argsort(rows(x), axis=1, kind="stable").reshape(x.shape).astype(float) + 1


def _interpolate(x: Floats, xs: Floats, ys: Floats) -> Floats:
    xs, ys = rows(xs), rows(ys)
    # Each segment adds the share of its rise that lies to the left of x.
    share = np.clip((x[:, None] - xs[:, :-1]) / np.diff(xs), 0, 1)
    return ys[:, 0] + (share * np.diff(ys)).sum(axis=1)


def _round_to(x: Floats, places: Floats) -> Floats:
    scale = 10.0**places
    return np.rint(x * scale) / scale


def _by_kernel(name: str, elementwise: bool, *arguments: Floats) -> Floats:
    """A density, distribution function or quantile, which exist as kernels alone."""
    from likelier.engine.kernels.table import evaluate  # slow to import

    if not elementwise:
        return evaluate(name, *arguments)
    alike = np.broadcast_arrays(*arguments)
    return evaluate(name, *(argument.ravel() for argument in alike)).reshape(alike[0].shape)


def _by_array_kernel(name: str, *arguments: Floats) -> Floats:
    from likelier.engine.kernels.table import evaluate

    shape = FUNCTIONS[name].shape(*(argument.shape[1:] for argument in arguments))
    return evaluate(name, *arguments, shape=shape)


def _categories(name: str, spare: int, *shapes: Shape) -> Shape:
    """One for each row of the last argument, and `spare` more."""
    DISTRIBUTIONS[f"d{name}"].shape(*shapes)
    return c.dropped((*shapes[-1], 1)[0] + spare)


def _of_arrays(name: str, signature: str, shape: Callable[..., Shape], *checks: Check) -> Function:
    return Function(name, signature, partial(_by_array_kernel, name), checks, shape=shape)


def _scalar(*shapes: Shape) -> Shape:
    return ()


def _same_vector(shape: Shape) -> Shape:
    return c.dropped(c.vector_length(shape, "the argument"))


def _same_square(shape: Shape) -> Shape:
    side = c.matrix_side(shape, "the argument")
    return c.dropped(side, side)


def _scalar_of_square(shape: Shape) -> Shape:
    c.matrix_side(shape, "the argument")
    return ()


def _scalar_of_pair(left: Shape, right: Shape) -> Shape:
    if np.prod(left) != np.prod(right):
        raise ShapeError(f"cannot pair {c.describe(left)} with {c.describe(right)}")
    return ()


def _scalar_of_sample(shape: Shape) -> Shape:
    if np.prod(shape) < 2:
        raise ShapeError("sd needs at least two values")
    return ()


def _interpolation_shape(x: Shape, xs: Shape, ys: Shape) -> Shape:
    c.require_scalar(x, "interp.lin's x")
    c.vector_length(xs, "interp.lin's xs")
    return _scalar_of_pair(xs, ys)


def _product_shape(left: Shape, right: Shape) -> Shape:
    """A vector is a row on the left and a column on the right."""
    height, inner = (1, 1, *left)[-2:]
    depth, width = (*right, 1, 1)[:2]
    if inner != depth or max(len(left), len(right)) > 2:
        raise ShapeError(f"cannot multiply {c.describe(left)} by {c.describe(right)}")
    return c.dropped(height, width)


def _within(low: float, high: float, requirement: str) -> tuple[Check, ...]:
    return (Check(("x",), lambda x: (x >= low) & (x <= high), f"the argument must {requirement}"),)


def _above(low: float) -> tuple[Check, ...]:
    return (Check(("x",), lambda x: x > low, f"the argument must be above {low}"),)


def _test(name: str, formula: Callable, signature: str = "a, b", symbol: str = "") -> Function:
    aliases = (symbol,) if symbol else ()
    return Function(name, signature, formula, aliases=aliases, jumps=True)


_NOT_NEGATIVE = _within(0, np.inf, "not be negative")
_PROBABILITY = _within(0, 1, "be between 0 and 1")
_SINE = _within(-1, 1, "be between -1 and 1")
_MATRIX = (c.positive_definite("M", "the matrix"),)
_POWER = Check(
    ("a", "b"),
    lambda a, b: (a > 0) | ((a == 0) & (b >= 0)) | ((a < 0) & (b == np.floor(b))),
    "a negative number needs a whole power, and 0 a power that is not negative",
)

_OPERATORS = (
    Function("add", "a, b", np.add, aliases=("+",)),
    Function("subtract", "a, b", np.subtract, aliases=("-",)),
    Function("multiply", "a, b", _multiply, aliases=("*",)),
    Function(
        "divide",
        "a, b",
        np.divide,
        (Check(("b",), lambda b: b != 0, "the divisor must not be 0"),),
        ("/",),
    ),
    Function("negate", "x", np.negative, aliases=("neg",)),
    Function("pow", "a, b", np.power, (_POWER,), aliases=("^", "**")),
    Function("matmul", "a, b", _matrix_product, aliases=("%*%",), shape=_product_shape),
    _test("less", np.less, symbol="<"),
    _test("less_equal", np.less_equal, symbol="<="),
    _test("greater", np.greater, symbol=">"),
    _test("greater_equal", np.greater_equal, symbol=">="),
    _test("equal", np.equal, symbol="=="),
    _test("not_equal", np.not_equal, symbol="!="),
    _test("and", np.logical_and, symbol="&&"),
    _test("or", np.logical_or, symbol="||"),
)

_ELEMENTWISE = (
    Function("abs", "x", np.abs),
    Function("exp", "x", np.exp),
    Function("log", "x", np.log, _NOT_NEGATIVE),
    Function("sqrt", "x", np.sqrt, _NOT_NEGATIVE),
    Function("logit", "x", partial(_special, "logit"), _PROBABILITY),
    Function("ilogit", "x", partial(_special, "expit")),
    Function("probit", "x", partial(_special, "ndtri"), _PROBABILITY),
    Function("phi", "x", _phi),
    Function("cloglog", "x", lambda x: np.log(-np.log1p(-x)), _PROBABILITY),
    Function("icloglog", "x", lambda x: -np.expm1(-np.exp(x))),
    Function("loggam", "x", partial(_special, "gammaln"), _above(0)),
    Function("logfact", "x", lambda x: _special("gammaln", x + 1), _above(-1)),
    *(Function(name, "x", getattr(np, name)) for name in ("sin", "cos", "tan")),
    *(Function(name, "x", getattr(np, name)) for name in ("sinh", "cosh", "tanh")),
    Function("arcsin", "x", np.arcsin, _SINE, ("asin",)),
    Function("arccos", "x", np.arccos, _SINE, ("acos",)),
    Function("arctan", "x", np.arctan, (), ("atan",)),
    Function("arcsinh", "x", np.arcsinh, (), ("asinh",)),
    Function("arccosh", "x", np.arccosh, _within(1, np.inf, "be at least 1"), ("acosh",)),
    Function("arctanh", "x", np.arctanh, _SINE, ("atanh",)),
    _test("step", lambda x: x >= 0, "x"),
    _test("equals", lambda x, y: abs(x - y) < EQUALS_GAP),
    _test("round", lambda x: np.floor(x + 0.5), "x"),
    _test("trunc", np.trunc, "x"),
    Function("ifelse", "test, a, b", np.where, jumps=True),
    Function("dround", "t, d", _round_to, jumps=True),
    Function("dsum", "...", lambda *parts: reduce(np.add, parts)),
)

_ON_ARRAYS = (
    Function("sum", "...", partial(_fold, np.add), shape=_scalar),
    Function("prod", "...", partial(_fold, np.multiply), shape=_scalar),
    Function("min", "...", partial(_fold, np.minimum), shape=_scalar),
    Function("max", "...", partial(_fold, np.maximum), shape=_scalar),
    Function("mean", "x", lambda x: rows(x).mean(axis=1), shape=_scalar),
    Function("sd", "x", lambda x: rows(x).std(axis=1, ddof=1), shape=_scalar_of_sample),
    Function(
        "inprod",
        "a, b",
        lambda x, y: (rows(x) * rows(y)).sum(axis=1),
        shape=_scalar_of_pair,
    ),
    Function(
        "logdet",
        "M",
        lambda m: np.linalg.slogdet(c.squares(m))[1],
        _MATRIX,
        shape=_scalar_of_square,
    ),
    Function("inverse", "M", _inverse, _MATRIX, shape=_same_square),
    _of_arrays("mexp", "M", _same_square, c.finite("M", "the matrix")),
    *(
        _of_arrays(
            name, "mu, c", partial(_categories, name, 1), c.increasing("c", "the cut points")
        )
        for name in ("ordered.logit", "ordered.probit")
    ),
    _of_arrays(
        "mstate",
        "state, time, Q",
        partial(_categories, "mstate", 0),
        Check(
            ("state", "Q"),
            lambda state, q: np.isin(state, np.arange(c.squares(q).shape[1]) + 1),
            "the state must be the number of a row of the intensities",
        ),
        c.non_negative("time", "the time"),
        c.intensities("Q"),
    ),
    Function(
        "interp.lin",
        "x, xs, ys",
        _interpolate,
        (c.increasing("xs", "the knots"),),
        shape=_interpolation_shape,
    ),
    Function("sort", "x", lambda x: np.sort(rows(x)).reshape(x.shape), shape=_same_vector),
    Function("order", "x", _order, shape=_same_vector, jumps=True),
    Function("rank", "x", lambda x: _order(_order(x)), shape=_same_vector, jumps=True),
    Function(
        "dinterval",
        "t, c",
        lambda t, cuts: (rows(cuts) < t[:, None]).sum(axis=1),
        (c.increasing("c", "the cut points"),),
        shape=DISTRIBUTIONS["dinterval"].shape,
        jumps=True,
    ),
)


def _density_shape(distribution: Distribution, value: Shape, *shapes: Shape) -> Shape:
    expected = distribution.shape(*shapes)
    if c.dropped(*value) != expected:
        raise ShapeError(f"the value must be {c.describe(expected)}, but is {c.describe(value)}")
    return ()


def _functions_of(distribution: Distribution) -> Iterator[Function]:
    """logdensity.NAME and, for a distribution of scalars, dNAME, pNAME and qNAME."""
    stem = distribution.name[1:]
    checks = tuple(check for check in distribution.checks if "x" not in check.names)

    def named(name: str) -> Function:
        signature = ", ".join(("x", *distribution.parameters))
        return Function(
            name, signature, partial(_by_kernel, name, not any(distribution.ranks)), checks
        )

    if any(distribution.ranks):
        yield replace(named(f"logdensity.{stem}"), shape=partial(_density_shape, distribution))
        return
    yield named(f"logdensity.{stem}")
    yield replace(named(f"density.{stem}"), aliases=(distribution.name,))
    yield replace(named(f"p{stem}"), jumps=distribution.discrete)
    yield replace(named(f"q{stem}"), checks=(*checks, *_PROBABILITY), jumps=distribution.discrete)


_OF_DISTRIBUTIONS = tuple(
    function
    for name, distribution in DISTRIBUTIONS.items()
    if name == distribution.name and not (distribution.observes or distribution.chances)
    for function in _functions_of(distribution)
)

FUNCTIONS = {
    name: function
    for function in (*_OPERATORS, *_ELEMENTWISE, *_ON_ARRAYS, *_OF_DISTRIBUTIONS)
    for name in (function.name, *function.aliases)
}
