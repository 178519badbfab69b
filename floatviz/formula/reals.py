"""The operations with no rounding: on exact ratios where they can be, and else on balls.

A value is a list of its elements. Call everything here inside `bounds.precision`.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce

from flint import arb, fmpq

from floatviz.exact.values import Value, from_float, is_finite
from floatviz.formula.bounds import GOOD_BITS, MAX_EXACT_BITS, Real, as_fraction, as_real, middle
from floatviz.formula.operations import OPERATIONS, Primitive, Recipe
from floatviz.formula.program import Instruction

Reals = list[Real]

_WHERE = OPERATIONS["where"]
_RATIOS, _NUMBERS = {fmpq}, {fmpq, arb}


def true_results(instruction: Instruction, operands: Sequence[Reals]) -> Reals:
    if instruction.operation == "round":
        return operands[0]
    entry = OPERATIONS[instruction.operation]
    if isinstance(entry, Primitive):
        return _results(entry, operands)
    return _TrueArithmetic(instruction.spans_elements)(instruction.operation, *operands)


def reals_of(stored: Sequence[float]) -> Reals:
    return [fmpq(*x.as_integer_ratio()) if x and math.isfinite(x) else _edge(x) for x in stored]


def _edge(x: float) -> Real:
    return fmpq(0) if x == 0 and math.copysign(1, x) > 0 else x


class _TrueArithmetic:
    """Unless it `spans_elements`, each element stands alone, as the points of a sweep do."""

    def __init__(self, spans_elements: bool) -> None:
        self._spans_elements = spans_elements

    def __call__(self, operation: str, *operands: Reals | int | Fraction) -> Reals:
        columns = [x if isinstance(x, list) else [as_real(Fraction(x))] for x in operands]
        entry = OPERATIONS[operation]
        if isinstance(entry, Recipe):
            return entry.build(self, *columns)
        return _results(entry, columns)

    def fold(self, operation: str, x: Reals) -> Reals:
        entry = OPERATIONS[operation]
        assert isinstance(entry, Primitive)
        if not self._spans_elements:
            return x
        if operation == "+" and set(map(type, x)) <= _NUMBERS:
            # Many unlike denominators would make a sum too long to keep exact.
            is_short = all(type(a) is fmpq for a in x) and len({a.q for a in x}) < 200
            total = sum(x if is_short else map(arb, x), fmpq(0))
            return [
                total if is_short and total.height_bits() <= MAX_EXACT_BITS else _tidied(arb(total))
            ]
        return [reduce(lambda a, b: _result(entry, a, b), x)]

    def count(self, x: Reals) -> int:
        return len(x) if self._spans_elements else 1

    def pick(self, x: Reals, index: Reals) -> Reals:
        return [x[int(index[0].p)]] if self._spans_elements else x

    def join(self, *parts: Reals) -> Reals:
        return [element for part in parts for element in part]


def _results(entry: Primitive, columns: Sequence[Reals]) -> Reals:
    """`_result` for each element, in bulk where all of them are ordinary numbers."""
    length = max(map(len, columns))
    if length == 1:
        return [_result(entry, *[column[0] for column in columns])]
    columns = [column if len(column) == length else column * length for column in columns]
    if entry.ratio and all(set(map(type, x)) == _RATIOS and all(x) for x in columns):
        ratios = map(entry.ratio, *columns)
        return [
            ratio if ratio and ratio.height_bits() <= MAX_EXACT_BITS else _result(entry, *operands)
            for ratio, operands in zip(ratios, zip(*columns, strict=True), strict=True)
        ]
    return [_result(entry, *operands) for operands in zip(*columns, strict=True)]


def _result(entry: Primitive, *operands: Real) -> Real:
    kinds = set(map(type, operands))
    if entry is _WHERE and type(operands[0]) in (fmpq, float):  # the other choice may be unknown
        return operands[1] if operands[0] else operands[2]
    if arb in kinds and kinds <= _NUMBERS:
        ball = entry.ball(*[x if type(x) is arb else arb(x) for x in operands])
        return _tidied(ball) if ball.is_finite() else _at_an_edge(entry, operands)
    if entry.ratio and kinds == _RATIOS and all(operands):  # a zero's sign needs `exact`
        ratio = entry.ratio(*operands)
        if ratio is not None:
            return ratio if ratio.height_bits() <= MAX_EXACT_BITS else arb(ratio)
    if type(None) in kinds:
        return None
    if arb in kinds:
        edge = _at_an_edge(entry, operands)
    else:
        value = entry.exact(*[x if type(x) is float else as_fraction(x) for x in operands])
        edge = None if value is None else as_real(value)
    if edge is not None:
        return edge
    ball = entry.ball(*map(arb, operands))
    return _tidied(ball) if ball.is_finite() else None


def _tidied(ball: arb) -> Real:
    """A ball with no radius, such as that of 0 × exp(1), is an exact number again."""
    if not ball.is_exact():
        return ball
    digits, exponent = ball.man_exp()
    return ball.fmpq() if abs(exponent) + digits.bit_length() <= MAX_EXACT_BITS else ball


def _at_an_edge(entry: Primitive, operands: Sequence[Real]) -> Real:
    """Results such as sqrt(2) / 0 and min(nan, pi), for which a ball's sign and size are enough."""
    if any(type(x) is arb and x.rel_accuracy_bits() < GOOD_BITS for x in operands):
        return None
    values = [_as_value(x) for x in operands]
    value = entry.exact(*values)
    if value is None:
        return None
    if any(type(x) is float and not math.isfinite(x) for x in operands):
        chosen = [operand for operand, own in zip(operands, values, strict=True) if own is value]
        return chosen[0] if chosen else as_real(value)
    return None if is_finite(value) else value


def _as_value(real: Real) -> Value:
    if type(real) is arb:
        return middle(real)
    return from_float(real) if type(real) is float else as_fraction(real)
