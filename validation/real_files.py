"""Files as RevMan, the Cochrane Library, Stata, SPSS and R wrote them, against known answers.

    python validation/real_files.py FOLDER_OR_FILE...

The files are under other licences, so they are not part of this project. Any .rm5 file, Cochrane
data package or zip file of several reviews' data rows is checked against what it stores itself.
These are known by name:

    revman5_Fleiss1993_CR.csv      Fleiss1993_CR.csv of the R package meta
    cochrane_Fleiss1993-data.zip   the Cochrane data package of the same package
    revman-web_Fleiss1993.zip      its RevMan Web export
    stata_metan_example_data.dta   the example data of Stata's metan
    spss_electric.sav              electric.sav of the R package foreign
    patient_level_indo_rct.csv     indo_rct of the R package medicaldata
"""

import io
import sys
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyreadstat
from scipy.special import ndtri
from statsmodels.stats.contingency_tables import StratifiedTable

from likelier import list_analyses, meta, read_studies, read_table
from likelier.analyses.meta import frequentist
from likelier.core.errors import LikelierError
from likelier.data.reviews.analyses import ReviewAnalysis
from likelier.data.studies import TwoArms, Unreadable

Check = tuple[str, object, object]
"""What is checked, what likelier found, and what it should have; None where that is only told."""

COUNTS = ["Experimental cases", "Experimental N", "Control cases", "Control N"]
# Results are stored to six decimals or more. Those that rest on REML are found by iteration.
EXACT, ITERATED = 2e-6, 1e-3
FITS_SAMPLED = 30


def cells(data: TwoArms) -> np.ndarray:
    """Each study's 2 × 2 table, along the last axis."""
    arms = [(data.events_treatment, data.n_treatment), (data.events_control, data.n_control)]
    return np.array([[events, n - events] for events, n in arms])


def fleiss(path: Path) -> Iterator[Check]:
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


def stored_results(path: Path) -> Iterator[Check]:
    """Each total and subtotal that the review stores, from the studies that likelier reads."""
    table = read_table(path)
    tally: Counter[str] = Counter()
    wrong = []
    for whole in list_analyses(table):
        for analysis in (whole, *whole.subgroups):
            if not (analysis.binary and analysis.stored):
                continue
            (data,) = read_studies(table, analysis=analysis.number)
            settings = analysis.settings
            gap = gap_from_stored(analysis, data)
            tally[f"{settings.measure}, {settings.method}, {settings.model}"] += gap is not None
            tolerance = ITERATED if settings.tau_estimator == "REML" else EXACT
            if gap is not None and not gap < tolerance:
                wrong.append((analysis.number, gap))
    yield "stored results compared", dict(tally), None
    yield "those that differ", wrong, []


def gap_from_stored(analysis: ReviewAnalysis, data: TwoArms) -> float | None:
    """The largest difference in the estimate, its limits, Q and τ²; None for Peto's method."""
    settings, stored = analysis.settings, analysis.stored
    if settings.measure not in ("or", "rr", "rd"):
        return None
    table = cells(data).reshape(4, -1).astype(float)
    table = table[[1, 0, 3, 2]] if settings.swapped else table
    studies = frequentist.observed(table, settings.measure)
    if settings.method == "MH":
        pooled = frequentist.mantel_haenszel(table, settings.measure, as_revman=True)
    else:
        pooled = frequentist.inverse_variance(studies)
    spread = frequentist.dersimonian_laird(studies, pooled)
    pairs = [(spread.q, stored.q)]
    if settings.tau_estimator == "REML" and settings.model == "random":
        # likelier has no REML, so the review's own τ² weights the studies.
        pooled = frequentist.inverse_variance(studies, (stored.tau_squared or 0) ** 0.5)
    elif settings.model == "random":
        pooled = spread
        pairs.append((spread.tau**2, stored.tau_squared))
    half = -ndtri((1 - (settings.level or 0.95)) / 2) * pooled.error
    ours = pooled.estimate + np.array([0, -half, half])
    ours = ours if settings.measure == "rd" else np.exp(ours)
    limits = 1 if settings.interval_method == "HKSJ" else 3
    pairs += list(zip(ours, (stored.estimate, stored.lower, stored.upper), strict=True))[:limits]
    return max(abs(a - b) / max(1, abs(b)) for a, b in pairs if b is not None)


