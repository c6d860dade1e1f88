"""A normal stand-in for what the data say about coefficients and group effects.

It only chooses the coordinates in which the chains move, so its errors cost speed, never accuracy.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.special import expit

from likelier.analyses.logistic.model.encoding import Membership
from likelier.analyses.logistic.model.likelihood import Binomial, Expansion
from likelier.analyses.logistic.model.mode import covariance_root
from likelier.analyses.logistic.model.posterior import Posterior
from likelier.core.arrays import Floats

ROUNDS = 20
MAX_LOGIT_STEP = 2.0
CLOSE_ENOUGH = 0.03


@dataclass(frozen=True)
class GroupSummary:
    """Group j's log likelihood in its effects u, when the coefficients move by `step`, is about

    u @ (pull[j] - coupling[j] @ step) - u @ information[j] @ u / 2.
    """

    sd: Floats
    information: Floats
    pull: Floats
    coupling: Floats
    borrowed: Floats
    """(effect, coefficient, coefficient): the coefficients' precision that rests on each sd."""


@dataclass(frozen=True)
class Summary:
    """The coefficients' centre and covariance root, with the group effects integrated out."""

    centre: Floats
    root: Floats
    groups: tuple[GroupSummary, ...] = ()


def summarise(posterior: Posterior, memberships: Sequence[Membership]) -> Summary:
    """Newton steps on all effects at once, with the sds re-estimated between them as in EM."""
    data = cast(Binomial, posterior.likelihood)
    x, z = data.x, sparse.hstack([_columns(m) for m in memberships], format="csr")
    ends = np.cumsum([m.groups * m.z.shape[1] for m in memberships])[:-1]
    point, effects = posterior.mode.point, np.zeros(z.shape[1])
    sds = [np.full(m.z.shape[1], 0.7) for m in memberships]
    for _ in range(ROUNDS):
        risk = expit(x @ point + z @ effects + data.offset)
        residual, weight = data.events - data.trials * risk, data.trials * risk * (1 - risk)
        precision = np.concatenate(
            [np.tile(sd**-2, m.groups) for m, sd in zip(memberships, sds, strict=True)]
        )
        weighted = z.T.multiply(weight).tocsr()
        cross, pull = weighted @ x, z.T @ residual - precision * effects
        solved = splu((weighted @ z + sparse.diags_array(precision)).tocsc()).solve(
            np.c_[cross, pull]
        )
        follow, alone = solved[:, :-1], solved[:, -1]
        profile = Expansion(
            0.0, residual @ x - alone @ cross, (x.T * weight) @ x - cross.T @ follow
        )
        total = posterior.priors.add_to(profile, point)
        root = covariance_root(total.information)
        step = root @ (total.gradient @ root)
        shift = alone - follow @ step
        reach = np.abs(x @ step + z @ shift).max()
        size = MAX_LOGIT_STEP / max(reach, MAX_LOGIT_STEP)
        point, effects = point + size * step, effects + size * shift
        parts = zip(memberships, sds, np.split(effects, ends), np.split(follow, ends), strict=True)
        updates = [_update(m, sd, u, f, weight, root) for m, sd, u, f in parts]
        groups, sds = tuple(group for group, _ in updates), [sd for _, sd in updates]
        if reach < CLOSE_ENOUGH:
            break
    return Summary(point, root, groups)


def _columns(membership: Membership) -> sparse.csr_array:
    """A column for each effect of each group."""
    rows, size = membership.z.shape
    places = membership.codes[:, None] * size + np.arange(size)
    parts = (membership.z.ravel(), places.ravel(), np.arange(rows + 1) * size)
    return sparse.csr_array(parts, shape=(rows, membership.groups * size))


def _update(
    membership: Membership, sd: Floats, u: Floats, follow: Floats, weight: Floats, root: Floats
) -> tuple[GroupSummary, Floats]:
    """One grouping's summary at `sd`, and better sds. `follow` is -d effects / d coefficients."""
    groups, z = membership.groups, membership.z.T
    u, follow = u.reshape(groups, -1), follow.reshape(groups, len(sd), -1)
    sums = [[np.bincount(membership.codes, weight * a * b, groups) for a in z] for b in z]
    information = np.transpose(sums, (2, 0, 1))
    precision = information + np.diag(sd**-2)
    borrowed = np.einsum("jka,jkb,k->kab", follow, follow, sd**-2)
    summary = GroupSummary(sd, information, np.matvec(precision, u), precision @ follow, borrowed)
    variance = np.linalg.inv(precision).diagonal(axis1=1, axis2=2) + np.square(follow @ root).sum(
        axis=2
    )
    # MacKay's form of the update settles far sooner than EM's; one imagined group keeps it off 0.
    informed = np.maximum(groups - variance.sum(axis=0) / sd**2, 0)
    return summary, np.sqrt((np.square(u).sum(axis=0) + 0.1) / (informed + 1))
