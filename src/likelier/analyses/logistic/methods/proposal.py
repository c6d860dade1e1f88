"""A multivariate t that resembles the posterior, to draw from."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, softmax

from likelier.analyses.logistic.model.mode import covariance_root, log_volume
from likelier.analyses.logistic.model.posterior import Posterior
from likelier.core.arrays import Floats

SMOOTHING_STEPS = 6


@dataclass(frozen=True)
class Proposal:
    centre: Floats
    root: Floats
    df: float

    @classmethod
    def fitted_to(cls, posterior: Posterior) -> "Proposal":
        """Laplace's normal, moved by Newton steps on the log posterior averaged over that normal.

        The first step corrects the mode for skew; the fixed point is the closest normal in the
        sense of variational Bayes (Opper and Archambeau 2009).
        """
        if len(posterior.modes) > 1:
            return cls._spanning(posterior)
        centre, root = posterior.mode.point, posterior.mode.root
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
        return cls.like_normal(centre, root)

    @classmethod
    def like_normal(cls, centre: Floats, root: Floats) -> "Proposal":
        """With tails as heavy as about 5% of the draws will pay for, in any dimension."""
        return cls(centre, root, 10.0 + 3 * len(centre))

    @classmethod
    def _spanning(cls, posterior: Posterior) -> "Proposal":
        """Wide enough for every peak, with more than its share for a minor one."""
        shares = softmax([mode.log_evidence / 2 for mode in posterior.modes])
        points = np.array([mode.point for mode in posterior.modes])
        gaps = points - shares @ points
        within = np.array([mode.root @ mode.root.T for mode in posterior.modes])
        covariance = np.tensordot(shares, within, 1) + (gaps.T * shares) @ gaps
        return cls(shares @ points, np.linalg.cholesky(covariance), 4.0)

    def refitted(self, draws: Floats, weights: Floats) -> "Proposal":
        """With the moments of weighted draws, as far as they can tell them, and heavier tails."""
        size, effective = len(self.centre), 1 / (weights @ weights)
        gaps = draws - weights @ draws
        trust = effective / (effective + size**2)
        covariance = trust * (gaps.T * weights) @ gaps + (1 - trust) * self.root @ self.root.T
        centre = self.centre + effective / (effective + size) * (weights @ draws - self.centre)
        return Proposal(
            centre, np.linalg.cholesky(covariance).astype(float), min(self.df, 3.0 + size)
        )

    def draw(self, rng: np.random.Generator, count: int) -> tuple[Floats, Floats]:
        """Draws, and the log density of each."""
        size, df = len(self.centre), self.df
        white = rng.standard_normal((size, count)) * np.sqrt(df / rng.chisquare(df, count))
        constant = gammaln((df + size) / 2) - gammaln(df / 2) - size / 2 * np.log(df * np.pi)
        kernel = (df + size) / 2 * np.log1p(np.square(white).sum(axis=0) / df)
        return (self.root @ white).T + self.centre, constant - log_volume(self.root) - kernel
