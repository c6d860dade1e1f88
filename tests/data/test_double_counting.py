"""Patients who would be counted twice: in rows of their own, or in an arm that trials share."""

import html

import numpy as np
import pandas as pd
import pytest
from table_samples import HEADER, codes_of, counts_of, read_one

import likelier as lk
from likelier.core.errors import DataError, OptionError
from likelier.data.layouts.double_counting import check_repeats
from likelier.data.reading import read_table

PEOPLE = 40


def people(seed=0, **columns):
    """A row for each patient of a trial."""
    rng = np.random.default_rng(seed)
    arm, y = np.tile(["drug", "control"], PEOPLE // 2), rng.integers(0, 2, PEOPLE)
    return pd.DataFrame({"arm": arm, "y": y, **columns})


def traits(seed):
    rng = np.random.default_rng(seed)
    return {"sex": rng.choice(["F", "M"], PEOPLE), "age": rng.integers(30, 80, PEOPLE)}


def twice(frame, **second):
    """Each patient again, with these columns telling the two rows apart."""
    return pd.concat(
        [frame.assign(**{k: v[i] for k, v in second.items()}) for i in (0, 1)], ignore_index=True
    )


def stacked(*frames):
    return pd.concat(frames, ignore_index=True)


def patients_in(frame, **options):
    data = read_one(frame, response="y", **options)
    return int(data.n_treatment.sum() + data.n_control.sum())


NUMBERS = np.arange(1, PEOPLE + 1)
CODES = [f"P{number:02}" for number in NUMBERS]


@pytest.mark.parametrize(
    "header",
    [
        "USUBJID",
        "SUBJID",
        "id",
        "Patient",
        "Patient No.",
        "participant_id",
        "record_id",
        "Study ID",
    ],
)
def test_visits_are_not_patients(header):
    frame = twice(people(**{header: CODES}), visit=("day 7", "day 28"))
    with pytest.raises(DataError, match=r"80 rows are from 40 patients \('P01' is in rows 0, 40"):
        patients_in(frame)
    data = read_one(frame, response="y", repeats="independent")
    assert (int(data.n_control[0]), codes_of(data)) == (40, ["repeats-independent"])


def test_the_stop_offers_an_analysis_of_each_visit():
    frame = twice(people(id=NUMBERS), AVISIT=("day 7", "day 28")).assign(PARAMCD="RESP")
    with pytest.raises(DataError, match="each 'AVISIT', name that column with `outcome`") as caught:
        lk.compare(frame, response="y")
    assert caught.value.option == "repeats"
    visits = lk.read_studies(frame, response="y", outcome="AVISIT")
    assert [int(visit.n_control[0]) for visit in visits] == [20, 20]
    assert len(lk.compare(frame, response="y", study="AVISIT")) == 2


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (twice(people(id=NUMBERS), arm=("drug", "control")), {}),
        (twice(people(id=NUMBERS), visit=(1, 2)), {"study": "visit"}),
        (twice(people(patient_id=NUMBERS), eye="LR").assign(id=range(80)), {}),
        (twice(people(id=NUMBERS, **traits(1)), site=("arm", "leg")), {}),
        (twice(people(USUBJID=CODES), STUDYID=("core", "extension")), {}),
        (twice(twice(people(SUBJID=NUMBERS), SITEID=(1, 2)), visit=(1, 2)), {}),
        (people(id=[*NUMBERS[:-1], 7]), {}),
        (twice(people(id=NUMBERS), x=(1, 2)).assign(record_id=range(80)), {}),
        (twice(people(id=(NUMBERS + 3) // 4, **traits(1)), visit=(1, 2)), {}),
    ],
    ids=[
        *("crossover", "visit as study", "eyes", "body sites", "extension", "sites", "one slip"),
        *("numbered rows", "families at visits"),
    ],
)
def test_other_ways_of_repeating_a_patient(frame, options):
    with pytest.raises(DataError, match="each row would count as a patient"):
        patients_in(frame, **options)


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (twice(people(id=NUMBERS), study="AB"), {}),
        (twice(people(id=NUMBERS), source="AB"), {"study": "source"}),
        (twice(people(patient_id=NUMBERS), centre=(1, 2)), {}),
        (stacked(*(people(SUBJID=NUMBERS, SITEID=site, **traits(site)) for site in (1, 2))), {}),
        (twice(people(SUBJID=NUMBERS), x=(1, 2)).assign(USUBJID=range(80)), {}),
        (people(patient=(NUMBERS + 1) // 2, **traits(1)), {}),
        (people(id=(NUMBERS + 3) // 4, **traits(1)), {}),
        (people(family_id=NUMBERS // 4, cluster=NUMBERS // 10, stratum=NUMBERS // 2), {}),
        (people(patient=np.tile(["adult", "child", "infant", "neonate"], 10)), {}),
        (people(patient=NUMBERS % 2, study_id=NUMBERS % 5), {}),
        (people(Child=np.tile(list("AABC"), 10), infant=NUMBERS // 2 / 4), {}),
        (people(id=["", "NA", "", "NA", *CODES[4:]]), {}),
    ],
    ids=[
        *("numbered in each study", "in each named study", "in each centre", "in each site"),
        *("a surer identifier", "numbered in each arm", "families", "groups", "a trait"),
        *("codes", "a class and a weight", "unknown"),
    ],
)
def test_a_repeated_number_is_not_always_a_repeated_patient(frame, options):
    assert patients_in(frame, **options) == len(frame)


def test_only_the_rows_in_use_can_repeat():
    frame = twice(people(record_id=NUMBERS), y=(np.nan, NUMBERS % 2))
    assert patients_in(frame, missing="drop") == PEOPLE


def test_a_model_allows_for_repeats_only_by_grouping_each_patient():
    frame = twice(people(id=NUMBERS, code=CODES, site=NUMBERS // 10), visit=(1, 2))
    table = read_table(frame.assign(row=range(80)))
    for group in (["id"], ["code"], ["site", "id"]):
        assert check_repeats(table, "stop", groups=[["visit"], group]) is table
    for group in (["site"], ["visit"], ["row"]):
        with pytest.raises(DataError, match=r"Add \(1\|id\)"):
            check_repeats(table, "stop", groups=[group], remedy="Add (1|{}).")


OTHERS = "Box 2014,20,100,19,100\nFir 2016,26,120,27,121\n"


def trials(first, second, control="9,41"):
    return f"{HEADER}{first},5,40,{control}\n{OTHERS}{second},7,42,{control}\n"


@pytest.mark.parametrize(
    ("first", "second", "joint"),
    [
        ("Ash 2011", "Ash 2011", "Ash 2011"),
        ("Ash 2011a", "Ash 2011b", "Ash 2011"),
        ("Ash 2011 (10 mg)", "Ash 2011 (15 mg)", "Ash 2011"),
        ("Ash et al. (2011) low dose", "Ash et al. (2011) high dose", "Ash et al. (2011)"),
        ("Ash low 2011", "ASH high 2011", "Ash low 2011 + ASH high 2011"),
        ("Ash 1000 mg", "Ash 2000 mg", "Ash"),
        ("Ash_A", "Ash_B", "Ash"),
        ("TIMI-11 arm 1", "TIMI-11 arm 2", "TIMI-11 arm"),
        ("Study 3a", "Study 3b", "Study 3"),
    ],
)
def test_a_shared_control_counts_once(first, second, joint, saved):
    path = saved(trials(first, second))
    with pytest.raises(DataError, match="rows 2, 5 have the same control arm, 9/41") as caught:
        read_one(path)
    assert (caught.value.option, caught.value.candidates) == (
        "shared_control",
        ("repeated", "split"),
    )
    data = read_one(path, shared_control="repeated")
    assert (counts_of(data)[0], len(data), data.labels[0]) == ([12, 82, 9, 41], 3, joint)
    data = read_one(path, shared_control="split")
    assert (int(data.n_control.sum()), codes_of(data)[0]) == (303, "shared-control")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Ash 2011", "Ash 2013"),
        ("Ash 2011", "Oak 2011"),
        ("de Ash 2011", "de Oak 2011"),
        ("ISIS-2", "ISIS-3"),
        ("Trial A", "Trial B"),
        ("Centre 1", "Centre 12"),
        ("S1", "S2"),
        ("", ""),
    ],
)
def test_small_arms_are_often_alike_by_chance(first, second, saved):
    for options, codes in (({}, []), ({"shared_control": "repeated"}, ["controls-alike"])):
        data = read_one(saved(trials(first, second)), **options)
        assert (len(data), codes_of(data)) == (4, codes)


def test_large_arms_are_not(saved):
    with pytest.raises(DataError, match="the same control arm, 47/203"):
        read_one(saved(trials("Low dose", "High dose", "47,203")))
    assert codes_of(read_one(saved(trials("Low dose", "High dose", "47,200")))) == []
    unlabelled = saved(trials("", "", "47,203"))
    assert codes_of(read_one(unlabelled)) == ["shared-control"]
    assert counts_of(read_one(unlabelled, shared_control="repeated"))[0] == [12, 82, 47, 203]


def test_a_shared_treatment_arm_and_a_row_per_arm(saved):
    rows = "Ash a,drug,5,40\nAsh a,control,9,41\nAsh b,drug,5,40\nAsh b,control,8,39\n"
    path = saved("study,arm,events,n\n" + rows)
    with pytest.raises(DataError, match="the same treatment arm, 5/40"):
        read_one(path)
    assert counts_of(read_one(path, shared_control="repeated")) == [[5, 40, 17, 80]]


def test_added_arms_keep_only_the_traits_that_they_share(saved):
    rows = "Ash a,5,2011,x,5,40,9,41\nAsh b,10,,x,7,42,9,41\nBox,20,2014,y,2,10,3,10\n"
    path = saved("study,dose,start,subgroup,rt,nt,rc,nc\n" + rows)
    data = read_one(path, shared_control="repeated", covariates="dose,start")
    np.testing.assert_equal(data.covariates, {"dose": [np.nan, 20], "start": [2011, 2014]})
    assert data.subgroups == ("x", "y")
    assert "They differ in 'dose'" in data.notes[0].message


def test_nothing_is_shared_between_outcomes_or_rows_compared_one_by_one(saved):
    text = "outcome,study,rt,nt,rc,nc\ndeath,Ash,5,40,9,41\nstroke,Ash,7,40,9,41\n"
    assert [codes_of(each) for each in lk.read_studies(saved(text))] == [[], []]
    assert len(lk.compare(saved(trials("Ash 2011a", "Ash 2011b")))) == 4


def test_the_options_are_refused_where_they_mean_nothing(saved):
    with pytest.raises(OptionError, match="shared_control"):
        read_one(saved("study,events,n\nA,1,9\n"), shared_control="split")
    with pytest.raises(OptionError, match="repeats"):
        read_one(saved(HEADER + OTHERS), repeats="independent")


def test_the_stop_lists_every_shared_arm_that_its_answer_will_apply_to(saved):
    text = trials("Ash 2011a", "Ash 2011b") + "Oak a,1,9,2,8\nOak b,3,9,2,8\n"
    with pytest.raises(DataError, match=r"rows 2, 5 .*; rows 6, 7 .*'Oak a', 'Oak b'"):
        read_one(saved(text))


def test_joined_studies_are_named_and_the_methods_say_so_once(saved, tmp_path):
    text = trials("Hall 1996", "Llivina 1988", "47,203") + "Oak a,1,9,2,8\nOak b,3,9,2,8\n"
    fit = lk.meta(saved(text), shared_control="repeated")
    first, _ = (note for note in fit.notes if note.code == "shared-control")
    assert "'Hall 1996' and 'Llivina 1988' are one study" in first.message
    fit.report(page := tmp_path / "report.html")
    assert html.unescape(page.read_text("utf-8")).count(first.methods) == 1


def test_a_column_says_for_each_study_whether_its_control_is_repeated_or_split(saved):
    text = (
        "study,rt,nt,rc,nc,Shared control\n"
        "Ash a,5,40,9,41,{}\nAsh b,7,42,9,41,\nOak a,1,9,2,8,\nOak b,3,9,2,8,{}\n"
    )
    for cells, options in (
        (("Repeated", "split"), {}),
        (("", "split"), {"shared_control": "repeated"}),
    ):
        data = read_one(saved(text.format(*cells)), **options)
        assert counts_of(data) == [[12, 82, 9, 41], [1, 9, 2, 8], [3, 9, 2, 8]]
        assert codes_of(data) == ["shared-control"] * 2
    with pytest.raises(DataError, match="rows 4, 5 have the same control arm"):
        read_one(saved(text.format("repeated", "")))
    with pytest.raises(DataError, match="row 5: says 'spilt'"):
        read_one(saved(text.format("repeated", "spilt")), shared_control="repeated")
    with pytest.raises(DataError, match="a column headed shared_control"):
        read_one(saved(text.format("yes", "yes")))
