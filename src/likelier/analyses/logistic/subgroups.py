"""The treatment's effect in each level of a subgroup, shrunk towards the levels' common mean.

Each way of dividing the patients has a model of its own: the regression, a main effect of the
levels if it lacks one, and for each level a departure from the treatment's log ratio. The
departures are normal round 0 with an unknown sd, τ: the one-way shrinkage of Jones and others
(2011). The same model with no departures gives the Bayes factor for an interaction.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from likelier.analyses.logistic.mixed import MixedRegression
from likelier.analyses.logistic.options import EstimationOptions
from likelier.analyses.logistic.parameters import RegressionParameters
from likelier.analyses.logistic.priors import DEFAULT_SLOPE, Priors
from likelier.analyses.logistic.regression import Regression
from likelier.analyses.logistic.risks import Treatment
from likelier.analyses.mixed import fit_mixed
from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.errors import DataError, LimitError, OptionError
from likelier.core.spelling import mention
from likelier.data.conditions import Selection
from likelier.data.formula.design import INTERCEPT
from likelier.data.formula.syntax import parse
from likelier.data.formula.transforms import TermEvaluator
from likelier.data.layouts.arm_rows import CONTROL, TREATMENT
from likelier.data.table import DataTable
from likelier.inference.glm.draws import DesignRows, RegressionDraws
from likelier.inference.glm.identification import collinear_columns
from likelier.inference.mixed import MixedDraws, MixedModel, UnknownSd

NOT_KNOWN = "not known"
# Each is a line of the forest, and a coefficient or two.
MOST_LEVELS = 60
# A column of numbers with more values is a measurement, unless the formula says otherwise.
MOST_CODES = 12
# Enough for a Bayes factor with an error of about 1%.
EVIDENCE_DRAWS = 2_000


@dataclass(frozen=True)
class Division:
    """The level of each analysed row. `brackets` are the formula's groupings that it is."""

    name: str
    levels: tuple[str, ...]
    codes: Ints
    brackets: tuple[int, ...] = ()

    @classmethod
    def read(cls, text: str, table: DataTable, regression: Regression) -> "Division":
        """From a column, a cut() of one, or a condition."""
        if text in table:
            node = None
            name, names = table.find(text), [text]
        elif re.fullmatch(r"cut\(.*\)", text):
            node = parse(f"y ~ {text}")[1]
            names = list(node.names())
            name = ", ".join(map(table.find, names))
        elif re.fullmatch(r"[\w.]+", text):
            return cls.read(table.find(text), table, regression)  # which lists the columns
        else:
            truth = _truth(text, table)
            return cls._of_known(
                text, ("yes", "no"), np.select([truth == 1, truth == 0], [0, 1], 2)
            )
        known = ~np.logical_or.reduce([table[each].missing for each in names])
        some, codes = table.take(known), np.full(len(table), len(table))
        factor = TermEvaluator(some, np.ones(len(some))).levels(node) if node else some.factor(name)
        codes[known] = factor.codes
        groups = enumerate(g.name for g in regression.encoding.groupings if node is None)
        brackets = tuple(k for k, group in groups if group in table and table.find(group) == name)
        if len(factor.levels) > MOST_CODES and table.is_numeric(name) and not (node or brackets):
            raise OptionError(
                f"{mention('subgroup', text)}: that column has {len(factor.levels):,} different "
                f"numbers. Divide it, as in '{name} >= 65' or 'cut({name}, c(50, 70))'; or, if "
                f"they are codes of sites, add (1|{name}) to the formula."
            )
        return replace(cls._of_known(name, factor.levels, codes), brackets=brackets)

    @classmethod
    def _of_known(cls, name: str, levels: tuple[str, ...], codes: Ints) -> "Division":
        """Any code past the levels is a patient whose level is not known."""
        used, codes = np.unique(np.minimum(codes, len(levels)), return_inverse=True)
        given = mention("subgroup", name)
        if np.count_nonzero(used < len(levels)) < 2:
            raise OptionError(f"{given} does not divide the patients: it needs two levels.")
        if len(used) > MOST_LEVELS:
            raise LimitError(
                f"{given} has {len(used):,} levels, and the limit is {MOST_LEVELS}. Combine some."
            )
        return cls(name, tuple((*levels, NOT_KNOWN)[code] for code in used), codes)

    @property
    def known(self) -> tuple[str, ...]:
        """The levels, without that of the patients who lack a value."""
        return self.levels[:-1] if self.levels[2:][-1:] == (NOT_KNOWN,) else self.levels

    @property
    def members(self) -> Bools:
        """(row, level)."""
        return self.codes[:, None] == np.arange(len(self.levels))


