"""Rounding and linear layers against other libraries.

Native casts go there and back. "Subnormal" data lies mostly in the format's subnormal range.
"""

import json
import os
import subprocess
import sys

import apytypes
import gfloat
import llvmlite.binding
import ml_dtypes
import numpy as np
import torch

import floatviz as fv
from benchmarks.measure import Row, against, race

SIZES = {"1e5": 10**5, "1e7": 10**7}
NATIVE = {
    "fp16": (np.float16, torch.float16),
    "bf16": (ml_dtypes.bfloat16, torch.bfloat16),
    "e4m3fn": (ml_dtypes.float8_e4m3fn, torch.float8_e4m3fn),
}
MODES = {
    "nearest-even": (apytypes.QuantizationMode.TIES_EVEN, gfloat.RoundMode.TiesToEven),
    "toward-zero": (apytypes.QuantizationMode.TO_ZERO, gfloat.RoundMode.TowardZero),
    "stochastic": (apytypes.QuantizationMode.STOCH_WEIGHTED, gfloat.RoundMode.Stochastic),
}
E6M9 = gfloat.FormatInfo(
    "e6m9", 16, 10, bias=31, is_signed=True, domain=gfloat.Domain.Extended, has_nz=True,
    num_high_nans=2**9 - 1, has_subnormals=True, is_twos_complement=False,
)  # fmt: skip


def samples(size, dtype, format):
    ordinary = np.random.default_rng(0).normal(size=size)
    subnormal = ordinary * float(fv.get_format(format).smallest_normal) / 2
    return [values.astype(dtype) for values in (ordinary, subnormal)]


def native_cast(x, format):
    """How many times as fast as the best peer, and how many times a copy's time."""
    numpy_dtype, torch_dtype = NATIVE[format]
    tensor = torch.from_numpy(x)
    times = race(
        {
            "ours": lambda: fv.round_array(x, format),
            "numpy": lambda: x.astype(numpy_dtype).astype(x.dtype),
            "torch": lambda: tensor.to(torch_dtype).to(tensor.dtype),
            "copy": x.copy,
        },
        rounds=5,
    )
    return min(times["numpy"], times["torch"]) / times["ours"], times["ours"] / times["copy"]


def custom_cast(x, mode):
    apy_mode, gfloat_mode = MODES[mode]
    draws = {"srbits": np.random.default_rng(0).integers(2**16, size=x.size), "srnumbits": 16}

    def in_apytypes():
        if mode == "nearest-even":
            return apytypes.APyFloatArray.from_array(x, 6, 9).to_numpy()
        return apytypes.APyFloatArray.from_array(x, 11, 52).cast(6, 9, 31, apy_mode).to_numpy()

    times = race(
        {
            "ours": lambda: fv.round_array(x, "e6m9", mode=mode),
            "apytypes": in_apytypes,
            "gfloat": lambda: gfloat.round_ndarray(E6M9, x, gfloat_mode, **draws),
        },
        rounds=3,
    )
    return min(times["apytypes"], times["gfloat"]) / times["ours"]


def casts():
    for dtype in ("float32", "float64"):
        for label, size in SIZES.items():
            for format in NATIVE:
                ratios = [native_cast(x, format) for x in samples(size, dtype, format)]
                measured = "; subnormal ".join(
                    f"{peer:.1f}× ({copy:.1f} copies)" for peer, copy in ratios
                )
                met = all(peer >= 2 or copy <= 1.25 for peer, copy in ratios)
                yield Row(f"{label} {dtype} to {format}", measured, "2×, or 1.25 copies", met)
            for mode in MODES:
                ratios = [custom_cast(x, mode) for x in samples(size, dtype, "e6m9")]
                measured = "; subnormal ".join(f"{ratio:.0f}×" for ratio in ratios)
                yield Row(
                    f"{label} {dtype} to e6m9, {mode}",
                    measured,
                    "20×",
                    min(ratios) >= 20,
                )


def layer(format, exponent_bits, fraction_bits, where=""):
    x, w = np.random.default_rng(0).normal(size=(2, 200, 310))

    def in_apytypes():
        a, b = (
            apytypes.APyFloatArray.from_array(part, exponent_bits, fraction_bits)
            for part in (x, w.T.copy())
        )
        return (a @ b).to_numpy()

    return against(
        f"`simulate_linear`, 200×310×200, all in {format}{where}",
        lambda: fv.simulate_linear(x, w, None, format, accumulator=format, output=format),
        {"apytypes": in_apytypes},
        20,
    )


def layers(where=""):
    return [layer("fp16", 5, 10, where), layer("bf16", 8, 7, where)]


def run():
    yield from casts()
    yield from layers()
    if llvmlite.binding.get_host_cpu_features().get("avx512f"):
        # numba picks its processor once, so the other one needs a process of its own.
        older = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
        paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-m", __name__]
        rows = subprocess.check_output(command, env=os.environ | older | paths)
        yield from (Row(*row) for row in json.loads(rows))


if __name__ == "__main__":
    print(json.dumps(layers(", held to AVX2")))
