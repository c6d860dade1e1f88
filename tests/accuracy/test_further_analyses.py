"""Subgroups, tests compared, repeats of the analysis, and what is drawn and saved."""

import pickle
from pathlib import Path

import docx
import numpy as np
import pandas as pd
import pytest
from figures.inspection import faults, wording
from scipy import stats

import likelier as lk
from likelier.results.forest_numbers import interval_texts

FILE = Path(__file__).parents[2] / "examples" / "ultrasound.csv"
STUDIES = pd.read_csv(FILE)
FEW = STUDIES[2:7]
TWO_TESTS = pd.concat([FEW.assign(test="Scan"), STUDIES[20:24].assign(test="Blood")])
TWO_TESTS["study"] = [*"ABCDE", *"DEFG"]


@pytest.fixture(scope="module")
def review():
    return lk.accuracy(FILE, subgroup="patients", prevalence=0.25, covariates="year")


def assert_difference(summary, first, second):
    """Of independent posteriors, the means subtract and the variances add."""
    assert summary["mean"] == pytest.approx(first.mean - second.mean, abs=4 * summary["mcse"])
    assert summary["sd"] == pytest.approx(np.hypot(first.sd, second.sd), rel=0.05)


def test_a_subgroup_is_the_analysis_of_its_own_studies(review):
    entries = review.to_dict()["subgroups"]
    alone = [lk.accuracy(FILE, where=f"patients = {each['name']}") for each in entries]
    for entry, fit in zip(entries, alone, strict=True):
        assert entry["sensitivity"]["median"] == fit["sensitivity"].median
    assert entries[1]["against"] == "asymptomatic"
    assert_difference(
        entries[1]["specificity_difference"], *(x["specificity"] for x in alone[::-1])
    )


def test_tests_are_analysed_alone_and_compared_on_request():
    fits = lk.accuracy(TWO_TESTS)
    assert fits["Scan"]["specificity"].median == lk.accuracy(FEW)["specificity"].median
    assert "comparison" not in fits["Blood"].to_dict()
    for asked in ({"compare_tests": True}, {"subgroup": "test"}, {"covariates": "Test"}):
        found = lk.accuracy(TWO_TESTS, reference="blood", **asked)["Scan"].to_dict()["comparison"]
        assert (found["against"], found["paired_studies"]) == ("Blood", 2)
        assert_difference(
            found["all_studies"]["sensitivity_difference"], *(x["sensitivity"] for x in fits)
        )
    paired = lk.accuracy(TWO_TESTS, where="study in (D, E)")
    assert_difference(
        found["studies_of_both"]["sensitivity_difference"], *(x["sensitivity"] for x in paired)
    )
    assert lk.accuracy(TWO_TESTS, pool_tests=True).data["studies"] == 9


def test_two_tests_of_one_study_each_are_compared_as_two_betas():
    data = {"test": ["A", "B"], "tp": [30, 36], "fn": [10, 4], "fp": [5, 9], "tn": [55, 51]}
    found = lk.accuracy(data, compare_tests=True)["B"].to_dict()["comparison"]["all_studies"]
    exact = lk.compare((36, 40), (30, 40))["risk_difference"].prob_above(0)
    assert found["sensitivity_difference"]["p_above"] == pytest.approx(exact, abs=0.002)
    higher = stats.beta(52, 10).expect(stats.beta(56, 6).cdf)
    assert found["p_both_higher"] == pytest.approx(exact * higher, abs=0.003)


def test_each_repeat_is_the_analysis_that_it_names():
    found = lk.accuracy(FEW, sensitivity=True, also_where="year < 1989").to_dict()
    repeats = [
        (found["selections"][1], lk.accuracy(FEW[:3])),
        (found["sensitivity"][3], lk.accuracy(FEW, prior_tau="halfnormal(2)")),
        (found["sensitivity"][4], lk.accuracy(FEW, prior_correlation=1)),
    ]
    for entry, fit in repeats:
        assert entry["specificity"] == fit.to_dict()["parameters"]["specificity"]


def test_a_study_left_out_by_weights_or_by_a_refit_gives_the_analysis_without_it():
    studies = pd.concat([STUDIES[:20], STUDIES[:1].assign(study="Odd")], ignore_index=True)
    studies.loc[20, ["tp", "fn", "fp", "tn"]] = [5, 95, 90, 10]
    found = lk.accuracy(studies, leave_one_out=True).to_dict()["leave_one_out"]
    refitted = set()
    for place in (0, 9, 16, 20):
        alone = lk.accuracy(studies.drop(index=place)).to_dict()["parameters"]
        for name in ("sensitivity", "specificity", "tau_sensitivity", "tau_specificity"):
            error = alone[name]["sd"] * np.sqrt(1 / 10_000 + 1 / 7_500)
            assert found[place][name]["mean"] == pytest.approx(alone[name]["mean"], abs=4 * error)
        if found[place]["specificity"] == alone["specificity"]:
            refitted.add(place)
    assert {20} <= refitted < {0, 9, 16, 20}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("forest", {}),
        ("forest", {"show_estimates": "both", "show_columns": "year", "width": 180}),
        ("forest", {"style": "revman", "width": 84}),
        ("roc", {"x_range": "50,100", "width": 84}),
        ("subgroups", {}),
        ("regression", {}),
        ("predictive", {}),
        ("heterogeneity", {}),
    ],
)
def test_no_text_overlaps(review, name, options):
    assert faults(review.plot(name, **options)) == []


