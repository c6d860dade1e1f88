"""A prior from an option, checked against the kind of parameter that it is for."""

from likelier.core.errors import PriorError
from likelier.core.priors.base import Prior, Truncated
from likelier.core.priors.real import Normal, Uniform
from likelier.core.priors.risk import Beta, OnLogRiskRatio, RiskPrior
from likelier.core.priors.text import parse_prior

DEFAULT_BASELINE = Normal(0, 10)  # on the log odds midway between a study's arms


def risk_prior(value: Prior | str, option: str) -> RiskPrior:
    """A prior for a risk: a beta, or a mixture of betas."""
    prior = _read(value, option)
    if prior == Uniform(0, 1):
        return Beta(1, 1)
    if not isinstance(prior, RiskPrior):
        raise PriorError(f"{option}: a risk needs a beta prior such as beta(1, 1), not {prior}")
    return prior


def effect_prior(value: Prior | str, option: str, control_risk: float | None = None) -> Prior:
    """A prior for a log odds ratio; one stated on the log risk ratio is tied at `control_risk`."""
    prior = _read(value, option)
    if isinstance(prior, OnLogRiskRatio) and control_risk is not None:
        return prior.at(control_risk)
    return real_prior(prior, option)


def real_prior(value: Prior | str, option: str, *, ratio: bool = True) -> Prior:
    """A prior for a coefficient or a mean. With `ratio`, it is the logarithm of a ratio."""
    prior = _read(value, option, ratio)
    if isinstance(prior, RiskPrior | OnLogRiskRatio):
        raise PriorError(f"{option}: {prior} does not apply here; use one like normal(0, 2.5)")
    return prior


def spread_prior(value: Prior | str, option: str) -> Prior:
    """A prior for a standard deviation; any part of it below zero is cut off."""
    prior = real_prior(value, option)
    low, high = prior.support
    if low >= 0:
        return prior
    if high <= 0:
        raise PriorError(f"{option}: a standard deviation cannot be negative; try halfnormal(0.5)")
    return Truncated(prior, low=0)


def _read(value: Prior | str, option: str, ratio: bool = True) -> Prior:
    if isinstance(value, Prior):
        return value
    if not isinstance(value, str):
        raise PriorError(f"{option}: give a prior or its text, like 'normal(0, 1)', not {value!r}")
    try:
        return parse_prior(value, ratio=ratio)
    except PriorError as error:
        raise PriorError(f"{option}: {error.message}") from None
