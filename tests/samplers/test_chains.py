"""Seeds, threads, continuation, starts, interruption and the reports of a run."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from samplers.monte_carlo import assert_mean, assert_moments, is_hamiltonian, sampler_names
from scipy import stats

import likelier as lk
from likelier.engine.machine import chains

TEXT = """model {
    for (j in 1:6) { y[j] ~ dbin(ilogit(b[j]), 20); b[j] ~ dnorm(m, tau) }
    m ~ dnorm(0, 0.1); tau ~ dgamma(2, 1); new ~ dnorm(m, tau); sd <- 1 / sqrt(tau)
}"""
DATA = {"y": [3, 9, 6, 12, 4, 7]}
METHODS = pytest.mark.parametrize("method", ["gibbs", "nuts", "auto"])


def make(**options):
    return lk.Model(TEXT, DATA, **{"chains": 3, "adapt": 200} | options)


@METHODS
def test_a_seed_repeats_whatever_the_threads(method):
    one, three = (make(method=method, threads=n).draw("m, new", 2000).values for n in (1, 3))
    assert np.array_equal(one, three)
    assert not np.array_equal(one[0], one[1])
    assert not np.array_equal(one, make(method=method, seed=2).draw("m, new", 2000).values)


@METHODS
def test_calls_continue_the_same_chains_whatever_is_monitored(method):
    whole, parts = make(method=method).draw("m", 90)["m"], make(method=method)
    parts.update(20)
    first, second = parts.draw("m, new, sd, deviance", 30), parts.draw("m", 40, thin=4)
    assert np.array_equal(first["m"], whole[:, 20:50])
    assert np.array_equal(second["m"], whole[:, 53::4])
    assert (first.start, second.start, parts.iteration) == (221, 254, 290)


def test_chains_that_share_a_jags_seed_still_differ():
    draws = make(inits={"m": 0, ".RNG.seed": 5, ".RNG.name": "base::Super-Duper"}).draw("m", 5)
    assert len(np.unique(draws.values[:, 0])) == 3


def test_starts_are_spread_out_unless_given():
    model = make(adapt=0, method="gibbs", inits=[{"tau": t} for t in (1, 2, 3)])
    slots = [model._mcmc.graph.variables[name][0] for name in ("m", "tau")]
    starts = np.array([chain.v[slots] for chain in model._mcmc._chains])
    assert len(np.unique(starts[:, 0])) == 3
    assert starts[:, 1] == pytest.approx([1, 2, 3])


@pytest.mark.parametrize(
    "text",
    [
        "for (i in 1:300) { z[i] ~ dbern(0.3); y[i] ~ dpois(z[i] * m) } m ~ dgamma(1, 1)",
        "n ~ dpois(1); m ~ dunif(0, 1); for (i in 1:300) { y[i] ~ dbin(m, n) }",
        "m ~ dgamma(1, 1e-4); for (i in 1:300) { y[i] ~ dweib(m, 1) }",
        "m ~ dexp(1); for (i in 1:300) { y[i] ~ dunif(0, m) }",
        """for (k in 1:2) { c[k] ~ dnorm(0, 1e-6) } s <- sort(c); m <- s[1]
        w <- c(ilogit(s[1]), ilogit(s[2]) - ilogit(s[1]), 1 - ilogit(s[2]))
        for (i in 1:300) { y[i] ~ dcat(w) }""",
    ],
)
def test_a_start_is_found_where_typical_values_are_impossible(text):
    model = lk.Model(f"model {{ {text} }}", {"y": np.arange(300) % 3 + 1}, adapt=20, method="gibbs")
    assert np.isfinite(model.draw("m, deviance", 5).values).all()


def test_impossible_initial_values_are_explained():
    text = "model {\n  y ~ dnorm(0, tau)\n  tau ~ dnorm(1, 1)\n}"
    with pytest.raises(
        lk.ModelError, match=r"(?s)line 2.*y = 1 .*tau = -2.*precision must.*`inits`"
    ):
        lk.Model(text, {"y": 1}, {"tau": -2})


def test_data_that_no_value_could_explain_stop_the_run():
    text = "model { n ~ dcat(w[]); for (i in 1:2) { y[i] ~ dbin(0.5, n) } }"
    with pytest.raises(lk.ModelError, match=r"y\[2\] = 7 cannot come from dbin"):
        lk.Model(text, {"w": [1, 1, 1], "y": [1, 7]})


def test_initial_values_of_no_use_are_reported():
    (note,) = make(inits={"taux": 1, "sd": 1}).draw("m", 5).notes
    assert note.code == "unused-inits"
    assert "did you mean tau?" in note.message
    with pytest.raises(lk.OptionError, match="shape"):
        make(inits={"b": [0, 0]})


def test_an_initial_value_for_another_name_of_a_node_is_not_used():
    text = "model { p ~ dbeta(1, 1); q[2] <- p; y ~ dbern(q[2]) }"
    (note,) = lk.Model(text, {"y": 1}, {"p": 0.5, "q": [None, 7]}).draw("p", 5).notes
    assert "q[2] (not an unobserved" in note.message


@pytest.mark.parametrize("method", ["gibbs", "auto"])
def test_invalid_parameters_are_rejected_counted_and_reported(method):
    text = "model {\n  p ~ dnorm(0.5, 1)\n  y ~ dbern(p)\n}"
    draws = lk.Model(text, {"y": 1}, method=method).draw("p", 3000)
    (note,) = draws.notes
    assert note.code == "rejected-proposals"
    assert "line 3" in note.message
    prior = stats.truncnorm(-0.5, 0.5, loc=0.5)
    assert_mean(draws["p"][..., 0], prior.moment(2) / prior.mean())


def test_leaving_the_support_of_a_prior_is_not_reported():
    text = "model { s ~ dunif(0, 2); y ~ dnorm(0, s) }"
    assert not lk.Model(text, {"y": 1}, method="gibbs").draw("s", 1000).notes


def interrupt_after(monkeypatch, turns):
    """Press Ctrl-C once, when the chains have had this many short turns."""
    counter, execute = itertools.count(), chains.Chain.execute

    def interrupted(chain, job):
        if next(counter) == turns:
            raise KeyboardInterrupt
        execute(chain, job)

    monkeypatch.setattr(chains, "TURN", chains.FIRST_TURN)
    monkeypatch.setattr(chains.Chain, "execute", interrupted)


def test_an_interrupt_stops_the_caller_and_keeps_the_draws_so_far(monkeypatch):
    whole, model = make(threads=1).draw("m", 3000), make(threads=1)
    interrupt_after(monkeypatch, 6)
    with pytest.raises(KeyboardInterrupt) as stop:
        model.sample("m", 3000, dic=True, evidence=True)
    fit = stop.value.result
    assert 0 < fit.draws.kept < 3000
    assert np.array_equal(fit.draws.values, whole.values[:, : fit.draws.kept])
    assert fit.notes[0].code == "interrupted"
    assert "no result for --dic or --evidence" in fit.notes[0].message


def test_an_interrupt_during_the_dic_keeps_every_draw(monkeypatch):
    model = make(threads=1)
    interrupt_after(monkeypatch, 20)
    monkeypatch.setattr("likelier.engine.dic._BATCH", 1)
    with pytest.raises(KeyboardInterrupt) as stop:
        model.sample("m", 10, dic=True)
    (note,) = (note for note in stop.value.result.notes if note.code == "interrupted")
    assert "after 10 of 10 draws" in note.message and "no result for --dic." in note.message


def test_a_kernel_that_is_slower_than_it_counts_for_gets_shorter_turns(monkeypatch):
    """Ctrl-C is seen only between turns. Here the clock says that each one takes a second."""
    whole, model = make(threads=1).dic(500), make(threads=1)
    clock = itertools.count()
    monkeypatch.setattr(chains, "time", SimpleNamespace(perf_counter=clock.__next__))
    assert model.dic(500) == whole
    assert next(clock) > 500  # two readings a turn; at the usual pace there are a few turns


@METHODS
def test_threads_that_share_a_model_take_turns(method):
    whole, shared = make(method=method).draw("m", 4000)["m"], make(method=method)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda k: shared.draw(["m", f"b[{k}]"], 1000), [1, 2, 3, 4]))
    parts.sort(key=lambda part: part.start)
    assert np.array_equal(np.hstack([part["m"] for part in parts]), whole)


def test_discrete_chains_that_are_stuck_apart_are_reported():
    text = "model { a ~ dbern(0.5); b ~ dbern(0.5); y ~ dbern(0.5 * equals(a, b)) }"
    model = lk.Model(text, {"y": 1}, [{"a": 0, "b": 0}, {"a": 1, "b": 1}], chains=2)
    assert not model.sample("a", 200).convergence.converged


def test_the_plan_suits_the_model():
    line = """model { for (i in 1:6) { y[i] ~ dnorm(a + b * i, t) }
        a ~ dnorm(0, 0.01); b ~ dnorm(0, 0.01); t ~ dexp(1) }"""
    assert sampler_names(lk.Model(line, DATA)) == {"conjugate normal", "conjugate gamma"}
    ridge = """model { for (i in 1:6) { y[i] ~ dpois(exp(a + b * (i + 200))) }
        a ~ dnorm(0, 1e-6); b ~ dnorm(0, 1e-6) }"""
    assert is_hamiltonian(lk.Model(ridge, DATA))
    jump = "model { for (i in 1:6) { y[i] ~ dpois(5 + step(i - c)) } c ~ dunif(0, 7) }"
    assert sampler_names(lk.Model(jump, DATA, method="nuts")) == {"slice"}


def test_a_model_without_data_is_drawn_from_its_prior():
    text = "model { x[1] ~ dnorm(1, 1); for (t in 2:4) { x[t] ~ dnorm(x[t - 1] + 1, 1) } }"
    assert_moments(lk.Model(text).draw("x[4]", 2000).values[..., 0], 4, 2)


@pytest.mark.parametrize("truncation", ["", "T(-50, )"])
def test_dic_of_a_normal_mean_has_its_exact_value(truncation):
    """A truncation too far out to matter leaves the penalty to be found by simulation."""
    y = np.array([0.5, 1.5, 0.5, -1, 2])
    text = f"model {{ for (i in 1:5) {{ y[i] ~ dnorm(m, 1) {truncation} }} m ~ dnorm(0, 3) }}"
    found = lk.Model(text, {"y": y}).dic(5000)
    deviance = -2 * stats.norm.logpdf(y, y.sum() / 8).sum() + 5 / 8
    assert found.mcse < 0.03
    assert found.penalty == pytest.approx(5 / 8, abs=4.5 * found.mcse)
    assert found.dic == pytest.approx(deviance + 5 / 8, abs=4.5 * found.mcse)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"chains": 0}, "`chains`"),
        ({"adapt": 1.5}, "`adapt`"),
        ({"method": "hmc"}, "`method`"),
        ({"seed": -1}, "`seed`"),
        ({"inits": [{"m": 0}, {"m": 1}]}, "2 sets of values for 3 chains"),
    ],
)
def test_bad_options_are_named(options, named):
    with pytest.raises(lk.OptionError, match=named):
        make(**options)


def test_each_step_of_a_series_starts_near_the_step_before():
    text = """model { x[1] ~ dnorm(0, 100)
        for (t in 2:300) { x[t] ~ dnorm(m[t - 1], 100); m[t - 1] <- x[t - 1] + t }
        for (t in 1:299) { z[t] ~ dnorm(z[t + 1] - 1, 100) }
        z[300] ~ dnorm(0, 100); y ~ dnorm(x[300] + z[1], 1e-12) }"""
    model = lk.Model(text, {"y": 0}, chains=1, adapt=0)
    x, z = (model._mcmc._chains[0].v[model._mcmc.graph.variables[name]] for name in "xz")
    assert np.diff(x) == pytest.approx(np.arange(2, 301), abs=0.6)
    assert np.diff(z) == pytest.approx(1, abs=0.6)
