"""Walls, short trajectories and collapsed nodes, against exact posteriors."""

import numpy as np
import pytest
from samplers.monte_carlo import (
    SIGMAS,
    assert_mean,
    assert_moments,
    is_hamiltonian,
    midpoints,
    on_grid,
    sampler_names,
)
from scipy import special, stats

import likelier as lk

VAGUE = "for (k in 1:2) { b[k] ~ dnorm(0, 1e-6) }"


def run(text, data, monitor, draws=5000, **options):
    model = lk.Model(f"model {{ {text} }}", data, chains=2, **options)
    return model, model.draw(monitor, draws)


@pytest.mark.parametrize(
    ("link", "events", "prior_shape"),
    [("log", [20, 30], 0), ("log", [28, 29], 0), ("", [5, 0], 1), ("", [1, 29], 1)],
)
def test_risks_against_a_wall_are_exact_and_raise_no_alarm(link, events, prior_shape):
    """A flat prior on either scale leaves each risk with a beta posterior."""
    risk = f"{link}(p[i])" if link else "p[i]"
    text = f"for (i in 1:2) {{ y[i] ~ dbin(p[i], 30); {risk} <- b[1] + b[2] * (i - 1) }} {VAGUE}"
    _, draws = run(text, {"y": events}, "p", 20_000, method="nuts")
    assert draws.divergences == 0
    for k, count in enumerate(events):
        exact = stats.beta(count + prior_shape, 31 - count)
        assert_moments(draws["p"][..., k], exact.mean(), exact.std())


def test_a_relative_risk_regression_slides_along_its_walls_to_the_posterior():
    random = np.random.default_rng(1)
    age, exposed = random.integers(30, 90, 300), random.integers(2, size=(300, 3))
    y = random.binomial(1, special.expit(0.08 * (age - 60) + 0.4 * exposed.sum(axis=1) - 1))
    text = """for (i in 1:300) { y[i] ~ dbern(exp(inprod(X[i, ], b))) }
        for (k in 1:5) { b[k] ~ dnorm(0, 1e-4) }"""
    data = {"y": y, "X": np.column_stack([np.ones(300), age, exposed])}
    fit = lk.Model(f"model {{ {text} }}", data, chains=2).sample("b", 2000)
    assert [note.code for note in fit.notes] == ["rejected-proposals"]


def test_data_bound_an_unknown_limit():
    _, draws = run("y ~ dunif(0, x); x ~ dgamma(3, 1)", {"y": 2}, "x", method="nuts")
    assert draws.divergences == 0
    assert_moments(draws["x"][..., 0], *on_grid(lambda x: np.log(x) - x, midpoints(2, 40)))


def test_a_funnel_still_diverges():
    text = """s ~ dnorm(0, 0.1)
        for (k in 1:4) { b[k] ~ dnorm(0, exp(2 * s)) T(-99,); y[k] ~ dnorm(b[k], 1) }"""
    _, draws = run(text, {"y": [0.1, -0.3, 0.2, 0]}, "s", method="nuts")
    assert draws.divergences > 0


EFFECTS = np.array([0.1, -0.3, 0.2, 0, 0.9, -0.5])
# How b[k] is drawn, given s, and the distribution of b[k] * exp(s).
FUNNELS = {
    "b[k] ~ dt(0, exp(2 * s), 4)": stats.t(4),
    "b[k] ~ dlogis(0, exp(s))": stats.logistic,
    "b[k] ~ ddexp(0, exp(s))": stats.laplace,
    "b[k] <- log(e[k]); e[k] ~ dlnorm(0, exp(2 * s))": stats.norm,
    "b[k] <- e[k, 1] - e[k, 3]; e[k, 1:3] ~ dmnorm.vcov(c(1, 2, 1), V / exp(2 * s))": stats.norm,
    "b[k] <- e[k, 1] - e[k, 8]; e[k, 1:8] ~ dmnorm.vcov(rep(1, 8), W / exp(2 * s))": stats.norm,
}


@pytest.mark.parametrize("effect", FUNNELS)
def test_the_neck_of_a_funnel_is_reached_whatever_the_family(effect):
    text = f"s ~ dnorm(0, 0.1); for (k in 1:6) {{ y[k] ~ dnorm(b[k], 1); {effect} }}"
    variance = [[1, 0.3, 0.75], [0.3, 2, -0.4], [0.75, -0.4, 1.5]]
    _, draws = run(text, {"y": EFFECTS, "V": variance, "W": (1 + np.eye(8)) / 2}, "s")
    standard = FUNNELS[effect].ppf(midpoints(0, 1, 1000))[:, None]

    def log_density(s):
        each = stats.norm.pdf(EFFECTS[:, None, None] - standard * np.exp(-s)).mean(axis=1)
        return np.log(each).sum(axis=0) - 0.05 * s**2

    assert_moments(draws["s"][..., 0], *on_grid(log_density, midpoints(-3, 16, 100)))


