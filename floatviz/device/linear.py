"""`torch.nn.functional.linear`, really run."""

import torch

from floatviz.device.clock import quickest
from floatviz.device.hardware import computing_in, to_device, to_numpy
from floatviz.exact.formats import get_format
from floatviz.simulate.arrays import Floats
from floatviz.simulate.layer_causes import Reference
from floatviz.simulate.layer_error import output_format, stored
from floatviz.simulate.layer_report import LayerRun, report
from floatviz.simulate.layers import Layer, Recipe


def run(recipe: Recipe, formats: tuple[str, ...], kind: str) -> list[LayerRun]:
    """The layer in each format. It is compared with float64 here, where no visitor is held up."""
    reference = Reference.of(*recipe.layers())
    runs = []
    for format in map(get_format, formats):
        # Rounded here, once: torch would round a float64 twice.
        operands = stored(reference.layer, output_format(format))
        runs.append(report(reference, format, *_linear(operands, format.name, kind)))
    return runs


def _linear(operands: Layer, format: str, kind: str) -> tuple[Floats, float | None, int]:
    with computing_in(format, kind) as dtype:
        tensors = [to_device(values, dtype, kind) for values in operands if values is not None]

        def work() -> torch.Tensor:
            return torch.nn.functional.linear(*tensors)

        output = work()  # which also warms the kernel up
        seconds = quickest(work, kind)
    return to_numpy(output), seconds, sum(t.nbytes for t in [*tensors, output])
