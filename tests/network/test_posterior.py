"""The posterior against JAGS, closed forms and `meta`, and what must not change it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import likelier as lk

DATA, EXAMPLES = Path(__file__).with_name("data"), Path(__file__).parents[2] / "examples"
JAGS = json.loads((DATA / "jags_reference.json").read_text())
LEVELS = np.array([0.025, 0.5, 0.975])
SIGMAS = 4


def assert_same_mean(first, second):
    errors = (x.diagnostics.get("mcse") or 0 for x in (first, second))
    assert abs(first.mean - second.mean) < SIGMAS * np.hypot(*errors)


def assert_below(marginal, quantiles, other_draws=np.inf):
    """The probability below each of another's quantiles, within the Monte Carlo errors."""
    values, weights = marginal.points()
    below = values < np.array(quantiles)[:, None]
    variances = (below - LEVELS[:, None]) ** 2 @ weights**2 + LEVELS * (1 - LEVELS) / other_draws
    assert (np.abs(below @ weights - LEVELS) < SIGMAS * np.sqrt(variances)).all()
    assert 1 / (weights @ weights) > 9_000


@pytest.mark.parametrize("case", JAGS)
def test_agrees_with_jags(case):
    (name, model), theirs = case.split(), JAGS[case]
    file = (EXAMPLES if name == "smoking" else DATA) / f"{name}.csv"
    fit, base = lk.network(file, model=model, event_is="bad"), theirs["reference"]
    summaries = {f"log_odds_ratio[{k} vs {base}]": x for k, x in theirs["effects"].items()}
    summaries |= {"tau": theirs["tau"]} if model == "random" else {}
    for key, summary in summaries.items():
        assert_below(fit[key], summary["quantiles"], summary["ess"])
    values, deviance = fit.to_dict(), theirs["residual_deviance"]
    error = np.hypot(values["model_fit"]["mcse"], deviance["mcse_mean"])
    assert abs(values["model_fit"]["residual_deviance"] - deviance["mean"]) < SIGMAS * error
    # No rank has an sd above 2.2, and each run is worth 10,000 draws.
    ranks = {entry["treatment"]: entry["mean"] for entry in values["ranks"]}
    assert ranks == pytest.approx(theirs["mean_ranks"], abs=SIGMAS * 2.2 * np.sqrt(2 / 10_000))
    assert fit.method == "importance"


def as_arms(file, *figures):
    table = pd.read_csv(EXAMPLES / file)
    return pd.concat(
        pd.DataFrame({"study": table.study, "treatment": arm}).assign(
            **{name: table[f"{name}_{arm}"] for name in figures}
        )
        for arm in ("treatment", "control")
    )


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("catheters.csv", {}),
        ("lidocaine.csv", {"model": "common"}),
        ("bcg.csv", {"prior_effect": "normal(0, 0.4)", "prior_tau": "halfcauchy(1)"}),
    ],
)
def test_two_treatments_give_meta(file, options):
    fit = lk.network(as_arms(file, "events", "n"), draws=50_000, **options)
    pair = lk.meta(EXAMPLES / file, **options)
    for name in {"odds_ratio", "odds_ratio_new_study", "tau"} & pair.parameters.keys():
        own = fit[name if name == "tau" else f"{name}[treatment vs control]"]
        assert_below(own, pair[name].quantile(LEVELS))
    assert abs(fit.log_evidence - pair.log_evidence) < SIGMAS * fit.log_evidence_error + 1e-3


@pytest.mark.parametrize("measure", ["md", "smd", "rom"])
def test_two_treatments_of_means_give_meta(measure):
    fit = lk.network(as_arms("stroke.csv", "mean", "sd", "n"), measure=measure)
    pair = lk.meta(EXAMPLES / "stroke.csv", measure=measure)
    linear = next(iter(fit.parameters))
    assert_below(fit[linear], pair["effect"].quantile(LEVELS))
    assert_below(fit["tau"], pair["tau"].quantile(LEVELS))


def simulated(rng):
    designs = ["AB", "BC", "CD", *("".join(rng.choice([*"ABCD"], k, False)) for k in (2, 3, 3, 4))]
    table = pd.DataFrame(
        [(f"S{j}", name) for j, design in enumerate(designs) for name in design],
        columns=["study", "treatment"],
    )
    n = rng.integers(10, 200, len(table))
    return table.assign(events=rng.binomial(n, rng.uniform(0.01, 0.3, len(n))), n=n)


