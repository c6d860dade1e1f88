"""Posterior densities: of one study's accuracy, and of the heterogeneity beside its priors."""

import numpy as np

from likelier.analyses.accuracy.posterior import SPREADS, Accuracy, Bivariate
from likelier.core.priors import Beta
from likelier.data.studies.diagnostic import SIDES
from likelier.results.charts import Axis, Densities, Density, DensityPanel
from likelier.results.curves import density_of, prior_over


def posterior_chart(found: Accuracy) -> Densities:
    sides = (found.parameters[side] for side in SIDES)
    return Densities(
        name="posterior",
        title="Posteriors of the sensitivity and specificity",
        panels=[DensityPanel(Axis.of(p.label, p.unit), [density_of(p.marginal)]) for p in sides],
    )


def heterogeneity_chart(found: Bivariate) -> Densities:
    spreads = [found.parameters[name] for name in SPREADS]
    after = [density_of(each.marginal, "Posterior", group="spread") for each in spreads]
    before = [prior_over(found.model.tau, curve, group="spread") for curve in after[:2]]
    # Under the LKJ prior, (1 + correlation) / 2 is a symmetric beta.
    shares, shape = np.linspace(0, 1, 101), found.model.concentration
    height = np.exp(Beta(shape, shape).logpdf(shares)) / 2
    before.append(Density(2 * shares - 1, height, "Prior", prior=True, group="spread"))
    return Densities(
        name="heterogeneity",
        title="Heterogeneity before and after the data",
        caption="Where a posterior follows its prior, the studies have said little.",
        panels=[
            DensityPanel(Axis(each.label), curves)
            for each, *curves in zip(spreads, after, before, strict=True)
        ],
    )
