import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from figures.inspection import Html, wording

import likelier as lk
from likelier.core.notes import Note
from likelier.results.sections import Section


def test_the_methods_cover_what_reviewers_ask_for():
    fit = lk.compare(
        (12, 40),
        (5, 35),
        event_is="bad",
        prior_risk="beta(2, 3)",
        level=0.9,
        loss=(4, 1),
        test=True,
    )
    text = Html(fit.report()).text
    methods = text[text.rindex("Methods") :]
    for asked in (
        "binomial",
        "beta(2, 3)",
        "median and equal-tailed 90% credible interval",
        "undesirable",
        "loss 4",
        "sceptical",
        "their standard deviation",
        "numerical integration",
        f"likelier {lk.__version__}",
        "lk.compare((12, 40), (5, 35)",
    ):
        assert asked in methods


def test_the_recorded_call_is_python_that_runs():
    fit = lk.compare(tuple(np.array([12, 40])), (5, 35), level=np.float64(0.9))
    assert fit.command == "lk.compare((12, 40), (5, 35), level=0.9)"


def test_a_warning_comes_before_the_answer_and_travels_with_the_table():
    fit = lk.compare((12, 40), (5, 35))
    fit.remarks.append(Note("unsound", "Do not trust these numbers.", urgent=True))
    text = Html(fit._repr_html_()).text
    assert text.index("Do not trust") < text.index(fit.describe().answer)
    assert "Do not trust" in fit.to_markdown() and "Do not trust" in fit.to_latex()


def test_a_sampled_fit_reports_its_seed_and_diagnostics_and_no_patient(examples):
    patients = pd.read_csv(examples / "birthwt.csv")
    patients["name"] = [f"Patient {i}" for i in range(len(patients))]
    fit = lk.logistic("low ~ smoke", patients, seed=77)
    page = Html(fit.report())
    assert "seed 77" in page.text
    assert f"{fit['smoke'].diagnostics['ess_bulk']:,.0f}" in page.text
    assert not re.search(r"Patient \d", " ".join([page.text, *page.figure_words]))


def test_many_outcomes_give_one_report_with_the_overview_and_failures_first(examples):
    table = pd.read_csv(examples / "cosgod3.csv").head(2)
    fits = lk.compare(table)
    fits = lk.Fits([*fits, lk.Failure("Sepsis", lk.DataError("9 events in 8 patients"))])
    text = Html(fits.report()).text
    order = ["Overview of 3 outcomes", "9 events in 8", *(f.describe().answer for f in fits.fits)]
    assert sorted(order, key=text.index) == order
    assert text.count("Two arms compared") == 1
    assert text.count("We used likelier") <= 2


def test_a_figure_is_chosen_by_name(examples):
    fits = lk.meta(examples / "lidocaine.csv", all_models=True)
    assert "Standard error" in wording(fits.plot("random/funnel"))
    with pytest.raises(lk.OptionError, match=r"forest.*funnel"):
        fits["random"].plot("funel")
    with pytest.raises(lk.OptionError, match=r"path='forest\.pdf'"):
        fits["random"].plot("forest.pdf")


def test_matplotlib_is_imported_only_to_draw_and_pyplot_never(examples, tmp_path):
    script = f"""
import sys
from likelier.interfaces.cli.main import main

def run(*arguments):
    sys.argv[1:] = arguments
    try:
        main()
    except SystemExit as stop:
        assert not stop.code

run("compare", "1/9", "2/9", "--sensitivity", "--table", "table.csv")
run("meta", {str(examples / "lidocaine.csv")!r}, "--table", "table.md")
assert "matplotlib" not in sys.modules
run("compare", "1/9", "2/9", "--plot", "figure.svg")
assert "matplotlib" in sys.modules and "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert len(list(tmp_path.iterdir())) == 3


def test_text_of_several_lines_keeps_its_layout_and_stays_text():
    fit = lk.compare((12, 40), (5, 35))
    fit.add(Section(title="Model", content=["model {\n  p <- ilogit(b)\n}"]))
    assert "<pre><code>model {\n  p &lt;- ilogit(b)\n}\n</code></pre>" in fit._repr_html_()
