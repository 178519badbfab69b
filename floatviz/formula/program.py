"""A tree as a list of instructions, each with its format.

The rule for formats:

- A variable is stored in the chosen format, and a cast gives the format that it names.
- An operation runs in the widest format among its operands; if none of them holds the
  others (fp16 and bf16), in fp32, or else fp64.
- A literal is rounded straight to the format of the operation that uses it.
"""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, NamedTuple

from floatviz.exact.errors import InputError, checked_switch, quoted
from floatviz.exact.formats import BF16, FP16, FP32, FP64, Format, get_format
from floatviz.exact.modes import Mode, checked_seed, get_mode
from floatviz.exact.parsing import CONSTANTS, read_number
from floatviz.exact.stored import exact_value
from floatviz.exact.values import Value
from floatviz.exact.words import counted
from floatviz.formula.operations import OPERATIONS
from floatviz.formula.syntax import FormulaError, Node, Place, parse

NAMED_NUMBERS = (*CONSTANTS, "inf", "nan")  # unless a variable takes the name
FUNCTIONS = [name for name in OPERATIONS if name.isalnum() and name not in ("round", "neg")]

_SPELLINGS = {"pow": "^", "ln": "log", "fabs": "abs", "fmin": "min", "fmax": "max"}
CUDA_OPERATIONS = {"__hadd": "+", "__hsub": "-", "__hmul": "*", "__hdiv": "/", "__hfma": "fma"}
CUDA_CASTS = {
    "__float2half": (FP32, FP16),
    "__half2float": (FP16, FP32),
    "__float2bfloat16": (FP32, BF16),
    "__bfloat162float": (BF16, FP32),
}

_C_FLOAT = re.compile(r"([^x]*|.*p.*)f", re.IGNORECASE)  # 0.5f and 0x1p3f, but not 0x1f
_LIKE_A_FORMAT = re.compile(r"(fp|bf|float|e)\d", re.IGNORECASE)


class NoValue(FormulaError):
    """The formula uses a variable that was not given."""


class Instruction(NamedTuple):
    """slots[target] = operation(slots[operands]), rounded to `format`."""

    operation: str  # a key of OPERATIONS
    operands: tuple[int, ...]
    target: int
    format: Format
    mode: Mode
    place: Place


@dataclass(frozen=True)
class Program:
    format: Format
    saturate: bool
    seed: int
    instructions: tuple[Instruction, ...]
    slots: tuple[Any, ...]  # the typed numbers, and None where a result will go
    variables: Mapping[str, int]  # the slot of each one's typed value

    @property
    def last(self) -> Instruction:
        return self.instructions[-1]

    def is_input(self, instruction: Instruction) -> bool:
        """Whether it rounds a typed number, rather than a result."""
        return self.slots[instruction.operands[0]] is not None

    def where(self, variable: str, value: Value) -> "Program":
        """The same program, with another value typed for a variable."""
        slots = list(self.slots)
        slots[self.variables[variable]] = value
        return replace(self, slots=tuple(slots))

    def after(self, variable: str) -> list[Instruction]:
        """The instructions whose results depend on a variable."""
        if not isinstance(variable, str) or variable not in self.variables:
            raise InputError(f"The formula has no variable {quoted(variable)}.")
        changed = {self.variables[variable]}
        for instruction in self.instructions:
            if changed.intersection(instruction.operands):
                changed.add(instruction.target)
        return [instruction for instruction in self.instructions if instruction.target in changed]


def compile_formula(
    formula: str,
    format: object,
    variables: Mapping[str, Any] | None,
    *,
    mode: Mode | str,
    saturate: bool,
    seed: int,
    stored: bool = False,
) -> Program:
    """With `stored`, the result is rounded back to `format`, as if assigned to a variable."""
    compiler = _Compiler(get_format(format), get_mode(mode), checked_variables(variables))
    tree = parse(formula)
    result = compiler.compiled(tree) or compiler.input(tree, compiler.format, compiler.mode)
    if stored and result.format != compiler.format:
        compiler.emit("round", [result.target], compiler.format, compiler.mode, tree.place)
    return Program(
        compiler.format,
        checked_switch(saturate, "saturate"),
        checked_seed(seed),
        tuple(compiler.instructions),
        tuple(compiler.slots),
        compiler.variable_slots,
    )


def checked_variables(variables: object) -> Mapping[str, Any]:
    if not isinstance(variables, Mapping | None):
        raise InputError("Give the variables as a dict, such as {'x': '0.1'}.")
    return variables or {}


def variables_of(formula: str, given: Container[str]) -> list[str]:
    """The variables that a formula uses, whether or not they are `given` a value."""
    return [name for name in parse(formula).names if name in given or name not in NAMED_NUMBERS]


def usual_variable(names: Sequence[str]) -> str:
    """The one to sweep or to assign to, if none is named."""
    if not names:
        raise InputError("This formula has no variable. Put one in, such as x.")
    return "x" if "x" in names else names[0]


def value_of(name: str, number: Any) -> Value:
    try:
        return exact_value(number)
    except InputError as error:
        raise InputError(f"The value of {quoted(name)}: {error}") from None


