import io
import pickle
import warnings
from dataclasses import replace
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from figures import specimens
from figures.inspection import faults, svg_texts, texts_of
from figures.specimens import SPECIMENS
from scipy import stats

from likelier.core.errors import LimitError, OptionError
from likelier.core.marginals import LogitBeta, NormalMarginal
from likelier.core.priors import Normal
from likelier.core.transforms import EXP, EXPIT
from likelier.results.charts import (
    Area,
    Axis,
    Densities,
    DensityPanel,
    ForestRow,
    Interval,
    Node,
    Plate,
)
from likelier.results.curves import chain_charts, density_of, prior_over
from likelier.results.figures import draw, save
from likelier.results.figures.canvas import to_figure
from likelier.results.figures.drawing import compose, compose_pieces, encode
from likelier.results.figures.graph_layout import lay_out
from likelier.results.figures.shapes import Marks
from likelier.results.forest_numbers import interval_texts
from likelier.results.scales import Scale, density_peak, density_scale, forest_scale, placed_density

pytestmark = pytest.mark.filterwarnings(
    "ignore:Glyph|Matplotlib currently", "error::matplotlib.MatplotlibDeprecationWarning"
)


def words(figure):
    return [text.get_text() for text in texts_of(figure)]


@pytest.mark.parametrize("narrow", [False, True])
@pytest.mark.parametrize("name", SPECIMENS)
def test_no_text_overlaps_or_is_cut_off(name, narrow):
    assert faults(draw(SPECIMENS[name](), narrow=narrow)) == []


@pytest.mark.parametrize("name", ["densities", "panels"])
def test_for_a_report_each_plot_is_a_tile_level_with_its_neighbour(name):
    chart = SPECIMENS[name]()
    tiles = compose_pieces(chart)
    assert [len(tile.plots) for tile in tiles] == [1] * len(chart.panels)
    assert tiles[0].plots[0].top == tiles[1].plots[0].top
    assert [fault for tile in tiles for fault in faults(to_figure(tile))] == []


def test_a_long_forest_is_paged_with_every_study_once_on_one_axis():
    chart = specimens.studies(150)
    pages = compose_pieces(chart)
    labels = [row.label for row in chart.rows]
    assert [w.text for page in pages for w in page.words if w.text in labels] == labels
    assert len({page.plots[0].x.scale for page in pages}) == 1
    assert all(page.height < 9.5 for page in pages)
    assert faults(to_figure(pages[-1])) == []


def test_each_square_sits_at_its_estimate_level_with_its_label():
    chart = specimens.studies(13)
    figure = draw(chart)
    axes = figure.axes[0]
    squares = axes.collections[-1].get_offsets()
    assert axes.get_xscale() == "log"
    assert squares[:, 0].tolist() == [row.estimate.centre for row in chart.rows[:13]]
    heights = {t.get_text(): t.get_transform().transform(t.get_position())[1] for t in figure.texts}
    for row, (_, y) in zip(chart.rows, axes.transData.transform(squares), strict=False):
        assert abs(heights[row.label] - y) < 0.05 * figure.dpi


def test_an_interval_that_leaves_the_axis_ends_in_an_arrow_and_is_printed_whole():
    chart = specimens.studies(2)
    rows = [replace(chart.rows[0], observed=Interval(np.inf, 0.2, np.inf)), *chart.rows[1:]]
    sheet = compose(replace(chart, rows=rows))
    (plot,) = sheet.plots
    (arrow,) = (s for s in plot.shapes if isinstance(s, Marks) and s.marker.shape == ">")
    assert arrow.x.tolist() == [plot.x.scale.limits[1]]
    assert any(w.text.startswith("∞ (0.2") and w.text.endswith(" to ∞)") for w in sheet.words)


def test_the_axis_holds_the_null_and_the_whole_prediction_interval():
    chart = specimens.studies(2)
    rows = [*chart.rows[:-1], replace(chart.rows[-1], estimate=Interval(0.1, 1e-4, 0.5))]
    low, high = forest_scale(replace(chart, rows=rows)).limits
    assert low < 1e-4 and high > 1


