"""A plan in sentences and tables, with what its reader should know before relying on it."""

from collections.abc import Sequence

from likelier.analyses.planning.arm_models import Arms
from likelier.analyses.planning.characteristics import Plan
from likelier.analyses.planning.design import TrialDesign
from likelier.analyses.planning.enumeration import NOBODY, Characteristics
from likelier.analyses.planning.search import STEADY
from likelier.analyses.planning.truth import Truth
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import plural
from likelier.results.numbers import format_level, format_probability
from likelier.results.sections import Description, Table

ACCURACY = "Computed by enumerating the possible results, with no simulation."
DROPOUT = " Sizes count patients with an outcome, and dropout was taken to be unrelated to it."
# Tails too small to matter are left out of the sums.
RESOLUTION = 1e-5


def chance(p: float) -> str:
    return format_probability(p, RESOLUTION)


def percent(risk: float) -> str:
    return f"{100 * risk:.4g}%"


def risks_text(design: TrialDesign, risks: Arms[float]) -> str:
    treatment, control = map(percent, risks)
    if design.claim.is_single_arm:
        return f"the true risk is {treatment}"
    return f"the true risks are {treatment} with treatment and {control} with control"


def methods_text(design: TrialDesign) -> str:
    model = "in each arm were binomial, with independent beta priors on the two risks"
    if design.claim.is_single_arm:
        model = "were binomial, with a beta prior on their risk"
    return " ".join(design_sentences(design)) + (
        f" The events {model}, and every outcome was taken to be known at the look that follows "
        "it. The chance of each decision was summed over the possible event counts."
    )


def sizes_text(sizes: Arms[int]) -> str:
    if not sizes.control:
        return f"{sizes.treatment:,} patients in a single arm"
    if sizes.treatment == sizes.control:
        return f"{sum(sizes):,} patients ({sizes.control:,} per arm)"
    return f"{sum(sizes):,} patients ({sizes.treatment:,} treatment, {sizes.control:,} control)"


def design_sentences(design: TrialDesign) -> list[str]:
    interim = design.looks[:-1]
    rule = f"Success: the probability that {design.claim} exceeds {format_level(design.success)}"
    if not interim:
        return [f"Design: {sizes_text(design.sizes)}, analysed once, at the end.", f"{rule}."]
    sentences = [
        f"Design: up to {sizes_text(design.sizes)}, with {plural(len(interim), 'interim look')}."
    ]
    if not design.interim_success:
        sentences.append(f"{rule} at any look.")
    elif min(design.interim_success) == 1:
        sentences.append(f"{rule} at the end.")
    else:
        early = _cutoffs(design.interim_success)
        sentences.append(f"{rule} at the end, or {early} at an interim look.")
    if design.futility:
        what = "the predictive probability of final success"
        what = what if design.predictive else "that probability"
        sentences.append(
            f"Futility: stop at a look if {what} is below {_cutoffs(design.futility)}."
        )
    return sentences


def _cutoffs(values: Sequence[float]) -> str:
    return ", then ".join(map(format_level, values if len(set(values)) > 1 else values[:1]))


def design_priors_text(truth: Truth) -> str:
    names = {"treatment": "treatment risk", "control": "control risk", "effect": "log odds ratio"}
    return "; ".join(f"{names[name]} {prior}" for name, prior in truth.design_priors.items())


IMPOSSIBLE = "–"


def describe_plan(plan: Plan) -> Description:
    if plan.design.claim.is_single_arm:
        tables = [_rule_table(plan), _power_table(plan)]
    else:
        tables = [_power_table(plan), _false_positive_table(plan)]
        tables += [_rule_table(plan)] if plan.design.fractions else []
    return Description(
        title="Trial plan",
        read=design_sentences(plan.design),
        answer=" ".join(_answer(plan)),
        tables=[*tables, _looks_table(plan)] if plan.design.fractions else tables,
        accuracy=ACCURACY,
        methods=methods_text(plan.design) + DROPOUT * bool(plan.dropout),
        overview={
            "Patients": f"{plan.patients:,}",
            "Power": "" if plan.power is None else chance(plan.power),
            "False positives": chance(plan.false_positive_rate),
        },
    )


