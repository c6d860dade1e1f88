"""From posteriors, priors and draws to the curves and charts that show them."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from likelier.core.arrays import Floats
from likelier.core.marginals import Marginal
from likelier.core.priors import Prior
from likelier.results.charts import Chains, Density, Numbers

KNOTS = ndtr(np.linspace(-3.9, 3.9, 13))  # probabilities whose quantiles space the points
POINTS_PER_KNOT = 20
EXTREME = 1e300


def density_of(
    marginal: Marginal, label: str = "", *, log: bool = False, group: str | None = None
) -> Density:
    """A posterior's curve, with its points closest where the mass is; `log` is for a log axis."""
    x = _between(marginal.quantile(KNOTS), log)
    return Density(x, marginal.pdf(x), label, group=group)


def prior_over(
    prior: Prior | Marginal,
    like: Density,
    label: str = "Prior",
    *,
    log: bool = False,
    group: str | None = None,
) -> Density:
    """A prior's curve across its own range and well beyond that of the posterior `like`.

    With `log`, a Prior is one on the logarithm, such as a normal prior under an odds ratio.
    """
    ends = np.asarray(like.x, dtype=float)[[0, -1]]
    low, high = np.log(ends) if log else ends
    knots = np.linspace(low - 2.5 * (high - low), high + 2.5 * (high - low), 13)
    if isinstance(prior, Marginal):
        with np.errstate(over="ignore"):
            knots = np.concatenate([np.exp(knots) if log else knots, prior.quantile(KNOTS)])
        x = _between(np.unique(np.clip(knots, *prior.support)), log)
        return Density(x, prior.pdf(x), label, prior=True, group=group)
    knots = np.concatenate([knots, prior.quantile(KNOTS) if prior.proper else []])
    at = _between(np.unique(np.clip(knots, *prior.support)), log=False)
    at = at[np.abs(at) < np.log(EXTREME)] if log else at
    x, height = np.exp(at) if log else at, np.exp(prior.logpdf(at))
    return Density(x, height / x if log else height, label, prior=True, group=group)


def chain_charts(
    parameters: Sequence[str],
    draws: Sequence[Floats] | Floats,
    start: int = 1,
    thin: int = 1,
    ess: Numbers | None = None,
) -> list[Chains]:
    """Trace, rank and autocorrelation charts of draws shaped (chain, draw) for each parameter."""
    views = (
        (
            "trace",
            "Trace and density of each parameter",
            "Chains that have mixed overlap in a level band, and their densities agree.",
        ),
        (
            "rank",
            "Ranks of the draws in each chain",
            "The draws of all chains are ranked together and cut into twenty bands. Chains that "
            "have mixed hold equal shares of every band, and so keep near the level line.",
        ),
        (
            "autocorrelation",
            "Autocorrelation in each chain",
            "The sooner a curve falls to zero, the more each draw is worth.",
        ),
    )
    return [
        Chains(
            name=view,
            title=title,
            caption=caption,
            parameters=parameters,
            draws=draws,
            view=view,  # type: ignore[arg-type]
            start=start,
            thin=thin,
            ess=ess,
        )
        for view, title, caption in views
        if view != "rank" or any(len(chains) > 1 for chains in draws[:1])  # it compares chains
    ]


def _between(knots: Floats, log: bool) -> Floats:
    """Evenly spaced points from each knot to the next."""
    knots = np.log(np.clip(knots, 1 / EXTREME, EXTREME)) if log else knots[np.isfinite(knots)]
    steps = np.linspace(0, len(knots) - 1, POINTS_PER_KNOT * (len(knots) - 1) + 1)
    points = np.interp(steps, np.arange(len(knots)), knots)
    return np.exp(points) if log else points
