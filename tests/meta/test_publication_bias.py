"""`publication_bias` as a user meets it."""

import json
import re

import numpy as np
import pytest
from meta.reviews import TWO_STUDIES, UNEVEN, WITH_ZEROS, codes, example, meta_of, table

import likelier as lk
from likelier.core.errors import OptionError, PriorError

ERRORS = np.linspace(0.1, 0.6, 12)
JUST_SIGNIFICANT = ERRORS * np.tile([2.0, 2.3, 2.1], 4)


def found_in(fit):
    return fit.to_dict()["publication_bias"]


def estimates(values=JUST_SIGNIFICANT, unit=1.0, **options):
    data = {"yi": unit * values, "sei": abs(unit) * ERRORS}
    return lk.meta(data, publication_bias=True, **options)


def words(fit):
    return " ".join(fit.text().split())


def test_magnesium_has_bias_and_loses_its_benefit():
    fit = example("magnesium", publication_bias=True, event_is="bad")
    found, plain = found_in(fit), example("magnesium", event_is="bad")
    assert found["bayes_factor_bias"] > 10
    assert found["bayes_factor_effect"] < 1 < 10 < found["bayes_factor_effect_without_bias"]
    assert fit["odds_ratio"].interval()[1] < 1 < found["adjusted"]["upper"]
    assert np.log(found["adjusted"]["median"]) == pytest.approx(found["effect"]["median"])
    assert fit.to_dict()["parameters"] == plain.to_dict()["parameters"]
    assert len(found["models"]) == 36
    assert sum(model["probability"] for model in found["models"]) == pytest.approx(1)
    assert [each["studies"] for each in found["weights"]] == [6, 1, 7, 1, 1, 0]
    assert found["numerical_error"] < 0.005 and found["log_bayes_factor_error"] < 0.01
    assert "contour-funnel" in [chart.name for chart in fit.charts()]


@pytest.mark.parametrize("alternative", ["two-sided", "higher"])
def test_without_bias_it_agrees_with_the_test_of_a_common_effect(alternative):
    values = ERRORS * np.tile([1.5, -0.5, 0.8], 4)
    fit = estimates(values, model="common", test_prior="normal(0, 0.4)", alternative=alternative)
    exact, found = fit.to_dict()["test"]["log10_bayes_factor_10"], found_in(fit)
    assert found["log10_bayes_factor_effect_without_bias"] == pytest.approx(exact, abs=1e-3)
    assert "bayes_factor_heterogeneity" not in found


def test_a_direction_that_the_prior_assumes_is_given_no_probability():
    fit = estimates(-JUST_SIGNIFICANT, model="common", alternative="higher", event_is="good")
    assert "an effect above 0, so the direction of the adjusted one is assumed" in words(fit)
    (effects,) = (each for each in fit.tables() if each.rows[0][0] == "Main analysis")
    assert [bool(row[2]) for row in effects.rows] == [True, False, False]


def test_nothing_depends_on_the_unit():
    days, hours = (found_in(estimates(unit=unit)) for unit in (1, 24))
    for key in ("bayes_factor_bias", "bayes_factor_effect", "bayes_factor_heterogeneity"):
        assert hours[key] == pytest.approx(days[key], rel=1e-3)
    assert hours["effect"]["mean"] == pytest.approx(24 * days["effect"]["mean"], rel=1e-3)


def test_the_direction_matters_and_a_mirror_image_has_the_same_evidence():
    right, wrong, either, mirrored = (
        found_in(estimates(unit=unit, publication_favours=side))
        for unit, side in ((1, "higher"), (1, "lower"), (1, "either"), (-1, "lower"))
    )
    factor = "bayes_factor_bias"
    assert right[factor] > 3 * wrong[factor]
    assert mirrored[factor] == pytest.approx(right[factor], rel=0.02)
    assert either[factor] == pytest.approx((right[factor] + wrong[factor]) / 2, rel=0.02)
    assert mirrored["effect"]["p_below"] == pytest.approx(right["effect"]["p_above"], abs=0.01)


