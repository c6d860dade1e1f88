"""Each analysis from its example to a download, beside the command that the page shows."""

import shlex
import shutil
import zipfile

import docx
import openpyxl
import pytest
from app_driver import EXAMPLES
from click.testing import CliRunner

from likelier.analyses.registry import analyses
from likelier.interfaces.app.catalogue import catalogue, offered
from likelier.interfaces.cli.main import likelier

FORMS = {each["command"]: each for each in catalogue()["analyses"]}
WITH_OWN_TESTS = {"graph", "script", "decide", "analyses", "batch"}


def plain(text):
    return " ".join(text.split())


def printed(words):
    outcome = CliRunner().invoke(likelier, words, env={"COLUMNS": "400"})
    assert outcome.exit_code == 0, outcome.output
    return plain(outcome.stdout)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLES, tmp_path / "examples"))
    return tmp_path / "examples"


def example(tab, command, folder):
    """Opens it from the first screen, and gives the words of the command that the page shows."""
    form = FORMS[command]
    tab.open()
    card = tab.page.get_by_role("listitem").filter(has_text=form["question"])
    card.get_by_role("link", name=form["samples"][0]["title"]).click()
    tab.settled()
    assert tab.result.locator(".problem, .invitation, .awaited:visible").count() == 0
    for editor in tab.form.locator(".editor textarea").all():
        name = tab.form.locator(".editor + .below .help").inner_text()
        (folder / name).write_text(editor.input_value(), "utf-8")
    line = tab.result.locator(".code code").first.inner_text()
    return shlex.split(line)[1:]


@pytest.mark.parametrize("command", sorted(FORMS.keys() - WITH_OWN_TESTS))
def test_the_answer_and_the_tables_are_the_command_lines(tab, command, folder, tmp_path):
    text = printed([*example(tab, command, folder), "--table", "expected.csv"])
    said = tab.result.locator("article > .answer").all_inner_texts()
    first_table = tab.result.locator("[data-what=one-table] tbody").first
    rows = first_table.locator("tr").all_inner_texts()
    assert rows
    assert [line for line in map(plain, [*said, *rows]) if line not in text] == []
    saved = tab.download(tmp_path, "Tables", "CSV")
    assert saved.read_bytes() == (folder / "expected.csv").read_bytes()


def test_a_graph_gives_its_answer_and_its_figure(tab, folder, tmp_path):
    text = printed(example(tab, "graph", folder))
    answer = plain(tab.result.locator(".answer").inner_text())
    assert answer.endswith("{Smoking}")
    assert answer in text
    assert tab.download(tmp_path, "Main figure", "PDF").read_bytes().startswith(b"%PDF")


def test_an_analysis_file_is_run_on_the_files_that_are_added(tab, folder, tmp_path):
    entry = '[[analysis]]\ncommand = "meta"\ndata = "lidocaine.csv"\nmodel = "{0}"\nname = "{0}"\n'
    text = "format = 1\n" + entry.format("random") + entry.format("common")
    (folder / "two.toml").write_text(text)
    printed(["batch", "two.toml", "--table", "expected.csv"])
    tab.open("batch")
    tab.form.get_by_role("textbox", name="The analysis file").fill(text)
    tab.choose_file(folder / "lidocaine.csv", button="Add files")
    saved = tab.download(tmp_path, "Tables", "CSV")
    assert saved.read_bytes() == (folder / "expected.csv").read_bytes()


def test_a_script_gives_the_files_that_it_wrote(tab, folder, tmp_path):
    printed(example(tab, "script", folder))
    with zipfile.ZipFile(tab.download(tmp_path, "The files that it wrote", "Download")) as saved:
        assert len(saved.namelist()) == 5
        for name in saved.namelist():
            assert saved.read(name) == (folder / name).read_bytes()


def test_a_decision_is_saved_as_an_analysis_file(tab, folder, tmp_path):
    text = printed(example(tab, "decide", folder))
    answer = plain(tab.result.locator(".answer").inner_text())
    assert answer in text
    assert answer in printed(["batch", str(tab.download(tmp_path, "Analysis file", "Download"))])


def test_a_reviews_list_is_saved_and_leads_to_its_analyses(tab, folder, tmp_path):
    text = printed(example(tab, "analyses", folder))
    saved = tab.download(tmp_path, "This table", "Excel", button="Save table 1")
    cells = [cell for row in openpyxl.load_workbook(saved).active.values for cell in row]
    assert "Death with lidocaine" in cells
    assert "Death with lidocaine" in text
    tab.result.get_by_role("link", name=FORMS["meta"]["question"]).click()
    tab.page.get_by_role("heading", name="Overview of 2 outcomes").wait_for()
    tab.settled()
    folded = tab.result.locator(".further").last
    assert folded.locator("img").count() == 0
    folded.locator("summary").first.click()
    folded.locator("img").first.wait_for()


def test_the_report_and_a_figure_follow_the_form(tab, tmp_path):
    tab.open("compare/example-1")
    tab.form.get_by_label("Find an option").fill("title")
    tab.form.get_by_role("textbox", name="Title").fill("Survival to term")
    answer = tab.settled()
    report = docx.Document(tab.download(tmp_path, "Report", "Word"))
    assert any("91.2%" in paragraph.text for paragraph in report.paragraphs)
    assert "91.2%" in answer
    figure = tab.download(tmp_path, "This figure", "SVG", button="Save figure 1")
    assert "Survival to term" in figure.read_text("utf-8")
    assert "91.2%" in tab.download(tmp_path, "Report", "Web page").read_text("utf-8")


def test_the_python_gives_the_same_answer(tab, capsys):
    tab.open("compare/example-1")
    exec(tab.result.locator(".code code").last.inner_text())
    assert plain(tab.result.locator(".answer").inner_text()) in plain(capsys.readouterr().out)


@pytest.mark.parametrize("command", FORMS)
def test_every_option_has_one_place_and_a_form_names_no_other(command):
    analysis, shown = analyses()[command], FORMS[command]
    placed = [*shown["first"], *(name for group in shown["groups"] for name in group["names"])]
    assert sorted(placed) == sorted(offered(analysis))
    form = analysis.form
    columns = [name for layout in form.layouts.values() for name in layout]
    assert {*form.labels, *form.hints, *form.suggestions, *form.unstated, *columns} <= set(placed)
