"""The probe and the experiments, on a real device. Every flag is set for one block only."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn import functional

from floatviz.device.hardware import (
    computing_in,
    devices,
    flag,
    product_in_fp32,
    to_device,
    to_numpy,
)
from floatviz.device.records import Device
from floatviz.exact.formats import Format, get_format
from floatviz.probe.bench import NUMPY_DTYPES, Shape
from floatviz.probe.comparison import LAYER, LONG_LAYER, Comparison, FlagTrial, compare
from floatviz.probe.report import Report, probe
from floatviz.simulate.layer_error import stored
from floatviz.simulate.layers import Recipe

_BATCHES = (2, 4, 16, 64)


class _Flag(NamedTuple):
    title: str
    kind: str
    needs: str  # a format that the device must have
    format: str  # of the layer that it affects
    path: str  # under torch.backends
    values: tuple[object, object] = (False, True)


_FLAGS = (
    _Flag("tf32", "cuda", "tf32", "fp32", "cuda.matmul.fp32_precision", ("ieee", "tf32")),
    _Flag(
        "reduced-precision reduction of fp16",
        "cuda",
        "fp16",
        "fp16",
        "cuda.matmul.allow_fp16_reduced_precision_reduction",
    ),
    _Flag(
        "reduced-precision reduction of bf16",
        "cuda",
        "bf16",
        "bf16",
        "cuda.matmul.allow_bf16_reduced_precision_reduction",
    ),
    _Flag("fp16 accumulation", "cuda", "fp16", "fp16", "cuda.matmul.allow_fp16_accumulation"),
    _Flag("bf16 for fp32", "cpu", "bf16", "fp32", "mkldnn.matmul.fp32_precision", ("ieee", "bf16")),
)


def probe_linear(kind: str, format: str, shape: Shape) -> Report:
    with computing_in(format, kind) as dtype:
        return _probe(kind, dtype, shape)


def _probe(kind: str, dtype: torch.dtype, shape: Shape) -> Report:
    def linear(x: NDArray[Any], w: NDArray[Any], bias: NDArray[Any] | None) -> NDArray[Any]:
        offsets = None if bias is None else to_device(bias, dtype, kind)
        result = functional.linear(to_device(x, dtype, kind), to_device(w, dtype, kind), offsets)
        return to_numpy(result).astype(NUMPY_DTYPES[get_format(result.dtype)])

    return probe(linear, dtype, shape=shape)


def _layer(kind: str, dtype: torch.dtype, shape: Shape) -> list[torch.Tensor]:
    """x, w and a bias, with outputs of about 1."""
    (m, k, n), random = shape, np.random.default_rng(0)
    parts = random.normal(size=(m, k)), random.normal(size=(n, k)) / k**0.5, random.normal(size=n)
    return [to_device(part.astype(np.float32), dtype, kind) for part in parts]


def batches(kind: str, format: str) -> dict[int, Comparison]:
    """Each row alone against the same row in a batch, by the batch's size."""
    with computing_in(format, kind) as dtype:
        x, w, _ = _layer(kind, dtype, LAYER)
        alone, *batched = (
            to_numpy(torch.cat([functional.linear(rows, w) for rows in x.split(size)]))
            for size in (1, *_BATCHES)
        )
    exact = to_numpy(x) @ to_numpy(w).T
    return {size: compare(alone, way, exact) for size, way in zip(_BATCHES, batched, strict=True)}


def fused_bias(kind: str, format: str) -> Comparison:
    with computing_in(format, kind) as dtype:
        x, w, b = _layer(kind, dtype, LAYER)
        fused, apart = to_numpy(functional.linear(x, w, b)), to_numpy(x @ w.T + b)
    return compare(fused, apart, to_numpy(x) @ to_numpy(w).T + to_numpy(b))


def autocast(kind: str, format: str) -> list[tuple[str, Format]]:
    """The dtype that leaves each step of a small fp32 model."""
    start = torch.ones(4, 8, device=kind)
    linear = nn.Linear(8, 8, device=kind)
    steps: list[tuple[str, Callable[[torch.Tensor], torch.Tensor]]] = [
        ("Linear", linear),
        ("GELU", nn.GELU()),
        ("LayerNorm", nn.LayerNorm(8, device=kind)),
        ("Linear", linear),
        ("Residual", start.add),
        ("Linear", linear),
        ("Softmax", nn.Softmax(-1)),
        ("MSELoss", lambda guess: functional.mse_loss(guess, start)),
    ]
    value, found = start, [("Input", get_format(start.dtype))]
    with computing_in(format, kind) as dtype, torch.no_grad(), torch.autocast(kind, dtype):
        for name, step in steps:
            value = step(value)
            found.append((name, get_format(value.dtype)))
    return found


def flags(device: Device) -> list[FlagTrial]:
    """Each precision flag that the device has, off and on."""
    present = [one for one in _FLAGS if one.kind == device.kind and one.needs in device.formats]
    return [_try_flag(one, device.kind) for one in present]


def _try_flag(one: _Flag, kind: str) -> FlagTrial:
    owner, _, name = one.path.rpartition(".")

    def under(value: object) -> tuple[Report, NDArray[Any]]:
        with flag(attrgetter(owner)(torch.backends), name, value):
            return _probe(kind, dtype, LONG_LAYER), to_numpy(functional.linear(x, w))

    with computing_in(one.format, kind) as dtype:
        x, w, _bias = _layer(kind, dtype, LONG_LAYER)
        (report_off, off), (report_on, on) = map(under, one.values)
    comparison = compare(off, on, to_numpy(x) @ to_numpy(w).T)
    setting = f"torch.backends.{one.path} = {one.values[1]!r}"
    return FlagTrial(one.title, setting, (report_off, report_on), comparison)


def sums_in_fp32(recipe: Recipe, storage: str, kind: str) -> NDArray[np.float32]:
    """`x @ w.T` from inputs in `storage`, without the 16-bit output that would hide its last bits.

    Where the device has no such kernel, the same numbers are multiplied as fp32.
    """
    x, w, _ = stored(recipe.layers()[1], get_format(storage))
    is_native = any(one.kind == kind and storage in one.fp32_output_from for one in devices())
    with computing_in(storage if is_native else "fp32", kind) as dtype:
        rows, columns = to_device(x, dtype, kind), to_device(w, dtype, kind).T
        sums = product_in_fp32(rows, columns)
    return to_numpy(sums).astype(np.float32)
