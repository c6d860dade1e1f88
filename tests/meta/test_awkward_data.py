"""Data on which the usual methods go wrong. The values are from a separate nested quadrature."""

import json
import math

import pytest
from meta.reviews import TWO_STUDIES, WITH_ZEROS, codes, meta_of, table
from pytest import approx

import likelier as lk


def effect_is(fit, lower, median, upper):
    return fit["log_odds_ratio"].estimate() == approx((lower, median, upper), abs=5e-5)


def test_simpsons_paradox_misleads_only_the_summed_model_which_says_so():
    fits = meta_of([(40, 400, 6, 100), (60, 100, 200, 400)], all_models=True)
    assert effect_is(fits["common"], 0.0475277, 0.437226, 0.839344)
    assert fits["common"]["odds_ratio"].prob_above(1) == approx(0.986181, abs=2e-6)
    assert effect_is(fits["random"], -0.248492, 0.450641, 1.189100)
    assert fits["random"]["odds_ratio"].prob_above(1) == approx(0.923879, abs=2e-6)
    pooled = fits["pooled"]
    assert pooled["odds_ratio"].median == approx(0.358107, abs=1e-6)
    assert pooled["odds_ratio"].prob_above(1) == approx(1.24257e-13, rel=1e-5, abs=0)
    assert str(pooled).startswith("WARNING: Comparing the arms within each study")
    assert "counts summed" in str(pooled)
    assert fits[0].model == "random"


def test_zero_cells_are_not_corrected_and_double_zeros_count():
    fit = meta_of(WITH_ZEROS)
    assert effect_is(fit, -3.993986, -1.781900, -0.0764140)
    assert fit["log_odds_ratio"].prob_below(0) == approx(0.979900, abs=2e-6)
    assert "double-zero" in codes(fit)
    drawn = [row for row in fit.charts()[0].rows if row.kind == "item" and row.estimate]
    assert len(drawn) == 4
    assert effect_is(meta_of(WITH_ZEROS[2:]), -4.151211, -1.850108, -0.0987347)


def test_identical_arms_without_events_favour_neither():
    fit = meta_of([(0, 100, 0, 100)] * 5)
    assert effect_is(fit, -3.948117, 0, 3.948117)
    assert fit["log_odds_ratio"].prob_below(0) == approx(0.5, abs=1e-9)
    assert "prior-dominates" in codes(fit)


def test_random_effects_for_one_study_hand_back_the_prior_of_tau():
    assert effect_is(meta_of(TWO_STUDIES[:1], model="common"), -2.557437, -1.267125, -0.142370)
    fit = meta_of(TWO_STUDIES[:1], model="random")
    assert effect_is(fit, -2.767767, -1.238500, 0.246136)
    assert fit["tau"].median == approx(0.332950, abs=1e-5)
    assert "tau-mostly-prior" in codes(fit)


def test_two_studies_show_how_much_the_prior_of_tau_matters():
    fit = meta_of(TWO_STUDIES)
    assert effect_is(fit, -1.529048, -0.453548, 0.531289)
    assert fit["tau"].estimate() == approx((0.0229325, 0.421398, 1.151774), abs=5e-5)
    assert effect_is(
        meta_of(TWO_STUDIES, prior_tau="halfnormal(1)"), -1.993761, -0.473017, 0.986608
    )
    (note,) = (note for note in fit.notes if note.code == "few-studies")
    assert "halfnormal(1) the odds ratio would be 0.62 (0.14 to 2.68)" in note.message


def test_five_hundred_studies():
    rows = [(3 + i % 17, 100, 10 + i % 11, 100) for i in range(1, 501)]
    fit = meta_of(rows)
    assert effect_is(fit, -0.456135, -0.402663, -0.350173)
    assert fit["tau"].estimate() == approx((0.348863, 0.406049, 0.465105), abs=2e-5)
    assert effect_is(meta_of(rows, model="common"), -0.402122, -0.364572, -0.327076)


def test_studies_with_one_label_stay_two_studies():
    fit = lk.meta(table(TWO_STUDIES, study=["Smith 2010"] * 2))
    assert effect_is(fit, -1.529048, -0.453548, 0.531289)
    assert len(fit.studies) == 2
    assert any("Smith 2010" in note.message for note in fit.notes)


