"""The value of an expression on every iteration of its loops at once."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from likelier.core.errors import ModelError
from likelier.engine.graph import unknowns
from likelier.engine.graph.buffer import (
    LoopFrame,
    Operation,
    Ragged,
    Result,
    Value,
    Variable,
    by_shape,
)
from likelier.engine.graph.faults import FaultError, show_numbers
from likelier.engine.graph.ir import Span
from likelier.engine.graph.operations import REARRANGEMENTS, apply, measure
from likelier.engine.graph.scope import Scope
from likelier.engine.graph.subscripts import Subscripting, check_rank, fixed_elements
from likelier.engine.kernels.catalogue import FUNCTIONS, Distribution, Function, ShapeError
from likelier.engine.kernels.catalogue.checks import dropped
from likelier.engine.language import syntax
from likelier.engine.language.syntax import Call, Expression, Number, OperatorChain, Reference

_MOST_ORIGINS = 6


class BlockEvaluator:
    """Evaluates each subexpression once for each value of the counters that it uses."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._names: dict[int, frozenset[str]] = {}

    def evaluate(self, expression: Expression, frame: LoopFrame) -> Result:
        if isinstance(expression, Number):
            return Value(np.array([[expression.value]]))
        if isinstance(expression, Reference) and expression.name in frame.counters:
            if any(getattr(part, "value", None) != 1 for part in expression.subscripts):
                message = f"{expression.name} counts this loop, so it has no subscripts"
                raise self.scope.source.error(expression.span, message, "Rename the counter.")
            return Value(frame.counters[expression.name][:, None])
        narrow, back = frame.onto(self._counters(expression, frame))
        if isinstance(expression, Reference):
            result = self._reference(expression, narrow)
        elif isinstance(expression, OperatorChain):
            result = self._chain(expression, narrow)
        else:
            result = self._call(expression, narrow)
        return result if back is None else result.take(back)

    def combine(
        self, whole: Expression, frame: LoopFrame, results: Sequence[Result], operation: Operation
    ) -> Result:
        """An operation on each set of rows that has one shape. Its faults point at `whole`."""
        parts = []
        for rows, piece, values in by_shape(frame, results):
            try:
                result = operation(piece, values)
            except (FaultError, ShapeError) as fault:
                raise self.error(fault, whole.span, syntax.parts(whole), piece) from None
            if rows is None:
                return self.scope.buffer.merged(result)
            parts.append((rows, result))
        return self.scope.buffer.merged(Ragged.of(frame.size, parts))

    def function(self, function: Function, whole: Expression) -> Operation:
        span = Span(self.scope.source, whole.span)
        return lambda _, values: apply(self.scope.buffer, function, values, span)

    def chances(
        self, distribution: Distribution, call: Call, frame: LoopFrame, results: Sequence[Result]
    ) -> Result:
        """The weights under which dcat is this distribution."""
        function = FUNCTIONS[str(distribution.chances)]
        return self.combine(call, frame, results, self.function(function, call))

    def subscripts(
        self, reference: Reference, variable: Variable, frame: LoopFrame
    ) -> list[Result]:
        """The subscripts' values, with the whole extent for each that is left out."""
        given = reference.subscripts or (None,) * len(variable.shape)
        try:
            check_rank(variable.name, variable.shape, len(given))
        except FaultError as fault:
            raise self.error(fault, reference.span, (), frame) from None
        return [
            Value(np.arange(1, extent + 1)[None], dropped(extent))
            if subscript is None
            else self.evaluate(subscript, frame)
            for subscript, extent in zip(given, variable.shape, strict=True)
        ]

    def error(
        self,
        fault: FaultError | ShapeError,
        span: tuple[int, int],
        culprits: Sequence[Expression],
        frame: LoopFrame,
    ) -> ModelError:
        """A fault at its place in the text, with the data that the culprits' values came from."""
        if isinstance(fault, ShapeError):
            names = {reference.name for reference in syntax.references(*culprits)}
            fix = self.scope.recipe.data.hint(names) or (
                "Check for a missing or empty subscript: a bare name is the whole array."
            )
            return self.scope.source.error(span, f"{frame.where(0)}{fault}", fix)
        if fault.row is None:
            return self.scope.source.error(span, fault.message, fault.fix)
        message = frame.where(fault.row) + fault.message
        origins: list[str] = []
        self._trace(culprits, frame.take(np.array([fault.row])), origins)
        return self.scope.source.error(
            span, message, "\n".join([*origins, fault.fix or ""]).strip()
        )

    def _trace(self, expressions: Sequence[Expression], row: LoopFrame, origins: list[str]) -> None:
        """Add a line for each fixed variable read, and follow `<-` relations back to the data."""
        scope = self.scope
        for reference in syntax.references(*expressions):
            variable = scope.variables.get(reference.name)
            if len(origins) >= _MOST_ORIGINS or not variable or reference.name in row.counters:
                continue
            try:
                ((_, _, subscripts),) = by_shape(row, self.subscripts(reference, variable, row))
                elements = fixed_elements(scope, variable, subscripts)[0]
            except (FaultError, ModelError):
                continue  # a random subscript, or a part that has not been reached yet
            slots, first = variable.slots[elements], int(elements[0])
            if slots.min() < 0 or np.isnan(numbers := scope.buffer.values[slots]).any():
                continue
            label = variable.label(first) if len(slots) == 1 else scope.source.quote(reference.span)
            found = scope.definition_of(variable.name, first)
            computed = found if found and not found[0].drawn else None
            origin = scope.recipe.origin(variable.name, first)
            if computed:
                origin = f"line {scope.source.line(computed[0].relation.span)}"
            line = f"{label} = {show_numbers(numbers)}, from {origin}."
            if line not in origins:
                origins.append(line)
                if computed:
                    definition, place = computed
                    there = definition.frame.take(np.array([place]))
                    self._trace(syntax.right_side(definition.relation), there, origins)

    def _counters(self, expression: Expression, frame: LoopFrame) -> frozenset[str]:
        if not frame.counters:
            return frozenset()
        return self._names_in(expression).intersection(frame.counters)

    def _names_in(self, expression: Expression) -> frozenset[str]:
        names = self._names.get(id(expression))
        if names is None:
            own = frozenset([expression.name] if isinstance(expression, Reference) else [])
            names = own.union(*map(self._names_in, syntax.parts(expression)))
            self._names[id(expression)] = names
        return names

    def _variable(self, reference: Reference, frame: LoopFrame) -> Variable:
        if reference.name not in self.scope.variables:
            raise unknowns.unknown_variable(self.scope, reference, list(frame.counters))
        return self.scope.variables[reference.name]

    def _reference(self, reference: Reference, frame: LoopFrame) -> Result:
        scope, variable = self.scope, self._variable(reference, frame)
        if not reference.subscripts and len(variable.slots) == 1 and variable.slots[0] >= 0:
            return Value(scope.read(variable, np.zeros((1, 1), dtype=np.int64), frame), (), True)
        reading = Subscripting(scope, variable, Span(scope.source, reference.span))
        return self.combine(reference, frame, self.subscripts(reference, variable, frame), reading)

    def _chain(self, chain: OperatorChain, frame: LoopFrame) -> Result:
        used = self._counters(chain.arguments[0], frame)
        total = self.evaluate(chain.arguments[0], frame.onto(used)[0])
        for operator, argument in zip(chain.operators, chain.arguments[1:], strict=True):
            wider = used | self._counters(argument, frame)
            here = frame.onto(wider)[0]
            if used and (rows := here.onto(used)[1]) is not None:
                total = total.take(rows)
            operands = [total, self.evaluate(argument, here)]
            if operator == "%*%":
                self._check_product(argument, operands[1])
            total = self.combine(chain, here, operands, self.function(FUNCTIONS[operator], chain))
            used = wider
        return total

    def _check_product(self, right: Expression, value: Result) -> None:
        """A vector has no direction here, so `v %*% t(v)` would pass for an inner product."""
        transposed = isinstance(right, Call) and right.name == "t"
        if transposed and isinstance(value, Value) and len(value.shape) == 1:
            fix = "For an outer product, write M[i, j] <- a[i] * b[j] in two loops."
            raise self.scope.source.error(right.span, "cannot multiply by a row vector", fix)

    def _call(self, call: Call, frame: LoopFrame) -> Result:
        scope = self.scope
        unknowns.check_function(scope.source, call, scope.targets, scope.recipe.data)
        first = call.arguments[0]
        measures = call.name in ("length", "dim")
        if measures and isinstance(first, Reference) and first.name not in frame.counters:
            return self._measure(call, first, frame)
        arguments = [self.evaluate(argument, frame) for argument in call.arguments]
        if call.name in REARRANGEMENTS:
            rearrange = partial(REARRANGEMENTS[call.name][1], scope.buffer)
            return self.combine(call, frame, arguments, rearrange)
        name = call.name
        if distribution := unknowns.CATEGORICAL_DENSITIES.get(name):
            name = "logdensity.cat"
            arguments[1:] = [self.chances(distribution, call, frame, arguments[1:])]
        return self.combine(call, frame, arguments, self.function(FUNCTIONS[name], call))

    def _measure(self, call: Call, reference: Reference, frame: LoopFrame) -> Result:
        """`length` and `dim` read no element, so holes and missing values do not matter."""

        def extents(_: LoopFrame, subscripts: list[Value]) -> Value:
            return measure(call.name, tuple(value.cells.shape[1] for value in subscripts))

        variable = self._variable(reference, frame)
        return self.combine(call, frame, self.subscripts(reference, variable, frame), extents)
