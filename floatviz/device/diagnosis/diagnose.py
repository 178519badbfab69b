"""`diagnose`: trace a model in low precision, search for a fix, and show the cause."""

from numbers import Real
from typing import Any

from floatviz.device.diagnosis import suspects
from floatviz.device.diagnosis.causes import find_cause
from floatviz.device.diagnosis.copies import code_for
from floatviz.device.diagnosis.precisions import get_precision
from floatviz.device.diagnosis.records import TOLERANCE, Fix, Operation, Plan, layers_of
from floatviz.device.diagnosis.results import Diagnosis, Fp32Output
from floatviz.device.diagnosis.runs import Progress, Subject
from floatviz.device.diagnosis.search import Search
from floatviz.device.diagnosis.trials import Trace, Trials
from floatviz.exact.errors import InputError, quoted


def diagnose(
    model: Any,
    inputs: Any,
    format: object,
    *,
    autocast: bool = False,
    tolerance: float = TOLERANCE,
    native: bool = False,
    progress: Progress | None = None,
) -> Diagnosis:
    """Run a torch `model` in low precision, name what breaks, and search for a fix.

    `inputs` is a tensor, a tuple of arguments or a dict of keyword arguments. `format` is "fp16"
    or "bf16", used as `model.to(dtype)` would or, with `autocast`, as `torch.autocast` would.
    It may also be a scheme that `quantize` takes, which then stores the weights.
    The output is fine if its relative error is within `tolerance`. On a CPU, 16-bit matrix products
    are done in fp32 and rounded once, unless `native` asks for torch's own slower kernels.
    `progress` is called with the share done, and may raise to stop the work.

    Returns a `Diagnosis`. Only copies of the model are run, on its own device.
    Raises InputError for a bad argument, or a model that fails on these inputs even in fp32.
    """
    precision = get_precision(format, autocast)
    subject = Subject(model, inputs, native, progress)
    trials = Trials(subject, precision, checked_tolerance(tolerance))
    trace = trials.trace()
    search = Search(trials, trace)
    if trials.is_fine(trace.score) and search.overflows_do_harm():
        trials.error_limit = trace.score.error / 2
    is_fine = trials.is_fine(trace.score)
    cause = fix = None
    healthy = trace if is_fine else None
    if not is_fine and precision.is_native and trials.judge.has_numbers:
        needed: tuple[str, ...] = ()
        if (found := search.best()) and search.is_small(found.plan.kept):
            rerun = trials.trace(found.plan)
            if trials.is_fine(rerun.score):
                fix, healthy, needed = _fix(trials, found.plan, rerun), rerun, found.needed
        cause = find_cause(trials, trace, needed, healthy)
    subject.report(1.0)
    nans = (step.operation for step in trace.tracer.steps if step.has_new_nans)
    return Diagnosis(
        precision=precision,
        score=trace.score,
        tolerance=trials.tolerance,
        cause=cause,
        fix=fix,
        harmless=_harmless(trace, healthy) if healthy else (),
        first_nan=next(nans, None) if trace.score.non_finite else None,
        operations=trace.tracer.operations,
        worst_layers=trace.tracer.worst_layers(),
        size=trials.copier.size(),
        fp32_size=subject.full.size(),
        fp32_output=_fp32_output(trials),
        device=subject.device_name,
        simulated=trace.tracer.has_simulated or not precision.is_native,
    )


def checked_tolerance(tolerance: Any) -> float:
    if not isinstance(tolerance, Real) or not 0 < float(tolerance) < 1:
        raise InputError(f"tolerance must be a number between 0 and 1, not {quoted(tolerance)}.")
    return float(tolerance)


def _fix(trials: Trials, plan: Plan, rerun: Trace) -> Fix:
    code = code_for(trials.precision, plan, trials.subject.device)
    layers = layers_of(rerun.tracer.operations)
    return Fix(trials.precision, plan, rerun.score, trials.copier.size(plan), layers, code)


def _harmless(trace: Trace, healthy: Trace) -> tuple[Operation, ...]:
    """The overflows that also happen in a run whose output is fine: the first of each line."""
    places = {step.place for step in healthy.tracer.steps if step.operation.overflows}
    found = [step.operation for step in trace.tracer.steps if step.place in places]
    overflowed = [operation for operation in found if operation.overflows]
    return tuple(suspects.first_of_each(overflowed, suspects.line_of))


def _fp32_output(trials: Trials) -> Fp32Output:
    judge = trials.judge
    origin = trials.reference.first_nan() if judge.nans else None
    return Fp32Output(
        has_numbers=judge.has_numbers,
        is_zero=judge.is_zero,
        nans=judge.nans,
        first_nan=(origin.name, origin.module, origin.source) if origin else None,
        is_widened=any(
            weight.is_floating_point() and weight.itemsize < 4
            for weight in trials.subject.model.parameters()
        ),
    )
