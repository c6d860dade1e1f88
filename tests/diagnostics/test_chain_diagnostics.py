import warnings

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import genpareto, rankdata

from likelier.core.diagnostics import chain_diagnostics, ess_mean, mean_ranks
from likelier.inference.pareto import pareto_k, psis


@pytest.fixture(scope="module")
def arviz():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        return pytest.importorskip("arviz")


def autoregressive(rng, correlation, shape):
    return lfilter([1], [1, -correlation], rng.normal(size=shape))


def awkward_chains(chains, n):
    rng = np.random.default_rng([chains, n])
    shape, offsets = (chains, n), np.arange(chains)[:, None]
    return np.array(
        [
            *(autoregressive(rng, r, shape) for r in (-0.9, -0.3, 0, 0.5, 0.8, 0.95, 0.999)),
            rng.standard_cauchy(shape),
            rng.normal(size=shape) + offsets,
            rng.normal(size=shape) * (1 + 3 * offsets),
            rng.poisson(8, shape),
        ]
    )


@pytest.mark.parametrize(("chains", "n"), [(4, 1000), (2, 501), (3, 50), (4, 21)])
def test_diagnostics_equal_arviz(arviz, chains, n):
    draws = awkward_chains(chains, n)
    found = chain_diagnostics(draws)
    for ours, statistic, options in [
        (found.rhat, arviz.rhat, {}),
        (found.ess_bulk, arviz.ess, {"method": "bulk"}),
        (ess_mean(draws), arviz.ess, {"method": "mean"}),
        (found.mcse, arviz.mcse, {"method": "mean"}),
        (found.ess_tail, arviz.ess, {"method": "tail", "prob": (0.05, 0.95)}),
    ]:
        theirs = [statistic(x, **options) for x in draws]
        np.testing.assert_allclose(ours, np.ravel(theirs), rtol=1e-9)


def test_effective_size_of_an_autoregression_is_its_closed_form():
    draws = autoregressive(np.random.default_rng(1), 0.6, (100, 4, 2000))
    sizes = chain_diagnostics(draws).ess_bulk
    assert sizes.mean() == pytest.approx(8000 * 0.4 / 1.6, rel=0.03)


def test_leading_axes_are_kept_and_each_parameter_stands_alone():
    draws = np.random.default_rng(2).normal(size=(3, 40, 2, 800))
    together, alone = chain_diagnostics(draws), chain_diagnostics(draws[2, 37])
    assert together.rhat.shape == (3, 40)
    assert alone.rhat.shape == ()
    assert [x[2, 37] for x in together] == pytest.approx([float(x) for x in alone])


def test_threads_change_nothing():
    draws = autoregressive(np.random.default_rng(6), 0.5, (100, 4, 1000))
    np.testing.assert_array_equal(chain_diagnostics(draws, threads=3), chain_diagnostics(draws))


def test_constants_gaps_and_short_chains_are_undefined():
    draws = np.random.default_rng(3).normal(size=(3, 2, 100))
    draws[0], draws[1, 0, 5] = 0.1, np.nan
    assert np.isnan(chain_diagnostics(draws)).tolist() == [[True, True, False]] * 4
    assert np.isnan(chain_diagnostics(draws[..., :3])).all()
    assert np.isnan(chain_diagnostics(draws[..., :0])).all()


def test_chains_stuck_apart_and_one_drifting_chain_are_caught():
    assert chain_diagnostics(np.repeat([[0.0], [1.0]], 100, axis=1)).rhat > 100
    assert chain_diagnostics(np.linspace(0, 1, 200)[None]).rhat > 1.5


@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
def test_the_unit_of_measurement_changes_nothing(unit):
    draws = awkward_chains(4, 200)
    plain, scaled = chain_diagnostics(draws), chain_diagnostics(draws * unit)
    np.testing.assert_allclose(scaled[:3], plain[:3])
    np.testing.assert_allclose(scaled.mcse / unit, plain.mcse)


def test_ties_share_their_mean_rank():
    values = np.random.default_rng(4).poisson(3, (5, 60)).astype(float)
    np.testing.assert_array_equal(mean_ranks(values) + 1, rankdata(values, axis=1))


@pytest.mark.parametrize("n", [100, 4000])
def test_smoothing_equals_arviz(arviz, n):
    if not hasattr(arviz, "psislw"):
        pytest.skip("this ArviZ has no psislw")
    logs = np.random.default_rng(n).normal(size=(20, n)) * np.linspace(0.1, 5, 20)[:, None]
    expected, shapes = arviz.psislw(logs)
    smoothed, found = psis(logs)
    np.testing.assert_allclose(found, shapes, atol=1e-9)
    np.testing.assert_allclose(smoothed, expected, atol=1e-9)


@pytest.mark.parametrize("shape", [0.2, 0.5, 0.9])
def test_the_shape_of_a_pareto_tail_is_recovered(shape):
    weights = genpareto(shape).rvs((100, 10_000), random_state=np.random.default_rng(5))
    found = pareto_k(np.log(weights))
    shrunken = (300 * shape + 5) / 310
    assert abs(found.mean() - shrunken) < 4 * found.std() / 10


def test_equal_weights_pass_and_one_dominant_weight_fails():
    smoothed, shape = psis(np.zeros(1000))
    assert shape < 0
    np.testing.assert_allclose(np.exp(smoothed), 1e-3)
    assert pareto_k(np.r_[0, np.full(999, -np.inf)]) == np.inf
    assert pareto_k(np.r_[0, np.full(999, -20.0)]) == np.inf
    assert pareto_k(np.full(1000, np.nan)) == np.inf
