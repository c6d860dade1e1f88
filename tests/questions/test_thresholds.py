import pickle
from pathlib import Path

import pytest

import likelier as lk
from likelier.analyses.questions.thresholds import Threshold

COSGOD = Path(__file__).parents[2] / "examples" / "cosgod3.csv"
TRIAL = (12, 304), (16, 303)


@pytest.mark.parametrize(
    ("event_is", "given", "plain", "side"),
    [
        ("good", "benefit:rd:0.02", "rd:0.02", "p_above"),
        ("bad", "benefit:rd:0.02", "rd:-0.02", "p_below"),
        ("bad", "harm:rd:0.02", "rd:0.02", "p_above"),
        ("good", "harm:rr:1.25", "rr:0.8", "p_below"),
        ("good", "Harm: RR:0.8", "rr:0.8", "p_below"),
        ("bad", "benefit:or:1", "or:1", "p_below"),
    ],
)
def test_benefit_and_harm_take_their_side_from_the_event(event_is, given, plain, side):
    fit = lk.compare(*TRIAL, event_is=event_is, threshold=[given, plain])
    directed, signed = fit.to_dict()["thresholds"]
    towards = given.partition(":")[0].lower()
    assert directed == signed | {f"p_{towards}": signed[side]}


def test_one_threshold_serves_wanted_and_unwanted_outcomes():
    fits = lk.compare(COSGOD, threshold="benefit:rd:0.02", sensitivity=True)
    thresholds, _, by_prior = fits.section_overviews()
    assert len(thresholds.columns) == 3
    assert [row[1] for row in by_prior.rows] == [row[1] for row in thresholds.rows]
    death = fits["Death"]
    assert death.to_dict()["thresholds"][0]["p_benefit"] == pytest.approx(
        death["risk_difference"].prob_below(-0.02)
    )


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ({"threshold": "benefit:rd:0.02"}, "add event_is="),
        ({"threshold": "benefit:rd:-0.02", "event_is": "bad"}, "without a sign"),
        ({"threshold": "benefit:0.02", "event_is": "bad"}, "rd, rr or or"),
    ],
)
def test_a_threshold_without_a_side_is_refused(options, hint):
    with pytest.raises(lk.OptionError, match=hint):
        lk.compare(*TRIAL, **options)


MODEL = "model { for (j in 1:2) { p[j] ~ dbeta(1, 1); y[j] ~ dbin(p[j], 3) }\n gap <- p[1] - p[2] }"


def test_a_node_of_a_model_takes_a_threshold_and_a_range():
    fit = lk.run(MODEL, {"y": [3, 0]}, threshold="p:0.5", rope="gap:0.1,1")
    assert list(fit.parameters) == ["p[1]", "p[2]", "gap"]
    values = fit.to_dict()
    # The posteriors are beta(4, 1) and beta(1, 4), and the draws are independent.
    error = 4 * (1 / 16 * 15 / 16 / 20_000) ** 0.5
    assert [each["p_below"] for each in values["thresholds"]] == pytest.approx(
        [1 / 16, 15 / 16], abs=error
    )
    exact = lk.compare((3, 3), (0, 3))["risk_difference"].prob_above(0.1)
    assert values["rope"]["gap"]["p_within"] == pytest.approx(exact, abs=error)


def test_a_misspelt_node_is_refused_before_sampling(monkeypatch):
    monkeypatch.setattr("likelier.analyses.jags.api.Model", None)
    with pytest.raises(lk.OptionError, match="Did you mean gap"):
        lk.run(MODEL, {"y": [3, 0]}, threshold="gaps:0")


def test_a_scale_keeps_its_name_in_a_worker():
    sent = pickle.loads(pickle.dumps(Threshold.parse("risk:0.3")))
    assert sent.scale.subject == "the risk"
