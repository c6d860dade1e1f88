"""Markov chains for a regression, in coordinates where its posterior is nearly spherical.

The regression is written as a model for the engine.
The text holds generated names only; everything from the user goes in as data. The free nodes are
offsets from a normal approximation, in units of its spread, and have flat priors. The real priors
and the Jacobians enter as observed nodes, so the posterior is exact whatever the approximation.
Centres and spreads follow the group sds, which removes the funnel from both ends (the partial
non-centring of Papaspiliopoulos, Roberts and Sköld 2007).
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from likelier.analyses.logistic.options import EstimationOptions
from likelier.analyses.logistic.regression import Regression
from likelier.core import priors
from likelier.core.arrays import Floats
from likelier.core.diagnostics import ess_mean
from likelier.core.errors import LimitError, PriorError
from likelier.core.logs import HALF_LOG_TWO_PI
from likelier.core.priors import Prior
from likelier.core.spelling import mention
from likelier.engine.draws import Draws
from likelier.engine.graph.build import build_graph
from likelier.engine.marginal_likelihood import BridgedEvidence
from likelier.engine.mcmc import Mcmc
from likelier.inference.glm.conditional import ConditionalLikelihood
from likelier.inference.glm.draws import GroupDraws, Membership, RegressionDraws
from likelier.inference.glm.posterior import (
    CoefficientPosterior,
    CoefficientPriors,
    variational_proposal,
)
from likelier.inference.glm.pql import GroupQuadratic, MixedNormal, penalised_quasi_likelihood
from likelier.inference.importance import MAX_VALUES, TARGET_ESS
from likelier.inference.likelihood import LogisticLikelihood, log_choose
from likelier.results.progress import Progress

# The coordinates are nearly right already, so a short warm-up does.
ADAPT = 400
GIBBS_BURN_IN = 500
# Over all chains. NUTS is often antithetic, and then these are worth TARGET_ESS already.
FIRST_DRAWS = 6_000
# Enough for TARGET_ESS if one draw in twenty is effective.
MAX_ITERATIONS = 200_000
# Fewer estimate the bridge's own error poorly.
MIN_BRIDGE_DRAWS = 2_000

# A precision that is flat to 12 digits over the few units that the free nodes move.
FLAT = 1e-14
# Each is a node of the model, and costs a row of the likelihood.
MAX_ALTERNATIVES = 500_000


@dataclass
class ModelWriter:
    """A model being written. Its log evidence plus `log_constant` is the regression's."""

    lines: list[str] = field(default_factory=list)
    data: dict[str, Any] = field(default_factory=dict)
    free: dict[str, int] = field(default_factory=dict)
    guesses: dict[str, Floats] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=lambda: ["beta"])
    log_constant: float = 0.0
    length: int = 0
    """Of the loop over j in which statements are now written."""

    @property
    def text(self) -> str:
        return "model {\n" + "\n".join(self.lines) + "\n}\n"

    def inits(self, rng: np.random.Generator, sd_prior: Prior) -> dict[str, Floats]:
        """A start that is more spread out than the posterior, with each sd near its guess."""
        inits = {name: rng.uniform(-2, 2, size) for name, size in self.free.items()}
        for name, guess in self.guesses.items():
            scattered = guess * np.exp(rng.uniform(-0.5, 0.5, len(guess)))
            inits[name] = np.clip(scattered, *sd_prior.quantile([0.01, 0.99]))
        return inits

    def write(self, statement: str) -> None:
        looped = "[j" in statement
        self.lines.append(f"for (j in 1:{self.length}) {{ {statement} }}" if looped else statement)

    def given(self, values: ArrayLike) -> str:
        """Data with an element, or a row, for each j."""
        name = f"d{len(self.data)}"
        self.data[name] = np.asarray(values, float)
        return name + ("[j]" if self.data[name].ndim == 1 else "[j,]")

    def let(self, expression: str) -> str:
        name = f"t{len(self.lines)}" + ("[j]" if "[j" in expression else "")
        self.write(f"{name} <- {expression}")
        return name

    def flat(self, name: str) -> str:
        self.write(f"{name}[j] ~ dnorm(0, {FLAT})")
        self.free[name] = self.length
        self.log_constant += self.length * (HALF_LOG_TWO_PI - math.log(FLAT) / 2)
        return f"{name}[j]"

    def zero(self) -> str:
        return self.given(np.zeros(self.length))


