"""How a run is presented, on draws made up here, and then one real run through the command."""

import csv
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import special

import likelier as lk
from likelier.analyses.jags.fit import model_fit
from likelier.core.errors import NumericalError
from likelier.engine.draws import Draws, Sampler
from likelier.engine.graph.build import build_graph
from likelier.engine.graph.inputs import priors
from likelier.interfaces.cli.main import likelier

EXAMPLES = Path(__file__).parents[2] / "examples"
MODEL = "model { b ~ dnorm(0, 1); s ~ dexp(1); for (i in 1:3) { y[i] ~ dnorm(b, s) } }"
SHAPE = (4, 1000)


def fit_of(diverging=0, **columns):
    values = np.stack(list(columns.values()), axis=-1).astype(float)
    flags = np.arange(values[..., 0].size).reshape(values.shape[:2]) < diverging
    draws = Draws(
        list(columns), values, {}, flags, 105, 5, 100, 1, "auto", [Sampler("NUTS", ("b",))]
    )
    return model_fit(draws, build_graph(MODEL, {"y": [0.123456, None, 2]}))


def normal(seed=0):
    return np.random.default_rng(seed).normal(size=SHAPE)


def test_summaries_are_those_of_the_draws():
    b, s = normal() + 1, np.exp(normal(1))
    fit = pickle.loads(pickle.dumps(fit_of(b=b, s=s, above=b > 0, k=np.full(SHAPE, 0.1))))
    entry = fit.to_dict()
    found = entry["parameters"]
    assert [found["b"][key] for key in ("lower", "median", "upper")] == pytest.approx(
        np.quantile(b, [0.025, 0.5, 0.975])
    )
    assert found["b"]["p_above"] == found["above"]["p_above"] == pytest.approx((b > 0).mean())
    assert "p_above" not in found["s"]
    assert (found["k"]["mean"], found["k"]["sd"], found["k"]["rhat"]) == (0.1, 0, None)
    assert fit.derive(lambda p: p["b"] / p["s"]).mean == pytest.approx((b / s).mean())
    assert (entry["converged"], entry["notes"]) == (True, [])
    assert entry["priors"] == {"b": "dnorm(0, 1)", "s": "dexp(1)"}
    assert "y (2 observed, 1 missing and imputed)" in fit.text()
    assert "0.123456" not in fit.to_json()


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"b": normal() + np.arange(4)[:, None]}, "several modes"),
        ({"b": np.repeat(normal()[:, :50], 20, axis=1)}, "Run longer, with about --draws"),
        ({"b": normal()[:, :3]}, "too few draws"),
        ({"b": normal(), "diverging": 40}, "40 of 4,000 draws followed a divergence"),
    ],
)
def test_a_run_that_cannot_be_trusted_says_so_first(columns, said):
    fit = fit_of(**columns)
    warning = " ".join(fit.text().split("\n\n")[0].split())
    assert warning.startswith("WARNING:") and said in warning
    assert not fit.to_dict()["converged"]


@pytest.mark.parametrize("chains", [1, 2])
@pytest.mark.parametrize(
    "text",
    [
        "y[1:3] ~ dmulti(x[], 25); x[1:3] ~ ddirch(c(0, 0, 1))",
        "y[3] ~ dnorm(x, 1); x ~ dnorm(5, 1e40)",
        "y[3] ~ dbin(x, 25); x ~ dbeta(1, 1e-12)",
        "y[3] ~ dsum(x, y[1]); x ~ dnorm(0, 1)",
    ],
)
def test_a_posterior_that_is_a_point_is_no_alarm(text, chains):
    fit = lk.run(f"model {{ {text} }}", {"y": [0, 0, 25]}, monitor="x", chains=chains, draws=500)
    assert all(fit[name].sd < 1e-15 for name in fit)
    assert fit.convergence.converged and not fit.notes


def test_nuts_has_nothing_to_move_in_a_dirichlet_with_one_share():
    text = "model { y[1:3] ~ dmulti(x[], 25); x[1:3] ~ ddirch(c(0, 0, 1)) }"
    fit = lk.run(text, {"y": [0, 0, 25]}, method="nuts", draws=10)
    assert fit["x[3]"].mean == 1 and not fit.notes


