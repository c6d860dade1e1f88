"""The rewrites keep the density, and the tape's gradient is the density's."""

import numpy as np
import pytest
from scipy import special, stats

import likelier as lk
from likelier.engine.graph.build import build_graph
from likelier.engine.lowering.system import lower
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Tape
from likelier.engine.samplers.noncentring import NormalForm
from likelier.engine.samplers.sites import independent_sets

RANDOM = np.random.default_rng(4)


def system_of(text, data):
    return lower(build_graph(f"model {{ {text} }}", data))[0]


def test_equal_observations_become_one_weighted_term():
    text = """for (i in 1:N) { y[i] ~ dbern(p[i]); logit(p[i]) <- a + b * x[i] }
        a ~ dnorm(0, 1); b ~ dnorm(0, 1)"""
    x, y = RANDOM.integers(2, size=(2, 1000))
    system = system_of(text, {"x": x, "y": y, "N": 1000})
    (factor,), (predictor,) = system.factors, system.functions
    assert (factor.op, predictor.op, len(predictor)) == ("dbin_logit", "linear", 2)
    assert sorted(system.slots.values[factor.weight[:, 0]]) == sorted(np.bincount(2 * x + y))


def test_nodes_without_observed_descendants_are_left_out_of_the_chain():
    system = system_of("y ~ dnorm(m, 1); m ~ dnorm(0, 1); new ~ dnorm(exp(m), 1)", {"y": 1})
    assert len(system.nodes) == 1
    assert not system.functions


def test_neighbours_in_a_series_are_never_updated_together():
    text = """x[1] ~ dnorm(0, 1); x[2] ~ dnorm(0, 1)
        for (t in 3:200) { x[t] ~ dt(x[t - 1] - 0.5 * x[t - 2], 1, 4) }
        for (t in 1:200) { y[t] ~ dpois(exp(x[t])) }"""
    system = system_of(text, {"y": np.ones(200)})
    node = max(system.nodes, key=len)
    sets = [sites.rows for sites in independent_sets(system, node.out[:, 0])]
    assert sorted(np.concatenate(sets)) == list(range(198))
    assert len(sets) <= 5
    assert all((np.diff(rows) > 2).all() for rows in sets)


EXPRESSIONS = {
    "a - (b - x[i]) * 3 + -c[g[i]] / 4": lambda a, b, c, x: a - (b - x) * 3 - c / 4,
    "x[i] - a * b + (a + b) * c[g[i]]": lambda a, b, c, x: x - a * b + (a + b) * c,
    "2 * (a * c[g[i]] + x[i]) / exp(b)": lambda a, b, c, x: 2 * (a * c + x) / np.exp(b),
    "x[i] * (a + x[i] * (b + x[i] * a)) * 1": lambda a, b, c, x: x * (a + x * (b + x * a)),
    "0 * log(x[i] * x[i] * exp(a)) + b": lambda a, b, c, x: b + 0 * x,
}


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_fused_and_merged_predictors_keep_the_deviance(expression):
    x, g, y = RANDOM.integers(-1, 3, 60), RANDOM.integers(3, size=60), RANDOM.integers(4, size=60)
    text = f"""model {{ for (i in 1:60) {{ y[i] ~ dbin(ilogit({expression}), 3) }}
        a ~ dnorm(0, 1); b ~ dnorm(0, 1); for (k in 1:3) {{ c[k] ~ dnorm(0, 1) }} }}"""
    model = lk.Model(text, {"x": x, "g": g + 1, "y": y}, chains=1, adapt=20, method="gibbs")
    for a, b, *c, deviance in model.draw("a, b, c, deviance", 3).values[0]:
        risks = special.expit(EXPRESSIONS[expression](a, b, np.array(c)[g], x))
        assert deviance == pytest.approx(-2 * stats.binom.logpmf(y, 3, risks).sum(), rel=1e-10)


