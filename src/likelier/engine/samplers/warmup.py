"""Adaptation: enter the plans that might suit in a race, and put the last touches to the winner."""

from dataclasses import replace

import numpy as np

from likelier.core.arrays import Bools
from likelier.engine.lowering.slots import Slots, touches, where, writing
from likelier.engine.lowering.system import System, flat
from likelier.engine.lowering.terms import Term
from likelier.engine.machine.assembly import work_of
from likelier.engine.samplers import plans
from likelier.engine.samplers.collapsing import collapse
from likelier.engine.samplers.counts import sum_counts
from likelier.engine.samplers.domains import family, has_unknown_width, split_smooth
from likelier.engine.samplers.interweaving import Funnels
from likelier.engine.samplers.mixtures import can_sum_out
from likelier.engine.samplers.noncentring import unbounded
from likelier.engine.samplers.overrelaxation import overrelaxed
from likelier.engine.samplers.plans import SamplingPlan
from likelier.engine.samplers.race import Contender, Course, finish, race
from likelier.engine.samplers.reduced import Reduced
from likelier.engine.samplers.trials import PlanTrial
from likelier.engine.samplers.tuning import Tuner
from likelier.engine.samplers.univariate import state_counts

# Iterations of adaptation. A trial takes a fifth of them, and under 20 draws can show nothing.
MIN_TO_COMPARE = 100

# The fewest evaluations of the density in an effective draw. Slicing takes three for a statement
# in each of two sweeps, and NUTS four gradients that cost two each. Effects that could be collapsed
# pin down the width of their prior if they are left in.
_SLICING_PASSES, _NUTS_PASSES, _PINNED_PASSES = 6, 8, 100
# Counted work for an iteration that is too little to matter beside setting up a run.
_CHEAP_ITERATION = 15_000
_DEPTH_AT_KINKS = 6  # 63 steps: ample where the density is smooth, and a bound on the waste if not
# A normal prior is vague below this precision, and a node that keeps this share of its sd is
# barely informed. A half-normal keeps 0.6.
_VAGUE, _UNINFORMED = 0.05, 0.2
# A run has a set number of draws, so each also bears a part of the warm-up: about this share of an
# iteration of NUTS. It tips the choice towards better draws.
_PAID = 0.15
_RELAPSE = 1.5  # times the price of NUTS: short trajectories that end up so dear are given up
_MOST_REFUSED = 0.15  # of short trajectories; past this share they stick in the tails
_WORTH_KEEPING = 0.8  # effective draws in an iteration, where repeating its sweep is cheap


