"""A Bayes factor and its decision in words, tables and JSON."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from likelier.analyses.questions.bayes_factors import QUOTED_WIDTHS, HypothesisTest, ModelAverage
from likelier.core.decision import Decision, Stakes
from likelier.core.logs import LOG_TEN
from likelier.results.charts import Axis, Line, Panel, Panels, Points, Rule
from likelier.results.numbers import (
    format_estimate,
    format_from_log,
    format_level,
    format_log_probability,
    format_probability,
)
from likelier.results.sections import Section, Table


def test_section(test: HypothesisTest) -> Section:
    hypotheses = f"H0: {test.h0}. H1: {test.h1}. Prior: {test.prior}."
    shared = f" Both hypotheses have {test.shared}." if test.shared else ""
    moves = f"With the prior from half to twice as wide, BF10 is {_range_text(test)}."
    content: list[str | Table] = [
        f"{hypotheses}{shared} {bayes_factor_sentence(test.decision, test.error)} {moves}",
        *decision_content(test.decision),
    ]
    if test.averaging:
        content += _averaging_content(test.averaging)
    return Section(
        title="Bayes factor",
        content=content,
        charts=[_width_chart({"": test})],
        values={"test": test_values(test)},
        methods=f"The Bayes factor is a ratio of marginal likelihoods. {hypotheses}{shared} "
        + _stakes_sentence(test.decision),
    )


def term_tests_section(tests: Mapping[str, HypothesisTest], labels: Mapping[str, str]) -> Section:
    """One table for the tests of a regression's terms, each shown by its label."""
    shown = {labels[term]: test for term, test in tests.items()}
    rows = [
        (
            term,
            test.prior,
            format_from_log(test.decision.log_bayes_factor),
            format_from_log(-test.decision.log_bayes_factor),
            _range_text(test),
            format_log_probability(test.decision.log_probabilities[1]),
            test.decision.choice,
        )
        for term, test in shown.items()
    ]
    decision = next(iter(tests.values())).decision
    explanation = (
        "Each term is tested with all the others kept, on the same rows. "
        f"{_term_hypotheses(tests, labels)} BF10 above 1 is evidence for H1."
    )
    footnote = (
        "The range is for priors from half to twice as wide. "
        f"Monte Carlo error at most {math.expm1(max(t.error for t in tests.values())):.1%}. "
        + _stakes_sentence(decision)
    )
    columns = ("Term", "Prior", "BF10", "BF01", "Range", "P(H1)", "Accept")
    losses = [] if decision.stakes == Stakes() else [_term_losses(shown)]
    return Section(
        title="Tests",
        content=[explanation, Table(columns, rows, labels=2, footnote=footnote), *losses],
        charts=[_width_chart(shown)],
        values={"tests": {term: test_values(test) for term, test in tests.items()}},
        methods=f"{explanation} {_stakes_sentence(decision)}",
    )


def _term_hypotheses(tests: Mapping[str, HypothesisTest], labels: Mapping[str, str]) -> str:
    """Each kind of test once, since a range or a side may apply to only some of the terms."""
    kinds: dict[str, list[str]] = {}
    for term, test in tests.items():
        words = f"H0: {test.h0}; H1: {test.h1}.".replace(f" of {term} is ", " is ")
        kinds.setdefault(words, []).append(labels[term])
    if len(kinds) == 1:
        return next(iter(kinds))
    return " ".join(f"For {', '.join(terms)}, {words}" for words, terms in kinds.items())


def _term_losses(tests: Mapping[str, HypothesisTest]) -> Table:
    rows = []
    for term, test in tests.items():
        logs = *test.decision.log_expected_losses, test.decision.log_turning_odds
        rows.append((term, *map(format_from_log, logs), test.decision.more_probable))
    losses = [f"Expected loss\nof accepting {name}" for name in ("H0", "H1")]
    return Table(("Term", *losses, "Turns at\nprior odds", "With equal\nlosses"), rows)


def bayes_factor_sentence(decision: Decision, error: float = 0.0) -> str:
    log = decision.log_bayes_factor
    likelier, other = ("H1", "H0") if log > 0 else ("H0", "H1")
    accuracy = f"; Monte Carlo error {math.expm1(error):.1%}" if error else ""
    times = "about" if abs(log) < 0.005 else f"{format_from_log(abs(log))} times"
    return (
        f"The data are {times} as probable under {likelier} as under "
        f"{other} (BF10 {format_from_log(log)}, BF01 {format_from_log(-log)}{accuracy})."
    )


