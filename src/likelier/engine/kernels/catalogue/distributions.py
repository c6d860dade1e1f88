"""The distributions of the model language, with JAGS's parameters."""

from dataclasses import dataclass

import numpy as np

from likelier.core.arrays import Bools, Floats
from likelier.engine.kernels.abi import LARGEST_TABLE, rows
from likelier.engine.kernels.catalogue import checks as c
from likelier.engine.kernels.catalogue.checks import Check, Shape, ShapeError

INF = np.inf
LENGTH = "length"  # As a bound: the length of the vector parameter.


@dataclass(frozen=True)
class Distribution:
    """A distribution's signature. Parameters are written as in a model: `mu[]`, `P[,]`.

    `lower` and `upper` enclose every element of the value. Each is a number, the name of a
    parameter, or LENGTH. `whole` names the parameters that must be of whole type. An observable
    function has likelihood 1 where the value matches the function `observes`, and 0 elsewhere.
    A distribution with `chances` is dcat, with that function of its parameters for the weights.
    """

    name: str
    signature: str
    checks: tuple[Check, ...]
    lower: float | str = -INF
    upper: float | str = INF
    aliases: tuple[str, ...] = ()
    rank: int = 0
    discrete: bool = False
    whole: tuple[str, ...] = ()
    truncatable: bool = True
    observes: str | None = None
    chances: str | None = None

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(part.partition("[")[0] for part in self.signature.split(", "))

    @property
    def ranks(self) -> tuple[int, ...]:
        return tuple(part.count("[") + part.count(",") for part in self.signature.split(", "))

    @property
    def variadic(self) -> bool:
        return self.signature == "..."

    def shape(self, *shapes: Shape) -> Shape:
        """The shape of the value, given those of the parameters."""
        if self.variadic:
            return _total_shape(self.observes, shapes)
        sides = set()
        for name, rank, shape in zip(self.parameters, self.ranks, shapes, strict=True):
            label = f"{self.name}'s {name}"
            if rank == 0:
                c.require_scalar(shape, label)
            else:
                sides.add((c.vector_length if rank == 1 else c.matrix_side)(shape, label))
        if len(sides) > 1:
            given = " and ".join(c.describe(shape) for shape in shapes if shape)
            raise ShapeError(f"the sizes of {self.name}'s parameters do not match: {given}")
        return c.dropped(*list(sides) * self.rank)


def _total_shape(function: str | None, shapes: tuple[Shape, ...]) -> Shape:
    if function == "sum":
        return ()
    if len(set(shapes)) > 1:
        raise ShapeError("the parts of dsum must all have the same shape")
    return shapes[0]


def _is_category(x: Floats, w: Floats) -> Bools:
    return (x >= 1) & (x <= rows(w).shape[1]) & (x == np.floor(x))


def _is_hypergeometric(x: Floats, n1: Floats, n2: Floats, m1: Floats) -> Bools:
    return (x >= m1 - n2) & (x <= np.minimum(n1, m1))


def _adds_up(x: Floats, total: Floats) -> Bools:
    return rows(x).sum(axis=1) == total


_REAL = c.finite("x", "the value")
_NOT_NEGATIVE = c.non_negative("x", "the value")
_COUNT = c.count("x", "the value")
_BINARY = Check(("x",), lambda x: (x == 0) | (x == 1), "the value must be 0 or 1")
_MEAN = c.finite("mu", "the location")
_LOCATION_SCALE = (_MEAN, c.positive("tau", "the precision"))
_INVERSE_SCALE = (_MEAN, c.positive("tau", "the inverse scale"), _REAL)
_FREEDOM = c.positive("k", "the degrees of freedom")
_RATE = c.positive("lambda", "the rate")
_SHAPE = c.positive("r", "the shape")
_PROBABILITY = c.proportion("p", "the probability")
_SIZE = c.count("n", "the number of trials")
_OUT_OF = (
    _SIZE,
    _COUNT,
    Check(("x", "n"), np.less_equal, "the value must not exceed the number of trials"),
)
_SHAPES = (c.positive("a", "the first shape"), c.positive("b", "the second shape"))
_SCALE = c.positive("s", "the scale")
_WEIGHTS = c.weights("w", "the weights")
_PRECISION_MATRIX = c.positive_definite("P", "the precision matrix")

