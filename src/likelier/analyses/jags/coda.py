"""Draws as files for other programs: CODA and CSV. Every number keeps all its digits."""

import csv
import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import accumulate
from pathlib import Path

from likelier.core.arrays import Floats
from likelier.core.errors import OptionError
from likelier.core.values import FilePath, expanded
from likelier.engine.draws import Draws
from likelier.results.files import replacing


def coda_paths(stem: FilePath, chains: int) -> list[Path]:
    """The index, then a file for each chain. In a folder they are named as JAGS names them."""
    folder = expanded(stem).is_dir() or os.fspath(stem).endswith(("/", os.sep))
    return stem_paths(Path(stem) / "CODA" if folder else stem, chains)


def stem_paths(stem: FilePath, chains: int) -> list[Path]:
    ends = ("index", *(f"chain{k + 1}" for k in range(chains)))
    return [Path(f"{stem}{end}.txt") for end in ends]


def write_coda(traces: Sequence[Draws], paths: Sequence[Path]) -> None:
    """Write an index, and a file for each chain. Each set of draws has its own iterations."""
    lengths = [(name, draws.kept) for draws in traces for name in draws.names]
    ends = accumulate(length for _, length in lengths)
    lines = (f"{name} {end - n + 1} {end}\n" for (name, n), end in zip(lengths, ends, strict=True))
    with ExitStack() as stack:  # no file takes its place until all are written
        index, *files = (stack.enter_context(replacing(path)) for path in paths)
        index.write_text("".join(lines), encoding="utf-8")
        for chain, file in enumerate(files):
            with file.open("w", encoding="utf-8") as stream:
                for draws in traces:
                    template = "".join(f"{iteration} %r\n" for iteration in _iterations(draws))
                    stream.writelines(_filled(template, column) for column in draws.values[chain].T)
        for path in _surplus(paths[0], len(files)):
            try:
                path.unlink()
            except OSError as error:
                message = f"cannot remove {path}, a chain of an earlier run: {error.strerror}"
                raise OptionError(message, option="coda") from None


def _surplus(index: Path, chains: int) -> list[Path]:
    """Further chains of an earlier run, which R would read by the new index."""
    stem = re.escape(index.name.removesuffix("index.txt"))
    name = re.compile(stem + r"chain([1-9][0-9]*)\.txt")
    matches = {path: name.fullmatch(path.name) for path in expanded(index).parent.iterdir()}
    return [path for path, match in matches.items() if match and int(match[1]) > chains]


def table_text(names: Sequence[str], numbers: Floats) -> str:
    """CODA's table, of one number for each node."""
    cells = _filled("%r " * len(names), numbers).split()
    return "".join(f"{name} {cell}\n" for name, cell in zip(names, cells, strict=True))


def write_csv(draws: Draws, path: FilePath) -> None:
    """A row for each draw. The dots keep the first two headings apart from any node's name."""
    template = ",%r" * len(draws.names) + "\n"
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, lineterminator="\n").writerow([".chain", ".iteration", *draws.names])
        for number, chain in enumerate(draws.values, 1):
            for iteration, row in zip(_iterations(draws), chain, strict=True):
                stream.write(f"{number},{iteration}{_filled(template, row)}")


def _iterations(draws: Draws) -> range:
    return range(draws.start, draws.start + draws.kept * draws.thin, draws.thin)


def _filled(template: str, numbers: Floats) -> str:
    """A number in place of each %r, with R's spelling of those that are not finite."""
    return (template % tuple(numbers.tolist())).replace("nan", "NA").replace("inf", "Inf")
