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
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyreadstat
from scipy.special import ndtri
from statsmodels.stats.contingency_tables import StratifiedTable

from likelier import list_analyses, meta, read_studies, read_table
from likelier.analyses.meta.as_reviewed import recomputed
from likelier.core.errors import LikelierError
from likelier.data.reviews.analyses import ReviewAnalysis
from likelier.data.studies import Studies, TwoArms, Unreadable
from likelier.data.studies.reviewed import ReviewSettings
from likelier.inference import frequentist

Check = tuple[str, object, object]
"""What is checked, what likelier found, and what it should have; None where that is only told."""

COUNTS = ["Experimental cases", "Experimental N", "Control cases", "Control N"]
# Results are stored to six decimals or more. Those that rest on REML are found by iteration.
EXACT, ITERATED = 2e-6, 1e-3
UNMADE, MISSED = "totals that the review does not make", "totals of the review that are not made"
MISREAD = "analyses of other kinds in which a study's interval is not the review's"
LOST, UNEXPLAINED = "analyses that lose or repeat a row", "weights that the counts do not give"


def cells(data: TwoArms) -> np.ndarray:
    """Each study's 2 × 2 table, along the last axis."""
    arms = [(data.events_treatment, data.n_treatment), (data.events_control, data.n_control)]
    return np.array([[events, n - events] for events, n in arms])


def counts_of(data: TwoArms) -> np.ndarray:
    return np.array([data.events_treatment, data.n_treatment, data.events_control, data.n_control])


def counted(source: object) -> list[TwoArms | Unreadable]:
    """A review's dichotomous analyses, with their events as they were entered."""
    table = read_table(source)
    numbers = [x.number for x in list_analyses(table) if x.binary and len(x.rows)]
    return read_studies(table, analysis=numbers, review_settings="ignore") if numbers else []


def review_cells(data: TwoArms, settings: ReviewSettings) -> np.ndarray:
    """Shaped (4, study), with what the review takes for the event first."""
    table = cells(data)[:, ::-1] if settings.swapped else cells(data)
    return table.reshape(4, -1).astype(float)


def fleiss(path: Path) -> Iterator[Check]:
    listed = [(each.number, each.kind, len(each.rows)) for each in list_analyses(path)]
    yield "analyses", listed, [("1.1", "dichotomous", 7), ("1.2", "continuous", 5)]
    (aspirin,) = counted(path)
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
    """Each total and subtotal that the review stores, by its method from what likelier reads."""
    table = read_table(path)
    tally: Counter[str] = Counter()
    wrong = []
    for whole in list_analyses(table):
        for analysis in (x for x in (whole, *whole.subgroups) if x.stored):
            (data,) = read_studies(table, analysis=analysis.number)
            settings, stored = analysis.settings, analysis.stored
            theirs = np.array([stored.estimate, stored.lower, stored.upper])
            gap = np.max(np.abs(recomputed(data, settings) - theirs) / np.maximum(1, abs(theirs)))
            tally[f"{analysis.kind}, {settings.measure}, {settings.method}, {settings.model}"] += 1
            if not gap < (ITERATED if settings.tau_estimator == "REML" else EXACT):
                wrong.append((analysis.number, gap))
    yield "stored results compared", dict(tally), None
    yield "those that differ", wrong, []
    fits = meta(table)
    yield "results of the whole review", len(fits.fits), None
    yield "those that fail", [f"{x.outcome}: {x.error}" for x in fits.failures], []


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
    """The events and patients of everything that likelier pools, against the review's."""
    found = {data.outcome.split()[0]: counts_of(data) for data in counted(path)}
    sums = {number: counts.sum(axis=1).tolist() for number, counts in found.items()}
    stored = {number: counts for number, counts in stored.items() if any(counts)}
    yield "totals and subtotals of the review", len(stored), None
    yield "those with other events or patients", [x for x in stored if sums.get(x) != stored[x]], []
    yield UNMADE, [x for x in found.keys() - stored if found[x].shape[1] > 1], []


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
    differing = [a.number for a, b in pairs if what_rows_show(a) != what_rows_show(b)]
    yield "types, measures, swaps or subtotals that differ from the rows alone", differing, []
    hidden = [a.number for a, b in pairs if a.pooling != b.pooling and len(a.rows) > 1]
    yield "totals switched off without changing the weights", hidden, None
    yield from stored_results(path)


