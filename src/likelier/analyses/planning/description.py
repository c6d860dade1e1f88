"""A plan's answer in sentences and tables."""

from typing import TYPE_CHECKING

from likelier.analyses.planning import words
from likelier.analyses.planning.design import Design
from likelier.analyses.planning.enumeration import Characteristics
from likelier.analyses.planning.words import chance, percent
from likelier.results.numbers import format_level, plural
from likelier.results.sections import Description, Table

if TYPE_CHECKING:
    from likelier.analyses.planning.fit import PlanFit

IMPOSSIBLE = "–"


def describe_plan(fit: "PlanFit") -> Description:
    read = words.design_sentences(fit.design)
    tables = [_power_table(fit), _false_positive_table(fit)]
    return Description(
        title="Trial plan",
        read=read,
        answer=" ".join(_answer(fit)),
        tables=[*tables, _looks_table(fit)] if fit.design.fractions else tables,
        accuracy=words.ACCURACY,
        methods=" ".join([*read, words.METHODS]),
        overview={
            "Patients": f"{fit.patients:,}",
            "Power": "" if fit.power is None else chance(fit.power),
            "False positives": chance(fit.false_positive_rate),
        },
    )


def _answer(fit: "PlanFit") -> list[str]:
    design, assumed, sentences = fit.design, fit.truth.assumed, []
    if fit.target:
        needs = "needs up to" if design.fractions else "needs"
        sentences.append(
            f"For {format_level(fit.target.level)} {fit.target.name}, "
            f"the trial {needs} {words.sizes_text(design.sizes)}."
        )
    if assumed:
        name = "chance of success (power)" if design.claim.holds(*assumed) else "chance of success"
        sentences.append(
            f"If the true risks are {words.risks_text(assumed)}, "
            f"its {name} is {_outlook(design, fit.at(*assumed))}."
        )
    null = "treatment makes no difference"
    if design.claim.has_margin:
        null = "the effect is just at the threshold"
    sentences.append(
        f"If {null}, the chance of success (false-positive rate) is "
        f"{_outlook(design, fit.at_null(fit.risk_control))}."
    )
    if fit.averaged:
        sentences.append(
            f"Averaged over the design prior ({words.design_priors_text(fit.truth)}), "
            f"the chance of success (assurance) is {_outlook(design, fit.averaged)}."
        )
    return sentences


def _outlook(design: Design, found: Characteristics) -> str:
    if not design.fractions:
        return chance(found.p_success)
    return f"{chance(found.p_success)}, with {found.expected_patients:,.0f} patients on average"


def _power_table(fit: "PlanFit") -> Table:
    design, scenarios = fit.design, fit.by_treatment_risk()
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
    title = f"Chance of success when the control risk is {percent(fit.risk_control)}"
    rows = list(zip(*columns.values(), strict=True))
    return Table(list(columns), rows, title, labels=0, footnote=_example(fit))


def _example(fit: "PlanFit") -> str:
    """What success takes beside the control arm's expected count."""
    claim, (n_treatment, n_control) = fit.design.claim, fit.design.sizes
    events = round(fit.risk_control * n_control)
    needed = fit.design.looks[-1].success.needed_beside(claim.hits(events, n_control))
    opening = f"At the end, beside {plural(events, 'event')} with control"
    if needed > n_treatment:
        return f"{opening}, no result succeeds."
    bound = "at least" if claim.above else "at most"
    return f"{opening}, success takes {bound} {claim.hits(needed, n_treatment):,} with treatment."


def _false_positive_table(fit: "PlanFit") -> Table:
    rows = [
        (percent(control), percent(treatment), chance(found.p_success))
        for (treatment, control), found in fit.by_control_risk().items()
    ]
    columns = ("Control\nrisk", "Treatment\nrisk", "False-positive\nrate")
    return Table(columns, rows, "False positives by control risk", labels=0)


def _looks_table(fit: "PlanFit") -> Table:
    design, looks = fit.design, fit.design.looks
    scenarios = {"as assumed": fit.at(*fit.truth.assumed)} if fit.truth.assumed else {}
    null = "at threshold" if design.claim.has_margin else "no effect"
    scenarios[null] = fit.at_null(fit.risk_control)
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
