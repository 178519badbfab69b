"""A tree as a list of instructions, each with its format, and the one walk over that list.

The rule for formats:

- A variable is stored in the chosen format, and a cast gives the format that it names.
- An operation runs in the widest format among its operands; if none of them holds the
  others (fp16 and bf16), in fp32, or else fp64.
- A literal is rounded straight to the format of the operation that uses it.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, NamedTuple, TypeVar

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import BF16, FP16, FP32, FP64, Format, get_format
from floatviz.exact.formula.operations import OPERATIONS
from floatviz.exact.formula.syntax import FormulaError, Node, Place, parse
from floatviz.exact.modes import Mode, checked_seed, get_mode
from floatviz.exact.parsing import CONSTANTS, read_number
from floatviz.exact.stored import exact_value
from floatviz.exact.values import Value

NAMED_NUMBERS = (*CONSTANTS, "inf", "nan")  # unless a variable takes the name
FUNCTIONS = [name for name in OPERATIONS if name.isalnum() and name not in ("round", "neg")]

_SPELLINGS = {"pow": "^", "ln": "log", "fabs": "abs", "fmin": "min", "fmax": "max"}
# CUDA's intrinsics always round to nearest even, and convert their operands first.
CUDA_OPERATIONS = {"__hadd": "+", "__hsub": "-", "__hmul": "*", "__hdiv": "/", "__hfma": "fma"}
CUDA_CASTS = {
    "__float2half": (FP32, FP16),
    "__half2float": (FP16, FP32),
    "__float2bfloat16": (FP32, BF16),
    "__bfloat162float": (BF16, FP32),
}

T = TypeVar("T")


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


def walk(
    instructions: Iterable[Instruction], slots: list[T], apply: Callable[[Instruction, list[T]], T]
) -> None:
    """What a formula means. `apply` supplies the arithmetic: rounded, or true."""
    for instruction in instructions:
        slots[instruction.target] = apply(instruction, [slots[i] for i in instruction.operands])


@dataclass
class Program:
    format: Format
    mode: Mode
    seed: int
    saturate: bool
    instructions: list[Instruction] = field(default_factory=list)
    slots: list[Any] = field(default_factory=list)  # typed numbers; None where a result will go
    variables: dict[str, int] = field(default_factory=dict)  # the slot of each typed value

    def is_input(self, instruction: Instruction) -> bool:
        """Whether it rounds a typed number, rather than a result."""
        return self.slots[instruction.operands[0]] is not None

    def where(self, variable: str, value: Value) -> "Program":
        """The same program, with another value typed for a variable."""
        slots = list(self.slots)
        slots[self.variables[variable]] = value
        return replace(self, slots=slots)

    def after(self, variable: str) -> list[Instruction]:
        """The instructions whose results depend on a variable."""
        if variable not in self.variables:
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
    mode: Mode | str,
    seed: int,
    saturate: bool,
    stored: bool = False,
) -> Program:
    """With `stored`, the result is rounded back to `format`, as if assigned to a variable."""
    if not isinstance(variables, Mapping | None):
        raise InputError("Give the variables as a dict, such as {'x': '0.1'}.")
    program = Program(get_format(format), get_mode(mode), checked_seed(seed), saturate)
    compiler, tree = _Compiler(program, variables or {}), parse(formula)
    result = compiler.operand(tree, compiler.typed(tree), program.format, program.mode)
    if stored and result.format != program.format:
        compiler.emit("round", [result.target], program.format, program.mode, tree.place)
    return program


def value_of(name: str, number: Any) -> Value:
    try:
        return exact_value(number)
    except InputError as error:
        raise InputError(f"The value of {quoted(name)}: {error}") from None


class _Compiler:
    def __init__(self, program: Program, variables: Mapping[str, Any]) -> None:
        self.program, self.variables = program, variables
        self.inputs: dict[tuple[str, Format, Mode], Instruction] = {}

    def emit(
        self, name: str, operands: list[int], format: Format, mode: Mode, place: Place
    ) -> Instruction:
        target = self.slot(None)
        instruction = Instruction(name, tuple(operands), target, format, mode, place)
        self.program.instructions.append(instruction)
        return instruction

    def slot(self, value: Value | None) -> int:
        self.program.slots.append(value)
        return len(self.program.slots) - 1

    def typed(self, node: Node) -> Instruction | None:
        """Compile a node that has a format of its own. A literal has none, and must wait."""
        if node.kind == "call":
            return self.call(node)
        if node.kind == "number":
            is_c_float = node.word[-1] in "fF" and (
                "x" not in node.word.lower() or "p" in node.word.lower()
            )
            return self.input(node, FP32, Mode.NEAREST_EVEN) if is_c_float else None
        if node.word in self.variables:
            return self.input(node, self.program.format, self.program.mode)
        if node.word not in NAMED_NUMBERS:
            raise node.place.error(f"{quoted(node.word)} has no value.", NoValue)
        return None

    def operand(
        self, node: Node, compiled: Instruction | None, format: Format, mode: Mode
    ) -> Instruction:
        return compiled or self.input(node, format, mode)

    def input(self, node: Node, format: Format, mode: Mode) -> Instruction:
        """A number that is used twice is still rounded only once."""
        key = node.word, format, mode
        if key not in self.inputs:
            if node.word in self.variables:
                slot = self.slot(value_of(node.word, self.variables[node.word]))
                self.program.variables[node.word] = slot
            else:
                slot = self.slot(_literal(node))
            self.inputs[key] = self.emit("round", [slot], format, mode, node.place)
        return self.inputs[key]

    def converted(self, node: Node, compiled: Instruction | None, format: Format) -> int:
        """The slot of an intrinsic's operand, converted as C++ would to the type it takes."""
        source = self.operand(node, compiled, format, Mode.NEAREST_EVEN)
        if format.holds(source.format):
            return source.target
        return self.emit("round", [source.target], format, Mode.NEAREST_EVEN, node.place).target

    def call(self, node: Node) -> Instruction:
        program = self.program
        word = node.word.removesuffix("_rn") if node.word.startswith("__") else node.word
        name = CUDA_OPERATIONS.get(word) or _SPELLINGS.get(word.lower(), word.lower())
        is_operation = name in OPERATIONS and name != "round"
        cast = None if is_operation or word in CUDA_CASTS else _cast_format(node)
        name = name if is_operation else "round"
        _check_arity(node, OPERATIONS[name].arity)
        pairs = [(operand, self.typed(operand)) for operand in node.operands]
        format = cast or _widest([done.format for _, done in pairs if done] or [program.format])
        if word in CUDA_CASTS or word in CUDA_OPERATIONS:
            half = BF16 if format == BF16 else FP16  # cuda_bf16.h overloads the same names
            taken, given = CUDA_CASTS.get(word, (half, half))
            slots = [self.converted(*pair, taken) for pair in pairs]
            return self.emit(name, slots, given, Mode.NEAREST_EVEN, node.place)
        operands = [self.operand(*pair, format, program.mode) for pair in pairs]
        if cast and not pairs[0][1] and operands[0] is program.instructions[-1]:
            return operands[0]  # fp32(0.1) is one rounding, not two
        return self.emit(name, [one.target for one in operands], format, program.mode, node.place)


def _literal(node: Node) -> Value:
    try:
        return read_number(node.word)
    except InputError as error:
        raise node.place.error(str(error)) from None


def _widest(formats: list[Format]) -> Format:
    return next(
        wide
        for wide in (*formats, FP32, FP64)
        if all(wide.holds(other) and wide.has_infinity >= other.has_infinity for other in formats)
    )


def _cast_format(node: Node) -> Format:
    try:
        return get_format(node.word)
    except InputError as error:
        if "can mean" in str(error):
            raise node.place.error(str(error)) from None
    alike = get_close_matches(node.word, [*FUNCTIONS, *CUDA_OPERATIONS, *CUDA_CASTS], 1, 0.8)
    hint = (
        f"Did you mean {alike[0]}?"
        if alike
        else f"Use {', '.join(FUNCTIONS)} or a cast such as fp32; to multiply, write *."
    )
    name = node.place._replace(end=node.place.formula.index("(", node.place.start))
    raise name.error(f"{quoted(node.word)} is not a function. {hint}")


def _check_arity(node: Node, arity: int) -> None:
    if len(node.operands) != arity:
        wanted = f"{arity} argument{'s' * (arity > 1)}"
        raise node.place.error(f"{node.word} takes {wanted}, not {len(node.operands)}.")
