from pathlib import Path

import pandas as pd
import pytest
from figures.specimens import ESCAPED, MARKUP

import likelier as lk


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def awkward_counts():
    """Counts with a `name` column of labels that look like formulas, markup and escape codes."""
    names = [*MARKUP, ESCAPED, "-2 points"]
    arms = {"n_treatment": 40, "events_control": 12, "n_control": range(35, 35 + len(names))}
    return pd.DataFrame({"name": names, "events_treatment": range(len(names)), **arms})


@pytest.fixture(scope="session")
def awkward_outcomes(awkward_counts):
    return lk.compare(awkward_counts.rename(columns={"name": "outcome"}))


@pytest.fixture(scope="session")
def awkward_studies(awkward_counts):
    return lk.meta(awkward_counts.rename(columns={"name": "study"}))


@pytest.fixture(scope="session")
def awkward_page(awkward_studies):
    return awkward_studies.report()
