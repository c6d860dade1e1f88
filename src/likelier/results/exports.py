"""A result's summary as a data frame or CSV, and its tables as Markdown or LaTeX."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.cells import cell_len

from likelier.core.errors import OptionError
from likelier.core.spelling import mention
from likelier.results.records import Failure, FitRecord, FitRecords, Recorded
from likelier.results.sections import Table
from likelier.results.terminal import in_words

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

KEYS = ("name", "outcome", "model", "parameter")
WORDS = ("where", "error")
LEADING = ("median", "lower", "upper", "mean", "sd", "p_above", "p_below")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
NUMBER = re.compile(r"-[\d,]*\.?\d+(e[-+]?\d+)?%?")


def to_frame(result: Recorded) -> "pd.DataFrame":
    """Indexed by parameter; for several fits, first by whichever of outcome and model varies."""
    import pandas as pd

    columns, rows = summary_rows(result)
    keys = [key for key in KEYS if key in columns]
    if not keys:
        return pd.DataFrame(rows, columns=columns)
    names = [name for name in columns if name not in (*KEYS, *WORDS)]
    numbers = np.array([[row.get(name) for name in names] for row in rows], dtype=float)
    levels = [pd.Index([row.get(key) for row in rows], name=key) for key in keys]
    index = pd.MultiIndex.from_arrays(levels) if len(keys) > 1 else levels[0]
    frame = pd.DataFrame(numbers, index, names)
    for name in (name for name in WORDS if name in columns):
        frame[name] = [row.get(name) for row in rows]
    return frame


def to_csv(result: Recorded) -> str:
    return csv_text(*summary_rows(result))


def csv_text(columns: Sequence[str], rows: Sequence[Row]) -> str:
    """Numbers in full; text in such a form that no spreadsheet takes it for a formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def main_tables(result: Recorded) -> list[Table]:
    """The estimates, then the tables of what was asked besides; for several fits, overviews."""
    if isinstance(result, FitRecords):
        overview = result.overview()
        lost = "".join(
            f" Not analysed: {result.label(f)} ({f.error.message})." for f in result.failures
        )
        warned = "".join(
            f" {result.label(f)}:{said}" for f in result.fits if (said := _warnings(f))
        )
        return [
            replace(
                overview,
                title=f"Results by {result.label_heading.lower()}",
                footnote=(overview.footnote + lost + warned).strip(),
            ),
            *result.section_overviews(),
        ]
    words = result.describe()
    tables = [replace(table, title=table.title or words.title) for table in words.tables]
    for section in result.sections:
        parts = (part for part in section.content if isinstance(part, Table))
        tables += [replace(t, title=t.title or section.title) for t in parts if section.asked]
    if not tables:
        raise OptionError(
            f"this result has no table to write; use {mention('json')} or {mention('report')}"
        )
    # A table goes into a paper by itself, so it must carry any warning not to trust it.
    tables[0] = replace(tables[0], footnote=(tables[0].footnote + _warnings(result)).strip())
    return tables


def _warnings(fit: FitRecord) -> str:
    return "".join(f" WARNING: {note.message}" for note in fit.shown_notes if note.urgent)


def summary_rows(result: Recorded) -> tuple[list[str], list[Row]]:
    """Column names and rows. A result without parameters, such as a design, gives a table."""
    columns, rows = parameter_rows(result)
    if rows:
        return columns, rows
    table = main_tables(result)[0]
    columns = [" ".join(name.split()) for name in table.columns]
    return columns, [dict(zip(columns, row, strict=True)) for row in table.rows]


def parameter_rows(result: Recorded) -> tuple[list[str], list[Row]]:
    """Column names, and a row of unrounded numbers for each parameter, if there are any."""
    items = result.items if isinstance(result, FitRecords) else [result]
    rows = [row for item in items for row in _rows(item)]
    if not rows:
        return [], []
    present = dict.fromkeys(name for row in rows for name in row)
    if not isinstance(result, FitRecords) or all(row["outcome"] is None for row in rows):
        del present["outcome"]
    if len({row["model"] for row in rows if "model" in row}) < 2:
        present.pop("model", None)
    return list({name: None for name in (*KEYS, *LEADING) if name in present} | present), rows


def _rows(item: FitRecord | Failure) -> list[Row]:
    if isinstance(item, Failure):
        return [item.to_dict()]
    return [
        {
            **({"name": item.name} if item.name else {}),
            "outcome": item.outcome,
            "model": item.model,
            "parameter": name,
            **p.summary(item.level),
        }
        for name, p in item.parameters.items()
    ]


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    text = in_words(cell)
    risky = cell.startswith(FORMULA_STARTS) or text.lstrip().startswith(FORMULA_STARTS)
    return "'" + text if risky and not NUMBER.fullmatch(text) else text


