"""The posterior densities of a regression's effects."""

from likelier.analyses.compare.fit import area_of, arms_panel, contrast_panel
from likelier.analyses.logistic.charts import MOST_PANELS
from likelier.analyses.logistic.parameters import RegressionParameters
from likelier.analyses.questions.effect import parameter_of
from likelier.analyses.questions.wording import Wording
from likelier.results.charts import Axis, Densities, DensityPanel
from likelier.results.curves import density_of
from likelier.results.parameter import Parameter

_CAPTION = "Posterior densities. The shaded area is the probability written on it."


def posterior_charts(reported: RegressionParameters, wording: Wording) -> list[Densities]:
    """Of the treatment's effect if there is one, and otherwise of each odds ratio."""
    panels, caption = [], _CAPTION
    if ratio := reported.treatment_ratio:
        panels.append(contrast_panel(parameter_of(reported.measure, ratio), wording))
    if risks := reported.risks:
        arms = arms_panel({name: each.marginal for name, each in risks.items()}, wording)
        panels += [contrast_panel(risks["risk_difference"], wording), arms]
        caption += " Risks are averaged over all the subjects, as if each were in that arm."
    if not panels:
        listed = reported.ratios.listed
        panels = [_panel(reported.odds_ratios[ratio.name]) for ratio in listed[:MOST_PANELS]]
        if len(listed) > MOST_PANELS:
            caption += f" Of {len(listed)} odds ratios, the first {MOST_PANELS} are shown."
    title = f"Posterior effects on {reported.regression.observations.event}"
    return [Densities(name="posterior", title=title, caption=caption, panels=panels)] * bool(panels)


def _panel(ratio: Parameter) -> DensityPanel:
    above = Wording().leads_above(ratio.marginal, 1.0)
    area = area_of(
        f"{'above' if above else 'below'} 1", ratio.tail_text(above=above), 1, above=above
    )
    curve = density_of(ratio.marginal, log=True)
    return DensityPanel(Axis("Odds ratio", log=True), [curve], [area], 1.0, title=ratio.label)
