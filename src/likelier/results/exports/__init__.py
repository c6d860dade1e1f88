"""A result's summary as a data frame or CSV, and its tables as Markdown or LaTeX."""

from likelier.results.exports.latex import latex_table
from likelier.results.exports.markdown import markdown_table
from likelier.results.exports.summary import main_tables, to_csv, to_frame
from likelier.results.files import write_text
from likelier.results.result import FilePath, Result

__all__ = ["export", "to_frame"]


def export(result: Result, kind: str, path: FilePath | None = None) -> str:
    """The result as "csv", "markdown" or "latex", saved too if a path is given."""
    if kind == "csv":
        text = to_csv(result)
    else:
        render = {"markdown": markdown_table, "latex": latex_table}[kind]
        text = "\n".join(render(table) for table in main_tables(result))
    if path is not None:
        # Without a byte-order mark, Excel reads a CSV file in the computer's old code page.
        write_text(path, text, "utf-8-sig" if kind == "csv" and not text.isascii() else "utf-8")
    return text
