import gzip
import io
import sys

import numpy as np
import pytest
from table_samples import BODY, COUNTS, HEADER, codes_of, counts_of, read_one

from likelier.core.errors import DataError, OptionError
from likelier.data.formats import delimited
from likelier.data.reading import read_table
from likelier.data.text import read_text

PLAIN = HEADER + BODY
DRESSED = {
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "windows line ends": PLAIN.replace("\n", "\r\n"),
    "old mac line ends": PLAIN.replace("\n", "\r"),
    "spaces": PLAIN.replace(",", " , "),
    "title": "Table 2. Deaths, by trial\n\n" + PLAIN,
    "padded title": "Table 2,,,,\n,,,,\n" + PLAIN,
    "title with many commas": "Trials by Adams, Baker, Chu, Diaz, Eze\n\n" + PLAIN,
    "title of two lines in one cell": '"Table 2\nDeaths"\n' + PLAIN,
    "export details": "# Exported: 2024-01-05\nRows:,2\n" + PLAIN,
    "separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "headings above the header": "Trial,Counts,,,\n" + PLAIN,
    "header in words": HEADER.title().replace("_", " ") + BODY,
    "commented header": "# " + PLAIN,
    "units": HEADER + ",(n),(N),(n),(N)\n" + BODY,
    "units without brackets": HEADER + ",n,N,n,-\n" + BODY,
    "no units": HEADER + ",-,-,-,-\n" + BODY,
    "empty rows": HEADER + "\n" + BODY.replace("\n", "\n,,,,\n  \n"),
    "empty columns": "".join(f",{line},,\n" for line in PLAIN.splitlines()),
    "separator after each row": HEADER + BODY.replace("\n", ",\n"),
    "repeated header": HEADER + BODY.replace("\n", "\n" + HEADER, 1),
    "footnotes": PLAIN + "* Unpublished\nSource: registry, 2020\n\nAsk Chu, Diaz or Eze for more\n",
    "comments after the rows": HEADER + BODY.replace("\n", ",# checked\n"),
    "code fence": f"```csv\n{PLAIN}```\n",
    "total": PLAIN + "Total,19,110,26,110\n\nNote: deaths at 30 days\n",
    "padding after text": PLAIN.replace("2001", "2001\0"),
    "row names from R": '"study" "ai" "n1i" "ci" "n2i"\n'
    '"1" "Adams 2001" 4 50 12 50\n"2" "Baker 2005" 15 60 14 60\n',
    "arms above their columns": "Study,Experimental,,Control,\n,Events,Total,Events,Total\n" + BODY,
    "arms above each column": "Study,Treated,Treated,Control,Control\nStudy,Events,N,Events,N\n"
    + BODY,
    "fractions": "Trial,Treatment,Control\nAdams 2001,4/50 (8%),12/50\nBaker 2005,15/60,14 of 60\n",
}


@pytest.fixture(params=["short", "long", "in blocks"])
def either_length(request, monkeypatch):
    """Long files go through pandas, and must come out the same."""
    if request.param != "short":
        monkeypatch.setattr(delimited, "LONG_TEXT", 0)
    if request.param == "in blocks":
        monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 1)


