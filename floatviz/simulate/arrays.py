"""Whatever a caller hands in, as a float array that has lost nothing on the way."""

import sys
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP64, Format
from floatviz.exact.modes import Mode, random_draw
from floatviz.exact.rounding import round_value
from floatviz.exact.stored import exact_value

Floats = NDArray[np.floating[Any]]
Array = Any  # Floats, or a torch tensor if that is what the caller gave


def as_array(values: Any) -> NDArray[Any]:
    """A numpy array of float32, of float64, or of objects that float64 would round."""
    if hasattr(values, "detach"):  # a torch tensor, which numpy cannot read in bf16 or fp8
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() and values.itemsize < 4 else values
        values = values.numpy()
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError("The rows of an array must all have the same length.") from None
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind in "cmMS" or array.dtype.names:
        raise InputError(f"An array of {array.dtype} does not hold real numbers.")
    if kind in "UOT" or size > 8 or _has_long_integers(values, array):
        # From the original, since numpy has already rounded [2**53 + 1, 0.5].
        return np.array(values, dtype=object)
    is_narrow_float = kind in "fV" and size <= 4  # ml_dtypes' kinds included
    return array.astype(np.float32 if is_narrow_float else np.float64, copy=False)


def in_library_of(given: object, result: NDArray[Any]) -> Array:
    """`result` as a torch tensor on the device of `given`, if that is one; else unchanged."""
    torch = sys.modules.get("torch")  # whoever holds a tensor has loaded it
    if torch is None or not isinstance(given, getattr(torch, "Tensor", ())):
        return result
    device = cast(Any, given).device
    if device.type == "mps" and result.dtype == np.float64:
        with np.errstate(over="ignore"):
            narrowed = result.astype(np.float32)
        if not np.array_equal(narrowed, result, equal_nan=True):
            raise InputError("This result needs float64, which Apple's GPUs lack. Pass x.cpu().")
        result = narrowed
    return torch.from_numpy(np.require(result, requirements=["C", "W"])).to(device)


def _has_long_integers(values: Any, array: NDArray[Any]) -> bool:
    if array.dtype.kind not in "iu" and not isinstance(values, list | tuple):
        return False
    is_long = abs(array.astype(np.float64)) >= 2**53
    originals = np.array(values, dtype=object)[is_long] if is_long.any() else ()
    return not all(isinstance(number, float) for number in originals)


def round_objects(
    array: NDArray[Any], format: Format, mode: Mode, saturate: bool, seed: int
) -> Floats:
    """Text, Fractions and long integers are each rounded once, from their exact value."""
    rounded = np.empty(array.size)
    for index, item in enumerate(array.flat):
        value = exact_value(item)
        draw = random_draw(seed, index) if mode is Mode.STOCHASTIC else 0
        keeps_nan = value != value and not format.has_nan
        rounded[index] = float(
            round_value(value, FP64 if keeps_nan else format, mode, saturate, draw)
        )
    return rounded.reshape(array.shape)
