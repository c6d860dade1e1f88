"""Multi-arm and cluster trials, estimates among counts, and selections of the studies."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import likelier as lk

HEADER = "study,rt,nt,rc,nc"
PLAIN = "Ash,36,80,46,80\nBox,48,215,35,211\n"


def file(text):
    return io.StringIO(text)


def read(text, **options):
    (studies,) = lk.read_studies(file(text), **options)
    return studies


def lines(studies):
    return np.array(list(studies.columns.values())).T


def said(result):
    return {note.code: note.message for note in result.notes}


def trials(seed, size=6):
    rng = np.random.default_rng(seed)
    nt, nc = rng.integers(40, 300, (2, size))
    counts = {"rt": rng.binomial(nt, 0.2), "nt": nt, "rc": rng.binomial(nc, 0.3), "nc": nc}
    traits = {"rob": np.resize(["low", "high", "low"], size), "year": 2000 + np.arange(size)}
    return pd.DataFrame({"study": [f"S{x}" for x in "abcdefgh"[:size]], **counts, **traits})


# Several arms

DOSES = """study,arm,events,n
Ash,low,3,40
Ash,high,4,41
Ash,placebo,9,42
Box,high,5,50
Box,usual care,6,30
Box,placebo,7,31
"""


@pytest.mark.parametrize("treatment", ["low,high", ["LOW", "high"], "rest"])
def test_arms_are_added_on_each_side(treatment):
    studies = read(DOSES, treatment=treatment, control=["placebo", "usual care"])
    assert lines(studies).tolist() == [[7, 81, 9, 42], [5, 50, 13, 61]]
    assert "Ash, 3/40 and 4/41 into 7/81" in said(studies)["arms-combined"]


@pytest.mark.parametrize("seed", range(3))
def test_combined_arms_are_their_sums_in_every_layout(seed):
    rng = np.random.default_rng(seed)
    drawn = {"study": ["Ash", "Box", "Elm"], "arm": ["a", "b", "control"], "died": [0, 1]}
    patients = pd.DataFrame({name: rng.choice(x, 600) for name, x in drawn.items()})
    arms = patients.groupby(["study", "arm"]).died.agg(events="sum", n="size").reset_index()
    sums = patients.groupby(["study", patients.arm == "control"]).died.agg(["sum", "size"])
    rows = arms[arms.arm != "control"].merge(arms[arms.arm == "control"], on="study")
    rows = rows.rename(columns={"events_x": "rt", "n_x": "nt", "events_y": "rc", "n_y": "nc"})
    for table, options in (
        (patients.sort_values("study"), {"response": "died", "treatment": "a,b"}),
        (arms, {"treatment": "a,b"}),
        (rows, {"shared_control": "repeated"}),
    ):
        (studies,) = lk.read_studies(table, **options)
        assert lines(studies).tolist() == sums.to_numpy().reshape(3, 4).tolist()


def test_combined_means_are_those_of_all_the_patients():
    groups = [np.random.default_rng(n).normal(n, 3, n) for n in (5, 12, 30)]
    figures = [[x.mean(), x.std(ddof=1), len(x)] for x in (*groups, np.concatenate(groups[:2]))]
    rows = pd.DataFrame(figures[:3], columns=["mean", "sd", "n"]).assign(arm=["a", "b", "control"])
    (studies,) = lk.read_studies(rows, treatment="rest")
    assert lines(studies)[0] == pytest.approx(figures[3] + figures[2])
    (clustered,) = lk.read_studies(rows, treatment="rest", icc=0.25, cluster_size=5)
    assert lines(clustered) == pytest.approx(lines(studies) / [1, 1, 2, 1, 1, 2])


def test_one_arm_twice_is_still_a_slip():
    with pytest.raises(lk.DataError, match="'Ash' has 3 rows"):
        read(DOSES + "Ash,low,3,40\n", treatment="low,high", control="placebo")


def test_a_regression_does_not_take_several_arms_for_one():
    rows = {"y": [0, 1] * 9, "arm": list("abc") * 6}
    with pytest.raises(lk.OptionError, match="one level"):
        lk.logistic("y ~ arm", rows, arm="arm", treatment="a,b", control="c")


# Clusters

CLUSTERS = f"{HEADER},icc,cluster size\nAsh,36,80,46,80,,\nVillage,12,150,15,155,{{}},{{}}\n"


def test_one_cluster_trial_has_the_beta_posterior_of_its_effective_counts():
    fit = lk.compare("63/295", "84/330", icc=0.02, cluster_size=29.8)
    assert [round(x, 1) for x in fit.data.values()] == [40.0, 187.2, 53.3, 209.4]
    exact = stats.beta(1 + 63 / 1.576, 1 + 232 / 1.576)
    assert fit["risk_treatment"].interval() == pytest.approx(exact.interval(0.95), rel=1e-6)
    assert "divided by the design effect" in fit.report().partition("Methods</h")[2]


def test_usual_headers_are_used_unasked():
    studies = read(CLUSTERS.format(0.02, 30))
    assert lines(studies) == pytest.approx(
        np.array([[36, 80, 46, 80], [12, 150, 15, 155]]) / [[1], [1.58]]
    )
    assert studies.participants == 465
    assert "1.58 in Village" in said(studies)["clusters"]


def test_every_way_to_give_a_design_effect_agrees():
    arms = "study,arm,events,n,m\nAsh,drug,36,80,\nAsh,control,46,80,\n"
    arms += "Village,drug,12,150,28\nVillage,control,15,155,32\n"
    expected = lines(read(CLUSTERS.format(0.02, 30)))
    for studies in (
        read(CLUSTERS.format(0.5, 30), icc=0.02),
        read(CLUSTERS.format(0.02, ""), cluster_size="30"),
        read(CLUSTERS.format(1.58, "").replace("icc", "Design effect")),
        read(arms, icc="0.02", cluster_size="m"),
    ):
        assert lines(studies) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_no_correlation_changes_nothing_and_more_widens(seed):
    fits = [lk.meta(trials(seed), model="common", icc=x, cluster_size=20) for x in (0, 0.01, 0.1)]
    assert fits[0].to_dict() == lk.meta(trials(seed), model="common").to_dict()
    assert np.all(np.diff([fit["log_odds_ratio"].sd for fit in fits]) > 0)


@pytest.mark.parametrize(
    ("icc", "size", "words"),
    [
        (2, 30, "row 3: in 'icc', 2 is not between 0 and 1; write 2% as 0.02"),
        (-0.01, 30, "row 3: in 'icc', -0.01 is not between 0 and 1"),
        (0.02, 0.5, "row 3: in 'cluster size', 0.5 is below 1"),
        (0.02, "", "row 3: .*mean cluster size is needed"),
        ("", 30, "row 3: .*intra-class correlation is needed"),
        (0.02, 3000, "row 3: .*more than the 305 patients"),
    ],
)
def test_bad_cluster_figures_name_their_row(icc, size, words):
    with pytest.raises(lk.DataError, match=words):
        read(CLUSTERS.format(icc, size))


def test_a_correlation_alone_is_refused():
    with pytest.raises(lk.OptionError, match="cluster_size"):
        read(f"{HEADER}\n{PLAIN}", icc=0.02)
    with pytest.raises(lk.OptionError, match="between 0 and 1"):
        lk.compare("1/20", "3/20", icc=5, cluster_size=10)


@pytest.mark.parametrize(
    ("name", "no", "yes"),
    [("design", "parallel", "Cluster RCT"), ("n_clusters", "", 12), ("clustered", "no", "yes")],
)
def test_other_signs_of_clusters_are_not_passed_over(name, no, yes):
    text = f"{HEADER},{name}\nAsh,36,80,46,80,{no}\nBox,48,215,35,211,{yes}\n"
    assert "show them in Box." in said(read(text))["clusters-ignored"]
    assert not said(read(text, effective_counts=True))


def test_a_regression_says_that_it_makes_no_allowance():
    fit = lk.logistic("prop(rt, nt) ~ 1", file(CLUSTERS.format(0.02, 30)), method="laplace")
    assert "'icc', 'cluster size'" in said(fit)["clusters-ignored"]


@pytest.mark.parametrize(
    "row", ["7.6,94.9,9.5,98.1", "7.6,95,9.5,98.1", "0,94.9,0,98.1", "7.595,94.937,9.5,98.101"]
)
@pytest.mark.parametrize("beside", [",,", ",0.02,30"])
def test_effective_counts_stand_as_they_are(row, beside):
    studies = read(f"{HEADER},icc,cluster size\nAsh,36,80,46,80,,\nVillage,{row}{beside}\n")
    assert lines(studies)[1].tolist() == [float(x) for x in row.split(",")]
    assert "effective-counts" in said(studies)


@pytest.mark.parametrize(
    "row",
    ["24.5,200,30.5,200", "12,15.5,15,155", "12,310.5,15,298.2", "7.595,94.937,9.494,98.101"],
    ids=["percentages", "a slip", "person-years", "perhaps thousands"],
)
def test_other_fractions_stop_unless_declared(row):
    text = f"{HEADER}\n{PLAIN}Elm,{row}\n"
    with pytest.raises(lk.DataError, match=r"(?s)row 4.*effective_counts"):
        read(text)
    declared = read(text, effective_counts=True)
    assert lines(declared)[2].tolist() == [float(x) for x in row.split(",")]


# Counts beside estimates

LINKS = {"or": lambda x: x, "rr": special.log_expit, "rd": special.expit}
COUNTS = np.array([[36, 80, 46, 80], [7.6, 94.9, 9.5, 98.1], [0, 25, 6, 25]])


def mixed(estimates, errors):
    rows = pd.DataFrame(COUNTS, columns=["rt", "nt", "rc", "nc"], index=[0, 2, 4])
    return rows.join(pd.DataFrame({"yi": estimates, "sei": errors}, index=[1, 3]), how="outer")


def on_a_grid(measure, effects, counts):
    """A study's likelihood, with a normal(0, 10) baseline summed out; h is found by bisection."""
    t, link = np.linspace(-4.4, 2.3, 161)[:, None], LINKS[measure]
    m = np.sinh(t) - 1  # far to the left, where an arm without events leaves a plateau
    low, high = (np.full((m.size, effects.size), end) for end in (-60.0, 60.0))
    for _ in range(40):
        h = (low + high) / 2
        is_short = link(m + h) - link(m - h) < effects
        low, high = np.where(is_short, h, low), np.where(is_short, high, h)
    log = sum(
        r * special.log_expit(x) + (n - r) * special.log_expit(-x)
        for r, n, x in zip(counts[::2], counts[1::2], (m + h, m - h), strict=True)
    )
    return (np.exp(log - log.max()) * stats.norm.pdf(m, 0, 10) * np.cosh(t)).sum(axis=0)


