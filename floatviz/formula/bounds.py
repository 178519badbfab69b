"""Numbers that no Fraction can hold, such as exp(1), pinned between two bounds.

The bounds are mpmath's raw floats, whose functions take the precision as an argument: its
friendlier classes keep it in a global, which every visitor's thread would share.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from mpmath import libmp as mp

from floatviz.exact.parsing import OFF_SCALE_EXPONENT
from floatviz.exact.values import OffScale, Value, power_of_two, times_power_of_two

Bounds = tuple[Any, Any]  # low, high

PRECISIONS = (192, 1280, 4096)  # tried in turn; the last decides even tanh(5e-324)
GOOD_BITS = 128  # enough for fp64's 53, and the 62 more that a stochastic rounding looks at
_MAX_ARGUMENT_EXPONENT = 2_048  # exp and sin need as many more bits as their argument has

_ONE, _TWO = (mp.fone, mp.fone), (mp.ftwo, mp.ftwo)
_UNBOUNDED = (mp.finf, mp.fninf, mp.fnan)


class Undecided(ArithmeticError):
    """The bounds are too far apart, or too large, to go on from."""


def around(value: Value, bits: int) -> Bounds:
    if isinstance(value, float):
        return mp.from_float(value), mp.from_float(value)
    top, bottom = value.numerator, value.denominator
    shift = bits + bottom.bit_length() - top.bit_length()
    digits, rest = divmod(top << max(shift, 0), bottom << max(-shift, 0))
    low = mp.from_man_exp(digits, -shift)
    high = mp.from_man_exp(digits + 1, -shift) if rest else low
    return low, high


def is_bounded(x: Bounds) -> bool:
    return x[0] not in _UNBOUNDED and x[1] not in _UNBOUNDED


def touches_zero(x: Bounds) -> bool:
    return mp.mpf_sign(x[0]) * mp.mpf_sign(x[1]) <= 0


def is_below(x: Bounds, exponent: int) -> bool:
    """Whether both bounds are smaller in size than 2^exponent."""
    return is_bounded(x) and all(end == mp.fzero or _exponent(end) <= exponent for end in x)


def agree(x: Bounds, bits: int) -> bool:
    """Whether the bounds are within a 2^bits-th part of each other."""
    width = mp.mpf_sub(x[1], x[0], 8, "c")
    return width == mp.fzero or (
        not touches_zero(x) and is_below((width, width), _exponent(x[0]) - bits)
    )


def middle(x: Bounds, bits: int = GOOD_BITS) -> Fraction:
    return _fraction(mp.libmpi.mpi_mid(x, bits))


def irrational(enclose: Callable[[int], Bounds]) -> Fraction:
    """A stand-in for an irrational number, which rounds as it does in every format and mode.

    Cut the line into cells of GOOD_BITS bits. Every value and midpoint of every format is a
    wall between cells, so all numbers inside one cell round alike. Raise the precision until
    both bounds are in one cell, and take its centre.
    """
    for bits in PRECISIONS:
        low, high = enclose(bits)
        floor, ceiling = mp.mpf_pos(low, GOOD_BITS, "f"), mp.mpf_pos(high, GOOD_BITS, "c")
        centre = mp.libmpi.mpi_mid((floor, ceiling), GOOD_BITS + 1)
        cell = mp.mpf_pos(centre, GOOD_BITS, "f"), mp.mpf_pos(centre, GOOD_BITS, "c")
        if cell == (floor, ceiling):
            break
    return _fraction(centre)


def _exponent(end: Any) -> int:
    return int(end[2] + end[3])


def _fraction(end: Any) -> Fraction:
    sign, digits, exponent, _ = end
    digits = -int(digits) if sign else int(digits)
    if abs(_exponent(end)) > OFF_SCALE_EXPONENT:
        size = power_of_two(OFF_SCALE_EXPONENT if exponent > 0 else -OFF_SCALE_EXPONENT)
        return OffScale(-size if sign else size)
    return times_power_of_two(digits, int(exponent))


def _workable(x: Bounds) -> Bounds:
    if not is_below(x, _MAX_ARGUMENT_EXPONENT):
        raise Undecided
    return x


def _at(function: Callable[..., Any], x: Any, bits: int) -> Bounds:
    """Bounds on one value of a function of mpmath's, whose last few bits may be wrong."""
    value = function(x, bits)
    slack = mp.mpf_shift(mp.mpf_abs(value), 3 - bits)
    return mp.mpf_sub(value, slack, bits, "f"), mp.mpf_add(value, slack, bits, "c")


