"""Arithmetic on logarithms. SciPy's logsumexp costs more than a whole small integral."""

import math

import numpy as np

from likelier.core.arrays import Floats

HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)
LOG_TEN = math.log(10)
_LOWEST = np.finfo(float).min


def log_sum_exp(terms: Floats, axis: int = -1) -> Floats:
    peak = np.maximum(terms.max(axis=axis, keepdims=True), _LOWEST)
    scaled = terms - peak
    with np.errstate(divide="ignore"):
        return np.log(np.exp(scaled, out=scaled).sum(axis=axis)) + peak.squeeze(axis)


def softmax(logs: Floats, axis: int | None = None) -> Floats:
    """Shares that add up to 1, from logarithms of numbers in proportion to them."""
    shares = np.exp(logs - np.max(logs, axis=axis, keepdims=True))
    return shares / shares.sum(axis=axis, keepdims=True)


def log_complement(log_p: Floats) -> Floats:
    """log(1 - p), accurate for p near 0 and near 1."""
    log_p = np.minimum(log_p, 0.0)
    with np.errstate(divide="ignore"):
        return np.where(log_p < -1, np.log1p(-np.exp(log_p)), np.log(-np.expm1(log_p)))


def log_normal_density(z: Floats) -> Floats:
    return -0.5 * z * z - HALF_LOG_TWO_PI
