"""What an analysis hands over, so that tests and sensitivity need to know no analysis."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from likelier.core.errors import OptionError, PriorError
from likelier.core.marginals import Marginal
from likelier.core.measures import MEASURES, ODDS_RATIO, RISK_CONTRASTS, EffectMeasure, RiskContrast
from likelier.core.priors import Normal, Prior, RiskPrior, confined
from likelier.core.spelling import mention
from likelier.results.parameter import Parameter

# For log odds ratios: 95% of them between 1/134 and 134, and τ below 1 with probability 95%.
EFFECT_SD, TAU_SCALE = 2.5, 0.5
# Risks differ between populations more than effects do between trials.
SINGLE_ARM_TAU_SCALE = 1.0


def parameter_of(measure: EffectMeasure, natural: Marginal, label: str | None = None) -> Parameter:
    """A posterior of this measure, as it is reported."""
    null = measure.null if measure.has_null else None
    return Parameter(natural, label or measure.label, measure.unit, null)


def contrasts_in(marginals: Mapping[str, Marginal]) -> dict[str, Marginal]:
    """By the measure's key, those of a fit's marginals that measure the effect."""
    return {
        key: marginals[measure.parameter]
        for key, measure in MEASURES.items()
        if measure.parameter in marginals
    }


def stock_width(width: float, measure: EffectMeasure) -> float:
    """The width of a prior that was made for log odds ratios, in this measure's unit.

    Six digits can be printed and typed again, and leave no trace of the unit in any probability.
    """
    return float(f"{width * measure.prior_unit:.6g}")


class LazyContrasts(Mapping[str, Marginal]):
    """Each is made when it is first asked for, since most refits are asked about only one."""

    def __init__(self, keys: Iterable[str], make: Callable[[str], Marginal]) -> None:
        self._made: dict[str, Marginal | None] = dict.fromkeys(keys)
        self._make = make

    def __getitem__(self, key: str) -> Marginal:
        found = self._made[key] = self._made[key] or self._make(key)
        return found

    def __contains__(self, key: object) -> bool:
        return key in self._made

    def __iter__(self) -> Iterator[str]:
        return iter(self._made)

    def __len__(self) -> int:
        return len(self._made)


@dataclass(frozen=True)
class Refit:
    """The analysis under other priors.

    `contrasts` is by the measure's key ("or", "rr", "rd", ...). It is empty when the effect is
    fixed, or is several coefficients at once. `error` is the standard error of a sampled
    `log_evidence`.
    """

    log_evidence: float | None
    contrasts: Mapping[str, Marginal] = field(default_factory=dict)
    error: float = 0.0


@dataclass(frozen=True)
class SeparateRisks:
    """For the test "independent": a risk per arm, and the log evidence of one shared risk.

    The priors are on a sample's risks, and `shift` takes its log odds to the population's.
    """

    treatment_prior: RiskPrior
    control_prior: RiskPrior
    separate: Callable[[RiskPrior, RiskPrior], Refit]
    shared: Callable[[RiskPrior], float]
    shift: float = 0.0
    by_default: bool = False


@dataclass(frozen=True, kw_only=True)
class Effect:
    """One effect of a fit.

    `contrasts` are the fit's own marginals by the measure's key. `refit(prior, tau_prior)` puts
    `prior` on the linear scale of `measure`; `Point(0)` takes the effect out, and as `tau_prior` it
    takes out the heterogeneity. `prior` and `tau_prior` are those that the fit used, where it has
    such priors. `on` gives the same analysis with its priors on another measure, if it has one.
    Stock priors are multiplied by the measure's own unit and by `unit`, so that a slope can be
    tested per sd. `control_risk` ties the measures together. `refit_keeps` names any prior that
    refits have and that the fit does not show. `patient_variance` is the variance of the data's
    own estimate times their patients, for where there is no control risk to give it.
    """

    contrasts: Mapping[str, Marginal]
    refit: Callable[[Prior, Prior | None], Refit] | None
    measure: EffectMeasure = ODDS_RATIO
    on: Callable[[RiskContrast], "Effect"] | None = None
    prior: Prior | None = None
    is_prior_chosen: bool = False  # by the user
    tau_prior: Prior | None = None
    risks: SeparateRisks | None = None
    control_risk: float | None = None
    unit: float = 1.0
    term: str | None = None  # of a regression
    refit_keeps: str | None = None
    other_measures: str = ""  # a sentence on what `on` does
    outcome: str | None = None
    patient_variance: float | None = None

    @property
    def name(self) -> str:
        """What the prior is on."""
        return self.name_on(self.measure)

    def name_on(self, measure: EffectMeasure) -> str:
        name = measure.linear_name if measure.has_null else measure.name
        return name if self.term is None else f"{name} of {self.term}"

    def stock(self, width: float) -> float:
        return stock_width(width * self.unit, self.measure)

    def normal(self, mean: float, sd: float) -> Prior:
        """A normal prior on this effect, within the range that it can have."""
        return confined(Normal(mean, sd), self.measure.support)

    def contrast(self, measure: EffectMeasure, option: str) -> Marginal:
        if measure.key not in self.contrasts:
            offered = " or ".join(f"{key}:" for key in self.contrasts)
            raise OptionError(
                f"{mention(option)}: this analysis gives no {measure.name}; use {offered}"
            )
        return self.contrasts[measure.key]

    def on_measure(self, measure: EffectMeasure, option: str) -> "Effect":
        """The same effect, ready for priors on this measure."""
        if measure.key == self.measure.key:
            return self
        if self.on is None:
            raise PriorError(
                f"{mention(option)}: this analysis cannot take a prior on the {measure.name}; "
                f"state it on the {self.name}"
            )
        return self.on(RISK_CONTRASTS[measure.key])

    def under(self, prior: Prior, tau_prior: Prior | None = None) -> Refit:
        """The refit, with the fit's own heterogeneity prior unless another is given."""
        if self.refit is None:
            raise OptionError(
                f"this model has no prior on the {self.name} to change; use "
                f"{mention('model', 'random')}, or {mention('test_prior', 'independent')}"
            )
        return self.refit(prior, tau_prior or self.tau_prior)
