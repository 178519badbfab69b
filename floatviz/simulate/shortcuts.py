"""Every way of rounding that does not ask `modes.rounds_away`, each beside its precondition.

They are all nearest-even, left to the processor's own adder, and each is here because it is
several times as fast as the general path in grid.py. Where a precondition holds, the two give
the same bits.
"""

from typing import Any

import numpy as np

from floatviz.exact.formats import FP32, FP64, Format
from floatviz.exact.modes import Mode
from floatviz.simulate.arrays import Floats
from floatviz.simulate.grid import Grid, PackedGrid, gap_around, unpacked, with_nan_from
from floatviz.simulate.jit import (
    bits_of,
    float_of,
    helper,
    kernel,
    layout_of,
    like,
    shifted_right,
)
from floatviz.simulate.operations import is_exact_sum, sum_to_odd

# 1. By the adder. Quantization and the tensor cores use it too: their few formats all suit it.


def adder_suits(format: Format, mode: Mode, carrier: Format = FP64) -> bool:
    """The carrier needs bits to push off the end, and room above the format for the pusher."""
    spare_bits = carrier.fraction_bits - format.fraction_bits
    has_room = spare_bits >= 2 and format.max_exponent + spare_bits < carrier.max_exponent
    return mode is Mode.NEAREST_EVEN and format.has_negative_zero and has_room


@helper
def nearest(number: Any, grid: Grid) -> Any:
    """Adding a power of two whose last bit is worth one of the format's gaps pushes the spare
    bits off the end, where the adder rounds them. Taking it away again is exact.
    """
    bits, size, largest = bits_of(number), abs(number), float_of(grid.largest)
    _, fraction_bits = layout_of(bits)
    smallest_normal = float_of(like(bits, grid.min_exponent << fraction_bits))
    # Written out, each choice is one instruction. min and max would also look for NaN.
    clamped = size if size > smallest_normal else smallest_normal
    clamped = clamped if clamped < largest else largest
    power = like(bits, bits_of(clamped) & (-1 << fraction_bits))
    pusher = float_of(like(bits, power + (grid.spare_bits << fraction_bits)))
    rounded = (size + pusher) - pusher
    if rounded > largest:
        rounded = float_of(grid.past_largest)
    return np.copysign(rounded, number)


@kernel
def round_by_adder(x: Floats, out: Floats, packed: PackedGrid) -> None:
    grid = unpacked(packed)
    for i in range(x.size):
        out[i] = float_of(with_nan_from(bits_of(x[i]), bits_of(nearest(x[i], grid)), grid))


@helper
def add_by_lifting(total: float, terms: Floats, grid: Grid) -> tuple[float, int]:
    """Add terms for as long as the adder can round them, and return how many that was.

    Each addition must wait for the last, so speed is the length of that chain. Here the pusher
    stays on the total until the gap changes, which leaves one operation on the chain.
    """
    low = high = pusher = lifted = 0.0
    for i in range(terms.size):
        plain = total + terms[i]
        if low <= abs(plain) < high:
            lifted += terms[i]
        else:
            gap, low, high = gap_around(plain, grid)
            if not (low <= abs(plain) < high and is_exact_sum(plain, total, terms[i])):
                return total, i
            pusher = 1.5 * 2.0**52 * gap  # mid-way between powers, so either sign keeps the gap
            lifted = plain + pusher
        total = lifted - pusher
    return total, terms.size


# 2. By the adder, in a layer whose products float64 holds exactly.


def layer_carrier(storage: Format, accumulator: Format, mode: Mode, fused: bool) -> Format | None:
    """The narrowest carrier in which `layer_by_adder` is right. float32 is twice as fast.

    A sum is rounded by the carrier and then to the accumulator. Rounding twice does no harm if
    the first keeps 2p + 2 bits (Figueroa), or rounds to odd, as a fused sum does in float64.
    """
    if fused:
        return FP64 if adder_suits(accumulator, mode) else None
    for carrier in (FP32, FP64):
        holds_products = (
            2 * storage.precision <= carrier.precision
            and storage.largest**2 <= carrier.largest
            and storage.smallest**2 >= carrier.smallest_normal
        )
        holds_sums = (
            2 * accumulator.precision + 2 <= carrier.precision
            and accumulator.min_exponent >= carrier.min_exponent
        )
        if holds_products and holds_sums and adder_suits(accumulator, mode, carrier):
            return carrier
    return None


