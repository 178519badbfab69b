"""The smallest part of the code to widen to fp32, found by rewriting the code and running it.

The part begins at the steps that cause the error, or failing that at the variables. It ends at the
first step after which the old format can take over and still give a good result.
"""

import math
import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from floatviz.exact.errors import InputError
from floatviz.exact.formats import BF16, FP16, FP32, Format
from floatviz.exact.modes import Mode
from floatviz.exact.results import Result
from floatviz.exact.rounding import round_value
from floatviz.exact.values import from_float
from floatviz.formula import cuda
from floatviz.formula.blame import distance, mends
from floatviz.formula.languages import Dialect, Rules
from floatviz.formula.program import Program
from floatviz.formula.request import Request
from floatviz.formula.steps import Step
from floatviz.formula.syntax import Node, Statement, parse
from floatviz.formula.tracing import results_of
from floatviz.formula.wording import against, shown

_MOST_ENDS = 8  # tried for each beginning
_NEEDS_NO_BRACKETS = ("name", "call", "attribute", "index")
_NARROW_TYPE = re.compile(r"(?:__)?half\b|_Float16|(?:__)?nv_bfloat16|min16float|scalar_t|\bT\b")
_LOW_PRECISION = re.compile(r"(?:(?:low|medium)p\s+)?(?=float|vec)")
_DTYPES = {FP32: "float32", FP16: "float16", BF16: "bfloat16"}
_PREFIXES = {Dialect.JAX: "jnp", Dialect.TENSORFLOW: "tf"}


class Fix(Result):
    """Code that was run, with its result. It is to be run with `format` and `rules`."""

    code: str
    format: Format
    rules: Rules
    result_format: Format
    values: tuple[float, ...]
    sentence: str

    @property
    def finding(self) -> str:
        return self.sentence


def tolerance(format: Format) -> Fraction:
    """The relative error that a few ordinary roundings leave, and that needs no fix."""
    return min(4 * format.epsilon, Fraction(1, 8))


def find_fix(
    request: Request, program: Program, steps: Sequence[Step], causes: Sequence[Step]
) -> Fix | None:
    if all(cause.result.format.holds(FP32) for cause in causes):
        return None
    request, last = request._replace(rules=program.language.rules), steps[-1]
    variables = [
        step for step in steps if step.instruction.operands[0] in program.variables.values()
    ]
    for beginnings in (causes, [*variables, *causes]):
        part = [step for step in steps if step.follows(beginnings)]
        widened = request._replace(formula=_Rewriter(program, part).code())
        if not (fix := _tried(widened, last)):
            continue
        for end in _ends(part) if fix.result_format != last.result.format else ():
            rewriter = _Rewriter(program, [step for step in part if end.follows([step])], end)
            found = _tried(request._replace(formula=rewriter.code()), last)
            if found and found.result_format == last.result.format:
                return found
        return fix
    if program.format.holds(FP32):
        return None
    opening = f"No cast mends it. With the variables stored in fp32, not {program.format}, it gives"
    return _tried(request._replace(format=FP32), last, opening)


def _ends(part: Sequence[Step]) -> Iterator[Step]:
    """The steps through which all that the part has made so far must pass, in order."""
    ends = []
    for end in part:
        inside = {step.number for step in part if end.follows([step])} - {end.number}
        outside = (step for step in part if not end.follows([step]))
        leaks = any(operand.number in inside for step in outside for operand in step.operands)
        if end.operands and not leaks and not end.result.format.holds(FP32):
            ends.append(end)
    by_place = list({end.place: end for end in ends}.values())  # a function's last step ends it
    yield from by_place[:-1][: _MOST_ENDS - 1]
    yield from by_place[-1:]


def _tried(request: Request, last: Step, opening: str | None = None) -> Fix | None:
    try:
        program = request.compiled()
        values = results_of(program)
    except InputError:
        return None
    format, true = program.last.format, last.true
    keeps_format = format == last.result.format
    if len(values) != len(last.values):
        return None
    value = from_float(values[last.element])
    # A cast back that leaves a few good bits is no fix, though it may remove most of the error.
    allowed = abs(true.finite or Fraction(0)) * tolerance(last.result.format)
    is_good = not keeps_format or not true.finite or distance(value, true.value) <= allowed
    fails_anew = any(
        math.isfinite(old) and not math.isfinite(new)
        for old, new in zip(last.values, values, strict=True)
    )
    if fails_anew or not (is_good and mends(value, last.result.value, true)):
        return None
    stored = round_value(value, format, Mode.NEAREST_EVEN)
    which = f" for element {last.element:,}" if last.is_vector else ""
    wide = "one part" if keeps_format else "the result left"
    opening = opening or f"With {wide} in fp32, this code gives"
    finding = f"{opening} {shown(stored)}{which}{against(stored, true)}."
    return Fix(
        request.formula, program.format, program.language.rules, format, tuple(values), finding
    )


