"""Tables of means, rates and O−E, on their own, in one sheet, and in a review."""

import numpy as np
import pytest
from table_samples import codes_of, read_one

from likelier import compare, meta, read_studies
from likelier.core.errors import DataError
from likelier.data.reviews.direction import better_side
from likelier.data.studies.reviewed import ReviewSettings

PLAIN = "study,mean_treatment,sd_treatment,n_treatment,mean_control,sd_control,n_control\n"
BODY = "Ash,5.5,2,16,-6,3,25\nBox,4,1.5,36,7,2.5,100\n"
MEANS = [[5.5, 2, 16, -6, 3, 25], [4, 1.5, 36, 7, 2.5, 100]]


def figures_of(data):
    return np.array(list(data.columns.values())).T.tolist()


@pytest.mark.parametrize(
    "text",
    [
        PLAIN + BODY,
        "study,m1i,sd1i,n1i,m2i,sd2i,n2i\n" + BODY,
        "studlab,mean.e,sd.e,n.e,mean.c,sd.c,n.c\n" + BODY,
        "author,Me,Se,Ne,Mc,Sc,Nc\n" + BODY,
        "Study,Experimental mean (kg),Experimental SD,Experimental N,Control mean (kg),Control SD,"
        "Control N\n" + BODY + "Total,,,52,,,125\n",
        "Study,Treatment mean (SD),Treatment n,Placebo mean (SD),Placebo n\n"
        "Ash,5.5 (2),16,−6 (3),25\nBox,4 (SD 1.5),36,7 [2.5]*,100\n",
        "Study;Treatment;Treatment n;Control;Control n\n"
        "Ash;5,5 ± 2;16;-6±3;25\nBox;4 ± 1,5;36;7 +/- 2,5;100\n",
        "Study,Treatment mean,Treatment SE,Treatment n,Control mean (SEM),Control n\n"
        "Ash,5.5,0.5,16,-6 (0.6),25\nBox,4,0.25,36,7 (0.25),100\n",
        "study,arm,mean,sd,n\nAsh,drug,5.5,2,16\n,control,-6,3,25\nBox,control,7,2.5,100\n"
        ",drug,4,1.5,36\n",
        "study,arm,mean (sd),n\nAsh,drug,5.5 (2),16\nAsh,control,-6 (3),25\n"
        "Box,drug,4 (1.5),36\nBox,control,7 (2.5),100\n",
    ],
)
def test_the_usual_ways_to_give_means(text, saved):
    data = read_one(saved(text))
    assert (figures_of(data), data.labels) == (MEANS, ("Ash", "Box"))


def test_numbered_arms_have_to_be_named(saved):
    path = saved("study,m1,s1,n1,m2,s2,n2\n" + BODY)
    with pytest.raises(DataError):
        read_studies(path)
    roles = PLAIN.strip().split(",")[1:]
    named = dict(zip(roles, ("m1", "s1", "n1", "m2", "s2", "n2"), strict=True))
    assert figures_of(read_one(path, **named)) == MEANS
    with pytest.raises(DataError, match="sd_control"):
        read_studies(path, **{role: named[role] for role in roles if role != "sd_control"})


@pytest.mark.parametrize(
    "text",
    [
        "study,x1i,t1i,x2i,t2i\nAsh,12,8.5,0,9\n",
        "study,event.e,time.e,event.c,time.c\nAsh,12,8.5,0,9\n",
        "Study,Treatment events,Treatment person-years,Control events,Control person-years\n"
        "Ash,12,8.5,0,9\n",
        "study,arm,events,person_years\nAsh,drug,12,8.5\nAsh,control,0,9\n",
    ],
)
def test_the_usual_ways_to_give_rates(text, saved):
    data = read_one(saved(text))
    assert (figures_of(data), data.likelihood) == ([[12, 8.5, 0, 9]], "poisson")


