"""Statements as a program: names are looked up, and each part of the code becomes its steps."""

import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from floatviz.exact.errors import InputError, checked_switch, quoted
from floatviz.exact.formats import FP16, FP32, FP64, Format, get_format
from floatviz.exact.limits import FINFO, Limit, named_limit
from floatviz.exact.modes import Mode, checked_seed, get_mode
from floatviz.exact.parsing import CONSTANTS, read_number
from floatviz.exact.values import INFINITY, NAN, Value
from floatviz.formula import cuda, functions
from floatviz.formula.builder import Kind, Operand, literal
from floatviz.formula.functions import FUNCTIONS, Call
from floatviz.formula.languages import Dialect, Language, Rules, is_c_float, language_of
from floatviz.formula.libraries import BUILDERS
from floatviz.formula.places import FormulaError, Place
from floatviz.formula.program import Instruction, Program
from floatviz.formula.syntax import Code, Node, Statement, parse
from floatviz.formula.variables import checked_variables, read_values, values_of

# Unless a variable takes the name.
_NUMBERS: dict[str, Value | int] = {
    **CONSTANTS,
    **dict.fromkeys(["PI", "M_PI"], CONSTANTS["pi"]),
    "M_E": CONSTANTS["e"],
    **dict.fromkeys(["inf", "Infinity"], INFINITY),
    **dict.fromkeys(["nan", "NaN"], NAN),
    **dict.fromkeys(["True", "true"], 1),
    **dict.fromkeys(["False", "false"], 0),
}
_C_FLOATS: dict[str, Value] = {"INFINITY": INFINITY, "NAN": NAN}
_SETTINGS_OWNERS = ("self", "config", "cfg", "args")  # self.eps is a Python float, not a tensor
_WHOLE_NUMBER = re.compile(r"-?([\d_]+|0x[\da-f_]+|0b[01_]+)", re.IGNORECASE)
_WHOLE_TYPE = re.compile(r"\b(int|long|size_t|unsigned|bool)\b")
_LIKE_A_FORMAT = re.compile(r"(fp|bf|float|e)\d", re.IGNORECASE)
_COMPONENTS = "xyzw"


class NoValue(FormulaError):
    """The formula uses variables that were not given."""

    missing: list[str]
    used: list[str]  # the given ones too


def compile_formula(
    formula: str,
    format: object,
    variables: Mapping[str, Any] | None,
    *,
    mode: Mode | str = Mode.NEAREST_EVEN,
    saturate: bool = False,
    seed: int = 0,
    rules: object = None,
    stored: bool = False,
) -> Program:
    """With `stored`, the result is rounded back to `format`, as if assigned to a variable."""
    format, mode, given = get_format(format), get_mode(mode), checked_variables(variables)
    code = parse(formula)
    compiler = _Compiler(code, language_of(code, rules), format, mode, given)
    builder, result = compiler.builder, compiler.result()
    if stored and result.format != format:
        result = builder.cast(result, format, result.node)
    instructions = _leading_to(result, builder.instructions)
    read = {slot for instruction in instructions for slot in instruction.operands}
    slots = {name: builder.typed_slots.get(name, -1) for name in compiler.used}
    return Program(
        format,
        checked_switch(saturate, "saturate"),
        checked_seed(seed),
        builder.language,
        instructions,
        tuple(builder.slots),
        {name: slot for name, slot in slots.items() if slot in read},
        compiler.yields,
        tuple(builder.notes),
    )


def variables_of(formula: str, given: Mapping[str, Any], rules: object = None) -> list[str]:
    """The variables that a formula uses, in order, whether or not they are `given` a value."""
    try:
        return list(compile_formula(formula, FP64, given, rules=rules).variables)
    except NoValue as error:
        return error.used


def _leading_to(result: Operand, instructions: list[Instruction]) -> tuple[Instruction, ...]:
    wanted = {result.slot}
    for instruction in reversed(instructions):
        if instruction.target in wanted:
            wanted.update(instruction.operands)
    return tuple(instruction for instruction in instructions if instruction.target in wanted)


