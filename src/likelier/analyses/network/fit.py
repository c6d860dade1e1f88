"""The result of a network meta-analysis, put together from all that was asked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from likelier.analyses.meta.outcomes import Outcome
from likelier.analyses.meta.synthesis import FurtherAnalysis
from likelier.analyses.network import charts, description, tables
from likelier.analyses.network.contributions import contributions_section
from likelier.analyses.network.deviance import fit_section
from likelier.analyses.network.geometry import Geometry
from likelier.analyses.network.inconsistency import inconsistency_section
from likelier.analyses.network.league import league_section
from likelier.analyses.network.model import NetworkModel
from likelier.analyses.network.options import NetworkOptions
from likelier.analyses.network.posterior import NetworkPosterior
from likelier.analyses.network.ranks import ranks_section
from likelier.analyses.network.refits import regression, sensitivity_section
from likelier.analyses.questions.options import Questions
from likelier.analyses.questions.thresholds import thresholds_by_parameter
from likelier.core.errors import DataError, OptionError
from likelier.core.joint import Joint
from likelier.core.marginals import Marginal
from likelier.core.measures import EffectMeasure
from likelier.core.notes import Note
from likelier.core.words import listed
from likelier.data.cells import quoted
from likelier.data.levels import Factor
from likelier.data.networks.kinds import TreatmentNetwork
from likelier.results.charts import Chart
from likelier.results.fit import Fit
from likelier.results.parameter import Parameter
from likelier.results.records import EvidenceBasis, fingerprint
from likelier.results.sections import Description, Section


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkFit(Fit):
    posterior: NetworkPosterior

    @property
    def treatments(self) -> tuple[str, ...]:
        return self.posterior.names

    def contrast(self, treatment: Any, against: Any, *, new_study: bool = False) -> Marginal:
        """The posterior of any treatment against any other, on the measure's own scale."""
        found = self.posterior
        pair = _place(treatment, found.names), _place(against, found.names)
        if not any({*pair} <= {*part} for part in found.parts):
            raise DataError(f"No chain of studies joins {quoted(treatment)} to {quoted(against)}.")
        return found.natural(found.linear(pair, new_study=new_study))

    @property
    def all_notes(self) -> list[Note]:
        return [*super().all_notes, *self._further_notes]

    @cached_property
    def _further_notes(self) -> list[Note]:
        return [*description.data_notes(self.posterior), *description.prior_notes(self.posterior)]

    def describe(self) -> Description:
        return description.describe(self.posterior)

    def sketched_chart(self) -> Chart:
        return charts.against_reference(self.posterior)

    def main_charts(self) -> Sequence[Chart]:
        return [self.sketched_chart(), charts.network_plot(self.posterior)]

    def charts(self) -> Sequence[Chart]:
        return [*super().charts(), *_studies_section(self.posterior).charts]

    def names(self) -> list[str]:
        return [*super().names(), *self.treatments, *self.posterior.model.network.labels]

    def details(self) -> Mapping[str, Any]:
        found = self.posterior
        return {
            "reference": found.names[found.references[0]],
            "parts": [[found.names[each] for each in part] for part in found.parts],
            "computation": found.draws.details,
            "ranks": None,
            "inconsistency": None,
        }

    def make_joint(self) -> Joint:
        """Of the main fit, so without any regression's parameters."""
        draws, own = self.posterior.draws, self.posterior.parameters
        shape = (draws.chains, -1) if draws.chains else (-1,)
        columns = {name: each.marginal.points()[0].reshape(shape) for name, each in own.items()}
        return Joint(columns, None if draws.chains else draws.weights)


def fit_network(network: TreatmentNetwork, asked: NetworkOptions, outcome: Outcome) -> NetworkFit:
    model, geometry = NetworkModel.of(network, outcome, asked.seed, asked.draws), Geometry(network)
    references = _references(geometry, asked.reference)
    risk = _control_risk(model, references[0], outcome)
    questions = outcome.questions.directed(outcome.wording.event_is)
    draws = model.fit()
    found = NetworkPosterior(model, geometry, draws, references, outcome.wording, asked.level, risk)
    further = FurtherAnalysis(None)
    if network.covariates:
        further = regression(found, outcome.options.prior_slope)
    priors = {
        "effect": model.prior_effect,
        "tau": model.prior_tau if model.has_spread else None,
        "baseline": model.prior_baseline,
    }
    vague = {"baseline": str(model.prior_baseline)} if model.prior_baseline else {}
    fit = NetworkFit(
        analysis="network",
        model=asked.model,
        method=draws.method,
        posterior=found,
        parameters=found.parameters | dict(further.parameters),
        priors={name: prior for name, prior in priors.items() if prior} | dict(further.priors),
        data={"studies": len(network), "arms": network.sizes.sum(), "treatments": found.names}
        | {"measure": model.measure.name, "likelihood": model.pairs.likelihood}
        | ({"baseline_risk": risk} if risk else {})
        | network.reading.to_dict(),
        outcome=network.outcome,
        event_is=outcome.wording.event_is,
        is_measurement=outcome.wording.is_measurement,
        level=asked.level,
        log_evidence=draws.log_evidence,
        log_evidence_error=draws.log_evidence_error,
        evidence_basis=EvidenceBasis(fingerprint(*network.figures[network.present].T), vague),
        seed=asked.seed,
        remarks=[*draws.notes, *network.notes, *outcome.studies.notes, *further.notes],
    )
    _add_sections(fit, asked, questions, further.section)
    return fit


