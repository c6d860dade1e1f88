"""R dumps, WinBUGS lists and WinBUGS tables, which one file may mix."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from likelier.core.arrays import Floats
from likelier.data import limits
from likelier.data.modeldata.r_values import NAME, RList, RReader, Scanner, unquoted

Variables = dict[str, Any]

_ASSIGNMENT = re.compile(rf"({NAME})\s*(?:<-|=)")
_EXCEL_SEPARATOR = re.compile(r"sep=\W\s")
_LIST = re.compile(r"list\s*\(")
# What R's dput writes for a data frame.
_FRAME = re.compile(r"structure\s*\(\s*list\s*\(")
_HEADING = re.compile(r"([A-Za-z][\w.]*+)\[[ \t]*((?:,[ \t]*[1-9][0-9]{0,8}[ \t]*)*+)\]")
_ROW = re.compile(r"[^\n#]+")
_END = re.compile(r"END\b")


def is_dump(text: str) -> bool:
    """Whether text begins as one of these formats does, rather than as a plain table."""
    if _EXCEL_SEPARATOR.match(text):
        return False
    scanner = Scanner(text[:100_000], "")
    if any(map(scanner.peek, (_ASSIGNMENT, _LIST, _FRAME))):
        return True
    return bool(scanner.peek(_HEADING)) and not scanner.peek(re.compile(r"[^\n]*\][,;]"))


def parse_dump(text: str, name: str) -> list[Variables]:
    """The sets of variables in a file: one for each list or table, and one for all assignments."""
    scanner = Scanner(text, name)
    reader = RReader(scanner)
    sets: list[Variables] = []
    assigned: list[tuple[str, Any]] = []
    while not scanner.finished:
        reader.in_winbugs_list = bool(scanner.peek(_LIST))
        if reader.in_winbugs_list or scanner.peek(_FRAME):
            sets += _sets(reader.value(), scanner)
        elif scanner.peek(_HEADING):
            sets.append(_table(scanner))
        elif target := scanner.take(_ASSIGNMENT):
            assigned.append((unquoted(target[1]), reader.value()))
        else:
            raise scanner.expected("name <- value, or list(name = value, ...)")
    if len(assigned) == 1 and isinstance(assigned[0][1], RList):
        return sets + _sets(assigned[0][1], scanner)  # data <- list(...), as handed to rjags
    return [*sets, _variables(assigned, scanner)] if assigned else sets


def _sets(value: Any, scanner: Scanner) -> list[Variables]:
    """A list of variables, or a list of such lists."""
    if not isinstance(value, RList):
        raise scanner.error("expected a list of variables, as in list(N = 10).")
    if value.items and all(not name and isinstance(item, RList) for name, item in value.items):
        return [_variables(item.items, scanner) for _, item in value.items]
    return [_variables(value.items, scanner)]


def _variables(items: list[tuple[str, Any]], scanner: Scanner) -> Variables:
    variables: Variables = {}
    for name, value in items:
        if not name:
            raise scanner.error("every value in list(...) needs a name, as in list(N = 10).")
        if name in variables:
            raise scanner.error(f"{name!r} has been given twice. Keep one.")
        variables[name] = _matrix(value) if isinstance(value, RList) else value
    return variables


def _matrix(frame: "RList") -> Any:
    """A data frame of numbers stands for a matrix, as it does in rjags."""
    columns = [value for _, value in frame.items]
    shapes = {column.shape if isinstance(column, np.ndarray) else None for column in columns}
    return np.column_stack(columns) if len(shapes) == 1 and None not in shapes else frame


def _table(scanner: Scanner) -> Variables:
    """Headings such as `x[] y[,1] y[,2]`, rows of numbers, then END."""
    start, headings = scanner.position, []
    while heading := scanner.take(_HEADING):
        headings.append((heading[1], tuple(int(k) - 1 for k in heading[2].split(",")[1:])))
    rows = _rows(scanner, len(headings))
    places: dict[str, dict[tuple[int, ...], int]] = {}
    for column, (name, index) in enumerate(headings):
        columns = places.setdefault(name, {})
        if index in columns or len(index) != len(next(iter(columns), index)):
            raise scanner.error(f"the headings for {name} repeat or disagree.", start)
        columns[index] = column
    extents = {name: [max(k) + 1 for k in zip(*at, strict=True)] for name, at in places.items()}
    remedy = "Check the subscripts in its headings."
    rank = max(map(len, extents.values()))
    limits.check_limit(scanner.name, rank, limits.MAX_DATA_NESTING, "dimensions", remedy)
    size = max(len(rows), 1) * sum(np.prod(shape, dtype=object) for shape in extents.values())
    limits.check_limit(scanner.name, size, limits.MAX_ARRAY_ELEMENTS, "values", remedy)
    arrays = {name: np.full((len(rows), *shape), np.nan) for name, shape in extents.items()}
    for name, columns in places.items():
        for index, column in columns.items():
            np.moveaxis(arrays[name], 0, -1)[index] = rows[:, column]
    return arrays


def _rows(scanner: Scanner, width: int) -> Floats:
    """The numbers up to END. A long row may run over several lines, but ends with a line."""
    numbers: list[float] = []
    row_start = scanner.position
    while not scanner.take(_END) and (line := scanner.take(_ROW)):
        filled = len(numbers) % width
        row_start = row_start if filled else line.start()
        cells = line[0].split()
        if filled + len(cells) > width:
            break
        for cell in cells:
            try:
                numbers.append(np.nan if cell == "NA" else float(cell))
            except ValueError:
                message = f"{cell[:30]!r} is not a number. Write NA for a missing value."
                raise scanner.error(message, line.start()) from None
    else:
        if len(numbers) % width == 0:
            return np.array(numbers).reshape(-1, width)
    message = f"this row does not have one value for each of the {width} headings."
    raise scanner.error(f"{message} Write NA for a missing value.", row_start)


def write_dump(arrays: Mapping[str, Floats]) -> str:
    """An R dump, in the few forms that JAGS's command line reads too."""
    lines = []
    for name, array in arrays.items():
        numbers = ", ".join(map(repr, array.ravel(order="F").tolist()))
        text = f"c({numbers.replace('nan', 'NA').replace('inf', 'Inf')})"
        if array.ndim > 1:
            text = f"structure({text}, .Dim = c({', '.join(map(str, array.shape))}))"
        lines.append(f"`{name}` <- {text}\n")
    return "".join(lines)
