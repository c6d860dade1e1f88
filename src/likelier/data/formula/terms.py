"""What a formula means: its outcome, terms, offsets and group effects (Wilkinson-Rogers rules)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product

from likelier.core.errors import LimitError, ModelError
from likelier.data.cells import name_key
from likelier.data.formula.syntax import Expression, named, parse

# Each Newton step costs the cube of this.
MAX_COLUMNS = 2_000

Term = tuple[Expression, ...]
"""The factors of an interaction; a main effect has one, and the intercept none."""


@dataclass(frozen=True)
class GroupTerm:
    """`(effects | group)`; with `||` the effects are not correlated."""

    effects: tuple[Term, ...]
    group: Term
    correlated: bool


@dataclass(frozen=True)
class Formula:
    text: str
    outcome: Expression
    terms: tuple[Term, ...]
    offsets: tuple[Expression, ...]
    groups: tuple[GroupTerm, ...]

    def predictors(self, groups: bool = True) -> list[str]:
        """The data columns read by the right-hand side, with or without those that name groups."""
        terms = [*self.terms, self.offsets]
        for grouping in self.groups:
            terms += [*grouping.effects, grouping.group] if groups else grouping.effects
        return _unique(name for term in terms for node in term for name in node.names())

    def columns(self) -> list[str]:
        return _unique([*self.outcome.names(), *self.predictors()])


def read_formula(text: str, available: Sequence[str] = ()) -> Formula:
    """Expand a formula. A `.` stands for every available column that is not in the outcome."""
    outcome, right = parse(text)
    exact = set(outcome.names())
    loose = {name_key(name) for name in exact.difference(available)}
    expansion = _TermExpander([x for x in available if x not in exact and name_key(x) not in loose])
    terms = expansion.side(right)
    return Formula(
        f"{outcome.text} ~ {right.text}",
        outcome,
        terms,
        tuple(expansion.offsets),
        tuple(expansion.groups),
    )


def _unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _distinct(terms: Iterable[Term]) -> list[Term]:
    """Terms in order of first appearance; a:b is b:a, and a:a is a."""
    seen: dict[frozenset[Expression], Term] = {}
    for term in terms:
        seen.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
        if len(seen) > MAX_COLUMNS:
            raise LimitError(f"The formula expands to more than {MAX_COLUMNS:,} terms.")
    return list(seen.values())


def _interact(left: list[Term], right: list[Term]) -> list[Term]:
    return _distinct(a + b for a, b in product(left, right))


@dataclass
class _TermExpander:
    everything: list[str]
    offsets: list[Expression] = field(default_factory=list)
    groups: list[GroupTerm] = field(default_factory=list)

    def side(self, node: Expression) -> tuple[Term, ...]:
        """The terms of a whole side, main effects first, with an intercept unless it is removed."""
        return tuple(sorted(self._sum(node, [()], outermost=True), key=len))

    def _sum(self, node: Expression, terms: list[Term], outermost: bool = False) -> list[Term]:
        summed = node.kind == "operation" and node.value[0] in "+-"
        parts = zip(("+", *node.value), node.children, strict=True) if summed else [("+", node)]
        for sign, part in parts:
            if part.kind == "negation":
                sign, part = "-" if sign == "+" else "+", part.children[0]
            if part.kind == "constant" and part.value in (0, 1):
                wanted = (part.value == 1) == (sign == "+")
                slopes = [term for term in terms if term]
                terms = [(), *slopes] if wanted else slopes
            elif outermost and sign == "+" and part.calls("offset") and len(part.children) == 1:
                self.offsets.append(part.children[0])
            elif outermost and sign == "+" and part.kind == "grouped":
                self._add_groups(part)
            elif sign == "+":
                terms = terms + self._terms(part)
            else:
                removed = {frozenset(term) for term in self._terms(part)}
                if removed.isdisjoint(map(frozenset, terms)):
                    raise ModelError(
                        f"The formula removes {part.text}, which is not among its terms."
                    )
                terms = [term for term in terms if frozenset(term) not in removed]
        return _distinct(terms)

    def _add_groups(self, node: Expression) -> None:
        effects = tuple(sorted(self._sum(node.children[0], [()]), key=len))
        groups = self._terms(node.children[1])
        if not effects or not groups or () in groups:
            raise ModelError(f"{node.text} is no group effect. Write it as (1|study).")
        self.groups += [GroupTerm(effects, group, node.value == "|") for group in groups]

    def _terms(self, node: Expression) -> list[Term]:
        if node.kind == "grouped" or node.calls("offset"):
            raise ModelError(
                f"{node.text} must stand on its own, added with +, "
                "as in y ~ x + offset(z) + (1|study)."
            )
        if node.kind in ("name", "call"):
            return [(node,)]
        if node.kind == "everything":
            return [(named(name),) for name in self.everything]
        if node.kind == "parentheses":
            return self._sum(node.children[0], [])
        if node.kind == "operation" and node.value[0] == "^":
            return self._power(node)
        if node.kind == "operation" and node.value[0] in "*/:":
            return self._product(node)
        raise ModelError(f"{node.text} is not a term. For arithmetic or a comparison, use I(...).")

    def _product(self, node: Expression) -> list[Term]:
        terms = self._terms(node.children[0])
        for sign, child in zip(node.value, node.children[1:], strict=True):
            right = self._terms(child)
            if sign == ":":
                terms = _interact(terms, right)
            elif sign == "*":
                terms = _distinct(terms + right + _interact(terms, right))
            else:
                outer = tuple(factor for term in terms for factor in term)
                terms = _distinct(terms + _interact([outer], right))
        return terms

    def _power(self, node: Expression) -> list[Term]:
        """(a + b + c)^2: the terms and their interactions up to that order."""
        base, order = self._terms(node.children[0]), node.children[1].value
        # R reads x^2 as x, which nobody means.
        if len(base) < 2 or order not in range(1, 10):
            raise ModelError(
                f"In a formula ^ makes interactions, as in (a + b)^2. "
                f"For a power, write I({node.text})."
            )
        terms = base
        for _ in range(int(order) - 1):
            terms = _distinct(terms + _interact(terms, base))
        return terms
