"""The `random` and `common` models in words, with notes on where the answer rests on a prior."""

from collections.abc import Sequence

import numpy as np

from likelier.analyses.meta import as_reviewed
from likelier.analyses.meta.model import MetaModel
from likelier.analyses.meta.synthesis import Synthesis
from likelier.analyses.questions.effect import TAU_SCALE
from likelier.analyses.questions.prior_conflict import has_conflict, prior_conflict
from likelier.analyses.questions.wording import estimate_in_words
from likelier.core.marginals import Marginal
from likelier.core.measures import EFFECT, MEASURES, RISK_DIFFERENCE
from likelier.core.notes import Note
from likelier.core.priors import HalfNormal, Point, Prior
from likelier.core.spelling import mention
from likelier.core.words import plural
from likelier.data.studies import Studies
from likelier.inference.frequentist import dersimonian_laird
from likelier.inference.hierarchical import mean_marginal
from likelier.results.numbers import (
    format_error,
    format_estimate,
    format_interval,
    format_level,
    format_number,
    format_tail,
)
from likelier.results.parameter import Parameter, estimates_table
from likelier.results.sections import Description, Table

FEW_STUDIES = 5  # with fewer, the prior on τ sets much of the interval's width
TOO_INACCURATE = 1e-3  # an error in a probability that would show in its printed percentage
_PROBES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
_LITTLE_LEARNT = 0.15  # the largest change in cumulative probability from prior to posterior


def describe(found: Synthesis, remarks: Sequence[Note], shares_columns: bool) -> Description:
    """`remarks` are the fit's notes so far, which may say that a default prior does not suit."""
    measure, level, overall = found.measure, found.level, found.overall
    names = dict.fromkeys((measure.parameter, RISK_DIFFERENCE.parameter))
    shown = [found.parameters[name] for name in names if name in found.parameters]
    overview = overview_cells(found.studies, [] if shares_columns else shown, level)
    if shares_columns:
        overview = as_reviewed.overview_cells(found, overview)
    if tau := found.tau:
        overview["τ"] = format_number(tau.marginal.median, tau.unit, 1)
    elif _stands_alone(found):
        overview["τ"] = ""  # holds the column's place among other outcomes
    if measure.has_null:
        overview |= found.wording.overview(overall.marginal, measure.null)
    model = "common effect" if found.model.name == "common" else "random effects"
    sentences = _direction(found), size(overall, measure.name, level), _prediction(found)
    return Description(
        title=title("one study" if _stands_alone(found) else model, found.studies.outcome),
        source=found.studies.reading.sentences(),
        read=[found.studies.summary(found.wording.treatment, found.wording.control)],
        answer=" ".join(filter(None, sentences)),
        tables=[_table(found)],
        accuracy=accuracy(found.posterior.error),
        methods=_methods(found, has_conflict([*remarks, *_overall_conflicts(found)])),
        overview=overview,
    )


def title(model: str, outcome: str | None) -> str:
    return f"Meta-analysis, {model}" + (f": {outcome}" if outcome else "")


def size(parameter: Parameter, name: str, level: float) -> str:
    return f"The {name} is {estimate_in_words(parameter.marginal, parameter.unit, level)}."


def accuracy(error: float) -> str:
    return (
        "Computed by numerical integration, with no simulation; probabilities have an estimated "
        f"error of {format_error(error)}."
    )


def overview_cells(studies: Studies, parameters: list[Parameter], level: float) -> dict[str, str]:
    estimates = {p.label.replace(" (", "\n("): p.text(level) for p in parameters}
    return {"Studies": f"{len(studies):,}"} | estimates


def _stands_alone(found: Synthesis) -> bool:
    return found.model.stands_alone(len(found.studies))


