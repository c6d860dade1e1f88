"""A normal approximation to any mixed logistic model, by penalised quasi-likelihood.

The method is Breslow and Clayton's (1993). Its sds are biased where groups are small, so it is fit
only for choosing the coordinates in which an exact method moves. There its errors cost only speed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from likelier.core.arrays import Floats
from likelier.core.errors import NumericalError
from likelier.inference.glm.draws import Membership
from likelier.inference.glm.posterior import NO_MODE, CoefficientPosterior
from likelier.inference.likelihood import LogisticLikelihood
from likelier.inference.newton import Expansion, covariance_root, damping, newton_iterates

# Rough sds serve, and they settle slowly when near 0.
ROUNDS = 20
# Of the last step, in logits.
CLOSE_ENOUGH = 0.03
# A middling sd between groups, in logits, to start from.
FIRST_SD = 0.7


@dataclass(frozen=True)
class GroupQuadratic:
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
class MixedNormal:
    """The coefficients' centre and covariance root, with the group effects integrated out."""

    centre: Floats
    root: Floats
    groups: tuple[GroupQuadratic, ...] = ()


class _JointStep(NamedTuple):
    """A step in the coefficients, then the effects. `follow` is -d effects / d coefficients."""

    step: Floats
    root: Floats
    follow: Floats
    weight: Floats


def penalised_quasi_likelihood(
    posterior: CoefficientPosterior, memberships: Sequence[Membership]
) -> MixedNormal:
    """Newton steps on all effects at once, with the sds re-estimated between them as in EM."""
    data = cast(LogisticLikelihood, posterior.likelihood)
    x, z = data.x, sparse.hstack([_columns(m) for m in memberships], format="csr")
    size, ends = x.shape[1], np.cumsum([m.groups * m.z.shape[1] for m in memberships])[:-1]
    sds = [np.full(m.z.shape[1], FIRST_SD) for m in memberships]

    def logits(point: Floats) -> Floats:
        return x @ point[:size] + z @ point[size:]

    def reach(step: Floats) -> float:
        return float(np.abs(logits(step)).max())

    def expand(point: Floats) -> _JointStep:
        """The effects' block of the Hessian is sparse, and is eliminated first."""
        residual, weight = data.counts.slopes(logits(point) + data.offset)
        precision = np.concatenate(
            [np.tile(sd**-2, m.groups) for m, sd in zip(memberships, sds, strict=True)]
        )
        weighted = z.T.multiply(weight).tocsr()
        cross, pull = weighted @ x, z.T @ residual - precision * point[size:]
        factors = splu((weighted @ z + sparse.diags_array(precision)).tocsc())
        solved = factors.solve(np.c_[cross, pull])
        follow, alone = solved[:, :-1], solved[:, -1]
        profile = Expansion(
            0.0, residual @ x - alone @ cross, (x.T * weight) @ x - cross.T @ follow
        )
        total = posterior.priors.add_to(profile, point[:size])
        step = np.r_[total.step, alone - follow @ total.step]
        return _JointStep(step, covariance_root(total.information), follow, weight)

    start = np.r_[posterior.laplace.mode, np.zeros(z.shape[1])]
    for rounds, (point, here) in enumerate(newton_iterates(expand, start, reach), 1):
        centre, effects = np.split(point + damping(moved := reach(here.step)) * here.step, [size])
        parts = zip(
            memberships, sds, np.split(effects, ends), np.split(here.follow, ends), strict=True
        )
        groups, better = zip(
            *(_update(*part, here.weight, here.root) for part in parts), strict=True
        )
        if moved < CLOSE_ENOUGH or rounds == ROUNDS:
            return MixedNormal(centre, here.root, groups)
        sds[:] = better
    raise NumericalError(NO_MODE)


def _columns(membership: Membership) -> sparse.csr_array:
    """A column for each effect of each group."""
    rows, size = membership.z.shape
    places = membership.codes[:, None] * size + np.arange(size)
    parts = (membership.z.ravel(), places.ravel(), np.arange(rows + 1) * size)
    return sparse.csr_array(parts, shape=(rows, membership.groups * size))


def _update(
    membership: Membership, sd: Floats, u: Floats, follow: Floats, weight: Floats, root: Floats
) -> tuple[GroupQuadratic, Floats]:
    """One grouping's summary at `sd`, and better sds."""
    groups, z = membership.groups, membership.z.T
    u, follow = u.reshape(groups, -1), follow.reshape(groups, len(sd), -1)
    sums = [[np.bincount(membership.codes, weight * a * b, groups) for a in z] for b in z]
    information = np.transpose(sums, (2, 0, 1))
    precision = information + np.diag(sd**-2)
    borrowed = np.einsum("jka,jkb,k->kab", follow, follow, sd**-2)
    summary = GroupQuadratic(sd, information, np.matvec(precision, u), precision @ follow, borrowed)
    variance = np.linalg.inv(precision).diagonal(axis1=1, axis2=2) + np.square(follow @ root).sum(
        axis=2
    )
    # MacKay's form of the update settles far sooner than EM's; one imagined group keeps it off 0.
    informed = np.maximum(groups - variance.sum(axis=0) / sd**2, 0)
    return summary, np.sqrt((np.square(u).sum(axis=0) + 0.1) / (informed + 1))
