"""The Compute type page."""

from typing import Any

import streamlit as st

from floatviz.exact.formats import get_format
from floatviz.exact.modes import Mode
from floatviz.probe.bench import MAX_K, MAX_OPERAND, MIN_K, Shape
from floatviz.simulate.gpus import GPUS
from floatviz.ui import address, controls, layout, live
from floatviz.ui.compute_type import evidence, experiments, tree
from floatviz.ui.compute_type.target import Live, Simulation, Target

TARGETS = {"live": "This machine", "loop": "Simulated loop"} | {
    gpu: f"Simulated {gpu}" for gpu in GPUS
}
FORMATS = ("fp16", "bf16", "tf32", "fp32")
ACCUMULATORS = ("fp16", "bf16", "fp32", "fp64")
PRESETS: dict[str, dict[str, object]] = {
    "bf16 here": {"format": "bf16"},
    "One row at a time": {"format": "bf16", "m": 1, "n": 1},
    "fp32 in a batch": {"format": "fp32", "open": "batch"},
    "A true fp16 sum": {"target": "loop", "accumulator": "fp16"},
    "An h100": {"target": "h100"},
    "A v100": {"target": "v100"},
    "tf32 on an a100": {"target": "a100", "format": "tf32"},
}


def format_among(formats: tuple[str, ...], name: str, label: str, default: str) -> str:
    """All are offered for every target: one that it lacks is refused with the reason."""

    def parse(typed: str) -> str:
        return controls.one_of(formats)(get_format(typed).name)

    def draw(_: str, binding: dict[str, Any]) -> None:
        st.segmented_control(label, formats, required=True, **binding)

    return controls.bound(name, parse, default, draw)


def chosen_target() -> Target:
    name = controls.choice("target", "Probe", "live", TARGETS, clears=["accumulator", "mode"])
    format = format_among(FORMATS, "format", "Inputs", "fp16")
    if name == "live":
        device = live.device()
    else:
        accumulator = format_among(ACCUMULATORS, "accumulator", "Accumulator", "fp32")
    with controls.more(evident=["m", "k", "n"]):
        k = controls.integer("k", "K, products a sum", 32, MIN_K, MAX_K)
        if name == "live":
            m = controls.integer("m", "M, rows of x", 32, 1, MAX_OPERAND // MIN_K)
            n = controls.integer("n", "N, rows of w", 32, 1, MAX_OPERAND // MIN_K)
            return Live(device, format, Shape(m, k, n))
        if name == "loop":
            return Simulation(None, format, accumulator, controls.mode(), k)
        return Simulation(name, format, accumulator, Mode.NEAREST_EVEN, k)


def main() -> None:
    with controls.row():
        target = chosen_target()
    controls.presets(
        {name: address.to("compute-type", **preset) for name, preset in PRESETS.items()}
    )

    report = target.report()
    layout.lead(evidence.verdict, report, target.source)
    layout.section("evidence", "The evidence", evidence.trials, report, target.source)
    layout.section(
        "order", "The order of addition", tree.order, report.tree, report.shape.k, target.source
    )
    if isinstance(target, Live):
        device, format = target.device, target.format
        layout.fold("batch", "A row alone and in a batch", experiments.batch, device, format)
        layout.fold("bias", "A fused bias against x @ w.T + b", experiments.bias, device, format)
        layout.fold("autocast", "Each layer under autocast", experiments.autocast, device, format)
        layout.fold("flags", "Precision flags", experiments.flags, device)
    layout.reproduce(target.snippet, report.bits.trials)
