"""`logistic --subgroup` against a dense grid, and as users type it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from trial.closed_form import assert_mean, risks

import likelier as lk

COUNTS = pd.DataFrame(
    {"y": [8, 25, 22, 20], "n": [60, 60, 40, 40], "arm": [1, 0, 1, 0], "sex": list("FFMM")}
)
QUICK = {"arm": "arm", "missing": "drop", "draws": 1000}


def on_a_grid(measure):
    """Each level has a baseline and an effect. The baselines are tied only by their prior."""
    m, d = np.linspace(-3, 2, 120), np.linspace(-4, 2.5, 326)
    treated, control = risks(measure, m[:, None], d)
    female = stats.binom.pmf(8, 60, treated) * stats.binom.pmf(25, 60, control)
    male = stats.binom.pmf(22, 40, treated) * stats.binom.pmf(20, 40, control)
    baselines = stats.norm.pdf(0.6 * m[:, None] + 0.4 * m, 0, 10)
    baselines *= stats.norm.pdf(m - m[:, None], 0, 2.5)
    taus, step, effects, tau_effects = (np.arange(100) + 0.5) * 0.025, d[1] - d[0], 0, 0
    for tau in taus:
        gap = stats.norm.pdf(d[:, None] - d, 0, np.sqrt(2) * tau)
        gap /= gap[len(d) // 2].sum() * step if tau < 0.1 else 1  # narrower than the grid
        mean = stats.norm.pdf((d[:, None] + d) / 2, 0, np.sqrt(2.5**2 + tau**2 / 2))
        term = gap * mean * stats.halfnorm.pdf(tau, 0, 0.5) * 0.025
        effects, tau_effects = effects + term, tau_effects + tau * term
    likelihood = female.T @ baselines @ male
    total = (effects * likelihood).sum()
    means = {
        "ratio[sex: F]": np.exp(d) @ (effects * likelihood).sum(axis=1),
        "ratio[sex: M]": np.exp(d) @ (effects * likelihood).sum(axis=0),
        "risk_difference[sex: M]": np.sum(
            effects * (female.T @ baselines @ (male * (treated - control)))
        ),
        "tau[sex]": (tau_effects * likelihood).sum(),
    }
    common = np.diag(likelihood) @ stats.norm.pdf(d, 0, 2.5)
    return {name: x / total for name, x in means.items()}, np.log(total * step / common)


@pytest.mark.parametrize(("measure", "kind"), [("or", "odds_"), ("rr", "risk_")])
def test_effects_and_bayes_factor_match_a_dense_grid(measure, kind):
    fit = lk.logistic("prop(y, n) ~ arm", COUNTS, arm="arm", measure=measure, subgroup="sex")
    means, log_bayes_factor = on_a_grid(measure)
    for name, mean in means.items():
        assert_mean(fit[kind + name if name.startswith("ratio") else name], mean)
    (found,) = fit.to_dict()["subgroups"]
    assert found["log_bayes_factor"] == pytest.approx(log_bayes_factor, abs=0.04)
    assert found["p_interaction"] == pytest.approx(1 / (1 + np.exp(-log_bayes_factor)), abs=0.01)


def test_observed_effects_are_the_counts_own_and_the_shrunken_lie_between():
    options = {"measure": "rr", "event_is": "bad", "subgroup": "sex"}
    fit = lk.logistic("prop(y, n) ~ arm + sex", COUNTS, **QUICK, **options)
    (found,) = fit.to_dict()["subgroups"]
    female, male = found["levels"]
    observed = stats.contingency.relative_risk(8, 60, 25, 60)
    expected = [observed.relative_risk, *observed.confidence_interval()]
    assert list(female["observed_risk_ratio"].values()) == pytest.approx(expected)
    assert male["observed_risk_difference"]["centre"] == pytest.approx(0.05)
    assert 0.32 < female["risk_ratio"]["median"] < male["risk_ratio"]["median"] < 1.1
    assert found["contrasts"]["F vs M"]["p_below"] > 0.9
    assert pickle.loads(pickle.dumps(fit)).text() == fit.text()


def test_conditions_bands_and_unknown_levels_keep_every_patient(colon):
    asked = "age >= 65, cut(nodes, c(2, 5)), Grade"
    fit = lk.logistic("died ~ arm + nodes", colon, subgroup=asked, fill_baseline=True, **QUICK)
    sizes = {
        each["subgroup"]: {x["level"]: x["n_treatment"] + x["n_control"] for x in each["levels"]}
        for each in fit.to_dict()["subgroups"]
    }
    seen = colon[colon.died.notna()]
    assert sizes["age >= 65"] == {"yes": sum(seen.age >= 65), "no": sum(seen.age < 65)}
    assert sizes["grade"] == seen.grade.fillna("not known").value_counts().to_dict()
    assert sizes["nodes"]["2 to <5"] == seen.nodes.between(2, 4).sum()
    assert sizes["nodes"]["not known"] == seen.nodes.isna().sum()


def test_a_new_site_is_named_and_less_certain_than_those_studied(colon):
    colon = colon.assign(site=np.arange(len(colon)) % 6)
    fit = lk.logistic("died ~ arm + (1|site)", colon, subgroup="site,sex", **QUICK)
    for name in ("odds_ratio", "risk_difference"):
        new, studied = fit[f"{name}_new[site]"], fit[f"{name}[site: 0]"]
        assert np.ptp(new.interval()) > np.ptp(studied.interval())
    assert "odds_ratio_new[sex]" not in fit
    forest = next(chart for chart in fit.charts() if chart.name == "subgroups")
    assert [row.label for row in forest.rows if row.kind == "prediction"] == ["A new site"]
    assert "not in the trial" in forest.footnote


def test_a_subgroups_results_do_not_depend_on_the_others_asked_for(colon):
    alone, among = (
        lk.logistic("died ~ arm", colon, subgroup=asked, **QUICK).to_dict()["subgroups"][-1]
        for asked in ("sex", ["grade", "sex"])
    )
    assert alone == among


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("died ~ arm", {"subgroup": "age"}, "Divide it"),
        ("died ~ arm", {"subgroup": "region"}, "no column 'region'"),
        ("died ~ arm", {"subgroup": "died"}, "before randomisation"),
        ("died ~ arm", {"subgroup": "arm > 0"}, "none of its levels has both arms"),
        ("died ~ arm", {"subgroup": "age > 5"}, "does not divide"),
        ("died ~ arm", {"subgroup": "age >>= 5"}, 'subgroup="age >>= 5" cannot be read'),
        ("died ~ arm * sex", {"subgroup": "sex"}, "adds the interactions"),
        ("died ~ arm + (1 + arm|grade)", {"subgroup": "grade"}, r"Write \(1\|grade\)"),
        ("died ~ arm", {"subgroup": "sex", "prior_subgroup": "flat"}, "proper prior"),
        (
            "died ~ arm",
            {"subgroup": "sex", "prior_slope": "arm=0.5*normal(0, 1) + 0.5*normal(-1, 1)"},
            "no mixture",
        ),
        ("died ~ arm", {"prior_subgroup": "halfnormal(1)"}, "subgroup"),
    ],
)
def test_refusals(colon, formula, options, message):
    with pytest.raises(lk.LikelierError, match=message):
        lk.logistic(formula, colon, **QUICK, **options)


def test_patients_whose_level_is_not_known_are_in_no_contrast(colon):
    options = {"arm": "arm", "missing": "drop", "subgroup": "nodes > 4", "draws": 1000}
    (found,) = lk.logistic("died ~ arm", colon, **options).to_dict()["subgroups"]
    assert [each["level"] for each in found["levels"]] == ["yes", "no", "not known"]
    assert list(found["contrasts"]) == ["yes vs no"]
