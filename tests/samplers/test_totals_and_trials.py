"""Nodes tied together by an observed total, and unknown numbers of trials."""

import numpy as np
import pytest
from samplers.monte_carlo import assert_mean, assert_moments, on_grid
from scipy import stats

import likelier as lk

METHODS = pytest.mark.parametrize("method", ["gibbs", "nuts"])


def draws(text, data, monitor, method="auto"):
    model = lk.Model(f"model {{ {text} }}", data, chains=2, method=method)
    return model.draw(monitor, 5000).values[..., 0]


@METHODS
@pytest.mark.parametrize("part", ["a", "b"])
def test_each_count_of_a_total_can_be_monitored_alone(method, part):
    text = "a ~ dbin(p, 6); b ~ dbin(q, 8); s ~ dsum(a, b); p ~ dbeta(4, 2); q ~ dbeta(2, 4)"
    mean, sd = on_grid(
        lambda a: stats.betabinom.logpmf(a, 6, 4, 2) + stats.betabinom.logpmf(7 - a, 8, 2, 4),
        np.arange(7),
    )
    assert_moments(draws(text, {"s": 7}, part, method), mean if part == "a" else 7 - mean, sd)


@METHODS
def test_continuous_parts_add_up_in_every_draw(method):
    text = "model { a ~ dnorm(m, 1); b ~ dgamma(3, 1); s ~ dsum(a, b); m ~ dnorm(0, 1) }"
    found = lk.Model(text, {"s": 4}, method=method).draw(["a", "b"], 200)
    np.testing.assert_allclose(found.values.sum(axis=2), 4)


@pytest.mark.parametrize("parts", ["k, x", "x, k"])
def test_a_count_beside_a_continuous_part_stays_whole(parts):
    found = draws(f"k ~ dpois(2); x ~ dnorm(0, 9); s ~ dsum({parts})", {"s": 2.5}, "k")
    exact = on_grid(lambda k: stats.poisson.logpmf(k, 2) - 4.5 * (2.5 - k) ** 2, np.arange(20))
    assert_moments(found, *exact)


def test_counts_cannot_add_up_to_a_fraction():
    with pytest.raises(lk.ModelError, match=r"cannot add up to 2\.5"):
        draws("a ~ dpois(1); b ~ dpois(2); s ~ dsum(a, b, 0.25)", {"s": 2.75}, "a")


@METHODS
def test_parts_at_different_depths_inform_their_children(method):
    text = """m ~ dnorm(0, 1); n ~ dnorm(m, 1); a ~ dnorm(n, 1); b ~ dnorm(0, 1); s ~ dsum(a, b)
        z ~ dnorm(b, 1); w ~ dnorm(z, 1)"""
    # Given the total, b is normal with mean and variance 3/4, so z has variance 7/4.
    precision = 4 / 7 + 1
    found = draws(text, {"s": 3, "w": 2}, "z", method)
    assert_moments(found, (3 / 7 + 2) / precision, precision**-0.5)


def test_a_multinomial_total_can_be_a_function_of_a_node():
    text = "n ~ dpois(6); x[1:2] ~ dmulti(p, n + 1); y ~ dnorm(x[2], 1)"
    n, x = np.arange(40), np.arange(41)[:, None]
    each = stats.binom.pmf(x, n + 1, 0.5) * stats.norm.pdf(6, x)
    mean, _ = on_grid(lambda n: stats.poisson.logpmf(n, 6) + np.log(each.sum(0)), n)
    assert_mean(draws(text, {"p": [0.5, 0.5], "y": 6}, "n"), mean)


@METHODS
def test_a_multinomial_with_one_category_holds_its_whole_total(method):
    text = "x[1:1] ~ dmulti(w, 3); m ~ dnorm(0, 1); y ~ dnorm(m + x[1], 1)"
    assert_moments(draws(text, {"w": [1], "y": 5}, "m", method), 1, 0.5**0.5)


def test_unknown_trials_start_above_their_counts():
    text = """for (i in 1:4) { n[i] ~ dpois(rate); k[i] ~ dbin(0.8, n[i]); y[i] ~ dbin(0.9, k[i]) }
        rate ~ dgamma(0.01, 0.01)"""
    shape, rate = 0.01 + 160, 0.01 + 4 * 0.72
    found = draws(text, {"y": [35, 42, 38, 45]}, "rate")
    assert_moments(found, shape / rate, shape**0.5 / rate)


@METHODS
def test_trials_can_have_a_prior_of_many_categories(method):
    text = "n ~ dcat(w); y ~ dbin(p, n); p ~ dbeta(20, 30)"
    sizes = np.arange(1, 101)
    weights, possible = (sizes % 3) / sizes, sizes[(sizes >= 12) & (sizes % 3 > 0)]
    exact = on_grid(
        lambda n: stats.betabinom.logpmf(12, n, 20, 30) + np.log(weights[n - 1]), possible
    )
    assert_moments(draws(text, {"w": weights, "y": 12}, "n", method), *exact)


def test_each_node_keeps_its_own_prior_of_many_categories():
    text = "for (i in 1:2) { n[i] ~ dcat(w[i, ]); y[i] ~ dpois(n[i]) }"
    sizes = np.arange(1, 31)
    data = {"w": np.array([sizes**3, 1 / sizes]), "y": [9, 9]}
    exact = on_grid(lambda n: stats.poisson.logpmf(9, n) - np.log(n), sizes)
    assert_moments(draws(text, data, "n[2]"), *exact)


def test_an_infinite_dic_says_why():
    model = lk.Model("model { n ~ dpois(9); y ~ dbin(0.5, n) }", {"y": 4})
    assert "The penalty is infinite" in str(model.sample("n", 200, dic=True))
