"""Figures as the options ask for them, from the analysis to the file."""

import gc
import io
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import docx
import numpy as np
import pandas as pd
import pytest
from figures.inspection import Html, faults, svg_texts, texts_of, wording
from figures.specimens import LONG, SCRIPTS, SPECIMENS
from PIL import Image

import likelier as lk
from likelier.core.errors import DataError, LimitError, OptionError
from likelier.results.adjustments import Adjuster, percentages
from likelier.results.charts import Appearance
from likelier.results.figure_options import renaming
from likelier.results.figures import draw
from likelier.results.figures.canvas import Figure, to_figure
from likelier.results.figures.drawing import compose_pages, compose_pieces, encode, printed_pages
from likelier.results.forest_numbers import forest_table
from likelier.results.outputs import figure_call
from likelier.results.renaming import Renamer

pytestmark = pytest.mark.filterwarnings("ignore:Glyph|Matplotlib currently|No installed font")

DOMAINS = ["Randomisation", "Deviations from the intended interventions", "Missing data"]
EVERYTHING = {
    "style": "revman",
    "show_columns": "published,dose",
    "risk_of_bias": DOMAINS,
    "label": {"treatment": "magnesium sulphate by infusion", "control": "安慰剂"},
}


def trials(count):
    rng = np.random.default_rng(count)
    n, names = rng.integers(40, 2000, count), [LONG, *SCRIPTS]
    return pd.DataFrame(
        {
            "study": [*names, *(f"Trial {i + 1}" for i in range(len(names), count))][:count],
            "events_treatment": rng.binomial(n, 0.08 * np.exp(rng.normal(0, 0.3, count))),
            "n_treatment": n,
            "events_control": rng.binomial(n, 0.11),
            "n_control": n,
            "published": rng.integers(1980, 2024, count),
            "dose": rng.choice(["5 mg", "10 mg", "20 mg twice daily"], count),
            "age": np.resize(["Adults", "Children under five years of age"], count),
            **{name: rng.choice(["low", "Some concerns", "High risk"], count) for name in DOMAINS},
        }
    )


@pytest.fixture(scope="module")
def reviews():
    return {k: lk.meta(trials(k), subgroup="age", event_is="bad") for k in (2, 30, 300)}


@pytest.fixture(scope="module")
def bcg(examples):
    return lk.meta(examples / "bcg-covariates.csv", event_is="bad")


@pytest.fixture(scope="module")
def births(examples):
    return lk.logistic("low ~ age + C(race) + smoke", examples / "birthwt.csv")


def chart_of(fit, name=None, **options):
    chart = next(each for each in fit.charts() if name in (None, each.name))
    return Adjuster(figure_call(options, plot="x.png"), fit.names()).figure(chart)


def column(chart, heading):
    table = forest_table(chart)
    return [row[table.columns.index(heading)] for row in table.rows]


def items(chart):
    return [row for row in chart.rows if row.kind == "item"]


@pytest.mark.parametrize("options", [{}, EVERYTHING], ids=["plain", "everything"])
@pytest.mark.parametrize("width", [84, 140, 180])
@pytest.mark.parametrize("count", [2, 30, 300])
def test_a_forest_of_any_width_has_every_study_and_no_collision(reviews, count, width, options):
    chart = chart_of(reviews[count], width=width, **options)
    pages = compose_pages(chart)
    assert all(page.width * 25.4 == pytest.approx(width) for page in pages)
    assert all(page.height * 25.4 <= 240 for page in pages)
    said = [words.text for page in pages for words in page.words]
    assert sum(text.startswith("Trial ") for text in said) == max(count - 1 - len(SCRIPTS), 0)
    assert "…" not in "".join(said)
    assert faults(to_figure(pages[0 if count < 300 else -1])) == []


@pytest.mark.parametrize("name", ["awkward densities", "panels", "trace", "coefficients"])
def test_other_figures_fit_a_column_and_a_half(name):
    figure = draw(
        replace(SPECIMENS[name](), look=Appearance(width=140 / 25.4, font="DejaVu Serif"))
    )
    assert figure.get_figwidth() == pytest.approx(140 / 25.4) and faults(figure) == []


