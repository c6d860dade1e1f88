"""A prior from an option, checked against the kind of parameter that it is for.

`option` is the keyword of the option that gave the prior, such as "prior_effect".
"""

import math
from collections.abc import Callable
from functools import partial

from likelier.core.errors import PriorError
from likelier.core.measures import ODDS_RATIO, RISK_CONTRASTS, EffectMeasure, RiskContrast
from likelier.core.priors.base import Point, Prior, Truncated
from likelier.core.priors.families import LogNormal, Normal, Uniform
from likelier.core.priors.risk import AtControlRisk, Beta, OnLogOdds, OnMeasure, RiskPrior
from likelier.core.priors.text import (
    parse_intercept_prior,
    parse_prior,
    parse_risk_prior,
    split_measure,
    stated_limits,
)
from likelier.core.spelling import mention

DEFAULT_BASELINE = Normal(0, 10)  # on the log odds midway between a study's arms


def risk_prior(value: Prior | str, option: str) -> RiskPrior:
    """A prior for a risk: a beta, or a mixture of betas."""
    prior = _read(value, option, parse_risk_prior)
    if prior == Uniform(0, 1):
        return Beta(1, 1)
    if not isinstance(prior, RiskPrior):
        raise _refusal(option, f"a risk needs a beta prior such as beta(1, 1), not {prior}")
    return prior


def log_odds_prior(value: Prior | str, option: str) -> Prior:
    """A prior for a log odds, which may be stated as a beta or an interval for the risk."""
    prior = _read(value, option, parse_risk_prior)
    return OnLogOdds(prior) if isinstance(prior, RiskPrior) else real_prior(prior, option)


def intercept_prior(value: Prior | str, option: str) -> Prior:
    """The same where no beta can be used. An interval is still about the risk."""
    return real_prior(_read(value, option, parse_intercept_prior), option)


def stated_measure(value: object) -> RiskContrast | None:
    """The measure that a prior says it is on, as "rr:normal(0, 0.1)" does; None if it is silent."""
    if isinstance(value, OnMeasure):
        return value.measure
    return RISK_CONTRASTS.get(split_measure(value)[0] or "") if isinstance(value, str) else None


def prior_on(measure: EffectMeasure, value: Prior | str, option: str) -> Prior:
    """A prior for this measure's linear scale, within its range. One on another is refused."""
    stated = stated_measure(value)
    if stated and stated.key != measure.key:
        raise _refusal(
            option,
            f"{value} is a prior on the {stated.name}, and this model's effect is the "
            f"{measure.name}; state the prior on the {measure.linear_name}",
        )
    prior = _read(value, option, partial(parse_prior, ratio=measure.unit == "ratio"))
    prior = real_prior(prior.prior if isinstance(prior, OnMeasure) else prior, option)
    # One that is centred out of range, or has such limits, was meant in percentage points.
    advice = "outside -1 to 1; give a proportion, so 0.02 for 2 percentage points"
    if prior.proper and not measure.support[0] < prior.quantile(0.5) < measure.support[1]:
        raise _refusal(option, f"{prior} is centred {advice}")
    limits = stated_limits(value) if isinstance(value, str) else []
    if any(abs(limit) > measure.support[1] for limit in limits):
        raise _refusal(option, f"{value} reaches {advice}")
    return confined(prior, measure.support)


def confined(prior: Prior, support: tuple[float, float]) -> Prior:
    """The prior, cut off and renormalised if it reaches beyond these limits."""
    low, high = max(prior.support[0], support[0]), min(prior.support[1], support[1])
    if (low, high) == prior.support:
        return prior
    if isinstance(prior, Point) or low >= high:
        raise PriorError(f"{prior} lies outside {support[0]:g} to {support[1]:g}")
    if not prior.proper and math.isfinite(high - low):
        return Uniform(low, high)
    return Truncated(prior.prior if isinstance(prior, Truncated) else prior, low, high)


def effect_prior(value: Prior | str, option: str, control_risk: float | None = None) -> Prior:
    """A prior for a log odds ratio. At a known control risk it may be stated on another measure."""
    prior = _read(value, option)
    if isinstance(prior, OnMeasure) and control_risk is not None:
        return AtControlRisk(prior, control_risk)
    return prior_on(ODDS_RATIO, prior, option)


def real_prior(value: Prior | str, option: str, *, ratio: bool = True) -> Prior:
    """A prior for a coefficient or a mean. With `ratio`, it is the logarithm of a ratio."""
    prior = _read(value, option, partial(parse_prior, ratio=ratio))
    if isinstance(prior, RiskPrior | OnMeasure):
        raise _refusal(option, f"{prior} does not apply here; use one like normal(0, 2.5)")
    return prior


def spread_prior(value: Prior | str, option: str) -> Prior:
    """A prior for a standard deviation; any part of it below zero is cut off.

    An interval is about the standard deviation itself, and gives the log-normal that says so.
    """
    prior = real_prior(value, option)
    if isinstance(value, str) and stated_limits(value) and isinstance(prior, Normal):
        return LogNormal(prior.mean, prior.sd)
    low, high = prior.support
    if low >= 0:
        return prior
    if high <= 0:
        raise _refusal(option, "a standard deviation cannot be negative; try halfnormal(0.5)")
    return Truncated(prior, low=0)


def _read(value: Prior | str, option: str, parse: Callable[[str], Prior] = parse_prior) -> Prior:
    if isinstance(value, Prior):
        return value
    if not isinstance(value, str):
        raise _refusal(option, f"give a prior or its text, like 'normal(0, 1)', not {value!r}")
    if split_measure(value)[1].startswith("from:"):
        raise _refusal(option, "from:FILE does not apply here; give a prior like normal(0, 1)")
    try:
        return parse(value)
    except PriorError as error:
        raise _refusal(option, error.message) from None


def _refusal(option: str, reason: str) -> PriorError:
    return PriorError(f"{mention(option)}: {reason}")
