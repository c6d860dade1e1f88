"""Word and Excel files hold what the HTML report and the printed tables do, and only as text."""

import html
import io
import re
from pathlib import Path

import docx
import openpyxl
import pytest
from PIL import Image

import likelier as lk
from likelier.results.report.contents import Article, Page, Part
from likelier.results.report.methods import Methods, methods_paragraphs
from likelier.results.report.word import word_report

EXAMPLES = Path(__file__).parents[2] / "examples"
LABELS = ["=1+1", '<w:t>&"', "死亡", "Dose 1e-3", "bell\x07"]


@pytest.fixture(scope="module")
def fit():
    return lk.meta(EXAMPLES / "lidocaine.csv", event_is="bad", threshold="or:0.8")


@pytest.fixture(scope="module")
def document(fit, tmp_path_factory):
    fit.report(path := tmp_path_factory.mktemp("word") / "report.docx")
    return docx.Document(path)


@pytest.fixture(scope="module")
def awkward():
    arms = {"n_treatment": [40] * 5, "events_control": [12] * 5, "n_control": [1500] * 5}
    return lk.compare({"outcome": LABELS, "events_treatment": [1, 2, 3, 4, 5], **arms})


def plain(text):
    """As the terminal has what Word sets in type."""
    return text.replace("\N{NO-BREAK SPACE}", " ").replace(" × 10", "e").replace("−", "-")


def cells(table):
    return [[plain(cell.text) for cell in row.cells] for row in table.rows]


def test_word_says_all_that_the_html_says(fit, document):
    page = fit.report()
    said = re.findall(r'<p(?: class="(?:answer|read|methods)")?>([^<]+)</p>', page)
    text = " ".join(paragraph.text for paragraph in document.paragraphs)
    assert len(said) > 5
    assert [line for line in map(html.unescape, said) if plain(line) not in plain(text)] == []
    assert len(document.inline_shapes) == page.count("<figure")


def test_word_tables_are_real_and_captioned(fit, document):
    assert cells(document.tables[0])[1:] == [list(row) for row in fit.tables()[0].rows]
    captions = [p.text for p in document.paragraphs if p.style.name == "Caption"]
    for kind, count in (("Table", len(document.tables)), ("Figure", len(document.inline_shapes))):
        numbers = [int(m[1]) for c in captions if (m := re.match(rf"{kind} (\d+)\. \S", c))]
        assert numbers == list(range(1, count + 1))


def test_figures_in_word_are_at_print_resolution_and_fit_the_page(document):
    section = document.sections[0]
    for shape in document.inline_shapes:
        link = shape._inline.graphic.graphicData.pic.blipFill.blip.embed
        image = Image.open(io.BytesIO(document.part.related_parts[link].blob))
        assert image.width / shape.width.inches >= 299
        assert shape.width <= section.page_width - section.left_margin - section.right_margin + 999


def test_no_flag_is_named_in_a_report_but_in_its_command(document):
    prose = [p.text for p in document.paragraphs if p.style.name != "Code"]
    assert [text for text in prose if re.search(r"--[a-z]|[\ufdd0\ufdd1]", text)] == []


def test_labels_stay_text_in_word(awkward, tmp_path):
    awkward.to_word(tmp_path / "t.docx")
    labels = [row.cells[0].text for row in docx.Document(tmp_path / "t.docx").tables[0].rows[1:]]
    assert labels == [*LABELS[:-1], "bell"]


def test_labels_stay_text_in_excel(awkward, tmp_path):
    awkward.to_excel(tmp_path / "t.xlsx")
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert [row[0].value for row in book["Table 1"].iter_rows(3, 7)] == [*LABELS[:-1], "bell"]
    assert {cell.data_type for sheet in book for row in sheet for cell in row} == {"s", "n"}


def test_excel_has_numbers_as_printed_and_unrounded(fit, tmp_path):
    fit.to_excel(tmp_path / "t.xlsx")
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    median, printed = book["Table 1"]["B3"], fit.tables()[0].rows[0][1]
    assert (median.value, median.number_format) == (float(printed), re.sub(r"\d", "0", printed))
    names, *rows = book["Unrounded"].values
    found = {row[0]: row[names.index("median")] for row in rows}
    assert found["tau"] == pytest.approx(fit["tau"].median, rel=1e-14)


def test_what_several_analyses_share_is_said_once():
    ways = [Methods(name, f"Binomial. Model {name}.", "Exact.", "Seed 1.") for name in "ABC"]
    assert methods_paragraphs(ways) == [
        ("All analyses", "Binomial. Exact. Seed 1."),
        *((name, f"Model {name}.") for name in "ABC"),
    ]


def test_a_plan_states_its_design_once(tmp_path):
    plan = lk.plan(risk_control=0.3, risk_treatment=0.2, patients=200, event_is="bad")
    plan.report(tmp_path / "p.docx")
    text = " ".join(each.text for each in docx.Document(tmp_path / "p.docx").paragraphs)
    assert text.count("Design: ") == 1


def test_every_paragraph_has_true_minus_signs():
    page = Page(Article(title="", parts=[Part("Trend", ["It is -2 (-3 to -1) in 2001-2."])]))
    last = docx.Document(io.BytesIO(word_report(page))).paragraphs[-1]
    assert last.text == "It is −2 (−3 to −1) in 2001-2."


def test_a_report_is_not_saved_under_the_name_of_another_format(fit, tmp_path):
    with pytest.raises(lk.OptionError, match="must end in"):
        fit.report(tmp_path / "report.pdf")


def test_rounded_cells_are_never_called_unrounded(tmp_path):
    lk.plan(risk_control=0.3, risk_treatment=0.2, patients=20, table=tmp_path / "plan.xlsx")
    assert openpyxl.load_workbook(tmp_path / "plan.xlsx").sheetnames == ["Table 1", "Table 2"]
