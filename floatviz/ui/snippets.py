"""Pieces of the code under "Reproduce this"."""

import math
from collections.abc import Sequence

from floatviz.exact import printing
from floatviz.exact.formats import FP64
from floatviz.exact.modes import Mode
from floatviz.exact.parsing import MAX_CHARACTERS
from floatviz.exact.rounding import Rounded, round_number
from floatviz.exact.values import OffScale, Value
from floatviz.studies.number import InEachFormat

# torch and ml_dtypes give the formats that they share the same names.
TORCH_DTYPES = {
    "fp64": "float64",
    "fp32": "float32",
    "fp16": "float16",
    "bf16": "bfloat16",
    **{name: f"float8_{name}" for name in ("e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz")},
    "e8m0": "float8_e8m0fnu",
}
NUMPY_DTYPES = {
    name: f"{'np' if name.startswith('fp') else 'ml_dtypes'}.{dtype}"
    for name, dtype in (
        TORCH_DTYPES
        | {name: f"float8_{name}" for name in ("e4m3", "e3m4")}
        | {"e3m2fn": "float6_e3m2fn", "e2m3fn": "float6_e2m3fn", "e2m1fn": "float4_e2m1fn"}
    ).items()
    if name != "e8m0"  # whose edges ml_dtypes treats differently
}


def literal(number: float) -> str:
    return repr(number) if math.isfinite(number) else f'float("{number}")'


def with_imports(code: str) -> str:
    """The code, under the imports that it needs."""
    modules = {
        "fractions.": "fractions",
        "fv.": "floatviz as fv",
        "ml_dtypes.": "ml_dtypes",
        "np.": "numpy as np",
        "torch.": "torch",
    }
    return (
        "".join(f"import {module}\n" for use, module in modules.items() if use in code)
        + f"\n{code}"
    )


def for_each_format(study: InEachFormat) -> str:
    casts = [
        number if isinstance(number, Rounded) else round_number(number, number.format)
        for number in study.stored
    ]
    return for_casts(study.value, [[cast] for cast in casts])


def for_casts(start: Value, chains: Sequence[Sequence[Rounded]], seed: int = 0) -> str:
    """A line for each chain of casts: numpy where that gives the same result, else floatviz."""
    lines = []
    for chain in chains:
        cast = _numpy_cast(start, chain) or _exact_cast(start, chain, seed)
        lines.append(f"print(float({cast}))  # {float(chain[-1])!r}")
    return with_imports("\n".join(lines))


def _numpy_cast(start: Value, chain: Sequence[Rounded]) -> str | None:
    as_float64 = round_number(start, FP64)
    if any(
        hop.format.name not in NUMPY_DTYPES or hop.mode is not Mode.NEAREST_EVEN or hop.saturate
        for hop in chain
    ):
        return None
    if round_number(as_float64, chain[0].format).code != chain[0].code:
        return None  # a Python literal has already been rounded once, and here that matters
    casts = "".join(f".astype({NUMPY_DTYPES[hop.format.name]})" for hop in chain)
    return f"np.float64({literal(float(as_float64))}){casts}"


def _exact_cast(start: Value, chain: Sequence[Rounded], seed: int) -> str:
    if isinstance(start, OffScale):
        size = "1e99999" if abs(start) > 1 else "1e-99999"
        code = f'"-{size}"' if start < 0 else f'"{size}"'
    elif len(digits := printing.exact(start)) <= MAX_CHARACTERS:
        code = f'"{digits}"'
    else:
        code = "fractions.Fraction({:#x}, {:#x})".format(*start.as_integer_ratio())
    for hop in chain:
        arguments = [code, f'"{hop.format}"']
        if hop.mode is not Mode.NEAREST_EVEN:
            arguments.append(f'mode="{hop.mode}"')
        if hop.saturate:
            arguments.append("saturate=True")
        if hop.mode is Mode.STOCHASTIC:
            arguments.append(f"seed={seed}")
        code = f"fv.round_number({', '.join(arguments)})"
    return code
