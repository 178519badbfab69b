"""Find each block's reach, choose its scale, and round every value to a code."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from floatviz.exact.errors import InputError
from floatviz.exact.formats import FP32, FP64, Format
from floatviz.simulate.arrays import Floats, as_array
from floatviz.simulate.grid import PackedGrid, packed_grid
from floatviz.simulate.quantization import kernels
from floatviz.simulate.quantization.libraries import encode_as_library
from floatviz.simulate.quantization.scales import (
    Reach,
    choose_scales,
    choose_tensor_scale,
    slabs_of,
)
from floatviz.simulate.quantization.schemes import Scheme
from floatviz.simulate.rounding import round_array


class Encoded(NamedTuple):
    values: Floats  # what the codes stand for
    codes: NDArray[np.integer[Any]]
    scales: Floats
    zero_points: NDArray[np.integer[Any]] | None
    tensor_scale: float | None
    bits_per_value: float


def as_floats(values: Any) -> Floats:
    """One or more numbers as float32 or float64. Text and long integers are rounded to float64."""
    array = as_array(values)
    if not array.size:
        raise InputError("There are no values.")
    return round_array(array, FP64) if array.dtype.hasobject else array


def encode(x: Floats, scheme: Scheme) -> Encoded:
    if scheme.library:
        return _as_library(x, scheme)
    row, block = scheme.layout(x.shape)
    rows = np.ascontiguousarray(x).reshape(-1, row)
    element, per_row = scheme.element, math.ceil(row / block)
    code_type = _code_type(scheme)
    codes, values = np.empty(rows.shape, code_type), np.empty_like(rows)
    scales = np.empty((len(rows), per_row), np.float32)
    zero_points = np.empty(scales.shape, code_type) if isinstance(element, range) else None

    def reach_of(slab: slice) -> Reach:
        reach = Reach(*np.empty((2, scales[slab].size), rows.dtype))
        kernels.find_reach(rows[slab].ravel(), row, block, *reach)
        return reach

    slabs = slabs_of(scales)
    with np.errstate(all="ignore"):
        tensor_scale = choose_tensor_scale(map(reach_of, slabs), scheme)
        for slab in slabs:
            stored, inverses, zeros = choose_scales(reach_of(slab), scheme, tensor_scale)
            scales[slab] = stored.reshape(-1, per_row)
            source = rows[slab].ravel(), row, block, stored * (tensor_scale or 1), inverses
            results = codes[slab].view(np.uint8).ravel(), values[slab].ravel()
            if zero_points is None or zeros is None:
                grid, sign_bit, minus_zero = _float_grid(scheme, rows)
                kernels.to_floats(*source, *results, grid, sign_bit, minus_zero)
            else:
                zero_points[slab] = zeros.reshape(-1, per_row)
                kernels.to_integers(*source, *results, zeros, _integer_limits(scheme, rows))

    shape = scheme.shape_of_scales(x.shape)
    return Encoded(
        values.reshape(x.shape),
        codes.reshape(x.shape),
        scales.reshape(shape),
        None if zero_points is None else zero_points.reshape(shape),
        tensor_scale,
        scheme.width + _shared_bits(scheme, scales.size, tensor_scale) / x.size,
    )


def _as_library(x: Floats, scheme: Scheme) -> Encoded:
    values, codes, scales = encode_as_library(x, scheme)
    element, shape = scheme.element, scheme.shape_of_scales(x.shape)
    zero_points = None
    if isinstance(element, range):
        zero_points = np.full(shape, element[len(element) // 2], _code_type(scheme))
    return Encoded(
        values.reshape(x.shape).astype(x.dtype, copy=False),
        codes.reshape(x.shape).view(_code_type(scheme)),
        scales.reshape(shape),
        zero_points,
        None,
        scheme.width + _shared_bits(scheme, scales.size, None) / x.size,
    )


def _code_type(scheme: Scheme) -> type[np.integer[Any]]:
    return np.int8 if isinstance(scheme.element, range) and scheme.element[0] < 0 else np.uint8


def _shared_bits(scheme: Scheme, blocks: int, tensor_scale: float | None) -> int:
    bits = blocks * scheme.scale_format.width
    if scheme.zero_point:
        bits += blocks * scheme.width
    return bits if tensor_scale is None else bits + FP32.width


def _float_grid(scheme: Scheme, x: Floats) -> tuple[PackedGrid, int, Any]:
    element = scheme.element
    assert isinstance(element, Format)
    grid = packed_grid(element, True, FP32 if x.itemsize == 4 else FP64)
    return grid, element.sign_bit, x.dtype.type(-0.0 if element.has_negative_zero else 0.0)


def _integer_limits(scheme: Scheme, x: Floats) -> Floats:
    return np.array([scheme.elements[0], scheme.elements[-1], np.finfo(x.dtype).max], x.dtype)
