"""What must hold for any data."""

import pickle

import numpy as np
import pytest
from meta.reviews import UNEVEN, WITH_ZEROS, example, meta_of, table
from pytest import approx
from scipy import special, stats

import likelier as lk

MODELS = ["random", "common", "pooled", "hierarchical"]


def random_rows(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(5, 300, (rng.integers(2, 6), 2))
    events = rng.binomial(n, rng.beta(1, 6, (len(n), 1)))
    return np.stack([events, n], axis=2).reshape(-1, 4)


@pytest.mark.parametrize(("seed", "model"), list(enumerate(MODELS * 2)))
def test_swapping_the_arms_mirrors_the_result(seed, model):
    rows = random_rows(seed)
    fit, mirror = meta_of(rows, model=model), meta_of(rows[:, [2, 3, 0, 1]], model=model)
    ratio, inverse = fit["odds_ratio"], mirror["odds_ratio"]
    assert ratio.estimate() == approx(1 / np.array(inverse.estimate())[::-1], rel=1e-6)
    assert ratio.prob_above(1) == approx(inverse.prob_below(1), abs=1e-7)
    assert fit.log_evidence == approx(mirror.log_evidence, abs=1e-6)
    if model == "random":
        assert fit["tau"].estimate() == approx(mirror["tau"].estimate(), rel=1e-6)


def test_counting_non_events_negates_the_effect():
    others = [(n1 - r1, n1, n0 - r0, n0) for r1, n1, r0, n0 in WITH_ZEROS]
    effect, negated = (meta_of(rows)["log_odds_ratio"] for rows in (WITH_ZEROS, others))
    assert effect.estimate() == approx(-np.array(negated.estimate())[::-1], abs=1e-6)


@pytest.mark.parametrize("model", MODELS)
def test_the_order_of_rows_changes_nothing(model):
    fit, shuffled = meta_of(UNEVEN, model=model), meta_of(UNEVEN[::-1], model=model)
    for name, parameter in fit.parameters.items():
        assert shuffled[name].estimate() == approx(parameter.marginal.estimate(), rel=1e-7)


def test_patient_rows_give_the_posterior_of_their_counts():
    patients = [
        (f"Site {site}", arm, int(i < events))
        for site, row in enumerate(UNEVEN)
        for arm, (events, n) in (("drug", row[:2]), ("placebo", row[2:]))
        for i in range(n)
    ]
    frame = dict(
        zip(("site", "group", "died"), map(list, zip(*patients, strict=True)), strict=True)
    )
    fit = lk.meta(frame, response="died", arm="group", control="placebo", study="site")
    assert fit["odds_ratio"].estimate() == approx(meta_of(UNEVEN)["odds_ratio"].estimate())


@pytest.mark.parametrize("spread", [{"sigma": 1e-6}, {"prior_sigma": "halfnormal(1e-6)"}])
def test_hierarchical_tends_to_pooled(spread):
    near = meta_of(UNEVEN, model="hierarchical", test=True, **spread)
    pooled = meta_of(UNEVEN, model="pooled", test=True)
    for name, parameter in pooled.parameters.items():
        assert near[name].estimate() == approx(parameter.marginal.estimate(), abs=1e-5)
    assert near.log_evidence == approx(pooled.log_evidence, abs=1e-4)
    factors = [fit.sections[-1].values["test"]["bayes_factor_10"] for fit in (near, pooled)]
    assert factors[0] == approx(factors[1], rel=1e-3)


def test_random_tends_to_common():
    near, common = meta_of(UNEVEN, prior_tau="halfnormal(1e-6)"), meta_of(UNEVEN, model="common")
    for name in ("odds_ratio", "odds_ratio_new_study"):
        assert near[name].estimate() == approx(common["odds_ratio"].estimate(), rel=1e-5)
    assert near.log_evidence == approx(common.log_evidence, abs=1e-5)


@pytest.mark.parametrize("model", MODELS)
def test_the_joint_posterior_has_the_same_marginals(model):
    fit = meta_of(UNEVEN, model=model)
    for name in fit.parameters:
        below = fit.joint.columns[name] < fit[name].quantile(0.8)
        assert below.mean() == approx(0.8, abs=2e-3), name


@pytest.mark.parametrize("model", ["random", "hierarchical"])
def test_the_studies_in_json_are_the_studies_marginals(model):
    fit = meta_of([*UNEVEN, (9000, 10**5, 7000, 10**5)], model=model, level=0.9)
    name = "odds_ratio" if model == "random" else "risk_control"
    for entry in fit.to_dict()["studies"]:
        own = fit.studies[entry["study"]]
        below = (own if model == "random" else own[name]).cdf(list(entry[name].values()))
        assert below == approx([0.5, 0.05, 0.95], abs=5e-5)


def test_the_average_risk_is_the_truncated_normals_mean():
    fit = example("magnesium", model="hierarchical")
    assert fit["risk_control"].mean == approx(0.09, abs=0.005)
    assert fit["average_risk_control"].mean == approx(0.126, abs=0.005)  # as the studies' own
    assert fit["risk_control_new_study"].mean == approx(fit["average_risk_control"].mean, abs=1e-4)


def test_risks_are_stated_at_the_control_risk():
    fit = meta_of(UNEVEN, baseline_risk=0.2)
    treated = special.expit(special.logit(0.2) + fit["log_odds_ratio"].median)
    assert fit["risk_difference"].median == approx(treated - 0.2)
    assert fit["risk_ratio"].median == approx(treated / 0.2)
    assert meta_of(UNEVEN).data["baseline_risk"] == approx(185 / 1037)


def test_estimates_in_any_unit_give_the_same_answer():
    def fit(unit):
        data = {"yi": unit * np.array([0.3, -0.2, 0.9]), "sei": unit * np.array([0.2, 0.4, 0.3])}
        priors = {"prior_effect": lk.Normal(0, 2 * unit), "prior_tau": lk.HalfNormal(unit)}
        return np.array(lk.meta(data, **priors)["effect_new_study"].estimate()) / unit

    assert fit(1e-7) == approx(fit(1), rel=1e-4)
    assert fit(1e7) == approx(fit(1), rel=1e-4)


def test_one_arm_with_a_common_risk_has_the_beta_posterior():
    fit = lk.meta({"events": [0, 3, 1], "n": [20, 45, 9]}, model="common")
    assert fit["risk"].interval() == approx(stats.beta(5, 71).interval(0.95), rel=1e-4)


def test_fits_survive_pickling():
    fits = lk.meta(table(UNEVEN), all_models=True)
    assert pickle.loads(pickle.dumps(fits)).to_json() == fits.to_json()
