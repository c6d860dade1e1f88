"""Distributions with vector or matrix operands, against SciPy and by enumeration."""

from itertools import combinations

import numpy as np
import pytest
from kernel_runs import Run, check_reverse, check_score, log_density, result
from scipy import stats

INF = np.inf
MU = np.array([0.5, -1.0, 2.0])
P = np.array([[2.0, 0.5, -0.3], [0.5, 1.0, 0.2], [-0.3, 0.2, 1.5]])
S = np.linalg.inv(P)
X = np.array([[0.1, -0.4, 1.2], [1.5, -2.0, 2.2]])
W = np.array([1.0, 0.5, 2.5])
SHARES = np.array([[0.2, 0.3, 0.5], [0.6, 0.1, 0.3]])
DRAWS = 2000

# Name: values, parameters, their log densities, and the operands that are continuous or symmetric.
CASES = {
    "dmnorm": (X, ([MU], [P]), stats.multivariate_normal(MU, S).logpdf(X), [0, 1, 2], [2]),
    "dmnorm.vcov": (X, ([MU], [S]), stats.multivariate_normal(MU, S).logpdf(X), [0, 1, 2], [2]),
    "dmt": (X, ([MU], [P], 7.0), stats.multivariate_t(MU, S, 7).logpdf(X), [0, 1, 2, 3], [2]),
    "dwish": (
        [P, 3 * S],
        ([P], 4.5),
        [stats.wishart(4.5, S).logpdf(x) for x in (P, 3 * S)],
        [0, 1, 2],
        [0, 1],
    ),
    "drw1": (
        X,
        (2.0, [[1, 2, 3]]),
        stats.norm.logpdf(np.diff(X), scale=0.5**0.5).sum(axis=1),
        [0, 1],
        [],
    ),
    "dnormmix": (
        [0.2, 9.0],
        ([MU], [W], [1 + W]),
        np.log(stats.norm.pdf([[0.2], [9.0]], MU, W**-0.5) @ (1 + W) / 7),
        [0, 1, 2, 3],
        [],
    ),
    # JAGS 4.3.1's, less log(pi^2 / 4): quadrature over the gamma variates confirms that constant.
    "dscaled.wishart": (
        [[[2, 0.5], [0.5, 1]], [[4, 1], [1, 2]]],
        ([[1.0, 3.0]], 2.0),
        np.array([-4.425622556, -6.934153753]) - np.log(np.pi**2 / 4),
        [0, 1, 2],
        [0],
    ),
    "dcat": ([1, 3], ([W],), np.log([0.25, 0.625]), [1], []),
    "dmulti": (
        [[2, 0, 5], [1, 3, 3]],
        ([W], 7),
        stats.multinomial(7, W / 4).logpmf([[2, 0, 5], [1, 3, 3]]),
        [1],
        [],
    ),
    "ddirch": (SHARES, ([W],), stats.dirichlet(W).logpdf(SHARES.T), [0, 1], []),
    "dsample": ([[1, 0, 1], [1, 1, 0]], ([W], 2), np.log([2.5 / 4.25, 0.5 / 4.25]), [1], []),
}


@pytest.mark.parametrize("name", CASES)
def test_log_density_and_gradient(name):
    x, parameters, wanted, continuous, symmetric = CASES[name]
    function = f"logdensity.{name[1:]}"
    assert log_density(name, x, *parameters) == pytest.approx(wanted, rel=1e-9)
    assert result(function, x, *parameters) == pytest.approx(wanted, rel=1e-9)
    check_score(name, (x, *parameters), continuous, symmetric)
    check_reverse(function, (x, *parameters), continuous, symmetric=symmetric)
    for k in continuous:
        # One operand varies, so terms free of it are dropped.
        check_score(name, (x, *parameters), [k], [k] if k in symmetric else [])
    start = result(name, *parameters, role="typical", width=np.size(x[0]))
    assert np.isfinite(log_density(name, start, *parameters))


def test_a_matrix_for_each_row():
    wanted = [stats.multivariate_normal(MU, s).logpdf(x) for x, s in zip(X, (S, P), strict=True)]
    assert log_density("dmnorm", X, [MU], [P, S]) == pytest.approx(wanted)
    assert log_density("dcat", [1, 1], [W, 1 + W]) == pytest.approx(np.log([1 / 4, 2 / 7]))


def subset_moments():
    flags = np.array([np.isin(range(3), pair) for pair in combinations(range(3), 2)], dtype=float)
    chances = np.prod(W**flags, axis=1) / 4.25
    return chances @ flags, np.cov(flags.T, aweights=chances, ddof=0)


