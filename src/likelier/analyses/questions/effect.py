"""What an analysis hands over, so that tests and sensitivity need to know no analysis."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from likelier.analyses.questions.scales import SCALES, Scale
from likelier.core.errors import OptionError
from likelier.core.marginals import Marginal
from likelier.core.priors import Prior, RiskPrior, effect_prior, real_prior


@dataclass(frozen=True)
class Refit:
    """The analysis under other priors.

    `contrasts` is by scale ("or", "rr", "rd", ...). It is empty when the effect is fixed, or is
    several coefficients at once. `error` is the standard error of a sampled `log_evidence`.
    """

    log_evidence: float | None
    contrasts: Mapping[str, Marginal] = field(default_factory=dict)
    error: float = 0.0


@dataclass(frozen=True)
class SeparateRisks:
    """For `--test-prior independent`: a risk per arm, and the log evidence of one shared risk."""

    treatment_prior: RiskPrior
    control_prior: RiskPrior
    separate: Callable[[RiskPrior, RiskPrior], Refit]
    shared: Callable[[RiskPrior], float]
    by_default: bool = False


@dataclass(frozen=True, kw_only=True)
class Effect:
    """One effect of a fit.

    `contrasts` are the fit's own marginals by scale. `refit(prior, tau_prior)` puts `prior` on
    the effect, which is the contrast named by `scale`, or its log for a ratio; `Point(0)` takes
    the effect out, and as `tau_prior` it takes out the heterogeneity. `prior` and `tau_prior` are
    those that the fit used, where it has such priors. Stock priors are multiplied by `unit`, so
    that a slope can be tested per sd. `control_risk` ties the scales of risk to the odds ratio.
    `refit_keeps` names any prior that refits have and that the fit does not show.
    """

    contrasts: Mapping[str, Marginal]
    refit: Callable[[Prior, Prior | None], Refit] | None
    scale: Scale = SCALES["or"]
    prior: Prior | None = None
    tau_prior: Prior | None = None
    risks: SeparateRisks | None = None
    control_risk: float | None = None
    unit: float = 1.0
    term: str | None = None  # of a regression
    refit_keeps: str | None = None

    @property
    def name(self) -> str:
        """What the prior is on."""
        name = f"log {self.scale.name}" if self.scale.unit == "ratio" else self.scale.name
        return name if self.term is None else f"{name} of {self.term}"

    def read_prior(self, given: Prior | str, option: str) -> Prior:
        """A prior on this effect. The limits of an interval are in the effect's own units."""
        if self.scale.key == "or":
            return effect_prior(given, option, self.control_risk)
        if self.scale.key == "rr" and isinstance(given, str):
            given = given.strip().removeprefix("rr:")
        return real_prior(given, option, ratio=self.scale.unit == "ratio")

    def contrast(self, scale: Scale, option: str) -> Marginal:
        if scale.key not in self.contrasts:
            offered = " or ".join(f"{key}:" for key in self.contrasts)
            raise OptionError(f"{option}: this analysis gives no {scale.name}; use {offered}")
        return self.contrasts[scale.key]

    def under(self, prior: Prior, tau_prior: Prior | None = None) -> Refit:
        """The refit, with the fit's own heterogeneity prior unless another is given."""
        if self.refit is None:
            raise OptionError(
                f"this model has no prior on the {self.name} to change; "
                "use --model random, or --test-prior independent"
            )
        return self.refit(prior, tau_prior or self.tau_prior)
