"""Each sampler against a posterior known in closed form or by quadrature."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from samplers.monte_carlo import (
    assert_mean,
    assert_moments,
    is_hamiltonian,
    midpoints,
    on_grid,
    sampler_names,
)
from scipy import special, stats

import likelier as lk

Y = np.array([0.6, 1.9, 0.2, 1.1, 3.0])
COUNTS = np.array([2.0, 0, 5, 1, 3])
DATA = {"y": Y, "k": COUNTS}
POSITIVE, UNIT, REAL = midpoints(0, 40), midpoints(0, 1), midpoints(-15, 15)
y, k = Y[:, None], COUNTS[:, None]
gamma_prior = stats.gamma(2, scale=1 / 1.5).logpdf


def run(text, data, monitor, method="auto", draws=5000, **options):
    model = lk.Model(f"model {{ {text} }}", data, chains=2, method=method, **options)
    return model, model.draw(monitor, draws)


def each(relation):
    return f"for (i in 1:5) {{ {relation} }}"


# The statements, the sampler that node-by-node updating gives x, its log posterior, and a grid.
SCALARS = {
    "normal mean": (
        each("y[i] ~ dnorm(2 * x - k[i], 0.5)") + "x ~ dnorm(1, 0.2)",
        "conjugate normal",
        lambda x: -0.25 * ((y - 2 * x + k) ** 2).sum(0) - 0.1 * (x - 1) ** 2,
        REAL,
    ),
    "precision times a constant": (
        each("y[i] ~ dnorm(1, x * (k[i] + 1))") + "x ~ dgamma(2, 1.5)",
        "conjugate gamma",
        lambda x: stats.norm.logpdf(y, 1, (x * (k + 1)) ** -0.5).sum(0) + gamma_prior(x),
        POSITIVE,
    ),
    "rate with exposure": (
        each("k[i] ~ dpois(x * y[i])") + "x ~ dexp(0.7)",
        "conjugate gamma",
        lambda x: stats.poisson.logpmf(k, x * y).sum(0) - 0.7 * x,
        POSITIVE,
    ),
    "rate of several kinds of child": (
        "y[1] ~ dweib(1.5, x); y[2] ~ dgamma(3, x); y[3] ~ ddexp(1, x); y[4] ~ dlnorm(1, x);"
        "y[5] ~ dexp(x); x ~ dgamma(2, 1.5)",
        "conjugate gamma",
        lambda x: (
            stats.weibull_min.logpdf(Y[0], 1.5, scale=x ** (-1 / 1.5))
            + stats.gamma.logpdf(Y[1], 3, scale=1 / x)
            + stats.laplace.logpdf(Y[2], 1, 1 / x)
            + stats.lognorm.logpdf(Y[3], x**-0.5, scale=np.e)
            + stats.expon.logpdf(Y[4], scale=1 / x)
            + gamma_prior(x)
        ),
        POSITIVE,
    ),
    "risk": (
        "k[1] ~ dbin(x, 9); k[3] ~ dnegbin(x, 2); k[4] ~ dbern(x); x ~ dunif(0, 1)",
        "conjugate beta",
        lambda x: 5 * np.log(x) + 12 * np.log1p(-x),
        UNIT,
    ),
    "rate plus a constant is not conjugate": (
        each("k[i] ~ dpois(x + 1)") + "x ~ dgamma(2, 1.5)",
        "slice",
        lambda x: stats.poisson.logpmf(k, x + 1).sum(0) + gamma_prior(x),
        POSITIVE,
    ),
    "scaled risk is not conjugate": (
        each("k[i] ~ dbin(0.5 * x, 8)") + "x ~ dbeta(2, 3)",
        "slice",
        lambda x: stats.binom.logpmf(k, 8, x / 2).sum(0) + stats.beta.logpdf(x, 2, 3),
        UNIT,
    ),
    "truncation informs the parent": (
        each("y[i] ~ dnorm(x, 1) T(0, )") + "x ~ dnorm(0, 0.25)",
        "slice",
        lambda x: (-0.5 * (y - x) ** 2 - special.log_ndtr(x)).sum(0) - x**2 / 8,
        REAL,
    ),
    "truncated prior": (
        each("k[i] ~ dbin(ilogit(x), 6)") + "x ~ dnorm(0, 1) T(, -0.5)",
        "slice",
        lambda x: stats.binom.logpmf(k, 6, special.expit(x)).sum(0) - x**2 / 2,
        midpoints(-10, -0.5),
    ),
    "censoring": (
        "k[4] ~ dinterval(t, 4); t ~ dexp(x); y[1] ~ dexp(x); x ~ dgamma(2, 1.5)",
        "slice",
        lambda x: np.log(x) - x * (4 + Y[0]) + gamma_prior(x),
        POSITIVE,
    ),
    "censored count": (
        "k[4] ~ dinterval(n, 12); n ~ dpois(x); x ~ dgamma(2, 1.5)",
        "slice",
        lambda x: stats.poisson.logsf(12, x) + gamma_prior(x),
        POSITIVE,
    ),
    "censored and truncated": (
        "k[2] ~ dinterval(t, 1); t ~ dnorm(x, 1) T(0, ); x ~ dnorm(1, 1)",
        "slice",
        lambda x: np.log1p(-special.ndtr(x - 1) / special.ndtr(x)) - (x - 1) ** 2 / 2,
        midpoints(-6, 6),
    ),
    "multinomial whose last category is impossible": (
        "n[1:3] ~ dmulti(c(1, 2, 0), 6); x <- n[1]; k[1] ~ dpois(x + 1)",
        "exchange",
        lambda x: stats.binom.logpmf(x, 6, 1 / 3) + stats.poisson.logpmf(2, x + 1),
        np.arange(7),
    ),
    "censored node with a child": (
        "k[4] ~ dinterval(x, 1); x ~ dnorm(0, 1); y[1] ~ dnorm(x, 1)",
        "slice",
        lambda x: -(x**2) / 2 - (x - Y[0]) ** 2 / 2,
        midpoints(1, 10),
    ),
    "rounding": (
        "k[1] ~ dround(x, 0); x ~ dnorm(0, 1); y[1] ~ dnorm(x, 1)",
        "slice",
        lambda x: -(x**2) / 2 - (x - Y[0]) ** 2 / 2,
        midpoints(1.5, 2.5),
    ),
    "category": (
        "x ~ dcat(y[]); k[1] ~ dpois(y[x])",
        "enumeration",
        lambda x: np.log(Y[x - 1]) + stats.poisson.logpmf(2, Y[x - 1]),
        np.arange(1, 6),
    ),
    "unbounded count": (
        "x ~ dpois(9); k[3] ~ dbin(0.3, x)",
        "slice",
        lambda x: stats.poisson.logpmf(x, 9) + stats.binom.logpmf(5, x, 0.3),
        np.arange(5, 80),
    ),
    "observed total of counts": (
        "k[3] ~ dsum(x, z); x ~ dpois(1); z ~ dpois(3)",
        "slice",
        lambda x: stats.binom.logpmf(x, 5, 0.25),
        np.arange(6),
    ),
    "observed total of reals": (
        "y[5] ~ dsum(x, z); x ~ dgamma(2, 1); z ~ dgamma(3, 1)",
        "slice",
        lambda x: stats.beta.logpdf(x / 3, 2, 3),
        midpoints(0, 3),
    ),
    "latent multinomial": (
        "n[1:3] ~ dmulti(y[1:3], 6); x <- n[3]; k[1] ~ dpois(x + 1)",
        "enumeration",
        lambda x: stats.binom.logpmf(x, 6, Y[2] / Y[:3].sum()) + stats.poisson.logpmf(2, x + 1),
        np.arange(7),
    ),
}


@pytest.mark.parametrize("method", ["gibbs", "nuts"])
@pytest.mark.parametrize("case", SCALARS)
def test_a_scalar_has_its_exact_posterior(case, method):
    text, sampler, log_density, grid = SCALARS[case]
    model, draws = run(text, DATA, "x", method, draws=8000)
    if method == "gibbs":
        assert sampler in sampler_names(model)
    assert_moments(draws["x"][..., 0], *on_grid(log_density, grid))


def test_a_censored_time_is_drawn_beyond_its_limit():
    model, draws = run("c ~ dinterval(t, 4); t ~ dexp(0.5)", {"c": 1}, "t")
    assert sampler_names(model) == {"integrated out"}
    assert_moments(draws["t"][..., 0], 6, 2)


@pytest.mark.parametrize("method", ["gibbs", "nuts"])
def test_unknown_cut_points_stay_in_order_round_an_empty_category(method):
    text = "for (j in 1:2) { c[j] ~ dnorm(0, 1) } t ~ dnorm(0, 1); y ~ dinterval(t, c)"
    model, draws = run(text, {"y": 2}, "c", method)
    assert "integrated out" in sampler_names(model)
    # The cut points are the least and the middle of three standard normals.
    assert_mean(draws["c"][..., 0], -1.5 / np.sqrt(np.pi))
    assert_mean(draws["c"][..., 1], 0)


def test_a_class_that_sets_the_bound_of_a_node_is_not_summed_out():
    text = "z ~ dbern(0.5); x ~ dnorm(0, 1) T(z - 1, ); y ~ dnorm(x, 1)"
    _, draws = run(text, {"y": 0.8}, "x", "nuts")
    exact = on_grid(
        lambda x: np.log(2 * (x > 0) + 1 / special.ndtr(1)) - (x - 0.4) ** 2, midpoints(-1, 9)
    )
    assert_moments(draws["x"][..., 0], *exact)


@pytest.mark.parametrize("method", ["gibbs", "nuts"])
def test_a_normal_hierarchy_has_its_exact_joint_posterior(method):
    text = """
        b[1:2] ~ dmnorm(zero[], P[,])
        walk[1] ~ dnorm(0, 1)
        for (t in 2:5) { walk[t] ~ dnorm(0.8 * walk[t - 1], 4) }
        for (t in 1:5) { y[t] ~ dnorm(inprod(X[t, ], b[]) + walk[t] - mean(walk[]), 2) }
    """
    X, P = np.column_stack([np.ones(5), COUNTS]), np.array([[1, 0.4], [0.4, 2]])
    model, draws = run(text, {"y": Y, "X": X, "P": P, "zero": np.zeros(2)}, "b, walk", method)
    assert sampler_names(model) == {"conjugate normal" if method == "gibbs" else "NUTS"}

    steps = np.diag([1.0, 2, 2, 2, 2]) @ (np.eye(5) - 0.8 * np.eye(5, k=-1))
    design = np.hstack([X, np.eye(5) - 0.2])
    precision = 2 * design.T @ design
    precision[:2, :2] += P
    precision[2:, 2:] += steps.T @ steps
    covariance = np.linalg.inv(precision)
    centred = draws.values - covariance @ (2 * design.T @ Y)
    for i in range(7):
        assert_mean(centred[..., i], 0)
        assert_mean(centred[..., i] * centred[..., i - 1], covariance[i, i - 1])


@pytest.mark.parametrize("method", ["gibbs", "nuts"])
def test_dirichlet_shares_keep_their_structural_zeros(method):
    text = "p[1:4] ~ ddirch(a[]); n[1:4] ~ dmulti(p[], 6); c ~ dcat(p[])"
    _, draws = run(text, {"a": [1, 0, 2, 0.5], "n": [3, 0, 1, 2], "c": 3}, "p", method)
    assert not draws["p"][..., 1].any()
    for column, shape in ((0, 4), (2, 4), (3, 2.5)):
        exact = stats.beta(shape, 10.5 - shape)
        assert_moments(draws["p"][..., column], exact.mean(), exact.std())


@pytest.mark.parametrize("method", ["gibbs", "nuts"])
def test_a_wishart_precision_has_its_exact_posterior(method):
    points, R = np.column_stack([Y, COUNTS]), np.array([[2, 0.5], [0.5, 1]])
    text = "W[1:2, 1:2] ~ dwish(R[,], 3)" + each("z[i, ] ~ dmnorm(m[], W[,])")
    _, draws = run(text, {"z": points, "R": R, "m": [1, 2]}, "W", method)
    residuals = points - [1, 2]
    exact = stats.wishart(8, np.linalg.inv(R + residuals.T @ residuals))
    for column, (mean, variance) in enumerate(
        zip(exact.mean().flat, exact.var().flat, strict=True)
    ):
        assert_moments(draws["W"][..., column], mean, np.sqrt(variance))


@pytest.mark.parametrize("method", ["gibbs", "nuts"])
def test_latent_classes_have_their_exact_posterior(method):
    text = each("z[i] ~ dbern(p); k[i] ~ dpois(ifelse(z[i] == 1, 4, 1))") + "p ~ dbeta(2, 2)"
    counts = np.array([2.0, 0, 5, 2, 0])
    model, draws = run(text, {"k": counts}, "p, z", method)
    assert ("summed out" in sampler_names(model)) == (method == "nuts")

    states = np.array(list(itertools.product([0, 1], repeat=5)))
    ones = states.sum(axis=1)
    weights = stats.poisson.pmf(counts, 1 + 3 * states).prod(1) * special.beta(2 + ones, 7 - ones)
    assert_mean(draws["p"][..., 0], np.average((2 + ones) / 9, weights=weights))
    for i in range(5):
        both = np.average(states[:, i] * (2 + ones) / 9, weights=weights)
        assert_mean(draws["z"][..., i] * draws["p"][..., 0], both)


def test_nuts_reaches_the_neck_of_a_funnel():
    effects, errors = np.array([2.8, 0.8, -0.3, 0.7, -0.1]), np.array([1.5, 1, 1.6, 1.1, 0.9])
    text = (
        each("y[i] ~ dnorm(b[i], 1 / se[i]^2); b[i] ~ dnorm(0, exp(-2 * s))") + "s ~ dnorm(0, 0.25)"
    )
    _, draws = run(text, {"y": effects, "se": errors}, "s", "nuts")

    def log_density(s):
        sd = np.hypot(errors[:, None], np.exp(s))
        return stats.norm.logpdf(effects[:, None], 0, sd).sum(axis=0) - s**2 / 8

    assert draws.divergences == 0
    assert_moments(draws["s"][..., 0], *on_grid(log_density, REAL))


def test_a_change_of_slope_is_sampled_across_its_kinks():
    x = np.linspace(0, 1, 12)
    noise = 0.02 * np.cos(40 * x)
    seen = 1 + 3 * x + 0.6 * np.maximum(x - 0.5, 0) + noise
    text = """for (i in 1:12) { y[i] ~ dnorm(a + (3 + 0.6 * step(x[i] - c)) * (x[i] - c), 2500) }
        a ~ dnorm(0, 1e-6); c ~ dunif(0, 1)"""
    model, draws = run(text, {"x": x, "y": seen}, "c")

    def log_density(c):
        gap = x[:, None] - c
        return -1250 * 12 * (seen[:, None] - (3 + 0.6 * (gap >= 0)) * gap).var(axis=0)

    assert is_hamiltonian(model)
    assert_moments(draws["c"][..., 0], *on_grid(log_density, UNIT))


def test_the_second_argument_of_dnorm_is_a_precision():
    _, draws = run("y ~ dnorm(mu, 4); mu ~ dnorm(0, 0.25)", {"y": 1}, "mu")
    assert_moments(draws["mu"][..., 0], 16 / 17, 17**-0.5 * 2)


@pytest.mark.parametrize("method", ["gibbs", "nuts"])
def test_a_probability_that_rounds_to_one_does_not_stop_the_chain(method):
    _, draws = run("y ~ dbern(ilogit(b)); b ~ dnorm(50, 1)", {"y": 0}, "b", method, inits={"b": 0})
    assert_moments(draws["b"][..., 0], 49, 1)


@pytest.mark.parametrize("risk", ["p * 1", "max(p, 0)"])
def test_mass_piled_against_a_boundary_is_all_found(risk):
    text = f"y ~ dbin({risk}, 10); p ~ dbeta(0.001, 0.001)"
    _, draws = run(text, {"y": 10}, "p", "gibbs", draws=100_000)
    assert_mean(draws["p"][..., 0], 10.001 / 10.002)


def test_a_missing_outcome_is_imputed():
    text = "for (i in 1:4) { y[i] ~ dbern(p) } p ~ dbeta(1, 1)"
    _, draws = run(text, {"y": [1, 1, 0, np.nan]}, "p, y")
    assert_mean(draws["p"][..., 0], 0.6)
    assert_mean(draws["y[4]"][..., 0], 0.6)


def test_beta_blocker_trials_give_the_published_effect():
    text = """
        for (j in 1:N) {
            events_control[j] ~ dbin(ilogit(base[j]), n_control[j])
            events_treatment[j] ~ dbin(ilogit(base[j] + effect[j]), n_treatment[j])
            base[j] ~ dnorm(0, 1e-5)
            effect[j] ~ dnorm(d, precision)
        }
        d ~ dnorm(0, 1e-6); precision ~ dgamma(0.001, 0.001); sigma <- pow(precision, -0.5)
    """
    _, draws = run(text, Path(__file__).parents[2] / "examples" / "blockers.csv", "d, sigma")
    # The published figures are themselves estimates from a short run.
    assert draws["d"].mean() == pytest.approx(-0.249, abs=0.005)
    assert draws["d"].std() == pytest.approx(0.061, abs=0.004)
    assert draws["sigma"].mean() == pytest.approx(0.111, abs=0.008)
