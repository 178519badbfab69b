"""Which suspect is the cause: each one's fault is planted, alone, in the fp32 model."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import torch
from torch import Tensor

from floatviz.device.diagnosis import suspects
from floatviz.device.diagnosis.arithmetic import Arithmetic, Observer, Place
from floatviz.device.diagnosis.calls import Call, first_float, is_float
from floatviz.device.diagnosis.keeping import is_kept
from floatviz.device.diagnosis.measures import measure
from floatviz.device.diagnosis.precisions import FULL
from floatviz.device.diagnosis.records import Cause, Kind, Score
from floatviz.device.diagnosis.tracing import Traced
from floatviz.device.diagnosis.trials import Trace, Trials
from floatviz.device.diagnosis.wording import past
from floatviz.device.hardware import DTYPES
from floatviz.exact.formats import FP16, Format
from floatviz.exact.printing import about

_EXPERIMENTS_OF_A_KIND = 5
_SMALL_WEIGHT = 1 << 14  # values: statistics, epsilons and tables, as against matrices


class Converted(NamedTuple):
    """A weight, or an input if it has no module. It is rounded before any arithmetic."""

    module: str | None
    name: str
    values: Tensor


class Suspect(NamedTuple):
    cause: Cause
    site: Place | Converted


def find_cause(
    trials: Trials, trace: Trace, needed: tuple[str, ...], mended: Trace | None
) -> Cause | None:
    """The first fault that is enough to spoil the output.

    With a fix, only the faults that it takes away are suspects, and first those in the modules
    that it `needed`.
    """
    format = trials.precision.format
    if trace.score.failure:
        refusal = trace.tracer.refusal
        if refusal and refusal.largest_scalar > format.largest:
            numbers = past(refusal.largest_scalar, format)
            return Cause(*refusal[:2], "overflow", refusal.source, numbers, None, True)
        return None
    lineup = _Lineup(trials, trace, needed, mended)
    for kind in ("overflow", "underflow", "rounding"):
        for suspect in lineup.of_kind(kind)[:_EXPERIMENTS_OF_A_KIND]:
            if not trials.is_fine(_planted(trials, suspect)):
                return suspect.cause._replace(is_enough=True)
    if mended is None:
        return None
    # No fault is enough alone, but the output mends when these are taken away together.
    together = lineup.of_kind("overflow")
    return together[0].cause if together else None


class _Lineup:
    """The suspects of each kind, likeliest first."""

    def __init__(
        self, trials: Trials, trace: Trace, needed: tuple[str, ...], mended: Trace | None
    ) -> None:
        self.trials, self.needed, self.format = trials, needed, trials.precision.format
        self.steps = trace.tracer.steps
        still_low = mended.tracer.steps if mended else []
        self.innocent = {step.place for step in still_low if step.operation.own_error}
        self.jumps = suspects.jumps(self.steps, self.format, trials.error_limit)

    def of_kind(self, kind: Kind) -> list[Suspect]:
        operations = [
            Suspect(self._cause(step, kind), self._place_in_fp32(step))
            for step in self._steps(kind)
            if step.place not in self.innocent
        ]
        casts = list(islice(self._casts(kind), 2))
        if kind == "rounding":
            return operations[:3] + casts + operations[3:]
        return casts + operations

    def _steps(self, kind: Kind) -> list[Traced]:
        if kind == "overflow":
            found = [step for step in self.steps if step.operation.overflows]
            found.sort(key=lambda step: not self._is_mended_by_needed(step))
            firsts = suspects.first_of_each(found, lambda step: suspects.line_of(step.operation))
            return suspects.first_of_each(firsts + found, lambda step: step.place)
        near = [step for jump in self.jumps for step in suspects.with_ancestors(self.steps, jump)]
        kept = [step for step in self.steps if is_kept(step.place.module, self.needed)]
        near += sorted(kept, key=lambda step: -step.operation.own_error)
        near = [step for step in (*near, *self.steps[-1:]) if step.operation.own_error]
        if kind == "underflow":
            near = [step for step in near if self._loses_small_values(step)]
            near.sort(key=lambda step: step.operation.number)
        return suspects.first_of_each(near, lambda step: suspects.line_of(step.operation))

    def _place_in_fp32(self, step: Traced) -> Place:
        """The fp32 model has no casts, so the fault of one is planted in what it would cast."""
        if step.place.name == "cast" and step.producers:
            return self.steps[step.producers[0]].place
        return step.place

    def _is_mended_by_needed(self, step: Traced) -> bool:
        makers = (step, *(self.steps[number] for number in step.producers))
        return any(is_kept(maker.place.module, self.needed) for maker in makers)

    def _loses_small_values(self, step: Traced) -> bool:
        return step.operation.smallest < self.format.smallest_normal and (
            step.operation.underflows > 0 or step.operation.own_error > self.format.epsilon / 2
        )

    def _cause(self, step: Traced, kind: Kind) -> Cause:
        operation, worst = step.operation, step.operation.worst
        assert worst is not None
        numbers = _numbers(kind, worst.true, worst.result, operation.smallest, self.format)
        return Cause(
            operation.module, operation.name, kind, operation.source, numbers, operation, False
        )

    def _casts(self, kind: Kind) -> Iterator[Suspect]:
        for converted in self._converted():
            values = converted.values
            if not self._may_suffer(values, kind):
                continue
            spoilt = _spoilt(values.float(), kind, self.format)
            figures = measure(values, spoilt)
            is_slight = figures.error <= self.format.epsilon and not figures.underflows
            if not figures.error or (kind == "underflow" and is_slight):
                continue
            true, result = (float(each.flatten()[figures.worst]) for each in (values, spoilt))
            numbers = _numbers(kind, true, result, figures.smallest, self.format)
            op = f"cast of {converted.name}"
            yield Suspect(
                Cause(converted.module or "", op, kind, None, numbers, None, False), converted
            )

    def _may_suffer(self, values: Tensor, kind: Kind) -> bool:
        """A quick look, which spares the large matrices a closer one."""
        if not is_float(values) or not values.numel():
            return False
        if kind != "overflow" and values.numel() <= _SMALL_WEIGHT:
            return True
        if kind == "rounding" or self.format is not FP16:
            return False
        largest = max(abs(float(end)) for end in values.aminmax())
        return largest > FP16.largest if kind == "overflow" else largest < FP16.smallest_normal

    def _converted(self) -> Iterator[Converted]:
        subject = self.trials.subject
        if not self.needed:  # no fix can mend an input
            for name, values in subject.inputs.items():
                named = "the input" if len(subject.inputs) == 1 else f"input {name}"
                yield Converted(None, named, values.detach())
        for path, module in subject.model.named_modules():
            if not self.needed or is_kept(path, self.needed):
                for name, values in (module._buffers | module._parameters).items():
                    if values is not None:
                        yield Converted(path, name, values.detach())


def _numbers(kind: Kind, true: float, result: float, smallest: float, format: Format) -> str:
    if kind == "overflow":
        if abs(true) > format.largest:
            return past(true, format)
        return f"it gives {about(result)} where fp32 gives {about(true)}"
    if kind == "underflow":
        if smallest <= format.smallest / 2:
            least = about(format.smallest)
            return f"{about(smallest)} becomes 0, as {format} has nothing between 0 and {least}"
        normal = about(format.smallest_normal)
        return f"{about(smallest)} is below {normal}, where {format} keeps fewer bits"
    gap = format.gap_at(math.frexp(true)[1] - 1)
    return (
        f"{about(true, 6)} becomes {about(result, 6)}, as {format}'s values there are "
        f"{about(gap)} apart"
    )


def _spoilt(values: Tensor, kind: Kind, format: Format) -> Tensor:
    """The values with only one kind of harm that the format does to them."""
    rounded = values.to(DTYPES[format.name]).to(values.dtype)
    if kind == "overflow":
        return torch.where(rounded.isinf(), rounded, values)
    if kind == "underflow":
        return torch.where(values.abs() < float(format.smallest_normal), rounded, values)
    return torch.where(rounded.isinf(), values, rounded)


def _planted(trials: Trials, suspect: Suspect) -> Score:
    spoil = partial(_spoilt, kind=suspect.cause.kind, format=trials.precision.format)
    model, site = trials.subject.full.copy(), suspect.site
    if isinstance(site, Place):
        return trials.run(model, FULL, _Planter(site, spoil))

    def spoil_input(values: Tensor) -> Tensor:
        is_suspect = site.module is None and values.is_set_to(site.values)
        return spoil(values.float()) if is_suspect else values

    if site.module is not None:
        weight = getattr(model.get_submodule(site.module), site.name)
        weight.data = spoil(weight.data)
    return trials.run(model, FULL, Arithmetic(simulates=False), change_input=spoil_input)


class _Planter(Observer):
    """Spoils the result of one operation."""

    def __init__(self, place: Place, spoil: Any) -> None:
        super().__init__(simulates=False)
        self.place, self.spoil = place, spoil

    def perform(self, call: Call) -> Any:
        result = call.run()
        if self.modules[-1] == self.place.module and self.place_of(call, result) == self.place:
            main = first_float(result)
            assert main is not None
            main.copy_(self.spoil(main))
        return result
