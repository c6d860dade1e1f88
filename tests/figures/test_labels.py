"""Labels stay text wherever they go, and nothing is called better until the user says what is."""

import csv
import io
import json
import re

import pytest
from figures.inspection import Html, svg_texts, wording
from figures.specimens import ESCAPED, MARKUP

import likelier as lk

VERDICTS = re.compile(
    r"better|worse|benefit|harm|favour|winner|expected loss|needed to treat", re.IGNORECASE
)


def test_a_page_and_its_figures_show_labels_letter_for_letter(awkward_page):
    page = Html(awkward_page)
    assert "script" not in page.tags
    assert "\x1b" not in awkward_page
    assert all(label in page.text and label in page.figure_words for label in MARKUP)


def test_a_notebook_shows_labels_letter_for_letter(awkward_outcomes):
    page = Html(awkward_outcomes._repr_html_())
    assert not {"script", "html", "body"} & set(page.tags)
    assert all(label in page.text and label in page.figure_words for label in MARKUP)


def test_a_label_cannot_leave_an_attribute_or_the_title():
    fit = lk.compare((1, 9), (2, 9))
    fit.outcome = '"></title><b x="'
    fit.command = "</code><b>"
    assert "b" not in Html(fit.report()).tags


def test_a_plot_reads_no_mathematics_and_no_label_names_a_file(awkward_outcomes, tmp_path):
    awkward_outcomes.plot(path=tmp_path / "forest.svg")
    (file,) = tmp_path.iterdir()
    assert set(MARKUP) <= set(svg_texts(file.read_bytes()))


def test_csv_disarms_formulas_and_leaves_negative_numbers_alone(awkward_outcomes):
    rows = list(csv.DictReader(io.StringIO(awkward_outcomes.to_csv())))
    outcomes = list(dict.fromkeys(row["outcome"] for row in rows))
    assert outcomes == ["'=cmd|x", "'+1", "'@A1", *MARKUP[3:], "red[31m text", "'-2 points"]
    difference = next(row for row in rows if row["parameter"] == "risk_difference")
    assert float(difference["median"]) == awkward_outcomes[0]["risk_difference"].median < 0


def test_markdown_labels_make_no_cells_tags_or_mathematics(awkward_outcomes):
    text = awkward_outcomes.to_markdown()
    rows = [line for line in text.splitlines() if line.startswith("|")]
    assert len({len(re.split(r"(?<!\\)\|", row)) for row in rows}) == 1
    for escaped in (r"=cmd\|x", "&lt;script&gt;", "A &amp; B", r"\$x\^\$", "Müller"):
        assert escaped in text


def test_latex_labels_make_no_cells_or_commands(awkward_outcomes):
    text = awkward_outcomes.to_latex()
    rows = [line for line in text.splitlines() if line.endswith(r"\\")]
    assert len({len(re.split(r"(?<!\\)&", row)) for row in rows}) == 1
    for escaped in (r"A \& B", r"\$x\textasciicircum{}\$", "$<$script$>$", r"\%", "$-$2 points"):
        assert escaped in text


def test_the_terminal_loses_control_characters_and_json_keeps_them(
    awkward_outcomes, awkward_studies
):
    assert "\x1b" not in str(awkward_outcomes) + str(awkward_studies)
    outcomes = [entry["outcome"] for entry in json.loads(awkward_outcomes.to_json())["results"]]
    assert outcomes[:9] == [*MARKUP, ESCAPED]


def everything_said(result):
    page = Html(result.report())
    return " ".join([page.text, *page.figure_words, str(result), result.to_markdown()])


def test_no_verdict_is_given_before_the_direction_is_known(awkward_page, awkward_outcomes):
    trial = lk.compare((12, 40), (5, 35), sensitivity=True)
    review, overview = Html(awkward_page), Html(awkward_outcomes._repr_html_())
    for said in (
        everything_said(trial),
        *(" ".join([page.text, *page.figure_words]) for page in (review, overview)),
    ):
        assert not VERDICTS.findall(said)
        assert "Higher with" in said


@pytest.mark.parametrize(("event_is", "left"), [("bad", "treatment"), ("good", "control")])
def test_the_favoured_arm_follows_the_direction(examples, event_is, left):
    figure = lk.meta(examples / "lidocaine.csv", event_is=event_is).plot()
    assert f"←\N{NO-BREAK SPACE}Favours {left}" in wording(figure)


def test_outcomes_of_opposite_meaning_share_no_favours_label(examples):
    said = wording(lk.compare(examples / "cosgod3.csv").plot())
    assert "Favours" not in said
    order = ["higher is better", "Survival", "lower is better", "Death"]
    assert sorted(order, key=said.index) == order
