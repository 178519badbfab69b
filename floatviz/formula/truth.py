"""A program in true arithmetic: the typed numbers, with no rounding anywhere.

Results stay exact ratios while they can. Otherwise they are balls, and the walk is done again
with more bits until the balls are small; so a true value is either right or absent.
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from flint import arb, fmpq

from floatviz.exact.parsing import CONSTANTS
from floatviz.exact.printing import about, brief, power
from floatviz.exact.values import OffScale, Value, is_finite, is_nan
from floatviz.formula.bounds import (
    GOOD_BITS,
    PRECISIONS,
    Real,
    as_fraction,
    as_real,
    middle,
    precision,
)
from floatviz.formula.program import Instruction, Program
from floatviz.formula.rationals import bit_size
from floatviz.formula.reals import Reals, true_results

_NEGLIGIBLE_EXPONENT = -1_150  # far below the smallest fp64 value
_SETTLED_BITS = GOOD_BITS + 8
_IRRATIONAL = ((CONSTANTS["pi"], arb.pi), (CONSTANTS["e"], arb.const_e))
_LONG_DECIMAL = 5**60


class Truth(NamedTuple):
    """`value` is None if it is beyond working out, and NaN if the formula is undefined."""

    value: Value | None
    is_exact: bool  # or else a reference, good to about 38 digits

    @property
    def finite(self) -> Fraction | None:
        return self.value if type(self.value) is Fraction else None

    @property
    def how_nearly(self) -> str:
        """What must be added to the claim that a result equals it."""
        if self.is_exact:
            return ""
        return " to 38 digits" if self.value else f" to within {power(_NEGLIGIBLE_EXPONENT)}"

    def relative_error(self, result: Value) -> Fraction | None:
        """How far off a result is, as a share of the true value, where that has a meaning."""
        true = self.finite
        if true is None or not is_finite(result) or (result and not true):
            return None
        top, bottom = result.as_integer_ratio()
        scale = true.numerator * bottom
        return Fraction(abs(top * true.denominator - scale), abs(scale) or 1)

    def is_about(self, other: "Truth", bits: int = 100) -> bool:
        """Whether both are finite and agree to so many bits, or neither is finite."""
        a, b = self.finite, other.finite
        if a is None or b is None:
            return a is b
        # In integers, which spares the search for the Fractions' common divisors.
        left, right = a.numerator * b.denominator, b.numerator * a.denominator
        return abs(left - right) << bits <= abs(left)

    @property
    def roughly(self) -> str:
        return self._replace(is_exact=False).text(6)

    def text(self, digits: int = 12) -> str:
        if self.value is None:
            return "beyond working out"
        if is_nan(self.value):
            return "undefined"
        if self.is_exact or self.finite is None:
            return brief(self.value, digits)
        return f"≈{about(self.value, digits)}"


class Reference:
    """True values of one program, for any values of one variable."""

    def __init__(self, program: Program, variable: str | None = None) -> None:
        self._program = program
        self._again = program.after(variable) if variable else []
        self._slot = program.variables[variable] if variable else 0
        self._walks: dict[int, list[Reals]] = {}  # by precision

    def of(self, slot: int, element: int = 0) -> Truth:
        """One element of one step's true value. A single number serves as every element."""
        for bits in PRECISIONS:
            with precision(bits):
                reals = self._walked(bits)[slot]
                truth = as_truth(reals[element % len(reals)])
            if truth.value is not None:
                break
        return truth

    def at(self, value: Value) -> Truth:
        """The result for another value of the variable."""
        for bits in PRECISIONS:
            with precision(bits):
                truth = as_truth(self._redone([value], bits)[0])
            if truth.value is not None:
                break
        return truth

    def errors(self, results: Sequence[float], points: Sequence[Value] = ()) -> list[float | None]:
        """The relative errors of the result's elements, or of the results at many `points`.

        They are found in bulk. None marks one that needs its own Truth to be told.
        """
        bits = PRECISIONS[0]
        with precision(bits):
            trues = self._redone(points, bits) if points else self._walked(bits)[-1]
            if len(trues) < len(results):
                trues = trues * len(results)
            return list(map(_quick_error, results, trues))

    def wrong_among(self, slot: int, stored: Mapping[int, float]) -> tuple[int, ...]:
        """Which of these elements of a step are sure to be wholly wrong."""
        with precision(PRECISIONS[0]):
            trues = self._walked(PRECISIONS[0])[slot]
            return tuple(i for i, value in stored.items() if _is_wholly_wrong(value, trues[i]))

    def _walked(self, bits: int) -> list[Reals]:
        if bits not in self._walks:
            slots = [list(map(true_input, typed or ())) for typed in self._program.slots]
            _walk(self._program.instructions, slots)
            self._walks[bits] = slots[: self._program.last.target + 1]
        return self._walks[bits]

    def _redone(self, values: Sequence[Value], bits: int) -> Reals:
        slots = list(self._walked(bits))
        slots[self._slot] = list(map(true_input, values))
        _walk(self._again, slots)
        return slots[-1]