def what_rows_show(analysis: ReviewAnalysis) -> tuple[object, ...]:
    stated = (analysis.settings.measure, analysis.settings.swapped) if analysis.binary else ()
    return analysis.kind, *stated, analysis.pooling if analysis.subgroups else None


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
    kinds: Counter[str] = Counter()
    verdicts: defaultdict[str, list[str]] = defaultdict(list)
    by_kind: defaultdict[str, list[Studies]] = defaultdict(list)
    refused, unread, doubted = [], [], []
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            table = read_table(io.BytesIO(archive.read(name)))
            analyses = list_analyses(table)
            kinds.update(x.kind + ", events swapped" * x.settings.swapped for x in analyses)
            frames = pd.read_csv(archive.open(name)).groupby(["Analysis group", "Analysis number"])
            items = counted(table)
            for item in read_studies(table):
                if isinstance(item, Unreadable):
                    unread.append(f"{name}: {item.outcome}: {item.error}")
                    continue
                by_kind[f"{item.kind}, {item.measure(item.reviews_measure).name}"].append(item)
                doubted += [f"{name}: {x.message}" for x in item.notes if x.code == "se-as-sd"]
                if item.as_two_arms is None and not has_stored_estimates(item):
                    verdicts[MISREAD].append(f"{name}: {item.outcome}")
            for analysis in (x for x in analyses if x.binary):
                own = (f"{analysis.number} ", f"{analysis.number}.")
                found = [x for x in items if f"{x.outcome} ".startswith(own)]
                if errors := [x.error for x in found if isinstance(x, Unreadable)]:
                    refused.append(f"{name} {analysis.number}: {errors[0]}")
                    continue
                rows = frames.get_group(tuple(map(int, analysis.number.split("."))))
                for verdict in judge_pooling(rows, found, analysis.settings):
                    verdicts[verdict].append(f"{name} {analysis.number}")
    yield "analyses", dict(kinds), None
    yield "dichotomous ones refused", refused, None
    yield "totals, subtotals and lone studies", {x: len(by_kind[x]) for x in by_kind}, None
    yield f"refused ({len(unread)})", "".join(f"\n    {x}" for x in unread), None
    yield f"warnings of an sd ({len(doubted)})", "".join(f"\n    {x}" for x in doubted), None
    for fault in (UNMADE, MISSED, LOST, UNEXPLAINED, MISREAD):
        yield fault, verdicts.pop(fault, []), []
    yield "totals of several studies", {how: len(x) for how, x in verdicts.items()}, None
    yield from every_fit(by_kind)


def judge_pooling(
    rows: pd.DataFrame, found: list[TwoArms], settings: ReviewSettings
) -> Iterator[str]:
    """Whatever the review pools has weights that add up to 100, and that its counts give again."""
    if (rows.Applicability != "SUBGROUP_AND_OVERALL").any():
        # The weights are then those of the subgroups' rows, so the marks are all there is.
        rows = rows[rows.Applicability != "SUBGROUP_ONLY"].assign(Weight=np.nan)
    if not np.array_equal(np.hstack([counts_of(data) for data in found]).T, rows[COUNTS]):
        yield LOST
        return
    ends = np.cumsum([len(data) for data in found])[:-1]
    for data, weights in zip(found, np.split(rows.Weight.to_numpy(), ends), strict=True):
        total = np.nansum(weights)
        if abs(total - 100) > 1e-3 and total > 0:
            yield UNMADE if total > 100 else MISSED
        elif len(data) > 1 and np.isnan(weights).all():
            yield "no weights to go by"
        elif len(data) > 1:
            yield weighting(data, np.nan_to_num(weights), settings) if total else UNMADE


def weighting(data: TwoArms, stored: np.ndarray, settings: ReviewSettings) -> str:
    """The method that gives these weights to just these studies. τ² depends on every one."""
    if np.count_nonzero(stored) == 1:
        return "one study has all the weight"
    a, b, c, d = table = review_cells(data, settings)
    n1, n0, n = a + b, c + d, table.sum(axis=0)
    methods = {"Peto": n1 * n0 * (a + c) * (b + d) / (n**2 * (n - 1))}
    for measure in ("or", "rr", "rd"):
        studies = frequentist.observed_effects(table, measure, as_revman=True)
        if settings.measure not in (measure, None) or not studies.exists.any():
            continue
        a, b, c, d = padded = table + 0.5 * (table == 0).any(axis=0) * (measure != "rd")
        top = {"or": b * c, "rr": c * (a + b), "rd": n1 * n0}[measure]
        methods[f"Mantel-Haenszel {measure}"] = studies.exists * top / padded.sum(axis=0)
        common = frequentist.mantel_haenszel(table, measure, as_revman=True)
        taus = {
            "inverse variance": 0.0,
            "DerSimonian-Laird about M-H": frequentist.dersimonian_laird(studies, common).tau,
            "DerSimonian-Laird": frequentist.dersimonian_laird(studies).tau,
            "REML": frequentist.reml_tau(studies),
        }
        methods |= {f"{x} {measure}": 1 / (studies.error**2 + tau**2) for x, tau in taus.items()}
    for name, weights in methods.items():
        shares = np.nan_to_num(100 * weights / (np.nansum(weights) or 1))
        if np.allclose(shares, stored, 0, 100 * (ITERATED if "REML" in name else EXACT)):
            return name
    return UNEXPLAINED


def has_stored_estimates(data: Studies) -> bool:
    """Whether each study's estimate and interval, by RevMan's formulas, are those in its row."""
    measure = data.measure(data.reviews_measure)
    (estimates, errors), _ = data.as_revman(measure, "IV")
    stored = np.array(
        [data.further_columns.find(x).numbers for x in ("Mean", "CI start", "CI end")]
    )
    for level in (0.95, 0.9, 0.99):
        reach = ndtri((1 + level) / 2) * np.outer([0, -1, 1], errors)
        if np.allclose(measure.transform.forward(estimates + reach), stored, 1e-4, 1e-5):
            return True
    return False


def every_fit(by_kind: dict[str, list[Studies]]) -> Iterator[Check]:
    for kind, pool in by_kind.items():
        failures, conflicts, worst = [], 0, 0.0
        for data in pool:
            try:
                fit = meta(data)
                fit.to_dict(), fit.text()
            except LikelierError as error:
                failures.append(f"{data.outcome}: {error}")
                continue
            conflicts += any(note.code == "prior-conflict" for note in fit.notes)
            worst = max(worst, fit.numerical_error)
        what = f"{len(pool)} fits of {kind}"
        yield f"failures among {what}", failures, []
        yield (
            "  conflicts with a default prior, and largest error",
            (conflicts, f"{worst:.0e}"),
            None,
        )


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
