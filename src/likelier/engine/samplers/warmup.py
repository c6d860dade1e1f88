"""Adaptation: try the plans that might suit, and settle on one."""

from dataclasses import replace
from math import ceil

import numpy as np

from likelier.core.arrays import Bools
from likelier.engine.lowering.slots import Slots, touches, where, writing
from likelier.engine.lowering.system import System, flat
from likelier.engine.lowering.terms import Term
from likelier.engine.samplers import plans
from likelier.engine.samplers.domains import family, split_smooth
from likelier.engine.samplers.interweaving import Funnels
from likelier.engine.samplers.mixtures import can_sum_out
from likelier.engine.samplers.noncentring import unbounded
from likelier.engine.samplers.plans import SamplingPlan
from likelier.engine.samplers.tuning import PlanTrial, Tuner

# Iterations of adaptation. A trial takes a fifth of them, and under 20 draws can show nothing.
MIN_TO_COMPARE = 100

# Slicing takes at least this many gradients' worth of work per statement and effective draw: some
# six evaluations for an update, and a few updates for an effective draw.
_SLICING_COST = 15
# Where NUTS struggles, slicing does no better than this many effective draws per sweep.
_BEST_SLICING = 0.1
_DEPTH_AT_KINKS = 6  # 63 steps: ample where the density is smooth, and a bound on the waste if not
# A normal prior is vague below this precision, and a node that keeps this share of its sd is
# barely informed. A half-normal keeps 0.6.
_VAGUE, _UNINFORMED = 0.05, 0.2
# Short trajectories that are refused more often than this stick in the tails. They must also bring
# the price down to this share, since a trial gives NUTS no credit for beating independent draws.
_MOST_REFUSED, _SAVING = 0.1, 0.8
_RELIABLE_ESS = 12  # per chain; below about this, the estimate of it means little
# A stuck chain's effective size is overestimated, so its price is taken to be this much higher.
_DISTRUST = 4
# Sweeps are repeated to give this many effective draws per iteration, if an iteration then takes
# no more than this counted work. The second is what a run of the usual length needs to be trusted.
_WORTH_KEEPING, _CHEAP_ITERATION = 0.8, 15_000
_SUFFICIENT, _DEAR_ITERATION = 0.1, 400_000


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
            plan = plans.hamiltonian(system, self._smooth, self._rough)
            return tuner.hamiltonian(plan, iterations).plan
        claims = plans.claim_conjugate(system)
        exact = not claims.rest and len(claims.updates) == 1
        if method != "auto" or not self._smooth or exact or iterations < MIN_TO_COMPARE:
            return tuner.tune(plans.gibbs(system, claims, self._rough), iterations)
        return self._repeated(self._compare(claims))

    def _gibbs(self, claims: plans.Claims) -> PlanTrial:
        return self._tuner.gibbs(plans.gibbs(self._system, claims, self._rough), self._iterations)

    def _compare(self, claims: plans.Claims) -> PlanTrial:
        """The trial of the best plan. The likelier one goes first."""
        system, tuner = self._system, self._tuner
        if not self._rough and (plan := plans.collapsed(system)):
            assert plan.recovery is not None
            tuner.ignore(plan.recovery.nodes)
            return self._challenge(tuner.hamiltonian(plan, self._iterations), claims)
        barred = Funnels.of(system, self._rough).barred
        if all(barred[node.out].all() for node in self._smooth):
            gibbs = self._gibbs(claims)
            cheap = gibbs.mixes and gibbs.price < _CHEAP_ITERATION
            return gibbs if cheap else self._shortened(self._across_jumps(gibbs))
        size = sum(node.out.size for node in self._smooth)
        if size > 1 and 2 * sum(node.out.size for node in claims.claimed) < size:
            return self._challenge(self._hamiltonian(), claims)
        gibbs = self._gibbs(claims)
        if gibbs.mixes and (gibbs.price < _CHEAP_ITERATION or not can_sum_out(system, self._rough)):
            return gibbs
        return self._better(gibbs, self._shortened(self._hamiltonian()))

    def _hamiltonian(self) -> PlanTrial:
        freed = unbounded(self._system.slots, self._smooth)
        trial = self._tuned(freed)
        if freed != self._smooth and (trial.doubtful or not trial.mixes):
            trial = self._tuned(self._smooth)
        return trial if trial.mixes and not trial.plan.interweaves else self._across_jumps(trial)

    def _across_jumps(self, trial: PlanTrial) -> PlanTrial:
        """What looks like a jump may be only a kink, as at a change of slope, or a guard that no
        draw comes near. NUTS is valid either way, so it gets a try at such nodes too."""
        kinked = [node for node in self._rough if not family(node).discrete]
        if not kinked:
            return trial
        discrete = [node for node in self._rough if node not in kinked]
        plan = plans.hamiltonian(self._system, self._smooth + kinked, discrete)
        assert plan.nuts is not None  # with no continuous node left rough, none is barred
        # At a true jump the step size collapses, and full trajectories would take for ever.
        plan.nuts.deepest = _DEPTH_AT_KINKS
        across = self._tuner.hamiltonian(plan, self._iterations)
        if not across.doubtful and across.mixes and across.price < trial.price:
            return across
        return self._resumed(trial)

    def _tuned(self, smooth: list[Term]) -> PlanTrial:
        plan = plans.hamiltonian(self._system, smooth, self._rough)
        trial = self._tuner.first_try(plan, self._iterations)
        if trial.divergences:
            trial = self._without_cliffs(trial, smooth)
        return self._tuner.cautious(trial, self._iterations)

    def _without_cliffs(self, nuts: PlanTrial, smooth: list[Term]) -> PlanTrial:
        """Data that bound a node on one side only, as a study with no events does its baseline,
        leave it as wide as its vague prior but with a cliff at one end. No step size suits both.
        Slicing does not mind, so it gets such nodes and NUTS keeps the rest."""
        slots = self._system.slots
        vague = [part for node in smooth for part in where(node, _is_vague(slots, node))]
        if not vague:
            return nuts
        nodes, precisions = flat([n.out for n in vague]), flat([n.args[1] for n in vague])
        shares = self._tuner.spread(nuts.plan, nodes) * np.sqrt(slots.values[precisions])
        wide = slots.mask(nodes[shares > _UNINFORMED, None])
        sliced = writing(smooth, wide)
        kept = [part for node in smooth for part in where(node, ~touches(wide, node.out))]
        if not (sliced and kept):
            return nuts
        plan = plans.hamiltonian(self._system, kept, self._rough + sliced)
        trial = self._tuner.hamiltonian(plan, self._iterations)
        return trial if trial.mixes and not trial.doubtful else self._resumed(nuts)

    def _shortened(self, nuts: PlanTrial) -> PlanTrial:
        """Where NUTS is dear but meets no trouble, short trajectories may do as well for less."""
        if nuts.plan.nuts is None or nuts.cost < _CHEAP_ITERATION:
            return nuts
        if nuts.strained or nuts.walled or not nuts.mixes:
            return nuts
        for stages in nuts.plan.nuts.promising_stages(self._tuner.chains):
            trial = self._tuner.trial(plans.shortened(nuts.plan, stages), self._iterations // 5)
            if trial.strained or trial.refusals > _MOST_REFUSED * trial.length:
                continue
            if trial.price < _SAVING * nuts.price and trial.efficiency > nuts.efficiency / 2:
                return trial
        nuts.plan.nuts.shorten_trajectories(0)
        return nuts

    def _challenge(self, nuts: PlanTrial, claims: plans.Claims) -> PlanTrial:
        """Give Gibbs a trial only if it has a chance."""
        gradient = nuts.plan.nuts.gradient.cost if nuts.plan.nuts else 0
        least = _SLICING_COST * max(len(claims.rest), 1) * gradient
        nuts = self._shortened(nuts)
        if not nuts.doubtful and nuts.price < least:
            return nuts
        plan = plans.gibbs(self._system, claims, self._rough)
        if not nuts.doubtful and nuts.price * _BEST_SLICING < self._tuner.cost_of_sweep(plan):
            return self._resumed(nuts)
        return self._better(self._tuner.gibbs(plan, self._iterations), nuts)

    def _better(self, gibbs: PlanTrial, nuts: PlanTrial) -> PlanTrial:
        reliable = gibbs.ess.min() > _RELIABLE_ESS * len(self._tuner.chains)
        if (nuts.doubtful and reliable) or (nuts.has_funnel and gibbs.price < nuts.price):
            return self._resumed(gibbs)
        if nuts.divergences:
            # Gibbs may since have brought the chains in from wherever NUTS was tuned.
            nuts = self._tuner.hamiltonian(nuts.plan, self._iterations)
        cheaper = gibbs.price * (1 if reliable else _DISTRUST) < nuts.price
        if nuts.doubtful or (cheaper and gibbs.disagrees_with(nuts)):
            both = plans.alternating(gibbs.plan, nuts.plan)
            both.enter(self._tuner.chains)
            return self._tuner.trial(both, self._iterations // 5)
        return self._resumed(gibbs if cheaper else nuts)

    def _resumed(self, trial: PlanTrial) -> PlanTrial:
        trial.plan.enter(self._tuner.chains)
        return trial

    def _repeated(self, trial: PlanTrial) -> SamplingPlan:
        """The plan with several sweeps to an iteration, where one moves the chain too little."""
        cheap = min(round(_WORTH_KEEPING / trial.efficiency), int(_CHEAP_ITERATION / trial.cost))
        plan, most = replace(trial.plan, repeats=max(cheap, 1)), int(_DEAR_ITERATION / trial.cost)
        while trial.crawls:
            wanted = ceil(trial.plan.repeats * _SUFFICIENT / trial.mobility)
            if min(wanted, most) <= plan.repeats:
                break
            plan = replace(plan, repeats=min(wanted, most))
            if plan.repeats < most:
                # A short trial flatters a slow chain, so it may need more yet.
                trial = self._tuner.trial(plan, self._iterations // 5)
        return plan


def _is_vague(slots: Slots, node: Term) -> Bools:
    """For each row, whether it has a fixed and wide normal prior."""
    if node.op != "dnorm":
        return np.zeros(len(node), dtype=bool)
    mean, precision = (arg[:, 0] for arg in node.args)
    return slots.fixed[mean] & slots.fixed[precision] & (slots.values[precision] < _VAGUE)