def _direction(found: Synthesis) -> str:
    measure, effect = found.measure, found.overall.marginal
    if not measure.has_null:
        return ""
    if measure.key == EFFECT.key and not found.wording.event_is:
        average = " on average" if found.has_spread else ""
        above, below = (format_tail(effect, 0, above=side) for side in (True, False))
        return f"The probability that the effect is{average} above 0 is {above} (below: {below})."
    if found.wording.is_measurement:
        return found.wording.verdict(effect, measure.null, "mean")
    is_risk = found.model.control_risk is not None or measure.unit != "ratio"
    noun = "risk" if is_risk else measure.name.removesuffix(" ratio")
    return found.wording.verdict(effect, measure.null, noun)


def _prediction(found: Synthesis) -> str:
    if not (new := found.new_study):
        return ""
    interval = format_interval(*new.marginal.interval(found.level), new.unit)
    which = "the average over studies" if found.measure.has_null else "for a typical study"
    level = format_level(found.level)
    return f"That is {which}; in a new study, the {level} credible interval is {interval}."


def _restated(model: MetaModel) -> str:
    """The measures that depend on the control risk: "risk ratio and difference"."""
    names = sorted((MEASURES[key].name for key in model.restatements), reverse=True)
    return " and ".join(names).replace("and risk", "and")


def _table(found: Synthesis) -> Table:
    measure, parameters = found.measure, found.parameters
    names = [measure.parameter, f"{measure.parameter}_new_study", "risk_ratio", "risk_difference"]
    names += [measure.linear_parameter] * (not measure.is_linear) + ["tau", "i_squared"]
    shown = [parameters[name] for name in dict.fromkeys(names) if name in parameters]
    remarks = [_absolute_effect(found)]
    if "tau" in parameters:
        remarks.append(f"τ is the sd of the true {measure.linear_name} across studies.")
    if "i_squared" in parameters:
        remarks.append("I² is its share of the variance of a typical study's estimate.")
    table = estimates_table(shown, found.level)
    return table.footnoted(*remarks)


def _absolute_effect(found: Synthesis) -> str:
    if (risk := found.model.control_risk) is None:
        return ""
    treated = risk + found.parameters["risk_difference"].marginal.median
    whose = "the population's" if found.model.prevalence else "the studies'"
    whose = "the stated" if "baseline_risk" in found.model.given else whose
    control = f"{whose} control risk of {format_number(risk, 'risk')}"
    if not 0 <= treated <= 1:
        return f"A difference of that size cannot hold at {control}."
    after = format_number(treated, "risk")
    if not (count := len(found.model.restatements)):
        return f"Treatment would take {control} to {after}."
    verb = "holds" if count == 1 else "hold"
    return f"The {_restated(found.model)} {verb} at {control}, which treatment takes to {after}."


def _methods(found: Synthesis, priors_conflict: bool) -> str:
    model, measure = found.model, found.measure
    true = f"The true {measure.linear_name} was"
    if found.has_spread:
        spread = f"{true} normal across studies, with an unknown mean and standard deviation τ"
        bounded = measure.key == RISK_DIFFERENCE.key and not model.likelihoods.has_closed_form
        spread += ", and cut off at −1 and 1." if bounded else "."
    elif _stands_alone(found):
        spread = "There was one study, so no heterogeneity was estimated or allowed for."
    else:
        spread = f"{true} the same in every study."
    sentences = [found.studies.methods(measure), spread]
    if count := len(model.restatements):
        verb, them = ("is", "it") if count == 1 else ("are", "them")
        sentences.append(
            f"The {_restated(model)} {verb} conditional on the control risk stated with {them}."
        )
    sentences.append(_scale_of_priors(found))
    if not (priors_conflict or model.given & {"prior_effect", "prior_tau", "prior_risk"}):
        sentences.append(
            "The default priors leave room for any plausible value, and discount only extreme "
            "effects and heterogeneity, which few studies cannot rule out."
        )
    return " ".join(filter(None, sentences))


def _scale_of_priors(found: Synthesis) -> str:
    used = {"prior_effect", "prior_tau"} if found.has_spread else {"prior_effect"}
    if not found.measure.has_own_unit or used <= found.model.given:
        return ""
    return (
        f"The default priors take their scale from {found.studies.scale_of_priors(found.measure)}, "
        "so that no probability depends on the unit."
    )