@pytest.mark.parametrize("header", ["O-E", "OmE"])
def test_the_measure_chooses_among_a_tables_figures(header, saved):
    path = saved(
        f"study,event.e,n.e,time.e,event.c,n.c,time.c,{header},V\nAsh,4,50,80,9,50,75,-2.6,3.1\n"
    )
    found = [meta(path, measure=key).data["likelihood"] for key in (None, "irr", "hr")]
    assert found == ["binomial", "poisson", "normal"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PLAIN + BODY.replace(",1.5,", ",-1.5,"), "row 3.*'sd_treatment'.*negative.*minus sign"),
        (PLAIN + BODY.replace(",3,25", ",0,25"), "row 2.*'sd_control'.*sd of 0.*borrow"),
        (PLAIN + BODY.replace(",16,", ",0,"), "row 2.*needs a patient"),
        (PLAIN.replace("mean_c", "median_c") + BODY, "not all the columns"),
        (
            "study,arm,mean (sd),n\nA,x,5 (2),9\nA,control,5 (2-7),9\n",
            "row 3.*not a mean with its sd",
        ),
        ("study,x1i,t1i,x2i,t2i\nAsh,12,0,3,9\n", "row 2.*person-time must be above 0"),
        ("study,event.e,Treatment person-years,event.c,Control pmonths\nA,1,9,3,9\n", "units"),
        (PLAIN.replace("nt,sd", "nt (kg),sd").replace("ol,sd", "ol [lb],sd") + BODY, "units"),
        ("study,O-E,V\nAsh,3.1,-2.6\n", "row 2.*swapped"),
    ],
)
def test_figures_that_cannot_be(text, cause, saved):
    with pytest.raises(DataError, match=cause):
        read_studies(saved(text))


def test_a_standard_error_given_as_an_sd(saved):
    with pytest.raises(DataError, match=r"standard errors, not sds.*se_treatment"):
        read_studies(saved(PLAIN.replace("sd_treatment", "SEM") + BODY), sd_treatment="SEM")
    others = "A,50,10,40,55,11,40\nB,48,12,60,52,9,60\nC,53,9,30,54,10,30\n"
    (note,) = read_one(saved(PLAIN + others + "D,51,1.1,80,56,1.2,80\n")).notes
    assert note.urgent
    assert "row 5" in note.message
    # The same sds on a scale that is ten times smaller are no slip.
    assert not codes_of(read_one(saved(PLAIN + others + "D,5.1,1.1,80,5.6,1.2,80\n")))


def test_several_doses_and_clusters(saved):
    low, high = np.array([1.0, 2, 6]), np.array([4.0, 5, 9, 10])
    rows = [f"A,{x.mean()},{x.std(ddof=1)},{x.size},7.1,2.2,20" for x in (low, high)]
    both = np.concatenate([low, high])
    data = read_one(saved(PLAIN + "\n".join(rows)), shared_control="repeated")
    assert figures_of(data)[0] == pytest.approx([both.mean(), both.std(ddof=1), 7, 7.1, 2.2, 20])
    clustered = read_one(saved(PLAIN + BODY), cluster_design_effect=2)
    assert figures_of(clustered)[0] == [5.5, 2, 8, -6, 3, 12.5]


SHEET = """\
outcome,study,better,event_is,event.e,mean.e,sd.e,n.e,time.e,event.c,mean.c,sd.c,n.c,time.c
Pain,Ash,lower,,,3,2,50,,,4,2,50,
Death,Ash,,bad,4,,,50,,12,,,50,
Falls,Ash,,bad,70,,,50,45.5,90,,,50,44
Pain,Box,lower,,,2,1,60,,,4,1.5,60,
"""


def test_outcomes_of_several_kinds_in_one_sheet(saved):
    path = saved(SHEET)
    fits = meta(path, measure="smd", threshold="rd:0", prior_effect="or:normal(0, 1)").fits
    assert [(fit.outcome, fit.data["measure"], fit.event_is) for fit in fits] == [
        ("Pain", "standardised mean difference", "bad"),
        ("Death", "odds ratio", "bad"),
        ("Falls", "rate ratio", "bad"),
    ]
    assert [fit.priors["effect"].sd for fit in fits] == [2.5, 1, 2.5]
    assert ["thresholds" in fit.to_dict() for fit in fits] == [False, True, False]
    assert ["option-passed-over" in codes_of(fit) for fit in fits] == [True, False, True]
    assert [fit.outcome for fit in compare(path).fits] == ["Death"]


def test_a_prior_in_numbers_is_not_put_on_an_outcome_with_its_own_unit(saved):
    pain, death, _ = meta(saved(SHEET), prior_tau="halfnormal(0.2)", model="random")
    assert (pain.priors["tau"].scale != 0.2, death.priors["tau"].scale) == (True, 0.2)
    pain, death, _ = meta(saved(SHEET), prior_tau="halfnormal(0.2)", model="random", measure="md")
    assert (pain.priors["tau"].scale, death.priors["tau"].scale) == (0.2, 0.5)
    assert len(meta(saved(SHEET), measure="hr").failures) == 3  # it suits none of them


