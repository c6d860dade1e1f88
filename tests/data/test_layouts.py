import json
import math
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from table_samples import BODY, COUNTS, HEADER, codes_of, counts_of, read_one

from likelier.core.errors import DataError, OptionError
from likelier.data.layouts.recognition import read_studies
from likelier.data.networks.options import NetworkTableOptions
from likelier.data.networks.reader import read_networks
from likelier.data.studies import SingleArms, Unreadable

EXAMPLES = Path(__file__).parents[2] / "examples"
NON_EVENTS = "A,4,46,12,38\nB,15,45,14,46\n"
TWO_DOSES = "Low events,Low N,High events,High N,Placebo events,Placebo N\n1,9,2,8,3,7\n"
ARMS = "study,trt,r,n\nA,drug,4,50\nB,placebo,14,60\nA,placebo,12,50\nB,drug,15,60\n"


def patients():
    rows = [
        (study, arm, "dead" if patient < events else "alive")
        for study, counts in zip("AB", COUNTS, strict=True)
        for arm, events, n in (("drug", *counts[:2]), ("placebo", *counts[2:]))
        for patient in range(n)
    ]
    return pd.DataFrame(rows, columns=["study", "group", "status"])


@pytest.mark.parametrize(
    ("header", "body"),
    [
        ("study,ai,n1i,ci,n2i", BODY),
        ("studlab,event.e,n.e,event.c,n.c", BODY),
        ("id,rt,nt,rc,nc", BODY),
        ("Trial,Intervention deaths,Intervention N,Placebo deaths,Placebo N", BODY),
        ("Study,Statin deaths,Statin total,Placebo deaths,Placebo total", BODY),
        ("Study,Events (drug A),N (drug A),Events (usual care),N (usual care)", BODY),
        ("study,ai,bi,ci,di", NON_EVENTS),
        ("author,tpos,tneg,cpos,cneg", NON_EVENTS),
        ("id,tdeath,tnodeath,cdeath,cnodeath", NON_EVENTS),
    ],
)
def test_the_fields_headers(header, body, saved):
    data = read_one(saved(f"{header}\n{body}"))
    assert counts_of(data) == COUNTS
    assert list(data.reading.columns.values()) == header.split(",")
    assert all(name in data.reading.sentences()[0] for name in header.split(","))


def test_a_real_file_agrees_with_pandas_and_survives_pickling():
    data = pickle.loads(pickle.dumps(read_one(EXAMPLES / "bcg.csv")))
    assert counts_of(data) == pd.read_csv(EXAMPLES / "bcg.csv").iloc[:, 1:5].to_numpy().tolist()
    assert json.loads(json.dumps(data.reading.to_dict()))["layout"] == "a row per study"
    assert read_one(data) is data


def test_means_under_the_treatments_own_name(saved):
    figures = "\nA,5,2,30,7,3,31\nB,6,2,40,7,2,41\n"
    usual = read_one(saved("study,m1i,sd1i,n1i,m2i,sd2i,n2i" + figures))
    header = "Study,Yoga mean (kg),Yoga SD,Yoga N,Control mean (kg),Control SD,Control N"
    data = read_one(saved(header + figures))
    assert list(data.reading.columns) == list(usual.reading.columns)
    assert list(data.reading.columns.values()) == header.split(",")


def test_a_networks_contrasts_are_not_pooled_in_silence(saved):
    rows = "\nA,0.1,0.2,{0},{2}\nB,0.3,0.2,{0},{1}\nC,0.4,0.3,{1},{2}\nD,0.2,0.3,{0},{2}\n"
    path = saved("studlab,TE,seTE,treat1,treat2" + rows.format("warfarin", "aspirin", "placebo"))
    note = read_one(path).notes[0]
    assert note.urgent and "'treat1' and 'treat2' both hold 'aspirin'" in note.message
    assert "mixed-comparisons" not in codes_of(read_one(path, where="treat2 == placebo"))
    times = saved("studlab,TE,seTE,t1,t2" + rows.format(0, 6, 12))
    assert "mixed-comparisons" not in codes_of(read_one(times))


