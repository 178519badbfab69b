"""A formula's error as one variable runs over a range."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP64, Format
from floatviz.exact.modes import Mode
from floatviz.exact.parsing import read_number
from floatviz.exact.results import Result, worked_once
from floatviz.exact.values import (
    NAN,
    OffScale,
    Value,
    is_finite,
)
from floatviz.exact.words import counted, listed
from floatviz.formula.curves import curves
from floatviz.formula.evaluation import Evaluation, trace
from floatviz.formula.machine import Machine, NoNaN
from floatviz.formula.pacing import Progress, checked_turns, paced
from floatviz.formula.program import (
    Instruction,
    Program,
    checked_variables,
    compile_formula,
    usual_variable,
    value_of,
    variables_of,
)
from floatviz.formula.truth import Reference, Truth, as_float
from floatviz.formula.wording import share

_WHOLLY_WRONG = 0.5  # a result that is further off than this has not one good bit


class Sweep(Result, eq=False):
    program: Program
    variable: str
    is_logarithmic: bool
    points: tuple[str, ...]  # short decimals: `evaluate` gives the same bits for the same text
    results: tuple[float, ...]
    relative_errors: tuple[float, ...]  # inf where the result fails, NaN with no true value
    how_nearly: str  # what must be added to a claim that every result is the true value

    @property
    def format(self) -> Format:
        return self.program.last.format

    @worked_once
    def judged(self) -> list[int]:
        """The points that have a true value."""
        return [i for i, error in enumerate(self.relative_errors) if not math.isnan(error)]

    @worked_once
    def failures(self) -> list[int]:
        """The points where the true value is a number, but the result is inf or NaN."""
        return [i for i in self.judged if not math.isfinite(self.results[i])]

    @worked_once
    def worst(self) -> int | None:
        """The first failure, or else the point with the largest error."""
        return max(self.failures or self.judged, key=self.relative_errors.__getitem__, default=None)

    @worked_once
    def at_worst(self) -> Evaluation | None:
        """The steps at the worst point, unless it is a NaN that the format cannot hold."""
        if self.worst is None:
            return None
        try:
            return trace(self.program.where(self.variable, read_number(self.points[self.worst])))
        except NoNaN:
            return None

    @worked_once
    def verdict(self) -> str:
        """How the formula fares, in words that can follow its name and cover every point."""
        if not self.judged:
            return "has no true value to be judged by"
        errors = [self.relative_errors[i] for i in self.judged if math.isfinite(self.results[i])]
        usable = [error for error in errors if error <= _WHOLLY_WRONG]
        of_all = f"of {len(self.points):,} points"
        clauses = []
        if self.failures:
            clauses.append(f"gives inf or NaN at {len(self.failures):,} {of_all}")
        if wrong := len(errors) - len(usable):
            count = f"{wrong:,} more" if self.failures else f"{wrong:,} {of_all}"
            clauses.append(f"is off by more than {_WHOLLY_WRONG:.0%} at {count}")
        if usable:
            rest = f"gives the true value{self.how_nearly}"
            if max(usable):
                rest = f"is off by up to {share(max(usable))}"
            clauses.append(f"elsewhere {rest}" if clauses else rest)
        if unjudged := len(self.points) - len(self.judged):
            left_out = f"{counted(unjudged, 'point')} with no true value to judge by"
            return f"{listed(clauses)} (leaving out {left_out})"
        return listed(clauses)

    @worked_once
    def finding(self) -> str:
        span = f"For {self.variable} from {self.points[0]} to {self.points[-1]}"
        finding = f"{span}, the formula in {self.program.format} {self.verdict}."
        if self.worst is None or not self.relative_errors[self.worst]:
            return finding
        finding += f" It is worst at {self.variable} = {self.points[self.worst]}"
        if self.at_worst and self.at_worst.cause and not self.at_worst.is_ordinary:
            return f"{finding}, because of {self.at_worst.cause}."
        return f"{finding}."

    def _figure(self) -> Markup | None:
        first, last = (f"{self.variable} = {self.points[end]}" for end in (0, -1))
        errors = [min(error, 1) for error in self.relative_errors]  # so that failures show too
        return curves({"relative error, up to 1": errors}, first, last)


def sweep(
    formula: str,
    format: object,
    variables: Mapping[str, Any] | None = None,
    *,
    low: Any,
    high: Any,
    points: int = 2_000,
    variable: str | None = None,
    mode: Mode | str = Mode.NEAREST_EVEN,
    saturate: bool = False,
    seed: int = 0,
    progress: Progress | None = None,
) -> Sweep:
    """Evaluate `formula` at so many `points`, as `variable` runs from `low` to `high`.

    The variable is x, or else the formula's first. `progress` is told the share that is done.
    The other arguments are `evaluate`'s. Returns a Sweep, with the `results` and their
    `relative_errors`. Raises InputError for bad input, or for too much work.
    """
    variables = checked_variables(variables)
    variable = str(variable or usual_variable(variables_of(formula, variables)))
    variables = {**variables, variable: 1}  # until the first point replaces it
    program = compile_formula(formula, format, variables, mode=mode, saturate=saturate, seed=seed)
    again = program.after(variable)
    count = checked_turns(points, "points", 2, len(again))
    texts, is_logarithmic = _spread(_end("from", low), _end("to", high), count)
    machine, reference = Machine(program), Reference(program, variable)
    todo: Sequence[Instruction] = program.instructions
    results, errors, how_nearly = [], [], ""
    for text in paced(texts, progress):
        machine.slots[program.variables[variable]] = x = read_number(text)
        try:
            machine.run(todo)
            result, todo = machine.value, again
        except NoNaN:
            result = NAN
        true = reference.at(x)
        results.append(as_float(result))
        errors.append(_error(result, true))
        if errors[-1] == 0:
            how_nearly = how_nearly or true.how_nearly
    return Sweep(
        program, variable, is_logarithmic, texts, tuple(results), tuple(errors), how_nearly
    )


def _error(result: Value, true: Truth) -> float:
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


def _end(name: str, number: Any) -> float:
    value = value_of(name, number)
    if not -FP64.largest <= value <= FP64.largest:
        raise InputError("A sweep's ends must be finite, and no larger than 1.7e308.")
    return float(value)


def _spread(low: float, high: float, count: int) -> tuple[tuple[str, ...], bool]:
    """Points in equal ratios if one end is 100 times the other, and else evenly spaced."""
    if not low < high:
        raise InputError("A sweep must start below its end.")
    shares = [turn / (count - 1) for turn in range(1, count - 1)]
    small, large = sorted((abs(low), abs(high)))
    is_logarithmic = (low > 0 or high < 0) and large >= 100 * small
    if is_logarithmic:
        inner = [math.copysign(abs(low) ** (1 - t) * abs(high) ** t, low) for t in shares]
    else:
        inner = [low * (1 - t) + high * t for t in shares]
    # As few digits as keep the points apart and evenly spread.
    digits = min(17, 2 + math.ceil(math.log10(count * max(1, large / (high - low)))))
    texts = [repr(low), *(repr(float(f"{x:.{digits}g}")) for x in inner), repr(high)]
    tidy = [text.removesuffix(".0").replace("e+", "e").replace("e-0", "e-") for text in texts]
    return tuple(tidy), is_logarithmic
