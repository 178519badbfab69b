"""Every operation of a run, with the error that it makes and the error that it inherits.

The model runs in its real dtype, so its casts and its `if dtype == float16` behave as they do for
its user. Each operation is then redone in fp32 on the same operands. Its own error is how far the
result is from that; its inherited error is how far that is from the same step of the fp32 model.
"""

import math
import sys
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from floatviz.device.diagnosis.arithmetic import Observer, Place, source_of
from floatviz.device.diagnosis.calls import LOW_DTYPES, Call, first_float, is_float
from floatviz.device.diagnosis.copies import Copier, address_of, weights_of
from floatviz.device.diagnosis.measures import FP32_MASK, Figures, measure, share
from floatviz.device.diagnosis.records import Element, LayerError, Operation, Source
from floatviz.exact.formats import Format

_FORMAT_NAMES = {
    torch.float64: "fp64",
    torch.float32: "fp32",
    torch.float16: "fp16",
    torch.bfloat16: "bf16",
}


class Expected(NamedTuple):
    """What is kept of one result of the fp32 model."""

    shape: tuple[int, ...]
    figures: Figures


class Reference(Observer):
    """Watches the fp32 model."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__(simulates=False)
        self.expected: dict[Place, Expected] = {}
        self.strict: dict[str, str] = {}  # modules that need inputs of their weights' dtype
        self._model = model

    def perform(self, call: Call) -> Any:
        result = call.run()
        place, main = self.place_of(call, result), first_float(result)
        if place and main is not None and place.name != "cast":
            self.expected[place] = Expected(tuple(main.shape), measure(main, main, FP32_MASK))
            if not call.kernel.promotes and len(call.floats()) > 1:
                self._note_if_strict(place.module)
        return result

    def _note_if_strict(self, name: str) -> None:
        module = self._model.get_submodule(name)
        is_parametrized = nn.utils.parametrize.is_parametrized(module)
        if is_parametrized or any(map(is_float, weights_of(module, recurse=False))):
            self.strict[name] = type(module).__name__

    def first_nan(self) -> Place | None:
        return next((place for place, seen in self.expected.items() if seen.figures.nans), None)


class Traced(NamedTuple):
    """An operation, and what the search for a fault needs to know about it besides."""

    operation: Operation
    place: Place
    producers: tuple[int, ...]  # the operations that made its operands
    fp32_largest: float  # of the same step in the fp32 model
    has_new_nans: bool


class Refusal(NamedTuple):
    """An operation that raised."""

    module: str
    name: str
    source: Source | None
    largest_scalar: float


class Originals:
    """Finds, for a call that reads converted weights, the same call with the weights as given."""

    def __init__(self, copier: Copier) -> None:
        self._pairs = {
            address_of(values): (values, original)
            for values, original in copier.originals()
            if address_of(values) not in (0, address_of(original))
        }

    def restored(self, call: Call) -> Call | None:
        reads_one = any(address_of(tensor) in self._pairs for tensor in call.floats())
        if reads_one and call.kernel.can_redo and not call.kernel.writes:
            return call.mapped(self._original)
        return None

    def _original(self, view: Any) -> Any:
        if not is_float(view) or address_of(view) not in self._pairs:
            return view
        values, original = self._pairs[address_of(view)]
        if original.stride() != values.stride() or original.dtype is not torch.float32:
            original = torch.empty_like(values, dtype=torch.float32).copy_(original)
        offset = original.storage_offset() + view.storage_offset()
        return original.as_strided(view.shape, view.stride(), offset)


class WeightErrors(Observer):
    """Measures only what converting its weights costs each module."""

    def __init__(self, simulates: bool, originals: Originals) -> None:
        super().__init__(simulates)
        self.originals = originals
        self._errors: dict[str, float] = {}

    def perform(self, call: Call) -> Any:
        result, _ = self.compute(call)
        self.true_with_original_weights(call, result)
        return result

    def true_with_original_weights(self, call: Call, result: Any) -> Tensor | None:
        restored, main = self.originals.restored(call), first_float(result)
        if restored is None or main is None:
            return None
        if (true := _redone(restored, main)) is not None:
            error, module = measure(true, main).error, self.modules[-1]
            self._errors[module] = max(error, self._errors.get(module, 0.0))
        return true

    def worst_layers(self) -> tuple[LayerError, ...]:
        errors = [LayerError(module, error) for module, error in self._errors.items() if error]
        return tuple(sorted(errors, key=lambda layer: -layer.error))


class Tracer(WeightErrors):
    """Watches a run in low precision. Given `originals`, weights count in an operation's error."""

    def __init__(
        self, simulates: bool, format: Format, reference: Reference, originals: Originals
    ) -> None:
        super().__init__(simulates, originals)
        self.steps: list[Traced] = []
        self.refusal: Refusal | None = None
        self._reference = reference
        self._mask_below = max(-0.99 * float(format.largest), FP32_MASK)
        self._producers: dict[int, int] = {}

    @property
    def operations(self) -> tuple[Operation, ...]:
        return tuple(step.operation for step in self.steps)

    def perform(self, call: Call) -> Any:
        before = call.snapshot() if call.kernel.writes else call
        try:
            result, true = self.compute(call)
        except RuntimeError:
            self._note_refusal(call)
            raise
        place, main = self.place_of(call, result), first_float(result)
        if place is None or main is None:
            return result
        if place.name == "cast" and address_of(call.args[0]) in self.weights:
            return result  # as autocast does on every call
        true = first_float(true)
        if true is None:
            true = self.true_with_original_weights(call, result)
        if true is None and main.dtype in LOW_DTYPES and not call.kernel.is_exact:
            true = _redone(before, main)
        self.record(place, call, before, main if true is None else true, main)
        return result

    def record(self, place: Place, call: Call, before: Call, true: Tensor, result: Tensor) -> None:
        shape = tuple(result.shape)
        expected = self._reference.expected.get(place)
        fp32 = expected.figures if expected and expected.shape == shape else None
        addresses = (address_of(tensor) for tensor in call.floats())
        producers = tuple(self._producers[at] for at in addresses if at in self._producers)
        # Only where the fp32 model has a mask too is a very negative number one.
        may_be_masked = fp32.left_out > 0 if fp32 else self._reads_mask(producers)
        figures = measure(true, result, self._mask_below if may_be_masked else -math.inf)
        inherited, error = _against(fp32, figures) if fp32 else (None, None)
        operation = Operation(
            number=len(self.steps),
            module=place.module,
            name=place.name,
            source=place.source,
            format=_FORMAT_NAMES.get(result.dtype, str(result.dtype)),
            shape=shape,
            own_error=figures.error,
            inherited_error=inherited,
            error=error,
            largest=figures.largest,
            smallest=figures.smallest,
            overflows=figures.overflows,
            underflows=figures.underflows,
            non_finite=figures.non_finite,
            worst=_element(before, true, result, figures.worst) if figures.error else None,
        )
        self._producers[address_of(result)] = operation.number
        has_new_nans = figures.nans > (fp32.nans if fp32 else 0)
        largest = fp32.largest if fp32 else 0.0
        self.steps.append(Traced(operation, place, producers, largest, has_new_nans))

    def _reads_mask(self, producers: tuple[int, ...]) -> bool:
        seen = (self._reference.expected.get(self.steps[number].place) for number in producers)
        return any(expected and expected.figures.left_out for expected in seen)

    def _note_refusal(self, call: Call) -> None:
        scalars = [abs(value) for value in call.args if isinstance(value, float)]
        scalars += [abs(float(tensor)) for tensor in call.floats() if not tensor.ndim]
        largest = max(filter(math.isfinite, scalars), default=0.0)
        source = source_of(sys._getframe())
        self.refusal = Refusal(self.modules[-1], call.kernel.name, source, largest)


