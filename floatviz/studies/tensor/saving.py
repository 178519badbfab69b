"""A tensor, or what a cast or a quantization makes of it, as the bytes of a file."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np

from floatviz.exact.formats import Format
from floatviz.simulate.arrays import Floats
from floatviz.simulate.casts import cast
from floatviz.simulate.quantization.encoding import encode
from floatviz.simulate.quantization.schemes import Scheme


def as_npy(values: Floats) -> bytes:
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def as_csv(values: Floats) -> bytes:
    """Rows of the last axis, with enough digits to read back exactly."""
    rows = values.reshape(-1, values.shape[-1] if values.ndim > 1 else 1).tolist()
    return "".join(",".join(map(repr, row)) + "\n" for row in rows).encode()


def as_codes(values: Floats, scheme: Scheme) -> bytes:
    quantized = encode(values, scheme)
    names = ("codes", "scales", "zero_points", "tensor_scale")
    parts: dict[str, Any] = {name: getattr(quantized, name) for name in names}
    np.savez(file := io.BytesIO(), **{k: part for k, part in parts.items() if part is not None})
    return file.getvalue()


def result_as(
    values: Floats, as_file: Callable[[Floats], bytes], target: Format | Scheme, exponent: int
) -> bytes:
    if isinstance(target, Scheme):
        return as_file(encode(values, target).values)
    return as_file(cast(values, target, exponent))
