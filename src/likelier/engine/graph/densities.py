"""`~` relations: their steps, and the checks of fixed parameters and of observed values."""

import math
from collections.abc import Iterator

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import ModelError
from likelier.core.notes import Note
from likelier.engine.graph.buffer import Buffer, Value, node_name, spread, unspread
from likelier.engine.graph.expressions import BlockEvaluator
from likelier.engine.graph.faults import FaultError, show_numbers
from likelier.engine.graph.ir import Span, Step
from likelier.engine.graph.operations import batch, joined, snapped, unrolled
from likelier.engine.graph.scope import Definition
from likelier.engine.graph.subscripts import reach
from likelier.engine.kernels.abi import rows
from likelier.engine.kernels.catalogue import DISTRIBUTIONS, FUNCTIONS, Check, Distribution
from likelier.engine.kernels.catalogue.checks import require_scalar
from likelier.engine.kernels.catalogue.distributions import LENGTH
from likelier.engine.language.syntax import Draw, Expression

_SWAPPED = "dbin takes the probability first, then the number of trials: dbin(p, n)."
_FIXES = {
    ("dbin", "p"): _SWAPPED,
    ("dbin", "n"): _SWAPPED,
    ("dbern", "x"): "Code the outcome as 0 and 1, with NA where it is missing.",
    ("dcat", "x"): "Number the categories from 1, with NA where one is missing.",
    **dict.fromkeys(
        [("dnorm", "tau"), ("dlnorm", "tau"), ("dt", "tau")],
        "The second parameter is a precision, 1 / sd^2.",
    ),
}

# What rounding to two decimals can do to a total of shares: for each of them, and at most.
_ROUNDING, _MOST_ROUNDING = 0.005, 0.05

_TRUNCATION = (
    Check(("lower", "upper"), np.less_equal, "the lower bound must not be above the upper"),
    Check(("x", "lower"), np.greater_equal, "the value must not be below the lower bound"),
    Check(("x", "upper"), np.less_equal, "the value must not be above the upper bound"),
)


def _has_weight(x: Floats, w: Floats) -> Bools:
    return ((np.arange(rows(w).shape[1]) + 1 == x[:, None]) * rows(w)).any(axis=1)


def _agrees(function: str, x: Floats, *arguments: Floats) -> Bools:
    return np.isclose(x, FUNCTIONS[function].evaluate(*arguments), rtol=1e-8, atol=1e-12)


# Inside the support, yet impossible under these fixed parameters.
_ZERO = "the value has probability 0"
_POSSIBLE = {
    "dbern": Check(("x", "p"), lambda x, p: p != 1 - x, _ZERO),
    "dbin": Check(
        ("x", "p", "n"), lambda x, p, n: ((p > 0) | (x == 0)) & ((p < 1) | (x == n)), _ZERO
    ),
    "dpois": Check(("x", "lambda"), lambda x, mean: (mean > 0) | (x == 0), _ZERO),
    "dcat": Check(("x", "w"), _has_weight, _ZERO),
    "dmulti": Check(("x", "w"), lambda x, w: (rows(w) > 0) | (rows(x) == 0), _ZERO),
    "dinterval": Check(
        ("x", "t", "c"),
        lambda *values: _agrees("dinterval", *values),
        "the value must count the cut points below t (a censored t must be NA in the data)",
    ),
    "dround": Check(("x", "t", "d"), lambda *values: _agrees("dround", *values), _ZERO),
    "dsum": Check(("x", "..."), lambda *values: _agrees("sum", *values), _ZERO),
}