_CONTINUOUS = (
    Distribution("dnorm", "mu, tau", (*_LOCATION_SCALE, _REAL)),
    Distribution("dlnorm", "mu, tau", (*_LOCATION_SCALE, c.positive("x", "the value")), 0),
    Distribution("dt", "mu, tau, k", (*_LOCATION_SCALE, _FREEDOM, _REAL)),
    Distribution("dnt", "mu, tau, k", (*_LOCATION_SCALE, _FREEDOM, _REAL)),
    Distribution("dlogis", "mu, tau", _INVERSE_SCALE),
    Distribution("ddexp", "mu, tau", _INVERSE_SCALE),
    Distribution(
        "dunif",
        "a, b",
        (
            c.finite("a", "the lower limit"),
            c.finite("b", "the upper limit"),
            Check(("a", "b"), np.less, "the lower limit must be below the upper limit"),
            Check(("x", "a"), np.greater_equal, "the value must not be below the lower limit"),
            Check(("x", "b"), np.less_equal, "the value must not be above the upper limit"),
        ),
        "a",
        "b",
        truncatable=False,
    ),
    Distribution(
        "dbeta",
        "a, b",
        (*_SHAPES, c.proportion("x", "the value")),
        0,
        1,
    ),
    Distribution("dgamma", "r, lambda", (_SHAPE, _RATE, _NOT_NEGATIVE), 0),
    Distribution("dexp", "lambda", (_RATE, _NOT_NEGATIVE), 0),
    Distribution(
        "dweib",
        "v, lambda",
        (c.positive("v", "the shape"), _RATE, _NOT_NEGATIVE),
        0,
        aliases=("dweibull",),
    ),
    Distribution(
        "dgen.gamma",
        "r, lambda, b",
        (_SHAPE, _RATE, c.positive("b", "the power"), _NOT_NEGATIVE),
        0,
        aliases=("dggamma",),
    ),
    Distribution("dchisqr", "k", (_FREEDOM, _NOT_NEGATIVE), 0, aliases=("dchisq",)),
    Distribution(
        "dnchisqr",
        "k, delta",
        (_FREEDOM, c.non_negative("delta", "the non-centrality"), _NOT_NEGATIVE),
        0,
        aliases=("dnchisq",),
    ),
    Distribution(
        "df",
        "n, m",
        (
            c.positive("n", "the numerator degrees of freedom"),
            c.positive("m", "the denominator degrees of freedom"),
            _NOT_NEGATIVE,
        ),
        0,
    ),
    Distribution("dscaled.gamma", "s, k", (_SCALE, _FREEDOM, c.positive("x", "the value")), 0),
    Distribution(
        "dnormmix",
        "mu[], tau[], w[]",
        (*_LOCATION_SCALE, _WEIGHTS, _REAL),
        truncatable=False,
    ),
    Distribution(
        "dpar",
        "alpha, c",
        (
            c.positive("alpha", "the shape"),
            c.positive("c", "the lower limit"),
            Check(("x", "c"), np.greater_equal, "the value must not be below the lower limit"),
        ),
        "c",
    ),
)

_DISCRETE = (
    Distribution("dbern", "p", (_PROBABILITY, _BINARY), 0, 1, discrete=True, truncatable=False),
    Distribution(
        "dbin",
        "p, n",
        (_PROBABILITY, *_OUT_OF),
        0,
        "n",
        aliases=("dbinom",),
        discrete=True,
        whole=("n",),
    ),
    Distribution("dbetabin", "a, b, n", (*_SHAPES, *_OUT_OF), 0, "n", discrete=True, whole=("n",)),
    Distribution(
        "dpois", "lambda", (c.non_negative("lambda", "the mean"), _COUNT), 0, discrete=True
    ),
    Distribution(
        "dnegbin",
        "p, r",
        (
            Check(("p",), lambda p: (p > 0) & (p <= 1), "the probability must be above 0, up to 1"),
            c.non_negative("r", "the number of successes"),
            _COUNT,
        ),
        0,
        aliases=("dnbinom",),
        discrete=True,
    ),
    Distribution(
        "dcat",
        "w[]",
        (_WEIGHTS, Check(("x", "w"), _is_category, "the value must be the number of a category")),
        1,
        LENGTH,
        discrete=True,
        truncatable=False,
    ),
    Distribution(
        "dhyper",
        "n1, n2, m1, psi",
        (
            c.count("n1", "the size of the first group"),
            c.count("n2", "the size of the second group"),
            c.count("m1", "the number drawn"),
            Check(("n1", "n2", "m1"), lambda a, b, m: m <= a + b, "m1 must not exceed n1 + n2"),
            Check(
                ("n1", "n2"),
                lambda a, b: a + b <= LARGEST_TABLE,
                f"n1 + n2 must not exceed {LARGEST_TABLE:.0e}",
            ),
            c.positive("psi", "the odds ratio"),
            _COUNT,
            Check(
                ("x", "n1", "n2", "m1"),
                _is_hypergeometric,
                "the value must be between m1 - n2 and the smaller of n1 and m1",
            ),
        ),
        0,
        "m1",
        discrete=True,
        whole=("n1", "n2", "m1"),
        truncatable=False,
    ),
)


