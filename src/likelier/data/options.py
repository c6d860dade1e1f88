"""The options that say how a file becomes a table, and a table becomes studies or patients."""

from collections.abc import Container, Iterable, Sequence
from typing import Annotated, Any, Literal

from likelier.core.options import PROPORTION, Heading, Options, option
from likelier.core.values import LEVEL, TEXT, ColumnName, ColumnNames, LevelNames, Texts

Missing = Literal["stop", "drop"]
EstimateScale = Literal[
    "or",
    "rr",
    "hr",
    "irr",
    "rom",
    "log-or",
    "log-rr",
    "log-hr",
    "log-irr",
    "log-rom",
    "rd",
    "linear",
]

# A float would turn analysis 4.10 into 4.1.
_ANALYSES = TEXT._replace(wanted='text, such as "4.10"').several()
_SHEET = LEVEL._replace(name="sheet", wanted="a sheet's name or number", metavar="NAME")
_COLUMN_OR_NUMBER = LEVEL._replace(
    name="column or number", wanted="a column's name or a number", metavar="COLUMN|X"
)
ColumnOrNumber = Annotated[str | float | None, _COLUMN_OR_NUMBER]
_SEVERAL = "Use commas for several."


def _column(holds: str, **details: Any) -> Any:
    return option(f"Column of {holds}.", **details)


class FileOptions(Options, heading=Heading.READING):
    """How a file becomes a table."""

    sheet: Annotated[str | int | None, _SHEET] = option(
        "Sheet of a workbook: its name, or its number from 1."
    )
    decimal: Literal["point", "comma"] | None = option(
        "Decimal mark, where the file leaves it open (1,234)."
    )
    encoding: str | None = option(
        "Encoding of the file's text, such as windows-1251.",
        usual="UTF-8, or else detected",
        metavar="NAME",
    )
    missing_codes: LevelNames = option(
        f"Values that mean missing, such as 999 or age=999; or none, if all are real. {_SEVERAL}",
        metavar="CODE",
    )


class TableOptions(FileOptions, heading=Heading.READING):
    """Which of a table's rows are analysed."""

    where: Texts = option(
        "Use only the rows that meet a condition, such as: rob != high and year >= 2010.",
        metavar="CONDITION",
    )


class PatientOptions(TableOptions, heading=Heading.READING):
    """How rows of patients or arms are read."""

    missing: Missing = option(
        "Stop at missing values in the columns used, or drop those rows.", "stop"
    )
    event: LevelNames = option(
        f"The response's level that is the event. {_SEVERAL}", usual="1, true or yes"
    )
    non_event: LevelNames = option(
        f"The levels that are not the event, or rest for all the others. {_SEVERAL}",
        metavar="LEVEL",
    )
    blank: Literal["missing", "no"] | None = option(
        "What a blank response means.", usual="missing, unless the rest are all events"
    )
    repeats: Literal["stop", "independent"] = option(
        "Stop if a patient has several rows, or count each row as a patient.", "stop"
    )
    arm: ColumnName = _column("arms, with a row for each arm or patient")
    control: LevelNames = option("The arm that is the control. Several are combined.")
    treatment: LevelNames = option(
        "The arm that is the treatment. Several are combined; rest means all the others."
    )


class CountOptions(PatientOptions, heading=Heading.READING):
    """How a table becomes counts of events."""

    analysis: Annotated[Sequence[str] | None, _ANALYSES] = option(
        f"Analysis of a RevMan or Cochrane file, such as 1.2. {_SEVERAL}", metavar="NUMBER"
    )
    study: ColumnName = _column("study labels")
    outcome: ColumnName = _column("outcome names: one analysis for each")
    events_treatment: ColumnName = _column("events (or events/total) under treatment")
    n_treatment: ColumnName = _column("totals under treatment")
    non_events_treatment: ColumnName = _column("non-events under treatment")
    events_control: ColumnName = _column("events (or events/total) under control")
    n_control: ColumnName = _column("totals under control")
    non_events_control: ColumnName = _column("non-events under control")
    events: ColumnName = _column("events (or events/total), with a row for each arm")
    n: ColumnName = _column("totals, with a row for each arm")
    non_events: ColumnName = _column("non-events, with a row for each arm")
    response: ColumnNames = option(
        f"Column of the yes/no response, with a row for each patient. {_SEVERAL}"
    )
    icc: ColumnOrNumber = option(
        "Intra-class correlation of cluster trials: a column, or one value for all of them."
    )
    cluster_size: ColumnOrNumber = option(
        "Their mean cluster size: a column that is blank for other trials, or one value."
    )
    cluster_design_effect: ColumnOrNumber = option(
        "Or their design effect, likewise.", excludes=("icc", "cluster_size")
    )
    effective_counts: bool = option(
        "The figures allow for any clusters already, and counts need not be whole.",
        False,
        excludes=("icc", "cluster_size", "cluster_design_effect"),
    )


