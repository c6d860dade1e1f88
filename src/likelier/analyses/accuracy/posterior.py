"""The posterior of a test's accuracy: exact for one study, and for several the bivariate model.

In that model (Reitsma et al. 2005; Chu and Cole 2006) each study's true positives and true
negatives are binomial, and their log odds are bivariate normal across studies.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from likelier.analyses.accuracy.options import AccuracyOptions
from likelier.analyses.compare.arms import Arm
from likelier.analyses.mixed import fit_mixed
from likelier.core.arrays import Floats, Ints
from likelier.core.errors import PriorError
from likelier.core.joint import Joint, lattice, many_quantiles
from likelier.core.marginals import Marginal, PointsMarginal
from likelier.core.measures import Unit
from likelier.core.notes import Note
from likelier.core.priors import (
    Beta,
    BetaMixture,
    HalfNormal,
    Logistic,
    OnLogOdds,
    Point,
    Prior,
    RiskPrior,
    log_odds_prior,
    spread_prior,
)
from likelier.core.spelling import mention
from likelier.core.transforms import EXP
from likelier.data.counts import Counts
from likelier.data.studies.diagnostic import SIDES, DiagnosticStudies
from likelier.inference.contrasts import contrasts
from likelier.inference.importance import systematic_resample
from likelier.inference.mixed import MixedDraws, MixedModel, Outcomes, UnknownSd
from likelier.results.parameter import Parameter

UNIFORM = OnLogOdds(Beta(1, 1))
TAU = HalfNormal(1)
POSITIVE, NEGATIVE = "positive_likelihood_ratio", "negative_likelihood_ratio"
RATIOS = (POSITIVE, NEGATIVE, "diagnostic_odds_ratio")
SPREADS = ("tau_sensitivity", "tau_specificity", "correlation")
# For each study's shrunken values: enough for limits good to a twentieth of an sd, and the most
# that all the studies may hold between them.
STUDY_DRAWS, ALL_STUDY_DRAWS = 4_000, 8_000_000


@dataclass(frozen=True)
class AccuracyModel:
    """`means` are the priors on the log odds of sensitivity and of specificity."""

    means: tuple[Prior, ...]
    tau: Prior
    concentration: float
    seed: int
    draws: int | None

    @classmethod
    def of(cls, asked: AccuracyOptions) -> "AccuracyModel":
        readers = {f"prior_{side}": log_odds_prior for side in SIDES} | {"prior_tau": spread_prior}
        given = {n: read(getattr(asked, n), n) for n, read in readers.items() if asked.has(n)}
        for name, prior in given.items():
            if isinstance(prior, Point) or not prior.proper:
                example = TAU if name == "prior_tau" else "beta(8, 2)"
                raise PriorError(
                    f"{mention(name, prior)}: give a proper prior with some spread, like {example}"
                )
        means = tuple(given.get(f"prior_{side}", UNIFORM) for side in SIDES)
        tau = given.get("prior_tau", TAU)
        return cls(means, tau, asked.prior_correlation, asked.seed, asked.draws)

    def fit(self, studies: DiagnosticStudies) -> "Accuracy":
        return OneStudy(self, studies) if len(studies) == 1 else self.bivariate(studies)

    def bivariate(self, studies: DiagnosticStudies) -> "Bivariate":
        return Bivariate(self, studies, self.sample(studies, np.ones((len(studies), 1))))

    def sample(
        self, studies: DiagnosticStudies, design: Floats, slopes: Sequence[Prior] = ()
    ) -> MixedDraws:
        """With a coefficient for each column of `design`: for sensitivity, then for specificity."""
        sides = np.eye(len(SIDES))
        means = (Logistic(0, 1) if prior == UNIFORM else prior for prior in self.means)  # the same
        model = MixedModel(
            Outcomes.binomial(studies.correct.ravel(), studies.tested.ravel()),
            fixed=np.kron(sides, design).astype(float),
            priors=[prior for mean in means for prior in (mean, *slopes)],
            groups=np.tile(np.arange(len(studies)), len(SIDES)),
            effects=sides.repeat(len(studies), axis=0),
            sds=[UnknownSd(self.tau) for _ in SIDES],
            concentration=self.concentration,
        )
        return fit_mixed(model, self.seed, self.draws)


@dataclass(frozen=True, eq=False)
class Accuracy(ABC):
    """Exact marginals where there are any, and points of the joint posterior in any case."""

    model: AccuracyModel
    studies: DiagnosticStudies

    @property
    @abstractmethod
    def log_odds(self) -> Floats:
        """Of the typical study's sensitivity and specificity, shaped (side, point)."""

    @property
    @abstractmethod
    def weights(self) -> Floats: ...

    @property
    @abstractmethod
    def marginals(self) -> Mapping[str, Marginal]: ...

    @abstractmethod
    def marginal(self, values: Floats) -> Marginal:
        """Of a quantity with this value at each point."""

    @property
    def reciprocal_negative(self) -> Marginal:
        """Of the negative likelihood ratio."""
        return self.marginal(np.exp(-log_ratios(self.log_odds)[NEGATIVE]))

    @property
    def new_log_odds(self) -> Floats | None:
        """The same in a new study, if there is a model of how studies vary."""
        return None

    @property
    def priors(self) -> dict[str, Prior | str]:
        return dict(zip(SIDES, self.model.means, strict=True))

    @property
    def notes(self) -> list[Note]:
        return self.studies.cautions()

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {name: parameter_of(name, marginal) for name, marginal in self.marginals.items()}

    @abstractmethod
    def joint(self) -> Joint: ...


