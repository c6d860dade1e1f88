"""The posterior of a regression's coefficients, and importance draws from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.logs import softmax
from likelier.core.priors import Flat, Normal, Prior, StudentT
from likelier.core.spelling import mention
from likelier.inference.importance import StudentProposal, WeightedDraws, sample_until_accurate
from likelier.inference.likelihood import Likelihood, blocks, logit_sd
from likelier.inference.newton import (
    Expansion,
    LaplaceApproximation,
    covariance_root,
    laplace_approximation,
)

# In rows. Below this, weighting every draw exactly takes a few hundredths of a second.
MIN_SURROGATE_WORK = 2_000
# Draws that are weighted exactly at first: 20% of a trial run, and enough for a Pareto k.
FIRST_CHECKS = 192
# The share of the total weight that may be negative, and is then taken as 0.
NEGLIGIBLE = 1e-4
# They need not converge, as the weights correct whatever error is left.
SMOOTHING_STEPS = 6
NO_MODE = (
    "The search for the most likely coefficients did not settle. Look for extreme values "
    f"in the predictors or the offset, or give {mention('prior_slope')} a narrower prior."
)


@dataclass(frozen=True)
class CoefficientPriors:
    """Student's t for each coefficient; normal where `df` is infinite, flat where `scale` is."""

    centre: Floats
    scale: Floats
    df: Floats

    @property
    def flat(self) -> Bools:
        return np.isinf(self.scale)

    @property
    def student(self) -> Bools:
        return np.isfinite(self.df)

    @property
    def each(self) -> list[Prior]:
        def one(centre: float, scale: float, df: float) -> Prior:
            if np.isinf(scale):
                return Flat()
            return Normal(centre, scale) if np.isinf(df) else StudentT(df, centre, scale)

        return list(map(one, self.centre.tolist(), self.scale.tolist(), self.df.tolist()))

    def of_columns(self, columns: Ints) -> "CoefficientPriors":
        return CoefficientPriors(self.centre[columns], self.scale[columns], self.df[columns])

    def logpdf(self, draws: Floats) -> Floats:
        """Summed over the last axis; a flat prior counts as density 1."""
        squares, student = np.square((draws - self.centre) / self.scale), self.student
        df = self.df[student]
        squares[..., student] = (df + 1) * np.log1p(squares[..., student] / df)
        return self._constant - squares.sum(axis=-1) / 2

    @cached_property
    def _constant(self) -> float:
        df, proper = self.df[self.student], ~self.flat
        students = gammaln((df + 1) / 2) - gammaln(df / 2) - np.log(df / 2) / 2
        return float(students.sum() - np.log(np.sqrt(2 * np.pi) * self.scale[proper]).sum())

    def add_to(self, likelihood: Expansion, point: Floats) -> Expansion:
        gap = point - self.centre
        excess = np.square(gap / self.scale) / self.df
        pull = (1 + 1 / self.df) / (1 + excess) / self.scale**2
        information = likelihood.information + np.diag(pull * (1 - excess) / (1 + excess))
        if (excess > 1).any() and np.linalg.eigvalsh(information)[0] <= 0:
            # A t's tail curves upwards; the parabola that lies under it still leads uphill.
            information = likelihood.information + np.diag(pull)
        value = likelihood.value + float(self.logpdf(point))
        return Expansion(value, likelihood.gradient - pull * gap, information)


@dataclass(frozen=True)
class CoefficientPosterior:
    likelihood: Likelihood
    priors: CoefficientPriors

    def expand(self, point: Floats) -> Expansion:
        return self.priors.add_to(self.likelihood.expand(point), point)

    @cached_property
    def peaks(self) -> list[LaplaceApproximation]:
        """Laplace's approximation at each peak, the one with most mass first.

        Only a t prior can make two, by disagreeing with the data: one is then found from the
        prior's centre, and the other from where the data alone would lead.
        """
        priors = self.priors
        if not priors.student.any():
            return [self._peak_from(np.zeros(len(priors.centre)))]
        wide = np.where(priors.student, np.maximum(priors.scale, 10), priors.scale)
        relaxed = CoefficientPriors(priors.centre, wide, np.full(len(wide), np.inf))
        starts = (priors.centre, CoefficientPosterior(self.likelihood, relaxed).laplace.mode)
        peaks = [self._peak_from(start) for start in starts]
        first, second = sorted(peaks, key=lambda peak: -peak.log_evidence)
        apart = np.abs((first.mode - second.mode) / first.sd).max() > 0.01
        return [first, second] if apart else [first]

    @property
    def laplace(self) -> LaplaceApproximation:
        return self.peaks[0]

    def _peak_from(self, start: Floats) -> LaplaceApproximation:
        return laplace_approximation(self.expand, start, failure=NO_MODE)


