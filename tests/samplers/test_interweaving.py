"""The neck of a funnel where a jump keeps NUTS from the effects or their spread."""

from functools import cache

import numpy as np
import pytest
from samplers.monte_carlo import SIGMAS, assert_mean, midpoints, sampler_names
from scipy import special, stats

import likelier as lk
from likelier.core.diagnostics import ess_mean

JUMPING = """model {
  for (i in 1:12) {
    u[i] ~ dnorm(d[tr[i]], 1 / s^2)
    r[i] ~ dbin(0.8 * phi(u[i]) + 0.1 * step(u[i]), n[i])
  }
  for (k in 1:3) { d[k] ~ dt(0, 0.0001, 30) }
  s ~ dunif(0, 5)
}"""
COUNTS = {
    "tr": np.tile([1, 2, 3], 4),
    "n": np.tile([60, 200], 6),
    "r": np.array([15, 93, 41, 49, 27, 98, 25, 86, 39, 57, 34, 121]),
}


@cache
def exact_spread():
    """Edges on a grid of s, and the posterior probability below each. The likelihood of each
    effect is smoothed by its prior through a Fourier transform."""
    edges = np.concatenate([np.linspace(0, 0.05, 50, endpoint=False), np.linspace(0.05, 1.5, 146)])
    s, u = (edges[1:] + edges[:-1]) / 2, midpoints(-8, 8, 2048)
    risk = 0.8 * special.ndtr(u) + 0.1 * (u >= 0)
    spectra = np.fft.rfft(stats.binom.pmf(COUNTS["r"][:, None], COUNTS["n"][:, None], risk))
    frequencies = 2 * np.pi * np.fft.rfftfreq(len(u), u[1] - u[0])
    each = np.fft.irfft(spectra[:, None] * np.exp(-0.5 * np.outer(s, frequencies) ** 2))
    groups = each.reshape(4, 3, len(s), -1).prod(axis=0) @ stats.t.pdf(u, 30, scale=100)
    below = np.cumsum([0, *(groups.prod(axis=0) * np.diff(edges))])
    return edges, below / below[-1]


@pytest.mark.parametrize("method", ["auto", "gibbs", "nuts"])
def test_effects_at_a_jump_have_the_exact_tail_of_their_spread(method):
    fit = lk.run(JUMPING, COUNTS, monitor="s", method=method, seed=7)
    assert fit.convergence.converged
    for limit in (0.01, 0.018, 0.14, 0.3):
        assert_mean((fit["s"].values < limit) * 1.0, np.interp(limit, *exact_spread()), 1500)


Y = np.array([0.1, -0.3, 0.2, 0, 0.9, -0.5])
# How b[k] is drawn given m and s, and the distribution of (b[k] - m) / s.
FAMILIES = {
    "b[k] ~ dnorm(m, 1 / s^2)": stats.norm,
    "b[k] ~ dt(m, 1 / s^2, 4)": stats.t(4),
    "b[k] <- log(e[k]); e[k] ~ dlnorm(m, 1 / s^2)": stats.norm,
    "b[k] ~ dnorm(m, 1 / s^2) T(-50, 50)": stats.norm,
    "b[k] <- e[k, 1] - e[k, 2]; e[k, 1:2] ~ dmnorm.vcov(c(m, 0), V * s^2)": stats.norm,
}
# Each is 0 throughout the posterior, but makes the density look as if it jumped.
JUMPS = {"effects": "step(b[k] - 99)", "one effect": "step(b[1] - 99)", "spread": "step(s - 99)"}
CASES = [(effect, "effects") for effect in FAMILIES]
CASES += [("b[k] ~ dt(m, 1 / s^2, 4)", "one effect"), ("b[k] ~ dnorm(m, 1 / s^2)", "spread")]


@pytest.mark.parametrize(("effect", "jump"), CASES)
def test_the_neck_is_reached_wherever_the_jump_is(effect, jump):
    text = f"""model {{ m ~ dnorm(0, 1); s <- exp(x); x ~ dnorm(-2, 0.2)
        for (k in 1:6) {{ y[k] ~ dnorm(b[k] + {JUMPS[jump]}, 4); {effect} }} }}"""
    data = {"y": Y} | ({"V": [[1, 0.5], [0.5, 1]]} if "V" in effect else {})
    model = lk.Model(text, data, chains=2, adapt=300, method="nuts")
    assert "interweaving" in sampler_names(model)
    draws = model.draw("x, m", 4000)

    x, m = midpoints(-13, 2, 60), midpoints(-2, 2, 30)[:, None]
    effects = m + np.exp(x) * FAMILIES[effect].ppf(midpoints(0, 1, 200))[:, None, None]
    each = np.exp(-2 * (Y[:, None, None, None] - effects) ** 2).mean(axis=1)
    weights = each.prod(axis=0) * stats.norm.pdf(m) * stats.norm.pdf(x, -2, 0.2**-0.5)
    weights /= weights.sum()
    assert_mean((draws["x"][..., 0] < -6) * 1.0, weights[:, x < -6].sum())
    assert_mean(draws["x"][..., 0], (weights * x).sum())
    assert_mean(draws["m"][..., 0] ** 2, (weights * m**2).sum())


