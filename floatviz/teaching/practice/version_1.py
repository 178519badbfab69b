"""The first generator of exercises. Links name it, so what it draws must never change.

To set different exercises, add a version beside this one. Numbers have few 1 bits and, where
the format allows, a gap near 1, so that even fp64 can be worked by hand.
"""

import hashlib
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import TypeVar

from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode
from floatviz.exact.rounding import round_number
from floatviz.exact.values import INFINITY, MINUS_INFINITY, MINUS_ZERO, NAN, Value, power_of_two
from floatviz.teaching.practice.exercises import Exercise

T = TypeVar("T")

_BLOCK = 20  # this many in a row of one kind differ, if the format has enough values
_TRIES = 12


class _Dice:
    """Draws from SHA-256, which no release of Python or numpy can alter."""

    def __init__(self, name: str) -> None:
        self._state = name.encode()

    def pick(self, choices: Sequence[T]) -> T:
        self._state = hashlib.sha256(self._state).digest()
        return choices[int.from_bytes(self._state[:8], "big") % len(choices)]

    def one_in(self, count: int) -> bool:
        return self.pick(range(count)) == 0


def exercise(seed: int, format: Format, kind: str, index: int) -> Exercise:
    """The `index`-th exercise of its kind, whichever other kinds a set has."""
    block, place = divmod(index, _BLOCK)
    dice = _Dice(f"1/{seed}/{format.name}/{kind}/{block}")
    subjects: set[str] = set()
    for _ in range(place + 1):
        for _ in range(_TRIES):
            drawn = _MAKERS[kind](dice, format)
            subject = str((drawn.x, drawn.y, drawn.sign))
            # A block starts gently, on a normal number.
            if subject not in subjects and (subjects or drawn.given.kind == "normal"):
                break
        subjects.add(subject)
    return drawn


def _exponent(dice: _Dice, format: Format, low: int, high: int) -> int:
    """From `low` to `high`, or as near as the format comes."""
    low, high = (min(max(end, format.min_exponent), format.max_exponent) for end in (low, high))
    return dice.pick(range(low, high + 1))


def _leading(dice: _Dice, format: Format, count: int, least: int = 0) -> Fraction:
    """A fraction field, as a number below 1, in which only the first bits may be set."""
    steps = 2 ** min(count, format.fraction_bits)
    return Fraction(dice.pick(range(least, steps)), steps)


def _held(value: Fraction, format: Format) -> Fraction:
    """A positive value of the format, at or below this one if there is any."""
    return max(Fraction(round_number(value, format, mode=Mode.TOWARD_ZERO).value), format.smallest)


def _either_sign(dice: _Dice, format: Format) -> int:
    return -1 if format.signed and dice.one_in(3) else 1


def _simple(dice: _Dice, format: Format) -> Fraction:
    if format.has_zero and dice.one_in(5):
        return _leading(dice, format, 3, least=1) * format.smallest_normal
    size = (1 + _leading(dice, format, 5)) * power_of_two(_exponent(dice, format, -5, 9))
    return _held(size, format)


def _crowded(dice: _Dice, format: Format) -> tuple[Fraction, Fraction]:
    """A value whose last bits matter, and the gap there."""
    exponent = _exponent(dice, format, format.fraction_bits - 4, format.fraction_bits + 3)
    gap = format.gap_at(exponent)
    last_bits = dice.pick(range(8 if format.fraction_bits >= 6 else 1)) * gap
    size = (1 + _leading(dice, format, 3)) * power_of_two(exponent) + last_bits
    return _held(size, format), gap


def _stored(dice: _Dice, format: Format) -> Value:
    specials = [INFINITY, MINUS_INFINITY] if format.has_infinity else []
    if format.has_nan:
        specials.append(NAN)
    if format.has_negative_zero:
        specials.append(MINUS_ZERO)
    if dice.one_in(12):
        return dice.pick(specials)
    return _either_sign(dice, format) * _simple(dice, format)


def _decode(dice: _Dice, format: Format) -> Exercise:
    return Exercise("decode", format, _stored(dice, format))


def _encode(dice: _Dice, format: Format) -> Exercise:
    return Exercise("encode", format, _either_sign(dice, format) * _simple(dice, format))


def _round(dice: _Dice, format: Format) -> Exercise:
    below, gap = _crowded(dice, format)
    if format.has_zero and dice.one_in(8):
        below, gap = dice.pick(range(2)) * format.smallest, format.smallest
    dropped = gap * dice.pick((1, 2, 3, 4, 4, 4, 5, 6, 7)) / 8
    size = below + dropped if below < format.largest else below - dropped
    return Exercise("round", format, _either_sign(dice, format) * size)


def _gap(dice: _Dice, format: Format) -> Exercise:
    size = _simple(dice, format)
    return Exercise("gap", format, size if size < format.largest else format.smallest)


def _add(dice: _Dice, format: Format) -> Exercise:
    x, gap = _crowded(dice, format)
    if format.signed and dice.one_in(6):  # they nearly cancel
        return Exercise("add", format, x, -_held(x - dice.pick(range(1, 4)) * gap, format))
    y = _held(gap * dice.pick(range(1, 24)) / 4, format)
    if x + y <= format.largest:
        return Exercise("add", format, x, _either_sign(dice, format) * y)
    return Exercise("add", format, x, -y if format.signed else y)


def _overflow(dice: _Dice, format: Format) -> Exercise:
    gap = format.gap_at(format.max_exponent)
    if dice.one_in(2):  # at the very edge, where rounding decides
        short = dice.pick((0, 0, 1))
        y = gap * (short + Fraction(dice.pick((1, 1, 2, 3)), 4))
        return Exercise(
            "overflow", format, _held(format.largest - short * gap, format), _held(y, format)
        )
    low, high = sorted((format.max_exponent // 2, format.max_exponent))
    first = dice.pick(range(low, high + 1))
    exponents = first, format.max_exponent - first + dice.pick((-1, 0, 0, 1))
    x, y = (_held((1 + _leading(dice, format, 2)) * power_of_two(e), format) for e in exponents)
    return Exercise("overflow", format, x, y, "*")


_MAKERS: dict[str, Callable[[_Dice, Format], Exercise]] = {
    "decode": _decode,
    "encode": _encode,
    "round": _round,
    "gap": _gap,
    "add": _add,
    "overflow": _overflow,
}
