"""The formula again, with some steps keeping their rounded results and all the others exact."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from floatviz.exact.values import from_float
from floatviz.formula.bounds import PRECISIONS, precision
from floatviz.formula.program import Instruction, Program
from floatviz.formula.reals import reals_of, true_results
from floatviz.formula.truth import Truth, as_float, as_truth, true_input

Kept = frozenset[int]  # the numbers of the steps that keep their rounded results


class Element(NamedTuple):
    """One element of one step."""

    number: int
    position: int


class Experiments:
    """Each gives one element of the result. What two of them share is worked out once."""

    def __init__(
        self, program: Program, stored: Mapping[int, Sequence[float]], element: int = 0
    ) -> None:
        self._program, self._stored, self._element = program, stored, element
        self._steps = {one.target: (n, one) for n, one in enumerate(program.instructions, start=1)}
        self._known: dict[object, Any] = {}

    def outcome(self, kept: Kept, also: Element | None = None) -> Truth:
        for bits in PRECISIONS:
            with precision(bits):
                reals = self._column(self._program.last.target, kept, also, bits)
                outcome = as_truth(reals[self._element % len(reals)])
            if outcome.value is not None:
                break
        return outcome

    def _column(self, slot: int, kept: Kept, also: Element | None, bits: int) -> Any:
        (number, instruction), lineage = self._steps[slot], self._program.lineages[slot]
        also = also if also and also.number in lineage else None
        key = (slot,) if number in kept else (slot, kept & lineage, also, bits)
        if key in self._known:
            return self._known[key]
        if number in kept:
            column = self._as_stored(self._stored[slot])
        elif also and also.number == number:
            column = self._column(slot, kept, None, bits).copy()
            column[also.position] = self._as_stored([self._stored[slot][also.position]])[0]
        elif typed := self._program.slots[instruction.operands[0]]:
            column = self._as_typed(typed)
        else:
            operands = []
            for operand in instruction.operands:  # a comprehension would double the stack's depth
                operands.append(self._column(operand, kept, also, bits))
            column = self._worked(instruction, operands)
        self._known[key] = column
        return column

    def _as_stored(self, values: Sequence[float]) -> Any:
        return reals_of(values)

    def _as_typed(self, typed: Sequence[Any]) -> Any:
        return list(map(true_input, typed))

    def _worked(self, instruction: Instruction, operands: Sequence[Any]) -> Any:
        return true_results(instruction, operands)


class WideExperiments(Experiments):
    """In float64, which is a hundred times as quick on vectors, and nearly always exact enough."""

    def outcome(self, kept: Kept, also: Element | None = None) -> Truth:
        column = self._column(self._program.last.target, kept, also, 0)
        return Truth(from_float(float(column[self._element % column.size])), is_exact=False)

    def unrounded(self, slot: int) -> Any:
        """The true elements of a step, as float64 finds them."""
        return self._column(slot, frozenset(), None, 0)

    def suffice(self, result: float, true: Truth) -> bool:
        """Whether float64's own error is as nothing beside the one that is to be explained."""
        wide, exact = self.outcome(frozenset()).finite, true.finite
        if wide is None or exact is None:
            return False
        error = abs(Fraction(result) - exact) if math.isfinite(result) else abs(exact)
        return abs(wide - exact) * 2**16 <= min(error, abs(exact) or error)

    def _as_stored(self, values: Sequence[float]) -> Any:
        return np.array(values)

    def _as_typed(self, typed: Sequence[Any]) -> Any:
        return np.array(list(map(as_float, typed)))

    def _worked(self, instruction: Instruction, operands: Sequence[Any]) -> Any:
        from floatviz.formula.arrays import in_float64  # loads numba, which scalars do not need

        return in_float64(instruction, operands)