def divisions_of(
    asked: Sequence[str], table: DataTable, regression: Regression, arms: Treatment
) -> list[Division]:
    """`table` is as it was read, before any gaps were filled."""
    if arms.contrast(regression) is None:
        raise OptionError(
            f"{mention('subgroup')} adds the interactions with {arms.column} itself. Leave them "
            "out of the formula."
        )
    table = table.take(np.isin(table.rows, regression.observations.table.rows))
    texts = (text for item in asked for text in ([item] if item in table else _items(item)))
    divisions = [Division.read(text, table, regression) for text in dict.fromkeys(texts)]
    outcome, signs = list(regression.encoding.formula.outcome.names()), arm_signs(regression, arms)
    for each in divisions:
        given = mention("subgroup", each.name)
        if each.name in map(table.find, (arms.column, *outcome)):
            raise OptionError(f"{given}: a subgroup is set before randomisation. Name another.")
        if not set(each.codes[signs > 0]) & set(each.codes[signs < 0]):
            raise OptionError(f"{given}: none of its levels has both arms. Name another.")
        if any(
            regression.encoding.groupings[k].effects.names != [INTERCEPT] for k in each.brackets
        ):
            raise OptionError(f"{given} varies the effect itself. Write (1|{each.name}).")
    if not divisions or len({each.name for each in divisions}) < len(divisions):
        raise OptionError(f"{mention('subgroup')} takes columns or conditions, each of them once.")
    return divisions


def _truth(condition: str, table: DataTable) -> Floats:
    """1 where it holds, 0 where it does not, and between them where a value is missing."""
    try:
        selection = Selection.of(table, [condition])
        selection.kept(np.arange(len(table)), "drop", [])  # stops at cells that it cannot read
    except (DataError, OptionError) as error:
        own = error.message.replace(mention("where", condition), mention("subgroup", condition))
        raise type(error)(own, cells=error.cells) from None
    return selection.truth


def _items(text: str) -> list[str]:
    """Split at the commas that are outside brackets."""
    items, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and not depth:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items if item.strip()]


def arm_signs(regression: Regression, arms: Treatment) -> Floats:
    """1 for a treated row, -1 for a control, and 0 in any other arm."""
    sides = arms.sides(regression.observations.table)
    return np.select([sides == TREATMENT, sides == CONTROL], [1.0, -1.0])


