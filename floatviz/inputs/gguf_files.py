""".gguf files, llama.cpp's checkpoints. The gguf package reads the header and decodes the blocks.

Its reader trusts every count in a header, and makes two arrays of each word in a tokenizer. The
subclass here checks the counts first, and steps over the metadata's text and lists.
"""

import math
import struct
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

import gguf
import ml_dtypes
import numpy as np
from gguf import GGMLQuantizationType, GGUFValueType
from gguf.gguf_reader import READER_SUPPORTED_VERSIONS
from numpy.typing import NDArray

from floatviz.exact.errors import InputError, quoted
from floatviz.exact.words import listed
from floatviz.inputs import tensors
from floatviz.inputs.tensors import MAX_UPLOADED_TENSORS, MAX_UPLOADED_VALUES, Tensor

MAX_METADATA_ENTRIES = 2_000
MAX_METADATA_STRINGS = 2_000_000  # the largest tokenizers have under a million, with their merges
MAX_NAME_BYTES = 256
_MAX_DIMENSIONS = 8
_VALUES_AT_ONCE = 2**18  # decoding takes several times the room of its result

_LENGTH = struct.Struct("<Q")

Read = Callable[..., NDArray[Any]]


def read_gguf(data: bytes) -> dict[str, Tensor]:
    with tempfile.TemporaryFile() as file:  # the package maps a file, and cannot take bytes
        file.write(data)
        found = _described(file, ".gguf", partial(np.frombuffer, data))
    tensors.check_size(sum(tensor.size for tensor in found.values()), MAX_UPLOADED_VALUES)
    return found


def open_gguf(path: Path) -> dict[str, Tensor]:
    """Only the header is read now, and each tensor's own bytes when it is asked for."""
    with path.open("rb") as file:
        return _described(file, quoted(path.name, 80), partial(np.fromfile, path))


def _described(file: IO[bytes], kind: str, read: Read) -> dict[str, Tensor]:
    _check_version(file)
    try:
        with np.errstate(over="raise"):  # or an offset near 2^64 would wrap round
            entries = _HeaderReader(file).tensors  # type: ignore[arg-type]
    except InputError:
        raise
    except (ValueError, LookupError, ArithmeticError, struct.error) as error:
        raise tensors.damaged(kind) from error
    return {each.name: _tensor(each, partial(read, offset=each.data_offset)) for each in entries}


def _check_version(file: IO[bytes]) -> None:
    file.seek(0)
    if len(start := file.read(8)) < 8 or not start.startswith(b"GGUF"):
        return  # the reader refuses it
    if int.from_bytes(start[4:], "big") in READER_SUPPORTED_VERSIONS:
        raise InputError(
            "This .gguf file is big-endian. Convert it with gguf-convert-endian model.gguf little."
        )
    if (version := int.from_bytes(start[4:], "little")) not in READER_SUPPORTED_VERSIONS:
        raise InputError(
            f"This .gguf file is of version {version:,}, and only versions "
            f"{listed(READER_SUPPORTED_VERSIONS)} can be read."
        )


