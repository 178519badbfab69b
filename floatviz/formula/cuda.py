"""CUDA's functions on half and bfloat16, which its headers give the same names."""

import re
from typing import NamedTuple

from floatviz.exact.formats import BF16, FP16, FP32, FP64, Format
from floatviz.exact.modes import Mode


class Intrinsic(NamedTuple):
    operation: str
    in_float: str  # the same in fp32, with a {} for each operand
    is_approximate: bool = False  # the GPU builds it on an instruction that may miss the last bit


class Conversion(NamedTuple):
    taken: Format
    given: Format
    mode: Mode = Mode.NEAREST_EVEN


_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*"}
_COMPARISONS = {"eq": "==", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "neu": "!="}
_APPROXIMATE = "exp exp2 exp10 log log2 log10 sin cos tanh sqrt rsqrt".split()

INTRINSICS = {
    **{
        f"__h{name}{suffix}": Intrinsic(sign, f"({{}} {sign} {{}})")
        for name, sign in _ARITHMETIC.items()
        for suffix in ("", "_rn")
    },
    **{f"__h{name}": Intrinsic(sign, f"({{}} {sign} {{}})") for name, sign in _COMPARISONS.items()},
    **{f"h{name}": Intrinsic(name, f"{name}f({{}})", True) for name in _APPROXIMATE},
    **{f"h{name}": Intrinsic(name, f"{name}f({{}})") for name in "floor ceil trunc rint".split()},
    "hrcp": Intrinsic("reciprocal", "(1.0f / {})", True),
    "__hdiv": Intrinsic("/", "({} / {})"),
    "__hfma": Intrinsic("fma", "fmaf({}, {}, {})"),
    "__hneg": Intrinsic("neg", "(-{})"),
    "__habs": Intrinsic("abs", "fabsf({})"),
    "__hmax": Intrinsic("max", "fmaxf({}, {})"),
    "__hmin": Intrinsic("min", "fminf({}, {})"),
    "__hmax_nan": Intrinsic("maximum", "fmaxf({}, {})"),
    "__hmin_nan": Intrinsic("minimum", "fminf({}, {})"),
    "__hisnan": Intrinsic("isnan", "isnan({})"),
}

_MODES = {
    "": Mode.NEAREST_EVEN,
    "_rn": Mode.NEAREST_EVEN,
    "_rz": Mode.TOWARD_ZERO,
    "_ru": Mode.UP,
    "_rd": Mode.DOWN,
}
_HALVES = {"half": FP16, "bfloat16": BF16}

CONVERSIONS = {
    **{
        f"__float2{name}{suffix}": Conversion(FP32, half, mode)
        for name, half in _HALVES.items()
        for suffix, mode in _MODES.items()
    },
    **{f"__double2{name}": Conversion(FP64, half) for name, half in _HALVES.items()},
    **{f"__{name}2float": Conversion(half, FP32) for name, half in _HALVES.items()},
}

# Fast forms in fp32, which may be several bits off.
FAST_FLOATS = {f"__{name}f": name for name in "exp exp10 log log2 log10 sin cos tan".split()} | {
    "__powf": "^",
    "__fdividef": "/",
}

# The first release took these, so links and lesson files may hold them.
MISSPELT = re.compile(r"\b(__hdiv|__hfma|__half2float|__bfloat162float)_rn\b")


def is_cuda(name: str) -> bool:
    return name in INTRINSICS or name in CONVERSIONS or name in FAST_FLOATS


def respelt(formula: str) -> str:
    """With CUDA's own names in place of the `_rn` ones that it does not have."""
    return MISSPELT.sub(r"\1", formula)
