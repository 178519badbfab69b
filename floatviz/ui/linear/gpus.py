"""The layer on simulated GPUs, beside the live device and a plain fp32 loop."""

import math

from markupsafe import Markup

from floatviz.device import remote
from floatviz.device.records import Device
from floatviz.exact.formats import BF16, FP32, Format, get_format
from floatviz.exact.printing import about
from floatviz.exact.rounding import round_number
from floatviz.server.jobs import Job
from floatviz.simulate.arrays import Floats
from floatviz.simulate.gpus import GPUS
from floatviz.simulate.layer_error import relative_error
from floatviz.simulate.layers import Layer
from floatviz.simulate.rounding import round_array
from floatviz.studies.layer.gpus import (
    GpuComparison,
    agreement,
    compare_gpus,
    open_block,
    telling_block,
)
from floatviz.ui import address, controls, layout, live, markup
from floatviz.ui.linear import gpu_block
from floatviz.ui.linear.choices import Setting
from floatviz.ui.markup import tag

TITLE = "The same layer on simulated GPUs"
PRESETS: dict[str, dict[str, object]] = {
    "GPUs disagree": {"first": "gpus", "storage": "fp16"},
    "fp8's short sum": {"first": "gpus", "storage": "e4m3fn", "k": 4096, "data": "positive"},
}

_STORAGE = ("fp16", "bf16", "tf32", "e4m3fn", "e5m2")
_LIVE = "live"


def show(setting: Setting) -> None:
    with controls.row():
        name = controls.choice(
            "storage", "Inputs in", "fp16", _STORAGE, buttons=True, clears=["gpu", "block"]
        )
    storage, device, is_shared = get_format(name), setting.device, setting.recipe.is_random
    _, layer = setting.layers()
    simulation = Job.of(compare_gpus, setting.recipe, storage)
    compared = live.run(simulation.shared() if is_shared else simulation, "Simulating the GPUs")
    job = Job.of(remote.compute_type.sums_in_fp32, setting.recipe, storage.name, device.kind)
    measured = live.run(job.shared() if is_shared else job)

    read, (row, column) = address.current().read, compared.most_disputed_cell
    row = read("row", controls.whole_number(0, len(layer.x) - 1), row)
    column = read("column", controls.whole_number(0, len(layer.w) - 1), column)
    layout.finding(compared.finding, source="simulated")
    if prediction := compared.prediction(device, measured):
        layout.finding(prediction, source=live.measured_on(device))
    _table(compared, device, measured, (row, column))
    _one_block(layer, (row, column), storage, compared.gpus)


def _machine(name: str, storage: Format, device: Device) -> tuple[Markup, str]:
    """What it is called, and how it adds."""
    if name == _LIVE:
        kernel = storage if storage.name in device.fp32_output_from else FP32
        return markup.join(device.name, markup.source("measured")), f"its {kernel} kernel"
    core = GPUS[name].core(storage) if name in GPUS else None
    how = f"{core.block} at once, {core.kept_bits + 1} bits" if core else "one by one, 24 bits"
    return markup.join(name, markup.source("simulated")), how


def _table(
    compared: GpuComparison, device: Device, measured: Floats, cell: tuple[int, int]
) -> None:
    storage = compared.storage
    narrow = storage if storage.width == 16 else BF16
    errors = compared.errors | {_LIVE: relative_error(measured, compared.exact)}
    largest = max(filter(math.isfinite, errors.values()), default=0)
    rows = []
    for name, output in (compared.outputs | {_LIVE: measured}).items():
        width = errors[name] / largest if 0 < errors[name] <= largest else 0
        error = [markup.meter(width, "var(--accent)"), markup.mono(about(errors[name], 2))]
        pairs = (output, measured), (round_array(output, narrow), round_array(measured, narrow))
        shares = [None if name == _LIVE else agreement(*pair) for pair in pairs]
        value = markup.number(round_number(output[cell], FP32), 9)
        rows.append((*_machine(name, storage, device), error, *shares, value))
    head = (
        "Machine",
        "Adds",
        "Error of summing",
        "Same as measured",
        f"…once rounded to {narrow}",
        f"Output {list(cell)}",
    )
    markup.show(
        tag("div.gpu-table", markup.table("The layer on each machine", head, rows, [len(rows) - 1]))
    )
    layout.note(
        f"Every GPU gets the same {storage} numbers, without the bias, and returns fp32. Each "
        "simulated tensor core takes the products in order. A real library may split a long sum "
        "into parts, or move an fp8 sum into fp32 now and then, and so give other results."
    )


def _one_block(layer: Layer, cell: tuple[int, int], storage: Format, gpus: list[str]) -> None:
    with controls.row():
        gpu = controls.choice("gpu", "Look inside", "h100", gpus, buttons=True, clears=["block"])
        core = GPUS[gpu].core(storage)
        count = len(core.order(layer.x.shape[1])) // core.block
        telling = telling_block(layer, cell, storage, gpu, count)
        index = controls.integer("block", "Block", telling, 0, count - 1)
    gpu_block.show(open_block(layer, cell, storage, gpu, index), f"simulated {gpu}")
    if core.widens:
        layout.note(
            f"{gpu} sums every {2 * core.block} products from zero, then adds them to the total."
        )
