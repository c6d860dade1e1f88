"""How well the model fits: its residual deviance, as in NICE's technical support document 2."""

import math

import numpy as np
from scipy.special import xlogy

from likelier.analyses.network.posterior import NetworkPosterior
from likelier.core.arrays import Floats
from likelier.core.words import listed
from likelier.results.sections import Overview, Section

TITLE = "Fit of the model"
BADLY = 3.0  # of deviance for each data point, where about 1 is expected
MOST_NAMED = 8


def fit_section(found: NetworkPosterior) -> Section:
    model, network, (predictors, weights) = found.model, found.model.network, found.fitted
    outcomes, rows = found.draws.model.outcomes, model.rows
    if model.prior_baseline:
        events, n = outcomes.total, outcomes.trials
        best = xlogy(events, events / n) + xlogy(n - events, 1 - events / n) + outcomes.constant
        typical = np.log(found.fitted_risks) - np.log1p(-found.fitted_risks)
    else:
        best, typical = outcomes.log_likelihood(rows.values), predictors @ weights
    each = 2 * (best - outcomes.log_likelihood(predictors.T))
    means, totals = weights @ each, each.sum(axis=1)
    leverages = means - 2 * (best - outcomes.log_likelihood(typical))
    total, parameters = means.sum(), leverages.sum()
    if model.prior_baseline:
        studies, what = rows.study, "arms"
        treatments = [found.names[code] for code in network.arms[network.present].tolist()]
        points: Floats = np.ones(len(means))
    else:  # a study's contrasts are one data point each, but none is any one arm's
        studies, what, treatments = np.arange(len(network)), "contrasts", [None] * len(network)
        means, leverages, points = (np.bincount(rows.study, x) for x in (means, leverages, None))
    entries = [
        {"study": network.labels[study], "treatment": name, "deviance": mean, "leverage": leverage}
        for study, name, mean, leverage in zip(studies, treatments, means, leverages, strict=True)
    ]
    poor = [entries[i] for i in np.argsort(-means) if means[i] > BADLY * points[i]]
    named = [
        f"{', '.join(filter(None, [x['study'], x['treatment']]))} ({x['deviance']:.1f})"
        for x in poor
    ]
    which = "arm" if model.prior_baseline else "study"
    text = (
        f"The residual deviance is {total:,.1f} on {len(rows.study):,} {what}; a model that fits "
        f"has about 1 for each. It has {parameters:,.1f} effective parameters, and its DIC is "
        f"{total + parameters:,.1f}. "
    )
    if poor:
        text += f"These fit badly, with their deviance: {listed(named, MOST_NAMED, '; ')}."
    else:
        text += f"No {which} fits badly, with more than {BADLY:g} for each."
    cells = {
        "Residual deviance": f"{total:,.1f}",
        "Data points": f"{len(rows.study):,}",
        "DIC": f"{total + parameters:,.1f}",
    }
    values = {
        "residual_deviance": total,
        "mcse": math.sqrt(weights**2 @ (totals - total) ** 2),
        "data_points": len(rows.study),
        "effective_parameters": parameters,
        "dic": total + parameters,
        "points": entries,
        "poorly_fitted": poor,
    }
    return Section(
        title=TITLE,
        content=[text],
        values={"model_fit": values},
        methods="Fit was judged by the posterior mean of the residual deviance, against the number "
        "of data points, and by the deviance information criterion (DIC).",
        overviews=[Overview(TITLE, cells)],
    )
