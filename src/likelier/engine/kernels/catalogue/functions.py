"""The functions and operators of the model language.

`c`, `rep`, `t`, `length`, `dim` and `:` only rearrange or count elements, and belong to the graph.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from likelier.core.arrays import Floats
from likelier.engine.kernels.catalogue import arithmetic as a, checks as c
from likelier.engine.kernels.catalogue.checks import Check, Shape, ShapeError, rows
from likelier.engine.kernels.catalogue.distributions import DISTRIBUTIONS, Distribution

# A link on the left of a relation, and the function that it applies to the right.
LINKS = {"log": "exp", "logit": "ilogit", "probit": "phi", "cloglog": "icloglog"}


def _never(whole: Sequence[bool]) -> bool:
    return False


def _always(whole: Sequence[bool]) -> bool:
    return True


def _common_shape(*shapes: Shape) -> Shape:
    distinct = [shape for shape in dict.fromkeys(shapes) if shape not in ((), (1,))]
    if len(distinct) > 1:
        raise ShapeError(f"cannot combine {' with '.join(map(c.describe, distinct))}")
    return distinct[0] if distinct else ()


@dataclass(frozen=True)
class Function:
    """A function's signature, and its value on constants.

    `shape` maps the arguments' shapes to the result's, and `whole` their wholeness to the result's.
    A function that `jumps` is discontinuous in its arguments (ifelse: in its first).
    """

    name: str
    signature: str
    formula: Callable[..., Floats]
    checks: tuple[Check, ...] = ()
    aliases: tuple[str, ...] = ()
    whole: Callable[[Sequence[bool]], bool] = _never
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
    return Function(name, signature, formula, aliases=aliases, whole=_always, jumps=True)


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
    Function("add", "a, b", np.add, aliases=("+",), whole=all),
    Function("subtract", "a, b", np.subtract, aliases=("-",), whole=all),
    Function("multiply", "a, b", a.multiply, aliases=("*",), whole=all),
    Function(
        "divide",
        "a, b",
        np.divide,
        (Check(("b",), lambda b: b != 0, "the divisor must not be 0"),),
        ("/",),
    ),
    Function("negate", "x", np.negative, aliases=("neg",), whole=all),
    Function("pow", "a, b", np.power, (_POWER,), aliases=("^", "**")),
    Function("matmul", "a, b", a.matrix_product, aliases=("%*%",), whole=all, shape=_product_shape),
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
    Function("abs", "x", np.abs, whole=all),
    Function("exp", "x", np.exp),
    Function("log", "x", np.log, _NOT_NEGATIVE),
    Function("sqrt", "x", np.sqrt, _NOT_NEGATIVE),
    Function("logit", "x", partial(a.special, "logit"), _PROBABILITY),
    Function("ilogit", "x", partial(a.special, "expit")),
    Function("probit", "x", partial(a.special, "ndtri"), _PROBABILITY),
    Function("phi", "x", a.phi),
    Function("cloglog", "x", lambda x: np.log(-np.log1p(-x)), _PROBABILITY),
    Function("icloglog", "x", lambda x: -np.expm1(-np.exp(x))),
    Function("loggam", "x", partial(a.special, "gammaln"), _above(0)),
    Function("logfact", "x", lambda x: a.special("gammaln", x + 1), _above(-1)),
    *(Function(name, "x", getattr(np, name)) for name in ("sin", "cos", "tan")),
    *(Function(name, "x", getattr(np, name)) for name in ("sinh", "cosh", "tanh")),
    Function("arcsin", "x", np.arcsin, _SINE, ("asin",)),
    Function("arccos", "x", np.arccos, _SINE, ("acos",)),
    Function("arctan", "x", np.arctan, (), ("atan",)),
    Function("arcsinh", "x", np.arcsinh, (), ("asinh",)),
    Function("arccosh", "x", np.arccosh, _within(1, np.inf, "be at least 1"), ("acosh",)),
    Function("arctanh", "x", np.arctanh, _SINE, ("atanh",)),
    _test("step", lambda x: x >= 0, "x"),
    _test("equals", lambda x, y: abs(x - y) < a.EQUALS_GAP),
    _test("round", lambda x: np.floor(x + 0.5), "x"),
    _test("trunc", np.trunc, "x"),
    Function("ifelse", "test, a, b", np.where, whole=lambda whole: all(whole[1:]), jumps=True),
    Function("dround", "t, d", a.round_to, jumps=True),
    Function("dsum", "...", lambda *parts: reduce(np.add, parts), whole=all),
)

_ON_ARRAYS = (
    Function("sum", "...", partial(a.fold, np.add), whole=all, shape=_scalar),
    Function("prod", "...", partial(a.fold, np.multiply), whole=all, shape=_scalar),
    Function("min", "...", partial(a.fold, np.minimum), whole=all, shape=_scalar),
    Function("max", "...", partial(a.fold, np.maximum), whole=all, shape=_scalar),
    Function("mean", "x", lambda x: rows(x).mean(axis=1), shape=_scalar),
    Function("sd", "x", lambda x: rows(x).std(axis=1, ddof=1), shape=_scalar_of_sample),
    Function(
        "inprod",
        "a, b",
        lambda x, y: (rows(x) * rows(y)).sum(axis=1),
        whole=all,
        shape=_scalar_of_pair,
    ),
    Function(
        "logdet",
        "M",
        lambda m: np.linalg.slogdet(c.squares(m))[1],
        _MATRIX,
        shape=_scalar_of_square,
    ),
    Function("inverse", "M", a.inverse, _MATRIX, shape=_same_square),
    Function(
        "interp.lin",
        "x, xs, ys",
        a.interpolate,
        (c.increasing("xs", "the knots"),),
        shape=_interpolation_shape,
    ),
    Function(
        "sort", "x", lambda x: np.sort(rows(x)).reshape(x.shape), whole=all, shape=_same_vector
    ),
    Function("order", "x", a.order, whole=_always, shape=_same_vector, jumps=True),
    Function(
        "rank", "x", lambda x: a.order(a.order(x)), whole=_always, shape=_same_vector, jumps=True
    ),
    Function(
        "dinterval",
        "t, c",
        lambda t, cuts: (rows(cuts) < t[:, None]).sum(axis=1),
        (c.increasing("c", "the cut points"),),
        whole=_always,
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
        return Function(name, signature, partial(a.compiled, name), checks)

    if any(distribution.ranks):
        yield replace(named(f"logdensity.{stem}"), shape=partial(_density_shape, distribution))
        return
    yield named(f"logdensity.{stem}")
    yield replace(named(f"density.{stem}"), aliases=(distribution.name,))
    yield replace(named(f"p{stem}"), jumps=distribution.discrete)
    quantile = replace(named(f"q{stem}"), checks=(*checks, *_PROBABILITY))
    yield replace(quantile, whole=_always, jumps=True) if distribution.discrete else quantile


_OF_DISTRIBUTIONS = tuple(
    function
    for name, distribution in DISTRIBUTIONS.items()
    if name == distribution.name and not distribution.observes
    for function in _functions_of(distribution)
)

FUNCTIONS = {
    name: function
    for function in (*_OPERATORS, *_ELEMENTWISE, *_ON_ARRAYS, *_OF_DISTRIBUTIONS)
    for name in (function.name, *function.aliases)
}