def _rising(function: Callable[..., Any], x: Bounds, bits: int) -> Bounds:
    low, high = _at(function, x[0], bits)
    if x[0] != x[1]:
        _, high = _at(function, x[1], bits)
    return low, high


def _wave(function: Callable[..., Any], x: Bounds, bits: int) -> Bounds:
    """Bounds on sin or cos. Their slope is at most 1, so the argument's width is slack enough."""
    width = mp.mpf_sub(_workable(x)[1], x[0], 8, "c")
    return mp.mpi_add(_at(function, x[0], bits), (mp.mpf_neg(width), width), bits)


def exp(x: Bounds, bits: int) -> Bounds:
    return _rising(mp.mpf_exp, _workable(x), bits)


def log(x: Bounds, bits: int) -> Bounds:
    if mp.mpf_sign(x[0]) <= 0 or not is_bounded(x):
        raise Undecided
    return _rising(mp.mpf_log, x, bits)


def sqrt(x: Bounds, bits: int) -> Bounds:
    if mp.mpf_sign(x[0]) < 0:
        raise Undecided
    return mp.mpi_sqrt(x, bits)


def sin(x: Bounds, bits: int) -> Bounds:
    return _wave(mp.mpf_sin, x, bits)


def cos(x: Bounds, bits: int) -> Bounds:
    return _wave(mp.mpf_cos, x, bits)


def expm1(x: Bounds, bits: int) -> Bounds:
    return mp.mpi_sub(exp(x, bits), _ONE, bits)


def log1p(x: Bounds, bits: int) -> Bounds:
    return log(mp.mpi_add(x, _ONE, bits), bits)


def tanh(x: Bounds, bits: int) -> Bounds:
    """1 − 2 / (exp(2x) + 1), which uses x once and so keeps the bounds close."""
    divisor = mp.mpi_add(exp(mp.mpi_mul(x, _TWO, bits), bits), _ONE, bits)
    return mp.mpi_sub(_ONE, mp.mpi_div(_TWO, divisor, bits), bits)


def power(x: Bounds, y: Bounds, bits: int) -> Bounds:
    exponent = _workable(y)[0][2]  # of the lowest set bit: 0 for an odd number
    if y[0] != y[1] or exponent < 0:
        return exp(mp.mpi_mul(y, log(x, bits), bits), bits)
    if _exponent(y[0]) <= 64:
        return mp.libmpi.mpi_pow_int(x, mp.to_int(y[0]), bits)
    size = exp(mp.mpi_mul(y, log(mp.mpi_abs(x), bits), bits), bits)
    return mp.mpi_neg(size) if exponent == 0 and mp.mpf_sign(x[0]) < 0 else size


def fma(x: Bounds, y: Bounds, z: Bounds, bits: int) -> Bounds:
    return mp.mpi_add(mp.mpi_mul(x, y, bits), z, bits)


def least(x: Bounds, y: Bounds, bits: int) -> Bounds:
    return mp.libmpi.MIN(x[0], y[0]), mp.libmpi.MIN(x[1], y[1])


def greatest(x: Bounds, y: Bounds, bits: int) -> Bounds:
    return mp.libmpi.MAX(x[0], y[0]), mp.libmpi.MAX(x[1], y[1])