@kernel
def layer_by_adder(x: Floats, columns: Floats, sums: Floats, packed: PackedGrid) -> None:
    grid = unpacked(packed)
    for m, k in np.ndindex(x.shape):
        factor, row, column = x[m, k], sums[m], columns[k]
        for n in range(row.size):
            row[n] = nearest(row[n] + nearest(factor * column[n], grid), grid)


def stays_in_range(x: Floats, w: Floats, accumulator: Format) -> bool:
    """Whether `layer_in_range` may stand in for `layer_by_adder`. False for inf and NaN.

    Rounding to nearest at most doubles a product, and an addition's error is at most that product.
    """
    reach = float(np.abs(x).sum(axis=1).max(initial=0)) * float(np.abs(w).max(initial=0))
    return 4 * reach < float(accumulator.largest)


@kernel
def layer_in_range(x: Floats, columns: Floats, sums: Floats, packed: PackedGrid) -> None:
    """In half the operations, since nothing overflows and no total is ever -0."""
    grid = unpacked(packed)
    _, fraction_bits = layout_of(grid.largest)
    smallest_normal = float_of(like(grid.largest, grid.min_exponent << fraction_bits))
    for m, k in np.ndindex(x.shape):
        factor, row, column = x[m, k], sums[m], columns[k]
        for n in range(row.size):
            product = factor * column[n]
            size = abs(product) if abs(product) > smallest_normal else smallest_normal
            total = row[n] + _pushed(product, size, grid)
            row[n] = _pushed(total, total, grid)  # a subnormal total is exact, whatever the gap


@helper
def _pushed(number: Any, size: Any, grid: Grid) -> Any:
    """Rounded to the gap at `size`, by a pusher of 1.5 × a power of two, for either sign."""
    bits = bits_of(size)
    width, fraction_bits = layout_of(bits)
    power = like(bits, bits & ((1 << (width - 1)) - (1 << fraction_bits)))
    pusher = float_of(
        like(bits, power + (grid.spare_bits << fraction_bits) + (1 << (fraction_bits - 1)))
    )
    return (number + pusher) - pusher


@kernel
def fused_layer_by_adder(x: Floats, columns: Floats, sums: Floats, packed: PackedGrid) -> None:
    grid = unpacked(packed)
    for m, k in np.ndindex(x.shape):
        factor, row, column = x[m, k], sums[m], columns[k]
        for n in range(row.size):
            row[n] = nearest(sum_to_odd(row[n], factor * column[n]), grid)


# 3. By a carry, for the formats that leave the adder no room.


def carry_suits(format: Format, mode: Mode, saturate: bool, carrier: Format) -> bool:
    """The format must be the top part of the carrier, as bf16 is of fp32."""
    is_top_part = (
        (format.min_exponent, format.max_exponent) == (carrier.min_exponent, carrier.max_exponent)
        and format.signed
        and format.has_infinity
        and format.precision < carrier.precision
    )
    return mode is Mode.NEAREST_EVEN and not saturate and is_top_part


@kernel
def round_by_carry(x: Floats, out: Floats, packed: PackedGrid) -> None:
    """Just under half a gap, or a whole half if the last kept bit is odd, carries into the kept
    bits exactly when they should step, and on into the exponent and infinity.
    """
    grid = unpacked(packed)
    gap = 1 << grid.spare_bits
    almost_half, kept = like(packed[0], gap // 2 - 1), like(packed[0], -gap)
    for i in range(x.size):
        bits = bits_of(x[i])
        odd = like(bits, shifted_right(bits, grid.spare_bits) & 1)
        rounded = like(bits, like(bits, like(bits, bits + almost_half) + odd) & kept)
        out[i] = float_of(with_nan_from(bits, rounded, grid))


# 4. By float64 itself.


def float64_suits(accumulator: Format, mode: Mode, saturate: bool, fused: bool) -> bool:
    return accumulator == FP64 and mode is Mode.NEAREST_EVEN and not saturate and not fused


@kernel
def layer_in_float64(x: Floats, columns: Floats, sums: Floats) -> None:
    for m, k in np.ndindex(x.shape):
        factor, row, column = x[m, k], sums[m], columns[k]
        for n in range(row.size):
            row[n] += factor * column[n]
