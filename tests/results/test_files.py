"""Writing a file never costs the user another."""

import pytest

import likelier as lk
from likelier.results.files import replacing, write_text

COUNTS = "events_treatment,n_treatment,events_control,n_control\n12,40,5,35\n"


def test_a_failed_write_leaves_the_old_file(tmp_path):
    target = tmp_path / "report.html"
    target.write_text("old")
    with pytest.raises(lk.OptionError, match="No space"), replacing(target) as scratch:
        scratch.write_text("half")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_data_are_not_written_over_under_any_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = tmp_path / "trial.csv"
    data.write_text(COUNTS)
    with pytest.raises(lk.OptionError, match="reads that file"):
        lk.compare(data, table="./trial.csv")
    assert data.read_text() == COUNTS


def test_a_private_file_stays_private(tmp_path):
    target = tmp_path / "draws.csv"
    target.touch(mode=0o600)
    mode = target.stat().st_mode
    write_text(target, "new")
    assert (target.read_text(), target.stat().st_mode) == ("new", mode)


def test_the_longest_name_is_written_and_a_longer_one_refused(tmp_path):
    write_text(tmp_path / ("x" * 250 + ".html"), "")
    with pytest.raises(lk.OptionError, match="cannot write"):
        write_text(tmp_path / ("x" * 300 + ".html"), "")


def test_a_misspelt_figure_does_not_cost_the_table(tmp_path):
    files = {"plot": tmp_path / "a.svg", "table": tmp_path / "a.md"}
    with pytest.raises(lk.OptionError, match="no figure 'postrior'"):
        lk.compare((12, 40), (5, 35), figure="postrior", **files)
    assert list(tmp_path.iterdir()) == [files["table"]]
