"""Do the direct and the indirect evidence agree? Neither check depends on any order.

A comparison is split as in White's (2015) symmetric side split: the studies that have both of its
treatments get a contrast of their own, and any other arm of theirs is compared with the middle of
the two. The whole network is checked by the design-by-treatment interaction (Higgins et al. 2012).
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from likelier.analyses.network.charts import forest_of
from likelier.analyses.network.posterior import (
    MARK,
    MARK_MEANS,
    MOSTLY,
    Comparison,
    NetworkPosterior,
    prior_shares,
)
from likelier.analyses.network.tables import as_overviews
from likelier.analyses.questions.effect import parameter_of
from likelier.core.arrays import Floats
from likelier.core.notes import Note
from likelier.core.spelling import mention
from likelier.core.words import listed, plural
from likelier.inference.mixed import MixedDraws
from likelier.inference.mixed.reweighting import Reweighted, reweighted
from likelier.results.charts import Forest, ForestRow, Interval
from likelier.results.parameter import Parameter
from likelier.results.progress import Progress
from likelier.results.sections import Overview, Section, Table

TITLE = "Inconsistency"
SPLITS = "Direct and indirect evidence"
SMALL_P = 0.05
# Of each split. They put a p-value of 0.05 within 0.005, and a median within 2% of an sd.
SPLIT_DRAWS = 4_000
# The share of the studies below which to reweight for the direct ones costs less than a fit.
_FEW_DIRECT = 0.1
# Splits times arms: some minutes' work, and some seconds' for a report that did not ask.
MOST_ASKED, MOST_UNASKED = 500_000, 40_000
_NO_LOOP = (
    "Inconsistency cannot be checked: the network has no loop of different studies, so no "
    "comparison has both direct and indirect evidence. That the studies are alike enough to be "
    "compared must be argued from their patients and designs."
)


class GlobalCheck(NamedTuple):
    """`q` is at the `tau` that is found within designs, and `p` is averaged over that."""

    q: float
    degrees: int
    p: float
    tau: float


@dataclass(frozen=True)
class Split:
    """Each part is a summary as the JSON has it, and its text. The `weak` are mostly prior."""

    comparison: Comparison
    parts: dict[str, tuple[dict[str, Any], str]]
    weak: frozenset[str]
    p: float
    resolution: float
    notes: tuple[Note, ...]

    def mark(self, part: str) -> str:
        return MARK * (part in self.weak)

    @property
    def p_text(self) -> str:
        return _p_text(self.p, 2 * self.resolution)


def inconsistency_section(found: NetworkPosterior, *, asked: bool = True) -> Section:
    links = found.geometry.links
    wanted = [x for x in found.comparisons if links[x] and found.geometry.has_indirect(*x)]
    overall = design_by_treatment(found)
    values: dict[str, Any] = {"can_be_checked": overall is not None, "global": None, "splits": []}
    if overall is None:
        overviews = [Overview(TITLE, {"Across designs": "cannot be checked"})]
        return Section(
            title=TITLE, content=[_NO_LOOP], values={"inconsistency": values}, overviews=overviews
        )
    values["global"] = overall._asdict()
    content: list[str | Table] = [_global_text(found, overall)]
    overviews = [Overview(TITLE, {"Across designs": f"p {_p_equals(overall.p)}"})]
    methods = (
        "Inconsistency was assessed across the network by the design-by-treatment interaction "
        "(Higgins et al. 2012), in a normal approximation at the fitted values"
    )
    splits = []
    unchecked = (
        f"The {len(wanted):,} comparisons with both direct and indirect evidence were not checked "
        "one by one"
    )
    if not wanted:
        content.append("No single comparison has both direct and indirect evidence to set apart.")
    elif (size := len(wanted) * len(found.model.rows.study)) > MOST_ASKED:
        content.append(
            f"{unchecked}: their number times the arms is above {MOST_ASKED:,}, which is the "
            f"limit. {mention('where')} can select a part of the network."
        )
    elif size > MOST_UNASKED and not asked:
        content.append(f"{unchecked}, which {mention('inconsistency')} does.")
    else:
        with Progress("Splitting comparisons", len(wanted)) as progress:
            for comparison in wanted:
                splits.append(split(found, comparison))
                progress.advance()
        content += [_local_text(found, splits), table := _table(found, splits)]
        overviews += as_overviews(table, SPLITS)
        values["splits"] = [_values(found, each) for each in splits]
        methods += (
            "; and for each comparison with both direct and indirect evidence by a symmetric side "
            "split (White 2015), with the same prior on each"
        )
    return Section(
        title=TITLE,
        content=content,
        charts=[_forest(found, splits)] if splits else [],
        values={"inconsistency": values},
        methods=f"{methods}.",
        overviews=overviews,
    )


def split(found: NetworkPosterior, comparison: Comparison) -> Split:
    model, measure = found.model, found.measure
    first, second = sorted(comparison)  # so that the reference changes no draw
    draws = _split_draws(found, first, second)
    direct = draws.coefficients[-1] * (1 if comparison[0] == second else -1)
    effects = model.effects(draws)
    indirect = np.subtract(*effects[list(comparison)])
    # With these two rows, the direct contrast is a difference like any other.
    shares = prior_shares(
        np.vstack([effects, direct / 2, -direct / 2]), draws.weights, model.prior_effect.sd
    )
    own = {"direct": shares[-2, -1], "indirect": shares[comparison]}
    own["network"] = found.prior_shares[comparison]
    difference = Parameter(draws.marginal(direct - indirect), "", null=0.0)
    marginals = draws.marginal(direct), draws.marginal(indirect), found.linear(comparison)
    parts = {
        name: parameter_of(measure, found.natural(marginal))
        for name, marginal in zip(("direct", "indirect", "network"), marginals, strict=True)
    }
    told: dict[str, tuple[dict[str, Any], str]] = {
        name: (x.summary(found.level) | {"prior_share": own[name]}, x.text(found.level))
        for name, x in parts.items()
    }
    told["difference"] = difference.summary(found.level), ""
    p = min(2 * np.exp(min(difference.marginal.log_sides(0))), 1)
    weak = frozenset(name for name, share in own.items() if share > MOSTLY)
    return Split(comparison, told, weak, float(p), difference.marginal.resolution, draws.notes)


def _split_draws(found: NetworkPosterior, first: int, second: int) -> MixedDraws | Reweighted:
    """The main fit's, reweighted, if they are worth as much as a fit of the split would be."""
    model, arms = found.model, found.model.network.arms
    has_both = found.geometry.has[:, first] & found.geometry.has[:, second]
    sides = has_both[:, None] * ((arms == second) / 2 - (arms == first) / 2)
    of_arms = model.basis[arms]
    of_arms[sides != 0] = model.basis[[first, second]].mean(axis=0)
    split_model = partial(model.mixed, np.dstack([of_arms, sides]), [model.prior_effect])
    count, direct = model.draws or SPLIT_DRAWS, np.flatnonzero(has_both)
    if len(direct) < _FEW_DIRECT * len(arms):
        indirect = model.basis[second] - model.basis[first]
        watched = np.array([[*indirect, 0], [*0 * indirect, 1], [*-indirect, 1]])
        effective = count / len(found.draws) / float(found.draws.weights @ found.draws.weights)
        rng = np.random.default_rng([model.seed, first, second])
        own = model.mixed(studies=direct), split_model(direct)
        if draws := reweighted(found.draws, *own, watched, effective, rng):
            return draws
    return replace(model, draws=count).fit(split_model())


