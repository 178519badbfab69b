"""A formula's error as one variable runs over a range."""

import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP64, Format
from floatviz.exact.formula.pacing import Progress, checked_turns, paced
from floatviz.exact.formula.program import compile_formula, value_of
from floatviz.exact.formula.run import NoNaN, Run
from floatviz.exact.formula.trace import share
from floatviz.exact.formula.truth import Reference, Truth, as_float
from floatviz.exact.modes import Mode
from floatviz.exact.parsing import read_number
from floatviz.exact.values import OffScale, Value, is_finite


@dataclass(frozen=True, repr=False)
class Sweep:
    variable: str
    format: Format
    is_logarithmic: bool
    points: list[str]  # short decimals: `evaluate` gives the same bits for the same text
    results: list[float]
    errors: list[float]  # relative; inf where the result fails, NaN where there is no true value

    @cached_property
    def failures(self) -> list[int]:
        """Where the true value is a number, but the result is inf or NaN."""
        pairs = enumerate(zip(self.errors, self.results, strict=True))
        return [
            i for i, (error, result) in pairs if error == math.inf and not math.isfinite(result)
        ]

    @cached_property
    def worst(self) -> int | None:
        """The first failure, or else the point with the largest error."""
        judged = [i for i, error in enumerate(self.errors) if not math.isnan(error)]
        return max(self.failures or judged, key=self.errors.__getitem__, default=None)

    @cached_property
    def finding(self) -> str:
        span = f"For {self.variable} from {self.points[0]} to {self.points[-1]}"
        if self.worst is None:
            return f"{span}, the formula has no true value to set its result against."
        where, largest = f"{self.variable} = {self.points[self.worst]}", self.errors[self.worst]
        count = f"{len(self.points):,} points"
        if failed := len(self.failures):
            failing = f"{self.format} gives inf or NaN at {failed:,} of {count}"
            rest = max((error for error in self.errors if error < math.inf), default=0)
            elsewhere = f", and elsewhere is off by up to {share(Fraction(rest))}" if rest else ""
            return f"{span}, {failing}, first at {where}{elsewhere}."
        if not largest:
            return f"{span}, {self.format} gives the true value at all {count} that have one."
        if largest == math.inf:
            return (
                f"{span}, {self.format} is furthest off at {where}, where the true value vanishes."
            )
        typical = statistics.median(error for error in self.errors if not math.isnan(error))
        return (
            f"{span}, {self.format} is typically off by {share(Fraction(typical))}, "
            f"and at worst by {share(Fraction(largest))}, at {where}."
        )

    def __repr__(self) -> str:
        return self.finding


def sweep(
    formula: str,
    format: object,
    variable: str,
    low: Any,
    high: Any,
    points: int = 2_000,
    variables: Mapping[str, Any] | None = None,
    mode: Mode | str = Mode.NEAREST_EVEN,
    seed: int = 0,
    saturate: bool = False,
    progress: Progress | None = None,
) -> Sweep:
    """Evaluate from `low` to `high`: in equal ratios if one is 100 times the other, else evenly."""
    program = compile_formula(
        formula, format, {**(variables or {}), variable: 1}, mode, seed, saturate
    )
    again = program.after(variable)
    count = checked_turns(points, "points", 2, len(again))
    texts, is_logarithmic = _spread(_end("from", low), _end("to", high), count)
    run, reference = Run(program), Reference(program, variable)
    slot, todo = program.variables[variable], program.instructions
    results, errors = [], []
    for turn in paced(count, progress):
        run.slots[slot] = x = read_number(texts[turn])
        try:
            run.walk(todo)
            result, todo = run.slots[program.instructions[-1].target], again
        except NoNaN:
            result = math.nan
        results.append(as_float(result))
        errors.append(_error(result, reference.at(x)))
    return Sweep(variable, program.instructions[-1].format, is_logarithmic, texts, results, errors)


def _error(result: Value, true: Truth) -> float:
    if isinstance(true.value, OffScale):  # a finite result is nothing beside it, or it beside that
        is_dwarfed = not result or (is_finite(result) and abs(true.value) > 1)
        return 1.0 if is_dwarfed else math.inf
    if true.finite is None:
        return math.nan
    error = true.error(result)
    return math.inf if error is None else as_float(error)


def _end(name: str, number: Any) -> float:
    value = value_of(name, number)
    if not -FP64.largest <= value <= FP64.largest:
        raise InputError("A sweep's ends must be finite, and no larger than 1.7e308.")
    return float(value)


def _spread(low: float, high: float, count: int) -> tuple[list[str], bool]:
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
    return tidy, is_logarithmic
