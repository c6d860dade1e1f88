"""No output costs another, or an input, and a run that is cut short says so in one line."""

import io
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path

import pytest
from click.testing import CliRunner

import likelier as lk
from likelier.analyses.compare import api
from likelier.interfaces.cli.main import likelier
from likelier.results.charts import Axis, Forest, ForestRow, Interval
from likelier.results.figures import draw

EXAMPLES = Path(__file__).parents[2] / "examples"
BCG = EXAMPLES / "bcg.csv"
COMMAND = [sys.executable, "-m", "likelier"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes, devices or signals")


def invoke(*arguments):
    return CliRunner().invoke(likelier, list(map(str, arguments)), catch_exceptions=False)


@posix
def test_a_closed_pipe_costs_no_file(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "meta", BCG, "--json", "--table", tmp_path / "t.csv"]
    run = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.stderr, run.returncode) == (b"", 1)
    assert "odds_ratio" in (tmp_path / "t.csv").read_text()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_gets_one_line_and_costs_no_file(tmp_path):
    command = [*COMMAND, "compare", "1/9", "2/9", "--table", tmp_path / "t.csv"]
    with Path("/dev/full").open("w") as full:
        run = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (run.returncode, run.stderr.count("\n"), "No space" in run.stderr) == (1, 1, True)
    assert (tmp_path / "t.csv").exists()


def test_a_failed_output_costs_no_other_and_keeps_the_result(tmp_path):
    files = {"plot": tmp_path / "p.svg", "table": tmp_path / "t.csv"}
    with pytest.raises(lk.OptionError, match="no figure 'nonsense'") as caught:
        lk.compare((1, 9), (2, 9), figure="nonsense", **files)
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]
    assert "odds_ratio" in caught.value.result
    assert caught.value.candidates


def test_a_file_that_another_program_holds_is_refused_before_the_run(tmp_path, monkeypatch):
    (table := tmp_path / "t.csv").write_text("open in Excel")

    def locked(*arguments):
        raise PermissionError

    monkeypatch.setattr(Path, "open", locked)
    with pytest.raises(lk.OptionError, match="another program has it open"):
        lk.meta("absent.csv", table=table)


def test_two_outputs_cannot_share_a_file(tmp_path):
    path = tmp_path / "out.csv"
    result = invoke("run", "model.bug", "--table", path, "--save-draws", tmp_path / "." / "out.csv")
    assert (result.exit_code, "would write one file" in result.stderr) == (2, True)


def test_an_output_never_replaces_data_that_come_through_a_stream(tmp_path):
    data = Path(shutil.copy(BCG, tmp_path))
    with data.open("rb") as stream:
        run = subprocess.run(
            [*COMMAND, "meta", "-", "--table", data], stdin=stream, capture_output=True
        )
        assert b"would be lost" in run.stderr
        with pytest.raises(lk.OptionError, match="would be lost"):
            lk.meta(stream, table=data)
    assert data.read_bytes() == BCG.read_bytes()


@pytest.mark.parametrize(("error", "status"), [(MemoryError, 1), (KeyboardInterrupt, 130)])
def test_a_run_that_is_cut_short_gets_one_line(error, status, monkeypatch):
    def cut_short(*arguments, **options):
        raise error

    monkeypatch.setattr(api.compare, "analyse", cut_short)
    result = invoke("compare", "1/9", "2/9")
    assert (result.exit_code, result.stderr.count("\n")) == (status, 1)


def test_an_interrupted_run_still_delivers_what_it_has(tmp_path, monkeypatch):
    so_far = lk.compare((1, 9), (2, 9))

    def interrupted(request):
        raise lk.Interrupted(so_far)

    monkeypatch.setattr(api.compare, "analyse", interrupted)
    result = invoke("compare", "1/9", "2/9", "--table", tmp_path / "t.csv")
    assert (result.exit_code, "Odds ratio" in result.stdout) == (130, True)
    assert (tmp_path / "t.csv").exists()


@posix
@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="watches for children in /proc")
def test_ctrl_c_while_workers_start_gets_one_line(tmp_path):
    rows = (f"o{k},s{j},{j + 1},50,{j + 3},{60 + j}" for k in range(2000) for j in range(3))
    header = "outcome,study,events_treatment,n_treatment,events_control,n_control"
    (data := tmp_path / "many.csv").write_text("\n".join([header, *rows]))
    command = [*COMMAND, "meta", data, "--workers", "2"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, start_new_session=True) as run:
        children = Path(f"/proc/{run.pid}/task/{run.pid}/children")
        while run.poll() is None and len(children.read_text().split()) < 3:  # two are trackers
            time.sleep(0.005)
        time.sleep(0.05)
        os.killpg(run.pid, signal.SIGINT)
        assert (run.communicate(timeout=60)[1], run.returncode) == (b"Error: interrupted.\n", 130)


def test_a_result_prints_where_only_windows_letters_can_go():
    fit, pipe = lk.meta(BCG), io.TextIOWrapper(io.BytesIO(), "cp1252")
    with redirect_stdout(pipe):
        print(fit, flush=True)
    printed = pipe.buffer.getvalue().decode("cp1252")
    assert "τ" in fit.text()
    assert ("tau" in printed, "\\u" in printed) == (True, False)


def test_a_table_with_accents_is_marked_for_excel(tmp_path):
    counts = {"events_treatment": [1, 2], "n_treatment": [9, 9], "events_control": [3, 4]}
    lk.compare(
        {"outcome": ["Décès", "Œdème"], **counts, "n_control": [9, 9]}, table=tmp_path / "t.csv"
    )
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbfoutcome,")


def forest(labels):
    rows = [ForestRow(label, Interval(1, 0.5, 2)) for label in labels]
    return Forest(name="forest", title="", caption="", rows=rows, axis=Axis("Ratio", log=True))


def test_figures_on_several_threads_are_those_of_one():
    def svg(start):
        figure, file = draw(forest(chr(start + k) * 3 for k in range(12))), io.BytesIO()
        figure.savefig(file, format="svg", metadata={"Date": None})
        return file.getvalue()

    starts = range(0x100, 0x160, 12)  # letters whose widths no other test has cached
    with ThreadPoolExecutor(len(starts)) as threads:
        assert list(threads.map(svg, starts)) == list(map(svg, starts))


def test_a_forest_too_long_to_read_is_refused():
    with pytest.raises(lk.LimitError, match="10,000 rows"):
        draw(forest(map(str, range(10_000))))
