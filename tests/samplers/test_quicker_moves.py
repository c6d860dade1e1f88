"""The moves that do more than draw from a full conditional, against exact posteriors."""

import itertools

import numpy as np
import pytest
from samplers.monte_carlo import assert_mean, assert_moments, midpoints, on_grid, sampler_names
from scipy import special, stats

import likelier as lk
from likelier.core.diagnostics import ess_mean
from likelier.engine.kernels.compile import compiled
from likelier.engine.samplers.steps.enumeration import enumerate_classes


def run(text, data, monitor, draws=5000, method="gibbs", **options):
    model = lk.Model(f"model {{ {text} }}", data, chains=2, method=method, **options)
    return model, model.draw(monitor, draws)


def test_a_guided_walk_keeps_a_skewed_and_bounded_posterior_and_beats_slicing():
    text = "for (i in 1:8) { x[i] ~ dunif(0, 9); y[i] ~ dpois(x[i]) }"
    x = run(text, {"y": np.full(8, 2)}, "x", 4000)[1]["x"]
    assert 0.1 < (np.diff(x, axis=1) == 0).mean() < 0.4, "a slice always moves"
    law = stats.gamma(3)
    for edge in (0.3, 2.0, 7.0):
        assert_mean((x < edge).mean(axis=2), law.cdf(edge) / law.cdf(9))
    assert ess_mean(x.transpose(2, 0, 1)).mean() > 0.5 * 8000


@pytest.mark.parametrize("mean", [0.3, 40])
def test_a_guided_walk_keeps_the_posterior_of_a_count(mean):
    text = f"for (i in 1:8) {{ n[i] ~ dpois({mean}); y[i] ~ dbin(0.5, n[i]) }}"
    missed = run(text, {"y": np.full(8, 2)}, "n", 3000)[1]["n"] - 2
    assert_mean(missed.mean(axis=2), mean / 2)
    assert_mean(((missed - mean / 2) ** 2).mean(axis=2), mean / 2)


def test_a_network_of_discrete_nodes_is_sampled_from_its_tables():
    text = "a ~ dcat(p[1, ]); b ~ dcat(p[a, ]); c ~ dbin(b / 4, 2); y ~ dpois(a + b * c)"
    p = np.array([[2, 1, 3], [1, 0, 1], [1, 4, 2]])
    _, draws = run(text, {"p": p, "y": 4}, "a, b, c", 10_000)
    states = np.array(list(itertools.product((1, 2, 3), (1, 2, 3), (0, 1, 2))))
    a, b, c = states.T
    weights = p[0, a - 1] * p[a - 1, b - 1] / p[a - 1].sum(axis=1)
    weights *= stats.binom.pmf(c, 2, b / 4) * stats.poisson.pmf(4, a + b * c)
    for state, chance in zip(states, weights / weights.sum(), strict=True):
        there = (draws.values == state).all(axis=2)
        if chance:
            assert_mean(there * 1.0, chance)
        else:
            assert not there.any()


def test_nodes_with_equal_weights_do_not_keep_step():
    text = "a ~ dbern(0.5); b ~ dbern(0.5); y ~ dnorm(0 * (a + b), 1); same <- a == b"
    model, _ = run(text, {"y": 0}, "a", 1)
    draws = model.draw("a, same", 8000, 2)
    assert_mean(draws["a"][..., 0], 0.5)
    assert_mean(draws["same"][..., 0], 0.5)


@pytest.mark.parametrize("least", [0.5, 4.5])
def test_sites_that_only_a_constraint_ties_are_drawn_together(least):
    """The second constraint refuses nearly every joint draw."""
    text = f"""for (i in 1:6) {{ z[i] ~ dbern(0.3); y[i] ~ dnorm(z[i], 1) }}
        total <- sum(z); one ~ dinterval(total, {least})"""
    y = np.linspace(-1, 1.5, 6)
    model, draws = run(text, {"y": y, "one": 1}, "z[1], total", inits={"z": np.ones(6)})
    assert len(model._mcmc._plan.updates) == 1
    z = np.array(list(itertools.product((0, 1), repeat=6)))
    weights = (stats.bernoulli.pmf(z, 0.3) * stats.norm.pdf(y - z)).prod(axis=1)
    weights *= z.sum(axis=1) > least
    assert_mean(draws["z[1]"][..., 0], np.average(z[:, 0], weights=weights))
    assert_mean(draws["total"][..., 0], np.average(z.sum(axis=1), weights=weights))


def test_standard_deviations_are_sliced_on_their_sums_of_squares():
    """Rounding makes equal rows, which are merged into weighted ones."""
    y, g = np.random.default_rng(1).normal(size=400).round(1), np.arange(400) % 2
    text = """for (i in 1:400) { y[i] ~ dnorm(0.2, 1 / s[g[i]]^2) }
        for (k in 1:2) { s[k] ~ dunif(0, 9) }"""
    y *= 1 + g
    model, draws = run(text, {"y": y, "g": g + 1}, "s")
    assert len(model._mcmc._plan.updates[0].instructions) > 1
    for k in range(2):
        squares, s = ((y[g == k] - 0.2) ** 2).sum(), midpoints(0, 9)
        logs = -200 * np.log(s) - squares / 2 / s**2
        assert_moments(draws["s"][..., k], *on_grid(lambda _, logs=logs: logs, s))


