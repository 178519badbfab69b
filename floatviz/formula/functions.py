"""The one table of functions: each name that code may call, and the steps that it stands for.

A function here takes the call and then the arguments as they were typed, so its Python
signature says which arguments the name takes.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Protocol

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import BF16, FP16, FP32, FP64, Format
from floatviz.exact.modes import Mode
from floatviz.exact.parsing import read_number
from floatviz.exact.printing import brief
from floatviz.exact.values import is_finite
from floatviz.exact.words import counted
from floatviz.formula import cuda
from floatviz.formula.builder import Builder, Kind, Operand, literal, widest
from floatviz.formula.languages import C_MATH, Dialect, Rules
from floatviz.formula.libraries import NumPy
from floatviz.formula.operations import OPERATIONS
from floatviz.formula.syntax import Node

_KEYWORDS = {
    **dict.fromkeys(["input", "a", "logits"], "x"),
    **dict.fromkeys(["a_min", "clip_value_min"], "min"),
    **dict.fromkeys(["a_max", "clip_value_max"], "max"),
    "axis": "dim",
    "keepdims": "keepdim",
    "ddof": "correction",
    "unbiased": "correction",
    "ord": "p",
    "epsilon": "eps",
    "fill_value": "value",
}
_WITHOUT_EFFECT = ("device", "requires_grad", "non_blocking", "copy", "inplace")


class Compiler(Protocol):
    builder: Builder

    def value(self, node: Node) -> Operand: ...

    def dtype(self, node: Node) -> Format: ...


@dataclass(frozen=True)
class Call:
    compiler: Compiler
    node: Node

    @property
    def builder(self) -> Builder:
        return self.compiler.builder

    @property
    def rules(self) -> Rules:
        return self.builder.language.rules

    @property
    def is_python(self) -> bool:
        return self.rules in (Rules.TORCH, Rules.NUMPY)

    @property
    def is_from_a_library(self) -> bool:
        """Whether it is torch's or numpy's own function, and not Python's of that name."""
        return self.is_python and (self.node.is_method or self.node.library not in ("", "math"))

    def value(self, argument: Node | Operand | Fraction | int) -> Operand:
        if isinstance(argument, Node):
            return self.compiler.value(argument)
        return argument if isinstance(argument, Operand) else literal(self.node, argument)

    def do(self, operation: str, *arguments: Node | Operand | Fraction | int) -> Operand:
        operands = [self.value(argument) for argument in arguments]
        if self.is_python and self.node.library == "math":
            operands = [self.as_number(operand) for operand in operands]
        return self.builder.operate(operation, operands, self.node)

    def whole(self, argument: Node | None, default: int = 0) -> int:
        """A whole number that must be known before anything is worked out, such as a dim."""
        if argument is None or argument.word == "None":
            return default
        if argument.kind == "tuple" and len(argument.operands) == 1:  # dim=(-1,)
            return self.whole(argument.operands[0])
        typed = self.value(argument).typed
        if not typed or len(typed) > 1 or not is_finite(typed[0]) or typed[0] != int(typed[0]):
            raise argument.place.error(f"{quoted(argument.place.text)} must be a whole number.")
        return int(typed[0])

    def setting(self, argument: Node | Fraction | int, beside: Operand) -> Operand:
        """A number that a fused function holds in fp32, or in fp64 if it works in that."""
        return self.builder.setting(self.value(argument), widest([beside.format, FP32]))

    def cast(self, x: Node | Operand, dtype: Node | Format | None) -> Operand:
        operand = self.value(x)
        if dtype is None:
            return operand
        format = self.compiler.dtype(dtype) if isinstance(dtype, Node) else dtype
        return self.builder.cast(operand, format, self.node)

    def as_number(self, operand: Operand) -> Operand:
        """As Python's own float."""
        if operand.length > 1:
            raise self.node.place.error("only a single number can become a Python float.")
        return operand if operand.is_number else operand._replace(kind=Kind.NUMBER, has_axis=False)

    def reduced(self, result: Operand, dim: Node | None, keepdim: Node | None) -> Operand:
        self.whole(dim)  # a vector has one axis, whatever its number in the whole tensor
        return result._replace(has_axis=bool(self.whole(keepdim)))

    def truth(self, argument: Node) -> Operand:
        operand = self.value(argument)
        return operand if operand.is_test else self.do("!=", operand, 0)


