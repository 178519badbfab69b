"""The orders of addition.

All but Kahan's are one stack machine with different schedules. With the start at the bottom
of the stack, here is how many additions follow each of six terms:

    sequential    1 1 1 1 1 1    (((((s + a) + b) + c) + d) + e) + f
    blocks of 3   0 1 2 0 1 2    (s + ((a + b) + c)) + ((d + e) + f)
    pairwise      0 0 2 0 0 4    s + ((a + (b + c)) + (d + (e + f)))

So n terms take n additions in every order.
"""

from collections.abc import Iterable
from functools import cache

import numpy as np

from floatviz.simulate.arithmetic import Stage
from floatviz.simulate.arrays import Floats, Integers
from floatviz.simulate.sums.kernels import (
    LOGGED,
    Log,
    add_by_schedule,
    add_compensated,
    add_in_order,
    add_wide_products,
)
from floatviz.simulate.sums.method import Method
from floatviz.simulate.sums.sorting import by_rising_size
from floatviz.simulate.sums.terms import CHUNK, Grouped, Terms, chunks, fuses_wide_products

_DEPTH = 64


def in_their_order(terms: Terms | Grouped, method: Method) -> Iterable[Floats]:
    if method.order == "sorted":
        return chunks(by_rising_size(lambda: terms.stored(method), terms.size))
    return terms.stored(method)


def add_up(terms: Terms | Grouped, start: float, method: Method) -> float:
    """What the accumulator holds at the end."""
    rule, total, done = method.rule(Stage.ADDITIONS), start, 0
    if method.order == "sequential" and fuses_wide_products(terms, method):
        for values, factors in terms.pairs(method):
            total = add_wide_products(values, factors, total, done, rule)
            done += values.size
        return total
    pieces = in_their_order(terms, method)
    if method.order in ("sequential", "sorted"):
        for piece in pieces:
            total = add_in_order(piece, total, done, rule)
            done += piece.size
        return total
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
        self._log = np.empty(min(size, CHUNK) + _DEPTH, LOGGED)
        self._merges = None if method.order == "kahan" else _schedule(size, method)
        self._rule = method.rule(Stage.ADDITIONS)

    @property
    def held(self) -> list[float]:
        """The partial sums that have yet to be added together."""
        return self._stack[: self._depth].tolist()

    @property
    def excess(self) -> float:
        """In Kahan's order, how much too high the total is known to be."""
        return float(self._stack[1])

    def feed(self, terms: Floats) -> Log:
        """Take up to a chunk of terms. The log that comes back lasts until the next call."""
        if self._merges is None:
            add_compensated(terms, self._stack, self.additions, self._log, self._rule)
            rows = terms.size
        else:
            merges = self._merges[self.terms :]
            self._depth, rows = add_by_schedule(
                terms, merges, self._stack, self._depth, self.additions, self._log, self._rule
            )
        self.terms += terms.size
        self.additions += rows
        return self._log[:rows]


def _schedule(size: int, method: Method) -> Integers:
    """How many additions follow each term."""
    if method.order == "pairwise":
        merges = _pairwise(size)
    else:
        block = method.block if method.order == "blocked" else 1
        merges = np.ones(size, np.int8)
        merges[::block] -= 1  # a block's first term has nothing to be added to
        merges[block - 1 : -1 : block] += 1  # a finished block joins the total
    merges[-1:] += 1  # and so does whatever is left at the end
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
