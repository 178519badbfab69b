"""One evaluation, with every step kept."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from floatviz.exact.formula.program import compile_formula
from floatviz.exact.formula.run import Run
from floatviz.exact.formula.steps import Step
from floatviz.exact.formula.truth import Reference, Truth
from floatviz.exact.modes import Mode
from floatviz.exact.printing import about, brief, percent
from floatviz.exact.rounding import Rounded, round_value
from floatviz.exact.stored import Stored
from floatviz.exact.values import is_finite

_SENSITIVE = 16  # a step that multiplies the error by this much is worth naming


@dataclass(frozen=True, repr=False)
class Evaluation:
    steps: list[Step]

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
    def first_trouble(self) -> Step | None:
        return next((step for step in self.steps if step.trouble), None)

    @property
    def finding(self) -> str:
        """One sentence: the result, the true value, and the first step that went wrong."""
        outcome = f"In {self.result.format} the result is {shown(self.result)}"
        outcome += against(self.result, self.true)
        troubles = [(step.name, step.trouble) for step in self.steps if step.trouble]
        if troubles:
            # An early mishap that does little harm must not hide one that ruins the result.
            gravest = max(troubles, key=lambda named: named[1].gravity)
            told = dict([troubles[0], gravest])
            story = "; then ".join(f"{name} {trouble.clause}" for name, trouble in told.items())
            link = "; that is as near as the format gets, though" if self.is_best else ":"
            return f"{outcome}{', though' if self.error == 0 else link} {story}."
        if step := next((step for step in self.steps if step.magnifies(_SENSITIVE)), None):
            source = max(step.operands, key=lambda operand: operand.drift or 0)
            return (
                f"{outcome}: {step.name} magnifies an earlier rounding, which left "
                f"{shown(source.result)} in place of {source.true.text(digits_for(source.result))}."
            )
        inexact = sum(not step.result.is_exact for step in self.steps)
        if not inexact:
            return f"{outcome}: nothing is rounded."
        roundings = "one ordinary rounding" if inexact == 1 else f"{inexact} ordinary roundings"
        return f"{outcome}, after {roundings}."

    def __float__(self) -> float:
        return float(self.result)

    def __repr__(self) -> str:
        return "\n".join([*map(repr, self.steps), self.finding])


def shown(number: Stored) -> str:
    return "NaN" if number.kind == "nan" else brief(number.value, digits_for(number))


def digits_for(number: Stored) -> int:
    """Enough to tell a value from its neighbours, and to show a 16-bit one near 1 in full."""
    return 18 if number.format.precision > 32 else 12


def against(result: Stored, true: Truth) -> str:
    """The clause that follows a result and sets it beside the true value."""
    error = true.error(result.value)
    if error == 0:
        return f", which is the true value{true.how_nearly}"
    if true.value is not None and not is_finite(true.value):
        return ", and the formula has no finite true value"
    clause = f", where the true value is {true.text(digits_for(result))}"
    return clause if error is None else f"{clause} (off by {share(error)})"


def share(error: Fraction) -> str:
    """A relative error in the form that is easiest to read at its size."""
    if error > 10:
        return f"{about(error)} times the value"
    return percent(error) if error >= 1e-6 or not error else f"1 part in {about(1 / error, 2)}"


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
    run = Run(program)
    run.walk(program.instructions)
    steps: dict[int, Step] = {}
    truths = Reference(program).of_each_step()
    for instruction, true in zip(program.instructions, truths, strict=True):
        operands = tuple(steps[slot] for slot in instruction.operands if slot in steps)
        result = run.results[instruction.target]
        steps[instruction.target] = Step(
            len(steps) + 1, instruction.place, instruction.name, operands, result, true
        )
    return Evaluation(list(steps.values()))
