"""Draws as files for other programs: CODA and CSV. Every number keeps all its digits."""

import csv
import os
import re
from contextlib import ExitStack
from pathlib import Path

from likelier.core.arrays import Floats
from likelier.core.errors import OptionError
from likelier.core.values import FilePath, expanded
from likelier.engine.draws import Draws
from likelier.results.files import replacing


def coda_paths(stem: FilePath, chains: int) -> list[Path]:
    """The index, then a file for each chain. In a folder they are named as JAGS names them."""
    folder = Path(stem).is_dir() or os.fspath(stem).endswith(("/", os.sep))
    start = Path(stem) / "CODA" if folder else stem
    return [
        Path(f"{start}{end}.txt") for end in ("index", *(f"chain{k + 1}" for k in range(chains)))
    ]


def write_coda(draws: Draws, stem: FilePath) -> list[Path]:
    """Further chains of an earlier run go, since R would read them by the new index."""
    kept, paths = draws.kept, coda_paths(stem, draws.chains)
    template = "".join(f"{iteration} %r\n" for iteration in _iterations(draws))
    with ExitStack() as stack:  # no file takes its place until all are written
        index, *files = (stack.enter_context(replacing(path)) for path in paths)
        lines = (f"{name} {k * kept + 1} {(k + 1) * kept}\n" for k, name in enumerate(draws.names))
        index.write_text("".join(lines), encoding="utf-8")
        for file, chain in zip(files, draws.values, strict=True):
            with file.open("w", encoding="utf-8") as stream:
                stream.writelines(_filled(template, column) for column in chain.T)
        for path in _surplus(paths[0], draws.chains):
            try:
                path.unlink()
            except OSError as error:
                message = f"cannot remove {path}, a chain of an earlier run: {error.strerror}"
                raise OptionError(message, option="coda") from None
    return paths


def _surplus(index: Path, chains: int) -> list[Path]:
    """The files of chains that lie beside an index, and are numbered beyond these."""
    name = re.compile(re.escape(index.name.removesuffix("index.txt")) + r"chain([1-9][0-9]*)\.txt")
    matches = {path: name.fullmatch(path.name) for path in expanded(index).parent.iterdir()}
    return [path for path, match in matches.items() if match and int(match[1]) > chains]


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
