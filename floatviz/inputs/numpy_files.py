""".npy and .npz. Every header is checked before anything is allocated or unpacked."""

import io
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import ml_dtypes
from numpy.lib import format as npy
from numpy.typing import NDArray

from floatviz.exact.errors import InputError, quoted
from floatviz.inputs import tensors
from floatviz.inputs.tensors import MAX_UPLOADED_TENSORS, MAX_UPLOADED_VALUES, Tensor

MAX_HEADER_BYTES = 4096


def read_npy(data: bytes) -> Tensor:
    with _blaming_the_file(".npy"):
        return _described(partial(io.BytesIO, data), len(data), ".npy")


def read_npz(data: bytes) -> dict[str, Tensor]:
    with _blaming_the_file(".npz"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        if any(name.endswith(".pkl") for name in archive.namelist()):
            raise tensors.pickle_refused()
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        if not members:
            raise InputError("This archive holds no .npy arrays. Save a spreadsheet as CSV.")
        tensors.check_count(len(members), MAX_UPLOADED_TENSORS)
        # zipfile unpacks the other methods, which numpy never writes, with no bound on memory.
        if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
            raise InputError("This archive is packed in an unusual way. Save it with numpy.savez.")
        found = {
            member.filename.removesuffix(".npy"): _described(
                partial(archive.open, member), member.file_size, ".npz"
            )
            for member in members
        }
    tensors.check_size(sum(tensor.size for tensor in found.values()), MAX_UPLOADED_VALUES)
    return found


@contextmanager
def _blaming_the_file(kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # zipfile, zlib and numpy's header parser raise a dozen kinds
        raise tensors.damaged(kind) from error


def _described(open_file: Callable[[], IO[bytes]], length: int, kind: str) -> Tensor:
    head = io.BytesIO(open_file().read(MAX_HEADER_BYTES))
    if b"'descr': '<f1'" in head.getvalue()[:32]:  # ml_dtypes' e5m2, which numpy cannot load
        raise _unnamed_type()
    if npy.read_magic(head) == (1, 0):
        shape, _, dtype = npy.read_array_header_1_0(head)
    else:
        shape, _, dtype = npy.read_array_header_2_0(head)
    # .npy has no name for ml_dtypes' types, and saves them as bytes. Only bf16 has two.
    is_bf16 = dtype == "V2"

    def fetch() -> NDArray[Any]:
        if dtype.kind not in "fiub" and not is_bf16:
            raise InputError(f"An array of {quoted(dtype)} does not hold real numbers.")
        with _blaming_the_file(kind):
            array = npy.read_array(open_file(), allow_pickle=False)
        return array.view(ml_dtypes.bfloat16) if is_bf16 else array

    if dtype.hasobject:
        raise InputError(
            "An array of Python objects is saved as a pickle, which can run code when it is "
            "loaded, so floatviz does not open it. Save it with "
            'numpy.save("x.npy", numpy.array(x.tolist(), dtype=float)).'
        )
    if dtype == "V1":
        raise _unnamed_type()
    note = "Its untyped two-byte values were read as bf16." if is_bf16 else ""
    tensor = Tensor(shape, "bfloat16" if is_bf16 else dtype.name, fetch, note)
    tensors.check_size(tensor.size, MAX_UPLOADED_VALUES)
    if min(shape, default=0) < 0 or head.tell() + tensor.size * dtype.itemsize > length:
        raise tensors.damaged(kind)
    return tensor


def _unnamed_type() -> InputError:
    return InputError(
        "numpy does not record which fp8 format an array has. Use .safetensors, or save it "
        'with numpy.save("x.npy", x.astype("float32")), which changes no value.'
    )
