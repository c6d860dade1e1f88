"""The options that say how a table becomes a network. Most are those of `meta`."""

from typing import Literal

from likelier.core.options import Heading, option
from likelier.core.values import ColumnName, ColumnNames
from likelier.data.options import ColumnOrNumber, EstimateScale, Missing, StudyOptions, TableOptions
from likelier.results.figure_options import Labels


class NetworkTableOptions(TableOptions, heading=Heading.READING):
    treatment_name: Labels = option(
        "Rename a treatment, as in 1=Placebo. Several that are given one name are combined."
    )
    similar_names: Literal["stop", "distinct"] = option(
        "Stop at two treatments whose names differ by a slip, or take them as distinct.", "stop"
    )
    shared_control: Literal["split"] | None = option(
        "Where two studies have an identical arm: it was split between them, or is other people."
    )
    missing: Missing = StudyOptions.missing
    study: ColumnName = StudyOptions.study
    outcome: ColumnName = StudyOptions.outcome
    arm: ColumnName = option("Column of treatments, with a row for each arm.")
    events: ColumnName = StudyOptions.events
    n: ColumnName = StudyOptions.n
    non_events: ColumnName = StudyOptions.non_events
    mean: ColumnName = StudyOptions.mean
    sd: ColumnName = StudyOptions.sd
    estimate: ColumnName = StudyOptions.estimate
    se: ColumnName = StudyOptions.se
    variance: ColumnName = option("Column of the estimates' variances (of a ratio's logarithm).")
    lower: ColumnName = StudyOptions.lower
    upper: ColumnName = StudyOptions.upper
    ci_level: float = StudyOptions.ci_level
    estimate_is: EstimateScale | None = StudyOptions.estimate_is
    covariates: ColumnNames = StudyOptions.covariates
    icc: ColumnOrNumber = StudyOptions.icc
    cluster_size: ColumnOrNumber = StudyOptions.cluster_size
    cluster_design_effect: ColumnOrNumber = StudyOptions.cluster_design_effect
    effective_counts: bool = StudyOptions.effective_counts