class _Rewriter:
    """The code with the steps of `part` in fp32, and with a cast back after its `end`."""

    def __init__(self, program: Program, part: Sequence[Step], end: Step | None = None) -> None:
        self._program, self._end = program, end
        self._text = program.last.place.formula
        self._formats = {one.target: one.format for one in program.instructions}
        self._places = {step.place for step in part if step.operands}
        self._casts = {
            step.place: step.result.format
            for step in part
            if step.operation == "round"
            and program.yields.get(step.place) == step.instruction.target
        }
        self._wide = {step.instruction.target for step in part if step.operands and step is not end}

    def code(self) -> str:
        edits = [edit for one in parse(self._text).needed() for edit in self._edits(one)]
        return _edited(self._text, 0, len(self._text), list(dict.fromkeys(edits)))

    def _edits(self, statement: Statement) -> Iterator[tuple[int, int, str]]:
        node, type = statement.value, statement.type
        if node is None:
            return
        if type and (
            self._is_wide(node) or (statement.place in self._places and not self._ends(statement))
        ):
            is_shader = self._program.language.dialect is Dialect.SHADER
            wider = _NARROW_TYPE.sub("float", type.text)
            if is_shader and wider == type.text:
                wider = _LOW_PRECISION.sub("highp ", type.text, count=1)
            yield type.start, type.end, wider
        if node.kind == "operator" and statement.is_in_place:
            if node.place in self._places:  # `x += y` would round back to the format of x
                left, right = self._operands(node)
                sign = "**" if node.word == "^" else node.word
                whole = self._ended(node, f"{left} {sign} {_bracketed(node.operands[1], right)}")
                yield node.place.start, node.place.end, f"{node.operands[0].place.text} = {whole}"
        else:
            code = self._rewritten(node)
            if statement.is_in_place and code != node.place.text:  # a cast makes a new tensor
                code = f"{statement.target} = {code}"
            yield node.place.start, node.place.end, code

    def _ends(self, statement: Statement) -> bool:
        return self._end is not None and self._end.place == statement.place

    def _is_wide(self, node: Node) -> bool:
        return self._program.yields.get(node.place) in self._wide

    def _is_narrow(self, node: Node) -> bool:
        format = self._formats.get(self._program.yields.get(node.place, -1))
        return format is not None and not format.holds(FP32) and not self._is_wide(node)

    def _rewritten(self, node: Node) -> str:
        operands, intrinsic = self._operands(node), cuda.INTRINSICS.get(node.word)
        if intrinsic and node.kind == "call" and node.place in self._places:
            return self._ended(node, intrinsic.in_float.format(*operands))
        if self._is_cast(node) and self._is_wide(node) and self._is_in_the_way(node):
            return _bracketed(node.operands[0], operands[0])
        if self._is_cast(node) and self._end and node.place == self._end.place:
            return self._with(node, operands)
        return self._ended(node, self._with(node, operands))

    def _with(self, node: Node, operands: list[str]) -> str:
        pairs = zip(node.children, operands, strict=True)
        edits = [(child.place.start, child.place.end, text) for child, text in pairs]
        return _edited(self._text, node.place.start, node.place.end, edits)

    def _is_cast(self, node: Node) -> bool:
        return node.kind in ("call", "cast") and node.place in self._casts

    def _is_in_the_way(self, cast: Node) -> bool:
        """Whether it would narrow what is to stay wide, as __half2float does to a float."""
        if cast.word in ("__half2float", "__bfloat162float"):
            return self._is_wide(cast.operands[0])
        return not self._casts[cast.place].holds(FP32)

    def _operands(self, node: Node) -> list[str]:
        """One wide operand widens most operations, but each of an intrinsic's must be."""
        texts = list(map(self._rewritten, node.children))
        if node.place not in self._places or self._is_cast(node):
            return texts
        narrow = [i for i, child in enumerate(node.children) if self._is_narrow(child)]
        if node.word not in cuda.INTRINSICS:
            wide = [child for child in node.children if self._is_wide(child)]
            narrow = [] if wide and not self._lacks_a_say(wide, node, narrow) else narrow[:1]
        for i in narrow:
            texts[i] = self._cast(node.children[i], texts[i], FP32)
        return texts

    def _lacks_a_say(self, wide: list[Node], node: Node, narrow: list[int]) -> bool:
        """In torch, a wide sum does not widen the vector that it meets."""
        if self._program.language.rules is not Rules.TORCH:
            return False
        lengths = {one.target: one.length for one in self._program.instructions}
        longest = [
            max((lengths[self._program.yields[one.place]] for one in some), default=0)
            for some in (wide, [node.children[i] for i in narrow])
        ]
        return longest[0] < longest[1]

    def _ended(self, node: Node, text: str) -> str:
        if self._end is None or node.place != self._end.place:
            return text
        return self._cast(node, text, self._end.result.format)

    def _cast(self, node: Node, text: str, format: Format) -> str:
        """`text` cast to a format, as the visitor's language writes it."""
        rules, dialect, _ = self._program.language
        tight = _bracketed(node, text)
        if format not in _DTYPES:
            return f"{format}({text})"
        if rules is Rules.TORCH:
            method = {FP32: "float", FP16: "half", BF16: "bfloat16"}[format]
            return f"{tight}.{method}()"
        if rules is Rules.NUMPY:
            prefix = _PREFIXES.get(dialect, "ml_dtypes" if format == BF16 else "np")
            dtype = f"{prefix}.{_DTYPES[format]}"
            return f"tf.cast({text}, {dtype})" if prefix == "tf" else f"{tight}.astype({dtype})"
        if rules is Rules.C:
            calls = {FP16: "__float2half", BF16: "__float2bfloat16"}
            return f"{calls[format]}({text})" if format in calls else f"(float){tight}"
        return f"{format}({text})"


def _bracketed(node: Node, text: str) -> str:
    return text if node.kind in _NEEDS_NO_BRACKETS else f"({text})"


def _edited(text: str, start: int, end: int, edits: list[tuple[int, int, str]]) -> str:
    """A stretch of text, with other stretches inside it replaced."""
    pieces = []
    for first, after, replacement in sorted(edits):
        pieces += [text[start:first], replacement]
        start = after
    return "".join([*pieces, text[start:end]])
