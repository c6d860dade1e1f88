"""How well a model predicts its data: cross-validation, WAIC, and replicates of the data."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.errors import OptionError
from likelier.core.joint import UnknownParameterError
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.engine.draws import Draws, Extra, ExtraDraws
from likelier.engine.graph.ir import FlatGraph
from likelier.engine.graph.names import variable_of
from likelier.inference.loo import Loo
from likelier.inference.pareto import MAX_PARETO_K
from likelier.results.cross_validation import loo_section
from likelier.results.numbers import format_interval, format_level, format_number
from likelier.results.records import fingerprint
from likelier.results.sections import Section, Table

# Each gives one number for each data set along the last axis.
_STATISTICS: dict[str, Callable[[Floats], Floats]] = {
    "mean": lambda y: y.mean(axis=-1),
    "sd": lambda y: y.std(axis=-1, ddof=1),
    "5th centile": lambda y: np.quantile(y, 0.05, axis=-1),
    "95th centile": lambda y: np.quantile(y, 0.95, axis=-1),
    "zeros": lambda y: (y == 0).sum(axis=-1),
}
_UNDER_A_TRICK = {
    "evidence": "the evidence includes its constant, and likelier cannot tell whether another fit "
    "is of the same data",
    "loo": "elpd and WAIC include its constant, so compare only models that have the same one",
    "replicate": "its replicates are not of the real data, and their checks mean nothing",
}


def trick_notes(graph: FlatGraph, asked: Collection[str]) -> list[Note]:
    """The zeros and ones tricks hide the data, and add a constant of the user's choosing."""
    for step in graph.densities:
        dummy = {"dpois": 0, "dbern": 1}.get(step.op)
        if dummy is not None and (graph.values[step.out] == dummy).all():
            seen = f"Every observation on line {step.span.line} is {dummy}."
            return [
                Note(f"{option}-trick", f"{seen} If that is the zeros or ones trick, {result}.")
                for option, result in _UNDER_A_TRICK.items()
                if option in asked
            ]
    return []


def recorded(draws: Draws, extra: Extra, variable: str | None = None) -> ExtraDraws:
    """What a run has kept for each observation, or for those of one variable."""
    if extra not in draws.extras:
        option = "loo" if extra is Extra.LOG_LIKELIHOOD else "replicate"
        raise OptionError(f"This run did not keep that: sample with {mention(option, True)}.")
    kept = draws.extras[extra]
    if variable is None:
        return kept
    own = [k for k, name in enumerate(kept.names) if variable_of(name) == variable]
    if not own:
        raise UnknownParameterError.of(variable, dict.fromkeys(_variables(kept)))
    part = slice(own[0], own[-1] + 1)
    return ExtraDraws(kept.names[part], kept.values[..., part], kept.step, kept.data[part])


def _variables(kept: ExtraDraws) -> list[str]:
    return list(dict.fromkeys(map(variable_of, kept.names)))


def leave_one_out(draws: Draws) -> Loo:
    kept = recorded(draws, Extra.LOG_LIKELIHOOD)
    digest = fingerprint(np.arange(len(kept.data)), np.nan_to_num(kept.data))
    return Loo.of_draws(kept.values.reshape(-1, len(kept.names)), "observation", digest)


def cross_validation_section(draws: Draws) -> Section:
    kept, loo = recorded(draws, Extra.LOG_LIKELIHOOD), leave_one_out(draws)
    section, waic = loo_section({listed(_variables(kept), 5): loo}, "Data"), loo.waic
    assert waic is not None
    text = (
        f"WAIC {waic['waic']:,.1f} (SE {2 * waic['se']:,.1f}), with {waic['p_waic']:,.1f} "
        "effective parameters; lower is preferred."
    )
    if doubtful := [kept.names[k] for k in np.argsort(-loo.pareto_k)[: loo.unreliable]]:
        text += (
            f" Pareto k is above {MAX_PARETO_K} for {listed(doubtful, 5)}, which makes WAIC "
            "unreliable too. That is usual where each observation has a random effect of its own."
        )
    return replace(
        section,
        content=[*section.content, text],
        values={**section.values, "waic": waic},
        methods="Leave-one-out cross-validation used Pareto-smoothed importance sampling. It and "
        "WAIC were computed from the likelihood of each observation given its parents.",
    )


def replicates_section(draws: Draws, level: float) -> Section:
    """Posterior predictive checks (Gelman, Meng and Stern 1996), for each observed variable."""
    title = "Replicated data"
    if Extra.REPLICATES not in draws.extras:
        return Section(title=title, content=["Censored data are not replicated."])
    checks = [
        check
        for variable in _variables(draws.extras[Extra.REPLICATES])
        for check in _checks(variable, recorded(draws, Extra.REPLICATES, variable), level)
    ]
    rows = [
        (
            *(check["variable"], check["statistic"]),
            _observed(check["observed"], check["upper"] - check["lower"]),
            format_interval(check["lower"], check["upper"], "plain"),
            f"{check['p_value']:.2f}",
        )
        for check in checks
    ]
    columns = ("Data", "Statistic", "Observed", f"{format_level(level)} range of\nreplicates", "p")
    footnote = (
        "p is the share of data sets simulated from the model in which the statistic is higher "
        "than observed, with ties counted as half. Near 0 or 1, the model misses something."
    )
    return Section(
        title=title,
        content=[Table(columns, rows, labels=2, footnote=footnote)],
        values={"predictive_checks": checks},
        methods="The fit was checked against data sets replicated from the posterior.",
    )


def _observed(value: float, width: float) -> str:
    """It keeps its digits beside replicates that range far wider."""
    return format_number(value, width=min(width, abs(value) or width))


def _checks(variable: str, kept: ExtraDraws, level: float) -> list[dict]:
    data, again = kept.data, kept.values.reshape(-1, len(kept.data))
    names = ["mean"]
    if len(data) > 1 and not np.isin(again, (0, 1)).all():  # of 0s and 1s, the mean says all
        counts = not (again % 1).any() and (data == 0).any()
        names += ["sd", "zeros" if counts else "5th centile", "95th centile"]
    checks = []
    for name in names:
        seen, values = _STATISTICS[name](data), _STATISTICS[name](again)
        lower, upper = np.quantile(values, [(1 - level) / 2, (1 + level) / 2])
        ties = np.isclose(values, seen, rtol=1e-12, atol=0)
        numbers = seen, lower, upper, np.mean(np.where(ties, 0.5, values > seen))
        checks.append(
            {"variable": variable, "statistic": name if len(data) > 1 else "value"}
            | dict(zip(("observed", "lower", "upper", "p_value"), map(float, numbers), strict=True))
        )
    return checks
