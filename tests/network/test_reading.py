"""Every layout gives its long form's answer, and every slip its message."""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import likelier as lk

HEADER = "study,treatment,events,n\n"
ARMS = """Ash,Placebo,20,100
Ash,Aspirin,12,98
Ash,Warfarin,7,102
Birch,Placebo,9,60
Birch,Warfarin,0,61
Cedar,Aspirin,15,70
Cedar,Warfarin,6,72
"""
QUICK = {"model": "common", "draws": 1000}
LAYOUTS = {
    "gemtc": "study,treatment,responders,sampleSize\n" + ARMS,
    "multinma": "studyc,trtc,r,n\n" + ARMS,
    "plain words": "id,treatment,death,randomized\n" + ARMS,
    "usual headers before plain words": "study,treatment,events,n,death,randomised\n"
    + ARMS.replace("\n", ",1,200\n"),
    "plain words, numbered": """id,t1,strokes1,analysed1,t2,strokes2,analysed2,t3,strokes3,analysed3
Ash,Placebo,20,100,Aspirin,12,98,Warfarin,7,102
Birch,Warfarin,0,61,Placebo,9,60,,,
Cedar,Aspirin,15,70,Warfarin,6,72,,,
""",
    "CINeMA": ("id,t,r,n\n" + ARMS).replace(",", ";"),
    "fractions": "Trial,Drug,Events\n" + re.sub(r"(\d),(\d)", r"\1/\2", ARMS),
    "labels written once": HEADER + re.sub(r"(?m)^(Ash,(?!P)|\w+,(?=W))", ",", ARMS),
    "capitals and spaces": HEADER + ARMS.replace("Cedar,Aspirin", "Cedar, aspirin "),
    "MetaInsight": """Study,T.1,N.1,R.1,T.2,N.2,R.2,T.3,N.3,R.3
Ash,Placebo,100,20,Aspirin,98,12,Warfarin,102,7
Birch,Warfarin,61,0,Placebo,60,9,,,
Cedar,Aspirin,70,15,Warfarin,72,6,,,
""",
    "netmeta's pairs": """studlab,treat1,treat2,TE,seTE,event1,n1,event2,n2
Ash,Placebo,Aspirin,0.58,0.4,20,100,12,98
Ash,Placebo,Warfarin,1.22,0.46,20,100,7,102
Ash,Aspirin,Warfarin,0.64,0.5,12,98,7,102
Birch,Placebo,Warfarin,NA,NA,9,60,0,61
Cedar,Aspirin,Warfarin,1.1,0.52,15,70,6,72
""",
    "a control on each row": """study,treatment,control,events_treatment,n_treatment,\
events_control,n_control
Ash,Aspirin,Placebo,12,98,20,100
Ash,Warfarin,Placebo,7,102,20,100
Birch,Warfarin,Placebo,0,61,9,60
Cedar,Warfarin,Aspirin,6,72,15,70
""",
}
WINBUGS = """t[,1] t[,2] t[,3] r[,1] r[,2] r[,3] n[,1] n[,2] n[,3] na[]
2 1 3 20 12 7 100 98 102 3
2 3 NA 9 0 NA 60 61 1 2
1 3 NA 15 6 NA 70 72 1 2
END
""".replace(" ", "\t")
CONTRASTS = "studlab,treat1,treat2,TE,seTE\n"


@pytest.fixture
def fitted(tmp_path):
    def fit(text, **options):
        (file := tmp_path / "arms.csv").write_text(text, "utf-8")
        return lk.network(file, **QUICK | options)

    return fit


def same(first, second):
    pairs = [*combinations(("Placebo", "Aspirin", "Warfarin"), 2)]
    answers = ([fit.contrast(*pair).estimate() for pair in pairs] for fit in (first, second))
    return np.allclose(*answers, rtol=1e-6)


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_the_long_forms_answer(fitted, name):
    fit = fitted(LAYOUTS[name])
    assert same(fit, fitted(HEADER + ARMS))
    assert (fit.data["studies"], fit.data["arms"]) == (3, 7)
    assert fit.to_dict()["reference"] == "Placebo"


def test_winbugs_numbers_can_be_named(fitted):
    assert fitted(WINBUGS).to_dict()["reference"] == "1"
    named = fitted(WINBUGS, treatment_name=["1=Aspirin", "2=Placebo", "3=Warfarin"])
    assert same(named, fitted(HEADER + ARMS))