Function = Callable[..., Operand]


def called(call: Call, function: Function) -> Operand:
    """Run a function of the table, once its arguments are seen to fit."""
    node, signature = call.node, _signature(function)
    named = {}
    for keyword, argument in node.keywords:
        name = _KEYWORDS.get(keyword, keyword)
        if name in list(signature.parameters)[1:]:
            named[name] = argument
        elif keyword not in _WITHOUT_EFFECT:
            raise argument.place.error(f"{node.word}'s {quoted(keyword)} is not supported.")
    try:
        signature.bind(call, *node.operands, **named)
    except TypeError:
        raise node.place.error(_wrong_count(signature, node)) from None
    return function(call, *node.operands, **named)


_signature = cache(inspect.signature)


def _wrong_count(signature: inspect.Signature, node: Node) -> str:
    _, *taken = (one for one in signature.parameters.values() if one.kind is not one.KEYWORD_ONLY)
    least = sum(1 for one in taken if one.default is one.empty)
    wanted = counted(len(taken), "argument")
    wanted = wanted if least == len(taken) else f"{least} to {wanted}"
    return f"{node.word} takes {wanted}, not {len(node.operands) + len(node.keywords)}."


def _with_arity(operation: str, function: Function) -> Function:
    """`function` for just as many arguments as the operation has."""
    by_arity: dict[int, Function] = {
        1: lambda call, x: function(call, x),
        2: lambda call, x, other: function(call, x, other),
        3: lambda call, x, y, z: function(call, x, y, z),
    }
    return by_arity[OPERATIONS[operation].arity]


def simple(operation: str) -> Function:
    return _with_arity(operation, lambda call, *arguments: call.do(operation, *arguments))


def _in_float(operation: str, note: str | None = None) -> Function:
    """One of C's, such as sqrtf."""

    def build(call: Call, *arguments: Node) -> Operand:
        if note:
            call.builder.notes[note] = None
        operands = [call.value(argument) for argument in arguments]
        floats = [call.builder.converted(operand, FP32) for operand in operands]
        return call.builder.emit(operation, floats, FP32, call.node)

    return _with_arity(operation, build)


def _approximate(name: str) -> str:
    return (
        f"A GPU approximates {name}, so it may be a little off the correctly rounded result here."
    )


def _intrinsic(name: str, intrinsic: cuda.Intrinsic) -> Function:
    """One of CUDA's, which rounds to nearest even and converts its operands as C++ would."""

    def build(call: Call, *arguments: Node) -> Operand:
        builder, operands = call.builder, [call.value(argument) for argument in arguments]
        formats = {x.format for x in operands if x.kind is Kind.STORED} or {builder.format}
        half = BF16 if BF16 in formats and FP16 not in formats else FP16
        if intrinsic.is_approximate:
            builder.notes[_approximate(name)] = None
        halves = [builder.converted(operand, half, Mode.NEAREST_EVEN) for operand in operands]
        return builder.emit(intrinsic.operation, halves, half, call.node, Mode.NEAREST_EVEN)

    return _with_arity(intrinsic.operation, build)


def _conversion(conversion: cuda.Conversion) -> Function:
    def build(call: Call, x: Node) -> Operand:
        taken = call.builder.converted(call.value(x), conversion.taken, Mode.NEAREST_EVEN)
        return call.builder.emit("round", [taken], conversion.given, call.node, conversion.mode)

    return build


def cast_to(format: Format) -> Function:
    return lambda call, x: call.cast(x, format)


def _to(call: Call, x: Node, *targets: Node, dtype: Node | None = None) -> Operand:
    types = [node for node in targets if not any(w in node.word for w in ("device", "cuda", "cpu"))]
    return call.cast(x, dtype or next(iter(types), None))


def _float(call: Call, x: Node) -> Operand:
    if x.kind == "string":
        try:
            return literal(call.node, read_number(x.word[1:-1]))
        except InputError as error:
            raise x.place.error(str(error)) from None
    is_pythons = call.is_python and not call.is_from_a_library
    return call.as_number(call.value(x)) if is_pythons else call.cast(x, FP32)


