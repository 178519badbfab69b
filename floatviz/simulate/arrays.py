"""Whatever a caller hands in, as a float array that has lost nothing on the way."""

import sys
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from floatviz.exact.errors import InputError

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.signedinteger[Any]]
Array = Any  # Floats, or a torch tensor if that is what the caller gave


def as_array(values: Any) -> NDArray[Any]:
    """A numpy array of float32, of float64, or of objects that float64 would round."""
    if getattr(values, "is_meta", False):
        raise InputError("A tensor on torch's meta device has no values. Load the weights first.")
    try:
        array = np.asarray(_from_torch(values) if hasattr(values, "detach") else values)
    except ValueError:
        raise InputError("The rows of an array must all have the same length.") from None
    except (TypeError, RuntimeError) as error:
        raise InputError(f"These values cannot be read as an array: {error}") from None
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind in "cmMS" or array.dtype.names:
        raise InputError(f"An array of {array.dtype} does not hold real numbers.")
    if kind in "UOT" or size > 8 or _has_long_integers(values, array):
        # From the original, since numpy has already rounded [2**53 + 1, 0.5].
        return np.array(values if isinstance(values, list | tuple) else array, dtype=object)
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


def _from_torch(tensor: Any) -> NDArray[Any]:
    tensor = tensor.detach().cpu().to_dense()
    numpy_lacks_it = tensor.is_floating_point() and tensor.itemsize < 4  # as bf16 and fp8
    return (tensor.float() if numpy_lacks_it else tensor).numpy(force=True)


def _has_long_integers(values: Any, array: NDArray[Any]) -> bool:
    is_listed = isinstance(values, list | tuple)
    if array.dtype.kind not in "iu" and not is_listed:
        return False
    is_long = abs(array.astype(np.float64)) >= 2**53
    if not is_long.any():
        return False
    originals = np.array(values if is_listed else array, dtype=object)[is_long]
    return not all(isinstance(number, float) for number in originals)