def decision_content(decision: Decision) -> list[str | Table]:
    rows = [
        (name, format_log_probability(probability), format_from_log(loss))
        for name, probability, loss in zip(
            ("H0", "H1"), decision.log_probabilities, decision.log_expected_losses, strict=True
        )
    ]
    stakes = decision.stakes
    odds = (
        f"Posterior odds of H1 = BF10 × prior odds {stakes.prior_odds:g} = "
        f"{format_from_log(decision.log_posterior_odds)}."
    )
    if stakes.alpha == stakes.beta:
        choice = f"With both mistakes costing the same, accept {decision.choice}."
    else:
        choice = (
            f"With a loss of {stakes.alpha:g} for wrongly accepting H1 and {stakes.beta:g} for "
            f"wrongly accepting H0, accept {decision.choice} "
            f"(with equal losses, {decision.more_probable})."
        )
    turn = f"The decision turns at prior odds of {format_from_log(decision.log_turning_odds)}."
    table = Table(("", "Probability", "Expected loss of accepting it"), rows)
    return [table, f"{odds} {choice} {turn}"]


def test_values(test: HypothesisTest) -> dict[str, Any]:
    """A test's JSON."""
    values = {"h0": test.h0, "h1": test.h1, "prior": test.prior, **test.decision.to_dict()}
    values["log_bayes_factor_error"] = test.error
    if test.shared:
        values["shared_prior"] = test.shared
    values["by_prior_width"] = [
        {"width": width, "prior": prior, **_both_forms("bayes_factor_10", log)}
        for width, (prior, log) in test.by_width.items()
    ]
    if averaging := test.averaging:
        lower, median, upper = averaging.given_effect.estimate(averaging.level)
        values["averaging"] = {
            **_both_forms("inclusion_bayes_factor_effect", averaging.log_inclusion_effect),
            **_both_forms(
                "inclusion_bayes_factor_heterogeneity", averaging.log_inclusion_heterogeneity
            ),
            "models": [
                {
                    "effect": bool(effect),
                    "heterogeneity": bool(spread),
                    "log_evidence": averaging.log_evidence[effect, spread],
                    "posterior_probability": averaging.probabilities[effect, spread],
                }
                for effect, spread in np.ndindex(2, 2)
            ],
            "given_effect": {
                "median": median,
                "lower": lower,
                "upper": upper,
                "level": averaging.level,
            },
        }
    return values


def _both_forms(name: str, log: float) -> dict[str, float]:
    return {name: math.exp(log) if log < 709 else math.inf, f"log10_{name}": log / LOG_TEN}


def _range_text(test: HypothesisTest) -> str:
    logs = [log for width, (_, log) in test.by_width.items() if width in QUOTED_WIDTHS]
    text = f"{format_from_log(min(logs))} to {format_from_log(max(logs))}"
    return text if len(logs) == len(QUOTED_WIDTHS) else f"{text}, where it can be computed"


def _stakes_sentence(decision: Decision) -> str:
    stakes = decision.stakes
    return (
        f"Prior odds {stakes.prior_odds:g}; loss {stakes.alpha:g} for wrongly accepting H1 and "
        f"{stakes.beta:g} for wrongly accepting H0."
    )


def _averaging_content(averaging: ModelAverage) -> list[str | Table]:
    rows = [
        (name, *map(format_probability, row))
        for name, row in zip(("No effect", "An effect"), averaging.probabilities, strict=True)
    ]
    title = "Probability of each model, with heterogeneity as likely as not beforehand"
    scale = averaging.measure
    size = format_estimate(averaging.given_effect, scale.unit, averaging.level)
    return [
        Table(("", "τ = 0", f"τ {averaging.tau_prior}"), rows, title),
        "Averaged over these four, the inclusion Bayes factor is "
        f"{format_from_log(averaging.log_inclusion_effect)} for any effect at all and "
        f"{format_from_log(averaging.log_inclusion_heterogeneity)} for heterogeneity. If there is "
        f"an effect, the {scale.label.lower()} is {size}, "
        f"with its {format_level(averaging.level)} credible interval.",
    ]


def _width_chart(tests: Mapping[str, HypothesisTest]) -> Panels:
    logs = [log for test in tests.values() for _, log in test.by_width.values()]
    as_factor = max(map(abs, logs)) < 100
    name = "Bayes factor" if as_factor else "log₁₀ of the Bayes factor"

    def height(log: float) -> float:
        return math.exp(log) if as_factor else log / LOG_TEN

    layers: list[Line | Points | Rule] = [Rule("y", height(0.0), "No evidence either way")]
    for term, test in tests.items():
        heights = [height(log) for _, log in test.by_width.values()]
        layers.append(Line(list(test.by_width), heights, term))
    stated = [height(test.decision.log_bayes_factor) for test in tests.values()]
    layers.append(Points([1.0] * len(tests), stated, "The stated prior"))
    # An axis that reaches from 1/3 to 3 at least shows a trivial change as trivial.
    limits = height(min(*logs, -1.0) - 0.2), height(max(*logs, 1.0) + 0.2)
    y = Axis(f"{name} (H1 over H0)", log=as_factor, limits=limits if as_factor else None)
    x = Axis("Width of the prior, as a multiple of the stated one", log=True)
    return Panels(
        name="bayes-factor",
        title="The Bayes factor against the prior's width",
        caption="Above the level line the data support H1, and below it H0.",
        panels=[Panel(x, y, layers)],
    )