class _HeaderReader(gguf.GGUFReader):
    _strings = 0  # stepped over so far

    def _build_fields(self, offs: int, count: int) -> int:
        _check_metadata(int(count), MAX_METADATA_ENTRIES, "entries")
        return super()._build_fields(offs, count)

    def _get_str(self, offset: int) -> tuple[NDArray[np.uint64], NDArray[np.uint8]]:
        """The name of an entry or a tensor. No other text is read."""
        if self._get(offset, np.uint64)[0] > MAX_NAME_BYTES:
            raise InputError(
                f"This .gguf file is damaged, or has a name of over {MAX_NAME_BYTES} bytes."
            )
        return super()._get_str(offset)

    def _get_field_parts(
        self, orig_offs: int, raw_type: int
    ) -> tuple[int, list[NDArray[Any]], list[int], list[GGUFValueType]]:
        kind = GGUFValueType(raw_type)
        if kind is GGUFValueType.STRING:
            end = self._past_strings(orig_offs, 1)
        elif kind is GGUFValueType.ARRAY:
            end = self._past_list(orig_offs)
        else:
            return super()._get_field_parts(orig_offs, raw_type)
        if end > len(self.data):
            raise ValueError("The metadata runs past the end of the file.")
        return end - orig_offs, [], [], [kind]

    def _past_list(self, offset: int) -> int:
        """A list of lists counts as damage, as it does in llama.cpp."""
        kind, count = struct.unpack_from("<IQ", self.data.data, offset)
        if kind == GGUFValueType.STRING:
            return self._past_strings(offset + 12, count)
        return offset + 12 + count * np.dtype(self.gguf_scalar_to_np[kind]).itemsize

    def _past_strings(self, offset: int, count: int) -> int:
        self._strings += count
        _check_metadata(self._strings, MAX_METADATA_STRINGS, "strings")
        contents = self.data.data
        for _ in range(count):
            offset += _LENGTH.size + _LENGTH.unpack_from(contents, offset)[0]
        return offset

    def _build_tensor_info(self, offs: int, count: int) -> tuple[int, list[gguf.ReaderField]]:
        tensors.check_count(int(count), MAX_UPLOADED_TENSORS)
        return super()._build_tensor_info(offs, count)

    def _get_tensor_info_field(self, orig_offs: int) -> gguf.ReaderField:
        field = super()._get_tensor_info_field(orig_offs)
        *_, lengths, kind, _ = field.parts
        if len(lengths) > _MAX_DIMENSIONS:
            raise ValueError("A tensor has too many dimensions.")
        if kind[0] not in gguf.GGML_QUANT_SIZES:
            raise InputError(
                f"{quoted(field.name)} has the type number {kind[0]}, which the gguf package does "
                "not know. The file is damaged, or comes from another version of llama.cpp."
            )
        return field


def _check_metadata(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InputError(
            f"This .gguf file is damaged, or its metadata is too large: it lists {count:,} "
            f"{things}, and up to {limit:,} can be read."
        )


def _tensor(entry: gguf.ReaderTensor, read: Read) -> Tensor:
    """GGUF lists a tensor's axes last to first."""
    shape, kind, size = tuple(reversed(entry.shape.tolist())), entry.tensor_type, entry.n_bytes
    dtype = np.dtype(ml_dtypes.bfloat16) if kind is GGMLQuantizationType.BF16 else entry.data.dtype
    is_quantized = dtype == np.uint8  # GGUF has no type of plain unsigned bytes

    def fetch() -> NDArray[Any]:
        tensors.check_size(math.prod(shape), tensors.MAX_CHECKPOINT_TENSOR_VALUES)
        if is_quantized and not _can_decode(kind):
            raise InputError(f"The gguf package cannot decode this tensor's type, {kind.name}.")
        try:
            stored = read(dtype=dtype, count=size // dtype.itemsize)
            return (_decoded(stored, kind) if is_quantized else stored).reshape(shape)
        except (OSError, ValueError) as error:
            raise tensors.damaged(".gguf") from error

    if is_quantized:
        return Tensor(shape, kind.name, fetch, is_quantized=_can_decode(kind))
    return Tensor(shape, dtype.name, fetch)


def _decoded(stored: NDArray[np.uint8], kind: GGMLQuantizationType) -> NDArray[np.float32]:
    block_values, block_bytes = gguf.GGML_QUANT_SIZES[kind]
    blocks = stored.reshape(-1, block_bytes)
    values = np.empty((len(blocks), block_values), np.float32)
    step = _VALUES_AT_ONCE // block_values
    for start in range(0, len(blocks), step):
        decoded = gguf.dequantize(blocks[start : start + step].ravel(), kind)
        values[start : start + step] = decoded.reshape(-1, block_values)
    return values


@cache
def _can_decode(kind: GGMLQuantizationType) -> bool:
    try:
        gguf.dequantize(np.zeros(gguf.GGML_QUANT_SIZES[kind][1], np.uint8), kind)
    except NotImplementedError:
        return False
    return True
