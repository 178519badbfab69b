"""Torch's devices, dtypes and flags, for the jobs beside this file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from floatviz.device.records import Device
from floatviz.exact.errors import InputError

# tf32 is no dtype: it is float32 with leave to cut the inputs short.
DTYPES = {
    "fp64": torch.float64,
    "fp32": torch.float32,
    "tf32": torch.float32,
    "fp16": torch.float16,
    "bf16": torch.bfloat16,
}
MIN_FREE_GPU_BYTES = 2**30  # Speed's largest matrices take over half of this
_TF32_CAPABILITY = (8, 0)


@cache
def devices() -> list[Device]:
    """The devices that work, best first. The last is the CPU."""
    gpus, excuse = [], None
    for kind in ("cuda", "mps"):
        if torch.get_device_module(kind).is_available():
            try:
                gpus.append(_cuda_gpu() if kind == "cuda" else _device(kind, "Apple GPU"))
            except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
                reason = str(error).strip().partition("\n")[0].rstrip(".")
                excuse = f"torch {torch.__version__} lists a GPU but cannot use it: {reason}."
    cpu = torch.cpu.get_capabilities()
    name = cpu["cpu_name"] or f"{cpu['architecture']} CPU"
    return [*gpus, _device("cpu", name)._replace(stands_in_for=excuse)]


def _cuda_gpu() -> Device:
    free_bytes, _ = torch.cuda.mem_get_info()
    if free_bytes < MIN_FREE_GPU_BYTES:
        raise RuntimeError(f"only {free_bytes // 2**20} MB of its memory is free")
    # AMD's cards are "cuda" to torch too, but their capabilities are not NVIDIA's.
    capability = None if torch.version.hip else torch.cuda.get_device_capability()
    gpu = _device("cuda", torch.cuda.get_device_name(), capability)
    widening = [format for format in gpu.formats if _works(_multiply_into_fp32, "cuda", format)]
    return gpu._replace(fp32_output_from=tuple(widening))


def _device(kind: str, name: str, capability: tuple[int, int] | None = None) -> Device:
    """Each format is tried. A device that cannot even multiply in fp32 raises its error."""
    _multiply(kind, torch.float32)
    formats = ["fp32", "tf32"] if capability and capability >= _TF32_CAPABILITY else ["fp32"]
    formats += [format for format in ("fp16", "bf16") if _works(_multiply, kind, format)]
    return Device(kind, name, tuple(formats), str(torch.__version__), capability)


def _works(attempt: Callable[[str, torch.dtype], None], kind: str, format: str) -> bool:
    try:
        attempt(kind, DTYPES[format])
    except (RuntimeError, TypeError):
        return False
    return True


def _multiply(kind: str, dtype: torch.dtype) -> None:
    ones = torch.ones(2, 2, dtype=dtype, device=kind)
    torch.nn.functional.linear(ones, ones).cpu()  # a GPU's error shows only when it is waited for


def _multiply_into_fp32(kind: str, dtype: torch.dtype) -> None:
    ones = torch.ones(2, 2, dtype=dtype, device=kind)
    product_in_fp32(ones, ones).cpu()


def product_in_fp32(rows: torch.Tensor, columns: torch.Tensor) -> torch.Tensor:
    if rows.dtype is torch.float32:
        return rows @ columns
    return torch.mm(rows, columns, out_dtype=torch.float32)


def gpu_is_sound() -> bool:
    """After some CUDA errors, every later call fails until the process ends."""
    return _works(_multiply, devices()[0].kind, "fp32")


@contextmanager
def computing_in(format: str, kind: str) -> Iterator[torch.dtype]:
    """The dtype for `format`, with tf32 on or off to match until the block ends."""
    device = next((device for device in devices() if device.kind == kind), None)
    if device is None:
        raise InputError(f"This machine has no {kind} device.")
    if format not in device.formats:
        raise InputError(f"{device.name} cannot multiply in {format}.")
    with flag(torch.backends.cuda.matmul, "fp32_precision", "tf32" if format == "tf32" else "ieee"):
        yield DTYPES[format]


@contextmanager
def flag(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Set one of torch's global flags, and put it back before the next visitor's job."""
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


def to_device(values: NDArray[Any], dtype: torch.dtype, kind: str) -> torch.Tensor:
    """Exact if `dtype` holds the values. From float64 to 16 bits, torch rounds twice."""
    return torch.tensor(values).to(dtype).to(kind)


def to_numpy(tensor: torch.Tensor) -> NDArray[np.float64]:
    return tensor.cpu().double().numpy()
