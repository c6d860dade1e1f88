import io
import json
import zipfile

import numpy as np
import pytest
from click.testing import CliRunner
from table_samples import COUNTS, codes_of, counts_of, read_one

from likelier import list_analyses, meta
from likelier.core.errors import DataError, LimitError, OptionError
from likelier.data import limits
from likelier.data.layouts.recognition import read_studies
from likelier.data.reviews.analyses import ReviewSettings, StoredResult
from likelier.interfaces.cli.main import likelier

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
RM5 = """\
<?xml version="1.0" encoding="ISO-8859-1"?>
<COCHRANE_REVIEW REVMAN_VERSION="5">
<STUDIES_AND_REFERENCES><STUDIES><INCLUDED_STUDIES>
<STUDY ID="STD-Adams-2001" NAME="Adams 2001" YEAR="2001"/>
<STUDY ID="STD-M_x00fc_ller-2005" NAME="Müller 2005" YEAR="2005"/>
</INCLUDED_STUDIES></STUDIES></STUDIES_AND_REFERENCES>
<ANALYSES_AND_DATA><COMPARISON NO="2"><NAME>Drug against placebo</NAME>
<DICH_OUTCOME NO="1" EFFECT_MEASURE="RR" METHOD="MH" RANDOM="NO" TOTALS="YES" SWAP_EVENTS="NO"
 CI_TOTAL="95" EFFECT_SIZE="0.731" CI_START="0.431" CI_END="1.239" CHI2="3.5" I2="71.4" TAU2="0.0"
 EVENTS_1="19" TOTAL_1="110" EVENTS_2="26" TOTAL_2="110">
 <NAME>Death at &lt; 30 days</NAME>
 <GROUP_LABEL_1>Drug</GROUP_LABEL_1><GROUP_LABEL_2>Placebo</GROUP_LABEL_2>
 <GRAPH_LABEL_1>Favours drug</GRAPH_LABEL_1><GRAPH_LABEL_2>Favours placebo</GRAPH_LABEL_2>
 <DICH_SUBGROUP NO="1" EFFECT_SIZE="0.333" CI_START="0.115" CI_END="0.964"><NAME>Adults</NAME>
  <DICH_DATA STUDY_ID="STD-Adams-2001" EVENTS_1="4" TOTAL_1="50" EVENTS_2="12" TOTAL_2="50"/>
 </DICH_SUBGROUP>
 <DICH_SUBGROUP NO="2"><NAME>Infants</NAME></DICH_SUBGROUP>
 <DICH_SUBGROUP NO="3" EFFECT_SIZE="0.0" CI_START="0.0" CI_END="0.0"><NAME>Children</NAME>
  <DICH_DATA STUDY_ID="STD-M_x00fc_ller-2005" EVENTS_1="15" TOTAL_1="60" EVENTS_2="14"
   TOTAL_2="60"/>
 </DICH_SUBGROUP>
</DICH_OUTCOME>
<IPD_OUTCOME NO="2" TOTALS="YES"><NAME>Survival</NAME><EFFECT_MEASURE>Hazard Ratio</EFFECT_MEASURE>
 <IPD_DATA STUDY_ID="STD-Adams-2001" EVENTS_1="4" TOTAL_1="50" EVENTS_2="12" TOTAL_2="50"
  O_E="-3.1" VAR="3.9"/>
</IPD_OUTCOME>
<CONT_OUTCOME NO="3" EFFECT_MEASURE="MD" TOTALS="YES"><NAME>Days in hospital</NAME>
 <CONT_DATA STUDY_ID="STD-Adams-2001" MEAN_1="5" SD_1="2" TOTAL_1="50" MEAN_2="6" SD_2="2"
  TOTAL_2="50"/>
</CONT_OUTCOME>
<OTHER_OUTCOME NO="4"><NAME>Costs</NAME>
 <OTHER_DATA STUDY_ID="STD-Adams-2001"><TR><TD><P>High</P></TD></TR></OTHER_DATA>
</OTHER_OUTCOME>
</COMPARISON></ANALYSES_AND_DATA></COCHRANE_REVIEW>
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
Analysis group,Analysis number,Analysis name,Data type,Experimental group label,Effect measure,\
Analysis model,Overall estimates,Swap event and non-event,Graph label (left),Mean,CI start,CI end
1,1,Death,Dichotomous,Drug,Risk Ratio,Random effect,true,false,Favours&nbsp;drug,0.65,0.21,2.02
1,2,Days in hospital,Continuous,Drug,Mean Difference,Fixed effect,true,false,,n/a,-1,1
1,3,Falls,Dichotomous,Drug,Odds Ratio,Fixed effect,true,false,,,,
1,10,Rash,Dichotomous,Drug,Odds Ratio,Fixed effect,true,true,,,,
"""
SUBGROUPS = """\
Analysis group,Analysis number,Subgroup,Subgroup number,Mean,CI start,CI end
1,1,Infants,1,,,
1,1,Children,2,1.2,0.44,3.3
1,1,Adults,3,0.33,0.12,0.96
"""
RASH = "1.10 Rash (not having the event)"
PACKAGE = {
    "CD1-analysis-data/CD1-data-rows.csv": "\ufeff" + DATA_ROWS,
    "CD1-analysis-data/CD1-overall-estimates-and-settings.csv": SETTINGS,
    "CD1-analysis-data/CD1-subgroup-estimates.csv": SUBGROUPS,
}


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def data_rows(*rows, name="Death"):
    """One analysis without its settings: subgroup, study, counts, weight, and any other cells."""
    unused = dict.fromkeys(("GIV Mean", "GIV SE", "O-E", "Mean", "CI start", "CI end"), 0.0)
    headers = ("Experimental cases", "Experimental N", "Control cases", "Control N")
    records = [
        {"Analysis group": 1, "Analysis number": 1, "Analysis name": name, "Subgroup": subgroup}
        | {"Study": study, **dict(zip(headers, counts, strict=True)), "Weight": weight}
        | unused
        | dict(*others)
        for subgroup, study, counts, weight, *others in rows
    ]
    return {header: [record[header] for record in records] for header in records[0]}