def add_density(
    buffer: Buffer, distribution: Distribution, out: Ints, values: list[Value], span: Span
) -> None:
    """Add steps for nodes `out`. `values` are the parameters, then any lower and upper bound."""
    name, count = distribution.name, len(distribution.parameters)
    if distribution.variadic:
        if name == "dsum":
            full = [Value(spread(v.cells, len(out)), v.shape, v.slotted) for v in values]
            values, out = unrolled(buffer, full, out.shape[1]), out.reshape(-1, 1)
        name, values = "dsum", [joined(buffer, values)]
    for bound in values[count:]:
        require_scalar(bound.shape, "a bound")
    slots = [spread(buffer.slots(value), len(out)) for value in values]
    shapes = tuple(value.shape for value in values[:count])
    step = Step(name, out, tuple(slots[:count]), shapes, span, *slots[count:])
    latent = np.isnan(buffer.values[out[:, 0]])
    mixed = latent.any() and not latent.all()
    for part in (step.take(~latent), step.take(latent)) if mixed else (step,):
        buffer.add(part, density=True)


def check_density(evaluator: BlockEvaluator, step: Step) -> None:
    """Check whatever is fixed. Nothing later may assume more than the data allow."""
    buffer, distribution = evaluator.scope.buffer, DISTRIBUTIONS[step.op]
    names = ("x", *distribution.parameters, "lower", "upper")
    slots = dict(zip(names, (step.out, *step.inputs), strict=False))
    shapes = dict(zip(names, (_value_shape(distribution, step), *step.shapes, (), ()), strict=True))
    numbers = {name: buffer.values[unspread(cells)] for name, cells in slots.items()}
    counts = ("x", *distribution.whole) if distribution.discrete else distribution.whole
    for name in counts:
        # A count that was worked out as 0.07 * 100 is not quite 7.
        if (np.floor(numbers[name]) < numbers[name]).any():
            buffer.values[unspread(slots[name])] = numbers[name] = snapped(numbers[name])
    if step.op == "ddirch":
        numbers["x"] = _rescaled(evaluator, step, numbers["x"])
    if step.op == "dpois":
        numbers["x"] = _excusing_fractions(evaluator, step, numbers["x"])
    fixed = {name: ~np.isnan(cells).any(axis=1) for name, cells in numbers.items()}
    usable = {name for name in fixed if fixed[name].any()}
    for check, needed in _checks(distribution, step):
        if not usable.issuperset(needed):
            continue
        holds = check.holds({name: batch(numbers[name], shapes[name]) for name in check.names})
        for name in needed:
            holds = holds | ~fixed[name]
        if not holds.all():
            raise _violation(evaluator, step, check.names, check.requirement, ~holds, numbers)
    for name in distribution.whole:
        if not fixed[name].all() and (bad := reach(buffer, slots[name][:, 0]).continuous).any():
            requirement = f"{name} must be a whole number, but is continuous"
            raise _violation(evaluator, step, (name,), requirement, bad, numbers)


def _rescaled(evaluator: BlockEvaluator, step: Step, shares: Floats) -> Floats:
    """Observed shares, made to add up to 1 where they miss it only by rounding."""
    totals = shares.sum(axis=1)
    limit = min(_ROUNDING * shares.shape[1], _MOST_ROUNDING) + 1e-9
    if (rounded := (abs(totals - 1) > 1e-9) & (abs(totals - 1) <= limit)).any():
        shares = np.where(rounded[:, None], shares / totals[:, None], shares)
        evaluator.scope.buffer.values[step.out] = shares
        what = f"adds up to {totals[rounded][0]:.10g}: shares that are rounded have been rescaled"
        _note(evaluator, step, rounded, "rounded-shares", f"{what} to add up to 1.")
    return shares


def _excusing_fractions(evaluator: BlockEvaluator, step: Step, counts: Floats) -> Floats:
    """The counts to check. JAGS takes fractions where a gamma prior makes the update conjugate."""
    fractional = (np.floor(counts) < counts)[:, 0]
    if not (fractional.any() and _is_gamma(evaluator.scope.buffer, step.args[0][fractional])):
        return counts
    what = (
        f"= {counts[fractional][0, 0]:g} is not a whole number: as in JAGS, such counts have the "
        "likelihood mean^count * exp(-mean). If they are rates, give counts and exposures instead."
    )
    _note(evaluator, step, fractional, "fractional-counts", what)
    return np.floor(counts)


