"""The layer on simulated GPUs, beside the live device and a plain fp32 loop."""

import math
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from floatviz.device import remote
from floatviz.device.records import Device
from floatviz.exact.formats import FP32, Format, get_format
from floatviz.exact.printing import about, percent
from floatviz.exact.rounding import round_number
from floatviz.server.cache import cached
from floatviz.server.jobs import Job
from floatviz.simulate import layer_error
from floatviz.simulate.arrays import Floats
from floatviz.simulate.gpus import GPUS, nearest_model
from floatviz.simulate.layer_error import relative_error, same
from floatviz.simulate.layers import Layer
from floatviz.simulate.linear import simulate_linear
from floatviz.simulate.rounding import round_array
from floatviz.simulate.tensor_cores import Block, block_at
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
_BLOCKS_TRIED = 8  # from the end, where the sum is usually largest, to find one worth drawing
_LOOP = "fp32 loop"


class _Simulation(NamedTuple):
    exact: Floats
    outputs: dict[str, NDArray[np.float32]]  # of the loop, then of each GPU that has the format


def show(setting: Setting) -> None:
    with controls.row():
        storage = get_format(
            controls.choice(
                "storage", "Inputs in", "fp16", _STORAGE, buttons=True, clears=["gpu", "block"]
            )
        )
    is_shared = setting.recipe.is_random
    exact, outputs = (_shared_simulation if is_shared else _simulation)(setting, storage)
    job = Job.of(
        remote.compute_type.sums_in_fp32, setting.recipe, storage.name, setting.device.kind
    )
    measured = live.run(job.shared() if is_shared else job)

    gpus = [name for name in outputs if name in GPUS]
    with np.errstate(all="ignore"):
        spread = np.nan_to_num(np.ptp([outputs[name] for name in gpus], axis=0), posinf=0)
    row, column = (
        address.current().read(name, controls.whole_number(0, size - 1), int(widest))
        for name, size, widest in zip(
            ("row", "column"),
            spread.shape,
            np.unravel_index(spread.argmax(), spread.shape),
            strict=True,
        )
    )
    errors = {name: relative_error(output, exact) for name, output in outputs.items()}
    verdict = _verdict({name: outputs[name] for name in gpus}, errors, storage)
    if broken := np.count_nonzero(~np.isfinite(exact)):
        verdict += (
            f" But {broken:,} of {exact.size:,} outputs are inf or NaN however they are added, "
            f"since an input or a weight is inf or NaN in {storage}."
        )
    layout.finding(verdict, source="simulated")
    _prediction(setting.device, storage, outputs, measured)
    _table(
        setting.device,
        storage,
        outputs | {"live": measured},
        errors | {"live": relative_error(measured, exact)},
        (row, column),
    )
    _one_block(setting.layers()[1].cell(row, column), storage, gpus, f"output [{row}, {column}]")


def _simulation(setting: Setting, storage: Format) -> _Simulation:
    x, w, _ = layer = layer_error.stored(setting.layers()[1]._replace(bias=None), storage)
    machines = {_LOOP: None} | {name: name for name in GPUS if storage.name in GPUS[name].cores}
    outputs = {
        name: simulate_linear(x, w, None, storage, FP32, FP32, gpu).astype(np.float32)
        for name, gpu in machines.items()
    }
    return _Simulation(layer_error.in_float64(layer), outputs)


_shared_simulation = cached(_simulation)


def _verdict(
    outputs: dict[str, NDArray[np.float32]], errors: dict[str, float], storage: Format
) -> str:
    first, *others = outputs.values()
    differing = 1 - np.all([same(first, other) for other in others], axis=0).mean()
    agreement = (
        f"disagree on {percent(float(differing))} of the fp32 outputs"
        if differing
        else "agree on every fp32 output"
    )
    worst = max(outputs, key=lambda name: np.nan_to_num(errors[name]))
    if not errors[worst] > 0:
        return f"Given the same {storage} layer, the GPUs {agreement}."
    return (
        f"Given the same {storage} layer, the GPUs {agreement}; {worst}'s sums are off by "
        f"{about(errors[worst], 2)} of a typical output, against {about(errors[_LOOP], 2)} for a "
        "plain fp32 loop."
    )


def _prediction(
    device: Device, storage: Format, outputs: dict[str, NDArray[np.float32]], measured: Floats
) -> None:
    model = nearest_model(device.capability)
    if model in outputs and storage.name in device.formats:
        ours, plain = (
            percent(float(same(outputs[name], measured).mean())) for name in (model, _LOOP)
        )
        layout.finding(
            f"The {model} model predicted {ours} of this GPU's fp32 outputs exactly, "
            f"and a plain fp32 loop {plain}.",
            source=live.measured_on(device),
        )


def _table(
    device: Device,
    storage: Format,
    outputs: dict[str, Floats],
    errors: dict[str, float],
    cell: tuple[int, int],
) -> None:
    measured, narrow = outputs["live"], storage if storage.width == 16 else get_format("bf16")
    largest = max((error for error in errors.values() if math.isfinite(error)), default=0)

    def described(name: str) -> tuple[Markup, str]:
        if name == "live":
            native = device.returns_fp32_from(storage.name)
            return markup.join(
                device.name, markup.source("measured")
            ), f"its {storage if native else 'fp32'} kernel"
        core = GPUS[name].core(storage) if name in GPUS else None
        how = f"{core.block} at once, {core.kept_bits + 1} bits" if core else "one by one, 24 bits"
        return markup.join(name, markup.source("simulated")), how

    rows = []
    for name, output in outputs.items():
        width = errors[name] / largest if 0 < errors[name] <= largest else 0
        bar = markup.meter(width, "var(--accent)")
        pairs = (output, measured), (round_array(output, narrow), round_array(measured, narrow))
        shares = [None if name == "live" else percent(float(same(*pair).mean())) for pair in pairs]
        value = markup.number(round_number(output[cell], FP32), 9)
        rows.append((*described(name), [bar, markup.mono(about(errors[name], 2))], *shares, value))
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
        f"All get the same {storage} numbers, without the bias, and return fp32. The models are of "
        "the tensor core's instruction, used along K in order: a library that splits K, or moves "
        "fp8's sum into fp32 now and then, gives other results."
    )


def _one_block(cell: Layer, storage: Format, gpus: list[str], where: str) -> None:
    x, w, _ = layer_error.stored(cell, storage)
    with controls.row():
        gpu = controls.choice("gpu", "Look inside", "h100", gpus, buttons=True, clears=["block"])
        core = GPUS[gpu].core(storage)
        count = math.ceil(x.size / core.block)

        def block(index: int) -> Block:
            return block_at(GPUS[gpu], x[0], w[0], storage, index * core.block)

        lossiest = max(
            range(count)[-_BLOCKS_TRIED:], key=lambda index: gpu_block.loss(block(index))
        )
        index = controls.integer("block", "Block", lossiest, 0, count - 1)
    gpu_block.show(block(index), f"block {index} of {where}", f"simulated {gpu}")
    if core.widens:
        layout.note(
            f"{gpu} sums every {2 * core.block} products from zero, then adds them to the total."
        )
