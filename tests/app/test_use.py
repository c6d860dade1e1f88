"""Giving data, answering the reader's questions, and losing nothing."""

import openpyxl
import pytest
from app_driver import EXAMPLES
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

import likelier as lk
from likelier.analyses.prior_preview import preview
from likelier.analyses.registry import analyses
from likelier.interfaces.app.view import View

CELLS = "Study\tai\tn1i\tci\tn2i\r\nA\t5\t50\t9\t51\r\nB\t12\t120\t200\t118\r\nC\t3\t40\t4\t38\r\n"
CORRECTED = {"ai": [5, 12, 3], "n1i": [50, 120, 40], "ci": [9, 20, 4], "n2i": [51, 118, 38]}


def answer(fit):
    return fit.describe().answer


def assert_accessible(tab):
    found = Axe().run(tab.page).response["violations"]
    assert [(x["id"], x["nodes"][0]["html"]) for x in found if x["impact"] != "minor"] == []


def test_the_first_screen_is_accessible_and_fits_a_small_laptop(tab):
    tab.open()
    assert_accessible(tab)
    last = tab.page.locator(".home > .cards > .card").last.bounding_box()
    assert last["y"] + last["height"] <= 720


def test_a_trial_is_analysed_and_saved_by_keyboard_alone(tab):
    tab.open()
    keys = tab.page.keyboard

    def move_to(name, key="Tab"):
        focused = "document.activeElement.ariaLabel ?? document.activeElement.innerText"
        for _ in range(12):
            if tab.page.evaluate(focused) == name:
                return
            keys.press(key)
        pytest.fail(f"Tab does not lead to {name}")

    move_to("Did the treatment work in my trial?")
    keys.press("Enter")
    tab.settled()
    move_to("Treatment events")
    keys.type("14")
    assert "Each arm needs both" in tab.settled()
    for count in ("40", "25", "41", ""):
        keys.press("Tab")
        keys.type(count)
    keys.press("ArrowLeft")
    expected = answer(lk.compare("14/40", "25/41", event_is="bad"))
    assert expected in tab.settled()
    assert tab.result.get_by_role("status").text_content() == expected
    move_to("Download", "Shift+Tab")
    keys.press("Enter")
    assert_accessible(tab)
    with tab.page.expect_download() as download:
        keys.press("Tab")
        keys.press("Enter")
    assert download.value.suggested_filename == "compare-report.docx"


def test_pasted_cells_are_marked_mended_and_outlast_reload_and_back(tab):
    tab.open("meta")
    tab.form.get_by_role("radio", name="Type or paste").check()
    assert "200 events among 118" in tab.paste(CELLS, "Heading of column 1")
    marked = tab.form.locator("[aria-invalid=true]")
    assert [box.input_value() for box in marked.all()] == ["200", "118"]
    assert_accessible(tab)
    tab.page.reload()
    assert "200 events among 118" in tab.settled()
    marked.first.fill("20")
    assert answer(lk.meta(CORRECTED)) in tab.settled()
    tab.page.get_by_role("link", name="All questions").click()
    tab.page.locator(".home").wait_for()
    tab.page.go_back()
    assert answer(lk.meta(CORRECTED)) in tab.settled()


def test_a_column_left_empty_is_passed_over_and_a_slip_in_a_count_is_named(tab):
    tab.open("compare")
    assert "'1O' is not a number" in tab.type_counts("1O", 40)
    tab.form.get_by_role("radio", name="Type or paste").check()
    said = tab.paste("5\t50\t9\t51\n", "Treatment events, row 2")
    assert answer(lk.compare("5/50", "9/51")) in said


