"""A network in words, with notes on where its answers rest on a prior."""

from collections.abc import Iterator

import numpy as np

from likelier.analyses.meta.description import tau_mostly_prior
from likelier.analyses.network.posterior import MARK, NetworkPosterior
from likelier.analyses.questions.prior_conflict import prior_conflict
from likelier.core.measures import BETTER, MEASURES
from likelier.core.notes import Note
from likelier.core.options import either
from likelier.core.spelling import mention
from likelier.core.words import count_text, listed, plural
from likelier.results.numbers import format_interval, format_level, format_number
from likelier.results.sections import Description, Table


def describe(found: NetworkPosterior) -> Description:
    network, tau = found.model.network, found.tau
    model = "random effects" if found.model.has_spread else "common effect"
    overview = {"Studies": f"{len(network):,}", "Treatments": str(len(found.names))}
    overview |= {"Reference": found.names[found.references[0]]}
    overview |= {"τ": tau.text(found.level)} if tau else {}
    return Description(
        title=f"Network meta-analysis, {model}" + f": {network.outcome}" * bool(network.outcome),
        source=network.reading.sentences(),
        read=[_summary(found)],
        answer=_answer(found),
        tables=[*estimates(found), *_risks(found)],
        accuracy=f"Computed by {found.draws.computed}.",
        methods=" ".join(filter(None, _methods(found))),
        overview=overview,
    )


def _summary(found: NetworkPosterior) -> str:
    network, links = found.model.network, found.geometry.links
    text = f"{plural(len(network), 'study', 'studies')} of {len(found.names)} treatments"
    if network.patients is not None:
        text += f", with {plural(network.patients.sum(), 'patient')}"
    if found.model.prior_baseline:
        text += f" and {count_text(network.figures[..., 0].sum())} events"
    direct, possible = np.count_nonzero(np.triu(links, 1)), len(links) * (len(links) - 1) // 2
    if possible == 1:
        return f"{text}."
    pairs = f"all {possible:,}" if direct == possible else f"{direct:,} of the {possible:,}"
    text += f". There is direct evidence on {pairs} pairs of treatments"
    if many := int((network.sizes > 2).sum()):
        text += f"; {plural(many, 'study has', 'studies have')} more than two arms"
    return f"{text}."


def _answer(found: NetworkPosterior) -> str:
    measure, level, (reference, *others) = found.measure, found.level, found.parts[0]
    # Treatments that have only a number must not be read as counts, nor counts as treatments.
    names = [f"treatment {name}" if name.isdigit() else name for name in found.names]
    of_all = f" of the {len(others)}" * any(map(str.isdigit, found.names))
    name = names[reference]
    own = {each: found.basic_parameter(measure.parameter, (each, reference)) for each in others}
    # An estimate that the prior sets must not lead.
    shown = [each for each in others if not found.mark((each, reference))] or others
    shown.sort(key=lambda each: -(found.sign or 1) * own[each].marginal.median)
    first, last = (f"{own[x].text(level)} with {names[x]}" for x in (shown[0], shown[-1]))
    size = f"is {first}" if len(shown) == 1 else f"ranges from {first} to {last}"
    subject = measure.name + " in percentage points" * (measure.unit == "difference")
    text = f"Against {name}, the {subject} ({format_level(level)} credible interval) {size}."
    if len(others) > 1:
        lower, upper = np.transpose([each.marginal.interval(level) for each in own.values()])
        above, below = int((lower > measure.null).sum()), int((upper < measure.null).sum())
        sides = ("better", "worse")[:: found.sign] if found.sign else ("higher", "lower")
        unclear = "could be " + " or ".join(sides[:: found.sign or 1])
        counts = {sides[0]: above, sides[1]: below, unclear: len(others) - above - below}
        words = [
            (f"{n}{of_all} " if n < len(others) else "both " if n == 2 else f"all {n} ")
            + ("is " if n == 1 else "are ") * (side != unclear)
            + side
            for side, n in counts.items()
            if n
        ]
        text += f" Judged by their intervals, {either(words, 'and')}."
    if tau := found.tau:
        text += f" The heterogeneity τ is {tau.text(level)}."
    return text


def estimates(found: NetworkPosterior) -> Iterator[Table]:
    """A table for each part of the network."""
    measure, level, has_spread = found.measure, found.level, found.model.has_spread
    chance = "P(better)" if found.sign else "P(higher)"
    headings = ["Treatment", "Direct\nstudies", found.estimate_heading, chance]
    headings += [f"In a new study\n({format_level(level)} CrI)"] * has_spread
    for reference, *others in found.parts:
        rows, name = [], found.names[reference]
        for comparison in ((each, reference) for each in others):
            own = found.basic_parameter(measure.parameter, comparison)
            row = [found.names[comparison[0]], f"{found.geometry.links[comparison]:.0f}"]
            row += [own.text(level) + found.mark(comparison), own.tail_text(above=found.sign >= 0)]
            if has_spread:
                new = found.basic_parameter(f"{measure.parameter}_new_study", comparison)
                row.append(format_interval(*new.marginal.interval(level), measure.unit))
            rows.append(row)
        remarks = ["Posterior medians with credible intervals (CrI).", _direction(found)]
        if tau := found.tau:
            spread = f"the sd of the true {measure.linear_name} across studies"
            remarks.append(f"τ, {spread}, is {tau.text(level)}.")
        remarks.append(found.marks_meaning((each, reference) for each in others))
        yield Table(headings, rows, f"Each treatment against {name}").footnoted(*remarks)


def _direction(found: NetworkPosterior) -> str:
    if not found.wording.event_is:
        return ""
    if found.wording.is_measurement:
        return f"{BETTER[found.wording.event_is].capitalize()} values are better."
    return f"{'More' if found.sign > 0 else 'Fewer'} events are better."


