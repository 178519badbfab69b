"""A sum's additions, sorted into groups by what went wrong in them.

An addition's own error is its result minus the exact sum of its two operands. In every order but
Kahan's, these errors add up to the error of the whole sum.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from floatviz.exact.formats import Format
from floatviz.simulate.arrays import Floats
from floatviz.simulate.jit import helper, kernel
from floatviz.simulate.operations import two_sum
from floatviz.simulate.sums.kernels import Log
from floatviz.simulate.sums.orders import Adder


class Group(NamedTuple):
    """Some of the additions. All but `size` and `error` describe the first of them."""

    size: int
    error: float  # their own errors, added up in float64
    addition: int  # counted from 1
    term: int  # how many terms had been taken by then
    left: float
    right: float
    result: float


class Tally(NamedTuple):
    inexact: Group
    raised: Group  # rounded up
    lowered: Group  # rounded down
    swallowed: Group  # the result is one operand, so the other is lost whole
    worst: Group  # the one with the largest finite error
    overflow: Group  # whether to an infinity, to NaN or to the largest value
    broken: Group  # finite operands gave an infinity or NaN
    invalid: Group  # an operand was already an infinity or NaN
    stall: Group  # the longest run that leaves the total where it is
    last_stall: Group  # such a run, if the sum ends in one
    drift: Group  # the costliest run in which one term moves the total by one wrong amount
    last_drift: Group


_GROUP = np.dtype(list(Group.__annotations__.items()))
_TALLY = np.dtype([(name, _GROUP) for name in Tally._fields])


def tallied(pieces: Iterable[Floats], adder: Adder, format: Format) -> Tally:
    tally: Any = np.zeros(1, _TALLY)
    largest, top_gap = float(format.largest), float(format.gap_at(format.max_exponent))
    for piece in pieces:
        additions, terms = adder.additions, adder.terms
        _tally(adder.feed(piece), additions, terms, largest, top_gap, tally)
    return Tally(*(Group(*group) for group in tally.item()))


@helper
def _join(group: Any, step: tuple[int, int, float, float, float], error: float) -> None:
    if group.size == 0:
        group.addition, group.term, group.left, group.right, group.result = step
        group.error = 0.0
    group.size += 1
    group.error += error


@kernel
def _tally(
    log: Log, additions: int, terms: int, largest: float, top_gap: float, tallies: NDArray[Any]
) -> None:
    tally = tallies[0]
    for row in range(len(log)):
        left, right, result = log[row].left, log[row].right, log[row].result
        step = (additions + row + 1, terms + log[row].term + 1, left, right, result)
        if not (math.isfinite(left) and math.isfinite(right)):
            _join(tally.invalid, step, 0.0)
            tally.last_stall.size = 0
            continue
        total, lost = two_sum(left, right)
        error = (result - total) - lost if math.isfinite(total) else (result - left) - right
        if error != 0:
            _join(tally.inexact, step, error)
            # Saturation and the directed modes overflow without leaving the finite values.
            if not math.isfinite(result) or abs(total) - largest >= top_gap:
                _join(tally.overflow, step, error)
            if math.isfinite(result):
                _note_rounding(tally, step, error)
            else:
                _join(tally.broken, step, error)
        if log[row].to_total and right != 0:
            _follow_runs(tally, step, error)


@helper
def _note_rounding(tally: Any, step: tuple[int, int, float, float, float], error: float) -> None:
    _, _, left, right, result = step
    _join(tally.raised if error > 0 else tally.lowered, step, error)
    if result in (left, right):
        _join(tally.swallowed, step, error)
    if abs(error) > abs(tally.worst.error):
        tally.worst.size = 0
        _join(tally.worst, step, error)


@helper
def _follow_runs(tally: Any, step: tuple[int, int, float, float, float], error: float) -> None:
    _, _, left, right, result = step
    stall, drift = tally.last_stall, tally.last_drift
    if result == left:
        _join(stall, step, error)
        if stall.size >= tally.stall.size:
            tally.stall = stall
    else:
        stall.size = 0
    if right != drift.right or result - left != drift.result - drift.left:
        drift.size = 0
    _join(drift, step, error)
    if result != left and drift.size > 1 and abs(drift.error) > abs(tally.drift.error):
        tally.drift = drift
