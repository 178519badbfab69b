"""A tensor core's sum, bit for bit. For each block of products, in order along K:

1. Products are exact and not normalised: one's exponent is the sum of its factors' exponents.
2. The products and the running sum are aligned to the largest exponent among them, and each is
   cut toward zero a fixed number of bits below it.
3. What is left is added exactly, then cut toward zero for fp32 or rounded to nearest for fp16.

     1.1010000000|            the largest term sets where the cut falls
          1.01100|10111       these bits fall off, and nothing is rounded up for them
                 |   1.011    this term is lost whole

float64 holds every product and every block's sum exactly, infinities and NaN included.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from floatviz.exact.formats import FP16, FP32, Format
from floatviz.simulate.arrays import Floats
from floatviz.simulate.gpus import Core, Gpu
from floatviz.simulate.grid import Grid, packed_grid
from floatviz.simulate.jit import bits_of, float_of, helper, kernel
from floatviz.simulate.rounding import round_array
from floatviz.simulate.shortcuts import nearest

_EXPONENT_FIELD = 0x7FF << 52
_FP16_GRID = Grid(*packed_grid(FP16).tolist())


class _Rule(NamedTuple):
    """A GPU, a storage format and an accumulator, as the kernel sees them."""

    block: int
    last_kept: float  # the worth of the last kept bit, where the leading one is worth 1
    smallest_normal_input: float
    smallest_normal_sum: float
    lowest_power: float
    epsilon: float  # of the format to which an fp32 sum is cut
    largest: float
    to_nearest: bool  # as an fp16 sum is rounded


class Block(NamedTuple):
    """One step of one dot product. The first term is the running sum; products follow."""

    places: tuple[int, ...]  # of the products, along K
    terms: Floats
    power: float  # of two, to which the terms are aligned
    last_kept: float  # the worth of the last bit that each term keeps
    result: float

    @property
    def kept(self) -> Floats:
        return np.trunc(self.terms / self.last_kept) * self.last_kept


def sums_on(
    gpu: Gpu, x: Floats, w: Floats, start: Floats, storage: Format, accumulator: Format
) -> Floats:
    """`x @ w.T`, each column's running sum begun at `start`. The inputs are already rounded."""
    core, rule = gpu.core(storage, accumulator), _rule(gpu, storage, accumulator)
    x, w, sums = np.ascontiguousarray(x), np.ascontiguousarray(w), np.tile(start, (len(x), 1))
    if not core.widens:
        _add_blocks(x, w, sums, 0, x.shape[1], rule)
        return sums
    x, w = _in_order(x, core), _in_order(w, core)
    for first in range(0, x.shape[1], 2 * core.block):
        apart = np.zeros_like(sums)
        _add_blocks(x, w, apart, first, first + 2 * core.block, rule)
        with np.errstate(invalid="ignore"):
            # float64 has over twice the accumulator's bits, so rounding twice does no harm.
            sums = round_array(sums + apart, accumulator)
    return sums


def block_at(gpu: Gpu, x: Floats, w: Floats, storage: Format, index: int) -> Block:
    """One of the steps that `sums_on` takes for a row of x and of w, in fp32 and with no bias."""
    core, rule = gpu.core(storage), _rule(gpu, storage, FP32)
    first, end = index * core.block, (index + 1) * core.block
    places = [place for place in core.order(len(x))[first:end].tolist() if place < len(x)]
    row, column = (_in_order(np.array([side], np.float64), core) for side in (x, w))
    running = np.zeros((1, 1))
    begin = first - first % (2 * core.block) if core.widens else 0
    _add_blocks(row, column, running, begin, first, rule)
    with np.errstate(invalid="ignore"):
        terms = np.append(running, (row[0, first:end] * column[0, first:end])[: len(places)])
    power = float(_add_blocks(row, column, running, first, end, rule)[0])
    return Block(tuple(places), terms, power, power * rule.last_kept, running.item())


def _in_order(rows: Floats, core: Core) -> Floats:
    order = core.order(rows.shape[1])
    return np.pad(rows, [(0, 0), (0, order.size - rows.shape[1])]).take(order, axis=1)