@dataclass(frozen=True)
class ShrunkenEffects:
    """One division's model: the regression's coefficients, any main effects, the departures."""

    reported: RegressionParameters
    arms: Treatment
    division: Division
    priors: Priors
    scale: UnknownSd
    settings: EstimationOptions

    @cached_property
    def draws(self) -> MixedDraws:
        return fit_mixed(self._shrunken[1], self.settings.seed, self.settings.independent_draws)

    @property
    def tau(self) -> Floats:
        return self.draws.scales[self.scale]

    @cached_property
    def log_bayes_factor(self) -> float:
        """For an interaction against none."""
        common = fit_mixed(
            self._model(self.division.members[:, :0])[1], self.settings.seed, EVIDENCE_DRAWS
        )
        return self.draws.log_evidence - common.log_evidence

    @cached_property
    def departures(self) -> Floats:
        """Shaped (level, draw). The last is that of a level which the trial did not have."""
        new = self.tau * self.settings.rng("new level").standard_normal(len(self.draws))
        return np.vstack([self._sample.coefficients[-len(self.division.levels) :], new])

    @cached_property
    def log_ratios(self) -> Floats:
        """Shaped as the departures."""
        weights = self.arms.contrast(self.reported.regression)
        assert weights is not None
        return weights @ self.draws.coefficients[: len(weights)] + self.departures

    def risk_difference(self, level: int) -> Floats:
        """Averaged over the level's patients; for -1, over all the patients, in a new group."""
        sample, subjects = self._sample, self.reported.regression.observations.subjects
        shared = sample.coefficients[: -len(self.division.levels)]
        sample = replace(sample, coefficients=np.vstack([shared, self.departures[level]]))
        chosen = np.flatnonzero((self.division.codes == level) | (level < 0))
        treated, control = (rows[chosen] for rows in self._everyone)
        if level < 0:
            treated, control = self._in_new_group(treated), self._in_new_group(control)
        weights = subjects[chosen]
        return sample.average_risk(treated, weights) - sample.average_risk(control, weights)

    def _in_new_group(self, rows: DesignRows) -> DesignRows:
        memberships = list(rows.memberships)
        for k in self.division.brackets:
            memberships[k] = replace(memberships[k], codes=np.full(len(rows), -1))
        return replace(rows, memberships=tuple(memberships))

    @cached_property
    def _sample(self) -> RegressionDraws:
        return self._shrunken[0].draws(self.draws, self.settings.rng("new group"))

    @cached_property
    def _shrunken(self) -> tuple[MixedRegression, MixedModel]:
        return self._model(self.division.members)

    @cached_property
    def _everyone(self) -> list[DesignRows]:
        """Treated and not, with one column for whichever departure is theirs."""
        regression, ones = self.reported.regression, np.ones((len(self.division.codes), 1))
        tables = zip(self.arms.everyone(regression), (1, -1), strict=True)
        return [self._widened(regression.encoding.rows(x), sign * ones) for x, sign in tables]

    @cached_property
    def _main(self) -> Floats:
        """Centred columns for the levels that the regression cannot yet tell apart."""
        regression = self.reported.regression
        x, members = regression.rows().x, self.division.members
        if self.division.brackets:
            return x[:, :0]
        spanned = collinear_columns(np.hstack([x, members[:, ::-1]]))
        needed = [j not in spanned for j in range(x.shape[1], x.shape[1] + members.shape[1])]
        columns, subjects = members[:, needed[::-1]], regression.observations.subjects
        return columns - regression.fixed.has_intercept * (subjects @ columns / subjects.sum())

    def _widened(self, rows: DesignRows, signs: Floats) -> DesignRows:
        if rows.effect is None:  # half of a log odds ratio goes to each arm
            return replace(rows, x=np.hstack([rows.x, self._main, signs / 2]))
        effect = np.r_[rows.effect, [False] * self._main.shape[1], [True] * signs.shape[1]]
        return replace(rows, x=np.hstack([rows.x, self._main, signs]), effect=effect.astype(bool))

    def _model(self, members: Bools) -> tuple[MixedRegression, MixedModel]:
        """With a departure for each column of `members`."""
        regression, own = self.reported.regression, len(self.reported.regression.fixed.columns)
        signs = arm_signs(regression, self.arms)[:, None] * members
        wide = regression.with_rows(self._widened(regression.rows(), signs))
        slope = self.priors.slope.prior if self.priors.slope.prior.proper else DEFAULT_SLOPE
        added = [slope] * self._main.shape[1] + [self.scale] * signs.shape[1]
        fixed = regression.fixed.of_columns(np.r_[:own, [0] * len(added)].astype(int))
        mixed = MixedRegression.of(wide, self.priors.standardised(fixed), self.priors.group)
        priors = list(mixed.model.priors)
        priors[own : own + len(added)] = added  # the first column's only held their places
        return mixed, replace(mixed.model, priors=priors)
