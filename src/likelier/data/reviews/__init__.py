"""Systematic reviews as RevMan and the Cochrane Library give them out."""

from likelier.data.table import DataTable


def is_revman(table: DataTable) -> bool:
    return "Total 1" in table and ("Outcome Number" in table or "Data Type" in table)


def is_data_rows(table: DataTable) -> bool:
    return "Analysis group" in table and "Analysis number" in table


def is_review(table: DataTable) -> bool:
    """Told from the headers alone, so that no other table waits for the readers to be imported."""
    return is_revman(table) or is_data_rows(table)
