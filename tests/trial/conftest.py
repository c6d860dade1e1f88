from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture
def colon():
    """A real trial, with missing outcomes and covariates; `arm` is 1 for chemotherapy."""
    frame = pd.read_csv(Path(__file__).parents[2] / "examples" / "colon.csv")
    return frame.assign(arm=1 * (frame.arm == "chemotherapy"))
