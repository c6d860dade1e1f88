"""Means, rates and O−E: against metafor and a dense grid, and with every further analysis."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, signal, stats

import likelier as lk
from likelier.core.errors import DataError, OptionError
from likelier.inference import frequentist

EXAMPLES = Path(__file__).parents[2] / "examples"
STROKE, CATHETERS = (pd.read_csv(EXAMPLES / f"{x}.csv") for x in ("stroke", "catheter-days"))
LOG_RANK = pd.DataFrame(
    {"study": list("ABCD"), "O-E": [-8.1, 2.5, -14.0, -1.2], "V": [20.3, 11.0, 48.2, 3.1]}
)
SPARSE = pd.DataFrame(
    [("A", 0, 120.5, 4, 98.0), ("B", 0, 40, 0, 44), ("C", 7, 300, 9, 150), ("D", 2, 15, 0, 12)],
    columns=CATHETERS.columns,
)
KINDS = {"md": STROKE, "smd": STROKE, "rom": STROKE, "irr": CATHETERS, "hr": LOG_RANK}
# metafor 3.8.1, rma(measure = ...): the estimate and its error by "EE" and "DL", and τ² by "REML".
METAFOR = {
    "md": (-3.463612628, 0.7648275212, -13.98172182, 5.126698339, 684.6461519),
    "smd": (-0.4106114194, 0.06160275154, -0.5307373106, 0.2592186057, 0.7908429138),
    "rom": (-0.3027793081, 0.02504032774, -0.2176848156, 0.1205057757, 0.1080224716),
    "irr": (-0.3366134948, 0.1918965031, -0.3875746473, 0.2207070219, None),
}


@pytest.mark.parametrize("key", METAFOR)
def test_the_frequentist_check_is_metafors(key):
    (studies,) = lk.read_studies(KINDS[key])
    measure = studies.measure(key)
    found = studies.frequentist_estimates(measure)
    common, random = found["inverse_variance"], found["dersimonian_laird"]
    *expected, by_reml = METAFOR[key]
    assert [common.estimate, common.error, random.estimate, random.error] == pytest.approx(expected)
    if by_reml:
        tau = frequentist.reml_tau(studies.observed(measure))
        assert tau**2 == pytest.approx(by_reml, rel=1e-4)
    else:  # rma.mh
        pooled = found["mantel_haenszel"]
        assert (pooled.estimate, pooled.error) == pytest.approx((-0.4151752335, 0.1834392085))


def test_o_minus_e_adds_up_as_peto_has_it():
    pooled = lk.meta(LOG_RANK).to_dict()["frequentist"]["inverse_variance"]
    assert (pooled["estimate"], pooled["se"]) == pytest.approx((np.exp(-20.8 / 82.6), 82.6**-0.5))
    assert "odds_ratio" in lk.meta(LOG_RANK, measure="or")


def on_a_grid(likelihoods, effects, fit):
    """P(mean < 0) and the means of the effect and of τ, from likelihoods at `effects`."""
    prior, tau_prior = fit.priors["effect"], fit.priors["tau"]
    nodes, weights = np.polynomial.legendre.leggauss(50)
    taus, step = 3 * tau_prior.scale * (nodes + 1), effects[1] - effects[0]
    offsets = np.arange(1 - effects.size, effects.size) * step
    joint = []
    for tau in taus:
        population = stats.norm.pdf(offsets, 0, tau)
        smoothed = signal.fftconvolve(
            likelihoods, (population / population.sum())[None], "same", axes=1
        )
        joint.append(smoothed.clip(0).prod(axis=0) * np.exp(-0.5 * (tau / tau_prior.scale) ** 2))
    joint = np.array(joint) * weights[:, None] * stats.norm.pdf(effects, 0, prior.sd)
    joint /= joint.sum()
    return joint[:, effects < 0].sum(), joint.sum(axis=0) @ effects, joint.sum(axis=1) @ taus


def summaries(fit):
    return float(fit["effect"].cdf(0)), fit["effect"].mean, fit["tau"].mean


def test_rates_have_the_poisson_posterior_with_zeros_kept():
    effects, logs = np.linspace(-24, 24, 4000), np.linspace(-30, 20, 400)[:, None]
    likelihoods = []
    for _, a, t1, c, t0 in SPARSE.itertuples(index=False):
        # Both arms' Poisson likelihoods, summed over a flat prior on the log baseline rate.
        rates = np.exp(logs + effects / 2) * t1, np.exp(logs - effects / 2) * t0
        both = np.exp(a * np.log(rates[0]) - rates[0] + c * np.log(rates[1]) - rates[1])
        own = integrate.trapezoid(both, axis=0) if a + c else np.ones(effects.size)
        likelihoods.append(own / own.max())
    fit = lk.meta(SPARSE)
    assert summaries(fit) == pytest.approx(on_a_grid(np.array(likelihoods), effects, fit), abs=2e-4)
    assert fit.data["studies"] == 4
    assert "double-zero" in [note.code for note in fit.notes]


@pytest.mark.parametrize("key", ["md", "smd", "rom", "hr"])
def test_normal_kinds_agree_with_a_grid(key):
    fit = lk.meta(KINDS[key], measure=key)
    (studies,) = lk.read_studies(KINDS[key])
    estimates, errors = studies.observed(studies.measure(key))
    unit = fit.priors["effect"].sd / 2.5
    effects = np.linspace(-8, 8, 4000) * unit
    likelihoods = stats.norm.pdf(effects, estimates[:, None], errors[:, None])
    scale = np.array([1, unit, unit])
    expected = on_a_grid(likelihoods / likelihoods.max(), effects, fit) / scale
    assert summaries(fit) / scale == pytest.approx(expected, abs=2e-4)


EVERYTHING = {"test": True, "sensitivity": True, "leave_one_out": True, "small_studies": True}
EVERYTHING |= {"subgroup": "half", "covariates": "place"}


def with_traits(table):
    places = np.arange(len(table))
    return table.assign(place=places, half=np.where(places % 2, "odd", "even"))


def probabilities(values, path=""):
    if isinstance(values, dict):
        return {
            k: p for key, x in values.items() for k, p in probabilities(x, f"{path}/{key}").items()
        }
    if isinstance(values, list):
        return probabilities(dict(enumerate(values)), path)
    name = path.rpartition("/")[2]
    return {path: values} if name.startswith(("p_", "bayes_factor")) and values else {}


@pytest.mark.parametrize(
    ("key", "factor"), [("md", 1e-4), ("md", 86_400), ("rom", 24), ("irr", 1 / 365)]
)
def test_no_probability_depends_on_the_unit(key, factor):
    table = with_traits(KINDS[key].iloc[:6])
    scaled = table.assign(**{x: table[x] * factor for x in table if x[:3] in ("mea", "sd_", "tim")})
    first, second = (
        probabilities(lk.meta(x, measure=key, **EVERYTHING).to_dict()) for x in (table, scaled)
    )
    assert len(first) > 20
    assert second == pytest.approx(first, rel=2e-3, abs=2e-5)


@pytest.mark.parametrize("key", ["smd", "hr"])
def test_every_further_analysis_runs(key):
    fit = lk.meta(with_traits(KINDS[key]), measure=key, threshold=f"{key}:0.5", **EVERYTHING)
    values = fit.to_dict()
    assert {"effect", "tau", "effect_new_study"} <= values["parameters"].keys()
    assert values["thresholds"][0]["p_below"] == pytest.approx(fit[fit.lead].cdf(0.5))
    assert {"sensitivity", "subgroups", "leave_one_out", "frequentist"} <= values.keys()


def test_a_measurement_is_better_when_higher_or_lower():
    fit = lk.meta(STROKE, better="lower", threshold="benefit:md:5")
    values = fit.to_dict()
    assert (values["better"], values["event_is"]) == ("lower", None)
    assert values["thresholds"][0]["p_benefit"] == pytest.approx(fit["effect"].cdf(-5))
    assert "(lower is better)" in fit.describe().answer
    assert "event" not in fit.text()
    assert fit.charts()[0].sides == ("Favours treatment", "Favours control")
    with pytest.raises(OptionError, match="better"):
        lk.meta(STROKE, threshold="benefit:md:5")
    with pytest.raises(OptionError, match="contradicts"):
        lk.meta(STROKE, better="lower", event_is="good")


def test_a_hazard_ratio_gives_the_risk_by_the_same_time():
    fit = lk.meta(LOG_RANK, baseline_risk=0.3)
    assert fit["risk_difference"].median == pytest.approx(0.7 - 0.7 ** fit["ratio"].median)


def test_measures_that_the_figures_cannot_give():
    with pytest.raises(OptionError, match="give no odds ratio"):
        lk.meta(STROKE, measure="or")
    with pytest.raises(OptionError, match="give no mean difference"):
        lk.meta(EXAMPLES / "bcg.csv", measure="md")
    with pytest.raises(DataError, match=r"above 0.*Montreal-Home"):
        lk.meta(STROKE.assign(mean_treatment=STROKE.mean_treatment - 15), measure="rom")


def test_rates_without_any_events_give_back_the_prior():
    fit = lk.meta(SPARSE.assign(events_treatment=0, events_control=0))
    assert fit["effect"].sd == pytest.approx(2.5, rel=1e-4)
    assert "no events" in fit.cautions
    assert "Rate ratio" in fit.text()