def structure(source, **options):
    return {data.outcome: len(data) for data in read_studies(source, **options)}


@pytest.fixture
def package(saved):
    return saved(zipped(PACKAGE), "review.zip")


@pytest.fixture
def unpacked(tmp_path):
    zipfile.ZipFile(io.BytesIO(zipped(PACKAGE))).extractall(tmp_path / "review")
    return tmp_path / "review"


def test_revman_totals_are_never_studies(saved):
    death = read_one(saved(REVMAN), analysis="1.1", covariates="year")
    assert (counts_of(death), death.labels) == (COUNTS, ("Adams", "TOTAL"))
    assert death.subgroups == ("Adults", "Children")
    assert (death.treatment_name, death.control_name) == ("Drug", "Placebo")
    assert death.covariates["year"].tolist() == [2001, 2005]


@pytest.mark.parametrize("heading", ["0,,0,0,,0,0", "4,,100,7,,100,200"])
def test_by_default_every_analysis_runs_as_the_review_pooled_it(heading, saved):
    found = read_studies(saved(REVMAN.replace("Relapse,DIC,0,,0,0,,0,0", f"Relapse,DIC,{heading}")))
    assert [data.outcome for data in found] == [
        "1.1 Death",
        "1.2 Days in hospital",
        "1.3.1 Relapse: At one year",
        "1.3.2 Relapse: At two years",
    ]
    assert (counts_of(found[3]), codes_of(found[3])) == ([[3, 50, 5, 50]], ["not-pooled"])
    assert "combine: 1.4" in found[0].reading.sentences()[-1]


