"""A run without `draws` goes on until it has converged, or says why it stopped."""

import numpy as np
import pytest
from scipy import signal, stats

import likelier as lk
from likelier.engine.draws import SamplingInterrupted
from likelier.engine.mcmc import Mcmc
from likelier.inference.convergence import Unreported, assess_convergence
from likelier.inference.label_switching import swapped_labels

# One at a time, a and b creep along the ridge a + b = 4. By symmetry, the mean of each is 2.
RIDGE = """model { y ~ dnorm(a + b, tau); a ~ dlogis(0, 1); b ~ dlogis(0, 1)
    total <- a + b; other ~ dnorm(0, 1); seen ~ dnorm(other, 1) }"""
MIXTURE = """model { for (i in 1:N) { y[i] ~ dnorm(mu[z[i] + 1], 1); z[i] ~ dbern(p) }
    p ~ dunif(0, 1); for (k in 1:2) { mu[k] ~ dnorm(0, 0.01) }
    gap <- abs(mu[1] - mu[2]) }"""


def ridge(tau=100, monitor="a", **options):
    data = {"y": 4, "tau": tau, "seen": 1}
    return lk.run(RIDGE, data, monitor=monitor, method="gibbs", **options)


def codes(fit):
    return [note.code for note in fit.notes]


def test_a_slow_chain_goes_on_to_the_right_answer_and_a_seed_repeats_it():
    assert not ridge(draws=5000).convergence.converged
    fit = ridge(threads=2)
    assert fit.convergence.converged and codes(fit) == ["run-extended"]
    assert abs(fit["a"].mean - 2) < 4 * fit["a"].diagnostics["mcse"] + 0.01
    draws = fit.draws
    stated = ridge(draws=5000, thin=draws.thin, burn_in=draws.discarded - draws.adapt, threads=1)
    assert draws.thin > 1 and np.array_equal(stated.draws.values, draws.values)


def test_an_unmonitored_node_counts_only_if_the_results_depend_on_it():
    fit = ridge(1e4, "total", draws=2000)
    assert fit.convergence.ess > 400 and not fit.convergence.converged
    assert "unmonitored" in fit.notes[0].message and " a (" in fit.notes[0].message
    assert not ridge(1e4, "other").notes


def test_a_run_that_the_budget_cannot_cure_stops_early():
    fit = ridge(1e9, budget=1)
    assert codes(fit) == ["not-converged", "stopped-early"]
    assert "raise --budget" in fit.notes[1].message
    assert ridge(1e9, budget=0).draws.thin == 1
    with pytest.raises(lk.OptionError, match="budget"):
        ridge(budget=1, draws=100)


def test_chains_in_different_modes_stop_after_one_more_round():
    text = "model { y ~ dnorm(x * x, 100); x ~ dnorm(0, 1) }"
    fit = lk.run(text, {"y": 4}, inits=[{"x": 2}, {"x": -2}], method="nuts")
    assert "place of its own" in fit.notes[1].message and fit.draws.thin <= 16


@pytest.mark.parametrize(("shift", "code"), [(0, "swapped-signs"), (1, "not-converged")])
def test_an_unmonitored_node_may_differ_between_chains_in_its_sign_alone(shift, code):
    text = "model { y ~ dnorm(square, 100); square <- (x - shift)^2; x ~ dnorm(0, 0.01) }"
    inits = [{"x": shift + 2}, {"x": shift - 2}]
    fit = lk.run(text, {"y": 4, "shift": shift}, inits=inits, monitor="square", method="nuts")
    assert (codes(fit)[0], fit.convergence.converged) == (code, not shift)


def test_effects_that_change_sign_together_are_not_taken_for_labels():
    effects = np.linspace(-1, 1, 6)[:, None, None] * np.array([[1], [-1]])
    hidden = np.random.default_rng(1).normal(effects, 0.1, (6, 2, 1000))
    fit = lk.run("model { x ~ dnorm(0, 1) }", chains=2, draws=1000)
    unreported = Unreported([f"u[{k}]" for k in range(1, 7)], hidden)
    found = assess_convergence({"x": fit["x"]}, [fit.draws], unreported)
    assert [note.code for note in found.notes] == ["swapped-signs"]


def test_the_evidence_goes_as_far_as_the_run_had_to():
    fit = ridge(evidence=True)
    assert codes(fit) == ["run-extended"]
    a, noise = np.linspace(-20, 24, 2001)[:, None], np.linspace(-0.6, 0.6, 61)
    joint = (
        stats.logistic.pdf(a) * stats.logistic.pdf(4 + noise - a) * stats.norm.pdf(noise, 0, 0.1)
    )
    exact = np.log(joint.sum() * 0.022 * 0.02) + stats.norm.logpdf(1, 0, np.sqrt(2))
    assert abs(fit.log_evidence - exact) < 4 * fit.log_evidence_error


@pytest.mark.parametrize(("monitor", "harmless"), [(None, False), ("mu[1]", False), ("gap", True)])
def test_swapped_labels_are_named_and_get_no_more_draws(monitor, harmless):
    y = np.random.default_rng(1).normal(np.repeat([-4, 4], [8, 22]))
    inits = [{"mu": [-4, 4], "z": y > 0}, {"mu": [4, -4], "z": y < 0}]
    fit = lk.run(MIXTURE, {"y": y, "N": 30}, inits=inits, monitor=monitor, method="gibbs")
    assert codes(fit)[0] == "swapped-labels" and "not-converged" not in codes(fit)
    assert (fit.convergence.converged, fit.draws.thin) == (harmless, 1)


def test_modes_that_are_no_permutation_are_not_taken_for_labels():
    def draws(*centres):
        return np.random.default_rng(centres).normal(np.array(centres)[:, None], 1, (2, 500))

    assert swapped_labels({"a": draws(0, 9), "b": draws(9, 0)}) == ["a", "b"]
    assert swapped_labels({"m[1]": draws(0, 9), "m[2]": draws(9, 1)}) == []
    assert swapped_labels({"m[1]": draws(0, 9), "s[1]": draws(9, 0)}) == []


def test_many_slow_nodes_that_are_alike_are_not_taken_for_labels():
    noise = np.random.default_rng(1).normal(size=(200, 4, 1000))
    slow = signal.lfilter([1], [1, -0.8], noise)[..., 500:]
    assert swapped_labels({f"u[{k}]": draws for k, draws in enumerate(slow)}) == []
    settled = noise[:20] + 9 * np.array([np.roll(np.arange(20), k) for k in range(4)]).T[..., None]
    assert len(swapped_labels({f"u[{k}]": draws for k, draws in enumerate(settled)})) == 20


def test_ctrl_c_early_in_a_later_round_keeps_the_round_before(monkeypatch):
    draw = Mcmc.draw

    def interrupted(self, monitor, iterations, thin, extras):
        if thin > 1:
            raise SamplingInterrupted(draw(self, monitor, 10 * thin, thin, extras))
        return draw(self, monitor, iterations, thin, extras)

    monkeypatch.setattr(Mcmc, "draw", interrupted)
    with pytest.raises(lk.Interrupted) as stop:
        ridge()
    assert stop.value.result.draws.kept == 5000 and codes(stop.value.result)[0] == "interrupted"