def test_numbered_arms_are_never_guessed(saved):
    path = saved("study,r1,n1,r2,n2\n" + BODY)
    with pytest.raises(DataError, match="do not say which arm is the control"):
        read_one(path)
    events = {"events_treatment": "r1", "events_control": "r2"}
    with pytest.raises(DataError, match=r"`n_treatment` \(totals\) or `non_events_treatment`"):
        read_one(path, **events)
    assert counts_of(read_one(path, **events, n_treatment="n1", n_control="n2")) == COUNTS
    data = read_one(path, **events, non_events_treatment="n1", non_events_control="n2")
    assert counts_of(data)[0] == [4, 54, 12, 62]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (HEADER + BODY, {"events_treatment": "events_control"}, "not all the counts"),
        ("ai,bi,n1i,ci,di,n2i\n1,2,4,1,2,3\n", {}, "'ai' and 'bi' do not add up to 'n1i'"),
        ("rt,nt,rc,nc,tdeath\n1,9,2,9,3\n", {}, "'rt' and 'tdeath' could each be"),
        ("All events,All N,Sham events,Sham N\n3,18,2,9\n", {}, "not all the counts"),
        (TWO_DOSES, {}, "'Low events' and 'High events' could each be"),
        (TWO_DOSES, {"events_treatment": "High events"}, "not all the counts"),
        ("a,b\n1,2\n", {}, "no counts were found"),
        ("study,TP,FP,FN,TN\nA,9,2,1,30\n", {}, "use `likelier accuracy`"),
        ("treat1,r1,n1,treat2,r2,n2\na,1,9,b,2,9\n", {}, "use `likelier network`"),
        (ARMS, {}, r"'drug' \(2\), 'placebo' \(2\)\. Say which is the control"),
        (ARMS + "A,drug,1,9\n", {"control": "placebo"}, "'A' has 2 rows for 'drug' and 1"),
        (ARMS + "C,drug,1,9\n", {"control": "placebo"}, "'C' has 1 rows for 'drug' and 0"),
        (ARMS + "A,other,1,9\n", {"control": "placebo"}, "`treatment`"),
        (ARMS.replace("trt", "given"), {}, "If they are its arms"),
        (
            "arm,y,count\na,1,5\na,0,9\nb,1,2\nb,0,7\n",
            {"response": "y", "control": "a"},
            'n="count"',
        ),
        (HEADER + BODY + "Total,19,110,25,110\n", {}, "row 4: 'Total' .* is not the sum"),
        ("estimate,lower,upper\n0.8,0.6,1.1\n", {}, "estimate_is"),
        ("OR,se\n0.8,0.2\n", {}, 'estimate_is="or"'),
        ("OR,lower,upper\n0.8,1.1,0.6\n", {}, "swapped"),
        ("OR,lower,upper\n8,0.6,1.1\n", {}, "outside its interval"),
        ("yi,vi\n0.1,0\n", {}, "'vi' must be above 0"),
    ],
)
def test_what_is_unclear_stops(text, options, cause, saved):
    with pytest.raises(DataError, match=cause):
        read_one(saved(text), **options)


@pytest.mark.parametrize("option", ["control", "event", "analysis", "colour"])
def test_an_option_is_never_ignored(option, saved):
    with pytest.raises(OptionError, match=option):
        read_one(saved(HEADER + BODY), **{option: "1"})


def test_a_row_per_arm(saved):
    for options in ({"control": "Placebo"}, {"treatment": "drug"}):
        data = read_one(saved(ARMS), **options)
        assert (counts_of(data), data.treatment_name) == (COUNTS, "drug")
    data = read_one(saved(ARMS + "A,other,1,9\n"), control="placebo", treatment="drug")
    assert (counts_of(data), codes_of(data)) == (COUNTS, ["other-arms"])


def test_patients_in_any_order_give_their_counts():
    frame = patients().sample(frac=1, random_state=1)
    data = read_one(frame, response="status", event="dead", control="placebo")
    assert dict(zip(data.labels, counts_of(data), strict=True)) == {"A": COUNTS[0], "B": COUNTS[1]}
    assert "status = dead, in 45 of 220 patients" in data.reading.sentences()[-1]


def test_a_frequency_table_gives_the_same():
    frame = patients().value_counts(sort=False).reset_index()
    data = read_one(frame, response="status", event="dead", control="placebo", n="count")
    assert counts_of(data) == COUNTS


def test_each_response_is_an_outcome_with_its_own_missing_values():
    cells = {"study_id": [1, 2, 3, 4], "arm": list("aabb"), "y": [1, 0, 0, 0], "z": [1, None, 1, 0]}
    first, second = read_studies(cells, response="y,z", control="b")
    assert counts_of(first) == [[1, 2, 0, 2]]
    assert (second.outcome, "row 2" in str(second.error)) == ("z", True)
    second = read_studies(cells, response=["y", "z"], control="b", missing="drop")[1]
    assert counts_of(second) == [[1, 1, 1, 2]]


