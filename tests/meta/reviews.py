"""Small reviews to analyse."""

from pathlib import Path

import numpy as np

import likelier as lk

EXAMPLES = Path(__file__).parents[2] / "examples"
REFERENCE = Path(__file__).parent / "data"
COLUMNS = ("events_treatment", "n_treatment", "events_control", "n_control")

TWO_STUDIES = [(4, 50, 12, 50), (15, 60, 14, 60)]
WITH_ZEROS = [(0, 50, 0, 50), (0, 200, 0, 100), (1, 100, 4, 100), (0, 80, 3, 80)]
UNEVEN = [(4, 50, 12, 55), (15, 60, 14, 48), (0, 31, 3, 30), (120, 900, 150, 880), (7, 20, 5, 22)]


def table(rows, **more):
    return dict(zip(COLUMNS, np.array(rows).T, strict=True)) | more


def meta_of(rows, **options):
    return lk.meta(table(rows), **options)


def example(name, **options):
    return lk.meta(EXAMPLES / f"{name}.csv", **options)


def codes(fit):
    return {note.code for note in fit.notes}