@pytest.mark.parametrize("groups", [4, 40])
def test_an_overrelaxed_precision_is_exact_and_quicker(groups):
    y = np.random.default_rng(2).normal(0, 1.5, groups)
    text = f"""t ~ dgamma(1, 1)
        for (j in 1:{groups}) {{ u[j] ~ dnorm(0, t); y[j] ~ dnorm(u[j], 1) }}"""
    model, draws = run(text, {"y": y}, "t", 10_000, method="auto")
    assert sampler_names(model) == {"conjugate normal", "conjugate gamma"}
    t = midpoints(0, 30)
    logs = stats.norm.logpdf(y[:, None], 0, np.sqrt(1 + 1 / t)).sum(axis=0) - t
    assert_moments(draws["t"][..., 0], *on_grid(lambda _: logs, t))
    sweeps = model._mcmc._plan.repeats * 10_000
    plain = run(text, {"y": y}, "t", sweeps)[1]
    assert ess_mean(draws["t"][..., 0]) > 1.15 * ess_mean(plain["t"][..., 0])


@pytest.mark.parametrize("precision", [1, 3])
def test_rotations_keep_the_posterior_whether_or_not_the_priors_are_alike(precision):
    """Given the loadings, each observation is normal, with a variance of 1 / 4 + |L|^2."""
    text = f"""for (i in 1:30) {{ y[i] ~ dnorm(L[1] * f[i, 1] + L[2] * f[i, 2], 4)
        for (k in 1:2) {{ f[i, k] ~ dnorm(0, 1) }} }}
        L[1] ~ dnorm(0.5, 1); L[2] ~ dnorm(0, {precision})"""
    y = np.random.default_rng(3).normal(0, 1.2, 30)
    model, draws = run(text, {"y": y}, "L", 10_000)
    assert "rotation" in sampler_names(model)
    grid = midpoints(-4, 4, 300)
    a, b = grid[:, None], grid
    variance = 0.25 + a**2 + b**2
    logs = -15 * np.log(variance) - (y @ y / variance + (a - 0.5) ** 2 + precision * b**2) / 2
    for k in range(2):
        marginal = special.logsumexp(logs, axis=1 - k)
        assert_moments(draws["L"][..., k], *on_grid(lambda _, own=marginal: own, grid))


@pytest.mark.parametrize(
    ("precision", "prior", "sd", "log_prior"),
    [
        ("s", "dgamma(3, 2)", lambda s: s**-0.5, stats.gamma(3, scale=0.5).logpdf),
        ("1 / (s * s)", "dunif(0, 8)", lambda s: s, np.zeros_like),
    ],
)
def test_a_redundant_multiplier_is_rescaled_and_changes_sign(precision, prior, sd, log_prior):
    text = f"""for (j in 1:12) {{ y[j] ~ dnorm(x * u[j], 9); u[j] ~ dnorm(0, {precision}) }}
        x ~ dnorm(0.3, 1); s ~ {prior}"""
    y = np.random.default_rng(4).normal(0, 2, 12)
    model, draws = run(text, {"y": y}, "x, s", 10_000)
    assert "rescaling" in sampler_names(model)
    x, s = midpoints(-6, 6, 600), midpoints(0, 8, 400)
    variance = 1 / 9 + (x[:, None] * sd(s)) ** 2
    logs = -6 * np.log(variance) - (y @ y / variance + (x[:, None] - 0.3) ** 2) / 2 + log_prior(s)
    assert_moments(draws["x"][..., 0], *on_grid(lambda _: special.logsumexp(logs, axis=1), x))
    assert_moments(draws["s"][..., 0], *on_grid(lambda _: special.logsumexp(logs, axis=0), s))


def test_a_loading_keeps_the_sign_of_its_initial_value():
    text = "for (j in 1:30) { y[j] ~ dnorm(x * u[j], 9); u[j] ~ dnorm(0, 1) }; x ~ dnorm(0, 1)"
    y = np.random.default_rng(4).normal(0, 2, 30)
    assert (run(text, {"y": y}, "x", 500, inits={"x": 2, "u": y / 2})[1]["x"] > 0).all()


ANCHORED = """for (i in 1:n) {{ f[i] ~ dnorm(m, 1)
        for (j in 1:2) {{ y[i, j] ~ dnorm(L[j] * f[i], t[j]) }} }}
    L[1] <- 1; L[2] ~ dnorm(0, {}); m ~ dnorm(0.2, 1)"""


