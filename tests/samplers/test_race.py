"""The choice of plan: its rules on made-up trials, and what it costs on two hard models."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from samplers.monte_carlo import is_hamiltonian, sampler_names
from scipy import signal

import likelier as lk
from likelier.core.diagnostics import ess_mean
from likelier.engine.samplers.race import Contender, finish, race
from likelier.engine.samplers.trials import PlanTrial

GIBBS = SimpleNamespace(nuts=None)
NUTS = SimpleNamespace(nuts=SimpleNamespace(coordinates=SimpleNamespace(centred_effects=[])))


def course(plan, cost, correlations, divergences=0):
    """Doubling rounds of two chains, with a node for each autocorrelation."""
    for length in (20, 40, 80, 160, 700):
        noise = np.random.default_rng(length).normal(size=(len(correlations), 2, 2000 + length))
        series = [signal.lfilter([1], [1, -r], e) for r, e in zip(correlations, noise, strict=True)]
        draws, work = np.array(series)[..., -length:], 2 * length * cost
        trial = PlanTrial(plan, draws, 2 * length, 0.0, False, work, divergences, 0, 0, 0)
        if length < 700:
            yield trial
    return trial


@pytest.mark.parametrize(
    ("gibbs", "nuts", "winner"),
    [
        ((1e7, [0.3]), (1e5, [0.0]), NUTS),  # mixing well is not enough
        ((1e4, [0.0, 0.0, 0.999]), (1e5, [0.2] * 3), NUTS),  # nor is being cheap for most nodes
        ((1e4, [0.5]), (1e7, [0.0]), GIBBS),
        ((1e6, [0.5]), (1e5, [0.0], 1), GIBBS),  # NUTS diverges
    ],
)
def test_the_cheapest_sound_plan_for_the_worst_node_wins(gibbs, nuts, winner):
    contenders = [Contender(course(GIBBS, *gibbs), 0.0), Contender(course(NUTS, *nuts), 0.0)]
    assert race(contenders, 1000, 2).plan is winner


def test_a_hopeless_plan_is_dropped_after_one_round():
    gibbs, nuts = Contender(course(GIBBS, 1e4, [0.5]), 0.0), Contender(course(NUTS, 1e7, [0]), 0.0)
    race([gibbs, nuts], 1000, 2)
    assert (gibbs.finished, nuts.trial.length) == (True, 40)


def test_a_plan_that_would_lead_but_for_divergences_is_tuned_again_to_the_end():
    def retuned():
        yield (yield from course(NUTS, 1e5, [0.0], divergences=1))
        return (yield from course(NUTS, 1e5, [0.0]))

    contenders = [Contender(course(GIBBS, 5e4, [0.85]), 0.0), Contender(retuned(), 0.0)]
    assert race(contenders, 1000, 2).plan is NUTS


def test_slow_gibbs_is_not_trusted_with_a_funnel():
    slow, quick = (finish(course(GIBBS, 1e4, [r])) for r in (0.85, 0.5))
    assert slow.trusted and replace(quick, funnel=True).trusted
    assert replace(slow, funnel=True).wary_price > 2 * slow.price


def test_chains_that_barely_move_lose_however_cheap_they_are():
    rng = np.random.default_rng(1)
    stuck = np.arange(4)[:, None] + 1e-3 * rng.normal(size=(1, 4, 200)).cumsum(axis=2)
    slow = signal.lfilter([1], [1, -0.95], rng.normal(size=(1, 4, 400)))[..., 200:]
    cheap = PlanTrial(GIBBS, stuck, 800, 0.0, False, 1e5, 0, 0, 0, 0)
    dear = PlanTrial(NUTS, slow, 800, 0.0, False, 1e6, 0, 0, 0, 0)
    assert cheap.ess.min() < 1
    assert dear.price < cheap.price


RANDOM = np.random.default_rng(6)
MOVING_AVERAGE = (
    """model { e[1] <- 0; m ~ dnorm(0, 0.01); r ~ dnorm(0, 0.01); w ~ dnorm(0, 0.01)
    s ~ dunif(0, 10); for (t in 2:200) { f[t] <- m + r * y[t - 1] + w * e[t - 1]
        y[t] ~ dnorm(f[t], 1 / s^2); e[t] <- y[t] - f[t] } }""",
    {"y": 2 + signal.lfilter([1, 0.4], [1, -0.5], RANDOM.normal(size=200))},
)
SPARE_COMPONENTS = (
    """model { w ~ ddirch(rep(1, 6)); for (k in 1:6) { c[k] ~ dnorm(0, 0.04); s[k] ~ dgamma(1, 1) }
    for (i in 1:100) { z[i] ~ dcat(w); y[i] ~ dnorm(c[z[i]], 1 / s[z[i]]^2) }
    m <- inprod(w, c) }""",
    {"y": RANDOM.normal(np.arange(100) % 2 * 4)},
)


def price(model):
    """All the counted work, warm-up included, for each effective draw."""
    draws = model.draw("m", 2000)
    return model._mcmc.work / ess_mean(draws.values[..., 0])


def test_a_moving_average_gets_trajectories():
    auto, forced = (lk.Model(*MOVING_AVERAGE, chains=2, method=m) for m in ("auto", "nuts"))
    assert is_hamiltonian(auto)
    assert price(auto) < 2 * price(forced)


def test_a_mixture_with_spare_components_gets_gibbs_and_wastes_little_on_nuts():
    auto, forced = (lk.Model(*SPARE_COMPONENTS, chains=2, method=m) for m in ("auto", "gibbs"))
    assert sampler_names(auto) == sampler_names(forced)
    assert price(auto) < 2 * price(forced)


def test_nuts_is_not_tried_on_nodes_that_gibbs_draws_independently():
    text = """model { for (i in 1:30) { n[i] ~ dbin(p, 200); y[i] ~ dbin(q, n[i]) }
        p ~ dbeta(1, 1); q ~ dbeta(1, 1) }"""
    data = {"y": np.random.default_rng(1).binomial(200, 0.2, 30)}
    auto, forced = (lk.Model(text, data, chains=2, method=m) for m in ("auto", "gibbs"))
    assert auto._mcmc.work < 1.2 * forced._mcmc.work
