"""The terms of the log joint density."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from likelier.core.arrays import Bools, Ints
from likelier.engine.graph.ir import Step
from likelier.engine.lowering.slots import Slots

# A distribution and the inverse link that feeds its first parameter, as one density of the linear
# predictor. These stay exact where the probability itself rounds to 0 or 1.
LINKED = {
    "ilogit": ("dbin_logit", ("dbin", "dbern")),
    "phi": ("dbin_probit", ("dbin", "dbern")),
    "icloglog": ("dbin_cloglog", ("dbin", "dbern")),
    "exp": ("dpois_log", ("dpois",)),
}
INVERSE_LINK_OF = {fused: link for link, (fused, _) in LINKED.items()}


@dataclass(frozen=True, eq=False, kw_only=True)
class Term(Step):
    """`weight` times the log density of `out`. Any bounds are for the samplers' information:
    truncation has terms of its own."""

    weight: Ints

    @property
    def inputs(self) -> tuple[Ints, ...]:
        return (self.out, *self.args)

    def take(self, rows: Ints | Bools) -> "Term":
        return replace(cast(Term, super().take(rows)), weight=self.weight[rows])


def plain(slots: Slots, step: Step) -> Term:
    """The density of a `~` statement, as if it were not truncated."""
    weight = slots.constant(1.0, len(step))
    return Term(
        step.op, step.out, step.args, step.shapes, step.span, step.lower, step.upper, weight=weight
    )


def mass(slots: Slots, step: Step, weight: float) -> Term:
    """The probability that a distribution gives to the interval between its bounds."""
    unused, weights = slots.constant(0.0, len(step)), slots.constant(weight, len(step))
    shapes = (*step.shapes, (), ())
    return Term(f"mass.{step.op}", unused, step.inputs, shapes, step.span, weight=weights)


def truncation(slots: Slots, step: Step) -> list[Term]:
    """The terms that keep a truncated node between its bounds, and renormalise it."""
    if step.lower is None or step.upper is None:
        return []
    bounds, weight = (step.lower, step.upper), slots.constant(1.0, len(step))
    within = Term("within", step.out, bounds, ((), ()), step.span, weight=weight)
    return [within, mass(slots, step, -1.0)]


def likelihood(slots: Slots, observed: Sequence[Step]) -> list[Term]:
    """All the terms of observed statements."""
    return [term for step in observed for term in (plain(slots, step), *truncation(slots, step))]


def on_link_scale(slots: Slots, functions: Sequence[Step], terms: Sequence[Term]) -> list[Term]:
    """The same terms, read from the linear predictor wherever a link allows it."""
    terms = list(terms)
    for link, (fused, families) in LINKED.items():
        steps = [step for step in functions if step.op == link]
        if not steps or not any(term.op in families for term in terms):
            continue
        predictor = np.full(slots.size, -1)
        for step in steps:
            predictor[step.out] = step.args[0]
        terms = [
            part
            for term in terms
            for part in (_linked(slots, term, fused, predictor) if term.op in families else [term])
        ]
    return terms


def _linked(slots: Slots, term: Term, fused: str, predictor: Ints) -> Iterator[Term]:
    linked = predictor[term.args[0][:, 0]] >= 0
    if not linked.any():
        yield term
        return
    if not linked.all():
        yield term.take(~linked)
        term = term.take(linked)
    trials = (slots.constant(1.0, len(term)),) if term.op == "dbern" else term.args[1:]
    args = (predictor[term.args[0]], *trials)
    yield replace(term, op=fused, args=args, shapes=((),) * len(args))