def to_int(call: Call, x: Node) -> Operand:
    operand = call.value(x)
    if operand.kind is Kind.WHOLE:
        return operand
    whole = call.builder.emit("trunc", [call.builder.setting(operand)], FP64, call.node)
    return whole._replace(kind=Kind.MASK if call.node.is_method else Kind.WHOLE, has_axis=False)


def _tensor(call: Call, x: Node, dtype: Node | None = None) -> Operand:
    if dtype is None and x.kind not in ("numbers", "list", "number"):
        return call.builder.assigned(call.value(x))
    is_float64 = call.builder.language.dialect is Dialect.NUMPY
    format = call.compiler.dtype(dtype) if dtype else FP64 if is_float64 else FP32
    if x.kind != "list":
        return call.cast(x, format)
    parts = [call.builder.converted(call.value(part), format) for part in x.operands]
    return call.builder.emit("join", parts, format, call.node)._replace(has_axis=True)


def _full_like(call: Call, x: Node, value: Node | int, *, dtype: Node | None = None) -> Operand:
    like, filler = call.value(x), call.value(value)
    if filler.slot is not None or filler.length > 1 or not filler.typed:
        raise filler.node.place.error("only a literal can fill a tensor here.")
    typed, name = filler.typed * like.length, (filler.name, like.length)
    full = Operand(call.node, filler.kind, None, FP64, like.length, like.has_axis, typed, name)
    return call.cast(full, dtype or like.format)


def _filled_with(value: int) -> Function:
    return lambda call, x, dtype=None: _full_like(call, x, value, dtype=dtype)


def _unsqueeze(call: Call, x: Node, dim: Node) -> Operand:
    return with_axis(call.value(x), call.node)


def with_axis(operand: Operand, node: Node) -> Operand:
    if operand.length > 1:
        raise node.place.error("this would make a matrix, and only vectors are supported.")
    return operand._replace(has_axis=True)


def _extreme(name: str) -> Function:
    """`max` or `min`: of several numbers, of a vector's elements, or of two vectors."""

    def build(
        call: Call, x: Node, *others: Node, dim: Node | None = None, keepdim: Node | None = None
    ) -> Operand:
        if call.is_from_a_library and others and others[0].word.lstrip("-").isdigit():
            dim, keepdim, others = others[0], others[1] if others[1:] else keepdim, ()
        if not others:
            return call.reduced(call.do(f"a{name}", x), dim, keepdim)
        result = call.value(x)
        for other in map(call.value, others):
            if call.is_python and not call.is_from_a_library:  # Python's keeps a NaN that is first
                is_better = call.do(">" if name == "max" else "<", other, result)
                result = _chosen(call, is_better, other, result)
            else:
                keeps_nan = call.is_from_a_library or call.node.library == "Math"
                result = call.do(f"{name}imum" if keeps_nan else name, result, other)
        return result

    return build


def _clamp(
    call: Call, x: Node, min: Node | int | None = None, max: Node | int | None = None
) -> Operand:
    result, suffix = call.value(x), "imum" if call.is_python else ""
    for operation, limit in (("max", min), ("min", max)):
        if limit is not None and not (isinstance(limit, Node) and limit.word == "None"):
            result = call.do(operation + suffix, result, _must_fit(call, limit, result))
    return result


def _must_fit(call: Call, argument: Node | int, tensor: Operand) -> Operand:
    operand = call.value(argument)
    if call.rules is Rules.TORCH and operand.is_number and operand.typed:
        (number, *_), format = operand.typed, tensor.format
        if is_finite(number) and abs(Fraction(number)) > format.largest:
            call.builder.notes[
                f"torch stops here with an error, since {format} cannot hold "
                f"{quoted(operand.node.place.text)}. The steps show what the overflow would do."
            ] = None
    return operand


def _chosen(call: Call, test: Operand, x: Node | Operand, y: Node | Operand) -> Operand:
    condition = test._replace(kind=Kind.WHOLE if test.is_number else Kind.MASK)
    return call.do("where", condition, x, y)


