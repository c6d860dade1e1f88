"""The result of `compare`, in words and figures."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from likelier.analyses.compare.trials import Trial
from likelier.analyses.questions.effect import parameter_of
from likelier.analyses.questions.wording import Wording, estimate_in_words
from likelier.core.joint import Joint
from likelier.core.marginals import Marginal
from likelier.core.measures import ODDS_RATIO, RISK_CONTRASTS, RISK_RATIO
from likelier.core.priors.risk import OnMeasure
from likelier.core.words import count_text
from likelier.data.counts import Counts
from likelier.results.charts import Area, Axis, Chart, Densities, DensityPanel
from likelier.results.curves import density_of
from likelier.results.fit import Fit
from likelier.results.numbers import format_from_log, format_number
from likelier.results.parameter import Parameter, estimates_table
from likelier.results.sections import Description

_INDEPENDENT = (
    "The events in each arm were binomial. The two risks had independent priors, {risk} under "
    "treatment and {control} under control; a beta(a, b) prior weighs as much as a + b patients."
)
_ON_ODDS_RATIO = (
    "The events in each arm were binomial, with log odds m + d/2 under treatment and m − d/2 under "
    "control. The log odds ratio d had the prior {effect}, and m had {baseline}."
)
_ON_OTHER_MEASURE = (
    "The events in each arm were binomial. The two risks were fixed by their {measure} and by the "
    "mean of their log odds, m (Richardson, Robins and Wang 2017). The {measure} had the prior "
    "{effect}, and m had {baseline}."
)


def risk_parameters(marginals: Mapping[str, Marginal], wording: Wording) -> dict[str, Parameter]:
    """Both risks and their contrasts, labelled."""
    arms = {"risk_treatment": wording.treatment, "risk_control": wording.control}
    parameters = {key: Parameter(marginals[key], f"Risk, {arms[key]}", "risk") for key in arms}
    for measure in RISK_CONTRASTS.values():
        parameters[measure.parameter] = parameter_of(measure, marginals[measure.parameter])
    for ratio in (RISK_RATIO, ODDS_RATIO):
        if log_ratio := marginals.get(ratio.linear_parameter):
            label = ratio.linear_name.capitalize()
            parameters[ratio.linear_parameter] = Parameter(log_ratio, label, null=0.0)
    return parameters


def area_of(claim: str, chance: str, edge: float, *, above: bool) -> Area:
    label = f"P({claim}) {chance}" if chance[0] in "<>" else f"P({claim}) = {chance}"
    return Area(edge, math.inf, label) if above else Area(-math.inf, edge, label)


def contrast_panel(parameter: Parameter, wording: Wording) -> DensityPanel:
    """A contrast's density, shaded beyond no effect on the side that the answer leads with."""
    null, log = parameter.null or 0.0, parameter.unit == "ratio"
    above = wording.leads_above(parameter.marginal, null)
    side = f"{'higher' if above else 'lower'} with {wording.treatment}"
    claim = f"{wording.treatment} better" if wording.event_is else side
    area = area_of(claim, parameter.tail_text(above=above), null, above=above)
    axis = Axis.of(parameter.label, parameter.unit)
    curve = density_of(parameter.marginal, log=log)
    return DensityPanel(axis, [curve], [area], null, wording.sides)


def arms_panel(fit: Fit | Mapping[str, Marginal], wording: Wording) -> DensityPanel:
    arms = {"risk_treatment": wording.treatment, "risk_control": wording.control}
    curves = [density_of(fit[key], name[0].upper() + name[1:]) for key, name in arms.items()]
    return DensityPanel(Axis("Risk (%)", percent=True), curves)


def posterior_chart(title: str | None, panels: Sequence[DensityPanel]) -> Densities:
    return Densities(
        name="posterior",
        title=title or "Posterior distributions",
        caption="Posterior densities. The shaded area is the probability written on it.",
        panels=panels,
    )


@dataclass(kw_only=True, eq=False, repr=False)
class CompareFit(Fit):
    trial: Trial
    main: str  # the contrast that the answer is about
    sampling: str  # how a case-control sample was handled; empty for a trial
    build_joint: Callable[[], Joint]

    @property
    def _main(self) -> Parameter:
        return self.parameters[self.main]

    @property
    def _error(self) -> str:
        if self.numerical_error is None:
            return "about six digits"
        return f"within about {format_from_log(math.log(max(self.numerical_error, 1e-6)), 1)}"

    def make_joint(self) -> Joint:
        joint = self.build_joint()
        return replace(joint, columns={name: joint.columns[name] for name in self.parameters})

    def describe(self) -> Description:
        trial, wording, main = self.trial, self.trial.wording, self._main
        null, with_risks = main.null or 0.0, "risk_difference" in self
        arms = {wording.treatment: trial.treatment, wording.control: trial.control}
        counts = "; ".join(
            f"{name} {counts_text(arm, not self.sampling)}" for name, arm in arms.items()
        )
        shown = [self.parameters[self.lead]] if self.lead and self.lead != self.main else []
        size = estimate_in_words(main.marginal, main.unit, self.level)
        return Description(
            title="Two arms compared" + (f": {self.outcome}" if self.outcome else ""),
            source=trial.reading.sentences(),
            read=[f"Events: {counts}."],
            answer=f"{wording.verdict(main.marginal, null, 'risk' if with_risks else 'odds')} "
            f"The {self.main.replace('_', ' ')} is {size}.",
            tables=[estimates_table(self.parameters.values(), self.level)],
            accuracy=f"Computed by numerical integration, to {self._error}, with no simulation.",
            methods=f"{self._methods()} {self.sampling}".strip(),
            overview={
                "Treatment": "/".join(map(count_text, trial.treatment)).replace(",", ""),
                "Control": "/".join(map(count_text, trial.control)).replace(",", ""),
                **{p.label.replace(" (", "\n("): p.text(self.level) for p in (main, *shown)},
                **wording.overview(main.marginal, null),
            },
        )

    def _methods(self) -> str:
        effect = self.priors.get("effect")
        if effect is None:
            return _INDEPENDENT.format_map({"control": self.priors["risk"], **self.priors})
        if not isinstance(effect, OnMeasure):
            return _ON_ODDS_RATIO.format_map(self.priors)
        stated = {"measure": effect.measure.linear_name, "effect": effect.prior}
        return _ON_OTHER_MEASURE.format_map({**self.priors, **stated})

    def sketched_chart(self) -> Chart:
        return posterior_chart(self.outcome, [contrast_panel(self._main, self.trial.wording)])

    def main_charts(self) -> Sequence[Chart]:
        wording = self.trial.wording
        arms = [arms_panel(self, wording)] if "risk_treatment" in self else []
        return [posterior_chart(self.outcome, [*arms, contrast_panel(self._main, wording)])]


def counts_text(arm: Counts, as_risk: bool = True) -> str:
    share = f" ({format_number(arm.events / arm.n, 'risk')})" if as_risk and arm.n else ""
    return f"{count_text(arm.events)} of {count_text(arm.n)}{share}"
