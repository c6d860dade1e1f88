"""`from:FILE` gives the prediction of the file's own meta-analysis."""

import shutil
from functools import partial

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import likelier as lk

LEVELS = np.linspace(0.01, 0.99, 25)
NAMES = {"or": "odds_ratio", "rr": "risk_ratio", "rd": "risk_difference"}
EARLIER = "examples/lidocaine.csv"


def row_under(text, **options):
    return lk.compare("23/90", "46/90", under=f"Earlier={text}", **options).to_dict()[
        "sensitivity"
    ][1]


def prior_of(row):
    return lk.parse_prior(row["prior"].rpartition(":")[2])


@pytest.mark.parametrize("key", ["or", "rr", "rd"])
@pytest.mark.parametrize("file", [EARLIER, "examples/magnesium.csv"])
def test_the_prior_follows_the_prediction_for_a_new_study(file, key):
    row = row_under(f"{key}:from:{file}")
    predicted = lk.meta(file, measure=key)[f"{NAMES[key]}_new_study"].quantile(LEVELS)
    assert row["prior_on"] == key
    assert prior_of(row).cdf(predicted if key == "rd" else np.log(predicted)) == approx(
        LEVELS, abs=0.004
    )


@pytest.mark.parametrize("weight", ["weight 0.25", "weight=25%"])
def test_a_weight_is_a_share_of_the_information(weight):
    whole, part = (row_under(f"from:{EARLIER}{end}") for end in ("", f", {weight}"))
    assert part["prior_patients"] == approx(whole["prior_patients"] / 4, rel=0.01)
    assert part["prior_expects"]["median"] == approx(whole["prior_expects"]["median"], rel=0.01)
    assert "at 25% of its information" in part["prior_source"]


def test_earlier_trials_as_the_prior_give_the_trials_place_in_the_whole_review():
    """Meta-analytic-predictive and meta-analytic-combined agree (Schmidli and others 2014)."""
    trials = pd.read_csv(EARLIER)
    trials.loc[len(trials)] = ["New", 23, 90, 46, 90]
    combined = lk.meta(trials).studies["New"]
    alone = lk.compare("23/90", "46/90", prior_effect=f"from:{EARLIER}")["odds_ratio"]
    assert combined.cdf(alone.quantile(LEVELS)) == approx(LEVELS, abs=0.03)


def test_each_analysis_takes_the_same_prior():
    prior = row_under(f"from:{EARLIER}")["prior"]
    review = lk.meta("examples/catheters.csv", prior_effect=f"from:{EARLIER}")
    assert str(review.priors["effect"]) == prior
    trial = {"y": [23, 46], "n": 90, "arm": [1, 0]}
    regression = lk.logistic(
        "prop(y, n) ~ arm", pd.DataFrame(trial), arm="arm", prior_slope=f"arm=from:{EARLIER}"
    )
    assert prior in " ".join(str(regression).split())
    found, exact = regression["arm"], lk.compare("23/90", "46/90", prior_effect=prior)
    assert found.mean == approx(exact["log_odds_ratio"].mean, abs=4 * found.diagnostics["mcse"])


@pytest.mark.parametrize("measure", ["or", "rr"])
@pytest.mark.parametrize("levels", [["aspirin", "placebo"], [1, 2]])
def test_earlier_trials_never_point_the_wrong_way(levels, measure):
    trial = pd.DataFrame({"y": 30, "n": 90, "arm": levels})
    fit = partial(lk.logistic, data=trial, prior_slope=f"arm=from:{EARLIER}")
    with pytest.raises(lk.PriorError, match="which is which"):
        fit("prop(y, n) ~ arm")
    found = fit("prop(y, n) ~ arm", arm="arm", control=str(levels[1]), measure=measure)
    exact = lk.compare("30/90", "30/90", prior_effect=f"{measure}:from:{EARLIER}")
    found, exact = found["risk_difference"], exact["risk_difference"]
    assert found.mean == approx(exact.mean, abs=4 * found.diagnostics["mcse"])


def test_earlier_trials_are_refused_for_a_slope_of_control_against_treatment():
    trial, prior = pd.DataFrame({"y": 30, "n": 90, "arm": [1, 0]}), f"C(arm)=from:{EARLIER}"
    with pytest.raises(lk.PriorError, match="is of 0 against 1"):
        lk.logistic("prop(y, n) ~ C(arm, ref=1)", trial, arm="arm", prior_slope=prior)


def test_a_stored_analysis_finds_its_earlier_trials_from_another_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "trial").mkdir()
    shutil.copy(EARLIER, folder / "Earlier Trials.csv")
    monkeypatch.chdir(folder)
    fit = lk.compare(
        "23/90",
        "46/90",
        under="E=rr:from:Earlier Trials.csv, weight 0.5",
        save_analysis="again.toml",
    )
    monkeypatch.chdir(tmp_path)
    again = lk.batch("trial/again.toml")[0]
    assert again.to_dict()["sensitivity"] == fit.to_dict()["sensitivity"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from:nowhere.csv", "from:nowhere.csv"),
        (f"from:{EARLIER}, weight 2", "a share from"),
        ("from:examples/stroke.csv", "give no odds ratio"),
        ("from:examples/cosgod3.csv", "several outcomes"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(lk.LikelierError, match=message):
        row_under(text)
