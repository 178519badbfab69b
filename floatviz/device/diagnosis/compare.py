"""`compare`: the size and the quality of one model in several formats and schemes."""

from collections.abc import Iterable, Mapping
from typing import Any

from floatviz.device.diagnosis.arithmetic import Arithmetic
from floatviz.device.diagnosis.comparisons import Comparison, Row
from floatviz.device.diagnosis.diagnose import checked_tolerance
from floatviz.device.diagnosis.precisions import Precision, get_precision
from floatviz.device.diagnosis.records import TOLERANCE, Plan
from floatviz.device.diagnosis.runs import Progress, Subject
from floatviz.device.diagnosis.scores import Judge
from floatviz.device.diagnosis.tracing import Originals, WeightErrors
from floatviz.exact.errors import InputError, quoted


def compare(
    model: Any,
    inputs: Any,
    formats: Any,
    *,
    keep: Iterable[str] = (),
    tolerance: float = TOLERANCE,
    native: bool = False,
    progress: Progress | None = None,
) -> Comparison:
    """Run a torch `model` in each of several `formats`, and compare each output with fp32's.

    A format is "fp16", "bf16", "fp16 autocast", or a scheme that `quantize` takes, such as
    "int8 per channel" or "q4_0". A scheme stores every parameter of two or more axes, except in
    the modules that `keep` names. The other arguments are those of `diagnose`.

    Returns a `Comparison`, which has a row for each format.
    Raises InputError for a bad argument, or a model that fails on these inputs even in fp32.
    """
    precisions = [get_precision(name) for name in _as_list(formats)]
    if not precisions:
        raise InputError("Name at least one format or scheme to compare.")
    subject = Subject(model, inputs, native, progress)
    kept, tolerance = _checked_modules(subject, keep), checked_tolerance(tolerance)
    subject.report(0.0)
    judge = Judge(subject, subject.run_in_fp32(Arithmetic(simulates=False)))
    if not judge.has_numbers:
        raise InputError("Even in fp32, no value of the model's output is finite.")
    rows = []
    for done, precision in enumerate(precisions, 1):
        subject.report(done / (len(precisions) + 1))
        rows.append(_row(judge, precision, Plan(() if precision.is_native else kept), tolerance))
    subject.report(1.0)
    return Comparison(tuple(rows), subject.full.size(), subject.device_name)


def _row(judge: Judge, precision: Precision, plan: Plan, tolerance: float) -> Row:
    copier = judge.subject.copier(precision)
    model = copier.copy(plan)
    watcher = WeightErrors(judge.subject.simulates, Originals(copier))
    score = judge.run(model, precision, watcher)
    simulated = watcher.has_simulated or not precision.is_native
    size = copier.size(plan)
    for weight in model.parameters():  # a model with cycles would hold them until the next sweep
        weight.data = weight.new_empty(0)
    return Row(precision, size, score, score.verdict(tolerance), watcher.worst_layers(), simulated)


def _as_list(names: Any) -> list[Any]:
    """One name will do for a list of one."""
    is_several = isinstance(names, Iterable) and not isinstance(names, str | Mapping)
    return list(names) if is_several and getattr(names, "ndim", None) != 0 else [names]


def _checked_modules(subject: Subject, keep: Any) -> tuple[str, ...]:
    modules = dict(subject.model.named_modules())
    names = _as_list(keep)
    for name in names:
        if not isinstance(name, str) or name not in modules:
            raise InputError(f"The model has no module named {quoted(name)} to keep.")
    return tuple(names)
