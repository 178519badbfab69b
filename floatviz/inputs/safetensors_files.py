""".safetensors files.

The library checks that a file is sound. It cannot give numpy fp8, so each tensor is then read
at the offset that the header gives for it.
"""

import io
import json
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Any

import ml_dtypes
import numpy as np
import safetensors
from numpy.typing import NDArray

from floatviz.exact.errors import InputError, quoted
from floatviz.inputs import tensors
from floatviz.inputs.tensors import MAX_UPLOADED_TENSORS, MAX_UPLOADED_VALUES, Tensor

MAX_UPLOADED_HEADER_BYTES = 2**21

_DTYPES: dict[str, Any] = {
    "BOOL": np.bool_,
    "BF16": ml_dtypes.bfloat16,
    "F8_E4M3": ml_dtypes.float8_e4m3fn,
    "F8_E5M2": ml_dtypes.float8_e5m2,
    "F8_E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "F8_E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "F8_E8M0": ml_dtypes.float8_e8m0fnu,
    **{f"F{8 * size}": f"<f{size}" for size in (2, 4, 8)},
    **{f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "IU" for size in (1, 2, 4, 8)},
}


def read_safetensors(data: bytes) -> dict[str, Tensor]:
    if MAX_UPLOADED_HEADER_BYTES < int.from_bytes(data[:8], "little") <= len(data):
        raise InputError(f"This file's header is longer than {MAX_UPLOADED_HEADER_BYTES:,} bytes.")
    try:
        safetensors.deserialize(data)
    except safetensors.SafetensorError as error:
        raise tensors.damaged(".safetensors") from error
    found = _described(io.BytesIO(data), partial(np.frombuffer, data))
    tensors.check_count(len(found), MAX_UPLOADED_TENSORS)
    tensors.check_size(sum(tensor.size for tensor in found.values()), MAX_UPLOADED_VALUES)
    return found


def open_safetensors(path: Path) -> dict[str, Tensor]:
    """Only the header is read now, and each tensor's own bytes when it is asked for."""
    try:
        with path.open("rb") as file, safetensors.safe_open(path, "numpy", backend="pread"):
            return _described(file, partial(np.fromfile, path))
    except safetensors.SafetensorError as error:
        raise tensors.damaged(quoted(path.name, 80)) from error


def _described(file: IO[bytes], read: Callable[..., NDArray[Any]]) -> dict[str, Tensor]:
    """A file is its header's length, the header as JSON, and the data that its offsets index."""
    header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    header.pop("__metadata__", None)
    data_start = file.tell()
    try:
        return {
            name: _tensor(entry, partial(read, offset=data_start + entry["data_offsets"][0]))
            for name, entry in header.items()
        }
    except TypeError as error:  # the library lets a list pass for an entry
        raise tensors.damaged(".safetensors") from error


def _tensor(entry: dict[str, Any], read: Callable[..., NDArray[Any]]) -> Tensor:
    shape, code = tuple(entry["shape"]), entry["dtype"]

    def fetch() -> NDArray[Any]:
        if code not in _DTYPES:
            raise InputError(f"This tensor's type, {code}, is packed or complex, and is not read.")
        tensors.check_size(math.prod(shape), tensors.MAX_CHECKPOINT_TENSOR_VALUES)
        try:
            return read(dtype=_DTYPES[code], count=math.prod(shape)).reshape(shape)
        except (OSError, ValueError) as error:
            raise tensors.damaged(".safetensors") from error

    return Tensor(shape, np.dtype(_DTYPES[code]).name if code in _DTYPES else code, fetch)