def variational_proposal(posterior: CoefficientPosterior) -> StudentProposal:
    """Laplace's normal, moved by Newton steps on the log posterior averaged over that normal.

    The first step corrects the mode for skew; the fixed point is the closest normal in the
    sense of variational Bayes (Opper and Archambeau 2009).
    """
    if len(posterior.peaks) > 1:
        return _spanning_proposal(posterior)
    centre, root = posterior.laplace.mode, posterior.laplace.root
    size = len(centre)
    for _ in range(SMOOTHING_STEPS):
        mean = posterior.priors.add_to(posterior.likelihood.smoothed(centre, root), centre)
        try:
            root = covariance_root(mean.information)
        except np.linalg.LinAlgError:
            break
        step = mean.gradient @ root
        length = float(np.linalg.norm(step))
        centre = centre + root @ step / max(1.0, length / np.sqrt(size))
        if length < 0.1:
            break
    return StudentProposal.like_normal(centre, root)


def _spanning_proposal(posterior: CoefficientPosterior) -> StudentProposal:
    """Wide enough for every peak, with more than its share for a minor one."""
    shares = softmax(np.array([peak.log_evidence / 2 for peak in posterior.peaks]))
    points = np.array([peak.mode for peak in posterior.peaks])
    gaps = points - shares @ points
    within = np.array([peak.root @ peak.root.T for peak in posterior.peaks])
    covariance = np.tensordot(shares, within, 1) + (gaps.T * shares) @ gaps
    return StudentProposal(shares @ points, np.linalg.cholesky(covariance), 4.0)


@dataclass(frozen=True)
class QuadraticSurrogate:
    """A parabola for most rows, and the exact likelihood of the few whose logits are uncertain.

    With many rows the log likelihood is nearly a parabola, and serves as a control variate. Every
    draw is weighted by it, and a random share of the draws by the exact likelihood too. Their
    corrections are scaled up to stand for the rest, so the weights stay unbiased. The share grows
    until no weight is negative: the worse the parabola, the nearer this comes to ordinary
    importance sampling. So large data take a few hundred passes rather than ten thousand.
    """

    exact: Likelihood
    influential: Likelihood
    centre: Floats
    parabola: Expansion

    @classmethod
    def of(cls, likelihood: Likelihood, proposal: StudentProposal) -> "QuadraticSurrogate":
        centre, root, count = proposal.centre, proposal.root, len(likelihood.x)
        spread = np.concatenate([logit_sd(likelihood.x[rows], root) for rows in blocks(count)])
        typical, extreme = np.quantile(spread, [0.5, 0.95])
        influential = likelihood.of_rows(np.flatnonzero(spread > max(3 * typical, extreme)))
        whole, part = likelihood.smoothed(centre, root), influential.smoothed(centre, root)
        rest = Expansion(0.0, whole.gradient - part.gradient, whole.information - part.information)
        return cls(likelihood, influential, centre, rest)

    def at(self, draws: Floats) -> Floats:
        """The stand-in, up to a constant."""
        steps = draws - self.centre
        slopes = self.parabola.gradient - steps @ self.parabola.information / 2
        return np.vecdot(steps, slopes) + self.influential.at(draws, self.centre)

    def weigh(self, draws: Floats, log_ratio: Floats) -> tuple[Floats, Floats]:
        """Log weights of all draws, and the exact ones of those checked.

        `log_ratio` is the log of the prior over the proposal.
        """
        rough = self.at(draws) + log_ratio
        guess = np.exp(rough - rough.max())
        exact, count = np.zeros(0), FIRST_CHECKS
        while True:
            fresh = slice(len(exact), count)
            exact = np.r_[exact, self.exact.at(draws[fresh], self.centre) + log_ratio[fresh]]
            if count >= len(draws):
                return exact, exact
            checked = np.exp(exact - exact.max())
            weights = guess * checked.sum() / max(guess[:count].sum(), 1e-200)
            weights[:count] += (checked - weights[:count]) * len(draws) / count
            if -weights[weights < 0].sum() < NEGLIGIBLE * weights.sum():
                return np.log(np.maximum(weights, 1e-300)) + exact.max(), exact
            count += count // 2


def importance_sample(
    posterior: CoefficientPosterior, rng: np.random.Generator, count: int | None = None
) -> WeightedDraws:
    """Of a regression with no group effects."""
    proposal, likelihood = variational_proposal(posterior), posterior.likelihood
    large = likelihood.work >= MIN_SURROGATE_WORK
    surrogate = QuadraticSurrogate.of(likelihood, proposal) if large else None

    def weigh(draws: Floats, log_proposal: Floats) -> WeightedDraws:
        log_ratio = posterior.priors.logpdf(draws) - log_proposal
        if surrogate:
            return WeightedDraws(draws, *surrogate.weigh(draws, log_ratio))
        return WeightedDraws.exact(draws, likelihood.at(draws, proposal.centre) + log_ratio)

    return sample_until_accurate(proposal, weigh, rng, count, len(proposal.centre))