def test_revman_settings_and_subgroups_that_state_their_type(saved):
    text = (
        "Comparison Number,Outcome Number,Subgroup Number,Name,Data Type,Totals,"
        "Swap event and non-event,Events 1,Total 1,Events 2,Total 2\n"
        "1,0,0,Drug against placebo,,,,,,,\n"
        "1,1,0,Relapse,DIC,SUB,Yes,4,100,7,100\n"
        "1,1,1,At one year,DIC,,,1,50,2,50\n1,1,1,Adams,,,,1,50,2,50\n"
        "1,1,2,At two years,,,,0,0,0,0\n1,1,2,Adams,,,,3,50,5,50\n"
    )
    first, second = read_studies(saved(text), review_settings="ignore")
    assert (counts_of(first), counts_of(second)) == ([[1, 50, 2, 50]], [[3, 50, 5, 50]])
    assert second.outcome == "1.1.2 Relapse: At two years"
    assert codes_of(first) == ["not-pooled", "events-swapped"]


def test_an_export_without_subgroups(saved):
    lines = REVMAN.splitlines()
    kept = [line.replace("1,1,1,", "1,1,0,").replace("1,1,2,", "1,1,0,") for line in lines[4:7:2]]
    death = read_one(saved("\n".join([*lines[:3], *kept])))
    assert (counts_of(death), death.subgroups) == (COUNTS, None)


def test_an_export_without_data_types(saved):
    bare = REVMAN.replace("DIC", "").replace("CON", "")
    kinds = [(each.kind, len(each.rows)) for each in list_analyses(saved(bare))]
    assert kinds[:3] == [("dichotomous", 2), ("continuous", 1), ("dichotomous", 2)]


@pytest.mark.parametrize(("wanted", "cause"), [("1.4", "no studies"), ("9", "one of 1.1, 1.2")])
def test_analyses_that_cannot_be_run(wanted, cause, saved):
    with pytest.raises(DataError, match=cause) as caught:
        read_studies(saved(REVMAN), analysis=wanted)
    assert (caught.value.option, caught.value.candidates) == ("analysis", ("1.1", "1.2", "1.3"))


def test_an_rm5_file(saved):
    path = saved(RM5, "review.rm5", "latin-1")
    death = read_one(path, analysis="2.1", covariates="year")
    assert (death.outcome, counts_of(death)) == ("2.1 Death at < 30 days", COUNTS)
    assert (death.labels, death.subgroups) == (
        ("Adams 2001", "Müller 2005"),
        ("Adults", "Children"),
    )
    assert death.covariates["year"].tolist() == [2001, 2005]
    first, *others = list_analyses(path)
    assert [x.kind for x in others] == ["O-E and variance", "continuous", "other data"]
    assert [x.settings.measure for x in others] == ["hr", "md", None]
    assert first.comparison == "Drug against placebo"
    assert first.settings == ReviewSettings(
        measure="rr",
        model="common",
        method="MH",
        level=0.95,
        treatment="Drug",
        control="Placebo",
        left_label="Favours drug",
        right_label="Favours placebo",
        total=True,
        subtotals=True,
    )
    assert first.stored == StoredResult(0.731, 0.431, 1.239, 0.0, 3.5, 71.4)
    assert [(x.number, bool(x.stored)) for x in first.subgroups] == [("2.1.1", 1), ("2.1.3", 0)]


def test_an_rm5_file_with_subtotals_only_and_swapped_events(saved):
    text = RM5.replace('TOTALS="YES" SWAP_EVENTS="NO"', 'TOTALS="SUB" SWAP_EVENTS="YES"')
    path = saved(zipped({"review.rm5": text.encode("latin-1")}), "review.zip")
    adults, children, *_ = read_studies(path)
    assert children.outcome == "2.1.3 Death at < 30 days: Children (not having the event)"
    assert counts_of(adults) == [[46, 50, 38, 50]]
    assert codes_of(adults) == ["not-pooled", "events-swapped"]
    assert list_analyses(path)[0].stored is None


