"""Which language a piece of code shows itself to be in, and so whose rules it runs by."""

import re
from enum import StrEnum
from typing import NamedTuple

from floatviz.exact.errors import InputError, as_text, quoted
from floatviz.exact.words import listed
from floatviz.formula.cuda import is_cuda
from floatviz.formula.syntax import Code, Node


class Rules(StrEnum):
    """How literals and mixed formats are treated. Each prints as its name, and equals that text."""

    PLAIN = "plain"
    TORCH = "torch"
    NUMPY = "numpy"
    C = "c"

    def __repr__(self) -> str:
        return repr(self.value)


class Dialect(StrEnum):
    """In the order in which their signs count, where code shows several."""

    CUDA = "CUDA"
    SHADER = "a shader"
    JAVASCRIPT = "JavaScript"
    C = "C"
    TORCH = "torch"
    JAX = "JAX"
    TENSORFLOW = "TensorFlow"
    NUMPY = "numpy"
    METHODS = "torch's methods"
    BARE = "bare arithmetic"


_RULES = {
    Dialect.CUDA: Rules.C,
    Dialect.C: Rules.C,
    Dialect.TORCH: Rules.TORCH,
    Dialect.METHODS: Rules.TORCH,
    Dialect.JAX: Rules.NUMPY,
    Dialect.TENSORFLOW: Rules.NUMPY,
    Dialect.NUMPY: Rules.NUMPY,
}
_USUAL_DIALECTS = {Rules.TORCH: Dialect.TORCH, Rules.NUMPY: Dialect.NUMPY, Rules.C: Dialect.C}
_LIBRARIES = {
    **dict.fromkeys(["torch", "F", "nn"], Dialect.TORCH),
    **dict.fromkeys(["np", "numpy", "scipy", "ml_dtypes"], Dialect.NUMPY),
    **dict.fromkeys(["jnp", "jax"], Dialect.JAX),
    "tf": Dialect.TENSORFLOW,
    "Math": Dialect.JAVASCRIPT,
    "std": Dialect.C,
}
_SHADER_FUNCTIONS = "fract frac mix saturate inversesqrt vec2 vec3 vec4".split()
_SHADER_TYPE = re.compile(r"(low|medium|high)p|min16float|vec[234]|uniform|varying")
_CUDA_TYPE = re.compile(r"\b(__)?half\b|nv_bfloat16")
_SCRIPT_TYPE = re.compile(r"(let|var|const)\s*")
_C_FLOAT = re.compile(r"([^x]*|.*p.*)f", re.IGNORECASE)  # 0.5f and 0x1p3f, but not 0x1f

# With an f at the end, each of these takes and gives a float.
C_MATH = frozenset(
    """sqrt rsqrt exp exp2 exp10 expm1 log log2 log10 log1p pow sin cos tan asin acos atan atan2
    sinh cosh tanh asinh acosh atanh erf erfc fabs fmin fmax fmod fma floor ceil trunc round rint
    hypot""".split()
)


class Language(NamedTuple):
    rules: Rules
    dialect: Dialect
    sign: str | None  # the part of the code that picked the rules, unless they were chosen

    @property
    def finding(self) -> str:
        whose = {Rules.PLAIN: "the plain", Rules.C: "C's"}.get(self.rules, f"{self.rules}'s")
        reason = f", since it has {quoted(self.sign, 24)}" if self.sign else ""
        return f"This code runs by {whose} rules{reason}."


def get_rules(rules: object) -> Rules:
    name = as_text(rules).strip().lower()
    name = {"pytorch": "torch", "np": "numpy", "c++": "c", "cuda": "c"}.get(name, name)
    if name not in list(Rules):
        raise InputError(f"{quoted(rules)} is not a set of rules. Use {listed(Rules, 'or')}.")
    return Rules(name)


def is_c_float(number: Node) -> bool:
    return bool(_C_FLOAT.fullmatch(number.word))


def is_c_function(name: str) -> bool:
    return name.endswith("f") and name[:-1] in C_MATH


def language_of(code: Code, rules: object = None) -> Language:
    """The language that the code shows, unless `rules` of another one are chosen."""
    signs = {Dialect.BARE: ""}
    for statement in reversed(code.statements):
        if statement.type:
            signs[_of_type(statement.type.text)] = statement.type.text.strip()
    for node in reversed(code.nodes()):
        if shown := _of_node(node):
            signs[shown] = _sign(node)
    if code.precision:
        signs[Dialect.SHADER] = code.precision
    if Dialect.SHADER in signs and signs.keys() & {Dialect.TORCH, Dialect.NUMPY, Dialect.METHODS}:
        del signs[Dialect.SHADER]
    dialect = next(dialect for dialect in Dialect if dialect in signs)
    own = _RULES.get(dialect, Rules.PLAIN)
    if rules is None:
        return Language(own, dialect, signs[dialect] or None)
    chosen = get_rules(rules)
    return Language(
        chosen, dialect if chosen is own else _USUAL_DIALECTS.get(chosen, dialect), None
    )


def _of_type(type: str) -> Dialect:
    if _SHADER_TYPE.search(type):
        return Dialect.SHADER
    if _SCRIPT_TYPE.fullmatch(type):
        return Dialect.JAVASCRIPT
    return Dialect.CUDA if _CUDA_TYPE.search(type) else Dialect.C


def _of_node(node: Node) -> Dialect | None:
    if node.library:
        return _LIBRARIES.get(node.library)
    if node.kind == "cast":
        return _of_type(node.word)
    if node.kind == "number":
        return Dialect.C if is_c_float(node) else None
    if node.kind != "call":
        return None
    if node.word == "astype" or {"axis", "keepdims", "ddof"} & dict(node.keywords).keys():
        return Dialect.NUMPY
    if node.is_method:
        return Dialect.METHODS
    if node.word in _SHADER_FUNCTIONS:
        return Dialect.SHADER
    if is_cuda(node.word):
        return Dialect.CUDA
    return Dialect.C if is_c_function(node.word) else None


def _sign(node: Node) -> str:
    if node.kind == "cast":
        return f"({node.word})"
    if node.library:
        return f"{node.library}.{node.word}"
    return f".{node.word}()" if node.is_method else node.word
