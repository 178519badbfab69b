"""A formula as a list of instructions, each with its format."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import Format
from floatviz.exact.modes import Mode
from floatviz.exact.results import worked_once
from floatviz.exact.values import Value
from floatviz.formula.languages import Language
from floatviz.formula.places import Place


class Instruction(NamedTuple):
    """slots[target] = operation(slots[operands]), rounded to `format`."""

    operation: str  # a key of OPERATIONS
    operands: tuple[int, ...]
    target: int
    format: Format
    mode: Mode
    place: Place
    length: int = 1  # of the result
    spans_elements: bool = False  # as a sum does, and x + y does not
    by_way_of: Format | None = None  # the library rounds the result to this format first
    adds_in_order: bool = False  # the library rounds a sum after each element


@dataclass(frozen=True)
class Program:
    format: Format
    saturate: bool
    seed: int
    language: Language
    instructions: tuple[Instruction, ...]
    slots: tuple[tuple[Value, ...] | None, ...]  # the typed numbers; None where a result will go
    variables: Mapping[str, int]  # the slot of each one's typed value
    yields: Mapping[Place, int]  # the slot of each part of the code that has a format of its own
    notes: tuple[str, ...]  # where the real library or hardware does otherwise

    @property
    def last(self) -> Instruction:
        return self.instructions[-1]

    @property
    def has_vectors(self) -> bool:
        return any(instruction.length > 1 for instruction in self.instructions)

    @worked_once
    def lineages(self) -> dict[int, frozenset[int]]:
        """By slot: the number of its step, and those of all the steps that it depends on."""
        lineages: dict[int, frozenset[int]] = {}
        for number, instruction in enumerate(self.instructions, start=1):
            inherited = (lineages.get(slot, ()) for slot in instruction.operands)
            lineages[instruction.target] = frozenset([number]).union(*inherited)
        return lineages

    def is_input(self, instruction: Instruction) -> bool:
        """Whether it rounds a typed number, rather than a result."""
        return self.slots[instruction.operands[0]] is not None

    def where(self, variable: str, value: Value) -> "Program":
        """The same program, with another value typed for a variable."""
        slots = list(self.slots)
        slots[self.variables[variable]] = (value,)
        return replace(self, slots=tuple(slots))

    def after(self, variable: str) -> list[Instruction]:
        """The instructions whose results depend on a variable, which is to take many values."""
        if not isinstance(variable, str) or variable not in self.variables:
            raise InputError(f"The formula has no variable {quoted(variable)}.")
        if vector := next((one for one in self.instructions if one.length > 1), None):
            raise InputError(
                f"A sweep or a repeat works on single numbers, and {quoted(vector.place.text)} "
                "is a vector."
            )
        changed = {self.variables[variable]}
        for instruction in self.instructions:
            if changed.intersection(instruction.operands):
                changed.add(instruction.target)
        return [instruction for instruction in self.instructions if instruction.target in changed]