class _Compiler:
    def __init__(self, format: Format, mode: Mode, variables: Mapping[str, Any]) -> None:
        self.format, self.mode, self.variables = format, mode, variables
        self.instructions: list[Instruction] = []
        self.slots: list[Value | None] = []
        self.variable_slots: dict[str, int] = {}
        self.inputs: dict[tuple[str, Format, Mode], Instruction] = {}

    def emit(
        self, name: str, operands: list[int], format: Format, mode: Mode, place: Place
    ) -> Instruction:
        target = self.new_slot(None)
        self.instructions.append(Instruction(name, tuple(operands), target, format, mode, place))
        return self.instructions[-1]

    def new_slot(self, value: Value | None) -> int:
        self.slots.append(value)
        return len(self.slots) - 1

    def compiled(self, node: Node) -> Instruction | None:
        """Compile a node. A literal gives None: it must wait to learn its format."""
        if node.kind == "call":
            return self.call(node)
        if node.kind == "number":
            is_c_float = _C_FLOAT.fullmatch(node.word)
            return self.input(node, FP32, Mode.NEAREST_EVEN) if is_c_float else None
        if node.word in self.variables:
            return self.input(node, self.format, self.mode)
        if node.word not in NAMED_NUMBERS:
            raise node.place.error(f"{quoted(node.word)} has no value.", NoValue)
        return None

    def input(self, node: Node, format: Format, mode: Mode) -> Instruction:
        """Round a variable or a literal. One that is used twice is still rounded only once."""
        key = node.word, format, mode
        if key not in self.inputs:
            if node.word in self.variables:
                slot = self.new_slot(value_of(node.word, self.variables[node.word]))
                self.variable_slots[node.word] = slot
            else:
                slot = self.new_slot(_literal(node))
            self.inputs[key] = self.emit("round", [slot], format, mode, node.place)
        return self.inputs[key]

    def call(self, node: Node) -> Instruction:
        word = node.word.removesuffix("_rn")
        if word in CUDA_OPERATIONS or word in CUDA_CASTS:
            return self.intrinsic(node, word)
        name = _SPELLINGS.get(node.word.lower(), node.word.lower())
        if name not in OPERATIONS or name == "round":
            return self.cast(node, _cast_format(node))
        operands, format = self.operands(node, name)
        slots = [(done or self.input(one, format, self.mode)).target for one, done in operands]
        return self.emit(name, slots, format, self.mode, node.place)

    def cast(self, node: Node, format: Format) -> Instruction:
        [(operand, done)], _ = self.operands(node, "round")
        source = done or self.input(operand, format, self.mode)
        if not done and source is self.instructions[-1]:
            return source  # fp32(0.1) is one rounding, not two
        return self.emit("round", [source.target], format, self.mode, node.place)

    def intrinsic(self, node: Node, word: str) -> Instruction:
        """One of CUDA's, which rounds to nearest even and converts its operands as C++ would."""
        name, mode = CUDA_OPERATIONS.get(word, "round"), Mode.NEAREST_EVEN
        operands, widest = self.operands(node, name)
        half = BF16 if widest == BF16 else FP16  # cuda_bf16.h overloads the same names
        taken, given = CUDA_CASTS.get(word, (half, half))
        slots = []
        for operand, done in operands:
            source = done or self.input(operand, taken, mode)
            if not taken.holds(source.format):
                source = self.emit("round", [source.target], taken, mode, operand.place)
            slots.append(source.target)
        return self.emit(name, slots, given, mode, node.place)

    def operands(
        self, node: Node, name: str
    ) -> tuple[list[tuple[Node, Instruction | None]], Format]:
        """Each operand beside what it compiled to, and the widest format among them."""
        arity = OPERATIONS[name].arity
        if len(node.operands) != arity:
            wanted = counted(arity, "argument")
            raise node.place.error(f"{node.word} takes {wanted}, not {len(node.operands)}.")
        operands = [(operand, self.compiled(operand)) for operand in node.operands]
        return operands, _widest([done.format for _, done in operands if done] or [self.format])


def _literal(node: Node) -> Value:
    try:
        return read_number(node.word)
    except InputError as error:
        raise node.place.error(str(error)) from None


def _widest(formats: list[Format]) -> Format:
    needs_infinity = any(format.has_infinity for format in formats)
    for wide in (*formats, FP32):
        if all(map(wide.holds, formats)) and (wide.has_infinity or not needs_infinity):
            return wide
    return FP64


def _cast_format(node: Node) -> Format:
    try:
        return get_format(node.word)
    except InputError as error:
        if _LIKE_A_FORMAT.match(node.word):
            raise node.place.error(str(error)) from None
    alike = get_close_matches(node.word, [*FUNCTIONS, *CUDA_OPERATIONS, *CUDA_CASTS], 1, 0.8)
    hint = (
        f"Did you mean {alike[0]}?"
        if alike
        else f"Use {', '.join(FUNCTIONS)} or a cast such as fp32; to multiply, write *."
    )
    name = node.place._replace(end=node.place.formula.index("(", node.place.start))
    raise name.error(f"{quoted(node.word)} is not a function. {hint}")