def sums(path: Path) -> dict[str, list[int]]:
    """The events and patients of everything that likelier pools by default, by its number."""
    return {
        data.outcome.split()[0]: [
            int(arm.sum())
            for arm in (
                data.events_treatment,
                data.n_treatment,
                data.events_control,
                data.n_control,
            )
        ]
        for data in read_studies(path)
    }


def rm5(path: Path) -> Iterator[Check]:
    stored = {}
    for comparison in ElementTree.parse(path).iter("COMPARISON"):
        for outcome in comparison.iter("DICH_OUTCOME"):
            number = f"{comparison.get('NO')}.{outcome.get('NO')}"
            parts = {f"{number}.{x.get('NO')}": x for x in outcome.iter("DICH_SUBGROUP")}
            pooled = {"YES": {number: outcome}, "SUB": parts, "NO": {}}[outcome.get("TOTALS")]
            names = ("EVENTS_1", "TOTAL_1", "EVENTS_2", "TOTAL_2")
            stored |= {key: [int(x.get(name)) for name in names] for key, x in pooled.items()}
    yield from against_stored_sums(path, stored)
    yield from stored_results(path)


def against_stored_sums(path: Path, stored: dict[str, list[int]]) -> Iterator[Check]:
    found = sums(path)
    stored = {number: counts for number, counts in stored.items() if any(counts)}
    yield "totals and subtotals of the review", len(stored), None
    yield (
        "those with other events or patients",
        [x for x in stored if found.get(x) != stored[x]],
        [],
    )
    sizes = {data.outcome.split()[0]: len(data) for data in read_studies(path)}
    yield "totals that it does not make", [x for x in sizes.keys() - stored if sizes[x] > 1], []


def package(path: Path) -> Iterator[Check]:
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
        archive.extractall(folder)
        rows, settings, subgroups = (
            next(Path(folder).rglob(f"*{name}.csv"))
            for name in ("data-rows", "and-settings", "subgroup-estimates")
        )
        yield from against_stored_sums(path, package_sums(settings, subgroups))
        whole = [analysis.to_dict() for analysis in list_analyses(path)]
        for what, source in (("folder", folder), ("data rows beside their settings", rows)):
            yield (
                f"the same from its {what}",
                [x.to_dict() for x in list_analyses(source)] == whole,
                True,
            )
        alone = io.BytesIO(rows.read_bytes())
    pairs = list(zip(list_analyses(path), list_analyses(alone), strict=True))
    differing = [a.number for a, b in pairs if a.kind != b.kind]
    yield "types that differ from the rows alone", differing, []
    differing = [
        a.number
        for a, b in pairs
        if a.binary
        and any(
            getattr(a.settings, x) != getattr(b.settings, x)
            for x in ("total", "measure", "swapped")
        )
    ]
    yield "totals, measures and swaps that do", differing, []
    yield from stored_results(path)


def package_sums(settings: Path, subgroups: Path) -> dict[str, list[int]]:
    keys = ["Analysis group", "Analysis number"]
    analyses = pd.read_csv(settings).query("`Data type` == 'Dichotomous'").set_index(keys)
    totals = analyses[analyses["Overall estimates"]]
    parts = pd.read_csv(subgroups).set_index(keys)
    parts = parts[parts.index.isin(analyses.index.difference(totals.index))]
    return {
        ".".join(map(str, number)): counts.fillna(0).astype(int).tolist()
        for frame in (totals, parts.set_index("Subgroup number", append=True))
        for number, counts in frame[COUNTS].iterrows()
    }