MIXED_MEAN = MU @ (1 + W) / 7
MOMENTS = {
    "dnormmix": (np.array([MIXED_MEAN]), (MU**2 + 1 / W) @ (1 + W) / 7 - MIXED_MEAN**2),
    "dmnorm": (MU, S),
    "dmnorm.vcov": (MU, S),
    "dmt": (MU, S * 7 / 5),
    "dwish": (
        4.5 * S.ravel(),
        4.5 * (np.kron(S, S) + np.einsum("il,jk->ijkl", S, S).reshape(9, 9)),
    ),
    "drw1": (np.zeros(3), np.linalg.pinv(2 * np.array([[1, -1, 0], [-1, 2, -1], [0, -1, 1]]))),
    "dcat": (np.array([2.375]), np.array([[6.375 - 2.375**2]])),
    "dmulti": (7 * W / 4, stats.multinomial(7, W / 4).cov()),
    "ddirch": (W / 4, stats.dirichlet(W).cov()),
    "dsample": subset_moments(),
}


@pytest.mark.parametrize("name", MOMENTS)
def test_draws_have_the_right_mean_and_covariance(name):
    mean, covariance = MOMENTS[name]
    draws = result(name, *CASES[name][1], role="draw", width=len(mean), rows=DRAWS)
    gaps = draws.reshape(DRAWS, -1) - mean
    products = (gaps[:, :, None] * gaps[:, None, :] - covariance).reshape(DRAWS, -1)
    for errors in (gaps, products):
        assert (np.abs(errors.mean(axis=0)) < 4.5 * errors.std(axis=0) / DRAWS**0.5).all()


def test_a_scaled_wishart_has_half_t_spreads_and_uniform_correlations():
    draws = result("dscaled.wishart", [W], 2, role="draw", width=9, rows=DRAWS)
    covariance = np.linalg.inv(draws.reshape(-1, 3, 3))
    sd = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
    assert stats.kstest(2 * stats.t.cdf(sd[:, 2] / W[2], 2) - 1, "uniform").pvalue > 1e-4
    assert stats.kstest(covariance[:, 0, 1] / sd[:, 0] / sd[:, 1], "uniform", (-1, 2)).pvalue > 1e-4


def test_zero_weights_are_never_drawn():
    weights = [[0, 2, 0, 1, 0]]
    assert set(result("dcat", weights, role="draw", rows=100)) == {2, 4}
    for name, others in [("dmulti", [30]), ("ddirch", []), ("dsample", [1])]:
        draws = result(name, weights, *others, role="draw", rows=50, width=5)
        assert not draws[:, ::2].any()
        assert np.isfinite(log_density(name, draws, weights, *others)).all()


def test_impossible_values():
    assert (log_density("dcat", [0, 4, 1.5], [W]) == -INF).all()
    assert (log_density("dmulti", [[1, 1, 1], [8, -1, 0]], [W], 7) == -INF).all()
    assert (log_density("ddirch", [[0.5, 0.5, 0.5], [1.5, -0.6, 0.1]], [W]) == -INF).all()
    assert log_density("dsample", [[1, 1, 1]], [W], 2) == -INF
    assert log_density("dwish", [-P], [P], 4) == -INF


def test_invalid_parameters():
    lopsided = P + np.triu(P, 1)
    assert np.isnan(log_density("dmnorm", X, [MU], [-P, lopsided])).all()
    assert np.isnan(log_density("dwish", [P], [P], 2))
    assert np.isnan(log_density("dcat", 1, [[1, -1, 3], [0, 0, 0]])).all()
    assert np.isnan(result("dmnorm", [MU], [-P], role="draw", width=3)).all()


def test_divergences():
    gap, other = MU - X[0], 2 * S
    normal = np.trace(other @ S) + gap @ other @ gap - 3 - np.linalg.slogdet(other @ S)[1]
    assert result("dmnorm", [MU], [P], X[:1], [other], role="divergence") == pytest.approx(
        normal / 2
    )
    each = stats.entropy(W, 1 + W)
    assert result("dcat", [W], [1 + W], role="divergence") == pytest.approx(each)
    assert result("dmulti", [W], 7, [1 + W], 7, role="divergence") == pytest.approx(7 * each)


def test_observable_functions_allow_the_matching_value_alone():
    assert log_density("dinterval", [0, 1, 1, 2], [1, 1, 1.5, 9], [[1, 2]]).tolist() == [
        0,
        -INF,
        0,
        0,
    ]
    assert log_density("dround", [0.12, 0.13, 2], [0.125, 0.125, 2.5], [2, 2, 0]).tolist() == [
        *(0, -INF, 0)
    ]


@pytest.mark.parametrize(
    ("name", "met", "broken", "parameters"),
    [
        ("dinterval", 1, 2, (1.5, [[1, 2]])),
        ("dround", 0.12, 0.13, (0.125, 2)),
        ("within", 1.5, 3, (1, 2)),
    ],
)
def test_a_constraint_scores_nothing_unless_it_is_broken(name, met, broken, parameters):
    runs = [Run(0, 1, x, *parameters) for x in (met, broken)]
    assert [run(name, "score") for run in runs] == [0, -INF]
    assert not runs[0].g.any()
