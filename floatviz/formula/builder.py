"""A program as it is put together, under the plain rules. libraries.py has the others.

- A variable is stored in the chosen format, and a cast gives the format that it names.
- An operation runs in the widest format among its operands; if none of them holds the
  others (fp16 and bf16), in fp32, or else fp64.
- A literal is rounded straight to the format of the operation that uses it.
"""

from collections.abc import Hashable, Sequence
from enum import Enum, auto
from fractions import Fraction
from typing import NamedTuple

from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP32, FP64, Format
from floatviz.exact.modes import Mode
from floatviz.exact.values import Value, is_negative
from floatviz.exact.words import counted
from floatviz.formula.languages import Language
from floatviz.formula.operations import OPERATIONS, Shape
from floatviz.formula.program import Instruction
from floatviz.formula.syntax import Node

MAX_STEPS = 400
MAX_ELEMENT_STEPS = 400_000  # the steps, each counted once for each of its elements


class Kind(Enum):
    STORED = auto()  # it has a format of its own, as a tensor has
    NUMBER = auto()  # a literal with a point, or a Python float
    WHOLE = auto()  # an int
    MASK = auto()  # a tensor of booleans or ints
    SETTING = auto()  # such as layer_norm's eps, which has no say in the format of the result


class Operand(NamedTuple):
    """What a part of the code comes to. A literal has no slot until it learns its format."""

    node: Node
    kind: Kind
    slot: int | None = None
    format: Format = FP64  # which also holds whole numbers and masks
    length: int = 1
    has_axis: bool = False  # a variable has one; x.sum() has none, so torch gives it less say
    typed: tuple[Value, ...] | None = None  # of a literal or a variable
    name: Hashable = ""  # of those too: one that is used twice is still rounded only once
    is_test: bool = False

    @property
    def is_number(self) -> bool:
        return self.kind in (Kind.NUMBER, Kind.WHOLE)


def literal(node: Node, value: Value | int) -> Operand:
    """A number that the code implies, such as a default eps or the length of a vector."""
    if isinstance(value, int):
        return Operand(node, Kind.WHOLE, typed=(Fraction(value),), name=value)
    return Operand(node, Kind.NUMBER, typed=(value,), name=(value, is_negative(value)))


def widest(formats: Sequence[Format]) -> Format:
    needs_infinity = any(format.has_infinity for format in formats)
    for wide in (*formats, FP32):
        if all(map(wide.holds, formats)) and (wide.has_infinity or not needs_infinity):
            return wide
    return FP64


class Builder:
    def __init__(self, language: Language, format: Format, mode: Mode) -> None:
        self.language, self.format, self.mode = language, format, mode
        self.instructions: list[Instruction] = []
        self.slots: list[tuple[Value, ...] | None] = []
        self.typed_slots: dict[Hashable, int] = {}
        self.notes: dict[str, None] = {}  # in order, and each once
        self._inputs: dict[tuple[Hashable, Format, Mode], Operand] = {}
        self._size = 0

    def operate(self, operation: str, operands: Sequence[Operand], node: Node) -> Operand:
        """One operation, in the format that these rules give it."""
        format = widest([x.format for x in operands if x.kind is Kind.STORED] or [self.format])
        return self.emit(operation, [self.converted(x, format) for x in operands], format, node)

    def assigned(self, operand: Operand) -> Operand:
        """What a name holds after `name = operand`, and what the code's result is."""
        return self.cast(operand, self.format, operand.node) if operand.slot is None else operand

    def way_to(self, format: Format) -> Format | None:
        """The format that a double passes through on its way to `format`."""
        return None

    def cast(self, operand: Operand, format: Format, node: Node) -> Operand:
        if operand.slot is None:
            count = len(self.instructions)
            operand = self.stored(operand, format, self.mode)
            if len(self.instructions) > count:
                return operand  # fp32(0.1) is one rounding, not two
        return self._rounded(operand, format, self.mode, node)

    def converted(self, operand: Operand, format: Format, mode: Mode | None = None) -> Operand:
        """The operand as an operation in `format` takes it. Widening needs no step."""
        if operand.slot is None and operand.kind is Kind.STORED:  # a list, typed in the code
            operand = self.stored(operand, operand.format, self.mode)
        if operand.slot is None:
            return self.stored(operand, format, mode or self.mode)
        if format.holds(operand.format) or operand.is_test or operand.kind is Kind.SETTING:
            return operand
        return self._rounded(operand, format, mode or self.mode, operand.node)

    def setting(self, operand: Operand, format: Format = FP64) -> Operand:
        return self.converted(operand, format, Mode.NEAREST_EVEN)._replace(kind=Kind.SETTING)

    def stored(self, typed: Operand, format: Format, mode: Mode) -> Operand:
        """Round a literal or a variable."""
        key = typed.name, format, mode
        if key not in self._inputs:
            self.typed_slots[typed.name] = len(self.slots)
            self.slots.append(typed.typed)
            way = self.way_to(format) if typed.is_number else None
            source = typed._replace(slot=len(self.slots) - 1)
            rounded = self.emit("round", [source], format, typed.node, mode, by_way_of=way)
            self._inputs[key] = rounded._replace(typed=typed.typed, name=typed.name)
        return self._inputs[key]._replace(node=typed.node)

    def _rounded(self, operand: Operand, format: Format, mode: Mode, node: Node) -> Operand:
        way = self.way_to(format) if operand.format == FP64 else None
        return self.emit("round", [operand], format, node, mode, by_way_of=way)

    def emit(
        self,
        operation: str,
        operands: Sequence[Operand],
        format: Format,
        node: Node,
        mode: Mode | None = None,
        *,
        by_way_of: Format | None = None,
        adds_in_order: bool = False,
    ) -> Operand:
        entry, length = OPERATIONS[operation], _length(operation, operands, node)
        spans_elements = entry.shape is not Shape.EACH and length > 1
        length = 1 if entry.shape is Shape.ONE else length
        format = FP64 if entry.is_test else format
        slots = tuple(map(self._slot_of, operands))
        target = len(self.slots)
        self.slots.append(None)
        self.instructions.append(
            Instruction(
                operation,
                slots,
                target,
                format,
                mode or self.mode,
                node.place,
                length,
                spans_elements,
                by_way_of,
                adds_in_order and spans_elements,
            )
        )
        self._count(length)
        has_axis = any(x.has_axis for x in operands)
        kind = Kind.MASK if entry.is_test else Kind.STORED
        return Operand(node, kind, target, format, length, has_axis, is_test=entry.is_test)

    def _slot_of(self, operand: Operand) -> int:
        """A literal that no rule has placed keeps its own format."""
        if operand.slot is None:
            return self._slot_of(self.stored(operand, operand.format, self.mode))
        return operand.slot

    def _count(self, length: int) -> None:
        self._size += length
        if len(self.instructions) > MAX_STEPS:
            raise InputError(f"A formula can have up to {MAX_STEPS} steps.")
        if self._size > MAX_ELEMENT_STEPS:
            raise InputError(
                f"The steps can have up to {MAX_ELEMENT_STEPS:,} elements in all. "
                "Use shorter vectors or fewer lines."
            )


def _length(operation: str, operands: Sequence[Operand], node: Node) -> int:
    if operation == "join":
        return sum(x.length for x in operands)
    lengths = sorted({x.length for x in operands})
    if len(lengths) > 1 and (lengths[-2] > 1 or operation == "dot"):
        raise node.place.error(
            f"one vector here has {counted(lengths[-2], 'element')}, and another {lengths[-1]:,}."
        )
    return lengths[-1]
