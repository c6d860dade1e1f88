"""Tables of accuracy in the layouts of other programs, and counts as they are typed."""

import io
import json

import pytest
from click.testing import CliRunner

import likelier as lk
from likelier.data.layouts.diagnostic_rows import read_diagnostic
from likelier.data.options import DiagnosticOptions
from likelier.interfaces.cli.main import likelier

EXPECTED = {"tp": [25, 17], "fp": [1, 3], "fn": [8, 4], "tn": [26, 11]}


def read(text, **options):
    return read_diagnostic(io.StringIO(text), DiagnosticOptions(**options))


def counts_of(studies):
    return {cell: counts.tolist() for cell, counts in studies.two_by_two.items()}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("TP,FN,FP,TN\n25,8,1,26\n17,4,3,11", {}),  # mada
        (
            "author,year,TP,FN,FP,TN,rob_PS\nAsh,1998,25,8,1,26,1\nBox,1999,17,4,3,11,2",
            {},
        ),  # MetaDTA
        ("studynames,TP,FP,FN,TN\nAsh,25,1,8,26\nBox,17,3,4,11", {}),  # meta4diag
        ("id,study,tp,np,tn,nn\n1,Ash,25,33,26,27\n2,Box,17,21,11,14", {}),  # metadat
        ("ID,Dis,TP,NonDis,TN\n1,33,25,27,26\n2,21,17,14,11", {}),  # CopulaDTA
        (
            "Study;True negatives (TN);False neg.;n_FP;True-positive\nAsh;26;8;1;25\nBox;11;4;3;17",
            {},
        ),
        ("Study,Sensitivity,Specificity\nAsh,25/33,26/27\nBox,17/21 (81%),11/14", {}),
        (
            "Study,tp,cases,fp,controls,Sensitivity,ICC\nAsh,25,33,1,27,0.76,0.9\nBox,17,21,3,14,0.81,0.8",
            {},
        ),
        ("Study,tp,fp,fn,tn\nAsh,25,1,8,26\nBox,17,3,4,11\nTotal,42,4,12,37", {}),
        ("a,b,c,d\n25,1,8,26\n17,3,4,11", {"tp": "a", "fp": "b", "fn": "c", "tn": "d"}),
    ],
)
def test_every_layout_gives_the_same_counts(text, options):
    (studies,) = read(text, **options)
    assert counts_of(studies) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("study,a,b,c,d\nAsh,25,1,8,26", "never guessed"),
        ("25,1,8,26\n17,3,4,11", "no header"),
        ("study,tp,fp,tn\nAsh,25,1,26", "name them with `fn`"),
        ("study,sensitivity,specificity\nAsh,0.8,0.9", "not all the counts"),
        ("tp,fp,fn,tn\n25,1,8,26\n17,,4,11", "row 3: no value in 'fp'"),
        ("study,tp,fp,fn,tn\nAsh,25,1,8,26\nBox,,,,", "row 3: no value"),
        ("tp,fp,fn,tn\n25,1,8,26\n17,-3,4,11", "row 3: in 'fp'"),
        ("tp,fp,fn,tn\n25,1,8,26\n17.5,0.5,4.5,11.5", "row 3: in 'tp'"),
        ("tp,fp,fn,tn\n25,1,8,26\nsome,,many,", "row 3: in 'tp'"),
        ("tp,np,tn,nn\n25,23,26,27", "impossible"),
        ("tp,fn,diseased,fp,tn\n25,8,34,1,26", "do not add up"),
        ("tp,true positives,fp,fn,tn\n25,25,1,8,26", "could each be"),
        ("tp,fp,fn,tn\n0,0,0,0", "no patients"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(text, message):
    with pytest.raises(lk.DataError, match=message):
        read(text)


@pytest.mark.parametrize("row", ["Box,0,3,0,11", "Box,,3,,11", "Box,NR,3,NR,11"])
def test_a_study_of_one_group_is_kept_with_a_note(row):
    (studies,) = read(f"study,tp,fp,fn,tn\nAsh,25,1,8,26\n{row}")
    assert studies.tested.tolist() == [[33, 0], [27, 14]]
    assert "(Box)" in studies.cautions()[0].message


def test_a_study_may_repeat_across_tests_but_within_one_it_gets_a_message():
    rows = "Ash,CT,25,1,8,26\nAsh,MRI,20,1,13,26\nBox,MRI,17,3,4,11\nBox,MRI,15,2,6,12"
    ct, mri = read(f"study,modality,tp,fp,fn,tn\n{rows}")
    assert (ct.outcome, ct.notes) == ("CT", ())
    (note,) = mri.notes
    assert "rows 4, 5 ('Box')" in note.message
    assert "not independent" in note.message


def test_a_bad_row_costs_only_its_own_test():
    fits = lk.accuracy(io.StringIO("test,tp,fp,fn,tn\nCT,25,1,8,26\nMRI,x,1,8,26"))
    assert ([x.outcome for x in fits.fits], [x.outcome for x in fits.failures]) == (["CT"], ["MRI"])


@pytest.mark.parametrize(
    "words",
    ["45 10 5 90", "45,10,5,90", "45, 10, 5, 90", "45/50 90/100", "--tn 90 --fn 5 --fp 10 --tp 45"],
)
def test_counts_can_be_typed(words):
    result = CliRunner().invoke(likelier, ["accuracy", *words.split(), "--json"])
    (found,) = json.loads(result.stdout)["results"]
    assert [found["data"][cell] for cell in EXPECTED] == [45, 10, 5, 90]


@pytest.mark.parametrize(
    "words", ["", "45 10 5", "45/50", "--tp 45 --fp 10", "45 -1 5 90", "4.5 1 5 9"]
)
def test_counts_that_are_typed_wrongly_are_refused(words):
    result = CliRunner().invoke(likelier, ["accuracy", *words.split()])
    assert result.exit_code == 2
    assert "FP" in result.stderr or "TP" in result.stderr