@dataclass(frozen=True)
class RegressionChains:
    """An engine model that is warmed up, and the regression that it stands for."""

    model: Mcmc
    written: ModelWriter
    regression: Regression
    settings: EstimationOptions
    burn_in: int

    @classmethod
    def start(
        cls,
        regression: Regression,
        posterior: CoefficientPosterior,
        group: priors.Prior,
        settings: EstimationOptions,
    ) -> "RegressionChains":
        """Under the method "auto", the engine chooses its samplers."""
        gibbs, memberships = settings.method == "gibbs", regression.memberships
        if memberships:
            summary = penalised_quasi_likelihood(posterior, memberships)
        else:
            proposal = variational_proposal(posterior)
            summary = MixedNormal(proposal.centre, proposal.root)
        written = write_model(
            posterior, memberships, summary, _distribution(group), rotate=not gibbs
        )
        rng = settings.rng("starts")
        inits = [written.inits(rng, group) for _ in range(cast(int, settings.chains))]
        model = Mcmc(
            build_graph(written.text, written.data),
            inits,
            adapt=ADAPT,
            seed=settings.seed,
            method=settings.method,
            threads=settings.threads,
            progress=Progress,
        )
        usual = GIBBS_BURN_IN if gibbs else 0
        burn_in = usual if settings.burn_in is None else settings.burn_in
        if burn_in:
            model.update(burn_in)
        return cls(model, written, regression, settings, burn_in)

    def sample(self) -> tuple[RegressionDraws, list[Draws]]:
        """The draws asked for, or else enough to give every reported parameter TARGET_ESS."""
        chains, names = self.model.chains, self.written.outputs
        more = self.settings.draws or math.ceil(FIRST_DRAWS / chains)
        runs = []
        while more > 0:
            runs.append(self.model.draw(names, more))
            values = {name: np.concatenate([run[name] for run in runs], axis=1) for name in names}
            more = 0 if self.settings.draws else self._still_needed(values)
        flat = {name: v.reshape(-1, v.shape[2]).T for name, v in values.items()}
        count, rng = flat["beta"].shape[1], self.settings.rng("new group")
        groups = tuple(_group_draws(flat, g, rng) for g in range(len(self.regression.memberships)))
        records = [replace(run, values=np.zeros((0, 0, 0))) for run in runs]  # one copy is enough
        return RegressionDraws(flat["beta"], np.full(count, 1 / count), chains, groups), records

    def details(self, sample: RegressionDraws) -> dict[str, Any]:
        draws = len(sample) // sample.chains
        return {
            "samplers": list(dict.fromkeys(sampler.name for sampler in self.model.samplers)),
            "chains": sample.chains,
            "draws": draws,
            "adapt": ADAPT,
            "burn_in": self.burn_in,
        }

    def evidence(self, sample: RegressionDraws) -> BridgedEvidence:
        """By bridge sampling. In these coordinates a third as many draws again are plenty."""
        draws = max(len(sample) // sample.chains // 3, MIN_BRIDGE_DRAWS // sample.chains)
        found = self.model.log_evidence(draws)
        return replace(found, log_evidence=found.log_evidence + self.written.log_constant)

    def _still_needed(self, values: dict[str, Floats]) -> int:
        chains, drawn, _ = values["beta"].shape
        spreads = [v for name, v in values.items() if name.startswith(("sd", "cor"))]
        reported = np.dstack([values["beta"] @ self.regression.fixed.to_units.T, *spreads])
        reached = max(np.nan_to_num(ess_mean(np.moveaxis(reported, 2, 0))).min(), 1.0)
        if reached >= TARGET_ESS:
            return 0
        most = min(MAX_ITERATIONS, MAX_VALUES // sum(v.shape[2] for v in values.values())) // chains
        return min(math.ceil(1.1 * drawn * TARGET_ESS / reached), most) - drawn


def _group_draws(values: dict[str, Floats], g: int, rng: np.random.Generator) -> GroupDraws:
    sds = values[f"sd{g}"]
    size, count = sds.shape
    correlations = values.get(f"cor{g}", np.zeros((0, count)))
    matrices = np.tile(np.eye(size) * (1 + 1e-12), (count, 1, 1))
    for (k, m), correlation in zip(combinations(range(size), 2), correlations, strict=False):
        matrices[:, m, k] = matrices[:, k, m] = correlation
    new = sds * np.matvec(np.linalg.cholesky(matrices), rng.standard_normal((count, size))).T
    effects = np.array([np.vstack([values[f"u{g}_{k}"], new[k]]) for k in range(size)])
    return GroupDraws(effects, sds, correlations)


def _distribution(prior: priors.Prior) -> str:
    """A prior for a standard deviation in the engine's language, which takes precisions."""
    match prior:
        case priors.HalfNormal(scale):
            return f"dnorm(0, {scale**-2}) T(0,)"
        case priors.Exponential(rate):
            return f"dexp({rate})"
        case priors.Gamma(shape, rate):
            return f"dgamma({shape}, {rate})"
        case priors.LogNormal(mean, sd):
            return f"dlnorm({mean}, {sd**-2})"
        case priors.Uniform(low, high):
            return f"dunif({low}, {high})"
        case priors.Truncated(priors.Normal(mean, sd), low, math.inf):
            return f"dnorm({mean}, {sd**-2}) T({low},)"
        case priors.Truncated(priors.StudentT(df, location, scale), low, math.inf):
            return f"dt({location}, {scale**-2}, {df}) T({low},)"
    raise PriorError(
        f"{mention('prior_group')} cannot be {prior}. Use halfnormal, halft, halfcauchy, "
        "exponential, gamma, lognormal or uniform."
    )


def write_model(
    posterior: CoefficientPosterior,
    memberships: Sequence[Membership],
    summary: MixedNormal,
    sd_prior: str,
    rotate: bool,
) -> ModelWriter:
    """Defines `beta`, and for grouping g `sd{g}`, `cor{g}` and, for its effect k, `u{g}_{k}`.

    `sd_prior` is a distribution in the engine's language. Without `rotate`, each free node
    moves one coefficient.
    """
    model = ModelWriter()
    _coefficients(model, summary, rotate)
    _priors(model, posterior.priors)
    for g, (membership, group) in enumerate(zip(memberships, summary.groups, strict=True)):
        _effects(
            model, g, group, _covariance_root(model, g, group.sd, membership.correlated, sd_prior)
        )
    if isinstance(posterior.likelihood, LogisticLikelihood):
        _binomial(model, posterior.likelihood, memberships)
    elif isinstance(posterior.likelihood, ConditionalLikelihood):
        _conditional(model, posterior.likelihood)
    return model


def _total(products: Iterable[tuple[str, str]]) -> str:
    return " + ".join(f"{a} * {b}" for a, b in products if "0" not in (a, b)) or "0"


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
        widening = _total(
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


def _covariance_root(
    model: ModelWriter, g: int, guess: Floats, correlated: bool, sd_prior: str
) -> list[list[str]]:
    """The lower triangular root of a grouping's covariance, as names.

    Partial correlations with these beta priors make every correlation matrix equally likely
    (Lewandowski, Kurowicka and Joe 2009).
    """
    size = len(guess)
    root = [["0"] * size for _ in range(size)]
    for k in range(size):
        model.write(f"sd{g}[{k + 1}] ~ {sd_prior}")
        remaining = f"sd{g}[{k + 1}]"
        for m in range(k if correlated else 0):
            share, shape = f"partial{g}_{k}_{m}", (size - m) / 2
            model.write(f"{share} ~ dbeta({shape}, {shape})")
            root[k][m] = model.let(f"{remaining} * (2 * {share} - 1)")
            remaining = model.let(f"{remaining} * sqrt(4 * {share} * (1 - {share}))")
        root[k][k] = remaining
    pairs = list(combinations(range(size), 2)) if correlated else []
    for n, (k, m) in enumerate(pairs, 1):
        covariance = _total(zip(root[k], root[m], strict=True))
        model.write(f"cor{g}[{n}] <- ({covariance}) / (sd{g}[{k + 1}] * sd{g}[{m + 1}])")
    model.guesses[f"sd{g}"] = guess
    model.outputs += [f"sd{g}", f"cor{g}"] if pairs else [f"sd{g}"]
    return root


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
    bent = [[model.let(_total(zip(row, c, strict=True))) for row in information] for c in columns]
    factor: list[list[str]] = []
    forward: list[str] = []
    diagonal: list[str] = []

    def less(value: str, products: Iterable[tuple[str, str]]) -> str:
        return "(" + " - ".join([value, *(f"{a} * {b}" for a, b in products)]) + ")"

    for k in each:
        row: list[str] = []
        for m in range(k):
            entry = less(
                _total(zip(columns[k], bent[m], strict=True)), zip(row, factor[m], strict=False)
            )
            row.append(model.let(f"{entry} * {factor[m][m]}"))
        own = "1 + " + _total(zip(columns[k], bent[k], strict=True))
        diagonal.append(model.let(f"1 / {less(own, zip(row, row, strict=True))}"))
        reciprocal = model.let(f"sqrt({diagonal[k]})")
        target = less(_total(zip(columns[k], pull, strict=True)), zip(row, forward, strict=True))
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
        model.write(f"u{g}_{k}[j] <- {_total(zip(root[k], standard, strict=True))}")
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