@pytest.mark.usefixtures("either_length")
class TestEitherLength:
    @pytest.mark.parametrize("text", DRESSED.values(), ids=DRESSED)
    def test_a_dressed_table_reads_as_the_plain_one(self, text, saved):
        data = read_one(saved(text))
        assert counts_of(data) == COUNTS
        assert data.labels == ("Adams 2001", "Baker 2005")

    def test_what_is_left_out_is_reported(self, saved):
        data = read_one(saved(DRESSED["total"]))
        assert codes_of(data) == ["footnotes", "total-row"]
        assert "deaths at 30 days" in data.notes[0].message

    @pytest.mark.parametrize(
        ("text", "expected"),
        [
            ("y;x\n1;0,435\n0;1,286\n", [0.435, 1.286]),
            ("y;x\n1;2,435\n0;1,286\n", [2.435, 1.286]),
            ("y;x\n1;1.200\n0;0,5\n", [1200, 0.5]),
            ("y;x\n1;0.435\n0;1.286\n", [0.435, 1.286]),
            ("y\tx\n1\t0,435\n0\t1,286\n", [0.435, 1.286]),
            ('y,x\n1,"0,435"\n0,"1,286"\n', [0.435, 1.286]),
            ('y,x\n1,"2,435"\n0,1.286\n', [2435, 1.286]),
            ("y;x\n1;−1 234,5\n0;１２\n", [-1234.5, 12]),
            ("Doses, 2020\ny;x\n1;0,5\n0;1,25\nSource: Chu, Diaz\n", [0.5, 1.25]),
        ],
    )
    def test_one_decimal_mark_holds_for_the_file(self, text, expected, saved):
        assert read_table(saved(text)).numbers("x").tolist() == expected

    @pytest.mark.parametrize("text", ["y\tx\n1\t2,435\n0\t7\n", "y;x\n1;2.435\n0;7\n"])
    def test_an_open_decimal_mark_is_asked_for(self, text, saved):
        with pytest.raises(DataError, match=r"row 2: .* could be 2\.435 or 2435; give decimal="):
            read_table(saved(text)).numbers("x")
        marks = ("point", "comma")
        assert {read_table(saved(text), decimal=m).numbers("x")[0] for m in marks} == {2.435, 2435}

    @pytest.mark.parametrize(
        ("text", "expected"),
        [
            ('y,n\n1,"1,200"\n0,1 200\n0,1.200\n', [1200] * 3),
            ("y;n\n1;1,200\n0;1 200\n0;1.200\n", [1200] * 3),
            ("x;n\n0,5;1.000\n1;2.000\n", [1000, 2000]),
            ("y,n\n1,1.000\n0,25.000\n", [1, 25]),
            ("y,n\n1,1.000\n0,25\n", [1000, 25]),
        ],
    )
    def test_a_count_is_whole(self, text, expected, saved):
        assert read_table(saved(text)).counts("n").tolist() == expected

    @pytest.mark.parametrize(
        ("text", "cause"),
        [
            (PLAIN + "Chu,4,1,200,5,50\n", "row 4: there are 6 cells"),
            ("y,x\n1,0,435\n0,1,286\n", "row 2: there are 3 cells"),
            (HEADER + 'A,1,2,3,"4\nB,1,2,3,4\n', "quotation mark"),
            (PLAIN + "Chu 2010,,,,\n", "row 4: no value in 'events_treatment'"),
            (PLAIN + "Chu,#DIV/0!,9,1,9\n", "row 4: in 'events_treatment', '#DIV/0!' is not a n"),
            ("Title\n\n" + PLAIN + "\nChu,x,9,1,9\n", "row 7: "),
            ("study,treatment,control\nA,Dec-40,5/35\nB,2/9,3/9\n", "row 2: .* is a date"),
            ("1,2,3,4\n5,6,7,8\n5,6,7,8\n", "no header"),
            (HEADER, "no rows"),
            ("\n\n", "is empty"),
            ("<?xml version='1.0'?><review/>", "not a table"),
        ],
    )
    def test_faults_name_their_cause(self, text, cause, saved):
        with pytest.raises(DataError, match=cause):
            read_one(saved(text))

    @pytest.mark.parametrize(("no", "yes"), [("-", "+"), ("(-)", "(+)")])
    def test_a_first_row_of_negative_results_is_not_units(self, no, yes, saved):
        table = read_table(saved(f"swab,culture\n{no},{no}\n{yes},{no}\n"))
        assert table.labels("swab") == [no, yes]

    def test_units_stay_with_their_columns_but_a_row_of_gaps_is_data(self, saved):
        table = read_table(saved("age,hb,cost\nyears,g/dL,$\n61,12.5,900\n"))
        assert [table[name].unit for name in table.names] == ["years", "g/dL", "$"]
        assert len(read_table(saved("age,hb\nn/a,n/a\n61,12.5\n"))) == 2

    def test_a_row_of_units_is_reported(self, saved):
        assert codes_of(read_one(saved(DRESSED["units"]))) == ["units-row"]

    @pytest.mark.parametrize(
        ("text", "decimal"),
        [("y,n\n1,16.667\n0,50\n", None), ("y;n\n1;2,333\n", None), ("y,n\n1,1.200\n", "point")],
    )
    def test_a_fraction_of_a_count_is_not_taken_for_thousands(self, text, decimal, saved):
        with pytest.raises(DataError, match=r"row 2: .* is not a whole number"):
            read_table(saved(text), decimal=decimal).counts("n")

    def test_data_with_gaps_are_neither_the_header_nor_a_footnote(self, saved):
        table = read_table(saved("id,,sex,age\na,yes,m,NA\nb,no,f,3\nEND,no,f,4\n"))
        assert table.labels("id") == ["a", "b", "END"]

    def test_two_stray_quotes_do_not_swallow_the_rows_between(self, saved):
        with pytest.raises(DataError, match="row 3: a quotation mark"):
            read_table(saved('y,note\n1,well\n0,"dizzy\n1,well\n0,"ill" she said\n1,well\n'))

    @pytest.mark.parametrize(
        "rows",
        [
            '1,a,"felt dizzy\n0,b,ok\n1,a,ok\n0,b,5ft 10"\n',
            '1,a,"felt dizzy\n0,b,5ft 10"\n',
            '1,a,"\n0,b,"\n',
            '1,"a,ok\n0,b,ok\n1,a,6"\n',
        ],
    )
    @pytest.mark.parametrize("separator", [",", ";", "\t", ", "])
    def test_nor_do_two_that_look_like_one_quotation(self, rows, separator, saved):
        text = f"y,arm,note\n1,a,ok\n{rows}1,b,ok\n0,b,ok\n".replace(",", separator)
        with pytest.raises(DataError, match="row 3: a quotation mark opens on line 3"):
            read_table(saved(text))

    def test_prose_of_several_lines_is_one_cell(self, saved):
        text = 'y,arm,note\n1,a,"rash, fever, cough\nthen nausea, pain, falls"\n0,b,ok\n'
        assert len(read_table(saved(text))) == 2

    def test_cells_of_several_lines_and_spare_separators(self, saved):
        table = read_table(saved('y,note\n1,"one\ntwo"\n2,well,,\n3,"a ""b""\n\nc"\n4,\n'))
        assert table.labels("note") == ["one two", "well", 'a "b" c', ""]
        assert (table.numbers("y").tolist(), table.rows.tolist()) == ([1, 2, 3, 4], [2, 3, 4, 5])

    def test_long_identifiers_stay_distinct(self, saved):
        ids = [str(10**17 + k) for k in range(3)]
        assert read_table(saved("id,y\n" + "".join(f"{x},1\n" for x in ids))).labels("id") == ids

    def test_rows_of_words_are_not_taken_for_titles_or_notes(self, saved):
        text = "ill,site\nyes,Ward: east wing B\n\nno,Ward: west wing C\nno,Ward: east wing B\n"
        assert read_table(saved(text)).labels("ill") == ["yes", "no", "no"]

    def test_numbers_used_as_labels_keep_their_spelling(self, saved):
        assert read_table(saved("site,y\n007,1\n7,0\n1.10,1\n")).labels("site") == [
            "007",
            "7",
            "1.10",
        ]

    def test_a_gap_in_a_lone_column_is_a_missing_value(self, saved):
        values = read_table(saved("y\n1\n\n3\n\n")).numbers("y", allow_missing=True)
        np.testing.assert_array_equal(values, [1, np.nan, 3])


