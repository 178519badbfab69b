"""Any file that a visitor may upload, by its first bytes and its name."""

import re
from collections.abc import Callable

from floatviz.exact.errors import InputError
from floatviz.inputs import tensors
from floatviz.inputs.numpy_files import read_npy, read_npz
from floatviz.inputs.ordering import natural_key
from floatviz.inputs.pasted import is_printout, pasted_tensor
from floatviz.inputs.reading import AUTOMATIC, Reading
from floatviz.inputs.safetensors_files import read_safetensors
from floatviz.inputs.tensors import Tensor


def read_file(
    name: str,
    data: bytes,
    *,
    reading: Reading = AUTOMATIC,
    progress: Callable[[float], object] = lambda done: None,
) -> dict[str, Tensor]:
    """The file's tensors by name. A file that holds a single array gives it its own name.

    Raises InputError if the file cannot be read. If it is a table that needs a choice, that is a
    Question, whose answers go in `reading`. `progress` is told the share of a table that is split.
    """
    suffix = "." + name.lower().rpartition(".")[2]
    if suffix == ".safetensors":
        return in_reading_order(read_safetensors(data))
    if data.startswith(b"GGUF") and (suffix == ".gguf" or b"\0" in data[:8]):
        from floatviz.inputs.gguf_files import read_gguf  # only such a file waits for gguf to load

        return in_reading_order(read_gguf(data))
    if suffix in tensors.PICKLE_SUFFIXES or re.match(rb"\x80[\x02-\x05]", data):
        raise tensors.pickle_refused()
    if data.startswith(b"PK\x03\x04"):
        return in_reading_order(read_npz(data))
    if data.startswith(b"\x93NUMPY"):
        return {name: read_npy(data)}
    if suffix in (".npy", ".npz", ".gguf"):
        raise tensors.damaged(suffix)
    if b"\0" in data:
        raise InputError(
            "This is not a UTF-8 text file, nor .npy, .npz, .safetensors or .gguf. "
            "Save a spreadsheet as “CSV UTF-8”."
        )
    if is_printout(data[:5000].decode("utf-8-sig", errors="replace")):
        return {name: pasted_tensor(data.decode("utf-8-sig", errors="replace"))}
    from floatviz.inputs.tables import read_table  # only a table waits for Arrow to load

    return {name: read_table(data, reading, progress)}


def in_reading_order(found: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: found[name] for name in sorted(found, key=natural_key)}
