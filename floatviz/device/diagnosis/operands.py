"""The very numbers of one operation. A trace keeps none, so the model is run again."""

from typing import Any

from torch import Tensor

from floatviz.device.diagnosis.arithmetic import Place
from floatviz.device.diagnosis.calls import Call, is_float
from floatviz.device.diagnosis.copies import NOTHING_KEPT
from floatviz.device.diagnosis.precisions import get_precision
from floatviz.device.diagnosis.records import TOLERANCE, Fix, Operands
from floatviz.device.diagnosis.runs import Progress, Subject
from floatviz.device.diagnosis.tracing import Tracer
from floatviz.device.diagnosis.trials import Trials
from floatviz.exact.errors import InputError, quoted


def operands_of(
    model: Any,
    inputs: Any,
    format: object,
    number: int,
    *,
    autocast: bool = False,
    fix: Fix | None = None,
    native: bool = False,
    progress: Progress | None = None,
) -> Operands:
    """What the operation with this `number` in a diagnosis, or in its fix, was given and gave."""
    caught: list[Operands] = []

    class Catcher(Tracer):
        def record(
            self, place: Place, call: Call, before: Call, true: Tensor, result: Tensor
        ) -> None:
            is_wanted = len(self.steps) == number
            arguments = before.mapped(_plain).args if is_wanted else ()
            super().record(place, call, before, true, result)
            if is_wanted:
                operation = self.steps[-1].operation
                caught.append(Operands(operation, arguments, _plain(true), _plain(result)))

    precision = fix.precision if fix else get_precision(format, autocast)
    trials = Trials(Subject(model, inputs, native, progress), precision, TOLERANCE)
    trials.trace(fix.plan if fix else NOTHING_KEPT, Catcher)
    if not caught:
        raise InputError(f"This run has no operation number {quoted(number)}.")
    return caught[0]


def _plain(value: Any) -> Any:
    """As something that can be unpickled without torch."""
    if isinstance(value, Tensor):
        dense = value.to_dense()
        return (dense.float() if is_float(dense) else dense).numpy(force=True).copy()
    return value if value is None or isinstance(value, int | float | str) else str(value)