def test_collisions_are_noticed():
    figure = draw(SPECIMENS["one study"]())
    figure.set_size_inches(2, 2)
    assert {"meets", "cut"} <= set(" ".join(faults(figure)).split())


def test_what_cannot_fit_is_told_the_width_that_it_needs():
    domains = {f"Domain {i}": "low" for i in range(12)}
    fit = lk.meta(trials(2).assign(**domains))
    with pytest.raises(LimitError) as error:
        fit.plot(width=84, risk_of_bias=list(domains))
    needed = int(re.search(r"width=(\d+)", str(error.value))[1])
    assert faults(fit.plot(width=needed, risk_of_bias=list(domains))) == []


def test_weights_are_inverse_variance_and_add_up(bcg, examples):
    data = pd.read_csv(examples / "bcg-covariates.csv")
    a, c = data.events_treatment, data.events_control
    variances = 1 / a + 1 / (data.n_treatment - a) + 1 / c + 1 / (data.n_control - c)
    weights = 1 / (variances + bcg["tau"].median ** 2)
    chart = chart_of(bcg, show_weights=True)
    *shown, total = (float(text[:-1]) for text in column(chart, "Weight") if text)
    np.testing.assert_allclose(shown, 100 * weights / weights.sum(), atol=0.1)
    assert sum(shown) == pytest.approx(100) and total == 100
    assert "1/(SE² + τ²)" in chart.footnote
    assert percentages([1, 1, 1], 1) == [33.4, 33.3, 33.3]


def test_the_subgroup_forest_leads_and_shrinks_each_study_within_its_subgroup(reviews):
    fit, data = reviews[30], trials(30)
    chart = chart_of(fit, show_weights=True)
    assert fit.main_charts()[0].name == "subgroups" and "Subtotal" in wording(fit.plot())
    assert "Subtotal" not in wording(fit.plot("forest"))
    alone = lk.meta(data[data.age == "Adults"]).charts()[0]
    for inside, own in zip(items(chart), items(alone), strict=False):
        assert (inside.label, inside.observed) == (own.label, own.observed)
        assert inside.estimate == pytest.approx(own.estimate, rel=1e-3)
    notes = [row.label for row in chart.rows if row.kind == "note"]
    assert notes[0] == alone.footnote
    (difference,) = (p for name, p in fit.parameters.items() if "subgroup_difference" in name)
    assert difference.text(0.95) in notes[-1]
    shares = zip(chart.rows, column(chart, "Weight"), strict=True)
    subtotals = [float(text[:-1]) for row, text in shares if row.kind == "subtotal"]
    assert sum(subtotals) == pytest.approx(100)


def test_either_estimate_can_be_shown_alone(bcg):
    both = items(chart_of(bcg))
    for shown, field in (("observed", "observed"), ("shrunken", "estimate")):
        rows = items(chart_of(bcg, show_estimates=shown))
        assert [(r.estimate, r.observed) for r in rows] == [(getattr(r, field), None) for r in both]


def test_rows_are_sorted_within_subgroups_and_keep_their_own_cells(reviews):
    data = trials(30)
    chart = chart_of(reviews[30], sort_by="Published", descending=True, show_columns="published")
    wanted = data.sort_values(["age", "published"], ascending=[True, False], kind="stable")
    assert [(r.label, r.cells[0]) for r in items(chart)] == list(
        zip(wanted.study, wanted.published.astype(str), strict=True)
    )
    doses = [r.cells[0] for r in items(chart_of(reviews[30], sort_by="dose", show_columns="dose"))]
    assert list(dict.fromkeys(doses)) == ["5 mg", "10 mg", "20 mg twice daily"]
    effects = [r.observed.centre for r in items(chart_of(reviews[30], "forest", sort_by="effect"))]
    assert effects == sorted(effects)


