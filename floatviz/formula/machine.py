"""A program in rounded arithmetic: each instruction is worked out exactly, then rounded once."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache

from flint import arb

from floatviz.exact.arithmetic import add
from floatviz.exact.errors import InputError, quoted
from floatviz.exact.modes import Mode, random_draw
from floatviz.exact.rounding import Rounded, round_value
from floatviz.exact.values import NAN, Value, is_finite
from floatviz.formula.bounds import as_real, stand_in
from floatviz.formula.operations import OPERATIONS, Primitive
from floatviz.formula.program import Instruction, Program
from floatviz.formula.reals import Reals, true_results


class NoNaN(InputError):
    """An operation is invalid in a format that has no NaN to say so."""


class Machine:
    """For a program of single numbers. It keeps its slots, so a loop redoes only what changes."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.slots: list[Value] = [typed[0] if typed else NAN for typed in program.slots]
        self.results: dict[int, Rounded] = {}  # by slot

    @property
    def value(self) -> Value:
        """The value of the last run's result, without decoding its bits again."""
        return self.slots[self.program.last.target]

    def run(self, instructions: Iterable[Instruction], turn: int = 0) -> Rounded:
        """The formula's result after these instructions. Each turn has random draws of its own."""
        for instruction in instructions:
            exact = exact_result(instruction, [self.slots[slot] for slot in instruction.operands])
            result = rounded(self.program, instruction, exact, turn)
            self.results[instruction.target], self.slots[instruction.target] = result, result.value
        return self.results[self.program.last.target]


def exact_result(instruction: Instruction, operands: Sequence[Value]) -> Value:
    """What an instruction gives for one element of each operand, before it is rounded."""
    entry = OPERATIONS[instruction.operation]
    if not isinstance(entry, Primitive):
        return exact_elements(instruction, [[as_real(x)] for x in operands])(0)
    if entry.addends:
        return add(*entry.addends(*operands), instruction.mode)  # which picks a zero's sign
    if (exact := entry.exact(*operands)) is not None:
        return exact
    return stand_in(lambda _: entry.ball(*[arb(as_real(x)) for x in operands]), entry.lean)


def exact_elements(instruction: Instruction, operands: Sequence[Reals]) -> Callable[[int], Value]:
    """A function that gives any element of an instruction's result, before it is rounded."""

    @cache
    def results(_bits: int) -> Reals:
        return true_results(instruction, operands)

    lean = OPERATIONS[instruction.operation].lean
    return lambda element: stand_in(lambda bits: results(bits)[element], lean)


def draw_index(program: Program, instruction: Instruction, turn: int) -> int:
    """A turn is one repeat of a loop, or one element of a vector."""
    return turn * len(program.slots) + instruction.target


def rounded(program: Program, instruction: Instruction, exact: Value, turn: int = 0) -> Rounded:
    format, mode, draw = instruction.format, instruction.mode, 0
    if mode is Mode.STOCHASTIC:
        draw = random_draw(program.seed, draw_index(program, instruction, turn))
    try:
        if instruction.by_way_of is None:
            return round_value(exact, format, mode, program.saturate, draw)
        first = round_value(exact, instruction.by_way_of, Mode.NEAREST_EVEN)
        return as_rounding_of(exact, round_value(first.value, format, mode, program.saturate, draw))
    except InputError:
        raise no_nan(instruction) from None


def as_rounding_of(exact: Value, last: Rounded) -> Rounded:
    """The last of several roundings, set against the exact result of the whole operation."""
    flags = last.flags
    if not flags and is_finite(exact) and last.value != exact:
        flags = ("inexact",)
        if not last.is_finite:
            flags = ("overflow", "inexact")
        elif last.kind == "zero":
            flags = ("underflow", "inexact")
    return replace(last, exact=exact, flags=flags)


def no_nan(instruction: Instruction) -> NoNaN:
    return NoNaN(f"{quoted(instruction.place.text)} is NaN, but {instruction.format} has no NaN.")
