"""Sensitivity to the priors, for the models of risks, which have no prior on an effect."""

from collections.abc import Mapping
from typing import NamedTuple

from likelier.analyses.meta.hierarchical import HierarchicalArms
from likelier.analyses.meta.options import SIGMA_SCALE
from likelier.analyses.meta.synthesis import Synthesis
from likelier.analyses.questions.effect import SINGLE_ARM_TAU_SCALE, parameter_of
from likelier.analyses.questions.sensitivity_table import TITLE
from likelier.core.measures import ODDS_RATIO, RISK, RISK_DIFFERENCE
from likelier.core.priors import Beta, HalfNormal, OnLogOdds, Prior
from likelier.inference.hierarchical import mean_marginal, new_study_marginal
from likelier.results.numbers import format_level
from likelier.results.parameter import Parameter
from likelier.results.sections import Overview, Section, Table

_JEFFREYS = Beta(0.5, 0.5)


class _Change(NamedTuple):
    """None keeps the prior of the analysis."""

    name: str
    risk: Prior | None = None
    spread: Prior | None = None


def single_arms_sensitivity(found: Synthesis) -> Section:
    rows = {}
    for change in _changes(SINGLE_ARM_TAU_SCALE if found.has_spread else None):
        posterior = found.posterior.refit(
            OnLogOdds(_JEFFREYS) if change.risk else None, change.spread
        )
        rows[change] = {"risk": parameter_of(RISK, RISK.natural(mean_marginal(posterior)))}
        if found.has_spread:
            new = RISK.natural(new_study_marginal(posterior))
            rows[change]["risk_new_study"] = parameter_of(RISK, new, "Risk in a new study")
    return _section(rows, "tau", found.level)


def hierarchical_sensitivity(arms: HierarchicalArms, level: float) -> Section:
    rows = {}
    for change in _changes(SIGMA_SCALE):
        refits = tuple(arm.refit(change.risk, change.spread) for arm in arms.posteriors)
        found = HierarchicalArms(refits).contrasts()
        rows[change] = {
            measure.parameter: parameter_of(measure, found[measure.parameter])
            for measure in (ODDS_RATIO, RISK_DIFFERENCE)
        }
    return _section(rows, "sigma", level)


def _changes(default_scale: float | None) -> list[_Change]:
    changes = [_Change("As analysed"), _Change("Jeffreys", risk=_JEFFREYS)]
    if default_scale is not None:
        changes.append(_Change("Less heterogeneity", spread=HalfNormal(default_scale / 2)))
        changes.append(_Change("More heterogeneity", spread=HalfNormal(default_scale * 2)))
    return changes


def _section(rows: Mapping[_Change, dict[str, Parameter]], spread: str, level: float) -> Section:
    symbol, values, cells, described = {"tau": "τ", "sigma": "σ"}[spread], [], [], []
    for change, parameters in rows.items():
        summaries = {key: parameter.summary(level) for key, parameter in parameters.items()}
        priors = {"prior_risk": change.risk, f"prior_{spread}": change.spread}
        values.append({"name": change.name.lower(), **priors, **summaries})
        prior = ""
        if change.risk or change.spread:
            prior = f"risk {change.risk}" if change.risk else f"{symbol} {change.spread}"
            described.append(prior)
        cells.append((change.name, prior, *(p.text(level) for p in parameters.values())))
    labels = [parameter.label for parameter in next(iter(rows.values())).values()]
    headings = (f"{label}\n({format_level(level)} credible interval)" for label in labels)
    repeated = f"The analysis was repeated under other priors: {'; '.join(described)}."
    by_prior = {name.replace(" ", "\n"): estimate for name, _, estimate, *_ in cells}
    return Section(
        title=TITLE,
        content=[Table(("", "Prior changed", *headings), cells, labels=2)],
        overviews=[Overview(f"{TITLE}: {labels[0].lower()}", by_prior, [repeated])],
        values={"sensitivity": values},
        methods=repeated,
    )
