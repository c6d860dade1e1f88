"""The check of a prior against the data, where the prior predictive distribution is known."""

import math

import pytest

import likelier as lk
from likelier.analyses.questions.prior_conflict import conflicts
from likelier.core.marginals import NormalMarginal


@pytest.mark.parametrize("error", [0.1, 1.0, 3.0])
@pytest.mark.parametrize(("z", "expected"), [(2.5, False), (2.65, True), (-2.65, True)])
def test_one_estimate_in_a_hundred_is_flagged_however_precise(error, z, expected):
    estimate, kept = z * math.hypot(2.5, error), 2.5**2 / (2.5**2 + error**2)
    posterior = NormalMarginal(kept * estimate, error * math.sqrt(kept))
    assert conflicts(lk.Normal(0, 2.5), posterior) is expected


def test_a_spread_near_zero_is_no_conflict():
    assert not conflicts(lk.HalfNormal(0.5), NormalMarginal(1e-4, 1e-5))
    assert conflicts(lk.HalfNormal(0.5), NormalMarginal(1.5, 0.1))
