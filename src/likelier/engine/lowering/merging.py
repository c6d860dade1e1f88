"""Compute equal rows once, and count equal observations instead of repeating them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from likelier.core.arrays import Ints
from likelier.engine.graph.ir import Step
from likelier.engine.lowering.slots import Slots, distinct, repeated
from likelier.engine.lowering.terms import Term

S = TypeVar("S", bound=Step)
Keys = NDArray[np.uint64]

# Merging scatters slots that were consecutive, so it has to save something.
WORTHWHILE = 0.85
_NAN_BITS = np.uint64(0x7FF8 << 48)


class Merger:
    """Pass the functions through in order, then whatever reads them."""

    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self._stand_in = np.arange(slots.size)
        self._keys = value_keys(slots)

    def functions(self, steps: Sequence[Step]) -> list[Step]:
        kept = []
        for step in map(self._renamed, steps):
            if step.op == "linear" and len(step.args) == 1:
                self._stand_in[step.out] = step.args[0]
                continue
            # Rows of different depths stay apart, so that depth still orders the steps.
            depths = self._slots.depth[step.out[:, 0]].astype(np.uint64)
            if found := self.groups(step.args, depths):
                first, group = found
                self._stand_in[step.out] = step.out[first[group]]
                step = step.take(first)
            kept.append(self._packed(step))
        return kept

    def factor(self, term: Term) -> Term:
        term = self._renamed(replace(term, out=self._stand_in[term.out]))
        if found := self.groups(term.inputs):
            first, group = found
            weights = np.bincount(group, self._slots.values[term.weight[:, 0]])
            term = replace(
                term.take(first), weight=self._slots.constants(weights[:, None].astype(float))
            )
        return self._packed(term)

    def node(self, term: Term) -> Term:
        return self._packed(self._renamed(term))

    def groups(self, operands: Sequence[Ints], salt: Keys | int = 0) -> tuple[Ints, Ints] | None:
        """The first row of each kind and each row's kind, if enough rows are repeats."""
        rows = len(operands[0])
        if rows == 1:
            return None
        keys = [self._keys[operand] for operand in operands if operand.strides[0]]
        if not keys:
            return np.zeros(1, dtype=np.int64), np.zeros(rows, dtype=np.int64)
        table = keys[0] if len(keys) == 1 else np.hstack(keys)
        hashes = row_hashes(table) + salt
        ordered = np.sort(hashes)
        if np.count_nonzero(ordered[1:] != ordered[:-1]) + 1 > WORTHWHILE * rows:
            return None
        _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
        if (table != table[first[group]]).any():
            return None
        order = np.argsort(first)
        return first[order], np.argsort(order)[group]

    def _renamed(self, step: S) -> S:
        def rename(operand: Ints) -> Ints:
            renamed = self._stand_in[distinct(operand)]
            return renamed if len(renamed) == len(operand) else repeated(renamed, len(operand))

        step = replace(step, args=tuple(map(rename, step.args)))
        if step.lower is None or step.upper is None:
            return step
        return replace(step, lower=rename(step.lower), upper=rename(step.upper))

    def _packed(self, step: S) -> S:
        """Constant arguments laid out afresh where they are scattered, for the kernels' sake."""
        slots = self._slots

        def pack(operand: Ints) -> Ints:
            if not operand.strides[0] or not slots.fixed[operand[0, 0]]:
                return operand
            if (
                operand[-1, -1] - operand[0, 0] == operand.size - 1
                or not slots.fixed[operand].all()
            ):
                return operand
            return slots.constants(slots.values[operand])

        return replace(step, args=tuple(map(pack, step.args))) if len(step) > 1 else step


def value_keys(slots: Slots) -> Keys:
    """Equal keys mean equal values: a constant's bits, or else the slot dressed as a NaN."""
    boxed = np.arange(slots.size, dtype=np.uint64) | _NAN_BITS
    return scrambled(np.where(slots.fixed, slots.values.view(np.uint64), boxed))


def row_hashes(table: Keys) -> Keys:
    return table @ _multipliers(table.shape[1])


def scrambled(keys: Keys) -> Keys:
    """A one-to-one mix of the bits; round numbers differ only in their top few."""
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        keys ^= keys >> np.uint64(31)
        keys *= np.uint64(multiplier)
    return keys ^ (keys >> np.uint64(31))


@lru_cache(maxsize=64)
def _multipliers(count: int) -> Keys:
    return scrambled(np.arange(1, count + 1, dtype=np.uint64)) | np.uint64(1)