def test_a_workbook_is_asked_about_then_saved_and_opened_again(tab, new_tab, tmp_path):
    book = openpyxl.Workbook()
    headings = ["Aspirin deaths", "Aspirin randomised", "Usual deaths", "Usual randomised"]
    for sheet, change in ((book.active, 1), (book.create_sheet("Stroke"), 0)):
        sheet.append(["Trial", *headings])
        for label, *counts in zip("ABC", *CORRECTED.values(), strict=True):
            sheet.append([label, *(count + change for count in counts)])
    book.save(path := tmp_path / "extraction.xlsx")
    tab.open("meta")
    tab.choose_file(path)
    assert "How is your table laid out?" in tab.press("Stroke")
    tab.result.get_by_role("radio", name="Both arms’ counts").check()
    for box, heading in zip(tab.result.get_by_role("combobox").all(), headings, strict=False):
        box.select_option(heading)
    assert_accessible(tab)
    assert answer(lk.meta(CORRECTED)) in tab.press("Continue")
    roles = tab.form.locator("thead small").all_inner_texts()
    assert roles[1:] == ["Treatment events", "Treatment total", "Control events", "Control total"]

    other = new_tab()
    other.open()
    saved = tab.download(tmp_path, "Analysis file", "With its data")
    assert answer(lk.meta(CORRECTED)) in other.choose_file(saved, button="Open a saved analysis")

    alone = tab.download(tmp_path, "Analysis file", "Alone")
    other.open()
    assert "Choose the file extraction.xlsx" in other.choose_file(alone, button="Open a saved")
    book["Stroke"]["B2"] = 6
    book.save(path)
    assert "extraction.xlsx has changed" in other.choose_file(path, button="Choose it")


def test_patients_are_asked_about_with_the_files_own_values(tab, tmp_path):
    rows = ["pill,well"] * 8 + ["pill,ill"] * 2 + ["usual,well"] * 4 + ["usual,ill"] * 6
    (path := tmp_path / "trial.csv").write_text("\n".join(["given,state", *rows]))
    tab.open("compare")
    tab.type_counts(1, 9, 2, 9)
    tab.form.get_by_role("radio", name="A file").check()
    tab.choose_file(path)
    tab.result.get_by_role("radio", name="One patient").check()
    tab.result.get_by_label("Outcome (yes or no)").select_option("state")
    tab.result.get_by_label("Column of arms").select_option("given")
    tab.press("Continue")
    tab.press("usual")
    fit = lk.compare(path, response="state", arm="given", control="usual", event="ill")
    assert answer(fit) in tab.press("ill")
    tab.form.get_by_role("radio", name="Counts").check()
    assert answer(lk.compare("1/9", "2/9")) in tab.settled()


def test_a_network_given_to_a_meta_analysis_is_led_to_its_own_question(tab, tmp_path):
    rows = "studlab,treat1,treat2,TE,seTE A,a,b,0.1,0.2 B,b,c,0.3,0.2 C,a,c,0.5,0.3 D,a,c,NA,NA"
    (path := tmp_path / "contrasts.csv").write_text(rows.replace(" ", "\n"))
    tab.open("meta")
    assert "Ask me" not in tab.choose_file(path)
    assert "their average means nothing" in tab.press("Leave those rows out")
    tab.result.get_by_role("link", name="Which of many treatments is best?").first.click()
    tab.page.get_by_role("heading", name="Which of many treatments is best?").wait_for()
    expect(tab.form).to_contain_text("contrasts.csv")


def test_terms_are_picked_from_the_columns(tab):
    tab.open("logistic")
    assert "Still needed" in tab.choose_file(EXAMPLES / "birthwt.csv")
    tab.form.get_by_role("combobox", name="Outcome").select_option("low")
    for column in ("smoke", "race"):
        tab.form.get_by_role("checkbox", name=column).check()
    tab.form.get_by_label("How race enters").select_option("In categories")
    assert answer(lk.logistic("low ~ smoke + C(race)", EXAMPLES / "birthwt.csv")) in tab.settled()


def test_a_prior_is_drawn_and_put_into_words(tab):
    tab.open("compare/example-1")
    field = tab.form.get_by_role("group", name="Prior on the effect")
    fit = lk.compare("252/304", "238/303", event_is="good", prior_effect="95% between 0.5 and 2")
    assert answer(fit) in tab.press("Sceptical", field)
    assert "the odds ratio is from 0.50 to 2.00" in field.locator(".prior p").inner_text()
    assert field.locator("polyline").count() == 1
    tab.form.get_by_role("checkbox", name="Bayes factor").check()
    tab.settled()
    expect(tab.result.get_by_role("heading", name="Bayes factor").first).to_be_in_viewport()
    for fold in tab.form.locator("summary").all():
        fold.click()
    assert_accessible(tab)


@pytest.mark.parametrize(
    ("option", "text", "words"),
    [
        ("prior_effect", "rr:normal(0, 0.1)", "risk ratio is from 0.82 to 1.22"),  # exp(±0.196)
        ("under", "Expert (A)=normal(0, 1)", "odds ratio is from 0.14 to 7.10"),
        ("prior_risk", "beta(1, 1)", "2.5% to 97.5%"),
        ("prior_risk", "beta(400, 1600)", "as much as 2,000 patients"),
        ("prior_tau", "halfnormal(1)", "0.03 to 2.24"),
    ],
)
def test_a_priors_words_hold_its_quantiles(option, text, words):
    assert words in preview(option, text).words


