"""The options that say how a table is read. Each is a key of `TableOptions`, None if not given."""

from collections.abc import Callable
from typing import Any

import click

from likelier.data.options import ESTIMATE_SCALES, flag
from likelier.interfaces.cli.options import together


def _column(keyword: str, holds: str) -> Callable[[Any], Any]:
    return click.option(flag(keyword), metavar="COLUMN", help=f"Column of {holds}.")


def _repeatable(keyword: str, metavar: str, text: str) -> Callable[[Any], Any]:
    return click.option(
        flag(keyword),
        metavar=metavar,
        multiple=True,
        callback=lambda context, parameter, values: values or None,
        help=f"{text} Repeat it, or use commas, for several.",
    )


file_options = together(
    click.option(
        "--sheet", metavar="NAME", help="Sheet of a workbook: its name, or number from 1."
    ),
    click.option(
        "--decimal",
        type=click.Choice(["point", "comma"]),
        help="Decimal mark, where the file leaves it open (1,234).",
    ),
)

missing_option = click.option(
    "--missing",
    type=click.Choice(["stop", "drop"]),
    help="Stop at missing values in the columns used (the default), or drop those rows.",
)

event_option = click.option(
    "--event",
    metavar="LEVEL",
    help="The response's level that is the event, unless it is 1, true or yes.",
)

count_options = together(
    file_options,
    missing_option,
    _repeatable("analysis", "NUMBER", "Analysis of a RevMan or Cochrane file, such as 1.2."),
    _column("study", "study labels"),
    _column("outcome", "outcome names: one analysis for each"),
    _column("events_treatment", "events (or events/total) under treatment"),
    _column("n_treatment", "totals under treatment"),
    _column("non_events_treatment", "non-events under treatment"),
    _column("events_control", "events (or events/total) under control"),
    _column("n_control", "totals under control"),
    _column("non_events_control", "non-events under control"),
    _column("events", "events (or events/total), with a row per arm"),
    _column("n", "totals, with a row per arm"),
    _column("non_events", "non-events, with a row per arm"),
    _repeatable("response", "COLUMN", "Column of the yes/no response, with a row per patient."),
    _column("arm", "arms, with a row per arm or patient"),
    click.option("--control", metavar="LEVEL", help="The arm that is the control."),
    click.option("--treatment", metavar="LEVEL", help="The arm that is the treatment."),
    event_option,
)

study_options = together(
    count_options,
    _column("subgroup", "subgroups"),
    _repeatable("covariates", "COLUMN", "Column of a study-level covariate."),
    _column("estimate", "estimates"),
    _column("se", "standard errors (of the logarithm, for a ratio)"),
    _column("variance", "variances (of the logarithm, for a ratio)"),
    _column("lower", "lower confidence limits"),
    _column("upper", "upper confidence limits"),
    click.option("--ci-level", type=float, help="Level of those limits.  [default: 0.95]"),
    click.option(
        "--estimate-is",
        type=click.Choice(ESTIMATE_SCALES),
        help="What the estimates are. Ratios are analysed as logarithms; the rest as given.",
    ),
)
