"""A sum from the inside: its running value, where it went wrong, and any one addition."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from floatviz.exact.arithmetic import add
from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP64, Format
from floatviz.exact.modes import Mode, random_draw
from floatviz.exact.rounding import Rounded, round_value
from floatviz.exact.stored import Stored
from floatviz.exact.values import Value, from_float
from floatviz.simulate.arithmetic import two_sum
from floatviz.simulate.arrays import Floats
from floatviz.simulate.jit import kernel
from floatviz.simulate.sums.kernels import Integers
from floatviz.simulate.sums.method import ADDITIONS, Method, checked_count
from floatviz.simulate.sums.orders import Adder, in_their_order
from floatviz.simulate.sums.terms import Terms, cut_at
from floatviz.simulate.sums.truth import exact_sum, float_sums, true_sums

PLOTTED_POINTS = 300
_LONG_STALL = 50  # noise alone loses a few terms in a row

# The places in a tally. An event takes two: its addition, then its term.
_INEXACT, _OVERFLOW, _INVALID, _STALL, _RUN, _STALL_LOST, _RUN_LOST, _ROUNDED = range(0, 16, 2)


class Event(NamedTuple):
    addition: int  # counted from 1
    term: int  # how many terms had been taken by then


class Trace(NamedTuple):
    # "inexact", "overflow" and "invalid" (the first of each), and the longest "stall".
    events: dict[str, Event]
    inexact: int  # how many additions were rounded
    lost: int  # how many additions the stall swallowed whole
    stall_lasts: bool  # to the very end
    terms: list[int]  # the points of the plot: after this many terms,
    running: list[Value]  # the partial sums held come to this,
    true: list[Value]  # and should come to this


class Addition(NamedTuple):
    number: int
    left: Stored
    right: Stored
    rounded: Rounded


def traced(terms: Terms, start: Value, first: float, method: Method) -> Trace:
    read: Callable[[], Iterable[Floats]] = partial(in_their_order, terms, method)
    if method.order == "sorted":  # sort once, not for each pass
        read = partial(iter, read())
    tally = _tallied(read(), Adder(first, terms.size, method), method.accumulator).tolist()
    lost = tally[_STALL_LOST]
    stall_lasts = tally[_STALL] == tally[_RUN] and tally[_RUN_LOST] > 0
    is_stall = lost > 1 and (stall_lasts or lost >= min(_LONG_STALL, terms.size / 4))
    if not is_stall:
        tally[_STALL], lost, stall_lasts = 0, 0, False
    places = {"inexact": _INEXACT, "overflow": _OVERFLOW, "invalid": _INVALID, "stall": _STALL}
    events = {kind: Event(*tally[at : at + 2]) for kind, at in places.items() if tally[at]}

    marks = _thinned(terms.size, events.values())
    adder, running = Adder(first, terms.size, method), []
    for piece, at_mark in cut_at(read(), marks):
        adder.feed(piece)
        if at_mark:
            running.append(exact_sum(adder.held))
    # Sorting goes by the stored terms, so only they have a k-th.
    sums = float_sums(read(), marks) if method.order == "sorted" else true_sums(terms, marks)
    true = [exact_sum([start, part]) for part in sums]
    return Trace(events, tally[_ROUNDED], lost, stall_lasts, marks, running, true)


def addition(terms: Terms, first: float, method: Method, number: int) -> Addition:
    if (number := checked_count(number, "addition")) > terms.size:
        raise InputError(f"This sum has {terms.size:,} additions, so there is no {number:,}.")
    adder = Adder(first, terms.size, method)
    log = next(
        log for log in map(adder.feed, in_their_order(terms, method)) if adder.additions >= number
    )
    left, right = (_operand(x, method) for x in log[number - adder.additions - 1, :2].tolist())
    exact = add(left.value, right.value, method.mode)
    draw = random_draw(method.stream(ADDITIONS), number - 1)
    rounded = round_value(exact, method.accumulator, method.mode, draw=draw)
    return Addition(number, left, right, rounded)


def _operand(number: float, method: Method) -> Stored:
    """In the accumulator's format if that holds it. Only a fused product needs fp64."""
    formats = [
        f for f in (method.accumulator, method.storage, FP64) if f.has_nan or number == number
    ]
    tries = (round_value(from_float(number), format, Mode.NEAREST_EVEN) for format in formats)
    return next(stored for stored in tries if stored.is_exact)


def _thinned(size: int, events: Iterable[Event]) -> list[int]:
    """Even steps, more near the start where a series moves most, and both sides of each event."""
    stride = size // PLOTTED_POINTS | 1  # odd, or alternating terms would show only one side
    early = np.geomspace(1, max(size, 1), PLOTTED_POINTS // 4).astype(int).tolist()
    around = [event.term + side for event in events for side in (-1, 0, 1)]
    return sorted({min(mark, size) for mark in (*range(0, size, stride), *early, *around, size)})


def _tallied(pieces: Iterable[Floats], adder: Adder, format: Format) -> Integers:
    tally = np.zeros(16, np.int64)
    largest, top_gap = float(format.largest), float(format.gap_at(format.max_exponent))
    for piece in pieces:
        additions, terms = adder.additions, adder.terms
        _tally(adder.feed(piece), additions, terms, largest, top_gap, tally)
    return tally


@kernel
def _tally(
    log: Floats, additions: int, terms: int, largest: float, top_gap: float, tally: Integers
) -> None:
    for row in range(len(log)):
        left, right, result = log[row, 0], log[row, 1], log[row, 2]
        event = (additions + row + 1, terms + int(log[row, 3]) + 1)
        if not (math.isfinite(left) and math.isfinite(right)):
            # An infinite total is no stall, and it is an event only if the adder did not make it.
            is_new = not tally[_OVERFLOW] and not tally[_INVALID]
            if is_new:
                tally[_INVALID], tally[_INVALID + 1] = event
            tally[_RUN_LOST] = 0
            continue
        total, lost = two_sum(left, right)
        if total != result or lost != 0:
            tally[_ROUNDED] += 1
            if not tally[_INEXACT]:
                tally[_INEXACT], tally[_INEXACT + 1] = event
        # Saturation and the directed modes overflow without leaving the finite values.
        overflowed = not math.isfinite(result) or abs(total) - largest >= top_gap
        if overflowed and not tally[_OVERFLOW]:
            tally[_OVERFLOW], tally[_OVERFLOW + 1] = event
        if not log[row, 4]:
            continue
        if result != left:
            tally[_RUN_LOST] = 0
        elif right != 0:
            if not tally[_RUN_LOST]:
                tally[_RUN], tally[_RUN + 1] = event
            tally[_RUN_LOST] += 1
            if tally[_RUN_LOST] >= tally[_STALL_LOST]:
                tally[_STALL], tally[_STALL + 1] = tally[_RUN], tally[_RUN + 1]
                tally[_STALL_LOST] = tally[_RUN_LOST]
