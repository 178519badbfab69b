"""A program in true arithmetic: the typed numbers, with no rounding anywhere.

Results stay exact Fractions while they can. Otherwise they are bounds, and the walk is done
again with more bits until the bounds agree; so a true value is either right or absent.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from mpmath import libmp as mp

from floatviz.exact.parsing import CONSTANTS
from floatviz.exact.printing import about, brief, power
from floatviz.exact.values import OffScale, Value, is_finite, is_nan
from floatviz.formula import bounds
from floatviz.formula.bounds import GOOD_BITS, PRECISIONS, Bounds, Undecided
from floatviz.formula.operations import MAX_EXACT_BITS, OPERATIONS, Operation, bit_size
from floatviz.formula.program import Instruction, Program

Real = Value | Bounds | None  # None: not known
_NEGLIGIBLE_EXPONENT = -1_150  # far below the smallest fp64 value
_IRRATIONAL = ((CONSTANTS["pi"], mp.mpf_pi), (CONSTANTS["e"], mp.mpf_e))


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
        self._slot = program.variables[variable] if variable else None
        self._slots: dict[int, list[Real]] = {}  # by precision

    def of_each_step(self) -> list[Truth]:
        return self._settled([instruction.target for instruction in self._program.instructions])

    def at(self, value: Value) -> Truth:
        return self._settled([self._program.last.target], value)[0]

    def _settled(self, targets: Sequence[int], value: Value | None = None) -> list[Truth]:
        for bits in PRECISIONS:
            slots = self._walked(bits, value)
            truths = [as_truth(slots[target]) for target in targets]
            if all(truth.value is not None for truth in truths):
                break
        return truths

    def _walked(self, bits: int, value: Value | None) -> list[Real]:
        if bits not in self._slots:
            self._slots[bits] = [true_input(number, bits) for number in self._program.slots]
            _walk(self._program.instructions, self._slots[bits], bits)
        slots = self._slots[bits]
        if self._slot is not None:
            slots[self._slot] = true_input(value, bits)
            _walk(self._again, slots, bits)
        return slots


def _walk(instructions: Sequence[Instruction], slots: list[Real], bits: int) -> None:
    for instruction in instructions:
        operands = [slots[slot] for slot in instruction.operands]
        slots[instruction.target] = true_result(instruction.operation, operands, bits)


def true_input(number: Value | None, bits: int) -> Real:
    if isinstance(number, OffScale):
        return None
    # `pi/2` was read as 80 digits, which would make its true cosine 1e-81 rather than 0.
    if isinstance(number, Fraction) and number.denominator % 5**60 == 0:
        for digits, constant in _IRRATIONAL:
            if bit_size(multiple := number / digits) < 64:
                enclosed = constant(bits, "f"), constant(bits, "c")
                return mp.mpi_mul(enclosed, bounds.around(multiple, bits), bits)
    return number


def true_result(name: str, operands: list[Any], bits: int) -> Real:
    operation = OPERATIONS[name]
    exact = True
    for operand in operands:
        if operand is None:
            return None
        exact = exact and type(operand) is not tuple
    if not exact and any(type(operand) is float and math.isnan(operand) for operand in operands):
        return _at_an_edge(operation, operands)  # not always NaN: `min` passes over one
    if exact and (value := operation.exact(*operands)) is not None:
        too_long = isinstance(value, Fraction) and bit_size(value) > MAX_EXACT_BITS
        return bounds.around(value, bits) if too_long else value
    enclosed = [x if isinstance(x, tuple) else bounds.around(x, bits) for x in operands]
    try:
        result = operation.enclose(*enclosed, bits)
    except Undecided:
        return _at_an_edge(operation, operands)
    if result == (mp.fzero, mp.fzero):
        return Fraction(0)
    return result if bounds.is_bounded(result) else _at_an_edge(operation, operands)


def _at_an_edge(operation: Operation, operands: list[Real]) -> Value | None:
    """Results such as sqrt(2) / 0 and log(-exp(1)), for which the bounds' sign is enough."""
    if any(isinstance(x, tuple) and not bounds.agree(x, GOOD_BITS) for x in operands):
        return None
    value = operation.exact(*[bounds.middle(x) if isinstance(x, tuple) else x for x in operands])
    return value if value is not None and (not is_finite(value) or value == 0) else None


def as_truth(real: Real) -> Truth:
    if not isinstance(real, tuple):
        return Truth(Fraction(0) if real == 0 else real, is_exact=real is not None)
    if bounds.agree(real, GOOD_BITS + 8):
        return Truth(bounds.middle(real), is_exact=False)
    vanishes = bounds.touches_zero(real) and bounds.is_below(real, _NEGLIGIBLE_EXPONENT)
    return Truth(Fraction(0) if vanishes else None, is_exact=False)


def as_float(value: Value | None) -> float:
    """For plots: NaN if it is not known, and inf past float64's range."""
    try:
        return math.nan if value is None else float(value)
    except OverflowError:
        return math.inf if value is not None and value > 0 else -math.inf