def test_a_covariate_must_be_constant_within_a_study():
    frame = patients().assign(year=lambda f: np.where(f.study == "A", 2001, 2005))
    options = {"response": "status", "event": "dead", "control": "placebo", "covariates": "year"}
    assert read_one(frame, **options).covariates["year"].tolist() == [2001, 2005]
    frame.loc[7, "year"] = 1999
    with pytest.raises(DataError, match="column 'year', row 7: differs from row 0"):
        read_one(frame, **options)


def test_single_arms(saved):
    data = read_one(saved("study,xi,mi,yi,vi\nA,3,7,0.3,0.02\n"))
    assert isinstance(data, SingleArms)
    assert (data.events.tolist(), data.n.tolist()) == ([3], [10])


@pytest.mark.parametrize(
    ("cells", "options", "ratio"),
    [
        ({"yi": -0.5, "vi": 0.04}, {}, None),
        ({"TE": -0.5, "seTE": 0.2}, {}, None),
        ({"logOR": -0.5, "SE": 0.2}, {}, "odds ratio"),
        ({"estimate": -0.5, "ci.lb": -0.891993, "ci.ub": -0.108007}, {}, None),
        ({"HR": 0.606531, "lower": 0.409838, "upper": 0.897621}, {}, "hazard ratio"),
        (
            {"a": math.exp(-0.5), "b": math.exp(-0.828971), "c": math.exp(-0.171029)},
            {"estimate": "a", "lower": "b", "upper": "c", "ci_level": 0.9, "estimate_is": "rr"},
            "risk ratio",
        ),
    ],
)
def test_estimates(cells, options, ratio):
    data = read_one(cells, **options)
    assert [*data.estimates, *data.standard_errors] == pytest.approx([-0.5, 0.2], abs=2e-6)
    assert (data.ratio, data.notes) == (ratio, ())


def test_a_pooled_estimate_is_not_a_study_and_a_lopsided_interval_is_noted(saved):
    data = read_one(saved("study,OR,lower,upper\nA,1,0.5,2\nB,1.9,0.5,2\nOverall,1,0.8,1.25\n"))
    assert (data.labels, codes_of(data)) == (("A", "B"), ["total-row", "lopsided-interval"])


def test_a_bad_outcome_leaves_the_others(saved):
    rows = "death,bad,1,9,2,9\ncure,good,12,9,2,9\ndeath,,3,9,4,9\nfall,ugly,1,9,2,9\n"
    death, cure, fall = read_studies(saved("outcome,event_is,rt,nt,rc,nc\n" + rows))
    assert (counts_of(death), death.event_is) == ([[1, 9, 2, 9], [3, 9, 4, 9]], "bad")
    assert isinstance(cure, Unreadable)
    assert "row 3" in str(pickle.loads(pickle.dumps(cure)).error)
    assert "good or bad" in str(fall.error)


def test_a_gap_in_a_trait_never_removes_a_study(saved):
    text = "author,year,subgroup,dose,route,rt,nt,rc,nc\nA,2001,x,5,oral,1,9,2,9\n"
    path = saved(text + "B,2002,y,NR,iv,3,9,4,9\nC,2003,NA,7,,5,9,5,9\nD,2004,x,8,iv,,9,5,9\n")
    data = read_one(path, covariates="Dose,route", missing="drop")
    assert (data.labels, data.subgroups) == (("A 2001", "B 2002", "C 2003"), ("x", "y", ""))
    np.testing.assert_equal(data.covariates, {"Dose": [5, np.nan, 7], "route": ("oral", "iv", "")})
    assert codes_of(data) == ["rows-dropped"]
    with pytest.raises(DataError, match=r"'dose' has missing values in row 3.*overall result"):
        read_one(saved(text + "B,2002,y,NR,iv,3,9,4,9\n"), covariates="dose")


def test_any_row_of_a_study_may_give_its_traits(saved):
    frame = patients().assign(year=np.nan)
    frame.loc[7, "year"] = 2001
    options = {"control": "placebo", "covariates": "year", "missing": "drop"}
    data = read_one(frame, response="status", event="dead", **options)
    np.testing.assert_equal((counts_of(data), data.covariates["year"]), (COUNTS, [2001, np.nan]))
    assert frame["year"].count() == 1
    rows = "A,other,1,9,2001\nA,drug,4,50,\nA,placebo,12,50,\nB,placebo,14,60,\nB,drug,15,60,\n"
    data = read_one(saved("study,trt,r,n,year\n" + rows), treatment="drug", **options)
    np.testing.assert_equal((counts_of(data), data.covariates["year"]), (COUNTS, [2001, np.nan]))


