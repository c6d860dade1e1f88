"""Options that mean the same in every command. Each is None, False or () when not given."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def prior_option(flag: str, text: str) -> Callable[[Any], Any]:
    return click.option(flag, metavar="PRIOR", help=text)


json_option = click.option("--json", is_flag=True, help="Print one JSON object and nothing else.")
level_option = click.option("--level", type=float, help="Coverage of intervals.  [default: 0.95]")
seed_option = click.option("--seed", type=int, help="Seed; without it, a fixed default.")
event_is_option = click.option(
    "--event-is", type=click.Choice(["good", "bad"]), help="Whether the event is wanted."
)
plot_option = click.option("--plot", metavar="FILE", help="Save a figure as .svg, .pdf or .png.")

output_options = together(
    json_option,
    plot_option,
    click.option("--figure", metavar="NAME", help="The figure for --plot, if not the main one."),
    click.option("--report", metavar="FILE.html", help="Save a self-contained report."),
    click.option("--table", metavar="FILE", help="Save the summary as .csv, .md or .tex."),
)

sampling_options = together(
    click.option("--draws", type=int, help="Draws kept from each chain."),
    click.option("--chains", type=int, help="Number of chains."),
    click.option("--threads", type=int, help="Threads to use; the results do not depend on it."),
    seed_option,
)

decision_options = together(
    click.option("--prior-odds", type=float, help="Prior odds of H1 against H0.  [default: 1]"),
    click.option(
        "--loss",
        metavar="ALPHA,BETA",
        help="Losses of accepting H1 when H0 is true, and H0 when H1 is true.  [default: 1,1]",
    ),
)

question_options = together(
    event_is_option,
    level_option,
    click.option(
        "--threshold",
        metavar="SCALE:X",
        multiple=True,
        help="Probability on each side of a value, such as rd:0.02, rr:0.8 or or:1.25; "
        "benefit:rd:0.02 or harm:rd:0.02 takes its sign from --event-is.",
    ),
    click.option(
        "--rope",
        metavar="SCALE:LOW,HIGH",
        help="A range too small to matter, such as or:0.9,1.1. With --test it is H0.",
    ),
    click.option("--test", is_flag=True, help="Bayes factor for an effect against none."),
    prior_option(
        "--test-prior", "Prior on the effect under H1, or 'independent'.  [default: normal(0, 1)]"
    ),
    click.option(
        "--alternative",
        type=click.Choice(["two-sided", "higher", "lower"]),
        help="Which effects H1 allows.  [default: two-sided]",
    ),
    decision_options,
    click.option("--sensitivity", is_flag=True, help="Repeat the analysis under other priors."),
    click.option(
        "--planned-odds-ratio",
        type=float,
        help="The effect planned for; adds optimistic and pessimistic priors to --sensitivity.",
    ),
    click.option("--case-control", is_flag=True, help="Subjects were sampled by their outcome."),
    click.option(
        "--prevalence", type=float, help="Share of cases in the population, for --case-control."
    ),
)
