"""Numbers and tables as the terminal shows them."""

import math

import pytest

from likelier.results.numbers import (
    format_interval,
    format_log_probability,
    format_number,
    format_probability,
)
from likelier.results.sections import Table
from likelier.results.terminal import printable, table


@pytest.mark.parametrize(
    ("value", "unit", "width", "text"),
    [
        (0.04318, "difference", 0.125, "4.3"),
        (-1e-17, "difference", 0.4, "0.0"),
        (3e-5, "difference", 9e-5, "0.0030"),
        (0.8268, "risk", 0.08, "82.7%"),
        (0.99993, "risk", 0.03, "99.9930%"),
        (1.00006, "ratio", 2e-4, "1.00006"),
        (0.004424, "ratio", 0.76, "0.0044"),
        (9.997, "ratio", 8.7, "10.0"),
        (3259.6, "ratio", 3257, "3260"),
        (6.337e-7, "plain", 1.7e-6, "6.3e-7"),
        (633699.0, "plain", 1.7e6, "633699"),
    ],
)
def test_numbers_show_the_digits_that_matter(value, unit, width, text):
    assert format_number(value, unit, width) == text


@pytest.mark.parametrize(
    ("limits", "unit", "text"),
    [
        ((1.004, 2.5), "ratio", "1.004 to 2.50"),
        ((0.4, 0.9996), "ratio", "0.40 to 0.9996"),
        ((-0.0003, 0.055), "difference", "-0.03 to 5.5"),
        ((0.0, 1.0), "plain", "0.00 to 1.00"),
    ],
)
def test_a_limit_beside_no_effect_shows_its_side(limits, unit, text):
    assert format_interval(*limits, unit) == text


def test_a_probability_is_never_shown_as_certain():
    shown = [format_probability(p) for p in (0.912, 0.9996, 1 - 1e-9, 1.0, 0.0003, 2.8e-30)]
    assert shown == ["91.2%", "99.96%", ">99.999%", ">99.999%", "0.03%", "2.8e-30"]
    assert format_log_probability(-math.inf, resolution=1 / 4000) == "<0.05%"
    assert format_probability(math.nan) == "undefined"


def test_control_characters_never_reach_the_terminal():
    assert printable("a\x1b[2J\x9b\u202eb\nc") == "a[2Jb c"


@pytest.mark.parametrize("width", [45, 70, 200])
def test_a_wide_table_fits_and_loses_nothing(width):
    cells = [f"{n}.000 (1 to 9)" for n in range(3)]
    lines = table(Table(("", "a", "b", "c"), [("a rather long label for one row", *cells)]), width)
    assert max(map(len, lines)) <= width
    assert all(cell in "\n".join(lines) for cell in [*cells, "rather", "row"])