def test_rows_with_one_label_are_two_studies(saved):
    data = read_one(saved(HEADER + "Smith 2010,4,50,12,50\nSmith 2010,15,60,14,60\n"))
    assert (counts_of(data), codes_of(data)) == (COUNTS, ["duplicate-labels"])
    assert data.labels == ("Smith 2010 (1)", "Smith 2010 (2)")


@pytest.mark.parametrize("second", ["A,4,50,12,50", "A,7,49,12,50"])
def test_a_repeated_row_or_control_arm_is_noted(second, saved):
    data = read_one(saved(f"{HEADER}A,4,50,12,50\n{second}\n"), shared_control="split")
    assert codes_of(data) == ["shared-control", "duplicate-labels", "double-counting"]


def test_labels_stay_text(saved):
    assert read_one(saved(HEADER + "007,1,9,2,9\nNA,3,9,4,9\n")).labels == ("007", "NA")


@pytest.mark.parametrize("label", ["Total", "", "Overall", "Subtotal (95% CI)", "All trials"])
def test_a_total_row_is_left_out(label, saved):
    data = read_one(saved(f"{HEADER}{BODY}{label},19,110,26,110\n"))
    assert (counts_of(data), codes_of(data)) == (COUNTS, ["total-row"])


def test_subtotals_and_totals_above_or_over_two_rows(saved):
    subtotal = "Subtotal,19,110,26,110\n"
    split = "Total (95% CI),,220,,220\nTotal events,38,,52,\n"
    text = HEADER + BODY + subtotal + BODY.replace(" 200", " 201") + subtotal + split
    assert counts_of(read_one(saved(text))) == COUNTS * 2
    assert counts_of(read_one(saved(HEADER + subtotal + BODY))) == COUNTS


@pytest.mark.parametrize(
    ("row", "codes"),
    [
        ("Chu 2010,19,110,26,110", ["possible-total"]),
        ("Total hip 2019,20,300,30,300", []),
        ("TOTAL,2,20,3,20", []),
    ],
)
def test_sums_or_a_label_alone_do_not_make_a_total(row, codes, saved):
    data = read_one(saved(f"{HEADER}{BODY}{row}\n"))
    assert (len(data), codes_of(data)) == (3, codes)


def test_a_chance_sum_among_unlabelled_rows_is_kept(saved):
    data = read_one(saved("rt,nt,rc,nc\n1,6,0,4\n0,15,0,15\n1,21,0,19\n0,12,0,15\n"))
    assert (len(data), codes_of(data)) == (4, ["possible-total"])


@pytest.mark.parametrize(
    "header",
    ["Relapse (%)", "relapse%", "Percent relapsed", "pctRelapse", "relapse_rate", "Day 28 %"],
)
def test_percentages_are_not_counts(header):
    cells = {"arm": ["drug", "control"], header: [20, 30], "n": [400, 200]}
    with pytest.raises(DataError, match="percentages or rates"):
        read_one(cells, events=header)
    with pytest.raises(DataError, match="percentages or rates"):
        read_one(cells | {"y": [0, 1]}, response="y", n=header)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Relapse, n (%)", [20, 30]),
        ("No. (%) relapsed", [20, 30]),
        ("≥50% pain relief", [20, 30]),
        ("ACR 20%", [20, 30]),
        ("Rate control deaths", [20, 30]),
        ("Percutaneous", [20, 30]),
        ("Relapse (%)", ["20 (5)", "30 (15%)"]),
        ("Relapse (%)", ["20/400 (5)", "30/200 (15)"]),
    ],
)
def test_a_percent_sign_does_not_always_mean_percentages(header, cells):
    table = {"arm": ["drug", "control"], header: cells, "n": [400, 200]}
    assert counts_of(read_one(table, events=header)) == [[20, 400, 30, 200]]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "A,4 (8),50,12 (24),50\nB,15 (25),60,14 (23),60\n",
        HEADER + "A,4 [8.0],50 (100),12(24)*,50\nB,15（25）,60,14 (23.3),60\n",
        "study,ai,bi,ci,di\nA,4 (8),46 (92),12 (24),38 (76)\nB,15 (25),45 (75),14 (23),46 (77)\n",
        "Study,Active n (%),Active N,Placebo n (%),Placebo N\n"
        "A,4 (8),50,12 (24),50\nB,15 (25),60,14 (23),60\nTotal,19 (17),110,26 (24),110\n",
    ],
)
def test_a_count_may_have_its_percentage_in_brackets(text, saved):
    assert counts_of(read_one(saved(text))) == COUNTS