@pytest.mark.parametrize("log", [False, True])
def test_the_shaded_share_of_the_picture_is_the_probability(log):
    ratio = NormalMarginal(0.3, 0.35).transform(EXP)
    panel = DensityPanel(Axis("", log=log), [density_of(ratio, log=log)], [Area(1, np.inf, "P")], 1)
    axes = draw(Densities(name="", title="", panels=[panel])).axes[0]
    curve, area = (
        axes.transData.transform(points) - axes.bbox.p0
        for points in (axes.lines[-1].get_xydata(), axes.patches[0].get_xy())
    )
    shaded = abs(np.trapezoid(area[:, 1], area[:, 0])) / np.trapezoid(curve[:, 1], curve[:, 0])
    assert shaded == pytest.approx(stats.norm.cdf(0.3 / 0.35), abs=0.003)


def test_a_prior_on_the_logarithm_is_drawn_as_itself_on_a_log_axis():
    posterior = density_of(NormalMarginal(0.3, 0.35).transform(EXP), log=True)
    x, height = placed_density(Axis("", log=True), prior_over(Normal(0, 2), posterior, log=True))
    np.testing.assert_allclose(height, stats.norm(0, 2 / np.log(10)).pdf(x))


def test_a_pole_does_not_flatten_the_rest_of_its_density():
    curve, exact = density_of(LogitBeta(0.5, 40).transform(EXPIT)), stats.beta(0.5, 40)
    scale = density_scale(DensityPanel(Axis(""), [curve]))
    assert exact.ppf(0.99) < scale.high < exact.ppf(0.99999)
    assert density_peak(scale, curve) < 10 * exact.pdf(exact.median())


def test_tick_labels_tell_the_truth_on_any_scale():
    rng = np.random.default_rng(1)
    for _ in range(300):
        log, percent = rng.random(2) < 0.5
        centre = rng.normal(0, 3) if log else rng.normal() * 10 ** rng.uniform(-7, 7)
        half = 10 ** rng.uniform(-3, 1.5) * (1 if log else abs(centre))
        scale = Scale(Axis("", log=log, percent=percent), centre - half, centre + half)
        ticks = scale.ticks(lambda _: 0.1)
        assert len(ticks) >= 2
        for value, label in ticks:
            read = float(label.replace("−", "-").replace(",", "")) / (100 if percent else 1)
            assert read == pytest.approx(value, rel=1e-8, abs=0)


def test_a_thinned_trace_keeps_a_single_spike():
    draws = np.random.default_rng(2).normal(size=(1, 1, 100_000))
    draws[0, 0, 54_321] = 9
    line = draw(chain_charts(["x"], draws, start=101, thin=2)[0]).axes[0].lines[0]
    assert len(line.get_xdata()) < 2000
    assert line.get_xydata()[line.get_ydata().argmax()].tolist() == [101 + 2 * 54_321, 9]


def test_of_many_parameters_the_worst_are_drawn_and_the_figure_says_so():
    draws = np.random.default_rng(3).normal(size=(20, 2, 200))
    draws[17] = draws[17].cumsum(axis=1)
    draws[18, 0, 5], draws[0] = np.nan, 1
    shown = compose(chain_charts([f"b[{i}]" for i in range(20)], draws)[2]).wording()
    assert "b[17]" in shown and "b[18]" in shown and "b[0]" not in shown
    assert "12 of 20 parameters" in shown


@pytest.mark.parametrize("draws", [[[1.0]], [[np.nan] * 5], [[1, np.inf, 2, 3, 1e300]]])
def test_degenerate_chains_can_still_be_looked_at(draws):
    for chart in chain_charts(["x"], np.array([draws], dtype=float)):
        assert faults(draw(chart)) == []


@pytest.mark.parametrize("seed", range(5))
def test_a_plate_holds_its_own_nodes_and_no_others(seed):
    rng = np.random.default_rng(seed)
    names = list("abcdefghij")
    sizes = {name: (rng.uniform(0.3, 1), 0.3) for name in names}
    edges = [(a, b) for a, b in combinations(names, 2) if rng.random() < 0.2]
    plates = [Plate(label, [n for n in names if rng.random() < 0.4]) for label in "IJK"]
    places = lay_out(sizes, edges, plates, {})
    for plate in plates:
        boxes = [box for label, _, *box in places.plates if label == plate.label]
        inside = [
            name
            for name, (x, y) in places.centres.items()
            if any(left < x < right and top < y < bottom for left, top, right, bottom in boxes)
        ]
        assert inside == plate.nodes
    assert all(places.centres[a][1] < places.centres[b][1] for a, b in edges)
    for a, b in combinations(names, 2):
        gap = np.abs(np.subtract(places.centres[a], places.centres[b]))
        assert np.any(gap > np.add(sizes[a], sizes[b]) / 2)


