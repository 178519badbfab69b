"""The orders of addition.

All but Kahan's are one stack machine with different schedules. With the start at the bottom
of the stack, here is how many additions follow each of six terms:

    sequential    1 1 1 1 1 1    (((((s + a) + b) + c) + d) + e) + f
    blocks of 3   0 1 2 0 1 2    (s + ((a + b) + c)) + ((d + e) + f)
    pairwise      0 0 2 0 0 4    s + ((a + (b + c)) + (d + (e + f)))

So n terms take n additions in every order.
"""

from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np

from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode, ModeCode
from floatviz.simulate.arrays import Floats
from floatviz.simulate.grid import PackedGrid, packed_grid, suits_nearest
from floatviz.simulate.sums import kernels
from floatviz.simulate.sums.kernels import Integers
from floatviz.simulate.sums.method import ADDITIONS, Method
from floatviz.simulate.sums.sorting import by_rising_size
from floatviz.simulate.sums.terms import CHUNK, Grouped, Listed, Terms, chunks

_DEPTH = 64


def in_their_order(terms: Terms | Grouped, method: Method) -> Iterable[Floats]:
    if method.order == "sorted":
        return chunks(by_rising_size(lambda: terms.stored(method), terms.size))
    return terms.stored(method)


def add_up(terms: Terms | Grouped, start: float, method: Method) -> float:
    """What the accumulator holds at the end."""
    if type(terms) is Listed and terms.is_short and method.order == "sequential":
        grid, mode, _, suits = _rule(method)
        if method.mode is not Mode.STOCHASTIC:
            storage = grid if method.storage is method.accumulator else packed_grid(method.storage)
            return kernels.store_and_add(terms.values, start, storage, grid, mode, suits)
    pieces = in_their_order(terms, method)
    if method.order in ("sequential", "sorted"):
        rule, done = _rule(method), 0
        for piece in pieces:
            start = kernels.add_in_order(piece, start, done, *rule)
            done += piece.size
        return start
    adder = Adder(start, terms.size, method)
    for piece in pieces:
        adder.feed(piece)
    return adder.held[0]


class Adder:
    """A sum under way, which logs each addition."""

    def __init__(self, start: float, size: int, method: Method) -> None:
        self.terms = self.additions = 0
        self._stack, self._depth = np.zeros(_DEPTH), 1
        self._stack[0] = start
        self._log = np.empty((min(size, CHUNK) + _DEPTH, 5))
        self._merges = None if method.order == "kahan" else _schedule(size, method)
        self._rule = _rule(method)

    @property
    def held(self) -> list[float]:
        """The partial sums that have yet to be added together."""
        return self._stack[: self._depth].tolist()

    def feed(self, terms: Floats) -> Floats:
        """Take up to a chunk of terms. The log that comes back lasts until the next call."""
        state, rows = (self.additions, self._log, *self._rule), terms.size
        if self._merges is None:
            kernels.add_compensated(terms, self._stack, *state)
        else:
            self._depth, rows = kernels.add_by_schedule(
                terms, self._merges[self.terms :], self._stack, self._depth, *state
            )
        self.terms += terms.size
        self.additions += rows
        return self._log[:rows]


def _rule(method: Method) -> tuple[PackedGrid, ModeCode, int, bool]:
    grid, suits = _grid(method.accumulator)
    seed = method.stream(ADDITIONS) if method.mode is Mode.STOCHASTIC else 0
    return grid, method.mode.code, seed, suits and method.mode is Mode.NEAREST_EVEN


@lru_cache(maxsize=256)
def _grid(format: Format) -> tuple[PackedGrid, bool]:
    return packed_grid(format), suits_nearest(format)


def _schedule(size: int, method: Method) -> Integers:
    if method.order == "pairwise":
        merges = _pairwise(size)
    else:
        merges, block = np.ones(size, np.int8), method.block if method.order == "blocked" else 1
        merges[::block] -= 1
        merges[block - 1 : -1 : block] += 1
    merges[-1:] += 1
    return merges


def _pairwise(size: int) -> Integers:
    @cache  # each level of the tree has at most two sizes
    def tree(leaves: int) -> Integers:
        if leaves <= 1:
            return np.zeros(leaves, np.int8)
        merges = np.concatenate([tree(leaves // 2), tree(leaves - leaves // 2)])
        merges[-1] += 1
        return merges

    merges = tree(size)
    tree.cache_clear()  # it refers to itself, and a server may never collect such cycles
    return merges
