"""Copies of a model in another precision. The caller's own model is never run or changed."""

import copy
import inspect
import math
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from floatviz.device.diagnosis import keeping
from floatviz.device.diagnosis.precisions import Precision, get_precision
from floatviz.device.diagnosis.records import Fix, Plan
from floatviz.device.hardware import DTYPES
from floatviz.exact.errors import InputError, quoted
from floatviz.exact.formats import Format, stored_as
from floatviz.simulate.quantization.encoding import encode
from floatviz.simulate.quantization.schemes import Scheme
from floatviz.simulate.rounding import round_array

NOTHING_KEPT = Plan()


def checked_model(model: Any) -> nn.Module:
    model = getattr(model, "_orig_mod", model)  # torch.compile's wrapper hides the operations
    if not isinstance(model, nn.Module):
        raise InputError(
            f"The model must be a torch.nn.Module, not {quoted(type(model).__name__)}."
        )
    if any(isinstance(module, torch.jit.ScriptModule) for module in model.modules()):
        raise InputError("TorchScript hides a model's modules. Pass the model it was made from.")
    for weight in weights_of(model):
        if nn.parameter.is_lazy(weight):
            raise InputError("This model has lazy modules with no weights yet. Run it once first.")
        if weight.is_meta:
            raise InputError(
                "A model on torch's meta device has no values. Load its weights first."
            )
    return model


def weights_of(model: nn.Module, recurse: bool = True) -> Iterator[Tensor]:
    return chain(model.parameters(recurse), model.buffers(recurse))


def device_of(model: nn.Module) -> torch.device | None:
    return next((weight.device for weight in weights_of(model)), None)


def dtype_of(precision: Precision) -> torch.dtype:
    """The dtype of the weights and the inputs."""
    return torch.float32 if precision.autocast else DTYPES[precision.format.name]


class Copier:
    """Makes any number of copies of a model in one precision, converting each weight once."""

    def __init__(self, model: nn.Module, precision: Precision, device: torch.device) -> None:
        self.model, self.precision, self.device = model, precision, device
        self._converted: dict[Tensor, Tensor] = {}
        self._bits: dict[Tensor, float] = {}

    @torch.inference_mode(False)
    def copy(self, plan: Plan = NOTHING_KEPT) -> nn.Module:
        """The copy shares the weights that it leaves as they are."""
        twin = _twin(self.model)
        parameters: dict[tuple[Tensor, bool], nn.Parameter] = {}
        for (name, module), target in zip(self.model.named_modules(), twin.modules(), strict=True):
            is_kept = keeping.is_kept(name, plan.kept)
            for key, weight in module._parameters.items():
                if weight is not None:
                    if (weight, is_kept) not in parameters:
                        values = self._values(weight, module, is_kept)
                        learns = weight.requires_grad and not values.is_inference()
                        parameters[weight, is_kept] = nn.Parameter(values, learns)
                    setattr(target, key, parameters[weight, is_kept])
            for key, buffer in module._buffers.items():
                if buffer is not None:
                    values = self._values(buffer, module, is_kept)
                    # Batch norm writes to its statistics without telling torch's dispatcher.
                    target._buffers[key] = values.clone() if values.ndim < 2 else values
        if self.precision.autocast:
            keeping.keep_out_of_autocast(twin, self.device.type, plan.kept)
        elif self.precision.is_native and plan != NOTHING_KEPT:
            keeping.keep_in_fp32(twin, dtype_of(self.precision), *plan)
        return twin

    def size(self, plan: Plan = NOTHING_KEPT) -> int:
        """The bytes that store the weights of such a copy, with a scheme's scales."""
        bits = {}
        for name, module in self.model.named_modules():
            is_kept = keeping.is_kept(name, plan.kept)
            for weight in weights_of(module, recurse=False):
                width = 8 * self._values(weight, module, is_kept).itemsize
                each = width if is_kept else self._bits.get(weight, width)
                bits[weight, each] = each * weight.numel()
        return math.ceil(sum(bits.values()) / 8)

    def originals(self) -> Iterator[tuple[Tensor, Tensor]]:
        """Each matrix that has been converted, and what it was made from."""
        for weight, values in self._converted.items():
            if weight.ndim > 1 and isinstance(weight, nn.Parameter):
                yield values, weight.detach()

    def _values(self, weight: Tensor, owner: nn.Module, is_kept: bool) -> Tensor:
        values = weight.data  # unlike `detach`, it shares no count of writes with the caller's
        if not weight.is_floating_point():
            return values
        is_matrix = weight.ndim > 1 and weight.numel() > 0 and isinstance(weight, nn.Parameter)
        if is_kept or not (self.precision.is_native or is_matrix):
            return values.float()
        if weight not in self._converted:
            if self.precision.is_native:
                self._converted[weight] = values.to(dtype_of(self.precision))
            else:
                stored = _stored(values, self.precision.storage, output_axis(owner))
                self._converted[weight], self._bits[weight] = stored
        return self._converted[weight]