def _array(name: str, signature: str, *checks: Check, **traits: object) -> Distribution:
    options: dict = {"rank": 1, "truncatable": False} | traits
    return Distribution(name, signature, checks, **options)


_MULTIVARIATE = (
    _array(
        "dmulti",
        "w[], n",
        _WEIGHTS,
        _SIZE,
        c.count("x", "each count"),
        Check(("x", "n"), _adds_up, "the counts must add up to the number of trials"),
        lower=0,
        upper="n",
        discrete=True,
        whole=("n",),
    ),
    _array(
        "ddirch",
        "a[]",
        c.weights("a", "the shapes"),
        c.proportion("x", "each share"),
        Check(("x",), lambda x: abs(rows(x).sum(axis=1) - 1) < 1e-6, "the shares must add up to 1"),
        lower=0,
        upper=1,
        aliases=("ddirich",),
    ),
    _array("dmnorm", "mu[], P[,]", _MEAN, _PRECISION_MATRIX, _REAL),
    _array(
        "dmnorm.vcov", "mu[], S[,]", _MEAN, c.positive_definite("S", "the covariance matrix"), _REAL
    ),
    _array("dmt", "mu[], P[,], k", _MEAN, _PRECISION_MATRIX, _FREEDOM, _REAL),
    _array(
        "dwish",
        "R[,], k",
        c.positive_definite("R", "the inverse scale matrix"),
        Check(
            ("R", "k"),
            lambda r, k: k >= c.squares(r).shape[1],
            "the degrees of freedom must be at least the number of rows",
        ),
        c.positive_definite("x", "the value"),
        rank=2,
    ),
    _array(
        "dscaled.wishart", "s[], k", _SCALE, _FREEDOM, c.positive_definite("x", "the value"), rank=2
    ),
    _array(
        "dsample",
        "w[], n",
        _WEIGHTS,
        c.count("n", "the number chosen"),
        Check(
            ("w", "n"),
            lambda w, n: n <= (rows(w) > 0).sum(axis=1),
            "the number chosen must not exceed the number of positive weights",
        ),
        _BINARY,
        Check(("x", "n"), _adds_up, "the number of ones must be the number chosen"),
        lower=0,
        upper=1,
        discrete=True,
        whole=("n",),
    ),
    _array(
        "drw1",
        "tau, pos[]",
        c.positive("tau", "the precision"),
        Check(("pos",), lambda v: abs(np.diff(rows(v)) - 1) < 1e-6, "positions must step by 1"),
        _REAL,
    ),
)

_OBSERVABLE = (
    Distribution(
        "dinterval",
        "t, c[]",
        (
            c.increasing("c", "the cut points"),
            Check(
                ("x", "c"),
                lambda x, cuts: (x == 0) | _is_category(x, cuts),
                "the value must be a whole number from 0 to the number of cut points",
            ),
        ),
        0,
        LENGTH,
        discrete=True,
        truncatable=False,
        observes="dinterval",
    ),
    Distribution("dround", "t, d", (), whole=("d",), truncatable=False, observes="dround"),
    Distribution("dsum", "...", (), truncatable=False, observes="dsum"),
    Distribution("sum", "...", (), truncatable=False, observes="sum"),
)

_CATEGORICAL = tuple(
    Distribution(f"d{name}", signature, (), 1, discrete=True, truncatable=False, chances=name)
    for name, signature in (
        ("ordered.logit", "mu, c[]"),
        ("ordered.probit", "mu, c[]"),
        ("mstate", "state, time, Q[,]"),
    )
)

DISTRIBUTIONS = {
    name: distribution
    for distribution in (*_CONTINUOUS, *_DISCRETE, *_MULTIVARIATE, *_CATEGORICAL, *_OBSERVABLE)
    for name in (distribution.name, *distribution.aliases)
}
