"""The runs that a diagnosis is made of."""

from collections.abc import Callable
from typing import Any, NamedTuple

from torch import nn

from floatviz.device.diagnosis.arithmetic import Arithmetic
from floatviz.device.diagnosis.copies import NOTHING_KEPT
from floatviz.device.diagnosis.precisions import Precision
from floatviz.device.diagnosis.records import Plan, Score
from floatviz.device.diagnosis.runs import Subject
from floatviz.device.diagnosis.scores import Judge
from floatviz.device.diagnosis.tracing import Originals, Reference, Tracer

_SHARE_OF_WHAT_IS_LEFT = 0.15  # how many runs a search will take is not known beforehand


class Trace(NamedTuple):
    tracer: Tracer
    score: Score


class Trials:
    """Runs one model in one precision, in whatever way is asked, after once running it in fp32."""

    def __init__(self, subject: Subject, precision: Precision, tolerance: float) -> None:
        self.subject, self.precision, self.tolerance = subject, precision, tolerance
        self.error_limit = tolerance  # lowered if an overflow does harm within the tolerance
        self.copier = subject.copier(precision)
        self.reference = Reference(subject.model)
        self._done = 0.0
        subject.report(self._done)
        self.judge = Judge(subject, subject.run_in_fp32(self.reference))

    def is_fine(self, score: Score) -> bool:
        return score.verdict(self.tolerance) == "fine" and score.error <= self.error_limit

    def score(self, plan: Plan) -> Score:
        return self.run(self.copier.copy(plan), self.precision, Arithmetic(self.subject.simulates))

    def trace(self, plan: Plan = NOTHING_KEPT, make: Callable[..., Tracer] = Tracer) -> Trace:
        model = self.copier.copy(plan)
        # A scheme rounds nothing but weights, so their error is counted where they are used.
        originals = Originals(self.subject.full if self.precision.is_native else self.copier)
        tracer = make(self.subject.simulates, self.precision.format, self.reference, originals)
        score = self.run(model, self.precision, tracer)
        if score.failure:
            source = tracer.refusal.source if tracer.refusal else None
            failure = score.failure._replace(module=tracer.modules[-1], source=source)
            score = score._replace(failure=failure)
        return Trace(tracer, score)

    def run(
        self, model: nn.Module, precision: Precision, arithmetic: Arithmetic, **options: Any
    ) -> Score:
        self._done += _SHARE_OF_WHAT_IS_LEFT * (1 - self._done)
        self.subject.report(self._done)
        return self.judge.run(model, precision, arithmetic, **options)
