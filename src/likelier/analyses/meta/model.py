"""The `random` and `common` models: each study has its own effect, or all share one."""

from dataclasses import dataclass, replace
from functools import cached_property

from likelier.analyses.meta.options import ModelOptions
from likelier.analyses.meta.turner import read_turner
from likelier.analyses.questions.beliefs import Belief
from likelier.analyses.questions.effect import (
    EFFECT_SD,
    SINGLE_ARM_TAU_SCALE,
    TAU_SCALE,
    stock_width,
)
from likelier.analyses.questions.options import Questions
from likelier.core.arrays import Ints
from likelier.core.errors import PriorError
from likelier.core.measures import EFFECT, ODDS_RATIO, RISK_CONTRASTS, EffectMeasure
from likelier.core.priors import (
    Beta,
    HalfNormal,
    Normal,
    OnLogOdds,
    Point,
    Prior,
    confined,
    log_odds_prior,
    prior_on,
    risk_prior,
    spread_prior,
    stated_measure,
)
from likelier.core.spelling import mention
from likelier.core.transforms import Transform
from likelier.core.values import FROM_FILE
from likelier.data.studies import Studies
from likelier.inference.frequentist import Observed
from likelier.inference.hierarchical import RandomEffectsPosterior, StudyLikelihoods, integrate

NO_HETEROGENEITY = Point(0)
# The unit of estimates typically 3 in size. Larger ones are not log odds ratios.
_LARGEST_UNIT_OF_LOG_RATIOS = 6.0


@dataclass(frozen=True, eq=False, kw_only=True)
class MetaModel:
    """Studies on one measure, with the priors of their mean and of their heterogeneity τ.

    `given` names the options that the user gave, so that a default can be told from a choice.
    Of case-control studies, the `control_risk` is corrected to the `prevalence`.
    """

    name: str
    studies: Studies
    measure: EffectMeasure
    likelihoods: StudyLikelihoods
    prior_effect: Prior
    prior_tau: Prior
    prior_baseline: Prior | None
    control_risk: float | None
    prevalence: float | None
    given: frozenset[str]

    @classmethod
    def of(cls, studies: Studies, options: ModelOptions, questions: Questions) -> "MetaModel":
        studies = studies.without_empty()
        measure = studies.measure(asked_measure(options, questions))
        likelihoods, prior_baseline = studies.likelihoods(measure, options.prior_baseline)
        if prior_baseline is None:
            options.refuse(["prior_baseline"], f"is for counts in two arms, not {studies.kind}")
        option = "prior_effect" if measure.has_null else "prior_risk"
        if isinstance(given := options.stated.get(option), str) and FROM_FILE.fullmatch(given):
            belief = Belief.read(given, option, measure, studies.outcome, is_free=False)
            prior = belief.prior.risk if isinstance(belief.prior, OnLogOdds) else belief.prior
            options = options.replace(**{option: prior})
            notes = belief.notes(f"The prior on the mean {measure.linear_name}")
            studies = replace(studies, notes=(*studies.notes, *notes))
        return cls(
            name=options.model,
            studies=studies,
            measure=measure,
            likelihoods=likelihoods,
            prior_effect=effect_prior_of(options, measure),
            prior_tau=tau_prior_of(options, measure),
            prior_baseline=prior_baseline,
            control_risk=_control_risk(studies, measure, options, questions),
            prevalence=questions.prevalence,
            given=frozenset(options.stated),
        )

    def on(self, measure: EffectMeasure) -> "MetaModel":
        """The same counts combined on another measure. A prior on τ serves both ratios."""
        defaults = ModelOptions(model=self.name)  # type: ignore[arg-type]
        keeps_tau = measure.unit == self.measure.unit
        return replace(
            self,
            measure=measure,
            likelihoods=self.studies.likelihoods(measure, self.prior_baseline)[0],
            prior_effect=effect_prior_of(defaults, measure),
            prior_tau=self.prior_tau if keeps_tau else tau_prior_of(defaults, measure),
        )

    @cached_property
    def observed(self) -> Observed:
        return self.studies.observed(self.measure)

    @property
    def restatements(self) -> dict[str, Transform]:
        """By key, the maps from the linear scale to each other measure, at the control risk."""
        return {} if self.control_risk is None else self.measure.at_control_risk(self.control_risk)

    def stock(self, width: float) -> float:
        return stock_width(width, self.measure)

    def stands_alone(self, count: int) -> bool:
        """One study shows no heterogeneity, so it is taken on its own unless τ was asked for."""
        return count == 1 and not self.given & {"model", "prior_tau", "vague_weight"}

    def tau_prior_for(self, count: int, where: str = "") -> Prior:
        """The prior on τ in an analysis of this many studies."""
        if self.stands_alone(count):
            return NO_HETEROGENEITY
        needed = 2 if self.prior_effect.proper else 3
        if not self.prior_tau.proper and count < needed:
            raise PriorError(
                f"{mention('prior_tau', self.prior_tau)} has no posterior with fewer than {needed} "
                f"studies{where}; use a proper prior, such as halfnormal(0.5)"
            )
        return self.prior_tau

    def posterior(self, rows: Ints | None = None, where: str = "") -> RandomEffectsPosterior:
        """From these studies, or from all. `where` says in an error which they are."""
        prior_tau = self.tau_prior_for(len(self.studies) if rows is None else rows.size, where)
        return integrate(self.likelihoods, self.prior_effect, prior_tau, rows)

    def log_evidence(self, posterior: RandomEffectsPosterior) -> float | None:
        """None under an improper prior, whose arbitrary height it would carry."""
        priors = posterior.mean.prior, posterior.spread.prior, self.prior_baseline
        return posterior.log_evidence if all(prior.proper for prior in priors if prior) else None


