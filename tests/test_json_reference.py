"""The manual's keys of the JSON, against those that the commands print."""

import json
import re
import shlex
from functools import cache
from pathlib import Path

import pytest
from click.testing import CliRunner

from likelier.analyses.registry import analyses
from likelier.interfaces.cli.main import likelier

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "docs" / "reference"
RUNS = """
compare 252/304 238/303 --event-is good --threshold harm:rd:0.02 --rope or:0.9,1.1 --test
compare examples/colon.csv --response died --arm arm --control observation --missing drop
compare 14/40 --null-risk 0.2 --under Earlier=from:examples/spondylitis.csv
meta examples/bcg-covariates.csv --event-is bad --subgroup allocation --covariates latitude \
  --also-where year>1960 --small-studies --leave-one-out --cumulative --publication-bias \
  --control-risk-regression --summary-of-findings --test --sensitivity
meta examples/spondylitis.csv
meta examples/stroke.csv --better lower
meta examples/infarction-data-rows.csv --analysis 1.1
analyses examples/infarction-data-rows.csv
plan --risk-control 0.3 --risk-treatment 0.2 --patients 200 --looks 1 --futility 0.2
plan --threshold risk:0.2 --risk-treatment 0.4 --patients 43
plan 31/150 42/150 --patients 600 --event-is bad
decide --bayes-factor 2.9
network examples/smoking.csv --event-is good
accuracy examples/ultrasound.csv --prevalence 0.1
logistic "low ~ age + smoke" examples/birthwt.csv --arm smoke --loo --test --crude
run examples/exposure.bug --data examples/exposure.csv --monitor OR --dic
graph "c -> a; c -> b; a -> b" --adjust a b
""".strip().splitlines()
OWN_PAGES = {
    "network": "network.md",
    "accuracy": "accuracy.md",
    "logistic": "logistic.md",
    "run": "jags.md",
    "graph": "graphs.md",
}
# The keys under these are names of parameters, priors or columns.
BY_NAME = {"parameters", "priors", "design_priors", "columns", "means", "references"}
# A study's own figures go by the names of their columns, and its effect by the parameter's.
OF_STUDIES = re.compile(r"(mean|sd)_(treatment|control)|risk")


@cache
def document(run):
    arguments = [word.replace("examples/", f"{ROOT}/examples/") for word in shlex.split(run)]
    result = CliRunner().invoke(likelier, [*arguments, "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def keys(value, by_name=frozenset(), are_names=False):
    """At any depth, less the names that stand directly under a key in `by_name`."""
    if isinstance(value, list):
        return set().union(*(keys(item, by_name) for item in value))
    if not isinstance(value, dict):
        return set()
    below = (keys(item, by_name, key in by_name) for key, item in value.items())
    return set(() if are_names else value).union(*below)


def documented(page, heading="# JSON"):
    section = (REFERENCE / page).read_text("utf-8").partition(heading)[2]
    if heading.startswith("##"):
        section = section.partition("\n## ")[0]
    return set(re.findall(r"`(\w+)`", section))


def test_every_analysis_is_run():
    """`batch` and `script` give the results of other commands."""
    assert {run.split()[0] for run in RUNS} == analyses().keys() - {"batch", "script"}


@pytest.mark.parametrize("run", RUNS, ids=lambda run: " ".join(run.split()[:2]))
def test_each_key_is_documented(run):
    known, printed = documented("json.md"), document(run)
    if page := OWN_PAGES.get(run.split()[0]):
        assert printed["results"][0].keys() - known - documented(page, "## In the JSON") == set()
    else:
        assert {
            key for key in keys(printed, BY_NAME) - known if not OF_STUDIES.fullmatch(key)
        } == set()


def test_each_documented_key_is_printed():
    printed = keys([document(run) for run in RUNS])
    assert documented("json.md") - printed - analyses().keys() == {"error"}
