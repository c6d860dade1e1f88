"""Tables as LaTeX, for booktabs, with graphicx or longtable where one outgrows a page."""

import re
from collections.abc import Sequence

from likelier.results.sections import Table
from likelier.results.terminal import printable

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
ESCAPES = {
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
    body = [*(_row([_escaped(cell) for cell in row]) for row in table.rows), r"\bottomrule"]
    caption = [rf"\caption{{{_escaped(table.title)}}}"] if table.title else []
    note = (
        [rf"\par\smallskip{{\footnotesize {_escaped(table.footnote)}\par}}"]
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
    lines = [_escaped(line) for line in text.split("\n")]
    return lines[0] if len(lines) == 1 else r"\shortstack[r]{" + r"\\".join(lines) + "}"


def _escaped(text: str) -> str:
    return SPECIAL.sub(lambda found: ESCAPES[found[0]], printable(text))