def many_reviews(path: Path) -> Iterator[Check]:
    """Data rows without their settings. What likelier pools is checked on pandas's reading."""
    tally: Counter[str] = Counter()
    faults: dict[str, list[str]] = {"unmade": [], "missed": [], "lost": []}
    runnable, refused = [], []
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            table = read_table(io.BytesIO(archive.read(name)))
            analyses = list_analyses(table)
            tally.update(analysis.kind for analysis in analyses)
            tally["dichotomous with events swapped"] += sum(x.settings.swapped for x in analyses)
            items = read_studies(table) if any(x.binary for x in analyses) else []
            refused += [
                f"{name} {x.outcome}: {x.error}" for x in items if isinstance(x, Unreadable)
            ]
            runnable += [x for x in items if not isinstance(x, Unreadable)]
            frames = pd.read_csv(archive.open(name)).groupby(["Analysis group", "Analysis number"])
            for analysis in (x for x in analyses if x.binary):
                own = (f"{analysis.number} ", f"{analysis.number}.")
                found = [x for x in items if f"{x.outcome} ".startswith(own)]
                rows = frames.get_group(tuple(map(int, analysis.number.split("."))))
                for fault in pooling_faults(rows, found):
                    faults[fault].append(f"{name} {analysis.number}")
    yield "analyses", dict(tally), None
    yield "totals, subtotals and lone studies that run", len(runnable), None
    yield "refused", refused, None
    yield "totals that the review does not make", faults["unmade"], []
    yield "totals of the review that are not made", faults["missed"], []
    yield "analyses that lose or repeat a row", faults["lost"], []
    yield from sample_of_fits(runnable)


def pooling_faults(rows: pd.DataFrame, found: list[TwoArms]) -> Iterator[str]:
    """Whatever the review pools has weights that add up to 100, and nothing else has."""
    if any(isinstance(data, Unreadable) for data in found):
        return
    if (rows.Applicability != "SUBGROUP_AND_OVERALL").any():
        # The weights are then those of the subgroups' rows, so the marks are all there is.
        rows = rows[rows.Applicability != "SUBGROUP_ONLY"].assign(Weight=np.nan)
    unused = rows.assign(counts=list(rows[COUNTS].itertuples(index=False, name=None)))
    for data in found:
        arms = (data.events_treatment, data.n_treatment, data.events_control, data.n_control)
        own = unused.head(len(data))
        if own.counts.tolist() != list(zip(*arms, strict=True)):
            yield "lost"
        unused = unused.drop(own.index)
        weight, is_whole = own.Weight.sum(), abs(own.Weight.sum() - 100) < 1e-3
        if len(data) > 1 and own.Weight.notna().any() and not is_whole:
            yield "unmade"
        if weight > 0 and not is_whole:
            yield "missed"
    if len(unused):
        yield "lost"


def sample_of_fits(runnable: list[TwoArms]) -> Iterator[Check]:
    rng = np.random.default_rng(1)
    blank = [x for x in runnable if not (x.events_treatment.any() or x.events_control.any())]
    yield "of which without events", len(blank), None
    for what, pool in (("any", runnable), ("without events", blank)):
        failures = []
        for place, index in enumerate(rng.permutation(len(pool))[:FITS_SAMPLED]):
            try:
                meta(pool[index], measure=("or", "rr", "rd")[place % 3]).to_dict()
            except LikelierError as error:
                failures.append(f"{pool[index].outcome}: {error}")
        yield f"failures among {FITS_SAMPLED} fits ({what})", failures, []


KNOWN = {
    "revman5_Fleiss1993_CR.csv": [fleiss, stored_results],
    "cochrane_Fleiss1993-data.zip": [fleiss, package],
    "revman-web_Fleiss1993.zip": [fleiss, stored_results],
    "stata_metan_example_data.dta": [metan],
    "spss_electric.sav": [spss],
    "patient_level_indo_rct.csv": [indomethacin],
}


def checks_for(path: Path) -> list[Callable[[Path], Iterator[Check]]]:
    if path.name in KNOWN:
        return KNOWN[path.name]
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            reviews = sum(name.endswith("data-rows.csv") for name in archive.namelist())
        return [many_reviews if reviews > 1 else package] if reviews else []
    return [rm5] if path.suffix == ".rm5" else []


def main(paths: list[Path]) -> int:
    failures = 0
    for path in (
        x for given in paths for x in (sorted(given.iterdir()) if given.is_dir() else [given])
    ):
        checks = checks_for(path)
        print(path.name, "" if checks else "has no checks")
        for what, found, expected in (each for check in checks for each in check(path)):
            is_wrong = expected is not None and found != expected
            failures += is_wrong
            verdict = "" if expected is None else f"WRONG, not {expected}" if is_wrong else "ok"
            print(f"  {what}: {found}", verdict)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main([Path(path) for path in sys.argv[1:]]) if sys.argv[1:] else __doc__)
