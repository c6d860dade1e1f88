"""Errors for names that mean nothing, and for calls with the wrong number of arguments."""

from collections.abc import Container

from likelier.core.errors import ModelError
from likelier.core.spelling import mention
from likelier.core.words import listed, plural
from likelier.engine.graph.operations import REARRANGEMENTS
from likelier.engine.graph.scope import Scope
from likelier.engine.kernels.catalogue import DISTRIBUTIONS, FUNCTIONS, Distribution
from likelier.engine.language import syntax
from likelier.engine.language.syntax import Call, Draw, Program, Reference, Source, closest

_VARIABLES = {
    "pi": "Define it: pi <- 3.141592653589793.",
    "TRUE": "Write 1.",
    "FALSE": "Write 0.",
    "Inf": "For no bound, leave it empty: T(0, ).",
    "NA": "Missing values belong in the data.",
}
_FUNCTIONS = {
    "floor": "For x of 0 or more, write trunc(x).",
    "ceiling": "For x of 0 or more, write trunc(x) + (x > trunc(x)).",
    "log10": "Write log(x) / log(10).",
    "ln": "Write log(x).",
    "lgamma": "Write loggam(x).",
    "expit": "Write ilogit(x).",
    "invlogit": "Write ilogit(x).",
    "inv.logit": "Write ilogit(x).",
    "inv_logit": "Write ilogit(x).",
    "cumsum": "Write sum(x[1:i]) in a loop.",
    "solve": "Write inverse(M).",
    "ranked": "Write s <- sort(v), then s[k].",
    "cut": "Feedback cannot be cut within one model: fit the two parts one after the other.",
}
_DISTRIBUTIONS = {
    "dflat": "Use a wide dnorm or dunif.",
    "dcauchy": "Write dt(mu, tau, 1).",
    "dgeom": "Write dnegbin(p, 1).",
    "dinvgamma": "Give its reciprocal a dgamma.",
    "dloglik": "Use the zeros trick: observe 0 from dpois(C - loglik).",
    "dpick": "Write z ~ dbern(p) and x <- ifelse(z, a, b).",
}
CATEGORICAL_DENSITIES = {f"logdensity.{d.chances}": d for d in DISTRIBUTIONS.values() if d.chances}


class NeedsDataError(ModelError):
    """The model reads a name, or needs a size, that only data could supply."""


def unknown_variable(scope: Scope, reference: Reference, counters: list[str]) -> ModelError:
    name, data = reference.name, scope.recipe.data
    if name in scope.targets and not scope.definitions:
        message = f"{name} is defined in this block, so it cannot set a loop's or an array's size"
        fix = "Write its expression in its place, as in 1:length(y), or give it as data."
        if name not in syntax.targets(scope.recipe.program.data):
            fix += " A data { } block before the model may also compute it."
        return NeedsDataError(scope.source.point(reference.span, message, fix))
    if name in scope.targets:
        message = f"{name} is never defined, because the loop that defines it has no iterations"
        return scope.source.error(reference.span, message, "Check that loop's bounds.")
    fix = _VARIABLES.get(name, "Give it as data, or define it with ~ or <-.")
    if guess := closest(name, [*data, *sorted(scope.targets), *counters]):
        fix = f"Did you mean {guess}?"
    elif name not in _VARIABLES:
        lacking = f" Nothing was given as {mention('data')}."
        fix += f" The data hold {listed(list(data))}." if data else lacking
    message = f"{name} is neither in the data nor defined in the model"
    return NeedsDataError(scope.source.point(reference.span, message, fix))


def check_names(program: Program) -> None:
    """Check every function and distribution by name and number of arguments; this needs no data."""
    variables = set(syntax.mentioned(program.model))
    for relation, _ in syntax.relations(program.data + program.model):
        if isinstance(relation, Draw):
            distribution_of(program.source, relation.distribution)
        pending = list(syntax.right_side(relation))
        while pending:
            if isinstance(expression := pending.pop(), Call):
                check_function(program.source, expression, variables)
            pending += syntax.parts(expression)


def check_function(source: Source, call: Call, *variables: Container[str]) -> None:
    if call.name in REARRANGEMENTS:
        _check_arity(source, call, REARRANGEMENTS[call.name][0])
    elif call.name in CATEGORICAL_DENSITIES:
        _check_arity(source, call, f"x, {CATEGORICAL_DENSITIES[call.name].signature}")
    elif call.name in FUNCTIONS:
        _check_arity(source, call, FUNCTIONS[call.name].signature)
    else:
        raise _unknown_function(source, call, any(call.name in known for known in variables))


def _unknown_function(source: Source, call: Call, is_variable: bool) -> ModelError:
    if is_variable:
        fix = f"Subscripts go in square brackets: {call.name}[i]."
    elif call.name in DISTRIBUTIONS:
        fix = f"{call.name} is a distribution: write ~ before it, not <-."
        if (density := DISTRIBUTIONS[call.name].name) in FUNCTIONS:
            fix += f" Its density at x is {density}(x, ...)."
    else:
        fix = _FUNCTIONS.get(call.name) or _guess(call.name, [*FUNCTIONS, *REARRANGEMENTS])
    return source.error(_name_span(call), f"there is no function called {call.name}", fix)


def distribution_of(source: Source, call: Call) -> Distribution:
    """The distribution that follows a `~`, once its name and number of arguments are right."""
    distribution = DISTRIBUTIONS.get(call.name)
    if distribution is None:
        if call.name in FUNCTIONS or call.name in REARRANGEMENTS:
            fix = f"{call.name} is a function: write <- before it, not ~."
        else:
            fix = _DISTRIBUTIONS.get(call.name) or _guess(call.name, list(DISTRIBUTIONS))
        raise source.error(_name_span(call), f"there is no distribution called {call.name}", fix)
    _check_arity(source, call, distribution.signature)
    return distribution


def _check_arity(source: Source, call: Call, signature: str) -> None:
    given = len(call.arguments)
    if given == signature.count(", ") + 1 or (signature == "..." and given):
        return
    fixes = {
        ("dbin", 1): "For one trial, write dbern(p).",
        ("rank", 2): "Write r <- rank(v), then r[i].",
        ("log", 2): "Write log(x) / log(base).",
    }
    message = f"{call.name} takes ({signature}), but is given {plural(given, 'argument')}"
    fix = fixes.get((call.name, given))
    if call.name in DISTRIBUTIONS and signature == f"x, {DISTRIBUTIONS[call.name].signature}":
        fix = "After <- it is the density at x. To draw from it, write ~ instead."
    raise source.error(call.span, message, fix)


def _guess(name: str, known: list[str]) -> str:
    # R's rnorm and Stan's normal are near misses for dnorm too.
    guess = closest(name, known) or closest(f"d{name[:4]}", known)
    return f"Did you mean {guess}?" if guess else "Check its spelling."


def _name_span(call: Call) -> tuple[int, int]:
    return call.span[0], call.span[0] + len(call.name)
