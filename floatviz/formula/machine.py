"""A program in rounded arithmetic: each instruction is worked out exactly, then rounded once."""

from collections.abc import Iterable

from floatviz.exact.arithmetic import add
from floatviz.exact.errors import InputError, quoted
from floatviz.exact.modes import Mode, random_draw
from floatviz.exact.rounding import Rounded, round_value
from floatviz.exact.values import Value
from floatviz.formula.bounds import around, irrational
from floatviz.formula.operations import OPERATIONS
from floatviz.formula.program import Instruction, Program


class NoNaN(InputError):
    """An operation is invalid in a format that has no NaN to say so."""


class Machine:
    """Keeps its slots between runs, so that a loop redoes only what its variable changes."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.slots: list[Value] = list(program.slots)
        self.results: dict[int, Rounded] = {}  # by slot

    @property
    def value(self) -> Value:
        """The value of the last run's result, without decoding its bits again."""
        return self.slots[self.program.last.target]

    def run(self, instructions: Iterable[Instruction], turn: int = 0) -> Rounded:
        """The formula's result after these instructions. Each turn has random draws of its own."""
        program = self.program
        for name, operands, target, format, mode, place in instructions:
            exact = _exact(name, [self.slots[slot] for slot in operands], mode)
            draw = 0
            if mode is Mode.STOCHASTIC:
                draw = random_draw(program.seed, turn * len(self.slots) + target)
            try:
                result = round_value(exact, format, mode, program.saturate, draw)
            except InputError:
                raise NoNaN(f"{quoted(place.text)} is NaN, but {format} has no NaN.") from None
            self.results[target], self.slots[target] = result, result.value
        return self.results[program.last.target]


def _exact(name: str, operands: list[Value], mode: Mode) -> Value:
    operation = OPERATIONS[name]
    if operation.addends:
        return add(*operation.addends(*operands), mode)  # the mode picks the sign of a zero
    if (exact := operation.exact(*operands)) is not None:
        return exact
    return irrational(lambda bits: operation.enclose(*[around(x, bits) for x in operands], bits))