def where(call: Call, condition: Node, x: Node, other: Node) -> Operand:
    return _chosen(call, call.truth(condition), x, other)


def _masked_fill(call: Call, x: Node, mask: Node, value: Node) -> Operand:
    tensor, test = call.value(x), call.truth(mask)
    return _chosen(call, test, _must_fit(call, value, tensor), tensor)


def _round(call: Call, x: Node) -> Operand:
    if call.node.library == "Math":
        return call.do("round_up", x)
    return call.do("round_away" if call.rules is Rules.C else "rint", x)


def _scaled_sum(sign: str) -> Function:
    def build(call: Call, x: Node, other: Node, *, alpha: Node | None = None) -> Operand:
        if alpha is None:
            return call.do(sign, x, other)
        tensor, term, factor = call.value(x), call.value(other), call.value(alpha)
        return call.do("fma", term, factor if sign == "+" else call.do("neg", factor), tensor)

    return build


def _scaled_term(operation: str) -> Function:
    def build(
        call: Call, x: Node, tensor1: Node, tensor2: Node, *, value: Node | int = 1
    ) -> Operand:
        tensor = call.value(x)
        return call.do(operation, tensor, tensor1, tensor2, call.setting(value, tensor))

    return build


def _lerp(call: Call, x: Node, end: Node, weight: Node) -> Operand:
    start, stop, share = call.value(x), call.value(end), call.value(weight)
    if call.rules is not Rules.TORCH:
        return call.do("+", start, call.do("*", share, call.do("-", stop, start)))
    share = call.builder.setting(share, widest([start.format, FP32])) if share.is_number else share
    return call.do("lerp", start, stop, share)


def _mix(call: Call, x: Node, y: Node, weight: Node) -> Operand:
    share = call.value(weight)
    return call.do("+", call.do("*", x, call.do("-", 1, share)), call.do("*", y, share))


def _gelu(call: Call, x: Node, approximate: Node | None = None) -> Operand:
    default = "True" if call.builder.language.dialect is Dialect.JAX else "False"
    word = approximate.word.strip("'\"") if approximate else default
    if approximate and word not in ("tanh", "True", "none", "False"):
        raise approximate.place.error("approximate can be “tanh” or “none”.")
    return call.do("gelu_tanh" if word in ("tanh", "True") else "gelu", x)


def _remainder(call: Call, x: Node, other: Node) -> Operand:
    if not call.is_from_a_library:
        raise call.node.place.error("IEEE 754's remainder is not supported; fmod and % are.")
    return call.do("mod", x, other)


def _reduction(operation: str) -> Function:
    def build(
        call: Call,
        x: Node,
        dim: Node | None = None,
        keepdim: Node | None = None,
        *,
        dtype: Node | None = None,
    ) -> Operand:
        vector = call.cast(x, dtype)
        if call.node.word == "sum" and call.is_python and not call.is_from_a_library:
            if dim:
                raise dim.place.error("a start for Python's own sum is not supported.")
            terms = [call.builder.converted(vector, vector.format)]
            total = call.builder.emit("sum", terms, vector.format, call.node, adds_in_order=True)
            return total._replace(has_axis=False)
        return call.reduced(call.do(operation, vector), dim, keepdim)

    return build


def _spread(operation: str) -> Function:
    """`var` or `std`. torch divides by one less than the count, and the others by the count."""

    def build(
        call: Call,
        x: Node,
        dim: Node | None = None,
        *,
        correction: Node | None = None,
        keepdim: Node | None = None,
    ) -> Operand:
        vector, builder = call.value(x), call.builder
        fewer = call.whole(correction, 1 if call.rules is Rules.TORCH else 0)
        if not (isinstance(builder, NumPy) and builder.language.dialect is Dialect.NUMPY):
            result = call.do(operation, vector, builder.setting(call.value(fewer)))
            return call.reduced(result, dim, keepdim)
        mean = builder.averaged(call.do("sum", vector), vector.length, call.node)
        total = call.do("sum", call.do("square", call.do("-", vector, mean)))
        variance = builder.averaged(total, max(vector.length - fewer, 0), call.node)
        return variance if operation == "var" else call.do("sqrt", variance)

    return build