def _risks(found: NetworkPosterior) -> list[Table]:
    if (risk := found.control_risk) is None:
        return []
    reference, *others = found.parts[0]
    measures = [MEASURES[key] for key in found.measure.at_control_risk(risk)]
    rows = []
    for each in others:
        own = [found.parameters[f"risk[{found.names[each]}]"]]
        own += [found.basic_parameter(x.parameter, (each, reference)) for x in measures]
        label = found.names[each] + found.mark((each, reference))
        rows.append((label, *(parameter.text(found.level) for parameter in own)))
    whose = "as stated" if "baseline_risk" in found.model.given else "that of its arms together"
    name, level = found.names[reference], format_level(found.level)
    headings = ("Treatment", "Risk", *(x.label.replace(" (", "\n(") for x in measures))
    title = f"Absolute effects, where the risk with {name} is {format_number(risk, 'risk')}"
    footnote = (
        f"Medians with {level} credible intervals. The risk with {name} is {whose}, and is taken "
        "as known."
    )
    marks = found.marks_meaning((each, reference) for each in others)
    return [Table(headings, rows, title).footnoted(footnote, marks)]


def _methods(found: NetworkPosterior) -> Iterator[str]:
    model, name = found.model, found.measure.linear_name
    yield (
        "We fitted a Bayesian network meta-analysis that assumes consistency between direct and "
        "indirect evidence (Lu and Ades 2004)."
    )
    if model.prior_baseline:
        yield (
            "The events in each arm were binomial, with a logit link. Each study had its own "
            "baseline, the mean of its arms' log odds, so arms were compared only within studies. "
            "No continuity correction was made, and studies without events were kept."
        )
    else:
        yield model.pairs.methods(found.measure)
    if model.has_spread:
        yield (
            f"The true {name} of each comparison was normal across studies, with one standard "
            "deviation τ for all comparisons."
        )
    else:
        yield f"The true {name} of each comparison was the same in every study."
    if model.network.sizes.max() > 2:
        yield (
            "Each multi-arm study was analysed whole, with the correlation that its shared arms "
            "give" + ", and a correlation of ½ between its random effects" * model.has_spread + "."
        )
    yield (
        f"The {name} of every pair of treatments had the same prior, so no comparison depends on "
        "the choice of reference or the order of the arms."
    )
    if found.measure.has_own_unit and not {"prior_effect", "prior_tau"} <= model.given:
        scale = model.pairs.scale_of_priors(found.measure)
        yield f"The default priors take their scale from {scale}."
    if found.control_risk:
        yield "Absolute effects are conditional on the risk stated with them."


def data_notes(found: NetworkPosterior) -> Iterator[Note]:
    network, names = found.model.network, found.names
    if len(found.parts) > 1:
        parts = [
            f"({i}) {listed([names[x] for x in part])}" for i, part in enumerate(found.parts, 1)
        ]
        message = (
            f"The network is in {len(parts)} parts that no study joins: {'; '.join(parts)}. "
            "Treatments are compared and ranked only within a part"
            + ", and all parts share τ" * bool(found.tau)
            + ". If they should be joined, look for a treatment that has two names."
        )
        yield Note("disconnected", message, urgent=True, caution="disconnected")
    if not found.sign:
        option, *sides = (
            ("better", "higher", "lower")
            if found.wording.is_measurement
            else ("event_is", "good", "bad")
        )
        choices = " or ".join(mention(option, side) for side in sides)
        yield Note("no-direction", f"To rank the treatments, give {choices}.")
    if found.model.prior_baseline:
        events, n = np.moveaxis(network.figures, -1, 0)
        for what, counts in (("events", events), ("non-events", n - events)):
            if lacking := [names[x] for x in np.flatnonzero(found.geometry.totals(counts) == 0)]:
                message = (
                    f"There are no {what} with {either(lacking)}, so one limit of each of "
                    f"{'their' if lacking[1:] else 'its'} comparisons comes largely from the prior."
                )
                yield Note("prior-dominates", message, caution=f"no {what} with a treatment")
        if count := int((events.sum(axis=1) == 0).sum()):
            message = (
                f"No events in any arm of {plural(count, 'study', 'studies')}. Such studies are "
                "kept, and nothing is added to any count."
            )
            yield Note("double-zero", message)


def prior_notes(found: NetworkPosterior) -> Iterator[Note]:
    model, measure = found.model, found.measure
    if weak := [each for each in found.comparisons if found.mark(each)]:
        alone = [each for part in found.parts for each in part if found.is_unsupported(each)]
        named = (
            [f"those of {either([found.names[each] for each in alone], 'and')}"] if alone else []
        )
        named += [found.versus(each) for each in weak if set(each).isdisjoint(alone)]
        message = (
            f"The studies say too little about some comparisons, which rest mostly on the prior "
            f"and are marked {MARK}: {listed(named, 8, '; ')}. Do not quote them, or the ranks "
            "that follow from them, as findings."
        )
        yield Note("mostly-prior", message, caution="some rest on the prior")
    if "prior_effect" not in model.given:
        own = [found.basic_parameter(measure.linear_parameter, each) for each in found.basic]
        largest = max(own, key=lambda each: abs(each.marginal.mean))
        subject = f"the {measure.linear_name} of {largest.label}"
        yield from prior_conflict(subject, "prior_effect", model.prior_effect, largest.marginal)
    if found.tau and "prior_tau" not in model.given:
        subject = "the heterogeneity τ"
        yield from prior_conflict(subject, "prior_tau", model.prior_tau, found.tau.marginal)
    yield from tau_mostly_prior(found.tau, model.prior_tau)
