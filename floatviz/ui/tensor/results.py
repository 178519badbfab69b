"""Taking the result away: as files, or as code that computes it."""

import re
import unicodedata
from collections.abc import Callable
from functools import partial

import numpy as np
from markupsafe import Markup

from floatviz.exact.formats import Format
from floatviz.inputs.examples import EXAMPLES
from floatviz.simulate.quantization.schemes import Scheme
from floatviz.studies.tensor.saving import as_codes, as_csv, as_npy, result_as
from floatviz.ui import downloads, layout, markup, snippets
from floatviz.ui.tensor.sources import Picked

MAX_CSV_VALUES = 1_000_000
MAX_DOWNLOAD_VALUES = 40_000_000
MAX_VALUES_IN_CODE = 500
_QUICK_CSV_VALUES = 10_000
_MAX_NAME = 100


def files(picked: Picked, target: Format | Scheme, exponent: int = 0) -> None:
    size = picked.tensor.size
    if size > MAX_DOWNLOAD_VALUES:
        layout.note(
            f"Past {MAX_DOWNLOAD_VALUES:,} values, use the Python API: see “Reproduce this”."
        )
        return

    name = _result_name(picked, target, exponent)
    links = [_link(picked, "Result as .npy", f"{name}.npy", result_as, as_npy, target, exponent)]
    if size <= MAX_CSV_VALUES:
        links.append(
            _link(picked, "Result as CSV", f"{name}.csv", result_as, as_csv, target, exponent)
        )
    if isinstance(target, Scheme):
        links.append(_link(picked, "Codes and scales", f"{name}.npz", as_codes, target))
    markup.show(links, _link(picked, "The input as read", _input_name(picked), as_npy))
    if exponent:
        layout.note("The result is what the format holds: the scale is not divided out.")
    if size > MAX_CSV_VALUES:
        layout.note(f"CSV is offered for up to {MAX_CSV_VALUES:,} values.")


def _input_name(picked: Picked) -> str:
    return f"{_tensor_name(picked)}.input.npy"


def _result_name(picked: Picked, target: Format | Scheme, exponent: int) -> str:
    """Such as `blk.0.attn_q.weight.int4-per-channel`, or `gradients.fp16-times-2p24`."""
    scaled = f"-times-2p{exponent}" if exponent else ""
    return f"{_tensor_name(picked)}.{_safe(str(target))}{scaled}"


def _tensor_name(picked: Picked) -> str:
    """A file of one array gives the tensor its own name, whose suffix would now mislead."""
    name = _safe(re.sub(r"\.(csv|tsv|txt|npy|pt)$", "", picked.name, flags=re.I)) or "tensor"
    return f"{name}-transposed" if picked.transposed else name


def _safe(name: str) -> str:
    """Only what every file system, an HTTP header and a Python string take as it is."""
    plain = unicodedata.normalize("NFKD", name[:_MAX_NAME]).encode("ascii", "ignore").decode()
    return re.sub(r"[^\w.-]+", "-", plain)[:_MAX_NAME].strip(".-")


def _link(
    picked: Picked, label: str, file_name: str, make: Callable[..., bytes], *details: object
) -> Markup | None:
    """The file is `make(values, *details)`, and is made only when its link is followed."""
    is_slow = file_name.endswith(".csv") and picked.tensor.size > _QUICK_CSV_VALUES
    if is_slow or not picked.source.is_in_page:
        writer = partial(picked.saving, picked.request(make, *details))
        return downloads.link(label, file_name, writer=writer)
    return downloads.link(label, file_name, lambda: make(picked.array(np.asarray), *details))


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
        listed = ", ".join(map(snippets.literal, picked.array(np.ravel).tolist()))
        start = f"x = np.array([{listed}]).reshape{picked.shape}"
    elif picked.tensor.size > MAX_DOWNLOAD_VALUES:
        start = f'x = np.load("{_input_name(picked)}")  # save the tensor under this name first'
    else:
        start = f'x = np.load("{_input_name(picked)}")  # from “Download”: the input as read'
    return snippets.with_imports(
        f"{start}\n{code}kept = np.isfinite(x) & np.isfinite(y)\n"
        "error = np.linalg.norm(y[kept] - x[kept]) / np.linalg.norm(x[kept])\n"
        'print(f"error: {100 * error:.3g}%")'
    )
