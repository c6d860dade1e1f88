"""An analysis that was saved runs again, next year too, and its file is only ever data."""

import json
import os
import shutil
import tomllib
from pathlib import Path

import docx
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, assume, given, settings, strategies as st

import likelier as lk
from likelier.analyses.batch.reader import AnalysisFile
from likelier.analyses.registry import analyses
from likelier.interfaces.cli.main import likelier
from likelier.results import analysis_file

EXAMPLES = Path(__file__).parents[2] / "examples"
SAVABLE = {n: a.request for n, a in analyses().items() if "save_analysis" in a.request.declared}
QUICK = settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLES, tmp_path / "review"))
    return tmp_path / "review"


def invoke(*arguments):
    return CliRunner().invoke(likelier, list(map(str, arguments)), catch_exceptions=False)


def written(text, name="mine.toml"):
    Path(name).write_text(f"format = 1\n{text}", "utf-8")
    return name


def entry(*lines, command="meta", data="lidocaine.csv"):
    return "\n".join(["[[analysis]]", f'command = "{command}"', f'data = "{data}"', *lines, ""])


def values_of(option):
    kind, within = option.kind.name, option.within
    words = st.text(min_size=1).filter(lambda text: text != "-")
    low, high = (within.low, min(within.high, 2**53)) if within else (0, 50)
    number = st.floats(low, high).filter(within.holds if within else bool)
    one = {
        "switch": st.just(True),
        "whole number": st.integers(int(low), int(high)),
        "number": number,
        "numbers": st.lists(number, min_size=1, max_size=3),
        "level": words | st.integers(0, 9) | st.booleans(),
        "input": st.sampled_from(["bcg.csv", "12/40", "model { y ~ dnorm(0, 1) \n }"]),
        "ratio": st.sampled_from(["2:1", "1:3"]),
        "pair": st.just(("a", "b,c")),
    }.get(kind, words)
    if option.choices:
        one = st.sampled_from(option.choices)
    return one | st.lists(one, min_size=1, max_size=3) if option.kind.repeats else one


@pytest.mark.parametrize("command", SAVABLE)
@settings(QUICK, max_examples=25)
@given(st.data())
def test_any_request_is_read_as_it_was_saved(command, data):
    kind = SAVABLE[command]
    storable = {
        name: each
        for name, each in kind.declared.items()
        if name not in analysis_file.NOT_SAVED and not each.saving
    }
    names = data.draw(st.sets(st.sampled_from(sorted(storable)), max_size=8))
    names |= {name for name, each in storable.items() if each.required}
    values = {name: data.draw(values_of(storable[name])) for name in sorted(names)}
    try:
        request = kind(**kind.that_apply(values, {}), save_analysis="saved.toml")
    except lk.OptionError:
        assume(False)
    analysis_file.save(request)
    (found,) = AnalysisFile(Path("saved.toml")).entries

    def plain(asked):  # one file and a list of just that file are the same request
        return {n: v[0] if isinstance(v, list) and len(v) == 1 else v for n, v in asked.items()}

    assert plain(found.request.stated) | {"save_analysis": "saved.toml"} == plain(request.stated)


QUESTIONS = {
    "event_is": st.sampled_from(["good", "bad"]),
    "level": st.floats(0.5, 0.99),
    "threshold": st.lists(st.sampled_from(["or:0.8", "or:1.25"]), unique=True),
    "rope": st.just("or:0.9,1.1"),
    "loss": st.tuples(st.integers(1, 5), st.floats(0.5, 2)),
    "prior_effect": st.builds(lk.Normal, st.floats(-1, 1), st.floats(0.2, 3)),
}
COUNTS = st.integers(1, 40).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))
CALLS = st.one_of(
    st.tuples(
        st.just(lk.compare),
        st.tuples(COUNTS, COUNTS),
        st.fixed_dictionaries({}, optional=QUESTIONS),
    ),
    st.tuples(
        st.just(lk.meta),
        st.just([Path("lidocaine.csv")]),
        st.fixed_dictionaries({}, optional=QUESTIONS),
    ),
)


@settings(QUICK, max_examples=20)
@given(CALLS)
def test_any_analysis_saved_and_run_again_gives_the_same_json(call):
    function, arguments, options = call
    fit = function(*arguments, **options, save_analysis="saved.toml")
    assert lk.batch("saved.toml").to_json() == fit.to_json()


@pytest.mark.parametrize(
    "command",
    [
        ["compare", "cosgod3.csv", "--threshold", "rd:0.02", "--threshold", "rr:1.1"],
        ["meta", "bcg-covariates.csv", "--covariates", "latitude", "--model", "common"],
        ["logistic", "low ~ age + smoke", "birthwt.csv", "--prior-slope", "age=normal(0, 0.1)"],
        ["run", "exposure.bug", "--data", "exposure.csv", "--draws", 200, "--seed", 2**62 + 1],
        ["graph", "A->B; B->C", "--independent", "A", "C", "--given", "B"],
        ["plan", "3/20", "4/20", "--patients", 100, "--event-is", "bad", "--allocation", "3:2"],
    ],
    ids=lambda command: command[0],
)
def test_each_command_saved_and_run_again_gives_the_same_json(command):
    first = invoke(*command, "--json", "--save-analysis", "saved.toml")
    assert first.exit_code == 0
    assert invoke("batch", "saved.toml", "--json").stdout == first.stdout


