"""Reading tables, against a bare pandas.read_csv of the same file."""

import tempfile
from functools import partial
from pathlib import Path

import harness
import numpy as np
import pandas as pd

from likelier.data.layouts.recognition import read_studies
from likelier.data.reading import read_table

ROWS = 1_000_000
OUTCOMES, STUDIES_EACH = 3_000, 8


def patients(rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "id": np.arange(ROWS),
            "died": rng.integers(0, 2, ROWS),
            "arm": rng.choice(["drug", "placebo"], ROWS),
            "age": rng.integers(18, 90, ROWS),
            "weight": rng.normal(75, 12, ROWS).round(1),
            "score": rng.normal(size=ROWS).round(4),
        }
    )


def load_and_type(path: Path) -> None:
    table = read_table(path)
    for name in set(table.names) - {"xid"}:
        (table.numbers if table.is_numeric(name) else table.factor)(name)


def long_files(folder: Path, rng: np.random.Generator) -> harness.Report:
    mixed = patients(rng)
    files = {
        "6 mixed columns": (mixed, {}),
        "the same, semicolons and decimal commas": (mixed, {"sep": ";", "decimal": ","}),
        "the same, with text identifiers": (mixed.assign(id="P" + mixed.id.astype(str)), {}),
        "a 0/1 response and an arm": (mixed[["died", "arm"]], {}),
        "20 columns of measurements": (pd.DataFrame(rng.normal(size=(ROWS, 20)).round(4)), {}),
    }
    path, rows = folder / "long.csv", []
    for name, (frame, dialect) in files.items():
        frame.add_prefix("x").to_csv(path, index=False, **dialect)
        bare = harness.seconds(partial(pd.read_csv, path, **dialect), 2)
        ours = [harness.seconds(partial(read, path), 2) for read in (read_table, load_and_type)]
        cells = [f"{harness.duration(time)} ({time / bare:.2f}×)" for time in ours]
        rows.append([name, harness.duration(bare), *cells])
    return harness.Report(
        "Reading a CSV file of a million rows",
        "pandas is told the separator and decimal mark; likelier finds them. Both may use every "
        "core. The last column "
        "also validates every column but the identifier, as numbers or as a factor.",
        ["File", "pandas.read_csv", "read_table", "and typed"],
        rows,
    )


def studies(folder: Path, rng: np.random.Generator) -> harness.Report:
    size = OUTCOMES * STUDIES_EACH
    counts = {"rt": (0, 50), "nt": (50, 500), "rc": (0, 50), "nc": (50, 500)}
    many = pd.DataFrame({name: rng.integers(*span, size) for name, span in counts.items()})
    many.assign(outcome=np.arange(size) // STUDIES_EACH).to_csv(folder / "many.csv", index=False)
    sources = {
        "13 studies, from a data frame": pd.read_csv(harness.EXAMPLES / "bcg.csv"),
        "13 studies, from a file": harness.EXAMPLES / "bcg.csv",
        f"{OUTCOMES:,} outcomes of {STUDIES_EACH} studies, from a file": folder / "many.csv",
    }
    return harness.Report(
        "Reading studies",
        "From the source to validated counts, with the layout recognised from the headers.",
        ["Source", "read_studies"],
        [
            [name, harness.duration(harness.seconds(partial(read_studies, source)))]
            for name, source in sources.items()
        ],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        parts = (part(Path(scratch), np.random.default_rng(1)) for part in (long_files, studies))
        harness.save("reading", *parts)