@pytest.mark.parametrize(
    ("doctype", "text", "cause"),
    [
        ('<!DOCTYPE r [<!ENTITY a "ha"><!ENTITY b "&a;&a;">]>', "&b;", "document type"),
        ('<!DOCTYPE r [<!ENTITY a SYSTEM "other.txt">]>', "&a;", "document type"),
        ("", "<OPEN>", "damaged.*line 1"),
        ('<?xml version="1.0" encoding="none-such"?>', "", "damaged"),
        ("", "<ANALYSES_AND_DATA/>", "without comparisons"),
        ("", '<ANALYSES_AND_DATA><COMPARISON NO="1"/></ANALYSES_AND_DATA>', "no studies"),
        ("", "<P>" * 50_000 + "</P>" * 50_000, "without comparisons"),
    ],
    ids=["entities", "outside", "cut short", "encoding", "protocol", "empty", "deep"],
)
def test_xml_that_is_refused(doctype, text, cause, saved):
    with pytest.raises(DataError, match=cause):
        read_studies(saved(f"{doctype}<COCHRANE_REVIEW>{text}</COCHRANE_REVIEW>", "review.rm5"))


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("MAX_REVIEW_BYTES", RM5.encode("latin-1")),
        ("MAX_REVIEW_ELEMENTS", RM5.encode("latin-1")),
        ("MAX_REVIEW_BYTES", zipped(PACKAGE)),
        ("MAX_REVIEW_BYTES", zipped({"CD1-data.zip": zipped(PACKAGE)})),
    ],
    ids=["xml", "tags", "package", "inner zip"],
)
def test_a_review_past_a_limit(limit, content, saved, monkeypatch):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(LimitError, match="more than 100 "):
        read_studies(saved(content, "review"))


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"a.zip": zipped({"b.zip": zipped(PACKAGE)})}, "holds no Cochrane data package"),
        ({"a-data.zip": zipped(PACKAGE), "b-data.zip": zipped(PACKAGE)}, "several reviews"),
        ({"a-data-rows.csv": DATA_ROWS, "b-data-rows.csv": DATA_ROWS}, "several reviews"),
        ({"a-data.zip": b"not a zip file"}, "damaged"),
    ],
    ids=["three deep", "two packages", "two tables", "damaged"],
)
def test_archives_that_are_refused(members, cause, saved):
    with pytest.raises(DataError, match=cause):
        read_studies(saved(zipped(members), "review.zip"))


def test_a_cochrane_package(package):
    death, _, rash = read_studies(package)
    assert (counts_of(death), death.treatment_name) == (COUNTS, "Drug")
    assert (death.subgroups, codes_of(death)) == (("Adults", ""), ["subgroup-only"])
    assert (rash.outcome, codes_of(rash)) == (RASH, ["events-swapped"])
    assert counts_of(read_one(package, analysis="1.1.2")) == [[6, 20, 5, 20]]
    assert read_one(package, analysis="death").outcome == "1.1 Death"
    assert read_one(package, analysis="1.1.3").outcome == "1.1.3 Death: Adults"


def test_a_number_would_confuse_analysis_10_with_1(package):
    assert read_one(package, analysis="1.10").outcome == RASH
    with pytest.raises(OptionError, match="text"):
        read_studies(package, analysis=1.10)


def test_an_overview_says_what_was_read_and_marks_its_doubtful_rows(package):
    fits = meta(package, workers=1)
    death, rash = (row[-1] for row in fits.overview().rows)
    assert "about non-events" in rash
    assert "no non-events" in rash
    assert not death
    assert fits.text().split()[0] == "Read"


def test_a_package_keeps_what_the_review_states(package):
    death = list_analyses(package)[0]
    stated = death.settings
    assert (stated.measure, stated.model, stated.left_label) == ("rr", "random", "Favours drug")
    assert [x.stored.estimate for x in (death, *death.subgroups)] == [0.65, 1.2, 0.33]


def test_every_way_to_give_a_package_reads_alike(package, unpacked, saved):
    export = {"review/article.pdf": "", "review/files/1-data.zip": package.read_bytes()}
    (unpacked.parent / "export").mkdir()
    saved(package.read_bytes(), "export/1-data.zip")
    inner = unpacked / "CD1-analysis-data"
    (inner / "._CD1-data-rows.csv").write_bytes(b"\0")
    sources = [unpacked, inner, inner / "CD1-data-rows.csv", unpacked.parent / "export"]
    expected = [analysis.to_dict() for analysis in list_analyses(package)]
    for source in (*sources, saved(zipped(export), "export.zip")):
        assert [analysis.to_dict() for analysis in list_analyses(source)] == expected


