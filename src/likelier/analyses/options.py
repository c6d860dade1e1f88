"""The options that several analyses share. Each means the same wherever it applies."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Literal, Union

from likelier.core.options import POSITIVE, PROPORTION, Heading, Options, Range, amended, option
from likelier.core.requests import literal
from likelier.core.seeds import DEFAULT_SEED
from likelier.core.spelling import mention
from likelier.core.values import OBJECT, PRIOR, Numbers, PriorText, Texts

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from likelier.core.priors import Prior


def _named_priors(given: object) -> object:
    if isinstance(given, Mapping):
        return tuple(f"{name}={literal(PRIOR.read(prior))}" for name, prior in given.items())
    return literal(PRIOR.several().read(given))


_Prior = Union["Prior", str]
NamedPriors = Annotated[
    _Prior | Sequence[_Prior] | Mapping[str, _Prior] | None,
    PRIOR._replace(read=_named_priors, metavar="NAME=PRIOR", repeats=True),
]


class DirectionOptions(Options, heading=Heading.QUESTIONS):
    event_is: Literal["good", "bad"] | None = option("Whether the event is wanted.")


class IntervalOptions(Options, heading=Heading.QUESTIONS):
    level: float = option(
        "Coverage of credible intervals.", 0.95, within=Range(0, 1 - 1e-9, "(]", "95% is 0.95.")
    )
    threshold: Texts = option(
        "Probability on each side of a value, such as rd:0.02, rr:0.8 or or:1.25. "
        f"benefit:rd:0.02 or harm:rd:0.02 takes its sign from {mention('event_is')}.",
        metavar="SCALE:X",
    )
    rope: str | None = option(
        f"A range too small to matter, such as or:0.9,1.1. With {mention('test')} it is H0.",
        metavar="SCALE:LOW,HIGH",
    )


class DecisionOptions(Options, heading=Heading.TESTS):
    prior_odds: float = option("Prior odds of H1 against H0.", 1.0, usual="1", within=POSITIVE)
    loss: Numbers = option(
        "Losses of accepting H1 when H0 is true, and H0 when H1 is true.",
        (1.0, 1.0),
        usual="1,1",
        metavar="ALPHA,BETA",
        within=POSITIVE,
    )


class QuestionOptions(DirectionOptions, IntervalOptions, DecisionOptions):
    """What can be asked about any effect."""

    test: bool = option("Bayes factor for an effect against none.", False, heading=Heading.TESTS)
    test_prior: PriorText = option(
        "Prior on the effect under H1, or 'independent'.",
        usual="normal(0, 1)",
        implies="test",
        heading=Heading.TESTS,
    )
    alternative: Literal["two-sided", "higher", "lower"] = option(
        "Which effects H1 allows.", "two-sided", implies="test", heading=Heading.TESTS
    )
    prior_odds = amended(implies="test")
    loss = amended(implies="test")
    sensitivity: bool = option(
        "Repeat the analysis under other priors.", False, heading=Heading.PRIORS
    )
    under: NamedPriors = option(
        "Repeat the analysis under a prior of your own, such as Sceptic=rr:normal(0, 0.1), or "
        "Earlier trials=from:FILE for what a meta-analysis of that file predicts.",
        heading=Heading.PRIORS,
    )
    planned_odds_ratio: float | None = option(
        "The effect planned for, which adds optimistic and pessimistic priors to "
        f"{mention('sensitivity')}.",
        within=POSITIVE,
        implies="sensitivity",
        heading=Heading.PRIORS,
    )
    case_control: bool = option(
        "Subjects were sampled by their outcome.", False, heading=Heading.CASE_CONTROL
    )
    prevalence: float | None = option(
        "Share of cases in the population, which gives risks.",
        within=PROPORTION,
        needs=("case_control",),
        heading=Heading.CASE_CONTROL,
    )


class RiskPriorOptions(Options, heading=Heading.PRIORS):
    prior_risk: PriorText = option("Prior on each arm's risk.", usual="beta(1, 1)")
    prior_control: PriorText = option("Prior on the control arm's risk alone.")


class EffectPriorOptions(Options, heading=Heading.PRIORS):
    prior_effect: PriorText = option(
        "Prior on the effect, as the logarithm if it is a ratio; or from:FILE, of earlier trials."
    )
    prior_baseline: PriorText = option(
        "Prior on the mean of the two arms' log odds.", usual="normal(0, 10)"
    )


class SeedOptions(Options, heading=Heading.SAMPLING):
    seed: int = option("Seed of the random numbers.", DEFAULT_SEED, within=Range(0))


class SamplingOptions(SeedOptions, heading=Heading.SAMPLING):
    draws: int | None = option("Draws kept from each chain.", within=Range(1, 10**12))
    chains: int | None = option("Number of chains.", usual="4", within=Range(1, 1024))
    burn_in: int | None = option(
        "Iterations discarded from each chain after it has adapted.", within=Range(0, 10**12)
    )
    threads: int | None = option(
        "Threads to use; the results do not depend on it.",
        usual="one for each core",
        within=Range(1, 1024),
    )


def _executor(given: "Executor") -> "Executor":
    if not hasattr(given, "submit"):
        raise TypeError
    return given


_EXECUTOR = OBJECT._replace(read=_executor, wanted="a concurrent.futures.Executor")


class WorkerOptions(Options, heading=Heading.WORKERS):
    """Where to run."""

    workers: int | None = option(
        "Share the outcomes among this many local processes.",
        usual="one, or in a command one for each 300 outcomes, up to the cores or 8",
        within=Range(1, 1024),
        excludes=("scheduler", "executor"),
    )
    scheduler: str | None = option(
        "Or send them to this Dask scheduler.", metavar="ADDRESS", excludes=("executor",)
    )
    executor: Annotated[Union["Executor", None], _EXECUTOR] = option(
        "Or to this executor of concurrent.futures."
    )
