"""A review's own result beside the posterior, and whether its method gives that again."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from scipy.special import stdtrit

from likelier.analyses.meta.synthesis import FurtherAnalysis, Synthesis, normal_score
from likelier.core.measures import EffectMeasure
from likelier.data.cells import quoted
from likelier.data.studies import Studies
from likelier.data.studies.reviewed import AsReviewed, ReviewSettings, StoredResult
from likelier.inference import frequentist
from likelier.results.numbers import format_interval, format_level, format_number
from likelier.results.overview import REVIEWS
from likelier.results.parameter import Parameter
from likelier.results.sections import Section, Table

TITLE = "Beside the review's own result"
_METHODS = {"MH": "Mantel-Haenszel", "IV": "inverse variance", "PETO": "Peto's method"}
_MODELS = {"common": "fixed effect", "random": "random effects"}
# As a share of the interval's width. It allows for a result stored to two decimals, and for REML's
# τ, which RevMan finds by iteration.
_AGREEMENT = 0.01


def reviews_measure(studies: Studies) -> EffectMeasure:
    """That of the stored result, which need not be the one that was asked for."""
    return studies.measure(studies.reviews_measure)


def recomputed(studies: Studies, settings: ReviewSettings) -> list[float] | None:
    """The estimate and its limits by the review's own method, from these studies."""
    measure = reviews_measure(studies)
    method = "PETO" if settings.measure == "peto" else (settings.method or "MH").upper()
    observed, pooled = studies.as_revman(measure, method)
    level, count = settings.level or 0.95, int(observed.exists.sum())
    if pooled is None:
        return None
    reach = normal_score(level) * pooled.error
    if settings.model == "random" and count > 1:
        moments = frequentist.dersimonian_laird(observed, pooled) or pooled
        is_reml = settings.tau_estimator == "REML"
        tau = frequentist.reml_tau(observed) if is_reml else moments.tau or 0.0
        pooled = frequentist.inverse_variance(observed, tau) or pooled
        reach = normal_score(level) * pooled.error
        if settings.interval_method == "HKSJ":
            error = frequentist.hartung_knapp_error(observed, tau)
            reach = stdtrit(count - 1, (1 + level) / 2) * error
    with np.errstate(over="ignore"):
        return list(
            measure.transform.forward(pooled.estimate + np.array([0, -reach, reach])).tolist()
        )


def agrees(found: list[float] | None, stored: StoredResult, measure: EffectMeasure) -> bool:
    if found is None:
        return False
    pairs = zip(found, (stored.estimate, stored.lower, stored.upper), strict=True)
    width = measure.linear(found[2]) - measure.linear(found[1])
    return all(
        math.isclose(measure.linear(a), measure.linear(b), abs_tol=_AGREEMENT * width)
        or round(a, 2) == b
        for a, b in pairs
    )


def stored_text(stored: StoredResult, measure: EffectMeasure) -> str:
    middle = format_number(stored.estimate, measure.unit, stored.upper - stored.lower)
    return f"{middle} ({format_interval(stored.lower, stored.upper, measure.unit)})"


def overview_cells(found: Synthesis, counts: dict[str, str]) -> dict[str, str]:
    """In columns that outcomes on any measure can share, with the two results side by side."""
    measure, review = found.measure, found.studies.review
    cells = {"Estimate": f"{_short(measure)} {found.overall.text(found.level)}"}
    if review and review.settings.model:
        cells[REVIEWS] = ""  # holds the column's place among other outcomes
    if review and review.stored:
        own = reviews_measure(found.studies)
        name = "" if own.key == measure.key else f"{_short(own)} "
        cells[REVIEWS] = name + stored_text(review.stored, own)
    return cells | counts | {"τ": "" if len(found.studies) == 1 or found.has_spread else "0"}


def _short(measure: EffectMeasure) -> str:
    if measure.key == measure.parameter:
        return measure.name.capitalize()
    return measure.key.upper() + (" points" if measure.unit == "difference" else "")


def beside_review(found: Synthesis, subtotals: Mapping[str, Parameter]) -> FurtherAnalysis:
    """`subtotals` are the subgroups' parameters."""
    studies, review = found.studies, found.studies.review
    if review is None:
        return FurtherAnalysis(None)
    measure, stored = reviews_measure(studies), review.stored
    again = recomputed(studies, review.settings) if stored else None
    is_same = stored and agrees(again, stored, measure)
    values: dict[str, Any] = {
        "settings": asdict(review.settings),
        "better": review.better,
        "stored": stored and asdict(stored),
        "recomputed": again and dict(zip(("estimate", "lower", "upper"), again, strict=True)),
        "agrees": is_same,
        "subgroups": [{"subgroup": name, **asdict(x)} for name, x in review.subtotals.items()],
    }
    ours = {name: subtotals.get(f"{found.measure.parameter}[{name}]") for name in review.subtotals}
    rows = [("Overall", found.overall, stored)] + [
        (name, own, review.subtotals[name]) for name, own in ours.items() if own
    ]
    cells = [(name, own.text(found.level), stored_text(x, measure)) for name, own, x in rows if x]
    columns = (
        "",
        f"{found.measure.label}\n({format_level(found.level)} credible interval)",
        f"The review's{'' if measure.key == found.measure.key else ' ' + measure.name}\n"
        f"({format_level(review.settings.level or 0.95)} confidence interval)",
    )
    sentences = [_how(review.settings)]
    if stored and is_same:
        sentences.append("That method gives the same result again from the data as read here.")
    elif again:
        text = stored_text(StoredResult(again[0], again[1], again[2], None, None, None), measure)
        if any(note.code == "where" for note in studies.notes):
            sentences.append("Its results are for all its studies, and not just those selected.")
        sentences.append(f"From the data as read here, that method gives {text} instead.")
    footnote = " ".join(filter(None, [*sentences, _direction(review)]))
    content = [Table(columns, cells, footnote=footnote)] if cells else []
    return FurtherAnalysis(
        Section(title=TITLE, content=content, values={"review": values}, asked=False)
    )


def _how(settings: ReviewSettings) -> str:
    parts = [_METHODS.get((settings.method or "").upper()), _MODELS.get(settings.model or "")]
    if settings.model == "random":
        parts.append("τ by REML" * (settings.tau_estimator == "REML"))
        parts.append("Hartung-Knapp interval" * (settings.interval_method == "HKSJ"))
    return f"The review's method: {', '.join(filter(None, parts))}." if any(parts) else ""


def _direction(review: AsReviewed) -> str:
    labels = review.settings.left_label, review.settings.right_label
    if not review.better:
        return ""
    ends = " to ".join(quoted(label or "") for label in labels)
    return f"Its plot runs from {ends}, so it takes {review.better} as better."
