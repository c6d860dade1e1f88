"""Markov chains for a regression, run by the engine until their error is small enough."""

import math
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from likelier.analyses.jags.model import Model
from likelier.analyses.logistic.methods.lowering import Lowered, lower
from likelier.analyses.logistic.model.regression import Regression
from likelier.analyses.logistic.settings import Settings
from likelier.core import priors
from likelier.core.arrays import Floats
from likelier.core.diagnostics import ess_mean
from likelier.core.errors import PriorError
from likelier.core.notes import Note
from likelier.engine.evidence.bridge import Evidence as Bridged, log_evidence
from likelier.inference.glm.draws import GroupDraws, RegressionDraws
from likelier.inference.glm.posterior import CoefficientPosterior, variational_proposal
from likelier.inference.glm.pql import MixedNormal, penalised_quasi_likelihood
from likelier.inference.importance import MAX_VALUES, TARGET_ESS

ADAPT = 400
GIBBS_BURN_IN = 500
FIRST_DRAWS = 6_000
MAX_DRAWS = 200_000
MIN_BRIDGE_DRAWS = 2_000


@dataclass(frozen=True)
class Chains:
    """An engine model that is warmed up, and the regression that it stands for."""

    model: Model
    lowered: Lowered
    regression: Regression
    settings: Settings
    burn_in: int

    @classmethod
    def start(
        cls,
        regression: Regression,
        posterior: CoefficientPosterior,
        group: priors.Prior,
        settings: Settings,
    ) -> "Chains":
        """Under the method "auto", the engine chooses its samplers."""
        gibbs, memberships = settings.method == "gibbs", regression.memberships
        if memberships:
            summary = penalised_quasi_likelihood(posterior, memberships)
        else:
            proposal = variational_proposal(posterior)
            summary = MixedNormal(proposal.centre, proposal.root)
        lowered = lower(posterior, memberships, summary, _distribution(group), rotate=not gibbs)
        rng = settings.rng("starts")
        inits = [lowered.inits(rng, group) for _ in range(settings.chain_count)]
        model = Model(
            lowered.text,
            lowered.data,
            inits,
            chains=len(inits),
            adapt=ADAPT,
            seed=settings.seed,
            method=settings.method,
            threads=settings.threads,
        )
        usual = GIBBS_BURN_IN if gibbs else 0
        burn_in = usual if settings.burn_in is None else settings.burn_in
        if burn_in:
            model.update(burn_in)
        return cls(model, lowered, regression, settings, burn_in)

    def sample(self) -> tuple[RegressionDraws, list[Note]]:
        """The draws asked for, or else enough to give every reported parameter TARGET_ESS."""
        chains, names = self.settings.chain_count, self.lowered.outputs
        more = self.settings.draws or math.ceil(FIRST_DRAWS / chains)
        runs = []
        while more > 0:
            runs.append(self.model.draw(names, more))
            if runs[-1].values.shape[1] < more:
                raise KeyboardInterrupt  # the engine hands back what it has, but the user said stop
            values = {name: np.concatenate([run[name] for run in runs], axis=1) for name in names}
            more = 0 if self.settings.draws else self._still_needed(values)
        notes = []
        if divergent := sum(run.divergences for run in runs):
            total = values["beta"][..., 0].size
            message = (
                f"{divergent:,} of {total:,} draws followed a divergent step, so part of the "
                "posterior may be missed. Narrower priors usually cure this."
            )
            notes.append(Note("divergences", message, urgent=divergent > total / 100))
        flat = {name: v.reshape(-1, v.shape[2]).T for name, v in values.items()}
        count, rng = flat["beta"].shape[1], self.settings.rng("new group")
        groups = tuple(_group_draws(flat, g, rng) for g in range(len(self.regression.memberships)))
        return RegressionDraws(flat["beta"], np.full(count, 1 / count), chains, groups), notes

    def details(self, sample: RegressionDraws) -> dict[str, Any]:
        draws = len(sample) // sample.chains
        return {
            "samplers": list(dict.fromkeys(sampler.name for sampler in self.model.samplers)),
            "chains": sample.chains,
            "draws": draws,
            "adapt": ADAPT,
            "burn_in": self.burn_in,
        }

    def evidence(self, sample: RegressionDraws) -> Bridged:
        """By bridge sampling. In these coordinates a third as many draws again are plenty."""
        draws = max(len(sample) // sample.chains // 3, MIN_BRIDGE_DRAWS // sample.chains)
        found = log_evidence(self.model, draws, self.settings.seed)
        return replace(found, log_evidence=found.log_evidence + self.lowered.log_constant)

    def _still_needed(self, values: dict[str, Floats]) -> int:
        chains, drawn, _ = values["beta"].shape
        spreads = [v for name, v in values.items() if name.startswith(("sd", "cor"))]
        reported = np.dstack([values["beta"] @ self.regression.fixed.to_units.T, *spreads])
        reached = max(np.nan_to_num(ess_mean(np.moveaxis(reported, 2, 0))).min(), 1.0)
        if reached >= TARGET_ESS:
            return 0
        most = min(MAX_DRAWS, MAX_VALUES // sum(v.shape[2] for v in values.values())) // chains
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
        f"--prior-group cannot be {prior}. Use halfnormal, halft, halfcauchy, exponential, gamma, "
        "lognormal or uniform."
    )