def test_another_reviews_settings_are_not_taken(unpacked):
    rows = unpacked / "CD1-analysis-data" / "CD2-data-rows.csv"
    rows.write_text(DATA_ROWS)
    assert read_one(rows, analysis="1.1").treatment_name is None
    with pytest.raises(DataError, match="several reviews"):
        read_studies(unpacked)


def test_a_folder_without_a_package(tmp_path):
    with pytest.raises(DataError, match="holds no Cochrane data package"):
        read_studies(tmp_path)


def test_the_data_rows_alone(saved):
    death, _, rash = read_studies(saved(DATA_ROWS))
    assert counts_of(death) == COUNTS
    assert (counts_of(rash), codes_of(rash)) == ([[0, 50, 0, 50]], ["type-not-stated"])
    assert codes_of(read_one(saved(DATA_ROWS), analysis="1.1.2")) == ["subgroups-renumbered"]


WHOLE = {"1.1 Death": 3}
SUBTOTALS = {"1.1.1 Death: Early": 2, "1.1.2 Death: Late": 1}
STUDIES = {"1.1.1 Death: Early: Adams": 1, "1.1.1 Death: Early: Baker": 1, "1.1.2 Death: Late": 1}


@pytest.mark.parametrize(
    ("weights", "late", "expected"),
    [
        ((30, 50, 20), (5, 50, 9, 50), WHOLE),
        ((33.3, 33.3, 33.3), (5, 50, 9, 50), WHOLE),
        ((40, 60, 100), (5, 50, 9, 50), SUBTOTALS),
        ((100, 100, 100), (5, 50, 9, 50), STUDIES),
        ((0, 0, 0), (5, 50, 9, 50), STUDIES),
        # With or without a total, a subgroup without events has no weight.
        ((40, 60, None), (0, 50, 0, 50), SUBTOTALS),
        # Rows have been deleted, and the weights could have added up to either 100 or 200.
        ((20, 30, 25), (5, 50, 9, 50), SUBTOTALS),
    ],
)
def test_weights_show_what_the_review_adds_up(weights, late, expected):
    rows = [("Early", "Adams", COUNTS[0]), ("Early", "Baker", COUNTS[1]), ("Late", "Adams", late)]
    table = data_rows(*((*row, weight) for row, weight in zip(rows, weights, strict=True)))
    assert structure(table) == structure(table, analysis="1.1") == expected


def test_studies_that_the_review_only_lists_are_not_pooled():
    table = data_rows(("", "Adams", COUNTS[0], 0), ("", "Adams", COUNTS[1], 0))
    assert structure(table) == {"1.1 Death: Adams (1)": 1, "1.1 Death: Adams (2)": 1}


@pytest.mark.parametrize(("second", "parts"), [("Baker", 1), ("Adams", 2)])
def test_without_weights_no_study_is_counted_twice(second, parts):
    table = data_rows(("Early", "Adams", COUNTS[0], 0), ("Late", second, COUNTS[1], 0))
    del table["Weight"]
    assert len(read_studies(table)) == parts


def test_a_row_without_a_subgroup_is_not_lost_among_subtotals():
    table = data_rows(("Early", "Adams", COUNTS[0], 100), ("", "Baker", COUNTS[1], 100))
    assert list(structure(table)) == ["1.1.1 Death: Early", "1.1.2 Death: Subgroup 2"]


def test_subgroups_of_one_name_stay_apart():
    table = data_rows(
        ("Other", "Adams", COUNTS[0], 40, {"Subgroup number": 2}),
        ("Other", "Baker", COUNTS[1], 60, {"Subgroup number": 5}),
    )
    assert read_one(table).subgroups == ("Other (1.1.2)", "Other (1.1.5)")


