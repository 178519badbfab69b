"""What a tensor holds, and what a cast or a quantization does to it. Every value is counted."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP32, FP64, Format
from floatviz.exact.rounding import round_number
from floatviz.simulate.arrays import Floats
from floatviz.simulate.jit import bits_of, float_of, kernel
from floatviz.simulate.rounding import round_array

_CHUNK = 1 << 16  # values cast at a time: they stay in cache, and memory does not grow
_LANES = 256  # a sum kept in lanes vectorises
_INFINITY_BITS = 0x7FF << 52


@dataclass(frozen=True)
class Profile:
    size: int
    zeros: int
    nans: int
    infinities: int
    smallest: float  # of the finite magnitudes above zero; both are 0 if there are none
    largest: float
    binades: dict[int, int] = field(hash=False)  # by e, the magnitudes from 2^e to 2^(e + 1)

    @property
    def not_finite(self) -> int:
        return self.nans + self.infinities


class Damage(NamedTuple):
    """Counts among the finite values that are not zero, and the error of the finite results."""

    overflowed: int
    subnormal: int
    vanished: int
    relative_error: float | None  # ‖result − x‖ / ‖x‖; None if no such value has a finite result


def profile(x: Floats) -> Profile:
    counts = np.zeros((4, 2048), np.int64)
    smallest, largest, zeros = _survey(x.ravel(), counts)
    by_field = counts.sum(axis=0)
    by_field[0] -= zeros
    binades = {int(at) - FP64.bias: int(by_field[at]) for at in np.flatnonzero(by_field[:-1])}
    not_finite = int(by_field[-1])
    nans = int(np.count_nonzero(np.isnan(x))) if not_finite else 0
    return Profile(x.size, zeros, nans, not_finite - nans, min(smallest, largest), largest, binades)


def cast(x: Floats, format: Format, exponent: int = 0) -> Floats:
    """`x × 2^exponent`, rounded once to the format."""
    with np.errstate(all="ignore"):
        return round_array(np.multiply(x, 2.0**exponent, dtype=np.float64), format)


def cast_damage(x: Floats, held: Profile, format: Format, exponent: int = 0) -> Damage:
    """Of `cast`, with the error taken once the scale has been divided out again."""
    if not format.has_zero:
        raise InputError(f"{format} has no sign and no zero: it holds scales, not tensors.")
    scale = 2.0**exponent
    first = first_to_overflow(format)
    limits = (
        float(first) / scale if first < FP64.largest else math.inf,
        float(format.smallest_normal),
        1 / scale,
        # An overflow is left out of the error, unless it saturates.
        _unit(min(held.largest, float(format.largest) / scale if format.has_nan else math.inf)),
    )
    # Scaling in the tensor's own type is quicker, and exact while it stays in the normal range.
    in_place = FP32.smallest_normal <= held.smallest * scale <= held.largest * scale <= FP32.largest
    flat, totals = x.ravel(), np.zeros((5, _LANES))
    with np.errstate(invalid="ignore"):
        for start in range(0, flat.size, _CHUNK):
            part = flat[start : start + _CHUNK]
            result = round_array(part * scale, format) if in_place else cast(part, format, exponent)
            _compare(part, result, limits, totals)
    return _summed(totals)


def damage(x: Floats, result: Floats, largest: float) -> Damage:
    """Of any result, given the largest finite magnitude in `x`. NaN results count as overflowed."""
    totals = np.zeros((5, _LANES))
    _compare(x.ravel(), result.ravel(), (math.inf, 0.0, 1.0, _unit(largest)), totals)
    return _summed(totals)


def first_to_overflow(format: Format) -> Fraction:
    """The tie past the largest value, or the float64 after it if the tie rounds back."""
    tie = format.largest + format.gap_at(format.max_exponent) / 2
    if "overflow" in round_number(tie, format).flags:
        return tie
    return Fraction(math.nextafter(tie, math.inf))


def _unit(largest: float) -> float:
    """A power of two that brings values near 1, so that their squares fit in a float64."""
    return 2.0 ** -max(math.frexp(largest)[1], FP64.min_exponent)


def _summed(totals: NDArray[np.float64]) -> Damage:
    overflowed, subnormal, vanished, noise, signal = totals.sum(axis=1).tolist()
    error = math.sqrt(noise / signal) if signal else None
    return Damage(int(overflowed), int(subnormal), int(vanished), error)


@kernel
def _survey(x: Floats, counts: NDArray[np.int64]) -> tuple[Any, Any, int]:
    smallest, largest, zeros = _INFINITY_BITS, 0, 0
    for i in range(x.size):
        size = bits_of(abs(np.float64(x[i])))
        smallest = min(smallest, size if size else _INFINITY_BITS)
        largest = max(largest, size if size < _INFINITY_BITS else 0)
        zeros += 0 if size else 1
    for i in range(x.size):  # four tallies, so that a run of like values need not queue for one
        counts[i & 3, bits_of(abs(np.float64(x[i]))) >> 52] += 1
    return float_of(smallest), float_of(largest), zeros


@kernel
def _compare(
    x: Floats, results: Floats, limits: tuple[float, float, float, float], totals: Floats
) -> None:
    too_large, smallest_normal, unscale, unit = limits
    for start in range(0, x.size, _LANES):
        before, after = x[start : start + _LANES], results[start : start + _LANES]
        overflowed = subnormal = vanished = np.int64(0)
        # Conditions are added up, not branched on, so that this loop vectorises.
        for lane in range(before.size):
            size, result = abs(np.float64(before[lane])), abs(np.float64(after[lane]))
            counts, is_finite = (size > 0) & (size < np.inf), result < np.inf
            overflowed += counts & ((size >= too_large) | (not is_finite))
            subnormal += counts & (result > 0) & (result < smallest_normal)
            vanished += counts & (result == 0)
            # Neither a cast nor a quantization changes a sign, so sizes are enough.
            error = abs(result * unscale - size) if counts & is_finite else 0.0
            kept = size if counts & is_finite else 0.0
            totals[3, lane] += (error * unit) * (error * unit)
            totals[4, lane] += (kept * unit) * (kept * unit)
        totals[0, 0] += overflowed
        totals[1, 0] += subnormal
        totals[2, 0] += vanished
