"""Draws as files for other programs: CODA and CSV. Every number keeps all its digits."""

import csv
import os
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from likelier.core.arrays import Floats
from likelier.engine.draws import Draws
from likelier.results.files import replacing

FilePath = str | os.PathLike[str]

_AS_R_WRITES = {"nan": "NA", "inf": "Inf", "-inf": "-Inf"}


def coda_paths(stem: FilePath, chains: int) -> list[Path]:
    """The index, then a file for each chain. In a folder they are named as JAGS names them."""
    folder = Path(stem).is_dir() or os.fspath(stem).endswith(("/", os.sep))
    start = Path(stem) / "CODA" if folder else stem
    return [
        Path(f"{start}{end}.txt") for end in ("index", *(f"chain{k + 1}" for k in range(chains)))
    ]


def write_coda(draws: Draws, stem: FilePath) -> list[Path]:
    chains, kept, _ = draws.values.shape
    paths, iterations = coda_paths(stem, chains), _iterations(draws)
    with ExitStack() as stack:  # no file takes its place until all are written
        index, *files = (stack.enter_context(replacing(path)) for path in paths)
        lines = (f"{name} {k * kept + 1} {(k + 1) * kept}\n" for k, name in enumerate(draws.names))
        index.write_text("".join(lines), encoding="utf-8")
        for file, chain in zip(files, draws.values, strict=True):
            with file.open("w", encoding="utf-8") as stream:
                for column in chain.T:
                    stream.writelines(map("{} {}\n".format, iterations, _texts(column)))
    return paths


def write_csv(draws: Draws, path: FilePath) -> None:
    """A row for each draw. The dots keep the first two headings apart from any node's name."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow([".chain", ".iteration", *draws.names])
        for number, chain in enumerate(draws.values, 1):
            rows = zip(_iterations(draws), chain, strict=True)
            writer.writerows([number, iteration, *_texts(row)] for iteration, row in rows)


def _iterations(draws: Draws) -> range:
    return range(draws.start, draws.start + draws.values.shape[1] * draws.thin, draws.thin)


def _texts(numbers: Floats) -> list[str]:
    texts = list(map(repr, numbers.tolist()))
    return texts if np.isfinite(numbers).all() else [_AS_R_WRITES.get(text, text) for text in texts]