def design_by_treatment(found: NetworkPosterior) -> GlobalCheck | None:
    """Cochran's Q between designs. None if there is nothing for them to disagree about.

    Its tail is averaged over the posterior of τ when every design has effects of its own, so that
    inconsistency cannot pass for heterogeneity.
    """
    network, rows, designs = found.model.network, found.normal_rows, found.geometry.designs
    present = network.present[np.unique(designs, return_index=True)[1]]
    contrasts = len(found.names) - len(found.parts)
    if not (degrees := int(present.sum() - len(present) - contrasts)):
        return None
    design, weights = designs[rows.study], rows.weights
    others = [each for part in found.geometry.parts for each in part[1:]]
    x = rows.design(np.eye(len(found.names))[:, others][network.arms])
    # Against the first arm, with a 1 on the diagonal for each arm that a design lacks.
    products = weights[:, 1:, None] * weights[:, None, 1:]
    unused = np.eye(products.shape[1]) * ~present[:, None, 1:]
    taus, q, logs = _grid(found), [], []
    for tau in taus:
        precision = 1 / (rows.variances + tau**2 / 2)
        weighted = precision * rows.values
        information, score = unused.astype(float), np.zeros(present[:, 1:].shape)
        np.add.at(information, design, products * precision[:, None, None])
        np.add.at(score, design, weights[:, 1:] * weighted[:, None])
        by_design = np.vdot(score, np.linalg.solve(information, score[..., None]))
        consistent = weighted @ x @ np.linalg.solve(x.T * precision @ x, weighted @ x)
        within = weighted @ rows.values - by_design
        q.append(max(by_design - consistent, 0))
        logs.append(
            (np.log(precision).sum() - np.linalg.slogdet(information)[1].sum() - within) / 2
        )
    mass = np.exp(logs - np.max(logs))
    if len(taus) > 1:
        mass *= np.diff(found.model.prior_tau.cdf([0, *(taus[1:] + taus[:-1]) / 2, np.inf]))
    mass /= mass.sum()
    middle = np.interp(0.5, mass.cumsum() - mass / 2, taus)
    p = mass @ special.chdtrc(degrees, q)
    return GlobalCheck(float(np.interp(middle, taus, q)), degrees, float(p), float(middle))