SPREADS = midpoints(0, 1, 200)
# How b[k] is drawn given a spread s, and the same distribution for each of `SPREADS`.
BOUNDED = {
    "dgamma(0.3 / s^2, 1 / s^2)": stats.gamma(0.3 / SPREADS**2, scale=SPREADS**2),
    "dbeta(0.3 / s^2, 0.7 / s^2)": stats.beta(0.3 / SPREADS**2, 0.7 / SPREADS**2),
    "dnorm(0.3, 1 / s^2) T(-1, 2)": stats.truncnorm(-1.3 / SPREADS, 1.7 / SPREADS, 0.3, SPREADS),
}


@pytest.mark.parametrize("effect", BOUNDED)
def test_bounded_effects_reach_the_neck_too(effect):
    text = f"s ~ dunif(0, 1); for (k in 1:6) {{ y[k] ~ dnorm(b[k], 100); b[k] ~ {effect} }}"
    y = 0.28 + 0.25 * EFFECTS
    model, draws = run(text, {"y": y}, "s")
    assert is_hamiltonian(model)
    effects = BOUNDED[effect].ppf(midpoints(0, 1, 500)[:, None])
    weights = stats.norm.pdf(y[:, None, None], effects, 0.1).mean(axis=1).prod(axis=0)
    assert_moments(draws["s"][..., 0], *on_grid(lambda _: np.log(weights), SPREADS))
    assert_mean((draws["s"][..., 0] < 0.005) * 1.0, weights[0] / weights.sum())


def test_effects_that_stay_centred_are_not_left_to_nuts_alone():
    text = """model { s ~ dunif(0, 2)
      for (k in 1:10) { zero[k] <- 0; for (l in 1:10) { T[k, l] <- equals(k, l) / (s * s) } }
      for (j in 1:6) {
        b[j, 1:10] ~ dmnorm(zero[], T[,]); for (k in 1:10) { y[j, k] ~ dnorm(b[j, k], 1) } } }"""
    y = np.random.default_rng(3).normal(0, 1.02, (6, 10))
    fit = lk.run(text, {"y": y}, monitor="s")
    spreads = midpoints(0, 2, 2000)
    weights = np.exp(stats.norm.logpdf(y.reshape(-1, 1), 0, np.hypot(1, spreads)).sum(axis=0))
    in_the_neck = weights[spreads < 0.05].sum() / weights.sum()
    assert_mean((fit["s"].values < 0.05) * 1.0, in_the_neck)


@pytest.mark.parametrize(
    "counts",
    [
        "y[i] ~ dbin(p[i], 9); p[i] ~ dbeta(exp(x), exp(x))",
        "y[i] ~ dpois(4 * p[i]); p[i] ~ dgamma(exp(x), exp(x))",
        "y[i] ~ dnorm(4 * p[i], 1); p[i] ~ dgamma(exp(x), exp(x))",
    ],
)
def test_huge_shapes_lose_no_digits(counts):
    """The effects are then all equal, so the data say nothing more of x."""
    text = f"x ~ dnorm(50, 0.25); for (i in 1:3) {{ {counts} }}"
    _, draws = run(text, {"y": [3, 5, 4]}, "x", 2000)
    assert draws.divergences == 0
    assert_moments(draws["x"][..., 0], 50, 2)


def test_short_trajectories_keep_a_skewed_posterior():
    counts = np.arange(300) % 5 + 2
    text = """for (i in 1:300) { y[i] ~ dpois(exp(b[i])); b[i] ~ dnorm(0, 1e-6) }"""
    model, _ = run(text, {"y": counts}, "b", 1, method="nuts")
    model._mcmc._plan.nuts.shorten_trajectories(9)
    scores = (model.draw("b", 1500)["b"] - special.digamma(counts)) / np.sqrt(
        special.polygamma(1, counts)
    )
    assert_mean(scores.mean(axis=2), 0)
    assert_mean((scores**2).mean(axis=2), 1)


def test_second_tries_free_short_trajectories_from_a_steep_tail_and_keep_it_exact():
    """Three stages are too few here: without second tries, most trajectories would be refused."""
    text = "for (i in 1:20) { y[i] ~ dpois(exp(b[i])); b[i] ~ dnorm(0, 1e-6) }"
    model, _ = run(text, {"y": np.ones(20)}, "b", 1, method="nuts")
    model._mcmc._plan.nuts.shorten_trajectories(3)
    rates = np.exp(model.draw("b", 20_000).values)
    assert (np.diff(rates[..., 0]) != 0).mean() > 0.55
    assert_mean(rates.mean(axis=2), 1)
    assert_mean((rates > 3).mean(axis=2), np.exp(-3))


