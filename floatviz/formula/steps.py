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
from floatviz.exact.stored import Stored
from floatviz.exact.values import OffScale, Value, floor_log2, is_finite, is_nan
from floatviz.formula.bounds import GOOD_BITS, StandIn
from floatviz.formula.operations import OPERATIONS
from floatviz.formula.places import Place
from floatviz.formula.program import Instruction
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
    WRONG_COMPARISON = "wrong comparison"

    def __repr__(self) -> str:
        return repr(self.value)


class Trouble(NamedTuple):
    kind: TroubleKind
    clause: str  # follows the step's name

    @property
    def is_rounding(self) -> bool:
        """Whether the step's own rounding is at fault, rather than the operands that it got."""
        return self.kind in (TroubleKind.OVERFLOW, TroubleKind.UNDERFLOW, TroubleKind.ABSORPTION)


class Source(NamedTuple):
    """The element of an operand that goes into a step."""

    result: Stored
    true: Truth

    @property
    def drift(self) -> Fraction | None:
        return self.true.relative_error(self.result.value)


@dataclass(frozen=True, repr=False, eq=False)
class Step:
    """Of a vector, it has all the `values`, and tells the story of the `element` that matters."""

    number: int
    instruction: Instruction
    operands: tuple["Step", ...]  # none for a literal or a variable
    result: Rounded  # `.exact` is the result before rounding
    true: Truth  # of this part of the formula, had nothing been rounded
    lineage: frozenset[int]  # its number, and those of all the steps that it depends on
    sources: tuple[Source, ...]  # one for each operand
    values: tuple[float, ...]
    is_exact: bool  # in every element
    element: int = 0
    wrong: tuple[int, ...] = ()  # the elements of a vector that have not one good bit

    @property
    def place(self) -> Place:
        return self.instruction.place

    @property
    def operation(self) -> str:
        """A key of OPERATIONS."""
        return self.instruction.operation

    @property
    def is_vector(self) -> bool:
        return len(self.values) > 1

    @property
    def is_test(self) -> bool:
        return OPERATIONS[self.operation].is_test

    @property
    def text(self) -> str:
        return self.place.text

    @property
    def inputs(self) -> list[Value]:
        return [source.result.value for source in self.sources]

    @property
    def calculation(self) -> str:
        """The operation on the numbers that it really got: `300 × 300`."""
        numbers = [brief(value, 6) for value in self.inputs]
        if not numbers:
            return brief(self.result.exact, 6)
        if self.instruction.spans_elements:
            for place, operand in enumerate(self.operands):
                if operand.is_vector:
                    numbers[place] = f"{len(operand.values):,} values"
        if self.operation.isidentifier():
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
        if not isinstance(self.result.exact, StandIn):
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
        if self.is_test:
            return _wrong_comparison(self)
        return (
            _undefined(self)
            or _out_of_range(self)
            or _lost_in_addition(self)
            or _lost_in_order(self)
            or _magnified(self)
        )

    def follows(self, others: Iterable["Step"]) -> bool:
        """Whether this step is one of the others, or depends on one."""
        return any(other.number in self.lineage for other in others)

    def magnifies(self, factor: int) -> bool:
        """Whether the error jumps here, past both the operands' and that of one rounding."""
        inherited = max((source.drift or 0 for source in self.sources), default=0)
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
        is_log = step.operation.startswith("log")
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


def _lost_in_order(step: Step) -> Trouble | None:
    result = step.result
    if (
        not step.instruction.adds_in_order
        or (result.relative_error or 0) < result.format.epsilon * 2
    ):
        return None
    return Trouble(
        TroubleKind.ABSORPTION,
        f"rounds its total to {result.format} after each element, "
        f"and {about(result.exact, 6)} becomes {shown(result, 6)}",
    )


def _wrong_comparison(step: Step) -> Trouble | None:
    if step.true.value is None or step.true.value == step.result.value:
        return None
    got = " with ".join(shown(source.result) for source in step.sources)
    verb = "compares" if len(step.sources) > 1 else "is given"
    answer = "true" if step.result.value else "false"
    return Trouble(TroubleKind.WRONG_COMPARISON, f"{verb} {got}, and so comes out {answer}")


def _magnified(step: Step) -> Trouble | None:
    if any(source.drift is None for source in step.sources) or not step.magnifies(_SENSITIVE):
        return None
    source = max(step.sources, key=lambda source: source.drift or 0)
    true = source.true.text(digits_for(source.result))
    left = f"{shown(source.result)} in place of {true} (off by {share(source.drift or 0)})"
    return Trouble(TroubleKind.MAGNIFICATION, f"magnifies an earlier error, which left {left}")
