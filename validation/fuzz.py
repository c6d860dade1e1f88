"""Feeds mutated text to each parser. Anything but a result or one of our own errors is a fault.

    python validation/fuzz.py --minutes 10 [--seed 1] [PARSER ...]

The time is for each parser. A run is repeatable: the same seed gives the same inputs in the same
order. Hangs and runaway memory are caught by limits that need a Unix system.
"""

import argparse
import io
import random
import re
import resource
import signal
import sys
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from likelier.analyses.dag.api import graph
from likelier.analyses.dag.graph import ModelGraph
from likelier.analyses.dag.outline import parse_edges
from likelier.core.errors import LikelierError
from likelier.core.priors import parse_prior
from likelier.data.counts import parse_counts
from likelier.data.modeldata import read_model_data
from likelier.data.modeldata.dumps import parse_dump
from likelier.data.reading import read_table
from likelier.engine.graph.build import build_graph
from likelier.engine.kernels.catalogue import DISTRIBUTIONS, FUNCTIONS
from likelier.engine.language import syntax
from likelier.engine.language.parser import parse

LONGEST_SECONDS = 20
MOST_BYTES = 8 * 2**30
ACCEPTED, REFUSED = "accepted", "refused"

TOKEN = re.compile(r"[\w.]+|<-|->|%\*%|\s+|.", re.DOTALL)
CASE = re.compile(r"(?:data: ([^\n]*)\n)?(.*)", re.DOTALL)
NUMBERS = [*"01234.", "-1", "0.5", "007", "1.", "1e-320", "1e10", "1e308", "1e999", "9" * 23]
ODDITIES = [
    *"()[]{},;:~^*/+-=<>#%'\"`\\|&!\n\r\t\0\x1b\ufeff\u00a0\u202e−“”é²٣",
    *("<-", "->", "/*", "*/", "NA", "NaN", "Inf", "nan", "TRUE", "NULL"),
]
# Without the densities and quantiles, each of which would be compiled.
OWN_FUNCTIONS = [
    *("c", "rep", "t", "dim", "length", "sum") * 5,
    *(name for name in FUNCTIONS if name.isalpha() and f"d{name[1:]}" not in DISTRIBUTIONS),
]

DUMPS = [
    '"N" <- 3L\ny <-\nc(1, NA, 0)\n`x` <- 1:3; z = c(a = 1.5e3, b = -Inf, TRUE)',
    "Y <- structure(c(1, 2, 3, 4, 5, 6), .Dim = 2:3, .Dimnames = list(NULL, c('a', 'b', 'c')))",
    'g <- structure(c(1L, 2L), levels = c("a", "b"), class = "factor")  # a factor',
    'd <- structure(list(a = 1:2, b = c(3, 4)), class = "data.frame", row.names = 1:2)\nn <- 2',
    "list(N = 2, Y = structure(.Data = c(1, 2, 3, 4, 5, 6), .Dim = c(2, 3)))",
    "list(list(a = 1, .RNG.name = 'x'), list(a = as.integer(c(2, NA_integer_))))",
    "data <- list(M = matrix(1:4, nrow = 2, byrow = TRUE), A = array(0, dim = c(2, 1, 2)))",
    "a <- rep(c(1, 2), times = c(2, 1)); b <- rep(0, each = 3); e <- numeric(0)",
    "list(N = 2)\nx[] y[,1] y[,2] z[,1,2]\n1 2 NA 4\n5 6 7 8\nEND\n",
]
EDGES = ["Y1->Y2; Y2->Y3; Y2->Y4; Y3->Y5; Y4->Y5", "a -> b -> c, d <- b\ne; x[1,2] → a  # note"]
PRIORS = [
    *("beta(1, 1)", "normal(0, 2.5)", "halfnormal(0.5)", "t(3, 0, 0.5)", "lognormal(-1, 0.8)"),
    *("uniform(0, 2)", "flat", "gamma(2, 1)", "exponential(2)", "95% between 0.5 and 2"),
    *("rr:normal(0, 1)", "0.8 * beta(4, 16) + 0.2 * beta(1, 1)", "normal(0, 1)[0, inf]"),
]
COUNTS = ["252/304", "0/0", "1,200 / 10 000", "12.0/1e6", "12 of 40", "12/40 (30%)"]
TABLES = [
    'Title\ny,band,age,note\n1,<5,61.5,"a, b"\n,40-79,999,ok\n0,"(5,10]",7,"two\nlines"\n* Note\n',
    "y;delay;dose\nYes;26:30:00;0,5\nno;NA;1.200\nＹＥＳ;2:00:00;-9\nTotal;;\n",
    "r[] n[] t\n4 50 1 # Adams\n15 60 2\nEND\n",
]
MODELS = [
    """data: N <- 4; y <- c(1, 0, NA, 1); x <- c(0.5, 1, 2, 3); g <- c(1, 2, 2, 1)
    model {
      for (i in 1:N) {  # each patient
        y[i] ~ dbin(p[i], 1)
        logit(p[i]) <- a + b * (x[i] - mean(x[])) + e[g[i]]
      }
      for (j in 1:2) { e[j] ~ dnorm(0, pow(s, -2)) }
      a ~ dt(0, 1, 3); b ~ dnorm(0, 1.0E-4) T(-5, 5); s ~ dunif(0, 2)
    }""",
    """data: y <- structure(c(1, 2, 3, 2), dim = c(2, 2)); n <- c(4, 4); total <- 3
    model { for (i in 1:2) { y[i, ] ~ dmulti(w[], n[i]); k[i] ~ dpois(2) }
      w ~ ddirch(c(1, 1)); total ~ dsum(k[1], k[2]) }""",
]


