"""The loops that add. Addition number `i`, from 0, takes draw `i` of the seed in all of them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from floatviz.exact.modes import DRAW_BITS, ModeCode
from floatviz.simulate.arithmetic import Rule
from floatviz.simulate.arrays import Floats, Integers
from floatviz.simulate.grid import Grid, gap_around, random_draw, rounds_away, unpacked
from floatviz.simulate.jit import helper, kernel
from floatviz.simulate.operations import add, is_exact_sum, multiply, multiply_add
from floatviz.simulate.shortcuts import add_by_lifting, nearest

_WHOLE = 1 << DRAW_BITS

# One addition in a log. `to_total` tells an addition to the total from one of partial sums.
LOGGED = np.dtype(
    [("left", float), ("right", float), ("result", float), ("term", int), ("to_total", bool)],
    align=True,
)
Log = NDArray[Any]


@helper
def _draw(rule: Rule, index: int) -> int:
    return random_draw(rule.seed, index) if rule.mode == ModeCode.STOCHASTIC else 0


@helper
def _plus(a: float, b: float, grid: Grid, rule: Rule, index: int) -> float:
    """`add`, by a shorter chain of operations if float64 holds the sum, as it mostly does."""
    total = a + b
    if rule.adder_suits and (is_exact_sum(total, a, b) or not math.isfinite(total)):
        return float(nearest(total, grid))
    return add(a, b, grid, rule.mode, _draw(rule, index))


@kernel
def add_in_order(terms: Floats, total: float, done: int, rule: Rule) -> float:
    """The total after these terms.

    The gap stays the same until the total passes a power of two, and while it does an addition
    is far simpler. So a full addition alternates with as many simple ones as are possible.
    """
    grid, i = unpacked(rule.packed), 0
    while i < terms.size and math.isfinite(total):
        total = _plus(total, terms[i], grid, rule, done + i)
        i += 1
        if rule.adder_suits:
            total, taken = add_by_lifting(total, terms[i:], grid)
        else:
            total, taken = _add_by_counting(total, terms[i:], grid, rule, done + i)
        i += taken
    for term in terms[i:]:
        total += term
    return total


@helper
def _add_by_counting(
    total: float, terms: Floats, grid: Grid, rule: Rule, done: int
) -> tuple[float, int]:
    """Add terms for as long as the gap stays the same, and return how many that was.

    The total is kept as a whole number of gaps. A term can be cut into gaps without waiting for
    the addition before it, which leaves only the mode's decision to be made in turn.
    """
    gap, low, high = gap_around(total, grid)
    if not low <= abs(total) <= high or math.isinf(1 / gap):
        return total, 0
    fewest, most, gaps = int(low / gap), int(high / gap), int(abs(total) / gap)
    gap = math.copysign(gap, total)
    per_gap = 1 / gap
    for i in range(terms.size):
        step = terms[i] * per_gap
        whole = np.floor(step)
        dropped = step - whole
        is_exact = (dropped + whole == step) & ((step != 0) | (terms[i] == 0))
        if not (is_exact and abs(whole) < _WHOLE and fewest <= gaps + int(whole) < most):
            return gaps * gap, i
        gaps += int(whole)
        scaled, draw = int(np.ceil(dropped * _WHOLE)), _draw(rule, done + i)
        away = rounds_away(rule.mode, scaled, _WHOLE >> 1, gaps & 1 == 1, total < 0, draw)
        gaps += 1 if away else 0
    return gaps * gap, terms.size


@helper
def _write(row: Any, left: float, right: float, result: float, term: int, to_total: bool) -> None:
    row.left, row.right, row.result, row.term, row.to_total = left, right, result, term, to_total


@kernel
def add_by_schedule(
    terms: Floats, merges: Integers, stack: Floats, depth: int, done: int, log: Log, rule: Rule
) -> tuple[int, int]:
    """Push each term, then add the top two of the stack as many times as `merges` says.

    The total is at the bottom of the stack. Returns the new depth and the number of rows logged.
    """
    grid, rows = unpacked(rule.packed), 0
    for i in range(terms.size):
        top = terms[i]
        for _ in range(merges[i]):
            depth -= 1
            result = _plus(stack[depth], top, grid, rule, done + rows)
            _write(log[rows], stack[depth], top, result, i, depth == 0)
            top, rows = result, rows + 1
        stack[depth] = top
        depth += 1
    return depth, rows


@kernel
def add_compensated(terms: Floats, stack: Floats, done: int, log: Log, rule: Rule) -> None:
    """Kahan's sum. `stack` holds the total, and what the last addition added too much."""
    grid, total, excess = unpacked(rule.packed), stack[0], stack[1]
    for i in range(terms.size):
        side = -3 * (done + i)  # the other three operations count their draws down from -1
        corrected = _plus(terms[i], -excess, grid, rule, side - 1)
        result = _plus(total, corrected, grid, rule, done + i)
        moved = _plus(result, -total, grid, rule, side - 2)
        excess = _plus(moved, -corrected, grid, rule, side - 3)
        # Not logged as to the total, since one that stands still is no stall: `excess` remembers.
        _write(log[i], total, corrected, result, i, False)
        total = result
    stack[0], stack[1] = total, excess


@kernel
def wide_products(a: Floats, b: Floats, rule: Rule) -> Floats:
    grid, products = unpacked(rule.packed), np.empty(a.size)
    for i in range(a.size):
        products[i] = multiply(a[i], b[i], grid, rule.mode, _draw(rule, i))
    return products


@kernel
def add_wide_products(a: Floats, b: Floats, total: float, done: int, rule: Rule) -> float:
    """The total after these products, each fused with its addition."""
    grid = unpacked(rule.packed)
    for i in range(a.size):
        total = multiply_add(a[i], b[i], total, grid, rule.mode, _draw(rule, done + i))
    return total
