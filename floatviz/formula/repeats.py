"""`x = f(x)`, over and over: a moving average, or a weight under its updates."""

import math
from collections.abc import Iterator, Mapping
from itertools import repeat as forever
from itertools import tee
from typing import Any, NamedTuple

from markupsafe import Markup

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.modes import Mode
from floatviz.exact.values import Value, floor_log2, times_power_of_two
from floatviz.exact.words import counted, listed
from floatviz.formula.blame import mends
from floatviz.formula.bounds import GOOD_BITS
from floatviz.formula.compiler import compile_formula
from floatviz.formula.curves import curves
from floatviz.formula.evaluation import Evaluation, Outcome, trace
from floatviz.formula.languages import Rules
from floatviz.formula.machine import Machine
from floatviz.formula.pacing import Progress, checked_turns, paced
from floatviz.formula.program import Program
from floatviz.formula.rationals import bit_size
from floatviz.formula.syntax import left_side, parse
from floatviz.formula.truth import Reference, Truth, as_float
from floatviz.formula.variables import usual_variable
from floatviz.formula.wording import against, shown

_CHECK_BITS = 96
_AGREEING_BITS = 24


class TurningPoint(NamedTuple):
    """The first repeat to give inf or NaN, or else the first to change nothing."""

    number: int
    evaluation: Evaluation

    @property
    def because(self) -> str:
        if self.evaluation.cause:
            return f", because of {self.evaluation.cause}"
        rounded = [quoted(step.text) for step in self.evaluation.blame.causes]
        return f", because of rounding in {listed(rounded)}" if 0 < len(rounded) <= 2 else ""


class Repeat(Outcome):
    variable: str
    values: tuple[float, ...]  # as stored at the start, and after each repeat
    true_values: tuple[float, ...]  # likewise; NaN from where they cannot be known
    stall: int | None  # the first repeat that changes nothing, as none after it will
    unstalled: Truth  # the last value, had no repeat from the stall on been rounded
    turning_point: TurningPoint | None

    @property
    def is_stuck(self) -> bool:
        """Whether it stopped short: more than a gap from where the true value has gone."""
        error, gap = self.error, self.result.gap
        return bool(self.stall and error and gap and abs(error) > gap)

    @property
    def verdict(self) -> str:
        """How the formula fares, in words that can follow its name."""
        return f"ends at {shown(self.result)}"

    @property
    def finding(self) -> str:
        return (
            f"After {counted(len(self.values) - 1, 'repeat')} in {self.result.format}, "
            f"{self.variable} is {shown(self.result)}{against(self.result, self.true)}."
            f"{self._story()}"
        )

    def _story(self) -> str:
        if not math.isfinite(self.values[0]):
            return f" It is {_named(self.values[0])} from the start."
        if self.turning_point is None:
            return ""
        turn, because = self.turning_point.number, self.turning_point.because
        if not math.isfinite(self.values[turn]):
            return f" It is first {_named(self.values[turn])} at repeat {turn:,}{because}."
        verb = "stalls" if self.is_stuck else "stops changing"
        event = "never moves" if turn == 1 else f"{verb} after repeat {turn - 1:,}"
        if not self.is_stuck:
            return f" It {event}."
        if mends(self.unstalled.value, self.result.value, self.true):
            return f" It {event}{because}."
        return (
            f" It {event}, but the error began earlier: with no rounding from there on, "
            f"it would be {self.unstalled.roughly}."
        )

    def _figure(self) -> Markup | None:
        lines = {f"{self.variable} in {self.result.format}": self.values, "true": self.true_values}
        return curves(lines, "start", f"repeat {len(self.values) - 1:,}")


def _named(failure: float) -> str:
    return "NaN" if math.isnan(failure) else str(failure)


