"""Newton's method and Laplace's approximation, against modes that are known exactly."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit, logit

from likelier.core.errors import NumericalError
from likelier.inference.likelihood import Binomials
from likelier.inference.newton import Expansion, find_scalar_modes, laplace_approximation


def of_counts(counts):
    """One logit for each count, in a batch of problems of one dimension."""

    def expand(point):
        value, score, information = counts.derivatives(point[:, 0])
        return Expansion(value, score[:, None], information[:, None, None])

    return expand


@pytest.mark.parametrize("batch", [(), (5,), (2, 3)])
def test_a_normal_density_is_its_own_approximation(batch):
    rng = np.random.default_rng(1)
    roots, means = rng.normal(size=(*batch, 3, 6)), rng.normal(size=(*batch, 3))
    precision = roots @ roots.mT

    def expand(point):
        pull = np.matvec(precision, means - point)
        return Expansion(-np.vecdot(pull, means - point) / 2, pull, precision)

    found = laplace_approximation(expand, np.zeros_like(means))
    assert found.mode == pytest.approx(means)
    assert found.root @ found.root.mT == pytest.approx(np.linalg.inv(precision))
    assert found.log_evidence == pytest.approx(-np.linalg.slogdet(precision / (2 * np.pi))[1] / 2)


@pytest.mark.parametrize("reach", [None, lambda step: np.abs(step[:, 0])])
def test_both_kinds_of_damping_get_there_from_starts_where_newton_diverges(reach):
    rng = np.random.default_rng(2)
    n = rng.integers(2, 10_000, 200).astype(float)
    events = rng.integers(1, n).astype(float)
    start = rng.uniform(-25, 25, (200, 1))
    found = laplace_approximation(of_counts(Binomials(events, n)), start, reach=reach)
    assert found.mode[:, 0] == pytest.approx(logit(events / n), abs=1e-8)
    assert found.sd[:, 0] == pytest.approx(np.sqrt(1 / events + 1 / (n - events)), rel=1e-4)


def test_a_density_without_a_mode_raises_the_callers_words():
    def slope(point):
        return Expansion(point.sum(), np.ones(1), np.zeros((1, 1)))

    with pytest.raises(NumericalError, match="no top"):
        laplace_approximation(slope, np.zeros(1), failure="no top")


@dataclass
class WithNormalPrior:
    counts: Binomials
    sd: np.ndarray
    bend = 1.0

    def take(self, index):
        return WithNormalPrior(self.counts.take(index), self.sd[index])

    def derivatives(self, x):
        value, score, information = self.counts.derivatives(x)
        return value - (x / self.sd) ** 2 / 2, score - x / self.sd**2, information + self.sd**-2


def test_scalar_modes_are_found_even_on_the_plateau_of_no_events():
    rng = np.random.default_rng(3)
    n, sd = 10.0 ** rng.integers(0, 6, 300), 10 ** rng.uniform(-2, 2, 300)
    events = np.round(n * rng.choice([0, 0.01, 0.5, 1], 300))
    modes, sds = find_scalar_modes(
        WithNormalPrior(Binomials(events, n), sd), rng.normal(0, 20, 300)
    )
    exact = [
        optimize.brentq(lambda x, y=y, k=k, s=s: y - k * expit(x) - x / s**2, -100, 100)
        for y, k, s in zip(events, n, sd, strict=True)
    ]
    assert (np.abs(modes - exact) < 0.05 * sds).all()


def test_binomial_likelihood_matches_scipy_and_keeps_its_digits_in_the_tails():
    counts, x = Binomials(np.array([0.0, 3, 40]), np.array([5.0, 9, 40])), np.array([-2, 0.3, 4])
    expected = stats.binom.logpmf(counts.events, counts.n, expit(x)) - counts.log_coefficient()
    value, *slopes = counts.derivatives(x)
    assert counts.value(x) == pytest.approx(expected)
    assert value == pytest.approx(expected)
    assert np.array(slopes) == pytest.approx(np.array(counts.slopes(x)))
    far = np.array(counts.derivatives(np.full(3, 100.0)))[:, 2]
    assert far / np.exp(-100) == pytest.approx([-40, 40, 40])
