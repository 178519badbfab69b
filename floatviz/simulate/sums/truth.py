"""True sums: exact, to the last bit of every term."""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import reduce
from itertools import repeat

import numpy as np

from floatviz.exact.arithmetic import add, multiply
from floatviz.exact.errors import InputError
from floatviz.exact.stored import exact_value
from floatviz.exact.values import OffScale, Value, from_float, times_power_of_two
from floatviz.simulate.arrays import Floats, Integers
from floatviz.simulate.jit import bits_of, helper, kernel
from floatviz.simulate.sums.terms import Listed, Terms, chunks, cut_at

MAX_DENOMINATOR_BITS = 16_000

_BIAS = 1075  # a float64 is its significand times 2^(exponent field - this)
_HALF = 27  # half a significand: a column has room for 2^35 of these
_LOW = (1 << _HALF) - 1
_COLUMNS = 2 * 2048 + 3 * _HALF


def exact_sum(values: Iterable[float]) -> Value:
    """Infinities and NaNs add as floats do, and outweigh everything finite."""
    # -0 counts as 0, as it would in a sum that started from 0.
    return reduce(add, [from_float(value) for value in values if value] or [Fraction(0)])


def true_sums(terms: Terms, marks: Sequence[int]) -> list[Value]:
    """The sum of the first k terms, as they were given, for each k of the rising `marks`."""
    if not isinstance(terms, Listed):
        return float_sums(terms.given(), marks)
    period = max(terms.values.size, 1)
    rests = sorted({mark % period for mark in marks} | {terms.values.size})
    if any(side is not None and side.dtype.hasobject for side in (terms.values, terms.factors)):
        sums = _fraction_sums(terms, rests)
    else:
        factors = None if terms.factors is None else chunks(terms.factors)
        sums = float_sums(chunks(terms.values), rests, factors)
    partial, whole = dict(zip(rests, sums, strict=True)), sums[-1]
    return [
        add(partial[mark % period], multiply(Fraction(mark // period), whole))
        if mark >= period
        else partial[mark]
        for mark in marks
    ]


def float_sums(
    pieces: Iterable[Floats], marks: Sequence[int], factors: Iterable[Floats] | None = None
) -> list[Value]:
    """Long addition in binary: one column for each power of two, with the carries put off."""
    columns, special = np.zeros(_COLUMNS, np.int64), 0.0
    others = repeat(None) if factors is None else (_wide(cut) for cut, _ in cut_at(factors, marks))
    sums: list[Value] = []
    for (piece, at_mark), other in zip(cut_at(pieces, marks), others, strict=False):
        special += _add_to_columns(_wide(piece), other, columns)
        if at_mark:
            sums.append(from_float(special) if special else _carried(columns))
    return sums


def _wide(piece: Floats) -> Floats:
    return piece.astype(np.float64, copy=False)


def _carried(columns: Integers) -> Fraction:
    places = np.flatnonzero(columns != 0)
    lowest = int(places[0]) if places.size else 0
    shifts = (places - lowest).tolist()
    total = sum(map(int.__lshift__, columns[places].tolist(), shifts))
    return times_power_of_two(total, lowest - 2 * _BIAS)


@kernel
def _add_to_columns(terms: Floats, factors: Floats | None, columns: Integers) -> float:
    """Returns the sum of the terms that are not finite."""
    special = 0.0
    for i in range(terms.size):
        factor = 1.0 if factors is None else factors[i]
        if not (math.isfinite(terms[i]) and math.isfinite(factor)):
            special += terms[i] * factor
            continue
        a, place = _parts(terms[i])
        if factors is None:
            _deposit(a, place + _BIAS, columns)
        else:
            b, shift = _parts(factor)
            place += shift
            _deposit((a & _LOW) * (b & _LOW), place, columns)
            _deposit((a >> _HALF) * (b & _LOW) + (a & _LOW) * (b >> _HALF), place + _HALF, columns)
            _deposit((a >> _HALF) * (b >> _HALF), place + 2 * _HALF, columns)
    return special


@helper
def _parts(number: float) -> tuple[int, int]:
    size = bits_of(abs(number))
    exponent = max(size >> 52, 1)
    significand = size - ((exponent - 1) << 52)
    return -significand if number < 0 else significand, exponent


@helper
def _deposit(amount: int, place: int, columns: Integers) -> None:
    columns[place] += amount & _LOW
    columns[place + _HALF] += amount >> _HALF


def _fraction_sums(terms: Listed, marks: Sequence[int]) -> list[Value]:
    wanted = set(marks)
    sums: list[Value] = [Fraction(0)] if 0 in wanted else []
    numerator, denominator, special = 0, 1, 0.0
    for done, term in enumerate(_exact_terms(terms), 1):
        if isinstance(term, float):
            special += term
        else:
            if denominator % term.denominator:
                common = math.lcm(denominator, term.denominator)
                if common.bit_length() > MAX_DENOMINATOR_BITS:
                    raise InputError("These terms have too many digits to add up exactly.")
                numerator, denominator = numerator * (common // denominator), common
            numerator += term.numerator * (denominator // term.denominator)
        if done in wanted:
            sums.append(from_float(special) if special else Fraction(numerator, denominator))
    return sums


def _exact_terms(terms: Listed) -> Iterator[Value]:
    values = map(known_value, terms.values)
    if terms.factors is None:
        return values
    return map(multiply, values, map(known_value, terms.factors))


def known_value(number: object) -> Value:
    value = exact_value(number)
    if isinstance(value, OffScale):
        raise InputError("A number here is too far out of every format's range to add up exactly.")
    return value
