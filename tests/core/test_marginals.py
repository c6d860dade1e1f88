"""Each kind of marginal answers as the distribution that it stands for."""

import math

import mpmath as mp
import numpy as np
import pytest
from scipy import special, stats

import likelier as lk
from likelier.core.joint import lattice
from likelier.core.marginals import (
    DrawsMarginal,
    GridMarginal,
    LogitBeta,
    Mixture,
    NormalMarginal,
    NormalMixtureMarginal,
    PointsMarginal,
)
from likelier.core.transforms import EXP, EXPIT

LOG_GAMMA = stats.loggamma(4)
NODES = 3 * np.sinh(np.linspace(-1.5, 1, 70))

CASES = {
    "normal": (NormalMarginal(1, 2), stats.norm(1, 2), 1e-12),
    "lognormal": (NormalMarginal(0, 0.4).transform(EXP), stats.lognorm(0.4), 1e-12),
    "beta": (LogitBeta(3, 8).transform(EXPIT), stats.beta(3, 8), 1e-9),
    "grid": (GridMarginal(NODES, LOG_GAMMA.logpdf(NODES) + 7), LOG_GAMMA, 1e-6),
    "mixture": (
        Mixture(np.log([3, 2]), [LogitBeta(4, 2), LogitBeta(3, 3)]).transform(EXPIT),
        stats.beta(3, 2),
        1e-9,
    ),
    "normals": (
        NormalMixtureMarginal(np.array([1, 3]), np.ones(2), np.full(2, 2)),
        stats.norm(1, 2),
        1e-9,
    ),
    "points": (PointsMarginal(special.ndtri(lattice()[0]) + 1), stats.norm(1), 2e-2),
}


@pytest.mark.parametrize("kind", CASES)
def test_every_question(kind):
    marginal, reference, tolerance = CASES[kind]
    x = reference.ppf([0.02, 0.4, 0.9])
    pairs = [
        (marginal.interval(0.9), reference.interval(0.9)),
        ((marginal.mean, marginal.sd), (reference.mean(), reference.std())),
        (marginal.quantile([0.02, 0.4, 0.9]), x),
        (marginal.pdf(x), reference.pdf(x)),
        (marginal.cdf(x), reference.cdf(x)),
        (marginal.prob_above(x), reference.sf(x)),
        (marginal.prob_between(x[0], x[2]), 0.88),
    ]
    for found, expected in pairs:
        assert found == pytest.approx(expected, rel=tolerance)


def test_outside_the_support():
    risk = LogitBeta(1, 3).transform(EXPIT)
    assert risk.cdf([-1, 0, 1, 2]).tolist() == [0, 0, 1, 1]
    assert risk.pdf([-1, 0, 2]) == pytest.approx([0, 3, 0])
    assert risk.quantile([0, 1]).tolist() == [0, 1]
    with pytest.raises(lk.OptionError, match="between 0 and 1"):
        risk.quantile(97.5)


@pytest.mark.parametrize(
    ("a", "b", "log_odds"), [(1001, 1, -3), (300, 700, -6), (0.001, 10, -3000), (4, 1e9, -30)]
)
def test_beta_tails_far_below_the_smallest_double(a, b, log_odds):
    with mp.workdps(40):
        exact = mp.log(mp.betainc(a, b, 0, 1 / (1 + mp.exp(-log_odds)), regularized=True))
    assert LogitBeta(a, b).log_prob_below(log_odds) == pytest.approx(float(exact), abs=1e-9)
    assert LogitBeta(b, a).log_prob_above(-log_odds) == pytest.approx(float(exact), abs=1e-9)


def test_a_grid_gives_its_normalising_constant():
    assert CASES["grid"][0].log_mass == pytest.approx(7, abs=1e-7)


@pytest.mark.parametrize(("rate", "finite"), [(1, [0, 0]), (1.5, [1, 0]), (3, [1, 1])])
def test_stated_tails_decide_which_moments_exist(rate, finite):
    draws = DrawsMarginal(np.linspace(-1, 1, 99), tail_rates=(math.inf, rate)).transform(EXP)
    assert np.isfinite([draws.mean, draws.sd]).tolist() == finite


def test_discrete_draws_keep_the_mass_at_a_value_out_of_both_tails():
    counts = DrawsMarginal([[0, 1, 1, 2]])
    assert (counts.prob_below(1), counts.prob_above(1)) == pytest.approx((0.25, 0.25))
    assert (counts.cdf(1), counts.prob_between(1, 2)) == pytest.approx((0.75, 0.75))


def test_importance_draws_report_the_error_that_they_really_have():
    draws = 1.5 * np.random.default_rng(1).standard_normal((400, 500))
    fits = [DrawsMarginal(x, stats.norm.pdf(x) / stats.norm.pdf(x, 0, 1.5)) for x in draws]
    claimed = np.mean([fit.diagnostics["mcse"] for fit in fits])
    # The sd of 400 means is itself known to 1 / sqrt(800).
    assert np.std([fit.mean for fit in fits]) == pytest.approx(claimed, rel=4 / math.sqrt(800))
    assert fits[0].diagnostics["rhat"] is None


@pytest.mark.parametrize("shape", [1e-3, 0.5, 1, 29.5, 1e9])
def test_the_sd_of_a_betas_log_odds(shape):
    exact = mp.sqrt(mp.polygamma(1, shape) + mp.polygamma(1, 1e12))
    assert LogitBeta(shape, 1e12).sd == pytest.approx(float(exact), rel=1e-14)
