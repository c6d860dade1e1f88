"""A report as Chromium shows it. Skipped where there is no Chromium."""

import json
import re
import subprocess
import sys

import pytest

ROWS = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
OVERFLOWING = """[...document.querySelectorAll('html, .scroll, pre')]
    .filter(box => box.scrollWidth > box.clientWidth + 1).map(box => box.innerText.slice(0, 60))"""
IMAGES = """[...document.images].filter(image => image.checkVisibility())
    .map(image => image.naturalWidth && image.clientWidth / image.getAttribute('width'))"""


@pytest.fixture(scope="module")
def review(examples, tmp_path_factory):
    """The JSON and the report of one run of the command."""
    path = tmp_path_factory.mktemp("report") / "bcg.html"
    command = [sys.executable, "-c", "from likelier.interfaces.cli.main import main; main()"]
    command += ["meta", examples / "bcg.csv", "--json", "--report", path]
    (result,) = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)[
        "results"
    ]
    return result, path


def opened(browser, path, width=1100):
    """The page, and everything that it asked for or complained of while loading."""
    page, events = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: events.append(request.url))
    for event in ("console", "dialog", "pageerror"):
        page.on(event, events.append)
    page.goto(path.as_uri())
    return page, events


def assert_rounded_from(text, values):
    shown = re.findall(r"-?\d+\.?\d*", text.replace("−", "-"))
    for number, value in zip(shown, values, strict=True):
        assert abs(float(number) - value) <= 0.5001 * 10 ** -len(number.partition(".")[2])


def test_the_numbers_on_the_page_are_those_of_the_json(browser, review):
    result, path = review
    page, _ = opened(browser, path)
    rows = page.locator("table").first.locator("tbody tr").evaluate_all(ROWS)
    assert len(rows) >= 5
    for name, start, unit in [
        ("odds_ratio", "Odds ratio", 1),
        ("tau", "Heterogeneity", 1),
        ("risk_difference", "Risk difference", 100),
    ]:
        cells = next(cells for label, *cells in rows if label.startswith(start))
        values = [
            unit * result["parameters"][name][k] for k in ("median", "lower", "upper", "mean")
        ]
        assert_rounded_from(" ".join(cells[:3]), values)
    assert rows[0][1] in page.locator(".answer").inner_text()


def test_the_page_requests_nothing_and_runs_nothing(browser, review, awkward_page, tmp_path):
    awkward = tmp_path / "labels.html"
    awkward.write_text(awkward_page, encoding="utf-8")
    for path in (review[1], awkward):
        assert opened(browser, path)[1] == [path.as_uri()]


@pytest.mark.parametrize(("width", "media"), [(1100, "screen"), (360, "screen"), (680, "print")])
def test_nothing_runs_off_the_side_and_every_figure_is_legible(browser, review, width, media):
    page, _ = opened(browser, review[1], width)
    page.emulate_media(media=media)
    assert page.evaluate(OVERFLOWING) == []
    scales = page.evaluate(IMAGES)
    assert len(scales) == page.locator("figure").count() >= 3
    assert min(scales) > 0.75
