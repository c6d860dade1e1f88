"""A regression as a mixed model, and that model's draws as the regression's.

The grouping with the most effects gives the model's groups. The effects of any other become
coefficients that share an unknown sd, so crossed and nested groupings need no chains.
"""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from likelier.analyses.logistic.regression import Regression
from likelier.core.arrays import Floats
from likelier.core.errors import ModelError
from likelier.core.priors import Prior
from likelier.inference.glm.draws import GroupDraws, Membership, RegressionDraws
from likelier.inference.glm.posterior import CoefficientPriors
from likelier.inference.glm.risk_ratio import RiskRatioLikelihood
from likelier.inference.likelihood import LogisticLikelihood
from likelier.inference.mixed import Bend, MixedDraws, MixedModel, Outcomes, UnknownSd

# Effects that become coefficients are a dense matrix. Beyond these sizes, chains are quicker.
MAX_CROSSED_EFFECTS, MAX_CROSSED_CELLS = 600, 20_000_000


def _split(regression: Regression) -> tuple[list[Membership], list[Membership]]:
    """The brackets that make the groups, and the others."""
    brackets = regression.memberships
    if not brackets:
        return [], []
    main = max(brackets, key=lambda m: (bool(m.concentration), m.groups * m.z.shape[1]))
    own = [
        m
        for m in brackets
        if m is main or (not main.concentration and np.array_equal(m.codes, main.codes))
    ]
    return own, [m for m in brackets if not any(m is each for each in own)]


def suits_importance(regression: Regression) -> bool:
    others = _split(regression)[1]
    crossed = sum(m.groups * m.z.shape[1] for m in others)
    cells = crossed * len(regression.likelihood.x)
    small = crossed <= MAX_CROSSED_EFFECTS and cells <= MAX_CROSSED_CELLS
    return small and not any(m.concentration for m in others)


@dataclass(frozen=True)
class MixedRegression:
    """The model's coefficients are the regression's, then the crossed effects."""

    regression: Regression
    model: MixedModel
    scales: list[list[UnknownSd]]
    """Of each bracket's effects."""

    @classmethod
    def of(cls, regression: Regression, priors: CoefficientPriors, sd: Prior) -> "MixedRegression":
        data, brackets = cast(LogisticLikelihood, regression.likelihood), regression.memberships
        scales = {id(m): [UnknownSd(sd) for _ in m.z.T] for m in brackets}
        own, crossed = _split(regression)
        if any(m.concentration for m in crossed):
            raise ModelError(
                "With a risk ratio or subgroups, only one bracket can have correlated effects. "
                "Write || for | in the others."
            )
        columns: list[Floats] = [data.x]
        each: list[Prior | UnknownSd] = [*priors.each]
        for m in crossed:
            for z, scale in zip(m.z.T, scales[id(m)], strict=True):
                columns.append(z[:, None] * (m.codes[:, None] == np.arange(m.groups)))
                each += [scale] * m.groups
        x = np.hstack(columns) if crossed else data.x
        constants = np.full(len(x), data.constant / len(x))
        outcomes = Outcomes(data.events, data.trials, np.zeros(len(x)), constants)
        model = MixedModel(outcomes, x, each, offset=data.offset)
        if own:
            model = replace(
                model,
                groups=own[0].codes,
                effects=np.hstack([m.z for m in own]),
                sds=[scale for m in own for scale in scales[id(m)]],
                concentration=own[0].concentration,
            )
        if isinstance(data, RiskRatioLikelihood):
            effect = np.pad(data.effect, (0, x.shape[1] - len(data.effect)))
            model = replace(model, fixed=x * ~effect, bend=Bend(regression.measure, x * effect))
        return cls(regression, model, list(scales.values()))

    @property
    def effect_count(self) -> int:
        return sum(m.groups * m.z.shape[1] for m in _split(self.regression)[0])

    def draws(self, found: MixedDraws, rng: np.random.Generator) -> RegressionDraws:
        """Any coefficients that were added to the model follow the regression's own."""
        model, groups = found.model, []
        within = dict(zip(model.sds, found.effects(np.arange(len(found))), strict=True))
        crossed = self.model.shrunken
        for scales, bracket in zip(self.scales, self.regression.memberships, strict=True):
            effects = [within[x] if x in within else found.coefficients[crossed[x]] for x in scales]
            sds = np.array([found.scales[x] for x in scales])
            correlations = found.correlations if bracket.concentration else sds[:0]
            groups.append(GroupDraws.with_new(effects, sds, correlations, rng))
        others = np.concatenate([np.zeros(0, int), *crossed.values()])
        coefficients = np.delete(found.coefficients, others, axis=0)
        return RegressionDraws(coefficients, found.weights, found.chains, tuple(groups))