def model_seeds() -> list[str]:
    text = re.sub(r"(?m)^#.*\n", "", Path(__file__).with_name("language_cases.txt").read_text())
    cases = [*re.split(r"\n\n+", text.strip()), *MODELS * 5]
    return [case.replace("model {", "model { u ~ dnorm(0, 1);") for case in cases]


def read_dump(text: str) -> dict:
    return dict(read_model_data(parse_dump(text, "data")))


def build_model(case: str) -> None:
    data, model = CASE.fullmatch(case).groups("")
    built = build_graph(model, read_dump(data))
    if len(built.values) < 1000:
        first = next(iter(built.variables))
        graph(ModelGraph(built), descendants=first, factorise=True, local_markov=True).text()


def expression_spans(program: syntax.Program) -> list[tuple[int, int]]:
    pending, spans = [], []
    for relation, loops in syntax.relations(program.data + program.model):
        pending += [*syntax.parts(relation.target), *syntax.right_side(relation)]
        pending += [loop.values for loop in loops]
    while pending:
        expression = pending.pop()
        spans.append(expression.span)
        pending += syntax.parts(expression)
    return spans


def regrown(rng: random.Random, case: str) -> str:
    """A model with expressions replaced by others, so that it parses and tests what comes after."""
    start = CASE.fullmatch(case).start(2)
    for _ in range(rng.choice([1, 1, 2, 3])):
        program = parse(case[start:])
        spans = expression_spans(program)
        a, b, c = (program.source.quote(rng.choice(spans)) for _ in range(3))
        name = rng.choice(list(syntax.mentioned(program.model)))
        function = rng.choice(OWN_FUNCTIONS)
        choices = [a, name, f"{name}[{a}]", f"{name}[{a}, ]", f"{name}[{a}, {b}]", f"({a}):({b})"]
        choices += [f"{function}({', '.join([a, b, c][: rng.choice([1, 1, 2, 3])])})"] * 3
        choices += [f"({a}) {rng.choice(['+', '-', '*', '/', '^', '%*%', '<'])} ({b})"] * 2
        new = rng.choice([*choices, rng.choice(NUMBERS).strip(".") or "1"])
        first, last = rng.choice(spans)
        case = f"{case[: start + first]}({new}){case[start + last :]}"
    if rng.random() < 0.3 and (draws := list(re.finditer(r"~ \w+", case))):
        first, last = rng.choice(draws).span()
        case = f"{case[:first]}~ {rng.choice(list(DISTRIBUTIONS))}{case[last:]}"
    return case


def mutated_model(rng: random.Random, seeds: list[str]) -> str:
    if rng.random() < 0.5:
        with suppress(LikelierError):
            return regrown(rng, rng.choice(seeds))
    return mutated(rng, seeds)


def read_columns(text: str) -> None:
    """Each column as everything that it might be asked to be."""
    table = read_table(io.StringIO(text), missing_codes="dose=-9" if "dose" in text else None)
    flags = table.with_each(lambda column: replace(column, blank_is_level=True))
    for name in table.names:
        for read in (table.numbers, table.counts, table.groups, flags.factor, flags.yes_no):
            with suppress(LikelierError):
                read(name)