@pytest.mark.parametrize(
    ("counts", "cells", "kind"),
    [
        ((4, 50, 12, 50), {"O-E": -3.1, "Mean": 0.45}, "O-E and variance"),
        # Peto's odds ratio is exp((O - E) / V), with V = 50 * 50 * 16 * 84 / (100^2 * 99).
        ((4, 50, 12, 50), {"O-E": -4.0, "Mean": 0.307718}, "dichotomous"),
        ((4, 50, 12, 50), {"GIV Mean": -0.8, "GIV SE": 0.5, "Mean": 0.45}, "contrast level"),
        ((0, 50, 0, 50), {"GIV SE": 0.14, "CI start": -0.27, "CI end": 0.27}, "contrast level"),
        ((0, 50, 0, 50), {"GIV SE": 0.02, "CI start": -0.038, "CI end": 0.038}, "dichotomous"),
        ((0, 0, 0, 0), {}, "not stated"),
    ],
)
def test_estimates_show_the_type_of_data(counts, cells, kind):
    interval = {"CI start": 0.1, "CI end": 2.0} if "Mean" in cells else {}
    (analysis,) = list_analyses(data_rows(("", "Adams", counts, 100, interval | cells)))
    assert analysis.kind == kind


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize("measure", ["or", "rr", "rd"])
def test_estimates_show_the_measure_and_any_swap(measure, swapped):
    rng = np.random.default_rng(3)
    for _ in range(10):
        n = rng.integers(30, 300, (4, 2))
        events = rng.integers(1, n // 2)
        risks = 1 - events / n if swapped else events / n
        scale = {"or": risks / (1 - risks), "rr": risks}.get(measure)
        estimates = risks[:, 0] - risks[:, 1] if scale is None else scale[:, 0] / scale[:, 1]
        events[0, 0] += 3  # A count that was corrected after the export.
        rows = [
            ("", f"Trial {i}", (a, n1, c, n0), 25, {"Mean": round(estimates[i], 6), "CI end": 99.5})
            for i, (a, c, n1, n0) in enumerate(np.hstack([events, n]).tolist())
        ]
        (analysis,) = list_analyses(data_rows(*rows))
        assert (analysis.settings.measure, analysis.settings.swapped) == (measure, swapped)


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("Age &lt; 65&nbsp;years", "Age < 65 years"),
        ("<i>H. pylori</i>, 10<sup>9</sup>/L, SpO<sub>2</sub>", "H. pylori, 10⁹/L, SpO₂"),
        ("Hb <8 or >12 &not treated, A&E", "Hb <8 or >12 &not treated, A&E"),
    ],
)
def test_names_lose_their_html(stored, shown):
    data = read_one(data_rows((stored, stored, COUNTS[0], 100), name=stored))
    assert (data.outcome, data.labels, data.subgroups) == (f"1.1 {shown}", (shown,), (shown,))


def test_years_are_found_in_free_text_or_in_the_name():
    given = [("Adams", "2019a"), ("Baker", "1989 Oct"), ("Cole 2005b", "492"), ("Day 1999", "2001")]
    rows = [("", study, COUNTS[0], 25, {"Study year": year}) for study, year in given]
    years = read_one(data_rows(*rows), covariates="year").covariates["year"]
    assert years.tolist() == [2019, 1989, 2005, 2001]


def test_rows_are_taken_as_the_review_has_them():
    sizes = [40, 44, 46, 48, 50, 52, 54, 56, 58, 60, 999]
    rows = [("", f"Trial {n}", (3, n, 4, n), 8) for n in sizes]
    rows += [("", "Adams 2001a", (4, 50, 12, 50), 6), ("", "Adams 2001b", (7, 51, 12, 50), 6)]
    assert counts_of(read_one(data_rows(*rows))) == [list(row[2]) for row in rows]


def test_the_command_lists_analyses(package):
    def run(*arguments):
        command = ["analyses", str(package), *arguments]
        return CliRunner().invoke(likelier, command, catch_exceptions=False).output

    assert all(word in run() for word in ("1.1.2", "Children", "continuous", "--analysis"))
    assert [
        (x["number"], x["binary"], x["studies"]) for x in json.loads(run("--json"))["results"]
    ] == [
        ("1.1", True, 2),
        ("1.2", False, 1),
        ("1.3", True, 0),
        ("1.10", True, 1),
    ]
