"""The `random` and `common` models in words."""

from typing import TYPE_CHECKING

from likelier.analyses.meta.study_data import what_was_read
from likelier.data.studies import SingleArms, TwoArms
from likelier.results.numbers import format_interval, format_level, format_number, format_tail
from likelier.results.parameter import Parameter, estimates_table
from likelier.results.sections import Description, Table

if TYPE_CHECKING:
    from likelier.analyses.meta.effect_fit import EffectFit

_TITLES = {"random": "random effects", "common": "common effect"}


def describe(fit: "EffectFit") -> Description:
    review, main = fit.review, fit.parameters[fit.review.measure.key]
    shown = [fit.parameters[key] for key in (review.measure.key, "risk_difference") if key in fit]
    overview = {"Studies": f"{len(review.included):,}"} | overview_cells(shown, fit.level)
    if "tau" in fit:
        overview["τ"] = format_number(fit["tau"].median, fit.parameters["tau"].unit, 1)
    sentences = _verdict(fit), size(main, review.measure.name, fit.level), _prediction(fit)
    return Description(
        title=title(_TITLES[fit.model or ""], fit.outcome),
        read=what_was_read(review.data, fit.wording),
        answer=" ".join(filter(None, sentences)),
        tables=[_table(fit)],
        accuracy=accuracy(fit.numerical_error or 0.0),
        methods=_methods(fit),
        overview=overview
        | ({} if main.null is None else fit.wording.overview(main.marginal, main.null)),
    )


def title(model: str, outcome: str | None) -> str:
    return f"Meta-analysis, {model}" + (f": {outcome}" if outcome else "")


def size(parameter: Parameter, name: str, level: float) -> str:
    lower, median, upper = parameter.marginal.estimate(level)
    points = " percentage points" if parameter.unit == "difference" else ""
    return (
        f"The {name} is {format_number(median, parameter.unit, upper - lower)}{points} "
        f"({format_level(level)} interval {format_interval(lower, upper, parameter.unit)})."
    )


def accuracy(error: float) -> str:
    return (
        "Computed by numerical integration, with no simulation; probabilities have an estimated "
        f"error of {max(error, 1e-6):.0e}.".replace("e-0", "e-")
    )


def overview_cells(parameters: list[Parameter], level: float) -> dict[str, str]:
    return {p.label.replace(" (", "\n("): p.text(level) for p in parameters}


def _verdict(fit: "EffectFit") -> str:
    measure = fit.review.measure
    if measure.null is None:
        return ""
    effect, average = fit[measure.key], " on average" if fit.has_spread else ""
    if measure.key == "effect" and not fit.event_is:
        above, below = (format_tail(effect, 0, above=side) for side in (True, False))
        return f"The probability that the effect is{average} above 0 is {above} (below: {below})."
    is_risk = "risk_difference" in fit or measure.unit != "ratio"
    noun = "risk" if is_risk else measure.name.removesuffix(" ratio")
    return fit.wording.verdict(effect, measure.null, noun)


def _prediction(fit: "EffectFit") -> str:
    measure = fit.review.measure
    if not fit.has_spread:
        return ""
    interval = format_interval(*fit[f"{measure.key}_new_study"].interval(fit.level), measure.unit)
    which = (
        "That is for a typical study"
        if measure.null is None
        else "That is the average over studies"
    )
    return f"{which}; in a new study, the {format_level(fit.level)} interval is {interval}."


def _table(fit: "EffectFit") -> Table:
    review, measure = fit.review, fit.review.measure
    names = [measure.key, f"{measure.key}_new_study", "risk_ratio", "risk_difference"]
    names += [measure.linear, "tau", "i_squared"]
    shown = [fit.parameters[name] for name in dict.fromkeys(names) if name in fit]
    remarks = []
    if review.control_risk is not None:
        risk = review.control_risk
        before, after = (
            format_number(x, "risk") for x in (risk, risk + fit["risk_difference"].median)
        )
        remarks.append(
            f"The risk ratio and difference hold at a control risk of {before} (--baseline-risk), "
            f"which treatment takes to {after}."
        )
    if "tau" in fit:
        remarks.append(f"τ is the sd of the true {measure.linear_name} across studies.")
    if "i_squared" in fit:
        remarks.append("I² is its share of the variance of a typical study's estimate.")
    table = estimates_table(shown, fit.level)
    # A moment that only the prior's far tail sets is withheld too, and may not be infinite.
    rows = [[cell.replace("infinite", "n/a") for cell in row] for row in table.rows]
    return Table(table.columns, rows, footnote=" ".join(remarks))


def _methods(fit: "EffectFit") -> str:
    review, quantity = fit.review, fit.review.measure.linear_name
    if isinstance(review.data, SingleArms):
        likelihood = "The events in each study were binomial."
    elif review.is_exact:
        likelihood = (
            "The events in each arm were binomial, with log odds m + δ/2 under treatment and "
            "m − δ/2 under control. Each study had its own baseline m, so arms "
            "were compared only within studies. No continuity correction was made, and studies "
            "without events were kept."
        )
    else:
        source = "calculated from its counts" if isinstance(review.data, TwoArms) else "as reported"
        likelihood = f"Each study's {quantity}, {source}, was normal with a known standard error."
    spread = (
        f"The true {quantity} was normal across studies, with an unknown mean and standard "
        "deviation τ."
        if fit.has_spread
        else f"The true {quantity} was the same in every study."
    )
    sentences = [likelihood, spread]
    if review.control_risk is not None:
        sentences.append(
            "The risk ratio and difference are conditional on the control risk stated with them."
        )
    if review.has_default_priors:
        sentences.append(
            "The default priors leave room for any plausible value, and discount only extreme "
            "effects and heterogeneity, which few studies cannot rule out."
        )
    return " ".join(sentences)
