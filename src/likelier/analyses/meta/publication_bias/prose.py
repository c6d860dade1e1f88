"""What is said of publication bias: the finding, the methods and the notes."""

import math

import numpy as np

from likelier.analyses.meta.description import accuracy_notes
from likelier.analyses.meta.publication_bias.adjustment import BiasAdjustment
from likelier.analyses.questions.wording import with_article
from likelier.core.logs import LOG_TEN
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import plural
from likelier.results.numbers import format_from_log, format_probability

FEW_STUDIES = 10  # the usual rule of thumb for any look at a funnel plot
_WORTH_MENTION = math.log(3)  # a Bayes factor nearer to 1 than this settles nothing
_TOO_INACCURATE = 0.01  # in a probability; the adjusted effect is a sensitivity analysis


def _favoured(result: BiasAdjustment) -> str:
    """What publication was taken to favour."""
    found, name = result.found, result.found.measure.name
    if result.favours == "either":
        return f"either a higher or a lower {name}, with the same probability"
    words = f"a {result.favours} {name}"
    if found.wording.event_is is None:
        return words
    is_benefit = (result.favours == "higher") == (found.wording.event_is == "good")
    return f"{words}, which is {'benefit' if is_benefit else 'harm'} from {found.wording.treatment}"


def direction(result: BiasAdjustment, *, is_given: bool) -> str:
    stated = f"Publication is taken to favour {_favoured(result)}."
    if is_given:
        return stated
    if result.favours == "either":
        option = mention("publication_favours", "higher")
        return f"{stated} If you know which, give {option} or lower: the answer will be sharper."
    other = mention("publication_favours", "lower" if result.favours == "higher" else "higher")
    return f"{stated} If it is findings of harm that get published, give {other}."


def assumed_side(result: BiasAdjustment) -> list[str]:
    """A sentence if the prior on the effect is one-sided, or else none."""
    low, high = result.priors["effect"].support
    if low < 0 < high:
        return []
    measure = result.found.measure
    return [
        f"Here an effect means {with_article(measure.name)} {'above' if low >= 0 else 'below'} "
        f"{measure.null:g}, so the direction of the adjusted one is assumed, not found in the data."
    ]


def bayes_factor(log: float) -> str:
    if log > 6 * LOG_TEN:
        return ">1,000,000"
    return "<0.001" if log < -3 * LOG_TEN else format_from_log(log)


def _support(result: BiasAdjustment, name: str, thing: str) -> str:
    log = result.log_bayes_factors[name]
    before, after = result.probabilities(result.splits[name])
    times = bayes_factor(abs(log)).replace(">1,000,000", "over a million")
    sides = f"with {thing} as without" if log > 0 else f"without {thing} as with"
    weak = ", which is too little to tell" if abs(log) < _WORTH_MENTION else ""
    return (
        f"data are {times} times as probable {sides}{weak}: its probability goes from "
        f"{100 * before:.3g}% to {percent(after)}."
    )


def accuracy(result: BiasAdjustment) -> str:
    factor, probability = (max(error, 1e-3) for error in result.errors.values())
    return f"{factor:.1%} in Bayes factors and {probability:.3f} in probabilities"


def percent(probability: float) -> str:
    return format_probability(probability, resolution=1e-3)


def evidence(result: BiasAdjustment) -> str:
    found = result.found
    return (
        f"The {_support(result, 'bias', 'publication bias')} Allowing for bias, "
        f"the {_support(result, 'effect', 'an effect')} If there is an effect, "
        f"the {found.measure.name} is {result.adjusted.text(found.level)}, against "
        f"{found.overall.text(found.level)} unadjusted. Take this as a sensitivity analysis: small "
        "studies can also differ in their patients, treatment or quality."
    )


def methods(result: BiasAdjustment) -> str:
    found, priors = result.found, result.priors
    name, imprecision = found.measure.linear_name, found.studies.imprecision()
    regressor, scaled = "the standard error", ""
    if not np.array_equal(imprecision[1], found.model.observed.error):
        regressor = imprecision[0]
        scaled = ", with that quantity scaled to the size of the standard errors"
    counted = ""
    if not found.model.likelihoods.has_closed_form:
        counted = (
            " For counts, these were chosen to match the study's exact likelihood-ratio tests of "
            "no effect and of the pooled effect, and the first of those gave its p-value."
        )
    spread = ""
    if "heterogeneity" in result.splits:
        spread = f"with and without heterogeneity (τ, {priors['tau']}), "
    effect_chance = result.probabilities(result.average.has_effect)[0]
    return (
        "Publication bias was assessed by robust Bayesian meta-analysis (Bartoš et al. 2023), "
        f"treating each study's own {name} as normal with a known standard error.{counted} "
        f"Models were averaged with and without an effect ({priors['effect']}; prior probability "
        f"{effect_chance:.3g}), {spread}and with and without bias (prior probability 0.5). Half of "
        "the probability of bias went equally to six selection models, in which the chance of "
        "publication fell in steps at two-sided p-values (0.05; or 0.05 and 0.10) or at "
        "one-sided ones (0.05; 0.025 and 0.05; 0.05 and 0.5; or all three), with uniform "
        "cumulative Dirichlet priors. The other half went equally to regressions on "
        f"{regressor} (PET; slope {priors['pet']}) and on its square (PEESE; {priors['peese']})"
        f"{scaled}. Publication was taken to favour {_favoured(result)}. Evidence is given as "
        "inclusion "
        "Bayes factors, and the adjusted effect is conditional on there being one. The models were "
        "integrated on fixed quasi-random points, with estimated errors of "
        f"{accuracy(result)}."
    )


def cautions(result: BiasAdjustment) -> list[Note]:
    found, count = result.found, result.studies.error.size
    # A relative error of e in a Bayes factor moves its probability by at most e / 4.
    error = max(result.errors["probability"], result.errors["bayes_factor"] / 4)
    notes = accuracy_notes(error, _TOO_INACCURATE)
    if count < FEW_STUDIES:
        message = (
            f"With only {plural(count, 'study', 'studies')}, little can be told about publication "
            "bias. Finding no evidence of it does not show that there is none, and the adjusted "
            "effect rests largely on the priors for the bias."
        )
        notes.append(Note("few-studies-for-bias", message))
    if (lacking := ~found.model.observed.exists).any():
        message = (
            f"Counted overall, but left out of the models of publication bias for lack of a "
            f"p-value: {found.studies.named(lacking)}."
        )
        notes.append(Note("no-p-value", message))
    return notes