class StudyOptions(CountOptions, heading=Heading.READING):
    """How a table becomes the studies of a meta-analysis."""

    review_settings: Literal["use", "ignore"] = option(
        "Whether each analysis of a review has the review's own measure, model, direction and "
        "swapped events, where no option says otherwise.",
        "use",
    )
    shared_control: Literal["repeated", "split"] | None = option(
        "Where a study's rows share a control arm: each row repeats it, or it is split among them."
    )
    also_where: Texts = option(
        "Also show what the studies that meet a condition give, as in: Low risk: rob = low. "
        "Repeat it for each sensitivity analysis.",
        metavar="[NAME:]CONDITION",
    )
    subgroup: ColumnName = _column("subgroups")
    covariates: ColumnNames = option(f"Column of a covariate of the studies. {_SEVERAL}")
    mean_treatment: ColumnName = _column("means, or of mean (sd), under treatment")
    sd_treatment: ColumnName = _column("standard deviations under treatment")
    se_treatment: ColumnName = _column("standard errors of those means", excludes=("sd_treatment",))
    mean_control: ColumnName = _column("means, or of mean (sd), under control")
    sd_control: ColumnName = _column("standard deviations under control")
    se_control: ColumnName = _column("standard errors of those means", excludes=("sd_control",))
    mean: ColumnName = _column("means, or of mean (sd), with a row for each arm")
    sd: ColumnName = _column("standard deviations, with a row for each arm", excludes=("se",))
    time_treatment: ColumnName = _column("person-time under treatment")
    time_control: ColumnName = _column("person-time under control")
    time: ColumnName = _column("person-time, with a row for each arm")
    o_minus_e: ColumnName = _column("observed less expected events (O−E) under treatment")
    estimate: ColumnName = _column("estimates")
    se: ColumnName = _column(
        "standard errors: of estimates (of a ratio's logarithm), or of arms' means"
    )
    variance: ColumnName = _column("variances: of estimates (of a ratio's logarithm), or of O−E")
    lower: ColumnName = _column("lower confidence limits")
    upper: ColumnName = _column("upper confidence limits")
    ci_level: float = option("Level of those limits.", 0.95, within=PROPORTION)
    estimate_is: EstimateScale | None = option(
        "What the estimates are. Ratios are analysed as logarithms, and the rest as given."
    )


class DiagnosticOptions(TableOptions, heading=Heading.READING):
    """How a table becomes the studies of a test's accuracy."""

    missing: Missing = StudyOptions.missing
    study: ColumnName = StudyOptions.study
    tp: ColumnName = _column("true positives; or with no table, their number")
    fp: ColumnName = _column("false positives, likewise")
    fn: ColumnName = _column("false negatives, likewise")
    tn: ColumnName = _column("true negatives, likewise")
    n_diseased: ColumnName = _column("people with the condition, in place of false negatives")
    n_healthy: ColumnName = _column("people without it, in place of false positives")
    index_test: ColumnName = _column("the tests' names: one analysis for each")
    pool_tests: bool = option("Analyse all the tests as one.", False, excludes=("index_test",))
    also_where: Texts = StudyOptions.also_where
    subgroup: ColumnName = StudyOptions.subgroup
    covariates: ColumnNames = StudyOptions.covariates


def each_of(given: object) -> list[object]:
    """The values of an option that takes one or several."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def several(value: object, known: Container[str] = ()) -> list[str]:
    """The items of a repeatable option. Commas divide items, unless the whole is `known`."""
    texts = [str(item) for item in each_of(value) if item is not None]
    parts = [[text] if text in known else text.split(",") for text in texts]
    return list(dict.fromkeys(item.strip() for part in parts for item in part if item.strip()))
