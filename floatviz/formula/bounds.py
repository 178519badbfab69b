"""Numbers that no Fraction can hold, such as exp(1), as FLINT's balls: a middle and a radius.

A ball is sure to contain the number. FLINT keeps its precision in a global that all threads
share, so every use of a ball stands inside `with precision(bits)`.
"""

import threading
from collections.abc import Callable
from enum import Enum, auto
from fractions import Fraction
from typing import Any

from flint import arb, ctx, fmpq

from floatviz.exact.parsing import OFF_SCALE_EXPONENT
from floatviz.exact.values import NAN, OffScale, Value, from_float, power_of_two, times_power_of_two

Real = Any  # an exact fmpq; an arb; a float for -0, inf and NaN; or None if it is not known

PRECISIONS = (192, 1280, 4096)  # tried in turn; the last decides even tanh(5e-324)
GOOD_BITS = 128  # enough for fp64's 53, and the 62 more that a stochastic rounding looks at
MAX_EXACT_BITS = 4_096  # a longer result, such as 9^(9^9), is bounded rather than written out

_precision_lock = threading.RLock()


class StandIn(Fraction):
    """Rounds as an irrational number does, and shares its first GOOD_BITS bits."""

    __slots__ = ()


class Lean(Enum):
    """Where a function lies when no ball can tell it from its limit, as tanh(1e9) from 1."""

    TOWARD_ZERO = auto()
    UP = auto()
    DOWN = auto()


class precision:
    """Sets FLINT's precision for a `with` block, and keeps other threads out meanwhile."""

    def __init__(self, bits: int) -> None:
        self._bits = bits

    def __enter__(self) -> None:
        _precision_lock.acquire()
        self._before, ctx.prec = ctx.prec, self._bits

    def __exit__(self, *_: object) -> None:
        ctx.prec = self._before
        _precision_lock.release()


def as_real(value: Value) -> Real:
    return value if isinstance(value, float) else fmpq(value.numerator, value.denominator)


def as_fraction(number: fmpq) -> Fraction:
    return Fraction(int(number.p), int(number.q))


def middle(ball: arb) -> Fraction:
    """To the nearest GOOD_BITS bits, so that the ball around sqrt(2)^2 gives 2."""
    digits, exponent = map(int, ball.mid().man_exp())
    spare = max(digits.bit_length() - GOOD_BITS, 0)
    return _fraction((2 * digits + (1 << spare)) >> (spare + 1), exponent + spare, Fraction)


def stand_in(enclose: Callable[[int], Real], lean: Lean | None) -> Value:
    """A number that rounds as the enclosed one does, in every format and mode.

    Cut the line into cells of GOOD_BITS bits. Every value and midpoint of every format is a
    wall between cells, so all numbers inside one cell round alike. Raise the precision until
    the ball is inside one cell, and take its centre.
    """
    for bits in PRECISIONS:
        with precision(bits):
            ball = enclose(bits)
            if type(ball) is fmpq:
                return as_fraction(ball)
            if type(ball) is float:
                return from_float(ball)
            if ball is None or not ball.is_finite():
                continue
            digits, exponent = map(int, ball.mid().man_exp())
            if ball.is_exact():
                return _fraction(digits, exponent, Fraction)
            spare = digits.bit_length() - GOOD_BITS
            cell = digits >> spare if spare > 0 else digits << -spare
            centre, scale = 2 * cell + 1, exponent + spare - 1
            if abs(ball - arb((centre, scale))) < arb((1, scale)):
                return _fraction(centre, scale, StandIn)
    return NAN if ball is None or not ball.is_finite() else _beside_wall(ball, lean)


def _beside_wall(ball: arb, lean: Lean | None) -> Fraction:
    wall = Fraction(0) if ball.contains(0) else middle(ball)
    if lean is None or (lean is Lean.TOWARD_ZERO and not wall):
        return wall
    is_below = wall > 0 if lean is Lean.TOWARD_ZERO else lean is Lean.DOWN
    if not wall:
        return _fraction(-1 if is_below else 1, -2 * OFF_SCALE_EXPONENT, StandIn)
    nudge = abs(wall) / 2 ** (GOOD_BITS + 1)
    return StandIn(wall - nudge if is_below else wall + nudge)


def _fraction(digits: int, exponent: int, kind: type[Fraction]) -> Fraction:
    size = exponent + digits.bit_length()
    if abs(size) > OFF_SCALE_EXPONENT:
        far = power_of_two(OFF_SCALE_EXPONENT if size > 0 else -OFF_SCALE_EXPONENT)
        return OffScale(far if digits > 0 else -far)
    return kind(times_power_of_two(digits, exponent))