def test_means_and_their_contrasts_in_every_layout_agree(fitted):
    """The arms' standard errors are 0.3, 0.4 and 0.4, so the three contrasts are correlated."""
    options = {"prior_effect": "normal(0, 5)"}
    means = fitted(
        "study,treatment,mean,sd,n\nA,Placebo,1,3,100\nA,Aspirin,2,4,100\nA,Warfarin,4,4,100\n"
        "B,Aspirin,0,3,100\nB,Warfarin,1,4,100\n",
        **options,
    )
    names = {"treatment_name": ["1=Aspirin", "2=Placebo", "3=Warfarin"]}
    others = {
        CONTRASTS + f"A,Aspirin,Placebo,1,0.5\nA,Placebo,Warfarin,-3,0.5\n"
        f"A,Warfarin,Aspirin,2,{0.32**0.5}\nB,Warfarin,Aspirin,1,0.5\n": {},
        "study,treatment,diff,std.err\nA,Placebo,NA,0.3\nA,Aspirin,1,0.5\nA,Warfarin,3,0.5\n"
        "B,Aspirin,NA,NA\nB,Warfarin,1,0.5\n": {},
        "t1,t2,t3,y2,y3,se2,se3,na,V\n2,1,3,1,3,0.5,0.5,3,0.09\n1,3,NA,1,NA,0.5,NA,2,NA\n": names,
        "t1,t2,t3,y1,y2,y3,se1,se2,se3\n2,1,3,1,2,4,.3,.4,.4\n1,3,NA,0,1,NA,.3,.4,NA\n": names,
    }
    for text, own in others.items():
        assert same(fitted(text, **options, **own), means), text


def test_published_ratios_are_of_the_treatment_against_its_comparator(fitted):
    text = "study,treatment,comparator,HR,lower,upper\nS1,B,A,0.5,0.4,0.625\nS2,C,B,0.8,0.64,1\n"
    fit = fitted(text, reference="A", draws=10_000)
    assert fit["ratio[C vs A]"].median == pytest.approx(0.4, rel=0.02)


def test_doses_that_are_given_one_name_are_added(fitted):
    text = HEADER + ARMS.replace("Cedar,Aspirin,15,70", "Cedar,Low,5,30\nCedar,High,10,40")
    fit = fitted(text, treatment_name=["Low=Aspirin", "High=Aspirin"])
    assert same(fit, fitted(HEADER + ARMS))
    assert {"treatments-combined", "arms-combined"} <= {note.code for note in fit.all_notes}


@pytest.mark.parametrize(
    ("more", "options"),
    [
        ("Elm,Placebo,3,20\n", {"missing": "drop"}),
        ("Elm,Placebo,3,20\nElm,Aspirin,,20\n", {"missing": "drop"}),
        ("Elm,Placebo,3,20\nElm,Aspirin,0,0\n", {}),
        ("Elm,Placebo,3,20\nElm,Heparin,4,20\n", {"where": "treatment != Heparin"}),
    ],
)
def test_a_study_that_is_left_with_one_arm_is_named(fitted, more, options):
    fit = fitted(HEADER + ARMS + more, **options)
    assert same(fit, fitted(HEADER + ARMS))
    assert "having only one treatment to compare: 'Elm'" in " ".join(str(fit).split())


def test_a_gap_in_a_wide_row_drops_only_its_arm(fitted):
    fit = fitted(LAYOUTS["MetaInsight"].replace("98,12", "98,"), missing="drop")
    assert same(fit, fitted(HEADER + ARMS.replace("Ash,Aspirin,12,98\n", "")))
    assert "Left out for lack of a figure: Aspirin in 'Ash'." in [x.message for x in fit.all_notes]


def test_each_outcome_is_a_network_of_its_own(fitted):
    rows = [f"Stroke,{line},," for line in ARMS.split()]
    rows += ["Pain,Ash,Placebo,,20,3,1", "Pain,Ash,Aspirin,,20,2,1"]
    rows += ["Bleeding,Ash,Placebo,30,20,,", "Bleeding,Ash,Aspirin,3,20,,"]
    fits = fitted("\n".join(["outcome,study,treatment,events,n,mean,sd", *rows]))
    assert same(fits["Stroke"], fitted(HEADER + ARMS))
    assert fits["Pain"]["effect[Aspirin vs Placebo]"].median == pytest.approx(-1, abs=0.1)
    text = " ".join(str(fits).split())
    assert "against Placebo: odds ratio" in text
    assert "against Placebo: mean difference" in text
    assert "30 events among 20 patients" in text


