"""The glm, mix and msm modules' distributions in whole models, and other things that JAGS takes."""

import numpy as np
import pytest
from scipy import linalg, special, stats

import likelier as lk
from likelier.engine.graph.build import build_graph

Q = np.array([[-0.3, 0.2, 0.1], [0.1, -0.5, 0.4], [0, 0, 0]])
CUTS = np.array([-1, 0.5, 2])
Y = np.array([1, 2, 2, 3, 3, 3, 2, 3])
TIMES = np.linspace(0.5, 9, len(Y))


def ordered(cdf):
    return lambda b: np.log(np.diff([0, *cdf(CUTS - b), 1])[Y - 1]).sum()


def multi_state(b):
    rows = [linalg.expm(t * np.exp(b) * Q)[0] for t in TIMES]
    return np.log(np.array(rows)[range(len(Y)), Y - 1]).sum()


LIKELIHOODS = {
    "dordered.logit(b, cuts)": ordered(special.expit),
    "dordered.probit(b, cuts)": ordered(special.ndtr),
    "dmstate(1, t[i], exp(b) * Q)": multi_state,
    "dbetabin(exp(b), 2, 5)": lambda b: stats.betabinom.logpmf(Y, 5, np.exp(b), 2).sum(),
    "dnormmix(c(b, 3), c(1, 4), c(1, 1))": lambda b: np.log(
        stats.norm.pdf(Y, b) + stats.norm.pdf(Y, 3, 0.5)
    ).sum(),
}


def assert_mean(marginal, values, log_weights):
    assert marginal.diagnostics["ess_bulk"] > 400
    error = marginal.mean - special.softmax(log_weights) @ values
    assert abs(error) < 4 * marginal.diagnostics["mcse"]


@pytest.mark.parametrize("statement", LIKELIHOODS)
def test_the_posterior_is_that_of_a_grid(statement):
    text = f"model {{ for (i in 1:8) {{ y[i] ~ {statement} }}\n b ~ dnorm(0, 1) }}"
    data = {"y": Y, "cuts": CUTS, "Q": Q, "t": TIMES}
    fit = lk.run(text, data, method="nuts", draws=1000, adapt=200, burn_in=0)
    grid = np.linspace(-4, 4.5, 86)
    assert_mean(fit["b"], grid, [LIKELIHOODS[statement](b) - b * b / 2 for b in grid])


@pytest.mark.parametrize("method", ["gibbs", "nuts"])
@pytest.mark.parametrize(
    "prior",
    ["tau ~ dscaled.gamma(0.5, 3)", "P ~ dscaled.wishart(c(0.5, 9), 3); tau <- 1 / S[1, 1]"],
)
def test_the_scaled_priors_put_a_half_t_on_the_sd(prior, method):
    text = f"""model {{ for (i in 1:3) {{ y[i] ~ dnorm(0, tau) }}
        {prior}; sd <- 1 / sqrt(tau); {"S <- inverse(P)" * ("P ~" in prior)} }}"""
    y, sd = np.array([0.3, -1.2, 0.6]), np.linspace(0.01, 30, 3000)
    fit = lk.run(text, {"y": y}, monitor="sd", method=method, draws=1500, adapt=300, burn_in=0)
    logs = stats.t.logpdf(sd, 3, scale=0.5) + stats.norm.logpdf(y[:, None], 0, sd).sum(axis=0)
    assert_mean(fit["sd"], sd, logs)


def test_the_functions_keep_their_digits():
    text = """model { a <- mexp(40 * Q); b <- logdensity.mstate(3, 1, 1e-9, Q)
        c <- logdensity.ordered.probit(3, -20, cuts)
        d <- logdensity.ordered.logit(2, 300, cuts) }"""
    graph = build_graph(text, {"Q": Q, "cuts": CUTS})
    a, b, c, d = (graph.values[graph.variables[name]] for name in "abcd")
    assert a == pytest.approx(linalg.expm(40 * Q), rel=1e-11)
    assert b == pytest.approx(np.log(1e-10))
    assert c == pytest.approx(special.log_ndtr(-20.5))
    assert d == pytest.approx(-300 + np.log(np.exp(0.5) - np.exp(-1)))


@pytest.mark.parametrize("method", ["auto", "gibbs", "nuts"])
def test_fractional_counts_update_a_gamma_rate_as_in_jags(method):
    text = "model { for (i in 1:3) { y[i] ~ dpois(rate * t[i] / 2) }\n rate ~ dgamma(1, 1) }"
    data = {"y": [1.5, 2.25, 3], "t": [2, 4, 2]}
    fit = lk.run(text, data, method=method, draws=1000)
    assert abs(fit["rate"].mean - 7.75 / 5) < 4 * fit["rate"].diagnostics["mcse"]
    assert "y[1] = 1.5 is not a whole number" in fit.notes[0].message
    with pytest.raises(lk.ModelError, match="whole number"):
        lk.run(text.replace("dgamma", "dlnorm"), data)


def test_a_latent_count_cannot_start_at_a_fraction():
    with pytest.raises(lk.OptionError, match="whole number"):
        lk.Model("model { k ~ dpois(2); y ~ dnorm(k, 1) }", {"y": 1}, {"k": 1.5})


def test_rounded_shares_are_rescaled_and_others_refused():
    text = "model { y[1:3] ~ ddirch(a); for (k in 1:3) { a[k] ~ dexp(1) } }"
    graph = build_graph(text, {"y": [0.33, 0.33, 0.33]})
    assert graph.values[graph.variables["y"]] == pytest.approx([1 / 3] * 3)
    assert "adds up to 0.99" in graph.notes[0].message
    with pytest.raises(lk.ModelError, match="add up to 1"):
        build_graph(text, {"y": [0.3, 0.3, 0.3]})


def test_the_monitor_pd_is_the_share_that_the_data_have_in_a_normal_mean():
    text = "model { for (i in 1:3) { y[i] ~ dnorm(m, 1) }\n m ~ dnorm(0, 1) }"
    found = lk.run(text, {"y": [1, 2, 3]}, monitor="m,pD", draws=2000)["pD"]
    # Neighbouring chains share their draws, which at most doubles the variance of the mean.
    assert abs(found.mean - 3 / 4) < 4 * np.sqrt(2) * found.diagnostics["mcse"]
    with pytest.raises(lk.OptionError, match="2 or more"):
        lk.run(text, {"y": [1, 2, 3]}, monitor="pD", chains=1)


def test_a_prediction_with_an_invalid_parameter_is_named_with_its_line():
    fit = lk.run("model { s ~ dnorm(0, 1)\n y ~ dnorm(0, s) }", draws=500)
    assert "y ~ dnorm(0, s) on line 2, where a parameter was invalid" in fit.notes[-1].message
