"""The risk predicted for a new study, turned into a prior for that study's control arm.

This is the robust meta-analytic-predictive prior of Schmidli and others (2014), with the effective
sample size of Neuenschwander and others (2020).
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from likelier.analyses.meta.options import ModelOptions
from likelier.analyses.meta.synthesis import Synthesis
from likelier.core.arrays import Floats
from likelier.core.errors import OptionError
from likelier.core.logs import log_sum_exp
from likelier.core.priors import Beta, BetaMixture
from likelier.core.spelling import mention
from likelier.inference.hierarchical import new_study_marginal
from likelier.results.sections import Section

_MOST_BETAS = 4  # more would be too long to type
_ROUGH = 0.02  # a misfit that is worth a word
_CLOSE_ENOUGH = 0.003  # the largest difference in cumulative probability


@dataclass(frozen=True)
class HistoricalPrior:
    """`prior` is for use; `informative` is the same without its vague part.

    Effective sample sizes are in patients. `misfit` is the largest difference in cumulative
    probability between `informative` and the prediction that it stands for.
    """

    prior: BetaMixture
    effective_sample_size: float
    informative: BetaMixture
    informative_sample_size: float
    misfit: float


def historical_prior(found: Synthesis, vague_weight: float) -> HistoricalPrior:
    """Fit the fewest betas that follow the prediction, and mix in a uniform prior.

    The uniform part lets a new trial overrule history when the two conflict.
    """
    if found.measure.has_null or not found.has_spread:
        raise OptionError(
            f"a historical prior comes from single arms, under {mention('model', 'random')}"
        )
    vague_weight = ModelOptions.declared["vague_weight"].read(vague_weight)
    log_odds = new_study_marginal(found.posterior)
    probes = np.linspace(0.005, 0.995, 100)
    risks = special.expit(log_odds.quantile(probes))
    for count in range(1, _MOST_BETAS + 1):
        weights, shapes = _fit_betas(*log_odds.points(), count)
        informative = _rounded(weights, shapes)
        misfit = float(np.abs(informative.cdf(risks) - probes).max())
        if misfit < _CLOSE_ENOUGH:
            break
    weights = np.append((1 - vague_weight) * weights, vague_weight)
    robust = _rounded(weights, np.column_stack([shapes, [1, 1]]))
    sizes = effective_sample_size(robust), effective_sample_size(informative)
    return HistoricalPrior(robust, sizes[0], informative, sizes[1], misfit)


def historical_section(synthesis: Synthesis, vague_weight: float) -> Section:
    found = historical_prior(synthesis, vague_weight)
    worth = f"It is worth about {found.effective_sample_size:,.0f} patients."
    if vague_weight:
        worth += (
            f" Its uniform part ({100 * vague_weight:g}%) lets a new trial overrule these studies; "
            f"without that it would be worth {found.informative_sample_size:,.0f}."
        )
    if found.misfit > _ROUGH:
        worth += f" It follows the prediction only roughly, to a probability of {found.misfit:.2f}."
    return Section(
        title="As a prior for the control arm of a new trial",
        content=[mention("prior_control", found.prior), worth],
        values={"historical_prior": vars(found) | {"vague_weight": vague_weight}},
        methods="The risk predicted for a new study was approximated by a mixture of betas, and "
        f"given a uniform component of weight {vague_weight:g}. Its effective sample size is the "
        "expected local-information ratio on the logit scale.",
        asked=False,
    )


def effective_sample_size(prior: BetaMixture) -> float:
    """The prior's information over one patient's, averaged over the prior, on the logit scale.

    This expected local-information ratio is a + b for beta(a, b), and on average grows by one with
    each patient seen.
    """
    weights = np.array([weight for weight, _ in prior.components])
    shapes = np.array([(beta.a, beta.b) for beta in prior.betas]).T
    scores = np.linspace(-6, 6, 401)
    lost = 0.0
    for weight, beta in prior.components:
        x = beta.log_odds.quantile(special.ndtr(scores))
        shares = special.softmax(_log_terms(_log_risks(x), weights, shapes), axis=1)
        slopes = shapes[0] - np.outer(special.expit(x), shapes.sum(axis=0))
        disagreement = (shares * (slopes - (shares * slopes).sum(1, keepdims=True)) ** 2).sum(1)
        per_patient = special.expit(x) * special.expit(-x)
        lost += weight * special.softmax(-(scores**2) / 2) @ (disagreement / per_patient)
    return float(weights @ shapes.sum(axis=0) - lost)


def _fit_betas(x: Floats, mass: Floats, count: int) -> tuple[Floats, Floats]:
    """The weights and shapes closest, in Kullback-Leibler divergence, to weighted log odds.

    Shapes stay at 1 or more, which keeps the density and the effective sample size finite.
    """
    from scipy.optimize import minimize  # slow to import, and only single arms need it

    logs, risk = _log_risks(x), special.expit(x)
    mean = mass @ risk
    size = mean * (1 - mean) / (mass @ (risk - mean) ** 2) - 1
    sizes = size * 3.0 ** (np.arange(count) - (count - 1) / 2)
    start = np.log(np.maximum(np.outer([mean, 1 - mean], sizes), 1))

    def divergence(free: Floats) -> tuple[float, Floats]:
        weights, shapes = special.softmax(free[:count]), np.exp(free[count:]).reshape(2, count)
        terms = _log_terms(logs, weights, shapes)
        total = log_sum_exp(terms)
        shares = np.exp(terms - total[:, None]) * mass[:, None]
        expected = special.digamma(shapes) - special.digamma(shapes.sum(axis=0))
        by_shape = shapes * (logs.T @ shares - expected * shares.sum(axis=0))
        return float(-mass @ total), -np.concatenate(
            [shares.sum(axis=0) - weights, by_shape.ravel()]
        )

    bounds = [(-3, 3)] * count + [(0, 25)] * (2 * count)
    first = np.concatenate([np.zeros(count), start.ravel()])
    options = {"ftol": 1e-12}
    free = minimize(
        divergence, first, method="L-BFGS-B", jac=True, bounds=bounds, options=options
    ).x
    order = np.argsort(-free[:count])
    return special.softmax(free[:count])[order], np.exp(free[count:]).reshape(2, count)[:, order]


def _log_risks(x: Floats) -> Floats:
    return special.log_expit(np.column_stack([x, -x]))


def _log_terms(log_risks: Floats, weights: Floats, shapes: Floats) -> Floats:
    """Each component's weighted log density of the log odds, shaped (point, component)."""
    return np.log(weights) + log_risks @ shapes - special.betaln(*shapes)


def _rounded(weights: Floats, shapes: Floats) -> BetaMixture:
    """With few enough digits to be typed, so that the printed prior is the very prior."""
    weights = np.round(weights, 3)
    weights[0] = round(1 - weights[1:].sum(), 3)
    kept = weights > 0
    betas = (Beta(*np.round(pair, 2).tolist()) for pair in shapes.T[kept])
    return BetaMixture(tuple(weights[kept]), tuple(betas))
