"""Files as RevMan, the Cochrane Library, Stata, SPSS and R wrote them, against known answers.

    python validation/real_files.py FOLDER

The files are under other licences, so they are not part of this project. FOLDER holds:

    revman5_Fleiss1993_CR.csv      Fleiss1993_CR.csv of the R package meta
    cochrane_Fleiss1993-data.zip   the Cochrane data package of the same package
    stata_metan_example_data.dta   the example data of Stata's metan
    spss_electric.sav              electric.sav of the R package foreign
    patient_level_indo_rct.csv     indo_rct of the R package medicaldata
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
from statsmodels.stats.contingency_tables import StratifiedTable

from likelier.data.layouts.recognition import read_studies
from likelier.data.reading import read_table
from likelier.data.reviews.selection import list_analyses
from likelier.data.studies import TwoArms

Check = tuple[str, object, object]
"""What is checked, what likelier read, and what it should have."""


def cells(data: TwoArms) -> np.ndarray:
    """Each study's 2 × 2 table, along the last axis."""
    arms = [(data.events_treatment, data.n_treatment), (data.events_control, data.n_control)]
    return np.array([[events, n - events] for events, n in arms])


def review(path: Path) -> Iterator[Check]:
    listed = [(each.number, each.kind, len(each.rows)) for each in list_analyses(path)]
    yield "analyses", listed, [("1.1", "dichotomous", 7), ("1.2", "continuous", 5)]
    (aspirin,) = read_studies(path)
    pooled = StratifiedTable(cells(aspirin))
    found = np.round([pooled.oddsratio_pooled, *pooled.oddsratio_pooled_confint()], 4).tolist()
    yield "Mantel-Haenszel odds ratio, against RevMan's", found, [0.8969, 0.8405, 0.9570]


def metan(path: Path) -> Iterator[Check]:
    (data,) = read_studies(path)
    stored = pd.read_stata(path, convert_categoricals=False)
    (a, b), (c, d) = cells(data)
    yield "studies", len(data), 20
    yield "odds ratios equal the file's own", np.allclose(a * d / (b * c), stored.OR), True
    yield "risk ratios too", np.allclose(a / (a + b) * (c + d) / c, stored.RR), True


def spss(path: Path) -> Iterator[Check]:
    table = read_table(path)
    raw, _ = pyreadstat.read_sav(path, user_missing=True)
    kept = table.complete(["DAYOFWK"], "drop")
    yield "rows without the missing code 9", len(kept), int((raw.DAYOFWK != 9).sum())
    yield "first value labels", kept.factor("DAYOFWK").levels[:2], ("SUNDAY", "MONDAY")
    died = table.yes_no("VITAL10")
    yield "event", (died.event, int(died.values.sum())), ("DEAD", int(raw.VITAL10.sum()))


def indomethacin(path: Path) -> Iterator[Check]:
    options = {"response": "outcome", "event": "1_yes", "arm": "rx", "control": "0_placebo"}
    (trial,) = read_studies(path, **options)
    yield "counts, against the paper's", cells(trial)[..., 0].tolist(), [[27, 268], [52, 255]]
    (sites,) = read_studies(path, study="site", **options)
    yield "events at site 4", int(cells(sites)[:, 0, sites.labels.index("4_Case")].sum()), 0


FILES = {
    "revman5_Fleiss1993_CR.csv": review,
    "cochrane_Fleiss1993-data.zip": review,
    "stata_metan_example_data.dta": metan,
    "spss_electric.sav": spss,
    "patient_level_indo_rct.csv": indomethacin,
}


def main(folder: Path) -> int:
    failures = 0
    for name, checks in FILES.items():
        print(name)
        for what, found, expected in checks(folder / name):
            failures += found != expected
            print(f"  {what}: {found}", "ok" if found == expected else f"WRONG, not {expected}")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
