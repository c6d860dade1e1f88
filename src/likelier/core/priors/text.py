"""Priors written as text: `normal(0, 2.5)`, `0.8*beta(9, 31) + 0.2*beta(1, 1)`, and so on."""

import difflib
import inspect
import math
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from scipy import special

from likelier.core.errors import PriorError
from likelier.core.priors.base import Flat, Point, Prior, Truncated
from likelier.core.priors.families import (
    Exponential,
    Gamma,
    HalfNormal,
    InvGamma,
    Logistic,
    LogNormal,
    Normal,
    StudentT,
    Uniform,
)
from likelier.core.priors.mixture import NormalMixture
from likelier.core.priors.risk import Beta, BetaMixture, OnLogRiskRatio, OnRiskDifference

LONGEST_TEXT = 2000

FAMILIES: dict[str, Callable[..., Prior]] = {
    "beta": Beta,
    "cauchy": lambda location, scale: StudentT(1, location, scale),
    "exponential": Exponential,
    "gamma": Gamma,
    "halfcauchy": lambda scale: Truncated(StudentT(1, 0, scale), low=0),
    "halfnormal": HalfNormal,
    "halft": lambda df, scale: Truncated(StudentT(df, 0, scale), low=0),
    "invgamma": InvGamma,
    "logistic": Logistic,
    "lognormal": LogNormal,
    "normal": Normal,
    "point": Point,
    "t": StudentT,
    "uniform": Uniform,
}

_MIXTURES: dict[type, Callable[..., Prior]] = {Beta: BetaMixture, Normal: NormalMixture}

_NUMBER = r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|inf)"
_CALL = re.compile(r"([a-z][a-z_ -]*)\(([^()]*)\)")
_WEIGHTED = re.compile(rf"({_NUMBER}) ?\*? ?(.+)")
_TRUNCATED = re.compile(rf"([^\[]+)\[ ?({_NUMBER}) ?, ?({_NUMBER}) ?\]")
_INTERVAL = re.compile(rf"({_NUMBER}) ?% between ({_NUMBER}) and ({_NUMBER})")
_SCALED = re.compile(r"(or|rr|rd) ?: ?(.+)")


@lru_cache
def parse_prior(text: str, *, ratio: bool = True) -> Prior:
    """Read a prior. With `ratio`, "95% between 0.5 and 2" is about a ratio, and gives its log."""
    if len(text) > LONGEST_TEXT:
        raise PriorError(f"a prior can be at most {LONGEST_TEXT} characters long")
    key, text = split_measure(text)
    return _unscaled(text, ratio) if key is None else marked(_unscaled(text, key != "rd"), key)


def parse_risk_prior(text: str) -> Prior:
    """The same, but "95% between 0.1 and 0.3" is about a risk, and gives the beta that says so."""
    if not (interval := _risk_interval(text)):
        return parse_prior(text)
    percent, low, high = interval
    from scipy.optimize import brentq  # slow to import

    tail = 0.5 - percent / 200

    def excess(log_a: float) -> float:
        a = math.exp(log_a)
        return special.betaincc(a, special.btdtrib(a, tail, low), high) - tail

    a = math.exp(brentq(excess, -5, 30))
    return Beta(*(float(f"{shape:.8g}") for shape in (a, special.btdtrib(a, tail, low))))


def parse_intercept_prior(text: str) -> Prior:
    """The same, but the interval gives the normal on the log odds that says so."""
    if not (interval := _risk_interval(text)):
        return parse_prior(text)
    percent, low, high = interval
    return _covering(percent, low / (1 - low), high / (1 - high), ratio=True)


def _risk_interval(text: str) -> tuple[float, float, float] | None:
    if not (interval := _INTERVAL.fullmatch(" ".join(text.lower().split()))):
        return None
    percent, low, high = map(float, interval.groups())
    if not (1 <= percent <= 99.9999 and 1e-6 <= low < high - 1e-6 and high <= 1 - 1e-6):
        raise PriorError("give a percentage and two risks, lower first: '95% between 0.1 and 0.3'")
    return percent, low, high


