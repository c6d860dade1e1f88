"""What every command promises: clean JSON, exit status 2 for bad input, and a quick start."""

import json
import re

import pytest
from click.testing import CliRunner

import likelier as lk
from likelier.analyses.registry import analyses
from likelier.interfaces.cli.main import likelier

COMMANDS = list(analyses())


def invoke(*arguments):
    return CliRunner().invoke(likelier, arguments, catch_exceptions=False)


def test_json_is_the_library_result():
    result = invoke("compare", "252/304", "238/303", "--event-is", "good", "--json")
    fit = lk.compare((252, 304), (238, 303), event_is="good")
    assert json.loads(result.stdout) == {"likelier": lk.__version__, "results": [fit.to_dict()]}


@pytest.mark.parametrize(
    "command",
    ["meta DATA --table DATA", "run model.bug --data DATA --save-draws DATA"],
)
def test_an_output_never_replaces_the_data(command, tmp_path):
    data, text = tmp_path / "trials.csv", "events,n\n1,10\n2,10\n"
    data.write_text(text)
    result = invoke(*(str(data) if word == "DATA" else word for word in command.split()))
    assert "would be lost" in result.stderr
    assert data.read_text() == text


def test_decide_holds_only_the_test():
    result = invoke("decide", "--bayes-factor", "2.9", "--loss", "4,1", "--json")
    assert [list(entry) for entry in json.loads(result.stdout)["results"]] == [["test"]]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ("12/10 1/10", "swapped"),
        ("-1/10 1/10", "negative"),
        ("2.5/10 1/10", "whole"),
        ("1/10 --prior-effect normal(0,1)", "control arm"),
        ("1/10 2/10 --treshold rd:0.1", "--threshold"),
        ("1/10 2/10 --plot figure.jpg", ".png"),
        ("1/10 2/10 --report nowhere/report.html", "no such folder"),
        ("absent.csv", "absent.csv"),
    ],
)
def test_bad_input_gets_a_message_and_status_two(arguments, hint):
    result = invoke("compare", *arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert hint in result.stderr


def test_one_failed_outcome_still_delivers_the_rest(tmp_path):
    path = tmp_path / "outcomes.csv"
    path.write_text(
        "outcome,events_treatment,n_treatment,events_control,n_control\na,1,9,2,9\nb,10,9,2,9\n"
    )
    result = invoke("compare", str(path), "--json")
    good, bad = json.loads(result.stdout)["results"]
    assert (result.exit_code, "parameters" in good, "error" in bad) == (2, True, True)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_has_help(command):
    assert invoke(command, "--help").exit_code == 0
    parameters = likelier.get_command(None, command).params
    assert [p.name for p in parameters if p.param_type_name == "option" and not p.help] == []


@pytest.mark.parametrize("name", lk.__all__)
def test_every_public_name_exists(name):
    assert getattr(lk, name) is not None


@pytest.mark.parametrize("command", COMMANDS)
def test_help_lists_each_option_once(command):
    options = invoke(command, "--help").stdout
    listed = re.findall(r"^  (?:-h, )?(--[\w-]+)", options, re.MULTILINE)
    parameters = likelier.get_command(None, command).params
    flags = [p.opts[0] for p in parameters if p.param_type_name == "option"]
    assert sorted(listed) == sorted([*flags, "--help"])


def test_help_groups_the_options():
    priors = invoke("compare", "--help").stdout.partition("\nPriors:\n")[2].partition("\n\n")[0]
    assert ("--prior-risk" in priors, "--prior-odds" in priors) == (True, False)


def test_the_examples_ship_with_the_package_and_overwrite_nothing(tmp_path):
    folder = tmp_path / "examples"
    assert invoke("examples", str(folder)).exit_code == 0
    assert "13 studies" in invoke("meta", str(folder / "bcg.csv")).stdout
    (folder / "bcg.csv").write_text("edited")
    assert invoke("examples", str(folder)).exit_code == 2
    assert (folder / "bcg.csv").read_text() == "edited"