def test_an_anchored_factor_visits_both_signs_in_proportion():
    """Given the loading, all the observations are jointly normal."""
    n, t = 8, np.array([0.3, 25])
    y = np.random.default_rng(5).normal(0, [1.5, 2], (n, 2))
    model, draws = run(ANCHORED.format(0.25), {"y": y, "n": n, "t": t}, "L[2]", 20_000)
    assert "rescaling" in sampler_names(model)
    grid, logs = midpoints(-9, 9, 600), []
    for loading in grid:
        row = np.array([1, loading])
        variance = np.kron(np.eye(n) + 1, np.outer(row, row)) + np.diag(np.tile(1 / t, n))
        logs.append(stats.multivariate_normal.logpdf(y.ravel(), np.tile(0.2 * row, n), variance))
    weights = special.softmax(logs - grid**2 / 8)
    assert 0.1 < weights[grid > 0].sum() < 0.9
    assert_mean((draws["L[2]"][..., 0] > 0) * 1.0, weights[grid > 0].sum())
    assert_mean(np.abs(draws["L[2]"][..., 0]), weights @ np.abs(grid))


@pytest.mark.parametrize("method", ["auto", "gibbs", "nuts"])
def test_a_chain_that_starts_with_an_anchored_factor_reversed_is_freed(method):
    f = np.random.default_rng(5).normal(size=60)
    y = np.random.default_rng(6).normal(np.outer(f, [1, 2]), [1, 0.1])
    data, inits = {"y": y, "n": 60, "t": [1, 100]}, {"f": -f, "L": [np.nan, -2]}
    _, draws = run(ANCHORED.format(0.25), data, "L[2]", 300, method, inits=inits)
    assert (draws["L[2]"] > 0).all()


def kernels_of(model):
    return {each.kernel for each in model._mcmc._plan.sweep}


def test_latent_classes_are_weighed_by_products_of_probabilities():
    text = """for (i in 1:4) { z[i] ~ dcat(c(1, 3)); y[i] ~ dbern(p[z[i]])
            a[i] ~ dcat(q[z[i], ]); b[i] ~ dcat(r[z[i], ]) }
        for (k in 1:2) { p[k] ~ dbeta(k, 1); q[k, 1:3] ~ ddirch(c(1, 1, 1)) }"""
    y, a, b = np.array([[1, 0, 0, 1], [3, 1, 1, 2], [1, 2, 2, 2]])
    r = np.array([[3, 1], [2, 5]])
    model, draws = run(text, {"y": y, "a": a, "b": b, "r": r}, "z", 20_000)
    assert compiled(enumerate_classes) in kernels_of(model)
    states, weights = np.array(list(itertools.product((0, 1), repeat=4))), []
    for z in states:
        weight = 3.0 ** z.sum() * (r[z, b - 1] / r[z].sum(axis=1)).prod()
        for k in range(2):
            counts = np.bincount(a[z == k] - 1, minlength=3)
            weight *= special.beta(k + 1 + y[z == k].sum(), 1 + (1 - y[z == k]).sum())
            weight *= special.factorial(counts).prod() / special.factorial(counts.sum() + 2)
        weights.append(weight)
    for i in range(4):
        assert_mean(draws["z"][..., i] - 1, np.average(states[:, i], weights=weights))


def test_a_class_with_thousands_of_indicators_does_not_underflow():
    text = """z ~ dcat(w); w ~ ddirch(c(1, 1)); for (j in 1:3000) { y[j] ~ dbern(p[z, j]) }"""
    rng = np.random.default_rng(7)
    p = rng.uniform(0.3, 0.7, 3000) + rng.normal(0, 0.005, (2, 3000))
    y = rng.binomial(1, p[0])
    model, draws = run(text, {"y": y, "p": p}, "z")
    assert compiled(enumerate_classes) in kernels_of(model)
    chances = special.softmax(stats.bernoulli.logpmf(y, p).sum(axis=1))
    assert_mean(draws["z"][..., 0] - 1, chances[1])


def test_a_class_whose_risk_can_pass_1_keeps_the_checks_of_its_density():
    text = "z ~ dcat(c(1, 1)); y ~ dbern(p[z]); p[1] <- 0.5; p[2] ~ dunif(0, 2)"
    assert_mean(run(text, {"y": 1}, "z", 10_000)[1]["z"][..., 0] - 1, 1 / 3)


def test_a_mixture_of_lines_is_drawn_in_one_block():
    text = """for (i in 1:4) { z[i] ~ dcat(c(1, 2)); y[i] ~ dnorm(a[z[i]] + b[z[i]] * x[i], 2) }
        for (k in 1:2) { a[k] ~ dnorm(k - 1, 1); b[k] ~ dnorm(0, 1) }"""
    x, y = np.array([[0.5, 1, 2, 3], [1, 0, 2.5, -1]])
    _, draws = run(text, {"x": x, "y": y}, "b[2]", 20_000)
    weights, means = [], []
    for z in map(np.array, itertools.product((0, 1), repeat=4)):
        variance = (z[:, None] == z) * (1 + np.outer(x, x)) + np.eye(4) / 2
        weights.append(2.0 ** z.sum() * stats.multivariate_normal.pdf(y, z, variance))
        means.append((z * x) @ np.linalg.solve(variance, y - z))
    assert_mean(draws["b[2]"][..., 0], np.average(means, weights=weights))
