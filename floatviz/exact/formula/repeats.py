"""`x = f(x)`, over and over: a moving average, or a weight under its updates."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import repeat as forever
from typing import Any

from floatviz.exact.formula.bounds import GOOD_BITS, around, middle
from floatviz.exact.formula.operations import bit_size
from floatviz.exact.formula.pacing import Progress, checked_turns, paced
from floatviz.exact.formula.program import Program, compile_formula
from floatviz.exact.formula.run import Run
from floatviz.exact.formula.trace import against, shown
from floatviz.exact.formula.truth import Reference, Truth, as_float
from floatviz.exact.modes import Mode
from floatviz.exact.rounding import Rounded

_CHECK_BITS = 96
_AGREEMENT = 2**24


@dataclass(frozen=True, repr=False)
class Repeat:
    variable: str
    values: list[float]  # as stored at the start, and after each repeat
    true_values: list[float]  # likewise; NaN from where they cannot be known
    result: Rounded
    true: Truth
    stall: int | None  # the first repeat that changes nothing, as none after it will

    @property
    def first_failure(self) -> int | None:
        """The first repeat after which the value is inf or NaN."""
        return next((n for n, value in enumerate(self.values) if not math.isfinite(value)), None)

    @property
    def finding(self) -> str:
        times = len(self.values) - 1
        outcome = (
            f"After {times:,} repeat{'s' * (times > 1)} in {self.result.format}, {self.variable} "
            f"is {shown(self.result)}{against(self.result, self.true)}"
        )
        if (failure := self.first_failure) is not None:
            when = f"at repeat {failure:,}" if failure else "at the start"
            return (
                f"{outcome}: it is first {str(self.values[failure]).replace('nan', 'NaN')} {when}."
            )
        if self.stall is None:
            return f"{outcome}."
        if self.stall == 1:
            return f"{outcome}: it never moves."
        verb = "stalls" if self.is_stuck else "stops changing"
        return f"{outcome}: it {verb} after repeat {self.stall - 1:,}."

    @property
    def is_stuck(self) -> bool:
        """Whether it stopped short: more than a gap from where the true value has gone."""
        true, gap = self.true.finite, self.result.gap
        if self.stall is None or true is None or gap is None:
            return False
        return abs(true - Fraction(self.result.value)) > gap

    def __float__(self) -> float:
        return float(self.result)

    def __repr__(self) -> str:
        return self.finding


def repeat(
    formula: str,
    format: object,
    variables: Mapping[str, Any],
    times: int,
    variable: str = "x",
    mode: Mode | str = Mode.NEAREST_EVEN,
    seed: int = 0,
    saturate: bool = False,
    progress: Progress | None = None,
) -> Repeat:
    """Assign the formula's result to `variable`, which is stored in `format`, `times` over."""
    program = compile_formula(formula, format, variables, mode, seed, saturate, stored=True)
    again = program.after(variable)
    first = again[0]
    is_random = program.mode is Mode.STOCHASTIC
    if is_random:  # constants are stored once, but every operation draws anew
        again = [one for one in program.instructions if one is first or not program.is_input(one)]
    times = checked_turns(times, "repeats", 1, len(again))
    run, slot = Run(program), program.variables[variable]
    truths = _true_path(program, variable)
    result, stall = run.walk(program.instructions), None
    values, true_values = [float(run.results[first.target])], [as_float(program.slots[slot])]
    for turn in paced(times, progress):
        if turn and not stall:
            run.slots[slot] = run.slots[program.instructions[-1].target]
            result = run.walk(again, turn)
        if not (stall or is_random) and result.code == run.results[first.target].code:
            stall = turn + 1
        values.append(float(run.slots[program.instructions[-1].target]))
        true = next(truths)
        true_values.append(as_float(true.value))
    return Repeat(variable, values, true_values, result, true, stall)


def _true_path(program: Program, variable: str) -> Iterator[Truth]:
    """The true value after each repeat.

    Exact Fractions would grow without end, so the path keeps 128 bits. A chaotic formula uses
    those up too; a second path with 96 bits strays long before, and there the truth ends.
    """
    reference = Reference(program, variable)
    fine = coarse = Truth(program.slots[program.variables[variable]], is_exact=True)
    while fine.value is not None and coarse.value is not None:
        stepped = reference.at(fine.value)
        check = stepped if coarse.value == fine.value else reference.at(coarse.value)
        fine = _shortened(Truth(stepped.value, stepped.is_exact and fine.is_exact), GOOD_BITS)
        coarse = _shortened(check, _CHECK_BITS)
        if not _close(fine, coarse):
            break
        yield fine
    yield from forever(Truth(None, is_exact=False))


def _shortened(true: Truth, bits: int) -> Truth:
    value = true.finite
    if value is None or bit_size(value) <= _CHECK_BITS:
        return true
    return Truth(middle(around(value, bits), bits), is_exact=False)


def _close(fine: Truth, coarse: Truth) -> bool:
    a, b = fine.finite, coarse.finite
    if a is None or b is None:
        return a is b
    # |a − b| ≤ |a| / _AGREEMENT, in integers, which spares the Fractions' common divisors.
    left, right = a.numerator * b.denominator, b.numerator * a.denominator
    return abs(left - right) * _AGREEMENT <= abs(left)
