"""A layer's exact answer, the best that a format could give, and the distance from them."""

import math

import numpy as np
from numpy.typing import NDArray

from floatviz.exact.formats import FP32, TF32, Format
from floatviz.exact.modes import Mode
from floatviz.simulate.arrays import Floats
from floatviz.simulate.layers import Layer
from floatviz.simulate.rounding import round_array


def output_format(format: Format) -> Format:
    return FP32 if format is TF32 else format


def stored(layer: Layer, format: Format) -> Layer:
    """The operands as the multiplier gets them. For tf32 that is by CUDA's own conversion."""
    mode = Mode.NEAREST_AWAY if format is TF32 else Mode.NEAREST_EVEN
    bias = None if layer.bias is None else round_array(layer.bias, output_format(format))
    return Layer(
        round_array(layer.x, format, mode=mode), round_array(layer.w, format, mode=mode), bias
    )


def multiplied(layer: Layer, format: Format) -> Layer:
    """The operands that a live run multiplies. For tf32 they are held as fp32 on the way."""
    return stored(stored(layer, FP32) if format is TF32 else layer, format)


def in_float64(layer: Layer) -> Floats:
    with np.errstate(all="ignore"):
        sums = layer.x.astype(np.float64) @ layer.w.astype(np.float64).T
        return sums if layer.bias is None else sums + layer.bias


def terms(layer: Layer, row: int, column: int) -> Floats:
    """One cell's products, then its bias. They are exact for operands of up to 26 bits."""
    with np.errstate(all="ignore"):
        products = layer.x[row].astype(np.float64) * layer.w[column]
    return products if layer.bias is None else np.append(products, layer.bias[column])


def sum_for_rounding(values: Floats) -> float:
    """The sum rounded to odd, which any narrower format then rounds as it would the exact sum."""
    if not np.isfinite(values).all():
        with np.errstate(all="ignore"):
            return float(values.sum())
    addends = values.tolist()
    total = math.fsum(addends)
    lost = math.fsum([*addends, -total])
    is_even = total / math.ulp(total) % 2 == 0
    return math.nextafter(total, math.copysign(math.inf, lost)) if lost and is_even else total


def best_possible(layer: Layer, sums: Floats, output: Format) -> Floats:
    """The exact product, rounded once. `sums` is it in float64, which decides nearly every cell."""
    sums = sums.copy()
    sizes = in_float64(
        Layer(abs(layer.x), abs(layer.w), None if layer.bias is None else abs(layer.bias))
    )
    doubt = np.where(np.isfinite(sums), sizes, 0) * (layer.x.shape[1] + 2) * 2.0**-52
    undecided = round_array(sums - doubt, output) < round_array(sums + doubt, output)
    for row, column in np.argwhere(undecided).tolist():
        sums[row, column] = sum_for_rounding(terms(layer, row, column))
    return round_array(sums, output)


def root_mean_square(values: Floats) -> float:
    largest = float(abs(values).max(initial=0))
    if not largest:
        return 0
    return largest * math.sqrt(np.mean((values / largest) ** 2))  # scaled, so no square overflows


def relative_error(values: Floats, reference: Floats, scale: Floats | None = None) -> float:
    """The difference over the finite cells, as a share of `scale`, or else of the reference."""
    scale = reference if scale is None else scale
    finite = np.isfinite(values) & np.isfinite(reference) & np.isfinite(scale)
    if not finite.any():
        return math.nan
    if not finite.all():
        values, reference, scale = values[finite], reference[finite], scale[finite]
    error, size = root_mean_square(values - reference), root_mean_square(scale)
    if not size:
        return math.inf if error else 0
    return error / size


def same(one: Floats, other: Floats) -> NDArray[np.bool_]:
    return (one == other) | (np.isnan(one) & np.isnan(other))