EVENTS, SIZES = np.array([[3, 0, 9, 4, 3, 10], [9, 7, 12, 8, 9, 10]])[:, :, None]


@pytest.mark.parametrize("upper", [1, 0.7])
def test_collapsed_risks_have_their_exact_posterior(upper):
    truncation = "" if upper == 1 else f"T(, {upper})"
    text = f"""x ~ dgamma(2, 1); first ~ dbern(p[1])
        for (i in 1:6) {{ y[i] ~ dbin(p[i], n[i]); p[i] ~ dbeta(x, 1.5) {truncation} }}"""
    data = {"y": EVENTS[:, 0], "n": SIZES[:, 0], "first": 1}
    model, draws = run(text, data, "x, p[1]", 2000, adapt=300, method="nuts")
    assert "collapsed" in sampler_names(model)

    x, extra = midpoints(0, 20), np.eye(6, 1)
    a, b = x + EVENTS + extra, 1.5 + SIZES - EVENTS

    def log_integral(a, b):
        return special.betaln(a, b) + np.log(special.betainc(a, b, upper))

    logs = (log_integral(a, b) - log_integral(x, 1.5)).sum(axis=0) + np.log(x) - x
    assert_moments(draws["x"][..., 0], *on_grid(lambda _: logs, x))
    risk = np.exp(log_integral(a[0] + 1, b[0]) - log_integral(a[0], b[0]))
    together = draws["x"][..., 0] * draws["p[1]"][..., 0]
    assert_mean(together, np.average(x * risk, weights=np.exp(logs)))


def test_collapsed_rates_have_their_exact_posterior():
    text = """x ~ dnorm(0, 1); for (i in 1:6) { h[i] ~ dgamma(2, 3) }
        for (i in 1:6) { y[i] ~ dpois(m[i]); m[i] <- h[7 - i] * n[i] * exp(x) }"""
    data = {"y": EVENTS[:, 0], "n": SIZES[:, 0]}
    model, draws = run(text, data, "x, m[1]", method="nuts")
    assert "collapsed" in sampler_names(model)
    assert np.array_equal(draws["x"], run(text, data, "x", method="nuts")[1]["x"])

    x = midpoints(-6, 6)
    exposure = SIZES * np.exp(x)
    logs = stats.nbinom.logpmf(EVENTS, 2, 3 / (3 + exposure)).sum(axis=0) - x**2 / 2
    assert_moments(draws["x"][..., 0], *on_grid(lambda _: logs, x))
    mean = exposure[0] * (2 + EVENTS[0]) / (3 + exposure[0])
    assert_mean(draws["m[1]"][..., 0], np.average(mean, weights=np.exp(logs)))


def test_a_rate_is_not_collapsed_where_its_prior_and_exposure_could_both_turn_negative():
    text = "model { b ~ dnorm(0, 1); r ~ dgamma(2, b); y ~ dpois(r * b) }"
    draws = lk.Model(text, {"y": 1}, chains=2, method="nuts").draw("b", 4000)
    assert_mean(draws["b"][..., 0], np.sqrt(2 / np.pi))


def test_a_rate_that_counts_share_is_collapsed_where_its_shape_is_unknown():
    """The groups differ in size. One has a repeated row, and one has no exposure at all."""
    text = """x ~ dnorm(0, 1); s ~ dunif(0, 2); for (j in 1:4) { h[j] ~ dgamma(1 / s^2, 1 / s^2) }
        for (i in 1:9) { y[i] ~ dpois(h[g[i]] * n[i] * exp(x * z[i])) }"""
    y, n = np.array([[3, 0, 9, 4, 4, 4, 1, 0, 7], [2, 1, 4, 3, 3, 3, 2, 0, 3]])
    g, z = np.array([[2, 1, 2, 3, 3, 3, 1, 4, 3], [0, 1, 1, 1, 1, 1, -1, 1, 2]])
    model, draws = run(text, {"y": y, "n": n, "g": g, "z": z}, "x, s, h[1]", method="nuts")
    assert "collapsed" in sampler_names(model)

    x, s = midpoints(-1, 2, 200)[:, None], midpoints(0, 2, 200)
    member, shape = g == np.arange(1, 5)[:, None], 1 / s**2
    events, exposure = (member @ y)[:, None, None], (member @ (n * np.exp(x * z)).T)[:, :, None]
    each = special.gammaln(shape + events) - special.gammaln(shape) + shape * np.log(shape)
    logs = (each - (shape + events) * np.log(shape + exposure)).sum(axis=0) + x * (y @ z) - x**2 / 2
    assert_moments(draws["x"][..., 0], *on_grid(lambda _: special.logsumexp(logs, 1), x[:, 0]))
    assert_moments(draws["s"][..., 0], *on_grid(lambda _: special.logsumexp(logs, 0), s))
    rate = (shape + events[0]) / (shape + exposure[0])
    assert_mean(draws["h[1]"][..., 0], np.average(rate, weights=np.exp(logs - logs.max())))