def test_a_total_row_is_not_counted_twice():
    fit = lk.meta(
        table([*TWO_STUDIES, (19, 110, 26, 110)], study=["A", "B", "Total"]), model="common"
    )
    assert fit["log_odds_ratio"].interval() == approx((-1.071800, 0.262374), abs=2e-5)


def test_a_billion_patients_an_arm_give_the_normal_limit():
    fit = meta_of([(500_030_000, 10**9, 500_000_000, 10**9)] * 2, model="common")
    effect = fit["log_odds_ratio"]
    assert (effect.mean, effect.sd) == approx((1.2e-4, math.sqrt(4e-9)), rel=1e-5)


@pytest.mark.parametrize(
    "rows",
    [
        [(0, 10**9, 5 * 10**8, 10**9)],
        [(10**8, 10**9, 5 * 10**8, 10**9), (6 * 10**8, 10**9, 5 * 10**8, 10**9), (3, 10, 4, 10)],
        [(0, 1000, 1000, 1000)] * 2,
        [(2, 5, 3 * 10**8, 10**9), (3, 10**9, 10, 10**9)],
        [(500_000_000, 10**9, 50_000_000, 10**9), (500_010_000, 10**9, 50_004_000, 10**9)],
        [(1, 1, 0, 1), (0, 0, 3, 10)],
    ],
)
def test_extreme_counts_stay_accurate_under_every_model(rows):
    for result in json.loads(meta_of(rows, all_models=True).to_json())["results"]:
        assert result.get("numerical_error", 0) < 2e-4
        ratio = result["parameters"]["odds_ratio"]
        assert ratio["lower"] < ratio["median"] < ratio["upper"]
        assert ratio["p_above"] + ratio["p_below"] == approx(1, abs=1e-6)


def test_many_empty_arms_need_no_great_number_of_nodes():
    fit = meta_of([(0, 20, 0, 20)] * 30 + [(1, 25, 2, 22)], model="hierarchical")
    assert fit.numerical_error < 1e-4
    assert max(posterior.table.size for posterior in fit.posteriors) < 200


def test_a_case_control_review_refuses_a_prior_on_the_risk_ratio():
    counts = {"rt": [40, 30], "nt": [60, 50], "rc": [60, 70], "nc": [140, 150]}
    with pytest.raises(lk.OptionError, match="the odds ratio as the measure"):
        lk.meta(counts, case_control=True, prior_effect="rr:normal(0, 0.5)")
    corrected = {"case_control": True, "prevalence": 0.01, "model": "common"}
    with pytest.raises(lk.PriorError, match="cannot take a prior on the risk ratio"):
        lk.meta(counts, under="rr:normal(0, 0.5)", **corrected)
    with pytest.raises(lk.PriorError, match="is a prior on the risk ratio"):
        lk.meta(counts, prior_effect="or:normal(0, 1)", test_prior="rr:normal(0, 1)", **corrected)


def test_a_case_control_review_speaks_of_exposure_and_of_the_populations_risk():
    options = {"case_control": True, "prevalence": 0.01, "summary_of_findings": True}
    text = " ".join(str(meta_of(TWO_STUDIES, model="common", **options)).split())
    assert "with exposure than with no exposure" in text
    assert "hold at the population's control risk" in text
    assert "control arms together, corrected to a prevalence of 0.01" in text


def test_a_regression_of_risk_differences_is_printed_in_percentage_points():
    data = {"rd": [0.02, 0.05, 0.08], "se": [0.01] * 3, "dose": [1, 2, 3]}
    text = " ".join(str(lk.meta(data, estimate_is="rd", covariates="dose", model="common")).split())
    for label, points in (("Slope, dose", 3), ("Risk difference at the means", 5)):
        printed = text.partition(f"{label} (% points) ")[2].split()[0]
        assert float(printed) == approx(points, abs=0.05)
    assert text.count("Risk difference (% points) 5.0") == 1


def test_summed_counts_of_cluster_trials_keep_their_fractions():
    fit = meta_of([(1, 100, 4, 100), (2, 50, 3, 50)], model="pooled", cluster_design_effect=4)
    assert fit["risk_treatment"].mean == approx((3 / 4 + 1) / (150 / 4 + 2))
    assert fit["risk_control"].mean == approx((7 / 4 + 1) / (150 / 4 + 2))