SMOOTH = {
    "non-centred hierarchy": """m ~ dnorm(0, 1); t ~ dgamma(2, 2); s ~ dunif(0, 3)
        for (j in 1:4) { u[j] ~ dnorm(m, t); b[j] ~ dnorm(u[j], 1 / s^2)
            k[j] ~ dpois(exp(b[j])) }""",
    "other families": """W[1:3, 1:3] ~ dwish(I, 4); s ~ dlnorm(0, 1)
        for (j in 1:4) { u[j, 1:3] ~ dmnorm(c(s, 0, 1), W); b[j] ~ dt(u[j, 2], s, 2 + s)
            c[j] ~ dlogis(b[j], s); k[j] ~ dpois(exp(c[j] / 9 + u[j, 1] / 9)) }""",
    "moving bounds": """a ~ dnorm(0, 1); b ~ dnorm(1, 1) T(a, ); c ~ dunif(a, b); p ~ dbeta(2, 2)
        for (j in 1:4) { k[j] ~ dbin(p * ilogit(c), 6) }""",
    "series": """s ~ dunif(0, 1); r ~ dnorm(0, 1); x[1] ~ dnorm(0, 1)
        for (t in 2:12) { x[t] ~ dnorm(r * x[t - 1] + s * ilogit(x[t - 1]), exp(-s * x[t - 1])) }
        for (j in 1:4) { k[j] ~ dnorm(x[3 * j], 1) }""",
    "recurrence": """a ~ dunif(0, 1); b ~ dunif(1, 2); h[1] <- 1
        for (t in 2:12) { h[t] <- sqrt(h[t - 1] + a) / b + exp(-a * log(h[t - 1] + 1)^b) }
        for (j in 1:4) { k[j] ~ dpois(h[3 * j]) }""",
    "counts summed out": """m ~ dgamma(8, 1); for (j in 1:4) { p[j] ~ dunif(0, 1) }
        N ~ dpois(m); for (j in 1:4) { k[j] ~ dbin(p[j], N) }""",
    "summed out": """w[1:2] ~ ddirch(c(1, 3)); for (c in 1:2) { l[c] ~ dgamma(2 * c, 1) }
        for (j in 1:4) { z[j] ~ dcat(w[]); k[j] ~ dpois(l[z[j]] + 0.1) }""",
}


@pytest.mark.parametrize("case", SMOOTH)
def test_the_gradient_matches_differences(case):
    model = lk.Model(
        f"model {{ {SMOOTH[case]} }}",
        {"k": [1, 3, 1, 5], "I": np.eye(3)},
        chains=1,
        adapt=60,
        method="nuts",
    )
    nuts, chain = model._mcmc._plan.nuts, model._mcmc._chains[0]
    free = nuts.coordinates.free
    point = RANDOM.normal(0, 0.5, len(free))
    steps = 1e-6 * np.eye(len(free))
    found = chain.replay(
        Tape(nuts.gradient), free, np.vstack([point, point + steps, point - steps]), free
    )
    above, below = found.totals[1:].reshape(2, -1)
    assert found.adjoints[0] == pytest.approx((above - below) / 2e-6, rel=1e-5, abs=1e-6)


def test_the_unconstrained_density_integrates_to_the_evidence():
    text = "model { p ~ dbeta(2, 3); for (i in 1:3) { z[i] ~ dbern(p); y[i] ~ dnorm(z[i], 1) } }"
    y = np.array([0.3, 1.2, 0.3])
    target = lk.Model(text, {"y": y}, chains=2)._mcmc._unconstrained()
    grid = np.linspace(-30, 30, 6001)
    found = np.exp(target.log_density(grid[:, None])).sum() * 0.01

    def likelihood(p):
        return (p * stats.norm.pdf(y - 1) + (1 - p) * stats.norm.pdf(y)).prod()

    assert found == pytest.approx(stats.beta(2, 3).expect(likelihood), rel=1e-7)
    assert target.draw(7).shape == (2, 7, 1)


def test_conditional_normals_and_tails_keep_the_joint_density():
    text = """model { s ~ dnorm(0, 1); t ~ dt(s, exp(s), 3); y ~ dnorm(t + sum(u), 1)
        for (j in 1:2) { u[j, 1:4] ~ dmnorm(m * s, P * exp(j * s)) } }"""
    root, m = RANDOM.normal(size=(4, 6)), np.arange(4.0)
    model = lk.Model(text, {"y": 1, "m": m, "P": root @ root.T}, chains=1, method="gibbs", adapt=0)
    system, chain = model._mcmc._system, model._mcmc._chains[0]
    normal = NormalForm(system.slots)
    terms = [*normal.rewrite(system.nodes), *normal.tails]
    assert {term.op for term in terms} == {"dnorm", "dt"}
    densities, _ = assembly.log_densities(system.slots, terms)
    found = chain.play(Tape([*assembly.forward(normal.functions), *densities]))

    (s,), (t,), u = (chain.v[model._mcmc.graph.variables[name]] for name in "stu")
    expected = stats.norm.logpdf(s) + stats.t.logpdf(t, 3, s, np.exp(-s / 2))
    for j, row in enumerate(u, start=1):
        variance = np.linalg.inv(root @ root.T * np.exp(j * s))
        expected += stats.multivariate_normal.logpdf(row, m * s, variance)
    assert found == pytest.approx(expected, rel=1e-10)
