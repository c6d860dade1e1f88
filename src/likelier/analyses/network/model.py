"""The network as a mixed model, in which no treatment and no arm is special.

Arm k of study j has the value m[j] + u[j, k] − mean(u[j]), where u[j, k] is normal round its
treatment's θ with variance τ²/2. Each θ has half the variance of the prior on an effect. So every
contrast has that prior and the heterogeneity τ, and those of a multi-arm study correlate by ½, as
in the model of Lu and Ades (2004). Only contrasts reach the data, so θ and u are fitted in
orthonormal bases of contrasts, where they are still independent.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from likelier.analyses.meta.model import (
    NO_HETEROGENEITY,
    asked_measure,
    effect_prior_of,
    tau_prior_of,
)
from likelier.analyses.meta.outcomes import Outcome
from likelier.analyses.mixed import fit_mixed
from likelier.core.arrays import Floats, Ints
from likelier.core.errors import OptionError, PriorError
from likelier.core.measures import MEASURES, ODDS_RATIO, EffectMeasure
from likelier.core.priors import Normal, Point, Prior, Truncated
from likelier.core.priors.roles import DEFAULT_BASELINE, intercept_prior
from likelier.core.spelling import mention
from likelier.data.networks.kinds import TreatmentNetwork
from likelier.data.studies import Studies
from likelier.inference.mixed import MixedDraws, MixedModel, Outcomes, UnknownSd
from likelier.inference.mixed.reweighting import Reweighted

ROOT_HALF = math.sqrt(0.5)


@cache
def helmert(size: int) -> Floats:
    """Orthonormal contrasts of so many things, shaped (thing, contrast)."""
    steps = np.arange(1, size)
    signs = np.triu(-np.ones((size, size - 1))) + np.eye(size, size - 1, -1) * steps
    return signs / np.sqrt(steps * (steps + 1))


class ContrastRows(NamedTuple):
    """Rows that each weigh the arms of one study, with weights that sum to 0.

    If they are normal, they have these `values` and independent errors of these `variances`.
    """

    study: Ints
    weights: Floats
    values: Floats
    variances: Floats

    @classmethod
    def normal(cls, sizes: Ints, values: Floats, covariance: Floats) -> "ContrastRows":
        """The eigenvectors of each study's contrasts, whose true values are independent too."""
        parts = []
        for size in np.unique(sizes).tolist():
            own, basis = np.flatnonzero(sizes == size), helmert(size)
            variances, vectors = np.linalg.eigh(basis.T @ covariance[own, :size, :size] @ basis)
            weights = np.zeros((len(own) * (size - 1), values.shape[1]))
            weights[:, :size] = (basis @ vectors).mT.reshape(-1, size)
            parts.append((own.repeat(size - 1), weights, variances.ravel()))
        study, weights, variances = map(np.concatenate, zip(*parts, strict=True))
        return cls(study, weights, np.vecdot(weights, values[study]), variances)

    def design(self, of_arms: Floats) -> Floats:
        """From columns that are shaped (study, arm, column), those of the rows."""
        return np.vecmat(self.weights, of_arms[self.study])


