"""A tensor as the rows of a layer's operand, and which to keep when there are too many."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from floatviz.simulate.arrays import Floats
from floatviz.simulate.quantization.encoding import encode
from floatviz.simulate.quantization.schemes import Scheme

AsRows = Callable[[Floats], Floats]


def input_rows(values: Floats) -> Floats:
    """The last axis holds the features."""
    return values.reshape(-1, values.shape[-1])


def weight_rows(values: Floats) -> Floats:
    """The first axis holds the channels. A vector is one channel."""
    return values.reshape(len(values) if values.ndim > 1 else 1, -1)


def shape_as_rows(shape: tuple[int, ...], as_rows: AsRows) -> tuple[int, ...]:
    """The shape that `as_rows` would give a tensor of this shape, without its values."""
    return as_rows(np.broadcast_to(np.float32(0), shape)).shape


def chosen_rows(values: Floats, as_rows: AsRows, used: slice | NDArray[np.intp]) -> Floats:
    return as_rows(values)[used]


def quantized_rows(weights: Floats, scheme: Scheme, used: slice | NDArray[np.intp]) -> Floats:
    """Quantized before any row is left out, since that row may be the one that sets the scale."""
    return weight_rows(encode(weights, scheme).values)[used]


def worst_rows(
    values: Floats, as_rows: AsRows, count: int, scheme: Scheme | None
) -> NDArray[np.intp]:
    """The `count` rows with the largest values or, in turn with those, quantization errors.

    A row that holds NaN comes first. The indices are returned in rising order.
    """
    rows = as_rows(values)
    risks = [np.maximum(rows.max(axis=1), -rows.min(axis=1))]
    if scheme:
        errors = as_rows(encode(values, scheme).values)
        with np.errstate(all="ignore"):
            errors -= rows
            risks.append(np.einsum("ij,ij->i", errors, errors, dtype=np.float64))
    places = [np.argsort(np.argsort(risk)[::-1]) for risk in risks]  # NaN sorts as the largest
    return np.sort(np.argsort(np.min(places, axis=0), kind="stable")[:count])
