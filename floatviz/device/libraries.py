"""What the libraries' own casts and sums return, on the CPU."""

from itertools import chain
from typing import Any

import ml_dtypes
import numpy as np
import torch

from floatviz.device.hardware import devices
from floatviz.device.records import Device
from floatviz.simulate.rounding import round_array
from floatviz.simulate.sums.method import checked_method
from floatviz.simulate.sums.terms import Terms, gathered


def cast(float64_code: int, dtype: str) -> tuple[Device, dict[str, int]]:
    """The CPU, and the code that it gives from a float64 tensor and from a float32 one."""
    number = torch.from_numpy(np.array([float64_code], np.uint64).view(np.float64))
    codes = {}
    for start in ("float64", "float32"):
        result = number.to(getattr(torch, start)).to(getattr(torch, dtype))
        codes[start] = int(result.view(torch.uint8).numpy().view(f"u{result.itemsize}")[0])
    return devices()[-1], codes


def sums(
    terms: Terms, start: Any, storage: str, dtype: str
) -> tuple[Device, dict[str, float | None]]:
    """The CPU, and each sum of one array of `dtype`; None where the library has no such sum.

    A start other than zero is the array's first element. The terms of a dot product are
    rounded to the same dtype, as `a * b` rounds them.
    """
    first = round_array([start] if start else [], storage)
    pieces = chain([first], terms.stored(checked_method(storage)))
    with np.errstate(all="ignore"):
        array = gathered(pieces, first.size + terms.size, getattr(ml_dtypes, dtype, dtype))
        found = {f"np.sum {np.__version__}": float(np.sum(array))}
    return devices()[-1], {**found, f"torch.sum {torch.__version__}": _torch_sum(array, dtype)}


def _torch_sum(array: Any, dtype: str) -> float | None:
    try:
        tensor = torch.from_numpy(array.view(np.uint8)).view(getattr(torch, dtype))
        return float(torch.sum(tensor))
    except (AttributeError, NotImplementedError):
        return None