def asked_measure(options: ModelOptions, questions: Questions) -> str | None:
    """The key of the measure that is named, or that a prior says it is on."""
    stated = stated_measure(options.prior_effect) or stated_measure(questions.test_prior)
    return options.measure or (stated.key if stated else None)


def effect_prior_of(options: ModelOptions, measure: EffectMeasure) -> Prior:
    if not measure.has_null:
        prior = _risk_prior(options)
    else:
        options.refuse(["vague_weight"], "is for single arms")
        options.refuse(
            ["prior_risk"], f"is for {mention('model', 'pooled')} or hierarchical, or single arms"
        )
        if options.prior_effect is None:
            return confined(Normal(0, stock_width(EFFECT_SD, measure)), measure.support)
        prior = prior_on(measure, options.prior_effect, "prior_effect")
    if isinstance(prior, Point):
        raise PriorError(f"{prior} leaves nothing to estimate; use {mention('test')}")
    return prior


def _risk_prior(options: ModelOptions) -> Prior:
    if options.prior_effect is None:
        return OnLogOdds(risk_prior(options.prior_risk or Beta(1, 1), "prior_risk"))
    options.refuse(
        ["prior_risk"], f"and {mention('prior_effect')} are on the same risk; give only one"
    )
    return log_odds_prior(options.prior_effect, "prior_effect")


def tau_prior_of(options: ModelOptions, measure: EffectMeasure) -> Prior:
    if options.model == "common":
        return NO_HETEROGENEITY
    if options.prior_tau is None:
        scale = TAU_SCALE if measure.has_null else SINGLE_ARM_TAU_SCALE
        return HalfNormal(stock_width(scale, measure))
    if turner := read_turner(options.prior_tau):
        may_be = measure.key == EFFECT.key and measure.prior_unit <= _LARGEST_UNIT_OF_LOG_RATIOS
        if measure.key != ODDS_RATIO.key and not may_be:
            raise PriorError(
                f"{mention('prior_tau')}: Turner's priors are for odds ratios, "
                f"not the {measure.name}"
            )
        return turner
    return spread_prior(options.prior_tau, "prior_tau")


def gives_risks(measure: EffectMeasure) -> bool:
    """Whether a control risk and this measure say what the risk is with treatment."""
    return measure.key in RISK_CONTRASTS or bool(measure.at_control_risk(0.5))


def _control_risk(
    studies: Studies, measure: EffectMeasure, options: ModelOptions, questions: Questions
) -> float | None:
    if not gives_risks(measure):
        reason = f"turns an odds, risk or hazard ratio into risks, not the {measure.name}"
        options.refuse(["baseline_risk"], reason)
    if questions.case_control:
        reason = f"does not go with {mention('case_control')}; give {mention('prevalence')}"
        options.refuse(["baseline_risk"], reason)
    if questions.withholds_risks:
        return None  # a case-control sample's share of cases is no risk
    return options.baseline_risk or studies.control_risk(questions.log_odds_shift)
