"""Poisson counts that are summed out, against the same sums done by brute force."""

import numpy as np
import pytest
from samplers.monte_carlo import assert_mean, assert_moments, midpoints, on_grid, sampler_names
from scipy import special, stats

import likelier as lk

SEEN = np.array([[3, 1, 2], [0, 0, 0], [5, 4, 4], [2, 2, 0]])
TAKEN = SEEN.cumsum(axis=1) - SEEN
# What each sample is drawn from, how many that leaves out, and the factor on the mean.
DESIGNS = {
    "repeated visits": ("N[i]", 0 * TAKEN, 1),
    "removal": ("N[i] - taken[i, j]", TAKEN, 1),
    "hundreds": ("N[i]", 0 * TAKEN, 60),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_summed_out_counts_have_their_exact_posterior(design):
    trials, taken, size = DESIGNS[design]
    text = f"""model {{ x ~ dnorm(0, 1)
        for (i in 1:4) {{ N[i] ~ dpois({size} * exp(1.5 + x))
            for (j in 1:3) {{ y[i, j] ~ dbin(ilogit(x - j / 2), {trials}) }} }} }}"""
    y = SEEN if size == 1 else SEEN + np.array([100, 70, 50])
    model = lk.Model(text, {"y": y, "taken": taken}, chains=2, method="nuts")
    assert sampler_names(model) == {"NUTS", "summed out"}
    draws = model.draw("x, N[3]", 3000)

    x = midpoints(-2, 2, 100) / np.sqrt(size)
    n = np.arange(80 + 8 * size)[:, None]
    sites = np.array([stats.poisson.logpmf(n, size * np.exp(1.5 + x))] * 4)
    for (i, j), seen in np.ndenumerate(y):
        left = n - taken[i, j]
        each = stats.binom.logpmf(seen, np.maximum(left, 0), special.expit(x - (j + 1) / 2))
        sites[i] += np.where(left >= 0, each, -np.inf)
    totals = special.logsumexp(sites, axis=1)
    logs = totals.sum(axis=0) - x**2 / 2
    joint = sites[2] - totals[2] + logs
    assert_moments(draws["x"][..., 0], *on_grid(lambda _: logs, x))
    counts = on_grid(lambda _: special.logsumexp(joint, axis=1), n[:, 0])
    assert_moments(draws["N[3]"][..., 0], *counts)
    together = draws["x"][..., 0] * draws["N[3]"][..., 0]
    assert_mean(together, np.average(n * x, weights=np.exp(joint - joint.max())))


def test_a_count_with_any_other_child_stays_in_the_chain():
    text = "model { m ~ dgamma(8, 1); N ~ dpois(m); y ~ dbin(0.4, N); z ~ dnorm(N, 1) }"
    model = lk.Model(text, {"y": 3, "z": 7}, chains=1, adapt=50, method="nuts")
    assert "summed out" not in sampler_names(model)
