"""What every reader returns: named tensors, each read only when it is asked for."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP32, Format, get_format
from floatviz.inputs.reading import Excerpt
from floatviz.simulate.arrays import Floats

MAX_UPLOADED_VALUES = 25_000_000  # in all of a file's tensors, however well they are packed
MAX_UPLOADED_TENSORS = 5_000
MAX_CHECKPOINT_TENSOR_VALUES = 2**31

SAVE_AS_SAFETENSORS = (
    "safetensors.torch.save_file({k: v.clone().contiguous() for k, v in "
    'torch.load("model.pt", weights_only=True).items()}, "model.safetensors")'
)
PICKLE_SUFFIXES = (".pt", ".pth", ".bin", ".ckpt", ".pkl", ".pickle")


@dataclass(frozen=True, eq=False)
class InMemory:
    """The `fetch` of a tensor whose values are at hand. Unlike a lambda, it can be pickled."""

    array: NDArray[Any]

    def __call__(self) -> NDArray[Any]:
        return self.array


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    dtype: str
    fetch: Callable[[], NDArray[Any]]
    note: str = ""  # what the reader took as data, where that was a choice
    excerpt: Excerpt | None = None  # of the table that it came from
    is_quantized: bool = False  # then `dtype` names a scheme, and `fetch` decodes it to float32

    @classmethod
    def of(cls, array: NDArray[Any], note: str = "") -> "Tensor":
        return cls(array.shape, array.dtype.name, InMemory(array), note)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def format(self) -> Format | None:
        """None unless the values are stored as floats."""
        try:
            return get_format(self.dtype)
        except InputError:
            return None

    @property
    def holds_floats(self) -> bool:
        return self.is_quantized or self.format is not None

    @property
    def stored_as(self) -> str:
        return str(self.format or self.dtype)

    def read(self) -> Floats:
        """The values, in C order: as float32 if it holds every value of the type, else float64."""
        if not self.size:
            raise InputError("This tensor has no values.")
        with np.errstate(all="ignore"):
            return np.require(np.atleast_1d(self.fetch()), self._read_as, ["C", "ALIGNED"])

    @property
    def _read_as(self) -> np.dtype[Any]:
        if format := self.format:
            fits = format.exponent_bits <= FP32.exponent_bits
            fits = fits and format.fraction_bits <= FP32.fraction_bits
        else:
            fits = self.is_quantized or self.dtype in ("bool", "int8", "uint8", "int16", "uint16")
        return np.dtype(np.float32 if fits else np.float64)


def check_size(values: int, limit: int) -> None:
    if values > limit:
        raise InputError(f"This holds {values:,} values, and up to {limit:,} can be read.")


def check_count(tensors: int, limit: int) -> None:
    if not 0 < tensors <= limit:
        raise InputError(f"This holds {tensors:,} tensors, and from 1 to {limit:,} can be read.")


def pickle_refused() -> InputError:
    return InputError(
        "This is a pickle, which can run code when it is loaded, so floatviz opens one only if "
        "you name the file yourself, as in floatviz --model model.pt. "
        f"Or convert a checkpoint with {SAVE_AS_SAFETENSORS}, or a single tensor with "
        'numpy.save("x.npy", x.detach().cpu().float().numpy()).'
    )


def damaged(kind: str) -> InputError:
    return InputError(f"This {kind} file is damaged or incomplete. Save or download it again.")
