"""One step of a formula, and what, if anything, went wrong in it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from typing import NamedTuple

from floatviz.exact.printing import about, brief
from floatviz.exact.results import worked_once
from floatviz.exact.rounding import Rounded
from floatviz.exact.values import OffScale, Value, floor_log2, is_finite, is_nan
from floatviz.formula.bounds import GOOD_BITS
from floatviz.formula.operations import OPERATIONS
from floatviz.formula.syntax import Place
from floatviz.formula.truth import Truth
from floatviz.formula.wording import digits_for, share, shown

# A subtraction does harm when it loses this many leading bits and lays earlier errors bare.
_CANCELLED_BITS = 3
_SENSITIVE = 16  # any step that multiplies the error by this much is worth naming


class TroubleKind(StrEnum):
    OVERFLOW = "overflow"
    UNDERFLOW = "underflow"
    ABSORPTION = "absorption"
    CANCELLATION = "cancellation"
    MAGNIFICATION = "magnification"
    DIVISION_BY_ZERO = "division by zero"
    LOG_OF_ZERO = "log of zero"
    NAN = "NaN"

    def __repr__(self) -> str:
        return repr(self.value)


class Trouble(NamedTuple):
    kind: TroubleKind
    clause: str  # follows the step's name

    @property
    def is_rounding(self) -> bool:
        """Whether the step's own rounding is at fault, rather than the operands that it got."""
        return self.kind in (TroubleKind.OVERFLOW, TroubleKind.UNDERFLOW, TroubleKind.ABSORPTION)


@dataclass(frozen=True, repr=False, eq=False)
class Step:
    number: int
    place: Place
    operation: str  # a key of OPERATIONS
    operands: tuple["Step", ...]  # none for a literal or a variable
    result: Rounded  # `.exact` is the result before rounding
    true: Truth  # of this part of the formula, had nothing been rounded
    lineage: frozenset[int]  # its number, and those of all the steps that it depends on

    @property
    def text(self) -> str:
        return self.place.text

    @property
    def inputs(self) -> list[Value]:
        return [operand.result.value for operand in self.operands]

    @property
    def calculation(self) -> str:
        """The operation on the numbers that it really got: `300 × 300`."""
        numbers = [brief(value, 6) for value in self.inputs]
        if not numbers:
            return brief(self.result.exact, 6)
        if self.operation.isalnum():
            name = {"round": self.result.format.name, "neg": "-"}.get(self.operation)
            return f"{name or self.operation}({', '.join(numbers)})"
        left, right = (f"({x})" if x.startswith("-") else x for x in numbers)
        return f"{left} {self.operation.replace('*', '×').replace('-', '−')} {right}"

    @property
    def finding(self) -> str:
        """What the calculation gives exactly, and what is stored."""
        result = self.result
        exact = f"{self.calculation} is {brief(result.exact, 20)}"
        if result.is_exact:
            return f"{exact}, with nothing to round."
        return f"{exact}, which {result.format} stores as {shown(result)}."

    @property
    def error(self) -> Fraction | None:
        """What this step's own rounding added, if that is finite and can be told."""
        error = self.result.error
        if error is None or not self.operands:
            return error
        if OPERATIONS[self.operation].exact(*self.inputs) is not None:
            return error
        # Only 128 bits of an irrational result are known, and tanh(100)'s error lies beyond them.
        return error if abs(error / Fraction(self.result.exact)) > 2 ** (16 - GOOD_BITS) else None

    @worked_once
    def drift(self) -> Fraction | None:
        """The relative error so far: this step's, and all that it inherited."""
        return self.true.relative_error(self.result.value)

    @property
    def good_bits(self) -> int | None:
        """How many of the format's bits are still right, if there is a true value."""
        if self.true.finite is None:
            return None
        if self.drift is None or self.drift > 1:
            return 0
        return math.floor(-math.log2(max(self.drift, self.result.format.epsilon / 2)))

    @worked_once
    def trouble(self) -> Trouble | None:
        """What went wrong here, whether or not it harms the formula's result."""
        return (
            _undefined(self) or _out_of_range(self) or _lost_in_addition(self) or _magnified(self)
        )

    def follows(self, others: Iterable["Step"]) -> bool:
        """Whether this step is one of the others, or depends on one."""
        return any(other.number in self.lineage for other in others)

    def magnifies(self, factor: int) -> bool:
        """Whether the error jumps here, past both the operands' and that of one rounding."""
        inherited = max((operand.drift or 0 for operand in self.operands), default=0)
        if not inherited:
            return False
        if self.drift is None:
            return self.true.finite == 0
        return self.drift > factor * max(inherited, self.result.format.epsilon)

    def __repr__(self) -> str:
        trouble = f"  ({self.trouble.kind})" if self.trouble else ""
        return f"{self.number}. {self.text}: {self.calculation} → {shown(self.result)}{trouble}"


