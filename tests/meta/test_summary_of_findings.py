"""The summary of findings, against the arithmetic that GRADE's handbook prescribes."""

from pathlib import Path

import pandas as pd
import pytest

import likelier as lk
from likelier.core.words import results_named

EXAMPLES = Path(__file__).parents[2] / "examples"
BLOCKERS = EXAMPLES / "blockers.csv"


@pytest.fixture(scope="module")
def review():
    names = {"1.1 Death": "blockers.csv", "1.2 Infection": "catheters.csv"}
    return pd.concat(pd.read_csv(EXAMPLES / f).assign(outcome=n) for n, f in names.items())


@pytest.mark.parametrize(
    ("measure", "name", "treated"),
    [
        ("rr", "risk_ratio", lambda ratio, risk: ratio * risk),
        ("or", "odds_ratio", lambda ratio, risk: ratio * risk / (1 - risk + ratio * risk)),
        ("rd", "risk_difference", lambda difference, risk: max(risk + difference, 0)),
    ],
)
def test_absolute_effects_follow_from_the_relative_one(measure, name, treated):
    fit = lk.meta(BLOCKERS, measure=measure, control_risks=[0.02, 0.3])
    found, data = fit.to_dict()["summary_of_findings"], pd.read_csv(BLOCKERS)
    assert found["participants"] == data.n_treatment.sum() + data.n_control.sum()
    lower, upper = fit[name].interval()
    for row, risk in zip(found["absolute"], (0.02, 0.3), strict=True):
        effects = {"median": fit[name].median, "lower": lower, "upper": upper}
        expected = {key: treated(effect, risk) for key, effect in effects.items()}
        assert row["risk_treatment"] == pytest.approx(expected, abs=1e-7)
        assert row["risk_difference"]["upper"] == pytest.approx(expected["upper"] - risk, abs=1e-7)


def test_the_chance_of_a_benefit_that_matters_depends_on_the_control_risk():
    asked = {"threshold": ["benefit:rd:0.02", "harm:rr:1.05"], "control_risks": [0.1, 0.2]}
    fit = lk.meta(BLOCKERS, measure="rr", event_is="bad", **asked)
    rows, ratio = fit.to_dict()["summary_of_findings"]["absolute"], fit["risk_ratio"]
    assert [row["p_benefit"] for row in rows] == pytest.approx(ratio.prob_below([0.8, 0.9]))
    assert [row["p_harm"] for row in rows] == pytest.approx([ratio.prob_above(1.05)] * 2)


def test_no_direction_and_no_certainty_is_ever_assumed():
    found = lk.meta(BLOCKERS, summary_of_findings=True).to_dict()["summary_of_findings"]
    assert (found["certainty"], found["absolute"][0]["p_benefit"]) == (None, None)


def test_the_outcomes_share_one_table_with_the_users_ratings(review):
    fits = lk.meta(review, event_is="bad", control_risks="0.05,0.2", certainty="1.2=Low: imprecise")
    (table,) = (each for each in fits.tables() if each.title == "Summary of findings")
    assert [row[0] for row in table.rows] == ["1.1 Death", "", "1.2 Infection", ""]
    assert [row[-1] for row in table.rows] == ["Not rated", "", "⊕⊕○○ Low", ""]
    assert [row[3] for row in table.rows] == ["50", "200"] * 2
    assert "[1.2 Infection] Certainty: imprecise." in table.footnote
    assert "fewer" in table.rows[0][5]


@pytest.mark.parametrize(
    ("certainty", "said"),
    [
        ("Stroke=low", "Name one of: 1.1 Death; 1.2 Infection"),
        ("low", "does not name one outcome"),
        ("Death=good", "high, moderate, low or very low"),
        (["Death=low", "1.1=high"], "has a rating already"),
    ],
)
def test_a_rating_that_cannot_be_placed_is_refused(review, certainty, said):
    with pytest.raises(lk.OptionError, match=said):
        lk.meta(review, certainty=certainty)


def test_a_row_that_rests_on_the_prior_says_so_under_the_table(review):
    nobody = {"events_treatment": 0, "events_control": 0}
    rare = review[:3].assign(**nobody, outcome="1.3 Stroke")
    fits = lk.meta(pd.concat([review, rare]), summary_of_findings=True, event_is="bad")
    (table,) = (each for each in fits.section_overviews() if each.title == "Summary of findings")
    assert "[1.3 Stroke] There are no events in any study, so the effect" in table.footnote


def test_a_reviews_analyses_are_cited_by_numbers_that_tell_them_apart():
    names = ["1.1 Death", "1.2 Stroke", "1.3 Pain: Ash", "1.3 Pain: Box"]
    assert results_named(names[:2], names) == "Analyses 1.1, 1.2"
    assert results_named(names[1:3], names) == "1.2 Stroke; 1.3 Pain: Ash"