class _Compiler:
    def __init__(
        self, code: Code, language: Language, format: Format, mode: Mode, given: Mapping[str, Any]
    ) -> None:
        self.builder = BUILDERS[language.rules](language, format, mode)
        self.used: dict[str, None] = {}  # the variables, in order
        self.yields: dict[Place, int] = {}
        self._code, self._given = code, given
        self._is_python = language.rules in (Rules.TORCH, Rules.NUMPY)
        self._assigned: dict[str, Operand | Format] = {}
        self._sharing: dict[str, set[str]] = {}  # after `y = x`, both names are one tensor
        self._declared: dict[str, Place] = {}
        self._missing: dict[str, Place] = {}

    def result(self) -> Operand:
        """A variable with no value counts as 1 for now, so that all of them can be named."""
        try:
            result = self._last_value()
            if not self._missing:
                return result
        except InputError:
            if not self._missing:
                raise
        name, place = next(iter(self._missing.items()))
        error: Any = place.error(f"{quoted(name)} has no value.", NoValue)
        error.missing, error.used = list(self._missing), list(self.used)
        raise error

    def _last_value(self) -> Operand:
        for statement in self._code.needed():
            result = self._run(statement)
        if not isinstance(result, Operand):
            raise statement.place.error("the last line must give a number.")
        result = self.builder.assigned(result)
        return self.builder.converted(result, result.format, Mode.NEAREST_EVEN)

    def _run(self, statement: Statement) -> Operand | Format | None:
        node, target = statement.value, statement.target or ""
        if statement.type:
            self._declared[target] = statement.type
        if node is None or (statement.is_default and target in self._given):
            if statement.is_default and node and node.kind == "number":
                self._assigned[target] = self._variable(target, node, is_setting=True)
            return self._assigned.get(target)
        if self._is_dtype(node):
            self._assigned[target] = self.dtype(node)
            return self._assigned[target]
        if target in self._declared:
            operand = self._as_type(self._declared[target].text, node, statement.place)
        else:
            operand = self.builder.assigned(self.value(node))
        before = self._assigned.get(target)
        if self._is_python and statement.is_in_place:
            operand = self._in_place(operand, before, node)
        if self._is_python and statement.is_in_place and operand.kind is Kind.STORED:
            self._assigned |= dict.fromkeys(self._sharing.get(target, ()), operand)
        else:
            self._sharing.pop(target, set()).discard(target)
        if statement.alias_of:
            self._sharing[target] = self._sharing.setdefault(
                statement.alias_of, {statement.alias_of}
            )
            self._sharing[target].add(target)
        self._assigned[target] = operand
        return operand

    def _in_place(self, result: Operand, before: Operand | Format | None, node: Node) -> Operand:
        """After `x += y`, a tensor keeps its format."""
        kept = before.format if isinstance(before, Operand) else self.builder.format
        is_tensor = not isinstance(before, Operand) or before.kind is Kind.STORED
        if is_tensor and result.kind is Kind.STORED and result.format != kept:
            return self.builder.cast(result, kept, node)
        return result

    def _as_type(self, type: str, node: Node, place: Place) -> Operand:
        whole = Node("cast", type, place, (node,))
        if _WHOLE_TYPE.search(type):
            call = Call(self, whole)
            return call.truth(node) if "bool" in type else functions.to_int(call, node)
        operand, format = self.value(node), self._format_of(type)
        if format is None or (operand.kind is Kind.STORED and operand.format == format):
            return self.builder.assigned(operand)
        return self.builder.cast(operand, format, whole)

    def _format_of(self, type: str) -> Format | None:
        """Of a C type. A shader leaves a plain `float` to the GPU, and so to the visitor."""
        if re.search(r"\b(auto|let|var)\b|^const\s*$", type):
            return None
        if self.builder.language.dialect is Dialect.SHADER and re.search("float|vec", type):
            qualifier = re.search(r"(low|medium|high)p|min16", f"{type} {self._code.precision}")
            if not qualifier:
                return self.builder.format
            return FP32 if qualifier[1] == "high" else FP16
        base = re.search(r"half|Float16|bfloat16|min16float|float|double", type)
        if not base:
            return self.builder.format  # a template's T
        return FP16 if base[0] == "min16float" else get_format(base[0])

    def value(self, node: Node) -> Operand:
        if node.kind == "operator" and node.word not in ("where", "@", "&", "|", "~", "//"):
            operands = list(map(self.value, node.operands))
            result = self.builder.operate({"%": "mod"}.get(node.word, node.word), operands, node)
        else:
            result = self._other(node)
        if result.slot is not None and result.kind is Kind.STORED:
            self.yields[node.place] = result.slot
        return result

    def _other(self, node: Node) -> Operand:
        call = Call(self, node)
        match node.kind:
            case "number" | "numbers":
                return self._typed(node)
            case "name":
                return self._named(node)
            case "operator":
                return self._logical(call)
            case "call":
                return functions.called(call, self._function(node))
            case "cast":
                return self._as_type(node.word, node.operands[0], node.place)
            case "attribute":
                return self._attribute(call)
            case "index":
                return self._indexed(call)
            case "list":
                return functions.joined(call, *node.operands)
            case "tuple":
                raise node.place.error(
                    "commas only separate a function's arguments. Write 1.5 and 1000."
                )
        raise node.place.error(f"{quoted(node.place.text)} is text, not a number.")

    def _typed(self, node: Node) -> Operand:
        try:
            typed = (read_number(node.word),) if node.kind == "number" else read_values(node.word)
        except InputError as error:
            raise node.place.error(str(error)) from None
        kind = Kind.WHOLE if _WHOLE_NUMBER.fullmatch(node.word) else Kind.NUMBER
        is_list = node.kind == "numbers"
        operand = Operand(node, kind, None, FP64, len(typed), is_list, typed, node.word)
        if not is_list and is_c_float(node):
            return self.builder.stored(operand._replace(kind=Kind.STORED), FP32, Mode.NEAREST_EVEN)
        return (
            operand._replace(kind=Kind.STORED, format=self.builder.format) if is_list else operand
        )

    def _named(self, node: Node) -> Operand:
        name = node.word
        owner, _, part = name.partition(".")
        if not node.library:
            if isinstance(known := self._assigned.get(name), Format):
                raise node.place.error(f"{quoted(name)} is a format, not a number.")
            if known:
                return known if known.slot is None else known._replace(node=node)
            if name in self._given:
                return self._variable(name, node)
            if len(part) == 1 and part in _COMPONENTS and self._is_known(owner):
                vector = self._named(Node("name", owner, node.place))
                index = Node("number", str(_COMPONENTS.index(part)), node.place)
                return functions.pick(Call(self, node), vector, index)
            if part and part != "grad" and self._is_known(owner):
                raise node.place.error(f"{quoted('.' + part)} is not supported as a number.")
        if name in _C_FLOATS:
            return self.builder.stored(literal(node, _C_FLOATS[name]), FP32, Mode.NEAREST_EVEN)
        if name.startswith(("FLT_", "DBL_")):
            return self._c_limit(name, node)
        number = _NUMBERS.get("e" if (node.library, name) == ("Math", "E") else name)
        if number is not None:
            return literal(node, number)
        if node.library:
            raise node.place.error(f"{quoted(node.place.text)} is not supported as a number.")
        self._missing.setdefault(name, node.place)
        return self._variable(name, node)

    def _is_known(self, name: str) -> bool:
        return name in self._assigned or name in self._given

    def _variable(self, name: str, node: Node, is_setting: bool = False) -> Operand:
        self.used[name] = None
        typed = values_of(name, self._given[name]) if name in self._given else (Fraction(1),)
        operand = Operand(node, Kind.STORED, None, FP64, len(typed), True, typed, name)
        type = self._declared[name].text if name in self._declared else None
        is_setting = is_setting or ("." in name and name.partition(".")[0] in _SETTINGS_OWNERS)
        is_whole = type is not None and bool(_WHOLE_TYPE.search(type))
        if is_whole or (is_setting and self._is_python and len(typed) == 1):
            double = self.builder.stored(operand, FP64, Mode.NEAREST_EVEN)
            return double._replace(kind=Kind.WHOLE if is_whole else Kind.NUMBER, has_axis=False)
        format = self._format_of(type) if type else None
        return self.builder.stored(operand, format or self.builder.format, self.builder.mode)

    def _c_limit(self, name: str, node: Node) -> Operand:
        try:
            limit = named_limit(name)
        except InputError as error:
            raise node.place.error(str(error)) from None
        if limit is None:
            raise node.place.error(f"{quoted(name)} is not supported as a number.")
        number = literal(node, limit.value)
        if limit.format == FP64:  # as any other literal is
            return number
        return self.builder.stored(number, limit.format, Mode.NEAREST_EVEN)

    def _logical(self, call: Call) -> Operand:
        node = call.node
        match node.word:
            case "where":
                return functions.where(call, *node.operands)
            case "@":
                return functions.dot(call, *node.operands)
            case "//":
                raise node.place.error(
                    "“//” is not supported. Write floor(a / b), or put a comment after a “;”."
                )
        operands = [self.value(operand) for operand in node.operands]
        if any(operand.is_number and not operand.is_test for operand in operands):
            raise node.place.error("bitwise operations on numbers are not supported.")
        if node.word == "~":
            return call.do("==", operands[0], 0)
        tests = [x if x.is_test else call.do("!=", x, 0) for x in operands]
        both = self.builder.emit("minimum" if node.word == "&" else "maximum", tests, FP64, node)
        return both._replace(kind=tests[0].kind, is_test=True)

    def _function(self, node: Node) -> functions.Function:
        word = node.word.removesuffix("_") if node.is_method else node.word
        if function := FUNCTIONS.get(word.lower()):
            return function
        start = node.place.formula.index(word.rpartition(".")[2], self._after_receiver(node))
        place = Place(node.place.formula, start, start + len(word.rpartition(".")[2]))
        try:
            return functions.cast_to(get_format(word.replace(".", " ")))
        except InputError as error:
            if _LIKE_A_FORMAT.match(word):
                raise node.place.error(str(error)) from None
        raise place.error(_unknown_function(word, node))

    @staticmethod
    def _after_receiver(call: Node) -> int:
        return call.operands[0].place.end if call.is_method else call.place.start

    def _attribute(self, call: Call) -> Operand:
        node, (owner,) = call.node, call.node.operands
        if owner.kind == "call" and owner.word == "finfo" and len(owner.children) == 1:
            format = self.dtype(owner.children[0])
            if node.word in FINFO:
                limit = literal(node, Limit(format, FINFO[node.word]).value)
                is_numpys = self.builder.language.rules is Rules.NUMPY  # which gives it a dtype
                return self.builder.cast(limit, format, node) if is_numpys else limit
        elif node.word == "size":
            return literal(node, self.value(owner).length)
        elif node.word in ("T", "mT", "data", "values"):
            return self.value(owner)
        elif len(node.word) == 1 and node.word in _COMPONENTS:
            index = Node("number", str(_COMPONENTS.index(node.word)), node.place)
            return functions.pick(call, self.value(owner), index)
        raise node.place.error(f"{quoted('.' + node.word)} is not supported as a number.")

    def _indexed(self, call: Call) -> Operand:
        owner, *indices = call.node.operands
        if owner.kind == "attribute" and owner.word == "shape":
            return literal(call.node, self.value(owner.operands[0]).length)
        vector = self.value(owner)
        for index in indices:
            if index.word in ("None", "newaxis"):
                vector = functions.with_axis(vector, call.node)
            elif not self._is_thread_index(index):
                vector = functions.pick(call, vector, index)
        return vector

    def _is_thread_index(self, index: Node) -> bool:
        """In a kernel, `x[i]` is one thread's element, which stands for them all."""
        is_c = self.builder.language.rules is Rules.C
        return is_c and index.kind == "name" and not self._is_known(index.word)

    def _is_dtype(self, node: Node) -> bool:
        if node.kind == "attribute":
            return node.word == "dtype"
        if node.kind != "name":
            return False
        if node.library:
            return node.word not in _NUMBERS and node.word != "E"
        return isinstance(self._assigned.get(node.word), Format)

    def dtype(self, node: Node) -> Format:
        """The format that `torch.float16`, `"half"`, `x.dtype` or a tensor stands for."""
        if node.kind == "attribute" and node.word == "dtype":
            return self.value(node.operands[0]).format
        if isinstance(known := self._assigned.get(node.word), Format) and not node.library:
            return known
        if node.kind == "name" and not node.library:
            if node.word == "float" and self._is_python:
                return FP64
            if node.word.endswith("dtype") and not self._is_known(node.word):
                return self.builder.format  # the model's own, which is set elsewhere
        is_variable = node.kind == "name" and not node.library and self._is_known(node.word)
        if node.kind in ("name", "string") and not is_variable:
            try:
                return get_format(node.word.strip("'\""))
            except InputError as error:
                if node.library or node.kind == "string" or _WHOLE_TYPE.search(node.word):
                    raise node.place.error(str(error)) from None
        return self.value(node).format


def _unknown_function(name: str, call: Node) -> str:
    """Only two swapped letters get a hint. Any other slip may mean other mathematics."""
    if cuda.respelt(name) != name:
        return f"CUDA has no {name}. Write {cuda.respelt(name)}."
    if name.startswith("self."):
        return f"{quoted(name)} is another part of the model. Put a variable in place of the call."
    swaps = (name[:i] + name[i + 1] + name[i] + name[i + 2 :] for i in range(1, len(name) - 1))
    if meant := next((swap for swap in swaps if swap in FUNCTIONS), None):
        return f"{quoted(name)} is not a function. Did you mean {meant}?"
    may_be_a_product = not (call.library or call.is_method) and len(call.children) == 1
    hint = " To multiply, write *." if may_be_a_product else ""
    return f"the function {quoted(name)} is not supported.{hint}"
