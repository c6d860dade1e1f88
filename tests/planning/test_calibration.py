"""The calibration script passes a right posterior, and fails one that is made wrong."""

from pathlib import Path

import numpy as np
import pytest

from likelier.analyses.workers import Workers
from likelier.core.marginals import PointsMarginal


@pytest.fixture
def calibration(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "validation")
    import calibration

    monkeypatch.setitem(calibration.CASES, "exact", exact_draws)
    return calibration


def exact_draws(rng):
    """A normal mean seen once with unit error, and whether it is positive, which has ties."""
    mean = rng.normal()
    draws = rng.normal(rng.normal(mean) / 2, np.sqrt(0.5), 200)
    posterior = {"mean": PointsMarginal(draws), "positive": PointsMarginal(draws > 0)}
    return {"mean": mean, "positive": float(mean > 0)}, posterior, ["exact"]


def test_exact_draws_pass(calibration):
    assert calibration.calibrate("exact", 1000, Workers()).passed


@pytest.mark.parametrize("bias", ["shift", "narrow"])
def test_biased_draws_fail(calibration, monkeypatch, bias):
    def mean_alone(rng):
        truth, posterior, methods = exact_draws(rng)
        return {"mean": truth["mean"]}, posterior, methods

    monkeypatch.setitem(calibration.CASES, "exact", mean_alone)
    assert not calibration.calibrate("exact", 1000, Workers(), bias).passed