def test_every_key_of_format_one_still_opens():
    """The file is what users may have stored, and so is never edited, only added to."""
    entries = AnalysisFile(Path(__file__).with_name("format-1.toml")).entries
    assert [each.request.message for each in entries if isinstance(each.request, Exception)] == []
    stored = {(each.request.name, name) for each in entries for name in each.request.stated}
    offered = {(command, name) for command, kind in SAVABLE.items() for name in kind.declared}
    assert {each for each in offered - stored if each[1] not in analysis_file.NOT_SAVED} == set()


def test_the_example_makes_a_whole_review():
    review = lk.batch("review.toml")
    alone = lk.meta("lidocaine.csv", event_is="bad", measure="rr", model="common")
    assert review["Lidocaine"]["risk_ratio"].median == alone["risk_ratio"].median
    assert (review.failures, review.warnings) == ([], [])
    paragraphs = docx.Document("review.docx").paragraphs
    headings = [p.text for p in paragraphs if p.style.name == "Heading 1"]
    assert headings == [p.text for p in paragraphs if p.style.name == "toc 1"]
    assert headings == ["Methods", "Results", *review.results]
    assert all(Path(name).stat().st_size for name in ("review.xlsx", "blockers.pdf"))


def test_paths_start_at_the_file_wherever_it_is_run_from(folder, monkeypatch):
    Path("plans").mkdir()
    fit = lk.meta("bcg.csv", save_analysis="plans/bcg.toml", table="bcg.md")
    assert tomllib.loads(Path("plans/bcg.toml").read_text())["analysis"][0]["data"] == "../bcg.csv"
    monkeypatch.chdir(folder.parent)
    assert lk.batch("review/plans/bcg.toml")[0]["tau"].median == fit["tau"].median
    assert [path.name for path in (folder / "plans").iterdir()] == ["bcg.toml"]


def test_a_file_of_the_same_name_elsewhere_is_never_read_instead():
    Path("plans").mkdir()
    (failure,) = lk.batch(written(entry(), "plans/mine.toml")).failures
    assert "lidocaine.csv" in str(failure.error)


def test_changed_data_are_noticed_until_they_are_recorded():
    name = written("# my comment\n" + entry())
    lk.batch(name, record_data=True)
    data = Path("lidocaine.csv")
    data.write_bytes(data.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    assert lk.batch(name).warnings == []
    data.write_bytes(data.read_bytes() + b"New,1,50,2,60\r\n")
    assert invoke("batch", name).stdout.startswith("WARNING: lidocaine.csv has changed")
    assert json.loads(invoke("batch", name, "--json").stdout)["notes"][0]["code"] == "data-changed"
    assert "has changed" in lk.batch(name).report()
    lk.batch(name, record_data=True)
    assert (lk.batch(name).warnings, "# my comment" in Path(name).read_text()) == ([], True)


def test_shared_settings_go_only_where_they_apply():
    shared = '[shared]\nprior_tau = "halfnormal(1)"\nevent_is = "bad"\nmodel = "random"\n'
    own = [entry(), entry('model = "common"', 'event_is = ""'), entry("all_models = true")]
    found = lk.batch(written(shared + "".join(own) + entry(command="compare")))
    first, second, third, _ = found.results.values()
    assert found.failures == []
    assert (str(first.priors["tau"]), first.event_is) == ("halfnormal(1)", "bad")
    assert (second.model, second.event_is, len(third)) == ("common", None, 4)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (
            'prior-taw = "halfnormal(1)"',
            "line 8: there is no key 'prior-taw' here. Did you mean prior_tau?",
        ),
        ('test = "yes"', "line 8: `test` must be True or False"),
        ("analysis = 4.10", 'line 8: `analysis` must be text, such as "4.10"'),
        ("sigma = 0.1", 'line 8: `sigma` applies only with model = "hierarchical"'),
        ('scheduler = "tcp://localhost:1"', "Give --scheduler on the command line"),
        ('subgroup = "dose"', "line 5: lidocaine.csv"),
        ('plot = "../out.svg"', "outside the folder"),
        ('table = "bcg.csv"', "would be lost"),
    ],
)
def test_a_mistake_gets_its_line_and_costs_no_other_analysis(line, said):
    name = written(entry(data="bcg.csv") + entry(line))
    result = invoke("batch", name, "--json")
    good, bad = json.loads(result.stdout)["results"]
    assert (result.exit_code, good["name"], "parameters" in good) == (2, "Analysis 1", True)
    assert said in bad["error"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("format = 2\n" + entry(), "Install a newer likelier"),
        (entry(), "format = 1"),
        ("format = 1", "holds no analysis"),
        (
            'format = 1\ntitel = "x"\n' + entry(),
            "line 2: there is no key 'titel' here. Did you mean title",
        ),
        ("format = 1\nlevel = 0.9\n" + entry(), r"Options go under \[shared\]"),
        ("format = 1\n[shared]\nlevle = 0.9\n" + entry(), "line 3: .* Did you mean level"),
        ('format = 1\n[analysis]\ncommand = "meta"', r"line 2: write it as \[\[analysis\]\]"),
        ("format = 1\n" + entry(data=r"C:\Users\data.csv"), "line 4.*Windows path"),
        ('format = 1\nreport = "../r.html"\n' + entry(), "outside the folder"),
    ],
)
def test_a_fault_of_the_whole_file_stops_it(text, said):
    Path("mine.toml").write_text(text)
    with pytest.raises(lk.LikelierError, match=said):
        lk.batch("mine.toml")