def repeat(
    formula: str,
    format: object,
    variables: Mapping[str, Any],
    *,
    times: int,
    variable: str | None = None,
    mode: Mode | str = Mode.NEAREST_EVEN,
    saturate: bool = False,
    seed: int = 0,
    rules: Rules | str | None = None,
    progress: Progress | None = None,
) -> Repeat:
    """Assign the result of `formula` to `variable`, which is stored in `format`, `times` over.

    The variable is the left side of a formula such as `w = w - g`; or x, or else the formula's
    first. The other arguments are `sweep`'s. Returns a Repeat, with the last `result`, all the
    `values` and any `stall`. Raises InputError for bad input, or for too much work.
    """
    program = compile_formula(
        formula,
        format,
        variables,
        mode=mode,
        saturate=saturate,
        seed=seed,
        rules=rules,
        stored=True,
    )
    typed = left_side(formula)
    if typed in program.variables and variable not in (None, typed):
        raise InputError(f"The formula assigns to {quoted(typed)}, not to {quoted(variable)}.")
    variable = variable or typed or usual_variable(list(program.variables))
    again = program.after(variable)
    _check_state(formula, program, variable)
    storing, slot = again[0], program.variables[variable]
    is_random = storing.mode is Mode.STOCHASTIC
    if is_random:  # constants are stored once, but every operation draws anew
        again = [one for one in program.instructions if one is storing or not program.is_input(one)]
    turns = range(1, checked_turns(times, "repeats", 1, len(again)) + 1)

    machine = Machine(program)
    start = machine.slots[slot]
    result = machine.run(program.instructions)
    values, true_values = [float(machine.results[storing.target])], [as_float(start)]
    true_path, unstalled_path = _true_path(program, variable, start), _unknown_path()
    stall = turning_point = None
    for turn in paced(turns, "repeats", progress):
        if turn > 1 and not stall:
            machine.slots[slot] = machine.value
            result = machine.run(again, turn - 1)
        values.append(float(machine.value))
        if not (turning_point or math.isfinite(values[-1])):
            steps = trace(program.where(variable, machine.slots[slot]), machine, is_repeated=True)
            turning_point = TurningPoint(turn, steps)
        if not (stall or is_random) and result == machine.results[storing.target]:
            stall, unstalled_path = turn, _path(program, variable, result.value, GOOD_BITS)
            if turn == 1 and result.value == start:  # then the two paths are one
                true_path, unstalled_path = tee(true_path)
            # From the stored value: how the start was rounded is no reason to stand still.
            steps = trace(program.where(variable, result.value), is_repeated=True)
            turning_point = turning_point or TurningPoint(turn, steps)
        true, unstalled = next(true_path), next(unstalled_path)
        true_values.append(as_float(true.value))
    paths = tuple(values), tuple(true_values)
    return Repeat(result, true, variable, *paths, stall, unstalled, turning_point)


def _check_state(formula: str, program: Program, variable: str) -> None:
    """Adam's m and v would each go back to their first value at every repeat."""
    for statement in parse(formula).needed()[:-1]:
        is_update = statement.value is not None and not statement.is_default
        if is_update and statement.target != variable and statement.target in program.variables:
            raise statement.place.error(
                f"a repeat carries only {quoted(variable)} from one turn to the next, "
                f"and this changes {quoted(statement.target)} too."
            )


def _unknown_path() -> Iterator[Truth]:
    return forever(Truth(None, is_exact=False))


def _true_path(program: Program, variable: str, start: Value) -> Iterator[Truth]:
    """The true value after each repeat, for as long as it can be known.

    A chaotic formula uses up the 128 bits that are kept. A second path with 96 bits strays long
    before that, and there the truth ends.
    """
    check = None
    for true in _path(program, variable, start, GOOD_BITS):
        if true.is_exact and true.value is not None:  # the second path would be the same
            start = true.value
        else:
            check = check or _path(program, variable, start, _CHECK_BITS)
            if not true.is_about(next(check), _AGREEING_BITS):
                break
        yield true
    yield from _unknown_path()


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
    """A long fraction to about `bits` significant bits. A short one stays exact."""
    value = true.finite
    if value is None or bit_size(value) <= _CHECK_BITS:
        return true
    top, bottom = value.as_integer_ratio()
    shift = bits - floor_log2(abs(top), bottom)
    top, bottom = top << max(shift, 0), bottom << max(-shift, 0)
    digits = (2 * top + bottom) // (2 * bottom)  # the nearest, so that a path can reach its limit
    return Truth(times_power_of_two(digits, -shift), is_exact=False)
