"""Leaving rows out changes nothing about the rows that are kept."""

import io

import pytest

import likelier as lk

ARMS = """study,arm,events,n,icc,cluster size,subgroup,event_is
Ash,low,13,140,0.05,21,adult,bad
Ash,high,4,141,,,,
Ash,placebo,29,142,,,,
Box,high,5,50,,,child,
Box,placebo,7,51,,,,
"""
MEANS = """study,mean_treatment,sd_treatment,n_treatment,mean_control,sd_control,n_control,rob
Ash,10,2,40,11,2,40,low
Box,10,2,30,11.5,2,30,low
Cox,10,4,20,19,4,20,high
"""
OUTCOMES = """outcome,study,rt,nt,rc,nc,icc,cluster size,event_is
Death,Ash,30,500,60,500,0.05,41,bad
Death,Box,5,50,7,50,,,
Stroke,Ash,20,500,45,500,,,
Stroke,Box,5,50,7,50,,,
"""


def meta(text, **options):
    return lk.meta(io.BytesIO(text.encode()), **options)


def test_what_is_written_on_a_row_that_is_left_out_still_holds():
    chosen = meta(ARMS, treatment="rest", control="placebo", where="arm != low")
    named = meta(ARMS, treatment="high", control="placebo")
    assert chosen.event_is == "bad"
    assert chosen.to_dict()["studies"] == named.to_dict()["studies"]
    assert chosen.to_dict()["subgroups"] == named.to_dict()["subgroups"]
    assert chosen.to_dict()["studies"][0]["n_control"] == pytest.approx(142 / 2)


def test_an_outcome_keeps_its_direction_without_the_row_that_gave_it():
    assert meta(OUTCOMES, where="study = Box")["Death"].event_is == "bad"


def test_all_the_studies_give_what_they_give_alone():
    whole, _ = meta(MEANS, where="rob = low").to_dict()["selections"]
    alone = meta(MEANS)
    assert whole[alone.lead]["upper"] == pytest.approx(alone[alone.lead].interval()[1], rel=1e-6)


def test_a_cluster_trial_is_one_in_every_outcome():
    (failure,) = meta(OUTCOMES).failures
    assert (failure.outcome, "'Ash' is a cluster trial in row 2" in str(failure.error)) == (
        "Stroke",
        True,
    )
    assert meta(OUTCOMES.replace("45,500,,", "45,500,0,")).failures == []
