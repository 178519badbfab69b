"""One evaluation, with every step kept."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import BF16, FP16, FP32, FP64, Format
from floatviz.exact.modes import Mode
from floatviz.exact.printing import brief
from floatviz.exact.results import EqualByBits, Result, Table, worked_once
from floatviz.exact.rounding import Rounded, round_value
from floatviz.exact.values import from_float
from floatviz.exact.words import counted, listed
from floatviz.formula.blame import Blame, find_blame
from floatviz.formula.fixes import Fix, find_fix, tolerance
from floatviz.formula.languages import Dialect, Language, Rules
from floatviz.formula.machine import Machine
from floatviz.formula.program import Program
from floatviz.formula.request import Request
from floatviz.formula.steps import Step
from floatviz.formula.tracing import experiments_on, results_of, traced
from floatviz.formula.truth import Truth
from floatviz.formula.variables import checked_variables
from floatviz.formula.wording import WHOLLY_WRONG, against, digits_for, shown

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
    """If the result is a vector, `result`, `true` and the blame are those of its worst element."""

    steps: tuple[Step, ...]
    relative_errors: tuple[float, ...]  # of each element: inf if it fails, NaN with no true value
    program: Program
    request: Request | None = None  # which a turn of a sweep or a repeat has not
    is_repeated: bool = False  # then even an error within one rounding can add up

    @property
    def values(self) -> list[float]:
        """The elements of the result. A comparison gives 1 or 0."""
        return list(self.steps[-1].values)

    @property
    def element(self) -> int:
        """The element that the finding is about, counted from 0."""
        return self.steps[-1].element

    @property
    def language(self) -> Language:
        return self.program.language

    @property
    def rules(self) -> Rules:
        return self.language.rules

    def _format_and_code(self) -> tuple[Format, int]:
        """A vector's code is those of its elements, end to end."""
        format, code = self.result.format, 0
        if not self.steps[-1].is_vector:
            return format, self.code
        for value in self.values:
            code = code << format.width | round_value(value, format, Mode.NEAREST_EVEN).code
        return format, code | 1 << format.width * len(self.values)

    def __float__(self) -> float:
        if self.steps[-1].is_vector:
            raise InputError("This result is a vector. Its elements are in .values.")
        return float(self.result)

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
        blame, last = self._experimented, self.steps[-1]
        if self.is_repeated or not self.is_ordinary:
            return blame
        # Mending an earlier step could not give better bits than these.
        kept = tuple(step for step in blame.troubles if step is last)
        harmless = tuple(step for step in self.steps if step.trouble and step not in kept)
        return Blame(troubles=kept, harmless=harmless)

    @worked_once
    def _experimented(self) -> Blame:
        return find_blame(self.steps, *experiments_on(self.program, self.steps))

    @worked_once
    def fix(self) -> Fix | None:
        """The smallest part to widen to fp32, if that mends what a trouble has ruined."""
        if not (self.request and self.first_trouble and self.blame.causes) or self.is_best:
            return None
        if self.relative_errors[self.element] <= tolerance(self.result.format):
            return None
        return find_fix(self.request, self.program, self.steps, self.blame.causes)

    @worked_once
    def in_torch(self) -> tuple[int, float] | None:
        """An element that torch would give another value, with that value, for bare arithmetic."""
        program, formats = self.program, {step.result.format for step in self.steps}
        is_bare = program.language[:2] == (Rules.PLAIN, Dialect.BARE) and formats <= {
            program.format,
            FP64,
        }
        is_usual = self.result.mode is Mode.NEAREST_EVEN and not program.saturate
        if not (self.request and program.variables and is_bare and is_usual):
            return None
        if program.format not in (FP16, BF16, FP32, FP64):
            return None
        try:
            theirs = results_of(self.request._replace(rules=Rules.TORCH).compiled())
        except InputError:
            return None
        for element in (self.element, *range(len(theirs))):
            own, other = self.steps[-1].values[element], theirs[element]
            if own != other and not (math.isnan(own) and math.isnan(other)):
                return element, other
        return None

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
        return self._story(self._outcome()) + self._beside_torch()

    def _outcome(self) -> str:
        last, result, chosen = self.steps[-1], self.result, self.program.format
        if last.is_test and not last.is_vector and self.true.value is not None:
            answer, true = (
                "true" if value else "false" for value in (result.value, self.true.value)
            )
            beside = "as it should be" if answer == true else f"where it should be {true}"
            return f"In {last.sources[0].result.format} the result is {answer}, {beside}"
        opening, noun = f"In {result.format}", "result"
        if result.format != chosen and any(step.result.format == chosen for step in self.steps):
            opening, noun = (
                f"From {chosen},",
                "result" if last.is_test else f"{result.format} result",
            )
        value = f"{shown(result)}{against(result, self.true)}"
        if not last.is_vector:
            return f"{opening} the {noun} is {value}"
        count = len(last.values)
        wrong = sum(1 for error in self.relative_errors if error > WHOLLY_WRONG)
        if wrong:
            some = f"all {count:,}" if wrong == count else f"{wrong:,} of the {count:,}"
            tally = f"{some} elements of the {noun} {'is' if wrong == 1 else 'are'} wholly wrong"
            return f"{opening.rstrip(',')}, {tally}. Element {last.element:,} is {value}"
        whole = f"{opening} the {noun} has {count:,} elements"
        if self.true.finite is None or not any(error > 0 for error in self.relative_errors):
            return f"{whole}. Element {last.element:,} is {value}"
        return f"{whole}. The furthest off, element {last.element:,}, is {value}"

    def _beside_torch(self) -> str:
        if self.in_torch is None:
            return ""
        element, value = self.in_torch
        given = "NaN" if math.isnan(value) else brief(from_float(value), digits_for(self.result))
        which = f" for element {element:,}" if self.steps[-1].is_vector else ""
        return f" In torch, the same code gives {given}{which}."

    def _story(self, outcome: str) -> str:
        if step := self.first_trouble:
            joint = "; that is as near as the format gets, though" if self.is_best else ":"
            return f"{outcome}{joint} {_told(step)}.{self._other_causes(step)}"
        inexact = sum(1 for step in self.steps if not step.is_exact)
        troubled = [step for step in self.steps if step.trouble]
        if not troubled:
            if inexact and self.program.has_vectors:
                return f"{outcome}, after ordinary rounding in {counted(inexact, 'step')}."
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
    which = f" at element {step.element:,}" if step.is_vector else ""
    return f"step {step.number}, {quoted(step.text)}{which}, {step.trouble.clause}"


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
    rules: Rules | str | None = None,
) -> Evaluation:
    """Work out `formula`, which may be several lines of code, with its variables in `format`.

    `variables` gives each name a number, as `round_number` takes one, or a vector. `rules` is
    "plain", "torch", "numpy" or "c"; by default, those of the language that the code shows.

    Returns an Evaluation, with the result's `values`, the `true` value, the `steps`, the
    `first_trouble` that matters and a `fix`. Raises InputError for a mistake in the code, for
    what is not supported, and for a NaN in a format that has none.
    """
    given = dict(checked_variables(variables))
    request = Request(formula, format, given, mode, saturate, seed, rules)
    program = request.compiled()
    for name, slot in program.variables.items():  # the caller may change an array before `fix` runs
        if (typed := program.slots[slot]) and not isinstance(given[name], str):
            given[name] = typed if len(typed) > 1 else typed[0]
    return trace(program, request=request)


def trace(
    program: Program,
    machine: Machine | None = None,
    *,
    request: Request | None = None,
    is_repeated: bool = False,
) -> Evaluation:
    """Run a program and keep every step, or take the steps from a `machine` that has run it."""
    steps, errors = traced(program, machine)
    return Evaluation(
        steps[-1].result, steps[-1].true, steps, errors, program, request, is_repeated
    )
