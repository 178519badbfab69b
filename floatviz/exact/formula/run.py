"""A program in rounded arithmetic: each instruction is worked out exactly, then rounded once."""

from floatviz.exact.arithmetic import add
from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formula.bounds import around, irrational
from floatviz.exact.formula.operations import OPERATIONS
from floatviz.exact.formula.program import Instruction, Program, walk
from floatviz.exact.modes import Mode, random_draw
from floatviz.exact.rounding import Rounded, round_value
from floatviz.exact.values import Value


class NoNaN(InputError):
    """An operation is invalid in a format that has no NaN to say so."""


class Run:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.slots: list[Value] = list(program.slots)
        self.results: dict[int, Rounded] = {}  # by slot
        self._first_draw = 0

    def walk(self, instructions: list[Instruction], turn: int = 0) -> Rounded:
        """The formula's result after these instructions. Each turn has random draws of its own."""
        self._first_draw = turn * len(self.slots)
        walk(instructions, self.slots, self._apply)
        return self.results[self.program.instructions[-1].target]

    def _apply(self, instruction: Instruction, operands: list[Value]) -> Value:
        name, _, target, format, mode, place = instruction
        operation = OPERATIONS[name]
        if operation.addends:
            exact: Value | None = add(*operation.addends(*operands), mode)
        else:
            exact = operation.exact(*operands)
        if exact is None:
            exact = irrational(
                lambda bits: operation.enclose(*[around(x, bits) for x in operands], bits)
            )
        draw = (
            random_draw(self.program.seed, self._first_draw + target)
            if mode is Mode.STOCHASTIC
            else 0
        )
        try:
            result = round_value(exact, format, mode, self.program.saturate, draw)
        except InputError:
            raise NoNaN(f"{quoted(place.text)} is NaN, but {format} has no NaN.") from None
        self.results[target] = result
        return result.value
