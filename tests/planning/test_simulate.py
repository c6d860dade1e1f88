import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import likelier as lk


def trial(rng):
    return (rng.binomial(60, 0.2), 60), (rng.binomial(60, 0.4), 60)


def succeeds(fit):
    return fit["risk_difference"].prob_below(0) > 0.975


def test_simulated_power_agrees_with_enumeration():
    found = lk.simulate(lk.compare, trial, 600, measures={"success": succeeds})
    power, error, _ = found.measures["success"]
    assert error == pytest.approx(math.sqrt(power * (1 - power) / 599))
    exact = lk.plan(patients=120, risk_treatment=0.2, risk_control=0.4).power
    assert abs(power - exact) < 4 * error


def test_truths_drawn_from_the_prior_are_covered_at_the_level():
    def generate(rng, truth):
        return (rng.binomial(15, truth["risk_treatment"]), 15), (3, 10)

    found = lk.simulate(
        lk.compare, generate, 500, truth=lambda rng: {"risk_treatment": rng.uniform()}, level=0.8
    ).performance["risk_treatment"]
    assert abs(found["coverage"].value - 0.8) < 4 * found["coverage"].mcse
    assert abs(found["bias"].value) < 4 * found["bias"].mcse
    assert "above_null" not in found


def test_monte_carlo_errors_match_the_spread_between_seeds():
    found = [
        lk.simulate(lk.compare, trial, 25, truth={"risk_control": 0.4}, seed=seed).performance
        for seed in range(30)
    ]
    for measure in ("bias", "rmse", "width"):
        values, errors, _ = np.transpose([each["risk_control"][measure] for each in found])
        # The sd of 30 values has a relative error of 0.13.
        assert values.std(ddof=1) / errors.mean() == pytest.approx(1, abs=0.5)


def test_results_depend_on_the_seed_alone():
    def run(**options):
        return lk.simulate(lk.compare, trial, 12, measures={"success": succeeds}, **options)

    options = {"truth": {"risk_difference": -0.2}}
    with ThreadPoolExecutor(3) as threads:
        assert run(**options, executor=threads).to_json() == run(**options).to_json()
    assert run(**options, seed=2).performance != run(**options).performance


def test_a_sampled_analysis_has_fresh_draws_in_every_run():
    rows = {"y": [0, 1, 0, 1, 1, 0, 0, 1], "x": [1, 2, 3, 4, 5, 2, 4, 6]}
    found = lk.simulate(lk.logistic, lambda rng: ("y ~ x", rows), 3, truth={"x": 0})
    assert len(set(found.estimates["x"][:, 1])) == 3


def test_failed_runs_are_counted_and_announced():
    found = lk.simulate(lk.compare, lambda rng: ((rng.integers(8), 5), (2, 5)), 40)
    assert 0 < found.failures == 40 - len(found.estimates["odds_ratio"])
    assert str(found).startswith(f"WARNING: {found.failures} of 40 runs failed")


@pytest.mark.parametrize(
    ("options", "error", "complaint"),
    [
        ({"runs": 1}, lk.OptionError, "runs must be"),
        ({"runs": 10**9}, lk.LimitError, "limited"),
        ({"seed": -1}, lk.OptionError, "seed must be"),
        ({"truth": {"odds_ratoi": 1}}, lk.LikelierError, "try odds_ratio"),
        ({"prior_risk": "nonsense"}, lk.PriorError, "prior_risk"),
    ],
)
def test_mistakes_are_explained(options, error, complaint):
    with pytest.raises(error, match=complaint):
        lk.simulate(lk.compare, trial, **{"runs": 3} | options)