def test_surprises_far_down_a_long_file(saved, monkeypatch):
    monkeypatch.setattr(delimited, "LONG_TEXT", 0)
    top = "x,z\n" + "".join(f"{row}.5,{row}\n" for row in range(1000))
    table = read_table(saved(top + '"1,200.5",7\n\nNA,NA\n2,about 3\n3,4\n'))
    assert table.rows[-4:].tolist() == [1002, 1004, 1005, 1006]
    np.testing.assert_array_equal(table.numbers("x", True)[-4:], [1200.5, np.nan, 2, 3])
    with pytest.raises(DataError, match="column 'z', row 1005: 'about 3' is not a number"):
        table.numbers("z", True)
    assert len(read_table(saved(top + "NA,NA\n\n1,2\n"))) == 1002
    assert len(read_table(saved(top + "1,2,,\n"))) == 1001
    with pytest.raises(DataError, match="row 1002: there are 3 cells"):
        read_table(saved(top + "1,200,7\n"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["Müller", "€5", "Ødegård ±2 µg", "½ × †"])
def test_encodings(encoding, label, saved):
    text = f"{HEADER}{label},1,2,3,4\r\n"
    assert read_text(saved(text, encoding=encoding)) == text


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ("García", "Lefèvre", "Sørensen")),
        ("cp1250", ("Dvořák", "Wałęsa", "Kővári")),
        ("cp1251", ("Иванов", "Петров", "Сидоров")),
        ("gbk", ("王伟", "李娜", "张敏")),
        ("utf-16", ("Adams", "Baker", "Chu")),
    ],
)
def test_any_encoding_but_utf8_is_named(encoding, names, saved):
    text = HEADER + "".join(f"{name} 2010,{k},100,12,100\n" for k, name in enumerate(names))
    for stated in (None, encoding):
        data = read_one(saved(text, encoding=encoding), encoding=stated)
        assert data.labels == tuple(f"{name} 2010" for name in names)
        assert codes_of(data) == ["encoding"]
    assert codes_of(read_one(saved(text))) == []


def test_one_bad_byte_shows_what_it_does_to_the_rest(saved):
    path = saved(f"{HEADER}Müller,1,2,3,4\n".encode() + b"S\xf8rensen,1,3,3,4\n")
    assert "'MÃ¼ller'" in read_one(path).notes[0].message
    with pytest.raises(DataError, match="line 3, is not text in utf-8"):
        read_table(path, encoding="utf-8")


@pytest.mark.parametrize("name", ["klingon", "base64"])
def test_an_unknown_encoding(name, saved):
    with pytest.raises(OptionError, match="is not known"):
        read_table(saved(PLAIN), encoding=name)


def test_composed_and_decomposed_accents_are_one_level(saved):
    assert read_table(saved("a,b\ncaf\u00e9,1\ncafe\u0301,2\n")).factor("a").levels == ("café",)


def test_standard_input_and_gzip(monkeypatch):
    packed = io.BytesIO(gzip.compress(PLAIN.encode()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(packed))
    data = read_one("-")
    assert (counts_of(data), data.reading.source) == (COUNTS, "standard input")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DataError, match=r"Cannot read .*nowhere\.csv"):
        read_table(tmp_path / "nowhere.csv")