def stated_limits(text: str) -> list[float]:
    """The two limits of a prior that is written as an interval; none of any other."""
    interval = _INTERVAL.fullmatch(split_measure(text)[1])
    return [float(interval[2]), float(interval[3])] if interval else []


def marked(prior: Prior, key: str) -> Prior:
    """The prior as one on the measure with this key, so that its text selects that measure."""
    mark = {"rr": OnLogRiskRatio, "rd": OnRiskDifference}.get(key)
    return mark(prior) if mark else prior


def split_measure(text: str) -> tuple[str | None, str]:
    """The key of the measure before the colon, if there is one, and the rest, tidied."""
    text = " ".join(text.lower().replace("−", "-").split())
    scaled = _SCALED.fullmatch(text)
    return (scaled[1], scaled[2]) if scaled else (None, text)


def _unscaled(text: str, ratio: bool) -> Prior:
    if interval := _INTERVAL.fullmatch(text):
        percent, low, high = map(float, interval.groups())
        return _covering(percent, low, high, ratio)
    if truncated := _TRUNCATED.fullmatch(text):
        return Truncated(_sum(truncated[1].strip()), float(truncated[2]), float(truncated[3]))
    return _sum(text)


def _sum(text: str) -> Prior:
    terms = re.split(r"(?<=\)) ?\+ ?", text)
    return _mixture(terms) if len(terms) > 1 or _WEIGHTED.fullmatch(text) else _family(text)


def _covering(percent: float, low: float, high: float, ratio: bool) -> Normal:
    """The normal that leaves equal tails outside the interval."""
    if not (1 <= percent <= 99.9999 and (0 if ratio else -math.inf) < low < high):
        kind = "two limits above zero" if ratio else "two limits"
        raise PriorError(f"give a percentage and {kind}, lower first: '95% between 0.5 and 2'")
    if ratio:
        low, high = math.log(low), math.log(high)
    middle = round((low + high) / 2, 12) + 0.0
    return Normal(middle, (high - low) / 2 / float(special.ndtri(0.5 + percent / 200)))


def _mixture(terms: list[str]) -> Prior:
    weights, parts = [], list[Any]()
    for term in terms:
        weighted = _WEIGHTED.fullmatch(term)
        parts.append(_family(weighted[2]) if weighted and "(" in term else None)
        if weighted is None or type(parts[-1]) not in _MIXTURES.keys() & {type(parts[0])}:
            raise PriorError(
                f"cannot read {term!r}; write a prior like normal(0, 2.5), or a mixture of "
                "betas or of normals, like 0.8*normal(-0.2, 0.1) + 0.2*normal(0, 1)"
            )
        weights.append(float(weighted[1]))
    return _MIXTURES[type(parts[0])](tuple(weights), tuple(parts))


def _family(text: str) -> Prior:
    if text in ("flat", "flat()"):
        return Flat()
    call = _CALL.fullmatch(text)
    if call is None:
        raise PriorError(f"cannot read {text!r}; write a prior like normal(0, 2.5) or beta(1, 1)")
    name = re.sub("[ _-]", "", call[1])
    name = {"studentt": "t", "n": "normal", "hn": "halfnormal"}.get(name, name)
    if name not in FAMILIES:
        raise PriorError(_unknown(name))
    needed = list(inspect.signature(FAMILIES[name]).parameters)
    given = [argument.strip() for argument in call[2].split(",")]
    if len(given) != len(needed) or not all(re.fullmatch(_NUMBER, value) for value in given):
        raise PriorError(
            f"cannot read {text!r}; write {name}({', '.join(needed)}), "
            "with plain numbers and decimal points"
        )
    return FAMILIES[name](*map(float, given))


def _unknown(name: str) -> str:
    if name == "dnorm":
        return "dnorm takes a precision; write normal(mean, sd), with a standard deviation"
    close = difflib.get_close_matches(name, FAMILIES, n=1)
    hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(FAMILIES)}, flat"
    return f"there is no prior called {name!r}; {hint}"