@pytest.mark.parametrize("seed", range(3))
def test_no_label_order_or_reference_changes_a_result(seed):
    rng = np.random.default_rng(seed)
    table, new = simulated(rng), dict(zip("ABCD", "ZXWY", strict=True))
    changed = table.sample(frac=1, random_state=seed).replace({"treatment": new})
    asked = {"event_is": "bad", "inconsistency": True, "contributions": True}
    first = lk.network(table, reference="A", **asked)
    second = lk.network(changed, reference=new["C"], seed=2, **asked)
    assert_same_mean(first["tau"], second["tau"])
    for b, a in ("BA", "CA", "DB", "CD"):
        limits = first.contrast(b, a).quantile(LEVELS)
        shares = second.contrast(new[b], new[a]).cdf(limits)
        assert (abs(shares - LEVELS) < SIGMAS * np.sqrt(2 * LEVELS * (1 - LEVELS) / 9_000)).all()

    def summary(fit, names):
        values = fit.to_dict()
        found = {("rank", names[x["treatment"]]): x["sucra"] for x in values["ranks"]}
        for key, entries in (
            ("p", values["inconsistency"]["splits"]),
            ("direct", values["contributions"]["estimates"]),
        ):
            found |= {
                (key, *sorted(names[x[k]] for k in ("treatment", "against"))): x[key]
                for x in entries
            }
        return found | {"global": values["inconsistency"]["global"]["p"]}

    # The least accurate is a split's p: twice a probability, from about 3,500 effective draws.
    expected = pytest.approx(summary(first, new), abs=SIGMAS * np.sqrt(2 / 3_500))
    assert summary(second, {x: x for x in new.values()}) == expected


def test_the_reference_changes_no_draw():
    first, second = (lk.network(EXAMPLES / "smoking.csv", reference=x) for x in (None, "self-help"))
    pair = "Group counselling", "Individual counselling"
    assert first.contrast(*pair).estimate() == second.contrast(*pair).estimate()
    assert "odds_ratio[No contact vs Self-help]" in second


def test_counting_non_events_turns_every_ratio_over():
    table = simulated(np.random.default_rng(5))
    fit = lk.network(table, reference="A")
    turned = lk.network(table.assign(events=table.n - table.events), reference="D")
    assert_same_mean(fit["log_odds_ratio[D vs A]"], turned["log_odds_ratio[A vs D]"])


@pytest.mark.parametrize("tau", [0, 0.3])
def test_means_of_multi_arm_studies_give_generalised_least_squares(tau):
    table = simulated(rng := np.random.default_rng(3)).drop(columns="events")
    table = table.assign(mean=rng.normal(size=len(table)), sd=rng.uniform(1, 3, len(table)))
    options = {"prior_tau": f"point({tau})"} if tau else {"model": "common"}
    fit = lk.network(table, reference="A", prior_effect="normal(0, 0.5)", **options)
    # Arms are independent, given a free baseline for each study.
    design = pd.get_dummies(table[["treatment", "study"]], dtype=float).to_numpy()
    weights = 1 / (table.sd**2 / table.n + tau**2 / 2).to_numpy()
    prior = np.diag((np.arange(design.shape[1]) < 4) * 2 / 0.5**2)
    covariance = np.linalg.inv(design.T * weights @ design + prior)
    means = covariance @ design.T @ (weights * table["mean"])
    for k, name in enumerate("BCD", 1):
        variance = covariance[k, k] + covariance[0, 0] - 2 * covariance[0, k]
        for suffix, extra in [("", 0), ("_new_study", tau**2)][: 1 + bool(tau)]:
            exact = stats.norm(means[k] - means[0], np.sqrt(variance + extra))
            assert_below(fit[f"effect{suffix}[{name} vs A]"], exact.ppf(LEVELS))


def test_the_unit_of_means_changes_only_the_unit():
    table = pd.read_csv(EXAMPLES / "parkinsons.csv")
    minutes = table.assign(**{x: 60 * table[x] for x in table if x.startswith(("mean", "sd"))})
    ratio = np.divide(
        *(lk.network(x).contrast("Pramipexole", "Placebo").estimate() for x in (minutes, table))
    )
    assert ratio == pytest.approx(60, rel=0.03)


def test_a_regression_of_two_treatments_is_that_of_meta():
    table, arms = (
        pd.read_csv(EXAMPLES / "bcg-covariates.csv"),
        as_arms("bcg-covariates.csv", "events", "n"),
    )
    arms = arms.assign(latitude=table.latitude)
    fit = lk.network(arms, covariates="latitude")
    pair = lk.meta(table, covariates="latitude")
    for name in ("slope[latitude]", "residual_tau"):
        assert_same_mean(fit[name], pair[name])
    values = lk.network(arms, covariates="latitude", model="common").to_dict()
    assert values["regression"]["means"] == {"latitude": pytest.approx(table.latitude.mean())}
    # Latitude explains most of the heterogeneity, for one more parameter.
    plain, adjusted = values["model_fit"], values["regression"]["model_fit"]
    assert adjusted["dic"] < plain["dic"] - 100
    assert adjusted["effective_parameters"] - plain["effective_parameters"] == pytest.approx(
        1, abs=0.3
    )
