"""An observational study's tables, against R's glm, clogit and concordance, and against JAGS."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import likelier as lk

R = json.loads(Path(__file__).with_name("observational_reference.json").read_text())
ESOPH, INFERT, BIRTHS = (
    pd.read_csv(Path(__file__).parents[2] / "examples" / f"{name}.csv")
    for name in ("esoph", "infert", "birthwt")
)
MLE = {"method": "asymptotic", "crude": True}


def limits(entries):
    return np.array([[x["lower"], x["median"], x["upper"]] for x in entries])


def rows_of(found, predictor):
    return [row for row in found["levels"] if row["predictor"] == predictor]


@pytest.fixture(scope="module")
def study():
    formula = "case ~ alcgp + smoker + ns(age, df=3, ref=45, at=c(35, 50, 65))"
    return lk.logistic(formula, ESOPH, case_control=True, c_statistic=True, **MLE)


def test_the_usual_table_is_glms(study):
    rows = rows_of(study.to_dict(), "alcgp")
    assert [row["level"] for row in rows] == ["0-39g/day", "40-79", "80-119", "120+"]
    assert [row["is_reference"] for row in rows] == [True, False, False, False]
    assert [[row["events"], row["non_events"]] for row in rows] == R["counts"]
    for kind in ("crude", "adjusted"):
        np.testing.assert_allclose(limits(row[kind] for row in rows[1:]), R[kind], rtol=1e-5)
    assert "29 (14.5%)" in str(study)  # of the cases, not of the row


def test_a_splines_odds_ratios_against_a_stated_value_are_glms(study):
    (curve,) = study.to_dict()["odds_ratio_curves"]
    assert (curve["reference"], [x["value"] for x in curve["points"]]) == (45, [35, 50, 65])
    np.testing.assert_allclose(limits(curve["points"]), R["curve"], rtol=1e-5)


def test_the_c_statistic_and_its_interval_are_those_of_concordance(study):
    found, (c, error) = study.to_dict()["c_statistic"], R["c_statistic"]
    assert found["estimate"] == pytest.approx(c, abs=1e-3)  # ranked at the mean of normal draws
    assert found["upper"] - found["lower"] == pytest.approx(2 * 1.96 * error, rel=0.06)


def test_matched_sets_keep_their_matching_in_every_column():
    formula = "case ~ C(spontaneous) + induced"
    found = lk.logistic(formula, INFERT, matched="stratum", c_statistic=True, **MLE).to_dict()
    for kind in ("crude", "adjusted"):
        own = limits(row[kind] for row in rows_of(found, "spontaneous")[1:])
        np.testing.assert_allclose(own, R[f"matched_{kind}"], rtol=1e-5)
    assert found["c_statistic"]["estimate"] == pytest.approx(R["matched_c_statistic"])


@pytest.mark.parametrize("size", [60, 3000])
def test_the_c_statistic_of_one_predictor_is_mann_and_whitneys(size):
    rng = np.random.default_rng(size)
    y = np.arange(size) % 3 == 0
    x = (rng.standard_normal(size) + y).round(2)
    found = lk.logistic("y ~ x", {"y": y, "x": x}, c_statistic=True).to_dict()["c_statistic"]
    pairs = np.sign(x[y, None] - x[~y]) / 2 + 0.5
    assert found["estimate"] == pytest.approx(pairs.mean())
    delong = math.hypot(stats.sem(pairs.mean(axis=0)), stats.sem(pairs.mean(axis=1)))
    assert found["upper"] - found["lower"] == pytest.approx(2 * 1.96 * delong, rel=0.1)


def test_counts_give_the_table_and_c_statistic_of_their_subjects():
    counts = ESOPH.groupby(["alcgp", "smoker"]).case.agg(y="sum", n="size").reset_index()
    asked = {"c_statistic": True, **MLE}
    rows = lk.logistic("case ~ alcgp + smoker", ESOPH, **asked).to_dict()
    merged = lk.logistic("prop(y, n) ~ alcgp + smoker", counts, **asked).to_dict()
    assert merged["c_statistic"] == pytest.approx(rows["c_statistic"])
    assert [x["non_events"] for x in merged["levels"]] == [x["non_events"] for x in rows["levels"]]


@pytest.mark.parametrize(("case_control", "basis"), [(False, "risks"), (True, "odds")])
def test_the_additive_scale_agrees_with_jags(case_control, basis):
    fit = lk.logistic("low ~ smoke*ui + lwt", BIRTHS, interactions=True, case_control=case_control)
    assert fit.to_dict()["interactions"][0]["additive_from"].startswith(basis)
    for name, theirs in R["additive"][basis].items():
        ours = fit[f"{name}[smoke = 1 and ui = 1]"]
        for chance, quantile in zip((0.025, 0.5, 0.975), theirs["quantiles"], strict=True):
            variance = chance * (1 - chance) * (1 / theirs["ess"] + 1 / ours.effective_size)
            assert ours.cdf(quantile) == pytest.approx(chance, abs=4 * math.sqrt(variance))


def test_joint_effects_of_a_saturated_model_are_the_counts_own():
    fit = lk.logistic("case ~ alcgp*smoker", ESOPH, interactions=True, method="asymptotic")
    cells = fit.to_dict()["interactions"][0]["cells"]
    counts = ESOPH.groupby(["alcgp", "smoker"]).case.agg(["sum", "size"])
    counts = counts.loc[["0-39g/day", "40-79", "80-119", "120+"]].to_numpy()
    assert [[x["events"], x["events"] + x["non_events"]] for x in cells] == counts.tolist()
    odds = (counts[:, 0] / (counts[:, 1] - counts[:, 0])).reshape(4, 2)
    against = {"": odds[0, 0], "_of_first": odds[:1], "_of_second": odds[:, :1]}
    for name, reference in against.items():
        medians = [(x[f"odds_ratio{name}"] or {"median": 1})["median"] for x in cells]
        np.testing.assert_allclose(medians, (odds / reference).ravel(), rtol=1e-6)


def test_stated_levels_set_the_order_the_labels_and_the_reference():
    term = "C(race, levels=c(3, 1, 2), labels=c('other', 'white', 'black'), ref='white')"
    rows = lk.logistic(f"low ~ {term}", BIRTHS, **MLE).to_dict()["levels"]
    assert [(x["level"], x["events"], x["is_reference"]) for x in rows] == [
        ("other", 25, False),
        ("white", 23, True),
        ("black", 11, False),
    ]
    assert rows[2]["crude"]["median"] == pytest.approx((11 / 15) / (23 / 73))


def test_a_reference_level_with_one_case_gets_a_note_until_another_is_chosen():
    def notes(term):
        fit = lk.logistic(f"case ~ {term}", ESOPH, draws=1000)
        return [note.message for note in fit.notes if note.code == "sparse-reference"]

    assert "ref='55-64'" in notes("agegp")[0]
    assert not notes("C(agegp, ref='55-64')")


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("case ~ heavy + smoker", {"interactions": True}, "two predictors that interact"),
        ("case ~ 0 + alcgp", {"crude": True}, "intercept"),
        ("case ~ C(alcgp, levels=c('40-79', '120+'))", {}, "80-119"),
        ("case ~ ns(age, df=3, ref=200)", {}, "200"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises(lk.LikelierError, match=message):
        lk.logistic(formula, ESOPH, **options)


def test_a_reader_is_given_words_and_a_program_the_names():
    births = BIRTHS.assign(race=BIRTHS.race.map({1: "white", 2: "black", 3: "other"}))
    formula = "low ~ C(race, ref='white')*smoke + I(lwt/10)"
    fit = lk.logistic(formula, births, crude=True)
    assert fit.page().main.title == "Logistic regression of low on race, smoke and lwt"
    assert f"Formula: {formula}" in fit.page().main.source
    ratios, _, crude = fit.tables()
    labels = [row[0] for row in ratios.rows]
    assert {"race: black (against white), where smoke = 1", "lwt per 10"} < set(labels)
    assert [row.label for row in fit.sketched_chart().rows] == labels
    assert "C(" not in f"{crude}{fit.sketched_chart()}{fit.describe().read}"
    assert "race: black, where smoke = 1" in fit.text(100)  # the sketch has no room for more
    found = fit.to_dict()
    assert {"odds_ratio[C(race)[black]]", "I(lwt/10)"} < set(found["parameters"])
    assert found["data"]["reference_levels"] == {"C(race)": "white"}


@pytest.mark.parametrize(
    ("terms", "is_pulled"), [("C(spontaneous) + C(induced)", True), ("spontaneous", False)]
)
def test_a_note_says_when_the_default_priors_move_an_estimate(terms, is_pulled):
    fit, flat = (
        lk.logistic(f"case ~ {terms}", INFERT, matched="stratum", prior_slope=prior)
        for prior in (None, "flat")
    )
    moved = max((flat[x].mean - fit[x].mean) / fit[x].sd for x in fit.reported.coefficients)
    assert (moved > 0.5) == is_pulled
    assert ("noticeably lower the estimate" in " ".join(fit.text().split())) == is_pulled
    assert ("weakly informative" in fit.describe().methods) != is_pulled
    assert "prior-pull" not in [note.code for note in flat.notes]


@pytest.mark.parametrize(
    ("terms", "label"),
    [
        ("C(race):C(smoke)", "race: 2 × smoke: 1"),
        ("C(race)/C(smoke)", "smoke: 1 (against 0), where race = 2"),
        ("age + lwt + I(age*lwt/100)", "age*lwt/100 (ratio of odds ratios)"),
    ],
)
def test_words_claim_no_reference_and_lose_no_unit(terms, label):
    assert label in [row[0] for row in lk.logistic(f"low ~ {terms}", BIRTHS).tables()[0].rows]