def _answer(plan: Plan) -> list[str]:
    design, assumed, sentences = plan.design, plan.truth.assumed, []
    if plan.target:
        needs = "needs up to" if design.fractions else "needs"
        sentences.append(
            f"For {format_level(plan.target.level)} {plan.target.name}, "
            f"the trial {needs} {sizes_text(design.sizes)}."
        )
    if plan.dropout:
        sentences.append(
            f"To allow for {percent(plan.dropout)} giving no outcome, recruit "
            f"{'up to ' * bool(design.fractions)}{sizes_text(plan.recruits)}."
        )
    if assumed:
        name = "chance of success (power)" if design.claim.holds(*assumed) else "chance of success"
        sentences.append(
            f"If {risks_text(design, assumed)}, "
            f"its {name} is {_outlook(design, plan.at(*assumed))}."
        )
    null = "treatment makes no difference"
    if design.claim.is_single_arm:
        null = f"the true risk is {percent(plan.risk_control)}"
    elif design.claim.has_margin:
        null = "the effect is just at the threshold"
    sentences.append(
        f"If {null}, the chance of success (false-positive rate) is "
        f"{_outlook(design, plan.at_null(plan.risk_control))}."
    )
    if plan.averaged:
        sentences.append(
            f"Averaged over the design prior ({design_priors_text(plan.truth)}), "
            f"the chance of success (assurance) is {_outlook(design, plan.averaged)}."
        )
    return sentences


def _outlook(design: TrialDesign, found: Characteristics) -> str:
    if not design.fractions:
        return chance(found.p_success)
    return f"{chance(found.p_success)}, with {found.expected_patients:,.0f} patients on average"


def _power_table(plan: Plan) -> Table:
    design, scenarios = plan.design, plan.by_treatment_risk()
    found = scenarios.values()
    columns = {
        "Treatment\nrisk": [percent(treatment) for treatment, _ in scenarios],
        "Chance of\nsuccess": [chance(each.p_success) for each in found],
    }
    if any(look.cutoff < 1 for look in design.looks[:-1]):
        columns["Early\nsuccess"] = [chance(sum(each.success[:-1])) for each in found]
    if design.futility:
        columns["Stop for\nfutility"] = [chance(sum(each.futility[:-1])) for each in found]
    if design.fractions:
        columns["Expected\npatients"] = [f"{each.expected_patients:,.0f}" for each in found]
    rows = list(zip(*columns.values(), strict=True))
    if design.claim.is_single_arm:
        return Table(list(columns), rows, "Chance of success by true risk", labels=0)
    title = f"Chance of success when the control risk is {percent(plan.risk_control)}"
    return Table(
        list(columns), rows, title, labels=0, footnote="" if design.fractions else _example(plan)
    )


def _example(plan: Plan) -> str:
    """What success takes beside the control arm's expected count."""
    design = plan.design
    events = round(plan.risk_control * design.sizes.control)
    needed, _ = design.stopping_events(design.looks[-1], events)
    opening = f"At the end, beside {plural(events, 'event')} with control"
    if needed is None:
        return f"{opening}, no result succeeds."
    return f"{opening}, success takes {_bound(needed, design.claim.above)} with treatment."


def _bound(events: int | None, above: bool) -> str:
    return IMPOSSIBLE if events is None else f"at {'least' if above else 'most'} {events:,}"


def _rule_table(plan: Plan) -> Table:
    """Counts for a protocol. With two arms, they hold beside control's expected count."""
    design, looks, above = plan.design, plan.design.looks, plan.design.claim.above
    controls = [round(plan.risk_control * look.sizes.control) for look in looks]
    success, futile = zip(*map(design.stopping_events, looks, controls), strict=True)
    columns = {"Patients": [f"{sum(look.sizes):,}" for look in looks]}
    whose, footnote = "Events", ""
    if not design.claim.is_single_arm:
        columns["If control\nevents are"] = [f"{events:,}" for events in controls]
        whose = "Treatment events"
        footnote = "Beside any other count with control, the rule gives other counts."
    columns[f"{whose} for\nsuccess"] = [_bound(events, above) for events in success]
    if design.futility:
        columns[f"{whose} for\nfutility"] = [_bound(events, not above) for events in futile]
    rows = list(zip(*columns.values(), strict=True))
    return Table(list(columns), rows, "The rule in counts", labels=0, footnote=footnote)


