"""A regression written for the engine, in coordinates where its posterior is nearly spherical.

The free nodes are offsets from a normal approximation, in units of its spread, and have flat
priors. The real priors and the Jacobians enter as observed nodes, so the posterior is exact
whatever the approximation. Centres and spreads follow the group sds, which removes the funnel from
both ends (the partial non-centring of Papaspiliopoulos, Roberts and Sköld 2007).
"""

import math
from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np

from likelier.core.errors import LimitError
from likelier.core.logs import HALF_LOG_TWO_PI
from likelier.core.priors import Prior
from likelier.core.spelling import mention
from likelier.engine.writing import ModelWriter, total
from likelier.inference.glm.conditional import ConditionalLikelihood
from likelier.inference.glm.draws import Membership
from likelier.inference.glm.posterior import CoefficientPosterior, CoefficientPriors
from likelier.inference.glm.pql import GroupQuadratic, MixedNormal
from likelier.inference.likelihood import LogisticLikelihood, log_choose

# Each is a node of the model, and costs a row of the likelihood.
MAX_ALTERNATIVES = 500_000


def write_model(
    posterior: CoefficientPosterior,
    memberships: Sequence[Membership],
    summary: MixedNormal,
    sd_prior: Prior,
    rotate: bool,
) -> ModelWriter:
    """Defines `beta`, and for grouping g `sd{g}`, `cor{g}` and, for its effect k, `u{g}_{k}`.

    Without `rotate`, each free node moves one coefficient.
    """
    model = ModelWriter()
    _coefficients(model, summary, rotate)
    _priors(model, posterior.priors)
    for g, (membership, group) in enumerate(zip(memberships, summary.groups, strict=True)):
        sds = [model.sd(sd_prior, guess) for guess in group.sd]
        for k, sd in enumerate(sds, 1):
            model.write(f"sd{g}[{k}] <- {sd}")
        model.outputs.append(f"sd{g}")
        _effects(model, g, group, model.covariance_root(str(g), sds, membership.concentration))
    if isinstance(posterior.likelihood, LogisticLikelihood):
        _binomial(model, posterior.likelihood, memberships)
    elif isinstance(posterior.likelihood, ConditionalLikelihood):
        _conditional(model, posterior.likelihood)
    return model


def _coefficients(model: ModelWriter, summary: MixedNormal, rotate: bool) -> None:
    model.length = len(summary.centre)
    borrowed = [matrix for group in summary.groups for matrix in group.borrowed]
    axes = summary.root
    if not rotate:
        axes = np.diag(np.linalg.norm(np.linalg.inv(axes), axis=0) ** -1)
    elif borrowed:
        # Unequal weights keep apart the directions that widen with different sds.
        axes = (
            axes @ np.linalg.eigh(sum(k * axes.T @ b @ axes for k, b in enumerate(borrowed, 1)))[1]
        )
    white = model.flat("free")
    if borrowed:
        shares = [np.diag(axes.T @ matrix @ axes) for matrix in borrowed]
        sds = [
            (f"sd{g}[{k}]", sd)
            for g, s in enumerate(summary.groups)
            for k, sd in enumerate(s.sd, 1)
        ]
        widening = total(
            (model.given(share / guess**2), model.let(f"{sd} * {sd}"))
            for share, (sd, guess) in zip(shares, sds, strict=True)
        )
        variance = model.let(f"{model.given(np.maximum(1 - sum(shares), 1e-3))} + {widening}")
        model.write(f"{model.zero()} ~ dnorm(0, {variance})")  # the Jacobian, sqrt(variance)
        model.log_constant += model.length * HALF_LOG_TWO_PI
        white = model.let(f"sqrt({variance}) * {white}")
    if rotate:
        model.write(f"step[j] <- inprod({model.given(axes)}, {white.replace('[j]', '[]')})")
    else:
        model.write(f"step[j] <- {model.given(np.diag(axes))} * {white}")
    model.write(f"beta[j] <- {model.given(summary.centre)} + step[j]")
    model.log_constant += np.linalg.slogdet(axes)[1]


def _priors(model: ModelWriter, priors: CoefficientPriors) -> None:
    """Both densities are symmetric, so the prior's centre can be observed round the coefficient."""
    for chosen, student in ((~priors.flat & ~priors.student, False), (priors.student, True)):
        if chosen.any():
            model.length = int(chosen.sum())
            beta = f"beta[{model.given(np.flatnonzero(chosen) + 1)}]"
            shape = f"{beta}, {model.given(priors.scale[chosen] ** -2)}"
            density = (
                f"dt({shape}, {model.given(priors.df[chosen])})" if student else f"dnorm({shape})"
            )
            model.write(f"{model.given(priors.centre[chosen])} ~ {density}")