@pytest.mark.parametrize(
    ("options", "favours", "said"),
    [
        ({}, "either", "either a higher or a lower odds ratio"),
        ({"event_is": "bad"}, "lower", "a lower odds ratio, which is benefit"),
        ({"event_is": "good"}, "higher", "a higher odds ratio, which is benefit"),
        ({"event_is": "bad", "publication_favours": "higher"}, "higher", "which is harm"),
    ],
)
def test_the_direction_is_stated(options, favours, said):
    fit = meta_of(UNEVEN, publication_bias=True, **options)
    assert found_in(fit)["favours"] == favours
    assert said in words(fit)
    assert any(said in section.methods for section in fit.sections)


def test_counts_are_regressed_on_size_not_on_their_own_standard_errors():
    # At one size, a larger effect means fewer events and so a larger standard error.
    rows = [(events, 200, 30, 200) for events in (2, 4, 7, 10, 14, 18, 22, 26, 30, 34)]
    fit = meta_of(rows, publication_favours="lower")
    seen = fit.synthesis.model.observed
    naive = lk.meta(
        {"yi": seen.estimate, "sei": seen.error}, estimate_is="log-or", publication_favours="lower"
    )
    assert found_in(naive)["bayes_factor_bias"] > 10 * found_in(fit)["bayes_factor_bias"]


@pytest.mark.parametrize("rows", [TWO_STUDIES[:1], TWO_STUDIES])
def test_few_studies_tell_little_and_it_says_so(rows):
    fit = meta_of(rows, publication_bias=True)
    assert 1 / 3 < found_in(fit)["bayes_factor_bias"] < 3
    assert "few-studies-for-bias" in codes(fit)
    assert "too little to tell" in words(fit)


def test_studies_without_a_p_value_are_named():
    fit = meta_of(WITH_ZEROS, publication_bias=True)
    assert found_in(fit)["studies"] == 2
    assert "no-p-value" in codes(fit)
    assert "bias-not-assessed" in codes(meta_of(WITH_ZEROS[:2], publication_bias=True))


def test_overwhelming_evidence_is_put_in_words_and_fits_in_json():
    fit = lk.meta(
        {"yi": np.full(150, 0.5), "sei": np.geomspace(1e-4, 0.1, 150)}, publication_bias=True
    )
    (section,) = (each for each in fit.sections if each.title == "Publication bias")
    assert "over a million" in section.content[1]
    assert not re.search(r"\de-?\d", section.content[1])
    found = json.loads(fit.to_json())["results"][0]["publication_bias"]
    assert found["log10_bayes_factor_effect"] > 100
    assert found["effect"]["median"] == pytest.approx(0.5, abs=1e-3)


def test_an_effect_beyond_the_default_prior_is_flagged():
    vaccine = [(10 + i, 10_000, 400 + 9 * i, 10_000) for i in range(5)]
    assert "prior-conflict" in codes(meta_of(vaccine, publication_bias=True))
    wider = meta_of(vaccine, publication_bias=True, test_prior="normal(0, 3)")
    assert "prior-conflict" not in codes(wider)


def test_means_and_rates_are_adjusted_too():
    means = found_in(example("stroke", measure="smd", better="lower", publication_bias=True))
    rates = found_in(example("catheter-days", publication_bias=True))
    assert (means["favours"], means["priors"]["peese"]) == ("lower", "halfcauchy(5)")
    assert (rates["favours"], rates["priors"]["peese"]) == ("either", "halfcauchy(2.75664)")


def test_a_tie_counts_half_to_each_side():
    rows = [(5, 50, 5, 50), (4, 40, 7, 40), (20, 90, 20, 90), (9, 60, 9, 60)]
    weights = found_in(meta_of(rows, publication_bias=True))["weights"]
    assert [each["studies"] for each in weights] == [0, 0, 2.5, 1.5, 0, 0]


def test_several_outcomes_have_a_row_each():
    data = table(UNEVEN * 2, outcome=["Death"] * 5 + ["Stroke"] * 5)
    text = lk.meta(data, publication_bias=True, event_is="bad").text()
    assert len(re.findall(r"(Death|Stroke) +5 +lower", text)) == 2


def test_what_it_cannot_do_is_refused():
    with pytest.raises(OptionError, match="single arms have none"):
        example("spondylitis", publication_bias=True)
    with pytest.raises(PriorError, match=r"prior_tau.*proper prior"):
        meta_of(UNEVEN, publication_bias=True, prior_tau="flat")
    with pytest.raises(OptionError, match="applies only with"):
        meta_of(UNEVEN, prior_peese="halfcauchy(5)")