@pytest.mark.parametrize(
    ("measure", "scale", "name", "reach", "estimates", "errors"),
    [
        ("or", "log-or", "log_odds_ratio", 6, [-0.2, 0.5], [0.2, 0.4]),
        ("rr", "log-rr", "log_risk_ratio", 6, [-0.2, 0.5], [0.2, 0.4]),
        ("rd", "rd", "risk_difference", 1, [-0.05, 0.9], [0.06, 0.4]),
    ],
)
def test_mixed_rows_against_a_dense_grid(measure, scale, name, reach, estimates, errors):
    priors = {"prior_effect": lk.Normal(0, reach / 5), "prior_tau": lk.HalfNormal(0.4)}
    fit = lk.meta(mixed(estimates, errors), estimate_is=scale, **priors)
    edges = np.linspace(-reach, reach, 601)
    steps = 2 * np.linspace(0, 1, 101) ** 1.5
    x, taus = ((each[1:] + each[:-1]) / 2 for each in (edges, steps))
    likelihoods = [on_a_grid(measure, x, counts) for counts in COUNTS]
    likelihoods += [stats.norm.pdf(*study) for study in zip(estimates, [x, x], errors, strict=True)]
    mass = np.outer(np.diff(stats.halfnorm.cdf(steps, 0, 0.4)), stats.norm.pdf(x, 0, reach / 5))
    for row, tau in enumerate(taus):
        population = np.exp(-0.5 * ((x[:, None] - x) / tau) ** 2)
        mass[row] *= (likelihoods @ population / population.sum(axis=0)).prod(axis=0)
    mass /= mass.sum()
    assert fit[name].cdf(edges[1:]) == pytest.approx(mass.sum(axis=0).cumsum(), abs=5e-4)
    assert fit["tau"].cdf(steps[1:]) == pytest.approx(mass.sum(axis=1).cumsum(), abs=1e-3)