def test_the_baseline_of_a_study_with_no_events_is_sliced_and_raises_no_alarm():
    text = """x ~ dnorm(0, 1); for (i in 1:3) { m[i] ~ dnorm(0, 1e-4)
        for (k in 1:2) { y[i, k] ~ dbin(ilogit(m[i] + x * (k - 1)), 100) } }
        z ~ dnorm(a + b, 1e4); a ~ dt(0, 1, 30); b ~ dt(0, 1, 30)"""  # a ridge, which needs NUTS
    y = np.array([[5, 2], [0, 0], [3, 4]])
    model, draws = run(text, {"y": y, "z": 0}, "x, m[2]", 2000)
    assert sampler_names(model) in ({"NUTS", "slice"}, {"NUTS and HMC", "slice"})
    assert draws.divergences == 0

    x, m = midpoints(-4, 4, 100), midpoints(-500, 10, 2000)[:, None]
    arms = stats.binom(100, special.expit(m)), stats.binom(100, special.expit(m + x))
    studies = [arms[0].pmf(a) * arms[1].pmf(b) * stats.norm.pdf(m, 0, 100) for a, b in y]
    joint = studies[0].sum(axis=0) * studies[1] * studies[2].sum(axis=0) * stats.norm.pdf(x)
    assert_moments(draws["x"][..., 0], *on_grid(lambda _: np.log(joint.sum(axis=0)), x))
    assert_mean(draws["m[2]"][..., 0], np.average(m[:, 0], weights=joint.sum(axis=1)))


def test_an_unknown_total_leaves_its_ridge():
    text = "n ~ dpois(400); p ~ dunif(0, 1); y ~ dbin(p, n); z ~ dbin(p, n)"
    _, draws = run(text, {"y": 396, "z": 396}, "n", 4000)
    assert_mean(draws["n"][..., 0], _mean_trials())


def _mean_trials():
    n = np.arange(396, 900)
    logs = stats.poisson.logpmf(n, 400) + 2 * np.log(special.comb(n, 396))
    logs += special.betaln(793, 2 * n - 791)
    return np.average(n, weights=np.exp(logs - logs.max()))


def test_of_two_rates_in_one_mean_only_one_is_collapsed():
    text = "y ~ dpois(x * h); x ~ dgamma(3, 1); h ~ dgamma(2, 2); z ~ dnorm(m, 1); m ~ dnorm(0, 1)"
    _, draws = run(text, {"y": 9, "z": 0}, "x", method="nuts")

    def log_density(x):
        return stats.nbinom.logpmf(9, 2, 2 / (2 + x)) + stats.gamma.logpdf(x, 3)

    assert_moments(draws["x"][..., 0], *on_grid(log_density, midpoints(0, 40)))


@pytest.mark.parametrize("method", ["gibbs", "nuts"])
def test_an_invalid_parameter_rules_out_only_the_state_that_gives_it(method):
    text = "x ~ dunif(0, 1); z ~ dbern(0.5); y ~ dbin(x * (1 + z), 3)"
    _, draws = run(text, {"y": 2}, "x", method=method)

    def log_density(x):
        return np.log(stats.binom.pmf(2, 3, x) + stats.binom.pmf(2, 3, np.minimum(2 * x, 1)))

    assert_moments(draws["x"][..., 0], *on_grid(log_density, midpoints(0, 1)))
    assert [note.code for note in draws.notes] == ["rejected-proposals"]


def test_collapsed_nodes_are_drawn_for_the_evidence_and_the_dic():
    text = "x ~ dgamma(2, 1); for (i in 1:6) { y[i] ~ dbin(p[i], n[i]); p[i] ~ dbeta(x, 1.5) }"
    data = {"y": EVENTS[:, 0], "n": SIZES[:, 0]}
    model = lk.Model(f"model {{ {text} }}", data, chains=2, method="nuts")
    assert "collapsed" in sampler_names(model)
    exact = stats.gamma(2).expect(lambda x: stats.betabinom.pmf(EVENTS, SIZES, x, 1.5).prod())
    fit = model.sample("x", 3000, evidence=True)
    assert abs(fit.log_evidence - np.log(exact)) < SIGMAS * fit.log_evidence_error < 0.1

    ours = model.dic(3000)
    plain = lk.Model(f"model {{ {text} }}", data, chains=2, method="gibbs").dic(3000)
    assert abs(ours.dic - plain.dic) < SIGMAS * np.hypot(ours.mcse, plain.mcse)
