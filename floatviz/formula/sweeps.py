"""A formula's error as one variable runs over a range."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP64, Format
from floatviz.exact.modes import Mode
from floatviz.exact.parsing import read_number
from floatviz.exact.results import Result, worked_once
from floatviz.exact.values import Value, from_float
from floatviz.exact.words import counted, listed
from floatviz.formula.compiler import compile_formula, variables_of
from floatviz.formula.curves import curves
from floatviz.formula.evaluation import Evaluation, trace
from floatviz.formula.languages import Rules
from floatviz.formula.machine import NoNaN
from floatviz.formula.pacing import Progress, checked_turns, paced
from floatviz.formula.program import Program
from floatviz.formula.truth import Reference, error_as_float
from floatviz.formula.variables import checked_variables, usual_variable, value_of
from floatviz.formula.wording import WHOLLY_WRONG, share

_POINTS_AT_ONCE = 500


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
        usable = [error for error in errors if error <= WHOLLY_WRONG]
        of_all = f"of {len(self.points):,} points"
        clauses = []
        if self.failures:
            clauses.append(f"gives inf or NaN at {len(self.failures):,} {of_all}")
        if wrong := len(errors) - len(usable):
            count = f"{wrong:,} more" if self.failures else f"{wrong:,} {of_all}"
            clauses.append(f"is off by more than {WHOLLY_WRONG:.0%} at {count}")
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
    rules: Rules | str | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """Evaluate `formula` at so many `points`, as `variable` runs from `low` to `high`.

    The variable is x, or else the formula's first. `progress` is told the share that is done.
    The other arguments are `evaluate`'s. Returns a Sweep, with the `results` and their
    `relative_errors`. Raises InputError for bad input, or for too much work.
    """
    variables = checked_variables(variables)
    variable = str(variable or usual_variable(variables_of(formula, variables, rules)))
    variables = {**variables, variable: 1}  # until the points replace it
    program = compile_formula(
        formula, format, variables, mode=mode, saturate=saturate, seed=seed, rules=rules
    )
    count = checked_turns(points, "points", 2, len(program.after(variable)))
    texts, is_logarithmic = _spread(_end("from", low), _end("to", high), count)
    reference = Reference(program, variable)
    results, errors, how_nearly = list[float](), list[float](), ""
    for turn in paced(range(count), "points", progress):
        if turn % _POINTS_AT_ONCE == 0:
            xs = list(map(read_number, texts[turn : turn + _POINTS_AT_ONCE]))
            results += _results_at(xs, program, variable)
            quick = reference.errors(results[turn:], xs)
        error = quick[turn % _POINTS_AT_ONCE]
        if error is None:
            true = reference.at(xs[turn % _POINTS_AT_ONCE])
            error = error_as_float(from_float(results[turn]), true)
            if error == 0:
                how_nearly = how_nearly or true.how_nearly
        errors.append(error)
    return Sweep(
        program, variable, is_logarithmic, texts, tuple(results), tuple(errors), how_nearly
    )


def _results_at(points: Sequence[Value], program: Program, variable: str) -> list[float]:
    from floatviz.formula.arrays import ArrayMachine  # loads numba, which `evaluate` may not need

    machine = ArrayMachine(program, is_sweep=True)
    machine.typed[program.variables[variable]] = points
    results = machine.run()
    return np.where(machine.failed, math.nan, results).tolist()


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
