import json
import zipfile

import pytest
from click.testing import CliRunner
from likelier.interfaces.cli.analyses import analyses
from table_samples import COUNTS, codes_of, counts_of, read_one

from likelier.core.errors import DataError
from likelier.data.layouts.recognition import read_studies
from likelier.data.reviews.selection import list_analyses

REVMAN = """\
Comparison Number,Outcome Number,Subgroup Number,Name,Data Type,Events 1,SD 1,Total 1,\
Events 2,SD 2,Total 2,Weight,df,Group Label 1,Group Label 2,Year of study
1,0,0,Drug against placebo,,,,,,,,,,,,
1,1,0,Death,DIC,19,,110,26,,110,100,1,Drug,Placebo,
1,1,1,Adults,,4,,50,12,,50,45,0,,,
1,1,1,Adams,,4,0,50,12,0,50,45,,,,2001
1,1,2,Children,,15,,60,14,,60,55,0,,,
1,1,2,TOTAL,,15,0,60,14,0,60,55,,,,2005
1,2,0,Days in hospital,CON,0,,50,0,,50,100,0,Drug,Placebo,
1,2,0,Adams,,0,2.5,50,0,3.1,50,100,,,,2001
1,3,0,Relapse,DIC,0,,0,0,,0,0,0,Drug,Placebo,
1,3,1,At one year,,1,,50,2,,50,100,0,,,
1,3,1,Adams,,1,0,50,2,0,50,100,,,,2001
1,3,2,At two years,,3,,50,5,,50,100,0,,,
1,3,2,Adams,,3,0,50,5,0,50,100,,,,2001
1,4,0,Falls,DIC,0,,0,0,,0,0,0,Drug,Placebo,
"""
DATA_ROWS = """\
Analysis group,Analysis number,Analysis name,Subgroup,Applicability,Study,Study year,\
Control N,Control cases,Experimental SD,Experimental cases,Experimental N
1,1,Death,Adults,SUBGROUP_AND_OVERALL,Adams,2001,50,12,0.0,4,50
1,1,Death,Children,SUBGROUP_ONLY,Baker,2005,20,5,0.0,6,20
1,1,Death,,OVERALL_ONLY,Baker,2005,60,14,0.0,15,60
1,2,Days in hospital,,SUBGROUP_AND_OVERALL,Adams,2001,50,0,2.5,0,50
1,10,Rash,,SUBGROUP_AND_OVERALL,Adams,2001,50,0,0.0,0,50
"""
SETTINGS = """\
Analysis group,Analysis number,Data type,Experimental group label,Overall estimates,\
Swap event and non-event
1,1,Dichotomous,Drug,true,false
1,2,Continuous,Drug,true,false
1,10,Dichotomous,Drug,true,true
"""


@pytest.fixture
def package(tmp_path):
    with zipfile.ZipFile(tmp_path / "review.zip", "w") as archive:
        archive.writestr("CD1-analysis-data/CD1-data-rows.csv", "\ufeff" + DATA_ROWS)
        archive.writestr("CD1-analysis-data/CD1-overall-estimates-and-settings.csv", SETTINGS)
    return tmp_path / "review.zip"


def test_revman_totals_are_never_studies(saved):
    death = read_one(saved(REVMAN), analysis="1.1", covariates="year")
    assert (counts_of(death), death.labels) == (COUNTS, ("Adams", "TOTAL"))
    assert death.subgroups == ("Adults", "Children")
    assert (death.treatment_name, death.control_name) == ("Drug", "Placebo")
    assert death.covariates["year"].tolist() == [2001, 2005]


def test_by_default_every_binary_analysis_runs_as_the_review_pooled_it(saved):
    found = read_studies(saved(REVMAN))
    assert [data.outcome for data in found] == [
        "1.1 Death",
        "1.3.1 Relapse: At one year",
        "1.3.2 Relapse: At two years",
    ]
    assert (counts_of(found[2]), codes_of(found[2])) == ([[3, 50, 5, 50]], ["not-pooled"])
    assert "1.2, 1.4" in found[0].reading.sentences()[-1]


def test_revman_settings_and_subgroups_that_state_their_type(saved):
    text = (
        "Comparison Number,Outcome Number,Subgroup Number,Name,Data Type,Totals,"
        "Swap event and non-event,Events 1,Total 1,Events 2,Total 2\n"
        "1,0,0,Drug against placebo,,,,,,,\n"
        "1,1,0,Relapse,DIC,SUB,Yes,4,100,7,100\n"
        "1,1,1,At one year,DIC,,,1,50,2,50\n1,1,1,Adams,,,,1,50,2,50\n"
        "1,1,2,At two years,,,,0,0,0,0\n1,1,2,Adams,,,,3,50,5,50\n"
    )
    first, second = read_studies(saved(text))
    assert (counts_of(first), counts_of(second)) == ([[1, 50, 2, 50]], [[3, 50, 5, 50]])
    assert second.outcome == "1.1.2 Relapse: At two years"
    assert codes_of(first) == ["not-pooled", "events-swapped"]


def test_an_export_without_data_types(saved):
    bare = REVMAN.replace("DIC", "").replace("CON", "")
    kinds = [(each.kind, len(each.rows)) for each in list_analyses(saved(bare))]
    assert kinds[:3] == [("dichotomous", 2), ("continuous", 1), ("dichotomous", 2)]


@pytest.mark.parametrize(
    ("wanted", "cause"), [("1.2", "is continuous"), ("1.4", "no studies"), ("9", "one of 1.1, 1.2")]
)
def test_analyses_that_cannot_be_run(wanted, cause, saved):
    with pytest.raises(DataError, match=cause):
        read_studies(saved(REVMAN), analysis=wanted)


def test_a_cochrane_package(package):
    death, rash = read_studies(package)
    assert (counts_of(death), death.treatment_name) == (COUNTS, "Drug")
    assert (death.subgroups, codes_of(death)) == (("Adults", "(none)"), ["subgroup-only"])
    assert (rash.outcome, codes_of(rash)) == ("1.10 Rash", ["events-swapped"])
    assert counts_of(read_one(package, analysis="1.1.2")) == [[6, 20, 5, 20]]
    assert read_one(package, analysis="death").outcome == "1.1 Death"


def test_the_data_rows_alone(saved):
    assert counts_of(read_one(saved(DATA_ROWS))) == COUNTS


def test_the_command_lists_analyses(package):
    text = CliRunner().invoke(analyses, [str(package)], catch_exceptions=False).output
    assert all(word in text for word in ("1.1.2", "Children", "continuous", "--analysis"))
    results = json.loads(CliRunner().invoke(analyses, [str(package), "--json"]).output)["results"]
    assert [(x["number"], x["binary"], x["studies"]) for x in results] == [
        ("1.1", True, 2),
        ("1.2", False, 1),
        ("1.10", True, 1),
    ]
