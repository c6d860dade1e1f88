"""Which treatments have been compared with which: the network as a graph."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likelier.core.arrays import Bools, Floats, Ints
from likelier.data.networks.kinds import TreatmentNetwork

_CONTROLS = re.compile(
    r"(?:placebo|control|sham|pbo|none|nothing|no[ _-]\w+|(?:usual|standard|routine)[ _-]care"
    r"|treatment as usual|tau|uc|wait(?:ing)?[ _-]?list)(?:\s*(?:/|or\b).*)?",
    re.IGNORECASE,
)


def reachable(links: Floats) -> Bools:
    """Whether any path joins each pair, by repeated squaring."""
    reach = ((links > 0) | np.eye(len(links), dtype=bool)).astype(float)
    for _ in range(len(links).bit_length()):
        reach = np.minimum(reach @ reach, 1)
    return reach > 0


@dataclass(frozen=True, eq=False)
class Geometry:
    network: TreatmentNetwork

    @cached_property
    def has(self) -> Bools:
        """Whether each study has each treatment."""
        has = np.zeros((len(self.network), len(self.network.treatments) + 1), bool)
        np.put_along_axis(has, self.network.arms, True, axis=1)
        return has[:, :-1]

    def links_of(self, studies: Bools | Ints | slice) -> Floats:
        """How many of these studies have both of each pair; on the diagonal, each treatment."""
        has = self.has[studies].astype(float)
        return has.T @ has

    @cached_property
    def links(self) -> Floats:
        return self.links_of(slice(None))

    @cached_property
    def parts(self) -> list[list[int]]:
        """The sets of treatments that paths join, the one with the most studies first."""
        found = {tuple(np.flatnonzero(row).tolist()) for row in reachable(self.links)}
        return sorted(map(list, found), key=lambda x: (-self.has[:, x].any(axis=1).sum(), x))

    def usual_reference(self, part: list[int]) -> int:
        """A control by its name; or the first, if they are numbered; or else the most studied."""
        names = self.network.treatments
        if all(names[each].isdigit() for each in part):
            return part[0]
        controls = [each for each in part if _CONTROLS.fullmatch(names[each])]
        return max(controls or part, key=lambda each: self.links[each, each])

    def has_indirect(self, first: int, second: int) -> bool:
        """Whether a path is left without the studies that have both (van Valkenhoef et al. 2016).

        A loop within one multi-arm study cannot disagree with itself, so it is no such evidence.
        """
        both = self.has[:, first] & self.has[:, second]
        return bool(reachable(self.links - self.links_of(both))[first, second])

    @cached_property
    def designs(self) -> Ints:
        """A number for each study, shared by those that have just the same treatments."""
        return np.unique(self.network.arms, axis=0, return_inverse=True)[1].ravel()

    def totals(self, of_arms: Floats) -> Floats:
        """By treatment, the sums of a figure that is shaped (study, arm)."""
        present = self.network.present
        return np.bincount(self.network.arms[present], of_arms[present]).astype(float)
