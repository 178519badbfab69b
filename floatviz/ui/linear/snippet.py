"""The Linear page's run, as a program."""

import inspect
from collections.abc import Sequence

from floatviz.exact.errors import InputError
from floatviz.simulate.layer_report import LayerRun
from floatviz.simulate.layers import random_layer
from floatviz.ui import snippets
from floatviz.ui.linear.choices import Setting


def code(setting: Setting, runs: Sequence[LayerRun]) -> str:
    recipe = setting.recipe
    if not recipe.is_random:
        raise InputError(
            "There is code only for random layers, since it could not reach your tensors."
        )
    lines = [
        "\n" + inspect.getsource(random_layer) + "\n",
        f"x, w, bias = random_layer({recipe.batch}, {recipe.inputs}, {recipe.outputs}, "
        f'"{recipe.distribution}", {recipe.scale!r}, {recipe.seed})',
    ]
    if recipe.scheme:
        lines.append(f'w = fv.quantize(w, "{recipe.scheme}").values')
    operands = "x, w, bias" if recipe.has_bias else "x, w"
    lines.append(f"operands = [torch.tensor(values) for values in ({operands})]")
    for run in runs:
        name = run.format.name
        if "tf32" in setting.formats:
            precision = "tf32" if name == "tf32" else "ieee"
            lines.append(f'torch.backends.cuda.matmul.fp32_precision = "{precision}"')
        dtype = snippets.TORCH_DTYPES.get(name, "float32")
        row, column = run.picture.worst_cell
        lines += [
            f'y = torch.nn.functional.linear(*(t.to("{setting.device.kind}", torch.{dtype}) '
            "for t in operands))",
            f"print(y[{row}, {column}].item())  # {float(run.output[row, column])!r}",
        ]
    lines.append(
        "# Each is the output with the largest error. Another device may differ in the last bits."
    )
    return snippets.with_imports("\n".join(lines))
