"""A sum from the inside: its running value, and the places that a plot marks."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from floatviz.exact.arithmetic import add
from floatviz.exact.values import Value
from floatviz.simulate.arrays import Floats
from floatviz.simulate.sums.method import Method
from floatviz.simulate.sums.orders import Adder, in_their_order
from floatviz.simulate.sums.tally import Tally, tallied
from floatviz.simulate.sums.terms import Terms, cut_at
from floatviz.simulate.sums.truth import exact_sum, float_sums, true_sums

PLOTTED_POINTS = 200
_LONG_STALL = 50  # noise alone loses a few terms in a row


class Event(NamedTuple):
    addition: int  # counted from 1
    term: int  # how many terms had been taken by then


class Trace(NamedTuple):
    tally: Tally
    excess: float  # the correction that Kahan's order is left with
    terms: tuple[int, ...]  # the points of the plot: after this many terms,
    running: tuple[Value, ...]  # the partial sums held come to this,
    true: tuple[Value, ...]  # and should come to this

    @property
    def stall_lasts(self) -> bool:
        """Whether the longest stall goes on to the very end."""
        return self.tally.stall.size > 0 and self.tally.stall == self.tally.last_stall

    @property
    def events(self) -> dict[str, Event]:
        """The first "inexact", "overflow" and "invalid" additions, and a "stall" of some length."""
        tally = self.tally
        groups = {"inexact": tally.inexact, "overflow": tally.overflow}
        # An infinity that the adder made itself is no new event when it comes round again.
        if not tally.overflow.size or tally.invalid.addition < tally.overflow.addition:
            groups["invalid"] = tally.invalid
        is_long = self.stall_lasts or tally.stall.size >= min(_LONG_STALL, self.terms[-1] / 4)
        if tally.stall.size > 1 and is_long:
            groups["stall"] = tally.stall
        return {
            kind: Event(group.addition, group.term) for kind, group in groups.items() if group.size
        }


def traced(terms: Terms, start: Value, start_held: float, method: Method) -> Trace:
    read: Callable[[], Iterable[Floats]] = partial(in_their_order, terms, method)
    if method.order == "sorted":  # sort once, not for each pass
        read = partial(iter, read())
    tally = tallied(read(), Adder(start_held, terms.size, method), method.accumulator)
    marks = _thinned(terms.size, tally)
    adder, running = Adder(start_held, terms.size, method), []
    for piece, at_mark in cut_at(read(), marks):
        adder.feed(piece)
        if at_mark:
            running.append(exact_sum(adder.held))
    # Sorting goes by the stored terms, so only they have a k-th.
    sums = float_sums(read(), marks) if method.order == "sorted" else true_sums(terms, marks)
    true = tuple(add(start, part) for part in sums) if start else tuple(sums)
    return Trace(tally, adder.excess, tuple(marks), tuple(running), true)


def _thinned(size: int, tally: Tally) -> list[int]:
    """Even steps, more near the start where a series moves most, and around each group's first."""
    stride = size // PLOTTED_POINTS | 1  # odd, or alternating terms would show only one side
    early = np.geomspace(1, max(size, 1), PLOTTED_POINTS // 4).astype(int).tolist()
    around = [group.term + side for group in tally if group.size for side in (-1, 0, 1)]
    return sorted({min(mark, size) for mark in (*range(0, size, stride), *early, *around, size)})
