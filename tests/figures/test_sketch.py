from dataclasses import replace

import pytest
from figures import specimens
from figures.specimens import SPECIMENS
from rich.cells import cell_len

from likelier.results.charts import ForestRow, Interval
from likelier.results.sketch import sketch


@pytest.mark.parametrize("width", [36, 60, 200])
@pytest.mark.parametrize("name", ["one study", "labels", "coefficients", "awkward densities"])
def test_a_sketch_fits_its_width_and_holds_no_control_characters(name, width):
    lines = sketch(SPECIMENS[name](), width)
    assert 0 < max(map(cell_len, lines)) <= width
    assert all(line.isprintable() for line in lines)


def test_the_null_stays_in_one_column_beside_wide_letters():
    chart = SPECIMENS["labels"]()
    lines = sketch(chart)[: len(chart.rows)]
    marks = [(line, line.find(mark)) for line in lines for mark in "│┼┿╪" if mark in line]
    assert len(marks) > 10
    assert len({cell_len(line[:at]) for line, at in marks}) == 1


def test_only_an_interval_that_holds_the_null_crosses_it():
    rows = [ForestRow("", Interval(0.3, 0.1, upper)) for upper in (0.999, 1.001, 9)]
    short, across, *_ = sketch(replace(specimens.studies(1), rows=rows))
    assert "│" in short and "┼" not in short
    assert "┼" in across


def test_a_density_peaks_over_its_mode():
    top, _, _, _, numbers, *rest = sketch(specimens.densities())
    zero, five = numbers.index(" 0 ") + 1, numbers.index(" 5 ") + 1
    peak = (top.index("█") + top.rindex("█")) / 2
    assert 5 * (peak - zero) / (five - zero) == pytest.approx(4.3, abs=0.5)
    assert rest[-1].strip() == "P(difference > 0) = 91%"


def test_a_long_forest_keeps_its_summaries_and_says_what_it_left_out():
    lines = sketch(specimens.studies(150))
    assert lines[0].startswith("Overall")
    assert "150 rows" in lines[-1]
