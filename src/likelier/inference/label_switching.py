"""Whether chains differ only in the order of a mixture's components (Stephens 2000), or in sign."""

from collections.abc import Iterable, Mapping

import numpy as np

from likelier.core.arrays import Floats
from likelier.core.diagnostics import chain_diagnostics

# Sorting flatters a chain that is merely slow, so what is sorted must agree closely.
_AGREEING_RHAT = 1.02
# Of 16 slow nodes that are alike, the sorted draws can agree even so. Past this many, each chain
# must also have settled, to within that R-hat between its halves.
_FEW, _SETTLED_RHAT = 12, 1.1


def swapped_labels(apart: Mapping[str, Floats]) -> list[str]:
    """Of the nodes on which the chains disagree, those that a change of labels explains.

    The draws of each are shaped (chain, draw). The elements of an array, or else single nodes
    taken together, agree once each draw of them is sorted. Given some that do, so may a share that
    swaps with its complement, and whole numbers are taken for the labels themselves.
    """
    labels = {name for name, values in apart.items() if not (values % 1).any()}
    groups: dict[str, list[str]] = {}
    for name in (name for name in apart if name not in labels):
        groups.setdefault(name.partition("[")[0] if "[" in name else "", []).append(name)
    permuted, shares = set[str](), set[str]()
    for names in groups.values():
        own = [name for name in names if _is_swapped_share(apart[name])]
        for tried in (names, [name for name in names if name not in own]):
            if len(tried) > 1 and _are_permuted(np.array([apart[name] for name in tried])):
                permuted.update(tried)
                break
        shares.update(own)
    found = [name for kind in (permuted, shares, labels) for name in apart if name in kind]
    return list(dict.fromkeys(found)) if permuted else []


def are_mirror_images(apart: Iterable[Floats]) -> bool:
    """Whether the chains agree on the size of each node, as when a factor and its loadings can
    change sign together."""
    return all(_agree(np.abs(values)) for values in apart)


def _are_permuted(draws: Floats) -> bool:
    if len(draws) > _FEW and (chain_diagnostics(draws[:, :, None]).rhat > _SETTLED_RHAT).any():
        return False
    return _agree(np.sort(draws, axis=0))


def _is_swapped_share(values: Floats) -> bool:
    return values.min() >= 0 and values.max() <= 1 and _agree(np.abs(values - 0.5))


def _agree(draws: Floats) -> bool:
    return not (chain_diagnostics(draws).rhat > _AGREEING_RHAT).any()