def with_study(*arms):
    return HEADER + ARMS + "".join(f"Elm,{arm}\n" for arm in arms)


MISTAKES = {
    "row 9: 'Elm' has only 'Placebo', so it compares nothing": with_study("Placebo,3,20"),
    "'Elm' has 'Aspirin' twice (3/20 and 4/22)": with_study(
        "Placebo,3,20", "Aspirin,3,20", "Aspirin,4,22"
    ),
    "'Asprin' and 'Aspirin' look like one treatment spelt in two ways. Correct the file, or give "
    'treatment_name="Asprin=Aspirin"': with_study("Placebo,3,20", "Asprin,3,21"),
    "'A + B' and 'B plus A' look like one": with_study("Placebo,3,20", "A + B,3,21")
    + "Fir,Placebo,1,9\nFir,B plus A,2,9\n",
    "row 10: in 'events' and 'n', 30 events among 20": with_study("Placebo,3,20", "Aspirin,30,20"),
    "row 10: no value in 'events'": with_study("Placebo,3,20", "Aspirin,,20"),
    "have the same 'Placebo' arm, 31/207. If that is one trial": HEADER
    + "Elm 2001a,Placebo,31,207\nElm 2001a,X,9,200\nElm 2001b,Placebo,31,207\nElm 2001b,Y,8,201\n",
    "'Ash' has 'Placebo' twice (20/100 and 21/100)": LAYOUTS["netmeta's pairs"].replace(
        "0.46,20", "0.46,21"
    ),
    "'Study' in row 2. Fill in": LAYOUTS["MetaInsight"].replace("Ash", ""),
    "'Cedar' is entered twice": LAYOUTS["MetaInsight"] + "Cedar,Aspirin,70,15,Warfarin,72,6,,,\n",
    "'Cedar' labels rows that share no arm": LAYOUTS["MetaInsight"] + "Cedar,X,7,1,Y,7,2,,,\n",
    "'na[]' is 3, but the arms that are filled in number 2": WINBUGS.replace("2\nEND", "3\nEND"),
    "'r1' and 'events1' seem to hold the same thing": "t1,r1,events1,n1,t2,r2,n2\nA,1,1,9,B,2,9\n",
    "'S' has estimates that do not add up": CONTRASTS + "S,B,A,.5,.2\nS,C,A,.2,.2\nS,C,B,.3,.2\n",
    "'S' has 3 arms, and lacks 'B' against 'C'": CONTRASTS + "S,B,A,.5,.2\nS,C,A,.2,.2\n",
    "'S' gives one comparison twice": CONTRASTS + "S,B,A,.5,.2\nS,A,B,-.5,.2\n",
    "'S' has standard errors that no one trial could give": CONTRASTS
    + "S,B,A,.5,.1\nS,C,A,.2,.1\nS,B,C,.3,.5\n",
    "'S' has one treatment twice": CONTRASTS + "S,B,A,.5,.2\nS,A,A,0,.2\n",
    "give the standard error of the baseline arm": "study,treatment,diff,se\n"
    "S,A,,\nS,B,.2,.1\nS,C,.3,.1\n",
    "'S' needs one row for the arm that the others are compared with": "study,treatment,diff,se\n"
    "S,A,.1,.1\nS,B,.2,.1\n",
    "no column of treatments was found": "study,kind of care,events,n\n" + ARMS,
    "no column of studies was found": "treatment,events,n\nA,1,9\nB,2,9\n",
    "no column of studies was found. Its columns are 't1'": "t1,r1,n1,t2,r2,n2\n"
    "P,9,50,A,4,50\nP,9,50,B,6,51\n",
    "no column of counts, means or estimates was found": "study,treatment,good,bad\n" + ARMS,
    "'death' and 'stroke' could each be the column of events": "study,treatment,death,n,stroke\n"
    + ARMS.replace("\n", ",1\n"),
    "own means, name their column with `mean`": "study,treatment,diff,se\nS,A,.1,.1\nS,B,.2,.1\n",
    "seems to hold rates": "study,treatment,events,person_years\n" + ARMS,
    "more than 20 arms": HEADER + "".join(f"S,{k},1,9\n" for k in range(21)),
    "more than 100 treatments": HEADER
    + "".join(f"S{k},0,1,{k + 5}\nS{k},{k},1,9\n" for k in range(1, 101)),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named_with_its_place(fitted, message):
    with pytest.raises(lk.LikelierError, match=re.escape(message)):
        fitted(MISTAKES[message])


def test_too_many_studies_are_refused():
    table = pd.DataFrame({"study": np.arange(20_002) // 2, "treatment": ["A", "B"] * 10_001})
    with pytest.raises(lk.LikelierError, match="more than 10,000 studies"):
        lk.network(table.assign(events=1, n=10))


def test_a_column_that_would_not_be_used_is_refused(fitted):
    with pytest.raises(lk.LikelierError, match="is read without `ci_level`"):
        fitted(CONTRASTS + "S,B,A,.5,.2\n", ci_level=0.9)


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        ("t-PA", "r-PA", {}),
        ("Citalopram", "Escitalopram", {}),
        ("Dabigatran 110 mg", "Dabigatran 150 mg", {}),
        ("Vitamin C", "Vitamin D", {}),
        ("Lovastatin", "Lorastatin", {"similar_names": "distinct"}),
    ],
)
def test_like_names_of_different_treatments_pass(fitted, first, second, options):
    text = HEADER + f"A,Placebo,3,20\nA,{first},4,21\nB,Placebo,5,30\nB,{second},2,31\n"
    assert len(fitted(text, **options).treatments) == 3


def test_wide_rows_of_one_author_and_year_are_told_apart_by_their_numbers():
    columns = "id author year treatment1 r1 n1 treatment2 r2 n2 treatment3 r3 n3"
    rows = [
        (1, "Ash", 1984, "Placebo", 20, 100, "Aspirin", 12, 98, "Warfarin", 7, 102),
        (2, "Ash", 1984, "Placebo", 9, 60, "Warfarin", 3, 61, None, None, None),
    ]
    data = pd.DataFrame(rows, columns=columns.split())
    assert lk.network(data, **QUICK).data["studies"] == 2
    with pytest.raises(lk.LikelierError) as refusal:
        lk.network(data.assign(r1=[20, None], r2=[12, None]))
    assert str(refusal.value).count("no value in") == 1


@pytest.mark.parametrize("whole", [{"events": 300, "n": 1000}, {"mean": 61, "sd": 9, "n": 1000}])
def test_a_whole_studys_figures_are_not_taken_for_each_arms(whole):
    ratios = {"HR": [0.5, 0.8], "lower": [0.4, 0.64], "upper": [0.625, 1]}
    table = pd.DataFrame({"study": [*"ST"], "treatment": [*"BC"], "comparator": [*"AB"], **ratios})
    fit = lk.network(table.assign(**whole), reference="A", model="common")
    assert fit["ratio[C vs A]"].median == pytest.approx(0.5 * 0.8, rel=0.02)


def test_one_total_is_every_arms_only_if_it_is_named(fitted):
    text = "study,t1,r1,t2,r2,n\nS,A,10,B,20,200\n"
    with pytest.raises(lk.LikelierError, match="no column of counts"):
        fitted(text)
    assert "400 patients" in str(fitted(text, n="n"))


def test_naming_one_arms_column_names_every_arms(fitted):
    header, *rows = LAYOUTS["MetaInsight"].replace("R.", "Remitted.").splitlines()
    text = "\n".join([f"{header},r1,r2,r3,all", *(f"{row},1,2,,3" for row in rows)])
    assert same(fitted(text, events="Remitted.1"), fitted(HEADER + ARMS))
    with pytest.raises(lk.LikelierError, match="all the arms of a row the same figure"):
        fitted(text, events="all")


@pytest.mark.parametrize("figure", ["mean", "diff"])
def test_plain_words_for_counts_do_not_displace_other_figures(fitted, figure):
    text = f"study,treatment,{figure},se,dropouts,randomised\nS,A,0,.3,1,50\nS,B,2,.4,2,50\n"
    assert "events" not in fitted(text).data["columns"]