@pytest.mark.parametrize("cell", ["8 (4)", "8.0 (4)", "24 (12.5)"])
def test_other_things_in_brackets_stop(cell, saved):
    with pytest.raises(DataError, match=r"row 2: .* is not a count and its percentage"):
        read_one(saved(f"{HEADER}A,{cell},50,12,50\n"))


def test_two_treatments_of_a_network(saved):
    others = "C,placebo,9,40\nC,other,NR,40\nD,drug,1,9\nD,other,2,9\nE,other,1,9\nE,more,1,9\n"
    data = read_one(saved(ARMS + others), control="placebo", treatment="drug")
    assert (counts_of(data), codes_of(data)) == (COUNTS, ["other-arms", "other-comparisons"])
    assert "3 of 5 studies" in data.notes[1].message
    with pytest.raises(DataError, match="no study has the counts of both 'more' and 'placebo'"):
        read_one(saved("study,trt,r,n\n" + others), control="placebo", treatment="more")
    with pytest.raises(DataError) as caught:
        read_one(saved(ARMS + others), control="placebo")
    assert caught.value.option == "treatment"
    assert caught.value.candidates == ("drug", "more", "other", "placebo")


@pytest.mark.parametrize(
    "text",
    [
        "study,arm,events,n\nA,drug,4,50\n,control,12,50\nB,drug,15,60\n,control,14,60\n",
        "arm,study,events,n\ndrug,A,4,50\n,B,15,60\ncontrol,A,12,50\n,B,14,60\n",
        "author,year,outcome,arm,events,n\n"
        "A,2001,death,drug,4,50\n,,,control,12,50\nB,2001,,drug,15,60\n,,,control,14,60\n",
        "outcome,study,rt,nt,rc,nc\ndeath,A,4,50,12,50\n,B,15,60,14,60\n",
    ],
)
def test_a_label_written_once_belongs_to_the_rows_below(text, saved):
    data = read_one(saved(text))
    assert (counts_of(data), set(codes_of(data))) == (COUNTS, {"labels-filled-down"})


def test_a_label_written_once_among_patients():
    frame = patients()
    frame["study"] = frame["study"].where(~frame["study"].duplicated(), "")
    assert counts_of(read_one(frame, response="status", event="dead", control="placebo")) == COUNTS


def test_a_label_that_is_merely_missing_is_not_filled_in(saved):
    rows = "A,drug,4,50\n,control,12,50\n,drug,15,60\n,control,14,60\n"
    with pytest.raises(DataError, match="'A' has 2 rows"):
        read_one(saved("study,arm,events,n\n" + rows))
    with pytest.raises(DataError, match="row 3: the cell is empty"):
        read_studies(saved("outcome,rt,nt,rc,nc\ndeath,1,9,2,9\n,3,9,4,9\nfall,5,9,6,9\n"))
    assert read_one(saved("subgroup,rt,nt,rc,nc\nx,1,9,2,9\n,3,9,4,9\n")).subgroups == ("x", "")


def test_total_is_not_an_arm_unless_its_counts_say_so(saved):
    totals = "A,Total,16,100\nB,Total,29,120\n"
    data = read_one(saved(ARMS + totals), control="placebo")
    assert (counts_of(data), codes_of(data)) == (COUNTS, ["total-row"])
    text = "arm,dead,total,\ndrug,4,50,\ncontrol,12,50,\nTotal,16,100,\n,,,7\n"
    assert counts_of(read_one(saved(text), events="dead", missing="drop")) == COUNTS[:1]
    knees = saved("arm,events,n\npartial,4,50\ntotal,12,50\nnone,9,40\n")
    assert counts_of(read_one(knees, treatment="partial", control="total")) == COUNTS[:1]


def test_the_margins_of_a_frequency_table_are_not_patients():
    crossed = pd.crosstab(patients()["group"], patients()["status"], margins=True)
    frame = crossed.stack().rename("count").reset_index()
    data = read_one(frame, response="status", event="dead", control="placebo", n="count")
    assert (counts_of(data), codes_of(data)) == ([[19, 110, 26, 110]], ["total-row"])