class OneStudy(Accuracy):
    """Sensitivity and specificity have independent beta posteriors."""

    def _posterior(self, side: int, of_errors: bool = False) -> Marginal:
        """The log odds of a correct result, or of a wrong one."""
        prior = self.model.means[side]
        if not isinstance(prior, OnLogOdds):
            option = mention(f"prior_{SIDES[side]}")
            raise PriorError(f"{option}: one study alone needs a beta prior, such as beta(8, 2)")
        right, n = int(self.studies.correct[side, 0]), int(self.studies.tested[side, 0])
        if of_errors:
            return Arm.of(Counts(n - right, n), _mirrored(prior.risk)).log_odds
        return Arm.of(Counts(right, n), prior.risk).log_odds

    @cached_property
    def marginals(self) -> dict[str, Marginal]:
        positives = contrasts(self._posterior(0), self._posterior(1, of_errors=True))
        negatives = contrasts(self._posterior(0, of_errors=True), self._posterior(1))
        sides = positives["risk_treatment"], negatives["risk_control"]
        ratios = positives["risk_ratio"], negatives["risk_ratio"], positives["odds_ratio"]
        return dict(zip((*SIDES, *RATIOS), (*sides, *ratios), strict=True))

    @property
    def reciprocal_negative(self) -> Marginal:
        return contrasts(self._posterior(1), self._posterior(0, of_errors=True))["risk_ratio"]

    @cached_property
    def log_odds(self) -> Floats:
        return np.array([many_quantiles(self._posterior(i), p) for i, p in enumerate(lattice())])

    @cached_property
    def weights(self) -> Floats:
        return np.full(self.log_odds.shape[1], 1 / self.log_odds.shape[1])

    def marginal(self, values: Floats) -> Marginal:
        return PointsMarginal(values)

    def joint(self) -> Joint:
        return Joint(measures_at(self.log_odds), sampled=False)


