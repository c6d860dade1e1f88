"""The table of leave-one-out cross-validation, for one model or several."""

from collections.abc import Mapping

from likelier.core.words import plural
from likelier.inference.loo import Loo
from likelier.results.sections import Section, Table


def loo_section(models: Mapping[str, Loo], heading: str = "Model") -> Section:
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
    columns = [heading, "elpd", "SE", "Effective\nparameters"]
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
        methods="Leave-one-out cross-validation used Pareto-smoothed importance sampling, and "
        "refits for the rows that were too influential for it.",
    )