def output_axis(owner: nn.Module) -> int:
    """Transposed convolutions, and the Conv1D of GPT-2, have their outputs on the second axis."""
    is_transposed = getattr(owner, "transposed", False) or type(owner).__name__ == "Conv1D"
    return 1 if is_transposed else 0


def _stored(weight: Tensor, storage: Format | Scheme, axis: int) -> tuple[Tensor, float]:
    """What a weight comes back as, with one row for each output, and its bits per value."""
    rows = weight.transpose(0, axis)
    matrix = rows.float().reshape(len(rows), -1).numpy(force=True)
    if isinstance(storage, Scheme):
        encoded = encode(matrix, storage)
        values, bits = encoded.values, encoded.bits_per_value
    else:
        values = np.asarray(round_array(matrix, storage), np.float32)
        bits = stored_as(storage).width
    restored = torch.from_numpy(values).reshape(rows.shape).transpose(0, axis)
    return restored.contiguous().to(weight.device), bits


def _twin(model: nn.Module) -> nn.Module:
    """A deep copy of all but the weights."""
    shared: dict[int, Any] = {id(weight): weight for weight in weights_of(model)}
    for module in model.modules():
        for value in vars(module).values():
            if type(value) is Tensor and not value.is_leaf:  # weight_norm leaves one, uncopyable
                shared[id(value)] = value.detach().clone()
    try:
        return copy.deepcopy(model, shared)
    except (TypeError, RuntimeError, copy.Error) as error:
        raise InputError(
            f"Only a copy of the model is run, and copying it failed: {error}"
        ) from error


def converted(model: nn.Module, format: object, *, fix: Fix | None = None) -> nn.Module:
    """`model` in a format or a scheme, to run inside `runs.running`. It may share its weights."""
    precision = fix.precision if fix else get_precision(format)
    device = device_of(model) or torch.device("cpu")
    return Copier(model, precision, device).copy(fix.plan if fix else NOTHING_KEPT)


def fixed(model: Any, fix: Fix) -> nn.Module:
    model = checked_model(model)
    names = dict(model.named_modules())
    for name in fix.modules:
        if name not in names:
            raise InputError(f"This fix is for another model: this one has no {quoted(name)}.")
    twin = converted(model, fix.precision, fix=fix)
    callers = {address_of(weight) for weight in weights_of(model)}
    for weight in weights_of(twin):
        if address_of(weight) in callers:
            weight.data = weight.data.clone()
    return twin


def address_of(tensor: Tensor) -> int:
    """Where its storage lies, which its views share. A sparse or nested tensor gives 0."""
    is_plain = tensor.layout is torch.strided and not tensor.is_nested
    return tensor.untyped_storage().data_ptr() if is_plain else 0


def code_for(precision: Precision, plan: Plan, device: torch.device) -> str:
    functions: list[Any] = [keeping.cast, keeping.cast_inputs, keeping.is_kept]
    kept = "".join(f"    {name!r},\n" for name in plan.kept)
    dtype = DTYPES[precision.format.name]
    if precision.autocast:
        functions += [keeping.without_autocast, keeping.keep_out_of_autocast]
        call = (
            f"keep_out_of_autocast(model, {device.type!r}, kept)\n"
            f"# Run it under torch.autocast({device.type!r}, {dtype}).\n"
        )
    else:
        functions += [keeping.cast_output, keeping.keep_in_fp32]
        call = (
            "# Start from the fp32 model: half() would already have rounded the kept weights.\n"
            f"keep_in_fp32(model, {dtype}, kept, strict={list(plan.strict)}, "
            f"rounds_back={plan.rounds_back})\n"
        )
    imports = "from functools import partial\n\nimport torch\n"
    return "\n\n".join([imports, *map(inspect.getsource, functions), f"kept = [\n{kept}]\n{call}"])
