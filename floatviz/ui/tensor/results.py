"""Taking the result away: as files, or as code that computes it."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np

from floatviz.exact.formats import Format
from floatviz.inputs.examples import EXAMPLES
from floatviz.simulate.arrays import Floats
from floatviz.simulate.casts import cast
from floatviz.simulate.quantization.encoding import encode
from floatviz.simulate.quantization.schemes import Scheme
from floatviz.ui import downloads, layout, markup, snippets
from floatviz.ui.tensor.sources import LARGE, Picked

MAX_CSV_VALUES = 1_000_000
MAX_DOWNLOAD_VALUES = 40_000_000
MAX_VALUES_IN_CODE = 500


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


def files(picked: Picked, target: Format | Scheme, exponent: int = 0) -> None:
    size = picked.tensor.size
    if size > MAX_DOWNLOAD_VALUES:
        layout.note(
            f"Past {MAX_DOWNLOAD_VALUES:,} values, use the Python API: see “Reproduce this”."
        )
        return

    def result() -> Floats:
        if isinstance(target, Scheme):
            return encode(picked.values, target).values
        return cast(picked.values, target, exponent)

    # Each file is made only when its link is followed.
    offers: dict[str, tuple[str, Callable[[], bytes]]] = {
        "Result as .npy": (f"{target.name}.npy", lambda: as_npy(result()))
    }
    if size <= MAX_CSV_VALUES:
        offers["Result as CSV"] = f"{target.name}.csv", lambda: as_csv(result())
    if isinstance(target, Scheme):
        offers["Codes and scales"] = f"{target.name}.npz", lambda: as_codes(picked.values, target)
    offers["The input as read"] = "tensor.npy", lambda: as_npy(picked.values)
    large = size > LARGE
    markup.show([downloads.link(label, *file, large) for label, file in offers.items()])
    if exponent:
        layout.note("The result is what the format holds: the scale is not divided out.")
    if size > MAX_CSV_VALUES:
        layout.note(f"CSV is offered for up to {MAX_CSV_VALUES:,} values.")


def cast_snippet(picked: Picked, format: Format, exponent: int) -> str:
    # ml_dtypes' fp6 and fp4 turn NaN into a number, which would be counted below.
    dtype = snippets.NUMPY_DTYPES.get(format.name) if format.has_nan else None
    rounded = f"x.astype({dtype}).astype(float)" if dtype else f'fv.round_array(x, "{format}")'
    scaled = f" * 2.0**{exponent}" if exponent else ""
    return _with_input(
        picked,
        f"x = x.astype(float){scaled}\ny = {rounded}\n"
        'print("vanish:", np.sum((y == 0) & (x != 0)))\n'
        'print("not finite:", np.sum(~np.isfinite(y)))\n',
    )


def quantize_snippet(picked: Picked, scheme: Scheme) -> str:
    return _with_input(
        picked,
        f'q = fv.quantize(x, "{scheme}")\n'
        "x, y = x.astype(float), q.values\n"
        'print(f"bits a value: {q.bits_per_value:.4g}")\n',
    )


def audit_snippet(target: Format | Scheme, transposed: bool) -> str:
    options = ", transpose=True" if transposed else ""
    return snippets.with_imports(
        'path = "model.safetensors"  # your file, folder or Hugging Face model\n'
        f'print(fv.audit(path, "{target}"{options}))'
    )


def _with_input(picked: Picked, code: str) -> str:
    if (kind := picked.source.kind) in EXAMPLES:
        start = f'from floatviz.inputs.examples import example\n\nx = example("{kind}")'
    elif kind == "paste" and picked.tensor.size <= MAX_VALUES_IN_CODE:
        listed = ", ".join(map(snippets.literal, picked.values.ravel().tolist()))
        start = f"x = np.array([{listed}]).reshape{picked.shape}"
    elif picked.tensor.size > MAX_DOWNLOAD_VALUES:
        start = 'x = np.load("tensor.npy")  # save the tensor under this name first'
    else:
        start = 'x = np.load("tensor.npy")  # from “Download”: the input as read'
    return snippets.with_imports(
        f"{start}\n{code}kept = np.isfinite(x) & np.isfinite(y)\n"
        "error = np.linalg.norm(y[kept] - x[kept]) / np.linalg.norm(x[kept])\n"
        'print(f"error: {100 * error:.3g}%")'
    )
