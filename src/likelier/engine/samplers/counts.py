"""Sum out Poisson counts that are seen only through binomial samples of them, with no upper limit.

Such are the abundances of N-mixture and removal models, and cases that are under-reported. Left in
the chain, they hold their mean and the chance of detection to a narrow ridge.

As a function of the count n, each sample's binomial coefficient is a polynomial. Their product is
a sum of falling factorials n (n - 1) ... (n - k + 1), where k is how many different individuals the
samples may have found, and each has a known Poisson mean. So the infinite sum is a finite one
(Dennis, Morgan and Ridout 2015).
"""

from dataclasses import replace

import numpy as np

from likelier.core.arrays import Floats, Ints
from likelier.engine.graph.ir import Step
from likelier.engine.lowering.rewriting import Merger
from likelier.engine.lowering.slots import Slots, reaches, without
from likelier.engine.lowering.system import Blanket, System, flat, needed
from likelier.engine.lowering.terms import INVERSE_LINK_OF, Term
from likelier.engine.machine import assembly
from likelier.engine.machine.tape import Update
from likelier.engine.samplers.reduced import Reduced
from likelier.engine.samplers.sites import owners, shares_a_term

_MOST_WORK = 5e7  # counts times the square of the polynomials' degree: about a second


def sum_counts(system: System) -> Reduced:
    reduced = Reduced.of(system)
    for node in system.nodes:
        if node.op.startswith("dpois") and len(reduced.nodes) > 1:
            reduced = _summed(reduced, node) or reduced
    return reduced


def _summed(system: Reduced, node: Term) -> Reduced | None:
    slots, counts = system.slots, node.out[:, 0]
    others = [term for term in system.terms if term is not node]
    children = Blanket.of(system.functions, others, slots.mask(node.out))
    if not _are_samples(slots, node, children) or shares_a_term(children, counts):
        return None
    if (offsets := _offsets(slots, children)) is None:
        return None
    site = owners(children, counts)
    seen, weights, trials = (
        flat(each)
        for each in zip(*((t.out, t.weight, t.args[1]) for t in children.terms), strict=True)
    )
    rows = _by_site(site, slots.values[weights].astype(np.int64), offsets[trials])
    padded = (np.append(each, 0.0)[rows] for each in (slots.values[seen], offsets[trials]))
    if (polynomials := _polynomials(*padded)) is None:
        return None
    least, ratios = polynomials

    links: list[Step] = []
    chances = flat([*(_unlinked(slots, t, links) for t in children.terms), slots.constant(0.0)])
    mean = _unlinked(slots, node, links)
    args = (slots.constants(least[:, None]), chances[rows], slots.constants(ratios))
    shapes = tuple(arg.shape[1:] for arg in args)
    marginal = Term("abundance", mean, args, shapes, node.span, weight=node.weight)
    fewest = slots.constants((least[site] - offsets[trials])[:, None])
    ends = np.cumsum([len(term) for term in children.terms])[:-1]
    samples = [
        replace(term, args=(term.args[0], own))
        for term, own in zip(children.terms, np.split(fewest, ends), strict=True)
    ]
    draw = Step("abundance", node.out, marginal.inputs, ((), *shapes), node.span)
    recovery = [
        *assembly.forward(needed(slots, system.functions + links, [draw])),
        assembly.sample(draw),
    ]
    merger, varying = Merger(slots), system.blanket(counts).varying
    functions = system.functions + merger.functions(links)
    factors = [*without(system.factors, varying), *map(merger.factor, [*samples, marginal])]
    nodes = [each for each in system.nodes if each is not node]
    return system.without(Update("summed out", counts, recovery), functions, nodes, factors)


def _are_samples(slots: Slots, node: Term, children: Blanket) -> bool:
    """Whether all the children are observed binomials, of which only the trials depend on it."""
    return not reaches(children.varying, node.args[0]) and all(
        term.op.partition("_")[0] == "dbin"
        and slots.fixed[term.out].all()
        and not reaches(children.varying, term.args[0])
        for term in children.terms
    )


def _offsets(slots: Slots, children: Blanket) -> Floats | None:
    """For each slot that follows from a count, how much less it is; None unless that is fixed."""
    offsets = np.zeros(slots.size)
    for step in children.functions:
        if step.op != "linear" or len(step.args) != 3:
            return None
        constant, scale, count = step.args
        if not (slots.fixed[constant].all() and slots.holds(scale, 1.0)):
            return None
        offsets[step.out] = offsets[count] - slots.values[constant]
    return offsets


def _by_site(site: Ints, repeats: Ints, offsets: Floats) -> Ints:
    """(site, sample): the rows of the children, by rising offset, and padded with -1."""
    order = np.lexsort((offsets, site))
    rows = np.repeat(order, repeats[order])
    sizes = np.bincount(site[rows])
    table = np.full((len(sizes), sizes.max()), -1)
    table[np.arange(sizes.max()) < sizes[:, None]] = rows
    return table


def _polynomials(seen: Floats, offsets: Floats) -> tuple[Floats, Floats] | None:
    """Each site's least count, and the ratios of the coefficients from that k upwards.

    By Vandermonde's identity, a sample of y from n - offset finds again j of k individuals in
    C(y, j) (k - offset) ... (k - offset - j + 1) ways. None if k may be below the offset.
    """
    sites = len(seen)
    # Column d of `ways` is for the k that is d less than the samples' total so far.
    ways, total = np.zeros((sites, 1)), np.zeros((sites, 1))
    for y, offset in zip(seen.T[..., None], offsets.T[..., None], strict=True):
        columns = ways.shape[1]
        known = np.where(ways > -np.inf, total - np.arange(columns) - offset, 0.0)
        again = int(np.minimum(known[:, :1], y).max())
        if (known < 0).any() or sites * (columns + again) ** 2 > _MOST_WORK:
            return None
        term, ways = ways, np.hstack([ways, np.full((sites, again), -np.inf)])
        for j in range(again):
            with np.errstate(divide="ignore"):
                term = term + np.log(np.maximum(y - j, 0) * np.maximum(known - j, 0) / (j + 1))
            later = ways[:, j + 1 : j + 1 + columns]
            np.logaddexp(later, term, out=later)
        total = total + y
    degrees = (ways > -np.inf).sum(axis=1, keepdims=True) - 1
    columns = degrees - np.arange(max(degrees.max(), 1) + 1)
    rising = np.take_along_axis(ways, np.maximum(columns, 0), axis=1)
    return (total - degrees)[:, 0], np.exp(np.diff(rising)) * (columns[:, 1:] >= 0)


def _unlinked(slots: Slots, term: Term, links: list[Step]) -> Ints:
    """The first parameter on its own scale. Any step that this takes is added to `links`."""
    if term.op not in INVERSE_LINK_OF:
        return term.args[0]
    out = slots.new(len(term))
    links.append(Step(INVERSE_LINK_OF[term.op], out, term.args[:1], ((),), term.span))
    return out