def _redone(call: Call, result: Tensor) -> Tensor | None:
    if not call.kernel.can_redo:
        return None
    try:
        true = first_float(call.in_fp32())
    except RuntimeError:  # a kernel that exists only for 16 bits
        return None
    return true if true is not None and true.shape == result.shape else None


def _against(fp32: Figures, figures: Figures) -> tuple[float, float]:
    """The inherited error, and the whole error."""
    if figures.left_out > fp32.left_out:
        return math.inf, math.inf
    gap = figures.sketch - fp32.sketch
    inherited = share(math.sqrt(gap @ gap), fp32.norm)
    if figures.overflows:
        return inherited, math.inf
    gap += figures.error_sketch
    return inherited, share(math.sqrt(gap @ gap), fp32.norm)


def _element(call: Call, true: Tensor, result: Tensor, flat_index: int) -> Element:
    position = tuple(map(int, np.unravel_index(flat_index, result.shape)))
    operands = []
    if call.kernel.is_elementwise or call.kernel.name == "_to_copy":
        for value in call.args:
            if isinstance(value, Tensor):
                operands.append(float(value.expand(result.shape)[position]))
            elif isinstance(value, int | float):
                operands.append(float(value))
    return Element(position, tuple(operands), float(true[position]), float(result[position]))
