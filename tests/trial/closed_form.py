"""The two risks of a baseline and an effect, written apart from likelier's own formula."""

import numpy as np
from scipy.special import expit


def risks(measure, m, effect):
    if measure == "or":
        return expit(m + effect / 2), expit(m - effect / 2)
    g = np.expm1(np.abs(effect))
    lower = np.log(2) - np.log(g + np.sqrt(g * g + 4 * (g + 1) * np.exp(-2 * m)))
    treated = np.where(effect < 0, lower, 2 * m - lower)
    return expit(treated), expit(2 * m - treated)


def assert_mean(marginal, expected):
    assert abs(marginal.mean - expected) < 4 * marginal.diagnostics["mcse"]
