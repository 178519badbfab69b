"""One evaluation, with every step kept."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from floatviz.exact.errors import quoted
from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode
from floatviz.exact.results import EqualByBits, Result, Table, worked_once
from floatviz.exact.rounding import Rounded, round_value
from floatviz.exact.words import counted, listed
from floatviz.formula.blame import Blame, find_blame
from floatviz.formula.machine import Machine
from floatviz.formula.program import Program, compile_formula
from floatviz.formula.steps import Step
from floatviz.formula.truth import Reference, Truth
from floatviz.formula.wording import against, shown

_MOST_LISTED_STEPS = 4


class Outcome(EqualByBits, Result):
    """A formula's stored result, beside its true value."""

    result: Rounded
    true: Truth

    @property
    def code(self) -> int:
        return self.result.code

    @property
    def error(self) -> Fraction | None:
        """The result less the true value, if both are finite."""
        if self.true.finite is None or not self.result.is_finite:
            return None
        return Fraction(self.result.value) - self.true.finite

    @property
    def relative_error(self) -> Fraction | None:
        """The size of the error as a share of the true value, where that has a meaning."""
        return self.true.relative_error(self.result.value)

    def _format_and_code(self) -> tuple[Format, int]:
        return self.result.format, self.code

    def __float__(self) -> float:
        return float(self.result)


class Evaluation(Outcome):
    steps: tuple[Step, ...]
    is_repeated: bool = False  # then even an error within one rounding can add up

    @property
    def is_best(self) -> bool:
        """Whether the result is the finite value of its format nearest to the true value."""
        true, result = self.true.finite, self.result
        if true is None or not result.is_finite:
            return False
        return round_value(true, result.format, Mode.NEAREST_EVEN).value == result.value

    @property
    def is_ordinary(self) -> bool:
        """Whether the result is the best, and no further off than one rounding usually is."""
        error = self.relative_error
        return error is not None and error <= self.result.format.epsilon / 2 and self.is_best

    @worked_once
    def blame(self) -> Blame:
        """Which troubles matter and which are harmless, as shown by experiment."""
        if not (self.is_repeated or any(step.trouble for step in self.steps)):
            return Blame()
        blame, last = find_blame(self.steps), self.steps[-1]
        if self.is_repeated or not self.is_ordinary:
            return blame
        # Mending an earlier step could not give better bits than these.
        kept = tuple(step for step in blame.troubles if step is last)
        harmless = tuple(step for step in self.steps if step.trouble and step not in kept)
        return Blame(troubles=kept, harmless=harmless)

    @property
    def first_trouble(self) -> Step | None:
        """The first step in trouble that matters to the result, if any does."""
        return next(iter(self.blame.troubles), None)

    @property
    def cause(self) -> str | None:
        """The first trouble in a few words: `overflow in “x*x”`."""
        step = self.first_trouble
        return f"{step.trouble.kind} in {quoted(step.text)}" if step and step.trouble else None

    @property
    def evidence(self) -> str | None:
        """The experiment that bears the named cause out, as a sentence."""
        causes, mended = self.blame.causes, self.blame.mended
        if not (causes and mended):
            return None
        return (
            f"With no rounding in {_numbered(causes)} or in what follows from there, "
            f"the result would be {mended.roughly}."
        )

    @property
    def finding(self) -> str:
        outcome = f"In {self.result.format} the result is {shown(self.result)}"
        outcome += against(self.result, self.true)
        if step := self.first_trouble:
            joint = "; that is as near as the format gets, though" if self.is_best else ":"
            return f"{outcome}{joint} {_told(step)}.{self._other_causes(step)}"
        inexact = sum(1 for step in self.steps if not step.result.is_exact)
        troubled = [step for step in self.steps if step.trouble]
        if not troubled:
            if inexact:
                return f"{outcome}, after {counted(inexact, 'ordinary rounding')}."
            return f"{outcome}: nothing is rounded."
        if self.true.finite is None:
            return f"{outcome}. On the way, {_told(troubled[0])}."
        if self.blame.causes:
            outcome += f", mostly from ordinary rounding in {_numbered(self.blame.causes)}"
        if self.blame.harmless:
            return f"{outcome}. The trouble in {_numbered(self.blame.harmless)} is harmless."
        return f"{outcome}."

    def _other_causes(self, named: Step) -> str:
        others = [step for step in self.blame.causes if step is not named]
        if not others:
            return ""
        if named in self.blame.causes:
            return f" Harm is also done in {_numbered(others)}."
        return f" The error comes from {_numbered(others)}."

    def label(self, step: Step) -> str | None:
        """The kind of a step's trouble, which says so if it is harmless."""
        if not step.trouble:
            return None
        return f"harmless {step.trouble.kind}" if step in self.blame.harmless else step.trouble.kind

    def _figure(self) -> Table:
        head = ["Step", "Part of the formula", "Calculation", "Result", "True value", "Trouble"]
        rows = [
            [s.number, s.text, s.calculation, shown(s.result), s.true.text(), self.label(s)]
            for s in self.steps
        ]
        return Table(head, rows, [step.number - 1 for step in self.blame.troubles[:1]])


def _told(step: Step) -> str:
    assert step.trouble
    return f"step {step.number}, {quoted(step.text)}, {step.trouble.clause}"


def _numbered(steps: Sequence[Step]) -> str:
    """`step 2`, `steps 2 and 4`, or `steps 2, 4, 6 and 9 others`."""
    numbers = [str(step.number) for step in steps]
    if len(numbers) > _MOST_LISTED_STEPS:
        numbers[_MOST_LISTED_STEPS - 1 :] = [f"{len(steps) - _MOST_LISTED_STEPS + 1} others"]
    return f"step {numbers[0]}" if len(steps) == 1 else f"steps {listed(numbers)}"


def evaluate(
    formula: str,
    format: object,
    variables: Mapping[str, Any] | None = None,
    *,
    mode: Mode | str = Mode.NEAREST_EVEN,
    saturate: bool = False,
    seed: int = 0,
) -> Evaluation:
    """Work out `formula` in `format`, rounding each literal, variable and operation once.

    `variables` gives each name a number, as `round_number` takes one. Returns an Evaluation,
    with the `result`, the `true` value, the `steps` and the `first_trouble` that matters.
    Raises InputError for a mistake in the formula, or a NaN in a format that has none.
    """
    program = compile_formula(formula, format, variables, mode=mode, saturate=saturate, seed=seed)
    return trace(program)


def trace(
    program: Program, machine: Machine | None = None, *, is_repeated: bool = False
) -> Evaluation:
    """Run a program and keep every step, or take the steps from a `machine` that has run it."""
    if machine is None:
        machine = Machine(program)
        machine.run(program.instructions)
    steps: dict[int, Step] = {}  # by slot
    truths = Reference(program).of_each_step()
    for instruction, true in zip(program.instructions, truths, strict=True):
        number, result = len(steps) + 1, machine.results[instruction.target]
        operands = tuple(steps[slot] for slot in instruction.operands if slot in steps)
        lineage = frozenset([number]).union(*(operand.lineage for operand in operands))
        steps[instruction.target] = Step(
            number, instruction.place, instruction.operation, operands, result, true, lineage
        )
    return Evaluation(result, true, tuple(steps.values()), is_repeated)