REVIEW = """\
<COCHRANE_REVIEW><ANALYSES_AND_DATA><COMPARISON NO="1">
<DICH_OUTCOME NO="1" EFFECT_MEASURE="RR" METHOD="MH" RANDOM="NO" TOTALS="YES" SWAP_EVENTS="YES"
 EFFECT_SIZE="1.083333" CI_START="0.946" CI_END="1.241"><NAME>Relapse</NAME>
 <GRAPH_LABEL_1>Favours placebo</GRAPH_LABEL_1><GRAPH_LABEL_2>Favours drug</GRAPH_LABEL_2>
 <DICH_DATA STUDY_ID="A" EVENTS_1="4" TOTAL_1="50" EVENTS_2="12" TOTAL_2="50"/>
 <DICH_DATA STUDY_ID="B" EVENTS_1="15" TOTAL_1="60" EVENTS_2="14" TOTAL_2="60"/>
</DICH_OUTCOME>
<CONT_OUTCOME NO="2" EFFECT_MEASURE="SMD" RANDOM="YES" TOTALS="YES"
 EFFECT_SIZE="-0.1" CI_START="-0.2" CI_END="0.1"><NAME>Pain</NAME>
 <CONT_DATA STUDY_ID="A" MEAN_1="5" SD_1="2" TOTAL_1="50" MEAN_2="6" SD_2="2" TOTAL_2="50"/>
 <CONT_DATA STUDY_ID="B" MEAN_1="5" SD_1="0" TOTAL_1="50" MEAN_2="6" SD_2="0" TOTAL_2="50"/>
</CONT_OUTCOME>
<IV_OUTCOME NO="3" TOTALS="YES" RANDOM="NO"><NAME>Falls</NAME>
 <EFFECT_MEASURE>Rate Ratio</EFFECT_MEASURE>
 <IV_DATA STUDY_ID="A" ESTIMATE="-0.5" SE="0.2" EFFECT_SIZE="0.6065" CI_START="0.4098"
  CI_END="0.8976" TOTAL_1="50" TOTAL_2="40"/>
</IV_OUTCOME>
<IPD_OUTCOME NO="4" TOTALS="YES"><NAME>Death</NAME><EFFECT_MEASURE>PETO_OR</EFFECT_MEASURE>
 <IPD_DATA STUDY_ID="A" O_E="-3.1" VAR="3.9"/>
</IPD_OUTCOME>
</COMPARISON></ANALYSES_AND_DATA></COCHRANE_REVIEW>
"""


def test_a_review_runs_whole_with_its_own_settings(saved):
    fits = meta(saved(REVIEW, "review.rm5"))
    names = ["risk ratio", "standardised mean difference", "rate ratio", "odds ratio"]
    assert [fit.data["measure"] for fit in fits] == names
    relapse, pain, falls = (
        fits["1.1 Relapse (not having the event)"],
        fits["1.2 Pain"],
        fits["1.3 Falls"],
    )
    assert (relapse.model, relapse.event_is, relapse.data["events_treatment"]) == (
        "common",
        "good",
        91,
    )
    assert [fit.to_dict()["review"]["agrees"] for fit in (relapse, pain)] == [True, False]
    assert "1.08 (0.946 to 1.24)" in fits.text().replace("0.95 to", "0.946 to")
    assert "not-estimable" in codes_of(pain)
    assert falls.to_dict()["studies"][0]["estimate"] == -0.5
    assert len(fits.charts()) == len(names)


def test_options_overrule_a_review_where_they_suit(saved):
    path = saved(REVIEW, "review.rm5")
    relapse, pain, falls, _ = meta(
        path, measure="rd", model="random", event_is="good", better="lower"
    )
    assert (relapse.lead, relapse.model, relapse.event_is) == ("risk_difference", "random", "bad")
    assert "direction-differs" in codes_of(relapse)
    assert (pain.data["measure"], pain.event_is) == ("standardised mean difference", "bad")
    assert falls.event_is == "good"
    assert meta(path, analysis="1.1", threshold="or:1").lead == "odds_ratio"
    assert meta(path, analysis="1.1", prior_tau="halfnormal(1)").model == "random"
    plain = meta(path, analysis="1.1", review_settings="ignore")
    assert (plain.lead, plain.model, plain.data["events_treatment"]) == ("odds_ratio", "random", 19)
    assert meta(path, model="pooled").outcome == "1.1 Relapse"


def test_revmans_export_shows_a_typed_in_ratio_and_not_its_logarithm(saved):
    text = (
        "Comparison Number,Outcome Number,Name,Data Type,Effect Measure,Total 1,Total 2,"
        "Effect Estimate,SE,CI Start,CI End\n"
        "1,1,Death,IV,Hazard Ratio,50,40,0.6065,,0.4098,0.8976\n"
        "1,1,Ash,,,50,40,0.6065,0.2,0.4098,0.8976\n"
    )
    data = read_one(saved(text))
    assert (data.ratio, data.participants) == ("hazard ratio", 90)
    assert data.estimates == pytest.approx([-0.5], abs=1e-4)


