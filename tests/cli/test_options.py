"""Each option is declared once, and every interface checks it in the same way."""

import ast
import inspect
import pickle
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings, strategies as st

import likelier as lk
from likelier.analyses.registry import analyses
from likelier.core.spelling import as_flag, as_keyword, mention, spelled
from likelier.core.values import SWITCH
from likelier.interfaces.cli.commands import RequestCommand, command_line, quoted
from likelier.interfaces.cli.main import likelier
from likelier.interfaces.reference import page

ROOT = Path(__file__).parents[2]
BCG = str(ROOT / "examples" / "bcg.csv")
SOURCES = sorted(Path(lk.__file__).parent.rglob("*.py"))
REQUESTS = {name: analysis.request for name, analysis in analyses().items()}
COUNTS = (12, 40), (5, 35)


def invoke(*arguments):
    return CliRunner().invoke(likelier, arguments, catch_exceptions=False)


def parsed(request, words):
    found = []
    command = RequestCommand(request, "", lambda asked, as_json: found.append(asked))
    command.main(words, standalone_mode=False, windows_expand_args=False)
    return found[0]


@pytest.mark.parametrize("name", REQUESTS)
def test_an_option_given_twice_is_used_twice_or_refused(name):
    request = REQUESTS[name]
    required = ["x" for each in request.declared.values() if each.required and not each.flag]
    for each in request.declared.values():
        if each.flag and each.kind is not SWITCH and not (each.kind.repeats or each.is_python_only):
            flag = as_flag(each.name)
            result = invoke(name, *required, flag, *"1" * each.words, flag, *"2" * each.words)
            assert (result.exit_code, f"{flag} is given as both" in result.stderr) == (2, True)


def test_repeated_thresholds_are_all_answered():
    asked = parsed(
        REQUESTS["compare"], ["1/9", "2/9", "--threshold", "rd:0", "--threshold", "or:2"]
    )
    assert asked.threshold == ("rd:0", "or:2")


@pytest.mark.parametrize("value", [False, 0, np.False_, None])
def test_a_switch_that_is_off_is_off(value):
    assert "test" not in lk.compare(*COUNTS, test=value).to_dict()


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("test", "false"),
        ("leave_one_out", "no"),
        ("test", 2),
        ("baseline_risk", "ten"),
        ("baseline_risk", 12),
        ("baseline_risk", float("nan")),
        ("level", True),
        ("workers", 1.5),
        ("analysis", 4.10),
        ("prior_tau", 0.5),
        ("rope", ["or:0.9,1.1", "or:0.8,1.2"]),
        ("model", "fixed"),
        ("plot", 3),
    ],
)
def test_a_bad_value_is_refused_by_name(option, value):
    with pytest.raises(lk.OptionError, match=f"`{option}` must be") as caught:
        lk.meta(BCG, **{option: value})
    assert caught.value.option == option


def test_a_number_may_be_given_as_text():
    as_text, as_number = (lk.meta(BCG, baseline_risk=risk) for risk in ("0.1", 0.1))
    assert as_text.to_dict() == as_number.to_dict()


def test_each_interface_spells_an_error_its_own_way():
    with pytest.raises(lk.OptionError, match='`prior_tau` applies only with model="random"'):
        lk.meta(BCG, model="common", prior_tau="halfnormal(1)")
    printed = invoke("meta", BCG, "--model", "common", "--prior-tau", "halfnormal(1)").stderr
    assert "--prior-tau applies only with --model random" in printed


def test_an_error_keeps_its_option_and_candidates_between_processes():
    with pytest.raises(lk.OptionError) as caught:
        lk.compare(*COUNTS, event_is="nice")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.option, error.candidates) == ("event_is", ("good", "bad"))


def test_a_misspelt_keyword_gets_the_nearest():
    with pytest.raises(lk.OptionError, match="Did you mean `prior_tau`"):
        lk.meta(BCG, prior_taw="halfnormal(1)")