def _walk(instructions: Sequence[Instruction], slots: list[Reals]) -> None:
    for instruction in instructions:
        operands = [slots[slot] for slot in instruction.operands]
        slots[instruction.target] = true_results(instruction, operands)


def _is_wholly_wrong(result: float, true: Real) -> bool:
    if true is None or (type(true) is float and true != 0):
        return False
    return not math.isfinite(result) or bool(2 * abs(arb(result) - arb(true)) > abs(arb(true)))


def _quick_error(result: float, true: Real) -> float | None:
    if not math.isfinite(result):
        return None
    if type(true) is fmpq and true:
        error = abs(fmpq(*result.as_integer_ratio()) / true - 1)
        return int(error.p) / int(error.q) if error.height_bits() < 1_000 else None
    if type(true) is arb and true.rel_accuracy_bits() >= _SETTLED_BITS:
        rough = float(abs(arb(result) / true - 1))
        return rough if 2**-60 < rough < math.inf else None
    return None


def true_input(number: Value) -> Real:
    if isinstance(number, OffScale):
        return None
    # `pi/2` was read as 80 digits, which would make its true cosine 1e-81 rather than 0.
    if isinstance(number, Fraction) and number.denominator % _LONG_DECIMAL == 0:
        for digits, constant in _IRRATIONAL:
            if bit_size(multiple := number / digits) < 64:
                return constant() * as_real(multiple)
    return as_real(number)


def as_truth(real: Real) -> Truth:
    if type(real) is fmpq:
        return Truth(as_fraction(real), is_exact=True)
    if type(real) is not arb:
        return Truth(Fraction(0) if real == 0 else real, is_exact=real is not None)
    if real.rel_accuracy_bits() >= _SETTLED_BITS:
        return Truth(middle(real), is_exact=False)
    vanishes = real.contains(0) and abs(real) < arb((1, _NEGLIGIBLE_EXPONENT))
    return Truth(Fraction(0) if vanishes else None, is_exact=False)


def error_as_float(result: Value, true: Truth) -> float:
    """The relative error: inf where the result fails, and NaN with no true value."""
    if isinstance(true.value, OffScale):
        # A result is 100% off if it is as nothing beside the true value, and else without bound.
        is_dwarfed = not result or (is_finite(result) and abs(true.value) > 1)
        return 1.0 if is_dwarfed else math.inf
    if true.finite is None:
        return math.nan
    error = true.relative_error(result)
    if error is None:
        return math.inf
    return max(as_float(error), math.ulp(0)) if error else 0.0  # however small, it is not none


def as_float(value: Value | None) -> float:
    """For plots: NaN if it is not known, and inf past float64's range."""
    try:
        return math.nan if value is None else float(value)
    except OverflowError:
        return math.inf if value is not None and value > 0 else -math.inf
