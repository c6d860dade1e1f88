"""Which studies each answer rests on: one alone, those with gaps, and those with nobody in them."""

import numpy as np
import pytest
from meta.reviews import TWO_STUDIES, UNEVEN, codes, meta_of, table
from pytest import approx
from scipy import stats

import likelier as lk

DOSES = [10, None, 40, 20, None]


def test_one_arm_alone_has_its_own_beta_posterior():
    fit = lk.meta({"events": [14], "n": [40]})
    assert fit["risk"].interval() == approx(stats.beta(15, 27).interval(0.95), rel=1e-4)
    assert "tau" not in fit
    assert "new study" not in fit.describe().answer
    assert "one-study" in codes(fit)


def test_one_estimate_alone_is_not_widened():
    fit = lk.meta({"yi": [3.0], "sei": [0.5]}, prior_effect="flat")
    assert fit["effect"].interval() == approx(stats.norm(3, 0.5).interval(0.95), rel=1e-5)


def test_one_trial_stands_alone_wherever_it_is_left_alone():
    alone = meta_of(TWO_STUDIES[:1])["odds_ratio"]
    assert np.log(alone.estimate()) == approx((-2.557437, -1.267125, -0.142370), abs=5e-5)
    data = table(TWO_STUDIES, subgroup=["a", "b"])
    result = lk.meta(data, leave_one_out=True, cumulative=True).to_dict()
    for entry in (result["subgroups"][0], result["leave_one_out"][1], result["cumulative"][0]):
        assert entry["odds_ratio"]["upper"] == approx(alone.interval()[1])
        assert entry.get("tau") is None


def test_heterogeneity_can_still_be_asked_for_with_one_study():
    fit = lk.meta({"events": [14], "n": [40]}, model="random")
    assert fit.historical_prior().effective_sample_size < 10
    with pytest.raises(lk.OptionError, match='model="random"'):
        lk.meta({"events": [14], "n": [40]}).historical_prior()


def test_outcomes_of_one_study_keep_their_names_among_the_others():
    fits = lk.meta(table(UNEVEN[:3], outcome=["Death", "Death", "Stroke"]))
    assert "tau" in fits["Death"]
    assert "tau" not in fits["Stroke"]


@pytest.mark.parametrize("values", [DOSES, ["low", None, "high", "low", None]])
def test_a_gap_in_a_covariate_costs_only_the_regression(values):
    data = table(UNEVEN, study=list("ABCDE"), dose=values)
    fit = lk.meta(data, covariates="dose", missing="drop")
    assert fit["odds_ratio"].estimate() == meta_of(UNEVEN)["odds_ratio"].estimate()
    kept = {name: [column[i] for i in (0, 2, 3)] for name, column in data.items()}
    complete = lk.meta(kept, covariates="dose").to_dict()["regression"]
    assert fit.to_dict()["regression"]["parameters"]["intercept"] == approx(
        complete["parameters"]["intercept"], abs=1e-3
    )
    assert any("2 studies (B; E)" in note.message for note in fit.notes)


def test_a_gap_in_the_order_costs_only_the_cumulative_analysis():
    data = table(UNEVEN, study=list("ABCDE"), dose=DOSES)
    fit = lk.meta(data, cumulative_by="dose", missing="drop")
    assert fit.data["studies"] == 5
    assert [entry["study"] for entry in fit.to_dict()["cumulative"]] == list("ADC")
    assert "no-order" in codes(fit)


def test_a_study_in_no_subgroup_counts_overall_and_is_drawn():
    fit = lk.meta(table(UNEVEN, study=list("ABCDE"), subgroup=["a", "a", None, "b", "b"]))
    assert fit["odds_ratio"].estimate() == meta_of(UNEVEN)["odds_ratio"].estimate()
    assert [entry["subgroup"] for entry in fit.to_dict()["subgroups"]] == ["a", "b"]
    assert [row.label for row in fit.charts()[0].rows if row.kind == "item"] == list("ABDEC")
    assert "no-subgroup" in codes(fit)


@pytest.mark.parametrize("model", ["random", "common", "pooled"])
def test_studies_with_an_arm_of_nobody_are_left_out(model):
    fit = meta_of([*TWO_STUDIES, (0, 0, 0, 0), (0, 0, 90, 150)], model=model)
    without = meta_of(TWO_STUDIES, model=model)
    assert fit["risk_difference"].estimate() == without["risk_difference"].estimate()
    assert fit.data["studies"] == 2
    assert "empty-arms" in codes(fit)


def test_unpaired_series_keep_their_one_arm():
    fit = meta_of([(4, 50, 0, 0), (0, 0, 12, 50), (0, 0, 0, 0)], model="hierarchical")
    assert fit.to_dict()["data"]["studies"] == 2
    with pytest.raises(lk.DataError, match="Every study has an arm with no patients"):
        meta_of([(4, 50, 0, 0), (0, 0, 12, 50)])


def test_a_subgroup_without_events_says_that_its_estimate_is_the_priors():
    fit = lk.meta(table([*TWO_STUDIES, (0, 30, 0, 30)], subgroup=["early", "early", "late"]))
    assert "In 'late': There are no events in any study" in " ".join(str(fit).split())


def test_too_many_subgroups_are_refused():
    data = table([(3, 20, 5, 21)] * 501, study=[f"Trial {i}" for i in range(501)])
    with pytest.raises(lk.LimitError, match="the limit is 500"):
        lk.meta(data, subgroup="study")


def test_a_ratio_between_subgroups_has_the_moments_and_far_tail_of_its_closed_form():
    data = {"logOR": [1.5, -0.9], "se": [0.2, 0.5], "subgroup": ["a", "b"]}
    ratio = lk.meta(data, prior_effect="flat", model="common")["subgroup_difference[b vs a]"]
    exact = stats.lognorm(np.hypot(0.2, 0.5), scale=np.exp(-2.4))
    assert (ratio.mean, ratio.sd) == approx((exact.mean(), exact.std()), rel=1e-4)
    assert ratio.prob_above(1) == approx(exact.sf(1), rel=1e-2)
