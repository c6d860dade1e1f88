"""The frequentist estimates, so that the data can be checked against RevMan or metafor."""

from typing import Any

from scipy.special import ndtri

from likelier.analyses.meta import frequentist
from likelier.analyses.meta.frequentist import Key, Pooled
from likelier.analyses.meta.measures import Measure
from likelier.analyses.meta.review import Review
from likelier.data.studies import TwoArms
from likelier.results.numbers import format_interval, format_level, format_number
from likelier.results.sections import Section

_NAMES = {
    "mantel_haenszel": "Mantel-Haenszel",
    "inverse_variance": "inverse variance",
    "dersimonian_laird": "DerSimonian-Laird",
}
_KEYS: dict[str, Key] = {"odds_ratio": "or", "risk_ratio": "rr", "risk_difference": "rd"}


def usual_section(review: Review, level: float) -> Section:
    measure, found = review.measure, _estimates(review)
    texts = {name: _text(pooled, measure, level) for name, pooled in found.items() if pooled}
    common = "mantel_haenszel" if "mantel_haenszel" in found else "inverse_variance"
    shown = [name for name in (common, "dersimonian_laird") if name in texts]
    line = "; ".join(f"{_NAMES[name]} {texts[name]}" for name in shown)
    if (random := found["dersimonian_laird"]) and random.i_squared is not None:
        line += f", with τ² {(random.tau or 0.0) ** 2:.3g} and I² {100 * random.i_squared:.0f}%"
    differing = [n for n in shown if texts.get(f"{n}_revman", texts[n]) != texts[n]]
    if differing:
        line += ". By RevMan's M-H conventions: "
        line += "; ".join(f"{_NAMES[name]} {texts[f'{name}_revman']}" for name in differing)
    return Section(
        title=f"Frequentist check ({measure.name}, {format_level(level)} confidence intervals)",
        content=[f"{line[0].upper()}{line[1:]}."] if shown else [],
        values={
            "frequentist": {name: p and _values(p, measure, level) for name, p in found.items()}
        },
        asked=False,
    )


def _estimates(review: Review) -> dict[str, Pooled | None]:
    seen = review.observed
    found = {
        "inverse_variance": frequentist.inverse_variance(seen),
        "dersimonian_laird": frequentist.dersimonian_laird(seen),
    }
    if isinstance(review.data, TwoArms):
        cells, key = frequentist.cells_of(review.data), _KEYS[review.measure.key]
        revman = frequentist.mantel_haenszel(cells, key, as_revman=True)
        found["mantel_haenszel"] = frequentist.mantel_haenszel(cells, key)
        found["mantel_haenszel_revman"] = revman
        found["dersimonian_laird_revman"] = revman and frequentist.dersimonian_laird(seen, revman)
    return found


def _values(pooled: Pooled, measure: Measure, level: float) -> dict[str, Any]:
    centre, lower, upper = measure.interval(pooled.estimate, -ndtri((1 - level) / 2) * pooled.error)
    values: dict[str, Any] = {
        "estimate": centre,
        "lower": lower,
        "upper": upper,
        "se": pooled.error,
    }
    if pooled.tau is not None:
        values |= {"tau_squared": pooled.tau**2, "i_squared": pooled.i_squared, "q": pooled.q}
        values |= {"df": pooled.degrees, "p_heterogeneity": pooled.p_heterogeneity}
    return values


def _text(pooled: Pooled, measure: Measure, level: float) -> str:
    centre, lower, upper = measure.interval(pooled.estimate, -ndtri((1 - level) / 2) * pooled.error)
    middle = format_number(centre, measure.unit, upper - lower)
    return f"{middle} ({format_interval(lower, upper, measure.unit)})"
