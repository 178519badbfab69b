"""Experiments on the live device: batches, the bias, autocast and the precision flags."""

from markupsafe import Markup

from floatviz.device import remote
from floatviz.device.records import Device
from floatviz.exact.formats import FP32, get_format
from floatviz.exact.printing import about
from floatviz.exact.rounding import round_number
from floatviz.probe.bench import Shape
from floatviz.probe.comparison import LAYER, LONG_LAYER, Comparison
from floatviz.server.jobs import Job
from floatviz.studies.compute_type import AutocastEffect, BatchEffect, BiasEffect, FlagEffects
from floatviz.ui import layout, live, markup
from floatviz.ui.markup import tag


def batch(device: Device, format: str) -> None:
    found = live.run(Job.of(remote.compute_type.batches, device.kind, format).shared())
    layout.finding(BatchEffect(format, found).finding, source=live.measured_on(device))
    rows = [(size, *_cells(comparison, format)) for size, comparison in found.items()]
    head = ("Batch", "Outputs that differ", "Farthest apart", "Error alone", "Error in the batch")
    markup.show(markup.table("A row alone and in a batch", head, rows))
    _note(
        LAYER,
        "The library picks a kernel by the layer's shape, and each kernel adds in its own order. "
        "Rounding the output to 16 bits often hides the difference.",
    )


def bias(device: Device, format: str) -> None:
    found = live.run(Job.of(remote.compute_type.fused_bias, device.kind, format).shared())
    layout.finding(BiasEffect(format, found).finding, source=live.measured_on(device))
    head = (
        "Outputs that differ",
        "Farthest apart",
        "Error of linear(x, w, b)",
        "Error of x @ w.T + b",
    )
    markup.show(markup.table("A fused bias and a separate one", head, [_cells(found, format)]))
    _note(
        LAYER,
        "In x @ w.T + b, the product is rounded to the output's format before the bias is added.",
    )


def autocast(device: Device, format: str) -> None:
    if get_format(format).width != 16:
        format = "bf16" if "bf16" in device.formats else "fp16"
    steps = live.run(Job.of(remote.compute_type.autocast, device.kind, format).shared())
    layout.finding(AutocastEffect(format, steps).finding, source=live.measured_on(device))
    markup.show(tag("ol.layers", [tag("li", name, markup.chip(found)) for name, found in steps]))
    layout.note(
        "Each step takes the output of the one before. The weights stay in fp32 throughout."
    )


def flags(device: Device) -> None:
    found = live.run(Job.of(remote.compute_type.flags, device).shared())
    layout.finding(FlagEffects(found).finding, source=live.measured_on(device))
    for trial in found:
        off, on = trial.reports
        differ, _, error_off, error_on = _cells(trial.comparison, off.output.name)
        rows = [("Off", off.headline, error_off, None), ("On", on.headline, error_on, differ)]
        head = ("Flag", "The probe says", "Error", "Outputs that differ")
        markup.show(
            tag("p.setting", markup.mono(trial.setting)), markup.table(trial.title, head, rows)
        )
    why = "A flag allows less precision but does not force it: the library may still use more."
    if device.kind != "cuda":
        why += " tf32, reduced-precision reduction and fp16 accumulation are flags of CUDA GPUs."
    _note(LONG_LAYER, why)


def _cells(comparison: Comparison, format: str) -> tuple[str, Markup | None, str, str]:
    output = FP32 if format == "tf32" else format
    one, other = (markup.number(round_number(value, output), 9) for value in comparison.farthest)
    return (
        f"{comparison.differing:,} of {comparison.total:,}",
        markup.join(one, " and ", other) if comparison.differing else None,
        about(comparison.errors[0]),
        about(comparison.errors[1]),
    )


def _note(shape: Shape, why: str) -> None:
    layout.note(
        f"{why} The layer is random, with a batch of {shape.m}, {shape.k} inputs and "
        f"{shape.n} outputs. Each error is the typical size (root mean square), as a share of "
        "the fp64 result from the same inputs."
    )