class WarmUp:
    """Nodes are *smooth* if the density has a gradient in them throughout, and otherwise *rough*.

    A plan's *price* is its counted work for each effective draw of its worst node.
    """

    def __init__(self, system: System, tuner: Tuner, iterations: int) -> None:
        self._system, self._tuner, self._iterations = system, tuner, iterations
        self._smooth, self._rough = split_smooth(system)

    def choose(self, method: str) -> SamplingPlan:
        """A tuned plan, with the chains ready to go on under it."""
        system, tuner, iterations = self._system, self._tuner, self._iterations
        if method == "nuts" and self._smooth:
            reduced = _reduced(system)
            return self._alone(plans.hamiltonian(reduced, *split_smooth(reduced)))
        claims = plans.claim_conjugate(system)
        exact = not claims.rest and len(claims.updates) <= 1
        if method != "auto" or exact or iterations < MIN_TO_COMPARE:
            return self._alone(plans.gibbs(system, claims, self._rough))
        reduced = _reduced(system)
        gibbs = Contender(self._gibbs(claims), self._gibbs_floor(claims, reduced))
        contenders = [gibbs, *self._challengers(reduced, claims)]
        winner = self._with_help(race(contenders, iterations, len(tuner.chains)), contenders)
        quicker = self._shortened(winner)
        plan = overrelaxed(system.slots, quicker.plan, tuner.watched, quicker.autocorrelations)
        last = self._completed(replace(quicker, plan=plan))
        if quicker is not winner and last.price > _RELAPSE * winner.price:
            last = replace(winner, plan=plans.shortened(winner.plan, 0))
        return tuner.switch(_repeated(last))

    def _alone(self, plan: SamplingPlan) -> SamplingPlan:
        if plan.nuts:
            return self._completed(finish(self._tuner.hamiltonian(plan, self._iterations))).plan
        return self._tuner.trial(plan, self._iterations, adapting=True).plan

    def _completed(self, trial: PlanTrial) -> PlanTrial:
        """Run whatever is left of the warm-up, which is also a last check on the trajectories."""
        plan, left = trial.plan, self._iterations - self._tuner.done
        if left <= 0:
            return trial
        last = self._tuner.trial(plan, left, adapting=not plan.nuts)
        if plan.nuts and last.divergences:
            return self._tuner.with_shorter_steps(plans.shortened(plan, 0), self._iterations // 5)
        return last if last.length > trial.length else trial

    def _gibbs(self, claims: plans.Claims) -> Course:
        plan = plans.gibbs(self._system, claims, self._rough)
        return (yield from self._tuner.gibbs(plan, self._iterations))

    def _gibbs_floor(self, claims: plans.Claims, reduced: Reduced) -> float:
        slots = self._system.slots
        sliced = [node for node in claims.rest if not state_counts(slots, node).all()]
        gone = writing(self._smooth, slots.mask(reduced.recovery.nodes)) if reduced.recovery else []
        pinning = any(has_unknown_width(slots, node) for node in gone)
        passes = _PINNED_PASSES if pinning else _SLICING_PASSES * len(sliced)
        return passes * _one_pass(self._system)

    def _challengers(self, system: Reduced, claims: plans.Claims) -> list[Contender]:
        """NUTS, on what is left once all that can be has been summed or integrated out."""
        smooth, rough = split_smooth(system)
        if system.recovery:
            self._tuner.ignore(system.recovery.nodes)
        # Nodes that are alike are summed out once, so a gradient may then cost next to nothing.
        passes = 0 if can_sum_out(system, rough) else _NUTS_PASSES
        floor, courses = _CHEAP_ITERATION / 2 + passes * _one_pass(system), []
        barred = Funnels.of(system, rough).barred
        futile = passes and not system.recovery and claims.draw_exactly(system, smooth)
        if not futile and not all(barred[node.out].all() for node in smooth):
            courses.append(self._hamiltonian(system, smooth, rough))
        if kinked := [node for node in rough if not family(node).discrete]:
            discrete = [node for node in rough if node not in kinked]
            courses.append(self._across_jumps(system, smooth + kinked, discrete))
        return [Contender(course, floor) for course in courses]

    def _hamiltonian(self, system: System, smooth: list[Term], rough: list[Term]) -> Course:
        freed = unbounded(system.slots, smooth)
        trial = yield from self._tuned(system, freed, rough)
        if freed != smooth and (trial.doubtful or not trial.mixes):
            trial = yield from self._tuned(system, smooth, rough)
        return trial

    def _across_jumps(self, system: System, continuous: list[Term], discrete: list[Term]) -> Course:
        """What looks like a jump may be only a kink, as at a change of slope, or a guard that no
        draw comes near. NUTS is valid either way, so it gets a try at such nodes too."""
        plan = plans.hamiltonian(system, continuous, discrete)
        assert plan.nuts is not None  # with no continuous node left rough, none is barred
        # At a true jump the step size collapses, and full trajectories would take for ever.
        plan.nuts.deepest = _DEPTH_AT_KINKS
        return (yield from self._tuner.hamiltonian(plan, self._iterations))

    def _tuned(self, system: System, smooth: list[Term], rough: list[Term]) -> Course:
        """Data that bound a node on one side only, as a study with no events does its baseline,
        leave it as wide as its vague prior but with a cliff at one end. No step size suits both.
        Slicing does not mind, so if NUTS diverges it gets such nodes, and NUTS keeps the rest."""
        tuner, iterations = self._tuner, self._iterations
        trial = yield from tuner.first_try(plans.hamiltonian(system, smooth, rough), iterations)
        if trial.divergences:
            wide = self._barely_informed(trial.plan, smooth)
            sliced = writing(smooth, wide)
            kept = [part for node in smooth for part in where(node, ~touches(wide, node.out))]
            if sliced and kept:
                plan = plans.hamiltonian(system, kept, rough + sliced)
                without_cliffs = yield from tuner.hamiltonian(plan, iterations)
                if without_cliffs.mixes and not without_cliffs.doubtful:
                    return without_cliffs
        return (yield from tuner.cautious(trial, iterations))

    def _barely_informed(self, plan: SamplingPlan, nodes: list[Term]) -> Bools:
        slots = self._system.slots
        vague = [part for node in nodes for part in where(node, _is_vague(slots, node))]
        own, precisions = flat([n.out for n in vague]), flat([n.args[1] for n in vague])
        shares = self._tuner.spread(plan, own) * np.sqrt(slots.values[precisions])
        return slots.mask(own[shares > _UNINFORMED, None])

    def _with_help(self, winner: PlanTrial, contenders: list[Contender]) -> PlanTrial:
        """Gibbs takes turns with NUTS if it is too slow to be trusted alone, and NUTS is no
        dearer; or if NUTS has found what it has not."""
        for each in contenders:
            rival = each.trial
            if winner.plan.nuts or not (each.finished and rival and rival.plan.nuts):
                continue
            needed = not winner.trusted and min(rival.price, each.promise) < winner.wary_price
            if needed or (not rival.doubtful and winner.disagrees_with(rival)):
                both = plans.alternating(winner.plan, rival.plan)
                return self._tuner.trial(both, self._iterations // 5)
        return winner

    def _shortened(self, trial: PlanTrial) -> PlanTrial:
        """Where NUTS meets no trouble, short trajectories may do as well for less."""
        nuts = trial.plan.nuts
        if nuts is None or trial.doubtful:
            return trial
        if trial.strains or trial.walls or not trial.mixes:
            return trial
        sound = {0: trial}
        for stages in nuts.promising_stages(self._tuner.chains):
            short = self._tuner.trial(plans.shortened(trial.plan, stages), self._iterations // 8)
            if short.mixes and not short.strains and short.refusals <= _MOST_REFUSED * short.length:
                sound[stages] = short
        paid = _PAID * trial.cost
        best = max(sound, key=lambda stages: sound[stages].mobility / (sound[stages].cost + paid))
        nuts.shorten_trajectories(best)
        return sound[best]


def _reduced(system: System) -> Reduced:
    reduced = sum_counts(system)
    return reduced if split_smooth(reduced)[1] else collapse(reduced)


def _one_pass(system: System) -> float:
    return work_of([*system.functions, *system.terms])


def _repeated(trial: PlanTrial) -> SamplingPlan:
    """The plan with several sweeps to an iteration, where one is cheap and does little."""
    # The first of these is noisy, and the second is blind to a slow drift.
    efficiency = np.sqrt(trial.efficiency * trial.mobility)
    if efficiency == 0:  # each chain is stuck in a place of its own
        return trial.plan
    repeats = min(round(_WORTH_KEEPING / efficiency), int(_CHEAP_ITERATION / trial.cost))
    return replace(trial.plan, repeats=max(repeats, 1))


def _is_vague(slots: Slots, node: Term) -> Bools:
    """For each row, whether it has a fixed and wide normal prior."""
    if node.op != "dnorm":
        return np.zeros(len(node), dtype=bool)
    mean, precision = (arg[:, 0] for arg in node.args)
    return slots.fixed[mean] & slots.fixed[precision] & (slots.values[precision] < _VAGUE)
