"""Default priors suit the data in any unit, and say so when they do not."""

import numpy as np
import pytest
from meta.reviews import UNEVEN, codes, example, meta_of
from pytest import approx
from scipy import stats

import likelier as lk

DAYS = np.array([-3.1, 0.4, 1.2, -0.7, 4.0, -8.2, -1.5])
ERRORS = np.array([1.1, 0.3, 4.0, 1.8, 0.3, 0.7, 0.9])
CONTRADICTORY = [(2, 400, 90, 400), (120, 400, 4, 400), (50, 400, 52, 400), (1, 300, 70, 300)]


def unitless(unit):
    data = {"yi": DAYS * unit, "sei": ERRORS * unit, "dose": [1, 4, 2, 6, 3, 9, 5]}
    result = lk.meta(data, covariates="dose", test=True, sensitivity=True).to_dict()
    parameters = result["parameters"]
    return parameters["slope[dose]"]["p_below"], [
        result["test"]["bayes_factor_10"],
        *(parameters[name]["p_below"] for name in ("effect", "effect_new_study")),
        *(parameters[name]["median"] / unit for name in ("tau", "slope[dose]")),
        *(row["effect"]["p_below"] for row in result["sensitivity"]),
    ]


@pytest.mark.parametrize("unit", [24, 1 / 365.25, 8.64e7])
def test_nothing_depends_on_the_unit_of_the_estimates(unit):
    (slope, rest), (plain_slope, plain_rest) = unitless(unit), unitless(1)
    assert rest == approx(plain_rest, rel=2e-5)
    assert slope == approx(plain_slope, abs=1e-4)  # the stated error of a regression's points


def test_priors_in_the_datas_unit_leave_room_for_its_heterogeneity():
    fit = lk.meta({"yi": DAYS, "sei": ERRORS})
    taus = (np.arange(2000) + 0.5) / 50
    shared = fit.priors["effect"].sd ** 2
    mass = stats.halfnorm.pdf(taus, 0, fit.priors["tau"].scale)
    mass *= [
        stats.multivariate_normal(cov=np.diag(ERRORS**2 + t * t) + shared).pdf(DAYS) for t in taus
    ]
    assert fit["tau"].cdf(4) == approx(mass[:200].sum() / mass.sum(), abs=1e-4)
    flat = lk.meta({"yi": DAYS, "sei": ERRORS}, prior_effect="flat", prior_tau="flat")
    assert fit["effect"].prob_below(0) == approx(flat["effect"].prob_below(0), abs=0.03)
    assert codes(fit) == {"unknown-scale"}
    assert "take their scale from" in fit.describe().methods


def test_one_very_imprecise_study_does_not_set_the_scale():
    plain = lk.meta({"yi": DAYS, "sei": ERRORS})
    more = lk.meta({"yi": [*DAYS, 900], "sei": [*ERRORS, 1000]})
    assert more.priors["tau"].scale == approx(plain.priors["tau"].scale, rel=0.02)


@pytest.mark.parametrize(
    ("rows", "options", "option"),
    [
        (CONTRADICTORY, {}, "--prior-tau"),
        (CONTRADICTORY, {"measure": "rr"}, "--prior-tau"),
        ([(9990, 10**4, 12, 10**4)] * 2, {"model": "common"}, "--prior-effect"),
        ([(n, 100, 50, 100) for n in (2, 98) * 6], {"model": "hierarchical"}, "--prior-sigma"),
    ],
)
def test_a_default_that_the_data_contradict_is_said_above_the_answer(rows, options, option):
    fit = meta_of(rows, **options)
    warning = " ".join(str(fit).split("Meta-analysis")[0].split())
    assert "WARNING: The data conflict with the default prior" in warning
    assert option in warning
    assert "leave room" not in fit.describe().methods


def test_a_slope_can_conflict_too():
    data = {"logOR": [-5, -5.1, 5, 5.1], "se": [0.1] * 4, "dose": [0, 0, 1, 1]}
    fit = lk.meta(data, covariates="dose", model="common")
    assert "the slope of dose" in next(note.message for note in fit.notes if note.urgent)
    assert "leave room" not in fit.describe().methods


def test_a_prior_that_was_chosen_is_not_second_guessed():
    assert "prior-conflict" not in codes(meta_of(CONTRADICTORY, prior_tau="halfnormal(0.5)"))


def test_ordinary_data_raise_no_conflict():
    names = ("bcg", "blockers", "catheters", "lidocaine", "magnesium", "spondylitis", "transplant")
    rare = lk.meta({"events": [1, 0, 2], "n": [10**5] * 3})
    for fit in (*map(example, names), meta_of(UNEVEN), rare):
        assert "prior-conflict" not in codes(fit)
        assert "leave room" in fit.describe().methods
