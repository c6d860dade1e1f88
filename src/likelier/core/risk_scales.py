"""The three scales on which two risks are contrasted, and the curves of constant contrast."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from likelier.core.arrays import Bools, Floats, Ints
from likelier.core.transforms import EXPIT


@dataclass(frozen=True)
class Window:
    """One arm's path along each curve: its odds are (a + b·eᵛ) / (c + d·eᵛ) as v runs over ℝ.

    `logs` holds log a, b, c, d and log(bc - ad), a row each, with a column for each curve.
    """

    logs: Floats

    @classmethod
    def between(cls, log_below: Floats, log_above: Floats, log_width: Floats) -> "Window":
        """Risks that run from `below` to 1 - `above`, where below + width + above = 1."""
        top, bottom = np.logaddexp(log_below, log_width), np.logaddexp(log_above, log_width)
        return cls(np.array([log_below, top, bottom, log_above, log_width]))

    def at(self, rows: Ints, v: Floats) -> tuple[Floats, Floats]:
        """The arm's log odds, and the log of their slope in v."""
        a, b, c, d, determinant = self.logs[:, rows, None]
        top, bottom = np.logaddexp(a, b + v), np.logaddexp(c, d + v)
        return top - bottom, determinant + v - top - bottom

    def end(self, upper: Bools) -> Floats:
        """The log odds at which each path ends, above or below."""
        a, b, c, d, _ = self.logs
        return np.where(upper, b - d, a - c)

    def locate(self, log_odds: float, width: float) -> tuple[Floats, Floats]:
        """Roughly where, and how wide, a peak in the log odds appears in v."""
        a, b, c, d, _ = self.logs
        # The shares of the odds that are clear of each end; a peak past an end sits just inside.
        least = min(width, 0.5)
        clear_below = np.maximum(-np.expm1(a - c - log_odds), least)
        clear_above = np.maximum(-np.expm1(d - b + log_odds), least)
        centre = log_odds + c - b + np.log(clear_below / clear_above)
        return centre, np.minimum(width * (1 / clear_below + 1 / clear_above - 1), 1.0)


class RiskScale(ABC):
    """A link g from a risk, given by its log odds."""

    support = (-math.inf, math.inf)

    @abstractmethod
    def link(self, log_odds: Floats) -> Floats: ...

    @abstractmethod
    def log_slope(self, log_odds: Floats) -> Floats | float: ...

    @abstractmethod
    def window(self, lead: Floats) -> Window:
        """The path of an arm whose g exceeds the other arm's by `lead`."""


class _Difference(RiskScale):
    support = (-1.0, 1.0)

    def link(self, log_odds: Floats) -> Floats:
        return special.expit(log_odds)

    def log_slope(self, log_odds: Floats) -> Floats:
        return EXPIT.log_slope(log_odds)

    def window(self, lead: Floats) -> Window:
        log_below, log_above = np.log(np.maximum([lead, -lead], 0.0))
        return Window.between(log_below, log_above, np.log1p(-np.abs(lead)))


class _LogRatio(RiskScale):
    def link(self, log_odds: Floats) -> Floats:
        return special.log_expit(log_odds)

    def log_slope(self, log_odds: Floats) -> Floats:
        return special.log_expit(-log_odds)

    def window(self, lead: Floats) -> Window:
        log_width = np.minimum(lead, 0.0)
        return Window.between(np.full_like(lead, -np.inf), np.log(-np.expm1(log_width)), log_width)


class _LogOddsRatio(RiskScale):
    def link(self, log_odds: Floats) -> Floats:
        return log_odds

    def log_slope(self, log_odds: Floats) -> float:
        return 0.0

    def window(self, lead: Floats) -> Window:
        never = np.full_like(lead, -np.inf)
        return Window(np.array([never, lead / 2, np.zeros_like(lead), never, lead / 2]))


DIFFERENCE, LOG_RATIO, LOG_ODDS_RATIO = _Difference(), _LogRatio(), _LogOddsRatio()
