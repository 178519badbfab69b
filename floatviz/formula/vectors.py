"""The steps of a program that has vectors, each opened at the element that matters.

That of the result is its worst. A step that only feeds that element opens at the same one. A step
that feeds a sum or the like opens at the element whose rounding moves the result most.
"""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from floatviz.exact.modes import Mode
from floatviz.exact.rounding import round_value
from floatviz.exact.values import from_float
from floatviz.formula.arrays import ArrayMachine
from floatviz.formula.blame import distance
from floatviz.formula.experiments import Element, Experiments, WideExperiments
from floatviz.formula.pacing import paced
from floatviz.formula.program import Instruction, Program
from floatviz.formula.steps import Source, Step
from floatviz.formula.truth import Reference, error_as_float
from floatviz.formula.wording import WHOLLY_WRONG
from floatviz.simulate.arrays import Floats


class VectorTrace:
    def __init__(self, program: Program) -> None:
        self._program, self._reference = program, Reference(program)
        self._machine = ArrayMachine(program)
        results = self._machine.run().tolist()
        self._stored = {slot: tuple(x.tolist()) for slot, x in self._machine.values.items()}
        self._steps: dict[int, Step] = {}  # by slot
        self._inexact: set[int] = set()
        self.errors = tuple(
            self._exact_error(element, results[element]) if error is None else error
            for element, error in enumerate(self._reference.errors(results))
        )
        self._worst = self._worst_element()
        self._wide = WideExperiments(program, self._stored, self._worst)
        self._true = self._reference.of(program.last.target, self._worst)
        self._experiments: Experiments = self._wide
        if not self._wide.suffice(results[self._worst], self._true) and self.errors[self._worst]:
            self._experiments = Experiments(program, self._stored, self._worst)

    def steps(self) -> tuple[Step, ...]:
        followed = self._followed()
        for number, instruction in enumerate(paced(self._program.instructions), start=1):
            if not self._machine.is_exact(instruction):
                self._inexact.add(number)
            elements = [self._worst % instruction.length]
            if instruction.length > 1 and instruction.target not in followed:
                elements += self._suspects(instruction)
            candidates = [self._step(number, instruction, i) for i in dict.fromkeys(elements)]
            step = self._most_harmful(candidates)
            self._steps[instruction.target] = replace(step, wrong=self._wrong(instruction.target))
        return tuple(self._steps.values())

    def _wrong(self, slot: int) -> tuple[int, ...]:
        values, trues = self._machine.values[slot], self._wide.unrounded(slot)
        with np.errstate(all="ignore"):
            suspects = np.flatnonzero(~(abs(values - trues) <= abs(trues) * WHOLLY_WRONG / 2))
        stored = self._stored[slot]
        return self._reference.wrong_among(slot, {i: stored[i] for i in suspects.tolist()})

    def _exact_error(self, element: int, result: float) -> float:
        true = self._reference.of(self._program.last.target, element)
        return error_as_float(from_float(result), true)

    def _worst_element(self) -> int:
        """First a failure, then one that is wholly wrong; and of those, the furthest off."""
        last = self._program.last.target
        results, errors = self._machine.values[last], np.array(self.errors)
        trues = WideExperiments(self._program, self._stored).unrounded(last)
        with np.errstate(all="ignore"):
            apart = np.nan_to_num(errors * abs(trues), nan=0, posinf=np.finfo(float).max)
        is_failure = ~np.isfinite(results) & ~np.isnan(errors)
        for chosen in (is_failure, errors > WHOLLY_WRONG, np.isnan(results), errors > 0):
            if chosen.any():
                return int(np.argmax(np.where(chosen, apart, -1)))
        return 0

    def _followed(self) -> set[int]:
        """The slots of which only the worst element reaches the result's worst element."""
        spread: set[int] = set()
        for instruction in reversed(self._program.instructions):
            is_spread = instruction.target in spread and instruction.length > 1
            if instruction.spans_elements or is_spread:
                spread.update(instruction.operands)
        return self._stored.keys() - spread

    def _suspects(self, instruction: Instruction) -> list[int]:
        """The elements where a failure begins, or where some measure of the error is largest."""
        values = self._machine.values[instruction.target]
        own = self._machine.unrounded[instruction.target]
        operands = [self._machine.values.get(slot, own) for slot in instruction.operands]
        with np.errstate(all="ignore"):
            measures = [abs(values - own), abs(values / own - 1)]
            measures.append(abs(values / self._wide.unrounded(instruction.target) - 1))
        for is_bad in (np.isnan, np.isinf):
            begins = is_bad(values)
            for operand in operands if instruction.operation != "join" else []:
                begins &= ~is_bad(operand)
            measures.append(begins.astype(float))
        if instruction.operation in ("+", "-"):
            measures.append(((values == operands[0]) != (values == operands[1])).astype(float))
        return [element for element in map(_largest, measures) if element is not None]

    def _most_harmful(self, candidates: list[Step]) -> Step:
        troubled = [step for step in candidates if step.trouble]
        if len(candidates) == 1 or not troubled:
            return candidates[0]
        harms = {step: self._harm(step) for step in candidates}
        worst, worst_troubled = (
            max(some, key=harms.__getitem__) for some in (candidates, troubled)
        )
        return worst_troubled if 2 * harms[worst_troubled] >= harms[worst] else worst

    def _harm(self, step: Step) -> Fraction:
        """How far the result moves with just this element as it was stored."""
        before = frozenset[int]()
        if not step.trouble or step.trouble.is_rounding:  # then only its own rounding counts
            before = (step.lineage & self._inexact) - {step.number}
        with_it = self._experiments.outcome(before, Element(step.number, step.element))
        return distance(with_it.value, self._experiments.outcome(before).value)

    def _step(self, number: int, instruction: Instruction, element: int) -> Step:
        slot = instruction.target
        operands = tuple(self._steps[one] for one in instruction.operands if one in self._steps)
        return Step(
            number,
            instruction,
            operands,
            self._machine.element(instruction, element),
            self._reference.of(slot, element),
            self._program.lineages[slot],
            tuple(self._source(instruction, operand, element) for operand in operands),
            self._stored[slot],
            number not in self._inexact,
            element,
        )

    def _source(self, instruction: Instruction, operand: Step, element: int) -> Source:
        """Where all the elements go in, a NaN or an infinity stands for them, or the opened one."""
        slot = operand.instruction.target
        if instruction.spans_elements:
            values = self._machine.values[slot]
            bad = np.flatnonzero(np.isnan(values)).tolist() or np.flatnonzero(np.isinf(values))
            element = int(bad[0]) if len(bad) else operand.element
        element %= len(operand.values)
        stored = round_value(operand.values[element], operand.result.format, Mode.NEAREST_EVEN)
        return Source(stored, self._reference.of(slot, element))


def _largest(measure: Floats) -> int | None:
    known = np.nan_to_num(measure, nan=0, posinf=math.inf)
    element = int(np.argmax(known))
    return element if known[element] > 0 else None
