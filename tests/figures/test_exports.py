import io
import shutil
import subprocess
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import likelier as lk
from likelier.core.joint import Joint
from likelier.results.exports import latex_table
from likelier.results.inference_data import to_arviz
from likelier.results.sections import Table


@pytest.fixture(scope="module")
def arviz():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        return pytest.importorskip("arviz")


def test_the_frame_and_the_csv_hold_the_numbers_of_the_json(tmp_path):
    fit = lk.compare((12, 40), (5, 35), table=tmp_path / "summary.csv")
    frame = fit.summary()
    for name, values in fit.to_dict()["parameters"].items():
        assert frame.loc[name].dropna().to_dict() == values
    read = pd.read_csv(tmp_path / "summary.csv", index_col=0)
    pd.testing.assert_frame_equal(read, frame)


def test_several_fits_are_indexed_by_outcome_and_a_failure_is_kept(examples):
    fits = lk.compare(examples / "cosgod3.csv")
    fits = lk.Fits([*fits, lk.Failure("Lost", lk.DataError("no patients"))])
    assert (
        fits.summary().loc[("Death", "risk_ratio"), "median"] == fits["Death"]["risk_ratio"].median
    )
    assert pd.read_csv(io.StringIO(fits.to_csv())).iloc[-1]["error"] == "no patients"
    assert "Lost (no patients)" in fits.to_markdown()


def test_latex_sets_notation_as_mathematics_and_leaves_words_alone():
    text = latex_table(Table(["τ", "ατ"], [["[a]-1", "-0.5 to -1e-3"]] * 50))
    assert r"$\tau$ & ατ \\" in text
    assert r"{[}a{]}-1 & $-$0.5 to $-$1e-3 \\" in text
    assert text.startswith(r"\begin{longtable}{lr}")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_latex_compiles_and_keeps_a_wide_table_on_the_page(examples, tmp_path):
    tables = lk.compare(examples / "cosgod3.csv").to_latex()
    tables += latex_table(Table(["", "Δ"], [["Interferon γ, " * 4, "-1 to ∞"]] * 50))
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx,longtable}"
    source = rf"{preamble}\begin{{document}}{tables}\end{{document}}"
    (tmp_path / "paper.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-draftmode", "-halt-on-error", "paper.tex"]
    assert b"Overfull" not in subprocess.check_output(command, cwd=tmp_path)


def test_arviz_summarises_an_integrated_posterior(arviz):
    fit = lk.compare((12, 40), (5, 35))
    summary = arviz.summary(fit.to_arviz(), round_to=6)
    for name in ("risk_treatment", "risk_difference"):
        row = summary.loc[name]
        assert abs(row["mean"] - fit[name].mean) < 4 * row["mcse_mean"]
        assert abs(row["sd"] - fit[name].sd) < 4 * row["mcse_sd"]
        assert row["r_hat"] < 1.01


def holding(joint):
    return SimpleNamespace(joint=joint, seed=1, method="")


def test_chains_keep_their_order_and_elements_gather_into_arrays(arviz):
    names = ["S[1,1]", "S[2,1]", "S[1,2]", "S[2,2]", "b[2]", "b[10]", "L[1,1]", "L[2,1]", "L[2,2]"]
    names += ["odds_ratio[C(race)[2]]", "odds_ratio[age]", "I(x/10)", "draw"]
    draws = dict(zip(names, np.random.default_rng(1).normal(size=(len(names), 2, 50)), strict=True))
    posterior = to_arviz(holding(Joint(draws))).posterior
    np.testing.assert_array_equal(posterior["S"].sel(S_dim_0=2, S_dim_1=1), draws["S[2,1]"])
    np.testing.assert_array_equal(posterior["b"].sel(b_dim_0=10), draws["b[10]"])
    np.testing.assert_array_equal(posterior["L[2,1]"], draws["L[2,1]"])
    assert posterior["odds_ratio_dim_0"].values.tolist() == ["C(race)[2]", "age"]
    assert sum(variable.size for variable in posterior.data_vars.values()) == 100 * len(names)


def test_weights_are_honoured_and_resampling_claims_no_more_than_they_are_worth(arviz):
    x = np.random.default_rng(2).normal(size=8000)
    weights = np.exp(x)  # tilts a standard normal to mean 1
    worth = weights.sum() ** 2 / (weights @ weights)
    draws = to_arviz(holding(Joint({"x": x}, weights))).posterior["x"].values
    assert worth - 5 < draws.size < worth + 1
    assert abs(draws.mean() - np.average(x, weights=weights)) < 4 / np.sqrt(worth)
