"""Timing one operation at one size, and finding the device's 16-bit instructions."""

import platform
import time
from collections.abc import Callable, Mapping
from typing import Any

import torch

from floatviz.device.clock import LoadWatch, cpu_threads, seconds_for
from floatviz.device.hardware import DTYPES, computing_in, devices
from floatviz.device.records import Slices
from floatviz.device.speed_records import (
    BASELINE,
    COPY,
    OPERATIONS,
    SAMPLES,
    Abilities,
    Batch,
    Stage,
)
from floatviz.device.speed_series import Series

_BLOCK = 256  # larger matrices repeat one block, since drawing them would outlast the timing
_SAMPLE_SECONDS = 0.0005  # a shorter call is repeated, so that the clock's own cost vanishes
_MAX_REPEATS = 200

_CPU_INSTRUCTIONS = {
    "fp16": {"avx512_fp16": "AVX512-FP16", "amx_fp16": "AMX-FP16", "fp16_arith": "Arm FP16"},
    "bf16": {"avx512_bf16": "AVX512-BF16", "amx_bf16": "AMX-BF16", "bf16": "Arm BF16"},
}
_PAST_AVX2 = ("avx512", "avx10", "avx_ne_convert", "amx")
_CUDA_ARITHMETIC_FROM = {"fp16": (5, 3), "bf16": (8, 0)}

Work = Callable[[], torch.Tensor]


def abilities(kind: str) -> Abilities:
    cpu = torch.cpu.get_capabilities()
    is_x86 = "avx2" in cpu
    versions = f"torch {torch.__version__}, Python {platform.python_version()}"
    instructions = None
    if kind == "cpu":
        # A capped process still sees all that the chip has.
        usable = not is_x86 or torch.backends.cpu.get_cpu_capability() == "AVX512"
        instructions = {
            format: [name for flag, name in names.items() if usable and cpu.get(flag)]
            for format, names in _CPU_INSTRUCTIONS.items()
        }
    elif kind == "cuda" and not torch.version.hip:
        major, minor = torch.cuda.get_device_capability()
        instructions = {
            format: [f"compute capability {major}.{minor}"] if (major, minor) >= first else []
            for format, first in _CUDA_ARITHMETIC_FROM.items()
        }
        versions += f", CUDA {torch.version.cuda}"
    return Abilities(instructions, _why_not_older(kind, cpu), versions)


def _why_not_older(kind: str, cpu: Mapping[str, Any]) -> str | None:
    if kind != "cpu" or "avx2" not in cpu:
        return "Only an x86 CPU can be held to AVX2."
    if not any(present for name, present in cpu.items() if name.startswith(_PAST_AVX2)):
        return "This CPU has no floating-point instructions past AVX2, so it is the older CPU."
    return None


def finish(series: Series) -> Slices[Series]:
    return series.slices(take)


def take(stage: Stage) -> Batch:
    """Warm each format up, then let them take turns, so that a disturbance hits all alike."""
    kind = stage.setup.kind
    devices()  # starting a device is no part of any stage
    started = time.perf_counter()
    with cpu_threads(stage.setup.all_cores) as threads:
        watch = LoadWatch(kind)
        works, truth = _prepared(stage)
        setup_seconds = time.perf_counter() - started

        def timed(name: str, repeats: int) -> float:
            with computing_in(BASELINE if name == COPY else name, kind):
                return seconds_for(works[name], kind, repeats)

        latest = {name: timed(name, 1) for name in works}
        samples: dict[str, list[float]] = {name: [] for name in works}
        for _ in range(SAMPLES):
            round_started = time.perf_counter()
            for name, seconds in latest.items():
                if seconds < _SAMPLE_SECONDS:  # bring its data back into the cache, and size it up
                    seconds = timed(name, 1)
                latest[name] = timed(name, min(int(_SAMPLE_SECONDS / seconds) + 1, _MAX_REPEATS))
                samples[name].append(latest[name])
            now = time.perf_counter()
            if (now - started) + (now - round_started) > stage.seconds:
                break
        is_disturbed = watch.is_disturbed()
        errors = {} if truth is None else _errors(stage, works, truth)
    seconds = time.perf_counter() - started
    on_cpu_threads = threads if kind == "cpu" else None
    return Batch(samples, errors, setup_seconds, seconds, on_cpu_threads, is_disturbed)


def _prepared(stage: Stage) -> tuple[dict[str, Work], torch.Tensor | None]:
    """Each format's call, and the float64 result while the matrices are still all random."""
    code, size, kind = OPERATIONS[stage.operation].code, stage.size, stage.setup.kind
    block = min(size, _BLOCK)
    drawn = torch.randn(2, block, block, generator=torch.Generator().manual_seed(0))
    room = torch.empty(size * size, dtype=torch.float32, device=kind)

    def operands(dtype: torch.dtype, out: torch.Tensor) -> dict[str, Any]:
        def matrix(index: int) -> torch.Tensor:
            return drawn[index].to(out.device, dtype).repeat(size // block, size // block)

        a = matrix(0)
        b = matrix(1) if OPERATIONS[stage.operation].order == 3 else a
        out = out.view(dtype)[: size * size].view(size, size)
        return {"torch": torch, "a": a, "b": b, "bias": b[0], "out": out}

    def call(code: str, names: dict[str, Any]) -> Work:
        # The code comes from OPERATIONS alone, so what the page prints is what is timed.
        return eval(f"lambda: {code}", names)

    names = {format: operands(DTYPES[format], room) for format in stage.formats}
    works = {format: call(code, names[format]) for format in stage.formats}
    works[COPY] = call("out.copy_(a)", names[BASELINE])
    if size > _BLOCK:
        return works, None
    wide = torch.empty(size * size, dtype=torch.float64)
    return works, call(code, operands(torch.float64, wide))()


def _errors(stage: Stage, works: dict[str, Work], truth: torch.Tensor) -> dict[str, float]:
    errors = {}
    for format in stage.formats:
        with computing_in(format, stage.setup.kind):
            result = works[format]().cpu().double()
        errors[format] = float((result - truth).norm() / truth.norm())
    return errors
