"""A program on many elements at once, with the very bits that machine.py gives for each.

float64 gives a result that is close. If a little more and a little less than that round alike,
so does the exact result. The few elements that are left in doubt go the exact way.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, fmpq
from numpy.typing import NDArray

from floatviz.exact.arithmetic import add
from floatviz.exact.formats import FP64, Format
from floatviz.exact.modes import Mode, random_draw
from floatviz.exact.rounding import Rounded
from floatviz.exact.values import Value, from_float
from floatviz.formula.bounds import PRECISIONS, Real, precision
from floatviz.formula.machine import (
    NoNaN,
    as_rounding_of,
    draw_index,
    exact_elements,
    exact_result,
    no_nan,
    rounded,
)
from floatviz.formula.operations import OPERATIONS, Float64, Recipe
from floatviz.formula.pacing import paced
from floatviz.formula.program import Instruction, Program
from floatviz.formula.reals import reals_of, true_results
from floatviz.formula.truth import as_float
from floatviz.simulate.arrays import Floats, Integers
from floatviz.simulate.grid import PackedGrid, packed_grid, round_float, unpacked
from floatviz.simulate.jit import kernel

Mask = NDArray[np.bool_]

_DOUBT = 2.0**-40
_SAFE_SIZE = 2.0**400  # within this of 1, no square on the way has left float64's normal range


def in_float64(instruction: Instruction, operands: Sequence[Floats]) -> Floats:
    with np.errstate(all="ignore"):
        return _WideArithmetic(instruction.spans_elements)(instruction.operation, *operands)


def floats_of(values: Iterable[Value]) -> Floats:
    return np.array(list(map(as_float, values)))


class _WideArithmetic:
    def __init__(self, spans_elements: bool) -> None:
        self._spans_elements = spans_elements

    def __call__(self, operation: str, *operands: Floats | int | Fraction) -> Floats:
        columns = [x if isinstance(x, np.ndarray) else np.array([float(x)]) for x in operands]
        entry = OPERATIONS[operation]
        if isinstance(entry, Recipe):
            return entry.build(self, *columns)
        return entry.in_float64(*columns)

    def fold(self, operation: str, x: Floats) -> Floats:
        if not self._spans_elements:
            return x
        if operation != "+":
            return getattr(np, operation).reduce(x, keepdims=True)
        is_tame = bool((abs(x) < 1e300).all())  # fsum raises on an overflow
        return np.array([math.fsum(x.tolist()) if is_tame else x.sum()])

    def count(self, x: Floats) -> int:
        return x.size if self._spans_elements else 1

    def pick(self, x: Floats, index: Floats) -> Floats:
        return x[index.astype(int)] if self._spans_elements else x

    def join(self, *parts: Floats) -> Floats:
        return np.concatenate(parts)


class ArrayMachine:
    """For vectors, whose elements each have their own random draws, or the points of a sweep."""

    def __init__(self, program: Program, *, is_sweep: bool = False) -> None:
        self.program, self._is_sweep = program, is_sweep
        self.typed: list[Sequence[Value] | None] = list(program.slots)
        self.values: dict[int, Floats] = {}  # by slot
        self.unrounded: dict[int, Floats] = {}  # likewise, and only roughly
        self.failed: Mask = np.zeros(1, bool)  # the points that made a NaN which has no code
        self._is_sure: dict[int, Mask] = {}
        self._spanned: dict[int, Callable[[int], Value]] = {}

    def run(self) -> Floats:
        """The elements of the formula's result."""
        with np.errstate(all="ignore"):
            for instruction in paced(self.program.instructions):
                self.values[instruction.target] = self._results(instruction)
        return self.values[self.program.last.target]

    def element(self, instruction: Instruction, index: int) -> Rounded:
        """One element of an instruction's result, by the exact way."""
        typed = self.typed[instruction.operands[0]]
        turn = 0 if self._is_sweep else index
        if typed is not None:
            return rounded(self.program, instruction, typed[index], turn)
        columns = [self.values[slot] for slot in instruction.operands]
        if not instruction.spans_elements:
            operands = [from_float(float(column[index % column.size])) for column in columns]
            return rounded(self.program, instruction, exact_result(instruction, operands), turn)
        if instruction.target not in self._spanned:
            reals = [reals_of(column.tolist()) for column in columns]
            self._spanned[instruction.target] = exact_elements(instruction, reals)
        exact = self._spanned[instruction.target](index)
        if instruction.adds_in_order:
            return as_rounding_of(exact, self._added_in_order(instruction, columns[0]))
        return rounded(self.program, instruction, exact, turn)

    def is_exact(self, instruction: Instruction) -> bool:
        """Whether no element of the instruction's result was rounded."""
        values, rough = self.values[instruction.target], self.unrounded[instruction.target]
        with np.errstate(all="ignore"):
            if (abs(values - rough) > abs(rough) * _DOUBT).any():
                return False
        is_same = (values == rough) | np.isnan(rough)
        doubtful = np.flatnonzero(~(self._is_sure[instruction.target] & is_same))
        groups = self._alike(instruction, doubtful.tolist())
        return all(self.element(instruction, group[0]).is_exact for group in groups)

    def _added_in_order(self, instruction: Instruction, terms: Floats) -> Rounded:
        total: Value = Fraction(0)
        for turn, term in enumerate(terms.tolist()):
            result = rounded(self.program, instruction, add(total, term), turn)
            total = result.value
        return result

    def _results(self, instruction: Instruction) -> Floats:
        rough, is_sure = self._rough(instruction)
        self.unrounded[instruction.target], self._is_sure[instruction.target] = rough, is_sure
        if self._float64_has_rounded(instruction):
            is_sure = is_sure | (np.isfinite(rough) & (rough != 0))
        is_safe = (abs(rough) < _SAFE_SIZE) & (abs(rough) > 1 / _SAFE_SIZE)
        less = self._rounded(instruction, np.where(is_sure, rough, rough * (1 - _DOUBT)))
        more = self._rounded(instruction, np.where(is_sure, rough, rough * (1 + _DOUBT)))
        is_decided = is_sure | (is_safe & (less == more))
        if instruction.adds_in_order:
            is_decided[:] = False
        self._settle(instruction, less, np.flatnonzero(~is_decided).tolist())
        if not instruction.format.has_nan:
            if self._is_sweep:
                self.failed = self.failed | np.isnan(less)
            elif np.isnan(less).any():
                raise no_nan(instruction)
        return less

    def _settle(self, instruction: Instruction, results: Floats, doubtful: list[int]) -> None:
        for group in self._alike(instruction, doubtful):
            try:
                results[group] = float(self.element(instruction, group[0]))
            except NoNaN:
                results[group] = math.nan

    def _alike(self, instruction: Instruction, elements: list[int]) -> Iterable[list[int]]:
        """The elements in groups that must have one result: a masked vector has many alike."""
        columns = [self.values[slot] for slot in instruction.operands if slot in self.values]
        draws_differ = instruction.mode is Mode.STOCHASTIC and not self._is_sweep
        if not columns or draws_differ or instruction.operation == "join":
            return [[index] for index in elements]
        groups = defaultdict(list)
        for index in elements:
            groups[b"".join([x[index % x.size].tobytes() for x in columns])].append(index)
        return groups.values()

    def _float64_has_rounded(self, instruction: Instruction) -> bool:
        is_typed = self.typed[instruction.operands[0]] is not None
        return (
            instruction.format == FP64
            and instruction.mode is Mode.NEAREST_EVEN
            and (is_typed or OPERATIONS[instruction.operation].trust is Float64.NEAREST)
        )

    def _rough(self, instruction: Instruction) -> tuple[Floats, Mask]:
        """The results to 40 bits, or else NaN; and which of them are sure to be exact."""
        if (typed := self.typed[instruction.operands[0]]) is not None:
            rough = floats_of(typed)
            is_sure = np.zeros(rough.size, bool)
            for index in np.flatnonzero((rough == 0) | ~np.isfinite(rough)).tolist():
                is_sure[index] = isinstance(typed[index], float) or not typed[index]
            return rough, is_sure
        operands = [self.values[slot] for slot in instruction.operands]
        trust = OPERATIONS[instruction.operation].trust
        if trust is Float64.UNSTABLE:
            with precision(PRECISIONS[0]):
                reals = true_results(instruction, [reals_of(x.tolist()) for x in operands])
                rough = np.array(list(map(_as_rough, reals)))
            return rough, np.array([type(real) is float for real in reals]) & (rough != 0)
        rough = in_float64(instruction, operands)
        if trust is Float64.NEAREST:
            return rough, _is_exact(instruction, operands, rough)
        return rough, np.full(rough.size, trust is Float64.EXACT)

    def _rounded(self, instruction: Instruction, x: Floats) -> Floats:
        draws = np.zeros(x.size, np.int64)
        if instruction.by_way_of:
            x = _round(x, instruction.by_way_of, Mode.NEAREST_EVEN, False, draws)
        if instruction.mode is Mode.STOCHASTIC:
            turns: Any = draws if self._is_sweep else np.arange(x.size)
            index = draw_index(self.program, instruction, turns)
            draws = np.asarray(random_draw(self.program.seed, index))
        return _round(x, instruction.format, instruction.mode, self.program.saturate, draws)


