"""One evaluation, with every step kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

from floatviz.exact.errors import quoted
from floatviz.exact.formula.blame import Blame, find_blame
from floatviz.exact.formula.program import Program, compile_formula
from floatviz.exact.formula.run import Run
from floatviz.exact.formula.steps import Step
from floatviz.exact.formula.truth import Reference, Truth
from floatviz.exact.formula.wording import against, shown
from floatviz.exact.modes import Mode
from floatviz.exact.rounding import Rounded, round_value
from floatviz.exact.words import counted, listed

_MOST_LISTED_STEPS = 4


@dataclass(frozen=True, repr=False)
class Evaluation:
    steps: tuple[Step, ...]
    is_repeated: bool = False  # then even an error within one rounding can add up

    @property
    def result(self) -> Rounded:
        return self.steps[-1].result

    @property
    def code(self) -> int:
        return self.result.code

    @property
    def true(self) -> Truth:
        return self.steps[-1].true

    @property
    def error(self) -> Fraction | None:
        """The distance from the true value, as a share of it."""
        return self.steps[-1].drift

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
        drift = self.steps[-1].drift
        return drift is not None and drift <= self.result.format.epsilon / 2 and self.is_best

    @cached_property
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

    def __float__(self) -> float:
        return float(self.result)

    def __repr__(self) -> str:
        return "\n".join([*map(repr, self.steps), self.finding])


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
    mode: Mode | str = Mode.NEAREST_EVEN,
    seed: int = 0,
    saturate: bool = False,
) -> Evaluation:
    """Work out `formula`, rounding each literal, variable and operation once."""
    program = compile_formula(formula, format, variables, mode, seed, saturate)
    return traced(program)


def traced(program: Program) -> Evaluation:
    run = Run(program)
    run.walk(program.instructions)
    return Evaluation(steps_of(program, run.results))


def steps_of(program: Program, results: Mapping[int, Rounded]) -> tuple[Step, ...]:
    """Each instruction's rounded result, beside its true value."""
    steps: dict[int, Step] = {}  # by slot
    truths = Reference(program).of_each_step()
    for instruction, true in zip(program.instructions, truths, strict=True):
        number, result = len(steps) + 1, results[instruction.target]
        operands = tuple(steps[slot] for slot in instruction.operands if slot in steps)
        lineage = frozenset([number]).union(*(operand.lineage for operand in operands))
        steps[instruction.target] = Step(
            number, instruction.place, instruction.operation, operands, result, true, lineage
        )
    return tuple(steps.values())