def _length(call: Call, vector: Operand, p: Node | None) -> Operand:
    if call.whole(p, 2) == 1:
        return call.do("sum", call.do("abs", vector))
    if p and call.whole(p, 2) != 2:
        raise p.place.error("only the norms with p = 1 and p = 2 are supported.")
    if call.builder.language.dialect is not Dialect.NUMPY:
        return call.do("norm", vector)
    vector = call.cast(vector, FP64) if vector.format == BF16 else vector  # numpy knows no bf16
    return call.do("sqrt", call.do("dot", vector, vector))


def _norm(
    call: Call, x: Node, p: Node | None = None, dim: Node | None = None, keepdim: Node | None = None
) -> Operand:
    return call.reduced(_length(call, call.value(x), p), dim, keepdim)


def _normalize(
    call: Call, x: Node, p: Node | None = None, dim: Node | None = None, eps: Node | None = None
) -> Operand:
    vector = call.value(x)
    length = call.reduced(_length(call, vector, p), dim, None)._replace(has_axis=True)
    if eps or call.rules is Rules.TORCH:
        length = call.do("maximum", length, eps or Fraction("1e-12"))
    return call.do("/", vector, length)


def _logsumexp(
    call: Call, x: Node, dim: Node | None = None, keepdim: Node | None = None
) -> Operand:
    if call.rules is not Rules.TORCH:
        return call.reduced(call.do("logsumexp", x), dim, keepdim)
    vector = call.value(x)  # torch does it in steps, each of which is rounded
    largest = call.do("amax", vector)
    shift = _chosen(call, call.do("isinf", largest), call.value(0), largest)
    total = call.do("sum", call.do("exp", call.do("-", vector, shift)))
    return call.reduced(call.do("+", call.do("log", total), shift), dim, keepdim)


def _softmax(operation: str) -> Function:
    def build(call: Call, x: Node, dim: Node | None = None, dtype: Node | None = None) -> Operand:
        call.whole(dim)
        return call.do(operation, call.cast(x, dtype))

    return build


def pick(call: Call, vector: Operand, index: Node) -> Operand:
    place = call.whole(index)
    if not -vector.length <= place < vector.length:
        elements = counted(vector.length, "element")
        raise index.place.error(
            f"there is no element {brief(Fraction(place))} among {elements}, counted from 0."
        )
    if vector.length == 1:  # as in x.max(-1)[0]
        return vector
    chosen = call.builder.setting(literal(index, place % vector.length))
    return call.do("pick", vector, chosen)._replace(has_axis=False)


def _cross_entropy(call: Call, x: Node, target: Node) -> Operand:
    return call.do("neg", pick(call, call.do("log_softmax", x), target))


def _given(argument: Node | None) -> Node | None:
    return None if argument is None or argument.word == "None" else argument


def _layer_norm(
    call: Call,
    x: Node,
    normalized_shape: Node | None = None,
    weight: Node | None = None,
    bias: Node | None = None,
    eps: Node | None = None,
) -> Operand:
    vector = call.value(x)
    affine = [_given(weight) or 1, bias] if bias and _given(bias) else [_given(weight)]
    small = call.setting(eps or Fraction("1e-5"), vector)
    return call.do("layer_norm", vector, small, *[part for part in affine if part])


def _rms_norm(
    call: Call,
    x: Node,
    normalized_shape: Node | None = None,
    weight: Node | None = None,
    eps: Node | None = None,
) -> Operand:
    vector = call.value(x)
    small = call.setting(_given(eps) or widest([vector.format, FP32]).epsilon, vector)
    return call.do("rms_norm", vector, small, *filter(None, [_given(weight)]))


def dot(call: Call, x: Node, other: Node) -> Operand:
    return call.do("dot", x, other)._replace(has_axis=False)


def _count(call: Call, x: Node, dim: Node | None = None) -> Operand:
    return literal(call.node, call.value(x).length)


def joined(call: Call, *parts: Node) -> Operand:
    if not parts:
        raise call.node.place.error("a vector needs at least one element.")
    return call.do("join", *parts)._replace(has_axis=True)