@cache
def _rule(gpu: Gpu, storage: Format, accumulator: Format) -> _Rule:
    core = gpu.core(storage, accumulator)
    return _Rule(
        block=core.block,
        last_kept=2.0**-core.kept_bits,
        smallest_normal_input=float((FP16 if core.widens else storage).smallest_normal),
        smallest_normal_sum=float(accumulator.smallest_normal),
        lowest_power=2.0 ** gpu.lowest_exponent(accumulator),
        epsilon=2.0 ** -min(core.kept_bits, accumulator.fraction_bits),
        largest=float(accumulator.largest),
        to_nearest=accumulator == FP16,
    )


@helper
def _leading_power(number: float, smallest_normal: float) -> float:
    """Two to a number's exponent. Zeros do not count, and nor need infinities and NaN."""
    power = float_of(bits_of(number) & _EXPONENT_FIELD)
    return max(power, smallest_normal) if (power > 0) & (power < math.inf) else 0.0


@helper
def _inverse(power: float) -> float:
    """1 / a power of two, by negating its exponent: a division would take ten times as long."""
    return float(float_of(((2 * 1023) << 52) - bits_of(power)))


@helper
def _exponent(power: float) -> Any:
    """As 16 bits, of which a vector holds four times as many. 0 gives -1023."""
    return np.int16((bits_of(power) >> 52) - 1023)


@helper
def _cut_short(total: float, rule: _Rule) -> float:
    """Unlike IEEE's toward-zero, this overflows to inf."""
    gap = max(_leading_power(total, 0), rule.smallest_normal_sum) * rule.epsilon
    kept = np.trunc(total * _inverse(gap)) * gap
    return kept * math.inf if abs(kept) > rule.largest else kept


@kernel
def _add_blocks(x: Floats, w: Floats, sums: Floats, begin: int, end: int, rule: _Rule) -> Floats:
    """Add products `begin` to `end` to `sums`, and return the last alignment of the last row."""
    # Inner loops run across outputs, which are independent, so they vectorise. They take four
    # products a turn, which halves the time; zeros fill up a short block, and change nothing.
    outputs = len(w)
    size = (rule.block + 3) // 4 * 4
    row, row_exponents = np.empty(size), np.empty(size, np.int16)
    # The spare columns keep rows from landing on the same lines of the cache.
    columns = np.empty((size, outputs + 8))
    column_exponents = np.empty((size, outputs + 32), np.int16)
    exponents = np.empty(outputs, np.int16)
    powers, scales, totals = np.empty(outputs), np.empty(outputs), np.empty(outputs)
    for first in range(begin, end, rule.block):
        stop = min(first + rule.block, end)
        for n in range(outputs):
            for k in range(size):
                columns[k, n] = w[n, first + k] if first + k < stop else 0
        for k in range(size):
            for n in range(outputs):
                power = _leading_power(columns[k, n], rule.smallest_normal_input)
                column_exponents[k, n] = _exponent(power)
        for m in range(len(x)):
            for k in range(size):
                row[k] = x[m, first + k] if first + k < stop else 0
                row_exponents[k] = _exponent(_leading_power(row[k], rule.smallest_normal_input))

            exponents[:] = _exponent(rule.lowest_power)
            for k in range(0, size, 4):
                for n in range(outputs):
                    largest = exponents[n]
                    for j in range(4):
                        product = np.int16(row_exponents[k + j] + column_exponents[k + j, n])
                        largest = max(largest, product)
                    exponents[n] = largest

            # Scaled so that the last kept bit is worth 1, cutting is `trunc`.
            for n in range(outputs):
                power = _leading_power(sums[m, n], rule.smallest_normal_sum)
                powers[n] = max(power, float_of((np.int64(exponents[n]) + 1023) << 52))
                scales[n] = _inverse(powers[n] * rule.last_kept)
                totals[n] = np.trunc(sums[m, n] * scales[n])
            for k in range(0, size, 4):
                for n in range(outputs):
                    total = totals[n]
                    for j in range(4):
                        total += np.trunc(row[k + j] * columns[k + j, n] * scales[n])
                    totals[n] = total

            for n in range(outputs):
                total = totals[n] * powers[n] * rule.last_kept
                stored = nearest(total, _FP16_GRID) if rule.to_nearest else _cut_short(total, rule)
                sums[m, n] = stored + 0.0  # which turns -0 into 0
    return powers