@pytest.mark.parametrize(
    ("left", "right", "arms", "better"),
    [
        ("Favours experimental", "Favours control", ("Aspirin", "Control"), "lower"),
        ("Favors placebo", "Favors drug X", (None, None), "higher"),
        ("Favours no aspirin", "Favours aspirin", ("Aspirin", "No aspirin"), "higher"),
        ("Favours ganenterumab", "", ("Gantenerumab", "Donanemab"), "lower"),
        ("Surgery better", "Rest better", ("Early surgery", "Bed rest"), "lower"),
        ("Favours tight control", "Favours usual", ("Tight control", "Usual care"), "lower"),
        ("Favours [experimental]", "Favours [control]", ("Drug", "Placebo"), None),
        ("More with placebo", "More with drug", ("Drug", "Placebo"), None),
        ("Favours placebo", "Favours control", ("Drug", "Placebo"), None),
        ("Favours A", "Favours B", ("Drug", "Other"), None),
    ],
)
def test_the_direction_that_a_plots_labels_give(left, right, arms, better):
    settings = ReviewSettings(
        left_label=left, right_label=right, treatment=arms[0], control=arms[1]
    )
    assert better_side(settings) == better


def test_other_columns_beside_counts_do_not_change_their_kind(saved):
    text = (
        "outcome,study,arm,events,n,time,mean,sd,better\n"
        "Death,Ash,drug,4,50,,,,3\nDeath,Ash,control,9,50,,,,2\n"
        "Relapse,Ash,drug,4,50,12,61,8,\nRelapse,Ash,control,9,50,12,63,9,\n"
    )
    assert [data.likelihood for data in read_studies(saved(text))] == ["binomial"] * 2


def test_swapped_events_are_named_wherever_they_are_shown(saved):
    asked = {"summary_of_findings": True, "control_risks": 0.2, "certainty": "Relapse=low"}
    fit = meta(saved(REVIEW, "review.rm5"), analysis="1.1", event_is="bad", **asked)
    (row,) = fit.to_dict()["summary_of_findings"]["absolute"]
    # A risk of relapse of 20% is one of 80% of none, and the drug has fewer relapses.
    assert (row["risk_control"], row["p_benefit"] > 0.5) == (0.8, True)
    assert "not having the event" in fit.to_markdown()
    forest = fit.charts()[0]
    assert "not having the event" in forest.title
    assert all("non-events" in heading for heading in forest.columns)


def test_o_minus_e_of_an_unstated_measure_can_be_named(saved):
    path = saved(REVIEW.replace("PETO_OR", ""), "review.rm5")
    assumed, named = (meta(path, analysis="1.4", measure=key) for key in (None, "or"))
    assert (assumed.data["measure"], named.data["measure"]) == ("hazard ratio", "odds ratio")
    assert "measure-not-stated" in codes_of(assumed)


def test_one_unit_may_be_spelt_in_several_ways(saved):
    read_one(saved("study,event.e,Treatment PY,event.c,Control person-years\nA,1,9,3,9\n"))
    read_one(saved("study,event.e,Treatment time (yrs),event.c,pyears.c\nA,1,9,3,9\n"))
    read_one(saved(PLAIN.replace("nt,sd", "nt (Kg),sd").replace("ol,sd", "ol [kg],sd") + BODY))


@pytest.mark.parametrize(
    "columns",
    [
        {"smd": [0.5, 0.6], "se": [0.102, 0.102]},
        {"Mean difference": [0.5, 0.6], "lower": [0.3, 0.4], "upper": [0.7, 0.8]},
        {"SMD": [0.5, 0.6], "95% CI": [".3 to .7", ".4 to .8"]},
    ],
)
def test_a_published_difference_is_found_by_its_header(columns):
    (found,) = read_studies({"study": ["Ash", "Box"], **columns})
    assert found.estimates.tolist() == [0.5, 0.6]
    assert found.standard_errors == pytest.approx([0.102, 0.102], abs=1e-4)


def test_means_come_before_the_difference_that_was_made_from_them():
    names = ("mean_t", "sd_t", "n_t", "mean_c", "sd_c", "n_c", "md", "se")
    (found,) = read_studies([dict(zip(names, (5, 2, 20, 4, 2, 20, 1, 0.6), strict=True))])
    assert found.mean_treatment.tolist() == [5]