@settings(derandomize=True, deadline=None)
@given(st.text() | st.floats() | st.integers())
def test_any_value_survives_being_mentioned(value):
    shown = value if isinstance(value, str) or np.isfinite(float(value)) else str(value)
    assert spelled(mention("arm", value), as_keyword) == as_keyword("arm", shown)


@pytest.mark.parametrize("name", REQUESTS)
def test_help_in_python_shows_every_option(name):
    function = getattr(lk, analyses()[name].function)
    assert set(inspect.signature(function).parameters) == set(REQUESTS[name].declared)
    assert all(f"\n{option} : " in function.__doc__ for option in REQUESTS[name].declared)


@pytest.mark.parametrize(
    ("name", "example"), [(name, line) for name in REQUESTS for line in REQUESTS[name].examples]
)
def test_a_request_gives_the_command_that_makes_it(name, example):
    asked = parsed(REQUESTS[name], shlex.split(example))
    assert parsed(REQUESTS[name], shlex.split(command_line(asked))[2:]).stated == asked.stated


def test_a_fit_keeps_its_request_but_not_the_patients():
    patients = {"died": [0, 1, 1, 0], "arm": ["control", "control", "drug", "drug"]}
    fit = lk.compare(patients, response="died", arm="arm", test_prior="normal(0, 2)")
    request = pickle.loads(pickle.dumps(fit.request))
    assert (request.test, request.level, request.response) == (True, 0.95, ("died",))
    assert "drug" not in repr(request) + fit.command


def test_the_recorded_call_gives_the_same_result():
    fit = lk.compare(*COUNTS, prior_risk=lk.Beta(2, 3), loss=(4, 1), threshold=["rd:0.1"])
    assert eval(fit.command).to_dict() == fit.to_dict()


@pytest.mark.parametrize(
    ("word", "typed"),
    [
        (r"C:\data\trial.csv", r"C:\data\trial.csv"),
        ("normal(0,1)", '"normal(0,1)"'),
        ("y~x+(1|g)", '"y~x+(1|g)"'),
        ("C(x, ref='A')", "\"C(x, ref='A')\""),
        ('a "b"', '"a ""b"""'),
        ("my data\\", '"my data\\\\"'),
    ],
)
def test_a_command_for_windows_has_its_quotes(word, typed):
    assert quoted(word, is_windows=True) == typed


def test_a_formula_with_apostrophes_stays_readable_in_a_posix_shell():
    assert quoted("C(x, ref='A')", is_windows=False) == "\"C(x, ref='A')\""
    assert quoted("'$x'", is_windows=False).startswith("'")


def test_no_flag_is_written_below_the_interfaces():
    def flags(path):
        tree = ast.parse(path.read_bytes())
        examples = {
            id(each)
            for node in ast.walk(tree)
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "examples"
            for each in ast.walk(node)
        }
        texts = (n for n in ast.walk(tree) if isinstance(n, ast.Constant) and id(n) not in examples)
        return [flag for n in texts for flag in re.findall(r"(?<![\w-])--[a-z]+", str(n.value))]

    below = [p for p in SOURCES if "interfaces" not in p.parts and p.name != "spelling.py"]
    assert {path.name: found for path in below if (found := flags(path))} == {}


def test_every_option_that_is_mentioned_exists():
    known = {option for request in REQUESTS.values() for option in request.declared}
    known |= {"json", "port"}  # the command line's own
    text = "".join(path.read_text("utf-8") for path in SOURCES)
    mentioned = set(re.findall(r"""(?:mention\(|\boption=)["'](\w+)["'](?! \+)""", text))
    conditions = {
        condition.partition("=")[0]
        for request in REQUESTS.values()
        for each in request.declared.values()
        for condition in filter(None, (*each.needs, *each.excludes, each.implies))
    }
    assert len(mentioned) > 50
    assert (mentioned | conditions) - known == set()


def test_the_page_of_options_is_up_to_date():
    assert (ROOT / "docs" / "reference" / "options.md").read_text("utf-8") == page()


def test_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "likelier", "meta", "--help"]
    log = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert ("click" in imported, "numpy" in imported) == (True, False)