def test_a_node_that_cannot_move_is_named_though_it_is_not_monitored():
    text = "model { y ~ dbern((x >= 1) * (x <= 1)); x ~ dnorm(0, 1); z ~ dnorm(x, 1) }"
    fit = lk.run(text, {"y": 1}, inits={"x": 1}, monitor="z", adapt=0, burn_in=0, draws=500)
    assert "never moved x," in fit.notes[0].message and not fit.convergence.converged


@pytest.mark.parametrize(
    ("monitor", "effects"),
    [
        ("centre", "for (j in 1:4) { a[j] ~ dnorm(centre, 1 / v) }"),
        ("v", "for (j in 1:4) { a[j] ~ dnorm(centre, 1 / v) }"),
        ("v", "a[1:4] ~ dmnorm.vcov(rep(centre, 4), v * V)"),
    ],
)
def test_a_variance_that_sinks_to_nothing_is_named_as_the_one_cause(monitor, effects):
    text = f"""model {{ centre ~ dnorm(0, 0.1); v ~ dgamma(0.001, 0.001); {effects}
        for (j in 1:4) {{ r[j] ~ dbin(ilogit(a[j]), 40) }} }}"""
    data = {"r": [9, 11, 10, 12]} | ({"V": np.eye(4)} if "V" in effects else {})
    # Any chain comes here sooner or later: the effects are within rounding of their mean.
    inits = {"v": 1e-40, "centre": -1, "a": [-1] * 4}
    options = {"monitor": monitor, "method": "gibbs", "chains": 2, "adapt": 100, "draws": 100}
    fit = lk.run(text, data, inits=inits, **options)
    (note,) = fit.notes
    assert note.urgent and "through v, a spread sank" in note.message


def test_a_probability_claims_no_more_than_its_effective_draws_can_show():
    """With none of n independent draws below 0, the chance of that may still be 3 / n."""
    for repeats, shown in ((1, ">99.9%"), (8, ">99%")):
        fit = fit_of(b=np.repeat(normal()[:, ::repeats], repeats, axis=1) + 9)
        assert fit.parameters["b"].tail_text(above=True) == shown
        stated = fit.to_dict()["parameters"]["b"]["p_resolution"]
        assert stated == pytest.approx(3 * repeats / 4000, rel=0.3)


def test_no_chain_of_an_earlier_run_is_left_beside_a_new_index(tmp_path):
    others = ["x_chain7.txt.bak", "xx_chain7.txt", "CODAchain7.txt"]
    for name in (*others, "x_chain5.txt", "x_chain12.txt"):
        (tmp_path / name).touch()
    written = fit_of(b=normal()).to_coda(tmp_path / "x_")
    assert set(tmp_path.iterdir()) == {*written, *(tmp_path / name for name in others)}


def test_undefined_columns_are_left_out_and_infinite_ones_keep_their_median():
    wild = np.where(normal() > 3, np.inf, normal())
    fit = fit_of(OR=wild, root=np.where(wild < 0, np.nan, wild))
    assert list(fit.parameters) == ["OR"] and "Left out: root" in fit.text()
    summary = json.loads(fit.to_json())["results"][0]["parameters"]["OR"]
    assert (summary["mean"], summary["median"]) == (None, pytest.approx(np.median(wild)))
    with pytest.raises(NumericalError, match="Nothing monitored"):
        fit_of(root=np.full(SHAPE, np.nan))


def test_coda_and_csv_files_hold_every_draw_exactly(tmp_path):
    fit = fit_of(**{"b": normal(), "S[1,2]": np.where(normal(1) > 3, np.inf, normal(1))})
    index, *chains = fit.to_coda(tmp_path)
    assert (index.name, index.read_text("utf-8")) == (
        "CODAindex.txt",
        "b 1 1000\nS[1,2] 1001 2000\n",
    )
    for path, values in zip(chains, fit.draws.values, strict=True):
        iterations, numbers = np.loadtxt(path).T
        assert iterations.tolist() == [*range(105, 5105, 5)] * 2
        assert numbers.tolist() == values.T.ravel().tolist()
    fit.save_draws(tmp_path / "draws.csv")
    header, *rows = csv.reader((tmp_path / "draws.csv").read_text("utf-8").splitlines())
    assert header == [".chain", ".iteration", "b", "S[1,2]"]
    assert (np.array(rows, dtype=float)[:, 2:] == fit.draws.values.reshape(-1, 2)).all()


