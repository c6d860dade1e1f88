"""How well the model fits: its residual deviance, as in NICE's technical support document 2."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logit, xlogy

from likelier.analyses.network.posterior import NetworkPosterior
from likelier.core.arrays import Floats
from likelier.core.words import listed, plural
from likelier.results.charts import Axis, Line, Panel, Panels, Points
from likelier.results.sections import Overview, Section

TITLE = "Fit of the model"
BADLY = 3.0  # of deviance for each data point, where about 1 is expected
MOST_NAMED = 8


@dataclass(frozen=True)
class Deviance:
    """Each row's posterior mean deviance and its leverage (Spiegelhalter et al. 2002).

    `signs` are those of the residuals, and `mcse` is of the total.
    """

    means: Floats
    leverages: Floats
    signs: Floats
    mcse: float

    @classmethod
    def of(cls, found: NetworkPosterior) -> "Deviance":
        outcomes, (predictors, weights) = found.draws.model.outcomes, found.fitted
        if found.model.prior_baseline:
            events, n = outcomes.total, outcomes.trials
            best = xlogy(events, events / n) + xlogy(n - events, 1 - events / n) + outcomes.constant
            typical, residuals = logit(found.fitted_risks), events / n - found.fitted_risks
        else:
            values, typical = outcomes.total / outcomes.precision, predictors @ weights
            best, residuals = outcomes.log_likelihood(values), values - typical
        each = 2 * (best - outcomes.log_likelihood(predictors.T))
        means, totals = weights @ each, each.sum(axis=1)
        leverages = means - 2 * (best - outcomes.log_likelihood(typical))
        mcse = math.sqrt(weights**2 @ (totals - means.sum()) ** 2)
        return cls(means, leverages, np.sign(residuals), mcse)

    @property
    def totals(self) -> dict[str, float]:
        total, parameters = self.means.sum(), self.leverages.sum()
        return {
            "residual_deviance": total,
            "mcse": self.mcse,
            "data_points": len(self.means),
            "effective_parameters": parameters,
            "dic": total + parameters,
        }


def fit_section(found: NetworkPosterior) -> Section:
    network, deviance = found.model.network, Deviance.of(found)
    studies, means, leverages = found.model.rows.study, deviance.means, deviance.leverages
    if by_arm := bool(found.model.prior_baseline):
        treatments = [found.names[code] for code in network.arms[network.present].tolist()]
        points: Floats = np.ones(len(means))
    else:  # a study's contrasts are one data point each, but none is any one arm's
        points, means, leverages = (
            np.bincount(studies, x).astype(float) for x in (None, means, leverages)
        )
        studies, treatments = np.arange(len(network)), [None] * len(network)
    entries = [
        {"study": network.labels[study], "treatment": name, "deviance": mean, "leverage": leverage}
        for study, name, mean, leverage in zip(studies, treatments, means, leverages, strict=True)
    ]
    poor = [entries[i] for i in np.argsort(-means) if means[i] > BADLY * points[i]]
    named = [f"{_name(x['study'], x['treatment'])} ({x['deviance']:.1f})" for x in poor]
    totals, point = deviance.totals, "arm" if by_arm else "contrast"
    cells = {
        "Residual deviance": f"{totals['residual_deviance']:,.1f}",
        "Data points": f"{totals['data_points']:,}",
        "DIC": f"{totals['dic']:,.1f}",
    }
    text = (
        f"The residual deviance is {cells['Residual deviance']} on "
        f"{plural(totals['data_points'], point)}; a model that fits has about 1 for each. It has "
        f"{totals['effective_parameters']:,.1f} effective parameters, and its DIC is "
        f"{cells['DIC']}."
    )
    limit = f"a deviance above {BADLY:g}" + " for each contrast" * (not by_arm)
    if poor:
        text += f" Fitted badly, with {limit}: {listed(named, MOST_NAMED, '; ')}."
    else:
        text += f" No {'arm' if by_arm else 'study'} has {limit}, which would be a bad fit."
    return Section(
        title=TITLE,
        content=[text],
        charts=[_leverage_plot(deviance)] if by_arm else [],
        values={"model_fit": totals | {"points": entries, "poorly_fitted": poor}},
        methods="Fit was judged by the posterior mean of the residual deviance, against the number "
        "of data points, and by the deviance information criterion (DIC).",
        overviews=[Overview(TITLE, cells)],
    )


def _name(study: str, treatment: str | None) -> str:
    return f"{treatment} in " * bool(treatment) + "study " * study.isdigit() + study


def _leverage_plot(deviance: Deviance) -> Panels:
    residuals = deviance.signs * np.sqrt(deviance.means)
    across = np.linspace(-1, 1, 101) * math.sqrt(BADLY)
    layers: list[Line | Points] = [
        Line(across, BADLY - across**2, f"Adds {BADLY:g} to the DIC", guide=True),
        Points(residuals, deviance.leverages, "Arm"),
    ]
    panel = Panel(Axis("Deviance residual"), Axis("Leverage"), layers)
    return Panels(
        name="leverage",
        title="The fit of each arm",
        caption="The residual is the square root of the arm's mean deviance, positive if it has "
        "more events than were fitted. An arm beyond the curve is fitted badly or has much "
        "influence.",
        panels=[panel],
    )