def _false_positive_table(plan: Plan) -> Table:
    rows = [
        (percent(control), percent(treatment), chance(found.p_success))
        for (treatment, control), found in plan.by_control_risk().items()
    ]
    columns = ("Control\nrisk", "Treatment\nrisk", "False-positive\nrate")
    return Table(columns, rows, "False positives by control risk", labels=0)


def _looks_table(plan: Plan) -> Table:
    design, looks = plan.design, plan.design.looks
    scenarios = {"as assumed": plan.at(*plan.truth.assumed)} if plan.truth.assumed else {}
    null = "at threshold" if design.claim.has_margin else "no effect"
    scenarios[null] = plan.at_null(plan.risk_control)
    columns = {
        "Look": [*map(str, range(1, len(looks))), "Final"],
        "Patients": [f"{sum(look.sizes):,}" for look in looks],
    }
    for name, found in scenarios.items():
        columns[f"Success,\n{name}"] = [
            chance(p) if look.cutoff < 1 else IMPOSSIBLE
            for look, p in zip(looks, found.success, strict=True)
        ]
        early = [chance(p) if design.futility else IMPOSSIBLE for p in found.futility[:-1]]
        columns[f"Failure,\n{name}"] = [*early, chance(found.futility[-1])]
    rows = list(zip(*columns.values(), strict=True))
    return Table(list(columns), rows, "Chance of ending at each look")


# A false-positive rate this many times what the cutoff suggests earns a note.
INFLATED = 1.25


def plan_notes(plan: Plan) -> list[Note]:
    design, assumed, notes = plan.design, plan.truth.assumed, []
    if (before := design.probability(NOBODY, NOBODY)) > design.success:
        message = f"The priors alone give {chance(before)}, which passes the rule with no data."
        notes.append(Note("prior-dominates", message, urgent=True))
    if assumed and not design.claim.holds(*assumed) and plan.assurance is None:
        message = (
            f"At the risks assumed it is not so that {design.claim}, so any success is false. "
            f"Check {mention('event_is')}, {mention('threshold')} and the order of the risks."
        )
        notes.append(Note("claim-false", message, urgent=True))
    notes += _on_false_positives(plan)
    if plan.target:
        spacing = plan.target.spacing(design)
        arm = "" if design.claim.is_single_arm else " in the smaller arm"
        steps = f", in steps of {spacing:,}{arm}," if spacing > 1 else ""
        message = (
            f"Counts are whole numbers, so {plan.target.name} rises unevenly with size. The next "
            f"{STEADY} sizes{steps} also reach the target."
        )
        if not plan.dropout:
            message += f" These are patients with an outcome; {mention('dropout')} adds the rest."
        notes.append(Note("sawtooth", message))
    return notes


def _on_false_positives(plan: Plan) -> list[Note]:
    design, rate, notes = plan.design, plan.false_positive_rate_without_futility, []
    if plan.alpha:
        where = f" at a control risk of {percent(plan.risk_control)}" * all(design.sizes)
        message = (
            f"The cutoff of {format_level(design.success)} was chosen to keep false positives "
            f"within {format_level(plan.alpha)}{where}."
        )
        notes.append(Note("cutoff-found", message))
    elif rate > INFLATED * (1 - design.success):
        suggested = format_level(round(1 - design.success, 12))
        unless = " without the stops for futility" * bool(design.futility)
        message = (
            f"False positives{unless} exceed the {suggested} that the cutoff may suggest. "
            f"{mention('alpha')} finds the cutoff that holds them to a given rate."
        )
        notes.append(Note("false-positives-inflated", message))
    if design.futility:
        message = f"If stops for futility are overruled, the false-positive rate is {chance(rate)}."
        notes.append(Note("futility-binding", message))
    return notes
