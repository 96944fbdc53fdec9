"""A log of any length in bounded memory."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")

# Items of one kind: a look at so many takes milliseconds. Thinning leaves about half, so that it is rare.
_MOST, _SPREAD = 1_000, 400
# The start shows a broken set-up, and the end the trend, so so many at each are kept whole.
_ENDS = 50
# Free text makes a kind of each line. A script's lines of scores come in a few dozen.
_MOST_KINDS = 1_000


class Thinned(Generic[Item]):
    """Each kind is thinned by itself, so that rare evaluations survive among many training steps."""

    def __init__(self, numbers_of: Callable[[Item], Sequence[float]]) -> None:
        self.count = 0
        self._numbers_of = numbers_of
        # Each item follows its place in the whole log, and its place in its kind.
        self._kinds: dict[Hashable, list[tuple[int, int, Item]]] = {}

    def add(self, kind: Hashable, item: Item) -> None:
        self.count += 1
        own = self._kinds.setdefault(kind, [])
        own.append((self.count, own[-1][1] + 1 if own else 0, item))
        if len(own) > _MOST:
            self._thin(own)
        if len(self._kinds) > _MOST_KINDS:
            middle = list(self._kinds)[_ENDS:-_ENDS]
            for rare in sorted(middle, key=lambda each: len(self._kinds[each]))[: _MOST_KINDS // 2]:
                del self._kinds[rare]

    def items(self) -> list[tuple[int, Item]]:
        """In order, each after its place from 1."""
        return sorted((place, item) for own in self._kinds.values() for place, _, item in own)

    def _thin(self, own: list[tuple[int, int, Item]]) -> None:
        # A power of two, so that what is due now was not dropped before.
        stride = 2 ** math.ceil(math.log2(own[-1][1] / _SPREAD))
        kept = {*range(_ENDS), *range(len(own) - _ENDS, len(own))}
        # Whichever number is judged, and in whichever direction, its best is among these.
        for column in zip(*(self._numbers_of(item) for *_, item in own), strict=False):
            if finite := list(filter(math.isfinite, column)):
                kept |= {column.index(min(finite)), column.index(max(finite))}
        own[:] = [each for index, each in enumerate(own) if index in kept or each[1] % stride == 0]
