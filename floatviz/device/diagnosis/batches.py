"""`compare_batch`: one input alone and among others, and the first operation that differs.

Calls are watched as the model's code makes them, not as kernels: one `linear` may be a single
kernel for one input, and two for a batch.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from floatviz.device.diagnosis.arithmetic import Observer, Place
from floatviz.device.diagnosis.calls import first_float
from floatviz.device.diagnosis.comparisons import BatchComparison, Difference
from floatviz.device.diagnosis.measures import flat_floats
from floatviz.device.diagnosis.precisions import get_precision
from floatviz.device.diagnosis.runs import ModelRaised, Progress, Subject
from floatviz.device.diagnosis.scores import error_of, outputs_in
from floatviz.exact.errors import InputError, as_whole_number, quoted

# These leave memory unset, or only arrange values that an earlier call made.
_NOT_WATCHED = """empty empty_like empty_strided new_empty get getitem view view_as reshape flatten
    unflatten transpose permute t squeeze unsqueeze expand expand_as contiguous split chunk unbind
    narrow select detach""".split()


def compare_batch(
    model: Any,
    inputs: Any,
    format: object = "fp32",
    *,
    row: int = 0,
    axis: int = 0,
    autocast: bool = False,
    progress: Progress | None = None,
) -> BatchComparison:
    """Run one `row` of a batch alone and in that batch, and name the first operation that differs.

    `inputs` is the batch, and `axis` is the one along which its rows lie. Every input that is as
    long there as the first is cut down to the row. The other arguments are those of `diagnose`.
    Every kernel is the device's own.

    Returns a `BatchComparison`.
    Raises InputError for a bad argument, a batch of one, or a model that fails on these inputs.
    """
    precision = get_precision(format, autocast)
    subject = Subject(model, inputs, native=True, progress=progress)
    batch = _Batch(subject, row, axis)
    copier = subject.copier(precision)

    def run(see: Callable[[Place, Tensor], None], is_alone: bool, done: float) -> Any:
        subject.report(done)
        change = batch.input_alone if is_alone else Tensor.detach
        try:
            return subject.run(copier.copy(), precision, _Watcher(see), change)
        except ModelRaised as raised:
            what = f"row {row} alone" if is_alone else "this batch"
            message = f"The model fails on {what}: {raised.failure.message}."
            raise InputError(message) from raised.__cause__

    alone = outputs_in(run(batch.see_alone, is_alone=True, done=0))
    together = outputs_in(run(batch.see_together, is_alone=False, done=0.3))
    if batch.first_place:
        run(batch.see_alone_again, is_alone=True, done=0.8)
    shares = {
        name: batch.closest_share(together[name], values)
        for name, values in alone.items()
        if name in together and together[name].shape != values.shape  # unlike a mean loss
    }
    pairs = [(alone[name], share) for name, share in shares.items() if share is not None]
    if not pairs:
        raise InputError("The model's output has no part that belongs to one row of the batch.")
    changed = sum(int(_differs(values, share).sum()) for values, share in pairs)
    subject.report(1.0)
    return BatchComparison(
        precision=precision,
        row=batch.row,
        batch_size=batch.size,
        error=max(error_of(values, share)[0] for values, share in pairs),
        changed=changed,
        values=sum(values.numel() for values, _ in pairs),
        first_difference=batch.difference if changed or batch.first_has_rows else None,
        device=subject.device_name,
    )


class _Batch:
    """Finds one row's share of each result. Of the run alone, it keeps only digests."""

    def __init__(self, subject: Subject, row: Any, axis: Any) -> None:
        first = next(iter(subject.inputs.values()), None)
        self.axis = _checked_index(axis, "axis", 0 if first is None else first.ndim)
        self.size = 0 if first is None else first.shape[self.axis]
        if self.size < 2:
            raise InputError(f"A batch needs at least 2 rows along axis {axis} of its first input.")
        self.row = _checked_index(row, "row", self.size)
        self.first_place: Place | None = None
        self.first_has_rows = False  # or it sums the batch up, and is bound to differ
        self.difference: Difference | None = None
        self._alone: dict[Place, tuple[torch.Size, bytes]] = {}
        self._first_result = torch.empty(0)

    def input_alone(self, tensor: Tensor) -> Tensor:
        is_batched = tensor.ndim > self.axis and tensor.shape[self.axis] == self.size
        return tensor.narrow(self.axis, self.row, 1) if is_batched else tensor

    def see_alone(self, place: Place, result: Tensor) -> None:
        self._alone[place] = result.shape, _digest(result)

    def see_together(self, place: Place, result: Tensor) -> None:
        if self.first_place or place not in self._alone:
            return
        shape, digest = self._alone[place]
        shares = list(self._shares(result, shape))
        if shares and all(_digest(share) != digest for share in shares):
            self.first_place, self._first_result = place, result.clone()
            self.first_has_rows = result.shape != shape

    def see_alone_again(self, place: Place, alone: Tensor) -> None:
        share = self.closest_share(self._first_result, alone) if place == self.first_place else None
        if share is None:
            return
        differs = _differs(alone, share)
        gaps = (alone.float() - share.float()).abs().nan_to_num(torch.inf)
        worst = int(gaps.where(differs, -1).argmax())
        self.difference = Difference(
            place.module,
            place.name,
            place.source,
            changed=int(differs.sum()),
            values=alone.numel(),
            alone=float(alone.flatten()[worst]),
            in_batch=float(share.flatten()[worst]),
        )

    def closest_share(self, result: Tensor, alone: Tensor) -> Tensor | None:
        def distance(share: Tensor) -> float:
            return float((share.float() - alone.float()).nan_to_num(0, 0, 0).abs().sum())

        return min(self._shares(result, alone.shape), key=distance, default=None)

    def _shares(self, result: Tensor, shape: torch.Size) -> Iterator[Tensor]:
        """Each way to read the row out of `result`, whose batch axis may be merged with others."""
        if result.shape == shape:
            yield result
            return
        for axis in range(result.ndim):
            length, remainder = divmod(result.shape[axis], self.size)
            before, after = result.shape[:axis], result.shape[axis + 1 :]
            is_squeezed = length == 1 and shape == (*before, *after)
            if remainder or not (is_squeezed or shape == (*before, length, *after)):
                continue
            for outer in range(1, length + 1):
                if length % outer == 0:
                    split = result.unflatten(axis, (outer, self.size, length // outer))
                    yield split.select(axis + 1, self.row).reshape(shape)


class _Watcher(Observer):
    def __init__(self, see: Callable[[Place, Tensor], None]) -> None:
        super().__init__(simulates=False)
        self.see = see

    @contextmanager
    def over(self, model: nn.Module) -> Iterator[None]:
        with super().over(model), _Calls(self):
            yield


class _Calls(TorchFunctionMode):
    def __init__(self, watcher: _Watcher) -> None:
        super().__init__()
        self.watcher = watcher

    def __torch_function__(
        self, function: Any, _: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result = function(*args, **kwargs or {})
        name, main = getattr(function, "__name__", "").strip("_"), first_float(result)
        if main is not None and name not in _NOT_WATCHED:
            self.watcher.see(self.watcher.place_named(name), main)
        return result


def _checked_index(index: Any, name: str, count: int) -> int:
    number = as_whole_number(index)
    if number is None or not 0 <= number < count:
        raise InputError(f"These inputs have no {name} {quoted(index)}: they have {count}, from 0.")
    return number


def _digest(tensor: Tensor) -> bytes:
    return hashlib.sha256((flat_floats(tensor) + 0).data).digest()  # adding 0 turns −0 into 0


def _differs(a: Tensor, b: Tensor) -> Tensor:
    return (a != b) & ~(a.isnan() & b.isnan())
