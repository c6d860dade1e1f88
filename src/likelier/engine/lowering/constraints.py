"""Observed functions and fixed totals, turned into something that a sampler can move through."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from likelier.core.arrays import Ints
from likelier.core.errors import ModelError
from likelier.engine.graph.ir import Step
from likelier.engine.graph.operations import snapped
from likelier.engine.kernels.catalogue import DISTRIBUTIONS
from likelier.engine.lowering.slots import Slots, read_once, touches, where
from likelier.engine.lowering.terms import Term

INTERVALS = ("dinterval", "dround")
# The elements of these nodes have a fixed total, so the last follows from the others.
SUMMING = ("dmulti", "dsample", "drw1")


def interval(slots: Slots, step: Step) -> tuple[Ints, Ints] | None:
    """The bounds that an observed `dinterval` or `dround` puts on its first argument."""
    seen = slots.values[step.out]
    if step.op == "dround":
        if not slots.fixed[step.args[1]].all():
            return None
        half = 0.5 * 10.0 ** -slots.values[step.args[1]]
        return slots.constants(seen - half), slots.constants(seen + half)
    lowest, highest = slots.constant(-np.inf, len(step)), slots.constant(np.inf, len(step))
    cuts = np.hstack([lowest, step.args[1], highest])
    below = seen.astype(np.int64)
    return np.take_along_axis(cuts, below, axis=1), np.take_along_axis(cuts, below + 1, axis=1)


def with_intervals(
    slots: Slots, observed: Sequence[Step], latent: Sequence[Step]
) -> Iterator[Step]:
    """The nodes that an observed interval censors, with that interval as bounds."""
    for step in observed:
        if step.op not in INTERVALS or (bounds := interval(slots, step)) is None:
            continue
        row = np.full(slots.size, -1)
        row[step.args[0][:, 0]] = np.arange(len(step))
        for node in (node for node in latent if DISTRIBUTIONS[node.op].truncatable):
            for part in where(node, row[node.out[:, 0]] >= 0):
                rows = row[part.out[:, 0]]
                yield from _narrowed(slots, part, bounds[0][rows], bounds[1][rows])


def _narrowed(slots: Slots, node: Step, lower: Ints, upper: Ints) -> list[Step]:
    """The node between these bounds as well as its own, if that can be known in advance."""
    discrete = DISTRIBUTIONS[node.op].discrete
    if node.lower is None and not discrete:
        return [replace(node, lower=lower, upper=upper)]
    own = node.inputs[len(node.args) :]
    if not all(slots.fixed[bound].all() for bound in (lower, upper, *own)):
        return []
    low, high = slots.values[lower], slots.values[upper]
    if discrete:
        # An interval leaves out its lower end.
        low, high = np.floor(low) + 1, np.floor(high)
    if own:
        low, high = np.maximum(low, slots.values[own[0]]), np.minimum(high, slots.values[own[1]])
    return [replace(node, lower=slots.constants(low), upper=slots.constants(high))]


def split_censored(
    slots: Slots, functions: Sequence[Step], observed: Sequence[Step], latent: Sequence[Step]
) -> tuple[list[Step], list[Step], list[Step]]:
    """The observed, the latent, and the censored nodes that inform nothing but their interval.

    The last can be integrated out: each contributes the probability of its interval.
    """
    if not any(step.op in INTERVALS for step in observed):
        return list(observed), list(latent), []
    bounded = list(with_intervals(slots, observed, latent))
    private = read_once([*functions, *observed, *latent], slots.size)
    censored = [part for node in bounded for part in where(node, touches(private, node.out))]
    gone = slots.mask(*(node.out for node in censored))
    return (
        [part for step in observed for part in where(step, ~touches(gone, step.args[0]))],
        [part for step in latent for part in where(step, ~touches(gone, step.out))],
        censored,
    )


def ordered_cuts(slots: Slots, observed: Sequence[Step], censored: Sequence[Step]) -> list[Term]:
    """The terms that keep unknown cut points in order, once their `dinterval` is integrated out.

    The two ends of an interval that holds a censored node are kept in order by its probability.
    """
    gone, terms = slots.mask(*(node.out for node in censored)), []
    for step in (step for step in observed if step.op == "dinterval"):
        cuts = step.args[1][touches(gone, step.args[0]) & touches(~slots.fixed, step.args[1])]
        pairs = np.column_stack([cuts[:, :-1].ravel(), cuts[:, 1:].ravel()])
        pairs = pairs[~(slots.fixed[pairs].all(axis=1) | np.isinf(slots.values[pairs]).any(axis=1))]
        if not len(pairs):
            continue
        ends = np.vstack([np.hstack(node.inputs[-2:]) for node in censored])
        if len(loose := np.setdiff1d(pairs @ [slots.size, 1], ends @ [slots.size, 1])):
            lower, upper = np.divmod(loose[:, None], slots.size)
            highest, one = (slots.constant(each, len(loose)) for each in (np.inf, 1.0))
            terms.append(Term("within", upper, (lower, highest), ((), ()), step.span, weight=one))
    return terms


def solve_totals(slots: Slots, observed: Sequence[Step], latent: Sequence[Step]) -> list[Step]:
    """Functions that give one part of each fixed total as the total less the other parts."""
    steps = []
    for node in latent:
        if node.op in SUMMING:
            total = slots.constant(0.0, len(node)) if node.op == "drw1" else node.args[1]
            others = node.out[:, :-1] if node.out.shape[1] > 1 else slots.constant(0.0, len(node))
            steps += _remainder(slots, node, node.out[:, -1:], total, others)
    for step in observed:
        if step.op == "dsum":
            steps += _solve_observed(slots, step, observed, latent)
    return steps


def _solve_observed(
    slots: Slots, step: Step, observed: Sequence[Step], latent: Sequence[Step]
) -> list[Step]:
    total, parts = step.out, step.args[0]
    every = [each.args[0].ravel() for each in observed if each.op == "dsum"]
    alone = np.bincount(np.concatenate(every), minlength=slots.size)[parts] == 1
    scalar = slots.mask(*(node.out for node in latent if node.out.shape[1] == 1))[parts]
    count = slots.mask(*(node.out for node in latent if DISTRIBUTIONS[node.op].discrete))[parts]
    rows, only_counts = ~slots.fixed[parts].all(axis=1), (count | slots.fixed[parts]).all(axis=1)
    if not rows.any():
        return []
    # What a continuous part leaves of the total is no count.
    solvable = scalar & alone & (~count | only_counts[:, None])
    usable = solvable.any(axis=1) & (scalar | slots.fixed[parts]).all(axis=1)
    if not usable[rows].all():
        message = "the parts of an observed sum must be data or scalar `~` nodes"
        fix = (
            "Give each total at least one unobserved part that no other total shares, and a "
            "continuous one if it has any."
        )
        raise ModelError(step.span.show(message, fix))
    left = (slots.values[total[:, 0]] - np.nansum(slots.values[parts], axis=1))[rows & only_counts]
    if len(fractional := left[snapped(left) % 1 != 0]):
        message = (
            f"the unobserved parts of this sum are counts, so cannot add up to {fractional[0]:g}"
        )
        raise ModelError(step.span.show(message, "Check the total in the data."))
    # Solving for the deepest part keeps it after the others, and its children after them all.
    depths = np.where(solvable, slots.depth[parts], -1)
    last = parts.shape[1] - 1 - depths[rows, ::-1].argmax(axis=1)
    chosen = np.arange(parts.shape[1]) == last[:, None]
    solved = parts[rows][chosen][:, None]
    others = np.where(chosen, slots.constant(0.0), parts[rows])
    return _remainder(slots, step, solved, total[rows], others)


def _remainder(slots: Slots, step: Step, out: Ints, total: Ints, others: Ints) -> list[Step]:
    rest = slots.new(len(out), depth=slots.depth[out])
    return [
        Step("sum", rest, (others,), ((others.shape[1],),), step.span),
        Step("subtract", out, (total, rest), ((), ()), step.span),
    ]
