"""Geweke's (2004) test. Sampling the nodes given data, then data given the nodes, must leave the
pair distributed as when both are simulated forward. Many copies of a model run side by side."""

import numpy as np
import pytest
from samplers.monte_carlo import sampler_names
from scipy import stats

import likelier as lk

CONSTANTS = {"ones": np.ones(3), "R": np.eye(2), "zero": np.zeros(2), "x": [-1, 0.5, 2]}

# One copy's statements, with that of y in angle brackets; then the samplers to be exercised.
MODELS = {
    "normal hierarchy": (
        """m[r] ~ dnorm(0, 1); s[r] ~ dgamma(3, 2); t[r] ~ dgamma(3, 2)
        for (j in 1:3) { b[r, j] ~ dnorm(m[r], s[r]); <y[r, j] ~ dnorm(x[j] * b[r, j], t[r])> }""",
        {"conjugate normal", "conjugate gamma"},
    ),
    "mixture": (
        """w[r, 1:3] ~ ddirch(ones[])
        for (c in 1:3) { m[r, c] ~ dnorm(x[c], 1); t[r, c] ~ dgamma(3, 1) }
        for (j in 1:3) { z[r, j] ~ dcat(w[r, ])
            <y[r, j] ~ dnorm(m[r, z[r, j]], t[r, z[r, j]])> }""",
        {"conjugate normal", "conjugate gamma", "conjugate Dirichlet", "enumeration"},
    ),
    "multivariate": (
        """W[r, 1:2, 1:2] ~ dwish(R[,], 6); b[r, 1:2] ~ dmnorm(zero[], W[r,,])
        for (j in 1:3) { <y[r, j] ~ dnorm(b[r, 1] + x[j] * b[r, 2], 3)> }""",
        {"conjugate normal", "conjugate Wishart"},
    ),
    "counts": (
        """a[r] ~ dunif(1, 3); p[r] ~ dbeta(a[r], 2); l[r] ~ dgamma(6, 1); n[r] ~ dpois(l[r])
        for (j in 1:3) { <y[r, j] ~ dbin(p[r], n[r] + j)> }""",
        {"conjugate beta", "conjugate gamma", "slice"},
    ),
    "series": (
        """s[r] ~ dnorm(1, 4) T(0.3, ); h[r, 1] ~ dnorm(0, 1)
        for (j in 2:3) { h[r, j] ~ dnorm(h[r, j - 1], 1 / s[r]^2) }
        for (j in 1:3) { <y[r, j] ~ dbin(ilogit(h[r, j]), 5)> }""",
        {"slice"},
    ),
}


def spelt_out(statements):
    """Each relation of y, followed by the same one for a fresh copy of the data."""
    before, relation, after = statements.replace(">", "<").split("<")
    fresh = relation.replace("y[", "fresh[", 1)
    return f"model {{ for (r in 1:copies) {{ {before} {relation}; {fresh} {after} }} }}"


def last_state(model):
    names = list(model._mcmc.graph.drawn)
    draws = model.draw(names, 1)
    shapes = {name: model._mcmc.graph.variables[name].shape for name in names}
    return {name: draws[name][0, 0].reshape(shapes[name], order="F") for name in names}


def statistics(state):
    """Two elements of each variable, alone and times an observation, and a misfit of the two."""
    y = state["y"][:, 1]
    for name in sorted(set(state) - {"fresh"}):
        columns = state[name].reshape(len(y), -1)
        for k in {0, columns.shape[1] - 1}:
            yield from (columns[:, k], columns[:, k] * y, np.abs(columns[:, k] - y))


@pytest.mark.parametrize("method", ["gibbs", "nuts"])
@pytest.mark.parametrize("case", MODELS)
def test_updates_leave_the_joint_distribution_unchanged(case, method):
    text, samplers = spelt_out(MODELS[case][0]), MODELS[case][1]
    copies, adapt = (4000, 10) if method == "gibbs" else (500, 80)
    data = CONSTANTS | {"copies": copies}
    state = last_state(lk.Model(text, data, chains=1, seed=0))
    for seed in (1, 2):
        inits = {name: value for name, value in state.items() if name not in ("y", "fresh")}
        seen = data | {"y": state["fresh"]}
        model = lk.Model(text, seen, inits, chains=1, adapt=adapt, seed=seed, method=method)
        model.update(10)
        state = last_state(model)
        assert all((state[name] != inits[name]).mean() > 0.2 for name in inits)
    assert sampler_names(model) >= (samplers if method == "gibbs" else {"NUTS"})

    forward = last_state(lk.Model(text, CONSTANTS | {"copies": 20_000}, chains=1, seed=3))
    pairs = zip(statistics(state), statistics(forward), strict=True)
    # About 200 comparisons in all, so a false alarm in one run in 500.
    assert min(stats.ks_2samp(a, b, method="asymp").pvalue for a, b in pairs) > 1e-5
