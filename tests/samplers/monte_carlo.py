"""Comparisons whose tolerance is the Monte Carlo error of the draws."""

import numpy as np

from likelier.core.diagnostics import ess_mean

# A false alarm in about one comparison in 150,000.
SIGMAS = 4.5


def assert_mean(draws, expected, least_ess=400):
    ess = ess_mean(draws)
    assert ess > least_ess, "a poor sampler would pass on its own wide error"
    assert abs(draws.mean() - expected) < SIGMAS * draws.std() / np.sqrt(ess)


def assert_moments(draws, mean, sd):
    assert_mean(draws, mean)
    assert_mean((draws - mean) ** 2, sd**2)


def on_grid(log_density, grid):
    """The mean and sd of a density known on evenly spaced points, or on whole numbers."""
    logs = log_density(grid)
    weights = np.exp(logs - logs.max())
    mean = np.average(grid, weights=weights)
    return mean, np.sqrt(np.average((grid - mean) ** 2, weights=weights))


def midpoints(low, high, count=20_000):
    return low + (np.arange(count) + 0.5) * (high - low) / count


def sampler_names(model):
    return {sampler.name for sampler in model.samplers}


def is_hamiltonian(model):
    """Whether trajectories, of either length, move all the nodes."""
    return sampler_names(model) in ({"NUTS"}, {"NUTS and HMC"})
