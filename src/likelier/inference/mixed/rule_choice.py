"""Which rule each group gets, judged on a few trial draws."""

from dataclasses import dataclass

import numpy as np

from likelier.core.arrays import Floats
from likelier.inference.mixed.integrals import Draws, GroupBlock
from likelier.inference.mixed.rules import Rule, hermite_rules, random_rules

# The variance that random rules may add to a log weight. It costs about that share of the draws.
MAX_NOISE = 0.25
# A node picked from a rule with this variance has a bias of at most 1.4% of an sd.
MAX_NOISE_FOR_EFFECTS = 2e-4
# With fewer groups, random rules need so few nodes that no others are worth trying.
MANY_GROUPS = 200
# Of the trial draws, those on which Gauss-Hermite rules are compared.
HERMITE_TRIALS = 24
# A rule whose integral is further out than this may agree with the finest by chance.
MAX_HERMITE_GAP = 0.02


@dataclass(frozen=True)
class Quadrature:
    """Blocks of groups with their rules. `offset` mends what fixed rules miss on average."""

    parts: list[tuple[GroupBlock, Rule]]
    offset: float = 0.0

    def log_likelihood(self, draws: Draws, rng: np.random.Generator) -> Floats:
        each = (block.log_likelihood(rule, draws, rng) for block, rule in self.parts)
        return sum(each, np.full(draws.size, self.offset))

    def effects(self, draws: Draws, rng: np.random.Generator) -> Floats:
        """(effect, group, draw)."""
        groups = sum(len(block.groups) for block, _ in self.parts)
        found = np.zeros((len(draws.root), groups, draws.size))
        for block, rule in self.parts:
            block.draw_effects(rule, draws, rng, found)
        return found


def for_effects(blocks: list[GroupBlock], trials: Draws, rng: np.random.Generator) -> Quadrature:
    return Quadrature(
        [part for x in blocks for part in _quiet(x, MAX_NOISE_FOR_EFFECTS, 0, trials, rng)]
    )


def for_weights(
    blocks: list[GroupBlock], trials: Draws, tolerance: float, rng: np.random.Generator
) -> Quadrature:
    """`tolerance` bounds the sd, over the posterior, of the error in the log likelihood.

    No posterior mean can then be further out than that many of its own sds.
    """
    groups = sum(len(block.groups) for block in blocks)
    fixed = Quadrature([])
    if groups >= MANY_GROUPS:
        few = Draws(*(each[..., :HERMITE_TRIALS] for each in trials))
        fixed, blocks = _by_hermite(blocks, few, tolerance, rng)
    # A hard group is allowed more noise for each node that it needs, which minimises the cost.
    share = MAX_NOISE / 6 / max(sum(len(block.groups) for block in blocks), 10)
    parts = [part for block in blocks for part in _quiet(block, 0, share, trials, rng)]
    return Quadrature(fixed.parts + parts, fixed.offset)


def _quiet(
    block: GroupBlock, noise: float, per_node: float, trials: Draws, rng: np.random.Generator
) -> list[tuple[GroupBlock, Rule]]:
    """The cheapest random rule for each group whose variance is within `noise` and `per_node`."""
    *cheaper, finest = random_rules(block.dimension)
    twice = Draws(*(np.repeat(each, 2, axis=-1) for each in trials))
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
    blocks: list[GroupBlock], trials: Draws, tolerance: float, rng: np.random.Generator
) -> tuple[Quadrature, list[GroupBlock]]:
    """The groups that fixed rules can serve, and the rest.

    Groups' errors partly cancel, so the bound on each is lowered until their sum is small enough.
    """
    left = [block for block in blocks if not hermite_rules(block.dimension)]
    tried = []
    for block in (block for block in blocks if hermite_rules(block.dimension)):
        exact, rules = block.in_double_precision(), hermite_rules(block.dimension)
        logs = np.array([exact.log_integrals(rule, trials, rng) for rule in rules])
        errors = logs[:-1] - logs[-1]
        sds = np.where(np.abs(errors).max(axis=2) < MAX_HERMITE_GAP, errors.std(axis=2), np.inf)
        tried.append((block, rules, errors, sds))
    bound = tolerance
    while True:
        levels = [np.vstack([sds < bound, np.ones(sds.shape[1])]).argmax(0) for *_, sds in tried]
        total = np.zeros(trials.size)
        for (*_, errors, _), level in zip(tried, levels, strict=True):
            total += errors[np.arange(len(errors))[:, None] == level].sum(axis=0)
        if total.std() <= tolerance:
            break
        bound /= 2
    parts = []
    for (block, rules, errors, _), level in zip(tried, levels, strict=True):
        parts += [(block[level == k], rules[k]) for k in np.unique(level) if k < len(errors)]
        left += [block[level == len(errors)]] if level.max() == len(errors) else []
    return Quadrature(parts, -float(total.mean())), left