@pytest.mark.parametrize(
    ("cells", "options", "idle"),
    [
        ({"yi": [0.1], "sei": [0.2]}, {"ci_level": 0.9}, "ci_level"),
        ({"yi": [0.1], "a": [0.2], "b": [0.04]}, {"se": "a", "variance": "b"}, "variance"),
        (
            {"yi": [0], "a": [1], "b": [-2], "c": [2]},
            {"se": "a", "lower": "b", "upper": "c"},
            "low",
        ),
        ({"events": ["1/9"], "size": [12]}, {"n": "size"}, "`n`"),
        ({"OR": [1], "95% CI": ["0.5 to 2"]}, {"ci_level": 0.9}, "ci_level"),
        ({"events": [1], "n": [9]}, {"blank": "no"}, "blank"),
    ],
)
def test_an_option_that_the_columns_leave_idle_is_refused(cells, options, idle):
    with pytest.raises(OptionError, match=idle):
        read_one(cells, **options)


def test_an_intervals_header_gives_its_level():
    for cells, options in (
        ({"yi": [0], "90% CI": ["-1.644854 to 1.644854"]}, {}),
        ({"yi": [0], "CI（90%）": ["（-1.644854～1.644854）"]}, {}),
        ({"yi": [0], "lo99": [-2.575829], "hi99": [2.575829]}, {"lower": "lo99", "upper": "hi99"}),
    ):
        assert read_one(cells, **options).standard_errors == pytest.approx([1], abs=1e-6)


def test_options_on_studies_already_read_are_used_or_refused():
    path = EXAMPLES / "bcg-covariates.csv"
    data = read_one(path, covariates="year,latitude", subgroup="allocation")
    assert list(read_one(data, covariates="Year", subgroup="allocation").covariates) == ["year"]
    for options in ({"covariates": "allocation"}, {"subgroup": "year"}, {"missing": "drop"}):
        with pytest.raises(OptionError, match="read already"):
            read_one(data, **options)


def test_one_odd_spelling_is_neither_an_outcome_a_subgroup_nor_an_arm(saved):
    rows = [
        "WOund infection,A,ADults,DRug,4,50",
        "Wound infection,A,Adults,control,12,50",
        "Wound infection,B,Adults,Drug,15,60",
        "WOUND INFECTION,B,adults,ｃｏｎｔｒｏｌ,14,60",
        "Wound infection,C,Adults,Drug,1,9",
        "Wound infection,C,Adults,control,2,9",
    ]
    text = "\n".join(["outcome,study,subgroup,arm,events,n", *rows])
    data = read_one(saved(text))
    assert (data.outcome, data.treatment_name) == ("Wound infection", "Drug")
    assert (counts_of(data)[:2], data.subgroups) == (COUNTS, ("Adults",) * 3)


def test_a_row_of_units_can_say_percentages(saved):
    with pytest.raises(DataError, match="percentages or rates"):
        read_one(saved("arm,events,n\n,(%),(n)\ndrug,20,400\ncontrol,30,200\n"))


def test_a_flag_and_a_status_as_the_response():
    frame = patients()
    frame["flag"] = frame["status"].map({"dead": "Y", "alive": ""})
    frame.loc[frame.index[-20:], "status"] = "in hospital"
    flag = {"response": "flag", "event": "Y", "control": "placebo"}
    status = {"response": "status", "event": "dead", "control": "placebo"}
    for options, remedy in ((flag, {"blank": "no"}), (status, {"non_event": "rest"})):
        with pytest.raises(DataError, match='{}="{}"'.format(*next(iter(remedy.items())))):
            read_one(frame, **options, missing="drop")
        data = read_one(frame, **options, **remedy)
        assert (counts_of(data), codes_of(data)) == (COUNTS, ["non-events"])


def test_a_missing_value_code_in_a_covariate_stops_or_is_a_gap(saved):
    rows = "".join(f"S{age},{age},1,9,2,9\n" for age in (61, 64, 999, 58, 70, 66))
    path = saved("study,age,rt,nt,rc,nc\n" + rows)
    with pytest.raises(DataError, match="missing_codes"):
        read_one(path, covariates="age")
    data = read_one(path, covariates="age", missing_codes=999, missing="drop")
    np.testing.assert_equal(data.covariates["age"], [61, 64, np.nan, 58, 70, 66])


def test_a_networks_only_study_is_no_total():
    arms = {"study": ["TOTAL"] * 3, "treatment": list("abc"), "r": [1, 2, 3], "n": [20, 21, 22]}
    (network,) = read_networks(arms, NetworkTableOptions())
    assert network.labels == ("TOTAL",)