def test_counts_get_intervals_but_no_density():
    charts = {chart.name: chart for chart in fit_of(b=normal(), n=np.round(normal(1))).charts()}
    assert [panel.axis.label for panel in charts["posterior"].panels] == ["b"]
    assert [row.label for row in charts["intervals"].rows] == ["b", "n"]


def test_a_long_array_hides_no_scalar_and_has_an_axis_of_its_own():
    short = {f"p[{k + 1}]": normal(k)[:, :10] for k in range(510)}
    fit = fit_of(**short, b=normal()[:, :10] + 100)
    (table,) = fit.describe().tables
    assert [row[0] for row in table.rows] == [*list(short)[:499], "b"]
    charts = {chart.name: chart for chart in fit.charts()}
    assert charts["trace"].parameters[0] == charts["posterior"].panels[0].axis.label == "b"
    assert [row.label for row in charts["intervals"].rows] == list(short)[:60]


def test_priors_that_differ_between_loops_are_all_reported():
    text = """model {
      for (j in 1:2) { b[j] ~ dnorm(0, 1); s[j] ~ dexp(1) }
      for (j in 3:4) { b[j] ~ dnorm(0, 9); s[j] ~ dexp(1) } }"""
    assert priors(build_graph(text)) == {
        "b[j] (j in 1:2)": "dnorm(0, 1)",
        "b[j] (j in 3:4)": "dnorm(0, 9)",
        "s[j]": "dexp(1)",
    }


def test_a_report_holds_the_model_and_a_call_that_repeats_the_draws():
    text = (EXAMPLES / "exposure.bug").read_text("utf-8")
    names = {"lk": lk, "text": text, "data": EXAMPLES / "exposure.csv", "inits": None}
    model = lk.Model(text, names["data"], chains=2, adapt=200, seed=7)
    model.update(30)
    model.update(20)
    fit = model.sample(["OR"], 400, thin=2)
    assert "beta_0 ~ dnorm(0, 0.0001)" in fit.report()
    setup, _, last = fit.command.rpartition("\n")
    exec(setup, names)
    assert eval(last, names)["OR"].mean == fit["OR"].mean


def test_the_dic_says_that_it_leaves_out_censored_times():
    text = """model { for (i in 1:4) { late[i] ~ dinterval(t[i], 2); t[i] ~ dexp(rate) }
                      rate ~ dgamma(1, 1) }"""
    data = {"late": [0, 0, 0, 1], "t": [0.5, 1, 1.5, None]}
    fit = lk.Model(text, data, chains=2, adapt=100).sample("rate", 100, dic=True)
    assert fit.to_dict()["dic"]["censored_left_out"] == 1
    assert "leaves out 1 observation" in fit.text()


def run(*arguments):
    given = ["run", EXAMPLES / "exposure.bug", "--data", EXAMPLES / "exposure.csv", *arguments]
    return CliRunner().invoke(likelier, list(map(str, given)), catch_exceptions=False)


def test_the_command_recovers_the_exact_log_odds_ratio(tmp_path):
    result = run("--monitor", "OR,beta_1", "--thin", 2, "--coda", tmp_path / "x_", "--json")
    (entry,) = json.loads(result.stdout)["results"]
    found = entry["parameters"]["beta_1"]
    # Under priors this flat, each arm's risk is Beta(events, non-events).
    exact = special.digamma([47, 73, 58, 153]) @ [1, -1, -1, 1]
    assert found["ess_bulk"] > 2000
    assert abs(found["mean"] - exact) < 4 * found["mcse"]
    assert (tmp_path / "x_index.txt").read_text("utf-8") == "OR 1 5000\nbeta_1 5001 10000\n"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("--monitor", "or"), "Did you mean OR?"),
        (("--draws", 0), "--draws must be"),
        (("--draws", 10**10), "past the limit"),
        (("--coda", "no/such/folder/x"), "cannot write"),
    ],
)
def test_a_bad_option_stops_the_run_before_the_chains_start(arguments, said, monkeypatch):
    monkeypatch.setattr("likelier.analyses.jags.api.Model", None)
    result = run(*arguments)
    assert result.exit_code == 2 and said in result.stderr