def _as_rough(real: Real) -> float:
    if type(real) is fmpq:
        real = arb(real)
    is_known = type(real) is float or (real is not None and real.rel_accuracy_bits() > 50)
    return float(real) if is_known else math.nan


def _is_exact(instruction: Instruction, operands: Sequence[Floats], result: Floats) -> Mask:
    """Where float64's +, −, ×, ÷ or square root is known to have lost nothing."""
    x, y = operands[0], operands[-1]
    is_trivial = (x == 0) | (y == 0) | ~np.isfinite(x) | ~np.isfinite(y)
    match instruction.operation:
        case "+" | "-":
            y = y if instruction.operation == "+" else -y
            is_exact = is_trivial | ((result - x == y) & (result - y == x))
            # When rounding down, x − x is -0.
            return is_exact & (result != 0) if instruction.mode is Mode.DOWN else is_exact
        case "*":
            return is_trivial | (_is_short(x) & _is_short(y))
        case "/":
            return is_trivial | (_is_short(result) & _is_short(y) & (result * y == x))
    return is_trivial


def _is_short(x: Floats) -> Mask:
    """Whether fp32 holds it. float64 holds the product of any two such."""
    return x.astype(np.float32) == x


def _round(x: Floats, format: Format, mode: Mode, saturate: bool, draws: Integers) -> Floats:
    results = np.empty_like(x)
    _round_each(x, results, packed_grid(format, saturate), mode.code, draws)
    return results


@kernel
def _round_each(x: Floats, out: Floats, packed: PackedGrid, mode: int, draws: Integers) -> None:
    grid = unpacked(packed)
    for i in range(x.size):
        out[i] = round_float(x[i], grid, mode, draws[i])
