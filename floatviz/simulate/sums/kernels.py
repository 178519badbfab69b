"""The loops that add. Addition number `i`, from 0, takes draw `i` of the seed in all of them."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from floatviz.exact.modes import DRAW_BITS, ModeCode
from floatviz.simulate.arithmetic import add, multiply
from floatviz.simulate.arrays import Floats
from floatviz.simulate.grid import (
    Grid,
    PackedGrid,
    nearest,
    random_draw,
    round_float,
    rounds_away,
    unpacked,
)
from floatviz.simulate.jit import bits_of, float_of, helper, kernel, like

Integers = NDArray[np.signedinteger[Any]]
_WHOLE = 1 << DRAW_BITS


class Rule(NamedTuple):
    grid: Grid
    mode: ModeCode
    seed: int
    suits_nearest: bool


@helper
def _draw(rule: Rule, index: int) -> int:
    return random_draw(rule.seed, index) if rule.mode == ModeCode.STOCHASTIC else 0


@helper
def _is_sum(total: float, a: float, b: float) -> bool:
    """Whether float64's `total` is a + b exactly."""
    return (total - a == b) & (total - b == a)


@helper
def _plus(a: float, b: float, rule: Rule, index: int) -> float:
    """`add`, by a shorter chain of operations if float64 holds the sum, as it mostly does."""
    total = a + b
    if rule.suits_nearest and (_is_sum(total, a, b) or not math.isfinite(total)):
        return float(nearest(total, rule.grid))
    return add(a, b, rule.grid, rule.mode, _draw(rule, index))


@kernel
def add_in_order(
    terms: Floats,
    total: float,
    done: int,
    packed: PackedGrid,
    mode: ModeCode,
    seed: int,
    suits: bool,
) -> float:
    """The total after these terms.

    Each addition must wait for the last, so speed is the length of that chain. But the gap
    stays the same until the total passes a power of two, and while it does an addition is
    far simpler. Whether it has passed one is checked beside the chain, not on it.
    """
    rule = Rule(unpacked(packed), mode, seed, suits)
    i = 0
    while i < terms.size and math.isfinite(total):
        total = _plus(total, terms[i], rule, done + i)
        if suits:
            total, taken = _nearest_by_lifting(total, terms[i + 1 :], rule.grid)
        else:
            total, taken = _any_by_counting(total, terms[i + 1 :], rule, done + i + 1)
        i += taken + 1
    for term in terms[i:]:
        total += term
    return total


@kernel
def store_and_add(
    values: Floats,
    total: float,
    storage: PackedGrid,
    packed: PackedGrid,
    mode: ModeCode,
    suits: bool,
) -> float:
    """A short sum in one call, since each call from Python costs as much as hundreds of terms."""
    grid, terms = unpacked(storage), np.empty(values.size)
    for i in range(values.size):
        terms[i] = round_float(np.float64(values[i]), grid, mode, 0)
    zero = like(values.size, 0)  # for a literal, numba would compile `add_in_order` again
    return add_in_order(terms, total, zero, packed, mode, zero, suits)


@helper
def _stretch(total: float, grid: Grid) -> tuple[float, float, float]:
    """The gap at `total`, and the sizes between which that is the gap."""
    exponent = min(max(bits_of(abs(total)) >> 52, grid.min_exponent), grid.largest >> 52)
    power = float_of(exponent << 52)
    gap = power * float_of(1023 - 52 + grid.spare_bits << 52)
    return (
        gap,
        power if exponent > grid.min_exponent else gap,
        min(2 * power, float_of(grid.largest)),
    )


@helper
def _nearest_by_lifting(total: float, terms: Floats, grid: Grid) -> tuple[float, int]:
    """Lifted until float64's own last bit is worth one gap, the total rounds as it is added to."""
    low = high = lift = lifted = 0.0
    for i in range(terms.size):
        plain = total + terms[i]
        if low <= abs(plain) < high:
            lifted += terms[i]
        else:
            gap, low, high = _stretch(plain, grid)
            if not (low <= abs(plain) < high and _is_sum(plain, total, terms[i])):
                return total, i
            lift = 1.5 * 2.0**52 * gap
            lifted = plain + lift
        total = lifted - lift
    return total, terms.size


@helper
def _any_by_counting(total: float, terms: Floats, rule: Rule, done: int) -> tuple[float, int]:
    """The total is a whole number of gaps, and a term can be cut into gaps before it is known."""
    gap, low, high = _stretch(total, rule.grid)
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
        gaps += rounds_away(rule.mode, scaled, _WHOLE >> 1, gaps & 1 == 1, total < 0, draw)
    return gaps * gap, terms.size


@kernel
def add_by_schedule(
    terms: Floats,
    merges: Integers,
    stack: Floats,
    depth: int,
    done: int,
    log: Floats,
    packed: PackedGrid,
    mode: ModeCode,
    seed: int,
    suits: bool,
) -> tuple[int, int]:
    """Push each term, then add the top two of the stack as many times as `merges` says.

    A row of `log` gets an addition's operands, its result, its term's place, and whether
    it added to the total itself, at the bottom of the stack. Returns the new depth and
    the number of rows.
    """
    rule = Rule(unpacked(packed), mode, seed, suits)
    row = 0
    for i in range(terms.size):
        top = terms[i]
        for _ in range(merges[i]):
            depth -= 1
            result = _plus(stack[depth], top, rule, done + row)
            log[row, 0], log[row, 1], log[row, 2] = stack[depth], top, result
            log[row, 3], log[row, 4] = i, depth == 0
            top, row = result, row + 1
        stack[depth] = top
        depth += 1
    return depth, row


@kernel
def add_compensated(
    terms: Floats,
    stack: Floats,
    done: int,
    log: Floats,
    packed: PackedGrid,
    mode: ModeCode,
    seed: int,
    suits: bool,
) -> None:
    """Kahan's sum. `stack` holds the total, and what the last addition added too much."""
    rule = Rule(unpacked(packed), mode, seed, suits)
    total, excess = stack[0], stack[1]
    for i in range(terms.size):
        side = -3 * (done + i)  # the other three operations count their draws down from -1
        corrected = _plus(terms[i], -excess, rule, side - 1)
        result = _plus(total, corrected, rule, done + i)
        excess = _plus(_plus(result, -total, rule, side - 2), -corrected, rule, side - 3)
        log[i, 0], log[i, 1], log[i, 2], log[i, 3] = total, corrected, result, i
        log[i, 4] = False  # a total that stands still is no stall here: `excess` remembers
        total = result
    stack[0], stack[1] = total, excess


@kernel
def wide_products(a: Floats, b: Floats, packed: PackedGrid, mode: ModeCode, seed: int) -> Floats:
    grid, products = unpacked(packed), np.empty(a.size)
    for i in range(a.size):
        products[i] = multiply(a[i], b[i], grid, mode, random_draw(seed, i))
    return products
