"""The probability of a range that few draws reach, from a fit that is tilted towards it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from likelier.analyses.logistic.parameters import RegressionParameters
from likelier.analyses.questions.bayes_factors import Span
from likelier.core.arrays import Floats
from likelier.core.diagnostics import ess_mean
from likelier.core.errors import NumericalError
from likelier.core.logs import log_sum_exp
from likelier.core.marginals.base import Transformed
from likelier.core.priors import Normal, Prior
from likelier.core.spelling import mention
from likelier.core.transforms import EXP

# Of a probability, as a share of it. Beyond this, a tilted fit is worth its time.
MAX_ERROR = 0.05
# An estimate with this error rests on a handful of draws, and may be out by any amount.
USELESS_ERROR = 0.5
# The sd of a tilting prior, in lengths over which the posterior falls by a factor of e; and its
# most, per sd of the column, which is for a likelihood that is flat.
TILTED_LENGTHS, MAX_TILTED_SD = 1.5, 2.5
# How far the data may drag a coefficient off a narrow prior, in its sds, to give their slope: less
# is lost in Monte Carlo error, and more gives the slope somewhere else.
MIN_DRAG, MAX_DRAG = 0.15, 2.0
# The sd of the first such prior, at most; the factor by which it may grow; and the most to try.
MAX_FIRST_PIN, PIN_GROWTH, MAX_PINS = 0.1, 4, 6


@dataclass(frozen=True)
class LogProbability:
    """The log of a probability, and the Monte Carlo error of that log."""

    log: float
    error: float


@dataclass(frozen=True)
class TiltedFits:
    """The probability that a coefficient lies in a range that few of its draws reach, or none.

    A test of a range or a side needs it, however small it is. The model is refitted under a prior
    that tilts the posterior to the range's nearer edge, and those draws are reweighted to the real
    prior. One such fit serves every test prior.
    """

    column: int
    refit: Callable[[Prior], RegressionParameters]
    made: dict[Span, tuple[Normal, RegressionParameters]] = field(default_factory=dict)

    def chance(self, span: Span, prior: Prior, fitted: RegressionParameters) -> LogProbability:
        """Of the span, in the model that was `fitted` under `prior`."""
        direct = self._average(fitted, span, np.zeros_like)
        if direct.error < MAX_ERROR:
            return direct
        if span not in self.made:
            tilting = self._tilting(span, fitted)
            self.made[span] = tilting, self.refit(tilting)
        tilting, tilted = self.made[span]
        found = self._average(tilted, span, lambda x: prior.logpdf(x) - tilting.logpdf(x))
        if min(found.error, direct.error) > USELESS_ERROR:
            raise NumericalError(
                f"too few draws reach one of the hypotheses; raise {mention('draws')}"
            )
        above, below = tilted.estimate.evidence, fitted.estimate.evidence
        assert above is not None
        assert below is not None
        error = math.hypot(found.error, above.error, below.error)
        if direct.error < error:
            return direct
        return LogProbability(min(found.log + above.value - below.value, 0.0), error)

    def _tilting(self, span: Span, fitted: RegressionParameters) -> Normal:
        """A prior that cancels the slope of the log likelihood, just inside the span.

        It is no wider than the span's mass needs. With group effects the log likelihood can curve
        upwards in its tails, and under a wide prior the posterior would slide away from the span.
        """
        (low, high), posterior = span, fitted.marginal(self._draws(fitted))
        edge, widest = min(max(posterior.mean, low), high), min(MAX_TILTED_SD, high - low)
        distance = abs(edge - posterior.mean) / posterior.sd
        slope = self._slope(edge, min(posterior.sd / (1 + distance), MAX_FIRST_PIN), widest)
        fall = min(abs(slope), distance / posterior.sd)
        sd = TILTED_LENGTHS / max(fall, TILTED_LENGTHS / widest)
        inset = min(sd, (high - low) / 2)
        return Normal(min(max(edge, low + inset), high - inset) - slope * sd**2, sd)

    def _slope(self, at: float, pin: float, widest: float) -> float:
        """Of the log likelihood, from how far it drags the coefficient off normal(at, pin)."""
        for _ in range(MAX_PINS):
            pinned = self.refit(Normal(at, pin))
            slope = (pinned.marginal(self._draws(pinned)).mean - at) / pin**2
            if (drag := abs(slope) * pin) > MAX_DRAG:
                pin /= drag
            elif drag < MIN_DRAG and PIN_GROWTH * pin < widest:
                pin *= PIN_GROWTH
            else:
                break
        return slope

    def _average(
        self, fitted: RegressionParameters, span: Span, log_factor: Callable[[Floats], Floats]
    ) -> LogProbability:
        """The posterior mean of a factor that is 0 outside the span."""
        sample, draws = fitted.estimate.sample, self._draws(fitted)
        logs = np.where((span[0] <= draws) & (draws <= span[1]), log_factor(draws), -np.inf)
        if logs.max() == -np.inf:
            return LogProbability(-math.inf, math.inf)
        factors = np.exp(logs - logs.max())
        mean = sample.weights @ factors
        error = float(np.linalg.norm(sample.weights * (factors - mean)) / mean)
        if sample.chains and error:
            error *= math.sqrt(len(sample) / ess_mean(fitted.shaped(factors)))
        return LogProbability(float(logs.max() + np.log(mean)), error)

    def _draws(self, fitted: RegressionParameters) -> Floats:
        return fitted.estimate.sample.coefficients[self.column]


class PreciseOddsRatio(Transformed):
    """An odds ratio per sd, which can give the probability of any range, and notes their errors."""

    def __init__(self, tilts: TiltedFits, prior: Prior, fitted: RegressionParameters) -> None:
        super().__init__(fitted.marginal(fitted.estimate.sample.coefficients[tilts.column]), EXP)
        self.tilts, self.prior, self.fitted, self.resolution = tilts, prior, fitted, 0.0
        self.asked: dict[Span, LogProbability] = {}

    def log_prob_between(self, low: float, high: float) -> float:
        span = (math.log(low) if low > 0 else -math.inf, math.log(high))
        self.asked[span] = self.tilts.chance(span, self.prior, self.fitted)
        return self.asked[span].log

    @property
    def error(self) -> float:
        """Of the log odds of the tails that were asked about against the range between them.

        The two errors add, since a draw that one side gains is lost to the other.
        """
        tails = [chance for span, chance in self.asked.items() if np.isinf(span).any()]
        within = [chance.error for span, chance in self.asked.items() if np.isfinite(span).all()]
        logs = np.array([chance.log for chance in tails])
        shares = np.exp(logs - log_sum_exp(logs))
        return sum(within) + math.hypot(*(shares * [chance.error for chance in tails]))