@dataclass(frozen=True, eq=False)
class Bivariate(Accuracy):
    draws: MixedDraws

    @property
    def log_odds(self) -> Floats:
        return self.draws.coefficients

    @property
    def weights(self) -> Floats:
        return self.draws.weights

    def marginal(self, values: Floats) -> Marginal:
        return self.draws.marginal(values)

    @cached_property
    def new_log_odds(self) -> Floats:
        return self.log_odds + self.draws.new_effects(np.random.default_rng([self.model.seed, 1]))

    @property
    def priors(self) -> dict[str, Prior | str]:
        correlation = f"lkj({self.model.concentration:g})"
        return super().priors | {"tau": self.model.tau, "correlation": correlation}

    @property
    def notes(self) -> list[Note]:
        return [*super().notes, *self.draws.notes]

    @cached_property
    def marginals(self) -> dict[str, Marginal]:
        draws, found = self.draws, dict[str, Marginal]()
        for suffix, log_odds in (("", self.log_odds), ("_new_study", self.new_log_odds)):
            for side, values in zip(SIDES, special.expit(log_odds), strict=True):
                found[side + suffix] = draws.marginal(values, bounds=(0, 1))
        for (name, logs), rate in zip(log_ratios(self.log_odds).items(), self._tails, strict=True):
            found[name] = draws.marginal(logs, tail_rates=(np.inf, rate)).transform(EXP)
        return found | spread_marginals(draws)

    @property
    def _tails(self) -> tuple[float, ...]:
        """How fast each log ratio's density falls to the right, which says if it has a mean."""
        _, fp, fn, tn = (_tail_from(x, self.model.tau) for x in self.studies.two_by_two.values())
        first, second = (prior.tail_rate for prior in self.model.means)
        return second + fp, second + tn, min(first + fn, second + fp)

    def joint(self) -> Joint:
        columns = {
            name: x.values for name, x in self.marginals.items() if isinstance(x, PointsMarginal)
        }
        return Joint(columns, None if self.draws.chains else self.weights)

    def resampled(self, count: int) -> Ints:
        """The places of draws that count equally."""
        return systematic_resample(self.weights, count)

    def shrunken(self, level: float) -> Floats:
        """Each study's true values: the median and the limits, shaped (side, study, 3)."""
        places = self.resampled(min(STUDY_DRAWS, ALL_STUDY_DRAWS // len(self.studies)))
        log_odds = self.log_odds[:, None, places] + self.draws.effects(places)
        found = np.quantile(log_odds, [0.5, (1 - level) / 2, (1 + level) / 2], axis=-1)
        return special.expit(np.moveaxis(found, 0, -1))


def _tail_from(counts: Ints, tau: Prior) -> float:
    """What these results add to the rate at which a mean log odds' density falls away from them.

    Each adds 1, unless a large τ explains them more cheaply. With k studies that have any, a mean
    at a distance d costs k·d²/2τ², and a half-normal τ costs τ²/2s²: at best d·√k/s together.
    """
    if isinstance(tau, HalfNormal):
        return min(counts.sum(), np.sqrt(np.count_nonzero(counts)) / tau.scale)
    return 0.0 if np.isfinite(tau.tail_rate) else float(counts.sum())


def log_ratios(log_odds: Floats) -> dict[str, Floats]:
    (hit, clear), (miss, alarm) = special.log_expit(log_odds), special.log_expit(-log_odds)
    return dict(zip(RATIOS, (hit - alarm, miss - clear, log_odds.sum(axis=0)), strict=True))


def measures_at(log_odds: Floats) -> dict[str, Floats]:
    with np.errstate(over="ignore"):
        ratios = {name: np.exp(logs) for name, logs in log_ratios(log_odds).items()}
    return dict(zip(SIDES, special.expit(log_odds), strict=True)) | ratios


def spread_marginals(draws: MixedDraws) -> dict[str, Marginal]:
    taus = [draws.marginal(sd, bounds=(0, np.inf)) for sd in draws.sds]
    correlation = draws.marginal(draws.correlations[0], bounds=(-1, 1))
    return dict(zip(SPREADS, (*taus, correlation), strict=True))


def parameter_of(name: str, marginal: Marginal) -> Parameter:
    unit: Unit = "ratio" if name in RATIOS else "plain" if name in SPREADS else "risk"
    label = name.replace("_new_", " in a new ").replace("_", " ").capitalize()
    label = label.replace("Tau", "τ of logit")
    return Parameter(marginal, label, unit, null=1.0 if name in RATIOS else None)


def _mirrored(prior: RiskPrior) -> RiskPrior:
    weights, betas = zip(*prior.components, strict=True)
    return BetaMixture(weights, tuple(Beta(beta.b, beta.a) for beta in betas))