def _effects(model: ModelWriter, g: int, group: GroupQuadratic, root: list[list[str]]) -> None:
    """Effects are root @ e with e standard normal. Under the stand-in, e has precision
    I + root' H root = R R' and mean solve(R R', root' pull); the free nodes are R' (e - mean).
    """
    model.length, each = len(group.pull), range(len(root))
    information = [[model.given(group.information[:, k, m]) for m in each] for k in each]
    pull = [
        model.let(
            f"{model.given(group.pull[:, k])} - inprod({model.given(group.coupling[:, k])}, step[])"
        )
        for k in each
    ]
    columns = [[root[k][m] for k in each] for m in each]
    bent = [[model.let(total(zip(row, c, strict=True))) for row in information] for c in columns]
    factor: list[list[str]] = []
    forward: list[str] = []
    diagonal: list[str] = []

    def less(value: str, products: Iterable[tuple[str, str]]) -> str:
        return "(" + " - ".join([value, *(f"{a} * {b}" for a, b in products)]) + ")"

    for k in each:
        row: list[str] = []
        for m in range(k):
            entry = less(
                total(zip(columns[k], bent[m], strict=True)), zip(row, factor[m], strict=False)
            )
            row.append(model.let(f"{entry} * {factor[m][m]}"))
        own = "1 + " + total(zip(columns[k], bent[k], strict=True))
        diagonal.append(model.let(f"1 / {less(own, zip(row, row, strict=True))}"))
        reciprocal = model.let(f"sqrt({diagonal[k]})")
        target = less(total(zip(columns[k], pull, strict=True)), zip(row, forward, strict=True))
        forward.append(model.let(f"{target} * {reciprocal}"))
        factor.append([*row, reciprocal])  # R, with its diagonal held as reciprocals
    standard = [""] * len(root)
    for k in reversed(each):
        later = ((factor[m][k], standard[m]) for m in each[k + 1 :])
        scaled = model.let(less(f"{forward[k]} + {model.flat(f'free{g}_{k}')}", later))
        standard[k] = model.let(f"{scaled} * {factor[k][k]}")
        # The standard normal density of e, times the Jacobian 1 / R[k, k].
        model.write(f"{model.zero()} ~ dnorm({scaled}, {diagonal[k]})")
    for k in each:
        model.write(f"u{g}_{k}[j] <- {total(zip(root[k], standard, strict=True))}")
        model.outputs.append(f"u{g}_{k}")


def _binomial(
    model: ModelWriter, data: LogisticLikelihood, memberships: Sequence[Membership]
) -> None:
    model.length = len(data.x)
    parts = [f"inprod({model.given(data.x)}, beta[])"]
    if data.offset.any():
        parts.append(model.given(data.offset))
    for g, membership in enumerate(memberships):
        group = model.given(membership.codes + 1)
        for k, z in enumerate(membership.z.T):
            parts.append(f"u{g}_{k}[{group}]" + ("" if (z == 1).all() else f" * {model.given(z)}"))
    risk = model.let(f"ilogit({' + '.join(parts)})")
    model.write(f"{model.given(data.events)} ~ dbin({risk}, {model.given(data.trials)})")
    model.log_constant += data.constant - log_choose(data.trials, data.events).sum()


def _conditional(model: ModelWriter, data: ConditionalLikelihood) -> None:
    """Each set's cases against every other choice of as many of its members."""
    choices = sum(math.comb(len(s.members), s.cases) * s.members.shape[1] for s in data.shapes)
    if choices > MAX_ALTERNATIVES:
        raise LimitError(
            "These matched sets are too large for Markov chains, which list every choice of cases "
            f"in a set. Use {mention('method', 'auto')}, with a normal {mention('prior_slope')}."
        )
    rows, gaps, sizes = np.column_stack([data.x, data.offset]), [], []
    for shape in data.shapes:
        chosen = np.array(list(combinations(range(len(shape.members)), shape.cases)))
        sums = rows[shape.members.T[:, chosen]].sum(axis=2)
        gaps.append((sums[:, 1:] - sums[:, :1]).reshape(-1, rows.shape[1]))
        sizes += [len(chosen) - 1] * shape.members.shape[1]
    gap, ends = np.concatenate(gaps), np.cumsum(sizes)
    model.length = len(gap)
    model.write(
        f"odds[j] <- exp(inprod({model.given(gap[:, :-1])}, beta[]) + {model.given(gap[:, -1])})"
    )
    model.length = len(sizes)
    others = f"sum(odds[{model.given(ends - sizes + 1)}:{model.given(ends)}])"
    model.write(f"{model.given(np.ones(len(sizes)))} ~ dbern(1 / (1 + {others}))")
