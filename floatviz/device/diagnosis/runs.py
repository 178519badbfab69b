"""Running a copy of a model on its inputs, and leaving everything else as it was."""

import copy
import dataclasses
import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from operator import attrgetter
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from floatviz.device.diagnosis.arithmetic import Arithmetic
from floatviz.device.diagnosis.copies import Copier, checked_model, device_of, dtype_of
from floatviz.device.diagnosis.precisions import FULL, Precision, get_precision
from floatviz.device.diagnosis.records import Failure
from floatviz.device.hardware import DTYPES, flag
from floatviz.exact.errors import InputError, checked_switch, quoted

Progress = Callable[[float], object]
# Each of these may be set to do fp32's products in tf32 or bf16. cuDNN's are, by default.
_FP32_BACKENDS = ("cuda.matmul cudnn.conv cudnn.rnn mkldnn.matmul mkldnn.conv mkldnn.rnn").split()


class ModelRaised(Exception):
    """The model's own code raised the exception that this is raised from."""

    @property
    def failure(self) -> Failure:
        first_line = str(self.__cause__).strip().partition("\n")[0].rstrip(".")
        return Failure(f"{type(self.__cause__).__name__}: {first_line}")


class Subject:
    """A model and its inputs, on which experiments are made."""

    def __init__(
        self, model: Any, inputs: Any, native: bool = False, progress: Progress | None = None
    ) -> None:
        self.model = checked_model(model)
        self.args, self.kwargs = _arguments(inputs)
        self.inputs = dict(tensors_in(self.kwargs or self.args))
        if any(tensor.is_meta for tensor in self.inputs.values()):
            raise InputError("An input on torch's meta device has no values.")
        devices = (tensor.device for tensor in self.inputs.values())
        self.device = device_of(self.model) or next(devices, torch.device("cpu"))
        self.simulates = not checked_switch(native, "native") and self.device.type == "cpu"
        if progress is not None and not callable(progress):
            raise InputError("progress must be a function that takes the share that is done.")
        self.report: Progress = progress or (lambda _: None)
        self.full = self.copier(FULL)

    def copier(self, precision: Precision) -> Copier:
        return Copier(self.model, precision, self.device)

    @property
    def device_name(self) -> str:
        if self.device.type == "cuda":
            return torch.cuda.get_device_name(self.device)
        return "the CPU" if self.device.type == "cpu" else f"the {self.device.type} device"

    def run(
        self,
        model: nn.Module,
        precision: Precision,
        arithmetic: Arithmetic,
        change_input: Callable[[Tensor], Tensor] = Tensor.detach,
    ) -> Any:
        """The output of a copy. Every run starts from the same inputs and the same random state."""
        with torch.inference_mode(False), _same_draws(self.device):
            fresh = {
                id(tensor): _cast(change_input(tensor.detach()), dtype_of(precision))
                for tensor in self.inputs.values()
            }
            try:
                args, kwargs = copy.deepcopy((self.args, self.kwargs), fresh)
            except (TypeError, RuntimeError, copy.Error) as error:
                raise InputError(f"The inputs cannot be copied for each run: {error}") from error
            with _settings(precision, self.device), arithmetic.over(model):
                try:
                    return model(*args, **kwargs)
                except (MemoryError, torch.OutOfMemoryError):
                    raise
                except Exception as error:
                    raise ModelRaised from error

    def run_in_fp32(self, arithmetic: Arithmetic) -> Any:
        try:
            return self.run(self.full.copy(), FULL, arithmetic)
        except ModelRaised as raised:
            message = f"Even in fp32, the model fails on these inputs: {raised.failure.message}."
            raise InputError(message) from raised.__cause__


@contextmanager
def running(model: nn.Module, format: object, *, autocast: bool = False) -> Iterator[None]:
    """Inside this block, a `converted` model computes as it did in its diagnosis."""
    device = device_of(model) or torch.device("cpu")
    arithmetic = Arithmetic(simulates=device.type == "cpu")
    with _settings(get_precision(format, autocast), device), arithmetic.over(model):
        yield


def _arguments(inputs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if isinstance(inputs, Tensor | nn.utils.rnn.PackedSequence):
        return (inputs,), {}
    if isinstance(inputs, tuple | list):
        return tuple(inputs), {}
    if isinstance(inputs, Mapping):
        return (), dict(inputs)
    raise InputError(
        "The inputs must be a tensor, a tuple of arguments or a dict of keyword arguments, "
        f"not {quoted(type(inputs).__name__)}."
    )


def _cast(tensor: Tensor, dtype: torch.dtype) -> Tensor:
    return tensor.to(dtype, copy=True) if tensor.is_floating_point() else tensor.clone()


def tensors_in(value: Any) -> Iterator[tuple[str, Tensor]]:
    return ((name, leaf) for name, leaf in leaves_of(value) if isinstance(leaf, Tensor))


def leaves_of(value: Any, name: str = "", above: tuple[int, ...] = ()) -> Iterator[tuple[str, Any]]:
    """All that is in nested containers and plain objects, each with a name such as `hidden.0`."""
    if id(value) in above:
        return
    parts: Any
    if isinstance(value, Tensor | nn.Module) or callable(value):
        parts = None
    elif isinstance(value, Mapping):
        parts = value.items()
    elif isinstance(value, tuple | list):
        parts = zip(getattr(value, "_fields", range(len(value))), value, strict=True)
    elif dataclasses.is_dataclass(value):
        parts = ((field.name, getattr(value, field.name)) for field in dataclasses.fields(value))
    else:
        parts = vars(value).items() if hasattr(value, "__dict__") else None
    if parts is None:
        yield name, value
        return
    for key, part in parts:
        yield from leaves_of(part, f"{name}.{key}".lstrip("."), (*above, id(value)))


@contextmanager
def _same_draws(device: torch.device) -> Iterator[None]:
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    gpus = [] if device.type == "cpu" else [device]
    try:
        with torch.random.fork_rng(gpus, device_type=device.type):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


@contextmanager
def _settings(precision: Precision, device: torch.device) -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(torch.no_grad())
        dtype = DTYPES[precision.format.name] if precision.autocast else None
        autocast = torch.autocast(device.type, dtype, precision.autocast, cache_enabled=False)
        stack.enter_context(autocast)
        for backend in _FP32_BACKENDS:
            stack.enter_context(flag(attrgetter(backend)(torch.backends), "fp32_precision", "ieee"))
        # The fast path does a whole transformer layer in one kernel, with nothing to see inside.
        stack.callback(
            torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled()
        )
        torch.backends.mha.set_fastpath_enabled(False)
        yield