def _named(names: str, function: Function) -> dict[str, Function]:
    return dict.fromkeys(names.split(), function)


_SAME_NAME = """abs sqrt rsqrt reciprocal square exp exp2 exp10 expm1 log log2 log10 log1p sin cos
    tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc floor ceil trunc rint fract
    sign fma fmod mod hypot minimum maximum relu sigmoid silu softplus logsigmoid isnan isinf
    isfinite neg""".split()
_OTHER_NAMES = {
    "^": "pow power",
    "*": "mul multiply",
    "/": "div divide true_divide",
    "log": "ln",
    "abs": "fabs absolute",
    "neg": "negative",
    "min": "fmin",
    "max": "fmax",
    "rsqrt": "inversesqrt",
    "sigmoid": "expit",
    "silu": "swish",
    "logsigmoid": "log_sigmoid",
    **{name: f"arc{name[1:]}" for name in "asin acos atan atan2 asinh acosh atanh".split()},
}
_OPERATION_OF = {name: name for name in _SAME_NAME} | {
    name: operation for operation, names in _OTHER_NAMES.items() for name in names.split()
}

FUNCTIONS: dict[str, Function] = {
    **{name: simple(operation) for name, operation in _OPERATION_OF.items()},
    **{f"{name}f": _in_float(_OPERATION_OF.get(name, "round_away")) for name in C_MATH},
    **{name: _in_float(does, _approximate(name)) for name, does in cuda.FAST_FLOATS.items()},
    **{name: _intrinsic(name, intrinsic) for name, intrinsic in cuda.INTRINSICS.items()},
    **{name: _conversion(conversion) for name, conversion in cuda.CONVERSIONS.items()},
    "add": _scaled_sum("+"),
    **_named("sub subtract", _scaled_sum("-")),
    "addcmul": _scaled_term("addcmul"),
    "addcdiv": _scaled_term("addcdiv"),
    "lerp": _lerp,
    "mix": _mix,
    "gelu": _gelu,
    "round": _round,
    "remainder": _remainder,
    "frac": lambda call, x: call.do("fmod", x, 1) if call.is_python else call.do("fract", x),
    "max": _extreme("max"),
    "min": _extreme("min"),
    **_named("clamp clip clip_by_value", _clamp),
    "clamp_min": lambda call, x, min: _clamp(call, x, min),
    "clamp_max": lambda call, x, max: _clamp(call, x, None, max),
    "saturate": lambda call, x: _clamp(call, x, 0, 1),
    "where": where,
    "masked_fill": _masked_fill,
    **_named("sum reduce_sum", _reduction("sum")),
    **_named("mean reduce_mean", _reduction("mean")),
    **_named("amax reduce_max", _reduction("amax")),
    **_named("amin reduce_min", _reduction("amin")),
    **_named("var reduce_variance", _spread("var")),
    **_named("std reduce_std", _spread("std")),
    **_named("norm vector_norm length", _norm),
    "normalize": _normalize,
    **_named("dot matmul inner", dot),
    **_named("logsumexp reduce_logsumexp", _logsumexp),
    "softmax": _softmax("softmax"),
    "log_softmax": _softmax("log_softmax"),
    "cross_entropy": _cross_entropy,
    "layer_norm": _layer_norm,
    "rms_norm": _rms_norm,
    **_named("to astype cast type type_as", _to),
    "float": _float,
    "fround": cast_to(FP32),
    "f16round": cast_to(FP16),
    **_named("int long", to_int),
    "bool": lambda call, x: call.truth(x),
    "item": lambda call, x: call.as_number(call.value(x)),
    **_named("tensor as_tensor array asarray constant", _tensor),
    "zeros_like": _filled_with(0),
    "ones_like": _filled_with(1),
    "full_like": _full_like,
    **_named("len size numel", _count),
    **_named("vec2 vec3 vec4 float2 float3 float4", joined),
    "unsqueeze": _unsqueeze,
    # A vector stands for one row of a tensor, so these leave it as it is.
    **_named("contiguous clone detach copy cpu cuda squeeze t", lambda call, x: call.value(x)),
    "transpose": lambda call, x, dim0=None, dim1=None: call.value(x),
}