def accuracy_notes(error: float, limit: float = TOO_INACCURATE) -> list[Note]:
    if error <= limit:
        return []
    message = f"The integration did not settle: probabilities may be out by {error:.1g}."
    return [Note("numerical-error", message, urgent=True)]


def conflict_notes(
    model: MetaModel, mean: Marginal, tau: Marginal | None, where: str = ""
) -> list[Note]:
    """For the default priors. That on the risk of single arms is uniform, and rules nothing out."""
    notes = []
    if model.measure.has_null and "prior_effect" not in model.given:
        subject = f"the {model.measure.linear_name}{where}"
        notes += prior_conflict(subject, "prior_effect", model.prior_effect, mean)
    if tau and "prior_tau" not in model.given:
        notes += prior_conflict(f"the heterogeneity τ{where}", "prior_tau", model.prior_tau, tau)
    return notes


def _overall_conflicts(found: Synthesis) -> list[Note]:
    return conflict_notes(found.model, found.mean, found.tau.marginal if found.tau else None)


def prior_notes(found: Synthesis) -> list[Note]:
    """How the answer depends on the priors and on the model's view of heterogeneity."""
    notes = _overall_conflicts(found)
    if scale := _scale_of_priors(found):
        own = f"To set your own, give {mention('prior_effect')} and {mention('prior_tau')}."
        notes.append(Note("unknown-scale", f"{scale} {own}"))
    if _stands_alone(found):
        message = (
            "There is only one study, so this is its own result, and says nothing of how studies "
            f"differ. {mention('model', 'random')} adds what the prior expects of that, and "
            "predicts a new study."
        )
        return [*notes, Note("one-study", message)]
    if not found.has_spread:
        return notes + _unmodelled_heterogeneity(found.model)
    return notes + tau_mostly_prior(found.tau, found.prior_tau) + _few_studies(found)


def _unmodelled_heterogeneity(model: MetaModel) -> list[Note]:
    pooled = dersimonian_laird(model.observed)
    if pooled is None or not pooled.degrees or (pooled.p_heterogeneity or 0.0) > 0.05:
        return []
    message = (
        f"The studies differ by more than chance (I² {100 * (pooled.i_squared or 0):.0f}%), which "
        f"this model rules out, so its interval is too narrow. Use {mention('model', 'random')}."
    )
    return [Note("heterogeneity", message)]


def tau_mostly_prior(tau: Parameter | None, prior: Prior) -> list[Note]:
    if not tau or not prior.proper:
        return []
    quantiles = prior.quantile(_PROBES)
    if np.abs(tau.marginal.cdf(quantiles) - _PROBES).max() > _LITTLE_LEARNT:
        return []
    after, before = (format_number(x, tau.unit) for x in (tau.marginal.median, quantiles[2]))
    message = (
        f"The heterogeneity τ is mostly its prior handed back, not a finding: its median is "
        f"{after}, against {before} beforehand."
    )
    return [Note("tau-mostly-prior", message)]


def _few_studies(found: Synthesis) -> list[Note]:
    """How far the answer moves if more heterogeneity is allowed."""
    count, prior, measure = len(found.studies), found.prior_tau, found.measure
    if count >= FEW_STUDIES or isinstance(prior, Point):
        return []
    is_like_default = isinstance(prior, HalfNormal)
    other = prior.widened(2) if is_like_default else HalfNormal(found.model.stock(TAU_SCALE))
    refit = found.posterior.refit(prior_spread=other, only_mean=True, tolerance=TOO_INACCURATE / 2)
    effect = measure.natural(mean_marginal(refit))
    message = (
        f"With only {plural(count, 'study', 'studies')}, the interval depends on the prior for τ. "
        f"Under {other} the {measure.name} would be "
        f"{format_estimate(effect, measure.unit, found.level)}."
    )
    return [Note("few-studies", message)]
