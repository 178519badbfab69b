"""Correctly rounded +, × and fused multiply-add inside a kernel, for any format and mode.

Operands are float64. Rounding float64's own result again would be wrong: toward zero,
1 - 2^-60 is just below 1, but float64 has already made it 1. So each operation also finds
what float64 lost, and hands that to `round_bits` as the tail. `&` and `|` stand in for `and`
and `or`, whose branches would stop loops from vectorising.
"""

import math

from floatviz.exact.modes import DRAW_BITS, ModeCode
from floatviz.simulate.grid import Grid, round_bits, round_float
from floatviz.simulate.jit import bits_of, float_of, helper, machine_fma

_WHOLE = 1 << DRAW_BITS  # a tail of one whole float64 gap
_SIGN = -(1 << 63)
_LARGEST = 0x7FEFFFFFFFFFFFFF
_TOP_GAP = 2.0**971  # above float64's largest value
_HIDDEN_BIT = 1 << 52
_FAR = 300  # an addend this many bits below the other only makes the sum inexact


@helper
def is_exact_sum(total: float, a: float, b: float) -> bool:
    """Whether float64's `total` is a + b exactly."""
    return (total - a == b) & (total - b == a)


@helper
def two_sum(a: float, b: float) -> tuple[float, float]:
    """The float64 sum and exactly what it lost (Dekker's, with the larger operand first)."""
    large, small = (a, b) if abs(a) >= abs(b) else (b, a)
    total = large + small
    return total, small - (total - large)


@helper
def sum_to_odd(a: float, b: float) -> float:
    """a + b, with the last bit set if it is inexact: two bits narrower, it rounds as a + b does."""
    total, lost = two_sum(a, b)
    bits = bits_of(total) - 1 if _overshot(total, lost) else bits_of(total)
    return float(float_of(bits | 1 if abs(lost) > 0 else bits))


@helper
def add(a: float, b: float, grid: Grid, mode: int, draw: int) -> float:
    total, lost = two_sum(a, b)
    bits, tail = _truncated(total, lost)
    if math.isinf(total):
        overflowed = math.isfinite(a) & math.isfinite(b)
        bits = bits_of(total) - 1 if overflowed else bits_of(total)
        tail = _WHOLE - 1 if overflowed else 0
    if (total == 0) & (mode == ModeCode.DOWN):  # x - x is -0 in this mode alone
        bits = (bits_of(a) | bits_of(b)) & _SIGN
    return float(float_of(round_bits(bits, tail, grid, mode, draw)))


@helper
def multiply(a: float, b: float, grid: Grid, mode: int, draw: int) -> float:
    """For any operands. Where float64 holds the product, rounding `a * b` is much faster."""
    return multiply_add(a, b, math.copysign(0.0, a * b), grid, mode, draw)


@helper
def multiply_add(a: float, b: float, c: float, grid: Grid, mode: int, draw: int) -> float:
    """a × b + c, rounded once. Where float64 holds a × b, `add(a * b, c)` is much faster."""
    if a == 0 or b == 0 or not (math.isfinite(a) and math.isfinite(b)):
        return add(a * b, c, grid, mode, draw)
    if not math.isfinite(c):
        return float(round_float(c, grid, mode, draw))
    # Work near 1, where nothing overflows or underflows, and scale back at the end.
    a, a_exponent = math.frexp(a)
    b, b_exponent = math.frexp(b)
    c, c_exponent = math.frexp(c)
    scale = max(a_exponent + b_exponent, c_exponent) if c else a_exponent + b_exponent
    a = math.ldexp(a, max(a_exponent + b_exponent - scale, -_FAR))
    c = math.ldexp(c, max(c_exponent - scale, -_FAR))

    total = machine_fma(a, b, c)
    if total == 0:
        return add(c, -c, grid, mode, draw)
    # Boldo and Muller's ErrFma: what the fused operation lost is exactly a sum of two floats.
    product = a * b
    low, lowest = two_sum(c, machine_fma(a, b, -product))
    high, middle = two_sum(product, low)
    lost = sum_to_odd((high - total) + middle, lowest)  # so it cannot pass for an exact half
    bits, tail = _truncated(total, lost)
    bits, tail = _scaled(bits, tail, scale)
    return float(float_of(round_bits(bits, tail, grid, mode, draw)))


@helper
def _overshot(total: float, lost: float) -> bool:
    """Whether `total` is further from zero than `total + lost`."""
    return (abs(lost) > 0) & ((lost < 0) != (total < 0))


@helper
def _truncated(total: float, lost: float) -> tuple[int, int]:
    """`total + lost` as the float64 next to it on the side of zero, and the tail beyond that."""
    inexact = abs(lost) > 0  # false for NaN
    overshot = _overshot(total, lost)
    bits = bits_of(total) - 1 if overshot else bits_of(total)
    gap = abs(float_of(bits + 1) - float_of(bits))
    gap = gap if gap < math.inf else _TOP_GAP
    share = abs(lost) / gap * _WHOLE if inexact else 0.0
    sticky = inexact & ((share != int(share)) | (share == 0))  # some of it lies beyond the tail
    tail = int(share) | 1 if sticky else int(share)
    return bits, _WHOLE - tail if overshot else tail


@helper
def _scaled(bits: int, tail: int, scale: int) -> tuple[int, int]:
    """Bits and tail times 2^scale, through float64's overflow and its subnormals."""
    sign = bits & _SIGN
    exponent = ((bits ^ sign) >> 52) + scale
    significand = bits & (_HIDDEN_BIT - 1) | _HIDDEN_BIT
    if exponent > _LARGEST >> 52:
        return sign | _LARGEST, _WHOLE - 1
    for _ in range(min(1 - exponent, 53 + DRAW_BITS)):
        tail = (significand & 1) * (_WHOLE >> 1) | tail >> 1 | tail & 1
        significand >>= 1
    return sign | (((max(exponent, 1) - 1) << 52) + significand), tail
