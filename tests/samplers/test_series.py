"""Recurrences and latent series, whose levels run as one instruction, against exact posteriors."""

import numpy as np
import pytest
from samplers.monte_carlo import assert_mean, assert_moments, midpoints, on_grid
from scipy import signal, stats

import likelier as lk

Y = signal.lfilter([1, 0.6], [1], np.random.default_rng(5).normal(size=30))


@pytest.mark.parametrize("method", ["gibbs", "nuts"])
def test_a_moving_average_has_its_exact_posterior(method):
    text = """model { w ~ dunif(-1, 1); e[1] <- y[1]
        for (t in 2:30) { y[t] ~ dnorm(w * e[t - 1], 1); e[t] <- y[t] - w * e[t - 1] } }"""
    model = lk.Model(text, {"y": Y}, chains=2, method=method)
    assert "recurrence" in {step.op for step in model._mcmc._system.functions}
    draws, w = model.draw("w, e[30]", 4000), midpoints(-1, 1, 400)
    errors = np.array([signal.lfilter([1], [1, each], Y) for each in w])
    logs = -0.5 * (errors**2).sum(axis=1)
    assert_moments(draws["w"][..., 0], *on_grid(lambda _: logs, w))
    assert_mean(draws["e[30]"][..., 0], np.average(errors[:, -1], weights=np.exp(logs)))


def test_a_latent_autoregression_has_its_exact_posterior():
    text = """model { s ~ dunif(0, 3); x[1] ~ dnorm(0, 1 / s^2)
        for (t in 2:30) { x[t] ~ dnorm(0.7 * x[t - 1], 1 / s^2) }
        for (t in 1:30) { y[t] ~ dnorm(x[t], 1) } }"""
    model = lk.Model(text, {"y": Y}, chains=2, method="nuts")
    assert len(model._mcmc._plan.nuts.gradient.instructions) < 30
    draws, s = model.draw("s, x[30]", 4000), midpoints(0, 3, 200)
    root = signal.lfilter([1], [1, -0.7], np.eye(30), axis=0)
    latent = s[:, None, None] ** 2 * (root @ root.T)
    logs = np.array([stats.multivariate_normal.logpdf(Y, cov=each + np.eye(30)) for each in latent])
    last = [each[-1] @ np.linalg.solve(each + np.eye(30), Y) for each in latent]
    assert_moments(draws["s"][..., 0], *on_grid(lambda _: logs, s))
    assert_mean(draws["x[30]"][..., 0], np.average(last, weights=np.exp(logs - logs.max())))
