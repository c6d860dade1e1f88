"""Further answers that a regression gives on request, as words, tables and JSON."""

from collections.abc import Mapping

from likelier.analyses.logistic.answers.calibration import Calibration
from likelier.core.arrays import Floats, Ints
from likelier.inference.loo import Loo
from likelier.results.numbers import (
    format_level,
    format_number,
    plural,
)
from likelier.results.sections import Section, Table

MOST_ROWS_SHOWN = 30


def loo_section(models: Mapping[str, Loo]) -> Section:
    """The first model is the fit's own, and the others are compared with it."""
    own, rows, entries = next(iter(models.values())), [], []
    for formula, loo in models.items():
        gain, error = loo.difference(own)
        compared = ("", "") if loo is own else (f"{gain:+.1f}", f"{error:.1f}")
        cells = (formula, f"{loo.elpd:.1f}", f"{loo.se:.1f}", f"{loo.p_loo:.1f}")
        rows.append(cells + compared if len(models) > 1 else cells)
        entries.append(
            {"formula": formula, **loo.to_dict(), "difference": gain, "difference_se": error}
        )
    columns = ["Model", "elpd", "SE", "Effective\nparameters"]
    footnote = (
        f"elpd is the log probability of each {own.unit} when it is left out, summed: "
        "a model with a higher one predicts more closely."
    )
    if len(models) > 1:
        columns += ["Difference", "SE"]
        footnote += " A difference under 4, or under twice its SE, decides little."
    if unreliable := max(loo.unreliable for loo in models.values()):
        footnote += (
            f" It is unreliable for {plural(unreliable, own.unit)} with great influence "
            "(Pareto k above 0.7), and so may be too high."
        )
    return Section(
        title="Leave-one-out cross-validation",
        content=[Table(columns, rows, footnote=footnote)],
        values={"loo": own.to_dict()} | ({"versus": entries[1:]} if entries[1:] else {}),
        methods="Leave-one-out cross-validation used Pareto-smoothed importance sampling.",
    )


def calibration_section(check: Calibration, level: float) -> Section:
    rows = [
        (
            format_number(expected / n, "risk", 1),
            *(f"{n:,.0f}", f"{observed:,.0f}", f"{expected:,.1f}", f"{low:,.0f} to {high:,.0f}"),
        )
        for n, observed, expected, low, high in zip(
            check.subjects, check.observed, check.expected, check.lower, check.upper, strict=True
        )
    ]
    columns = ("Predicted", "Subjects", "Events", "Expected", f"{format_level(level)} range")
    footnote = (
        f"Posterior predictive p = {check.p_value:.2f}: the share of data sets simulated from the "
        "model that fit less well than the real one. Near 0, the model misses something."
    )
    return Section(
        title="Calibration",
        content=[Table(columns, rows, labels=0, footnote=footnote)],
        values={"calibration": check.to_dict()},
        methods="Calibration was checked by simulating events in bands of predicted risk.",
    )


def predictions_section(numbers: Ints, risks: Mapping[str, Floats], level: float) -> Section:
    entries = [
        {"row": row, **{name: values[i] for name, values in risks.items()}}
        for i, row in enumerate(numbers.tolist())
    ]
    rows = [
        (
            str(each["row"]),
            format_number(each["median"], "risk", 1),
            " to ".join(format_number(each[limit], "risk", 1) for limit in ("lower", "upper")),
        )
        for each in entries[:MOST_ROWS_SHOWN]
    ]
    more = f"The first {len(rows)} of {len(entries):,}; --json has all."
    footnote = more if len(rows) < len(entries) else ""
    table = Table(("Row", "Risk", f"{format_level(level)} interval"), rows, footnote=footnote)
    return Section(
        title="Predicted risks",
        content=[table],
        values={"predictions": entries},
        about_patients=True,
    )
