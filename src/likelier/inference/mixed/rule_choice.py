"""Which rule each group gets, judged on a few trial draws."""

from dataclasses import dataclass

import numpy as np

from likelier.core.arrays import Floats
from likelier.inference.importance import TARGET_ESS
from likelier.inference.mixed.integrals import GroupBlock, ParameterDraws
from likelier.inference.mixed.rules import Cubature, hermite_rules, random_rules

# Draws on which the rules are tried.
TRIALS = 112
# The variance that random rules may add to a log weight. It costs about that share of the draws.
MAX_NOISE = 0.25
# A node picked from a rule with this variance has a bias of at most 1.4% of an sd.
MAX_NOISE_FOR_EFFECTS = 2e-4
# Over all the groups. To divide by a noisy likelihood raises a weight by that share on average, so
# no posterior mean moves by more than that many sds times how far the noise varies between draws.
MAX_NOISE_FOR_RATIOS = 0.004
# With fewer groups, random rules need so few nodes that no others are worth trying.
MANY_GROUPS = 200
# The same for under half the usual draws, which hardly repay the trials. It is about where the
# times cross, on networks of 250 to 1,500 studies.
MANY_GROUPS_IF_BRIEF = 1_000
# The error of fixed rules, as a share of the Monte Carlo error. It adds at most 8% to that.
QUADRATURE_ERROR = 0.4
# Trial draws for Gauss-Hermite rules, and how many more for each slope fitted to their error.
HERMITE_TRIALS, TRIALS_PER_SLOPE = 24, 2
# A rule whose integral is further out than this may agree with the finest by chance.
MAX_HERMITE_GAP = 0.02


@dataclass(frozen=True)
class Correction:
    """What fixed rules miss, as a regression on trial draws. It is flat far beyond those."""

    slopes: Floats
    tried: Floats

    def __call__(self, draws: ParameterDraws) -> Floats:
        low, high = np.quantile(self.tried, [0, 1], axis=1, keepdims=True)
        regressors = _regressors(draws)[: len(self.slopes)]
        return self.slopes @ regressors.clip(2 * low - high, 2 * high - low)


@dataclass(frozen=True)
class Quadrature:
    """Blocks of groups with their rules."""

    parts: list[tuple[GroupBlock, Cubature]]
    correction: Correction | None = None

    def log_likelihood(self, draws: ParameterDraws, rng: np.random.Generator) -> Floats:
        each = (block.log_likelihood(rule, draws, rng) for block, rule in self.parts)
        return sum(each, self.correction(draws) if self.correction else np.zeros(draws.size))

    def effects(self, draws: ParameterDraws, rng: np.random.Generator) -> Floats:
        """(effect, group, draw)."""
        groups = sum(len(block.groups) for block, _ in self.parts)
        found = np.zeros((len(draws.root), groups, draws.size))
        for block, rule in self.parts:
            block.draw_effects(rule, draws, rng, found)
        return found


def for_effects(
    blocks: list[GroupBlock], trials: ParameterDraws, rng: np.random.Generator
) -> Quadrature:
    return Quadrature(
        [part for x in blocks for part in _quiet(x, MAX_NOISE_FOR_EFFECTS, 0, trials, rng)]
    )


def for_ratios(
    blocks: list[GroupBlock], trials: ParameterDraws, rng: np.random.Generator
) -> Quadrature:
    noise = MAX_NOISE_FOR_RATIOS / sum(len(block.groups) for block in blocks)
    return Quadrature([part for x in blocks for part in _quiet(x, noise, 0, trials, rng)])


def for_weights(
    blocks: list[GroupBlock], trials: ParameterDraws, count: int, rng: np.random.Generator
) -> Quadrature:
    """For about `count` draws.

    The tolerance bounds the sd, over the posterior, of the error in the log likelihood. No
    posterior mean can then be further out than that many of its own sds.
    """
    groups = sum(len(block.groups) for block in blocks)
    fixed = Quadrature([])
    if groups >= (MANY_GROUPS_IF_BRIEF if count < TARGET_ESS / 2 else MANY_GROUPS):
        tolerance = QUADRATURE_ERROR / np.sqrt(max(count, TARGET_ESS))
        fixed, blocks = _by_hermite(blocks, trials, tolerance, rng)
    # A hard group is allowed more noise for each node that it needs, which minimises the cost.
    share = MAX_NOISE / 6 / max(sum(len(block.groups) for block in blocks), 10)
    parts = [part for block in blocks for part in _quiet(block, 0, share, trials, rng)]
    return Quadrature(fixed.parts + parts, fixed.correction)