def _is_gamma(buffer: Buffer, slots: Ints) -> bool:
    """Whether each is unknown, and a product of constants and nodes with gamma priors."""
    if not np.isnan(buffer.values[slots]).all():
        return False
    while len(slots := np.unique(slots[np.isnan(buffer.values[slots])])):
        factors = [np.empty(0, dtype=np.int64)]
        for step, _ in (buffer.made[maker] for maker in np.unique(buffer.maker[slots])):
            args = [arg[np.isin(step.out[:, 0], slots), 0] for arg in step.args]
            by_constant = step.op == "divide" and not np.isnan(buffer.values[args[1]]).any()
            if step.op == "multiply" or by_constant:
                factors += args
            elif step.op not in ("dgamma", "dexp", "dchisqr"):
                return False
        slots = np.concatenate(factors)
    return True


def _note(evaluator: BlockEvaluator, step: Step, rows: Bools, code: str, what: str) -> None:
    label = _node(evaluator, int(step.out[rows.argmax(), 0]))[1]
    evaluator.scope.notes.append(Note(code, f"On line {step.span.line}, {label} {what}"))


def _value_shape(distribution: Distribution, step: Step) -> tuple[int, ...]:
    width = step.out.shape[1]
    side = math.isqrt(width) if distribution.rank == 2 else width
    return (side,) * distribution.rank if width > 1 else ()


def _checks(distribution: Distribution, step: Step) -> Iterator[tuple[Check, tuple[str, ...]]]:
    """Each check, with the arguments that must be fixed for it to apply."""
    for check in distribution.checks:
        # The number of categories is known even where their weights are not.
        by_length = distribution.upper == LENGTH and "x" in check.names
        yield check, ("x",) if by_length else check.names
    others = [*(_TRUNCATION if step.lower is not None else ()), _POSSIBLE.get(step.op)]
    yield from ((check, check.names) for check in others if check)


def _violation(
    evaluator: BlockEvaluator,
    step: Step,
    names: tuple[str, ...],
    requirement: str,
    broken: Bools,
    numbers: dict[str, Floats],
) -> ModelError:
    row = int(broken.argmax())
    definition, label, place = _node(evaluator, int(step.out[row, 0]))
    relation = definition.relation
    assert isinstance(relation, Draw)
    shown = {name: show_numbers(cells[min(row, len(cells) - 1)]) for name, cells in numbers.items()}
    parameters = DISTRIBUTIONS[step.op].parameters
    given = [name if "?" in shown[name] else shown[name] for name in parameters]
    call = f"{step.op}({', '.join(given)})"
    node = f"{label} = {shown['x']} cannot come from" if "x" in names else f"{label} has"
    others = int(broken.sum()) - 1
    more = f"; likewise {others:,} more of {definition.name}" if others else ""
    fault = FaultError(
        f"{node} {call}: {requirement}{more}", _FIXES.get((step.op, names[0])), place
    )
    written: dict[str, Expression | None] = {"x": relation.target}
    written |= dict(zip(parameters, relation.distribution.arguments, strict=False))
    if relation.bounds:
        written |= {"lower": relation.bounds.lower, "upper": relation.bounds.upper}
    culprits = [part for name in names if (part := written[name]) is not None]
    return evaluator.error(fault, culprits[0].span, culprits, definition.frame)


def _node(evaluator: BlockEvaluator, slot: int) -> tuple[Definition, str, int]:
    """The definition of a `~` slot, the name of its node, and its row."""
    for definition in evaluator.scope.definitions:
        if definition.drawn:
            variable = evaluator.scope.variables[definition.name]
            found = np.flatnonzero((variable.slots[definition.elements] == slot).any(axis=1))
            if len(found):
                label = node_name(variable.name, variable.shape, definition.elements[found[0]])
                return definition, label, int(found[0])
    raise AssertionError("every density has a definition")