@dataclass(frozen=True, eq=False, kw_only=True)
class NetworkModel:
    """`pairs` are the studies' pairs of arms, and `given` names the options that the user gave."""

    network: TreatmentNetwork
    pairs: Studies
    measure: EffectMeasure
    prior_effect: Normal
    prior_tau: Prior
    prior_baseline: Normal | None
    given: frozenset[str]
    seed: int
    draws: int | None

    @classmethod
    def of(
        cls, network: TreatmentNetwork, outcome: Outcome, seed: int, draws: int | None
    ) -> "NetworkModel":
        options, pairs = outcome.options, outcome.studies
        key, baseline = asked_measure(options, outcome.questions), None
        if pairs.as_two_arms is None:
            options.refuse(["prior_baseline"], f"is for counts, not {pairs.kind}")
        else:
            baseline = _normal(
                intercept_prior(options.prior_baseline or DEFAULT_BASELINE, "prior_baseline"),
                "prior_baseline",
            )
            if options.measure not in (None, key := ODDS_RATIO.key):
                raise OptionError(
                    f"A network of counts is combined on the odds ratio. Leave out "
                    f"{mention('measure')}."
                )
        if (measure := pairs.measure(key)).has_own_unit:
            pairs = _facing_one_way(network, pairs, measure)
            measure = pairs.measure(key)
        measure = replace(measure, linear_parameter=MEASURES[measure.key].linear_parameter)
        prior_effect = _normal(effect_prior_of(options, measure), "prior_effect")
        if prior_effect.mean:
            raise PriorError(
                f"{mention('prior_effect')} is that of A against B and of B against A alike, so it "
                f"must be centred on no effect, as normal(0, {prior_effect.sd:g}) is"
            )
        if not (prior_tau := tau_prior_of(options, measure)).proper:
            raise PriorError(f"{mention('prior_tau')} must be proper, as halfnormal(0.5) is")
        return cls(
            network=network,
            pairs=pairs,
            measure=measure,
            prior_effect=prior_effect,
            prior_tau=prior_tau,
            prior_baseline=baseline,
            given=frozenset(options.stated),
            seed=seed,
            draws=draws,
        )

    @property
    def has_spread(self) -> bool:
        return self.prior_tau != NO_HETEROGENEITY

    @cached_property
    def rows(self) -> ContrastRows:
        """For counts, each arm less its study's mean, with its events and total."""
        network = self.network
        if (normal := network.normal(self.measure)) is not None:
            return ContrastRows.normal(network.sizes, *normal)
        study, arm = np.nonzero(network.present)
        means = network.present / network.sizes[:, None]
        weights = np.eye(means.shape[1])[arm] - means[study]
        return ContrastRows(study, weights, *network.figures[study, arm].T)

    @cached_property
    def basis(self) -> Floats:
        """From the first coefficients to each treatment's θ."""
        return helmert(len(self.network.treatments))

    def fit(self, model: MixedModel | None = None) -> MixedDraws:
        return fit_mixed(model or self.mixed(), self.seed, self.draws)

    def mixed(
        self,
        of_arms: Floats | None = None,
        priors: Sequence[Prior] = (),
        studies: Ints | None = None,
    ) -> MixedModel:
        """Of all the studies, or of these.

        `of_arms` has a line for each arm, shaped (study, arm, coefficient): by default its
        treatment's in the `basis`. Any further coefficients have the `priors`.
        """
        rows = self.rows
        if studies is not None:
            kept = np.isin(rows.study, studies)
            rows = ContrastRows._make(each[kept] for each in rows)
        fixed = rows.design(self.basis[self.network.arms] if of_arms is None else of_arms)
        own = [Normal(0, self.prior_effect.sd * ROOT_HALF)] * self.basis.shape[1]
        return self._of_rows(rows, fixed, [*own, *priors])

    def _of_rows(self, rows: ContrastRows, fixed: Floats, priors: Sequence[Prior]) -> MixedModel:
        prior, count = self.prior_tau, len(fixed)
        taus = [prior.value if isinstance(prior, Point) else UnknownSd(prior)] * self.has_spread
        if (baseline := self.prior_baseline) is None:
            model = MixedModel(Outcomes.normal(rows.values, rows.variances), fixed, priors)
            own = np.full((count, 1), ROOT_HALF)
            return replace(model, groups=np.arange(count), effects=own, sds=taus) if taus else model
        most = rows.weights.shape[1]
        # The first contrasts of any number of arms are those of fewer.
        is_own = np.arange(1, most) < self.network.sizes[rows.study, None]
        own = ROOT_HALF * is_own * (rows.weights @ helmert(most))
        return MixedModel(
            Outcomes.binomial(rows.values, rows.variances),
            fixed,
            priors,
            groups=np.unique(rows.study, return_inverse=True)[1],
            effects=np.column_stack([np.ones(count), *[own] * len(taus)]),
            sds=[baseline.sd, *taus * (most - 1)],
            offset=baseline.mean,
        )

    def effects(self, draws: MixedDraws | Reweighted) -> Floats:
        """Each treatment's θ, shaped (treatment, draw)."""
        return self.basis @ draws.coefficients[: self.basis.shape[1]]

    def taus(self, draws: MixedDraws) -> Floats:
        return draws.sds[-1] if self.has_spread else np.zeros(len(draws))


def _normal(prior: Prior, option: str) -> Normal:
    # A risk difference's prior is cut off at ±1, five of its sds away, where nothing is lost.
    whole = prior.prior if isinstance(prior, Truncated) and prior.support == (-1, 1) else prior
    if not isinstance(whole, Normal):
        raise PriorError(
            f"{mention(option)}: a network takes a normal prior here, such as normal(0, 5), and "
            f"not {prior}"
        )
    return whole


def _facing_one_way(network: TreatmentNetwork, pairs: Studies, measure: EffectMeasure) -> Studies:
    """Each comparison in the direction that makes it positive, so that no name sets the unit."""
    (treated, control), (estimates, errors) = network.compared, pairs.observed(measure)
    comparison = treated * len(network.treatments) + control
    return network.pairwise(np.bincount(comparison, estimates / errors**2)[comparison] < 0)
