"""JAGS's command scripts. Iteration numbers and file layouts are those of JAGS 4.3.1."""

from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import likelier as lk
from likelier.analyses.script import monitors
from likelier.core.values import ONLY_FOLDER
from likelier.interfaces.cli.main import likelier

MODEL = """model { for (i in 1:3) { y[i] ~ dnorm(m, 1) }
    m ~ dnorm(0, 1); w <- 2 * m; for (j in 1:2) { S[j, 2] ~ dnorm(m, 1); S[j, 1] <- 0 } }"""
START = 'model in "my model.bug"\ndata in d.R\ncompile, nchains(2)\ninitialize\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (inner := tmp_path / "inner").mkdir()
    monkeypatch.chdir(inner)
    Path("my model.bug").write_text(MODEL)
    Path("d.R").write_text("y <- c(1, 2, NA)")
    Path("e.R").write_text("m <- 0")


def run(text, **options):
    Path("job.cmd").write_text(text)
    return lk.script("job.cmd", **options)


def traces(stem="CODA", chain=1):
    index = Path(f"{stem}index{'0' * (chain == 0)}.txt").read_text().splitlines()
    rows = np.loadtxt(f"{stem}chain{chain}.txt")
    return {name: rows[int(a) - 1 : int(b)].T for name, a, b in map(str.split, index)}


@pytest.mark.parametrize("batch", [10**6, 1])
def test_each_monitor_has_its_own_start_and_thinning(batch, monkeypatch):
    monkeypatch.setattr(monitors, "_BATCH", batch)
    run(
        f"""load dic /* two\n lines */ # and more
        {START} update 101; monitor m, thin(3)\n monitor y[2 : 3]
        update 4, by(1)\n monitor set w, thin(2) type(trace)\n monitor deviance\n monitor pD
        monitor w, type(mean)\n monitor y[3], type(variance)\n update 5\n coda *"""
    )
    found = traces()
    assert {name: rows[0].tolist() for name, rows in found.items()} == {
        "m": [102, 105, 108],
        "y[2]": [*range(102, 111)],
        "y[3]": [*range(102, 111)],
        "w": [106, 108, 110],
        "deviance": [*range(106, 111)],
    }
    assert found["w"][1, 1] == 2 * found["m"][1, 2]
    assert traces(chain=0)["pD"][0].tolist() == [*range(106, 111)]
    table = dict(map(str.split, Path("CODAtable1.txt").read_text().splitlines()))
    assert list(table) == ["w", "y[3]"]
    assert float(table["y[3]"]) == pytest.approx(found["y[3]"][1, 4:].var(ddof=1))


def test_the_command_writes_the_posterior_and_says_so():
    Path("out").mkdir()
    Path("job.cmd").write_text(
        f"{START}adapt 500\nmonitor m, thin(2)\nupdate 3999\ncoda m, stem(out\\a_)\nexit\ncoda *",
        encoding="utf-8-sig",
        newline="\r\n",
    )
    printed = CliRunner().invoke(likelier, ["script", "job.cmd"]).stdout
    assert "a_chain2.txt" in printed and "R-hat" in printed and not Path("CODAindex.txt").exists()
    iterations, m = np.hstack([traces("out/a_", chain)["m"] for chain in (1, 2)])
    assert iterations[:2000].tolist() == [*range(501, 4500, 2)]
    assert abs(m.mean() - 1) < 4 * np.sqrt(1 / 3 / len(m))  # the draws are independent


def test_state_and_data_are_written_for_a_later_script():
    run(f"{START}monitor m\nupdate 5\ncoda *\nparameters to p.R, chain(2)\ndata to again.R")
    (state,) = lk.read_inits("p.R")
    assert state["m"] == traces(chain=2)["m"][1, -1]
    assert np.isnan(state["S"]).tolist() == [[True, False]] * 2
    assert np.isnan(state["y"]).tolist() == [True, True, False]
    Path("more.R").write_text("y <- c(30, 30, 30)")
    Path("part.cmd").write_text("compile\nparameters in p.R, chain(1)\ninitialize")
    result = run(
        """model in "my model.bug"\ndata in again.R\ndata in more.R\nrun part.cmd
        samplers to s.txt\nset factory "glm::Generic" off, type(sampler)\nmonitor m\nupdate 500"""
    )
    assert result.fits[0]["m"].mean == pytest.approx(22.5, abs=0.1)
    assert "replaced the earlier values of y" in result.remarks[0]
    assert Path("s.txt").read_text().endswith("\tm\n")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"{START}updat 10", "line 5: there is no command updat 10.*Did you mean update"),
        ("# nothing", "has no commands"),
        ("update", "lacks its N"),
        ("update 1e3", "cannot take e3"),
        ("monitor m, thin(0)", "thin cannot be 0"),
        ("model in my model.bug", "double quotes"),
        ("/* never closed", r"ends with \*/"),
        ("system rm", "runs no other program"),
        (MODEL, "looks like a model"),
        ("model in none.bug", r"line 1 \(model in\): Cannot read none.bug"),
        ("initialize", "Put `compile` before"),
        (f"{START}monitor mu", "line 5.*no node"),
        (f"{START}monitor m\ncoda *", "Put `update` between"),
        (f"{START}monitor popt, type(mean)", "only the traces"),
        (f"{START}parameters to p.R, chain(3)", "no chain 3"),
        (f"{START}parameters to d.R", "this run reads that file"),
        (START.replace("init", "inits in e.R\ninit") + "data to e.R", "this run reads that file"),
        ("run job.cmd", "more than 20 deep"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, said):
    with pytest.raises(lk.LikelierError, match=f"(?s){said}"):
        run(text)


@pytest.mark.parametrize(
    "line",
    ["cd ..", "data in ../d.R", "run ..\\x", "data to ../x", "coda *, stem(../)", "data to ./../x"],
)
def test_where_files_are_confined_no_command_leaves_the_folder(line, tmp_path):
    token = ONLY_FOLDER.set(Path.cwd())
    try:
        with pytest.raises(lk.OptionError, match="only the files that you have added"):
            run(f"{START}monitor m\nupdate 5\n{line}")
    finally:
        ONLY_FOLDER.reset(token)
    assert [path.name for path in tmp_path.iterdir()] == ["inner"]