def test_a_conjugate_precision_is_interwoven_too():
    text = """model { tau ~ dgamma(0.5, 0.001)
        for (k in 1:6) { y[k] ~ dnorm(b[k] + step(b[k] - 99), 4); b[k] ~ dnorm(0, tau) } }"""
    model = lk.Model(text, {"y": Y}, chains=2, adapt=300)
    assert sampler_names(model) == {"conjugate gamma", "slice", "interweaving"}
    logs = midpoints(-5, 12)
    each = stats.norm.pdf(Y[:, None], 0, np.sqrt(0.25 + np.exp(-logs)))
    weights = each.prod(axis=0) * np.exp(0.5 * logs - 0.001 * np.exp(logs))
    assert_mean(np.log(model.draw("tau", 3000).values[..., 0]), np.average(logs, weights=weights))


def test_missing_values_at_a_jump_leave_their_parents_to_nuts():
    text = """model { m ~ dnorm(0, 1); s ~ dunif(0, 3)
        for (k in 1:7) { y[k] ~ dnorm(m, 1 / s^2) } z ~ dbern(0.1 + 0.5 * step(y[7])) }"""
    model = lk.Model(text, {"y": [*Y, None], "z": 1}, chains=1, adapt=0, method="nuts")
    assert sampler_names(model) == {"NUTS", "slice"}


NETWORK = """model {
  for (i in 1:8) {
    base[i] ~ dnorm(0, 1e-4)
    shift[i, 1] <- 0
    for (k in 2:arms[i]) {
      # Each arm of a trial is drawn given the earlier ones, which it is correlated with.
      shift[i, k] ~ dnorm(usual[i, k] + sum(excess[i, 1:(k - 1)]) / k, 2 * (k - 1) / k / s^2)
      usual[i, k] <- d[t[i, k]] - d[t[i, 1]]
      excess[i, k] <- shift[i, k] - usual[i, k]
    }
    excess[i, 1] <- 0
    for (k in 1:arms[i]) {
      for (j in 1:2) {
        x[i, k, j] <- base[i] + shift[i, k] + gap * (j - 1)
        below[i, k, j] <- PROBIT
      }
      p[i, k, 1] <- below[i, k, 1]
      p[i, k, 2] <- below[i, k, 2] - below[i, k, 1]
      p[i, k, 3] <- 1 - below[i, k, 2]
      r[i, k, 1:3] ~ dmulti(p[i, k, 1:3], 100)
    }
  }
  d[1] <- 0; d[2] ~ dnorm(0, 1e-4); d[3] ~ dnorm(0, 1e-4)
  gap ~ dunif(0, 5); s ~ dunif(0, 5)
}"""


def network_data():
    random = np.random.default_rng(5)
    t = np.array([[1, 2, 3], [1, 3, 2], [2, 3, 1], [1, 2, 3]] * 2)
    x = random.normal(0, 0.4, (8, 1)) + np.array([0, -0.5, -0.9])[t - 1]
    below = special.ndtr(x[..., None] + [-np.inf, 0, 0.8, np.inf])
    r, arms = random.multinomial(100, np.diff(below)).astype(float), np.tile([2, 2, 2, 3], 2)
    r[arms == 2, 2] = np.nan
    return {"t": t, "arms": arms, "r": r}


def test_a_guard_on_the_probit_of_a_network_of_ordered_categories_changes_nothing():
    """Such models often keep phi from the far tails with step(), which no draw comes near."""
    plain = "phi(x[i, k, j])"
    guarded = f"step(x[i, k, j] - 8) + step(8 - abs(x[i, k, j])) * {plain}"
    found = []
    for probit in (plain, guarded):
        text = NETWORK.replace("PROBIT", probit)
        model = lk.Model(text, network_data(), chains=2, adapt=300, method="nuts")
        found.append((model.draw("s", 4000).values[..., 0] < 0.005) * 1.0)
    assert "interweaving" in sampler_names(model)
    variances = [each.var() / ess_mean(each) for each in found]
    assert (
        abs(found[0].mean() - found[1].mean()) < SIGMAS * np.sqrt(sum(variances)) < found[0].mean()
    )


def test_effects_left_centred_under_nuts_alone_are_named():
    text = """model { s ~ dunif(0, 2)
        for (k in 1:6) { y[k] ~ dnorm(b[k], 1); b[k] ~ dunif(-s, s) } }"""
    for method, codes in (("nuts", ["centred-effects"]), ("auto", [])):
        draws = lk.Model(text, {"y": Y}, chains=1, adapt=200, method=method).draw("s", 10)
        assert [note.code for note in draws.notes] == codes
