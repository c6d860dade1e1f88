"""The race between plans: rounds of equal counted work, in which the losers drop out.

Each round goes to the contender that has had the least work. A contender sits out while it has no
hope of beating the leader, so it comes back if the leader falters. The clock plays no part, and a
seed always leads to the same choice.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

from likelier.engine.samplers.trials import PlanTrial

# A plan's warm-up. It yields a trial after each round, and returns that of the tuned plan.
Course = Generator[PlanTrial, None, PlanTrial]

# In shorter rounds, chains may still be on their way from their starts and NUTS has a poor metric.
_TELLING = 80
_ROOM_TO_IMPROVE = 2
# A challenger may spend half of what the leader's warm-up costs, or what the leader needs for this
# many effective draws in each chain, or in any case a few milliseconds.
_WORTH, _AFFORDABLE = 40, 5e6


@dataclass(eq=False)
class Contender:
    """`floor` is the lowest price that its plan could have, judged without making it."""

    course: Course
    floor: float
    trial: PlanTrial | None = None
    spent: float = 0.0
    finished: bool = False
    promise: float = float("inf")  # its latest reliable price, doubtful or not

    def run_round(self) -> None:
        try:
            self.trial = next(self.course)
        except StopIteration as end:
            self.trial, self.finished = end.value, True
        self.spent += self.trial.work
        if self.trial.reliable:
            self.promise = self.trial.price

    @property
    def due(self) -> float:
        """What it will have spent after another round, as each is about twice the last."""
        return self.spent + (2 * self.trial.work if self.trial else 0.0)

    @property
    def price(self) -> float:
        """Infinite unless its trial gives it a claim to lead."""
        trial = self.trial
        if trial is None or trial.doubtful or not (self.finished or trial.reliable):
            return float("inf")
        return trial.wary_price

    @property
    def hope(self) -> float:
        """The lowest price that it might still reach."""
        trial = self.trial
        if trial is None:
            return self.floor
        telling = trial.length >= _TELLING * trial.draws.shape[1]
        if trial.least:  # labels swap, and then every plan mixes alike
            return trial.cost / trial.least / _ROOM_TO_IMPROVE
        if trial.plan.nuts:
            return trial.cost / _ROOM_TO_IMPROVE if telling else self.floor
        return trial.price / _ROOM_TO_IMPROVE if telling else trial.cost

    def may_beat(self, leader: "Contender", allowance: float) -> bool:
        """One that would lead but for a doubt may go past its allowance to settle that."""
        if self.hope >= leader.price:
            return False
        if self.trial is None or self.due < allowance:
            return True
        return self.promise * _ROOM_TO_IMPROVE < leader.price


def race(contenders: Sequence[Contender], iterations: int, chains: int) -> PlanTrial:
    """The last trial of the winner, which is tuned. If all are doubtful, that is the first."""
    length = iterations * chains
    while True:
        leader = min(contenders, key=lambda each: each.price)
        running = [each for each in contenders if not each.finished]
        if leader.trial and leader.price < float("inf"):
            worth = max(length * leader.trial.cost / 2, _WORTH * chains * leader.price, _AFFORDABLE)
            running = [each for each in running if each is leader or each.may_beat(leader, worth)]
        if not running:
            assert leader.trial is not None
            return leader.trial
        # A plan takes time to make, so it waits until others have spent half of what it must.
        min(running, key=lambda each: max(each.due, each.floor * length / 2)).run_round()


def finish(course: Course) -> PlanTrial:
    """Run a course that has no rival."""
    alone = Contender(course, 0.0)
    while not alone.finished:
        alone.run_round()
    assert alone.trial is not None
    return alone.trial