def test_a_models_error_is_marked_and_a_long_run_is_cancelled(tab, new_tab):
    tab.open("run/example-1")
    editor = tab.form.get_by_role("textbox", name="The model")
    model = editor.input_value()
    editor.fill(model.replace("dbin", "dbinn"))
    assert "Did you mean dbin?" in tab.settled()
    assert "dbinn" in tab.form.locator(".editor .faulty").text_content()
    assert_accessible(tab)

    tab.form.get_by_label("Find an option").fill("burn")
    tab.form.get_by_role("textbox", name="Burn-in").fill("100000000")
    editor.fill(model)
    tab.result.locator("progress[value]").wait_for()
    other = new_tab()
    other.open("compare")
    assert answer(lk.compare("1/9", "2/9")) in other.type_counts(1, 9, 2, 9)
    assert "Cancelled" in tab.press("Cancel")
    assert editor.input_value() == model


def test_two_tabs_with_files_of_one_name_keep_their_own(new_tab, tmp_path):
    tabs, expected = [new_tab(), new_tab()], []
    for tab, events in zip(tabs, (3, 30), strict=True):
        (path := tmp_path / "trial.csv").write_text(f"ai,n1i,ci,n2i\n{events},50,9,50\n")
        tab.open("compare")
        tab.form.get_by_role("radio", name="A file").check()
        tab.choose_file(path)
        expected.append(answer(lk.compare((events, 50), (9, 50), event_is="bad")))
    for tab, words in zip(tabs, expected, strict=True):
        tab.form.get_by_role("radio", name="Bad").check()
        assert words in tab.settled()


def test_labels_and_the_names_of_files_stay_text(tab, tmp_path):
    markup = "<img src=x onerror=alert(1)><b>"
    rows = [f"study,{markup},ai,n1i,ci,n2i", *(f"{markup}{i},{i % 2},5,50,9,51" for i in range(4))]
    tab.open("meta")
    file = {"name": f"{markup}&amp;.csv", "mimeType": "text/csv"}
    assert "&amp;.csv" in tab.choose_file(file | {"buffer": "\n".join(rows).encode()})
    tab.form.get_by_role("combobox", name="Subgroups").select_option(markup)
    assert markup in tab.settled()
    assert f"{markup}0" in tab.form.locator(".cells").first.inner_text()
    tab.form.get_by_role("textbox", name="Prior on the effect").fill(markup)
    assert markup in tab.settled()
    assert tab.page.locator("main b, main img[src=x]").count() == 0


def test_every_arm_of_a_wide_network_has_its_roles_marked(tab, tmp_path):
    header = ",".join(f"t{k},r{k},n{k}" for k in range(1, 5))
    (path := tmp_path / "wide.csv").write_text(f"{header}\nA,5,50,B,9,51,C,7,52,D,3,49\n")
    tab.open("network")
    tab.choose_file(path)
    roles = tab.form.locator("thead small").all_inner_texts()
    assert len({*roles} - {""}) == 3
    assert roles == roles[:3] * 4


def test_the_headings_of_a_revman_file_have_no_row_number(tab, tmp_path):
    (path := tmp_path / "review.rm5").write_text(
        '<?xml version="1.0"?><COCHRANE_REVIEW><ANALYSES_AND_DATA><COMPARISON NO="1">'
        '<DICH_OUTCOME NO="1" EFFECT_MEASURE="OR"><NAME>Death</NAME>'
        '<DICH_DATA STUDY_ID="Ash" EVENTS_1="5" TOTAL_1="50" EVENTS_2="9" TOTAL_2="51"/>'
        "</DICH_OUTCOME></COMPARISON></ANALYSES_AND_DATA></COCHRANE_REVIEW>"
    )
    tab.open("meta")
    tab.choose_file(path)
    expect(tab.form.locator(".cells:not(.typed) tbody th")).to_have_text(
        ["Heading", "Heading", "1"]
    )


def test_a_table_that_is_saved_alone_has_a_title_and_the_warnings():
    fit = lk.accuracy((10, 0, 2, 0))
    table = View(analyses()["accuracy"], fit.request, fit, []).tables[0]
    assert table.title == "Accuracy of a test"
    assert table.footnote.startswith("WARNING: There is nobody without the condition")