def _quiet(
    block: GroupBlock,
    noise: float,
    per_node: float,
    trials: ParameterDraws,
    rng: np.random.Generator,
) -> list[tuple[GroupBlock, Cubature]]:
    """The cheapest random rule for each group whose variance is within `noise` and `per_node`."""
    *cheaper, finest = random_rules(block.dimension)
    twice = ParameterDraws(*(np.repeat(each, 2, axis=-1) for each in trials))
    parts = []
    for rule in cheaper:
        logs = block.log_integrals(rule, twice, rng)
        variance = np.square(logs[:, ::2] - logs[:, 1::2]).mean(axis=1) / 2
        passed = variance * rule.caution <= noise + per_node * rule.size
        if passed.any():
            parts.append((block[passed], rule))
        if passed.all():
            return parts
        block = block[~passed]
    return [*parts, (block, finest)]


def _by_hermite(
    blocks: list[GroupBlock], trials: ParameterDraws, tolerance: float, rng: np.random.Generator
) -> tuple[Quadrature, list[GroupBlock]]:
    """The groups that fixed rules can serve, and the rest.

    With many groups the posterior is narrow, and a rule's error is nearly linear in
    `_regressors`, so only the rest counts. Groups' errors partly cancel, so the bound on each is
    lowered until their sum is small enough.
    """
    regressors = _regressors(trials)
    if HERMITE_TRIALS + TRIALS_PER_SLOPE * len(regressors) > trials.size:
        regressors = regressors[:1]
    count = HERMITE_TRIALS + TRIALS_PER_SLOPE * len(regressors)
    trials, regressors = (
        ParameterDraws(*(each[..., :count] for each in trials)),
        regressors[:, :count],
    )
    to_line = np.linalg.pinv(regressors, rtol=1e-10)
    hat = to_line @ regressors
    # Each trial's residual from the line through the others.
    unexplained = (np.eye(count) - hat) / (1 - np.diag(hat))

    left = [block for block in blocks if not hermite_rules(block.dimension)]
    tried = []
    for block in (block for block in blocks if hermite_rules(block.dimension)):
        rules = hermite_rules(block.dimension)
        precise = block.in_double_precision()  # or rounding would be taken for a rule's error
        logs = np.array([precise.log_integrals(rule, trials, rng) for rule in rules])
        errors = logs[:-1] - logs[-1]
        close = np.abs(errors).max(axis=2) < MAX_HERMITE_GAP
        tried.append((block, rules, errors, np.where(close, (errors @ unexplained).std(2), np.inf)))
    bound = tolerance
    while True:
        levels = [np.vstack([sds < bound, np.ones(sds.shape[1])]).argmax(0) for *_, sds in tried]
        total = np.zeros(trials.size)
        for (*_, errors, _), level in zip(tried, levels, strict=True):
            total += errors[np.arange(len(errors))[:, None] == level].sum(axis=0)
        if (total @ unexplained).std() <= tolerance:
            break
        bound /= 2
    parts = []
    for (block, rules, errors, _), level in zip(tried, levels, strict=True):
        parts += [(block[level == k], rules[k]) for k in np.unique(level) if k < len(errors)]
        left += [block[level == len(errors)]] if level.max() == len(errors) else []
    return Quadrature(parts, Correction(-total @ to_line, regressors)), left


def _regressors(draws: ParameterDraws) -> Floats:
    """Ones, the coefficients, the entries of the effects' covariance, and squared variances."""
    first, second = np.tril_indices(len(draws.root))
    entries = (draws.root[first] * draws.root[second]).sum(axis=1)
    return np.vstack([draws.coefficients[::-1], entries, entries[first == second] ** 2])