MIXED = f"""{HEADER},RR,lower,upper
Ash,36,80,46,80,9,8,10
Ward,,,,,0.83,0.55,1.25
Box,48,215,35,211,,,
Elm,17,148,12,143,,,
"""


def test_every_section_and_figure_takes_mixed_rows():
    asked = {"leave_one_out": True, "cumulative": True, "small_studies": True, "test": True}
    fit = lk.meta(file(MIXED), also_where="study != Ward", **asked)
    values, counts = fit.to_dict(), lk.meta(file(MIXED), where="study != Ward", measure="rr")
    assert [study["n_control"] for study in values["studies"]] == [80, None, 211, 143]
    for without in (values["leave_one_out"][1], values["selections"][1]):
        assert without["risk_ratio"]["upper"] == pytest.approx(
            counts["risk_ratio"].interval()[1], rel=1e-3
        )
    assert "1 study (Ward) with no counts" in fit.report()


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        (MIXED, {"measure": "or"}, "Only the risk ratio is given for 1 study \\(Ward\\)"),
        (MIXED.replace("RR", "HR"), {}, "hazard ratios, which counts do not give"),
        (MIXED.replace("0.55", ""), {}, "row 3: no value in 'lower'"),
        (MIXED.replace("0.55", "0.95"), {}, "row 3: the estimate lies outside"),
        (MIXED + "Fir,,,,,,,\n", {}, "row 6: no value in 'rt'"),
        (MIXED, {"model": "pooled"}, "counts"),
    ],
)
def test_mixed_rows_that_cannot_be_combined(text, options, words):
    with pytest.raises(lk.LikelierError, match=words):
        lk.meta(file(text), **options)


