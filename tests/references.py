"""Slow, independent ways to round, which share no code with the product."""

import bisect
import json
import math
from fractions import Fraction
from functools import cache
from pathlib import Path

import gmpy2
import ml_dtypes
import numpy as np
import pytest
from harness import missing

DETERMINISTIC_MODES = ["nearest-even", "nearest-away", "toward-zero", "up", "down"]
MPFR_MODES = {
    "nearest-even": gmpy2.RoundToNearest,
    "toward-zero": gmpy2.RoundToZero,
    "up": gmpy2.RoundUp,
    "down": gmpy2.RoundDown,
}
# name: exponent bits, fraction bits
IEEE_LAYOUTS = {"fp64": (11, 52), "fp32": (8, 23), "tf32": (8, 10), "fp16": (5, 10), "bf16": (8, 7)}
DTYPES = {
    "fp16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "e4m3": ml_dtypes.float8_e4m3,
    "e3m4": ml_dtypes.float8_e3m4,
    "e5m2": ml_dtypes.float8_e5m2,
    "e4m3fn": ml_dtypes.float8_e4m3fn,
    "e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
    "e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
    "e3m2fn": ml_dtypes.float6_e3m2fn,
    "e2m3fn": ml_dtypes.float6_e2m3fn,
    "e2m1fn": ml_dtypes.float4_e2m1fn,
    "e8m0": ml_dtypes.float8_e8m0fnu,
}


def shared_data(name):
    path = Path(__file__).parents[2] / "shared" / "data" / name
    if not path.exists():
        missing(f"../shared/data/{name} is not here")
    return path


def shared_checks(*operations):
    cases = json.loads(shared_data("cases.json").read_text())
    return [check for case in cases for check in case["checks"] if check["op"] in operations]


def shared_parameters(*operations):
    """`shared_checks` for `parametrize`, where a skip would stop the whole collection."""
    try:
        return [pytest.param(check, id=check["value"]) for check in shared_checks(*operations)]
    except pytest.skip.Exception as absent:
        return [pytest.param(None, marks=pytest.mark.skip(absent.msg))]


def layout(name):
    return IEEE_LAYOUTS.get(name) or tuple(int(part) for part in name[1:].split("m"))


def mpfr_context(name, mode):
    """MPFR set up as an IEEE-style format, subnormals included."""
    exponent_bits, fraction_bits = layout(name)
    emax = 2 ** (exponent_bits - 1)
    return gmpy2.context(
        precision=fraction_bits + 1,
        emax=emax,
        emin=3 - emax - fraction_bits,
        subnormalize=True,
        round=MPFR_MODES[mode],
    )


def mpfr_round(value, name, mode):
    """A Fraction or a float, rounded by MPFR."""
    if mode == "nearest-away":
        # MPFR lacks this mode. It differs from nearest-even only on a tie, which is a
        # value of the format with one more bit; a nudge outward breaks it.
        return mpfr_round(
            Fraction(value) * (1 + Fraction(1, 2**4000)) or value, name, "nearest-even"
        )
    if isinstance(value, float):
        return float(mpfr_context(name, mode).plus(gmpy2.mpfr(value, 53)))
    top, bottom = (gmpy2.mpfr(part, max(part.bit_length(), 2)) for part in value.as_integer_ratio())
    return float(mpfr_context(name, mode).div(top, bottom))


def all_values(name):
    """The value of every code, in order, from ml_dtypes."""
    dtype = np.dtype(DTYPES[name])
    codes = np.arange(2 ** ml_dtypes.finfo(dtype).bits, dtype=f"u{dtype.itemsize}")
    with np.errstate(invalid="ignore"):
        return codes.view(dtype).astype(np.float64)


@cache
def _ladder(name):
    values = all_values(name)
    sizes = sorted(set(np.abs(values[np.isfinite(values)]).tolist()))
    beyond = 2 * sizes[-1] if name == "e8m0" else 2 * sizes[-1] - sizes[-2]
    outside = math.inf if np.isinf(values).any() else math.nan if np.isnan(values).any() else None
    return [*sizes, beyond], outside, bool(np.signbit(values[values == 0]).any())


def search_round(number, name, mode, saturate=False):
    """A finite float, rounded by looking through the format's values."""
    sizes, outside, has_negative_zero = _ladder(name)
    size, negative = abs(number), math.copysign(1, number) < 0
    if name == "e8m0" and number < 0:
        return math.nan
    inward = mode in ("toward-zero", "up" if negative else "down")
    place = min(max(bisect.bisect_right(sizes, size) - 1, 0), len(sizes) - 2)
    low, high = sizes[place : place + 2]
    if mode.startswith("nearest"):
        tie_goes_up = mode == "nearest-away" or place % 2 == 1 or name == "e8m0"
        up = size > (low + high) / 2 or (size == (low + high) / 2 and tie_goes_up)
    else:
        up = size > low and not inward
    result = high if up else low
    if result == sizes[-1]:
        result = low if saturate or outside is None else outside
    return -result if negative and name != "e8m0" and (result or has_negative_zero) else result


def same_floats(ours, theirs):
    """Equal to the sign of zero, with any NaN equal to any other."""
    ours, theirs = np.asarray(ours, np.float64), np.asarray(theirs, np.float64)
    equal = (ours == theirs) & (np.signbit(ours) == np.signbit(theirs))
    return ours.shape == theirs.shape and bool((equal | np.isnan(ours) & np.isnan(theirs)).all())
