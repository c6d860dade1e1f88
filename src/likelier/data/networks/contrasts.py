"""Published estimates, turned back into arms, so that a multi-arm study counts only once.

The contrasts of one study share its patients, so they are correlated. Their covariance follows
from the standard errors of every pair (Rücker 2012), or from that of the baseline arm (Dias et al.,
NICE technical support document 2, section 5).
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.spelling import mention
from likelier.core.words import listed
from likelier.data.cells import quoted

# How far a contrast may be from what its study's others imply, in standard errors. Rounding to two
# decimals comes up to this when the standard error is 0.025.
_MISFIT = 0.2


class ContrastError(ValueError):
    """What is wrong with a study, as the end of a sentence that starts with its name."""


def from_pairs(
    names: Sequence[str], pairs: Sequence[tuple[int, int]], estimates: Floats, errors: Floats
) -> tuple[Floats, Floats]:
    """The values and covariance of the arms `names`; each estimate is of one against another."""
    size, seen = len(names), [frozenset(pair) for pair in pairs]
    if len(set(seen)) < len(seen):
        raise ContrastError("gives one comparison twice; delete one, or label two studies apart")
    lacking = [pair for pair in combinations(range(size), 2) if frozenset(pair) not in seen]
    if lacking:
        absent = listed([f"{quoted(names[a])} against {quoted(names[b])}" for a, b in lacking], 3)
        raise ContrastError(
            f"has {size} arms, and lacks {absent}. Its estimates share patients, and only every "
            "pair shows by how much: add the rest, or give each arm's own figures"
        )
    first, second = np.transpose(pairs)
    differences, variances = np.zeros((2, size, size))
    differences[first, second], variances[first, second] = estimates, errors**2
    values = (differences - differences.T).mean(axis=1)
    if (np.abs(values[first] - values[second] - estimates) > _MISFIT * errors).any():
        raise ContrastError(
            "has estimates that do not add up: A against B plus B against C must be A against C. "
            "Check that each is the first treatment against the second, and that all come from "
            "one analysis"
        )
    return values, _checked(-(variances + variances.T) / 2)


def from_baseline(estimates: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """The same from a row for each arm, where that of the baseline has no estimate, or 0."""
    baselines = np.flatnonzero(np.isnan(estimates) | np.isnan(errors))
    if not len(baselines):
        baselines = np.flatnonzero(estimates == 0)
    if len(baselines) != 1:
        raise ContrastError(
            "needs one row for the arm that the others are compared with: leave its estimate "
            f"empty. If these are each arm's own means, name their column with {mention('mean')}"
        )
    shared = errors[baselines[0]] ** 2 if len(errors) > 2 else 0.0
    if not shared >= 0:
        raise ContrastError(
            "has several arms against one baseline, so their estimates are correlated: give the "
            "standard error of the baseline arm itself in its row"
        )
    variances = errors**2 - shared
    variances[baselines] = shared
    return np.nan_to_num(estimates), _checked(np.diag(variances))


def _checked(covariance: Floats) -> Floats:
    against_first = covariance[1:, 1:] - covariance[:1, 1:] - covariance[1:, :1] + covariance[0, 0]
    spectrum = np.linalg.eigvalsh(against_first)
    if spectrum[0] <= 1e-6 * spectrum[-1]:
        raise ContrastError(
            "has standard errors that no one trial could give together, as when one is the sum of "
            "two others or more. Check them against the paper"
        )
    return covariance