def test_a_graph_with_a_cycle_is_drawn_and_a_huge_one_refused():
    chart = replace(specimens.graph(), plates=())
    cycle = replace(chart, nodes=[Node(n) for n in "abc"], edges=["ab", "bc", "ca"])
    assert set("abc") <= set(words(draw(cycle)))
    with pytest.raises(LimitError, match="DOT"):
        draw(replace(chart, nodes=[Node(str(i)) for i in range(1000)]))


@pytest.mark.parametrize(
    ("kind", "start"),
    [("svg", b"<?xml"), ("pdf", b"%PDF"), ("PNG", b"\x89PNG"), ("tiff", b"II*"), ("eps", b"%!PS")],
)
def test_files_are_of_their_kind_and_the_same_every_time(tmp_path, kind, start):
    for name in "ab":
        save(specimens.studies(1), tmp_path / f"{name}.{kind}")
    first, second = (path.read_bytes() for path in tmp_path.iterdir())
    assert first.startswith(start) and first == second


def test_an_unknown_kind_of_file_is_refused(tmp_path):
    with pytest.raises(OptionError, match=r"\.svg"):
        save(specimens.studies(1), tmp_path / "forest.gif")
    assert not list(tmp_path.iterdir())


def test_the_users_matplotlib_settings_are_neither_used_nor_changed():
    plain = encode(draw(specimens.densities()), "svg")
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "axes.grid": True}):
        before = dict(matplotlib.rcParams)
        assert encode(draw(specimens.densities()), "svg") == plain
        assert dict(matplotlib.rcParams) == before


def test_a_figure_pickles_and_saves_without_type_3_fonts():
    file = io.BytesIO()
    pickle.loads(pickle.dumps(draw(specimens.studies(1)))).savefig(file, format="pdf")
    assert b"/Type3" not in file.getvalue() and b"/FontFile2" in file.getvalue()


def test_letters_without_a_font_stay_text_in_svg_and_draw_one_warning_in_png():
    label = "Trial \U0003fff0"
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure = draw(specimens.forest([label]))
        assert label in svg_texts(encode(figure, "svg"))
        encode(figure, "png")
    assert [str(w.message)[:17] for w in caught] == ["No installed font"]


@pytest.mark.parametrize(
    ("interval", "text"),
    [
        ((0.4712, 0.3249, 0.6851), "0.47 (0.32 to 0.69)"),
        ((0.62, 0.391, 0.9962), "0.62 (0.39 to 0.996)"),
        ((0.62, 0.391, 0.99996), "0.62 (0.39 to 0.99996)"),
        ((0.04, 0.00123, 412.3), "0.04 (0.001 to 412)"),
        ((1.00021, 1.00012, 1.00031), "1.00021 (1.00012 to 1.00031)"),
    ],
)
def test_ratios_have_two_decimals_unless_that_would_mislead(interval, text):
    chart = replace(specimens.studies(1), rows=[ForestRow("", Interval(*interval))])
    assert interval_texts(chart)[0] == [text]


def test_a_forest_prints_no_negative_zero_and_no_empty_digits():
    intervals = [(-0.0001, -0.03, 0.03), (0.1, 0.07, 0.13), (57.7961, 20.2171, 144.0281)]
    rows = [ForestRow("", Interval(*interval)) for interval in intervals]
    chart = replace(specimens.studies(1), rows=rows, axis=Axis(""), null=0)
    assert interval_texts(chart)[0][::2] == ["0.000 (−0.030 to 0.030)", "57.8 (20.2 to 144.0)"]


def test_a_character_that_xml_forbids_does_not_spoil_an_svg():
    assert "ab" in svg_texts(encode(draw(specimens.forest(["a\uffffb"])), "svg"))


def test_each_chains_density_follows_its_own_draws():
    draws = np.random.default_rng(4).normal([[0], [1]], size=(2, 20_000))
    density = compose(chain_charts(["x"], draws[None])[0]).plots[1]
    for mean, (x, y, _) in enumerate(density.shapes):
        np.testing.assert_allclose(y / (x[1] - x[0]), stats.norm(mean).pdf(x), atol=0.025)
