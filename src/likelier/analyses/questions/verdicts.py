"""A test and its decision in words, tables and JSON."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from likelier.analyses.questions.averaging import Averaging
from likelier.analyses.questions.hypotheses import Test
from likelier.core.decision import Decision
from likelier.core.logs import LOG_TEN
from likelier.results.charts import Axis, Line, Panel, Panels, Points, Rule
from likelier.results.numbers import (
    format_estimate,
    format_from_log,
    format_log_probability,
    format_probability,
)
from likelier.results.sections import Section, Table

QUOTED_WIDTHS = (0.5, 1.0, 2.0)


def test_section(test: Test) -> Section:
    hypotheses = f"H0: {test.h0}. H1: {test.h1}. Prior: {test.prior}."
    moves = f"With that prior from half to twice as wide, BF10 is {_range_text(test)}."
    content: list[str | Table] = [
        f"{hypotheses} {bayes_factor_sentence(test.decision, test.error)} {moves}",
        *decision_content(test.decision),
    ]
    if test.averaging:
        content += _averaging_content(test.averaging)
    return Section(
        title="Test",
        content=content,
        charts=[_width_chart({"": test})],
        values={"test": test_values(test)},
        methods=f"The Bayes factor is a ratio of marginal likelihoods. {hypotheses} "
        + _stakes_sentence(test.decision),
    )


def term_tests_section(tests: Mapping[str, Test]) -> Section:
    """One table for the tests of a regression's terms."""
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
        for term, test in tests.items()
    ]
    first = next(iter(tests.values()))
    explanation = (
        "Each term is tested with all the others kept, on the same rows. For the first, "
        f"H0: {first.h0}; H1: {first.h1}. BF10 above 1 is evidence for H1."
    )
    footnote = (
        "The range is for priors from half to twice as wide. "
        f"Monte Carlo error at most {math.expm1(max(t.error for t in tests.values())):.1%}. "
        + _stakes_sentence(first.decision)
    )
    columns = ("Term", "Prior", "BF10", "BF01", "Range", "P(H1)", "Accept")
    return Section(
        title="Tests",
        content=[explanation, Table(columns, rows, labels=2, footnote=footnote)],
        charts=[_width_chart(tests)],
        values={"tests": {term: test_values(test) for term, test in tests.items()}},
        methods=f"{explanation} {_stakes_sentence(first.decision)}",
    )


def bayes_factor_sentence(decision: Decision, error: float = 0.0) -> str:
    log = decision.log_bayes_factor
    likelier, other = ("H1", "H0") if log > 0 else ("H0", "H1")
    accuracy = f"; Monte Carlo error {math.expm1(error):.1%}" if error else ""
    return (
        f"The data are {format_from_log(abs(log))} times as probable under {likelier} as under "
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


def test_values(test: Test) -> dict[str, Any]:
    """A test's JSON."""
    values = {"h0": test.h0, "h1": test.h1, "prior": test.prior, **test.decision.to_dict()}
    values["log_bayes_factor_error"] = test.error
    values["by_prior_width"] = [
        {"width": width, "prior": prior, **_both_forms("bayes_factor_10", log)}
        for width, (prior, log) in test.by_width.items()
    ]
    if averaging := test.averaging:
        lower, median, upper = averaging.given_effect.estimate()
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
            "given_effect": {"median": median, "lower": lower, "upper": upper, "level": 0.95},
        }
    return values


def _both_forms(name: str, log: float) -> dict[str, float]:
    return {name: math.exp(log) if log < 709 else math.inf, f"log10_{name}": log / LOG_TEN}


def _range_text(test: Test) -> str:
    logs = [test.by_width[width][1] for width in QUOTED_WIDTHS]
    return f"{format_from_log(min(logs))} to {format_from_log(max(logs))}"


def _stakes_sentence(decision: Decision) -> str:
    stakes = decision.stakes
    return (
        f"Prior odds {stakes.prior_odds:g}; loss {stakes.alpha:g} for wrongly accepting H1 and "
        f"{stakes.beta:g} for wrongly accepting H0."
    )


def _averaging_content(averaging: Averaging) -> list[str | Table]:
    rows = [
        (name, *map(format_probability, row))
        for name, row in zip(("No effect", "An effect"), averaging.probabilities, strict=True)
    ]
    title = "Probability of each model, with heterogeneity as likely as not beforehand"
    scale = averaging.scale
    return [
        Table(("", "τ = 0", f"τ {averaging.tau_prior}"), rows, title),
        "Averaged over these four, the inclusion Bayes factor is "
        f"{format_from_log(averaging.log_inclusion_effect)} for an effect in either direction and "
        f"{format_from_log(averaging.log_inclusion_heterogeneity)} for heterogeneity. If there is "
        f"an effect, the {scale.name} is {format_estimate(averaging.given_effect, scale.unit)}, "
        "with its 95% interval.",
    ]


def _width_chart(tests: Mapping[str, Test]) -> Panels:
    logs = np.array([[log for _, log in test.by_width.values()] for test in tests.values()])
    if np.abs(logs).max() < 100:
        heights, even, y = np.exp(logs), 1.0, Axis("Bayes factor (H1 over H0)", log=True)
    else:
        heights, even, y = logs / LOG_TEN, 0.0, Axis("log₁₀ of the Bayes factor (H1 over H0)")
    widths = list(next(iter(tests.values())).by_width)
    layers: list[Line | Points | Rule] = [
        Rule("y", even, "No evidence either way"),
        *(Line(widths, row, term) for term, row in zip(tests, heights, strict=True)),
        Points([1.0] * len(tests), heights[:, widths.index(1.0)], "The stated prior"),
    ]
    x = Axis("Width of the prior, as a multiple of the stated one", log=True)
    return Panels(
        name="bayes-factor",
        title="The Bayes factor against the prior's width",
        caption="Above the level line the data support H1, and below it H0.",
        panels=[Panel(x, y, layers)],
    )
