"""The figures of a plan."""

import numpy as np
from scipy import special

from likelier.analyses.planning.characteristics import Plan
from likelier.analyses.planning.description import percent, risks_text
from likelier.analyses.planning.design import TrialDesign
from likelier.analyses.planning.enumeration import enumerate_trials
from likelier.analyses.planning.options import MAX_PER_ARM
from likelier.core.errors import LimitError
from likelier.results.charts import Axis, Chart, Line, Panel, Panels, Points, Rule

POINTS = 41
SIZES = 24
CHANCE = Axis("Chance of success (%)", percent=True, limits=(0, 1))


def plan_charts(plan: Plan) -> list[Chart]:
    charts: list[Chart] = [_power(plan)]
    if not plan.design.claim.is_single_arm:
        charts.append(_false_positives(plan))
    if plan.truth.assumed:
        charts.insert(0 if plan.target else 2, _sample_size(plan))
    return [*charts, _boundaries(plan)] if plan.design.fractions else charts


def _power(plan: Plan) -> Panels:
    claim, control = plan.design.claim, plan.risk_control
    null = claim.null_risk(control)
    risks = np.sort(null + plan.effect_in_view * np.linspace(-0.4, 1.6, POINTS))
    risks = risks[(risks > 0) & (risks < 1)]
    found = plan.over([(risk, control) for risk in risks.tolist()]).values()
    axis = Axis("True risk with treatment (%)", percent=True)
    rule = Rule("x", null, "Threshold" if claim.has_margin else "No effect")
    layers: list[Line | Points | Rule] = [Line(risks, [each.p_success for each in found]), rule]
    if plan.truth.assumed and plan.power is not None:
        layers.append(Points([plan.truth.assumed.treatment], [plan.power], "Assumed"))
    panels = [Panel(axis, CHANCE, layers)]
    if plan.design.fractions:
        sizes = Line(risks, [each.expected_patients for each in found])
        panels.append(Panel(axis, Axis("Expected patients"), [sizes, rule]))
    caption = f"The true risk with control is {percent(control)}."
    if claim.is_single_arm:
        caption = f"The chance of showing that {claim}."
    return Panels(name="power", title="Power", caption=caption, panels=panels)


def _false_positives(plan: Plan) -> Panels:
    around = special.expit(special.logit(plan.risk_control) + np.array([-1.5, 1.5]))
    found = plan.over_nulls(np.linspace(around[0], around[1], POINTS).tolist())
    risks, rates = [control for _, control in found], [each.p_success for each in found.values()]
    nominal = plan.alpha or 1 - plan.design.success
    panel = Panel(
        Axis("True risk with control (%)", percent=True),
        Axis("False-positive rate (%)", percent=True, limits=(0, 1.15 * max(*rates, nominal))),
        [
            Line(risks, rates),
            Points([plan.risk_control], [plan.false_positive_rate], "Assumed"),
            Rule("y", nominal, percent(nominal)),
        ],
    )
    null = "is just at the threshold" if plan.design.claim.has_margin else "is nil"
    caption = f"The chance of success when the true effect {null}."
    return Panels(name="false-positives", title="False positives", caption=caption, panels=[panel])


def _sample_size(plan: Plan) -> Panels:
    design, truth = plan.design, plan.truth
    assert truth.assumed is not None
    stretch = min(1.6, MAX_PER_ARM / max(design.sizes))
    smaller = np.ceil(min(design.arm_sizes) * np.linspace(0.1, stretch, SIZES)).astype(int)
    allocation = design.arm_sizes[0] / design.arm_sizes[-1]
    sizes = sorted({*smaller.tolist(), min(design.arm_sizes)})
    designs = [design.resized(n, allocation) for n in sizes]
    patients, risks = [each.patients for each in designs], truth.known(design)
    power = [enumerate_trials(each, risks).p_success for each in designs]
    layers: list[Line | Rule] = [
        Line(patients, power, "Power"),
        Rule("x", plan.patients, "Planned"),
    ]
    if truth.design_priors:
        assurance = []
        try:
            for each in designs:
                assurance.append(enumerate_trials(each, truth.models(each)).p_success)
        except LimitError:
            pass  # the curve ends where sizes beyond the plan's own pass the limit
        layers.append(Line(patients[: len(assurance)], assurance, "Assurance"))
    if plan.target:
        layers.append(Rule("y", plan.target.level, "Target"))
    return Panels(
        name="sample-size",
        title="Sample size",
        caption=f"The power if {risks_text(design, truth.assumed)}.",
        panels=[Panel(_patients_axis(design), CHANCE, layers)],
    )


def _boundaries(plan: Plan) -> Panels:
    design, control = plan.design, plan.risk_control
    looks = [look for look in design.looks if look.sizes.treatment]
    stops = [design.stopping_events(look, round(control * look.sizes.control)) for look in looks]
    layers = []
    for label, counts in zip(("Success", "Futility"), zip(*stops, strict=True), strict=True):
        if marks := [
            (sum(look.sizes), events / look.sizes.treatment)
            for look, events in zip(looks, counts, strict=True)
            if events is not None
        ]:
            patients, risks = zip(*marks, strict=True)
            layers.append(Points(patients, risks, label, hollow=label == "Futility"))
    beside = "Observed risk with control"
    opening = f"When control's observed risk is about {percent(control)}, a"
    if design.claim.is_single_arm:
        beside, opening = "Threshold", "A"
    panel = Panel(
        _patients_axis(design),
        Axis("Observed risk with treatment (%)", percent=True),
        [*layers, Rule("y", control, beside)],
    )
    side = "above" if design.claim.above else "below"
    caption = f"{opening} result at or {side} a filled mark is a success."
    caption += " One at or beyond a hollow mark is futile." * bool(design.futility)
    return Panels(name="boundaries", title="Stopping boundaries", caption=caption, panels=[panel])


def _patients_axis(design: TrialDesign) -> Axis:
    return Axis("Patients" if design.claim.is_single_arm else "Patients in both arms", whole=True)