def test_further_columns_follow_their_studies_in_every_layout():
    arms = {"study": list("AABBCC"), "arm": ["drug", "placebo"] * 3, "n": [50, 51, 0, 0, 54, 55]}
    arms |= {"events": [5, 9, 0, 0, 3, 8], "dose": ["5", "0", "7", "0", "", "0"]}
    fit = pickle.loads(pickle.dumps(lk.meta(arms, control="placebo")))
    assert column(chart_of(fit, show_columns="dose"), "Dose")[:2] == ["5 / 0", "0"]
    patients = {"study": list("AB") * 20, "arm": ["drug"] * 20 + ["placebo"] * 20}
    patients |= {"died": [0, 0, 1, 0, 1] * 8, "site": ["Oslo", "Graz"] * 20, "age": range(40)}
    fit = lk.meta(patients, response="died", control="placebo")
    assert column(chart_of(fit, show_columns="site"), "Site")[:2] == ["Oslo", "Graz"]
    with pytest.raises(DataError, match="vary within a study"):
        fit.plot(show_columns="age")


def test_risk_of_bias_has_signs_and_a_legend_and_refuses_other_words():
    fit = lk.meta(trials(4).assign(bias=["Low risk of bias", "?", "-", None]))
    meant = ["Low risk", "Unclear risk", "High risk", ""]
    assert column(chart_of(fit, risk_of_bias="bias"), "bias")[:4] == meant
    said = [text.get_text() for text in texts_of(fit.plot(risk_of_bias="bias", greyscale=True))]
    assert [said.count(sign) for sign in "+?−"] == [2, 2, 2] and "Unclear risk" in said
    with pytest.raises(DataError, match=r"'dose' says '.*mg.*' for The Second"):
        fit.plot(risk_of_bias="dose")


def test_revman_has_events_and_totals_and_no_effect_in_the_middle(bcg):
    figure = bcg.plot(style="revman")
    said = [text.get_text() for text in texts_of(figure)]
    assert {"Events", "Total", "Weight", "13,598", "0.39 [0.12, 1.26]"} <= set(said)
    assert np.prod(figure.axes[0].get_xlim()) == pytest.approx(1)


def test_an_arm_is_renamed_everywhere_but_within_other_names():
    data = trials(2).assign(study=["Early treatment trial", "B"], outcome="Treatment failure")
    chart = chart_of(lk.meta(data, event_is="bad"), label=["treatment=rtPA", "control=usual care"])
    assert chart.sides == ("Favours rtPA", "Favours usual care")
    assert chart.columns == ("rtPA\nevents/n", "Usual care\nevents/n")
    assert (chart.title, chart.rows[0].label) == ("Treatment failure", "Early treatment trial")


def test_a_level_is_renamed_only_for_its_own_variable(births):
    labels = {"race = 1": "White", "race = 2": "Black", "3": "Other"}
    chart = chart_of(births, label=labels)
    assert [row.label for row in chart.rows] == ["age", "Black", "race: Other (against 1)", "smoke"]
    assert chart.footnote == "Reference: White."
    panels = chart_of(births, "risk", label=labels).panels
    assert [p.x.categories for p in panels[1:]] == [["White", "Black", "Other"], ["0", "1"]]
    with pytest.raises(OptionError, match="is a level of") as error:
        births.plot("risk", label="1=White")
    assert "race = 1=White" in error.value.candidates


@pytest.mark.parametrize(
    ("old", "shown"),
    [
        ("C(race)[2]", "race: 2 (against 1), where smoke = 0"),
        ("race: 2 (against 1)", "race: 2 (against 1), where smoke = 0"),
        ("I(lwt/10)", "lwt per 10"),
        ("lwt per 10", "lwt per 10"),
        ("cut(age)[>=30]", "age: >=30 (against <30)"),
        ("C(race)[3]:smoke", "race: 3 (against 1) × smoke (ratio of odds ratios)"),
    ],
)
def test_a_row_is_renamed_by_its_term_or_by_its_words(examples, old, shown):
    fit = lk.logistic("low ~ C(race)*smoke + I(lwt/10) + cut(age, c(30))", examples / "birthwt.csv")
    row = [row.label for row in chart_of(fit).rows].index(shown)
    renamed = chart_of(fit, label={old: "New"}).rows[row].label
    assert renamed in ("New", "New, where smoke = 0", "New (ratio of odds ratios)")


