"""Where a trace suggests that the fault lies. Only an experiment can confirm it."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from floatviz.device.diagnosis.records import Operation, family_of
from floatviz.device.diagnosis.tracing import Traced
from floatviz.exact.formats import Format

T = TypeVar("T")

_HEADROOM = 2  # a value this near the limit may well pass it on another input
_JUMPS = 3
_ANCESTORS = 6
_LEAST_JUMP = 3  # times the error that went in


def first_of_each(items: Iterable[T], key: Callable[[T], Hashable]) -> list[T]:
    firsts: dict[Hashable, T] = {}
    for item in items:
        firsts.setdefault(key(item), item)
    return list(firsts.values())


def line_of(operation: Operation) -> Hashable:
    """The same for one step of the code, in whichever block it runs."""
    return family_of(operation.module), operation.source, operation.name


def too_large(steps: Sequence[Traced], format: Format) -> list[Traced]:
    """The steps that overflowed, nearly did, or would once the earlier ones were mended."""
    largest = float(format.largest) / _HEADROOM
    return [
        step
        for step in steps
        if step.operation.overflows
        or (step.operation.format == format.name and step.fp32_largest > largest)
    ]


def jumps(steps: Sequence[Traced], format: Format, tolerance: float) -> list[Traced]:
    """The steps, other than overflows, whose error is most out of proportion to their operands'."""
    errors: list[float] = []
    growth = {}
    for step in steps:
        operation = step.operation
        before = max((errors[number] for number in step.producers), default=0.0)
        errors.append(before + operation.own_error if operation.error is None else operation.error)
        if errors[-1] > tolerance and math.isfinite(before) and not operation.overflows:
            growth[operation.number] = errors[-1] / max(before, float(format.epsilon) / 2)
    ranked = [steps[at] for at in sorted(growth, key=lambda at: -growth[at])]
    large = [step for step in ranked if growth[step.operation.number] >= _LEAST_JUMP]
    return first_of_each(large, lambda step: line_of(step.operation))[:_JUMPS]


def with_ancestors(steps: Sequence[Traced], last: Traced) -> list[Traced]:
    """A step, and then the nearest of those whose results it depends on."""
    numbers = [last.operation.number]
    for number in numbers:
        if len(numbers) > _ANCESTORS:
            break
        numbers += [earlier for earlier in set(steps[number].producers) if earlier not in numbers]
    return [steps[number] for number in numbers]