# Selections


@pytest.mark.parametrize("seed", range(2))
def test_each_selection_is_the_analysis_of_its_rows(seed):
    rows = trials(seed)
    fit = lk.meta(rows, where="year > 2000", also_where=["Low risk: rob = low", "year = 2004"])
    late = rows[rows.year > 2000]
    by_hand = {
        "All studies": rows,
        "year > 2000": late,
        "Low risk": late[late.rob == "low"],
        "year = 2004": rows[rows.year == 2004],
    }
    found = fit.to_dict()["selections"]
    assert [each["name"] for each in found] == list(by_hand)
    for each, own in zip(found, by_hand.values(), strict=True):
        assert each["labels"] == own.study.tolist()
        assert each["odds_ratio"]["lower"] == pytest.approx(
            lk.meta(own)["odds_ratio"].interval()[0]
        )
    assert "selections" in [chart.name for chart in fit.charts()]


def test_a_selection_may_be_empty_in_some_outcomes_but_not_all():
    rows = pd.concat(
        [trials(0).assign(outcome="death"), trials(1).assign(outcome="pain", rob="high")]
    )
    fits = lk.meta(rows, also_where="Low risk: rob = low")
    assert [fit.to_dict()["selections"][1]["studies"] for fit in fits] == [4, 0]
    assert "no studies" in str(fits)
    with pytest.raises(lk.DataError, match='also_where="year > 2050" leaves none') as caught:
        lk.meta(rows, also_where="year > 2050")
    assert caught.value.option == "also_where"


def test_all_rows_are_not_shown_where_they_are_no_analysis():
    twice = pd.concat([trials(0).assign(month=6), trials(1).assign(month=12)])
    assert "selections" not in lk.meta(twice, where="month = 6").to_dict()
    broken = trials(0).assign(rt=lambda rows: rows.rt + 1000 * (rows.rob == "high"))
    assert "selections" not in lk.meta(broken, where="rob = low").to_dict()