def test_a_file_as_notepad_saves_it_opens():
    text = ("format = 1\n" + entry('name = "Décès"')).replace("\n", "\r\n")
    Path("mine.toml").write_bytes(text.encode("utf-8-sig"))
    assert list(lk.batch("mine.toml").results) == ["Décès"]


def test_only_the_command_line_lets_it_write_elsewhere(folder):
    name, outside = written(entry('table = "../out.md"')), folder.parent / "out.md"
    assert (invoke("batch", name).exit_code, outside.exists()) == (2, False)
    assert (invoke("batch", name, "--write-anywhere").exit_code, outside.exists()) == (0, True)


def test_two_analyses_cannot_write_one_file():
    (failure,) = lk.batch(written('[shared]\ntable = "t.md"\n' + 2 * entry())).failures
    assert "would write one file" in str(failure.error)


def test_saving_never_destroys_a_file_that_was_edited():
    for prior in ("beta(1, 1)", "beta(2, 2)"):
        lk.compare("1/9", "2/9", prior_risk=prior, save_analysis="saved.toml")
    Path("saved.toml").write_text(edited := Path("saved.toml").read_text() + "# agreed in May\n")
    with pytest.raises(lk.OptionError, match="has been edited"):
        lk.compare("1/9", "2/9", save_analysis="saved.toml")
    assert Path("saved.toml").read_text() == edited


def test_data_in_memory_never_enter_the_file():
    with pytest.raises(lk.OptionError, match="never the data"):
        lk.logistic("y ~ x", {"y": [0, 1, 1], "x": [1, 2, 3]}, save_analysis="saved.toml")


def test_an_analysis_own_report_and_table_say_that_its_data_changed():
    lk.meta("lidocaine.csv", save_analysis="saved.toml", report="own.html", table="own.md")
    with Path("lidocaine.csv").open("a") as data:
        data.write("New,1,50,2,60\n")
    assert lk.batch("saved.toml").text().count("has changed") == 1
    assert all("has changed" in Path(name).read_text("utf-8") for name in ("own.html", "own.md"))


def test_the_data_of_a_faulty_analysis_are_safe_from_the_others():
    name = written(entry('table = "bcg.csv"') + entry("levle = 0.9", data="bcg.csv"))
    assert len(lk.batch(name).failures) == 2
    assert Path("bcg.csv").read_bytes() == (EXAMPLES / "bcg.csv").read_bytes()


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_no_chain_is_written_through_a_link_that_leads_outside(folder):
    Path("mchain2.txt").symlink_to(folder.parent / "outside.txt")
    run = entry('model = "exposure.bug"', 'coda = "m"', command="run", data="exposure.csv")
    (failure,) = lk.batch(written(run)).failures
    assert "outside the folder" in str(failure.error)


def test_a_shared_setting_that_nothing_uses_is_refused():
    with pytest.raises(lk.OptionError, match="line 3: prior_tau applies to none"):
        lk.batch(written('[shared]\nprior_tau = "halfnormal(1)"\n' + entry('model = "common"')))


def test_the_tables_say_which_analysis_failed():
    found = lk.batch(written(entry('table = "~old.csv"') + entry(data="absent.csv")))
    assert "Analysis 2 failed" in found.tables()[0].footnote
    assert Path("~old.csv").exists()


@pytest.mark.parametrize("look", [{"width": 84}, {"dpi": 72, "report": "own.html"}])
def test_an_output_that_is_left_out_takes_its_options_with_it(look):
    request = SAVABLE["compare"]("1/9", "2/9", plot="../f.png", save_analysis="saved.toml", **look)
    analysis_file.save(request)
    (saved,) = tomllib.loads(Path("saved.toml").read_text())["analysis"]
    assert saved.keys() - {"report"} == {"command", "data", "control_counts"}


def test_an_overview_states_each_level_and_none_for_plans():
    counts = entry('control_counts = "2/9"', command="compare", data="1/9")
    plan = '[[analysis]]\ncommand = "plan"\nrisk_control = 0.3\nevent_is = "bad"\npatients = 20\n'
    found = lk.batch(written(f"{counts}{counts}\nlevel = 0.5\n{plan}{plan}"))
    compared, planned = (table.footnote for table in found.tables()[:2])
    assert "[Analysis 2] Posterior medians with equal-tailed 50%" in compared
    assert planned == ""
    first, second = found.charts()[0].rows
    assert first.estimate == second.estimate