def read_edges(text: str) -> None:
    parse_edges(text).dot()


def mutated(rng: random.Random, seeds: list[str]) -> str:
    """A seed with a few edits. Half of them keep it well formed, so as to reach past the syntax."""
    tokens = TOKEN.findall(rng.choice(seeds))
    for _ in range(rng.choice([1, 1, 1, 2, 2, 3, 6])):
        tokens = tokens or [""]
        donor = TOKEN.findall(rng.choice(seeds)) if rng.random() < 0.3 else tokens
        start, other = rng.randrange(len(tokens)), rng.randrange(len(donor))
        end = start + rng.choice([1, 1, 2, 4, 8])
        match rng.choices(["alike", "cut", "odd", "splice", "repeat"], [10, 3, 3, 3, 1])[0]:
            case "alike":
                words = [k for k, token in enumerate(tokens) if token[:1].isalnum()] or [0]
                place = rng.choice(words)
                names = [token for token in donor if token[:1].isalpha()] or ["x"]
                keeps_kind = tokens[place][:1].isalpha() ^ (rng.random() < 0.2)
                tokens[place] = rng.choice(names if keeps_kind else NUMBERS)
            case "cut":
                del tokens[start:end]
            case "odd":
                tokens.insert(start, rng.choice(ODDITIES))
            case "splice":
                tokens[start:end] = donor[other : other + rng.choice([1, 3, 5, 9])]
            case "repeat":
                tokens[start:end] *= rng.choice([2, 3, 200, 5000])
    return "".join(tokens)


@dataclass(frozen=True)
class Parser:
    read: Callable[[str], object]
    seeds: list[str]
    mutate: Callable[[random.Random, list[str]], str] = mutated


PARSERS = {
    "model": Parser(build_model, model_seeds(), mutated_model),
    "dump": Parser(read_dump, DUMPS),
    "table": Parser(read_columns, TABLES),
    "edges": Parser(read_edges, EDGES),
    "prior": Parser(parse_prior, PRIORS),
    "counts": Parser(parse_counts, COUNTS),
}


def outcome_of(parser: Parser, text: str) -> str:
    """The kind of failure and the line that it came from, or ACCEPTED, or REFUSED."""
    signal.alarm(LONGEST_SECONDS)
    try:
        parser.read(text)
    except LikelierError:
        return REFUSED
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        last = [frame for frame in frames if "likelier" in frame.filename][-1:] or frames[-1:]
        return f"{type(error).__name__} at {Path(last[0].filename).name}:{last[0].lineno}"
    finally:
        signal.alarm(0)
    return ACCEPTED


def fuzz(name: str, seconds: float, seed: int) -> int:
    parser, rng = PARSERS[name], random.Random(seed)
    shortest: dict[str, str] = {}
    outcomes, deadline = Counter[str](), time.monotonic() + seconds
    while time.monotonic() < deadline:
        text = parser.mutate(rng, parser.seeds)
        outcomes[outcome := outcome_of(parser, text)] += 1
        if outcome not in (ACCEPTED, REFUSED):
            shortest[outcome] = min(shortest.get(outcome, text), text, key=len)
    counts = f"{outcomes[ACCEPTED]:,} accepted, {outcomes[REFUSED]:,} refused"
    print(f"{name}: {counts}, {len(shortest)} kinds of fault", flush=True)
    for fault, text in shortest.items():
        print(f"  {fault}\n    {text[:600]!r}")
    return len(shortest)


def hang(*_: object) -> None:
    raise TimeoutError


def main() -> int:
    options = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    options.add_argument("parsers", nargs="*", help=f"any of {', '.join(PARSERS)}; default all")
    options.add_argument("--minutes", type=float, default=1, help="for each parser")
    options.add_argument("--seed", type=int, default=1)
    given = options.parse_args()
    if unknown := set(given.parsers) - set(PARSERS):
        options.error(f"there is no parser called {unknown.pop()}")
    signal.signal(signal.SIGALRM, hang)
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    warnings.simplefilter("error", RuntimeWarning)
    faults = [fuzz(name, 60 * given.minutes, given.seed) for name in given.parsers or PARSERS]
    return any(faults)


if __name__ == "__main__":
    sys.exit(main())