def _grid(found: NetworkPosterior) -> Floats:
    """Values of τ, close together wherever its prior is, or the fit has it, or below that."""
    if found.tau is None:
        return np.array([found.typical_tau])
    shares = special.ndtr(np.linspace(-3.5, 3.5, 29))
    fitted = found.tau.marginal.quantile(shares)
    below = np.linspace(0, fitted[-1], 30)
    return np.unique([*found.model.prior_tau.quantile(shares), *fitted, *below])


def _p_text(p: float, resolution: float = 0.0) -> str:
    floor = next((x for x in (0.001, 0.002, 0.005, 0.01) if x >= resolution), 0.05)
    return f"<{floor:g}" if p < floor else f"{p:.{3 if p < 0.0995 else 2}f}"


def _p_equals(p: float, resolution: float = 0.0) -> str:
    text = _p_text(p, resolution)
    return text.replace("<", "< ") if "<" in text else f"= {text}"


def _global_text(found: NetworkPosterior, overall: GlobalCheck) -> str:
    verdict = "disagree by more than chance" if overall.p < SMALL_P else "agree to within chance"
    allowing = " and heterogeneity" * found.model.has_spread
    return (
        f"Across the network, studies of different sets of treatments {verdict}{allowing} "
        f"(design-by-treatment interaction: Q = {overall.q:.1f} on "
        f"{plural(overall.degrees, 'degree')} of freedom, p {_p_equals(overall.p)})."
    )


def _local_text(found: NetworkPosterior, splits: list[Split]) -> str:
    small = sorted((each for each in splits if each.p < SMALL_P), key=lambda each: each.p)
    checked = f"{plural(len(splits), 'comparison')} with both direct and indirect evidence"
    if not small:
        return (
            f"Of {checked}, none has p below {SMALL_P}. These checks have little power, so that "
            "does not show that the evidence agrees."
        )
    named = [f"{found.versus(x.comparison)} (p {_p_equals(x.p, 2 * x.resolution)})" for x in small]
    return (
        f"Of {checked}, the two differ with p below {SMALL_P} in {len(small)}: "
        f"{listed(named, 8, '; ')}. Chance alone would give {SMALL_P * len(splits):.1f} on average."
    )


def _table(found: NetworkPosterior, splits: list[Split]) -> Table:
    rows = [
        (
            found.versus(each.comparison),
            f"{found.geometry.links[each.comparison]:.0f}",
            *(each.parts[name][1] + each.mark(name) for name in ("direct", "indirect")),
            each.p_text,
        )
        for each in splits
    ]
    headings = (
        f"{side} {found.estimate_heading[0].lower()}{found.estimate_heading[1:]}"
        for side in ("Direct", "Indirect")
    )
    footnote = "p is twice the probability that the difference between them has the other sign."
    table = Table(
        ("Comparison", "Direct\nstudies", *headings, "p"), rows, SPLITS, footnote=footnote
    )
    remarks = [f"{found.versus(x.comparison)}: {note.message}" for x in splits for note in x.notes]
    return table.footnoted(MARK_MEANS * any(each.weak - {"network"} for each in splits), *remarks)


def _values(found: NetworkPosterior, each: Split) -> dict[str, Any]:
    return {
        "treatment": found.names[each.comparison[0]],
        "against": found.names[each.comparison[1]],
        "studies": int(found.geometry.links[each.comparison]),
        **{name: summary for name, (summary, _) in each.parts.items()},
        "p": each.p,
    }


def _forest(found: NetworkPosterior, splits: list[Split]) -> Forest:
    rows = []
    for each in splits:
        rows.append(ForestRow(found.versus(each.comparison), kind="heading"))
        for name in ("direct", "indirect", "network"):
            interval = Interval(*(each.parts[name][0][x] for x in ("median", "lower", "upper")))
            after = [each.p_text * (name == "indirect")]
            kind: Any = "subtotal" if name == "network" else "item"
            rows.append(
                ForestRow(name.capitalize() + each.mark(name), interval, after=after, kind=kind)
            )
    forest = forest_of(
        found,
        rows,
        name="inconsistency",
        title=SPLITS,
        caption="Each comparison from the studies that make it, from the rest of the network, and "
        "from both. p is for the difference between the first two.",
    )
    footnote = MARK_MEANS * any(each.weak for each in splits)
    return replace(forest, columns_after=["p"], footnote=footnote)