@pytest.mark.parametrize(
    ("given", "names"),
    [
        ("a = b", ("a", "b")),
        ("dose = 1=Low", ("dose = 1", "Low")),
        ("age>=65=Older", ("age>=65", "Older")),
        ("control=Placebo (n=20)", ("control", "Placebo (n=20)")),
    ],
)
def test_a_name_may_hold_an_equals_sign(given, names):
    assert renaming(given) == names


def test_a_range_is_in_the_axis_own_units_and_a_title_can_go(bcg):
    figure = bcg.plot(x_range="0.1,10", title="")
    assert figure.axes[0].get_xlim() == pytest.approx((0.1, 10))
    assert "each study" not in wording(figure)
    figure = lk.compare((252, 304), (238, 303)).plot(x_range=(-10, 20), title="Figure 2")
    risks, difference = (axes.get_xlim() for axes in figure.axes)
    assert difference == pytest.approx((-0.1, 0.2)) and risks[0] > 0.5
    assert "Figure 2" in wording(figure)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"label": "treatmnt=BCG"}, "Did you mean 'treatment'"),
        ({"label": ["control=A", "Control=B"]}, "two names"),
        ({"font": "No Such Font"}, "These are: .*DejaVu Sans"),
        ({"x_range": (0, 3)}, "above 0"),
        ({"x_range": (3, 1)}, "the lower first"),
        ({"y_range": (0, 3)}, "none is drawn"),
        ({"name": "funnel", "show_weights": True}, "none is drawn"),
        ({"name": "posterior", "style": "revman"}, "none is drawn"),
        ({"descending": True}, "only with `sort_by`"),
        ({"path": "f.pdf", "dpi": 600}, "sharp at any size"),
        ({"path": "f-page2.png"}, "later pages"),
        ({"page_height": 150}, "is saved"),
        ({"widht": 84}, "Did you mean `width`"),
    ],
)
def test_an_option_that_can_do_nothing_is_refused(bcg, tmp_path, monkeypatch, options, complaint):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(OptionError, match=complaint):
        bcg.plot(**options)
    assert not list(tmp_path.iterdir())


def test_a_cumulative_forest_keeps_its_order_and_a_common_effect_shrinks_nothing():
    fit = lk.meta(trials(3), model="common", cumulative=True)
    for options in ({"name": "cumulative", "sort_by": "effect"}, {"show_estimates": "shrunken"}):
        with pytest.raises(OptionError, match="none is drawn"):
            fit.plot(**options)


def test_a_tiff_has_the_size_resolution_and_compression_that_journals_ask(bcg, tmp_path):
    bcg.plot("funnel", tmp_path / "f.tif", width=84, dpi=600, greyscale=True)
    with Image.open(tmp_path / "f.tif") as image:
        assert (image.mode, image.width) == ("L", int(84 / 25.4 * 600))
        assert (image.info["compression"], image.info["dpi"]) == ("tiff_lzw", (600, 600))


def test_greyscale_leaves_no_colour(reviews):
    def is_grey(**options):
        svg = encode(reviews[2].plot(**EVERYTHING, **options), "svg").decode()
        return all(r == g == b for r, g, b in re.findall(r": #(\w\w)(\w\w)(\w\w)\b", svg))

    assert is_grey(greyscale=True) and not is_grey()


def test_an_eps_needs_no_transparency(bcg, tmp_path, caplog):
    figure = bcg.plot("posterior", tmp_path / "f.eps")
    assert {patch.get_facecolor()[3] for patch in figure.axes[0].patches} <= {0, 1}
    assert not caplog.records


def test_each_thread_keeps_its_own_font(bcg):
    def drawn(font):
        return encode(bcg.plot("funnel", font=font), "svg")

    fonts = ["DejaVu Serif", None, "dejavu sans mono"]
    alone = list(map(drawn, fonts))
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(drawn, fonts)) == alone
    assert [b"DejaVu Serif" in svg for svg in alone] == [True, False, False]


