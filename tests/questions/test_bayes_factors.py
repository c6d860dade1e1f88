"""Bayes factors against closed forms, a plain grid, and independently computed values."""

import math
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

import likelier as lk

TABLE = "60/200", "40/200"
LIDOCAINE = Path(__file__).parents[2] / "examples" / "lidocaine.csv"


def run(*table, **options):
    return lk.compare(*(table or TABLE), test=True, **options).to_dict()["test"]


@pytest.mark.parametrize(
    ("sd", "expected"),
    [
        (0.5, 3.85868),
        (1, 2.92542),
        (2.5, 1.34476),
        (10, 0.345080),
        (100, 0.03456795),
        (1000, 0.003456855),
    ],
)
def test_a_wider_prior_favours_the_null_while_the_direction_stays(sd, expected):
    prior = lk.Normal(0, sd)
    assert run(test_prior=prior)["bayes_factor_10"] == pytest.approx(expected, rel=1e-5)
    assert 0.982 < lk.compare(*TABLE, prior_effect=prior)["odds_ratio"].prob_above(1) < 0.990


def test_the_default_prior_is_stated_with_narrower_and_wider_ones():
    test = run()
    assert "normal(0, 1)" in test["prior"]
    assert test["bayes_factor_01"] == pytest.approx(1 / 2.92542, rel=1e-5)
    by_width = {row["width"]: row["bayes_factor_10"] for row in test["by_prior_width"]}
    assert by_width[0.5] == pytest.approx(3.85868, rel=1e-5)


@pytest.mark.parametrize("prior", ["flat", "point(0)"])
def test_a_prior_without_a_width_is_refused(prior):
    with pytest.raises(lk.PriorError, match="proper"):
        run(test_prior=prior)


def test_separate_risks_against_one_shared_risk():
    test = run(test_prior="independent")
    assert test["bayes_factor_10"] == pytest.approx(1.541589, abs=1e-6)
    assert "beta(1, 1)" in test["h0"]
    with pytest.raises(lk.PriorError, match="improper"):
        run(test_prior="independent", prior_risk="beta(0, 0)")


def test_a_bayes_factor_beyond_floating_point_is_kept_as_a_log():
    fit = lk.compare("0/1000", "1000/1000", test_prior="independent")
    assert fit.to_dict()["test"]["log10_bayes_factor_10"] == pytest.approx(597.611741, abs=1e-6)
    assert fit.to_dict()["test"]["bayes_factor_10"] is None
    assert "4.09e597" in str(fit)


def test_a_clear_direction_with_evidence_for_no_effect_is_explained():
    fit = lk.compare((500_070_000, 10**9), (500_000_000, 10**9), test_prior="independent")
    assert fit["risk_difference"].prob_above(0) == pytest.approx(0.999127, abs=1e-6)
    assert fit.to_dict()["test"]["bayes_factor_10"] == pytest.approx(0.00752693, abs=1e-8)
    assert "direction-is-not-existence" in {note.code for note in fit.notes}


def test_evidence_against_a_one_sided_prior_is_not_called_evidence_for_no_effect():
    fit = lk.compare("5/50", "25/50", test_prior="halfnormal(1)")
    assert fit.to_dict()["test"]["bayes_factor_10"] < 1
    assert "direction-is-not-existence" not in {note.code for note in fit.notes}


def grid_evidence(low, high):
    """The evidence with a normal(0, 1) log odds ratio confined to a range, on a plain grid."""
    d = np.linspace(low, high, 4001)[:, None] if high > low else np.zeros((1, 1))
    m = np.linspace(-2.2, 0, 221)
    likelihood = stats.binom.pmf(60, 200, special.expit(m + d / 2))
    likelihood *= stats.binom.pmf(40, 200, special.expit(m - d / 2))
    given_d = likelihood @ stats.norm.pdf(m, 0, 10)
    weights = stats.norm.pdf(d[:, 0])
    weights[[0, -1]] /= 2
    return weights @ given_d / weights.sum()


def test_one_sided_and_interval_hypotheses():
    edge, point = math.log(1.25), grid_evidence(0, 0)
    below, within, above = (grid_evidence(*s) for s in ((-7, -edge), (-edge, edge), (edge, 7)))
    rope = "or:0.8,1.25"
    expected = [
        ({"alternative": "higher"}, grid_evidence(0, 7) / point),
        ({"alternative": "lower"}, grid_evidence(-7, 0) / point),
        ({"rope": rope}, (below + above) / 2 / within),
        ({"rope": rope, "alternative": "higher"}, above / within),
    ]
    for options, bayes_factor in expected:
        assert run(**options)["bayes_factor_10"] == pytest.approx(bayes_factor, rel=2e-4)


def test_an_interval_null_on_the_difference_under_uniform_risks():
    inside = lk.compare(*TABLE)["risk_difference"].prob_between(-0.05, 0.05)
    before = 1 - 0.95**2
    expected = (1 - inside) / inside * before / (1 - before)
    test = run(test_prior="independent", rope="rd:-0.05,0.05")
    assert test["bayes_factor_10"] == pytest.approx(expected, rel=1e-6)


def test_with_a_prevalence_an_interval_null_is_on_the_populations_risks():
    shares = (np.arange(1000) + 0.5) / 1000
    shift = special.logit(0.01) - special.logit(100 / 400)

    def odds_outside(*shapes):
        first, second = (
            special.expit(special.logit(stats.beta.ppf(shares, *each)) + shift) for each in shapes
        )
        outside = np.mean(np.abs(first[:, None] - second) > 0.005)
        return outside / (1 - outside)

    expected = odds_outside((61, 141), (41, 161)) / odds_outside((1, 1), (1, 1))
    test = run(test_prior="independent", rope="rd:-0.005,0.005", case_control=True, prevalence=0.01)
    assert test["bayes_factor_10"] == pytest.approx(expected, rel=5e-3)


def test_two_models_of_the_same_data_can_be_compared():
    random, common = (lk.meta(LIDOCAINE, model=model) for model in ("random", "common"))
    test = lk.bayes_factor(random, common).to_dict()["test"]
    assert math.log(test["bayes_factor_10"]) == pytest.approx(-43.24778 + 42.81355, abs=1e-3)


def test_comparisons_that_would_mislead_are_refused():
    with pytest.raises(lk.OptionError, match="different data"):
        lk.bayes_factor(lk.compare(*TABLE), lk.compare("60/200", "41/200"))
    with pytest.raises(lk.PriorError, match="vague prior in only one"):
        lk.bayes_factor(lk.meta(LIDOCAINE), lk.meta(LIDOCAINE, model="pooled"))
