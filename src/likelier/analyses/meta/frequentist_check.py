"""The frequentist estimates in words, so that the data can be checked against RevMan or metafor."""

from typing import Any

import numpy as np

from likelier.analyses.meta.synthesis import normal_score
from likelier.core.measures import EffectMeasure
from likelier.data.studies import Studies
from likelier.inference.frequentist import Pooled
from likelier.results.numbers import format_interval, format_level, format_number
from likelier.results.sections import Section

_NAMES = {
    "mantel_haenszel": "Mantel-Haenszel",
    "inverse_variance": "inverse variance",
    "dersimonian_laird": "DerSimonian-Laird",
}


def frequentist_section(studies: Studies, measure: EffectMeasure, level: float) -> Section:
    found = studies.frequentist_estimates(measure)
    values = {name: pooled and _values(pooled, measure, level) for name, pooled in found.items()}
    texts = {name: _text(each, measure) for name, each in values.items() if each}
    common = "mantel_haenszel" if "mantel_haenszel" in found else "inverse_variance"
    shown = [name for name in (common, "dersimonian_laird") if name in texts]
    line = "; ".join(f"{_NAMES[name]} {texts[name]}" for name in shown)
    if (random := found["dersimonian_laird"]) and random.i_squared is not None:
        line += f", with τ² {(random.tau or 0.0) ** 2:.3g} and I² {100 * random.i_squared:.0f}%"
    differing = [n for n in shown if texts.get(f"{n}_revman", texts[n]) != texts[n]]
    if differing:
        line += f". By RevMan's {'M-H ' * (common == 'mantel_haenszel')}conventions: "
        line += "; ".join(f"{_NAMES[name]} {texts[f'{name}_revman']}" for name in differing)
    return Section(
        title=f"Frequentist check ({measure.name}, {format_level(level)} confidence intervals)",
        content=[f"{line[0].upper()}{line[1:]}."] if shown else [],
        values={"frequentist": values},
        asked=False,
    )


def _values(pooled: Pooled, measure: EffectMeasure, level: float) -> dict[str, Any]:
    linear = pooled.estimate + normal_score(level) * pooled.error * np.array([0, -1, 1])
    with np.errstate(over="ignore"):
        natural = measure.transform.forward(linear).tolist()
    values = dict(zip(("estimate", "lower", "upper"), natural, strict=True), se=pooled.error)
    if pooled.tau is not None:
        values |= {"tau_squared": pooled.tau**2, "i_squared": pooled.i_squared, "q": pooled.q}
        values |= {"df": pooled.degrees, "p_heterogeneity": pooled.p_heterogeneity}
    return values


def _text(values: dict[str, Any], measure: EffectMeasure) -> str:
    lower, upper = values["lower"], values["upper"]
    middle = format_number(values["estimate"], measure.unit, upper - lower)
    return f"{middle} ({format_interval(lower, upper, measure.unit)})"