def test_pages_are_files_and_none_outlives_its_figure(bcg, tmp_path):
    (tmp_path / "f-2.svg").write_text("another figure")
    bcg.plot(path=tmp_path / "f.svg", page_height=100)
    first, second = (svg_texts((tmp_path / n).read_bytes()) for n in ("f.svg", "f-page2.svg"))
    assert {"Aronson 1948", "Page 1 of 2"} <= set(first) and "Overall" in second
    bcg.plot(path=tmp_path / "f.svg")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["f-2.svg", "f.svg"]
    bcg.plot(path=tmp_path / "f.pdf", page_height=100)
    assert b"/Count 2" in (tmp_path / "f.pdf").read_bytes()


def test_a_page_that_cannot_be_written_stops_them_all(bcg, tmp_path):
    (tmp_path / "f-page2.svg").mkdir()
    with pytest.raises(OptionError, match="f-page2"):
        bcg.plot(path=tmp_path / "f.svg", page_height=100)
    with pytest.raises(OptionError, match="f-page2"):
        lk.meta("no such file, for it is never read", plot=tmp_path / "f.svg")
    assert [path.name for path in tmp_path.iterdir()] == ["f-page2.svg"]


def test_an_option_may_serve_the_report_though_not_the_plot(tmp_path):
    options = {"show_weights": True, "label": "treatment=BCG", "title": "Alone", "event_is": "bad"}
    files = {"plot": tmp_path / "f.svg", "figure": "funnel", "report": tmp_path / "r.html"}
    fit = lk.meta(trials(3), **options, **files)
    page = Html((tmp_path / "r.html").read_text("utf-8"))
    assert {"Weight", "BCG"} <= set(page.figure_words) and "Alone" not in page.text
    assert "Alone" in svg_texts((tmp_path / "f.svg").read_bytes())
    assert "label" not in fit.command
    with pytest.raises(OptionError, match="only with `plot`"):
        fit.report(title="Alone")


def test_an_analysis_file_shapes_the_figures_of_its_report(tmp_path):
    path = tmp_path / "a.toml"
    text = 'format = 1\nreport = "a.docx"\n[shared]\ngreyscale = true\ndpi = 100\n[[analysis]]\n'
    text += 'command = "compare"\ndata = "5/20"\ncontrol_counts = "9/20"\nplot = "a.svg"\n'
    path.write_text(text)
    assert not lk.batch(path).failures
    parts = docx.Document(tmp_path / "a.docx").part.package.image_parts
    images = [Image.open(io.BytesIO(part.blob)) for part in parts]
    assert {(image.mode, round(image.info["dpi"][0])) for image in images} == {("L", 100)}
    path.write_text(text + 'label = "contrl=placebo"\n')
    assert "contrl" in lk.batch(path).failures[0].error.message


def test_word_gets_figures_that_fit_its_page_and_none_lingers(reviews):
    trace = SPECIMENS["trace"]()
    tall = replace(trace, parameters=list("abcdefghijkl"), draws=list(trace.draws) * 3)
    for chart in (chart_of(reviews[30], **EVERYTHING), tall):
        sheets = compose_pieces(chart, 6.5)
        assert len(sheets) > 1 and all(s.width <= 6.5 and s.height <= 8.4 for s in sheets)

    def figures():
        return sum(type(each) is Figure for each in gc.get_objects())

    chart = chart_of(reviews[2], dpi=72)
    gc.collect()
    before = figures()
    assert list(printed_pages(chart, 6.5)) and figures() == before


def test_a_renamed_node_stays_on_its_paths():
    chart = lk.graph("Z->X; Z->Y; X->Y", adjust=("X", "Y"), unobserved="Z").chart_named(None)
    renamed = Renamer(["X=Smoking"], ()).chart(chart)
    assert renamed.causal_edges == [("Smoking", "Y")]
    assert renamed.biasing_edges
    assert set(renamed.biasing_edges) <= set(renamed.edges)
