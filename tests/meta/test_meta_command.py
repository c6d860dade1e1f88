"""What `likelier meta` prints, and what it refuses."""

import json
import re

import pytest
from click.testing import CliRunner
from meta.reviews import EXAMPLES, TWO_STUDIES, UNEVEN, codes, example, meta_of, table

import likelier as lk
from likelier.interfaces.cli.main import likelier


def run(name, *options):
    return CliRunner().invoke(likelier, ["meta", str(EXAMPLES / f"{name}.csv"), *options])


def test_speaks_of_higher_and_lower_until_told_which_is_good():
    neutral, told = (
        " ".join(run("bcg", *more).output.split()) for more in ([], ["--event-is", "bad"])
    )
    assert "The odds ratio is 0.47 (95% credible interval 0.32 to 0.69)" in neutral
    assert "at the studies' control risk of 0.909%" in neutral
    assert not re.search("better|worse|benefit|harm|favour", neutral, re.IGNORECASE)
    assert "better than control" in told


def test_all_models_give_a_result_each():
    results = json.loads(run("lidocaine", "--all-models", "--json").output)["results"]
    assert [r["model"] for r in results] == ["random", "common", "pooled", "hierarchical"]
    assert {"log_odds_ratio", "risk_ratio", "tau", "odds_ratio_new_study"} <= results[0][
        "parameters"
    ].keys()
    assert {"risk_treatment", "average_risk_difference", "sigma_control"} <= results[3][
        "parameters"
    ].keys()
    assert all(len(result["studies"]) == 6 for result in results)


def test_a_bad_outcome_does_not_stop_the_others():
    fits = lk.meta(table([*TWO_STUDIES, (12, 10, 3, 10)], outcome=["Death", "Death", "Stroke"]))
    assert fits["Death"]["odds_ratio"].median == meta_of(TWO_STUDIES)["odds_ratio"].median
    assert [failure.outcome for failure in fits.failures] == ["Stroke"]


def test_every_figure_is_offered():
    asked = {"small_studies": True, "leave_one_out": True, "cumulative": True}
    fit = example(
        "bcg-covariates", subgroup="allocation", covariates="latitude", model="common", **asked
    )
    names = "subgroups forest posterior funnel bubble small-studies leave-one-out cumulative"
    assert [chart.name for chart in fit.charts()] == names.split()
    assert "heterogeneity" in codes(fit)
    assert "heterogeneity" in [chart.name for chart in meta_of(UNEVEN).charts()]


def test_case_control_studies_give_only_odds_ratios():
    fit = meta_of(UNEVEN, case_control=True)
    assert not [name for name in fit.parameters if "risk" in name]
    assert "Risk ratio" not in str(fit)
    assert "baseline_risk" not in fit.data
    assert fit.derive(lambda p: p["odds_ratio"]).median == pytest.approx(
        fit["odds_ratio"].median, rel=1e-3
    )


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("bcg", "--model common --prior-tau halfnormal(1)", "applies only with --model random"),
        ("bcg", "--sigma 0.1", "applies only with --model hierarchical"),
        ("bcg", "--prior-risk beta(2,2)", "--prior-risk is for --model pooled"),
        ("bcg", "--model pooled --all-models", "does not go with --model"),
        ("bcg", "--baseline-risk 12", "30% is 0.3"),
        ("bcg", "--prior-tau turner(death)", "The outcomes are mortality"),
        ("bcg", "--measure rd --prior-tau turner(pain,drug-drug)", "are for odds ratios"),
        ("bcg", "--prior-slope normal(0,1)", "only with --covariates"),
        ("bcg", "--prior-baseline uniform(-5,5)", "without bounds"),
        ("bcg", "--model common --prior-baseline flat --test", "needs proper priors"),
        ("catheters", "--prior-baseline flat", "nobody, or everybody"),
        ("bcg-covariates", "--cumulative-by allocation", "a column of numbers"),
        ("transplant", "--model pooled", "needs counts in two arms"),
        ("transplant", "--measure rr", "--estimate-is"),
        ("spondylitis", "--test", "single arms have none"),
        ("spondylitis", "--threshold rd:0.1", "use risk: instead"),
        ("transplant", "--all-models --sigma 0.1", "compare two arms' risks"),
        ("bcg", "--model hierarchical --planned-odds-ratio 0.7", "--sensitivity alone"),
    ],
)
def test_refuses_what_cannot_be_done_and_says_why(name, options, message):
    result = run(name, *options.split())
    assert result.exit_code == 2
    assert message in result.stderr


def test_the_methods_defend_the_default_priors_only_where_they_are_used():
    assert "default priors" in meta_of(TWO_STUDIES).describe().methods
    assert (
        "default priors" not in meta_of(TWO_STUDIES, prior_tau="halfnormal(5)").describe().methods
    )


def test_a_flat_prior_on_tau_needs_enough_studies():
    with pytest.raises(lk.PriorError, match="fewer than 3 studies"):
        meta_of(TWO_STUDIES, prior_effect="flat", prior_tau="flat")
    with pytest.raises(lk.PriorError, match="`leave_one_out`"):
        meta_of(TWO_STUDIES, prior_tau="flat", leave_one_out=True)
    with pytest.raises(lk.PriorError, match="the subgroup 'c'"):
        lk.meta(table(UNEVEN, subgroup=list("aabbc")), prior_tau="flat")


def test_all_models_of_case_control_studies_are_those_that_allow_them():
    fits = meta_of(UNEVEN, case_control=True, all_models=True)
    assert [fit.model for fit in fits] == ["random", "common"]