def _undefined(step: Step) -> Trouble | None:
    result, format = step.result, step.result.format
    if any(map(is_nan, step.inputs)):
        return None
    if step.operands and is_nan(result.exact):
        return Trouble(TroubleKind.NAN, f"makes a NaN, since {step.calculation} is undefined")
    if step.operands and all(map(is_finite, step.inputs)) and not is_finite(result.exact):
        is_log = step.operation in ("log", "log1p")
        kind = TroubleKind.LOG_OF_ZERO if is_log else TroubleKind.DIVISION_BY_ZERO
        return Trouble(kind, f"is {step.calculation}, which gives {shown(result)}")
    if result.exact < 0 and not format.signed:
        return Trouble(TroubleKind.NAN, f"makes a NaN, since {format} has no negative numbers")
    return None


def _out_of_range(step: Step) -> Trouble | None:
    result, format, exact = step.result, step.result.format, step.result.exact
    if result.is_exact:
        return None
    size = "it" if isinstance(exact, OffScale) else about(exact, 6)
    change = f"{size} becomes {shown(result, 6)}"
    if not is_finite(exact) or "overflow" in result.flags:
        limit = f"{format} ends at {about(format.largest, 6)}"
        return Trouble(TroubleKind.OVERFLOW, f"overflows, since {limit}, and {change}")
    if "underflow" not in result.flags:
        return None
    if result.kind == "zero" or 2 * abs(Fraction(exact)) < format.smallest:
        limit = f"{format} has nothing smaller than {about(format.smallest)}"
        return Trouble(TroubleKind.UNDERFLOW, f"underflows, since {limit}, and {change}")
    if result.kind == "subnormal":
        kept = f"{result.significand.bit_length()} of {format.precision} bits"
        return Trouble(TroubleKind.UNDERFLOW, f"underflows to a subnormal, with {kept}")
    return None


def _lost_in_addition(step: Step) -> Trouble | None:
    addends, result = OPERATIONS[step.operation].addends, step.result
    if not addends or not result.is_finite or result.cut is None:
        return None
    small, large = sorted((Fraction(addend) for addend in addends(*step.inputs)), key=abs)
    if not small:
        return None
    if result.value == large:
        return Trouble(
            TroubleKind.ABSORPTION,
            f"absorbs {about(abs(small), 4)} into {brief(abs(large), 6)}, where "
            f"{result.format}'s values are {about(result.cut.gap)} apart",
        )
    left = abs(large + small)
    # Cancelling operands that are exact, or equally wrong, does no harm.
    if left * 2**_CANCELLED_BITS > abs(large) or not step.magnifies(2):
        return None
    lost = f"{floor_log2(*abs(large / left).as_integer_ratio())} leading" if left else "all the"
    return Trouble(
        TroubleKind.CANCELLATION,
        f"cancels {lost} bits in {step.calculation}, which lays earlier roundings bare",
    )


def _magnified(step: Step) -> Trouble | None:
    if any(operand.drift is None for operand in step.operands) or not step.magnifies(_SENSITIVE):
        return None
    source = max(step.operands, key=lambda operand: operand.drift or 0)
    true = source.true.text(digits_for(source.result))
    left = f"{shown(source.result)} in place of {true} (off by {share(source.drift or 0)})"
    return Trouble(TroubleKind.MAGNIFICATION, f"magnifies an earlier error, which left {left}")