MARKDOWN_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", **{mark: "\\" + mark for mark in "\\`*_[]|$~^@#{}"}}
)


def markdown_table(table: Table) -> str:
    head, *rows = ([_as_markdown(cell) for cell in row] for row in (table.columns, *table.rows))
    widths = [max(3, *map(cell_len, column)) for column in zip(head, *rows, strict=True)]

    def line(cells: Sequence[str]) -> str:
        padded = []
        for i, (cell, width) in enumerate(zip(cells, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            padded.append(cell + padding if i < table.labels else padding + cell)
        return f"| {' | '.join(padded)} |"

    rule = [
        ":".ljust(w, "-") if i < table.labels else ":".rjust(w, "-") for i, w in enumerate(widths)
    ]
    title = f"**{_as_markdown(table.title)}**" if table.title else ""
    blocks = (title, "\n".join(map(line, [head, rule, *rows])), _as_markdown(table.footnote))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _as_markdown(text: str) -> str:
    return in_words(text).strip().translate(MARKDOWN_ESCAPES)


PAGE_ROWS = 40
PAGE_CHARACTERS = 60  # across the text of an ordinary article
SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
SMALL_TYPE = r"{\scriptsize\setlength{\tabcolsep}{3pt}"  # a longtable cannot be put in a box
GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Pi Sigma Phi Psi Omega"
)
GREEK = dict(zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΠΣΦΨΩ", GREEK_NAMES.split(), strict=True))
SYMBOLS = {"≥": r"\ge", "≤": r"\le", "≠": r"\ne", "≈": r"\approx", "∞": r"\infty", "−": "-"}
LATEX_ESCAPES = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    **{mark: f"${mark}$" for mark in "<>|"},
    **{mark: f"${code}$" for mark, code in SYMBOLS.items()},
    # Bare, these would be read as arguments of the command that ends the row above.
    **{mark: f"{{{mark}}}" for mark in "[]*"},
    **{letter: f"$\\{name}$" for letter, name in GREEK.items()},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "--": "-{}-",
    "-": "$-$",
}
# A Greek letter is notation only when it stands alone, and a hyphen a minus only before a number.
SPECIAL = re.compile(
    rf"[&%$#_{{}}<>|\[\]*\\~^{''.join(SYMBOLS)}]|--|(?<![\w)\]])-(?=\d)"
    rf"|(?<![Ά-ώ])[{''.join(GREEK)}](?![Ά-ώ])"
)


def latex_table(table: Table) -> str:
    layout = "l" * table.labels + "r" * (len(table.columns) - table.labels)
    head = [r"\toprule", _row([_heading(name) for name in table.columns]), r"\midrule"]
    body = [*(_row([_as_latex(cell) for cell in row]) for row in table.rows), r"\bottomrule"]
    caption = [rf"\caption{{{_as_latex(table.title)}}}"] if table.title else []
    note = (
        [rf"\par\smallskip{{\footnotesize {_as_latex(table.footnote)}\par}}"]
        if table.footnote
        else []
    )
    wide = _characters_across(table) > PAGE_CHARACTERS
    if len(table.rows) > PAGE_ROWS:
        first = [*(line + r" \\" for line in caption), *head, r"\endfirsthead", *head, r"\endhead"]
        lines = [rf"\begin{{longtable}}{{{layout}}}", *first, *body, r"\end{longtable}", *note]
        if wide:
            lines = [SMALL_TYPE, *lines, "}"]
    else:
        tabular = [rf"\begin{{tabular}}{{{layout}}}", *head, *body, r"\end{tabular}"]
        if wide:
            tabular = [SHRINK_TO_FIT, *tabular, "}"]
        opening = [r"\begin{table}[htbp]", r"\centering", *caption, r"\smallskip"]
        lines = [*opening, *tabular, *note, r"\end{table}"]
    return "\n".join(lines) + "\n"


def _characters_across(table: Table) -> int:
    columns = zip(table.columns, *table.rows, strict=True)
    return sum(max(map(len, [*heading.split("\n"), *cells])) + 2 for heading, *cells in columns)


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _heading(text: str) -> str:
    lines = [_as_latex(line) for line in text.split("\n")]
    return lines[0] if len(lines) == 1 else r"\shortstack[r]{" + r"\\".join(lines) + "}"


def _as_latex(text: str) -> str:
    return SPECIAL.sub(lambda found: LATEX_ESCAPES[found[0]], in_words(text))