def _add_sections(
    fit: NetworkFit, asked: NetworkOptions, questions: Questions, regressed: Section | None
) -> None:
    found = fit.posterior
    fit.add(partial(_estimates_among_outcomes, found))
    if questions.thresholds or questions.rope:
        fit.add(_thresholds_section(found, questions))
    fit.add(partial(league_section, found))
    if found.sign:
        fit.add(partial(ranks_section, found))
    fit.add(partial(fit_section, found))
    check = partial(inconsistency_section, found, asked=asked.inconsistency)
    fit.offer(check, asked=asked.inconsistency)
    if regressed:
        fit.add(regressed)
    if asked.contributions:
        fit.add(contributions_section(found, asked.contributions_by))
    fit.offer(partial(sensitivity_section, found), asked=asked.sensitivity)
    fit.for_report.append(partial(_studies_section, found))


def _place(name: Any, treatments: tuple[str, ...], option: str | None = None) -> int:
    place = Factor(np.arange(len(treatments)), treatments, treatments, "").search(name)
    if place is None:
        known = listed([*map(quoted, treatments)], 30)
        message = f"There is no treatment {quoted(name)} in this network. It has {known}."
        raise DataError(message, option=option, candidates=treatments)
    return place


def _references(geometry: Geometry, given: Any) -> list[int]:
    usual = [geometry.usual_reference(part) for part in geometry.parts]
    if given is None:
        return usual
    chosen = _place(given, geometry.network.treatments, "reference")
    return [
        chosen,
        *(x for x, part in zip(usual, geometry.parts, strict=True) if chosen not in part),
    ]


def _control_risk(model: NetworkModel, reference: int, outcome: Outcome) -> float | None:
    """As stated; or that of all the reference's arms, by Laplace's rule, so never 0 or 1."""
    if not model.measure.at_control_risk(0.5):
        reason = f"turns an odds, risk or hazard ratio into risks, not the {model.measure.name}"
        outcome.options.refuse(["baseline_risk"], reason)
    if outcome.options.baseline_risk or not model.prior_baseline:
        return outcome.options.baseline_risk
    events, n = model.network.figures[model.network.arms == reference].sum(axis=0)
    return float((events + 1) / (n + 2))


def _thresholds_section(found: NetworkPosterior, questions: Questions) -> Section:
    section = thresholds_by_parameter(questions, partial(_on_scale, found))
    if not (weak := [found.versus(each) for each in found.basic if found.mark(each)]):
        return section
    caution = f"The probabilities of {listed(weak, 8, '; ')} rest mostly on the prior."
    return replace(section, content=[*section.content, caution])


def _on_scale(found: NetworkPosterior, scale: EffectMeasure, option: str) -> dict[str, Parameter]:
    """The parameters that a threshold on this scale is about."""
    own = found.measure
    keys = [own.key, *([*own.at_control_risk(0.5), "risk"] if found.control_risk else ())]
    if scale.key not in keys:
        offered = " or ".join(f"{key}:" for key in keys)
        raise OptionError(f"{option}: this analysis gives no {scale.name}; use {offered}")
    return {x: each for x, each in found.parameters.items() if x.startswith(f"{scale.parameter}[")}


def _estimates_among_outcomes(found: NetworkPosterior) -> Section:
    """One fit prints these itself, and several print only their sections."""
    # Outcomes on different measures go in different tables.
    rows = [
        row
        for table in description.estimates(found)
        for row in tables.as_overviews(table, f"{table.title}: {found.measure.name}")
    ]
    return Section(title="", overviews=rows, asked=False)


def _studies_section(found: NetworkPosterior) -> Section:
    return Section(
        title="The studies",
        content=[tables.by_treatment(found), tables.by_comparison(found)],
        charts=[charts.studies_forest(found), *charts.funnels(found)],
    )