def test_sorting_moves_both_halves_of_a_row_together():
    figure = lk.accuracy(FEW).plot(sort_by="effect", descending=True)
    squares = [axes.collections[-1].get_offsets()[:, 0] for axes in figure.axes if axes.axison]
    rows = FEW.assign(se=FEW.tp / (FEW.tp + FEW.fn)).sort_values("se", ascending=False)
    assert list(squares[0]) == pytest.approx(list(rows.se))
    assert list(squares[1]) == pytest.approx(list(rows.tn / (rows.tn + rows.fp)))


def test_several_tests_share_one_plane():
    assert {"Scan", "Blood"} <= set(wording(lk.accuracy(TWO_TESTS).plot("roc")).split())


def test_the_word_report_has_what_prisma_dta_asks_for(review, tmp_path):
    pickle.loads(pickle.dumps(review)).report(tmp_path / "review.docx", dpi=72)
    document = docx.Document(tmp_path / "review.docx")
    text = " ".join(paragraph.text for paragraph in document.paragraphs)
    cells = {cell.text for table in document.tables for row in table.rows for cell in row.cells}
    for words in (
        "bivariate",
        "Summary ROC plot",
        "in each study",
        "Heterogeneity",
        "to the priors",
    ):
        assert words in text
    assert {"325/333 (98%)", "symptomatic", "False negatives", "Var(logitSe)"} <= cells


@pytest.mark.parametrize("data", [FILE, "45 10 5 90"])
def test_a_saved_analysis_runs_again(data, tmp_path):
    fit = lk.accuracy(data, prevalence=0.1, save_analysis=tmp_path / "test.toml")
    again = lk.batch(tmp_path / "test.toml")[0]
    assert again["positive_predictive_value"].median == fit["positive_predictive_value"].median


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (FEW, {"threshold": "sensitivity:90"}, "like sensitivity:0.9"),
        (FEW, {"threshold": "rr:2"}, "like sensitivity:0.9"),
        (FEW, {"prior_tau": "flat"}, "proper prior"),
        (FEW, {"reference": "A"}, "needs `subgroup`"),
        (FEW, {"compare_tests": True}, "only one test"),
        (FEW, {"pool_tests": True}, "no column of tests"),
        (FEW[:1], {"leave_one_out": True}, "at least two studies"),
        (FEW[:1], {"prior_sensitivity": "normal(0, 1)"}, "needs a beta prior"),
        (TWO_TESTS, {"compare_tests": True, "reference": "X-ray"}, "not one of 'Scan' and 'Blood'"),
        ("45 10 5 90", {"subgroup": "site"}, "none was given"),
    ],
)
def test_what_cannot_be_done_is_refused(data, options, message):
    with pytest.raises(lk.LikelierError, match=message):
        lk.accuracy(data, **options)


def test_a_side_without_data_is_not_compared():
    healthy = STUDIES[20:24].assign(tp=0, fn=0)
    fit = lk.accuracy(pd.concat([FEW, healthy]), subgroup="patients", covariates="patients")
    entry = fit.to_dict()["subgroups"][1]
    assert entry["sensitivity_difference"] is entry["p_both_higher"] is None
    assert entry["specificity_difference"]["sd"] > 0
    (note,) = (each for each in fit.all_notes if each.code == "slope-mostly-prior")
    assert "slope of sensitivity" in note.message


def test_a_rare_condition_is_not_said_to_be_never_missed():
    missed = stats.beta(6, 46).ppf([0.5, 0.025, 0.975])
    text = str(lk.accuracy("45 10 5 90", prevalence=0.001))
    assert "{:.2f} ({:.2f} to {:.2f})".format(*missed) in text


def test_the_lead_of_several_tests_is_about_them_all():
    fits = lk.accuracy(TWO_TESTS)
    text = " ".join(str(fits).split())
    low, high = sorted(fits, key=lambda fit: fit["sensitivity"].median)
    ends = [f"{x.parameters['sensitivity'].text(0.95)} with {x.outcome}" for x in (low, high)]
    assert "the sensitivity ranges from {} to {};".format(*ends) in text
    assert "In the typical study" not in text
    for fit in fits:
        lower, upper = fit["sensitivity_new_study"].interval(0.95)
        assert f"{fit.outcome} {lower:.1%} to {upper:.1%}" in text


def test_a_test_that_has_erred_is_never_shown_as_perfect():
    fit = lk.accuracy(FEW.assign(tn=30_000, fp=1), draws=1000)
    assert "30,000/30,001 (99.997%)" in str(fit)
    _, specificities = fit.chart_named("forest").by_axis()
    assert interval_texts(specificities)[0][0] == "99.997 (99.981 to 100.000)"


def test_the_methods_of_a_comparison_are_those_of_both_tests():
    fits = lk.accuracy(TWO_TESTS[TWO_TESTS["study"] == "D"], compare_tests=True)
    ((names, methods),) = fits.page().methods
    assert names == ""
    assert "Each test was analysed separately" in methods
    assert "with seed 1." in methods
