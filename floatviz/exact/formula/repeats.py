"""`x = f(x)`, over and over: a moving average, or a weight under its updates."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import repeat as forever
from typing import Any

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formula.blame import mends
from floatviz.exact.formula.bounds import GOOD_BITS, around, middle
from floatviz.exact.formula.operations import bit_size
from floatviz.exact.formula.pacing import Progress, checked_turns, paced
from floatviz.exact.formula.program import Program, compile_formula
from floatviz.exact.formula.run import Run
from floatviz.exact.formula.syntax import left_side
from floatviz.exact.formula.trace import Evaluation, steps_of, traced
from floatviz.exact.formula.truth import Reference, Truth, as_float
from floatviz.exact.formula.wording import against, shown
from floatviz.exact.modes import Mode
from floatviz.exact.rounding import Rounded
from floatviz.exact.values import Value
from floatviz.exact.words import counted, listed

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
    unstalled: Truth | None  # the last value, had every repeat from the stall on been exact
    turning_point: int | None  # the first repeat to give inf or NaN, or else the stall
    at_turning_point: Evaluation | None

    @property
    def first_failure(self) -> int | None:
        """The first repeat after which the value is inf or NaN, or 0 if it starts so."""
        return next((n for n, value in enumerate(self.values) if not math.isfinite(value)), None)

    @property
    def is_stuck(self) -> bool:
        """Whether it stopped short: more than a gap from where the true value has gone."""
        true, gap = self.true.finite, self.result.gap
        if self.stall is None or true is None or gap is None:
            return False
        return abs(true - Fraction(self.result.value)) > gap

    @property
    def finding(self) -> str:
        return (
            f"After {counted(len(self.values) - 1, 'repeat')} in {self.result.format}, "
            f"{self.variable} is {shown(self.result)}{against(self.result, self.true)}."
            f"{self._story()}"
        )

    def _story(self) -> str:
        because = _because(self.at_turning_point) if self.at_turning_point else ""
        if (failure := self.first_failure) is not None:
            when = f"at repeat {failure:,}" if failure else "at the start"
            value = "NaN" if math.isnan(self.values[failure]) else self.values[failure]
            return f" It is first {value} {when}{because if failure else ''}."
        if self.stall is None or self.unstalled is None:
            return ""
        verb = "stalls" if self.is_stuck else "stops changing"
        event = "never moves" if self.stall == 1 else f"{verb} after repeat {self.stall - 1:,}"
        if not self.is_stuck:
            return f" It {event}."
        if mends(self.unstalled.value, self.result.value, self.true):
            return f" It {event}{because}."
        return (
            f" It {event}, but the error began earlier: with no rounding from there on, "
            f"it would be {self.unstalled.roughly}."
        )

    def __float__(self) -> float:
        return float(self.result)

    def __repr__(self) -> str:
        return self.finding


def _because(one_repeat: Evaluation) -> str:
    if one_repeat.cause:
        return f", because of {one_repeat.cause}"
    rounded = [quoted(step.text) for step in one_repeat.blame.causes]
    return f", because of rounding in {listed(rounded)}" if 0 < len(rounded) <= 2 else ""


def repeat(
    formula: str,
    format: object,
    variables: Mapping[str, Any],
    times: int,
    variable: str | None = None,
    mode: Mode | str = Mode.NEAREST_EVEN,
    seed: int = 0,
    saturate: bool = False,
    progress: Progress | None = None,
) -> Repeat:
    """Assign the formula's result to `variable`, which is stored in `format`, `times` over."""
    program = compile_formula(formula, format, variables, mode, seed, saturate, stored=True)
    variable = _assigned(formula, variable, program)
    again = program.after(variable)
    first, last = again[0], program.instructions[-1]
    is_random = program.mode is Mode.STOCHASTIC
    if is_random:  # constants are stored once, but every operation draws anew
        again = [one for one in program.instructions if one is first or not program.is_input(one)]
    times = checked_turns(times, "repeats", 1, len(again))
    run, slot = Run(program), program.variables[variable]
    result = run.walk(program.instructions)
    values, true_values = [float(run.results[first.target])], [as_float(program.slots[slot])]
    truths = _true_path(program, variable)
    stall = unstalled = unstalled_path = turning_point = at_turning_point = None
    for turn in paced(times, progress):
        if turn and not stall:
            run.slots[slot] = run.slots[last.target]
            result = run.walk(again, turn)
        if not (stall or is_random) and result == run.results[first.target]:
            stall = turn + 1
            unstalled_path = _path(program, variable, result.value, GOOD_BITS)
        values.append(float(run.slots[last.target]))
        if not turning_point and not math.isfinite(values[-1]):
            turning_point = turn + 1
            steps = steps_of(program.where(variable, run.slots[slot]), run.results)
            at_turning_point = Evaluation(steps, is_repeated=True)
        if not turning_point and stall:
            # From the stored value: how the start was rounded is no reason to stand still.
            turning_point, steps = stall, traced(program.where(variable, result.value)).steps
            at_turning_point = Evaluation(steps, is_repeated=True)
        true = next(truths)
        true_values.append(as_float(true.value))
        if unstalled_path:
            unstalled = next(unstalled_path)
    return Repeat(
        variable,
        values,
        true_values,
        result,
        true,
        stall,
        unstalled,
        turning_point,
        at_turning_point,
    )


def _assigned(formula: str, variable: str | None, program: Program) -> str:
    """The variable that takes each result: the typed left side, if the formula uses it."""
    typed = left_side(formula)
    if typed in program.variables and variable not in (None, typed):
        raise InputError(f"The formula assigns to {quoted(typed)}, not to {quoted(variable)}.")
    return variable or typed or "x"


def _true_path(program: Program, variable: str) -> Iterator[Truth]:
    """The true value after each repeat, for as long as it can be known.

    A chaotic formula uses up the 128 bits that are kept. A second path with 96 bits strays long
    before that, and there the truth ends.
    """
    check = None
    start = program.slots[program.variables[variable]]
    for true in _path(program, variable, start, GOOD_BITS):
        if true.is_exact and true.value is not None:  # the second path would be the same
            start = true.value
        else:
            check = check or _path(program, variable, start, _CHECK_BITS)
            if not _close(true, next(check)):
                break
        yield true
    yield from forever(Truth(None, is_exact=False))


def _path(program: Program, variable: str, start: Value, bits: int) -> Iterator[Truth]:
    """Each repeat from `start` with no rounding, but cut to `bits` so that it does not grow."""
    reference, true = Reference(program, variable), Truth(start, is_exact=True)
    while true.value is not None:
        stepped = reference.at(true.value)
        following = _shortened(Truth(stepped.value, stepped.is_exact and true.is_exact), bits)
        true, before = following, true
        if true == before:
            break
        yield true
    yield from forever(true)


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
